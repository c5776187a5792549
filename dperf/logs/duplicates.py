"""Refuses a log whose rows were copied, as by a file appended to itself or by a join.

Equal rows are no evidence: a person's attempts mostly end alike. What cannot recur is a fine score,
a time to the second, or a whole pattern of errors.
"""

import re

import numpy as np
import pandas as pd
from scipy.special import gammaln, xlog1py, xlogy

from dperf._codes import numbered_together, starts_of_runs
from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.logs.cells import LogCells, LogColumn
from dperf.logs.columns import Roles, has_scores
from dperf.logs.model import DecisionLog
from dperf.messages import Note
from dperf.messages import logs as messages
from dperf.tables.duplicates import CHANCE, all_are_copied, some_are_copied

_MAX_COPIES = 5
_MIN_ROWS = 20
_FIRST_ROWS = 4096
_NEARLY_ALL = 0.9
_SECONDS = re.compile(r"\d:\d\d:(?!00)\d\d|^\d{10}")


def refuse_copied_rows(log: DecisionLog, cells: LogCells, roles: Roles) -> None:
    """Refuse a log, still in the table's order, in which many rows occur more than once."""
    if len(log) < _MIN_ROWS:
        return
    evidence = (
        _copied_whole(log, cells, roles)
        or _copied_times(cells, roles)
        or _copied_scores(log, cells)
    )
    if evidence:
        raise DperfError(messages.COPIED_ROWS(evidence=evidence))


def _copied_whole(log: DecisionLog, cells: LogCells, roles: Roles) -> Note | None:
    """The evidence that the table is several copies, end to end or row by row."""
    columns = [column.codes for column in cells.columns.values()]
    for copies in range(_MAX_COPIES, 1, -1):
        length, remainder = divmod(len(log), copies)
        if remainder:
            continue
        if _all_equal([(codes[length:], codes[:-length]) for codes in columns]):
            has_row_ids = any(_numbers_rows(each, log, length) for each in cells.columns.values())
            if has_row_ids or _errors_cannot_recur(log.take(np.arange(length))):
                return messages.COPIED_END_TO_END(copies=copies, rows=length)
        groups = [codes.reshape(length, copies) for codes in columns]
        if _all_equal([(group[:, 1:], group[:, :-1]) for group in groups]):
            has_numbers = "attempt" in roles and len(roles["attempt"].labels) > 1
            if has_numbers or _errors_cannot_recur(log.take(np.arange(0, len(log), copies))):
                return messages.COPIED_ROW_BY_ROW(copies=copies)
    return None


def _all_equal(pairs: list[tuple[IntArray, IntArray]]) -> bool:
    """Whether the arrays of each pair are equal. The first rows mostly show that they are not."""
    stretches = (slice(_FIRST_ROWS), slice(None))
    return all(np.array_equal(one[rows], other[rows]) for rows in stretches for one, other in pairs)


def _units(log: DecisionLog) -> IntArray:
    return numbered_together([log.kind, log.probe, log.reference])


def _numbers_rows(column: LogColumn, log: DecisionLog, rows: int) -> bool:
    """Whether nearly each of so many rows has its own value, and not merely each person."""
    values = len(column.labels)
    return values >= max(_MIN_ROWS, _NEARLY_ALL * rows) and values > _units(log).max() + 1


def _errors_cannot_recur(log: DecisionLog) -> bool:
    """Whether new attempts would hardly give the same errors, at each person's own rate."""
    unit = _units(log)
    overall_rate = log.errors.sum() / log.attempts.sum()
    own_rate = (np.bincount(unit, log.errors) + overall_rate) / (
        np.bincount(unit, log.attempts) + 1
    )
    correct = log.attempts - log.errors
    log_ways = gammaln(log.attempts + 1) - gammaln(log.errors + 1) - gammaln(correct + 1)
    log_chance = log_ways + xlogy(log.errors, own_rate[unit]) + xlog1py(correct, -own_rate[unit])
    return bool(log_chance.sum() < np.log(CHANCE))


def _copied_times(cells: LogCells, roles: Roles) -> Note | None:
    """The evidence of rows that come back, time and all, after rows of other times."""
    time = roles.get("time")
    if time is None or not any(map(_SECONDS.search, time.labels[:_MIN_ROWS])):
        return None
    starts = starts_of_runs(time.codes)
    if len(starts) - len(time.labels) < _MIN_ROWS:
        return None
    row = numbered_together([column.codes for column in cells.columns.values()])
    if len(time.labels) < _NEARLY_ALL * (row.max() + 1):
        return None  # it is the time of a session
    returns = starts[pd.Series(row[starts]).duplicated().to_numpy()]
    if len(returns) < _MIN_ROWS:
        return None
    return messages.COPIED_VALUES(name=time.name, where=cells.locate(int(returns[0])))


def _copied_scores(log: DecisionLog, cells: LogCells) -> Note | None:
    """The evidence of equal rows that have equal fine scores. A score may be one of a visit."""
    named = [column for name, column in cells.columns.items() if has_scores([name])]
    scores = [column for column in named if "qual" not in column.name.lower()]
    if not scores or len(scores[0].labels) > (1 - 1 / _MIN_ROWS) * len(log):
        return None
    score = scores[0]
    others = [column.codes for column in cells.columns.values() if column is not score]
    rest = numbered_together(others)
    if all_are_copied(rest, score.codes) or some_are_copied(rest, score.codes):
        is_copy = pd.Series(numbered_together([rest, score.codes])).duplicated().to_numpy()
        return messages.COPIED_VALUES(name=score.name, where=cells.first_of(is_copy))
    return None
