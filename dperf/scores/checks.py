"""What the user declares about scores, and the checks that stand in when they declare nothing.

Every constructor and reader ends in `declare`, and every analysis starts with `checked_scores`.
Neither the polarity nor `same_samples` is ever guessed. Where a small sample of the scores speaks
against the default, the check stops and names the option that settles it.

The other checks on what was read are in `spellings`, `same_sample` and `value_checks`.
"""

import math
from typing import Any, Literal, get_args

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, FloatArray, IntArray, Polarity
from dperf._validation import choice
from dperf.errors import DperfError
from dperf.messages import scores as messages
from dperf.scores import duplicates, ids
from dperf.scores.chunks import BLOCK_SCORES, NumpyOrDask, row_chunks
from dperf.scores.same_sample import refuse_identical_vectors, refuse_self_pairs
from dperf.scores.spellings import refuse_ids_spelt_two_ways
from dperf.scores.value_checks import with_checked_values
from dperf.scores.vectors import embeddings_of

# For each layout: the variables that hold scores, and the dimensions of the last of them.
SCORE_FIELDS = {
    "matrix": ["score"],
    "trials": ["genuine", "impostor"],
    "pairs": ["score"],
    "candidates": ["genuine", "impostor"],
}
_DIMS = {
    "matrix": ("probe", "reference"),
    "trials": ("probe", "rival"),
    "pairs": ("pair",),
    "candidates": ("probe", "rival"),
}

# The attribute that names the check which lazy scores still await: "infinity" in the scores, that
# and failure "codes", or identical "vectors". No other scores have it.
PENDING_CHECK = "pending_check"

# About how much a check reads.
SAMPLE_ROWS = 256
SAMPLE_SCORES = 20_000

# Limits on std(matrix - transpose) / std(matrix).
_NEARLY_SYMMETRIC = 0.2  # a correlation of 0.98 between a matrix and its transpose
_SYMMETRIC = 1e-5
_HUGE = np.float64(1e38)  # Such scores, which mostly mark failures, would swamp any spread.
_FEW_DISTINCT_SCORES = 30  # with more, a matrix is not symmetric by chance


class NotScoresError(DperfError):
    """Something else was passed where scores belong."""


def declare(
    scores: xr.Dataset,
    *,
    polarity: str | None = None,
    failed_value: float | None = None,
    same_samples: bool | None = None,
) -> xr.Dataset:
    """`scores` as floats with NaN for failures, and with what was declared in the attrs.

    Lazy scores stay lazy: their checks wait for `checked_scores`.
    """
    scores = scores.copy()
    # Scores of embeddings are clean, and must stay as they are to be saved as vectors.
    if failed_value is not None or embeddings_of(scores) is None:
        for name in SCORE_FIELDS[scores.attrs["layout"]]:
            scores.variables[name].data = _as_floats(scores.variables[name].data, failed_value)
        has_no_code = failed_value is not None and math.isnan(failed_value)
        scores.attrs[PENDING_CHECK] = "infinity" if has_no_code else "codes"
    if polarity is not None:
        scores.attrs["polarity"] = choice(polarity, "polarity", get_args(Polarity))
    if same_samples is not None:
        scores.attrs["same_samples"] = bool(same_samples)
    refuse_ids_spelt_two_ways(scores)
    if same_samples:
        scores = _as_one_set(scores)
    if scores.attrs["layout"] == "matrix":
        require_mates(scores)
    lazy = any(isinstance(scores.variables[name].data, da.Array) for name in scores)
    return scores if lazy else checked_scores(scores)


