"""Chooses the words for what a test did and assumed. They are for display: no code reads them."""

import math

from dperf.formatting import counted
from dperf.messages import Note
from dperf.messages import sequential as messages
from dperf.sequential.design import Design
from dperf.sequential.logs.visits import Visits
from dperf.sequential.methods import rare_groups
from dperf.sequential.protocols import AttemptsTested
from dperf.sequential.registry import TESTS
from dperf.sequential.stopping import Verdict
from dperf.sequential.units import ErrorKind

_ATTEMPTS_IN_WORDS = {
    AttemptsTested.ALL: "all attempts",
    AttemptsTested.FIRST: "first attempts",
    AttemptsTested.TRANSACTIONS: "transactions",
    AttemptsTested.UNEQUAL: "all attempts",
}


def tested(attempts: AttemptsTested, left_out: Note | None) -> str:
    """Which attempts a rate is of, and any that were left out."""
    if left_out is None:
        return _ATTEMPTS_IN_WORDS[attempts]
    return f"{_ATTEMPTS_IN_WORDS[attempts]} of first visits ({left_out})"


def left_out(return_visits: Visits) -> Note | None:
    """What the visits that a test does not use hold; None if there are none."""
    if not len(return_visits):
        return None
    return messages.LEFT_OUT(
        visits=counted(len(return_visits), "later visit"),
        errors=counted(int(return_visits.outcomes.errors.sum()), "error"),
        attempts=counted(int(return_visits.outcomes.attempts.sum()), "attempt"),
    )


def assumption(
    design: Design, error: ErrorKind, attempts: AttemptsTested = AttemptsTested.ALL
) -> Note:
    """What the stated risks rest on. The note's fields are its `name` and its `statement`."""
    name, statement = TESTS[design.test].assumption(design, error)
    if attempts is AttemptsTested.UNEQUAL:
        if name == "none":
            name = "unequal attempts"
            statement = messages.ASSUMES_ONLY_OF_ATTEMPTS()
        else:
            statement = messages.ASSUMES_ALSO_OF_ATTEMPTS(of_people=statement)
    return messages.ASSUMPTION(name=name, statement=statement)


def guard_notes(design: Design, error: ErrorKind, *, waiting: bool = False) -> tuple[Note, ...]:
    """Where the guard against rare groups is what keeps a device from passing."""
    if not TESTS[design.test].is_guarded(design, error):
        return ()
    needed = math.ceil(rare_groups.people_needed(design.guard, design.alpha))
    guard = {"needed": needed, "percent": 100 * design.guard}
    if design.max_subjects is not None and design.max_subjects < needed:
        return (messages.MAXIMUM_BELOW_GUARD(maximum=design.max_subjects, **guard),)
    return (messages.WAITS_FOR_GUARD(**guard),) if waiting else ()


def decision_notes(
    design: Design,
    *,
    verdict: Verdict,
    truncated: bool,
    tested: AttemptsTested,
    left_out: Note | None,
) -> tuple[Note, ...]:
    """What a reader of a verdict should know beside it."""
    notes = []
    if truncated and verdict == "fail":
        notes.append(messages.FAILED_AT_MAXIMUM())
    if truncated and verdict == "continue":
        notes.append(messages.NO_VERDICT_AT_LAST_LOOK())
    if tested is AttemptsTested.FIRST and design.protocol == "unknown":
        notes.append(messages.FIRST_ATTEMPTS_TESTED())
    if tested is AttemptsTested.UNEQUAL:
        notes.append(messages.UNEQUAL_ATTEMPTS())
    if left_out is not None:
        notes.append(messages.FIRST_VISITS_ONLY(left_out=left_out))
    return tuple(notes)
