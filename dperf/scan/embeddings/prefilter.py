"""Searches one block of references, computing exactly only the scores that can matter.

Let a and b be a probe and a reference, scaled to length 1 under the cosine. Every metric ranks the
references of one probe as

    value = w a.b - h |b|^2

with w = 1 and h = 0, but w = 2 and h = 1 under "euclidean", where it is |a|^2 - distance^2. Real
embeddings often share a large mean, which would use up the 8 bits. So each side's centre is taken
out, a = m + p and b = c + r:

    value = w p.r  +  (w m - 2 h c).r - h |r|^2  +  w a.c - h |c|^2
            product   the reference's offset        the probe's offset

Only the product is approximate. With p and r rounded to 8 bits, with errors e_p and e_r, it is off
by at most |e_p| (|r| + |e_r|) + |p| |e_r|, by the Cauchy-Schwarz inequality. The kernel computes
the exact score of a pair only if, within that bound, it may be among the search's best or on either
side of its genuine score.

That does not pay for a search with many scores in doubt, as when its mate scores like an impostor.
Such a search goes on with float32 products, whose bound is a thousand times tighter.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.scan.embeddings import matmul
from dperf.scan.embeddings.products import rounding_error
from dperf.scan.identification.summary import Trials
from dperf.scores import embedding_kernels as kernels
from dperf.scores.vectors import fixed_point, metric_code

_TILE_SCORES = 2**19  # in one product, about
_MIN_INT8_PROBES = 16
# An exact score costs about as much as this many float32 products.
_COST_OF_EXACT_SCORE = 16
_FREE_EXACT_SCORES = 64  # a search's first references are in doubt, whatever the vectors
# Outside these lengths float32 may overflow or underflow, so scores are computed exactly.
_MIN_LENGTH = 1e-15
_MAX_LENGTH = 1e15
_UNDERFLOW_ERROR = 1e-28


class Centres(NamedTuple):
    """The m and c of the formula above. They change the speed, and never a result."""

    probe: FloatArray
    reference: FloatArray


def centres_of(probes: AnyArray, references: AnyArray, *, metric: str) -> Centres:
    """The medians of a sample of each side, which no stray vector can move far."""

    def median(sample: AnyArray) -> FloatArray:
        vectors, squares = fixed_point(sample)
        usable = _is_usable(squares, metric)
        vectors = vectors[usable]
        if metric == "cosine":
            vectors /= np.sqrt(squares[usable])[:, None]
        return np.median(vectors, axis=0) if len(vectors) else np.zeros(sample.shape[1])

    return Centres(median(probes), median(references))


def _is_usable(squares: FloatArray, metric: str) -> BoolArray:
    shortest = _MIN_LENGTH if metric == "cosine" else 0.0
    return (squares >= shortest**2) & (squares <= _MAX_LENGTH**2)


def _weights(metric: str) -> tuple[float, float]:
    """The w and h of the formula."""
    return (2.0, 1.0) if metric == "euclidean" else (1.0, 0.0)


@dataclass(frozen=True)
class _Quantised:
    """Centred vectors in 8 bits: each is about scale x (codes - ZERO_POINT)."""

    codes: IntArray
    scale: FloatArray
    square: FloatArray  # of the length of the vector as it was given
    length: FloatArray  # of the centred vector
    error: FloatArray  # the length of its rounding error
    along: FloatArray  # its dot product with a direction
    usable: BoolArray

    @classmethod
    def of(
        cls,
        vectors: FloatArray,
        centre: FloatArray,
        direction: FloatArray,
        metric: str,
        levels: int,
    ) -> "_Quantised":
        codes = np.empty(vectors.shape, np.uint8)
        facts = np.empty((5, len(vectors)))
        kernels.quantise(vectors, metric_code(metric), centre, direction, levels, codes, facts)
        usable = _is_usable(facts[1], metric)
        facts[:, ~usable] = 0
        scale, square, length, error, along = facts
        return cls(codes, scale, square, length, error, along, usable)

    def terms(self, scale: FloatArray, length: FloatArray, error: FloatArray) -> kernels.Terms:
        """A vector that cannot be used gets an infinite error, so that it is scored exactly."""
        never_zero = np.maximum(length, np.finfo(np.float32).tiny)  # as 0 x inf is NaN
        error = np.where(self.usable, error, np.inf)
        return np.array([scale, never_zero, error], np.float32)

    def float64_error(self, centre: FloatArray) -> FloatArray:
        """This side's share of what float64 loses, in the offsets and in the exact score."""
        largest_sum = (self.length + np.linalg.norm(centre)) ** 2
        return np.asarray(2.0**-49 * (len(centre) + 8) * largest_sum)


class PreparedReferences(NamedTuple):
    """The references of some consecutive people, ready for any block of probes."""

    vectors: FloatArray  # as they were given
    codes: IntArray
    int8_terms: kernels.Terms
    float32_terms: kernels.Terms
    offsets: FloatArray  # two rows: the offset less its error, and plus its error
    bounds: IntArray  # its person p has the vectors from bounds[p] up to bounds[p + 1]
    first_person: int


def _as_floats(vectors: AnyArray) -> FloatArray:
    view = np.ascontiguousarray(vectors, np.result_type(vectors, "f4")).view()
    view.flags.writeable = False  # so that one compiled kernel serves all
    return view


