"""What the user declares about scores, and the checks that stand in when they declare nothing."""

from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, FloatArray
from dperf._validation import choice
from dperf.errors import DperfError
from dperf.scores import ids
from dperf.scores.chunks import BLOCK_SCORES, row_chunks

SAMPLE_ROWS = 256
NEARLY_SYMMETRIC = 0.2  # a correlation of 0.98 between a matrix and its transpose
VARIED = 30  # so many different scores are not exactly symmetric by chance


def corner(scores: xr.Dataset) -> FloatArray:
    """The first samples against each other, if the scores could be one set against itself."""
    if scores.attrs["layout"] == "matrix" and scores.sizes["probe"] == scores.sizes["reference"]:
        return np.asarray(scores.variables["score"].data[:SAMPLE_ROWS, :SAMPLE_ROWS])
    if scores.attrs["layout"] != "pairs" or not _has_sample_ids(scores):
        return np.empty((0, 0))
    first = scores.isel(pair=slice(BLOCK_SCORES))
    probe, reference, labels = ids.both_sides(first, "")
    own = pd.unique(probe[probe == reference])[:SAMPLE_ROWS]
    place, square = np.full(len(labels), -1), np.full((len(own), len(own)), np.nan)
    place[own] = np.arange(len(own))
    rows = np.flatnonzero((place[probe] >= 0) & (place[reference] >= 0))
    square[place[probe[rows]], place[reference[rows]]] = first["score"].values[rows]
    return square


def refuse_self_comparisons(square: FloatArray, *, distance: bool) -> None:
    """Stop at scores that mirror each other, unless their diagonal looks like any other."""
    if len(square) < 3:
        return
    values, others = -square if distance else square, ~np.eye(len(square), dtype=bool)
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = values - values.T
        known = others & ~np.isnan(gaps)
        if not known.any():
            return
        skew, spread = (each[known].std(dtype=float) for each in (gaps, values))
    if not skew <= NEARLY_SYMMETRIC * spread:
        return
    best = not (others & (values >= values.diagonal()[:, None])).any()
    mirrored = skew <= 1e-5 * spread and len(np.unique(values[known])) > VARIED
    if mirrored or best:
        raise DperfError(
            "The scores are symmetric, or nearly so with the best on the diagonal, as when one set "
            "of samples is compared with itself. If so, pass --same-samples (same_samples=True), "
            "which drops the self-comparisons. If not, pass --no-same-samples (same_samples=False)."
        )


def completed(scores: xr.Dataset) -> xr.Dataset:
    """Check that the scores can be one set. A pair given one way round serves for both."""
    if scores.attrs["layout"] != "matrix":
        if not _has_sample_ids(scores):
            raise DperfError("same_samples needs the sample ids of both probes and references.")
        return scores
    if not np.array_equal(*ids.both_sides(scores)[:2]):
        raise DperfError(
            "same_samples needs a square matrix with its rows and columns in the same order."
        )
    if "probe_embedding" in scores:
        return scores
    values, dims = scores["score"].data, scores["score"].dims
    if "compared" in scores:
        given = scores["compared"].data
        scores = scores.assign(compared=(dims, given | given.T))
    elif side := _filled_side(corner(scores)):
        lazy = isinstance(values, da.Array)
        place = da.arange(len(values), chunks=values.chunks[:1]) if lazy else np.arange(len(values))
        given = side * place[:, None] <= side * place
    else:
        return scores
    return scores.assign(score=(dims, np.where(given, values, values.T)))


def _filled_side(square: FloatArray) -> int:
    """1 if only the upper triangle holds scores, -1 if only the lower, and otherwise 0."""
    above = np.triu_indices(len(square), 1)
    blank = [np.nan_to_num(side[above]) == 0 for side in (square, square.T)]
    if len(square) < 4:
        return 0
    return int(blank[1].all() and blank[0].mean() < 0.5) - int(
        blank[0].all() and blank[1].mean() < 0.5
    )


