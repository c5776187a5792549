"""Numba kernels that pool the impostor scores of each trial's nearest neighbours.

No pool is ever built, since a trial's chance of success needs only three counts of it. The two
`count_pools` kernels return them over (pool sizes, 3 counts, trials from `start` to `stop`).

An index is cast to `np.uint64` in hot loops, which spares Numba its test for negative indices.
"""

from typing import NamedTuple

import numpy as np

from dperf._jit import kernel
from dperf._typing import FloatArray, IntArray

# The three counts.
_POOLED = 0  # the scores in the pool
_BEATEN_BY = 1  # those known to be at or above the genuine score
_UNKNOWN = 2  # those that may be too, but that the scan did not keep

_MAX_BISECTIONS = 60
_HASH_MULTIPLIER = 2654435761  # scatters consecutive numbers


class SortedTrials(NamedTuple):
    """Trials sorted by the first coordinate of their statistic. See `Trials` for the fields."""

    points: FloatArray  # the statistic, over (coordinates, trials)
    genuine: FloatArray
    best_impostor: FloatArray
    beaten_by: IntArray
    rivals: IntArray
    top: FloatArray  # too large to copy, so its rows keep their original order
    row_in_top: IntArray


@kernel
def _count_at_or_above(top: FloatArray, row: int, score: float) -> int:
    """How many scores of a row are at or above `score`, given that its first and best one is."""
    last = 0  # the last position known to be at or above it
    candidates = top.shape[1]
    if candidates > 4 and top[row, 4] < score:  # nearly always, which shortens the search
        candidates = 4
    while candidates > 1:
        half = candidates // 2
        last += half * (top[row, last + half] >= score)  # a binary search without branches
        candidates -= half
    return last + 1


# A statistic that is one number


@kernel
def _window_start(values: FloatArray, i: int, width: int) -> int:
    """Where the `width` sorted values nearest to value i start, by binary search.

    Of two values at the same distance, the one whose position is nearer to i is taken.
    """
    start = max(0, i + 1 - width)
    candidates = min(i, len(values) - width) - start + 1
    while candidates > 1:
        half = candidates // 2
        # Moving the window one step to the right trades one value for another.
        leaving = start + half - 1
        entering = leaving + width
        leaving_distance = values[i] - values[np.uint64(leaving)]
        entering_distance = values[np.uint64(entering)] - values[i]
        wins_tie = (entering_distance == leaving_distance) & (entering - i <= i - leaving)
        start += half * ((entering_distance < leaving_distance) | wins_tie)
        candidates -= half
    return start


@kernel
def count_pools_1d(trials: SortedTrials, pool_sizes: IntArray, start: int, stop: int) -> IntArray:
    """Count the pools of a statistic that is one number.

    A trial's neighbours are then a window of the sorted trials. `pool_sizes` ascend, so each window
    contains the last, and only the trials that it gains need counting.
    """
    values = trials.points[0]
    best_impostor = trials.best_impostor
    rivals = trials.rivals
    top = trials.top
    row_in_top = trials.row_in_top
    top_k = top.shape[1]
    most_rivals = rivals.max()
    rivals_before = np.zeros(len(rivals) + 1, np.int64)
    rivals_before[1:] = np.cumsum(rivals)

    counts = np.empty((len(pool_sizes), 3, stop - start), np.int64)
    for i in range(start, stop):
        genuine = trials.genuine[i]
        # The window [left, right) starts as the trial itself.
        left = i
        right = i + 1
        pooled = rivals[i]
        beaten_by = trials.beaten_by[i]
        unknown = 0
        for size_index in range(len(pool_sizes)):
            old_left = left
            old_right = right
            # Add the fewest trials that could fill the pool. If all are equally long, they do.
            while pooled < pool_sizes[size_index]:
                shortfall = pool_sizes[size_index] - pooled
                width = right - left + (shortfall + most_rivals - 1) // most_rivals
                left = _window_start(values, i, width)
                right = left + width
                pooled = rivals_before[right] - rivals_before[left]

            for gained_start, gained_stop in ((left, old_left), (old_right, right)):
                for j in range(np.uint64(gained_start), np.uint64(gained_stop)):
                    if best_impostor[j] >= genuine:
                        found = min(_count_at_or_above(top, row_in_top[j], genuine), rivals[j])
                        beaten_by += found
                        unknown += rivals[j] - top_k if found == top_k else 0

            counts[size_index, _POOLED, i - start] = pooled
            counts[size_index, _BEATEN_BY, i - start] = beaten_by
            counts[size_index, _UNKNOWN, i - start] = unknown
    return counts


# A statistic that is a vector. All distances and radii below are squared.