def prepare_references(
    vectors: AnyArray, bounds: IntArray, centres: Centres, *, first_person: int, metric: str
) -> PreparedReferences:
    """Round references to 8 bits, once for all the probes."""
    w, h = _weights(metric)
    vectors = _as_floats(vectors)
    direction = w * centres.probe - 2 * h * centres.reference
    side = _Quantised.of(vectors, centres.reference, direction, metric, matmul.LEVELS)
    offset = side.along - h * side.length**2
    offset_error = 2.0**-21 * abs(offset) + side.float64_error(centres.reference) + _UNDERFLOW_ERROR

    # The float32 product takes the vectors as they were given, which spares a copy of them.
    given_length = np.sqrt(side.square)
    ones = np.ones(len(vectors))
    if metric == "cosine":
        float32_terms = side.terms(1 / np.where(side.usable, given_length, 1), ones, 0 * ones)
    else:
        float32_terms = side.terms(ones, given_length, 0 * ones)
    return PreparedReferences(
        vectors,
        side.codes,
        side.terms(side.scale, side.length + side.error, side.error),
        float32_terms,
        np.array([offset - offset_error, offset + offset_error], np.float32),
        bounds,
        first_person,
    )


class _ProbeGroup(NamedTuple):
    """Probes that take the same kind of product. Each is a column of every array."""

    searches: IntArray  # their positions in the block of probes
    matrix: AnyArray  # over (dimensions, probes)
    terms: kernels.Terms
    offsets: FloatArray  # two rows: the offset less its error, and plus its error

    def only(self, kept: BoolArray) -> "_ProbeGroup":
        return _ProbeGroup(*(array.compress(kept, axis=-1) for array in self))


def _probe_groups(
    probes: FloatArray, centres: Centres, metric: str, levels: int
) -> tuple[_ProbeGroup, _ProbeGroup]:
    """All the probes for 8-bit products, and all of them for float32 ones."""
    w, h = _weights(metric)
    m, c = centres
    side = _Quantised.of(probes, m, c, metric, levels)
    searches = np.arange(len(probes))
    float32_error = rounding_error(probes.shape[1] + 4) * (side.length + side.error)
    error_range = np.array([[-1], [1]]) * side.float64_error(m)
    # The float32 product is w p.b, which holds the w p.c that the offset has otherwise.
    common_offset = w * (m @ c) - h * (c @ c)

    signed_codes = (side.codes - np.uint8(kernels.ZERO_POINT)).view(np.int8)
    in_8_bits = _ProbeGroup(
        searches,
        np.ascontiguousarray(signed_codes.T),
        side.terms(w * side.scale, w * side.length, w * (side.error + float32_error)),
        common_offset + w * side.along + error_range,
    )
    vectors = fixed_point(probes).vectors
    vectors[~side.usable] = 0
    if metric == "cosine":
        vectors /= np.sqrt(np.where(side.usable, side.square, 1))[:, None]
    in_float32 = _ProbeGroup(
        searches,
        (vectors - m).astype(np.float32).T,
        side.terms(np.full(len(probes), w), w * side.length, w * float32_error),
        common_offset + error_range,
    )
    return in_8_bits, in_float32


def search_references(
    so_far: Trials,
    probes: AnyArray,
    centres: Centres,
    *blocks: PreparedReferences,
    metric: str,
    try_int8: bool,
) -> Trials:
    """The searches after they have met more references. Their `top` holds min-heaps."""
    probes = _as_floats(probes)
    heaps = so_far.top.copy()  # a task may run twice, so it leaves its inputs as they are
    counts = np.array([so_far.beaten_by, so_far.tied_with, so_far.failed])
    wasted = np.zeros(len(probes), np.int64)  # exact scores that changed no heap
    searches = (*fixed_point(probes), np.array(so_far.genuine), so_far.person.astype(np.int64))

    try_int8 = try_int8 and probes.shape[1] <= matmul.MAX_DIMENSIONS
    levels = matmul.right_levels() if try_int8 else matmul.LEVELS
    all_in_8_bits, all_in_float32 = _probe_groups(probes, centres, metric, levels)
    uses_int8 = np.full(len(probes), try_int8)
    in_8_bits = all_in_8_bits.only(uses_int8)
    in_float32 = all_in_float32.only(~uses_int8)
    allowance = _FREE_EXACT_SCORES + 4 * heaps.shape[1]

    for block in blocks:
        for start, stop in person_ranges(block.bounds, max(64, _TILE_SCORES // len(probes))):
            bounds = block.bounds[start : stop + 1]
            rows = slice(bounds[0], bounds[-1])
            for group, terms in ((in_8_bits, block.int8_terms), (in_float32, block.float32_terms)):
                if not len(group.searches):
                    continue
                if group is in_8_bits:
                    products: AnyArray = matmul.int8_products(block.codes[rows], group.matrix)
                else:
                    with np.errstate(all="ignore"):
                        products = block.vectors[rows].astype("f4", copy=False) @ group.matrix
                kernels.search_tile(
                    products,
                    (block.vectors, terms, block.offsets, bounds, block.first_person + start),
                    (group.searches, group.terms, group.offsets),
                    searches,
                    metric_code(metric),
                    (heaps, counts, wasted),
                )

            allowance += len(products) // _COST_OF_EXACT_SCORE
            still_pays = uses_int8 & (wasted <= allowance)
            if np.count_nonzero(still_pays) < _MIN_INT8_PROBES:
                still_pays[:] = False
            if (still_pays != uses_int8).any():
                uses_int8 = still_pays
                in_8_bits = all_in_8_bits.only(uses_int8)
                in_float32 = all_in_float32.only(~uses_int8)
    return Trials.of(so_far.genuine, heaps, so_far.rivals, counts, so_far.person)


def person_ranges(bounds: IntArray, references: int) -> list[tuple[int, int]]:
    """Starts and stops of runs of people, each with about so many references."""
    people = len(bounds) - 1
    starts = np.searchsorted(bounds, np.arange(0, bounds[-1], references))
    return list(pairwise(np.union1d(starts, people).tolist()))
