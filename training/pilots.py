"""Pilots: small tests drawn from a large population, whose true rates are known."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dperf.measure.ranks import rank_probability
from dperf.prediction.tail_model.pooled_tail import PooledTail, Ties
from dperf.scan.identification.summary import Trials
from training.identities import Array, Random
from training.matchers import random_matcher

RANKS = np.array([1, 5, 10])
FPIRS = (0.5, 0.1, 0.01)
FIRST_VARIANT_SEED = 9000  # the seeds from here on give identities with close variants
MAX_SEARCHES = 4000
MAX_REFERENCES = 150_001
_KEPT = 128  # the best impostors of a search, which decide its false alarms


@dataclass(frozen=True)
class Truth:
    """What a whole population tells.

    Attributes:
        rivals: How many rivals each search has in the population.
        beaten_by: How many of those reach its genuine score.
        thresholds: In descending order, about evenly on a log scale of the false match rate.
        reaching: Over (thresholds, counts from 0 to `_KEPT`), the share of the searches that have
            so many impostors at or above the threshold.
    """

    rivals: int
    beaten_by: Array
    thresholds: Array
    reaching: Array

    def chances(self, beaten_by: Array, size: int, ranks: Array = RANKS[:1]) -> Array:
        """The chance of each rank in a gallery of this size that is drawn from the population."""
        pool = np.full(len(beaten_by), self.rivals)
        return rank_probability(pool, beaten_by, rivals=size - 1, ranks=ranks)

    def rates(self, size: int, rows: Array = slice(None)) -> Array:
        """The identification rates of these searches at `RANKS`."""
        return self.chances(self.beaten_by[rows], size, RANKS).mean(axis=0)

    def fpir(self, size: int) -> Array:
        """At each threshold; NaN where many alarms may come from impostors that were not kept."""
        no_alarm = self.chances(np.arange(_KEPT + 1), size)[:, 0]
        fpir = self.reaching @ (1 - no_alarm)
        most_missed = self.reaching[:, -1] * no_alarm[-1]
        return np.where(most_missed <= 0.02 * fpir, fpir, np.nan)


@dataclass(frozen=True)
class Pilot:
    """A small test, and the truth of the population that it was drawn from."""

    genuine: Array
    impostors: Array  # best first; it may hold only the best
    rivals: int
    beaten_by: Array
    rows: Array  # its searches' places in the population
    truth: Truth

    def trials(self) -> Trials:
        """Without the moments and the count of ties, which the tail model does not use."""
        zeros = np.zeros(len(self.genuine), int)
        unknown = np.full(len(self.genuine), np.nan)
        return Trials(
            genuine=self.genuine,
            top=self.impostors,
            rivals=np.full(len(self.genuine), self.rivals),
            beaten_by=self.beaten_by,
            tied_with=zeros,
            failed=zeros,
            mean=unknown,
            std=unknown,
            person=self.rows,
            pooled_share=unknown,
            tnorm_share=unknown,
        )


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

        pooled_ranks = np.geomspace(4, self.best.size / 3, 24).astype(int)
        thresholds = np.sort(self.best, axis=None)[-pooled_ranks]
        counts = ((self.best >= threshold).sum(axis=1) for threshold in thresholds)
        reaching = np.array([np.bincount(each, minlength=_KEPT + 1) for each in counts])
        self.truth = Truth(self.rivals, np.array(beaten_by), thresholds, reaching / len(scores))

    def extended_truth(self) -> Truth:
        """With 16 more thresholds past the best scores, from a Pareto curve fitted to them.

        Without these, a network learns that no threshold is rarer than a population can show.
        """
        truth = self.truth
        best = self.best[:, :20]
        pool = PooledTail.fit(Ties.of(best).spread(best, np.random.default_rng(0)), 500)
        expected_impostors = 4 / 1.54 ** np.arange(16, 0, -1)
        thresholds = pool.from_exponential(np.log(pool.size / expected_impostors))
        # The impostors past them cluster in searches as those past the strictest real one do.
        strictest = truth.reaching[0]
        impostors_past_strictest = strictest @ np.arange(_KEPT + 1) * len(best)
        reaching = expected_impostors[:, None] * strictest / impostors_past_strictest
        reaching[:, 0] += 1 - reaching.sum(axis=1)
        return replace(
            truth,
            thresholds=np.append(thresholds, truth.thresholds),
            reaching=np.vstack([reaching, truth.reaching]),
        )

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


def random_pilots(
    seed: int,
    *,
    top_k: int | None = None,
    max_searches: int = MAX_SEARCHES,
    max_references: int = MAX_REFERENCES,
) -> Iterator[Pilot]:
    """Five pilots of one random matcher, from tiny to thousands of searches."""
    rng = Random(np.random.PCG64(seed))
    rare_shapes = {0: (800, MAX_REFERENCES), 1: (MAX_SEARCHES, 12_001), 2: (3000, 20_001)}
    rows, columns = rare_shapes.get(seed % 15, (2000, 20_001))
    rows = min(rows, max_searches)
    columns = min(columns, max_references)
    population = Population(random_matcher(rng, rows, columns, variants=seed >= FIRST_VARIANT_SEED))
    population.truth = population.extended_truth()

    ranges_of_searches_and_rivals = [
        ((100, 1500), (12, 100)),
        ((1500, 4000), (30, 300)),
        ((400, 4000), (50, 1000)),
    ]
    for search_range, rival_range in ranges_of_searches_and_rivals:
        searches = min(rows, rng.log_integer(*search_range))
        yield population.pilot(rng, rng.log_integer(*rival_range), searches=searches, top_k=top_k)
    for rival_range in [(40, 300), (250, min(1200, rows - 1))]:  # all against all
        yield population.pilot(rng, rng.log_integer(*rival_range), top_k=top_k)
