"""Pilots: small tests drawn from a large population, whose true rates are known."""

from dataclasses import dataclass

import numpy as np

from dperf.measure.ranks import rank_probability
from training.identities import Array

RANKS = np.array([1, 5, 10])
FPIRS = (0.5, 0.1, 0.01)
_KEPT = 128  # the best impostors of a search, which decide its false alarms


@dataclass(frozen=True)
class Truth:
    """What a whole population tells.

    Attributes:
        rivals: How many rivals each search has in the population.
        beaten_by: How many of those reach its genuine score.
    """

    rivals: int
    beaten_by: Array

    def chances(self, beaten_by: Array, size: int, ranks: Array = RANKS[:1]) -> Array:
        """The chance of each rank in a gallery of this size that is drawn from the population."""
        pool = np.full(len(beaten_by), self.rivals)
        return rank_probability(pool, beaten_by, rivals=size - 1, ranks=ranks)

    def rates(self, size: int, rows: Array = slice(None)) -> Array:
        """The identification rates of these searches at `RANKS`."""
        return self.chances(self.beaten_by[rows], size, RANKS).mean(axis=0)


@dataclass(frozen=True)
class Pilot:
    """A small test, and the truth of the population that it was drawn from."""

    genuine: Array
    impostors: Array  # best first; it may hold only the best
    rivals: int
    beaten_by: Array
    rows: Array  # its searches' places in the population
    truth: Truth


class Population:
    """A large score matrix, in which the mate of row i is column i."""

    def __init__(self, scores: Array) -> None:
        self.scores = scores
        self.rivals = scores.shape[1] - 1
        self.genuine = scores.diagonal().copy()
        self.best = np.empty((len(scores), _KEPT), scores.dtype)
        beaten_by = []
        for index, row in enumerate(scores):
            impostors = np.delete(row, index)
            beaten_by.append(np.count_nonzero(impostors >= row[index]))
            impostors.partition(-_KEPT)
            self.best[index] = np.sort(impostors[-_KEPT:])[::-1]

        self.truth = Truth(self.rivals, np.array(beaten_by))

    def operating_points(self, size: int) -> tuple[Array, Array]:
        """The strictest thresholds that reach `FPIRS`, and the true FPIR there."""
        alarm_chance = 1 - self.truth.chances(np.arange(_KEPT + 1), size)[:, 0]
        order = np.argsort(-self.best, axis=None)
        descending = self.best.ravel()[order]
        rank_in_search = order % _KEPT
        fpir = np.cumsum(np.diff(alarm_chance)[rank_in_search]) / len(self.best)
        thresholds = descending[np.searchsorted(fpir, FPIRS).clip(max=len(fpir) - 1)]
        last_of_ties = np.searchsorted(-descending, -thresholds, "right") - 1
        return thresholds, fpir[last_of_ties]

    def pilot(
        self, rng: np.random.Generator, rivals: int, *, searches: int = 0, top_k: int | None = None
    ) -> Pilot:
        """So many `searches`, each with its own random rivals; or, without, all against all."""
        rows = rng.choice(len(self.scores), searches or rivals + 1, replace=False)
        if searches:
            drawn = np.array([rng.choice(self.rivals, rivals, replace=False) for _ in rows])
            columns = drawn + (drawn >= rows[:, None])  # steps over the mate
            impostors = self.scores[rows[:, None], columns]
        else:
            square = self.scores[np.ix_(rows, rows)]
            impostors = square[~np.eye(len(rows), dtype=bool)].reshape(len(rows), rivals)
        beaten_by = (impostors >= self.genuine[rows, None]).sum(axis=1)
        best = -np.sort(-impostors, axis=1)[:, :top_k]
        return Pilot(self.genuine[rows], best, rivals, beaten_by, rows, self.truth)
