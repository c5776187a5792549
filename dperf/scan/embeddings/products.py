"""A tile of the scores of embeddings, of which no more is computed exactly than is asked for."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.scores import chunks
from dperf.scores import embedding_kernels as kernels
from dperf.scores.vectors import (
    Embeddings,
    FixedPoint,
    compare,
    lazily_rounded,
    metric_code,
)

# From so many scores on, the rounding of float32 products averages out far below the digits of d'.
MIN_ROUGH = 2**24


@dataclass(frozen=True)
class Products:
    """Stands in for the array of the exact scores of some probes against some references."""

    probes: FixedPoint
    references: FixedPoint
    metric: str

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probes.vectors), len(self.references.vectors)

    def __array__(self, dtype: object = None, copy: object = None) -> FloatArray:
        return compare(self.probes, self.references, metric=self.metric)

    @property
    def kernel_arguments(self) -> tuple[kernels.RoundedVectors, kernels.RoundedVectors, int]:
        """The probes, the references and the metric, as kernels take them."""
        return (*self.probes,), (*self.references,), metric_code(self.metric)

    def take(self, positions: IntArray) -> FloatArray:
        """The exact scores at some flat positions."""
        scores = np.empty(len(positions))
        kernels.scores_at(*self.kernel_arguments, positions.astype(np.int64, copy=False), scores)
        return scores

    @cached_property
    def float32_cosines(self) -> FloatArray:
        """The cosines of all pairs, each within `rounding_error` of the exact one."""
        with np.errstate(all="ignore"):
            return np.asarray(_unit_vectors(self.probes) @ _unit_vectors(self.references).T)


def vector_tiles(embeddings: Embeddings) -> list[tuple[slice, slice, list[chunks.Part]]]:
    """Each tile's rows, its columns and their vectors. Tiles of the same columns are adjacent."""
    probes, dimensions = embeddings.probes.shape
    max_height = min(math.isqrt(chunks.BLOCK_SCORES), chunks.rows_per_block(dimensions))
    height = math.ceil(probes / math.ceil(probes / max_height))  # as even as can be
    width = chunks.rows_per_block(max(height, dimensions))
    row_blocks = _rounded_blocks(embeddings.probes, height)
    column_blocks = _rounded_blocks(embeddings.references, width)
    return [
        (rows, columns, [probe_vectors, reference_vectors])
        for columns, reference_vectors in column_blocks
        for rows, probe_vectors in row_blocks
    ]


def _rounded_blocks(vectors: chunks.NumpyOrDask, height: int) -> list[tuple[slice, chunks.Part]]:
    rounded = lazily_rounded(vectors, height)
    return list(zip(chunks.slices(rounded.chunks[0]), rounded.to_delayed(), strict=True))


def cosine_tolerance(embeddings: Embeddings) -> float:
    """How far `Products.float32_cosines` may be off, or 0 if they are not to be used."""
    size = len(embeddings.probes) * len(embeddings.references)
    if embeddings.metric != "cosine" or size < MIN_ROUGH:
        return 0.0
    return rounding_error(embeddings.probes.shape[1])


def rounding_error(dimensions: int) -> float:
    """The most by which a float32 product of two unit vectors is off, with room to spare.

    No partial sum is larger than 1, and each addition loses 2^-24 of one.
    """
    return 2.0**-23 * (dimensions + 4)


def _unit_vectors(side: FixedPoint) -> FloatArray:
    unit = np.empty(side.vectors.shape, np.float32)
    return np.multiply(side.vectors, 1 / np.sqrt(side.squares)[:, None], out=unit)
