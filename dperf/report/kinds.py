"""The table of the kinds of result, and what the report does with each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from dperf.plotting.inputs import CERTIFICATION_SIZE, DECISION, PLAN, SIMULATION
from dperf.report.description import describe
from dperf.report.sentences import bids, decisions, measured, prediction, sequential, sizing
from dperf.report.sentences.phrases import Sentences, SummaryCells


def _nothing(result: object) -> Iterator[Any]:
    return iter(())


@dataclass(frozen=True)
class ResultKind:
    """How the report treats one kind of result. Each function takes one result of that kind.

    Attributes:
        audit_title: The title of its tables for the auditor.
        heading: Its heading in the answer. Kinds may share one. None if it answers nothing.
        sentences: Its answer, in plain sentences.
        summary_cells: Its cells in the table that sets matchers side by side.
        description: Lines above its tables that say what it rests on.
        notes_tell_omissions: Whether its notes say what could not be computed. They are then
            listed under "Not in this report".
        simulated: Whether it is of a model, rather than of tested people and devices.
        by_group: Whether it compares groups, which calls for a caution about chance.
        beta_intervals: Whether the auditor is told how the intervals of measured rates are made.
    """

    audit_title: str
    heading: str | None
    sentences: Callable[[Any], Sentences] = _nothing
    summary_cells: Callable[[Any], SummaryCells] = _nothing
    description: Callable[[Any], str] | None = None
    notes_tell_omissions: bool = False
    simulated: bool = False
    by_group: bool = False
    beta_intervals: bool = False


# By `NamedResult.kind`, in the order of the answer's headings. Other kinds get no text or tables.
KINDS = {
    DECISION: ResultKind("Sequential test", "Verdict", sequential.verdict),
    "identification": ResultKind(
        "Identification",
        "Searching the tested gallery",
        measured.identification,
        summary_cells=measured.identification_cells,
        description=describe,
        beta_intervals=True,
    ),
    "predict": ResultKind(
        "Prediction",
        "Searching a larger gallery",
        prediction.prediction,
        summary_cells=prediction.prediction_cells,
    ),
    "deduplication": ResultKind(
        "De-duplication", "Enrolling a whole population", bids.deduplication
    ),
    "pilot": ResultKind("Size of a pilot", "The size of the pilot", bids.pilot),
    "verification": ResultKind(
        "Verification",
        "Checking a claimed identity",
        measured.verification,
        summary_cells=measured.verification_cells,
        description=describe,
        beta_intervals=True,
    ),
    "decisions": ResultKind(
        "Decisions", "Checking a claimed identity", decisions.rates, description=describe
    ),
    "failures": ResultKind(
        "Failures", "Failures to acquire and to enrol", decisions.rates, description=describe
    ),
    "decisions_by_group": ResultKind(
        "Decisions by group", "Groups", decisions.rates_by_group, by_group=True
    ),
    "failures_by_group": ResultKind(
        "Failures by group", "Groups", decisions.rates_by_group, by_group=True
    ),
    "identification_by_group": ResultKind(
        "Identification by group",
        "Groups",
        measured.identification_by_group,
        notes_tell_omissions=True,
        by_group=True,
    ),
    "verification_by_group": ResultKind(
        "Verification by group",
        "Groups",
        measured.verification_by_group,
        notes_tell_omissions=True,
        by_group=True,
    ),
    "study": ResultKind(
        "Study of prediction methods", "How well prediction works", prediction.study
    ),
    CERTIFICATION_SIZE: ResultKind(
        "Size of the plan's test", "The size of the test", sizing.sizes, simulated=True
    ),
    PLAN: ResultKind("Sequential plan", "The size of the test", sequential.plan, simulated=True),
    SIMULATION: ResultKind(
        "Sequential simulation", "Simulated sequential tests", sequential.simulation, simulated=True
    ),
    # The root of `evaluate`'s tree: it has no fields, only settings and notes.
    "evaluate": ResultKind("Samples", heading=None, notes_tell_omissions=True),
}
