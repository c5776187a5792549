"""A plan with `stop = "early"`: each requirement, group and species is a robust sequential test.

A test takes its people, or pairs of people, as they came, and its first verdict stands. So the
logs of later days never change it (`looks.py`). It passes only at a moment when the people whom it
has seen meet the plan's rules. `early_risks.py` shares the plan's risks among the tests.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from dperf._codes import first_occurrences, numbered_together, sums
from dperf._typing import BoolArray, IntArray
from dperf.certification import early_risks, looks
from dperf.certification.crew import Crew, Roster
from dperf.certification.evidence import Evidence
from dperf.certification.findings import Finding
from dperf.certification.plan import CertificationPlan
from dperf.errors import DperfError
from dperf.logs import NOBODY, DecisionLog, RowKind, RowOutcome, returns
from dperf.measure.assumptions import ASSUMED_UNEVENNESS
from dperf.messages import Message, Note
from dperf.messages import certification as plan_messages
from dperf.messages import early as messages
from dperf.messages import sequential as sequential_messages
from dperf.sequential.deciding import decision_on
from dperf.sequential.decision import Decision
from dperf.sequential.design import Design
from dperf.sequential.logs.sources import read_log
from dperf.sequential.planning import planned_runs
from dperf.sequential.populations import BetaBinomial
from dperf.sequential.protocols import AttemptProtocol
from dperf.sequential.units import ErrorKind

BOUND_METHOD = "sequential"
USUAL_TRANSACTIONS = 10  # of one person, for an estimate before there are any


class _Outcome(NamedTuple):
    """How one test went."""

    finding: Finding
    people: IntArray  # those whom it has seen, as positions in the log's `people`


def early_findings(
    plan: CertificationPlan, parts: list[Evidence], roster: Roster
) -> tuple[list[Finding], Crew]:
    """A finding for each part, in the same order, and the crew on which the verdict rests."""
    outcomes: dict[Evidence, _Outcome] = {}
    findings: dict[Evidence, Finding] = {}
    for requirement in plan.requirements:
        siblings = [part for part in parts if part.requirement is requirement]
        ranks = looks.ranks_of_files([part.log for part in siblings if not part.group])
        in_order = [
            replace(part, log=looks.oldest_file_first(part.log, ranks)) for part in siblings
        ]
        for part, ordered in zip(siblings, in_order, strict=True):
            share = _share(plan, ordered, in_order, ranks)
            design = early_risks.design_of(plan, requirement, share)
            if len(part.counts):
                outcomes[part] = _outcome(plan, ordered, design, roster)
            else:
                outcomes[part] = _Outcome(_no_data(part, design), np.zeros(0, np.int64))
            findings[part] = outcomes[part].finding
            if ordered.log is not part.log:
                notes = (*findings[part].notes, messages.FILES_PUT_IN_ORDER())
                findings[part] = replace(findings[part], notes=notes)
    in_plan_order = [findings[part] for part in parts]

    of_crew = [each for part, each in outcomes.items() if part.is_of_the_crew and not part.group]
    if not of_crew or any(each.finding.verdict != "pass" for each in of_crew):
        return in_plan_order, roster.crew()
    return in_plan_order, roster.crew(max((each.people for each in of_crew), key=len))


def _share(
    plan: CertificationPlan, part: Evidence, siblings: Sequence[Evidence], ranks: IntArray
) -> float:
    """The part's share of its requirement's beta, given when each file came."""

    def debut(each: Evidence) -> tuple[float, float]:
        if not len(each.log):
            return math.inf, math.inf
        first_row = each.log.take(slice(1))
        return ranks[returns.file_of_rows(first_row)[0]], first_row.row[0]

    debuts = {each: debut(each) for each in siblings}
    debut_of_species = min(debuts[each] for each in siblings if each.species == part.species)
    earlier_species = {each.species for each in siblings if debuts[each] < debut_of_species}
    earlier_groups = [
        each
        for each in siblings
        if (each.species, each.attribute) == (part.species, part.attribute)
        and debuts[each] < debuts[part]
    ]
    return early_risks.share_of_test(
        plan,
        part.requirement,
        earlier_species=len(earlier_species),
        attribute=part.attribute,
        earlier_groups=len(earlier_groups),
    )


def _no_data(part: Evidence, design: Design) -> Finding:
    """It needs at least the people with which a flawless device passes."""
    error: ErrorKind = "fmr" if part.requirement.error == "fmr" else "fnmr"
    flawless = BetaBinomial(rate=0, attempts=USUAL_TRANSACTIONS)
    run = planned_runs(design, flawless, error, runs=1, seed=(0,))
    people = math.nan if run is None else float(run.subjects[0])
    return Finding("continue", BOUND_METHOD, more_people=people)


def _outcome(plan: CertificationPlan, part: Evidence, design: Design, roster: Roster) -> _Outcome:
    """That of the first look that settles the test, or else of the last."""
    doubtful: tuple[looks.Look, Finding] | None = None  # settled, if the lab did look there
    for look in looks.looks_at(part.log, plan.files):
        so_far = part
        if look.rows < len(part.log):
            so_far = replace(part, log=part.log.take(slice(look.rows)))
        if not len(so_far.counts):
            continue
        finding, people = _look(so_far, design, roster)
        if not look.is_certain:
            if finding.verdict != "continue" and doubtful is None:
                doubtful = look, finding
            continue
        if doubtful and doubtful[1].verdict != finding.verdict:
            where = part.log.locate(doubtful[0].rows)
            raise DperfError(messages.FINGERS_OR_DAYS(where=where, row=part.label))
        if finding.verdict != "continue":
            return _Outcome(_with_later_data(finding, part, look), people)
    return _Outcome(finding, people)


def _look(part: Evidence, design: Design, roster: Roster) -> _Outcome:
    """The test on all of a part's rows."""
    trials = _trials(part)
    is_return = returns.is_return(trials, by_file=True)
    tested, is_complete = _finished_visits(trials.take(~is_return))
    arrivals = pd.unique(np.column_stack([tested.probe, tested.reference]).ravel())
    may_pass = _may_pass(part, tested, arrivals, roster)
    design = replace(design, protocol=_protocol(part), may_pass_with=(False, *may_pass.tolist()))
    source = read_log(
        tested, error=None, threshold=None, protocol=design.protocol, order_matters=True
    )
    decision = decision_on(source, design, complete=is_complete, confidence=1 - design.alpha)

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
        finding = replace(finding, more_people=decision.more_subjects)
        if len(arrivals) < part.counts.subjects:
            finding = replace(finding, notes=(*finding.notes, messages.LAST_PERSON_WAITS()))
        if part.is_of_the_crew and not part.group:
            finding = _waiting_for(roster.crew(arrivals), finding)
    return _Outcome(finding, arrivals[: decision.subjects])


