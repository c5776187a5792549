"""How each row of a log went: whether it has a decision, and its errors and attempts."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.logs import checks
from dperf.logs.cells import LogCells, LogColumn
from dperf.logs.columns import (
    Roles,
    holds_error_messages,
    yes_means_accepted,
)
from dperf.logs.flags import UNREADABLE, coded, flags_of, refuse_unreadable
from dperf.logs.model import (
    OUTCOME_OF_WORD,
    RowKind,
    RowOutcome,
)
from dperf.messages import logs as messages
from dperf.tables import vocabulary
from dperf.tables.vocabulary import YES_NO_WORDS, meaning, normalised

MAX_ATTEMPTS = 1_000_000  # in one row


def outcomes_of_rows(cells: LogCells, roles: Roles) -> IntArray:
    """The earliest failure that any column reports."""
    outcome = np.full(len(cells), RowOutcome.DECIDED, np.int8)
    if "outcome" in roles:
        outcome = roles["outcome"].mapped(_outcome_of_cell, np.int8)
        if holds_error_messages(roles["outcome"]):
            outcome[outcome == UNREADABLE] = RowOutcome.FAILED
        refuse_unreadable(cells, roles["outcome"], outcome == UNREADABLE, "ok, FTA or FTE")
    for role in ("failed", "fta", "fte"):
        if role in roles:
            is_flagged = flags_of(cells, roles[role])
            outcome[is_flagged] = np.maximum(outcome[is_flagged], OUTCOME_OF_WORD[role])
    for role in ("decision", "error"):
        if role in roles:
            outcome = np.maximum(outcome, roles[role].mapped(_failure_in_words, np.int8))
    return outcome


def _outcome_of_cell(cell: str) -> int:
    word = vocabulary.outcome_of(cell)
    if word is not None:
        return OUTCOME_OF_WORD[word]
    is_decision = meaning(cell, {**vocabulary.DECISION_WORDS, **vocabulary.SUCCESS_WORDS})
    return UNREADABLE if is_decision is None else RowOutcome.DECIDED


def _failure_in_words(cell: str) -> int:
    return OUTCOME_OF_WORD[meaning(cell, vocabulary.OUTCOME_WORDS) or "ok"]


def errors_and_attempts(
    cells: LogCells, roles: Roles, kind: IntArray, outcome: IntArray, *, yes_is_accept: bool
) -> tuple[IntArray, IntArray]:
    is_decided = outcome == RowOutcome.DECIDED
    is_genuine = kind == RowKind.GENUINE
    attempts: IntArray = np.ones(len(cells), np.int32)
    if "attempts" in roles:
        attempts = np.maximum(_counts(cells, roles["attempts"], is_decided, least=1), 1)
        _refuse_failures_among_counts(cells, outcome, attempts)

    if "decision" in roles:
        accepted = _accepted(cells, roles["decision"], is_genuine, is_decided, yes_is_accept)
        errors = (accepted != is_genuine).astype(np.int32)
    elif "errors" in roles or "attempts" in roles:
        errors = _counts(cells, roles.get("errors") or roles["error"], is_decided, least=0)
    elif "error" in roles:
        erred = roles["error"].mapped(lambda cell: coded(meaning(cell, YES_NO_WORDS)), np.int32)
        _refuse_unclear(cells, roles["error"], is_decided & (erred == UNREADABLE), YES_NO_WORDS)
        errors = erred
    else:  # a table without columns
        errors = np.zeros_like(attempts)

    undecided = np.flatnonzero(~is_decided)
    is_miss = is_genuine[undecided] & (outcome[undecided] != RowOutcome.FTE)
    errors[undecided] = attempts[undecided] * is_miss
    is_impossible = errors > attempts
    if is_impossible.any():
        row = int(is_impossible.argmax())
        raise DperfError(
            messages.MORE_ERRORS_THAN_ATTEMPTS(
                where=cells.locate(row), errors=errors[row], attempts=attempts[row]
            )
        )
    return errors, attempts


def _refuse_failures_among_counts(cells: LogCells, outcome: IntArray, attempts: IntArray) -> None:
    is_unclear = (attempts > 1) & (outcome != RowOutcome.DECIDED) & (outcome != RowOutcome.FTE)
    if is_unclear.any():
        raise DperfError(messages.FAILURES_AMONG_COUNTS(where=cells.first_of(is_unclear)))


def _accepted(
    cells: LogCells,
    column: LogColumn,
    is_genuine: BoolArray,
    is_decided: BoolArray,
    yes_is_accept: bool,
) -> BoolArray:
    """Whether the device matched. An impostor's "pass" or "success" could mean either."""
    words = dict(vocabulary.DECISION_WORDS)
    if yes_is_accept or yes_means_accepted(column):
        words = {**YES_NO_WORDS, **words}
    genuine_words = {**words, **vocabulary.SUCCESS_WORDS}
    if normalised(column.name) == "success":
        genuine_words = {**YES_NO_WORDS, **genuine_words}
    if yes_is_accept:
        words = genuine_words

    accepted = np.zeros(len(cells), bool)
    for rows, known in ((is_genuine, genuine_words), (~is_genuine, words)):
        if not rows.any():
            continue
        said = column.mapped(partial(_decision_of_cell, words=known), np.int8)
        _refuse_unclear(cells, column, rows & is_decided & (said == UNREADABLE), known)
        accepted |= rows & (said == 1)
    return accepted


def _decision_of_cell(cell: str, words: Mapping[str, bool]) -> int:
    return coded(meaning(cell, words))


def _refuse_unclear(
    cells: LogCells, column: LogColumn, is_unclear: BoolArray, words: Mapping[str, bool]
) -> None:
    if is_unclear.any():
        row = int(is_unclear.argmax())
        raise DperfError(
            messages.UNCLEAR_OUTCOME(
                where=cells.locate(row),
                column=column.name,
                cell=column.shown(row),
                words=", ".join(words),
            )
        )


def _counts(cells: LogCells, column: LogColumn, is_needed: BoolArray, *, least: int) -> IntArray:
    numbers = np.array([_number(cell) for cell in column.labels], float)
    is_count = (numbers >= least) & (numbers <= MAX_ATTEMPTS) & (numbers == np.floor(numbers))
    is_bad = is_needed & ~is_count[column.codes]
    if is_bad.any():
        row = int(is_bad.argmax())
        raise DperfError(
            messages.BAD_COUNT(
                where=cells.locate(row),
                column=column.name,
                cell=column.shown(row),
                least=least,
                most=MAX_ATTEMPTS,
            )
        )
    return np.where(is_count, numbers, 0).astype(np.int32)[column.codes]


def _number(cell: str) -> float:
    """The number in a cell, or NaN. 1,000 and 1.000 could each be either of two counts."""
    if cell.lower() in ("true", "false"):
        return float(YES_NO_WORDS[cell.lower()])
    if checks.GROUPED_THOUSANDS.fullmatch(cell):
        return np.nan
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan
