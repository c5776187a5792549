"""The lazy `score` of embeddings, and the vectors that it is computed from.

`embeddings_of` gives those vectors to the scans and to `save`. It asks the `score` array alone. The
variables `probe_embedding` and `reference_embedding` and the attribute `metric` are there for the
user to look at, and changing them changes no score.

Each vector is rounded to 26 bits of its own length, about 1 part in 10^8. Every product and partial
sum of a dot product is then exact in float64, so a score depends on its two vectors alone: not on
the shape of the block, the order of the rows or the BLAS library. Duplicates tie.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, SupportsIndex
from uuid import uuid4

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import DataNode

from dperf._typing import AnyArray, FloatArray
from dperf.scores.chunks import NumpyOrDask, equal_lengths, rows_per_block, slices
from dperf.scores.provenance import source_of, with_source

METRICS = {"cosine": "similarity", "dot": "similarity", "euclidean": "distance"}  # and polarities
VECTOR_FIELDS = ["probe_embedding", "reference_embedding"]
_TILE = (512, 8192)  # probes and references, where the gallery is too wide for whole rows
_MIN_ROWS = 16  # a product with fewer spends its time reading the references


@dataclass(frozen=True, eq=False)
class Embeddings:
    """What a matrix of scores is computed from: a vector for each row and for each column."""

    probes: NumpyOrDask
    references: NumpyOrDask
    metric: str

    def lazy_scores(self, *, whole_rows: bool = False) -> da.Array:
        """The matrix, in blocks of whole rows, or in tiles if that is quicker and allowed."""
        dimensions = self.probes.shape[1]
        width = len(self.references)
        height = min(rows_per_block(max(width, dimensions)), len(self.probes))
        height = max(_MIN_ROWS, height)
        if height < _TILE[0] and not whole_rows:
            height, width = _TILE
        scores = da.blockwise(
            compare,
            "pr",
            *(lazily_rounded(self.probes, height), "p"),
            *(lazily_rounded(self.references, width), "r"),
            metric=self.metric,
            align_arrays=False,  # the two sides share no axis
            meta=np.empty((0, 0)),
            name=f"compare-embeddings-{uuid4().hex}",
        )
        return with_source(scores, self)


class EmbeddingScores(xr.Variable):  # type: ignore[type-arg, unused-ignore]
    """A `score` variable that keeps its vectors when it is selected from, transposed or chunked.

    A selection selects the vectors, and so computes only the pairs selected. Whatever is not
    handled here gives an ordinary lazy array, which is slower to scan and just as right.
    """

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        embeddings = source_of(self.data, Embeddings)
        if embeddings is None or not isinstance(key, tuple) or len(key) != 2:
            return super().__getitem__(key)
        rows, columns = map(_along_one_axis, key, self.dims, self.shape)
        if rows is None or columns is None:
            return super().__getitem__(key)
        selected = Embeddings(
            embeddings.probes[rows], embeddings.references[columns], embeddings.metric
        )
        return type(self)(self.dims, selected.lazy_scores(), self.attrs, self.encoding)

    def transpose(self, *args: Any, **kwargs: Any) -> Any:
        result = super().transpose(*args, **kwargs)
        embeddings = source_of(self.data, Embeddings)
        if embeddings is not None and result.dims != self.dims:
            # Every metric is symmetric, to the last bit.
            swapped = replace(
                embeddings, probes=embeddings.references, references=embeddings.probes
            )
            result.data = swapped.lazy_scores()
        return result

    def chunk(self, *args: Any, **kwargs: Any) -> Self:
        result = super().chunk(*args, **kwargs)
        embeddings = source_of(self.data, Embeddings)
        if embeddings is not None:
            result.data = with_source(result.data, embeddings)
        return result

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Pickle the vectors alone: the graph would hold a second copy of them."""
        embeddings = source_of(self.data, Embeddings)
        if embeddings is None:
            return super().__reduce_ex__(protocol)
        return _unpickled, (self.dims, embeddings, self.attrs, self.chunks)


def _unpickled(dims: Any, embeddings: Embeddings, attrs: Any, chunks: Any) -> EmbeddingScores:
    scores = embeddings.lazy_scores().rechunk(chunks)
    return EmbeddingScores(dims, with_source(scores, embeddings), attrs)


