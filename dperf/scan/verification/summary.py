"""What the scans keep for verification. Larger scores are better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dperf._jit import kernel
from dperf._typing import AnyArray, FloatArray, IntArray


@dataclass(frozen=True)
class Frequencies:
    """Distinct values in rising order, and how often each occurs."""

    values: AnyArray
    counts: IntArray

    @classmethod
    def of(cls, values: AnyArray) -> "Frequencies":
        return cls(*np.unique(values, return_counts=True))

    @classmethod
    def joined(cls, parts: Sequence["Frequencies"]) -> "Frequencies":
        """Each value may have a row of counts."""
        parts = [part for part in parts if len(part.values)] or parts[:1]
        if all(np.array_equal(part.values, parts[0].values) for part in parts[1:]):
            return cls(parts[0].values, sum((part.counts for part in parts[1:]), parts[0].counts))
        values = np.sort(np.concatenate([part.values for part in parts]))
        values = values.compress(np.append(True, values[1:] != values[:-1]))
        counts = np.zeros((len(values), *parts[0].counts.shape[1:]), np.int64)
        for part in parts:
            add_rows(
                part.values,
                part.counts.reshape(len(part.values), -1),
                values,
                counts.reshape(len(values), -1),
            )
        return cls(values, counts)

    @cached_property
    def _running(self) -> IntArray:
        return np.concatenate([[0], np.cumsum(self.counts)])

    @property
    def total(self) -> int:
        return int(self._running[-1])

    def below(self, values: AnyArray) -> IntArray:
        """How many are strictly below each of `values`."""
        return np.asarray(self._running[np.searchsorted(self.values, values)])

    def at_ranks(self, ranks: AnyArray) -> AnyArray:
        """What stands at each place, from 0, when all are laid out in rising order."""
        return np.asarray(self.values[np.searchsorted(self._running, ranks, side="right") - 1])


@kernel
def add_rows(values: AnyArray, counts: IntArray, among: AnyArray, totals: IntArray) -> None:
    """Add each value's counts to its row of `totals`. Both lists of values rise."""
    row = 0
    for i, value in enumerate(values):
        while among[row] < value:
            row += 1
        for column in range(counts.shape[1]):
            totals[row, column] += counts[i, column]


def pair_keys(first: IntArray, second: IntArray) -> IntArray:
    """One number for each two codes, whichever comes first."""
    keys: IntArray = (np.maximum(first, second).astype(np.int64) << 32) | np.minimum(first, second)
    return keys


@dataclass(frozen=True)
class FirstPass:
    """Every genuine score, in pieces, and the shape of the impostor scores."""

    genuine: list[FloatArray]  # -inf where the comparison failed
    genuine_person: list[IntArray]  # no pieces without subject ids
    genuine_pair: list[IntArray]  # no pieces unless one set met itself
    bins: Frequencies
    stride: int  # `bins` holds one in so many of the impostor scores
    attempted: int
    not_compared: int
    person_pairs: Frequencies  # comparisons between each two people, if they were counted

    @classmethod
    def joined(cls, parts: Sequence["FirstPass"]) -> "FirstPass":
        return cls(
            [piece for part in parts for piece in part.genuine],
            [piece for part in parts for piece in part.genuine_person],
            [piece for part in parts for piece in part.genuine_pair],
            Frequencies.joined([part.bins for part in parts]),
            parts[0].stride,
            sum(part.attempted for part in parts),
            sum(part.not_compared for part in parts),
            Frequencies.joined([part.person_pairs for part in parts]),
        )

    @property
    def people(self) -> int | None:
        """How many have a mated pair, if there are subject ids."""
        if not self.genuine_person:
            return None
        return int(np.count_nonzero(np.bincount(np.concatenate(self.genuine_person))))

    def totals(self, impostors: int) -> dict[str, int]:
        """The counts of comparisons that results report, given how many impostors have a score."""
        return {
            "genuine_pairs": sum(map(len, self.genuine)),
            "impostor_pairs": impostors,
            "failed_genuine": sum(int((piece == -np.inf).sum()) for piece in self.genuine),
            "failed_impostor": self.attempted - impostors,
            "not_compared": self.not_compared,
        }

    def with_each_pair_once(self) -> "FirstPass":
        """One piece, in which a mated pair that was compared both ways keeps one score."""
        genuine = np.concatenate(self.genuine)
        kept = one_direction(genuine, self.genuine_pair)
        person = [np.concatenate(self.genuine_person)[kept]] if self.genuine_person else []
        return replace(self, genuine=[genuine[kept]], genuine_person=person, genuine_pair=[])


def one_direction(genuine: FloatArray, pairs: Sequence[IntArray]) -> IntArray:
    """The positions of one score for each key in `pairs`; of all scores if there are no keys."""
    if not pairs or not len(genuine):
        return np.arange(len(genuine))
    pair = np.concatenate(pairs)
    order = np.lexsort((genuine, pair))
    first = np.flatnonzero(np.diff(pair[order], prepend=-1))
    worse, better = order[first], order[np.append(first[1:], len(order)) - 1]
    # The scores' own bits toss the coin: neither row order nor leniency may decide.
    bits = np.abs(genuine).astype(np.float64).view(np.uint64)
    return np.where(np.bitwise_count(bits[worse] ^ bits[better]) % 2, worse, better)


@dataclass(frozen=True)
class Counts:
    """Exact counts of impostor scores."""

    between: IntArray  # how many reach exactly i of the marks
    inside: Frequencies  # the scores inside the windows
    by_person: Frequencies  # each person's scores, in either role, that reach each threshold
    listed: list[tuple[IntArray, FloatArray]]  # pieces of people, over (roles, scores), and scores
    centre: float
    moments: FloatArray  # the sums of the scores' distances from the centre, and of their squares

    @classmethod
    def joined(cls, parts: Sequence["Counts"]) -> "Counts":
        return cls(
            sum((part.between for part in parts[1:]), parts[0].between),
            Frequencies.joined([part.inside for part in parts]),
            Frequencies.joined([part.by_person for part in parts]),
            [piece for part in parts for piece in part.listed],
            parts[0].centre,
            np.sum([part.moments for part in parts], axis=0),
        )

    @property
    def mean_and_variance(self) -> tuple[float, float]:
        offset, square = (self.moments / self.between.sum()).tolist()
        variance = square - offset * offset
        # Equal scores leave a trace of rounding, which would depend on the blocks.
        return self.centre + offset, 0.0 if variance < 1e-11 * square else variance

    def all_listed(self, roles: int) -> tuple[IntArray, FloatArray]:
        people, scores = zip(
            (np.empty((roles, 0), np.int32), np.empty(0, "f4")), *self.listed, strict=True
        )
        return np.concatenate(people, axis=1), np.concatenate(scores)