@kernel
def _find_in_ball(
    points: FloatArray, i: int, radius: float, members: IntArray, distances: FloatArray
) -> int:
    """Find the other trials within `radius` of trial i, and return how many there are.

    Their indices and distances are written to the start of `members` and `distances`.
    """
    # Only a slab of the sorted first coordinate can be near enough. It is widened for rounding.
    sorted_values = points[0]
    half_width = np.sqrt(radius) * (1 + 1e-9)
    first = np.searchsorted(sorted_values, sorted_values[i] - half_width)
    slab_size = np.searchsorted(sorted_values, sorted_values[i] + half_width, side="right") - first

    distances[:slab_size] = 0.0
    for axis in range(len(points)):
        slab = points[axis, first : first + slab_size]
        centre = points[axis, i]
        for j in range(slab_size):
            distances[j] += (slab[j] - centre) * (slab[j] - centre)
    distances[i - first] = np.nan  # a trial is not its own neighbour

    count = 0
    for j in range(slab_size):
        members[np.uint64(count)] = j  # the next one overwrites it, unless it is in the ball
        count += distances[j] <= radius
    for j in range(count):
        distances[j] = distances[members[j]]
        members[j] += first
    return count


@kernel
def _narrow_ball(
    distances: FloatArray, rivals: IntArray, radius: float, needed: int
) -> tuple[float, float, int]:
    """Bisect the radius of a ball whose members have at least `needed` scores between them.

    Returns:
        An inner radius whose members have too few scores, an outer one whose members have enough,
        and the scores within the inner one. Only one trial, or a tie, lies between the two.
    """
    inner = -1.0
    inner_members = 0
    inner_scores = 0
    outer = radius
    outer_members = len(distances)
    for _ in range(_MAX_BISECTIONS):
        middle = 0.5 * (max(inner, 0.0) + outer)
        if outer_members - inner_members <= 1 or middle <= inner:
            break
        members = 0
        scores = 0
        for j in range(len(distances)):
            inside = distances[j] <= middle
            scores += rivals[j] * inside
            members += inside
        if scores >= needed:
            outer = middle
            outer_members = members
        else:
            inner = middle
            inner_members = members
            inner_scores = scores
    return inner, outer, inner_scores


@kernel
def count_pools_nd(trials: SortedTrials, pool_sizes: IntArray, start: int, stop: int) -> IntArray:
    """Count the pools of a statistic that is a vector.

    A trial's neighbours are then a ball around it. The ball is grown until its members have enough
    scores, and then narrowed until they have just enough.
    """
    points = trials.points
    best_impostor = trials.best_impostor
    rivals = trials.rivals
    top = trials.top
    row_in_top = trials.row_in_top
    top_k = top.shape[1]
    mean_spacing = (points[0, -1] - points[0, 0]) / len(rivals)
    min_radius = max(mean_spacing**2, 1e-300)

    # The members of the current ball fill the start of these arrays.
    members = np.empty(len(rivals), np.int64)
    distances = np.empty(len(rivals))
    member_rivals = np.empty(len(rivals), np.int64)

    counts = np.empty((len(pool_sizes), 3, stop - start), np.int64)
    for size_index in range(len(pool_sizes)):
        radius = min_radius
        for i in range(start, stop):
            genuine = trials.genuine[i]
            needed = pool_sizes[size_index] - rivals[i]  # from its neighbours
            can_lose = trials.beaten_by[i] > 0

            # Grow the ball. The last trial's radius is a good first guess.
            radius = max(radius, min_radius)
            member_count = 0
            scores_in_ball = 0
            while scores_in_ball < needed:
                radius *= 2.0
                member_count = _find_in_ball(points, i, radius, members, distances)
                scores_in_ball = 0
                for j in range(member_count):
                    member_rivals[j] = rivals[members[j]]
                    scores_in_ball += member_rivals[j]
                    can_lose |= best_impostor[members[j]] >= genuine

            if not can_lose:
                # The mate wins in any pool from this ball, so the exact members do not matter.
                counts[size_index, _POOLED, i - start] = pool_sizes[size_index]
                counts[size_index, _BEATEN_BY, i - start] = 0
                counts[size_index, _UNKNOWN, i - start] = 0
                radius *= 0.7 * needed / max(scores_in_ball, 1)  # the next trial's first guess
                continue

            inner, radius, pooled = _narrow_ball(
                distances[:member_count], member_rivals, radius, needed
            )

            # Count all members within `inner`, and those on the edge until the pool is full. Each
            # trial starts at a different member, so that a tie does not always favour the same one.
            beaten_by = trials.beaten_by[i]
            unknown = 0
            offset = i * _HASH_MULTIPLIER % max(member_count, 1)
            for step in range(member_count):
                j = step + offset
                j -= member_count * (j >= member_count)
                is_inside = distances[j] <= inner
                joins_at_edge = (not is_inside) & (distances[j] <= radius) & (pooled < needed)
                pooled += member_rivals[j] * joins_at_edge
                if (best_impostor[members[j]] >= genuine) & (is_inside | joins_at_edge):
                    row = row_in_top[members[j]]
                    found = min(_count_at_or_above(top, row, genuine), member_rivals[j])
                    beaten_by += found
                    unknown += member_rivals[j] - top_k if found == top_k else 0

            counts[size_index, _POOLED, i - start] = pooled + rivals[i]
            counts[size_index, _BEATEN_BY, i - start] = beaten_by
            counts[size_index, _UNKNOWN, i - start] = unknown
    return counts
