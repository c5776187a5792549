"""`where`: keeping the rows in which some columns have some values.

A row is kept if each column that was named has one of its values. Columns are found whatever their
letter case and punctuation. Values are compared as people would: "A" is "a", and 7 is "07" and
"7.0". The columns of a table without a header are named by their numbers, from 1.

`RowFilter` serves a table that is read in batches, a DataFrame, and any other coded column.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd

from dperf._typing import BoolArray
from dperf.errors import DperfError
from dperf.messages import tables as messages
from dperf.messages.tables import listed, quoted
from dperf.tables.cells import is_number
from dperf.tables.interface import Batch, Row, Table, column_positions
from dperf.tables.vocabulary import YES_NO_WORDS, find_name

Value: TypeAlias = str | float | bool
Where: TypeAlias = Mapping[str, Value | Sequence[Value]]

_MAX_REMEMBERED_VALUES = 1000  # of one column, to list in an error


class RowFilter:
    """Chooses rows, and remembers what it saw, so that `finish` can refuse a value in no row.

    Example:
        >>> frame = pd.DataFrame({"Model": ["a", "B", "b"], "size": [1, 1, 2]})
        >>> RowFilter({"model": "A", "size": "1.0"}).of_frame(frame).index.tolist()
        [0]
    """

    def __init__(self, where: Where | None) -> None:
        if where is not None and not isinstance(where, Mapping):
            raise DperfError(messages.WHERE_NOT_A_DICT())
        self.wanted = {str(name): _as_texts(values) for name, values in (where or {}).items()}
        self._seen: dict[str, dict[str, None]] = {name: {} for name in self.wanted}
        self._matched: dict[str, set[str]] = {name: set() for name in self.wanted}
        self._has_kept_a_row = False

    def __bool__(self) -> bool:
        return bool(self.wanted)

    def __str__(self) -> str:
        return " and ".join(f"{name}={' or '.join(texts)}" for name, texts in self.wanted.items())

    def columns_among(self, names: Iterable[str]) -> dict[str, str]:
        """The data's own spelling of each column that was named. An unknown one is refused."""
        names = list(names)
        spellings = {}
        for name in self.wanted:
            spelling = name if name in names else find_name(name, names)
            if spelling is None:
                raise DperfError(messages.WHERE_NO_COLUMN(name=name, names=listed(names) or "none"))
            spellings[name] = spelling
        return spellings

    def keeps(self, name: str, labels: Iterable[object]) -> BoolArray:
        """Which of the distinct `labels` of the column `name` are among its wanted values."""
        texts = [_as_text(label) for label in labels]
        wanted = {_compared_form(value) for value in self.wanted[name]}
        is_kept = np.array([_compared_form(text) in wanted for text in texts], bool)
        self._matched[name].update(text for text, kept in zip(texts, is_kept, strict=True) if kept)
        if len(self._seen[name]) < _MAX_REMEMBERED_VALUES:
            self._seen[name].update(dict.fromkeys(texts[:_MAX_REMEMBERED_VALUES]))
        return is_kept

    def all_of(self, conditions: Iterable[BoolArray]) -> BoolArray:
        """The rows that meet the condition on every column."""
        is_kept: BoolArray = np.logical_and.reduce(list(conditions))
        self._has_kept_a_row |= bool(is_kept.any())
        return is_kept

    def finish(self) -> None:
        """After the last row: refuse a value that no row has, or values that none has together."""
        applied = {name: values for name, values in self.wanted.items() if self._seen[name]}
        for name, values in applied.items():
            matched = {_compared_form(text) for text in self._matched[name]}
            for value in values:
                if _compared_form(value) not in matched:
                    seen = listed(map(quoted, self._seen[name]))
                    raise DperfError(
                        messages.WHERE_NO_VALUE(name=name, value=quoted(value), values=seen)
                    )
        if applied and not self._has_kept_a_row:
            raise DperfError(messages.WHERE_NO_ROWS(where=str(self)))

    def of_frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The chosen rows of a whole table. It calls `finish`."""
        if not self:
            return frame
        column_of = {str(column): column for column in frame.columns}
        conditions = []
        for name, spelling in self.columns_among(column_of).items():
            codes, labels = pd.factorize(frame[column_of[spelling]], use_na_sentinel=False)
            conditions.append(self.keeps(name, labels)[codes])
        is_kept = self.all_of(conditions)
        self.finish()
        return frame[is_kept]

    def of_table(self, table: Table, *, all_columns: bool = True) -> Table:
        """A table whose batches hold only the chosen rows. Call `finish` after the last table.

        Unless it must have `all_columns`, those that it lacks are left for `unapplied`.
        """
        if self and all_columns:
            self.columns_among(_named_columns(table))
        positions = self.positions_in(table)
        return _FilteredTable(table, self, positions) if positions else table

    def positions_in(self, table: Table) -> dict[str, int]:
        """Where a table has each column that was named, if it has it."""
        columns = _named_columns(table) if self else {}
        spellings = {name: find_name(name, columns) for name in self.wanted}
        return {name: columns[spelling] for name, spelling in spellings.items() if spelling}

    def unapplied(self) -> "RowFilter":
        """The conditions on the columns that have not been seen yet."""
        unseen = {name: values for name, values in self.wanted.items() if not self._seen[name]}
        return RowFilter(unseen)


@dataclass(frozen=True)
class _FilteredTable:
    """A `Table` with only some rows in its batches. Its sample is still that of all rows."""

    table: Table
    row_filter: RowFilter
    positions: dict[str, int]  # of the columns that decide

    @property
    def path(self) -> Path:
        return self.table.path

    @property
    def width(self) -> int:
        return self.table.width

    @property
    def header(self) -> Row | None:
        return self.table.header

    @property
    def sample(self) -> list[Row]:
        return self.table.sample

    def with_header(self) -> Table:
        return _FilteredTable(self.table.with_header(), self.row_filter, self.positions)

    def batches(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        for name, position in self.positions.items():
            if position in numbers:
                raise DperfError(messages.WHERE_ON_NUMBERS(name=name))
        all_texts = list(dict.fromkeys([*texts, *self.positions.values()]))
        for batch in self.table.batches(all_texts, numbers):
            columns = dict(zip(all_texts, batch.texts, strict=True))
            conditions = []
            for name, position in self.positions.items():
                column = columns[position]
                is_wanted = self.row_filter.keeps(name, column.dictionary.to_pylist())
                conditions.append(is_wanted[column.indices.to_numpy()])
            is_kept = self.row_filter.all_of(conditions)
            if is_kept.any():
                # Encoding anew forgets the labels of the rows that were dropped.
                kept_texts = [
                    columns[position].filter(is_kept).dictionary_decode().dictionary_encode()
                    for position in texts
                ]
                yield Batch(np.asarray(batch.lines)[is_kept], kept_texts, batch.numbers[is_kept])


def _named_columns(table: Table) -> dict[str, int]:
    if table.header is None:
        return {str(position + 1): position for position in range(table.width)}
    return column_positions(table)


def _as_texts(values: Value | Iterable[Value]) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [_as_text(values)]
    return [_as_text(value) for value in values]


def _as_text(value: object) -> str:
    is_missing = value is None or value is pd.NA or value != value  # NaN differs from itself
    return "" if is_missing else str(value)


def _compared_form(text: str) -> str | Decimal:
    """Equal for the ways to write one value."""
    text = " ".join(normalize("NFKC", text).casefold().split())
    if is_number(text):
        return Decimal(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if text in ("true", "false", "yes", "no"):
        return Decimal(YES_NO_WORDS[text])
    return text
