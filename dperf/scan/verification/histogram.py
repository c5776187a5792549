"""Exact histograms of any number of scores."""

import math
from dataclasses import dataclass

import numpy as np
import xarray as xr

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.scan.verification import first_pass as surveys
from dperf.scan.verification import second_pass as counting
from dperf.scan.verification.blocks import Comparisons, comparisons
from dperf.scan.verification.summary import FirstPass
from dperf.scores.checks import is_distance

BINS = 70
STRAY_SHARE = 0.005  # so few may lie too far out to be worth the room


@dataclass(frozen=True)
class Histogram:
    """Counts in the user's units. The first and last are of scores outside the edges."""

    edges: FloatArray
    genuine: IntArray
    impostor: IntArray


def histogram(scores: xr.Dataset) -> Histogram:
    """Even bins over all but stray scores. Failed comparisons have no score, and are in none."""
    plan = comparisons(scores)
    survey = surveys.survey(plan, by_person=False, sampled=False)
    genuine = survey.genuine[0][survey.genuine[0] > -np.inf]
    if not len(genuine) or not survey.bins.total:
        raise DperfError("Distributions need scores of both mated and non-mated pairs.")
    edges = np.unique(_edges(genuine, plan, survey).astype(genuine.dtype))
    impostor = counting.count(plan, survey, edges).between
    mated = np.bincount(np.searchsorted(edges, genuine, "right"), minlength=len(edges) + 1)
    if is_distance(plan.scores):
        return Histogram(-edges[::-1], mated[::-1], impostor[::-1])
    return Histogram(edges, mated, impostor)


def _edges(genuine: FloatArray, plan: Comparisons, survey: FirstPass) -> FloatArray:
    under, over = np.nan_to_num(surveys.bin_bounds(survey.bins.values)).astype(float)
    if len(under) < BINS / 4:
        # Scores that share their first digits fall in a few coarse bins: their spread says more.
        mean, variance = counting.count(plan, survey, genuine[:1]).mean_and_variance
        if reach := 6 * math.sqrt(variance):
            under, over = np.clip([under, over], mean - reach, mean + reach)
    shares, mated = np.array([STRAY_SHARE, 1 - STRAY_SHARE]), genuine.astype(float)
    first, last = np.searchsorted(np.cumsum(survey.bins.counts), shares * survey.bins.total)
    bulk = np.r_[under[first], over[last], np.quantile(mated, shares, method="nearest")]
    room, every = np.ptp(bulk) / 2, np.r_[under, over, mated]
    near = every[(every >= bulk.min() - room) & (every <= bulk.max() + room)]
    low, high = near.min(), near.max()
    if (genuine % 1 == 0).all() and (genuine != genuine[0]).any():
        # Each bin holds as many whole numbers as the next, or the plot would look like a comb.
        width = math.ceil((high - low + 1) / BINS)
        return np.arange(round(low) - 0.5, round(high) + 0.5 + width, width, dtype=float)
    margin = (high - low) / 1000
    return np.linspace(low - margin, high + margin, BINS + 1)
