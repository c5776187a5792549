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
from dperf.scores.provenance import source_of

# Large enough to hide the cost of a task, small enough to stay in a processor's cache.
BLOCK_SCORES = 2**22
MAX_BLOCKS_PER_TASK = 16  # where a task can take them one at a time
# About 500,000 blocks, which is as many as one Dask client and scheduler handle well.
MAX_SCORES = 2 * 10**12
_SIZE_LEEWAY = 8  # an array keeps its own chunks if they are within this factor of a block

NumpyOrDask: TypeAlias = Any  # the two share no type that says what they have in common


@dataclass(frozen=True)
class RawChunks:
    """The source of a lazy array whose chunks are local files of plain rows."""

    read_rows: Callable[[int, int], AnyArray]  # from a start to a stop, within one chunk


@dataclass(frozen=True)
class DirectRead:
    """A chunk that the task which needs it reads for itself, which spares a task."""

    source: RawChunks
    start: int
    stop: int

    def __call__(self) -> AnyArray:
        return self.source.read_rows(self.start, self.stop)


# One array's share of a block. It is None for an array that the scores lack, such as a mask.
Part: TypeAlias = Delayed | DirectRead | None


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


def row_blocks(
    first: NumpyOrDask, *others: NumpyOrDask | None, most: int | None = None, direct: bool = False
) -> list[tuple[slice, list[Part]]]:
    """Cut arrays into the same blocks of whole rows, however each was chunked.

    Args:
        first: The array whose size and chunks decide the blocks.
        *others: Arrays with as many rows.
        most: The rows of every block but the last. By default, what suits `first`.
        direct: Whether a part may be a `DirectRead`, in place of a task.

    Returns:
        For each block, its rows and its part of each array.
    """
    heights = equal_lengths(len(first), most) if most else _block_heights(first)
    parts_by_array = [cut(array, heights, direct=direct) for array in (first, *others)]
    return [(rows, parts) for rows, *parts in zip(slices(heights), *parts_by_array, strict=True)]


def _block_heights(array: NumpyOrDask) -> list[int]:
    height = row_chunks(array.shape)[0]
    if isinstance(array, da.Array) and max(array.chunks[0]) <= max(16, _SIZE_LEEWAY * height):
        return [rows for rows in array.chunks[0] if rows]
    if len(array) > height:  # an even number of like blocks keeps cores busy
        blocks = 2 * math.ceil(len(array) / (2 * height))
        height = math.ceil(len(array) / blocks)
    return equal_lengths(len(array), height)


def cut(array: NumpyOrDask | None, heights: list[int], *, direct: bool = False) -> Sequence[Part]:
    """The parts of one array, in blocks of whole rows of these heights."""
    if array is None:
        return [None] * len(heights)
    if not isinstance(array, da.Array):
        return [constant(array[rows]) for rows in slices(heights)]
    source = source_of(array, RawChunks)
    if direct and source is not None and list(array.chunks[0]) == heights:
        return [DirectRead(source, rows.start, rows.stop) for rows in slices(heights)]
    return list(array.rechunk((tuple(heights), *array.shape[1:])).to_delayed().ravel())


def row_taker(array: NumpyOrDask) -> Callable[[IntArray], Part]:
    """A function that gives some rows of `array` as one task, which copies none until it runs."""
    if isinstance(array, da.Array):
        return lambda rows: cut(array[rows], [len(rows)])[0]
    whole = constant(array)
    return lambda rows: task(np.take, whole, constant(rows), axis=0)


def tiles(first: NumpyOrDask, *others: NumpyOrDask | None) -> list[tuple[slice, slice, list[Part]]]:
    """Each block's rows, columns and parts, for work that needs no whole rows.

    An array that is alone and already in tiles of a good size keeps them.
    """
    alone = all(other is None for other in others)
    if not (alone and _is_well_tiled(first)):
        columns = slice(0, first.shape[1])
        return [(rows, columns, parts) for rows, parts in row_blocks(first, *others, direct=True)]
    return [
        (rows, columns, [tile, *others])
        for rows, strip in zip(slices(first.chunks[0]), first.to_delayed(), strict=True)
        for columns, tile in zip(slices(first.chunks[1]), strip, strict=True)
        if rows.stop > rows.start and columns.stop > columns.start
    ]


def _is_well_tiled(array: NumpyOrDask) -> bool:
    if not isinstance(array, da.Array) or array.numblocks[1] == 1:
        return False
    return bool(
        BLOCK_SCORES / _SIZE_LEEWAY <= math.prod(array.chunksize) <= _SIZE_LEEWAY * BLOCK_SCORES
    )


def blocks_per_task(first: NumpyOrDask, *others: NumpyOrDask | None) -> int:
    """How many blocks one task may take. Those that Dask computes for it are all held at once."""
    computed = [
        array
        for array in (first, *others)
        if isinstance(array, da.Array) and source_of(array, RawChunks) is None
    ]
    if not computed:
        return MAX_BLOCKS_PER_TASK
    block_size = int(computed[0].chunksize[0] * math.prod(first.shape[1:]))
    return min(MAX_BLOCKS_PER_TASK, BLOCK_SCORES // block_size)


def require_room(shape: Sequence[int]) -> None:
    """Refuse a matrix that is too large to scan."""
    if math.prod(shape) > MAX_SCORES:
        raise DperfError(messages.TOO_MANY_SCORES(count=math.prod(shape), limit=MAX_SCORES))
