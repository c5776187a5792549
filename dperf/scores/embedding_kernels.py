"""Numba kernels for the exact scores of embeddings.

`quantise` and `search_tile` serve `dperf.scan.embeddings.prefilter`, which has their formulas. They
are here because they call the kernels for exact scores, and Numba's cache misses edits elsewhere.
"""

import math

import numpy as np

from dperf._jit import kernel, summing_kernel
from dperf._typing import AnyArray, FloatArray, IntArray

COSINE, DOT, EUCLIDEAN = range(3)  # in the order of `vectors.METRICS`
RoundedVectors = tuple[FloatArray, FloatArray]  # the vectors, and the squares of their lengths
_BITS = 26
ZERO_POINT = 128  # is added to 8-bit codes, so that they are unsigned
_IN_DOUBT = np.uint8(1)
_COUNTED = np.uint8(2)
# Three float32 rows, with a column for each vector: its scale, its length and its error.
Terms = FloatArray


@summing_kernel
def _dot(first: FloatArray, second: FloatArray) -> float:
    total = 0.0
    for k in range(len(first)):
        total += np.float64(first[k]) * np.float64(second[k])
    return total


@kernel
def _round_vector(vector: FloatArray, rounded: FloatArray) -> float:
    """Round to whole steps, of which the length has under 2^26.5. Returns the length's square."""
    # 0.75 keeps unit vectors away from a boundary, where the last bit would choose the step.
    length = 0.75 * math.sqrt(_dot(vector, vector))
    step = math.ldexp(1.0, math.frexp(length)[1] - _BITS) if length < np.inf else np.nan
    inverse = 1 / step
    for k in range(len(vector)):
        rounded[k] = np.rint(vector[k] * inverse) * step
    return _dot(rounded, rounded)


@kernel
def round_vectors(vectors: FloatArray, rounded: FloatArray, squares: FloatArray) -> None:
    """Round each vector so that its dot products are exact."""
    for i in range(len(vectors)):
        squares[i] = _round_vector(vectors[i], rounded[i])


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
def quantise(
    vectors: FloatArray,
    metric: int,
    centre: FloatArray,
    direction: FloatArray,
    levels: int,
    codes: AnyArray,
    facts: FloatArray,
) -> None:
    """Centre each vector, and round it to codes from -levels to levels, plus the zero point.

    `facts` gets five rows: the scale of the codes, the square of the length before centring, the
    length after it, the length of the rounding error, and the dot product with `direction`.
    """
    centred = np.empty(len(centre))
    residual = np.empty(len(centre))
    # A float's bits without the sign sort like its size, and a maximum of integers is vectorised.
    bits = centred.view(np.int64)
    largest = np.empty(1, np.int64)
    for i in range(len(vectors)):
        square = _round_vector(vectors[i], centred)
        factor = 1 / math.sqrt(square) if metric == COSINE else 1.0
        for k in range(len(centred)):
            centred[k] = centred[k] * factor - centre[k]
        largest_bits = 0
        for k in range(len(bits)):
            largest_bits = max(largest_bits, bits[k] & 0x7FFF_FFFF_FFFF_FFFF)
        largest[0] = largest_bits
        scale = np.float64(np.float32(largest.view(np.float64)[0] / levels))
        inverse = 1 / scale if scale > 1e-37 else 0.0  # less has too few digits in float32
        row = codes[i]
        for k in range(len(centred)):
            code = np.rint(centred[k] * inverse)
            code = code if abs(code) <= levels else 0.0  # as for NaN
            row[k] = np.int32(code) + ZERO_POINT
            residual[k] = centred[k] - code * scale
        facts[0, i] = scale
        facts[1, i] = square
        facts[2, i] = math.sqrt(_dot(centred, centred))
        facts[3, i] = math.sqrt(_dot(residual, residual))
        facts[4, i] = _dot(centred, direction)


@kernel
def _value_range(
    score: float, probe_square: float, offsets: tuple[float, float], metric: int
) -> tuple[np.float32, np.float32]:
    """Bounds on the pre-filter's value, less the probe's offset, of a pair that has this score."""
    value = probe_square - score * score if metric == EUCLIDEAN else score
    if not value > -np.inf:  # a failed comparison
        return np.float32(-np.inf), np.float32(-np.inf)
    low = value - offsets[1]
    high = value - offsets[0]
    return np.float32(low - 2.0**-22 * abs(low)), np.float32(high + 2.0**-22 * abs(high))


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
def _bounds(
    product: float, probe: tuple[np.float32, ...], reference: tuple[np.float32, ...]
) -> tuple[np.float32, np.float32]:
    """The least and the most that a pair's value may be, less the probe's offset."""
    probe_scale, probe_length, probe_error = probe
    scale, length, error, low_offset, high_offset = reference
    estimate = np.float32(product) * scale * probe_scale
    bound = probe_error * length + probe_length * error
    return estimate - bound + low_offset, estimate + bound + high_offset


@kernel
def _place(
    low: np.float32, high: np.float32, limits: tuple[np.float32, ...]
) -> tuple[np.int32, np.uint8]:
    """1 if a value is surely above the genuine score; and whether the exact score is needed.

    A value that needs it gets the flag _IN_DOUBT, with _COUNTED if it is surely above.
    """
    genuine_low, genuine_high, heap_floor = limits
    surely_above = low > genuine_high
    near_genuine = (high >= genuine_low) & ~surely_above
    in_doubt = near_genuine | (not high < heap_floor)
    flag = np.uint8(in_doubt) * _IN_DOUBT + np.uint8(in_doubt & surely_above) * _COUNTED
    return np.int32(surely_above), np.uint8(flag)


