"""Numba kernels for exact scores of embeddings. `metric` is a position in `METRICS`."""

import math

import numpy as np

from dperf._jit import kernel, summing_kernel
from dperf._typing import FloatArray, IntArray

COSINE, DOT, EUCLIDEAN = range(3)
Side = tuple[FloatArray, FloatArray]  # rounded vectors, and the squares of their lengths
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
        vector, out = vectors[i], rounded[i]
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
    """In place. `reference_squares` is one row for all probes, or a row for each."""
    for i in range(len(dots)):
        row, squares = dots[i], reference_squares[i % len(reference_squares)]
        for j in range(len(row)):
            row[j] = _score(row[j], probe_squares[i], squares[j], metric)


@kernel
def _exact(probes: Side, i: int, references: Side, j: int, metric: int) -> float:
    return _score(_dot(probes[0][i], references[0][j]), probes[1][i], references[1][j], metric)


@kernel
def scores_at(
    probes: Side,
    references: Side,
    metric: int,
    positions: IntArray,
    scores: FloatArray,
) -> None:
    """The scores at flat positions of the matrix of all probes against all references."""
    for n, position in enumerate(positions):
        i, j = divmod(position, len(references[1]))
        scores[n] = _exact(probes, i, references, j, metric)


@kernel
def _rough(score: float, probe_square: float, metric: int) -> float:
    """Where an oriented score lies on the scale of the rough product."""
    return probe_square - score * score if metric == EUCLIDEAN else score


@kernel
def _replace_least(heap: FloatArray, score: float) -> None:
    at, child = 0, 1
    while child < len(heap):
        if child + 1 < len(heap):
            child += heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = score


@kernel
def _best_of_each(row: FloatArray, bounds: IntArray, best: FloatArray) -> FloatArray:
    """Of each person's references. It is NaN if any is, which leaves it in doubt."""
    for person in range(len(best)):
        so_far, total = np.float32(-np.inf), np.float32(0)
        for j in range(np.uint64(bounds[person]), np.uint64(bounds[person + 1])):
            so_far, total = max(so_far, row[j]), total + row[j]
        best[person] = so_far if total == total else total
    return best


@kernel
def sift(
    rough: FloatArray,
    tolerance: FloatArray,
    probes: Side,
    references: Side,
    metric: int,
    bounds: IntArray,
    genuine: FloatArray,
    mate: IntArray,
    heaps: FloatArray,
    counts: IntArray,
) -> None:
    """Add a tile to each search's heap of best impostors, and its (beaten, tied, failed) counts.

    `rough` is within `tolerance` of the truth. Only the scores that it leaves in doubt, near the
    genuine score or among the best, are worked out exactly. Person j's columns end at
    bounds[j + 1].
    """
    fused = np.empty(len(bounds) - 1, rough.dtype)
    for i in range(len(rough)):
        row, heap, square, own = rough[i], heaps[i], probes[1][i], genuine[i]
        if len(fused) < len(row):
            row = _best_of_each(row, bounds, fused)
        if 0 <= mate[i] < len(row):
            row[mate[i]] = -np.inf
        level = _rough(own, square, metric)
        low, high = np.float32(level - tolerance[i]), np.float32(level + tolerance[i])
        floor = np.float32(_rough(heap[0], square, metric) - tolerance[i])
        for start in range(0, len(row), _RUN):
            run = row[start : start + _RUN]
            above = doubts = np.int32(0)
            for j in range(len(run)):
                above = np.int32(above + (run[j] > high))
                doubts = np.int32(
                    doubts + (((run[j] >= low) & (run[j] <= high)) | (not run[j] < floor))
                )
            counts[0, i] += above
            for j in range(len(run) if doubts else 0):
                if (run[j] < floor and not low <= run[j] <= high) or start + j == mate[i]:
                    continue
                score = -np.inf
                for column in range(bounds[start + j], bounds[start + j + 1]):
                    exact = _exact(probes, i, references, column, metric)
                    exact = -exact if metric == EUCLIDEAN else exact
                    score = exact if exact > score else score
                counts[0, i] += score >= own and not run[j] > high
                counts[1, i] += score == own
                counts[2, i] += score == -np.inf
                if score > heap[0]:
                    _replace_least(heap, score)
                    floor = np.float32(_rough(heap[0], square, metric) - tolerance[i])
