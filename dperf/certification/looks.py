"""The looks that a lab takes at a test that stops early: one after each day's files.

The first look that settles a test decides it, so a later file cannot change the verdict. Files that
split the same people by finger or eye are one look: the first alone would test another rate.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dperf._codes import first_occurrences, numbered_together, starts_of_runs
from dperf._typing import BoolArray, IntArray
from dperf.certification.plan import FileSplit
from dperf.logs import DecisionLog
from dperf.logs.returns import file_of_rows, instance_of_rows, possible_looks
from dperf.logs.times import refuse_doubtful_order


class Look(NamedTuple):
    """The first rows of a log, up to the end of a file or a day.

    Attributes:
        rows: How many they are.
        precedes_instances: Whether later rows have other fingers, eyes or rounds of these people.
        is_certain: False if the next rows may as well belong to the same visits.
    """

    rows: int
    precedes_instances: bool = False
    is_certain: bool = True


def ranks_of_files(logs: Sequence[DecisionLog]) -> IntArray:
    """When each file came, given the parts of one log that bear on one requirement.

    They came in the order given, unless that is how a shell sorts their names: it lists day10
    before day2. Those with dates then change places by their first dates, so that one more file
    without dates leaves their order as it was.
    """
    origins = logs[0].origins
    if len(origins) < 2:
        return np.arange(len(origins))
    refuse_doubtful_order(logs)
    first_times: dict[int, int] = {}  # as codes, of which -1 is no time
    for log in logs:
        times = np.full(len(log), -1) if log.time is None else log.time.codes
        earliest = pd.Series(times).groupby(file_of_rows(log)).min()
        for file, time in zip(earliest.index, earliest, strict=True):
            first_times[file] = min(time, first_times.get(file, time))

    files = sorted(first_times)
    names = {file: origins[file].path or "" for file in files}
    if _is_sorted_by_a_shell(list(names.values())):
        files.sort(key=lambda file: re.sub(r"\d+", lambda run: run[0].zfill(20), names[file]))
    dated = [file for file in files if first_times[file] != -1]
    by_date = iter(sorted(dated, key=lambda file: first_times[file]))
    files = [next(by_date) if file in dated else file for file in files]
    ranks = np.full(len(origins), len(files))
    ranks[files] = np.arange(len(files))
    return ranks


def _is_sorted_by_a_shell(names: list[str]) -> bool:
    """Most locales ignore case and punctuation."""
    letters = [re.sub(r"[\W_]", "", name).casefold() for name in names]
    return all(names) and (names == sorted(names) or letters == sorted(letters))


def oldest_file_first(log: DecisionLog, ranks: IntArray) -> DecisionLog:
    """The log with its files in the order of `ranks_of_files`."""
    if len(ranks) < 2:
        return log
    rank_of_row = ranks[file_of_rows(log)]
    if (np.diff(rank_of_row) >= 0).all():
        return log
    return log.take(np.argsort(rank_of_row, kind="stable"))


def looks_at(log: DecisionLog, split: FileSplit | None) -> Iterator[Look]:
    """The looks at a log whose files are in order. The last is at all of it."""
    if len(log.origins) > 1 and len(starts_of_runs(file_of_rows(log))) > 1:
        yield from _earlier_looks(log, split)
    elif split != "instances":  # one table, which may have grown day by day
        for rows in possible_looks(log):
            yield Look(rows, precedes_instances=True, is_certain=split == "days")
    yield Look(len(log))


def _earlier_looks(log: DecisionLog, split: FileSplit | None) -> Iterator[Look]:
    starts = starts_of_runs(file_of_rows(log)).tolist()
    unit = numbered_together([log.probe, log.reference])
    first_row_of_unit = first_occurrences(unit)
    start_of_file = np.repeat(starts, np.diff(starts, append=len(log)))
    has_come_before = first_row_of_unit[unit] < start_of_file
    if not has_come_before.any() and len(starts_of_runs(unit)) == len(first_row_of_unit):
        return  # everyone's rows are together, so the test's own first verdict stands

    instance = instance_of_rows(log, unit)
    adds_instance = has_come_before & (first_occurrences(instance)[instance] >= start_of_file)
    last_addition = np.flatnonzero(adds_instance).max(initial=-1)
    for start, stop in zip(starts[1:], [*starts[2:], len(log)], strict=False):
        look = Look(start, precedes_instances=bool(start <= last_addition))
        if split == "days" or not adds_instance[start:stop].any():
            yield look
        elif split is None:
            is_later = _is_later_day(log, has_come_before, start, stop)
            if is_later is not False:
                yield look._replace(is_certain=bool(is_later))


def _is_later_day(
    log: DecisionLog, has_come_before: BoolArray, start: int, stop: int
) -> bool | None:
    """Whether a file with other fingers of earlier people came after a look. None if unknown."""
    if has_come_before[start:stop].mean() <= 0.5:  # it is mostly of new people
        return True
    if log.time is None or log.time[:stop].isna().any():
        return None
    days = log.time.categories
    if isinstance(days, pd.DatetimeIndex):
        days = days.normalize()
    codes = log.time.codes
    return bool(days[int(codes[start:stop].min())] > days[int(codes[:start].max())])
