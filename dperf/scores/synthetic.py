"""Seeded synthetic scores of any size, whose true identification rate is known."""

from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.array.core import normalize_chunks
from dask.tokenize import tokenize

from dperf._typing import FloatArray
from dperf._validation import choice, whole_number
from dperf.errors import DperfError
from dperf.scores.chunks import require_room, row_chunks
from dperf.scores.embeddings import from_embeddings
from dperf.scores.model import MAX_REFERENCES, matrix_coords

DEPENDENCES = ("independent", "linear", "nonlinear")


def synthetic(
    people: int = 1000,
    *,
    gallery_size: int | None = None,
    dependence: str = "linear",
    separation: float = 5.0,
    genuine_spread: float = 1.5,
    seed: int = 0,
) -> xr.Dataset:
    """A lazy matrix: one probe from each of `people`, against a gallery that holds their mates.

    Impostors start as standard normal z, and the genuine score as
    z = separation + genuine_spread x normal. Then each row is passed through its own rising curve:

    - "independent": none.
    - "linear": level + spread x z, equation 7 of Tulyakov and Govindaraju. T-norm undoes it.
    - "nonlinear": level + spread x (exp(skew x z) - 1) / skew. T-norm cannot undo it.

    The curves keep each row's order, so the true rank-1 rate of all three, at gallery size G, is
    the mean of Phi(genuine z)^(G - 1).
    """
    shape = _shape(people, gallery_size)
    if not (np.isfinite(separation) and 0 <= genuine_spread < np.inf):
        raise DperfError("separation must be finite, and genuine_spread finite and not negative.")
    source = _Rows(
        shape,
        choice(dependence, "dependence", DEPENDENCES),
        float(separation),
        float(genuine_spread),
        whole_number(seed, "seed", least=0),
    )
    name = f"synthetic-{tokenize(repr(source))}"
    score = da.from_array(source, row_chunks(shape), name, fancy=False, meta=np.empty((0, 0), "f4"))
    return xr.Dataset(
        {"score": (("probe", "reference"), score)},
        matrix_coords(shape, None, None, False, None),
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

    Probes differ in quality: each has `noise` times a log-normal factor in every dimension.
    """
    rows, columns = _shape(people, gallery_size)
    dimensions = whole_number(dimensions, "dimensions", least=2, most=2**14)
    if not 0 <= noise < np.inf:
        raise DperfError(f"noise must be finite and not negative, not {noise!r}.")
    seed, height = whole_number(seed, "seed", least=0), row_chunks((2**62, dimensions))[0]

    def side(count: int, noise: float) -> Any:
        chunks = normalize_chunks((height, -1), (count, dimensions))
        return da.map_blocks(_vectors, noise, seed, chunks=chunks, meta=np.empty((0, 0), "f4"))

    return from_embeddings(side(rows, noise), side(columns, 0.0), same_samples=False)


def _vectors(noise: float, seed: int, block_info: Any = None) -> FloatArray:
    shape, (block, _) = block_info[None]["chunk-shape"], block_info[None]["chunk-location"]
    people, errors, quality = (np.random.default_rng([seed, block, part]) for part in range(3))
    vectors: FloatArray = people.standard_normal(shape, "f4")
    if noise:
        vectors += noise * quality.lognormal(0, 0.3, (shape[0], 1)) * errors.standard_normal(shape)
    return vectors


def _shape(people: int, gallery_size: int | None) -> tuple[int, int]:
    rows = whole_number(people, "people", least=2, most=MAX_REFERENCES)
    columns = rows if gallery_size is None else gallery_size
    shape = rows, whole_number(columns, "gallery_size", least=rows, most=MAX_REFERENCES)
    require_room(shape)
    return shape


@dataclass(frozen=True)
class _Rows:
    """An array whose rows are made on demand, each from its own seed."""

    shape: tuple[int, int]
    dependence: str
    separation: float
    genuine_spread: float
    seed: int
    ndim = 2
    dtype = np.dtype("f4")

    def __getitem__(self, part: tuple[Any, Any]) -> FloatArray:
        rows = np.arange(self.shape[0])[part[0]]
        block = np.empty((rows.size, self.shape[1]), self.dtype)
        for row, out in zip(rows.ravel().tolist(), block, strict=True):
            self._fill(row, out)
        return block.reshape(*rows.shape, self.shape[1])[..., part[1]]

    def _fill(self, row: int, out: FloatArray) -> None:
        rng = np.random.Generator(np.random.SFC64([self.seed, row]))
        genuine, level, spread = rng.standard_normal(3).tolist()
        skew = rng.uniform(0.01, 0.4)
        rng.standard_normal(dtype=np.float32, out=out)
        out[row] = self.separation + self.genuine_spread * genuine
        if self.dependence == "nonlinear":
            out[:] = np.expm1(skew * out) / skew
        if self.dependence != "independent":
            out *= float(np.exp(0.2 * spread))
            out += 0.8 * level
