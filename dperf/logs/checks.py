"""Refuses the mistakes of spreadsheets that would give a wrong rate without any sign."""

import re
from unicodedata import normalize

import numpy as np

from dperf._codes import numbered_together
from dperf._typing import BoolArray
from dperf.errors import DperfError
from dperf.logs.cells import LogCells, LogColumn
from dperf.logs.model import DecisionLog, RowKind, RowOutcome
from dperf.messages import Note
from dperf.messages import logs as messages
from dperf.messages.tables import listed
from dperf.tables import vocabulary
from dperf.tables.repeats import repeats_for_each

GROUPED_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

_WORD_TOTAL = re.compile(r"(?i)(^|\s)(sub|grand)?totals?([\s:]|$)")
_LEADING_ZEROS = re.compile(r"(?<![\d.])0+(?=\d)")
_MIN_ROWS_FOR_PATTERN = 20  # fewer rows may show a pattern by chance
# Counts in random order rise through so many rows once in 12! = 479 million logs.
_RISING_ROWS = 12
# Each of a person's later rows has more attempts than the one before at most half the time.
_RISING_STEPS_WITHIN_PEOPLE = 30


def plain_spelling(label: str) -> str:
    """A label without its letter case, kinds of space, and padding with zeros."""
    if label.isdigit():
        return label.lstrip("0") or "0"
    text = " ".join(normalize("NFKC", label).casefold().split())
    return _LEADING_ZEROS.sub("", text).removesuffix(".0")


def refuse_respelt_ids(ids: list[str]) -> None:
    """Refuse two ids that may be one person, who would count twice or be their own impostor."""
    first_spelling: dict[str, str] = {}
    for spelling in ids:
        other = first_spelling.setdefault(plain_spelling(spelling), spelling)
        if other != spelling:
            raise DperfError(messages.RESPELT_IDS(first=other, second=spelling))


def refuse_labelled_totals(cells: LogCells, people: LogColumn) -> None:
    """Refuse a row that is labelled as a total: it would count as one more person."""
    if not len(cells):
        return
    # Sum and Mean are also people's names, so they count only in the first and the last row.
    rows = [row for row in (0, len(cells) - 1) if vocabulary.is_total(people.shown(row))]
    for code, label in enumerate(people.labels):
        if not label.isdigit() and _WORD_TOTAL.search(label):
            rows.append(int(np.argmax(people.codes == code)))
    if rows:
        raise DperfError(messages.LABELLED_TOTALS(where=cells.locate(rows[0])))


def refuse_rejects_as_failures(log: DecisionLog, column: str) -> None:
    """Refuse a return code that marks every reject. Only accepted impostors would be left."""
    is_turned_away = (log.kind != RowKind.GENUINE) & (log.errors == 0)
    outcomes = log.outcome[is_turned_away]
    if len(outcomes) >= _MIN_ROWS_FOR_PATTERN and (outcomes != RowOutcome.DECIDED).all():
        raise DperfError(messages.EVERY_REJECT_FAILED(column=column))


def refuse_several_matchers(log: DecisionLog, column: LogColumn) -> None:
    """Refuse a log that has the same attempts for each of several devices, or thresholds."""
    if len(column.labels) < 2:
        return
    unit = numbered_together([log.kind, log.probe, log.reference])
    has_enough = unit.max() + 1 >= _MIN_ROWS_FOR_PATTERN
    if has_enough and repeats_for_each(unit, column.codes, names_matchers=True):
        raise DperfError(
            messages.SEVERAL_MATCHERS(
                name=column.name, values=listed(column.labels), first=column.labels[0]
            )
        )


def refuse_false_counts(log: DecisionLog) -> None:
    """Refuse counts that are not those of their own row. They make errors look rarer."""
    if log.attempts.max(initial=1) == 1:
        return
    continues_unit = np.zeros(len(log), bool)
    continues_unit[1:] = True
    for column in (log.probe, log.reference, log.kind):
        continues_unit[1:] &= column[1:] == column[:-1]
    _refuse_row_of_totals(log)
    _refuse_attempt_numbers(log, continues_unit)
    _refuse_running_totals(log, continues_unit)


def _refuse_row_of_totals(log: DecisionLog) -> None:
    """Refuse a row whose counts are the sums of the many rows above it, whatever its label."""
    equals_attempts_above = 2 * log.attempts == np.cumsum(log.attempts, dtype=np.int64)
    for row in np.flatnonzero(equals_attempts_above).tolist():
        hardly_chance = row >= _MIN_ROWS_FOR_PATTERN and (
            log.errors[row] or log.attempts[row] > row
        )
        if hardly_chance and log.errors[row] == log.errors[:row].sum():
            raise DperfError(messages.UNLABELLED_TOTALS(where=log.locate(row)))


def _refuse_attempt_numbers(log: DecisionLog, continues_unit: BoolArray) -> None:
    """Refuse a log of one row an attempt whose `attempts` is its number or the person's total."""
    if continues_unit.sum() < _MIN_ROWS_FOR_PATTERN or log.errors.max() > 1:
        return
    rises_by_one = log.attempts == np.roll(log.attempts, 1) + 1
    if rises_by_one[continues_unit].mean() > 0.5:
        raise DperfError(messages.ATTEMPTS_ARE_NUMBERS())
    visit = np.cumsum(~continues_unit)
    equals_rows_of_visit = log.attempts == np.bincount(visit)[visit]
    if equals_rows_of_visit[continues_unit].mean() > 0.5:
        raise DperfError(messages.ATTEMPTS_ARE_TOTALS())


def _refuse_running_totals(log: DecisionLog, continues_unit: BoolArray) -> None:
    """Refuse counts that add up down the whole log, down each day, or down each person's rows."""
    step = np.diff(log.attempts)
    breaks = np.count_nonzero(step <= 0)
    one_way = min(breaks, np.count_nonzero(step >= 0)) == 0 and len(log) >= _RISING_ROWS
    # A total that starts afresh now and then still rises at nine steps in ten.
    nearly_all_rise = len(step) >= _RISING_STEPS_WITHIN_PEOPLE and 10 * breaks <= len(step)
    if one_way or nearly_all_rise:
        raise DperfError(_running_totals(log, 0))

    same_instance = continues_unit[1:]
    if "instance" in log.attributes:  # fingers may be planned different numbers of attempts
        same_instance = same_instance & (np.diff(log.attributes["instance"].codes) == 0)
    adds_up = (step > 0) & (np.diff(log.errors) >= 0)
    if same_instance.sum() >= _RISING_STEPS_WITHIN_PEOPLE and adds_up[same_instance].all():
        raise DperfError(_running_totals(log, int(same_instance.argmax())))


def _running_totals(log: DecisionLog, row: int) -> Note:
    shown = ", ".join(map(str, log.attempts[row : row + 4].tolist()))
    return messages.RUNNING_TOTALS(where=log.locate(row), values=shown)