def _has_sample_ids(scores: xr.Dataset) -> bool:
    return ids.has_column(scores, "probe") and ids.has_column(scores, "reference")


SCORE_FIELDS = {"matrix": ["score"], "trials": ["genuine", "impostor"], "pairs": ["score"]}
SAMPLE_SCORES = 20_000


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
    # Scores computed from vectors are clean, and must stay as they are to be saved as vectors.
    from_vectors = "probe_embedding" in scores and failed_value is None
    for name in [] if from_vectors else SCORE_FIELDS[scores.attrs["layout"]]:
        values = scores.variables[name].data
        dtype = np.dtype("f4" if np.can_cast(values.dtype, "f4") else "f8")
        if isinstance(values, da.Array):
            values = values.map_blocks(_cleaned, dtype, failed_value, meta=np.empty(0, dtype))
        else:
            values = _cleaned(values, dtype, failed_value)
        scores.variables[name].data = values
    if polarity is not None:
        scores.attrs["polarity"] = choice(polarity, "polarity", ["similarity", "distance"])
    if same_samples is not None:
        scores.attrs["same_samples"] = bool(same_samples)
    if same_samples:
        scores = completed(scores)
    if scores.attrs["layout"] == "matrix":
        require_mates(scores)
    lazy = any(isinstance(scores.variables[name].data, da.Array) for name in scores)
    return scores if lazy else checked_scores(scores)


def checked_scores(scores: object) -> xr.Dataset:
    """`scores`, ready to use: of a known layout, with `polarity` and `same_samples` settled."""
    if not isinstance(scores, xr.Dataset) or scores.attrs.get("layout") not in SCORE_FIELDS:
        raise NotScoresError(
            f"Expected scores from dperf.load, from_matrix, from_trials, from_pairs or "
            f"from_embeddings, not this {type(scores).__name__}."
        )
    layout = scores.attrs["layout"]
    dims = {"matrix": ("probe", "reference"), "trials": ("probe", "rival"), "pairs": ("pair",)}
    if not all(scores.sizes.get(dim) for dim in dims[layout]):
        raise DperfError(
            f"The selection holds no scores along {' and '.join(dims[layout])}. "
            "To select a single one, pass a list."
        )
    variables = scores.variables
    if any("pair" in variables[name].dims for name in variables if str(name).endswith("_label")):
        raise DperfError("Pairs with different ids cannot be joined here. Join their tables first.")
    if any(each.ndim > 1 and each.dims != dims[layout] for each in variables.values()):
        scores = scores.transpose(*dims[layout], ...)
    for name in {"compared", "mated"} & set(scores):
        if scores[name].dtype != bool:  # as xarray's `where` leaves a mask
            scores = scores.assign({name: scores[name] == 1})
    if "same_samples" not in scores.attrs:
        refuse_self_comparisons(corner(scores), distance=is_distance(scores))
    if "polarity" not in scores.attrs:
        _refuse_reversed(*_sample(scores))
    settled = {"same_samples": False, "polarity": "similarity"}
    unsaid = {name: value for name, value in settled.items() if name not in scores.attrs}
    return scores.assign_attrs(unsaid) if unsaid else scores


def is_distance(scores: xr.Dataset) -> bool:
    return scores.attrs.get("polarity") == "distance"


def require_mates(scores: xr.Dataset) -> None:
    """Refuse a matrix in which no probe has a mate."""
    probe, reference, labels = ids.both_sides(scores)
    mates = np.bincount(reference, minlength=len(labels))[probe]
    if scores.attrs.get("same_samples"):
        if mates.max() < 2:
            raise DperfError(
                "There are no mated pairs: one set against itself needs subject ids, and two "
                "samples of at least one subject."
            )
    elif not mates.any():
        raise DperfError(
            "There are no mated pairs: no probe's subject is among the references. The ids look "
            f"like {str(labels[probe[0]])!r} for probes and {str(labels[0])!r} for references."
        )


