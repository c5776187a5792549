"""Reads a log's times, and puts its rows in their order."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dperf._codes import Labelled, numbered_together, renumbered, starts_of_runs
from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.logs import dates
from dperf.logs.cells import LogColumn
from dperf.logs.columns import Roles
from dperf.logs.model import DecisionLog
from dperf.messages import logs as messages

_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm])?")


def in_order_of_arrival(log: DecisionLog, roles: Roles) -> DecisionLog:
    """The log with its times, and with its rows in their order. Ties keep the table's order."""
    column = _time_column(roles)
    if column is None:
        return log
    readings = _readings(column)
    if not readings and any(map(dates.is_numeric_date, column.labels)):
        return replace(log, order_problem=messages.UNREADABLE_DATES(column=column.name))
    if not readings:
        return log

    # 01/02 may be either of two days. A reading by which the rows are in order settles that.
    steps = {form: np.diff(time.codes) for form, time in readings.items()}
    rising = {form: time for form, time in readings.items() if (steps[form] >= 0).all()}
    if rising:
        return with_times(log, rising)
    falling = {form: time for form, time in readings.items() if (steps[form] <= 0).all()}
    readings = falling or readings
    time, *others = readings.values()
    # A spreadsheet that expects the other order converts the dates that it can, and swaps them.
    mixes_forms = len({dates.is_numeric_date(cell) for cell in column.labels if cell}) > 1
    if mixes_forms or any((other.codes != time.codes).any() for other in others):
        return replace(log, order_problem=messages.AMBIGUOUS_DATES(column=column.name))

    order = _order(log, time.codes, reverse_ties=bool(falling) and not _attempts_rise(roles))
    log = with_times(log, readings)
    spans_people = (np.diff(time.codes) == 0) & (np.diff(log.probe) != 0)
    if falling and 2 * spans_people.sum() > np.count_nonzero(np.diff(log.probe)):
        log = replace(log, order_problem=messages.NEWEST_DAY_FIRST(column=column.name))
    if (np.diff(order) > 0).all():
        return log
    message = messages.NEWEST_FIRST if falling else messages.PUT_IN_ORDER
    return replace(log.take(order), notes=(*log.notes, message(column=column.name)))


def with_times(log: DecisionLog, readings: Mapping[str, Labelled]) -> DecisionLog:
    """The log with its times in each of the readings that are still possible."""
    by_field_order = {form: time for form, time in readings.items() if form != dates.ONLY_READING}
    return replace(log, time=next(iter(readings.values()), None), date_readings=by_field_order)


def refuse_doubtful_order(parts: Sequence[DecisionLog]) -> None:
    """Refuse some parts of one log, if the possible readings of their dates differ on the order."""
    places = []
    for form in parts[0].date_readings:
        moments = np.concatenate([part.date_readings[form].codes for part in parts])
        places.append(pd.factorize(moments, sort=True)[0])
    if any((other != places[0]).any() for other in places[1:]):
        raise DperfError(messages.AMBIGUOUS_ORDER_OF_FILES())


def period(log: DecisionLog) -> str | None:
    """The first and the last day, if they are known. Dates in doubt keep their order of fields."""
    time = log.time
    if time is None or not isinstance(time.categories, pd.DatetimeIndex) or time.isna().all():
        return None
    if len(log.date_readings) < 2:
        return f"{time.min():%Y-%m-%d} to {time.max():%Y-%m-%d}"
    has_short_years = dates.YEAR_FIRST in log.date_readings
    as_written = set()
    for order, reading in log.date_readings.items():
        form = order.replace("%Y", "%y") if has_short_years else order
        as_written.add(f"{reading.min():{form}} to {reading.max():{form}}")
    return as_written.pop() if len(as_written) == 1 else None


def _attempts_rise(roles: Roles) -> bool:
    """Whether the numbers of attempts count up the table, so that ties are in order already."""
    if "attempt" not in roles:
        return False
    column = roles["attempt"]
    steps = np.diff(dates.as_numbers(pd.Index(column.labels)).to_numpy()[column.codes])
    return bool((steps == 1).sum() > (steps == -1).sum())


def _order(log: DecisionLog, moment: IntArray, *, reverse_ties: bool) -> IntArray:
    rows = np.arange(len(log))
    if reverse_ties:
        rows = rows[::-1]
    by_time = rows[np.argsort(moment[rows], kind="stable")]
    # Where the table keeps each person's or pair's rows together, they stay together.
    unit = numbered_together([log.probe, log.reference])
    if len(starts_of_runs(unit)) == unit.max() + 1:
        return by_time[np.argsort(renumbered(unit[by_time]), kind="stable")]
    return by_time


def _time_column(roles: Roles) -> LogColumn | None:
    """The column that says when each row happened. A clock time needs the date beside it."""
    date = roles.get("date")
    time = roles.get("time")
    if time is None or not any(time.labels):
        return date
    is_clock = all(_CLOCK.fullmatch(cell) for cell in time.labels if cell)
    if not is_clock:
        return time if date is None or _readings(time) else date
    if date is None:
        return None
    date = _filled_down(date)
    keys, codes = np.unique(
        date.codes.astype(np.int64) * len(time.labels) + time.codes, return_inverse=True
    )
    days, clocks = np.divmod(keys, len(time.labels))
    labels = [
        f"{date.labels[day]} {time.labels[clock]}".strip()
        for day, clock in zip(days, clocks, strict=True)
    ]
    both = LogColumn(f"{date.name} and {time.name}", codes, labels)
    return both if _readings(both) else date


def _filled_down(column: LogColumn) -> LogColumn:
    """A spreadsheet often has a date only in the first row of its day."""
    if "" not in column.labels:
        return column
    is_filled = column.mapped(bool, bool)
    rows = np.arange(len(is_filled))
    source = np.maximum.accumulate(np.where(is_filled, rows, is_filled.argmax()))
    return LogColumn.of(column.name, column.codes[source], column.labels)


def _readings(column: LogColumn) -> dict[str, Labelled]:
    """Each way to read all of a column as times. There is none if it holds something else."""
    column = _filled_down(column)
    if not any(column.labels):
        return {}
    readings = {}
    for form, times in dates.parsed(column.labels, column.name).items():
        moment, distinct = pd.factorize(times, sort=True)
        readings[form] = pd.Categorical.from_codes(moment[column.codes], distinct, ordered=True)
    return dates.plausible(readings)
