"""A plan with `stop = "early"`: each requirement, group and species is a robust sequential test.

A test takes its people, or pairs of people, as they came, and its first verdict stands. So the
logs of later days never change it. `early_risks.py` shares the plan's risks among the tests.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dperf._codes import first_occurrences, numbered_together
from dperf._typing import BoolArray, IntArray
from dperf.certification import early_risks
from dperf.certification.evidence import Evidence
from dperf.certification.findings import Finding
from dperf.certification.plan import CertificationPlan
from dperf.logs import NOBODY, DecisionLog, RowKind, RowOutcome
from dperf.messages import Message, Note
from dperf.messages import early as messages
from dperf.messages import sequential as sequential_messages
from dperf.sequential.deciding import decide
from dperf.sequential.decision import Decision
from dperf.sequential.design import Design
from dperf.sequential.planning import planned_runs
from dperf.sequential.populations import BetaBinomial
from dperf.sequential.protocols import AttemptProtocol
from dperf.sequential.units import ErrorKind

BOUND_METHOD = "sequential"
USUAL_TRANSACTIONS = 10  # of one person, for an estimate before there are any


def early_findings(plan: CertificationPlan, parts: list[Evidence]) -> list[Finding]:
    """A finding for each part, in the same order. Some parts may have no rows."""
    findings = []
    for part in parts:
        siblings = [each for each in parts if each.requirement is part.requirement]
        design = early_risks.design_of(plan, part.requirement, _share(plan, part, siblings))
        findings.append(_finding(part, design) if len(part.counts) else _no_data(part, design))
    return findings


def _share(plan: CertificationPlan, part: Evidence, siblings: Sequence[Evidence]) -> float:
    """The part's share of its requirement's beta."""
    first_row = _first_row(part)
    first_of_species = min(_first_row(each) for each in siblings if each.species == part.species)
    earlier_species = {each.species for each in siblings if _first_row(each) < first_of_species}
    earlier_groups = [
        each
        for each in siblings
        if (each.species, each.attribute) == (part.species, part.attribute)
        and _first_row(each) < first_row
    ]
    return early_risks.share_of_test(
        plan,
        part.requirement,
        earlier_species=len(earlier_species),
        attribute=part.attribute,
        earlier_groups=len(earlier_groups),
    )


def _first_row(part: Evidence) -> float:
    return int(part.log.row[0]) if len(part.log) else math.inf


def _no_data(part: Evidence, design: Design) -> Finding:
    """It needs at least the people with which a flawless device passes."""
    error: ErrorKind = "fmr" if part.requirement.error == "fmr" else "fnmr"
    flawless = BetaBinomial(rate=0, attempts=USUAL_TRANSACTIONS)
    run = planned_runs(design, flawless, error, runs=1, seed=(0,))
    people = math.nan if run is None else float(run.subjects[0])
    return Finding("continue", BOUND_METHOD, more_people=people)


def _finding(part: Evidence, design: Design) -> Finding:
    trials = _oldest_file_first(_trials(part))
    is_return = _is_return(trials)
    tested = trials.take(~is_return)
    decision = decide(
        tested,
        limit=design.limit,
        acceptable=design.acceptable,
        alpha=design.alpha,
        beta=design.beta,
        assumption=design.assumption,
        protocol=_protocol(part),
        complete=_last_visit_is_whole(tested),
    )
    bound = math.nan if decision.bound is None else decision.bound
    finding = Finding(
        verdict=decision.verdict,
        bound_method=BOUND_METHOD,
        rate=math.nan if decision.rate is None else decision.rate,
        bound=bound,
        robust_bound=bound,
        people=decision.subjects,
        errors=decision.errors,
        attempts=decision.attempts,
        notes=_notes(part, decision, has_returns=bool(is_return.any())),
    )
    if decision.verdict == "continue":
        return replace(finding, more_people=decision.more_subjects)
    people = np.union1d(trials.probe, trials.reference)
    return replace(
        finding,
        stopped_at=decision.subjects,
        later_people=len(people) - decision.subjects,
        later_errors=int(trials.errors.sum()) - decision.errors,
        later_attempts=int(trials.attempts.sum()) - decision.attempts,
    )


def _trials(part: Evidence) -> DecisionLog:
    """The part's trials, as a log of impostor pairs or else of one person's errors in each row."""
    error = part.requirement.error
    log = part.log
    if error == "fte":
        counts = part.counts
        first_rows = log.take(first_occurrences(log.reference + 1)[counts.probe + 1])
        rows = replace(first_rows, probe=counts.probe, errors=counts.errors, attempts=counts.trials)
        rows = replace(rows, one_row_per_attempt=False)
    elif error == "fta":
        rows = log.take(log.outcome != RowOutcome.FTE)
        rows = replace(rows, errors=rows.attempts * (rows.outcome != RowOutcome.DECIDED))
    else:
        rows = log.trials(error)

    decided = np.full_like(rows.outcome, RowOutcome.DECIDED)
    rows = replace(rows, outcome=decided, transaction=None, notes=())
    if error == "fmr" and (rows.reference != NOBODY).all():
        return rows
    return replace(rows, reference=rows.probe, kind=np.full_like(rows.kind, RowKind.GENUINE))


def _protocol(part: Evidence) -> AttemptProtocol:
    """Only a genuine attempt that fails is tried again, which would flatter the person's rate."""
    error = part.requirement.error
    is_of_attempts = error == "fta" or (error == "fnmr" and not part.log.has_transactions)
    return "unknown" if is_of_attempts else "planned"


