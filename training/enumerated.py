"""Pilots of matchers whose truth is counted, in a score matrix of a large population."""

from collections.abc import Iterator

import numpy as np

from dperf.measure.ranks import rank_probability
from dperf.prediction.tail_model.pool import TOP_K
from training.identities import Array, Random
from training.known import THRESHOLDS, KnownPilot, larger_galleries, random_design
from training.matchers import random_face_matcher, random_matcher

_KEPT = 256  # the best impostors of a search, which decide its false alarms
_SHARE_WITH_VARIANTS = 0.1


def _none_drawn(pool: int, marked: Array, drawn: Array) -> Array:
    """The chance that no marked rival is among those drawn, over (*marked.shape, drawn)."""
    distinct, index = np.unique(marked, return_inverse=True)
    pools = np.full(len(distinct), pool)
    first = np.ones(1, int)
    chances = [rank_probability(pools, distinct, rivals=count, ranks=first) for count in drawn]
    return np.hstack(chances).astype("f4")[index]


class _Population:
    """A large score matrix, in which the mate of row i is column i. It is changed in place."""

    def __init__(self, scores: Array) -> None:
        self.genuine = scores.diagonal().copy()
        np.fill_diagonal(scores, -np.inf)
        self.impostors = scores
        self.rivals = scores.shape[1] - 1
        pairs = zip(scores, self.genuine, strict=True)
        self.beaten_by = np.array([np.count_nonzero(row >= mate) for row, mate in pairs])
        best = np.array([np.sort(np.partition(row, -_KEPT)[-_KEPT:]) for row in scores])
        pooled_ranks = np.geomspace(6, best.size / 3, THRESHOLDS).astype(int)
        self.thresholds = np.sort(best, axis=None)[-pooled_ranks]
        self.reaching = _KEPT - np.array([row.searchsorted(self.thresholds) for row in best])
        self.match_chance = (self.reaching / self.rivals).astype("f4")

    def thin_pilot(self, rng: Random, searches: int, rivals: int) -> KnownPilot:
        """Each search meets its own run of references, which are in no particular order."""
        rows = rng.permutation(len(self.genuine))[:searches]
        first = rows + 1 + rng.integers(self.rivals - rivals + 1, size=len(rows))
        columns = (first[:, None] + np.arange(rivals)) % (self.rivals + 1)
        return self._pilot(rows, self.impostors[rows[:, None], columns], rivals)

    def square_pilot(self, rng: Random, people: int) -> KnownPilot:
        """All against all."""
        rows = rng.permutation(len(self.genuine))[:people]
        return self._pilot(rows, self.impostors[np.ix_(rows, rows)], len(rows) - 1)

    def _pilot(self, rows: Array, impostors: Array, rivals: int) -> KnownPilot:
        larger = larger_galleries(rivals, self.rivals / rivals)
        beaten_by = (impostors >= self.genuine[rows, None]).sum(axis=1)
        untested_winners = self.beaten_by[rows] - beaten_by

        no_alarm = _none_drawn(self.rivals, np.arange(_KEPT + 1), larger)
        fpir = 1 - no_alarm[self.reaching].mean(axis=0, dtype=float)
        is_cut_off = (self.reaching == _KEPT).mean(axis=0)
        most_missed = is_cut_off[:, None] * no_alarm[-1]
        fmr = self.match_chance.mean(axis=0, dtype=float)
        return KnownPilot(
            genuine=self.genuine[rows],
            top=np.sort(impostors, axis=1)[:, ::-1][:, : min(TOP_K, rivals)].copy(),
            rivals=rivals,
            beaten_by=beaten_by,
            larger_rivals=larger,
            stays_first=_none_drawn(self.rivals - rivals, untested_winners, larger - rivals),
            population_rate=_none_drawn(self.rivals, self.beaten_by, larger).mean(axis=0),
            thresholds=self.thresholds,
            fpir=np.where(most_missed <= 0.02 * fpir, fpir, np.nan),
            fmr=np.where(is_cut_off * _KEPT <= 0.1 * fmr * self.rivals, fmr, np.nan),
            match_chance=self.match_chance,
            kind=rows,
        )


def enumerated_pilots(seed: int, *, searches: int, references: int) -> Iterator[KnownPilot]:
    """Seven pilots of one random matcher, from tiny to all its searches."""
    rng = Random(np.random.PCG64([0, seed]))
    variants = rng.random() < _SHARE_WITH_VARIANTS
    population = _Population(random_matcher(rng, searches, references, variants=variants))
    for search_range, rival_range in [
        ((100, 1000), (12, 60)),
        ((300, 1500), (15, 150)),
        ((1200, 4000), (40, 250)),
        ((400, 4000), (80, 800)),
    ]:
        yield population.thin_pilot(rng, *random_design(rng, search_range, rival_range))
    for people_range in [(40, 200), (150, 600), (400, 1200)]:
        yield population.square_pilot(rng, rng.log_integer(*people_range))


def face_pilots(seed: int, *, searches: int, references: int) -> Iterator[KnownPilot]:
    """Five pilots of one random face matcher."""
    rng = Random(np.random.PCG64([2, seed]))
    population = _Population(random_face_matcher(rng, searches, references))
    for rival_range in [(15, 150), (80, 800)]:
        yield population.thin_pilot(rng, *random_design(rng, (300, 3000), rival_range))
    for people_range in [(80, 300), (200, 700), (500, 1500)]:
        yield population.square_pilot(rng, rng.log_integer(*people_range))
