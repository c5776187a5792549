"""How arrays of scores are cut into blocks, for the tasks of a scan and for the store."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.delayed import Delayed

from dperf._typing import AnyArray, IntArray
from dperf.cluster import constant, task
from dperf.errors import DperfError
from dperf.messages import scores as messages

# Large enough to hide the cost of a task, small enough to stay in a processor's cache.
BLOCK_SCORES = 2**22
# A store of so many has 500,000 chunk files, which take a while even to list.
MAX_SCORES = 2 * 10**12
_SIZE_LEEWAY = 8  # an array keeps its own chunks if they are within this factor of a block

NumpyOrDask: TypeAlias = Any  # the two share no type that says what they have in common


@dataclass(frozen=True)
class RowSource:
    """The source of a lazy array, from which a task can read a chunk of whole rows for itself.

    Attributes:
        read_rows: Reads the rows from a start to a stop, within one chunk.
        row_shape: The shape of one row.
        read_positions: If it is quicker than reading the rows: takes the first row of a chunk, and
            reads only some flat positions in that chunk.
    """

    read_rows: Callable[[int, int], AnyArray]
    row_shape: tuple[int, ...]
    read_positions: Callable[[int, IntArray], AnyArray] | None = None


@dataclass(frozen=True)
class ScatteredRows:
    """Stands in for a chunk of which few scores are wanted. They are read without a checksum."""

    source: RowSource
    rows: slice

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows.stop - self.rows.start, *self.source.row_shape)

    def take(self, positions: IntArray) -> AnyArray:
        assert self.source.read_positions is not None
        return self.source.read_positions(self.rows.start, positions)

    def __array__(self, dtype: object = None, copy: object = None) -> AnyArray:
        return self.source.read_rows(self.rows.start, self.rows.stop)


def rows_per_block(width: int) -> int:
    """How many rows of that width fill a block."""
    return max(1, BLOCK_SCORES // max(1, width))


def row_chunks(shape: Sequence[int]) -> tuple[int, ...]:
    """The shape of a block of whole rows, in an array of the given shape."""
    height = min(rows_per_block(math.prod(shape[1:])), max(1, shape[0]))
    return (height, *shape[1:])


def equal_lengths(total: int, length: int) -> list[int]:
    """`total` in pieces of `length`, of which the last may be shorter."""
    return [min(length, total - start) for start in range(0, total, length)]


def slices(lengths: Sequence[int]) -> list[slice]:
    """Consecutive slices of these lengths."""
    ends = np.cumsum(lengths).tolist()
    return [slice(end - length, end) for end, length in zip(ends, lengths, strict=True)]


def row_blocks(array: NumpyOrDask, height: int) -> list[tuple[slice, Delayed]]:
    """The rows and the values of each block of `height` whole rows."""
    heights = equal_lengths(len(array), height)
    return list(zip(slices(heights), cut(array, heights), strict=True))


def block_heights(array: NumpyOrDask) -> list[int]:
    """The rows of each block that a scan reads. An array keeps its own chunks if they suit."""
    height = row_chunks(array.shape)[0]
    if isinstance(array, da.Array) and max(array.chunks[0]) <= max(16, _SIZE_LEEWAY * height):
        return [rows for rows in array.chunks[0] if rows]
    if len(array) > height:  # an even number of like blocks keeps cores busy
        blocks = 2 * math.ceil(len(array) / (2 * height))
        height = math.ceil(len(array) / blocks)
    return equal_lengths(len(array), height)


def cut(array: NumpyOrDask, heights: list[int]) -> list[Delayed]:
    """An array in blocks of whole rows of these heights."""
    if not isinstance(array, da.Array):
        return [constant(array[rows]) for rows in slices(heights)]
    return list(array.rechunk((tuple(heights), *array.shape[1:])).to_delayed().ravel())


def row_taker(array: NumpyOrDask) -> Callable[[IntArray], Delayed]:
    """A function that gives some rows of `array` as one task, which copies none until it runs."""
    if isinstance(array, da.Array):
        return lambda rows: cut(array[rows], [len(rows)])[0]
    whole = constant(array)
    return lambda rows: task(np.take, whole, constant(rows), axis=0)


def own_tiles(array: NumpyOrDask) -> list[tuple[slice, slice, Delayed]]:
    """The rows, the columns and the values of each chunk of a lazy matrix."""
    return [
        (rows, columns, tile)
        for rows, strip in zip(slices(array.chunks[0]), array.to_delayed(), strict=True)
        for columns, tile in zip(slices(array.chunks[1]), strip, strict=True)
        if rows.stop > rows.start and columns.stop > columns.start
    ]


def is_well_tiled(array: NumpyOrDask) -> bool:
    """Whether a matrix is in tiles of a good size, which work that needs no whole rows can keep."""
    if not isinstance(array, da.Array) or array.numblocks[1] == 1:
        return False
    return bool(
        BLOCK_SCORES / _SIZE_LEEWAY <= math.prod(array.chunksize) <= _SIZE_LEEWAY * BLOCK_SCORES
    )


def require_room(shape: Sequence[int]) -> None:
    """Refuse a matrix that is too large to scan."""
    if math.prod(shape) > MAX_SCORES:
        raise DperfError(messages.TOO_MANY_SCORES(count=math.prod(shape), limit=MAX_SCORES))
