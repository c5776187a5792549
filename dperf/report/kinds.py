"""The table of the kinds of result, and what the report does with each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import xarray as xr

from dperf.comparison import wording
from dperf.plotting.inputs import CERTIFICATION_SIZE, DECISION, PLAN, SIMULATION
from dperf.report.answers import (
    bids,
    comparison,
    decisions,
    groups,
    prediction,
    searches,
    sequential,
    sizing,
    verification,
)
from dperf.report.answers.phrases import Sentences
from dperf.report.answers.rows import Rows
from dperf.report.description import describe
from dperf.results import notes_of

# Headings that several kinds share.
_SEARCHING = "Searching a gallery"
_SEARCHING_BY_GROUP = "Searching a gallery, by group"
_CHECKING = "Checking a claimed identity"
_CHECKING_BY_GROUP = "Checking a claimed identity, by group"
_SIZE = "The size of the test"


def _nothing(result: object) -> Iterator[Any]:
    return iter(())


def _its_notes(result: xr.Dataset) -> Sentences:
    yield from notes_of(result.attrs)


@dataclass(frozen=True)
class ResultKind:
    """How the report treats one kind of result. Each function takes one result of that kind.

    Attributes:
        audit_title: The title of its tables for the auditor.
        heading: Its heading in the answer. Kinds may share one. None if it answers nothing.
        rows: Its rows of the tables under that heading.
        sentences: A few plain sentences, which follow the tables.
        caveats: Its small print. What holds for all matchers is said once.
        description: Lines above its tables for the auditor that say what it rests on.
        notes_tell_omissions: Whether its notes say what could not be computed. They are then
            listed under "Not in this report".
        simulated: Whether it is of a model, rather than of tested people and devices.
        by_group: Whether it compares groups, which calls for a caution about chance.
        kind_of_its_groups: The entry that speaks of its groups, if it has any among its fields.
        beta_intervals: Whether the auditor is told how the intervals of measured rates are made.
    """

    audit_title: str
    heading: str | None
    rows: Callable[[Any], Rows] = _nothing
    sentences: Callable[[Any], Sentences] = _nothing
    caveats: Callable[[Any], Sentences] = _nothing
    description: Callable[[Any], str] | None = None
    notes_tell_omissions: bool = False
    simulated: bool = False
    by_group: bool = False
    kind_of_its_groups: str | None = None
    beta_intervals: bool = False


# By `NamedResult.kind`, in the order of the answer. Other kinds get no text or tables.
KINDS = {
    DECISION: ResultKind(
        "Sequential test",
        "Verdict",
        sequential.verdict_rows,
        sequential.verdict,
        sequential.verdict_caveats,
    ),
    "compare": ResultKind(
        "Paired differences",
        "Differences between the matchers",
        comparison.difference_rows,
        comparison.differences,
        searches.notes_for_the_answer,
        description=wording.describe,
    ),
    "predict": ResultKind(
        "Prediction",
        _SEARCHING,
        prediction.rows,
        prediction.prediction,
        prediction.caveats,
        kind_of_its_groups="predict_by_group",
    ),
    "identification": ResultKind(
        "Identification",
        _SEARCHING,
        searches.measured_rows,
        searches.measured,
        searches.measured_caveats,
        description=describe,
        beta_intervals=True,
    ),
    "subsets": ResultKind(
        "Fused subsets",
        "Fusing the matchers",
        comparison.subset_rows,
        comparison.subsets,
        searches.notes_for_the_answer,
        description=wording.describe,
    ),
    "predict_by_group": ResultKind(
        "Prediction", _SEARCHING_BY_GROUP, groups.predicted_rows, groups.predicted, by_group=True
    ),
    "identification_by_group": ResultKind(
        "Identification by group",
        _SEARCHING_BY_GROUP,
        groups.identification_rows,
        groups.identification,
        notes_tell_omissions=True,
        by_group=True,
    ),
    "deduplication": ResultKind(
        "De-duplication",
        "Enrolling a whole population",
        bids.deduplication_rows,
        bids.deduplication,
        bids.caveats,
    ),
    "pilot": ResultKind(
        "Size of a pilot", "The size of the pilot", bids.pilot_rows, bids.pilot, bids.caveats
    ),
    "verification": ResultKind(
        "Verification",
        _CHECKING,
        verification.rows,
        verification.sentences,
        verification.caveats,
        description=describe,
        beta_intervals=True,
    ),
    "verification_by_group": ResultKind(
        "Verification by group",
        _CHECKING_BY_GROUP,
        groups.verification_rows,
        groups.verification,
        notes_tell_omissions=True,
        by_group=True,
    ),
    "decisions": ResultKind(
        "Decisions", "Error rates", decisions.rows, decisions.sentences, description=describe
    ),
    "failures": ResultKind(
        "Failures", "Error rates", decisions.rows, decisions.sentences, description=describe
    ),
    "decisions_by_group": ResultKind(
        "Decisions by group",
        "Error rates by group",
        decisions.rows_by_group,
        decisions.sentences_by_group,
        by_group=True,
    ),
    "failures_by_group": ResultKind(
        "Failures by group",
        "Error rates by group",
        decisions.rows_by_group,
        decisions.sentences_by_group,
        by_group=True,
    ),
    "study": ResultKind(
        "Study of prediction methods",
        "How well prediction works",
        prediction.study_rows,
        prediction.study,
    ),
    CERTIFICATION_SIZE: ResultKind(
        "Size of the plan's test", _SIZE, sizing.rows, sizing.sentences, _its_notes, simulated=True
    ),
    PLAN: ResultKind(
        "Sequential plan",
        _SIZE,
        sequential.plan_rows,
        sequential.plan,
        sequential.plan_caveats,
        simulated=True,
    ),
    SIMULATION: ResultKind(
        "Sequential simulation",
        "Simulated sequential tests",
        sequential.simulation_rows,
        sequential.simulation,
        sequential.simulation_caveats,
        simulated=True,
    ),
    # The root of `evaluate`'s tree: it has no fields, only settings and notes.
    "evaluate": ResultKind("Samples", heading=None, notes_tell_omissions=True),
}
