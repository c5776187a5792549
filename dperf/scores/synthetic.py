"""Seeded synthetic scores and embeddings of any size, made when they are needed."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import dask.array as da
import numpy as np
import xarray as xr
from dask.tokenize import tokenize

from dperf._typing import FloatArray
from dperf._validation import choice, whole_number
from dperf.errors import DperfError
from dperf.messages import scores as messages
from dperf.scores.chunks import RowSource, equal_lengths, require_room, row_chunks, rows_per_block
from dperf.scores.embeddings import from_embeddings
from dperf.scores.model import MAX_REFERENCES, matrix_coords
from dperf.scores.provenance import with_source

ScoreDependence = Literal["independent", "linear", "nonlinear"]


def synthetic(
    people: int = 1000,
    *,
    gallery_size: int | None = None,
    dependence: ScoreDependence = "linear",
    separation: float = 5.0,
    genuine_spread: float = 1.5,
    seed: int = 0,
) -> xr.Dataset:
    """A lazy matrix of scores whose true identification rate is known.

    Impostors start as standard normal z, and the genuine score as
    z = separation + genuine_spread x normal. Then each row is passed through its own rising curve:

    - "independent": none.
    - "linear": level + spread x z, equation 7 of Tulyakov and Govindaraju. T-norm undoes it.
    - "nonlinear": level + spread x (exp(skew x z) - 1) / skew. T-norm cannot undo it.

    The curves keep each row's order, so the true rank-1 rate of all three, at gallery size G, is
    the mean of Phi(genuine z)^(G - 1).

    Args:
        people: How many people give one probe each.
        gallery_size: The references, which include every probe's mate. By default, `people`.
        dependence: The kind of curve, which makes the scores of one search depend on each other.
        separation: The mean of the genuine z.
        genuine_spread: Its standard deviation.
        seed: The same seed gives the same scores.

    Returns:
        A Dataset in the `matrix` layout, in which the mate of row i is column i.

    Example:
        >>> import dperf
        >>> dperf.synthetic(100, gallery_size=1_000_000)["score"].shape
        (100, 1000000)
    """
    shape = _matrix_shape(people, gallery_size)
    if not (np.isfinite(separation) and 0 <= genuine_spread < np.inf):
        raise DperfError(messages.BAD_GENUINE_DISTRIBUTION())
    matrix = _SyntheticMatrix(
        shape,
        choice(dependence, "dependence", get_args(ScoreDependence)),
        float(separation),
        float(genuine_spread),
        whole_number(seed, "seed", least=0),
    )
    name = f"synthetic-{tokenize(repr(matrix))}"
    score = da.from_array(matrix, row_chunks(shape), name, fancy=False, meta=np.empty((0, 0), "f4"))
    score = with_source(score, RowSource(matrix.rows, shape[1:]))
    return xr.Dataset(
        {"score": (("probe", "reference"), score)},
        matrix_coords(shape),
        {"layout": "matrix", "polarity": "similarity", "same_samples": False},
    )


def synthetic_embeddings(
    people: int = 1000,
    *,
    gallery_size: int | None = None,
    dimensions: int = 128,
    noise: float = 1.5,
    seed: int = 0,
) -> xr.Dataset:
    """Lazy cosine scores of standard normal references, and noisy probes of the first `people`.

    Args:
        people: How many people give one probe each.
        gallery_size: The references, which include every probe's mate. By default, `people`.
        dimensions: The length of a vector.
        noise: The standard deviation of a probe about its mate. Probes differ in quality, so each
            has this times a log-normal factor of its own.
        seed: The same seed gives the same vectors.

    Returns:
        A Dataset like those of `from_embeddings`, in which the mate of probe i is reference i.

    Example:
        >>> import dperf
        >>> dperf.synthetic_embeddings(10, gallery_size=500, dimensions=32)["score"].shape
        (10, 500)
    """
    probes, references = _matrix_shape(people, gallery_size)
    dimensions = whole_number(dimensions, "dimensions", least=2, most=2**14)
    if not 0 <= noise < np.inf:
        raise DperfError(messages.BAD_NOISE(noise=noise))
    seed = whole_number(seed, "seed", least=0)

    def lazy_vectors(count: int, noise: float) -> Any:
        chunks = (tuple(equal_lengths(count, rows_per_block(dimensions))), (dimensions,))
        return da.map_blocks(_vector_block, noise, seed, chunks=chunks, meta=np.empty((0, 0), "f4"))

    return from_embeddings(
        lazy_vectors(probes, noise), lazy_vectors(references, 0.0), same_samples=False
    )


def _vector_block(noise: float, seed: int, block_info: Any = None) -> FloatArray:
    """Block b of the probes and block b of the references start from the same people."""
    shape = block_info[None]["chunk-shape"]
    block = block_info[None]["chunk-location"][0]
    people_rng, noise_rng, quality_rng = (
        np.random.default_rng([seed, block, stream]) for stream in range(3)
    )
    vectors: FloatArray = people_rng.standard_normal(shape, "f4")
    if noise:
        noise_of_probe = noise * quality_rng.lognormal(0, 0.3, (shape[0], 1))
        vectors += noise_of_probe * noise_rng.standard_normal(shape)
    return vectors


def _matrix_shape(people: int, gallery_size: int | None) -> tuple[int, int]:
    rows = whole_number(people, "people", least=2, most=MAX_REFERENCES)
    columns = rows if gallery_size is None else gallery_size
    columns = whole_number(columns, "gallery_size", least=rows, most=MAX_REFERENCES)
    require_room((rows, columns))
    return rows, columns


@dataclass(frozen=True)
class _SyntheticMatrix:
    """An array whose rows are made on demand, each from its own seed."""

    shape: tuple[int, int]
    dependence: str
    separation: float
    genuine_spread: float
    seed: int
    ndim = 2
    dtype = np.dtype("f4")

    def __getitem__(self, index: tuple[Any, Any]) -> FloatArray:
        row_index, column_index = index
        rows = np.arange(self.shape[0])[row_index]
        block = np.empty((rows.size, self.shape[1]), self.dtype)
        for row, out in zip(rows.ravel().tolist(), block, strict=True):
            self._fill_row(row, out)
        return block.reshape(*rows.shape, self.shape[1])[..., column_index]

    def rows(self, start: int, stop: int) -> FloatArray:
        block = np.empty((stop - start, self.shape[1]), self.dtype)
        for row, out in enumerate(block, start):
            self._fill_row(row, out)
        return block

    def _fill_row(self, row: int, out: FloatArray) -> None:
        rng = np.random.Generator(np.random.SFC64([self.seed, row]))
        genuine_normal, level_normal, spread_normal = rng.standard_normal(3).tolist()
        level = 0.8 * level_normal
        spread = float(np.exp(0.2 * spread_normal))
        skew = rng.uniform(0.01, 0.4)

        rng.standard_normal(dtype=np.float32, out=out)
        out[row] = self.separation + self.genuine_spread * genuine_normal
        if self.dependence == "nonlinear":
            out[:] = np.expm1(skew * out) / skew
        if self.dependence != "independent":
            out *= spread
            out += level