def checked_scores(scores: object) -> xr.Dataset:
    """`scores`, ready to use: of a known layout, with `polarity` and `same_samples` settled."""
    if not isinstance(scores, xr.Dataset) or scores.attrs.get("layout") not in SCORE_FIELDS:
        raise NotScoresError(messages.NOT_SCORES(kind=type(scores).__name__))
    scores = _in_standard_form(scores)
    if duplicates.PENDING in scores.attrs:
        duplicates.refuse_copied_rows(scores)
        scores = scores.copy()
        del scores.attrs[duplicates.PENDING]
    defaults: dict[str, object] = {}
    if "same_samples" not in scores.attrs:
        refuse_self_comparisons(_corner(scores), distance=is_distance(scores))
        if scores.attrs["layout"] == "pairs" and ids.has_sample_ids(scores):
            refuse_self_pairs(scores, distance=is_distance(scores))
        defaults["same_samples"] = False
    if "polarity" not in scores.attrs:
        _refuse_reversed_polarity(*sampled_scores(scores))
        defaults["polarity"] = "similarity"
    scores = scores.assign_attrs(defaults) if defaults else scores
    return _after_pending_check(scores) if PENDING_CHECK in scores.attrs else scores


def _after_pending_check(scores: xr.Dataset) -> xr.Dataset:
    scores = scores.copy()
    check = scores.attrs.pop(PENDING_CHECK)
    embeddings = embeddings_of(scores)
    if embeddings is None:
        return with_checked_values(scores, look_for_codes=check == "codes")
    refuse_identical_vectors(scores, embeddings)
    return scores


def sampled_scores(scores: xr.Dataset) -> tuple[FloatArray, FloatArray]:
    """Some genuine and some impostor scores, in the user's units."""
    if "impostor" in scores:
        return _sample_trials(scores)
    return _sample_matrix(scores) if scores.attrs["layout"] == "matrix" else _sample_pairs(scores)


def is_distance(scores: xr.Dataset) -> bool:
    """Whether smaller scores are better."""
    return scores.attrs.get("polarity") == "distance"


def precision_of(scores: xr.Dataset) -> str:
    """The type that the scores are compared in: "float32" or "float64"."""
    types = [scores[name].dtype for name in ("score", "genuine", "impostor") if name in scores]
    return str(np.result_type(np.float32, *types))


def require_mates(scores: xr.Dataset) -> None:
    """Refuse a matrix in which no probe has a mate."""
    probe_person, reference_person, subjects = ids.both_sides(scores)
    mates = np.bincount(reference_person, minlength=len(subjects))[probe_person]
    if scores.attrs.get("same_samples"):
        if mates.max() < 2:  # one of them is the probe itself
            raise DperfError(messages.NO_MATES_IN_ONE_SET())
    elif not mates.any():
        probe = str(subjects[probe_person[0]])
        raise DperfError(messages.NO_MATES_IN_MATRIX(probe=probe, reference=str(subjects[0])))


def _in_standard_form(scores: xr.Dataset) -> xr.Dataset:
    """Undo, or refuse, what xarray's operations may have done to the layout."""
    dims = _DIMS[scores.attrs["layout"]]
    if not all(scores.sizes.get(dim) for dim in dims):
        raise DperfError(messages.EMPTY_SELECTION(dims=" and ".join(dims)))
    if ids.has_labels_along_pairs(scores):
        raise DperfError(messages.JOINED_PAIRS())
    if any(each.ndim > 1 and each.dims != dims for each in scores.variables.values()):
        scores = scores.transpose(*dims, ...)
    for mask in ("compared", "mated", "has_mate", "failed", "cut_short"):
        if mask in scores.data_vars and scores[mask].dtype != bool:  # as `where` leaves it
            scores = scores.assign({mask: scores[mask] == 1})
    embeddings = embeddings_of(scores)
    if embeddings is not None and scores.attrs.get("metric") != embeddings.metric:
        scores = scores.assign_attrs(metric=embeddings.metric)
    return scores


def _as_floats(values: NumpyOrDask, failed_value: float | None) -> NumpyOrDask:
    dtype = np.dtype("f4" if np.can_cast(values.dtype, "f4") else "f8")
    if isinstance(values, da.Array):
        return values.map_blocks(_block_as_floats, dtype, failed_value, meta=np.empty(0, dtype))
    return _block_as_floats(values, dtype, failed_value)


