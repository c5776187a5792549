"""Exact histograms of any number of scores, for plots of their distributions.

The first pass finds the range to show. The second counts the impostors, with the edges of the
histogram as its thresholds.
"""

import math
from dataclasses import dataclass

import numpy as np
import xarray as xr

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import scan as messages
from dperf.scan.verification.blocks import Comparisons
from dperf.scan.verification.first_pass import bin_bounds, first_pass
from dperf.scan.verification.layouts import comparisons
from dperf.scan.verification.second_pass import second_pass
from dperf.scan.verification.summary import FirstPass
from dperf.scores.checks import is_distance

BARS = 70
OUTLIER_SHARE = 0.005  # of each class, at each end, may lie too far out to be worth the room


@dataclass(frozen=True)
class Histogram:
    """Counts between edges in the user's units. The first and last are of scores outside them."""

    edges: FloatArray
    genuine: IntArray
    impostor: IntArray


def histogram(scores: xr.Dataset) -> Histogram:
    """Even bars over all scores but outliers. Failed comparisons have no score, and are in none."""
    plan = comparisons(scores)
    first = first_pass(plan, by_person=False, sampled=False)
    genuine = first.genuine[first.genuine > -np.inf]
    if not len(genuine) or not first.impostor_bins.total:
        raise DperfError(messages.HISTOGRAM_NEEDS_BOTH_CLASSES())

    low, high = _range_to_show(plan, first, genuine)
    edges = np.unique(_even_edges(low, high, genuine).astype(genuine.dtype))
    impostor_counts = second_pass(plan, first, edges).bucket_counts.as_array()
    genuine_buckets = np.searchsorted(edges, genuine, side="right")
    genuine_counts = np.bincount(genuine_buckets, minlength=len(edges) + 1)
    if is_distance(plan.scores):
        return Histogram(-edges[::-1], genuine_counts[::-1], impostor_counts[::-1])
    return Histogram(edges, genuine_counts, impostor_counts)


def _range_to_show(plan: Comparisons, first: FirstPass, genuine: FloatArray) -> tuple[float, float]:
    """The lowest and the highest score that lie near the bulk of the two classes."""
    bins = first.impostor_bins
    bottoms, tops = np.nan_to_num(bin_bounds(bins.values)).astype(float)
    if len(bins.values) < BARS / 4:
        # Scores that share their first digits fall in a few coarse bins: their spread says more.
        mean, variance = second_pass(plan, first, genuine[:1]).mean_and_variance
        if 0 < variance < math.inf:  # The squares of huge scores overflow.
            six_sigma = 6 * math.sqrt(variance)
            bottoms, tops = np.clip([bottoms, tops], mean - six_sigma, mean + six_sigma)

    genuine = genuine.astype(float)
    shares = np.array([OUTLIER_SHARE, 1 - OUTLIER_SHARE])
    low_bin, high_bin = np.searchsorted(np.cumsum(bins.counts), shares * bins.total)
    genuine_low, genuine_high = np.quantile(genuine, shares, method="nearest")
    bulk_low = min(bottoms[low_bin], genuine_low)
    bulk_high = max(tops[high_bin], genuine_high)

    allowance = (bulk_high - bulk_low) / 2
    values = np.concatenate([bottoms, tops, genuine])
    near = values[(values >= bulk_low - allowance) & (values <= bulk_high + allowance)]
    return near.min(), near.max()


def _even_edges(low: float, high: float, genuine: FloatArray) -> FloatArray:
    are_whole_numbers = (genuine % 1 == 0).all() and (genuine != genuine[0]).any()
    if are_whole_numbers:
        # Each bar holds as many whole numbers as the next, or the plot would look like a comb.
        width = math.ceil((high - low + 1) / BARS)
        return np.arange(round(low) - 0.5, round(high) + 0.5 + width, width, dtype=float)
    margin = (high - low) / 1000
    return np.linspace(low - margin, high + margin, BARS + 1)
