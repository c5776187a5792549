"""The best impostors of all searches together, on the scale on which the model works."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.prediction.tail_model.censoring import find_cap, winsorise_stray_scores
from dperf.prediction.tail_model.pooled_curve import PooledCounts, PooledCurve, TailFit
from dperf.prediction.tail_model.pooled_tail import EXTREMES, Ties, bounded
from dperf.prediction.tail_model.squeezing import Stretch, find_stretch
from dperf.scan.identification.summary import LISTED_IMPOSTORS, Trials

TOP_K = LISTED_IMPOSTORS  # how many of each search's best impostors the model uses
_SCORES_FOR_TIES = 20_000


def modelled_top_k(rivals: IntArray) -> int:
    """`TOP_K`, or fewer in a small gallery, whose lowest scores are no part of a tail."""
    median = int(np.median(rivals))
    return max(min(TOP_K, median * 3 // 4), min(median, 4), 1)


def known_genuine(trials: Trials) -> FloatArray:
    """The genuine scores, raised to the last impostor that the model uses if they are below it.

    A candidate list tells no more than that. They stay NaN for searches without a mate.
    """
    last = trials.top[:, :TOP_K][:, -1]
    return np.asarray(np.maximum(trials.genuine, last))


@dataclass(frozen=True)
class Pool:
    """The pooled impostors and the mates, after any stretch.

    Attributes:
        stretch: From the matcher's scores to those here.
        ascending: The `top_k` best impostor scores of every search, but for failed and stray ones.
        mates: The genuine scores, in ascending order. There may be none.
        top_k: How many impostors each search gives.
        searches: How many searches there are.
        comparisons: How many impostor comparisons they made.
        cap: A score in the matcher's units at which mates and impostors both stop, or infinity.
        ties: Among the best scores, in the matcher's units.
    """

    stretch: Stretch
    ascending: FloatArray
    mates: FloatArray
    top_k: int
    searches: int
    comparisons: int
    cap: float
    ties: Ties

    @classmethod
    def of(cls, trials: Trials, genuine: FloatArray) -> "Pool":
        """Pool the impostors of `trials`. `genuine` may come from other searches, or be empty."""
        top_k = min(modelled_top_k(trials.rivals), trials.top.shape[1])
        scores = np.sort(trials.top[:, :top_k], axis=None)
        highest_rows = np.argsort(trials.top[:, 0])[-EXTREMES:]
        plausible = winsorise_stray_scores(trials.top[highest_rows, :top_k]).max()
        start, stop = np.searchsorted(scores, np.array([-np.inf, plausible], scores.dtype), "right")
        scores = bounded(scores[start:stop])
        mates = np.sort(bounded(genuine[genuine > -np.inf]))
        if not len(scores):  # every comparison failed, so any score below the mates will do
            lowest = mates.min(initial=0)
            scores = np.array([lowest - abs(lowest) - 1])
        comparisons = max(int(trials.rivals.sum()), len(scores))
        stretch = find_stretch(scores, comparisons, mates)
        cap = find_cap(mates)
        return cls(
            stretch=stretch,
            ascending=stretch(scores),
            mates=stretch(mates),
            top_k=top_k,
            searches=len(trials),
            comparisons=comparisons,
            cap=cap if cap == scores[-1] else np.inf,
            ties=Ties.of(scores[-_SCORES_FOR_TIES:]),
        )

    def scaled(self, scores: FloatArray) -> FloatArray:
        """A matcher's scores on the model's scale."""
        return self.stretch(bounded(scores))

    def scaled_thresholds(self, thresholds: FloatArray) -> FloatArray:
        """The same for thresholds. One between two values of a coarse scale acts as the higher."""
        among_ties = thresholds > self.ties.values[1]
        raised = np.where(among_ties, self.ties.spread_thresholds(thresholds), thresholds)
        return self.scaled(raised)

    def reaching(self, scores: FloatArray) -> IntArray:
        """How many pooled impostors are at or above each score."""
        return np.asarray(len(self.ascending) - np.searchsorted(self.ascending, scores))

    @cached_property
    def counts(self) -> PooledCounts:
        return PooledCounts.of(self.ascending, self.comparisons, capped=self.cap < np.inf)

    @cached_property
    def curve(self) -> PooledCurve:
        return self.counts.extended(TailFit())

    def rarity(self, scores: FloatArray) -> FloatArray:
        """-ln(how many impostors of an average search reach each score)."""
        return np.asarray(np.log(self.searches) - self.curve.log_count(scores))
