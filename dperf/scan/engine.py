"""Turns a scan into Dask tasks: one for each run of blocks, and a tree that joins their results.

The work of planning grows with the tasks and not with the blocks, and the tasks are as few as keep
every thread busy. So 10^12 scores, in 250,000 blocks, are 800 to 3,200 tasks for 200 workers.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed

from dperf._typing import IntArray
from dperf.cluster import active_client, available_threads, compute, constant, spread_task, task
from dperf.scores import chunks
from dperf.scores.chunks import NumpyOrDask, RowSource, ScatteredRows
from dperf.scores.provenance import source_of

# At the end of a scan, threads wait for up to one task. Short tasks cost the scheduler more.
_MIN_TASKS_PER_THREAD = 4
_ENOUGH_TASKS_PER_THREAD = 16
_BLOCKS_WORTH_A_TASK = 64  # about a second's work
# These keep a task to a few seconds, which is all that a lost worker or Ctrl-C then costs.
MAX_BLOCKS_PER_TASK_ON_A_CLUSTER = 512
MAX_BLOCKS_PER_TASK_ON_THREADS = 64
_MAX_BLOCKS_IN_MEMORY = 16  # of an array that travels to a task whole
_FAN_IN = 8  # results that one task joins
_RESULTS_FOR_THE_CALLER = 4  # at most, on threads

Join = Callable[[Sequence[Any]], Any]  # merges the results of consecutive tasks


class BlockRun(NamedTuple):
    """The consecutive blocks of one task.

    Attributes:
        rows: The rows that they cover.
        inputs: Other tasks whose results they are built from.
        blocks: Takes those results, and builds each block on demand. It travels to a worker.
        has_own_scores: Whether its scores are among the inputs, so it should run beside them.
    """

    rows: slice
    inputs: Sequence[Delayed]
    blocks: Callable[..., Iterator[Any]]
    has_own_scores: bool


class BlockSeries(Protocol):
    """All the blocks of a scan."""

    def runs(self) -> list[BlockRun]:
        """The blocks, shared out among tasks."""


@dataclass(frozen=True)
class ScanPlan:
    """How to read the scores. None is read until a step is mapped and computed."""

    scores: xr.Dataset
    blocks: BlockSeries

    def map(
        self,
        step: Callable[..., Any],
        *shared: Delayed,
        by_rows: Callable[[slice], dict[str, Any]] = lambda rows: {},
        **settings: Any,
    ) -> list[Delayed]:
        """One task for each run of consecutive blocks.

        Args:
            step: Called as `step(blocks, *shared, **settings, **by_rows(rows))`. `blocks` is an
                iterator that builds each block on demand, so that they are not in memory together.
            *shared: Large inputs of every task, which travel to each worker once.
            by_rows: Gives more keywords for `step`, from the rows that its run covers.
            **settings: Small inputs of every task.
        """

        def task_of(run: BlockRun) -> Delayed:
            make_task = task if run.has_own_scores else spread_task
            return make_task(
                _scan,
                *run.inputs,
                *shared,
                block_inputs=len(run.inputs),
                blocks=run.blocks,
                step=partial(step, **settings, **by_rows(run.rows)),
            )

        return [task_of(run) for run in self.blocks.runs()]

    def reduce(self, step: Callable[..., Any], *shared: Delayed, join: Join, label: str) -> Any:
        """Compute what `map` gives, joined into one. `label` is for the progress bar."""
        return join(compute(combined(self.map(step, *shared), join), label))


def _scan(
    *inputs: Any, block_inputs: int, blocks: Callable[..., Iterator[Any]], step: Callable[..., Any]
) -> Any:
    return step(blocks(*inputs[:block_inputs]), *inputs[block_inputs:])


def task_count(
    blocks: int, max_per_task: int | None = None, *, worth_a_task: int = _BLOCKS_WORTH_A_TASK
) -> int:
    """How many tasks should share so many blocks. Where it can, each thread gets as many."""
    on_cluster = active_client() is not None
    longest = MAX_BLOCKS_PER_TASK_ON_A_CLUSTER if on_cluster else MAX_BLOCKS_PER_TASK_ON_THREADS
    longest = min(longest, max_per_task or longest)
    threads = available_threads()
    affordable = min(_ENOUGH_TASKS_PER_THREAD, round(blocks / (threads * worth_a_task)))
    per_thread = max(_MIN_TASKS_PER_THREAD, affordable, math.ceil(blocks / (threads * longest)))
    return min(blocks, threads * per_thread)


def even_parts(length: int, parts: int) -> list[slice]:
    """`length` items in so many consecutive slices, whose lengths differ by at most one."""
    return [slice(length * part // parts, length * (part + 1) // parts) for part in range(parts)]


@dataclass(frozen=True)
class RowBlocks:
    """Blocks of whole rows, cut alike from several arrays.

    Each is made as `build(*parts, *shared, rows=rows, **values)`: the rows of each array, the
    shared values, and the rows of each of `by_row`.

    Attributes:
        arrays: The first decides the blocks. Any other may be None, and then so is its part.
        build: Makes a block, in a task.
        shared: Values that every block needs, which travel to each worker once.
        by_row: Small things in memory, such as ids, that can be sliced like the arrays.
        scattered: Whether only a few scores of each row will be looked at. A part of the first
            array may then be `ScatteredRows`, which reads no others.
        worth_a_task: So many blocks take long enough that the cost of their task hardly counts.
    """

    arrays: Sequence[NumpyOrDask | None]
    build: Callable[..., Any]
    shared: Sequence[object] = ()
    by_row: Mapping[str, Any] = field(default_factory=dict)
    scattered: bool = False
    worth_a_task: int = _BLOCKS_WORTH_A_TASK

    def runs(self) -> list[BlockRun]:
        heights = chunks.block_heights(self.arrays[0])
        starts = np.append(0, np.cumsum(heights))
        feeds = [_feed_of(array, heights) for array in self.arrays]
        if self.scattered and isinstance(feeds[0], RowSource) and feeds[0].read_positions:
            feeds[0] = _ScatteredSource(feeds[0])
        shared = [constant(value) for value in self.shared]
        has_own_scores = isinstance(feeds[0], np.ndarray | list)
        tasks = task_count(len(heights), self._max_per_task(feeds), worth_a_task=self.worth_a_task)

        runs = []
        for blocks in even_parts(len(heights), tasks):
            bounds = starts[blocks.start : blocks.stop + 1]
            rows = slice(int(bounds[0]), int(bounds[-1]))
            inputs = list(shared)
            readers: list[_Reader] = []
            for feed in feeds:
                if isinstance(feed, np.ndarray):
                    readers.append(_InputRows(len(inputs), rows.start))
                    inputs.append(constant(feed[rows]))
                elif isinstance(feed, list):
                    readers.append(_InputForEachBlock(len(inputs)))
                    inputs += feed[blocks]
                else:
                    readers.append(feed)
            by_row = {name: values[rows] for name, values in self.by_row.items()}
            build_all = partial(_row_blocks, self.build, readers, len(shared), bounds, by_row)
            runs.append(BlockRun(rows, inputs, build_all, has_own_scores))
        return runs

    def paired_with(self, other: "RowBlocks") -> "RowBlocks":
        """Each block beside that of `other`, which has the same first array. That is read once."""
        return RowBlocks(
            [*self.arrays, *other.arrays[1:]],
            partial(
                _pair_of_blocks,
                builds=(self.build, other.build),
                first_arrays=len(self.arrays),
            ),
            shared=[(self.shared, other.shared)],
            by_row={"first": _ByRow(self.by_row), "second": _ByRow(other.by_row)},
        )

    def _max_per_task(self, feeds: list[Any]) -> int | None:
        """A task holds all its inputs at once, but of what it reads itself only one block."""
        arrays: Sequence[NumpyOrDask] = self.arrays
        for array, feed in zip(arrays, feeds, strict=True):
            if isinstance(feed, list):
                block_size = array.chunksize[0] * math.prod(arrays[0].shape[1:])
                return max(1, min(_MAX_BLOCKS_IN_MEMORY, int(chunks.BLOCK_SCORES // block_size)))
        return _MAX_BLOCKS_IN_MEMORY if isinstance(feeds[0], np.ndarray) else None


@dataclass(frozen=True)
class _ByRow:
    """Several things that are sliced together."""

    by_name: Mapping[str, Any]

    def __getitem__(self, rows: slice) -> "_ByRow":
        return _ByRow({name: values[rows] for name, values in self.by_name.items()})


def _pair_of_blocks(
    *inputs: Any,
    builds: tuple[Callable[..., Any], Callable[..., Any]],
    first_arrays: int,
    rows: slice,
    first: _ByRow,
    second: _ByRow,
) -> tuple[Any, Any]:
    *parts, (first_shared, second_shared) = inputs
    first_parts = parts[:first_arrays]
    second_parts = [parts[0], *parts[first_arrays:]]
    build_first, build_second = builds
    return (
        build_first(*first_parts, *first_shared, rows=rows, **first.by_name),
        build_second(*second_parts, *second_shared, rows=rows, **second.by_name),
    )


def _feed_of(array: NumpyOrDask | None, heights: list[int]) -> Any:
    """Where an array's blocks come from: memory, a source that tasks read, or a task for each."""
    if not isinstance(array, da.Array):
        return None if array is None else np.asarray(array)
    source = source_of(array, RowSource)
    if source is not None and list(array.chunks[0]) == heights:
        return source
    return list(chunks.cut(array, heights))


