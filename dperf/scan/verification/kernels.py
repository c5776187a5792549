"""The Numba kernels of both passes. NaN is not a score, and is never counted.

Arrays that a kernel fills or adds to come last. The casts to small or unsigned integers are there
for speed: they let loops use vector instructions, and spare the test for a negative index.
"""

import numpy as np

from dperf._jit import kernel, summing_kernel
from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray

# The first pass

_MANTISSA_BITS = 23  # of a float32
BIN_SHIFT = 12
BINS = 2 ** (32 - BIN_SHIFT)
BINS_PER_OCTAVE = 2 ** (_MANTISSA_BITS - BIN_SHIFT)  # an octave is from x to 2x


@kernel
def add_to_bins(scores: FloatArray, counts: AnyArray, octave_is_used: BoolArray) -> None:
    """Add scores to a histogram that needs no range in advance: 2,048 bins to every octave.

    A score's *sort key* is its float32 bits, changed so that keys rise as scores do: a negative
    score has every bit flipped, and any other only its sign. Its bin is the key's first 20 bits.
    """
    as_float32 = np.empty(1, np.float32)
    bits = as_float32.view(np.int32)
    sign_bit = np.int32(-(2**31))
    for score in scores:
        if not np.isnan(score):
            as_float32[0] = score
            all_ones_if_negative = bits[0] >> 31
            key = np.uint32(bits[0] ^ (all_ones_if_negative | sign_bit))
            counts[key >> BIN_SHIFT] += 1
            octave_is_used[key >> _MANTISSA_BITS] = True


# The second pass, first stage: count every score in its cell. `lookup` explains the cells.

# The elements of a `grid`. It is an array, so that they have the precision of the scores.
ORIGIN = 0  # the lower edge of cell 0, in cell widths
SCALE = 1  # 1 / the width of a cell
WIDTH = 2  # the width of a cell, or NaN to use no exact cells
LAST_CELL = 3  # of the ordinary ones

_SEGMENT = 8192  # scores that stay in a near cache while several loops go over them
_PREVIEW = 128  # of those, enough to choose how to tally them all
_RARE = 8  # scores are rare if under one in so many: going to each is then quicker than a sweep
_LOWEST_BIT_OF_EACH_BYTE = np.uint64(0x0101010101010101)


@kernel
def count_block(
    scores: FloatArray,
    negate: bool,
    mates: IntArray,
    dropped: BoolArray,
    centre: float,
    grid: FloatArray,
    thresholds: FloatArray,
    tally: AnyArray,
    by_row: IntArray,
    by_column: IntArray,
    flagged_positions: AnyArray,
    flagged_scores: FloatArray,
) -> tuple[int, float, float]:
    """Count a block's impostors, reading each from memory once.

    Args:
        scores: 2-D, in the user's units.
        negate: Whether they are distances.
        mates: The flat positions of the mated pairs, rising. They are skipped.
        dropped: A mask of more scores to skip, or an empty array.
        centre: The value about which moments are summed.
        grid: See `find_cells`.
        thresholds: Where to count `by_row` and `by_column`.
        tally: For each cell, 2 x its count + 1 if it is flagged. So one access to memory both
            counts a score and tells whether it is flagged.
        by_row: Gains the scores that reach each threshold, over (thresholds, rows).
        by_column: The same, over (thresholds, columns).
        flagged_positions: Gets the flat position of each score in a flagged cell.
        flagged_scores: Gets those scores, oriented.

    Returns:
        The number of flagged scores, the sum of all the impostors' deviations from `centre`, and
        the sum of the squares of those.
    """
    height, width = scores.shape
    segment_buffer = np.empty(_SEGMENT, scores.dtype)
    high_buffer = np.empty(_SEGMENT, scores.dtype)
    every_place = np.arange(_SEGMENT).astype(np.uint32)
    place_scratch = np.empty(2 * _SEGMENT, np.uint32)
    cells = np.empty(_SEGMENT, np.uint32)
    flags = np.empty(_SEGMENT + 8, np.uint8)
    scratch = np.empty(2 * _SEGMENT, np.uint32)
    next_mate = np.searchsorted(mates, np.arange(height) * width)  # for each row
    floor = _inside_lowest_cell(grid)
    lowest_is_flagged = tally[0] & 1
    flagged = np.uint64(0)
    deviations = 0.0
    squares = 0.0

    # Rows are the inner loop, so that a segment's counts by column stay in cache.
    for start in range(0, width, _SEGMENT):
        stop = start + _SEGMENT
        for row in range(height):
            # Copy the segment, oriented, with NaN for all that is not an impostor.
            given = scores[row, start:stop]
            first_position = row * width + start
            segment = segment_buffer[: len(given)]
            for j in range(len(segment)):
                segment[j] = -given[j] if negate else given[j]
            if dropped.size:
                is_dropped = dropped[row, start:stop]
                for j in range(len(segment)):
                    segment[j] = np.nan if is_dropped[j] else segment[j]
            end_position = first_position + len(segment)
            while next_mate[row] < len(mates) and mates[next_mate[row]] < end_position:
                segment[mates[next_mate[row]] - first_position] = np.nan
                next_mate[row] += 1

            more_deviations, more_squares = _moments(segment, centre)
            deviations += more_deviations
            squares += more_squares

            # A good matcher's impostors are nearly all in the lowest cell, below every threshold.
            # Where many are, they are counted at once, and only the `high` ones are looked at.
            high = segment
            places = every_place
            low_in_preview = _flag_reaching(segment[:_PREVIEW], floor, flags)
            if 3 * low_in_preview > _PREVIEW and not lowest_is_flagged:
                tally[0] += 2 * _flag_reaching(segment, floor, flags)
                places = _flagged_indices(flags, len(segment), place_scratch)
                high = high_buffer[: len(places)]
                for k in range(len(high)):
                    high[k] = segment[places[k]]

            high_are_rare = _RARE * len(high) < len(segment)
            for index, threshold in enumerate(thresholds):
                columns = by_column[index, start:stop]
                if high_are_rare and threshold >= floor:
                    by_row[index, row] += _count_reaching_at(high, places, threshold, columns)
                else:
                    by_row[index, row] += _count_reaching(segment, threshold, columns)

            find_cells(high, grid, cells)
            for k in range(len(high)):
                flags[k] = _add_to_cell(tally, cells[k])
            for k in _flagged_indices(flags, len(high), scratch):
                flagged_positions[flagged] = first_position + places[k]
                flagged_scores[flagged] = high[k]
                flagged += np.uint64(1)
    return int(flagged), deviations, squares


