"""How scores are cut into blocks of whole rows, for tasks and for the store."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import dask.array as da
import numpy as np
from dask.delayed import Delayed

from dperf._typing import AnyArray, IntArray
from dperf.cluster import constant, task
from dperf.errors import DperfError

# Large enough to hide the cost of a task, small enough to stay in a processor's cache.
BLOCK_SCORES = 2**22
BLOCKS_A_TASK = 16  # at most, where a task can take them one at a time
# About 500,000 blocks, which is as many as one Dask client and scheduler handle well.
MAX_SCORES = 2 * 10**12


class RawSource(Protocol):
    """The source of a lazy array, if its chunks are local files of plain rows."""

    def rows(self, start: int, stop: int) -> AnyArray: ...


@dataclass(frozen=True)
class Read:
    """A chunk that the task which needs it reads for itself, which spares a task."""

    source: RawSource
    start: int
    stop: int

    def __call__(self) -> AnyArray:
        return self.source.rows(self.start, self.stop)


Part: TypeAlias = Delayed | Read | None


def row_chunks(shape: Sequence[int]) -> tuple[int, ...]:
    """The shape of a block of whole rows."""
    rows = max(1, BLOCK_SCORES // max(1, math.prod(shape[1:])))
    return (min(rows, max(1, shape[0])), *shape[1:])


def row_blocks(
    first: Any, *others: Any, most: int | None = None, direct: bool = False
) -> list[tuple[slice, list[Part]]]:
    """Each block's rows, and that part of each array (or None), however they were chunked.

    `direct` allows a `Read` in place of a task.
    """
    height = most or row_chunks(first.shape)[0]
    if not most and isinstance(first, da.Array) and max(first.chunks[0]) <= max(16, 8 * height):
        heights = [each for each in first.chunks[0] if each]
    else:
        if not most and len(first) > height:  # an even number of like blocks keeps cores busy
            height = -(-len(first) // (2 * -(-len(first) // (2 * height))))
        heights = [min(height, len(first) - start) for start in range(0, len(first), height)]
    parts = zip(*(cut(array, heights, direct=direct) for array in (first, *others)), strict=True)
    return [(part, list(arrays)) for part, arrays in zip(slices(heights), parts, strict=True)]


def cut(array: Any, heights: list[int], *, direct: bool = False) -> Sequence[Part]:
    rows = slices(heights)
    if array is None:
        return [None] * len(rows)
    if direct and (source := _raw_source(array)) and list(array.chunks[0]) == heights:
        return [Read(source, part.start, part.stop) for part in rows]
    if isinstance(array, da.Array):
        return list(array.rechunk((tuple(heights), *array.shape[1:])).to_delayed().ravel())
    return [constant(array[part]) for part in rows]


def row_taker(array: Any) -> Callable[[IntArray], Part]:
    """A function that gives some rows as one task, which copies none until it runs."""
    if isinstance(array, da.Array):
        return lambda rows: cut(array[rows], [len(rows)])[0]
    whole = constant(array)
    return lambda rows: task(np.take, whole, constant(rows), axis=0)


def tiles(first: Any, *others: Any) -> list[tuple[slice, slice, list[Part]]]:
    """`row_blocks` with the columns of each, for work that needs no whole rows.

    An array that is alone and already in tiles of a good size keeps them.
    """
    tiled = isinstance(first, da.Array) and all(other is None for other in others)
    tiled = tiled and first.numblocks[1] > 1
    if not tiled or not BLOCK_SCORES / 8 <= math.prod(first.chunksize) <= 8 * BLOCK_SCORES:
        columns = slice(0, first.shape[1])
        return [(rows, columns, arrays) for rows, arrays in row_blocks(first, *others, direct=True)]
    return [
        (rows, columns, [tile, *others])
        for rows, strip in zip(slices(first.chunks[0]), first.to_delayed(), strict=True)
        for columns, tile in zip(slices(first.chunks[1]), strip, strict=True)
        if rows.stop > rows.start and columns.stop > columns.start
    ]


def _raw_source(array: Any) -> RawSource | None:
    """The source of an array that is just as `da.from_array` made it."""
    key = f"original-{array.name}" if isinstance(array, da.Array) else None
    source = key and array.dask.layers.get(key, {}).get(key)
    return source if getattr(source, "is_raw", False) else None  # type: ignore[return-value]


def most_together(first: Any, *others: Any) -> int:
    """How many blocks one task may take. Dask holds those that it computes all at once."""
    lazy = [a for a in (first, *others) if isinstance(a, da.Array) and not _raw_source(a)]
    if not lazy:
        return BLOCKS_A_TASK
    block = int(lazy[0].chunksize[0] * math.prod(first.shape[1:]))
    return min(BLOCKS_A_TASK, BLOCK_SCORES // block)


def slices(lengths: Sequence[int]) -> list[slice]:
    ends = np.cumsum(lengths).tolist()
    return [slice(end - length, end) for end, length in zip(ends, lengths, strict=True)]


def require_room(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_SCORES:
        raise DperfError(
            f"{math.prod(shape):.1e} comparisons are past the limit of {MAX_SCORES:.0e}. "
            "Use fewer probes: a few thousand give a rate to within a point."
        )
