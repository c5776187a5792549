"""NumPy's .npz archives: a matrix, embeddings, trials, two lists or the columns of a pair table."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.readers.formats import embeddings, lists, matrix, pairs
from dperf.readers.formats.npy import unreadable
from dperf.readers.request import LoadRequest
from dperf.scores.model import from_pairs
from dperf.tables.names import assign, attribute_name, find, listed

MAX_BYTES = 2**33  # unpacked, as an archive is read whole


def read(request: LoadRequest) -> xr.Dataset:
    path = request.only_path
    arrays = _arrays(path)

    def take(*names: str) -> Any:
        own = next(filter(None, (find(name, arrays) for name in names)), None)
        return None if own is None else arrays.pop(own)

    if find("genuine", arrays) and (impostors := take("impostor", "impostors")) is not None:
        return lists.from_arrays(take("genuine"), impostors, request)
    compared = take("compared")
    wide = [name for name, array in arrays.items() if array.ndim == 2]
    if not wide:
        roles = assign(arrays, pairs.ROLES, request.chosen_columns, path)
        columns = {role: arrays.pop(name) for role, name in roles.items()}
        return from_pairs(columns | _attributes(arrays, columns.get("score")), **request.declared)
    named = any(find(name, wide) for name in ("probes", "embeddings"))
    vectors = named or request.format == "embeddings"
    if request.score_column is None and (vectors or request.metric or request.references):
        probes = take("probes", "embeddings", *wide[:1] * (len(wide) == 1))
        references = take("references", "gallery") if len(wide) > 1 else None
        if probes is None or (references is None and len(wide) > 1):
            raise DperfError(f"Name the arrays probes and references, not {listed(wide)}.")
        ids = _ids(
            arrays, request, [len(probes), len(probes if references is None else references)]
        )
        other = None if references is None else embeddings.Side(references, ids[1], {})
        own = embeddings.Side(probes, ids[0], _attributes(arrays, probes))
        return embeddings.from_sides(own, other, request)
    chosen = {"score": request.score_column} if request.score_column else {}
    name = assign(wide, ["score"], chosen, path).get("score")
    if name is None and len(wide) > 1:
        raise DperfError(f"Choose one of the matrices with --score-column: {listed(wide)}.")
    values = arrays.pop(name or wide[0])
    probe_ids, reference_ids = _ids(arrays, request, values.shape, as_matrix=True)
    attributes = _attributes(arrays, values)
    return matrix.build(
        values, probe_ids, reference_ids, request, compared=compared, attributes=attributes
    )


def _arrays(path: Path) -> dict[str, AnyArray]:
    try:
        with zipfile.ZipFile(path) as packed:
            size = sum(member.file_size for member in packed.infolist())
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive) if size <= MAX_BYTES else None
    except (ValueError, EOFError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise unreadable(path, error) from error
    if arrays is None:
        raise DperfError(
            f"{path} unpacks to {size / 2**30:,.1f} GiB, past the limit of {MAX_BYTES >> 30} GiB "
            "for .npz. Save the large arrays as .npy, which is read in blocks."
        )
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise DperfError(f"{path} does not hold NumPy arrays alone.")
    return arrays


def _ids(
    arrays: dict[str, AnyArray], request: LoadRequest, counts: Any, *, as_matrix: bool = False
) -> tuple[Any, Any]:
    """Take the subjects of both sides out of `arrays`."""
    columns = [name for name, array in arrays.items() if array.ndim == 1]
    wanted = ["probe_subject", "reference_subject", "subject"]
    chosen = {role: name for role, name in request.columns.items() if role != "score"}
    roles = assign(columns, wanted, chosen, request.only_path)
    unexplained = [name for name in columns if len(arrays[name]) in counts]
    if unexplained and not roles and request.probe_subjects is None:
        raise _which_subjects({n: len(arrays[n]) for n in unexplained}, counts, as_matrix=as_matrix)
    found = {role: arrays.pop(name) for role, name in roles.items()}
    both = found.get("subject")
    return found.get("probe_subject", both), found.get("reference_subject", both)


def _which_subjects(lengths: dict[str, int], counts: Any, *, as_matrix: bool) -> DperfError:
    name = next(iter(lengths)) if len(lengths) == 1 else "NAME"
    both = f"--column subject={name}"
    if len(lengths) > 1:
        flags = "--column probe_subject=NAME --column reference_subject=NAME"
        flags += f" (or {both} for both sides)" * (counts[0] == counts[1])
    elif counts[0] == counts[1]:
        flags = both
    elif lengths[name] == counts[0]:
        flags = f"--column probe_subject={name} --reference-subjects FILE"
    else:
        flags = f"--column reference_subject={name} --probe-subjects FILE"
    lead = "Say"
    if as_matrix and counts[0] in lengths.values():
        lead = f"If the rows are embeddings, pass --metric cosine {both}. For a score matrix, say"
    return DperfError(
        f"Are any of these the subjects: {listed(lengths)}? {lead} which, with {flags}, or leave "
        "them out of the archive."
    )


def _attributes(arrays: dict[str, AnyArray], rows: AnyArray | None) -> dict[str, AnyArray]:
    return {
        name: array
        for own, array in arrays.items()
        if rows is not None and array.shape == rows.shape[:1] and array.dtype.kind in "biuSU"
        if (name := attribute_name(own))
    }
