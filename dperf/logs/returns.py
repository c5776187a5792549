"""People who come back. A test that may stop early must not let them revise an earlier look.

A *unit* is a person, or an ordered pair of people. Its rows on a later day, or in a later file, are
a *return*, and are left out. Other fingers or eyes are no return: without them the test would be of
another rate. Nor can a log without dates show a return. In those two cases `possible_looks` says
where a lab may have looked, so that the caller can check that no verdict has changed since.
"""

import numpy as np
import pandas as pd

from dperf._codes import first_occurrences, numbered_together, starts_of_runs
from dperf._typing import BoolArray, IntArray
from dperf.logs.model import DecisionLog

# A unit has left once it has been away so many times as long as any unit that came back.
ABSENCE_FACTOR = 1.5
# After so many have come back, the longest absence of a shuffled log no longer leaps by chance.
_MANY_ABSENCES = 100
_VISITS_OF_A_ROUND = 10


def day_of_rows(log: DecisionLog) -> IntArray | None:
    """A number for each row's day, or None if the log does not say."""
    if log.time is None:
        return None
    moments = log.time.categories
    if isinstance(moments, pd.DatetimeIndex):
        day_of_moment = np.append(pd.factorize(moments.normalize())[0], -1)
        return np.asarray(day_of_moment[log.time.codes])
    # Numbers may be days. If few rows share one, they only give the order.
    return log.time.codes if 2 * len(starts_of_runs(log.time.codes)) <= len(log) else None


def file_of_rows(log: DecisionLog) -> IntArray:
    """Each row's place in the log's `origins`."""
    ends_of_files = np.cumsum([len(origin.lines) for origin in log.origins])
    return np.searchsorted(ends_of_files, log.row, side="right")


def instance_of_rows(log: DecisionLog, unit: IntArray) -> IntArray:
    """A number for each finger or eye of a person, or each two of a pair, given each row's unit."""
    labels = [
        log.attributes[name].codes
        for name in ("instance", "reference_instance")
        if name in log.attributes
    ]
    return numbered_together([unit, *labels])


def is_return(log: DecisionLog, *, by_file: bool) -> BoolArray:
    """Which rows are of a unit that was tested on an earlier day or, `by_file`, in another file."""
    day = day_of_rows(log)
    periods = [] if day is None else [day]
    if by_file and len(log.origins) > 1:
        periods.append(file_of_rows(log))
    if not periods:
        return np.zeros(len(log), bool)
    unit = numbered_together([log.probe, log.reference])

    # A visit that goes on past midnight, or in the next file, belongs where it began.
    starts_visit = np.diff(unit, prepend=-1) != 0
    period = numbered_together(periods)[starts_visit][np.cumsum(starts_visit) - 1]

    instance = instance_of_rows(log, unit)
    return np.asarray(period != period[first_occurrences(instance)][instance])


def possible_looks(log: DecisionLog) -> list[int]:
    """The rows before which a log of one rate seemed finished, though its units then got more.

    With dates, they begin the days that bring other fingers or eyes of earlier units. Without, they
    bring somebody back after a far longer absence than any before.
    """
    unit = numbered_together([log.probe, log.reference])
    day = day_of_rows(log)
    if day is None:
        return _ends_of_long_absences(unit)
    debuts = first_occurrences(instance_of_rows(log, unit))
    is_late = day[debuts] != day[first_occurrences(unit)][unit[debuts]]
    starts_of_days = starts_of_runs(day)
    late_days = np.searchsorted(starts_of_days, debuts[is_late], side="right") - 1
    return [int(start) for start in starts_of_days[np.unique(late_days)] if start]


def _ends_of_long_absences(unit: IntArray) -> list[int]:
    starts = starts_of_runs(unit)
    if len(starts) == unit.max(initial=-1) + 1:
        return []
    last_rows = pd.Series(np.append(starts[1:], len(unit)) - 1)
    last_seen = last_rows.groupby(unit[starts]).shift().to_numpy()
    absence = np.nan_to_num(starts - last_seen)  # 0 for a unit's first visit
    longest_before = np.append(0, np.maximum.accumulate(absence)[:-1])

    def is_no_accident(visit: int) -> bool:
        """In a shuffled log, the first to come back do so now and then, among new units."""
        begins_round = np.mean(absence[visit : visit + _VISITS_OF_A_ROUND] > 0) > 0.75
        return bool(begins_round or np.count_nonzero(absence[:visit]) >= _MANY_ABSENCES)

    leaps = np.flatnonzero(absence > ABSENCE_FACTOR * longest_before).tolist()
    return [int(starts[visit]) for visit in leaps if is_no_accident(visit)]
