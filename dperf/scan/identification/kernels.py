"""Numba kernels that turn comparisons into searches, and searches into summaries.

An oriented score is negated if it is a distance, and -inf if the comparison failed. The arguments
`scores`, `negate`, `mate` and `rivals` are those of a `SearchBlock`: impostor j of search i is in
column j before mate[i], and in column j + 1 from there on.
"""

import numpy as np

from dperf._jit import kernel, summing_kernel
from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray

_SPLITMIX_STEP = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _oriented(score: float, negate: bool) -> float:
    score = -score if negate else score
    return np.float32(-np.inf) if np.isnan(score) else score  # type: ignore[return-value]


@kernel
def orient(scores: FloatArray, negate: bool, out: FloatArray) -> None:
    """Fill `out` with the oriented scores of one row."""
    for j in range(len(scores)):
        out[j] = _oriented(scores[j], negate)


@kernel
def drop_mates(
    scores: FloatArray, negate: bool, mate: IntArray, rivals: IntArray, impostors: FloatArray
) -> None:
    """Start each row of `impostors` with that search's oriented impostor scores."""
    for i in range(len(scores)):
        orient(scores[i, : mate[i]], negate, impostors[i, : mate[i]])
        orient(scores[i, mate[i] + 1 : rivals[i] + 1], negate, impostors[i, mate[i] :])


@kernel
def fuse_rows(
    scores: FloatArray,
    negate: bool,
    compared: BoolArray,
    own_column: IntArray,
    probe_person: IntArray,
    reference_person: IntArray,
    genuine: FloatArray,
    impostors: FloatArray,
    rivals: IntArray,
) -> None:
    """Fill `genuine`, `impostors` and `rivals` from each person's best score in rows of a matrix.

    The impostors are packed to the left. An empty `compared` means that every pair was.
    """
    row = np.empty(scores.shape[1], scores.dtype)
    for i in range(len(scores)):
        orient(scores[i], negate, row)
        best = impostors[i]
        best[:] = np.nan  # for a person who was never compared
        for j in range(len(row)):
            if j != own_column[i] and (compared.size == 0 or compared[i, j]):
                so_far = best[reference_person[j]]
                best[reference_person[j]] = so_far if so_far > row[j] else row[j]
        count = 0
        for person in range(len(best)):
            if person == probe_person[i]:
                genuine[i] = best[person]
            elif not np.isnan(best[person]):
                best[count] = best[person]
                count += 1
        best[count:] = -np.inf
        rivals[i] = count


@kernel
def _sort_by_search(search: IntArray, searches: int) -> tuple[IntArray, IntArray]:
    """A stable counting sort: the rows in order of their search, and where each search ends."""
    sizes = np.zeros(searches + 1, np.int64)
    for each in search:
        sizes[each + 1] += 1
    next_place = np.cumsum(sizes)[:-1]
    order = np.empty(len(search), np.int64)
    for row, each in enumerate(search):
        order[next_place[each]] = row
        next_place[each] += 1
    return order, next_place


@kernel
def group_pairs(
    scores: FloatArray,
    negate: bool,
    search: IntArray,
    reference: IntArray,
    rival: IntArray,
    genuine: FloatArray,
) -> tuple[FloatArray, IntArray, int]:
    """Gather a list of pairs into searches, and keep each person's best score.

    Args:
        scores: One for each pair.
        negate: Whether they are distances.
        search: The search of each pair.
        reference: Its reference sample.
        rival: Its reference's person, or -1 for the mate.
        genuine: NaN for each search, to be filled in.

    Returns:
        The impostor scores of all searches end to end; where each search ends; and -1. If a pair
        repeats an earlier one, its row is in the place of the -1, and the rest means nothing.
    """
    order, row_ends = _sort_by_search(search, len(genuine))
    oriented = np.empty_like(scores)
    orient(scores, negate, oriented)
    impostors = np.empty_like(scores)
    impostor_ends = np.empty_like(row_ends)
    last_search_of = np.full(reference.max() + 1, -1)  # by reference sample
    last_place_of = np.full(rival.max() + 2, -1)  # in `impostors`, by person
    row_start = 0
    count = 0
    for each in range(len(genuine)):
        first_place = count
        for row in order[row_start : row_ends[each]]:
            if last_search_of[reference[row]] == each:
                return impostors, impostor_ends, row
            last_search_of[reference[row]] = each
            score = oriented[row]
            person = rival[row]
            if person < 0:
                genuine[each] = genuine[each] if genuine[each] > score else score
            elif last_place_of[person] >= first_place:
                place = last_place_of[person]
                impostors[place] = max(impostors[place], score)
            else:
                impostors[count] = score
                last_place_of[person] = count
                count += 1
        row_start = row_ends[each]
        impostor_ends[each] = count
    return impostors[:count], impostor_ends, -1