def _block_as_floats(
    values: AnyArray, dtype: np.dtype[Any], failed_value: float | None
) -> FloatArray:
    floats = values.astype(dtype, copy=False)
    if failed_value is not None:
        floats = np.where(values == float(failed_value), dtype.type(np.nan), floats)
    return floats


# One set of samples against itself


def refuse_self_comparisons(square: FloatArray, *, distance: bool) -> None:
    """Refuse a matrix that is symmetric, or nearly so with the best of each row on the diagonal."""
    if len(square) < 3:
        return
    values = np.where(np.abs(square) < _HUGE, -square if distance else square, np.nan)
    off_diagonal = ~np.eye(len(square), dtype=bool)
    with np.errstate(over="ignore", invalid="ignore"):
        differences = values - values.T
        known = off_diagonal & ~np.isnan(differences)
        if not known.any():
            return
        asymmetry = differences[known].std(dtype=float)
        spread = values[known].std(dtype=float)
    if not asymmetry <= _NEARLY_SYMMETRIC * spread:
        return
    diagonal_is_best = not (off_diagonal & (values >= values.diagonal()[:, None])).any()
    symmetric = asymmetry <= _SYMMETRIC * spread
    if diagonal_is_best or (symmetric and len(np.unique(values[known])) > _FEW_DISTINCT_SCORES):
        raise DperfError(messages.LOOKS_LIKE_ONE_SET())


def _corner(scores: xr.Dataset) -> FloatArray:
    """The first samples against each other, or nothing if the scores cannot be one set."""
    layout = scores.attrs["layout"]
    if layout == "matrix" and scores.sizes["probe"] == scores.sizes["reference"]:
        return np.asarray(scores.variables["score"].data[:SAMPLE_ROWS, :SAMPLE_ROWS])
    if layout != "pairs" or not ids.has_sample_ids(scores):
        return np.empty((0, 0))

    first_pairs = scores.isel(pair=slice(BLOCK_SCORES))
    probe, reference, samples = ids.both_sides(first_pairs, "")
    self_compared = pd.unique(probe[probe == reference])[:SAMPLE_ROWS]
    position = np.full(len(samples), -1)
    position[self_compared] = np.arange(len(self_compared))
    inside = np.flatnonzero((position[probe] >= 0) & (position[reference] >= 0))
    square = np.full((len(self_compared), len(self_compared)), np.nan)
    square[position[probe[inside]], position[reference[inside]]] = first_pairs["score"].values[
        inside
    ]
    return square


def _as_one_set(scores: xr.Dataset) -> xr.Dataset:
    """Check that the scores can be one set. A pair given one way round serves for both."""
    if scores.attrs["layout"] != "matrix":
        if not ids.has_sample_ids(scores):
            raise DperfError(messages.ONE_SET_NEEDS_IDS())
        return scores
    probe_person, reference_person, _ = ids.both_sides(scores)
    if not np.array_equal(probe_person, reference_person):
        raise DperfError(messages.ONE_SET_NEEDS_SQUARE())
    if embeddings_of(scores) is not None:
        return scores

    values = scores["score"].data
    dims = scores["score"].dims
    if "compared" in scores:
        given = scores["compared"].data
        scores = scores.assign(compared=(dims, given | given.T))
    else:
        triangle = _filled_triangle(_corner(scores))
        if triangle is None:
            return scores
        if isinstance(values, da.Array):
            column = da.arange(len(values), chunks=values.chunks[:1])
        else:
            column = np.arange(len(values))
        row = column[:, None]
        given = row <= column if triangle == "upper" else row >= column
    return scores.assign(score=(dims, np.where(given, values, values.T)))


