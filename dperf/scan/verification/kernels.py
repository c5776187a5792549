"""Numba kernels that count impostor scores without sorting them. NaN is not a score."""

import numpy as np

from dperf._jit import kernel, summing_kernel
from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray

# A bin is the leading 20 bits of a score as a float32: 2,048 bins to each doubling, at any scale.
BIN_SHIFT = 12
BINS = 2 ** (32 - BIN_SHIFT)
BINS_A_DOUBLING = 2 ** (23 - BIN_SHIFT)
_RUN = 2048  # scores that stay in the nearest cache, for several passes of vector instructions
_GLANCE = 128  # of those, enough to choose a way to tally them all
_LOW_BITS = np.uint64(0x0101010101010101)


@kernel
def add_to_bins(scores: FloatArray, counts: AnyArray, doublings_used: BoolArray) -> None:
    rounded = np.empty(1, np.float32)
    bits = rounded.view(np.int32)
    for score in scores:
        if score == score:
            rounded[0] = score
            ordered = np.uint32(bits[0] ^ ((bits[0] >> 31) | np.int32(-(2**31))))
            counts[ordered >> BIN_SHIFT] += 1
            doublings_used[ordered >> 23] = True


@kernel
def cells_of(scores: FloatArray, grid: FloatArray, cells: AnyArray) -> None:
    """Even cells that never fall as the score rises. `grid` is (origin, scale, step, last cell).

    A score that is exactly (cell + origin) x step, as whole numbers are, goes to a second set of
    cells after the first, so that its value is known. NaN goes to the one cell after those.
    """
    origin, scale, step, last = grid[0], grid[1], grid[2], grid[3]
    first, size = last - last, np.int32(last + 1)
    for j in range(len(scores)):
        place = np.floor(scores[j] * scale) - origin
        place = place if place > first else first
        place = place if place < last else last
        cell = np.int32(place)
        cell = np.int32(cell + size) if (place + origin) * step == scores[j] else cell
        cells[j] = cell if scores[j] == scores[j] else np.int32(2 * size)


@summing_kernel
def _moments(scores: FloatArray, centre: float) -> tuple[float, float]:
    total = squares = 0.0
    for j in range(len(scores)):
        away = scores[j] - centre if scores[j] == scores[j] else 0.0
        total, squares = total + away, squares + away * away
    return total, squares


@kernel
def _count_reaching(scores: FloatArray, threshold: float, totals: IntArray) -> int:
    count = np.int32(0)
    for j in range(len(scores)):
        reached = np.int32(scores[j] >= threshold)
        totals[j] += reached
        count = np.int32(count + reached)
    return int(count)


@kernel
def _add_to_cell(tally: AnyArray, cell: int) -> np.uint8:
    """Returns an odd number if the cell's scores are to be picked."""
    so_far = tally[cell]
    tally[cell] = so_far + np.uint32(2)
    return np.uint8(so_far)


