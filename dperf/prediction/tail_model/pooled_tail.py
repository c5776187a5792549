"""One scale for any matcher: how rare a score is among the best impostors of all searches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import AnyArray, FloatArray
from dperf.errors import DperfError

EXTREMES = 300  # the best pooled scores are too sparse to count, so a fitted curve stands in
_USUAL_SHAPE, _SHAPE_SPREAD = -0.1, 0.1  # a prior: score tails are a little short of exponential
# Near a fitted end point the curve goes on as an exponential, so that no score is impossible.
_END = 0.3
_RAREST = 40.0
# Heights in the tail, in ranges of the extremes. A heavy tail has scores between.
_TAME, _STRAY = 10, 1000
_MIN_UNIT, _MAX_UNIT = 1e-80, 1e120


@dataclass(frozen=True)
class ParetoTail:
    """A generalised Pareto distribution of the excess over a threshold."""

    shape: float
    scale: float

    @classmethod
    def fit(cls, excess: FloatArray) -> "ParetoTail":
        """Zhang and Stephens' (2009) posterior mean over the profile likelihood."""
        widest = float(excess.max(initial=0))
        if not widest:
            return cls(_USUAL_SHAPE, 1.0)
        ratios = np.concatenate([np.geomspace(0.003, 0.98, 40) - 1, np.geomspace(0.01, 300, 32)])
        shapes = np.log1p(ratios[:, None] * (excess / widest)).mean(axis=1)
        fits = len(excess) * (np.log(ratios / shapes) - shapes)
        fits -= 0.5 * ((shapes - _USUAL_SHAPE) / _SHAPE_SPREAD) ** 2
        ratio = np.average(ratios, weights=np.exp(fits - fits.max()) * np.gradient(shapes))
        shape = float(np.log1p(ratio * (excess / widest)).mean())
        return cls(shape, float(shape * widest / ratio))

    def rarity(self, excess: FloatArray) -> FloatArray:
        """-ln P(a larger excess)."""
        room = 1 + self.shape * excess.clip(0, 1e30 * self.scale) / self.scale
        bent = np.log(room.clip(min=_END)) + (room - _END).clip(max=0) / _END
        return np.asarray((bent / self.shape).clip(max=_RAREST))

    def excess(self, rarity: FloatArray) -> FloatArray:
        """The inverse of `rarity`."""
        bent = self.shape * rarity
        room = np.exp(bent.clip(np.log(_END), 50)) + _END * (bent - np.log(_END)).clip(max=0)
        return np.asarray((room - 1) * self.scale / self.shape)


