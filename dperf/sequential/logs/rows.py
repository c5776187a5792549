"""A log's rows, checked and held as arrays."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype, union_categoricals

from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import sequential as messages
from dperf.sequential.logs import checks, columns
from dperf.sequential.logs.columns import COUNT_COLUMNS, ID_COLUMNS, Column, RowLocator
from dperf.sequential.units import ErrorKind, Pairs, renumbered

MAX_ROWS = 50_000_000
MAX_ATTEMPTS = 1_000_000  # in one row


@dataclass(frozen=True)
class Log:
    """A checked log, with one value a row in each array.

    Attributes:
        error: Which rate it measures.
        ids: The subject (FNMR), or the probe subject and the reference subject (FMR).
        errors: The errors in each row.
        attempts: The attempts in each row.
        one_row_per_attempt: Whether it has no column of attempts.
        continues_visit: Whether a row is of the same unit as the row before it.
        locate: Words the position of a row for an error message.
    """

    error: ErrorKind
    ids: list[Column]
    errors: IntArray
    attempts: IntArray
    one_row_per_attempt: bool
    continues_visit: BoolArray
    locate: RowLocator

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def last_counts_may_continue(self) -> bool:
        """Whether the last row holds counts, in a log where a visit can take several rows."""
        return bool(self.continues_visit.any() and self.attempts[-1] > 1)

    def units(self, rows: int) -> tuple[IntArray, Pairs | None]:
        """The unit of each of the first rows and, for FMR, its people. Both are numbered from 0."""
        person, people = pd.factorize(pd.concat([side.iloc[:rows] for side in self.ids]))
        if self.error == "fnmr":
            return person, None
        pairs = Pairs(probe=person[:rows], reference=person[rows:])
        return renumbered(pairs.probe * len(people) + pairs.reference), pairs


def _row_of_dataframe(row: int) -> Note:
    return messages.ROW_OF_LOG(row=row + 1)


def checked_log(
    frame: pd.DataFrame, error: ErrorKind | None, locate: RowLocator = _row_of_dataframe
) -> Log:
    """The log that a table holds. If `error` is None, its columns say which rate it measures."""
    if len(frame) > MAX_ROWS:
        raise DperfError(messages.TOO_MANY_ROWS(most=MAX_ROWS, rows=len(frame)))
    frame = columns.with_standard_names(frame)
    frame, locate = _without_empty_rows(frame, locate)
    if error is None:
        error = "fmr" if any(name in frame for name in ID_COLUMNS["fmr"]) else "fnmr"
    if frame.shape == (0, 0):
        frame = pd.DataFrame(columns=[*ID_COLUMNS[error], *COUNT_COLUMNS], dtype=int)
    frame = columns.with_error_column(frame, error, locate)
    errors_column = "error" if "error" in frame and "errors" not in frame else "errors"
    _require_columns(frame, [*ID_COLUMNS[error], errors_column])

    ids = _checked_ids(frame, error, locate)
    continues_visit = np.zeros(len(frame), dtype=bool)
    continues_visit[1:] = np.all([side.array[1:] == side.array[:-1] for side in ids], axis=0)

    errors = _checked_counts(frame[errors_column], locate, least=0)
    one_row_per_attempt = "attempts" not in frame
    if one_row_per_attempt:
        looks_like_attempts = continues_visit.any() and errors.max() <= 1
        if errors_column == "errors" and not looks_like_attempts:
            _require_columns(frame, ["attempts"])  # these may be counts that lost their column
        attempts = np.ones_like(errors)
    else:
        attempts = _checked_counts(frame["attempts"], locate, least=1)

    _refuse_more_errors_than_attempts(errors, attempts, locate)
    checks.refuse_unlabelled_totals(errors, attempts, locate)
    checks.refuse_false_counts(errors, attempts, continues_visit)
    return Log(error, ids, errors, attempts, one_row_per_attempt, continues_visit, locate)


def _without_empty_rows(frame: pd.DataFrame, locate: RowLocator) -> tuple[pd.DataFrame, RowLocator]:
    """The rows that hold something, and a locator that still gives their old positions."""
    if not frame.shape[1] or not frame.iloc[:, 0].isna().any():
        return frame, locate
    kept = np.flatnonzero(frame.notna().any(axis=1))
    return frame.iloc[kept], lambda row: locate(int(kept[row]))


def _require_columns(frame: pd.DataFrame, names: list[str]) -> None:
    missing = [name for name in names if name not in frame]
    if missing:
        found = textwrap.shorten(", ".join(frame.columns) or "none", 120, placeholder=" ...")
        raise DperfError(messages.MISSING_COLUMNS(missing=" or ".join(missing), found=found))


def _checked_ids(frame: pd.DataFrame, error: ErrorKind, locate: RowLocator) -> list[Column]:
    """The columns of people, in one type so that they can be compared."""
    ids = [frame[name] for name in ID_COLUMNS[error]]
    categorical = all(isinstance(side.dtype, pd.CategoricalDtype) for side in ids)
    if not categorical and not all(map(is_numeric_dtype, ids)):
        ids = [_as_text(side) for side in ids]

    for side in ids:
        checks.refuse_labelled_totals(side, locate)
        missing = (side.isna() | (side == "")).to_numpy()
        if missing.any():
            where = locate(int(missing.argmax()))
            raise DperfError(messages.MISSING_ID(where=where, column=side.name))

    if categorical:
        shared_codes = union_categoricals([side.cat.rename_categories(str) for side in ids]).codes
        ids = [pd.Series(codes) for codes in np.split(shared_codes, len(ids))]
    if error == "fmr":
        probe, reference = ids
        mated = np.asarray(probe.array == reference.array, dtype=bool)
        if mated.any():
            row = int(mated.argmax())
            subject = frame["probe_subject"].iloc[row]
            raise DperfError(messages.MATED_ROW(where=locate(row), subject=subject))
    return ids


def _as_text(ids: Column) -> Column:
    """7, 7.0 and "7 " are one person."""
    text = ids.astype(str).str.strip().mask(ids.isna())
    return text.str.removesuffix(".0") if is_numeric_dtype(ids) else text


def _checked_counts(column: Column, locate: RowLocator, *, least: int) -> IntArray:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    valid = (numbers >= least) & (numbers <= MAX_ATTEMPTS) & (numbers == np.floor(numbers))
    if not valid.all():
        row = int(valid.argmin())
        raise DperfError(
            messages.BAD_COUNT(
                where=locate(row),
                column=column.name,
                cell=columns.cell_in_words(column.iloc[row]),
                least=least,
                most=MAX_ATTEMPTS,
            )
        )
    return numbers.astype(np.int64)


def _refuse_more_errors_than_attempts(
    errors: IntArray, attempts: IntArray, locate: RowLocator
) -> None:
    impossible = errors > attempts
    if impossible.any():
        row = int(impossible.argmax())
        raise DperfError(
            messages.MORE_ERRORS_THAN_ATTEMPTS(
                where=locate(row), errors=errors[row], attempts=attempts[row]
            )
        )
