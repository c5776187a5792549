"""A scan of comparisons that summarises the searches too, from the same read or product."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from dask.delayed import Delayed

from dperf.cluster import compute, constant
from dperf.scan import cache as sharing
from dperf.scan.embeddings import scan as vector_scan
from dperf.scan.engine import ScanPlan, combined, side_by_side
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import SearchBlock, Searches
from dperf.scan.identification.summary import Trials
from dperf.scan.verification.blocks import ComparisonBlock, Comparisons
from dperf.scores import embeddings

DEPTH = 2  # all that measured rates need
Result = TypeVar("Result")
_Found = dict[int, Trials]  # by the first row of their block


def scanned(
    pairs: Comparisons,
    searches: Searches | None,
    step: Callable[..., Result],
    join: Callable[[Sequence[Result]], Result],
    *shared: Delayed,
    label: str,
) -> tuple[Result, Trials | None]:
    """The joined results of `step(blocks, *shared)`, and the summaries of `searches` if given."""
    if searches is None or (together := _together(pairs, searches)) is None:
        result = join(compute(combined(pairs.map(step, *shared), join), label))
        return result, scan.all_trials(searches, top_k=DEPTH) if searches else None
    (plan, summarise), join_both = together, partial(_joined, join=join)
    tasks = plan.map(_both, constant(summarise), *shared, compare=step)
    result, found = join_both(compute(combined(tasks, join_both), label))
    return result, vector_scan.finished(Trials.join([found[row] for row in sorted(found)]), DEPTH)


def _together(pairs: Comparisons, searches: Searches) -> tuple[ScanPlan, Callable[..., Any]] | None:
    if sharing.sharer(pairs.scores):  # other analyses will want the searches alone
        return None
    if not embeddings.rests_on_vectors(pairs.scores):
        joint = side_by_side(pairs, searches)
        return (joint, _of_rows) if joint else None
    one_each = searches.width == pairs.scores.sizes["reference"]
    if not (pairs.tolerance and one_each and vector_scan.applies(searches, DEPTH)):
        return None
    unsearched = [state for state, _ in vector_scan.starts(searches, top_k=DEPTH)]
    return pairs, partial(_of_tile, Trials.join(compute(unsearched, "Scoring the mates")))


def _of_rows(blocks: tuple[ComparisonBlock, SearchBlock], found: _Found) -> ComparisonBlock:
    found[blocks[1].rows.start] = scan.summarise(blocks[1], top_k=DEPTH, moments=False)
    return blocks[0]


def _of_tile(unsearched: Trials, block: ComparisonBlock, found: _Found) -> ComparisonBlock:
    row, column = block.corner
    so_far = found.get(row) or unsearched[row : row + block.scores.shape[0]]
    found[row] = vector_scan.with_cosines(so_far, block.scores, first=column)  # type: ignore[arg-type]
    return block


def _both(
    blocks: Iterable[Any],
    summarise: Callable[..., ComparisonBlock],
    *shared: Any,
    compare: Callable[..., Result],
) -> tuple[Result, _Found]:
    found: _Found = {}
    compared: Iterator[ComparisonBlock] = (summarise(block, found) for block in blocks)
    return compare(compared, *shared), found


def _joined(
    parts: Sequence[tuple[Result, _Found]], *, join: Callable[[Sequence[Result]], Result]
) -> tuple[Result, _Found]:
    found: _Found = {}
    for row, trials in (item for _, part in parts for item in part.items()):
        found[row] = vector_scan.merged(found[row], trials) if row in found else trials
    return join([result for result, _ in parts]), found