class _ScatteredSource(NamedTuple):
    source: RowSource


class _InputRows(NamedTuple):
    """The input at `position` holds all the rows of the run."""

    position: int
    first_row: int


class _InputForEachBlock(NamedTuple):
    """From `position` on, each input is one block's."""

    position: int


_Reader = RowSource | _ScatteredSource | _InputRows | _InputForEachBlock | None


def _row_blocks(
    build: Callable[..., Any],
    readers: list[_Reader],
    shared_count: int,
    bounds: IntArray,
    by_row: Mapping[str, Any],
    *inputs: Any,
) -> Iterator[Any]:
    def part(reader: _Reader, block: int, rows: slice) -> Any:
        match reader:
            case RowSource():
                return reader.read_rows(rows.start, rows.stop)
            case _ScatteredSource(source):
                return ScatteredRows(source, rows)
            case _InputRows(position, first_row):
                return inputs[position][rows.start - first_row : rows.stop - first_row]
            case _InputForEachBlock(position):
                return inputs[position + block]
        return None

    for block in range(len(bounds) - 1):
        rows = slice(int(bounds[block]), int(bounds[block + 1]))
        within_run = slice(rows.start - bounds[0], rows.stop - bounds[0])
        yield build(
            *(part(reader, block, rows) for reader in readers),
            *inputs[:shared_count],
            rows=rows,
            **{name: values[within_run] for name, values in by_row.items()},
        )


