"""What the learnt corrections are shown of a test. No sign changes with the unit of the scores."""

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import FloatArray
from dperf.prediction.tail_model.censoring import uncapped_mates
from dperf.prediction.tail_model.closed_set import unbeaten
from dperf.prediction.tail_model.hazard import DETAILED, Tails, normal_scores
from dperf.prediction.tail_model.networks import Signs, squeezed
from dperf.prediction.tail_model.pooled_tail import PooledTail, bounded
from dperf.scan.identification.summary import Trials

_PLACES = np.array([1, 3, 10, 30, 100, 300, 1000, 3000])  # among all searches' impostors
_SHARES = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])


def _correlation(first: FloatArray, second: FloatArray) -> float:
    return float(np.mean(normal_scores(first) * normal_scores(second)))


def _by_thirds(values: FloatArray, order: FloatArray) -> FloatArray:
    """The log mean of `values`, which are about 1, in each third of the searches."""
    thirds = np.array_split(values[np.argsort(order, kind="stable")], 3)
    return np.log([(third.sum() + 5) / (len(third) + 5) for third in thirds])


class Landmarks:
    """The upper end of the pooled impostors, beside the genuine scores."""

    def __init__(self, tails: Tails, genuine: FloatArray) -> None:
        self.tails, self.rising = tails, np.sort(tails.scores, axis=None)
        self.places = _PLACES.clip(max=len(self.rising))
        self.marks = self.rising[-self.places]
        self.unit = max(float(np.mean(self.rising[-300:] - self.marks[5])), 1e-100)
        self.genuine = uncapped_mates(np.sort(bounded(genuine[genuine > -np.inf])))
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


def of_searches(trials: Trials, steady: Tails) -> tuple[FloatArray, Signs]:
    """Each search's depth in the model, and the signs that correct it."""
    genuine, marks = bounded(trials.genuine), Landmarks(steady, trials.genuine)
    detailed, mate = steady.refitted(DETAILED), steady.pool.rarity(genuine)
    depths, ahead = (steady.depth(mate), detailed.depth(mate)), unbeaten(trials)
    depth, spacing = (depths[0] + depths[1]) / 2, steady.spacing
    best, second, fourth, last = steady.scores.take([0, 1, 3, 99], axis=1, mode="clip").T
    margin, pool = (genuine - fourth) / spacing, np.log(steady.pool.size)
    exposure = detailed.exposure / max(detailed.events, 1)
    each = {
        "depth": squeezed(depth),
        "disagreement": squeezed(depths[0]) - squeezed(depths[1]),
        "margin": squeezed(margin),
        "margin in usual spacings": squeezed((genuine - fourth) / spacing.mean()),
        "lead": np.arcsinh((genuine - best) / spacing),
        "lead in the pool": squeezed((mate - steady.points[:, 0]).clip(min=0) / detailed.unit),
        "first gap": np.arcsinh((best - second) / spacing),
        "spacing": np.log(spacing / spacing.mean()),
        "rarity": squeezed(mate - pool),
        "height": squeezed((genuine - marks.marks[4]) / marks.unit),
        "room": marks.room(genuine),
        "closeness": np.log((marks.room(last) - marks.room(genuine)).clip(min=0) + 0.02),
        "exposure": np.log(exposure + 0.05),
        "steady exposure": np.log(steady.exposure / max(steady.events, 1) + 0.05),
        **dict(zip(("level", "lower spacing", "genuine"), steady.traits, strict=True)),
    }
    beaten = np.bincount(np.digitize(trials.beaten_by, [1, 2, 4, 9]), minlength=5)
    near = np.bincount(np.digitize(depth[ahead], [1, 2, 3, 4.5, 6.5, 10]), minlength=7)
    narrowly, first_gap = beaten[1:3].sum() + 3, steady.gaps[:, 0] / spacing
    common = {
        **marks.signs,
        **detailed.signs,
        "steady frailty": np.log(steady.frailty),
        "hazard": detailed.coefficients,
        "slope": np.log(narrowly / (beaten[0] + 1)),
        "losses": np.log((beaten[1:] + 2) / narrowly),
        "near misses": np.log((near + 2) / narrowly),
        "margins": squeezed(np.quantile(margin, _SHARES[1::2])),
        "genuine and others": [_correlation(genuine, each) for each in (last, spacing, best)],
        "first gaps by genuine": _by_thirds(first_gap, genuine),
        "outliers by genuine": _by_thirds(10.0 * (first_gap > 2.5), genuine),
        "first gaps by margin": _by_thirds(first_gap, genuine - last),
    }
    return depth, Signs(each, common)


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