@kernel
def find_cells(scores: FloatArray, grid: FloatArray, cells: AnyArray) -> None:
    """Put in `cells` the cell of each score.

    With n ordinary cells, that is floor(score x scale) - origin, clipped to between 0 and n - 1.
    It is n more for a score that is exactly the cell's lower edge, and 2n for NaN.
    """
    origin = grid[ORIGIN]
    scale = grid[SCALE]
    width = grid[WIDTH]
    last = grid[LAST_CELL]
    zero = last - last  # in the precision of the scores
    count = np.int32(last + 1)
    # Conditional expressions, unlike branches, compile to vector instructions.
    for j in range(len(scores)):
        place = np.floor(scores[j] * scale) - origin
        place = place if place > zero else zero
        place = place if place < last else last
        is_exact = (place + origin) * width == scores[j]
        cell = np.int32(place)
        cell = np.int32(cell + count) if is_exact else cell
        cells[j] = np.int32(2 * count) if np.isnan(scores[j]) else cell


@summing_kernel
def _moments(scores: FloatArray, centre: float) -> tuple[float, float]:
    """The sum of the deviations from `centre`, and the sum of their squares."""
    deviations = 0.0
    squares = 0.0
    for j in range(len(scores)):
        deviation = 0.0 if np.isnan(scores[j]) else scores[j] - centre
        deviations += deviation
        squares += deviation * deviation
    return deviations, squares


@kernel
def _count_reaching(scores: FloatArray, threshold: float, by_column: IntArray) -> int:
    """How many scores reach `threshold`. Each also adds 1 to its element of `by_column`."""
    count = np.int32(0)
    for j in range(len(scores)):
        reaches = np.int32(scores[j] >= threshold)
        by_column[j] += reaches
        count = np.int32(count + reaches)
    return int(count)


@kernel
def _count_reaching_at(
    scores: FloatArray, columns: AnyArray, threshold: float, by_column: IntArray
) -> int:
    """`_count_reaching`, for the scores of only some `columns`."""
    count = np.int32(0)
    for k in range(len(scores)):
        count = np.int32(count + (scores[k] >= threshold))
    if count:
        for k in range(len(scores)):
            by_column[columns[k]] += scores[k] >= threshold
    return int(count)


@kernel
def _inside_lowest_cell(grid: FloatArray) -> float:
    """The middle of cell 0, in the precision of the scores. All that is lower is in that cell."""
    middle = np.empty(1, grid.dtype)
    middle[0] = (grid[ORIGIN] + 0.5) / grid[SCALE]
    return middle[0]  # type: ignore[no-any-return]