def _file_of_rows(trials: DecisionLog) -> IntArray:
    ends_of_files = np.cumsum([len(origin.lines) for origin in trials.origins])
    return np.searchsorted(ends_of_files, trials.row, side="right")


def _oldest_file_first(trials: DecisionLog) -> DecisionLog:
    """The files by their first dates, if all have dates. A shell lists day10 before day2."""
    if len(trials.origins) < 2 or trials.time is None or trials.time.isna().any():
        return trials
    file = _file_of_rows(trials)
    start_of_file = trials.time.codes[first_occurrences(file)[file]]
    return trials.take(np.argsort(start_of_file, kind="stable"))


def _is_return(trials: DecisionLog) -> BoolArray:
    """Which rows are of a person or pair whom an earlier file had finished with.

    To add them would revise a look that the lab may have seen. Files that split the same people by
    finger or eye are one visit, though: the first alone would test another rate.
    """
    if len(trials.origins) < 2:
        return np.zeros(len(trials), bool)
    file = _file_of_rows(trials)
    unit = numbered_together([trials.probe, trials.reference])

    # A visit that goes on at the top of the next file belongs to the file where it began.
    starts_visit = np.diff(unit, prepend=-1) != 0
    file = file[starts_visit][np.cumsum(starts_visit) - 1]

    instances = [
        trials.attributes[name].codes
        for name in ("instance", "reference_instance")
        if name in trials.attributes
    ]
    instance = numbered_together([unit, *instances])
    return np.asarray(file != file[first_occurrences(instance)][instance])


def _last_visit_is_whole(trials: DecisionLog) -> bool:
    """Whether the last person or pair has made as many trials as is usual. If not, they wait."""
    unit = numbered_together([trials.probe, trials.reference])
    made = np.bincount(unit, trials.attempts)
    return len(made) > 1 and bool(made[unit[-1]] >= np.median(made[:-1]))


def _notes(part: Evidence, decision: Decision, *, has_returns: bool) -> tuple[Note, ...]:
    """`decide` gives advice on options that a plan does not have, so its notes are reworded."""

    def decide_says(message: Message) -> bool:
        return any(message.matches(note) for note in decision.notes)

    requirement = part.requirement
    notes = [note for note in decision.notes if sequential_messages.WAITS_FOR_GUARD.matches(note)]
    if decision.guarded_share and decision.verdict == "pass":
        percent = 100 * decision.guarded_share
        notes.append(messages.GUARDS_AGAINST(assumption=requirement.assumption, percent=percent))
    if requirement.method != "robust":
        notes.append(messages.METHOD_NOT_USED(method=requirement.method))
    if requirement.error == "fmr" and (part.log.reference == NOBODY).any():
        notes.append(messages.IMPOSTORS_ARE_THE_UNITS())
    if decide_says(sequential_messages.FIRST_ATTEMPTS_TESTED):
        notes.append(messages.FIRST_ATTEMPTS_TESTED())
    if decide_says(sequential_messages.UNEQUAL_ATTEMPTS):
        notes.append(messages.UNEQUAL_ATTEMPTS())
    has_open_returns = has_returns and decision.verdict == "continue"
    if has_open_returns or decide_says(sequential_messages.FIRST_VISITS_ONLY):
        notes.append(messages.FIRST_VISITS_ONLY())
    return tuple(notes)
