"""The second scan of verification: exact counts of the impostor scores, where they matter."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dperf._jit import read_only
from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.cluster import compute, constant
from dperf.errors import DperfError
from dperf.scan.embeddings.products import Products
from dperf.scan.engine import combined
from dperf.scan.verification import kernels
from dperf.scan.verification.blocks import ComparisonBlock, Comparisons, oriented
from dperf.scan.verification.first_pass import bin_bounds
from dperf.scan.verification.summary import Counts, FirstPass, Frequencies

_CELLS = 2**13, 2**18  # fewer hold too many marks, and more outgrow a processor's cache
_STRAY_SHARE = 1e-4  # of the impostors at each end may lie outside the grid


@dataclass(frozen=True)
class Marks:
    """A gap is the scores that reach exactly so many marks."""

    scores: FloatArray
    in_window: BoolArray  # by gap
    is_listed: BoolArray
    tolerance: float  # the scores that are tallied may be this far off
    centre: float  # squares about a point among the impostors lose no digits
    grid: FloatArray  # see `cells_of`
    before: IntArray  # by cell, the marks in earlier ones
    picked: BoolArray  # by cell

    @classmethod
    def of(
        cls,
        scores: FloatArray,
        survey: FirstPass,
        windows: ArrayLike,
        listed: ArrayLike,
        *,
        tolerance: float,
    ) -> "Marks":
        low, middle, high = _bulk(survey.bins)
        centre = float(np.clip(scores[len(scores) // 2], *middle))  # a bin can be wider than all
        grid = _grid(max(low, float(scores[0])), min(high, float(scores[-1])), scores, tolerance)
        size = int(grid[3]) + 1

        def cells(values: FloatArray) -> IntArray:
            found = np.empty(len(values), np.uint32)
            kernels.cells_of(values, grid, found)
            return (found % size).astype(np.int64)

        before = np.cumsum(np.bincount(cells(scores) + 1, minlength=size + 1), dtype=np.int32)
        in_window, is_listed = _gaps_within(scores, windows), _gaps_within(scores, listed)
        # A cell is near a mark if it follows a mark's first cell and none after its last.
        opened = np.bincount(cells(scores - tolerance), minlength=size + 1)
        near = np.cumsum(opened - np.bincount(cells(scores + tolerance) + 1, minlength=size + 1))
        picked = np.zeros(2 * size + 1, bool)
        picked[:size] = (near[:-1] > 0) | (in_window | is_listed).take(before[:-1])
        if is_listed.any() and not tolerance:
            exact = _exact_values(np.arange(size), grid)
            for first, last in np.searchsorted(exact, np.reshape(listed, (-1, 2))):
                picked[size + first : size + last] = True
        return cls(scores, in_window, is_listed, tolerance, centre, grid, before, picked)

    def unpicked(self, tally: AnyArray) -> tuple[IntArray, Frequencies]:
        """From the counts of cells not picked: those of each gap, and the scores in windows."""
        tally, size = np.where(self.picked, 0, tally), len(self.before) - 1
        counts = np.bincount(self.before[:-1], tally[:size], len(self.scores) + 1).astype(np.int64)
        cells = np.flatnonzero(tally[size:-1] != 0)
        values, often = _exact_values(cells, self.grid), tally[size + cells].astype(np.int64)
        gaps = np.searchsorted(self.scores, values, side="right")
        np.add.at(counts, gaps, often)
        wanted = self.in_window[gaps]
        return counts, Frequencies(values[wanted], often[wanted])


def _exact_values(cells: IntArray, grid: FloatArray) -> FloatArray:
    with np.errstate(over="ignore"):
        return np.asarray((cells.astype(grid.dtype) + grid[0]) * grid[2])


def _gaps_within(marks: FloatArray, intervals: ArrayLike) -> BoolArray:
    within = np.zeros(len(marks) + 1, bool)
    for first, last in np.searchsorted(marks, np.reshape(intervals, (-1, 2))) + 1:
        within[first:last] = True
    return within


def _bulk(bins: Frequencies) -> tuple[float, tuple[float, float], float]:
    """Where the impostors start, the bounds of their median, and where they end."""
    if not bins.total:
        return 0.0, (0.0, 0.0), 0.0
    ranks = np.array([_STRAY_SHARE, 0.5, 1 - _STRAY_SHARE]) * bins.total
    under, over = np.clip(bin_bounds(bins.at_ranks(ranks)), -1e38, 1e38)
    return float(under[0]), (float(under[1]), float(over[1])), float(over[2])


def _grid(low: float, high: float, marks: FloatArray, tolerance: float) -> FloatArray:
    """A step that is a power of two, so that no rounding moves a score to another cell."""
    low, high = np.clip([low - tolerance, max(low, high) + tolerance], -1e38, 1e38).tolist()
    cells = min(max(8 * len(marks), _CELLS[0]), _CELLS[1])
    finest = max(abs(low) * float(np.finfo(marks.dtype).eps), tolerance / 4, 2.0**-100)
    step = 2.0 ** math.ceil(math.log2(max((high - low) / cells, finest)))
    origin, last = math.floor(low / step) - 1, math.ceil((high - low) / step) + 2
    # A rough score is never known to be exactly on the grid.
    return np.array([origin, 1 / step, np.nan if tolerance else step, last], marks.dtype)


MAX_DISTINCT_SCORES = 2**27
MAX_TALLIES = 2**25
_NO_MASK = np.empty((0, 0), bool)
_MAX_UNSORTED = 2**22  # scores in windows that a task holds before it merges their ties
_MIN_ROUGH_SPREAD = 1e-3  # between the quartiles of cosines; under it, float32 would blur d'


def count(
    plan: Comparisons,
    survey: FirstPass,
    marks: FloatArray,
    *,
    windows: AnyArray | tuple[()] = (),
    listed: AnyArray | tuple[()] = (),
    thresholds: AnyArray | tuple[()] = (),
) -> Counts:
    """Count the impostors against sorted `marks`, and by person at `thresholds`, which are marks.

    `windows` and `listed` hold (low, high) pairs of marks. The scores in the first are kept as
    frequencies, and those in the second one by one, with their people.
    """
    if len(thresholds) * plan.people > MAX_TALLIES:
        raise DperfError(
            f"Intervals at {len(thresholds):,} thresholds for {plan.people:,} people are past the "
            f"limit of {MAX_TALLIES:,} counts. Ask for fewer, or pass confidence=None."
        )
    if plan.tolerance and _spread(survey.bins) < _MIN_ROUGH_SPREAD:
        plan = replace(plan, tolerance=0.0)
    table = constant(Marks.of(marks, survey, windows, listed, tolerance=plan.tolerance))
    at = np.asarray(thresholds, marks.dtype)
    tasks = plan.map(_count, table, thresholds=at, people=plan.people)
    return _joined(compute(combined(tasks, _joined), "Counting errors"))


def _spread(bins: Frequencies) -> float:
    under, over = bin_bounds(bins.at_ranks(np.array([0.25, 0.75]) * bins.total))
    return float(over[1] - under[0])


def _joined(parts: Sequence[Counts]) -> Counts:
    counts = Counts.joined(parts)
    if len(counts.inside.values) > MAX_DISTINCT_SCORES:
        raise DperfError(
            f"More than {MAX_DISTINCT_SCORES:,} different scores agree with a threshold to four "
            "digits. Subtract their common offset, or store them as float32."
        )
    return counts


def _count(
    blocks: Iterable[ComparisonBlock], marks: Marks, *, thresholds: FloatArray, people: int
) -> Counts:
    counter = _Counter(marks, thresholds, people)
    for block in blocks:
        counter.add(block)
    return counter.result()


class _Counter:
    """The running counts of one task."""

    def __init__(self, marks: Marks, thresholds: FloatArray, people: int) -> None:
        self.marks, self.thresholds = marks, thresholds
        with np.errstate(over="ignore"):
            self.swept_at = thresholds.astype(np.float32 if marks.tolerance else thresholds.dtype)
        self.tally = marks.picked.astype(np.uint32)
        self.between = np.zeros(len(marks.scores) + 1, np.int64)
        self.by_person = np.zeros((len(thresholds), people), np.int64)
        self.moments = np.zeros(2)
        self.unsorted = [marks.scores[:0]]
        self.inside: list[Frequencies] = []
        self.listed: list[tuple[IntArray, FloatArray]] = []
        self.room: tuple[AnyArray, FloatArray] = np.empty(0, np.uint32), marks.scores[:0]

    def add(self, block: ComparisonBlock) -> None:
        if not block.attempted:  # as in half the tiles of one set against itself
            return
        marks = self.marks
        positions, scores = self._sweep(block)
        if marks.tolerance:
            rough, scores = scores, oriented(block.scores.take(positions), block.negate)
            self._mend_by_person(block, positions, rough, scores)
        gaps = np.empty(len(scores), np.uint32)
        kernels.count_between_marks(
            scores, marks.grid, marks.scores, marks.before, self.between, gaps
        )
        self.unsorted.append(scores.compress(marks.in_window.take(gaps)))
        if sum(map(len, self.unsorted)) > _MAX_UNSORTED:
            self._merge_ties()
        if marks.is_listed.any():
            kept = np.flatnonzero(marks.is_listed.take(gaps))
            people = np.array(block.people_at(positions.take(kept)), np.int32)
            self.listed.append((people, scores.take(kept)))

    def _merge_ties(self) -> None:
        scores, self.unsorted = np.concatenate(self.unsorted), self.unsorted[:1]
        self.inside.append(Frequencies.of(scores + 0))  # + 0 makes -0.0 into 0.0

    def _sweep(self, block: ComparisonBlock) -> tuple[AnyArray, FloatArray]:
        """Tally the block, and return the positions and scores that the tally cannot place."""
        marks, given = self.marks, block.scores
        scores = read_only(
            given.rough_cosines if marks.tolerance and isinstance(given, Products) else given
        )
        if len(self.room[0]) < block.size:
            self.room = np.empty(block.size, np.uint32), np.empty(block.size, scores.dtype)
        sides = block.probe_person, block.reference_person
        in_lines = sides[0] is not None and sides[0].shape[1] == 1  # in a table, they are not
        thresholds = self.swept_at[: None if in_lines else 0]
        rows, columns = (np.zeros((len(thresholds), length), np.int32) for length in scores.shape)
        dropped = _NO_MASK if block.dropped is None else block.dropped
        found, *moments = kernels.sweep(
            scores, block.negate, block.mates, dropped, marks.centre,
            marks.grid.astype(scores.dtype), self.tally, thresholds, (rows, columns), self.room,
        )  # fmt: skip
        self.moments += moments
        for side, lines in zip(sides, (rows, columns), strict=True):
            if side is not None and len(self.thresholds):
                owner = side.ravel().astype(np.int64, copy=False)
                if in_lines:
                    kernels.add_by_owner(lines, owner, self.by_person)
                else:
                    kernels.count_by_owner(block.impostors, owner, self.thresholds, self.by_person)
        return self.room[0][:found], self.room[1][:found]

    def _mend_by_person(
        self, block: ComparisonBlock, positions: AnyArray, rough: FloatArray, exact: FloatArray
    ) -> None:
        """Correct the counts of rough scores that fell on the wrong side of a threshold."""
        for totals, threshold, swept in zip(
            self.by_person, self.thresholds, self.swept_at, strict=True
        ):
            reaches = exact >= threshold
            if len(wrong := np.flatnonzero(reaches != (rough >= swept))):
                for people in block.people_at(positions[wrong]):
                    np.add.at(totals, people, 2 * reaches[wrong] - 1)

    def result(self) -> Counts:
        marks = self.marks
        between, whole = marks.unpicked(self.tally >> 1)
        seen = np.flatnonzero(self.by_person[:1].any(axis=0))
        self._merge_ties()
        return Counts(
            self.between + between,
            Frequencies.joined([*self.inside, whole]),
            Frequencies(seen, self.by_person.take(seen, axis=1).T.copy()),
            self.listed,
            marks.centre,
            self.moments,
        )
