"""The difference between two matchers' rates on the same people, and its interval.

Person i has n_i attempts, with a_i events for the first matcher and b_i for the second:

    difference = sum(a_i - b_i) / sum(n_i).

Half of n_i + a_i - b_i lies between 0 and n_i, as a count of errors does. So the Bayesian bootstrap
of `dperf.measure.bounds` serves, doubled and less 1. People on whom the matchers agree add little
width, and each bound allows for one unseen person on whom they disagree every time.

A rate at a target, or in a larger gallery, is also in doubt through its threshold and its model.
Those doubts are taken as independent between the matchers, and add in quadrature. Where two
matchers err alike, that makes the interval wider than it need be.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import bdtr

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.measure.bounds import Tally
from dperf.measure.gamma_sums import least_rate_ruled_out
from dperf.measure.intervals import Bounds

NO_BOUNDS = (math.nan, math.nan)


class Margins(NamedTuple):
    """How far below and above a rate its true value may lie, for one reason."""

    below: float
    above: float


@dataclass(frozen=True)
class RateByPerson:
    """One rate of one matcher.

    Attributes:
        events: Each person's count, or sum of chances. All matchers have the people in one order.
        attempts: Each person's.
        bounds: The rate's own interval.
        doubts: One for each source of error other than the choice of people.
    """

    events: FloatArray
    attempts: IntArray
    bounds: Bounds
    doubts: list[Margins]

    @classmethod
    def of(
        cls,
        events: AnyArray,
        person: IntArray,
        bounds: Bounds,
        plausible: Iterable[Iterable[float]] = (),
    ) -> Self:
        """From each attempt's event and person. `plausible` has the extreme rates of each doubt."""
        rate = float(events.mean())
        extremes = [[rate, *rates] for rates in plausible]
        doubts = [Margins(rate - min(rates), max(rates) - rate) for rates in extremes]
        by_person = np.bincount(person, events).astype(float)
        return cls(by_person, np.bincount(person), bounds, doubts)

    @property
    def rate(self) -> float:
        return float(self.events.sum() / self.attempts.sum())

    def opposite(self) -> "RateByPerson":
        """The rate of the other outcome."""
        low, high = self.bounds
        doubts = [Margins(below=doubt.above, above=doubt.below) for doubt in self.doubts]
        return RateByPerson(self.attempts - self.events, self.attempts, (1 - high, 1 - low), doubts)


def most_difference(first: RateByPerson, second: RateByPerson, *, risk: float) -> float:
    """The upper bound on the first rate less the second, which is too low with that `risk`."""
    difference = first.rate - second.rate
    rescaled = (first.attempts + first.events - second.events) / 2
    tally = Tally.of(rescaled.clip(0, first.attempts), first.attempts)
    unseen = tally.typical_attempts
    high = least_rate_ruled_out(lambda rate: tally.deviate(rate, unseen), tally.rate, risk)
    from_people = 2 * high - 1 - difference
    from_first = (doubt.above for doubt in first.doubts)
    from_second = (doubt.below for doubt in second.doubts)
    return min(1.0, difference + math.hypot(from_people, *from_first, *from_second))


def least_difference(first: RateByPerson, second: RateByPerson, *, risk: float) -> float:
    """The lower bound, likewise."""
    return -most_difference(second, first, risk=risk)


def mcnemar_p_value(first: RateByPerson, second: RateByPerson) -> float:
    """McNemar's exact test: p = 2 P(Binomial(b + c, 1/2) <= min(b, c)), and at most 1.

    Only the first matcher succeeds for b people, and only the second for c. It is NaN unless each
    person has one attempt, whose outcome is known.
    """
    are_outcomes = np.isin([first.events, second.events], (0, 1)).all()
    if first.attempts.max() > 1 or not are_outcomes:
        return math.nan
    only_first = int(np.sum(first.events > second.events))
    only_second = int(np.sum(first.events < second.events))
    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))
