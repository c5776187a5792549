"""Applying a function to long arrays that have an entry for each row, in memory or lazily."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from dperf._typing import AnyArray
from dperf.scores.chunks import NumpyOrDask

_PIECE_ROWS = 2**16  # few enough that a piece's temporary arrays stay in the processor's cache


def by_rows(function: Callable[..., AnyArray], *arrays: NumpyOrDask, dtype: type) -> NumpyOrDask:
    """`function` of arrays along the rows, block by block if any is lazy. Some may be None."""
    if not any(isinstance(array, da.Array) for array in arrays):
        return function(*arrays)
    arrays_and_axes: list[Any] = []
    for array in arrays:
        arrays_and_axes += [None, None] if array is None else [da.asarray(array), "i"]
    return da.blockwise(function, "i", *arrays_and_axes, meta=np.empty(0, dtype))


def by_pieces(function: Callable[..., AnyArray], *arrays: NumpyOrDask, dtype: type) -> NumpyOrDask:
    """As `by_rows`, but a few rows at a time, so that no temporary array is as long as a table."""
    return by_rows(partial(_in_pieces, function, dtype), *arrays, dtype=dtype)


def _in_pieces(function: Callable[..., AnyArray], dtype: type, *arrays: AnyArray) -> AnyArray:
    result: AnyArray = np.empty(len(arrays[0]), dtype)
    for start in range(0, len(result), _PIECE_ROWS):
        piece = slice(start, start + _PIECE_ROWS)
        result[piece] = function(*(array[piece] for array in arrays))
    return result
