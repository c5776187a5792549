"""The second pass: exact counts of the impostor scores, and the few scores that must be kept.

Each block goes through two stages. `kernels.count_block` counts every score in its cell of the
grid (see `lookup`), and hands back those of the flagged cells. Only these are then searched for
their bucket, and kept if that bucket is in a window or a recorded range.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from dperf._jit import read_only
from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.cluster import constant
from dperf.errors import DperfError
from dperf.messages import scan as messages
from dperf.scan.embeddings.products import Products
from dperf.scan.orientation import oriented
from dperf.scan.verification import kernels
from dperf.scan.verification.blocks import ComparisonBlock, Comparisons
from dperf.scan.verification.first_pass import bin_bounds
from dperf.scan.verification.lookup import BucketLookup
from dperf.scan.verification.memory import release_freed_memory
from dperf.scan.verification.summary import (
    BucketCounts,
    FirstPass,
    Frequencies,
    ImpostorRecords,
    SecondPass,
)

MAX_DISTINCT_SCORES = 2**27  # inside the windows
MAX_PERSON_COUNTS = 2**25  # people times person thresholds
_MAX_UNSORTED = 2**22  # scores in windows that a task holds before it merges their ties
_MAX_TALLIED = 2**31 - 1  # scores that one cell of a tally can count
_MIN_BUCKETS_TO_NARROW = 2**20
_MIN_BUCKETS_PER_WRAP = 16  # a count that wraps round takes 16 bytes more
_MIN_SPREAD_TO_PREFILTER = 1e-3  # interquartile range of cosines; under it, float32 would blur d'

_NO_RANGES = np.empty((0, 2))
_NO_THRESHOLDS = np.empty(0)
_NO_MASK = np.empty((0, 0), bool)


def second_pass(
    plan: Comparisons,
    first: FirstPass,
    thresholds: FloatArray,
    *,
    windows: FloatArray = _NO_RANGES,
    recorded_ranges: FloatArray = _NO_RANGES,
    person_thresholds: FloatArray = _NO_THRESHOLDS,
) -> SecondPass:
    """Run the second pass.

    A range includes its low end and not its high end. Every finite end of a range, and every finite
    person threshold, must be one of `thresholds`.

    Args:
        plan: How to read the scores.
        first: The first pass, whose histogram places the grid.
        thresholds: Sorted, distinct, and in the scores' precision. They define the buckets.
        windows: Rows of (low, high). The scores in them are kept as a frequency table.
        recorded_ranges: Rows of (low, high). The scores in them are kept with their people.
        person_thresholds: Where to count the scores of each person, the lowest first.

    Raises:
        DperfError: If the counts by person, or the scores in the windows, would fill memory.
    """
    if len(person_thresholds) * plan.people > MAX_PERSON_COUNTS:
        raise DperfError(
            messages.TOO_MANY_PERSON_COUNTS(
                thresholds=len(person_thresholds), people=plan.people, limit=MAX_PERSON_COUNTS
            )
        )
    tolerance = plan.tolerance
    if tolerance and _interquartile_range(first.impostor_bins) < _MIN_SPREAD_TO_PREFILTER:
        tolerance = 0.0
    lookup = BucketLookup.of(
        thresholds,
        first.impostor_bins,
        windows=windows,
        recorded_ranges=recorded_ranges,
        tolerance=tolerance,
    )
    count = partial(
        _count_run,
        person_thresholds=np.asarray(person_thresholds, thresholds.dtype),
        people=plan.people,
        count_type=_count_type(len(thresholds), first.impostor_attempts),
    )
    reduce: Callable[..., SecondPass] = plan.reduce
    if plan.search_scan is not None:
        reduce = partial(plan.search_scan.reduce_beside, plan)
    second = reduce(count, constant(lookup), join=_join_within_limit, label="Counting errors")
    release_freed_memory(len(first.genuine))
    return second


def _count_type(buckets: int, impostors: int) -> type[np.integer]:
    """The narrowest type in which few of the buckets' counts can wrap round."""
    if buckets >= _MIN_BUCKETS_TO_NARROW:
        for narrow in (np.uint8, np.uint16):
            most_wraps = impostors >> np.iinfo(narrow).bits
            if most_wraps * _MIN_BUCKETS_PER_WRAP <= buckets:
                return narrow
    return np.uint32


