"""Exact points on the trade-off between FMR and FNMR, from what the second pass counted."""

import math
from dataclasses import dataclass

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.measure.thresholds import just_above
from dperf.scan.verification.pieces import distinct, map_in_pieces
from dperf.scan.verification.summary import Frequencies


class OutsideWindowsError(Exception):
    """The impostor score that decides a threshold was not kept: the sample misled."""


@dataclass(frozen=True)
class Tradeoff:
    """The error counts at each of `thresholds`, and at any other threshold inside a window.

    Attributes:
        genuine: Every genuine score, in rising order. A failed comparison is -inf.
        thresholds: Sorted, and ending in an infinity that no impostor reaches.
            They include both sides of each step in FNMR, and the windows' ends.
        impostors_below: How many are below each of `thresholds`, and last how many there are.
        window_scores: The impostor scores inside the windows.
    """

    genuine: FloatArray
    thresholds: FloatArray
    impostors_below: IntArray
    window_scores: Frequencies

    @property
    def impostors(self) -> int:
        """The number of impostor scores."""
        return int(self.impostors_below[-1])

    def fmr(self, thresholds: FloatArray) -> FloatArray:
        """The share of the impostor scores that reach each threshold."""
        return map_in_pieces(lambda some: self.false_matches(some) / self.impostors, thresholds)

    def fnmr(self, thresholds: FloatArray) -> FloatArray:
        """The share of the mated pairs that miss each threshold."""
        return share_missing(self.genuine, thresholds)

    def false_non_matches(self, thresholds: FloatArray) -> IntArray:
        """The genuine scores below each threshold. A failed comparison is below even -inf."""
        return _count_missing(self.genuine, thresholds)

    def false_matches(self, thresholds: FloatArray) -> IntArray:
        """The impostor scores that reach each threshold."""
        # Take the count at the nearest counted threshold below, less the kept scores in between.
        nearest = np.searchsorted(self.thresholds, thresholds, side="right") - 1
        kept = self.window_scores
        in_between = kept.below(thresholds) - kept.below(self.thresholds[nearest])
        return np.asarray(self.impostors - in_between - self.impostors_below[nearest])

    def most_lenient(self, allowed: IntArray) -> FloatArray:
        """The most lenient threshold that gives at most each `allowed` number of false matches."""
        return just_above(self._nth_best_impostor(allowed))

    def fnmr_allowing(self, allowed: IntArray) -> FloatArray:
        """FNMR at `most_lenient`, which needs no window. If `allowed` is -1, nothing matches."""
        # A genuine score is accepted if no more than the allowed impostors reach it.
        fewest_below = self.impostors - allowed.clip(min=0)
        lowest = self.thresholds[self._first_with_more_below(fewest_below - 1)]
        return np.where(allowed < 0, 1.0, self.fnmr(lowest))

    def _first_with_more_below(self, counts: IntArray) -> IntArray:
        """The place of the first threshold that has more than each count of impostors below it."""
        below = self.impostors_below
        return below.searchsorted(counts.astype(below.dtype), "right")  # a cast would copy `below`

    def _nth_best_impostor(self, n: IntArray) -> FloatArray:
        """The impostor score at each place `n` from the top, where the best is at 0."""
        rank = self.impostors - 1 - n  # from the lowest score
        bucket = self._first_with_more_below(rank)
        is_lowest = bucket == 0
        start = np.where(is_lowest, -np.inf, self.thresholds[bucket - 1])
        below_start = np.where(is_lowest, 0, self.impostors_below[bucket - 1])
        below_end = self.impostors_below[bucket]
        kept_below_start = self.window_scores.below(start)
        kept_below_end = self.window_scores.below(self.thresholds[bucket])
        if (kept_below_end - kept_below_start != below_end - below_start).any():
            raise OutsideWindowsError
        places_from_end = below_end - rank
        return self.window_scores.at_ranks(kept_below_end - places_from_end)

    def equal_error_threshold(self) -> FloatArray:
        """The threshold at which FMR and FNMR are closest, as an array of one.

        FMR - FNMR never rises with the threshold. So it is nearest zero at the last score where it
        is not negative, or else just above that score.
        """
        last = self._last_genuine_before_crossing()
        # The last such score may be an impostor's instead, before the next genuine one. FNMR is
        # constant there, so that impostor is at a known place from the top.
        start = just_above(last) if len(last) else np.full(1, -np.inf, last.dtype)
        misses = int(self.false_non_matches(start)[0])
        matches_at_equal_rates = -(-misses * self.impostors // len(self.genuine))  # rounded up
        if not len(last) or self.false_matches(start) >= matches_at_equal_rates:
            last = self._nth_best_impostor(np.array([matches_at_equal_rates - 1]))
        candidates = np.concatenate([just_above(last), last])
        closest = np.abs(self._fmr_less_fnmr(candidates)).argmin()
        return np.asarray(candidates[[closest]])

    def _last_genuine_before_crossing(self) -> FloatArray:
        """The highest genuine score at which FMR is at least FNMR, as an array of one or none."""
        scores = without_failures(self.genuine)
        # A coarse look at every so many scores leaves only one stretch to look at in full.
        stride = math.isqrt(len(scores)) + 1
        stretches_begun = np.count_nonzero(self._fmr_less_fnmr(scores[::stride]) >= 0)
        stretch = scores[: stretches_begun * stride][-stride:]
        return np.asarray(stretch[self._fmr_less_fnmr(stretch) >= 0][-1:])

    def _fmr_less_fnmr(self, thresholds: FloatArray) -> FloatArray:
        """FMR - FNMR, times both denominators so that no division rounds it."""
        scaled_fmr = self.false_matches(thresholds) * float(len(self.genuine))
        scaled_fnmr = self.false_non_matches(thresholds) * float(self.impostors)
        return np.asarray(scaled_fmr - scaled_fnmr)

    def area_under_roc(self) -> float:
        """P(genuine > impostor) + P(genuine = impostor) / 2. A failed genuine comparison loses."""
        genuine = without_failures(self.genuine)
        scores = distinct(genuine)
        counts = map_in_pieces(
            lambda some: genuine.searchsorted(some, "right") - genuine.searchsorted(some), scores
        )
        return float(counts @ map_in_pieces(self._share_beaten, scores) / len(self.genuine))

    def _share_beaten(self, scores: FloatArray) -> FloatArray:
        """The share of the impostors that each score beats. A tie counts half."""
        at_or_above = self.false_matches(scores)
        above = self.false_matches(just_above(scores))
        return np.asarray(1 - (at_or_above + above) / (2 * self.impostors))


def share_missing(genuine: FloatArray, thresholds: FloatArray) -> FloatArray:
    """FNMR at each threshold, from the sorted genuine scores alone."""
    return map_in_pieces(lambda some: _count_missing(genuine, some) / len(genuine), thresholds)


def _count_missing(genuine: FloatArray, thresholds: FloatArray) -> IntArray:
    return genuine.searchsorted(np.maximum(thresholds, np.finfo(thresholds.dtype).min))


def without_failures(genuine: FloatArray) -> FloatArray:
    """A view of sorted genuine scores, from the first that is not -inf."""
    return genuine[genuine.searchsorted(genuine.dtype.type(-np.inf), "right") :]


def with_genuine_steps(genuine: FloatArray, thresholds: FloatArray) -> FloatArray:
    """`thresholds` and those on both sides of each step in FNMR, sorted and without repeats.

    The steps are the corners of the DET curve. They are at the `genuine` scores, which are sorted.
    """
    scores = distinct(without_failures(genuine))
    steps = 2 * len(scores)
    merged = np.empty(steps + len(thresholds), scores.dtype)
    merged[:steps:2] = scores
    merged[1:steps:2] = just_above(scores)
    merged[steps:] = thresholds
    merged.sort(stable=True)  # this kind of sort only merges, as the steps are in order already
    return distinct(merged)
