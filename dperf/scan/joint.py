"""Summarises the searches during a scan of verification, so that the scores are read once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import xarray as xr
from dask.delayed import Delayed

from dperf.scan.engine import Join, RowBlocks, ScanPlan
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import SearchBlock, Searches, searches
from dperf.scan.identification.summary import Trials


class _Results(NamedTuple):
    of_step: Any
    trials: Trials


class SearchScan:
    """The summaries of searches. They get a scan of their own only if no other has made them.

    Args:
        scores: What is searched.
        top_k: How many of each search's best impostors to keep.
    """

    def __init__(self, scores: xr.Dataset, *, top_k: int) -> None:
        self._scores = scores
        self._top_k = top_k
        self._trials: Trials | None = None

    @cached_property
    def plan(self) -> Searches:
        """How to read the searches. It raises `NoSearchesError` if the scores form none."""
        return searches(self._scores, or_lists=True)

    def trials(self) -> Trials:
        """The summaries of all searches."""
        if self._trials is None:
            self._trials = scan.all_trials(self.plan, top_k=self._top_k)
        return self._trials

    def reduce_beside(
        self, other: ScanPlan, step: Callable[..., Any], *shared: Delayed, join: Join, label: str
    ) -> Any:
        """`other.reduce`, which also summarises the searches if it reads their rows."""
        paired = self._paired_blocks(other) if self._trials is None else None
        if paired is None:
            return other.reduce(step, *shared, join=join, label=label)
        both_steps = partial(_both_steps, step=step, top_k=min(self._top_k, self.plan.width))
        results = ScanPlan(other.scores, paired).reduce(
            both_steps, *shared, join=partial(_join_both, join=join), label=label
        )
        self._trials = results.trials
        return results.of_step

    def _paired_blocks(self, other: ScanPlan) -> RowBlocks | None:
        theirs = other.blocks
        if not isinstance(theirs, RowBlocks) or self._scores.attrs["layout"] == "pairs":
            return None
        ours = self.plan.blocks
        if isinstance(ours, RowBlocks) and ours.arrays[0] is theirs.arrays[0]:
            return theirs.paired_with(ours)
        return None


def _both_steps(
    pairs: Iterable[tuple[Any, SearchBlock]], *shared: Any, step: Callable[..., Any], top_k: int
) -> _Results:
    parts = []

    def blocks_for_step() -> Iterator[Any]:
        for block, search_block in pairs:
            parts.append(scan.summarise(search_block, top_k=top_k, moments=False))
            yield block

    of_step = step(blocks_for_step(), *shared)
    return _Results(of_step, Trials.join(parts))


def _join_both(parts: Sequence[_Results], *, join: Join) -> _Results:
    trials = Trials.join([part.trials for part in parts])
    return _Results(join([part.of_step for part in parts]), trials)
