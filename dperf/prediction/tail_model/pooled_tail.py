"""The scale on which `tail` works, from the pooled best impostors of all searches.

`Ties` makes the pooled scores distinct. `PooledTail` then maps a score to its exponential score,
-ln(the share of the pool at or above it), with a `ParetoTail` for the highest scores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import AnyArray, FloatArray

EXTREMES = 300  # the best pooled scores are too sparse to count, so a fitted curve stands in

# A normal prior on the Pareto shape: the tails of scores are a little short of exponential.
_PRIOR_SHAPE_MEAN = -0.1
_PRIOR_SHAPE_STD = 0.1
# Where 1 + shape * excess / scale falls below this, the curve is near its end point. It goes on
# from there as an exponential, so that no score is impossible.
_NEAR_END_POINT = 0.3
_MAX_CUMULATIVE_HAZARD = 40.0


@dataclass(frozen=True)
class ParetoTail:
    """A generalised Pareto distribution of the excess over a threshold.

    P(excess > x) = (1 + shape * x / scale) ^ (-1 / shape)
    """

    shape: float
    scale: float

    @classmethod
    def fit(cls, excess: FloatArray) -> "ParetoTail":
        """Zhang and Stephens' (2009) estimator, with a prior on the shape.

        Given theta = shape / scale, the most likely shape is mean(ln(1 + theta * excess)), and the
        profile log likelihood is count * (ln(theta / shape) - shape - 1). The estimate of theta is
        its posterior mean over a grid.
        """
        largest = float(excess.max(initial=0))
        if not largest:
            return cls(_PRIOR_SHAPE_MEAN, 1.0)
        relative_excess = excess / largest
        short_tails = np.geomspace(0.003, 0.98, 40) - 1
        long_tails = np.geomspace(0.01, 300, 32)
        thetas = np.concatenate([short_tails, long_tails])
        shapes = np.log1p(thetas[:, None] * relative_excess).mean(axis=1)

        log_likelihood = len(excess) * (np.log(thetas / shapes) - shapes)
        log_prior = -0.5 * ((shapes - _PRIOR_SHAPE_MEAN) / _PRIOR_SHAPE_STD) ** 2
        log_posterior = log_likelihood + log_prior
        cell_widths = np.gradient(shapes)
        weights = np.exp(log_posterior - log_posterior.max()) * cell_widths

        theta = np.average(thetas, weights=weights)
        shape = float(np.log1p(theta * relative_excess).mean())
        return cls(shape, float(shape * largest / theta))

    def cumulative_hazard(self, excess: FloatArray) -> FloatArray:
        """-ln P(a larger excess)."""
        base = 1 + self.shape * excess.clip(0, 1e30 * self.scale) / self.scale
        tangent_past_end = (base - _NEAR_END_POINT).clip(max=0) / _NEAR_END_POINT
        log_base = np.log(base.clip(min=_NEAR_END_POINT)) + tangent_past_end
        return np.asarray((log_base / self.shape).clip(max=_MAX_CUMULATIVE_HAZARD))

    def excess(self, cumulative_hazard: FloatArray) -> FloatArray:
        """The inverse of `cumulative_hazard`."""
        log_base = self.shape * cumulative_hazard
        log_end = np.log(_NEAR_END_POINT)
        tangent_past_end = _NEAR_END_POINT * (log_base - log_end).clip(max=0)
        base = np.exp(log_base.clip(log_end, 50)) + tangent_past_end
        return np.asarray((base - 1) * self.scale / self.shape)


@dataclass(frozen=True)
class PooledTail:
    """The distribution of pooled scores: empirical in its body, and Pareto in its extremes.

    Attributes:
        size: How many scores were pooled.
        body: The pool without its extremes, in ascending order.
        extremes: The distribution of the excess over the last score of the body.
    """

    size: int
    body: FloatArray
    extremes: ParetoTail

    @classmethod
    def fit(cls, pool: FloatArray, extremes: int = EXTREMES) -> "PooledTail":
        """Fit to finite scores with no ties. At most a quarter of them count as `extremes`."""
        ascending = np.sort(pool, axis=None)
        body_size = len(ascending) - min(extremes, len(ascending) // 4)
        excess = ascending[body_size:] - ascending[body_size - 1]
        return cls(len(ascending), ascending[:body_size], ParetoTail.fit(excess))

    @cached_property
    def _exponential_body(self) -> FloatArray:
        share_below = np.arange(1, len(self.body) + 1) / (self.size + 1)
        return -np.log1p(-share_below)

    def to_exponential(self, scores: FloatArray) -> FloatArray:
        """Exponential scores: -ln(the share of the pool at or above each score)."""

        def interpolate(ascending: FloatArray) -> AnyArray:
            return np.interp(ascending, self.body, self._exponential_body)

        scores = bounded(scores)
        within_body = _look_up_in_order(interpolate, scores)
        past_body = self.extremes.cumulative_hazard(scores - self.body[-1])
        return np.asarray(within_body + past_body)

    def from_exponential(self, exponential: FloatArray) -> FloatArray:
        """The inverse of `to_exponential`: scores in the matcher's units."""
        within_body = np.interp(exponential, self._exponential_body, self.body)
        past_body = self.extremes.excess((exponential - self._exponential_body[-1]).clip(min=0))
        return np.asarray(within_body + past_body)