def _may_pass(part: Evidence, trials: DecisionLog, arrivals: IntArray, roster: Roster) -> BoolArray:
    """After each of the `arrivals`, whether the test has had what the plan asks for."""
    place = np.zeros(len(trials.people), np.int32)
    place[arrivals] = np.arange(len(arrivals))
    newcomer = np.maximum(place[trials.probe], place[trials.reference])
    attempts = sums(newcomer, trials.attempts)
    may_pass = np.cumsum(attempts) >= part.requirement.min_attempts
    may_pass &= np.arange(1, len(arrivals) + 1) >= part.requirement.min_people
    if (trials.probe == trials.reference).all():
        # The test weighs people alike, so it could pass though most of all attempts had erred.
        excess = sums(newcomer, trials.errors) - part.requirement.limit * attempts
        is_over_in_total = np.cumsum(excess) > 0
        is_over_by_person = np.cumsum(excess / attempts) > 0
        may_pass &= is_over_by_person | ~is_over_in_total
    if part.is_of_the_crew and not part.group:
        may_pass &= roster.meets_rules(arrivals)
    return np.asarray(may_pass)


def _waiting_for(crew: Crew, finding: Finding) -> Finding:
    """An open finding, with what its own people lack as a crew."""
    lacking = crew.finding()
    if lacking is None or lacking.verdict == "pass":
        return finding
    # `completed` says whether the logs have too few people.
    breaches = [note for note in lacking.notes if not plan_messages.TOO_FEW_PEOPLE.matches(note)]
    notes = [messages.PASS_WAITS_FOR_CREW(breach=note) for note in breaches]
    more_people = float(np.fmax(finding.more_people, lacking.more_people))
    return replace(finding, more_people=more_people, notes=(*finding.notes, *notes))


def _with_later_data(finding: Finding, part: Evidence, look: looks.Look) -> Finding:
    """A settled finding, with the counts of all that it did not use."""
    notes = finding.notes
    if look.precedes_instances:
        notes += (messages.LATER_INSTANCES(),)
    return replace(
        finding,
        stopped_at=finding.people,
        later_people=part.counts.subjects - finding.people,
        later_errors=int(part.counts.errors.sum()) - finding.errors,
        later_attempts=int(part.counts.trials.sum()) - finding.attempts,
        notes=notes,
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


def _finished_visits(trials: DecisionLog) -> tuple[DecisionLog, bool]:
    """The rows to test, and whether all their people or pairs have finished.

    The last to come waits until they have made as many trials as is usual.
    """
    unit = numbered_together([trials.probe, trials.reference])
    made = sums(unit, trials.attempts)
    newest = len(made) - 1
    if not newest:
        return trials, False
    usual = np.median(made[:newest])
    if unit[-1] != newest:  # a round of fingers, say, may be under way
        return trials, bool(made[newest] >= made[unit[-1]] >= usual)
    return trials.take((unit != newest) | (made[newest] >= usual)), True


def _notes(part: Evidence, decision: Decision, *, has_returns: bool) -> tuple[Note, ...]:
    """`decide` gives advice on options that a plan does not have, so its notes are reworded."""

    def decide_says(message: Message) -> bool:
        return any(message.matches(note) for note in decision.notes)

    requirement = part.requirement
    notes: list[Note] = []
    if (decision.guarded_share or 0) > decision.settings.get("guard", 1):
        notes += filter(sequential_messages.WAITS_FOR_GUARD.matches, decision.notes)
    if decision.guarded_share and decision.verdict == "pass":
        percent = 100 * decision.guarded_share
        how_much = ASSUMED_UNEVENNESS[requirement.assumption]
        notes.append(messages.GUARDS_AGAINST(how_much=how_much, percent=percent))
    is_over_in_total = decision.errors > requirement.limit * decision.attempts
    if is_over_in_total and (decision.rate or 0) <= requirement.limit:
        notes.append(messages.TOTAL_OVER_LIMIT())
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