@kernel
def search_tile(
    products: AnyArray,
    references: tuple[FloatArray, Terms, FloatArray, IntArray, int],
    probes: tuple[IntArray, Terms, FloatArray],
    searches: tuple[FloatArray, FloatArray, FloatArray, IntArray],
    metric: int,
    state: tuple[FloatArray, IntArray, IntArray],
) -> None:
    """Add a tile of references to each search's best impostors and to its counts.

    Args:
        products: The approximate products, over (references of the tile, probes).
        references: The vectors, terms and offsets of the tile's whole block; where in it each of
            the tile's people start, and where the last ends; and the code of the first person.
        probes: For each column of `products`: its search, its terms and its offsets.
        searches: For each search: the rounded probe, the square of its length, the genuine score
            (negated if it is a distance, NaN without a mate) and its own person.
        metric: COSINE, DOT or EUCLIDEAN.
        state: To be updated for each search: the min-heap of its best impostors; the impostors at
            or above the genuine score, equal to it, and failed; exact scores that changed no heap.
    """
    vectors, terms, offsets, bounds, first_person = references
    search_of, probe_terms, probe_offsets = probes
    probe_vectors, probe_squares, genuine, own_person = searches
    heaps, counts, wasted = state
    width = len(search_of)

    # The loops over probes index whole arrays: a view would cost more than their arithmetic.
    limits = np.full((3, width), np.inf, np.float32)  # see `_place`
    has_mate_here = np.zeros(len(bounds) - 1, np.bool_)
    for j, i in enumerate(search_of):
        offset = probe_offsets[0, j], probe_offsets[1, j]
        if not np.isnan(genuine[i]):
            limits[0, j], limits[1, j] = _value_range(genuine[i], probe_squares[i], offset, metric)
        limits[2, j] = _value_range(heaps[i, 0], probe_squares[i], offset, metric)[0]
        if 0 <= own_person[i] - first_person < len(has_mate_here):
            has_mate_here[own_person[i] - first_person] = True

    lower = np.empty(width, np.float32)
    upper = np.empty(width, np.float32)
    above = np.zeros(width, np.int32)
    flags = np.zeros(8 * ((width + 7) // 8), np.uint8)
    eight_flags = flags.view(np.uint64)
    rounded = np.empty((np.diff(bounds).max(), vectors.shape[1]))
    squares = np.empty(len(rounded))

    for person in range(len(bounds) - 1):
        first_row = bounds[person]
        own_rows = bounds[person + 1] - first_row
        # Nearly always, a person has one reference and no search here: one loop then does it all.
        is_plain = own_rows == 1 and not has_mate_here[person]
        if not is_plain:
            for j in range(width):
                lower[j] = upper[j] = -np.inf
        for row in range(first_row, first_row + own_rows):
            reference = (
                terms[0, row],
                terms[1, row],
                terms[2, row],
                offsets[0, row],
                offsets[1, row],
            )
            at = np.uint64(row - bounds[0])
            if is_plain:
                for j in range(width):
                    probe = probe_terms[0, j], probe_terms[1, j], probe_terms[2, j]
                    low, high = _bounds(products[at, j], probe, reference)
                    count, flags[j] = _place(low, high, (limits[0, j], limits[1, j], limits[2, j]))
                    above[j] += count
            else:
                for j in range(width):
                    probe = probe_terms[0, j], probe_terms[1, j], probe_terms[2, j]
                    low, high = _bounds(products[at, j], probe, reference)
                    high = high if high == high else np.float32(np.inf)  # an unusable vector
                    lower[j] = low if low > lower[j] else lower[j]
                    upper[j] = high if high > upper[j] else upper[j]
        if has_mate_here[person]:
            for j in range(width):
                if own_person[search_of[j]] == first_person + person:
                    lower[j] = -np.inf  # so that the mate is not counted as an impostor
        if not is_plain:
            for j in range(width):
                limit = limits[0, j], limits[1, j], limits[2, j]
                count, flags[j] = _place(lower[j], upper[j], limit)
                above[j] += count

        any_flags = np.uint64(0)
        for eight in range(len(eight_flags)):
            any_flags |= eight_flags[eight]
        if not any_flags:
            continue
        for k in range(own_rows):
            squares[k] = _round_vector(vectors[first_row + k], rounded[k])
        for eight in range(len(eight_flags)):
            if not eight_flags[eight]:
                continue
            for j in range(8 * eight, 8 * eight + 8):
                if not flags[j] or own_person[search_of[j]] == first_person + person:
                    continue
                i = search_of[j]
                score = -np.inf
                for k in range(own_rows):
                    dot = _dot(probe_vectors[i], rounded[k])
                    exact = _score(dot, probe_squares[i], squares[k], metric)
                    exact = -exact if metric == EUCLIDEAN else exact
                    score = exact if exact > score else score
                counts[0, i] += score >= genuine[i] and not flags[j] & _COUNTED
                counts[1, i] += score == genuine[i]
                counts[2, i] += score == -np.inf
                if score > heaps[i, 0]:
                    _replace_least(heaps[i], score)
                    offset = probe_offsets[0, j], probe_offsets[1, j]
                    limits[2, j] = _value_range(heaps[i, 0], probe_squares[i], offset, metric)[0]
                else:
                    wasted[i] += own_rows

    for j, i in enumerate(search_of):
        counts[0, i] += above[j]
