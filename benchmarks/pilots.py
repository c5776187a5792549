"""Small experiments drawn from a large one, whose rates are known."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.identities import Array, Random
from benchmarks.matchers import random_matcher
from dperf.measure.ranks import rank_probability
from dperf.prediction.tail_model.pooled_tail import PooledTail, Ties
from dperf.scan.identification.summary import Trials

RANKS = np.array([1, 5, 10])
FPIRS = (0.5, 0.1, 0.01)
VARIANTS = 9000  # the seeds from here on give identities with close variants
_BEST = 128  # impostors a search that decide its false alarms


@dataclass(frozen=True)
class Truth:
    """What a whole population tells."""

    rivals: int
    beaten_by: Array  # of each search
    thresholds: Array  # falling, about evenly on a log scale of the false match rate
    reaching: Array  # the share of searches with 0 to _BEST impostors at or above each

    def chances(self, beaten_by: Array, size: int, ranks: Array = RANKS[:1]) -> Array:
        pool = np.full(len(beaten_by), self.rivals)
        return rank_probability(pool, beaten_by, rivals=size - 1, ranks=ranks)

    def rates(self, size: int, rows: Any = slice(None)) -> Array:
        """At RANKS."""
        return self.chances(self.beaten_by[rows], size, RANKS).mean(axis=0)

    def fpir(self, size: int) -> Array:
        """At each threshold; NaN where many alarms may come from outside the best impostors."""
        spared = self.chances(np.arange(_BEST + 1), size)[:, 0]
        found = self.reaching @ (1 - spared)
        return np.where(self.reaching[:, -1] * spared[-1] <= 0.02 * found, found, np.nan)


@dataclass(frozen=True)
class Pilot:
    genuine: Array
    impostors: Array  # best first; it may hold only the best
    rivals: int
    beaten_by: Array
    rows: Array  # its searches' places in the population
    truth: Truth

    def trials(self) -> Trials:
        """Without the moments, which the tail model does not use."""
        count = len(self.genuine)
        none, unknown = np.zeros(count, int), np.full(count, np.nan)
        counts = np.full(count, self.rivals), self.beaten_by, none, none
        return Trials(
            self.genuine, self.impostors, *counts, unknown, unknown, self.rows, unknown, unknown
        )


class Population:
    """A large score matrix, in which the mate of row i is column i."""

    def __init__(self, scores: Array) -> None:
        self.scores, self.rivals = scores, scores.shape[1] - 1
        self.genuine = scores.diagonal().copy()
        self.best, beaten_by = np.empty((len(scores), _BEST), scores.dtype), []
        for index, row in enumerate(scores):
            others = np.delete(row, index)
            beaten_by.append(np.count_nonzero(others >= row[index]))
            others.partition(-_BEST)
            self.best[index] = np.sort(others[-_BEST:])[::-1]
        places = np.geomspace(4, self.best.size / 3, 24).astype(int)
        thresholds = np.sort(self.best, axis=None)[-places]
        counts = ((self.best >= each).sum(axis=1) for each in thresholds)
        reaching = np.array([np.bincount(each, minlength=_BEST + 1) for each in counts])
        self.truth = Truth(self.rivals, np.array(beaten_by), thresholds, reaching / len(scores))

    def extended(self) -> Truth:
        """With 16 more thresholds past the best scores, from a Pareto curve fitted to them.

        Without these, a network learns that no threshold is rarer than a population can show.
        """
        truth, best = self.truth, self.best[:, :20]
        pool = PooledTail.fit(Ties.of(best).spread(best, np.random.default_rng(0)), 500)
        counts = 4 / 1.54 ** np.arange(16, 0, -1)
        top = truth.reaching[0]
        reaching = counts[:, None] * top / (top @ np.arange(_BEST + 1) * len(best))
        reaching[:, 0] += 1 - reaching.sum(axis=1)
        thresholds = np.append(pool.from_exponential(np.log(pool.size / counts)), truth.thresholds)
        return replace(truth, thresholds=thresholds, reaching=np.vstack([reaching, truth.reaching]))

    def operating_points(self, size: int) -> tuple[Array, Array]:
        """The strictest thresholds that reach FPIRS, and the true FPIR there."""
        alarm = 1 - self.truth.chances(np.arange(_BEST + 1), size)[:, 0]
        order = np.argsort(-self.best, axis=None)
        falling = self.best.ravel()[order]
        fpir = np.cumsum(np.diff(alarm)[order % _BEST]) / len(self.best)
        thresholds = falling[np.searchsorted(fpir, FPIRS).clip(max=len(fpir) - 1)]
        return thresholds, fpir[np.searchsorted(-falling, -thresholds, "right") - 1]

    def pilot(self, rng: Any, rivals: int, *, searches: int = 0, depth: int | None = None) -> Pilot:
        """So many `searches`, each with its own random rivals; or, without, all against all."""
        rows = rng.choice(len(self.scores), searches or rivals + 1, replace=False)
        if searches:
            others = np.array([rng.choice(self.rivals, rivals, replace=False) for _ in rows])
            impostors = self.scores[rows[:, None], others + (others >= rows[:, None])]
        else:
            square = self.scores[np.ix_(rows, rows)]
            impostors = square[~np.eye(len(rows), dtype=bool)].reshape(len(rows), rivals)
        beaten_by = (impostors >= self.genuine[rows, None]).sum(axis=1)
        best = -np.sort(-impostors, axis=1)[:, :depth]
        return Pilot(self.genuine[rows], best, rivals, beaten_by, rows, self.truth)


def random_pilots(seed: int, depth: int | None = None) -> Iterator[Pilot]:
    """Five pilots of one random matcher, from tiny to thousands of searches."""
    rng = Random(np.random.PCG64(seed))
    shapes = {0: (800, 150_001), 1: (4000, 12_001), 2: (3000, 20_001)}
    searches, references = shapes.get(seed % 15, (2000, 20_001))
    population = Population(random_matcher(rng, searches, references, variants=seed >= VARIANTS))
    population.truth = population.extended()
    for fewest, most, least_searches in ((12, 100, 100), (30, 300, 1500), (50, 1000, 400)):
        count = min(searches, int(rng.between(least_searches, 4000 if most > 100 else 1500)))
        yield population.pilot(rng, int(rng.between(fewest, most)), searches=count, depth=depth)
    for fewest, most in ((40, 300), (250, min(1200, searches - 1))):
        yield population.pilot(rng, int(rng.between(fewest, most)), depth=depth)
