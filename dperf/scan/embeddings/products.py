"""A tile of the scores of embeddings, of which no more is worked out exactly than is asked for."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from dperf._typing import FloatArray, IntArray
from dperf.scores import embedding_kernels as kernels
from dperf.scores.chunks import Part, row_chunks, slices
from dperf.scores.embeddings import METRICS, VECTOR_FIELDS, FixedPoint, compare, lazily_rounded

# From here on, the rounding of float32 products averages out far below the digits of d'.
MIN_ROUGH = 2**24


@dataclass(frozen=True)
class Products:
    """Like an array of the exact scores."""

    probes: FixedPoint
    references: FixedPoint
    metric: str

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probes.squares), len(self.references.squares)

    def __array__(self, dtype: object = None, copy: object = None) -> FloatArray:
        return compare(self.probes, self.references, metric=self.metric)

    @property
    def arguments(self) -> tuple[kernels.Side, kernels.Side, int]:
        """As kernels take them."""
        return (*self.probes,), (*self.references,), list(METRICS).index(self.metric)

    def take(self, positions: IntArray) -> FloatArray:
        scores = np.empty(len(positions))
        kernels.scores_at(*self.arguments, positions.astype(np.int64, copy=False), scores)
        return scores

    @cached_property
    def rough_cosines(self) -> FloatArray:
        """In float32, which is twice as quick. Each is within `rounding_error` of the exact one."""
        left, right = (
            rough_vectors(side, kernels.COSINE, is_probe=False)[0]
            for side in (self.probes, self.references)
        )
        with np.errstate(all="ignore"):
            return np.asarray(left @ right.T)


def tiles(scores: xr.Dataset) -> list[tuple[slice, slice, list[Part]]]:
    """Each tile's rows, its columns and their vectors. Tiles of the same columns are adjacent."""
    probes, references = (scores[name].data for name in VECTOR_FIELDS)
    area, dimensions = row_chunks((2**62, 1))[0], probes.shape[1]
    height = min(math.isqrt(area), row_chunks(probes.shape)[0])
    height = -(-len(probes) // -(-len(probes) // height))  # as even as can be
    width = max(1, area // max(height, dimensions))
    left, right = (
        [*zip(slices(side.chunks[0]), side.to_delayed(), strict=True)]
        for side in (lazily_rounded(probes, height), lazily_rounded(references, width))
    )
    return [(rows, columns, [a, b]) for columns, b in right for rows, a in left]


def tolerance(scores: xr.Dataset) -> float:
    """How far `rough_cosines` may be off, or 0 if they are not to be used."""
    rough = scores.attrs["metric"] == "cosine" and scores["score"].size >= MIN_ROUGH
    return rounding_error(scores.sizes["feature"]) if rough else 0.0


def rounding_error(dimensions: int) -> float:
    """The most by which a float32 product of two unit vectors is off, with room to spare.

    No partial sum is larger than 1, and each addition loses 2^-24 of one.
    """
    return 2.0**-23 * (dimensions + 4)


def rough_vectors(
    side: FixedPoint, metric: int, *, is_probe: bool
) -> tuple[FloatArray, FloatArray]:
    """float32 vectors whose products rise with the score, and the lengths that bound them."""
    lengths = np.sqrt(side.squares)
    with np.errstate(all="ignore"):
        if metric == kernels.COSINE:
            unit = np.empty(side.vectors.shape, np.float32)
            return np.multiply(side.vectors, 1 / lengths[:, None], out=unit), np.ones(len(unit))
        if metric == kernels.DOT:
            return side.vectors.astype(np.float32), lengths
        # 2 a.b - |b|^2 is |a|^2 less the squared distance.
        vectors, squares = side
        parts = (2 * vectors, np.ones(len(squares))) if is_probe else (vectors, -squares)
        return np.column_stack(parts).astype(np.float32), lengths