def _filled_triangle(square: FloatArray) -> Literal["upper", "lower"] | None:
    """The triangle that holds the scores, if the other holds only zeros or NaN."""
    if len(square) < 4:
        return None
    above_diagonal = np.triu_indices(len(square), 1)
    upper_blank = np.nan_to_num(square[above_diagonal]) == 0
    lower_blank = np.nan_to_num(square.T[above_diagonal]) == 0
    if lower_blank.all() and upper_blank.mean() < 0.5:
        return "upper"
    if upper_blank.all() and lower_blank.mean() < 0.5:
        return "lower"
    return None


# Polarity. Each sampler gives some genuine and some impostor scores, from few enough to be quick.


def _refuse_reversed_polarity(genuine: FloatArray, impostor: FloatArray) -> None:
    """Refuse scores of which an impostor's is more often above a genuine one than below it."""
    genuine = np.sort(_evenly_spaced(genuine[~np.isnan(genuine)]))
    impostor = np.sort(_evenly_spaced(impostor[~np.isnan(impostor)]))
    below = np.searchsorted(impostor, genuine, "left").sum()
    above = (len(impostor) - np.searchsorted(impostor, genuine, "right")).sum()
    if above > below:
        raise DperfError(
            messages.REVERSED_POLARITY(genuine=np.median(genuine), impostor=np.median(impostor))
        )


def _sample_pairs(scores: xr.Dataset) -> tuple[FloatArray, FloatArray]:
    values = scores["score"].data
    mated = np.asarray(scores["mated"].data)
    if not mated.any():
        raise DperfError(messages.NO_MATES_IN_PAIRS())
    genuine_rows = np.flatnonzero(mated)
    step = (len(mated) - len(genuine_rows)) // SAMPLE_SCORES + 1
    is_impostor = ~mated[::step]
    if "set_aside" in scores:
        is_impostor &= np.asarray(scores["set_aside"].data[::step]) == 0
    impostor_rows = np.flatnonzero(is_impostor) * step
    return np.asarray(values[_evenly_spaced(genuine_rows)]), np.asarray(values[impostor_rows])


def _sample_trials(scores: xr.Dataset) -> tuple[FloatArray, FloatArray]:
    rows = _sample_rows(np.arange(scores.sizes["probe"]), scores["impostor"].shape)
    trials = scores.isel(probe=rows)
    impostor = trials["impostor"].values
    if "compared" in trials:
        impostor = impostor[trials["compared"].values]
    return trials["genuine"].values, impostor.ravel()


def _sample_matrix(scores: xr.Dataset) -> tuple[FloatArray, FloatArray]:
    probe_person, reference_person, _ = ids.both_sides(scores)
    has_mate = probe_person <= reference_person.max()  # enrolled people are numbered first
    rows = _sample_rows(np.flatnonzero(has_mate), scores["score"].shape)
    mate_columns = np.flatnonzero(np.isin(reference_person, probe_person[rows]))
    other_columns = _evenly_spaced(np.arange(len(reference_person)), SAMPLE_SCORES // len(rows))
    columns = np.union1d(mate_columns[:SAMPLE_SCORES], other_columns)

    def sample_of(name: str) -> AnyArray:
        whole = scores.variables[name].data
        if isinstance(whole, da.Array):
            return np.asarray(whole[rows][:, columns])
        return np.asarray(whole[np.ix_(rows, columns)])

    values = sample_of("score")
    mated = probe_person[rows, None] == reference_person[columns]
    counted = sample_of("compared") if "compared" in scores else np.ones_like(mated)
    if scores.attrs.get("same_samples"):
        counted &= scores["probe"].values[rows, None] != scores["reference"].values[columns]
    return values[counted & mated], values[counted & ~mated]


def _sample_rows(rows: IntArray, shape: tuple[int, ...]) -> IntArray:
    """The first few of each quarter of `rows`: from all over the matrix, but from few chunks."""
    count = max(8, min(SAMPLE_ROWS, row_chunks(shape)[0]))
    return np.concatenate([quarter[: count // 4] for quarter in np.array_split(rows, 4)])


def _evenly_spaced(values: AnyArray, at_most: int = SAMPLE_SCORES) -> AnyArray:
    return values[:: len(values) // at_most + 1]
