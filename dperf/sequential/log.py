"""A lab's log, checked, and cut into completed units."""

import textwrap
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype, union_categoricals

from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.sequential import log_checks as spreadsheet
from dperf.sequential.design import MAX_ATTEMPTS
from dperf.sequential.log_checks import ID_COLUMNS, Column, Place
from dperf.sequential.units import UNORDERED, Pairs, Tallies, first_places, numbered

MAX_ROWS = 50_000_000


class Visits(NamedTuple):
    """Completed units in arrival order. Someone who returns makes another visit."""

    unit: IntArray  # numbered as they first appear
    outcomes: Tallies  # one for each visit
    pairs: Pairs | None
    last_row: IntArray

    def take(self, which: IntArray | slice) -> "Visits":
        pairs = self.pairs and Pairs(*(side[which] for side in self.pairs))
        outcomes = Tallies(*(column[which] for column in self.outcomes))
        return Visits(self.unit[which], outcomes, pairs, self.last_row[which])

    @property
    def has_returns(self) -> bool:
        return len(self.unit) > int(self.unit.max(initial=-1)) + 1

    def firsts(self) -> "Visits":
        """Each unit's first visit."""
        return self.take(first_places(self.unit)) if self.has_returns else self

    def later(self) -> "Visits":
        """All the others."""
        if not self.has_returns:
            return self.take(slice(0))
        return self.take(np.delete(np.arange(len(self.unit)), first_places(self.unit)))

    def totals(self) -> "Visits":
        """Each unit once, with the counts of all its visits."""
        if not self.has_returns:
            return self
        firsts = self.firsts()
        errors, attempts = (np.bincount(self.unit, x).astype(np.int64) for x in self.outcomes[:2])
        return firsts._replace(outcomes=Tallies(errors, attempts, firsts.outcomes.first))


@dataclass(frozen=True)
class Log:
    error: str
    ids: list[Column]
    errors: IntArray
    attempts: IntArray
    by_attempt: bool  # its columns say so
    joins: BoolArray  # a row that follows another of the same unit
    place: Place  # names a row in a message

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def may_go_on_in_counts(self) -> bool:
        """Whether visits take several rows, and the last row holds counts."""
        return bool(self.joins.any() and self.attempts[-1] > 1)

    def units(self, rows: int) -> tuple[IntArray, Pairs | None]:
        """The unit in each of the first rows, and its people."""
        codes, people = pd.factorize(pd.concat([side.iloc[:rows] for side in self.ids]))
        if self.error == "fnmr":
            return codes, None
        pairs = Pairs(codes[:rows], codes[rows:])
        return numbered(pairs.probe * len(people) + pairs.reference), pairs

    def visits(self, rows: int, *, complete: bool) -> Visits:
        """The units that the first rows complete."""
        unit, pairs = self.units(rows)
        errors, attempts, joins = self.errors[:rows], self.attempts[:rows], self.joins[:rows]
        first = np.where(attempts == 1, errors, UNORDERED)
        visits = Visits(unit, Tallies(errors, attempts, first), pairs, np.arange(rows))
        if joins.any():
            starts = np.flatnonzero(~joins)
            sums = np.add.reduceat(errors, starts), np.add.reduceat(attempts, starts)
            visits = visits.take(starts)._replace(
                outcomes=Tallies(*sums, first[starts]), last_row=np.append(starts[1:], rows) - 1
            )
        if not complete and (self.by_attempt or joins.any()):
            return visits.take(slice(-1))
        return visits


def checked_log(frame: pd.DataFrame, error: str | None, place: Place | None = None) -> Log:
    """`error` is "fnmr", "fmr", or None to go by the columns."""
    place = place or (lambda row: f"Row {row + 1:,} of the log")
    if len(frame) > MAX_ROWS:
        raise DperfError(f"A log can have {MAX_ROWS:,} rows, not {len(frame):,}. Give counts.")
    frame, place = spreadsheet.without_empty_rows(spreadsheet.named(frame), place)
    error = error or ("fmr" if any(name in frame for name in ID_COLUMNS["fmr"]) else "fnmr")
    if frame.shape == (0, 0):
        frame = pd.DataFrame(columns=[*ID_COLUMNS[error], "errors", "attempts"], dtype=int)
    frame = spreadsheet.with_error_column(frame, error, place)
    counted = "error" if "error" in frame and "errors" not in frame else "errors"
    _require(frame, [*ID_COLUMNS[error], counted])
    ids = _checked_ids(frame, error, place)
    errors = _counts(frame[counted], 0, place)
    follows = np.zeros(len(frame), dtype=bool)
    follows[1:] = np.all([side.array[1:] == side.array[:-1] for side in ids], axis=0)
    by_attempt = "attempts" not in frame
    if by_attempt and counted == "errors" and not (follows.any() and errors.max() <= 1):
        _require(frame, ["attempts"])  # these may be counts that lost their column
    attempts = np.ones_like(errors) if by_attempt else _counts(frame["attempts"], 1, place)
    if (wrong := errors > attempts).any():
        row = int(wrong.argmax())
        raise DperfError(
            f"{place(row)}: there are more errors ({errors[row]:,}) than attempts "
            f"({attempts[row]:,}). Check that the two columns are there and not swapped."
        )
    spreadsheet.refuse_sums(errors, attempts, place)
    spreadsheet.refuse_false_counts(errors, attempts, follows)
    return Log(error, ids, errors, attempts, by_attempt, follows, place)