@dataclass(frozen=True)
class Ties:
    """Breaks the ties of a pool, by spreading equal scores at random over the step above them.

    A tied impostor then lies above an equal genuine score, as a tie loses. Failed and absent
    scores form a tie of their own below all others.

    Attributes:
        values: The distinct scores, in ascending order.
        steps: The width of the step above each value.
        decay: By how much the log of the count of better scores falls over each step.
    """

    values: FloatArray
    steps: FloatArray
    decay: FloatArray

    @classmethod
    def of(cls, pool: FloatArray) -> "Ties":
        """Find the ties. A value's step is the smaller of the gaps to its two neighbours."""
        values, counts = np.unique(bounded(pool[pool > -np.inf]), return_counts=True)
        if len(values) > 1:
            gaps = np.diff(values)
        else:
            gaps = np.array([np.abs(values / 1e6).max(initial=1)])
        gap_above = np.append(gaps, gaps[-1])
        gap_below = np.append(gaps[0], gaps)
        steps = np.minimum(gap_above, gap_below)[: len(values)]
        if counts.sum() <= 3 * len(values):  # not a coarse scale, so a lone value is exact
            steps[counts == 1] = 0
        better = counts.sum() - np.cumsum(counts)
        decay = np.log1p(counts / (better + 0.5))

        failed_step = gaps.sum() / 100
        lowest = values[0] if len(values) else 0.0
        return cls(
            values=np.append(lowest - failed_step, values),
            steps=np.append(failed_step, steps),
            decay=np.append(1, decay),
        )

    def spread(self, top: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Rows of the pool, best first, with no two scores equal.

        Within a step the scores are truncated exponential, so that they thin out as the counts do.
        """
        scores = bounded(top).clip(min=self.values[0])
        tie = _look_up_in_order(self.values.searchsorted, scores)
        decay = self.decay[tie]
        share_of_step = -np.log1p(rng.random(scores.shape) * np.expm1(-decay)) / decay
        untied = scores + self.steps[tie] * share_of_step
        return np.asarray(-np.sort(-untied, axis=1))

    def spread_thresholds(self, thresholds: FloatArray) -> FloatArray:
        """Thresholds among spread scores: one above a tied score is above all of that tie."""
        thresholds = bounded(thresholds)
        tie_below = (np.searchsorted(self.values, thresholds) - 1).clip(min=0)
        top_of_tie = self.values[tie_below] + self.steps[tie_below]
        return np.asarray(np.maximum(thresholds, top_of_tie))


def bounded(scores: FloatArray) -> FloatArray:
    """The scores in double precision, and small enough to square."""
    doubles = np.array(scores, np.float64)
    return np.asarray(doubles.clip(-1e150, 1e150, out=doubles))


def _look_up_in_order(look_up: Callable[[FloatArray], AnyArray], scores: FloatArray) -> AnyArray:
    """`look_up(scores)`. A search of a large table is much quicker for ascending scores."""
    order = np.argsort(scores, axis=None)
    found = look_up(scores.take(order))
    unsorted = np.empty_like(found)
    unsorted[order] = found
    return unsorted.reshape(scores.shape)
