"""Numba kernels for the exact scores of embeddings.

`search_tile` serves `dperf.scan.embeddings`. It is here because it calls the kernel for one exact
score, and Numba's cache misses edits in other files.
"""

import math

import numpy as np

from dperf._jit import kernel, summing_kernel
from dperf._typing import FloatArray, IntArray

COSINE, DOT, EUCLIDEAN = range(3)  # in the order of `vectors.METRICS`
RoundedVectors = tuple[FloatArray, FloatArray]  # the vectors, and the squares of their lengths
_BITS = 26
_RUN = 64  # scores that are passed over together, with vector instructions


@summing_kernel
def _dot(first: FloatArray, second: FloatArray) -> float:
    total = 0.0
    for k in range(len(first)):
        total += np.float64(first[k]) * np.float64(second[k])
    return total


@kernel
def round_vectors(vectors: FloatArray, rounded: FloatArray, squares: FloatArray) -> None:
    """Round each vector to whole steps, of which its length has under 2^26.5."""
    for i in range(len(vectors)):
        vector = vectors[i]
        out = rounded[i]
        # 0.75 keeps unit vectors away from a boundary, where the last bit would choose the step.
        length = 0.75 * math.sqrt(_dot(vector, vector))
        step = math.ldexp(1.0, math.frexp(length)[1] - _BITS) if length < np.inf else np.nan
        inverse = 1 / step
        for k in range(len(vector)):
            out[k] = np.rint(vector[k] * inverse) * step
        squares[i] = _dot(out, out)


@kernel
def _score(dot: float, probe_square: float, reference_square: float, metric: int) -> float:
    if metric == COSINE:
        return dot / math.sqrt(probe_square * reference_square)
    if metric == EUCLIDEAN:
        square = (probe_square + reference_square) - 2 * dot
        return 0.0 if square < 0 else math.sqrt(square)
    return dot


@kernel
def dots_to_scores(
    dots: FloatArray, probe_squares: FloatArray, reference_squares: FloatArray, metric: int
) -> None:
    """Turn a matrix of dot products into scores, in place."""
    for i in range(len(dots)):
        row = dots[i]
        for j in range(len(row)):
            row[j] = _score(row[j], probe_squares[i], reference_squares[j], metric)


@kernel
def _exact_score(
    probes: RoundedVectors, i: int, references: RoundedVectors, j: int, metric: int
) -> float:
    dot = _dot(probes[0][i], references[0][j])
    return _score(dot, probes[1][i], references[1][j], metric)


@kernel
def scores_at(
    probes: RoundedVectors,
    references: RoundedVectors,
    metric: int,
    positions: IntArray,
    scores: FloatArray,
) -> None:
    """Fill `scores` from flat positions in the matrix of all probes against all references."""
    for n, position in enumerate(positions):
        i, j = divmod(position, len(references[1]))
        scores[n] = _exact_score(probes, i, references, j, metric)


@kernel
def _on_product_scale(score: float, probe_square: float, metric: int) -> float:
    """Where a score lies on the scale of the float32 product. See `float32_vectors`."""
    return probe_square - score * score if metric == EUCLIDEAN else score


@kernel
def _replace_least(heap: FloatArray, score: float) -> None:
    """Put `score` in the place of the root of a binary min-heap."""
    parent = 0
    child = 1
    while child < len(heap):
        if child + 1 < len(heap):
            child += heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[parent] = heap[child]
        parent = child
        child = 2 * child + 1
    heap[parent] = score


@kernel
def _best_of_each_person(row: FloatArray, bounds: IntArray, best: FloatArray) -> FloatArray:
    """It is NaN if any of the person's scores is, so that they are all computed exactly."""
    for person in range(len(best)):
        highest = np.float32(-np.inf)
        total = np.float32(0)  # carries a NaN, without a branch in the loop
        for j in range(np.uint64(bounds[person]), np.uint64(bounds[person + 1])):
            highest = max(highest, row[j])
            total = total + row[j]
        best[person] = total if np.isnan(total) else highest
    return best


@kernel
def search_tile(
    approximate: FloatArray,
    tolerance: FloatArray,
    probes: RoundedVectors,
    references: RoundedVectors,
    metric: int,
    bounds: IntArray,
    genuine: FloatArray,
    mate: IntArray,
    heaps: FloatArray,
    counts: IntArray,
) -> None:
    """Add a tile of references to each search's best impostors and to its counts.

    Only the scores that may be near the genuine score, or among the best, are computed exactly.

    Args:
        approximate: The float32 product of the probes and the references. It is overwritten.
        tolerance: For each probe, the most by which its row of `approximate` may be off.
        probes: The exact vectors of the rows.
        references: The exact vectors of the columns.
        metric: COSINE, DOT or EUCLIDEAN.
        bounds: Person p of the tile has the columns from bounds[p] up to bounds[p + 1].
        genuine: Each search's genuine score, negated if it is a distance.
        mate: Each search's own person, which may lie outside the tile.
        heaps: A min-heap of each search's best impostors so far, to be updated.
        counts: Three rows to be updated: impostors at or above the genuine score, equal, failed.
    """
    beaten_by, tied_with, failed = counts[0], counts[1], counts[2]
    fused = np.empty(len(bounds) - 1, approximate.dtype)
    for i in range(len(approximate)):
        row = approximate[i]
        heap = heaps[i]
        square = probes[1][i]
        genuine_score = genuine[i]
        if len(fused) < len(row):
            row = _best_of_each_person(row, bounds, fused)
        if 0 <= mate[i] < len(row):
            row[mate[i]] = -np.inf

        # From `low` to `high`, a score may be on either side of the genuine score.
        level = _on_product_scale(genuine_score, square, metric)
        low = np.float32(level - tolerance[i])
        high = np.float32(level + tolerance[i])
        # Below `floor`, it cannot enter the heap.
        floor = np.float32(_on_product_scale(heap[0], square, metric) - tolerance[i])

        for start in range(0, len(row), _RUN):
            run = row[start : start + _RUN]
            surely_above = np.int32(0)
            in_doubt = np.int32(0)
            for j in range(len(run)):
                near_genuine = (run[j] >= low) & (run[j] <= high)
                may_enter_heap = not run[j] < floor  # true of NaN
                surely_above = np.int32(surely_above + (run[j] > high))
                in_doubt = np.int32(in_doubt + (near_genuine | may_enter_heap))
            beaten_by[i] += surely_above
            if not in_doubt:
                continue

            for j in range(len(run)):
                person = start + j
                if (run[j] < floor and not low <= run[j] <= high) or person == mate[i]:
                    continue
                score = -np.inf
                for column in range(bounds[person], bounds[person + 1]):
                    exact = _exact_score(probes, i, references, column, metric)
                    exact = -exact if metric == EUCLIDEAN else exact
                    score = exact if exact > score else score
                already_counted = run[j] > high
                beaten_by[i] += score >= genuine_score and not already_counted
                tied_with[i] += score == genuine_score
                failed[i] += score == -np.inf
                if score > heap[0]:
                    _replace_least(heap, score)
                    floor = np.float32(_on_product_scale(heap[0], square, metric) - tolerance[i])