@kernel
def _scan_run(
    run: FloatArray, negate: bool, genuine: float, best: FloatArray
) -> tuple[int, int, int]:
    # 32-bit counts fit as many to a vector instruction as the scores do.
    beaten_by = tied_with = failed = np.int32(0)
    for j in range(len(run)):
        score = _oriented(run[j], negate)
        beaten_by = np.int32(beaten_by + (score >= genuine))
        tied_with = np.int32(tied_with + (score == genuine))
        failed = np.int32(failed + (score == np.float32(-np.inf)))
        best[j] = score if score > best[j] else best[j]
    return int(beaten_by), int(tied_with), int(failed)


@kernel
def scan_rows(
    scores: FloatArray,
    negate: bool,
    mate: IntArray,
    rivals: IntArray,
    genuine: FloatArray,
    lane_best: FloatArray,
) -> IntArray:
    """Three rows of counts: each search's impostors at or above the genuine score, equal, failed.

    Impostor j belongs to lane j mod the number of lanes, and `lane_best` gets the best of each.
    """
    counts = np.zeros((3, len(scores)), np.int64)
    lanes = lane_best.shape[1]
    for i in range(len(scores)):
        lane_best[i] = -np.inf
        start = 0
        while start < rivals[i]:
            # A run of impostors ends with the last lane, at the mate, or with the row.
            lane = start % lanes
            past_mate = start >= mate[i]
            stop = min(start - lane + lanes, rivals[i] if past_mate else mate[i])
            run = scores[i, start + past_mate : stop + past_mate]
            found = _scan_run(run, negate, genuine[i], lane_best[i, lane:])
            for kind in range(3):
                counts[kind, i] += found[kind]
            start = stop
    return counts


@kernel
def gather_lanes(
    scores: FloatArray,
    negate: bool,
    mate: IntArray,
    rivals: IntArray,
    chosen: IntArray,
    lanes: int,
    out: FloatArray,
) -> None:
    """Put the impostors of each search's `chosen` lanes in `out`: (search, place in lane, lane)."""
    for i in range(len(scores)):
        for place in range(out.shape[1]):
            for k in range(chosen.shape[1]):
                j = place * lanes + chosen[i, k]
                if j < rivals[i]:
                    out[i, place, k] = _oriented(scores[i, j + (j >= mate[i])], negate)
                else:
                    out[i, place, k] = -np.inf


@summing_kernel
def moments(impostors: FloatArray) -> FloatArray:
    """Two rows: the mean and the sample standard deviation of each search's finite scores."""
    found = np.empty((2, len(impostors)))
    for i in range(len(impostors)):
        row = impostors[i]
        count = total = squares = 0.0
        for j in range(len(row)):
            count += 1.0 if row[j] > -np.inf else 0.0
            total += row[j] if row[j] > -np.inf else 0.0
        mean = total / count
        for j in range(len(row)):
            squares += (row[j] - mean) * (row[j] - mean) if row[j] > -np.inf else 0.0
        found[0, i] = mean
        found[1, i] = np.sqrt(squares / max(count - 1, 1.0))
    return found


@kernel
def _splitmix(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def draw_impostors(
    scores: FloatArray,
    negate: bool,
    mate: IntArray,
    rivals: IntArray,
    search_numbers: IntArray,
    wanted: BoolArray,
    seeds: AnyArray,
    out: FloatArray,
) -> None:
    """For each draw, fill a row of `out` from each wanted search, without replacement.

    `out` is ordered by draw and then by search. The random numbers depend on the draw's seed and
    the search's number alone, so not on the blocks.

    This is Floyd's algorithm. To choose k of n, for each `last` from n - k to n - 1, pick one of
    0 to `last`, or `last` itself if that one is taken.
    """
    keep = out.shape[1]
    searches_in_draw = wanted.sum(axis=1)
    next_out_row = np.cumsum(searches_in_draw) - searches_in_draw
    taken_for = np.full(scores.shape[1], -1, np.int32)  # a row of `out`, so it needs no clearing
    for i in range(len(scores)):  # a row stays in cache for all its draws
        row = scores[i]
        left_out = rivals[i] - keep
        for draw in range(len(seeds)):
            if not wanted[draw, i]:
                continue
            state = _splitmix(seeds[draw] + _SPLITMIX_STEP * np.uint64(search_numbers[i]))
            out_row = next_out_row[draw]
            kept = out[out_row]
            for k in range(keep):
                state += _SPLITMIX_STEP
                last = left_out + k
                random_36_bits = _splitmix(state) >> np.uint64(28)
                pick = np.int64(random_36_bits * np.uint64(last + 1) >> 36)
                if taken_for[pick] == out_row:
                    pick = last
                taken_for[pick] = out_row
                kept[k] = _oriented(row[pick + (pick >= mate[i])], negate)
            next_out_row[draw] += 1