def _require(frame: pd.DataFrame, names: list[str]) -> None:
    if missing := [name for name in names if name not in frame]:
        found = textwrap.shorten(", ".join(frame.columns) or "none", 120, placeholder=" ...")
        raise DperfError(
            f"The log has no column named {' or '.join(missing)}; it has {found}. It needs subject "
            "(FNMR) or probe_subject and reference_subject (FMR), with errors and attempts, or "
            "with error (0 or 1) for one row an attempt. For scores, give --error and --threshold "
            "(in Python, with the result of dperf.load)."
        )


def _checked_ids(frame: pd.DataFrame, error: str, place: Place) -> list[Column]:
    ids = [frame[name] for name in ID_COLUMNS[error]]
    categorical = all(isinstance(side.dtype, pd.CategoricalDtype) for side in ids)
    if not categorical and not all(map(is_numeric_dtype, ids)):
        ids = [_as_text(side) for side in ids]
    for side in ids:
        spreadsheet.refuse_totals(side, place)
        if (missing := (side.isna() | (side == "")).to_numpy()).any():
            raise DperfError(f"{place(int(missing.argmax()))}: {side.name} is missing.")
    if categorical:
        labelled = [side.cat.rename_categories(str) for side in ids]
        ids = [pd.Series(x) for x in np.split(union_categoricals(labelled).codes, len(ids))]
    if error == "fmr" and (mated := np.asarray(ids[0].array == ids[1].array, dtype=bool)).any():
        row = int(mated.argmax())
        raise DperfError(
            f"{place(row)} is mated: it compares {frame['probe_subject'].iloc[row]} with the same "
            "person. Leave mated rows out of an FMR log. An FNMR log has one column named subject."
        )
    return ids


def _as_text(side: Column) -> Column:
    """7, 7.0 and "7 " are one person."""
    text = side.astype(str).str.strip().mask(side.isna())
    return text.str.removesuffix(".0") if is_numeric_dtype(side) else text


def _counts(column: Column, least: int, place: Place) -> IntArray:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    right = (numbers >= least) & (numbers <= MAX_ATTEMPTS) & (numbers == np.floor(numbers))
    if not right.all():
        row = int(right.argmin())
        found = spreadsheet.shown(column.iloc[row])
        raise DperfError(
            f"{place(row)}: {column.name} is {found}, but must be a whole number from {least} to "
            f"{MAX_ATTEMPTS:,}. Mend the row or remove it."
        )
    return numbers.astype(np.int64)


def under_protocol(visits: Visits, protocol: str, place: Place) -> Visits:
    """One trial a visit, if the protocol tests first attempts or whole transactions."""
    if protocol not in ("first-attempts", "transactions"):
        return visits
    errors, attempts, first = visits.outcomes
    unclear = attempts - errors > 1
    if protocol == "first-attempts":
        unclear &= (first == UNORDERED) & (errors > 0)
        erred = np.where(first == UNORDERED, errors > 0, first)
    else:
        erred = (errors == attempts).astype(np.int64)
    if unclear.any():
        raise DperfError(
            f"{place(int(visits.last_row[unclear.argmax()]))}: the attempts went on after a "
            f"success, so they are not retries and protocol {protocol!r} cannot read them. Give "
            "one row an attempt and test first-attempts, or use another protocol."
        )
    return visits._replace(outcomes=Tallies(erred, np.ones_like(erred), erred))


def refuse_parted_retries(visits: Visits, protocol: str, place: Place) -> None:
    """If nearly all who come back had failed, they came to retry: their transaction was cut."""
    if protocol != "transactions" or not visits.has_returns:
        return
    later = visits.later()
    if visits.firsts().outcomes.errors[later.unit].mean() > 0.75:
        raise DperfError(
            f"{place(int(later.last_row[0]))}: someone whose attempts had all failed comes back "
            "after other rows. If that is a retry, move it beside their earlier attempts. If it is "
            "a new transaction, remove it."
        )


def kinds(outcomes: Tallies) -> tuple[Tallies, IntArray]:
    """The distinct outcomes, and which of them each one is."""
    width = outcomes.attempts.max(initial=0) + 1
    kind = numbered((outcomes.attempts * width + outcomes.errors) * 3 + outcomes.first)
    places = first_places(kind)
    return Tallies(*(column[places] for column in outcomes)), kind