@kernel
def _flagged(flags: AnyArray, length: int, places: AnyArray) -> AnyArray:
    """Where the flags are odd, found eight at a time and with no branch to mispredict."""
    flags[length : length + 8] = 0
    eights, starts, kept, found = (
        flags.view(np.uint64),
        places[_RUN + 8 :],
        np.uint64(0),
        np.uint64(0),
    )
    for k in range((length + 7) // 8):
        starts[kept] = 8 * k
        kept += np.uint64((eights[k] & _LOW_BITS) != 0)
    for k in range(kept):
        start = np.uint64(starts[k])
        eight = eights[start >> np.uint64(3)]
        for j in range(8):
            places[found] = start + np.uint64(j)
            found += (eight >> np.uint64(8 * j)) & np.uint64(1)
    return places[:found]


@kernel
def _flag_others(cells: AnyArray, nan: np.uint32, flags: AnyArray) -> tuple[int, int]:
    """Count the lowest cell, and the others but NaN's, which are flagged."""
    lowest, others = np.int32(0), np.int32(0)
    for j in range(len(cells)):
        flags[j] = other = (cells[j] != 0) & (cells[j] != nan)
        lowest, others = np.int32(lowest + (cells[j] == 0)), np.int32(others + other)
    return int(lowest), int(others)


@kernel
def _tally(cells: AnyArray, tally: AnyArray, flags: AnyArray, places: AnyArray) -> None:
    """Add to the tally of each cell, and flag those to be picked."""
    nan, first = np.uint32(len(tally) - 1), cells[:_GLANCE]
    if 3 * _flag_others(first, nan, flags)[1] > 2 * len(first) or tally[0] & 1:
        for j in range(len(cells)):
            flags[j] = _add_to_cell(tally, cells[j])
        return
    # Additions to one cell wait for each other, and a good matcher's impostors are nearly all in
    # the lowest. So those are added at once.
    tally[0] += 2 * _flag_others(cells, nan, flags)[0]
    for j in _flagged(flags, len(cells), places):
        flags[j] = _add_to_cell(tally, cells[j])


@kernel
def sweep(
    scores: FloatArray,
    negate: bool,
    mates: IntArray,
    dropped: BoolArray,
    centre: float,
    grid: FloatArray,
    tally: AnyArray,
    thresholds: FloatArray,
    by_line: tuple[IntArray, IntArray],
    picked: tuple[AnyArray, FloatArray],
) -> tuple[int, float, float]:
    """Count a block's impostors in one read: all but the flat positions `mates` and the `dropped`.

    `tally` counts in twos, cell by cell. The scores of a cell whose tally is odd are `picked`, with
    their flat positions. `by_line` gains the scores that reach each threshold, over (thresholds,
    rows) and (thresholds, columns). Returns the number picked, and two moments about `centre`.
    """
    height, width = scores.shape
    space, cells = np.empty(_RUN, scores.dtype), np.empty(_RUN, np.uint32)
    flags, places = np.empty(_RUN + 8, np.uint8), np.empty(2 * _RUN, np.uint32)
    next_mate = np.searchsorted(mates, np.arange(height) * width)
    found, total, squares = np.uint64(0), 0.0, 0.0
    for start in range(0, width, _RUN):  # rows are inside, so that columns' counts stay in cache
        for i in range(height):
            given, first = scores[i, start : start + _RUN], i * width + start
            run = space[: len(given)]
            for j in range(len(run)):
                run[j] = -given[j] if negate else given[j]
            if dropped.size:
                mask = dropped[i, start : start + _RUN]
                for j in range(len(run)):
                    run[j] = np.nan if mask[j] else run[j]
            while next_mate[i] < len(mates) and mates[next_mate[i]] < first + len(run):
                run[mates[next_mate[i]] - first] = np.nan
                next_mate[i] += 1
            moments = _moments(run, centre)
            total, squares = total + moments[0], squares + moments[1]
            for t, threshold in enumerate(thresholds):
                columns = by_line[1][t, start : start + _RUN]
                by_line[0][t, i] += _count_reaching(run, threshold, columns)
            cells_of(run, grid, cells)
            _tally(cells[: len(run)], tally, flags, places)
            for j in _flagged(flags, len(run), places):
                picked[0][found], picked[1][found] = first + j, run[j]
                found += np.uint64(1)
    return int(found), total, squares


@kernel
def count_between_marks(
    scores: FloatArray,
    grid: FloatArray,
    marks: FloatArray,
    marks_before: IntArray,
    counts: IntArray,
    gaps: AnyArray,
) -> None:
    """Put in `gaps` how many marks each score reaches, and add to the `counts` of each number.

    `marks_before` holds, for each cell of the first set, how many marks lie in earlier ones.
    """
    cells_of(scores, grid, gaps)
    size = np.uint32(grid[3] + 1)
    for j in range(len(scores)):
        cell = np.uint32(gaps[j] - size) if gaps[j] >= size else gaps[j]
        reached = marks_before[cell]
        left = marks_before[cell + 1] - reached
        while left > 0:
            half = (left + 1) // 2
            reached += half * (marks[np.uint64(reached + half - 1)] <= scores[j])
            left -= half
        counts[np.uint64(reached)] += 1
        gaps[j] = reached


@kernel
def add_by_owner(lines: IntArray, owner: IntArray, totals: IntArray) -> None:
    """Add counts over (thresholds, lines) to those over (thresholds, people)."""
    for t in range(len(lines)):
        for j in range(len(owner)):
            totals[t, np.uint64(owner[j])] += lines[t, j]


@kernel
def count_by_owner(
    scores: FloatArray, owner: IntArray, thresholds: FloatArray, totals: IntArray
) -> None:
    """Add to the counts over (thresholds, people) each owner's scores that reach each threshold."""
    for t, threshold in enumerate(thresholds):
        for j in range(len(scores)):
            totals[t, np.uint64(owner[j])] += scores[j] >= threshold
