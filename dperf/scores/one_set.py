"""One set of samples compared with itself: noticing it, and filling in half a matrix of it."""

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.scores import ids
from dperf.scores.chunks import BLOCK_SCORES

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
