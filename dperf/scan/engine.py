"""Turns a scan into Dask tasks: one for each run of blocks, and a tree that joins their results."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import xarray as xr
from dask.delayed import Delayed

from dperf.cluster import task
from dperf.scores.chunks import DirectRead, Part

_FAN_IN = 8  # results that one task joins
_MIN_TASKS = 16  # blocks share a task only while that leaves enough tasks to keep cores busy


class BlockRecipe(NamedTuple):
    """How to make one block: `build(*parts)`, once each part is in memory.

    A part is another task's result, a chunk that the task reads for itself, or None.
    """

    rows: slice
    build: Callable[..., Any]
    parts: Sequence[Part]


@dataclass(frozen=True)
class ScanPlan:
    """How to read the scores. None is read until a step is mapped and computed.

    Attributes:
        scores: The checked scores.
        blocks: Gives the recipes. It is a function because a large graph takes a while to make.
        most_together: The most blocks that one task may take.
    """

    scores: xr.Dataset
    blocks: Callable[[], list[BlockRecipe]]
    most_together: int

    def map(
        self,
        step: Callable[..., Any],
        *shared: Delayed,
        by_rows: Callable[[slice], dict[str, Any]] = lambda rows: {},
        **settings: Any,
    ) -> list[Delayed]:
        """One task for each run of consecutive blocks, which spares the scheduler.

        Args:
            step: Called as `step(blocks, *shared, **settings, **by_rows(rows))`. `blocks` is an
                iterator that builds each block on demand, so that they are not in memory together.
            *shared: Large inputs of every task, which travel to each worker once.
            by_rows: Gives more keywords for `step`, from the rows that its run covers.
            **settings: Small inputs of every task.
        """
        recipes = self.blocks()
        run_length = max(1, min(self.most_together, len(recipes) // _MIN_TASKS))
        tasks = []
        for start in range(0, len(recipes), run_length):
            run = recipes[start : start + run_length]
            rows = slice(run[0].rows.start, run[-1].rows.stop)
            tasks.append(_task_of_run(run, partial(step, **settings, **by_rows(rows)), shared))
        return tasks


class _KeyedRecipe(NamedTuple):
    """A recipe as it travels to a worker: each part that is a task is replaced by its key."""

    build: Callable[..., Any]
    parts: list[Hashable]


def _task_of_run(
    run: list[BlockRecipe], step: Callable[..., Any], shared: Sequence[Delayed]
) -> Delayed:
    inputs: dict[Hashable, Delayed] = {}  # by key, since blocks may have parts in common
    recipes = []
    for recipe in run:
        inputs |= {part.key: part for part in recipe.parts if isinstance(part, Delayed)}
        keyed = [part.key if isinstance(part, Delayed) else part for part in recipe.parts]
        recipes.append(_KeyedRecipe(recipe.build, keyed))
    return task(_scan, *inputs.values(), *shared, keys=list(inputs), recipes=recipes, step=step)


def _scan(
    *inputs: Any, keys: list[Hashable], recipes: list[_KeyedRecipe], step: Callable[..., Any]
) -> Any:
    """The body of a task. `inputs` are the values of `keys`, followed by the shared values."""
    computed: dict[Hashable, Any] = dict(zip(keys, inputs[: len(keys)], strict=True))
    shared = inputs[len(keys) :]

    def blocks() -> Iterator[Any]:
        for recipe in recipes:
            reads = {part for part in recipe.parts if isinstance(part, DirectRead)}
            values = computed | {read: read() for read in reads}
            yield recipe.build(*(None if part is None else values[part] for part in recipe.parts))

    return step(blocks(), *shared)


def combined(parts: Sequence[Delayed], join: Callable[[Sequence[Any]], Any]) -> list[Delayed]:
    """`parts` joined in a tree until few are left, so that they are never all in memory.

    The caller joins those few, once they are computed.
    """
    level = list(parts)
    while len(level) > _MIN_TASKS:
        level = [
            task(_join, *level[start : start + _FAN_IN], join=join)
            for start in range(0, len(level), _FAN_IN)
        ]
    return level


def _join(*parts: Any, join: Callable[[Sequence[Any]], Any]) -> Any:
    return join(parts)
