"""Step 2: how many of all searches' impostors reach each score, within the pool and past it.

The curve is counted where the pool is dense. Past its 16th best score it is carried on by the
`spacing`, the rise in score over which the count falls by a factor of e:

    ln spacing = intercept - thinning * ln(-ln FMR).

This is a tail of Weibull's type. The thinning is about 0.55 for normal scores, 0 for exponential
ones, and negative for heavier tails. Ties need no breaking, as only counts are used.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma

from dperf._typing import FloatArray

ANCHOR_RANK = 16
_KNOTS_PER_DOUBLING = 3
_FIT_RANKS = np.array([1, 3, 8, *2 ** np.arange(4, 26)])  # a spacing lies between each two
_PRIOR_THINNING = 0.45
_LOG_COUNTS_PAST_ANCHOR = np.sinh(np.linspace(0, 4.4, 48))  # down to e^-40 of the anchor's


@dataclass(frozen=True)
class TailFit:
    """The choices in a fit of the spacing.

    Attributes:
        scores: About how many of the best scores decide the fit.
        thinning_std: The standard deviation of the normal prior on the thinning.
        thinning: The mean of that prior.
    """

    scores: float = 500
    thinning_std: float = 0.3
    thinning: float = _PRIOR_THINNING


@dataclass(frozen=True)
class PooledCounts:
    """The counted part of the curve.

    Attributes:
        scores: Knots, in ascending order.
        log_counts: The expected log of the count of impostors at or above each knot.
        comparisons: How many impostor comparisons were made.
    """

    scores: FloatArray
    log_counts: FloatArray
    comparisons: int

    @classmethod
    def of(cls, pool: FloatArray, comparisons: int, *, capped: bool) -> "PooledCounts":
        """`pool` is ascending, finite and not empty. If `capped`, its best score is a cap."""
        knots = int(_KNOTS_PER_DOUBLING * np.log2(len(pool))) + 2
        ranks = np.geomspace(1, len(pool), knots).round().astype(int)
        scores = np.unique(pool[-ranks])
        # The value next above a tie shows where the tie ends.
        above = np.searchsorted(pool, scores[:-1], "right")
        is_tied = above - np.searchsorted(pool, scores[:-1]) > 1
        scores = np.union1d(scores, pool[above[is_tied]])
        counts = len(pool) - np.searchsorted(pool, scores)
        log_counts = digamma(counts)
        if len(scores) == 1 or (counts[-1] > 3 and not capped):  # no score got past the best tie
            step = np.diff(scores)[-1] if len(scores) > 1 else max(abs(scores[0]) / 1e6, 1e-100)
            scores = np.append(scores, scores[-1] + step)
            log_counts = np.append(log_counts, -1.0)
        return cls(scores, log_counts, comparisons)

    def score_at(self, ranks: ArrayLike) -> FloatArray:
        """The score that so many impostors reach, or the nearest that the pool shows."""
        return np.asarray(np.interp(-digamma(ranks), -self.log_counts, self.scores))

    def log_spacings(self, ranks: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log spacing between each two of the ascending ranks, and how many scores it spans.

        It is 0 for both where the pool shows nothing.
        """
        log_counts = digamma(ranks).clip(self.log_counts[-1], self.log_counts[0])
        rise = -np.diff(self.score_at(ranks))
        is_shown = rise > 0
        spacing = np.divide(rise, np.diff(log_counts), out=np.ones(len(rise)), where=is_shown)
        scores = np.diff(np.exp(log_counts)) * is_shown
        # The log of a mean of k exponential variables is too low by about 1 / 2k.
        return np.log(spacing) + is_shown * 0.5 / scores.clip(min=1), scores

    def log_depth(self, log_counts: FloatArray) -> FloatArray:
        """ln(-ln FMR), kept finite in the body of the scores."""
        return np.asarray(np.log((np.log(self.comparisons) - log_counts).clip(min=0.5)))

    def extended(self, fit: TailFit) -> "PooledCurve":
        """Fit the spacing by weighted least squares, and carry the curve on with it."""
        log_spacings, spanned = self.log_spacings(_FIT_RANKS)
        log_middles = np.log(_FIT_RANKS[1:] * _FIT_RANKS[:-1]) / 2
        weights = spanned / (1 + (np.exp(log_middles) / fit.scores) ** 2)
        if not weights.any():
            log_spacings[0] = np.log(np.ptp(self.scores))
            weights[0] = 1
        depths = self.log_depth(log_middles)
        mean_depth = np.average(depths, weights=weights)
        intercept = np.average(log_spacings, weights=weights)
        centred = depths - mean_depth
        prior_weight = fit.thinning_std**-2
        evidence = -(weights * centred) @ (log_spacings - intercept)
        information = weights @ centred**2 + prior_weight
        thinning = float(np.clip((evidence + prior_weight * fit.thinning) / information, -3, 2))

        is_counted = self.log_counts >= min(digamma(ANCHOR_RANK), self.log_counts[0])
        log_counts = self.log_counts[is_counted][-1] - _LOG_COUNTS_PAST_ANCHOR
        middles = (log_counts[1:] + log_counts[:-1]) / 2
        spacings = np.exp(intercept - thinning * (self.log_depth(middles) - mean_depth))
        scores = self.scores[is_counted][-1] + np.cumsum(spacings * -np.diff(log_counts))
        return PooledCurve(
            scores=np.append(self.scores[is_counted], scores),
            log_counts=np.append(self.log_counts[is_counted], log_counts[1:]),
            thinning=thinning,
            unit=float(spacings[0]),
        )


@dataclass(frozen=True)
class PooledCurve:
    """The whole curve. It is linear between its knots, and level past the last.

    Attributes:
        scores: Knots, in ascending order.
        log_counts: The log of how many impostors are expected at or above each.
        thinning: See the top of this file.
        unit: The spacing where the counted part ends.
    """

    scores: FloatArray
    log_counts: FloatArray
    thinning: float
    unit: float

    def log_count(self, scores: ArrayLike) -> FloatArray:
        return np.asarray(np.interp(np.asarray(scores), self.scores, self.log_counts))

    def score(self, log_counts: FloatArray) -> FloatArray:
        """The inverse of `log_count`."""
        return np.asarray(np.interp(-log_counts, self._ascending, self.scores))

    @cached_property
    def _ascending(self) -> FloatArray:
        return -self.log_counts
