"""Numba kernels that pool each trial's nearest neighbours.

Trials come sorted by the first coordinate of `points`; only `top` is in its own order, at `rows`.
Both kernels return counts over (pool sizes, 3, trials from `start` to `stop`): the scores held,
those known to reach the genuine score, and those that might but were too far down to be kept.
"""

import numpy as np

from dperf._jit import kernel
from dperf._typing import FloatArray, IntArray


@kernel
def _reaching(top: FloatArray, row: int, score: float) -> int:
    """How many of a row's scores reach `score`, given that its best does."""
    low, size = 0, top.shape[1]
    if size > 4 and top[row, 4] < score:  # nearly always
        size = 4
    while size > 1:
        half = size // 2
        low += half * (top[row, low + half] >= score)
        size -= half
    return low + 1


@kernel
def _window(line: FloatArray, i: int, width: int) -> int:
    """Where the `width` points nearest to point i start. Ties go to the nearer in order."""
    low = max(0, i + 1 - width)
    choices = min(i, len(line) - width) - low + 1
    while choices > 1:
        half = choices // 2
        leaves, enters = low + half - 1, low + half - 1 + width
        behind, ahead = line[i] - line[np.uint64(leaves)], line[np.uint64(enters)] - line[i]
        low += half * ((ahead < behind) | ((ahead == behind) & (enters - i <= i - leaves)))
        choices -= half
    return low


@kernel
def on_a_line(
    points: FloatArray,
    rows: IntArray,
    top: FloatArray,
    best: FloatArray,
    genuine: FloatArray,
    beaten_by: IntArray,
    rivals: IntArray,
    wanted: IntArray,
    start: int,
    stop: int,
) -> IntArray:
    """In one dimension the neighbours are a window, which grows with the rising sizes `wanted`."""
    counts = np.empty((len(wanted), 3, stop - start), np.int64)
    line, top_k, longest = points[0], top.shape[1], rivals.max()
    before = np.zeros(len(rows) + 1, np.int64)
    before[1:] = np.cumsum(rivals)
    for i in range(start, stop):
        score, left, right = genuine[i], i, i + 1
        held, beaten, unseen = rivals[i], beaten_by[i], 0
        for size in range(len(wanted)):
            seen = left, right
            while held < wanted[size]:  # once, if all trials have one length
                width = right - left + (wanted[size] - held + longest - 1) // longest
                left = _window(line, i, width)
                right = left + width
                held = before[right] - before[left]
            for first, last in ((left, seen[0]), (seen[1], right)):
                for j in range(np.uint64(first), np.uint64(last)):
                    if best[j] >= score:
                        found = min(_reaching(top, rows[j], score), rivals[j])
                        beaten += found
                        unseen += rivals[j] - top_k if found == top_k else 0
            counts[size, 0, i - start], counts[size, 1, i - start] = held, beaten
            counts[size, 2, i - start] = unseen
    return counts


@kernel
def _held_within(distances: FloatArray, rivals: IntArray, radius: float) -> tuple[int, int]:
    held = members = 0
    for j in range(len(distances)):
        inside = distances[j] <= radius
        held += rivals[j] * inside
        members += inside
    return held, members


@kernel
def in_space(
    points: FloatArray,
    rows: IntArray,
    top: FloatArray,
    best: FloatArray,
    genuine: FloatArray,
    beaten_by: IntArray,
    rivals: IntArray,
    wanted: IntArray,
    start: int,
    stop: int,
) -> IntArray:
    """Find a ball that holds enough, within a slab of the sorted coordinate, and bisect its radius.

    Distances and radii are squared.
    """
    counts = np.empty((len(wanted), 3, stop - start), np.int64)
    line, top_k = points[0], top.shape[1]
    slab, distances = np.empty(len(rows)), np.empty(len(rows))
    near, sizes = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    smallest = max(((line[-1] - line[0]) / len(rows)) ** 2, 1e-300)
    for size in range(len(wanted)):
        outer = smallest
        for i in range(start, stop):
            need, members, enough = wanted[size] - rivals[i], 0, wanted[size] <= rivals[i]
            outer = max(outer, smallest)  # the last trial's radius is a good first guess
            threatened = beaten_by[i] > 0
            while not enough:
                outer *= 2.0
                reach = np.sqrt(outer) * (1 + 1e-9)
                first = np.searchsorted(line, line[i] - reach)
                width = np.searchsorted(line, line[i] + reach, side="right") - first
                slab[:width] = 0.0
                for axis in range(len(points)):
                    along, here = points[axis, first : first + width], points[axis, i]
                    for j in range(width):
                        slab[j] += (along[j] - here) * (along[j] - here)
                slab[i - first], members = np.nan, 0
                for j in range(width):
                    near[np.uint64(members)] = j
                    members += slab[j] <= outer
                for j in range(members):
                    distances[j], sizes[j] = slab[near[j]], rivals[first + near[j]]
                    near[j] += first
                    threatened |= best[near[j]] >= genuine[i]
                enough = sizes[:members].sum() >= need
            if not threatened:  # unbeaten in any pool, so its exact members do not matter
                counts[size, :, i - start] = 0
                counts[size, 0, i - start] = wanted[size]
                outer *= 0.7 * need / max(sizes[:members].sum(), 1)
                continue
            # All within `inner` are too few. Stop when one trial, or a tie, lies out to `outer`.
            inner, inside, outside, held = -1.0, 0, members, 0
            for _ in range(60):
                middle = 0.5 * (max(inner, 0.0) + outer)
                if outside - inside <= 1 or middle <= inner:
                    break
                total, found = _held_within(distances[:members], sizes, middle)
                if total >= need:
                    outer, outside = middle, found
                else:
                    inner, inside, held = middle, found, total
            beaten, unseen, turn = beaten_by[i], 0, i * 2654435761 % max(members, 1)
            for step in range(members):  # each trial enters a tie at a place of its own
                j = step + turn - members * (step + turn >= members)
                on_edge = (distances[j] > inner) & (distances[j] <= outer) & (held < need)
                held += sizes[j] * on_edge
                if (best[near[j]] >= genuine[i]) & (on_edge | (distances[j] <= inner)):
                    found = min(_reaching(top, rows[near[j]], genuine[i]), sizes[j])
                    beaten += found
                    unseen += sizes[j] - top_k if found == top_k else 0
            counts[size, 0, i - start], counts[size, 1, i - start] = held + rivals[i], beaten
            counts[size, 2, i - start] = unseen
    return counts
