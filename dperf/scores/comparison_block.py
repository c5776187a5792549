"""Some comparisons, as verification sees them. The scores are not copied until a step asks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.scores.products import Products


@dataclass(frozen=True)
class ComparisonBlock:
    """What it gives is oriented: larger is better. Positions are flat, and people are codes."""

    scores: FloatArray | Products  # 2-D, in the user's units
    negate: bool
    mates: IntArray  # the positions of mated pairs, rising
    dropped: BoolArray | None  # never compared, or counted the other way round
    not_compared: int
    genuine: FloatArray  # -inf where the comparison failed
    genuine_person: IntArray | None
    genuine_pair: IntArray | None  # in one set against itself, equal for both directions of a pair
    probe_person: IntArray | None  # a row or a column that broadcasts to `scores`
    reference_person: IntArray | None
    corner: tuple[int, int]  # where it starts among all the scores

    @property
    def size(self) -> int:
        return int(self.scores.shape[0] * self.scores.shape[1])

    @cached_property
    def attempted(self) -> int:
        """Impostor comparisons, the failed ones included."""
        if self.dropped is None:
            return self.size - len(self.mates)
        kept_mates = len(self.mates) - np.count_nonzero(self.dropped.take(self.mates))
        return int(self.size - np.count_nonzero(self.dropped) - kept_mates)

    @cached_property
    def impostors(self) -> FloatArray:
        """Every position's score, or NaN where there is no impostor score."""
        scores = oriented(np.asarray(self.scores).ravel(), self.negate)
        scores[self.mates] = np.nan
        if self.dropped is not None:
            np.putmask(scores, self.dropped, np.nan)
        return scores

    def sample(self, stride: int) -> FloatArray:
        """Of the `impostors`, a random one in each `stride`."""
        if stride == 1:
            return self.impostors
        places = np.arange(0, self.size, stride)
        places += np.random.default_rng(self.corner).integers(stride, size=len(places), dtype="u2")
        runs = self.mates // stride
        places[runs[places[runs] == self.mates]] = self.size  # drops the mates that were drawn
        places = places[places < self.size]
        if self.dropped is not None:
            places = places[~self.dropped.take(places)]
        return oriented(self.scores.take(places), self.negate)

    def people_at(self, positions: IntArray) -> list[IntArray]:
        """The probes' people and, where they are known, the references'."""
        row, column = np.divmod(positions, self.scores.shape[1])
        sides = [side for side in (self.probe_person, self.reference_person) if side is not None]
        one_a_row = self.scores.shape[0], 1
        return [side.take(row if side.shape == one_a_row else column) for side in sides]


def oriented(scores: FloatArray, negate: bool) -> FloatArray:
    """A copy in which larger is better, and zero has no sign."""
    return np.asarray(0 - scores if negate else 0 + scores)


def as_genuine(scores: FloatArray, negate: bool) -> FloatArray:
    """Oriented, and -inf where the comparison failed."""
    return np.asarray(np.fmax(oriented(scores, negate), -np.inf))
