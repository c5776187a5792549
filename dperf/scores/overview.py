"""The survey of comparisons and the summaries of searches, from one read of the scores."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dperf.cluster import compute
from dperf.scores import embeddings, scan, sharing
from dperf.scores import survey as surveys
from dperf.scores.comparison_block import ComparisonBlock
from dperf.scores.comparisons import Comparisons
from dperf.scores.plan import combined, side_by_side
from dperf.scores.searches import NoSearchesError, SearchBlock, Searches, searches
from dperf.summaries import Trials
from dperf.verification_summaries import Survey

_Both = tuple[Survey, Trials]


@dataclass(frozen=True)
class Searched:
    plan: Searches
    trials: Trials


def overview(
    pairs: Comparisons, *, depth: int, by_person: bool, sampled: bool = True
) -> tuple[Survey, Searched | NoSearchesError]:
    """The survey, and the searches or else the reason why the scores form none."""
    try:
        plan = searches(pairs.scores)
    except NoSearchesError as error:
        return surveys.survey(pairs, by_person=by_person, sampled=sampled), error
    # Scans that other analyses share stay apart, and so do those that work on vectors.
    apart = sharing.sharer(pairs.scores) or embeddings.rests_on_vectors(pairs.scores)
    if apart or (joint := side_by_side(pairs, plan)) is None:
        survey = surveys.survey(pairs, by_person=by_person, sampled=sampled)
        return survey, Searched(plan, scan.all_trials(plan, depth=depth))
    options = surveys.survey_options(pairs, by_person=by_person, sampled=sampled)
    tasks = joint.map(_both, depth=min(depth, plan.width), options=options)
    survey, trials = _joined(compute(combined(tasks, _joined), "Scanning scores"))
    return survey.with_each_pair_once(), Searched(plan, trials)


def _both(
    blocks: Iterable[tuple[ComparisonBlock, SearchBlock]], *, depth: int, options: dict[str, Any]
) -> _Both:
    trials = []

    def comparisons() -> Iterator[ComparisonBlock]:
        for compared, searched in blocks:
            trials.append(scan.summarise(searched, depth=depth, moments=False))
            yield compared

    return surveys.survey_run(comparisons(), **options), Trials.join(trials)


def _joined(parts: Sequence[_Both]) -> _Both:
    surveyed, searched = zip(*parts, strict=True)
    return Survey.joined(surveyed), Trials.join(searched)
