"""One matcher's scores as a labelled Dataset, in the layout that `attrs["layout"]` names.

matrix  score(probe, reference) and an optional mask `compared` of the same shape. The coordinates
        `probe` and `reference` are sample ids, `probe_subject` and `reference_subject` are people,
        and any other coordinate along `probe` is an attribute, such as a demographic group.
trials  genuine(probe), impostor(probe, rival) and an optional mask `compared`, with the same
        coordinates along `probe`.
pairs   score(pair) and mated(pair). A text column NAME (probe, reference, probe_subject,
        reference_subject or an attribute) is NAME_code(pair), an index into NAME_label.
        `dperf.scores.ids` reads ids from any layout.

Scores are float32 or float64 in the user's own units, in NumPy or Dask arrays, and NaN is a failed
comparison. The attrs `polarity` and `same_samples` say how to read them.
"""

from collections.abc import Mapping
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf.errors import DperfError
from dperf.scores import ids
from dperf.scores.checks import declare
from dperf.scores.chunks import require_room, row_chunks

ID_COLUMNS = ("probe_subject", "reference_subject", "probe", "reference")
MAX_REFERENCES = 100_000_000  # a whole row of scores must fit in one task


def from_matrix(
    matrix: Any,
    probe_subjects: Any = None,
    reference_subjects: Any = None,
    *,
    same_samples: bool | None = None,
    polarity: str | None = None,
    failed_value: float | None = None,
    compared: Any = None,
    attributes: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Scores from a matrix with a row for each probe and a column for each reference.

    Subjects may repeat. A DataFrame's labels are its subjects. Without subjects, the mate of row i
    is column i. `compared` is False, or a masked array is masked, where a pair was never compared.
    `attributes` maps a name to one value for each probe.
    """
    if isinstance(matrix, xr.DataArray) and matrix.ndim == 2:
        matrix = matrix.T if matrix.dims[1] == "probe" else matrix
        matrix, axes = matrix.data, [matrix.get_index(dim) for dim in matrix.dims]
    else:
        axes = matrix.axes if isinstance(matrix, pd.DataFrame) else []
    if any(map(is_labelled, axes)) and probe_subjects is None and reference_subjects is None:
        probe_subjects, reference_subjects = axes
    values, compared = _with_mask(matrix, compared, "The matrix")
    fields = {"score": (("probe", "reference"), values)}
    if compared is not None:
        fields["compared"] = (("probe", "reference"), compared)
    coords = matrix_coords(
        values.shape, probe_subjects, reference_subjects, bool(same_samples), attributes
    )
    scores = xr.Dataset(fields, coords, {"layout": "matrix"})
    return declare(scores, polarity=polarity, failed_value=failed_value, same_samples=same_samples)


def is_labelled(axis: "pd.Index[Any]") -> bool:
    return not axis.equals(pd.RangeIndex(len(axis)))


def from_trials(
    genuine: Any,
    impostors: Any,
    *,
    probe_subjects: Any = None,
    polarity: str | None = None,
    failed_value: float | None = None,
    compared: Any = None,
    attributes: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Scores from trials: `genuine` (n,) and `impostors` (n, k), each against a different person.

    Without `probe_subjects`, each trial is a different person's. For trials of unequal length, pass
    a masked array or `compared`.
    """
    genuine = numbers(genuine, "genuine", ndim=1)
    impostors, compared = _with_mask(impostors, compared, "impostors")
    if len(genuine) != len(impostors):
        raise DperfError(
            f"There are {len(genuine):,} genuine scores but {len(impostors):,} rows of impostors. "
            "Each trial needs one of each."
        )
    fields = {"genuine": ("probe", genuine), "impostor": (("probe", "rival"), impostors)}
    if compared is not None:
        fields["compared"] = (("probe", "rival"), compared)
    coords = _side_coords("probe", len(genuine), probe_subjects, attributes)
    scores = xr.Dataset(fields, coords, {"layout": "trials"})
    return declare(scores, polarity=polarity, failed_value=failed_value)


def from_pairs(
    table: Any,
    *,
    polarity: str | None = None,
    failed_value: float | None = None,
    same_samples: bool | None = None,
) -> xr.Dataset:
    """Scores from a DataFrame, or a dict of columns, with a row for each comparison.

    It needs `score`, and either `probe_subject` and `reference_subject` or `mated`. `probe` and
    `reference` (or `probe_id` and `reference_id`) are sample ids. Other columns, unless they hold
    fractions, are attributes.
    """
    try:
        frame = pd.DataFrame(table).rename(columns=lambda name: str(name).strip().lower())
    except ValueError as error:
        raise DperfError(f"The pairs do not form a table: {error}") from error
    frame = frame.rename(columns={"probe_id": "probe", "reference_id": "reference"})
    if frame.columns.has_duplicates:
        raise DperfError(f"The column {frame.columns[frame.columns.duplicated()][0]} occurs twice.")
    if "score" not in frame:
        raise DperfError(
            f"The table needs a column named score. It has: {', '.join(frame.columns)}."
        )
    if "mated" in frame and not frame["mated"].isin([True, False, 0, 1]).all():
        raise DperfError("The column mated must hold only True and False, or 1 and 0.")
    columns = {
        name: ids.encode(frame[name], name, required=name in ID_COLUMNS)
        for name in frame.columns.difference(["score", "mated"], sort=False)
        if name in ID_COLUMNS or frame[name].dtype.kind != "f" or not (frame[name] % 1).any()
    }
    return from_coded_pairs(
        frame["score"],
        columns,
        mated=frame["mated"].to_numpy(bool) if "mated" in frame else None,
        polarity=polarity,
        failed_value=failed_value,
        same_samples=same_samples,
    )


def from_coded_pairs(
    score: Any, columns: Mapping[str, ids.Coded], *, mated: Any = None, **declared: Any
) -> xr.Dataset:
    """`from_pairs` for text columns that are already coded. The long arrays may be lazy."""
    score = numbers(score, "score", ndim=1)
    if "probe_subject" in columns and "reference_subject" in columns:
        probe, reference = columns["probe_subject"], columns["reference_subject"]
        reference_table, probe_table, _ = ids.common_codes(reference, probe)
        tables = {"probe_table": probe_table, "reference_table": reference_table}
        long = [probe.codes, reference.codes, *([] if mated is None else [mated])]
        if any(isinstance(array, da.Array) for array in long):
            aligned = [part for array in long for part in (da.asarray(array), "i")]
            mated = da.blockwise(_same_person, "i", *aligned, meta=np.empty(0, bool), **tables)
        else:
            mated = _same_person(*long, **tables)
    elif mated is None:
        raise DperfError(
            "Nothing says which pairs are mated. Give the columns probe_subject and "
            "reference_subject, or the column mated."
        )
    coords: dict[str, Any] = {}
    for name, column in columns.items():
        coords |= ids.coded_variables(name, column)
    fields = {"score": ("pair", score), "mated": ("pair", mated)}
    return declare(xr.Dataset(fields, coords, {"layout": "pairs"}), **declared)


def _same_person(
    probe: Any, reference: Any, stated: Any = None, *, probe_table: Any, reference_table: Any
) -> Any:
    same = probe_table.astype(np.int32).take(probe) == reference_table.astype(np.int32).take(
        reference
    )
    if stated is not None and (wrong := same != stated).any():
        raise DperfError(
            f"{wrong.sum():,} pairs are marked mated though their subjects differ, or the reverse. "
            "Mend the marks or the subject ids."
        )
    return same


def matrix_coords(
    shape: tuple[int, ...],
    probe_subjects: Any,
    reference_subjects: Any,
    same_samples: bool,
    attributes: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """The coordinates of the `matrix` layout."""
    rows, columns = shape
    require_room(shape)
    if columns > MAX_REFERENCES:
        raise DperfError(f"{columns:,} references are past the limit of {MAX_REFERENCES:,}.")
    if same_samples and reference_subjects is None and rows == columns:
        reference_subjects = probe_subjects
    if (probe_subjects is None) != (reference_subjects is None):
        raise DperfError("Give both probe_subjects and reference_subjects, or neither.")
    if probe_subjects is None and rows > columns:
        raise DperfError(
            f"There are {rows:,} probes, {columns:,} references and no subject ids, so the mates "
            "are unknown. Give the subjects, or transpose the matrix if its columns are probes."
        )
    return {
        **_side_coords("probe", rows, probe_subjects, attributes),
        **_side_coords("reference", columns, reference_subjects, None),
    }


def _side_coords(
    side: str, count: int, subjects: Any, attributes: Mapping[str, Any] | None
) -> dict[str, Any]:
    samples = np.arange(count)
    people = samples if subjects is None else ids.as_ids(subjects, f"{side}_subjects", count=count)
    coords: dict[str, Any] = {side: samples, f"{side}_subject": (side, people)}
    for name, values in (attributes or {}).items():
        if name in {*ID_COLUMNS, "score", "genuine", "impostor", "compared", "rival"}:
            raise DperfError(f"An attribute cannot be called {name}. Choose another name.")
        if len(values) != count:
            raise DperfError(f"{name} has {len(values):,} values for {count:,} probes.")
        codes, labels = ids.encode(pd.Series(values), name, required=False)
        coords[name] = (side, labels[codes])
    return coords


def numbers(values: Any, name: str, *, ndim: int) -> Any:
    """A NumPy array of real numbers, or a Dask array if `values` is lazy."""
    if isinstance(values, xr.DataArray):
        values = values.data
    if hasattr(values, "chunks") and not isinstance(values, da.Array):
        values = da.from_array(values, chunks=row_chunks(values.shape), name=False)
    if np.ma.is_masked(values):
        raise DperfError(f"{name} cannot have masked values. Drop them, or use NaN for a failure.")
    if not isinstance(values, da.Array):
        try:
            values = np.asarray(values)
            values = values.astype(float) if values.dtype.kind in "OSUT" else values
        except (TypeError, ValueError) as error:
            raise DperfError(f"{name} must hold numbers, in rows of one length: {error}") from error
    if values.dtype.kind not in "biuf":
        raise DperfError(f"{name} must hold real numbers, not {values.dtype}.")
    if values.ndim != ndim:
        raise DperfError(f"{name} must have {ndim} dimension(s), not the shape {values.shape}.")
    if np.isnan(values.size):
        raise DperfError(f"{name} has an unknown size. Call its compute_chunk_sizes() first.")
    if values.size == 0:
        raise DperfError(f"{name} is empty.")
    return values


def _with_mask(values: Any, compared: Any, name: str) -> tuple[Any, Any]:
    if isinstance(values, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(values)
        values, compared = values.filled(0), present if compared is None else present & compared
    values = numbers(values, name, ndim=2)
    if compared is None:
        return values, None
    compared = numbers(compared, "compared", ndim=2)
    if compared.shape != values.shape:
        raise DperfError(f"compared has the shape {compared.shape}, not {values.shape}.")
    return values, compared.astype(bool, copy=False)