def _interquartile_range(bins: Frequencies) -> float:
    bottoms, tops = bin_bounds(bins.at_ranks(np.array([0.25, 0.75]) * bins.total))
    return float(tops[1] - bottoms[0])


def _join_within_limit(parts: Sequence[SecondPass]) -> SecondPass:
    joined = SecondPass.joined(parts)
    if len(joined.window_scores.values) > MAX_DISTINCT_SCORES:
        raise DperfError(messages.SCORES_TOO_CROWDED(limit=MAX_DISTINCT_SCORES))
    return joined


def _count_run(
    blocks: Iterable[ComparisonBlock],
    lookup: BucketLookup,
    *,
    person_thresholds: FloatArray,
    people: int,
    count_type: type[np.integer],
) -> SecondPass:
    """One task's share."""
    counter = _ImpostorCounter(lookup, person_thresholds, people, count_type)
    for block in blocks:
        counter.add(block)
    return counter.result()


class _ImpostorCounter:
    """The running counts of one task."""

    def __init__(
        self,
        lookup: BucketLookup,
        person_thresholds: FloatArray,
        people: int,
        count_type: type[np.integer],
    ) -> None:
        self.lookup = lookup
        self.person_thresholds = person_thresholds
        # The first stage compares in the precision of the scores that it reads.
        dtype = np.dtype(np.float32) if lookup.tolerance else person_thresholds.dtype
        with np.errstate(over="ignore"):
            self.first_stage_thresholds = person_thresholds.astype(dtype)

        self.tally = lookup.is_flagged.astype(np.uint32)  # by cell: 2 x count + flag
        self.tallied = 0  # scores
        self.bucket_counts = np.zeros(len(lookup.thresholds) + 1, count_type)  # of flagged cells
        self.wrapped_buckets: list[IntArray] = []
        self.unflagged_counts: list[Frequencies] = []  # by bucket
        self.by_person = np.zeros((len(person_thresholds), people), np.int64)
        self.moments = np.zeros(2)
        self.records: list[ImpostorRecords] = []
        self.window_tables: list[Frequencies] = []
        self.unsorted_window_scores: list[FloatArray] = []
        # Where the first stage puts the flagged scores. Every block reuses them.
        self.position_buffer = np.empty(0, np.uint32)
        self.score_buffer: FloatArray = np.empty(0, dtype)

    def add(self, block: ComparisonBlock) -> None:
        """Count the impostors of one more block."""
        if not block.impostor_attempts:  # as in half the blocks of one set against itself
            return
        if self.tallied + block.size > _MAX_TALLIED:
            self._empty_tally()
        self.tallied += block.size
        positions, scores = self._count_in_cells(block)
        if self.lookup.tolerance:
            approximate = scores
            scores = oriented(block.scores.take(positions), block.negate)
            self._correct_person_counts(block, positions, approximate, scores)
        self._count_flagged(block, positions, scores)

    def result(self) -> SecondPass:
        """The counts of all the blocks that were added."""
        self._empty_tally()
        self._tabulate_window_scores()
        people_seen = np.flatnonzero(self.by_person[:1].any(axis=0))
        return SecondPass(
            bucket_counts=BucketCounts.of(
                self.bucket_counts, self.wrapped_buckets, self.unflagged_counts
            ),
            window_scores=Frequencies.joined(self.window_tables),
            by_person=Frequencies(people_seen, self.by_person.take(people_seen, axis=1).T.copy()),
            records=self.records,
            centre=self.lookup.centre,
            moments=self.moments,
        )

    def _empty_tally(self) -> None:
        """Move the counts of the unflagged cells to their buckets and windows."""
        bucket_counts, window_scores = self.lookup.from_unflagged_cells(self.tally >> 1)
        self.unflagged_counts.append(bucket_counts)
        self.window_tables.append(window_scores)
        self.tally &= 1
        self.tallied = 0

    def _count_in_cells(self, block: ComparisonBlock) -> tuple[AnyArray, FloatArray]:
        """The first stage. Returns the positions and the scores that fell in flagged cells."""
        if self.lookup.tolerance and isinstance(block.scores, Products):
            scores = read_only(block.scores.float32_cosines)
        else:
            scores = read_only(block.scores)
        if len(self.position_buffer) < block.size:
            self.position_buffer = np.empty(block.size, np.uint32)
            self.score_buffer = np.empty(block.size, scores.dtype)

        # In a matrix or trials a whole row or column is one person's, so the kernel's counts by
        # row and column give those by person. In a table every score has its own people.
        people_own_lines = block.probe_person is not None and block.probe_person.shape[1] == 1
        thresholds = self.first_stage_thresholds
        if not people_own_lines:
            thresholds = thresholds[:0]
        height, width = scores.shape
        by_row = np.zeros((len(thresholds), height), np.int32)
        # A wide block has few rows. Its counts then fit in bytes, which stay in cache.
        by_column = np.zeros((len(thresholds), width), np.uint8 if height < 2**8 else np.int32)

        flagged, deviations, squares = kernels.count_block(
            scores=scores,
            negate=block.negate,
            mates=block.mates,
            dropped=_NO_MASK if block.dropped is None else block.dropped,
            centre=self.lookup.centre,
            grid=self.lookup.grid.astype(scores.dtype),
            thresholds=thresholds,
            tally=self.tally,
            by_row=by_row,
            by_column=by_column,
            flagged_positions=self.position_buffer,
            flagged_scores=self.score_buffer,
        )
        self.moments += (deviations, squares)

        for side, by_line in [(block.probe_person, by_row), (block.reference_person, by_column)]:
            if side is None or not len(self.person_thresholds):
                continue
            person = side.ravel().astype(np.int64, copy=False)
            if people_own_lines:
                kernels.add_lines_by_person(by_line, person, self.by_person)
            else:
                kernels.count_by_person(
                    block.impostors, person, self.person_thresholds, self.by_person
                )
        return self.position_buffer[:flagged], self.score_buffer[:flagged]

    def _correct_person_counts(
        self,
        block: ComparisonBlock,
        positions: AnyArray,
        approximate: FloatArray,
        exact: FloatArray,
    ) -> None:
        """Mend the counts of pre-filtered scores that fell on the wrong side of a threshold."""
        for index, threshold in enumerate(self.person_thresholds):
            reaches = exact >= threshold
            was_counted = approximate >= self.first_stage_thresholds[index]
            wrong = np.flatnonzero(reaches != was_counted)
            if len(wrong):
                correction = np.where(reaches[wrong], 1, -1)
                for people in block.people_at(positions[wrong]):
                    np.add.at(self.by_person[index], people, correction)

    def _count_flagged(
        self, block: ComparisonBlock, positions: AnyArray, scores: FloatArray
    ) -> None:
        """The second stage: count each score in its bucket, and keep those that are wanted."""
        lookup = self.lookup
        buckets: IntArray = np.empty(len(scores), np.uint32)
        kernels.find_buckets(
            scores=scores,
            grid=lookup.grid,
            thresholds=lookup.thresholds,
            thresholds_before=lookup.thresholds_before,
            buckets=buckets,
        )
        self.wrapped_buckets.append(kernels.add_to_buckets(buckets, self.bucket_counts))
        self.unsorted_window_scores.append(scores.compress(lookup.in_window.take(buckets)))
        if sum(map(len, self.unsorted_window_scores)) > _MAX_UNSORTED:
            self._tabulate_window_scores()
        if lookup.records_any:
            recorded = np.flatnonzero(lookup.is_recorded.take(buckets))
            people = np.array(block.people_at(positions.take(recorded)), np.int32)
            self.records.append(ImpostorRecords(people, scores.take(recorded)))

    def _tabulate_window_scores(self) -> None:
        """Turn the unsorted scores into a frequency table, in which ties take no room."""
        if self.unsorted_window_scores:
            scores = np.concatenate(self.unsorted_window_scores)
            self.window_tables.append(Frequencies.of(scores + 0))  # + 0 turns -0.0 into 0.0
            self.unsorted_window_scores = []