@dataclass(frozen=True)
class PooledTail:
    """Maps a score to its rarity, -ln(the share of the pool at or above it)."""

    size: int
    counted: FloatArray  # the pool without its extremes, rising
    extremes: ParetoTail

    @classmethod
    def fit(cls, pool: FloatArray, extremes: int = EXTREMES) -> "PooledTail":
        """`pool` is finite and has no ties."""
        rising = np.sort(pool, axis=None)
        counted = len(rising) - min(extremes, len(rising) // 4)
        excess = rising[counted:] - rising[counted - 1]
        return cls(len(rising), rising[:counted], ParetoTail.fit(excess))

    @cached_property
    def _rarities(self) -> FloatArray:
        return -np.log1p(-np.arange(1, len(self.counted) + 1) / (self.size + 1))

    def rarity(self, scores: FloatArray) -> FloatArray:
        scores = bounded(scores)
        beyond = self.extremes.rarity(scores - self.counted[-1])
        counted = _in_order(lambda rising: np.interp(rising, self.counted, self._rarities), scores)
        return np.asarray(counted + beyond)

    def score(self, rarity: FloatArray) -> FloatArray:
        """The inverse of `rarity`."""
        beyond = self.extremes.excess((rarity - self._rarities[-1]).clip(min=0))
        return np.asarray(np.interp(rarity, self._rarities, self.counted) + beyond)


@dataclass(frozen=True)
class Ties:
    """The distinct scores of a pool, and the step above each over which its ties are spread.

    A tied impostor then lies above an equal genuine score, as a tie loses. Failed and absent
    scores form a tie of their own below all others.
    """

    values: FloatArray
    steps: FloatArray
    falls: FloatArray  # by how much the log of the count of better scores falls over each step

    @classmethod
    def of(cls, pool: FloatArray) -> "Ties":
        values, counts = np.unique(bounded(pool[pool > -np.inf]), return_counts=True)
        gaps = np.diff(values) if len(values) > 1 else np.abs(values / 1e6).max(initial=1)[None]
        steps = np.minimum(np.append(gaps, gaps[-1]), np.append(gaps[0], gaps))[: len(values)]
        if counts.sum() <= 3 * len(values):  # not a coarse scale, so a lone value is exact
            steps[counts == 1] = 0
        below = gaps.sum() / 100
        lowest = values[0] if len(values) else 0.0
        falls = np.log1p(counts / (counts.sum() - np.cumsum(counts) + 0.5))
        return cls(np.append(lowest - below, values), np.append(below, steps), np.append(1, falls))

    def spread(self, top: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Rows of the pool, best first, with no two scores equal."""
        scores = bounded(top).clip(min=self.values[0])
        tie = _in_order(self.values.searchsorted, scores)
        falls = self.falls[tie]
        within = -np.log1p(rng.random(scores.shape) * np.expm1(-falls)) / falls
        return np.asarray(-np.sort(-(scores + self.steps[tie] * within), axis=1))

    def cleared(self, thresholds: FloatArray) -> FloatArray:
        """Thresholds among spread scores: one above a tied score is above all of that tie."""
        thresholds = bounded(thresholds)
        below = (np.searchsorted(self.values, thresholds) - 1).clip(min=0)
        return np.asarray(np.maximum(thresholds, self.values[below] + self.steps[below]))


def fit_for_pooling(top: FloatArray) -> FloatArray:
    """`top` with any stray score, such as an error code, brought down to the best of the rest.

    It still beats its mate and raises its false alarm, but does not shape everyone's tail.
    """
    rising = extremes_of(top)
    if (heights := heights_in_tail(top, rising)) is not None:
        tame, stray = heights <= -_TAME * heights[0], heights > -_STRAY * heights[0]
        if heights[0] and stray.any() and (tame | stray).all():
            rising = rising[tame]
            top = top.clip(max=rising[-1])
    sizes = np.sort(np.abs(rising[rising != 0]))
    if len(sizes) and not _MIN_UNIT < float(usual := sizes[len(sizes) // 2]) < _MAX_UNIT:
        raise DperfError(
            f"The best impostor scores are about {usual:.0e} in size, and the tail model takes "
            f"{_MIN_UNIT:g} to {_MAX_UNIT:g}. Rescale the scores, or take their logarithm."
        )
    return top


def extremes_of(top: FloatArray) -> FloatArray:
    return np.sort(top[top > -np.inf])[-EXTREMES:]


def heights_in_tail(top: FloatArray, rising: FloatArray) -> FloatArray | None:
    """How far each of the `rising` extremes lies above the tenth best search's best impostor."""
    best = np.sort(top.max(axis=1))
    if len(rising) < EXTREMES or best[-10] < rising[0]:
        return None
    return np.asarray(bounded(rising) - bounded(best[-10]))


def _in_order(search: Callable[[FloatArray], AnyArray], scores: FloatArray) -> AnyArray:
    """`search(scores)`. A search of a large table is much quicker for scores that rise."""
    order = np.argsort(scores, axis=None)
    found = search(scores.take(order))
    unsorted = np.empty_like(found)
    unsorted[order] = found
    return unsorted.reshape(scores.shape)


def bounded(scores: FloatArray) -> FloatArray:
    """In double precision, and small enough to square."""
    return np.asarray(scores, np.float64).clip(-1e150, 1e150)
