"""NumPy's .npz archives. The names and shapes of the arrays say what an archive holds.

- `genuine` and `impostors`: two lists of scores, or trials.
- No two-dimensional array: the columns of a table of pairs.
- `probes` or `embeddings`, or an option that is only for embeddings: embeddings.
- Otherwise: a score matrix.

Each array is taken out of the archive as it gets its role. Those left over may be attributes.
"""

import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import readers as messages
from dperf.messages.tables import listed
from dperf.readers.formats import embeddings, lists, matrix
from dperf.readers.labelled_rows import LabelledRows
from dperf.readers.npy import unreadable_error
from dperf.readers.request import LoadRequest
from dperf.scores.model import from_pairs
from dperf.scores.pair_roles import main_roles
from dperf.tables.roles import assign_roles, attribute_name, columns_named_for
from dperf.tables.vocabulary import SUBJECT_ROLES, find_name

MAX_BYTES = 2**33  # unpacked, as an archive is read whole
_PROBE_EMBEDDING_NAMES = ("probes", "embeddings")

Arrays: TypeAlias = dict[str, AnyArray]


class _SampleCounts(NamedTuple):
    probes: int
    references: int


def read(request: LoadRequest) -> xr.Dataset:
    """Read the format "npz"."""
    return _to_scores(_read_arrays(request.only_path()), request)


