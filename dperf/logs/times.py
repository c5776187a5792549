"""Reads a log's times, and puts its rows in their order."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from dperf._codes import Labelled, numbered_together, renumbered, starts_of_runs
from dperf._typing import IntArray
from dperf.logs.cells import LogColumn
from dperf.logs.columns import Roles
from dperf.logs.model import DecisionLog
from dperf.messages import logs as messages
from dperf.tables.vocabulary import normalised

_Times: TypeAlias = "pd.Index[Any]"

_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm])?")
_EPOCH_UNITS = {"s": 1e9, "ms": 1e12, "us": 1e15, "ns": 1e18}  # each one's count in the year 2001
_COMPACT_DATES = (19_000_101, 21_001_231)
_SPREADSHEET_DAYS = (36_526, 73_050)  # the years 2000 to 2099, counted from 1899-12-30


def in_order_of_arrival(log: DecisionLog, roles: Roles) -> DecisionLog:
    """The log with its times, and with its rows in their order. Ties keep the table's order."""
    column = _time_column(roles)
    readings = [] if column is None else _readings(column)
    if column is None or not readings:
        return log

    # 01/02 may be either of two days. A reading by which the rows are in order settles that.
    steps = [np.diff(reading.codes) for reading in readings]
    for reading, step in zip(readings, steps, strict=True):
        if (step >= 0).all():
            return replace(log, time=reading)
    falling = [each for each, step in zip(readings, steps, strict=True) if (step <= 0).all()]
    time, *others = falling or readings
    if any((other.codes != time.codes).any() for other in others):
        return replace(log, order_problem=messages.AMBIGUOUS_DATES(column=column.name))

    order = _order(log, time.codes, reverse_ties=bool(falling) and not _attempts_rise(roles))
    log = replace(log, time=time)
    spans_people = (np.diff(time.codes) == 0) & (np.diff(log.probe) != 0)
    if falling and 2 * spans_people.sum() > np.count_nonzero(np.diff(log.probe)):
        log = replace(log, order_problem=messages.NEWEST_DAY_FIRST(column=column.name))
    if (np.diff(order) > 0).all():
        return log
    message = messages.NEWEST_FIRST if falling else messages.PUT_IN_ORDER
    return replace(log.take(order), notes=(*log.notes, message(column=column.name)))


def _attempts_rise(roles: Roles) -> bool:
    """Whether the numbers of attempts count up the table, so that ties are in order already."""
    if "attempt" not in roles:
        return False
    column = roles["attempt"]
    steps = np.diff(_as_numbers(pd.Index(column.labels)).to_numpy()[column.codes])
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


def _readings(column: LogColumn) -> list[Labelled]:
    """Each way to read all of a column as times. There is none if it holds something else."""
    column = _filled_down(column)
    if not any(column.labels):
        return []
    readings = []
    for times in _parsed(column):
        moment, distinct = pd.factorize(times, sort=True)
        readings.append(pd.Categorical.from_codes(moment[column.codes], distinct, ordered=True))
    return readings


def _parsed(column: LogColumn) -> list[_Times]:
    labels = pd.Index(column.labels)
    numbers = _as_numbers(labels.str.replace(",", "."))
    if numbers.notna().all():
        # A `time` of a few units is how long the attempt took, which depends on how it went.
        may_be_duration = normalised(column.name).endswith(("time", "timeutc"))
        times = _numbers_as_times(numbers)
        if times is None:
            return [] if may_be_duration else [numbers]
        return [times]

    in_iso_form = pd.to_datetime(labels, errors="coerce", utc=True, format="ISO8601")
    if in_iso_form.notna().all():
        return [in_iso_form.tz_localize(None)]
    readings = [
        pd.to_datetime(labels, errors="coerce", dayfirst=dayfirst, utc=True, format="mixed")
        for dayfirst in (False, True)
    ]
    readings = [times.tz_localize(None) for times in readings if times.notna().all()]
    return _with_one_order_of_fields(labels, readings)


def _with_one_order_of_fields(labels: _Times, readings: Sequence[_Times]) -> list[_Times]:
    """pandas swaps day and month in a cell that needs it. One such cell rules that reading out."""
    first_field = _as_numbers(labels.str.extract(r"^(\d{1,2})[-/.]\d", expand=False))
    if len(readings) < 2 or first_field.isna().all():
        return list(readings[:1])
    month_first, day_first = map(pd.DatetimeIndex, readings)
    is_other_form = first_field.isna()
    fields = [(month_first, month_first.month), (day_first, day_first.day)]
    return [times for times, field in fields if (is_other_form | (field == first_field)).all()]


def _as_numbers(cells: _Times) -> _Times:
    return pd.Index(pd.to_numeric(cells.to_numpy(), errors="coerce"))


def _numbers_as_times(numbers: _Times) -> "_Times | None":
    low = float(numbers.min())
    high = float(numbers.max())
    for unit, start in _EPOCH_UNITS.items():
        if start <= low and high < 4 * start:
            return pd.DatetimeIndex(pd.to_datetime(numbers, unit=unit))  # type: ignore[call-overload]
    if _COMPACT_DATES[0] <= low and high <= _COMPACT_DATES[1]:
        dates = pd.to_datetime(numbers.astype(int).astype(str), format="%Y%m%d", errors="coerce")
        return dates if dates.notna().all() else None
    if _SPREADSHEET_DAYS[0] <= low and high <= _SPREADSHEET_DAYS[1]:
        return pd.DatetimeIndex(pd.to_datetime(numbers, unit="D", origin="1899-12-30"))
    return None
