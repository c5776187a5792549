"""Exact points on the trade-off between FMR and FNMR, from what the second pass counted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.measure.thresholds import just_above
from dperf.scan.verification.summary import Frequencies


class OutsideWindowsError(Exception):
    """The impostor score that decides a threshold was not kept: the sample misled."""


@dataclass(frozen=True)
class Tradeoff:
    """The error counts at each of `thresholds`, and at any other threshold inside a window.

    Attributes:
        genuine: Every genuine score. A failed comparison is -inf.
        thresholds: Sorted. They include the `genuine_steps` and the ends of the windows.
        bucket_counts: Element i is the number of impostors that reach exactly i `thresholds`.
        window_scores: The impostor scores inside the windows.
    """

    genuine: Frequencies
    thresholds: FloatArray
    bucket_counts: IntArray
    window_scores: Frequencies

    @cached_property
    def _impostors_below(self) -> IntArray:
        """How many are below each of `thresholds`, and last how many there are in all."""
        return np.cumsum(self.bucket_counts)

    @property
    def impostors(self) -> int:
        """The number of impostor scores."""
        return int(self._impostors_below[-1])

    def false_non_matches(self, thresholds: FloatArray) -> IntArray:
        """The genuine scores below each threshold. A failed comparison is below even -inf."""
        return self.genuine.below(np.maximum(thresholds, np.finfo(thresholds.dtype).min))

    def false_matches(self, thresholds: FloatArray) -> IntArray:
        """The impostor scores that reach each threshold."""
        # Take the count at the nearest counted threshold below, less the kept scores in between.
        nearest = np.searchsorted(self.thresholds, thresholds, side="right") - 1
        kept = self.window_scores
        in_between = kept.below(thresholds) - kept.below(self.thresholds[nearest])
        return np.asarray(self.impostors - self._impostors_below[nearest] - in_between)

    def most_lenient(self, allowed: IntArray) -> FloatArray:
        """The most lenient threshold that gives at most each `allowed` number of false matches."""
        return just_above(self._nth_best_impostor(allowed))

    def _nth_best_impostor(self, n: IntArray) -> FloatArray:
        """The impostor score at each place `n` from the top, where the best is at 0."""
        rank = self.impostors - 1 - n  # from the lowest score
        bucket = np.searchsorted(self._impostors_below, rank, side="right")
        edges = np.concatenate([[-np.inf], self.thresholds, [np.inf]], dtype=self.thresholds.dtype)
        kept_below_start = self.window_scores.below(edges[bucket])
        kept_below_end = self.window_scores.below(edges[bucket + 1])
        if (kept_below_end - kept_below_start != self.bucket_counts[bucket]).any():
            raise OutsideWindowsError
        places_from_end = self._impostors_below[bucket] - rank
        return self.window_scores.at_ranks(kept_below_end - places_from_end)

    def equal_error_threshold(self) -> FloatArray:
        """The threshold at which FMR and FNMR are closest, as an array of one.

        FMR - FNMR never rises with the threshold. So it is nearest zero at the last score where it
        is not negative, or else just above that score.
        """
        genuine = self.genuine.values[self.genuine.values > -np.inf]
        last = genuine[self._fmr_less_fnmr(genuine) >= 0][-1:]
        # The last such score may be an impostor's instead, before the next genuine one. FNMR is
        # constant there, so that impostor is at a known place from the top.
        start = just_above(last) if len(last) else np.full(1, -np.inf, genuine.dtype)
        misses = int(self.false_non_matches(start)[0])
        matches_at_equal_rates = -(-misses * self.impostors // self.genuine.total)  # rounded up
        if not len(last) or self.false_matches(start) >= matches_at_equal_rates:
            last = self._nth_best_impostor(np.array([matches_at_equal_rates - 1]))
        candidates = np.concatenate([just_above(last), last])
        closest = np.abs(self._fmr_less_fnmr(candidates)).argmin()
        return np.asarray(candidates[[closest]])

    def _fmr_less_fnmr(self, thresholds: FloatArray) -> FloatArray:
        """FMR - FNMR, times both denominators so that no division rounds it."""
        scaled_fmr = self.false_matches(thresholds) * float(self.genuine.total)
        scaled_fnmr = self.false_non_matches(thresholds) * float(self.impostors)
        return np.asarray(scaled_fmr - scaled_fnmr)

    def area_under_roc(self) -> float:
        """P(genuine > impostor) + P(genuine = impostor) / 2. A failed genuine comparison loses."""
        has_score = self.genuine.values > -np.inf
        scores = self.genuine.values[has_score]
        at_or_above = self.false_matches(scores)
        above = self.false_matches(just_above(scores))
        share_beaten = 1 - (at_or_above + above) / (2 * self.impostors)
        return float(self.genuine.counts[has_score] @ share_beaten / self.genuine.total)


def genuine_steps(genuine: Frequencies) -> FloatArray:
    """The thresholds on both sides of each step in FNMR, unsorted: the DET curve's corners."""
    scores = genuine.values[genuine.values > -np.inf]
    return np.concatenate([scores, just_above(scores)])