def _read_arrays(path: Path) -> Arrays:
    try:
        with zipfile.ZipFile(path) as packed:
            size = sum(member.file_size for member in packed.infolist())
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = dict(archive) if size <= MAX_BYTES else {}
    except (ValueError, EOFError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise unreadable_error(path, error) from error
    if size > MAX_BYTES:
        raise DperfError(
            messages.NPZ_TOO_LARGE(path=path, gibibytes=size / 2**30, limit=MAX_BYTES // 2**30)
        )
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise DperfError(messages.NOT_ONLY_ARRAYS(path=path))
    return arrays


def _to_scores(arrays: Arrays, request: LoadRequest) -> xr.Dataset:
    """Scores from named arrays. Nothing from here on depends on the container."""
    if find_name("genuine", arrays):
        impostors = _take(arrays, "impostor", "impostors")
        if impostors is not None:
            return lists.to_scores(_take(arrays, "genuine"), impostors, request)
    compared = _take(arrays, "compared")
    matrix_names = [name for name, array in arrays.items() if array.ndim == 2]
    if not matrix_names:
        return _as_pairs(arrays, request)
    if _holds_embeddings(matrix_names, request):
        return _as_embeddings(arrays, matrix_names, request)
    return _as_matrix(arrays, matrix_names, compared, request)


def _holds_embeddings(matrix_names: list[str], request: LoadRequest) -> bool:
    if request.score_column is not None:
        return False
    if request.format == "embeddings" or request.metric or request.references:
        return True
    return any(find_name(name, matrix_names) for name in _PROBE_EMBEDDING_NAMES)


def _as_pairs(arrays: Arrays, request: LoadRequest) -> xr.Dataset:
    roles = main_roles(arrays, request.chosen_columns, request.only_path())
    if "score" in roles:
        arrays = {name: arrays[name] for name in roles.values()} | {
            name: array
            for name, array in arrays.items()
            if array.shape == arrays[roles["score"]].shape
        }
    return from_pairs(
        arrays,
        columns=request.chosen_columns,
        shards=request.shards,
        **request.declared,
    )


def _as_embeddings(arrays: Arrays, matrix_names: list[str], request: LoadRequest) -> xr.Dataset:
    if len(matrix_names) == 1:
        probes = _take(arrays, *_PROBE_EMBEDDING_NAMES, matrix_names[0])
        references = None
    else:
        probes = _take(arrays, *_PROBE_EMBEDDING_NAMES)
        references = _take(arrays, "references", "gallery")
    if probes is None or (references is None and len(matrix_names) > 1):
        raise DperfError(messages.UNNAMED_EMBEDDINGS(names=listed(matrix_names)))
    counts = _SampleCounts(len(probes), len(probes if references is None else references))
    probe_labels, reference_labels = _take_subjects(arrays, counts, request, is_matrix=False)
    instances = _take_reference_instances(arrays)
    probe_rows = LabelledRows(probes, probe_labels, _attributes(arrays, probes))
    reference_rows = (
        None if references is None else LabelledRows(references, reference_labels, instances)
    )
    return embeddings.to_scores(probe_rows, reference_rows, request)


def _as_matrix(
    arrays: Arrays, matrix_names: list[str], compared: AnyArray | None, request: LoadRequest
) -> xr.Dataset:
    chosen = {"score": request.score_column} if request.score_column else {}
    roles = assign_roles(matrix_names, ["score"], chosen, request.only_path())
    if not roles and len(matrix_names) > 1:
        raise DperfError(messages.SEVERAL_MATRICES(names=listed(matrix_names)))
    values = arrays.pop(roles.get("score", matrix_names[0]))
    counts = _SampleCounts(*values.shape)
    row_labels, column_labels = _take_subjects(arrays, counts, request, is_matrix=True)
    instances = _take_reference_instances(arrays)
    rows = LabelledRows(values, row_labels, _attributes(arrays, values))
    return matrix.to_scores(
        rows, column_labels, request, compared=compared, column_attributes=instances
    )


def _take(arrays: Arrays, *names: str) -> AnyArray | None:
    """Take out the array with the first of these names that the archive has."""
    for name in names:
        spelling = find_name(name, arrays)
        if spelling:
            return arrays.pop(spelling)
    return None


def _take_reference_instances(arrays: Arrays) -> Arrays:
    return {name: arrays.pop(name) for name in columns_named_for("reference_instance", arrays)}


def _take_subjects(
    arrays: Arrays, counts: _SampleCounts, request: LoadRequest, *, is_matrix: bool
) -> tuple[AnyArray | None, AnyArray | None]:
    """Take out the subjects of the probes, and those of the references."""
    lengths = {name: len(array) for name, array in arrays.items() if array.ndim == 1}
    chosen = {role: name for role, name in request.columns.items() if role != "score"}
    roles = assign_roles(lengths, SUBJECT_ROLES, chosen, request.only_path())
    # To ignore an array that holds the subjects would make the wrong pairs mates.
    candidates = {name: length for name, length in lengths.items() if length in counts}
    if candidates and not roles and request.probe_subjects is None:
        raise DperfError(_ask_for_subjects(candidates, counts, is_matrix=is_matrix))
    found = {role: arrays.pop(name) for role, name in roles.items()}
    both_sides = found.get("subject")
    return found.get("probe_subject", both_sides), found.get("reference_subject", both_sides)


def _ask_for_subjects(lengths: dict[str, int], counts: _SampleCounts, *, is_matrix: bool) -> Note:
    """Ask which of the arrays of these lengths are subjects, with the options that would fit."""
    name = next(iter(lengths)) if len(lengths) == 1 else "NAME"
    both_sides = messages.SUBJECTS_OF_BOTH_SIDES(name=name)
    is_square = counts.probes == counts.references
    if len(lengths) > 1:
        options = messages.SUBJECTS_OF_EACH_SIDE()
        if is_square:
            options = messages.SUBJECTS_OF_EACH_OR_BOTH(each=options, both=both_sides)
    elif is_square:
        options = both_sides
    elif lengths[name] == counts.probes:
        options = messages.SUBJECTS_OF_ONE_SIDE(name=name, side="probe", other_side="reference")
    else:
        options = messages.SUBJECTS_OF_ONE_SIDE(name=name, side="reference", other_side="probe")
    if is_matrix and counts.probes in lengths.values():
        return messages.WHICH_SUBJECTS_AND_KIND(
            names=listed(lengths), options=options, for_embeddings=both_sides
        )
    return messages.WHICH_SUBJECTS(names=listed(lengths), options=options)


def _attributes(arrays: Arrays, rows: AnyArray) -> Arrays:
    """The arrays that hold a word or a whole number for each of the rows."""
    attributes = {}
    for name, array in arrays.items():
        attribute = attribute_name(name)
        if attribute and array.shape == rows.shape[:1] and array.dtype.kind in "biuSU":
            attributes[attribute] = array
    return attributes
