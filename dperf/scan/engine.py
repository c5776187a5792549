"""A scan: tasks that each take a run of blocks of scores, and a way to combine their results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import xarray as xr
from dask.delayed import Delayed

from dperf.cluster import task
from dperf.scores.chunks import Part, Read

_FAN_IN = 8
_MIN_TASKS = 16  # blocks share a task only while that leaves enough to keep cores busy


class BlockRecipe(NamedTuple):
    rows: slice
    build: Callable[..., Any]
    parts: Sequence[Part]  # the inputs of `build`


@dataclass(frozen=True)
class ScanPlan:
    """How to read the scores. It reads none until a step is mapped and computed."""

    scores: xr.Dataset
    blocks: Callable[[], list[BlockRecipe]]  # called when needed: a large graph takes a while
    most_together: int  # blocks in one task

    def map(
        self,
        step: Callable[..., Any],
        *shared: Delayed,
        by_rows: Callable[[slice], dict[str, Any]] = lambda rows: {},
        **settings: Any,
    ) -> list[Delayed]:
        """One task a run of blocks: `step(blocks, *shared, **settings, **by_rows(their rows))`.

        Each block is built when the step asks for it.
        """
        blocks, tasks = self.blocks(), []
        length = max(1, min(self.most_together, len(blocks) // _MIN_TASKS))
        for start in range(0, len(blocks), length):
            run = blocks[start : start + length]
            inputs = {p.key: p for block in run for p in block.parts if isinstance(p, Delayed)}
            recipes = [(b.build, [_name(part) for part in b.parts]) for b in run]
            own = by_rows(slice(run[0].rows.start, run[-1].rows.stop))
            bound = partial(step, **settings, **own)
            tasks.append(
                task(_scan, *inputs.values(), *shared, keys=[*inputs], recipes=recipes, step=bound)
            )
        return tasks


def _name(part: Part) -> Any:
    return part.key if isinstance(part, Delayed) else part


def _scan(*inputs: Any, keys: list[Any], recipes: list[Any], step: Callable[..., Any]) -> Any:
    given = {None: None, **dict(zip(keys, inputs, strict=False))}

    def blocks() -> Iterator[Any]:
        for build, names in recipes:
            values = given | {name: name() for name in set(names) if isinstance(name, Read)}
            yield build(*(values[name] for name in names))

    return step(blocks(), *inputs[len(keys) :])


def combined(parts: Sequence[Delayed], join: Callable[[Sequence[Any]], Any]) -> list[Delayed]:
    """`parts` joined in a tree until few are left, so that they are never all in memory."""
    level = list(parts)
    while len(level) > _MIN_TASKS:
        level = [
            task(_join, *level[start : start + _FAN_IN], join=join)
            for start in range(0, len(level), _FAN_IN)
        ]
    return level


def _join(*parts: Any, join: Callable[[Sequence[Any]], Any]) -> Any:
    return join(parts)