def _cleaned(values: AnyArray, dtype: np.dtype[Any], failed_value: float | None) -> FloatArray:
    floats = values.astype(dtype, copy=False)
    if failed_value is not None:
        floats = np.where(values == float(failed_value), dtype.type(np.nan), floats)
    with np.errstate(all="ignore"):
        suspect = not np.isfinite(np.einsum(floats, [*range(floats.ndim)], []))  # the quickest pass
    if suspect and np.isinf(floats).any():
        found = floats[np.isinf(floats)][0]
        raise DperfError(
            f"A score is {found}. If that marks a failed comparison, pass --failed-value={found} "
            "(failed_value in Python)."
        )
    return floats


def _sample(scores: xr.Dataset) -> tuple[FloatArray, FloatArray]:
    """Some genuine and some impostor scores, from few enough rows to be quick."""
    if scores.attrs["layout"] == "pairs":
        values, mated = scores["score"].data, np.asarray(scores["mated"].data)
        if not mated.any():
            raise DperfError(
                "There are no mated pairs. Check the subject ids or the labels. For a sequential "
                "FMR test, which needs none, pass --similarity or --distance."
            )
        mates = np.flatnonzero(mated)
        step = (len(mated) - len(mates)) // SAMPLE_SCORES + 1
        others = np.flatnonzero(~mated[::step]) * step
        return np.asarray(values[_thinned(mates)]), np.asarray(values[others])
    wide = scores.variables[SCORE_FIELDS[scores.attrs["layout"]][-1]]
    most = max(8, min(SAMPLE_ROWS, row_chunks(wide.shape)[0]))
    if scores.attrs["layout"] == "trials":
        part = scores.isel(probe=_some_runs(np.arange(len(wide)), most))
        genuine, values = part["genuine"].values, part["impostor"].values
        return genuine, values[part["compared"].values] if "compared" in part else values.ravel()
    probe, reference, _ = ids.both_sides(scores)
    chosen = _some_runs(np.flatnonzero(probe <= reference.max()), most)
    of_mates = np.flatnonzero(np.isin(reference, probe[chosen]))
    columns = np.union1d(
        of_mates[:SAMPLE_SCORES], _thinned(np.arange(len(reference)), SAMPLE_SCORES // len(chosen))
    )

    def cut(name: str) -> AnyArray:
        whole = scores.variables[name].data
        lazy = isinstance(whole, da.Array)
        return np.asarray(whole[chosen][:, columns] if lazy else whole[np.ix_(chosen, columns)])

    values, mated = cut("score"), probe[chosen, None] == reference[columns]
    used = cut("compared") if "compared" in scores else np.ones_like(mated)
    if scores.attrs.get("same_samples"):
        used &= scores["probe"].values[chosen, None] != scores["reference"].values[columns]
    return values[used & mated], values[used & ~mated]


def _some_runs(rows: AnyArray, most: int) -> AnyArray:
    """Rows from all over, but from few chunks."""
    return np.concatenate([part[: most // 4] for part in np.array_split(rows, 4)])


def _thinned(values: AnyArray, most: int = SAMPLE_SCORES) -> AnyArray:
    return values[:: len(values) // most + 1]


def _refuse_reversed(genuine: FloatArray, impostor: FloatArray) -> None:
    genuine, impostor = (np.sort(_thinned(side[~np.isnan(side)])) for side in (genuine, impostor))
    below = np.searchsorted(impostor, genuine, "left").sum()
    above = (len(impostor) - np.searchsorted(impostor, genuine, "right")).sum()
    if above > below:
        raise DperfError(
            f"Mated pairs score lower than the others (medians {np.median(genuine):.4g} and "
            f'{np.median(impostor):.4g}). For distances pass --distance (polarity="distance"). '
            "If there are two files, check that they are not swapped. If the matcher really is "
            'worse than chance, pass --similarity (polarity="similarity").'
        )
