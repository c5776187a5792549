"""A tile of the scores of embeddings, of which no more is computed exactly than is asked for."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from dask.delayed import Delayed

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.cluster import constant
from dperf.scan.embeddings.matmul import float32_products
from dperf.scan.engine import BlockRun, even_parts, task_count
from dperf.scores import chunks
from dperf.scores import embedding_kernels as kernels
from dperf.scores.vectors import (
    Embeddings,
    FixedPoint,
    compare,
    fixed_point,
    metric_code,
)

# From so many scores on, the rounding of float32 products averages out far below the digits of d'.
MIN_ROUGH = 2**24
_MAX_REFERENCE_BLOCKS = 4


@dataclass(frozen=True)
class Strip:
    """The vectors of some rows or columns. Their tiles share the forms that are worked out."""

    exact: FixedPoint

    @cached_property
    def unit(self) -> FloatArray:
        """The vectors in float32, with a length of 1."""
        vectors, squares = self.exact
        unit = np.empty(vectors.shape, np.float32)
        with np.errstate(all="ignore"):  # a vector of zeros gives NaN: a failed comparison
            return np.multiply(vectors, 1 / np.sqrt(squares)[:, None], out=unit)


@dataclass(frozen=True)
class Products:
    """Stands in for the array of the exact scores of some probes against some references."""

    probes: Strip
    references: Strip
    metric: str

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probes.exact.vectors), len(self.references.exact.vectors)

    def __array__(self, dtype: object = None, copy: object = None) -> FloatArray:
        return compare(self.probes.exact, self.references.exact, metric=self.metric)

    @property
    def kernel_arguments(self) -> tuple[kernels.RoundedVectors, kernels.RoundedVectors, int]:
        """The probes, the references and the metric, as kernels take them."""
        return (*self.probes.exact,), (*self.references.exact,), metric_code(self.metric)

    def take(self, positions: IntArray) -> FloatArray:
        """The exact scores at some flat positions."""
        scores = np.empty(len(positions))
        kernels.scores_at(*self.kernel_arguments, positions.astype(np.int64, copy=False), scores)
        return scores

    @cached_property
    def float32_cosines(self) -> FloatArray:
        """The cosines of all pairs, each within `rounding_error` of the exact one."""
        return float32_products(self.probes.unit, self.references.unit)


@dataclass(frozen=True)
class VectorTiles:
    """The matrix of embeddings in tiles. A task takes a rectangle of them, from its vectors.

    Attributes:
        embeddings: The vectors.
        build: Makes a block, as `build(products, probes, references, corner)`.
        probes: What else `build` needs of each row. It can be sliced like the vectors.
        references: The same for each column.
    """

    embeddings: Embeddings
    build: Callable[..., Any]
    probes: Any
    references: Any

    def runs(self) -> list[BlockRun]:
        height, dimensions = self.embeddings.probes.shape
        width = len(self.embeddings.references)
        tile_height = min(
            math.isqrt(chunks.BLOCK_SCORES), chunks.rows_per_block(dimensions), height
        )
        tile_width = chunks.rows_per_block(max(tile_height, dimensions))
        tiles_down = math.ceil(height / tile_height)
        tiles_across = math.ceil(width / tile_width)

        # A task holds at most so many blocks of each side's vectors.
        down = math.ceil(height / chunks.rows_per_block(dimensions))
        across = math.ceil(width / chunks.rows_per_block(dimensions) / _MAX_REFERENCE_BLOCKS)
        tasks = task_count(tiles_down * tiles_across)
        across = min(tiles_across, max(across, math.ceil(tasks / down)))
        down = min(tiles_down, max(down, math.ceil(tasks / across)))

        row_parts = _parts(self.embeddings.probes, self.probes, down)
        column_parts = _parts(self.embeddings.references, self.references, across)
        tile_shape = tile_height, tile_width
        return [
            BlockRun(
                rows,
                [*probes, *references],
                partial(
                    _tiles,
                    self.build,
                    self.embeddings.metric,
                    tile_shape,
                    (rows.start, columns.start),
                ),
                has_own_scores=False,
            )
            for columns, references in column_parts
            for rows, probes in row_parts
        ]


def _parts(
    vectors: chunks.NumpyOrDask, facts: Any, count: int
) -> list[tuple[slice, list[Delayed]]]:
    """One side in so many parts: the rows of each, with their vectors and their facts."""
    parts = even_parts(len(vectors), count)
    blocks = chunks.cut(vectors, [rows.stop - rows.start for rows in parts])
    return [
        (rows, [block, constant(facts[rows])]) for rows, block in zip(parts, blocks, strict=True)
    ]


def _tiles(
    build: Callable[..., Any],
    metric: str,
    tile_shape: tuple[int, int],
    corner: tuple[int, int],
    probes: AnyArray,
    probe_facts: Any,
    references: AnyArray,
    reference_facts: Any,
) -> Iterator[Any]:
    row_strips = even_parts(len(probes), math.ceil(len(probes) / tile_shape[0]))
    rounded_probes = [Strip(fixed_point(probes[rows])) for rows in row_strips]
    for columns in even_parts(len(references), math.ceil(len(references) / tile_shape[1])):
        rounded_references = Strip(fixed_point(references[columns]))
        for rows, rounded in zip(row_strips, rounded_probes, strict=True):
            yield build(
                Products(rounded, rounded_references, metric),
                probe_facts[rows],
                reference_facts[columns],
                (corner[0] + rows.start, corner[1] + columns.start),
            )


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
