"""Scores computed from embeddings, a block at a time.

Each vector is rounded to 26 bits of its own length, about 1 part in 10^8. Every product and partial
sum of a dot product is then exact in float64, so a score depends on its two vectors alone: not on
the shape of the block, the order of the rows or the BLAS library. Duplicates tie.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple
from uuid import uuid4

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.array.core import normalize_chunks
from dask.task_spec import DataNode
from dask.tokenize import tokenize

from dperf._typing import AnyArray, FloatArray
from dperf._validation import choice
from dperf.errors import DperfError
from dperf.scores import embedding_kernels as kernels
from dperf.scores.checks import SAMPLE_ROWS, refuse_self_comparisons, require_mates
from dperf.scores.chunks import row_chunks
from dperf.scores.model import is_labelled, matrix_coords, numbers

METRICS = {"cosine": "similarity", "dot": "similarity", "euclidean": "distance"}
VECTOR_FIELDS = ["probe_embedding", "reference_embedding"]
_TILE = (512, 8192)
_PRODUCT_LAYER = "compare-embeddings"
_SELECTION_LAYERS = ("getitem", "rechunk", "shuffle", "take", "transpose")


def from_embeddings(
    probes: Any,
    references: Any = None,
    probe_subjects: Any = None,
    reference_subjects: Any = None,
    *,
    metric: str = "cosine",
    same_samples: bool | None = None,
    polarity: str | None = None,
    attributes: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Lazy scores of every probe against every reference; each row is one embedding.

    A DataFrame's index holds its subjects.

    With no references, the probes are one set compared with itself. `metric` is "cosine", "dot" or
    "euclidean", and fixes the polarity. A vector that holds NaN, or is zero under the cosine, fails
    all its comparisons.
    """
    metric = choice(metric, "metric", METRICS)
    if polarity not in (None, METRICS[metric]):
        raise DperfError(f"The {metric} metric gives a {METRICS[metric]}, not a {polarity}.")
    frames = [side.index for side in (probes, references) if isinstance(side, pd.DataFrame)]
    if probe_subjects is None and reference_subjects is None and any(map(is_labelled, frames)):
        probe_subjects, reference_subjects = (
            getattr(s, "index", None) for s in (probes, references)
        )
    probes = numbers(probes, "probes", ndim=2)
    if references is None:
        references, same_samples = probes, True
    references = numbers(references, "references", ndim=2)
    if probes.shape[1] != references.shape[1]:
        raise DperfError(
            f"Probes have {probes.shape[1]:,} dimensions but references have "
            f"{references.shape[1]:,}. Each row must be one embedding."
        )
    if same_samples and len(probes) != len(references):
        raise DperfError("same_samples needs as many probes as references, in the same order.")
    if same_samples is None and len(probes) == len(references):
        sides = (fixed_point(np.asarray(side[:SAMPLE_ROWS])) for side in (probes, references))
        corner = compare(next(sides), next(sides), metric=metric)
        refuse_self_comparisons(corner, distance=METRICS[metric] == "distance")
    shape = (len(probes), len(references))
    scores = xr.Dataset(
        {
            "probe_embedding": (("probe", "feature"), probes),
            "reference_embedding": (("reference", "feature"), references),
        },
        matrix_coords(shape, probe_subjects, reference_subjects, bool(same_samples), attributes),
        {
            "layout": "matrix",
            "metric": metric,
            "polarity": METRICS[metric],
            "same_samples": bool(same_samples),
        },
    )
    require_mates(scores)
    return with_scores(scores)


def with_scores(vectors: xr.Dataset, *, whole_rows: bool = False) -> xr.Dataset:
    """Add the lazy `score` that the vectors imply, in tiles or else in blocks of whole rows."""
    probes, references = (vectors[name].data for name in VECTOR_FIELDS)
    # A product with very few rows spends its time reading the references.
    rows = max(16, row_chunks((len(probes), max(len(references), probes.shape[1])))[0])
    if whole_rows or rows >= _TILE[0]:
        columns = len(references)
    else:
        rows, columns = _TILE
    score = da.blockwise(
        compare,
        "pr",
        *(lazily_rounded(probes, rows), "p", lazily_rounded(references, columns), "r"),
        metric=vectors.attrs["metric"],
        align_arrays=False,  # the two sides share no axis
        meta=np.empty((0, 0)),
        name=f"{_product_name(vectors)}-{uuid4().hex}",
    )
    return vectors.assign(score=(("probe", "reference"), score))


def _product_name(vectors: xr.Dataset) -> str:
    """Names the very arrays, so that a score shows when they were swapped or selected from."""
    arrays = [vectors[name].data for name in VECTOR_FIELDS]
    names = [getattr(array, "name", None) or id(array) for array in arrays]
    return f"{_PRODUCT_LAYER}-{tokenize(names)}"


def lazily_rounded(vectors: Any, height: int) -> Any:
    """A Dask array along the rows, each of whose blocks is a `FixedPoint`."""
    if isinstance(vectors, da.Array):
        blocks = vectors.rechunk((height, -1))
    else:  # views: from_array would copy
        name, chunks = f"vectors-{uuid4().hex}", normalize_chunks((height, -1), vectors.shape)
        parts = np.split(vectors, np.cumsum(chunks[0])[:-1])
        graph = {(name, i, 0): DataNode((name, i, 0), part) for i, part in enumerate(parts)}
        blocks = da.Array(graph, name, chunks, meta=vectors[:0, :0])
    return da.blockwise(fixed_point, "p", blocks, "pf", concatenate=True, meta=np.empty(0))


def rests_on_vectors(scores: xr.Dataset) -> bool:
    """Whether `score` is still what the vectors imply: selected from, perhaps, but not altered."""
    if not set(VECTOR_FIELDS) <= set(scores) or not isinstance(scores["score"].data, da.Array):
        return False
    layer, sources = scores["score"].data.name, scores["score"].data.dask.dependencies
    while layer.startswith(_SELECTION_LAYERS) and len(sources[layer]) == 1:
        (layer,) = sources[layer]
    return bool(layer.startswith(_PRODUCT_LAYER))


def refreshed(scores: xr.Dataset) -> xr.Dataset:
    """`scores`, such that a selection from embeddings computes only the pairs selected."""
    selected = rests_on_vectors(scores) and not scores["score"].data.name.startswith(
        _product_name(scores)
    )
    return with_scores(scores.drop_vars("score")) if selected else scores


class FixedPoint(NamedTuple):
    vectors: FloatArray
    squares: FloatArray  # of their lengths


def fixed_point(vectors: AnyArray) -> FixedPoint:
    rounded = FixedPoint(np.empty(vectors.shape), np.empty(len(vectors)))
    kernels.round_vectors(np.ascontiguousarray(vectors, np.result_type(vectors, "f4")), *rounded)
    return rounded


def compare(probes: FixedPoint, references: FixedPoint, *, metric: str) -> FloatArray:
    scores: FloatArray = probes.vectors @ references.vectors.T
    index = list(METRICS).index(metric)
    kernels.dots_to_scores(scores, probes.squares, references.squares[None, :], index)
    return scores
