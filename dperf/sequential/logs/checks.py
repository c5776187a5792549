"""Refuses the mistakes of spreadsheets that would give a wrong verdict without any sign."""

import re

import numpy as np
import pandas as pd

from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import sequential as messages
from dperf.sequential.logs.columns import Column, RowLocator
from dperf.tables import vocabulary

_DATE_COLUMN = re.compile(r"(test|session|visit|attempt|capture)?(date|datetime|timestamp)")
_DATES_SAMPLED = 200
_WORD_TOTAL = re.compile(r"(?i)(^|\s)(sub|grand)?totals?([\s:]|$)")
_MIN_ROWS_FOR_PATTERN = 20  # fewer rows may show a pattern by chance


def refuse_labelled_totals(people: Column, locate: RowLocator) -> None:
    """Refuse a row that is labelled as a total: it would count as one more person."""
    if pd.api.types.is_numeric_dtype(people) or not len(people):
        return
    if isinstance(people.dtype, pd.CategoricalDtype):
        people = people.cat.rename_categories(str)
    # Sum and Mean are also people's names, so they count only in the first and the last row.
    end_rows = (0, len(people) - 1)
    rows = [row for row in end_rows if vocabulary.is_total(str(people.iloc[row]))]
    candidates = np.flatnonzero(people.str.contains("total", case=False, na=False))
    rows += [row for row in candidates.tolist() if _WORD_TOTAL.search(people.iloc[row])]
    if rows:
        raise DperfError(messages.LABELLED_TOTALS(where=locate(rows[0])))


def refuse_unlabelled_totals(errors: IntArray, attempts: IntArray, locate: RowLocator) -> None:
    """Refuse a row whose counts are the sums of the many rows above it, whatever its label."""
    equals_attempts_above = 2 * attempts == np.cumsum(attempts)
    for row in np.flatnonzero(equals_attempts_above).tolist():
        hardly_chance = row >= _MIN_ROWS_FOR_PATTERN and (errors[row] or attempts[row] > row)
        if hardly_chance and errors[row] == errors[:row].sum():
            raise DperfError(messages.UNLABELLED_TOTALS(where=locate(row)))


def refuse_false_counts(errors: IntArray, attempts: IntArray, continues_visit: BoolArray) -> None:
    """Refuse a log of one row an attempt whose `attempts` is its number or the person's total.

    Added up as counts, either would make the errors look rarer than they are.
    """
    if continues_visit.sum() < _MIN_ROWS_FOR_PATTERN or errors.max() > 1 or attempts.max() == 1:
        return
    rises_by_one = attempts == np.roll(attempts, 1) + 1
    if rises_by_one[continues_visit].mean() > 0.5:
        raise DperfError(messages.ATTEMPTS_ARE_NUMBERS())
    visit = np.cumsum(~continues_visit)
    equals_rows_of_visit = attempts == np.bincount(visit)[visit]
    if equals_rows_of_visit[continues_visit].mean() > 0.5:
        raise DperfError(messages.ATTEMPTS_ARE_TOTALS())


def refuse_newest_first(frame: pd.DataFrame) -> None:
    """Refuse new rows on top: each day's test would start afresh, and the risks would not hold."""
    sampled_rows = np.linspace(0, len(frame) - 1, min(len(frame), _DATES_SAMPLED)).astype(int)
    for name, column in frame.iloc[sampled_rows].items():
        is_date = _DATE_COLUMN.fullmatch(vocabulary.normalised(str(name)))
        if is_date and _runs_backwards(column.astype(str)):
            raise DperfError(
                messages.NEWEST_FIRST(column=name, first=column.iloc[0], last=column.iloc[-1])
            )


def _runs_backwards(dates: Column) -> bool:
    """01/02 may be either of two days: one reading must fall throughout, and none may rise."""
    readings = [pd.to_numeric(dates, errors="coerce")]
    for dayfirst in (False, True):
        times = pd.to_datetime(dates, errors="coerce", dayfirst=dayfirst, utc=True, format="mixed")
        readings += [times, times.dt.normalize()]
    plausible = [
        reading.dropna()
        for reading in readings
        if reading.nunique() > 1 and 2 * reading.count() > len(dates)
    ]
    rises = any(reading.is_monotonic_increasing for reading in plausible)
    falls = any(reading.is_monotonic_decreasing for reading in plausible)
    return falls and not rises
