"""What the false alarm networks are shown. No sign changes with the unit of the scores."""

import numpy as np
from numpy.typing import ArrayLike

from dperf.arrays import FloatArray
from dperf.prediction.alarm_networks import Signs, squeezed
from dperf.prediction.hazard import Tails, normal_scores
from dperf.prediction.pooled_tail import PooledTail, bounded

_PLACES = np.array([1, 3, 10, 30, 100, 300, 1000, 3000])  # among all searches' impostors
_SHARES = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])


def _correlation(first: FloatArray, second: FloatArray) -> float:
    return float(np.mean(normal_scores(first) * normal_scores(second)))


class Landmarks:
    """The upper end of the pooled impostors, beside the genuine scores."""

    def __init__(self, tails: Tails, genuine: FloatArray) -> None:
        self.tails, self.rising = tails, np.sort(tails.scores, axis=None)
        self.places = _PLACES.clip(max=len(self.rising))
        self.marks = self.rising[-self.places]
        self.unit = max(float(np.mean(self.rising[-300:] - self.marks[5])), 1e-100)
        self.genuine = np.sort(bounded(genuine[genuine > -np.inf]))
        self.known = self.genuine if len(self.genuine) else self.marks[:1]
        # About the score of a perfect match, at which the impostors must end too.
        self.ceiling = max(np.quantile(self.known, 0.995), self.marks[0]) + 0.3 * self.unit
        self.fits = [PooledTail.fit(self.rising, count) for count in (30, 100, 1000, 3000)]

    def room(self, scores: ArrayLike) -> FloatArray:
        """The log of the distance to the ceiling."""
        return np.asarray(np.log(((self.ceiling - np.asarray(scores)) / self.unit).clip(min=0.1)))

    def odds_of_mates(self, scores: FloatArray) -> FloatArray:
        """The log odds that a genuine score reaches each."""
        below = np.searchsorted(self.genuine, scores)
        return np.asarray(np.log((len(self.genuine) - below + 0.5) / (below + 0.5)))

    def searches_reaching(self, scores: FloatArray, times: int) -> FloatArray:
        column = self.tails.scores[:, times - 1 : times].ravel()
        return np.asarray(len(column) - np.searchsorted(np.sort(column), scores), float)

    @property
    def signs(self) -> dict[str, ArrayLike]:
        tails, mates = self.tails, np.quantile(self.known, _SHARES)
        return {
            "rivals": np.log(np.median(tails.rivals)),
            "shapes": [fit.extremes.shape for fit in self.fits],
            "steps": np.log(-np.diff(self.marks) / self.unit + 0.1),
            "sharing": np.log(self.searches_reaching(self.marks, 1) / self.places)[2:],
            "spacing": np.log(tails.spacing.mean() / self.unit + 0.01),
            "spacings": np.log(tails.spacing).std(),
            "level and spacing": _correlation(tails.scores[:, -1], tails.spacing),
            "room": self.room(self.marks[[1, 5]]),
            "mates": squeezed((mates - self.marks[4]) / self.unit),
            "their skew": np.tanh(np.diff(mates[::3], 2) / (np.ptp(mates) + 0.1 * self.unit)),
            "their odds": self.odds_of_mates(self.marks[1::2]),
        }


def of_thresholds(
    tails: Tails, genuine: FloatArray, thresholds: FloatArray
) -> tuple[FloatArray, Signs]:
    """The log of the alarms that a quiet search would have among as many new rivals, and signs.

    By Good and Turing's argument, they add up to the number of searches with exactly one.
    """
    marks, pool = Landmarks(tails, genuine), tails.pool
    rarity = pool.rarity(thresholds)
    log_count = np.log(pool.size) - rarity
    seen = pool.size - np.searchsorted(marks.rising, thresholds)
    once, twice = (marks.searches_reaching(thresholds, times) for times in (1, 2))
    lone, quiet = np.log((once - twice + 3) / (seen + 3)), len(tails.scores) - once
    odds, room = marks.odds_of_mates(thresholds), marks.room(thresholds)
    each = {
        "count": squeezed(log_count),
        "seen": np.log((seen + 0.5) / (np.exp(log_count) + 0.5)),
        "lone": lone,
        "quiet": np.log((quiet + 1) / (len(tails.scores) + 1)),
        "mates": odds,
        "among mates": squeezed((thresholds - np.median(marks.known)) / marks.unit),
        "room": room,
    }
    for index, fit in enumerate(marks.fits):
        each[f"fit {index}"] = np.arcsinh(rarity - fit.rarity(thresholds))
    for index in (0, 2, 4):
        mark = marks.marks[index : index + 1]
        each[f"past {index}"] = np.arcsinh((thresholds - mark) / marks.unit)
        fewer = np.logaddexp(0, -odds) - np.logaddexp(0, -marks.odds_of_mates(mark))
        each[f"fewer mates {index}"] = np.arcsinh(fewer)
    for index in (3, 5):  # the count as a power of the distance to the ceiling
        count, start = marks.places[index], marks.room(marks.marks[index])
        power = 1 / max(float(np.mean(start - marks.room(marks.rising[-count:]))), 1e-6)
        each[f"power {index}"] = np.arcsinh(np.log(count) + power * (room - start) - log_count)
    shares = (
        np.exp(-tails.depth(pool.rarity(np.full(len(tails.scores), mark))))
        for mark in marks.marks[[1, 5]]
    )
    common = {
        **marks.signs,
        **tails.signs,
        "mates known": np.log1p(len(marks.genuine)),
        "hazard": tails.coefficients,
        "unevenness": [np.log(np.mean(share**2) / np.mean(share) ** 2) for share in shares],
    }
    return log_count + lone - np.log(quiet + 1), Signs(each, common)
