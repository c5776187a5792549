"""The genuine scores of a verification, which are all held in memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dperf._typing import FloatArray, IntArray

_PAIR_GROUPS = 16  # a power of two. Sorting all the pairs at once would take six times their room.
_MIN_PAIRS_TO_GROUP = 2**18


class Genuine(NamedTuple):
    """Scores of mated pairs. Larger is better.

    Attributes:
        scores: -inf where the comparison failed.
        person: The code of each one's person, or None without subject ids.
        pair: A key that both directions of a pair share, or None if no pair is here twice.
    """

    scores: FloatArray
    person: IntArray | None
    pair: IntArray | None = None

    @classmethod
    def joined(cls, parts: Sequence["Genuine"]) -> "Genuine":
        """All the parts, end to end."""
        return cls(
            scores=np.concatenate([part.scores for part in parts]),
            person=_concatenated([part.person for part in parts]),
            pair=_concatenated([part.pair for part in parts]),
        )

    def compact(self) -> "Genuine":
        """The same, with the codes in the fewest bytes that hold them."""
        return Genuine(self.scores, _narrowed(self.person), _narrowed(self.pair))

    def in_rising_order(self) -> "Genuine":
        """Sorted by score. It keeps no keys."""
        if self.person is None:
            return Genuine(np.sort(self.scores), None)
        return self._at(np.argsort(self.scores))

    def each_pair_once(self) -> "Genuine":
        """In the same order, but a pair that was compared both ways keeps only one score."""
        if self.pair is None:
            return self
        groups = _PAIR_GROUPS if len(self.pair) >= _MIN_PAIRS_TO_GROUP else 1
        group_of_pair = self.pair.astype(np.uint8) & (groups - 1)
        is_kept = np.zeros(len(self.pair), bool)
        for group in range(groups):
            members = np.flatnonzero(group_of_pair == group)
            is_kept[members[_one_direction(self.scores[members], self.pair[members])]] = True
        return self._at(is_kept)

    def _at(self, index: IntArray) -> "Genuine":
        return Genuine(self.scores[index], None if self.person is None else self.person[index])


def _concatenated(pieces: Sequence[IntArray | None]) -> IntArray | None:
    """The pieces of an optional array, end to end. Either all are None, or none is."""
    present = [piece for piece in pieces if piece is not None]
    return np.concatenate(present) if present else None


def _narrowed(codes: IntArray | None) -> IntArray | None:
    if codes is None:
        return None
    largest = int(codes.max(initial=0))
    return codes.astype(np.min_scalar_type(-largest - 1))  # signed, so that pieces join as integers


def _one_direction(scores: FloatArray, pair: IntArray) -> IntArray:
    """The position of one score for each key in `pair`: its worst or its best."""
    if not len(scores):
        return np.empty(0, np.int64)
    order = np.argsort(pair, stable=True)
    starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
    repeats = np.diff(starts, append=len(order))
    if repeats.max() > 2:
        order = np.lexsort((scores, pair))  # much slower, and only a table can need it
    first = order[starts]
    last = order[starts + repeats - 1]
    first_is_worse = scores[first] <= scores[last]
    # Neither the order of rows nor leniency may decide, so the scores' own bits toss a coin.
    bits = np.abs(scores).astype(np.float64).view(np.uint64)
    keeps_worse = np.bitwise_count(bits[first] ^ bits[last]) % 2 == 1
    return np.where(keeps_worse == first_is_worse, first, last)