def _along_one_axis(index: Any, dim: Hashable, length: int) -> slice | AnyArray | None:
    """`index` as NumPy takes it, if it selects some positions along `dim` and keeps that axis."""
    if isinstance(index, slice):
        return index if range(length)[index] else None
    if isinstance(index, xr.Variable | xr.DataArray) and index.dims == (dim,):
        index = index.data
    if not isinstance(index, list | range | np.ndarray):
        return None
    index = np.asarray(index)
    if index.ndim != 1 or index.dtype.kind not in "biu":
        return None
    positions = np.arange(length)[index]
    return positions if len(positions) else None


def embeddings_of(scores: xr.Dataset) -> Embeddings | None:
    """The vectors that give exactly `scores["score"]`, or None if it is any other array."""
    score = scores.variables.get("score")
    if score is None or score.dims != ("probe", "reference"):
        return None
    return source_of(score.data, Embeddings)


def with_scores(vectors: xr.Dataset) -> xr.Dataset:
    """Add the lazy `score` to a Dataset that has the `VECTOR_FIELDS` and a `metric`."""
    # A Dask array that is assigned to changes in place, though no graph made from it does.
    probes, references = (
        array.copy() if isinstance(array, da.Array) else array
        for array in (vectors[name].data for name in VECTOR_FIELDS)
    )
    scores = Embeddings(probes, references, vectors.attrs["metric"]).lazy_scores()
    return vectors.assign(score=EmbeddingScores(("probe", "reference"), scores))


def with_own_vectors(scores: xr.Dataset) -> xr.Dataset:
    """`scores` with the `VECTOR_FIELDS` and `metric` of its `score`, or with no vectors at all."""
    embeddings = embeddings_of(scores)
    scores = scores.drop_vars(VECTOR_FIELDS, errors="ignore")
    if embeddings is None:
        return scores
    if scores.sizes.get("feature") not in (None, embeddings.probes.shape[1]):
        scores = scores.drop_dims("feature")  # labels of some other vectors
    vectors = {
        "probe_embedding": (("probe", "feature"), embeddings.probes),
        "reference_embedding": (("reference", "feature"), embeddings.references),
    }
    others = {name: scores.variables[name] for name in scores.data_vars}
    attrs = scores.attrs | {"metric": embeddings.metric}
    return xr.Dataset({**vectors, **others}, scores.coords, attrs)


class FixedPoint(NamedTuple):
    """Vectors that are rounded so that their dot products are exact."""

    vectors: FloatArray
    squares: FloatArray  # of their lengths


def fixed_point(vectors: AnyArray) -> FixedPoint:
    """Round each row to 26 bits of its length."""
    from dperf.scores import embedding_kernels  # Numba is slow to import

    floats = np.ascontiguousarray(vectors, np.result_type(vectors, "f4"))
    rounded = FixedPoint(np.empty(vectors.shape), np.empty(len(vectors)))
    embedding_kernels.round_vectors(floats, rounded.vectors, rounded.squares)
    return rounded


def lazily_rounded(vectors: NumpyOrDask, height: int) -> Any:
    """A Dask array along the rows, each of whose blocks is a `FixedPoint` of `height` vectors."""
    if isinstance(vectors, da.Array):
        blocks = vectors.rechunk((height, -1))
    else:  # of views, where da.from_array would copy
        name = f"vectors-{uuid4().hex}"
        heights = equal_lengths(len(vectors), height)
        graph = {
            (name, block, 0): DataNode((name, block, 0), vectors[rows])
            for block, rows in enumerate(slices(heights))
        }
        blocks = da.Array(graph, name, (tuple(heights), vectors.shape[1:]), meta=vectors[:0, :0])
    return da.blockwise(fixed_point, "p", blocks, "pf", concatenate=True, meta=np.empty(0))


def metric_code(metric: str) -> int:
    """The number by which the kernels know a metric."""
    return list(METRICS).index(metric)


def compare(probes: FixedPoint, references: FixedPoint, *, metric: str) -> FloatArray:
    """The exact score of every probe against every reference."""
    from dperf.scores import embedding_kernels  # Numba is slow to import

    scores: FloatArray = probes.vectors @ references.vectors.T
    embedding_kernels.dots_to_scores(
        scores, probes.squares, references.squares, metric_code(metric)
    )
    return scores