@kernel
def _add_to_cell(tally: AnyArray, cell: int) -> np.uint8:
    """Count one score. Returns an odd number if the cell is flagged."""
    before = tally[cell]
    tally[cell] = before + np.uint32(2)
    return np.uint8(before)


@kernel
def _flag_reaching(scores: FloatArray, threshold: float, flags: AnyArray) -> int:
    """Set `flags` for the scores that reach `threshold`. Returns how many are below it."""
    below = np.int32(0)
    for j in range(len(scores)):
        flags[j] = scores[j] >= threshold
        below = np.int32(below + (scores[j] < threshold))
    return int(below)


@kernel
def _flagged_indices(flags: AnyArray, length: int, scratch: AnyArray) -> AnyArray:
    """`np.flatnonzero(flags[:length] & 1)`, as a view of `scratch`.

    It reads eight flags at a time, as one word. It has no branch to mispredict: it always writes
    an index, and moves on only if that one was wanted. With a plain loop in its place,
    `verification` takes up to a fifth longer.
    """
    flags[length : length + 8] = 0  # pads the last word
    words = flags.view(np.uint64)

    word_starts = scratch[_SEGMENT + 8 :]  # of the words that hold any flag
    flagged_words = np.uint64(0)
    for k in range((length + 7) // 8):
        word_starts[flagged_words] = 8 * k
        flagged_words += np.uint64((words[k] & _LOWEST_BIT_OF_EACH_BYTE) != 0)

    found = np.uint64(0)
    for k in range(flagged_words):
        start = np.uint64(word_starts[k])
        word = words[start >> np.uint64(3)]
        for byte in range(8):
            scratch[found] = start + np.uint64(byte)
            found += (word >> np.uint64(8 * byte)) & np.uint64(1)
    return scratch[:found]


# The second pass, second stage: find the bucket of each flagged score.


@kernel
def find_buckets(
    scores: FloatArray,
    grid: FloatArray,
    thresholds: FloatArray,
    thresholds_before: IntArray,
    buckets: AnyArray,
) -> None:
    """Put in `buckets` how many `thresholds` each score reaches.

    A score reaches the `thresholds_before` its cell, so the binary search is only of those in it.
    """
    cells = buckets  # each is overwritten once it has been read
    find_cells(scores, grid, cells)
    count = np.uint32(grid[LAST_CELL] + 1)
    for j in range(len(scores)):
        ordinary_cell = np.uint32(cells[j] - count) if cells[j] >= count else cells[j]
        reached = thresholds_before[ordinary_cell]
        undecided = thresholds_before[ordinary_cell + 1] - reached
        while undecided > 0:
            half = (undecided + 1) // 2
            reaches_half = thresholds[np.uint64(reached + half - 1)] <= scores[j]
            reached += half * reaches_half
            undecided -= half
        buckets[j] = reached


@kernel
def add_to_buckets(buckets: AnyArray, counts: AnyArray) -> IntArray:
    """Add 1 to the unsigned count of each of `buckets`. Returns those that wrapped round to 0."""
    wrapped = np.empty(len(buckets), np.int64)
    wraps = 0
    for bucket in buckets:
        counts[bucket] += 1
        if counts[bucket] == 0:
            wrapped[wraps] = bucket
            wraps += 1
    return wrapped[:wraps].copy()


# Counts by person, and joining the counts of tasks


@kernel
def add_lines_by_person(by_line: IntArray, person: IntArray, by_person: IntArray) -> None:
    """Add counts over (thresholds, rows or columns) to those over (thresholds, people)."""
    for index in range(len(by_line)):
        for line in range(len(person)):
            by_person[index, np.uint64(person[line])] += by_line[index, line]


@kernel
def count_by_person(
    scores: FloatArray, person: IntArray, thresholds: FloatArray, by_person: IntArray
) -> None:
    """Add each person's scores that reach each threshold to counts over (thresholds, people)."""
    for index, threshold in enumerate(thresholds):
        for j in range(len(scores)):
            by_person[index, np.uint64(person[j])] += scores[j] >= threshold


@kernel
def add_rows(values: AnyArray, counts: IntArray, all_values: AnyArray, totals: IntArray) -> None:
    """Add each value's row of `counts` to its row of `totals`. Both lists of values rise."""
    row = 0
    for i, value in enumerate(values):
        while all_values[row] < value:
            row += 1
        for column in range(counts.shape[1]):
            totals[row, column] += counts[i, column]
