"""Reads cells as dates and times, in every way that they allow.

02/11/2026 may be either of two days, and nothing here chooses. `times.py` keeps the readings that a
table's order of rows allows, and `joining.py` those that all the tables of a test allow.
"""

import re
from collections.abc import Mapping
from typing import Any, Final, TypeAlias

import pandas as pd

from dperf._codes import Labelled
from dperf.tables.vocabulary import normalised

Times: TypeAlias = "pd.Index[Any]"

# The orders of the fields in a date such as 02/11/26, named by their formats for strftime.
DAY_FIRST: Final = "%d/%m/%Y"
MONTH_FIRST: Final = "%m/%d/%Y"
YEAR_FIRST: Final = "%y/%m/%d"
FIELD_ORDERS: Final = (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)
ONLY_READING: Final = ""  # of cells whose form leaves no doubt

_NUMERIC_DATE = re.compile(
    r"^(?P<before>\D*(?:\d\d?:[\d:]+\D+)?)"  # a weekday, or the time of day
    r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)[-/.] ?(?P<third>\d{4}|\d\d)(?![\d:])"
    r"[.,]?(?P<after>.*)"
)
_DATE_WITHOUT_YEAR = re.compile(r"\d\d?[-/.]\d\d?\.?(\s+\d\d?:.*)?")
_DAY_NUMBER = re.compile(r"\d{1,3}")
_EPOCH_UNITS = {"s": 1e9, "ms": 1e12, "us": 1e15, "ns": 1e18}  # each one's count in the year 2001
_COMPACT_DATES = (19_000_101, 21_001_231)
_SPREADSHEET_DAYS = (36_526, 73_050)  # the years 2000 to 2099, counted from 1899-12-30


def parsed(cells: list[str], column_name: str) -> dict[str, Times]:
    """Each way to read all the cells, by its order of fields. Dates with dots are day first.

    Example:
        >>> list(parsed(["02/11/2026", "13/11/2026"], "date")) == [DAY_FIRST]
        True
        >>> parsed(["02.11.26 14:05"], "date")[ONLY_READING][0]
        Timestamp('2026-11-02 14:05:00')
    """
    labels = pd.Index(cells)
    numbers = as_numbers(labels.str.replace(",", "."))
    if numbers.notna().all():
        times = _from_numbers(numbers, cells, normalised(column_name))
        return {} if times is None else {ONLY_READING: times}
    in_iso_form = _from_text(labels, "ISO8601")
    if in_iso_form is not None:
        return {ONLY_READING: in_iso_form}
    if any(map(_DATE_WITHOUT_YEAR.fullmatch, cells)):
        return {}

    dates = [_NUMERIC_DATE.match(cell) for cell in cells]
    is_in_doubt = any(date and date["mark"] != "." for date in dates)
    readings = {}
    for order in FIELD_ORDERS if is_in_doubt else [ONLY_READING]:
        year_first = [
            _with_year_first(date, order) if date else cell
            for date, cell in zip(dates, cells, strict=True)
        ]
        if None in year_first:
            continue
        times = _from_text(pd.Index(year_first), "ISO8601")
        if times is None:
            times = _from_text(pd.Index(year_first), "mixed")
        if times is not None:
            readings[order] = times
    return readings


def is_numeric_date(cell: str) -> bool:
    """Whether a cell has a date such as 02.11.2026 or 2/11/26, in which no year leads in full."""
    return _NUMERIC_DATE.match(cell) is not None


def plausible(readings: Mapping[str, Labelled]) -> dict[str, Labelled]:
    """The readings, less any that takes days for years and so spreads a test over many."""
    if len(readings) < 2:
        return dict(readings)
    years = {
        order: times.categories[-1].year - times.categories[0].year
        for order, times in readings.items()
    }
    most = min(years.values()) + 1  # the true reading may cross a new year
    return {order: times for order, times in readings.items() if years[order] <= most}


def as_numbers(cells: Times) -> Times:
    """The number in each cell, or NaN."""
    return pd.Index(pd.to_numeric(cells.to_numpy(), errors="coerce"))


def _with_year_first(date: re.Match[str], order: str) -> str | None:
    """A cell with its date as 2026-11-02, or None if its fields cannot be in that order."""
    if order == DAY_FIRST or date["mark"] == ".":
        day, month, year = date.group("first", "second", "third")
    elif order == MONTH_FIRST:
        month, day, year = date.group("first", "second", "third")
    else:
        year, month, day = date.group("first", "second", "third")
    if len(year) == 1 or int(day) > 31 or int(month) > 12:  # pandas would swap such fields
        return None
    century = "20" if len(year) == 2 else ""
    return f"{century}{year}-{month:0>2}-{day:0>2}{date['after']} {date['before']}".strip(" ,")


def _from_text(cells: Times, form: str) -> "Times | None":
    times = pd.to_datetime(cells, errors="coerce", utc=True, format=form)
    return times.tz_localize(None) if times.notna().all() else None


def _from_numbers(numbers: Times, cells: list[str], name: str) -> "Times | None":
    """The times that numbers stand for, or else the numbers themselves if they give an order."""
    times = None if cells[0].startswith("0") else _numbers_as_times(numbers)
    if times is not None:
        return times
    # A `time` of a few units is how long the attempt took, which depends on how it went.
    may_be_duration = name.endswith(("time", "timeutc"))
    # As numbers, the dates 30.10 and 30102026 would come after 02.11 and 02112026.
    may_lead_with_day = "date" in name and not all(map(_DAY_NUMBER.fullmatch, cells))
    return None if may_be_duration or may_lead_with_day else numbers


def _numbers_as_times(numbers: Times) -> "Times | None":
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
