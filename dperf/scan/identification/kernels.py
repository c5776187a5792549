"""Numba kernels that turn comparisons into searches, and searches into summaries."""

import numpy as np

from dperf._jit import kernel, summing_kernel
from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray


@kernel
def _oriented(score: float, negate: bool) -> float:
    score = -score if negate else score
    return score if score == score else np.float32(-np.inf)  # type: ignore[return-value]


@kernel
def _orient(scores: FloatArray, negate: bool, out: FloatArray) -> None:
    for j in range(len(scores)):
        out[j] = _oriented(scores[j], negate)


@kernel
def drop_mates(
    scores: FloatArray, negate: bool, mate: IntArray, rivals: IntArray, impostors: FloatArray
) -> None:
    for i in range(len(scores)):
        _orient(scores[i, : mate[i]], negate, impostors[i, : mate[i]])
        _orient(scores[i, mate[i] + 1 : rivals[i] + 1], negate, impostors[i, mate[i] :])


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
    """Keep each person's best score, and pack the rivals to the left. `compared` may be empty."""
    row = np.empty(scores.shape[1], scores.dtype)
    for i in range(len(scores)):
        _orient(scores[i], negate, row)
        best = impostors[i]
        best[:] = np.nan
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
def group_pairs(
    scores: FloatArray,
    negate: bool,
    search: IntArray,
    reference: IntArray,
    rival: IntArray,
    genuine: FloatArray,
) -> tuple[FloatArray, IntArray, int]:
    """Each search's fused impostors end to end, where each ends, and a repeated row or -1.

    `rival` is the reference's person, or -1 for a mate.
    """
    ends = np.zeros(len(genuine) + 1, np.int64)
    for each in search:
        ends[each + 1] += 1
    ends = np.cumsum(ends)[:-1]
    order = np.empty(len(search), np.int64)
    for row, each in enumerate(search):
        order[ends[each]] = row
        ends[each] += 1
    oriented, impostors = np.empty_like(scores), np.empty_like(scores)
    _orient(scores, negate, oriented)
    seen_by, slot = np.full(reference.max() + 1, -1), np.full(rival.max() + 2, -1)
    start = count = 0
    for each in range(len(genuine)):
        first = count
        for row in order[start : ends[each]]:
            if seen_by[reference[row]] == each:
                return impostors, ends, row
            seen_by[reference[row]] = each
            if rival[row] < 0:
                genuine[each] = genuine[each] if genuine[each] > oriented[row] else oriented[row]
            elif slot[rival[row]] >= first:
                impostors[slot[rival[row]]] = max(impostors[slot[rival[row]]], oriented[row])
            else:
                impostors[count], slot[rival[row]] = oriented[row], count
                count += 1
        start, ends[each] = ends[each], count
    return impostors[:count], ends, -1


@kernel
def _sweep(run: FloatArray, negate: bool, genuine: float, best: FloatArray) -> tuple[int, int, int]:
    beaten = tied = failed = np.int32(0)
    for j in range(len(run)):
        score = _oriented(run[j], negate)
        beaten = np.int32(beaten + (score >= genuine))
        tied = np.int32(tied + (score == genuine))
        failed = np.int32(failed + (score == np.float32(-np.inf)))
        best[j] = score if score > best[j] else best[j]
    return int(beaten), int(tied), int(failed)


@kernel
def sweep_rows(
    scores: FloatArray,
    negate: bool,
    mate: IntArray,
    rivals: IntArray,
    genuine: FloatArray,
    lanes: FloatArray,
) -> IntArray:
    """For each search: the impostors at or above the genuine score, equal to it, and failed.

    Impostor j belongs to lane j mod the number of lanes, and `lanes` gets the best of each.
    """
    counts, width = np.zeros((3, len(scores)), np.int64), lanes.shape[1]
    for i in range(len(scores)):
        lanes[i], start = -np.inf, 0
        while start < rivals[i]:
            lane, skip = start % width, start >= mate[i]
            stop = min(start - lane + width, rivals[i] if skip else mate[i])
            run = scores[i, start + skip : stop + skip]
            found = _sweep(run, negate, genuine[i], lanes[i, lane:])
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
    width: int,
    out: FloatArray,
) -> None:
    """Put the impostors of each search's `chosen` lanes in `out`, over (searches, turns, lanes)."""
    for i in range(len(scores)):
        for turn in range(out.shape[1]):
            for k in range(chosen.shape[1]):
                j = turn * width + chosen[i, k]
                inside = j < rivals[i]
                out[i, turn, k] = (
                    _oriented(scores[i, j + (j >= mate[i])], negate) if inside else -np.inf
                )


@summing_kernel
def moments(impostors: FloatArray) -> FloatArray:
    """The mean and the sample standard deviation of each row's finite scores."""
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
        found[0, i], found[1, i] = mean, np.sqrt(squares / max(count - 1, 1.0))
    return found


@kernel
def _mix(state: np.uint64) -> np.uint64:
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
    first_search: int,
    wanted: BoolArray,
    keys: AnyArray,
    out: FloatArray,
) -> None:
    """For each draw, fill a row of `out` from each wanted search, without replacement (Floyd).

    `out` is ordered by draw and then by search. The random numbers depend on the draw's key and
    the search's number alone, so not on the blocks.
    """
    keep, step = out.shape[1], np.uint64(0x9E3779B97F4A7C15)
    place = np.cumsum(wanted.sum(axis=1)) - wanted.sum(axis=1)
    taken_by = np.full(scores.shape[1], -1, np.int32)
    for i in range(len(scores)):  # a row stays in cache for all its draws
        row, spare = scores[i], rivals[i] - keep
        for draw in range(len(keys)):
            if wanted[draw, i]:
                state = _mix(keys[draw] + step * np.uint64(first_search + i))
                kept, mark = out[place[draw]], place[draw]
                for k in range(keep):
                    state += step
                    pick = np.int64((_mix(state) >> np.uint64(28)) * np.uint64(spare + k + 1) >> 36)
                    if taken_by[pick] == mark:
                        pick = spare + k
                    taken_by[pick] = mark
                    kept[k] = _oriented(row[pick + (pick >= mate[i])], negate)
                place[draw] += 1
