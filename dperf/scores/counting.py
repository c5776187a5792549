"""The second scan of verification: exact counts of the impostor scores, where they matter."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dperf._jit import read_only
from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.cluster import constant
from dperf.errors import DperfError
from dperf.scores import counting_kernels as kernels
from dperf.scores.comparison_block import ComparisonBlock, oriented
from dperf.scores.comparisons import Comparisons
from dperf.scores.joint_scan import scanned
from dperf.scores.marks import Marks
from dperf.scores.products import Products
from dperf.scores.searches import Searches
from dperf.scores.survey import bin_bounds
from dperf.summaries import Trials
from dperf.verification_summaries import Counts, Frequencies, Survey

MOST_DISTINCT_SCORES = 2**27
MOST_TALLIES = 2**25
_NO_MASK = np.empty((0, 0), bool)
_MOST_UNSORTED = 2**22  # scores in windows that a task holds before it merges their ties
_LEAST_ROUGH_SPREAD = 1e-3  # between the quartiles of cosines; under it, float32 would blur d'


def count(
    plan: Comparisons,
    survey: Survey,
    marks: FloatArray,
    *,
    windows: AnyArray | tuple[()] = (),
    listed: AnyArray | tuple[()] = (),
    thresholds: AnyArray | tuple[()] = (),
    searches: Searches | None = None,
) -> tuple[Counts, Trials | None]:
    """Count the impostors against sorted `marks`, and by person at `thresholds`, which are marks.

    `windows` and `listed` hold (low, high) pairs of marks. The scores in the first are kept as
    frequencies, and those in the second one by one, with their people. Any `searches` are
    summarised on the way.
    """
    if len(thresholds) * plan.people > MOST_TALLIES:
        raise DperfError(
            f"Intervals at {len(thresholds):,} thresholds for {plan.people:,} people are past the "
            f"limit of {MOST_TALLIES:,} counts. Ask for fewer, or pass confidence=None."
        )
    if plan.tolerance and _spread(survey.bins) < _LEAST_ROUGH_SPREAD:
        plan = replace(plan, tolerance=0.0)
    table = constant(Marks.of(marks, survey, windows, listed, tolerance=plan.tolerance))
    at = np.asarray(thresholds, marks.dtype)
    step = partial(_count, thresholds=at, people=plan.people)
    return scanned(plan, searches, step, _joined, table, label="Counting errors")


def _spread(bins: Frequencies) -> float:
    under, over = bin_bounds(bins.at_ranks(np.array([0.25, 0.75]) * bins.total))
    return float(over[1] - under[0])


def _joined(parts: Sequence[Counts]) -> Counts:
    counts = Counts.joined(parts)
    if len(counts.inside.values) > MOST_DISTINCT_SCORES:
        raise DperfError(
            f"More than {MOST_DISTINCT_SCORES:,} different scores agree with a threshold to four "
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
        if sum(map(len, self.unsorted)) > _MOST_UNSORTED:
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
