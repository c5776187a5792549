"""Exact points on the trade-off between FMR and FNMR, from counts of scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.measure.thresholds import just_above
from dperf.scan.verification.summary import Frequencies

_LAST_BIN = 2**31  # past every bin


def doubt(counts: IntArray, stride: int) -> IntArray:
    """A margin that the count in a sample, one in each `stride`, all but never strays beyond."""
    return ((4.5 * np.sqrt(counts) + 10) * (stride > 1)).astype(np.int64)


def target_bins(impostor_bins: Frequencies, allowed: IntArray, stride: int) -> IntArray:
    """The first and last bin in which the (k + 1)th best impostor may be, for each k allowed."""
    margin = doubt(allowed, stride)[:, None] * np.array([-1, 1])
    ranks = impostor_bins.total - 1 - allowed[:, None] + margin
    bins = np.where(ranks < 0, 0, impostor_bins.at_ranks(ranks.clip(0, impostor_bins.total - 1)))
    return np.where(ranks < impostor_bins.total, bins, _LAST_BIN)


def crossing_bins(impostor_bins: Frequencies, genuine_bins: Frequencies, stride: int) -> IntArray:
    """The same for the score at which FMR falls below FNMR."""
    bins = np.concatenate(
        [[0], Frequencies.joined([impostor_bins, genuine_bins]).values, [_LAST_BIN]]
    )
    matches = impostor_bins.total - impostor_bins.below(bins)
    needed = genuine_bins.below(bins) / genuine_bins.total * impostor_bins.total
    margin = doubt(matches, stride)
    first, last = (np.sum((matches + sign * margin).clip(min=0) >= needed) - 1 for sign in (-1, 1))
    # A sample may miss all the scores between two of its bins.
    unseen = bins[min(int(last) + 1, len(bins) - 1)] - 2 if stride > 1 else 0
    return np.array([[bins[first], max(bins[last], unseen)]])


class OutsideWindowsError(Exception):
    """A score that decides a threshold was not kept."""


@dataclass(frozen=True)
class Tradeoff:
    """Error counts at the marks, and at every threshold inside the windows between some of them.

    Every genuine score, and the next value past it, must be a mark.
    """

    genuine: Frequencies
    marks: FloatArray
    between: IntArray  # impostors that reach exactly i marks
    inside: Frequencies  # the impostors inside the windows

    @cached_property
    def _below_marks(self) -> IntArray:
        return np.cumsum(self.between)

    @property
    def impostors(self) -> int:
        return int(self._below_marks[-1])

    def false_non_matches(self, thresholds: FloatArray) -> IntArray:
        return self.genuine.below(np.maximum(thresholds, np.finfo(thresholds.dtype).min))

    def false_matches(self, thresholds: FloatArray) -> IntArray:
        mark = np.searchsorted(self.marks, thresholds, side="right") - 1
        past_the_mark = self.inside.below(thresholds) - self.inside.below(self.marks[mark])
        return np.asarray(self.impostors - self._below_marks[mark] - past_the_mark)

    def most_lenient(self, allowed: IntArray) -> FloatArray:
        """For each k, the next value past the (k + 1)th best impostor."""
        return just_above(self._impostor_after(allowed))

    def _impostor_after(self, better: IntArray) -> FloatArray:
        ranks = self.impostors - 1 - better
        gaps = np.searchsorted(self._below_marks, ranks, side="right")
        ends = np.concatenate([[-np.inf], self.marks, [np.inf]], dtype=self.marks.dtype)
        kept_before, kept_after = self.inside.below(ends[gaps]), self.inside.below(ends[gaps + 1])
        if (kept_after - kept_before != self.between[gaps]).any():
            raise OutsideWindowsError
        return self.inside.at_ranks(kept_after - (self._below_marks[gaps] - ranks))

    def equal_error_threshold(self) -> FloatArray:
        """Where FMR and FNMR are closest: at the last score where FMR is no less, or just past."""
        scores = self.genuine.values[self.genuine.values > -np.inf]
        last = scores[self._excess_of_fmr(scores) >= 0][-1:]
        start = just_above(last) if len(last) else np.full(1, -np.inf, scores.dtype)
        # From there FNMR is constant until FMR is less, so the crossing is at a known rank.
        needed = -(-int(self.false_non_matches(start)[0]) * self.impostors // self.genuine.total)
        if not len(last) or self.false_matches(start) >= needed:
            last = self._impostor_after(np.array([needed - 1]))
        either = np.concatenate([just_above(last), last])
        return np.asarray(either[[np.abs(self._excess_of_fmr(either)).argmin()]])

    def _excess_of_fmr(self, thresholds: FloatArray) -> FloatArray:
        matches, misses = self.false_matches(thresholds), self.false_non_matches(thresholds)
        return np.asarray(matches * float(self.genuine.total) - misses * float(self.impostors))

    def area_under_roc(self) -> float:
        """The chance that a genuine score beats an impostor score; a tie counts half."""
        scored = self.genuine.values > -np.inf
        scores, counts = self.genuine.values[scored], self.genuine.counts[scored]
        reaching = self.false_matches(scores) + self.false_matches(just_above(scores))
        return float(counts @ (1 - reaching / (2 * self.impostors)) / self.genuine.total)
