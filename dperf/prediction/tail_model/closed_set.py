"""Rates at any gallery size and rank, from what is believed of each search's rivals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, ndtri, pdtr

from dperf._jit import kernel, read_only
from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.measure.intervals import Bounds, rate_interval
from dperf.measure.ranks import rank_probability, unless_failed
from dperf.scan.identification.summary import Trials

UNSEEN = 0.1  # chosen, not fitted: a flawless test must still leave room for look-alikes
_MAX_FITTED = 2000  # larger tests than the calibration saw get no narrower a spread
_LOG_COUNTS = np.linspace(-30, 30, 6001)


def unbeaten(trials: Trials) -> BoolArray:
    return np.asarray((trials.beaten_by == 0) & (trials.genuine > -np.inf))


def reach(trials: Trials, gallery_size: int) -> float:
    """How far a gallery lies past the one tested: the mean log ratio of their rivals."""
    return float(np.log((gallery_size - 1) / trials.rivals).clip(min=0).mean())


@kernel
def _expected(
    table: FloatArray, new: FloatArray, rows: IntArray, depths: FloatArray, weights: FloatArray
) -> FloatArray:
    """Each row's weighted mean of a table over `_LOG_COUNTS`, read at `new` less its depths.

    The table is even, which spares the search that `np.interp` makes for each value.
    """
    means, last = np.zeros(len(rows)), len(table) - 1
    steps = last / (_LOG_COUNTS[-1] - _LOG_COUNTS[0])
    for i, row in enumerate(rows):
        for j in range(depths.shape[1]):
            place = min(max((new[i] - depths[row, j] - _LOG_COUNTS[0]) * steps, 0), last)
            below = int(place) if place < last else last - 1
            rise = (place - below) * (table[below + 1] - table[below])
            means[i] += weights[row, j] * (table[below] + rise)
    return means


@dataclass(frozen=True)
class Forecast:
    """A search that no rival beat may yet be beaten, by a Poisson number of new rivals.

    The mean of that number, among as many new rivals as were tested, is exp(-depth).
    """

    trials: Trials
    depths: FloatArray  # over (unbeaten searches, values that the depth may have)
    weights: FloatArray  # their probabilities
    error: Sequence[float]  # see `loss_bounds`
    doubt: float = 0.0

    def chances(self, gallery_size: int, ranks: IntArray) -> FloatArray:
        """Each search's chance of success, over (searches, ranks). Exact up to the size tested."""
        trials, rivals = self.trials, gallery_size - 1
        chance = self._measured(gallery_size, ranks)
        beyond = trials.rivals < rivals
        if not beyond.any():
            return chance
        rows, ahead = unbeaten(trials), beyond[unbeaten(trials)]
        new = np.log(rivals / trials.rivals[rows & beyond] - 1)
        beliefs = np.flatnonzero(ahead), read_only(self.depths), read_only(self.weights)
        # Like the miss rate, the density of a rival's chance to win is a power of that chance.
        power = (np.sum(trials.beaten_by == 1) + 1) / (np.sum(trials.beaten_by > 0) + 4)
        for column, rank in enumerate(ranks):
            if rank > rivals:
                continue
            losing = 1 - pdtr(rank - 1, np.exp(_LOG_COUNTS))
            chance[rows & beyond, column] = 1 - _expected(losing, new, *beliefs).clip(0, 1)
            placed = beyond & (trials.beaten_by > 0) & (trials.beaten_by < rank)
            ahead_of, tested = trials.beaten_by[placed], trials.rivals[placed] / rivals
            chance[placed, column] = betainc(ahead_of + power, rank - ahead_of, tested)
        return unless_failed(trials.genuine, chance)

    def _measured(self, gallery_size: int, ranks: IntArray) -> FloatArray:
        """The same with no new rivals."""
        trials, rivals = self.trials, gallery_size - 1
        pool = np.maximum(trials.rivals, rivals)
        chance = rank_probability(pool, trials.beaten_by, rivals=rivals, ranks=ranks)
        return unless_failed(trials.genuine, chance)

    def interval(
        self, gallery_size: int, rank: int, chance: FloatArray, level: float, among: ArrayLike = 1
    ) -> Bounds:
        """For the mean of a column of `chances`, in which only the searches `among` can succeed.

        The errors from the choice of people and from extrapolating add in quadrature.
        """
        trials, chance = self.trials, chance * np.asarray(among)
        seen = self._measured(gallery_size, np.array([rank]))[:, 0] * np.asarray(among)
        rate, measured = float(chance.mean()), float(seen.mean())
        low, high = rate_interval(chance, trials.person, level, seen=seen)
        tested = reach(trials, gallery_size), trials.people, float(np.median(trials.rivals))
        least, most = loss_bounds(measured, rate, *tested, self.doubt, self.error, level)
        return (
            max(0.0, rate - float(np.hypot(rate - low, rate - least))),
            min(1.0, rate + float(np.hypot(high - rate, most - rate))),
        )


def loss_bounds(
    measured: FloatArray | float,
    rate: FloatArray | float,
    far: FloatArray | float,
    people: FloatArray | float,
    rivals: FloatArray | float,
    doubt: FloatArray | float,
    error: Sequence[float],
    level: float,
) -> tuple[FloatArray, FloatArray]:
    """The least and the most that a rate may be, through the error of extrapolating alone.

    The loss, ln(measured / rate), plus an allowance for losses of which the test shows no sign, is
    off by a log-normal factor. `error` holds the coefficients of the log of its spread, and
    `doubt` is higher for a test that looks hard to extrapolate.
    """
    unseen = UNSEEN * far * (1 + far) / people
    loss = np.log(np.maximum(measured, 1e-12) / np.maximum(rate, 1e-12)).clip(min=0) + unseen
    past_pool = np.logaddexp(0, far - np.log(people))
    terms = [np.log1p(far), np.log1p(past_pool), np.log(loss + 0.01) + 2]
    terms += [np.log(np.minimum(count, _MAX_FITTED)) - 6 for count in (people, rivals)]
    spread = np.exp(error[0] + sum(map(np.multiply, error[1:], [*terms, doubt])))
    factor = np.exp(np.minimum(ndtri((1 + level) / 2) * spread, 30))
    least, most = (np.exp(-(loss * f - unseen).clip(min=0)) for f in (factor, 1 / factor))
    return measured * least, measured * most