class BlockRecipe(NamedTuple):
    """How to make one block: `build(*parts)`, once each part is in memory."""

    rows: slice
    build: Callable[..., Any]
    parts: Sequence[Delayed | None]


@dataclass(frozen=True)
class ListedBlocks:
    """Blocks of any shape, each with a recipe of its own. It is for scores with few blocks.

    `recipes` is a function, so that a plan which is never scanned costs nothing.
    """

    recipes: Callable[[], list[BlockRecipe]]
    max_per_task: int = _MAX_BLOCKS_IN_MEMORY

    def runs(self) -> list[BlockRun]:
        recipes = self.recipes()
        runs = []
        for blocks in even_parts(len(recipes), task_count(len(recipes), self.max_per_task)):
            run = recipes[blocks]
            inputs = [part for recipe in run for part in recipe.parts if part is not None]
            shapes = [(recipe.build, [part is not None for part in recipe.parts]) for recipe in run]
            rows = slice(run[0].rows.start, run[-1].rows.stop)
            runs.append(
                BlockRun(rows, inputs, partial(_listed_blocks, shapes), has_own_scores=True)
            )
        return runs


def _listed_blocks(
    recipes: list[tuple[Callable[..., Any], list[bool]]], *inputs: Any
) -> Iterator[Any]:
    remaining = iter(inputs)
    for build, has_parts in recipes:
        yield build(*[next(remaining) if has_part else None for has_part in has_parts])


def combined(parts: Sequence[Delayed], join: Join) -> list[Delayed]:
    """`parts` joined in a tree where they are made, so that they are never all in memory.

    The caller joins the few that are left, once they are computed. A cluster sends back only one.
    """
    left_over = _RESULTS_FOR_THE_CALLER if active_client() is None else 1
    level = list(parts)
    while len(level) > left_over:
        joins = max(left_over, math.ceil(len(level) / _FAN_IN))
        level = [task(_join, *level[some], join=join) for some in even_parts(len(level), joins)]
    return level


def _join(*parts: Any, join: Join) -> Any:
    return join(parts)
