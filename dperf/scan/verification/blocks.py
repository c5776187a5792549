"""The block of comparisons that both passes read, and the plan that yields such blocks.

`layouts` makes them from each layout of scores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.scan.embeddings.products import Products
from dperf.scan.engine import ScanPlan
from dperf.scan.joint import SearchScan
from dperf.scan.orientation import oriented
from dperf.scan.verification.genuine import Genuine
from dperf.scores.chunks import ScatteredRows

_GOLDEN_RATIO = 0.6180339887498949


@dataclass(frozen=True, kw_only=True)
class ComparisonBlock:
    """A rectangle of scores, with which of them are mated and whose they are.

    A position is a flat index into `scores`. People are integer codes.

    Attributes:
        scores: 2-D, in the user's units, and not copied. NaN is a failed comparison. A table of
            pairs gives one long row.
        negate: Whether `scores` are distances. In all other scores here, larger is better.
        corner: The row and column at which the block starts, among all the scores.
        mates: The positions of the mated pairs, rising.
        dropped: True where a pair was never compared, or is counted in its other direction.
        not_compared: How many pairs were never compared.
        read_genuine: Gives the scores of the mated pairs that count. Only the first pass asks.
        probe_person: A column, or for a table a row, that broadcasts to `scores`; or None.
        reference_person: A row that broadcasts to `scores`, or None.
    """

    scores: FloatArray | Products | ScatteredRows
    negate: bool
    corner: tuple[int, int]
    mates: IntArray
    dropped: BoolArray | None = None
    not_compared: int = 0
    read_genuine: Callable[[], Genuine]
    probe_person: IntArray | None
    reference_person: IntArray | None = None

    @property
    def size(self) -> int:
        """The number of positions."""
        height, width = self.scores.shape
        return int(height * width)

    @cached_property
    def impostor_attempts(self) -> int:
        """The number of impostor comparisons, the failed ones included."""
        if self.dropped is None:
            return self.size - len(self.mates)
        kept = self.size - np.count_nonzero(self.dropped)
        kept_mates = len(self.mates) - np.count_nonzero(self.dropped.take(self.mates))
        return int(kept - kept_mates)

    @cached_property
    def impostors(self) -> FloatArray:
        """The score at every position, or NaN where there is no impostor score."""
        scores = oriented(np.asarray(self.scores).ravel(), self.negate)
        scores[self.mates] = np.nan
        if self.dropped is not None:
            np.putmask(scores, self.dropped, np.nan)
        return scores

    def sample_impostors(self, stride: int) -> FloatArray:
        """A stratified sample of `impostors`: a random position in each `stride` in a row."""
        if stride == 1:
            return self.impostors
        if isinstance(self.scores, ScatteredRows):
            return self._impostors_at(np.setdiff1d(self._runs_of_rows(stride), self.mates, True))
        positions = np.arange(0, self.size, stride)
        rng = np.random.default_rng(self.corner)
        positions += rng.integers(stride, size=len(positions), dtype=np.uint16)

        is_kept = positions < self.size  # the last stratum may be short
        strata_of_mates = self.mates // stride
        drew_the_mate = positions[strata_of_mates] == self.mates
        is_kept[strata_of_mates[drew_the_mate]] = False
        return self._impostors_at(positions[is_kept])

    def _runs_of_rows(self, stride: int) -> IntArray:
        """One position in `stride`, as one unbroken run of each row, which takes one read.

        Steps of the golden ratio spread the runs of neighbouring rows evenly over the columns.
        """
        height, width = self.scores.shape
        row = np.arange(height)
        start = (self.corner[0] + row) * _GOLDEN_RATIO % 1 * width
        run = np.arange(max(1, round(width / stride)))
        columns = (start.astype(np.int64)[:, None] + run) % width
        return np.ravel(row[:, None] * width + columns)

    def _impostors_at(self, positions: IntArray) -> FloatArray:
        if self.dropped is not None:
            positions = positions[~self.dropped.take(positions)]
        return oriented(self.scores.take(positions), self.negate)

    def people_at(self, positions: IntArray) -> list[IntArray]:
        """The probes' people at `positions` and, where they are known, the references'."""
        height, width = self.scores.shape
        row, column = np.divmod(positions, width)
        people = []
        for side in (self.probe_person, self.reference_person):
            if side is not None:
                is_by_row = side.shape == (height, 1)
                people.append(side.take(row if is_by_row else column))
        return people


@dataclass(frozen=True, kw_only=True)
class Comparisons(ScanPlan):
    """A plan whose blocks are `ComparisonBlock`s.

    Attributes:
        size: The number of scores, mated or not.
        count_genuine: Counts the mated pairs, without reading a score.
        people: The number of codes for people, or 0 without subject ids.
        crossed: Whether the references' people are known, so that a score counts for two people.
        pair_repeats: sum(n^2) / sum(n), where n is the number of comparisons between two people.
            It is None where only a scan can tell, or where the references are anonymous.
        people_on_smaller_side: The people among the probes or among the references, whichever are
            fewer. It is None where `pair_repeats` is.
        tolerance: If above 0, the blocks are cosines that may be pre-filtered in float32, and this
            is the most by which such a cosine is off.
        search_scan: Searches that are wanted too, and that a second pass may summarise.
    """

    size: int
    count_genuine: Callable[[], int]
    people: int
    crossed: bool
    pair_repeats: float | None = None
    people_on_smaller_side: int | None = None
    tolerance: float = 0.0
    search_scan: SearchScan | None = None
