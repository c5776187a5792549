"""A table as coded columns of text. A log has few distinct cells, and only those are ever read."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import DTypeLike

from dperf._codes import Labelled, code_type, looked_up, text_index
from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.logs.model import LogOrigin, place
from dperf.messages import Note
from dperf.messages import logs as messages
from dperf.tables.cells import ArrowArray
from dperf.tables.interface import Table, column_positions
from dperf.tables.table import open_with_header
from dperf.tables.where import RowFilter

MAX_ROWS = 50_000_000
_SAMPLE_STEP = 101  # a sample of a large log's rows mostly shows that every label is used


@dataclass(frozen=True)
class LogColumn:
    """A column in which row i holds `labels[codes[i]]`. Every label is used, and "" is missing."""

    name: str
    codes: IntArray
    labels: list[str]

    @classmethod
    def of(cls, name: str, codes: IntArray, labels: Sequence[str]) -> "LogColumn":
        """From labels that may repeat or be unused."""
        is_used = np.zeros(len(labels), bool)
        is_used[codes[::_SAMPLE_STEP]] = True
        if not is_used.all():
            is_used[codes] = True
        number: dict[str, int] = {}
        new_codes = [
            number.setdefault(label, len(number)) if used else 0
            for label, used in zip(labels, is_used.tolist(), strict=True)
        ]
        recoding = np.array(new_codes, code_type(len(number)))
        return cls(name, _recoded(codes, recoding), list(number))

    def mapped(self, read: Callable[[str], object], dtype: DTypeLike) -> AnyArray:
        """What `read` makes of each row's cell."""
        values = np.array([read(label) for label in self.labels], dtype)
        if len(values) and (values == values[0]).all():
            return np.full(len(self.codes), values[0], dtype)
        return _recoded(self.codes, values, copy=True)

    def shown(self, row: int) -> str:
        """A cell as an error message shows it."""
        return self.labels[self.codes[row]] or "missing"

    def as_categorical(self) -> Labelled:
        return pd.Categorical.from_codes(self.codes, text_index(self.labels), validate=False)


@dataclass(frozen=True)
class LogCells:
    """The columns of a table under its own names, and where its rows are."""

    columns: Mapping[str, LogColumn]
    origin: LogOrigin

    def __len__(self) -> int:
        return len(self.origin.lines)

    def locate(self, row: int) -> Note:
        return place(self.origin, row)

    def first_of(self, rows: BoolArray) -> Note:
        """Where the first of some rows is."""
        return self.locate(int(rows.argmax()))


def cells_of_frame(frame: pd.DataFrame, row_filter: RowFilter) -> LogCells:
    """The rows of a DataFrame that hold something, and that the filter keeps."""
    _refuse_too_many(len(frame))
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    if frame.shape[1] and frame.iloc[:, 0].isna().any():
        frame = frame[frame.notna().any(axis=1)]
    frame = row_filter.of_frame(frame)
    columns = {}
    for label, values in frame.items():
        name = str(label)
        if name in columns:
            raise DperfError(messages.DUPLICATE_COLUMN(name=name))
        try:
            codes, distinct = pd.factorize(values)
        except TypeError:  # cells that cannot be hashed, such as lists
            codes, distinct = pd.factorize(values.map(str))
        labels = [*map(_as_text, distinct.tolist()), ""]  # a missing value has the code -1
        columns[name] = LogColumn.of(name, codes, labels)
    return LogCells(columns, LogOrigin(None, frame.index))


def _as_text(value: object) -> str:
    """7, 7.0 and "7 " are one value."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value).strip()


def cells_of_file(
    path: str | PathLike[str], names: Collection[str], row_filter: RowFilter
) -> LogCells:
    """The rows of a table that the filter keeps. A row that has some of `names` is its header."""
    table: Table = row_filter.of_table(open_with_header(path, names))
    positions = column_positions(table)
    codes: dict[str, list[IntArray]] = {name: [] for name in positions}
    labels: dict[str, list[ArrowArray]] = {name: [] for name in positions}
    lines: list[IntArray | range] = []
    rows = 0
    for batch in table.batches(list(positions.values()), []):
        rows += len(batch.lines)
        _refuse_too_many(rows)
        lines.append(batch.lines)
        for name, texts in zip(positions, batch.texts, strict=True):
            codes[name].append(texts.indices.to_numpy().astype(code_type(len(texts.dictionary))))
            labels[name].append(texts.dictionary.cast(pa.string()))
    row_filter.finish()
    columns = {name: _joined_batches(name, codes.pop(name), labels.pop(name)) for name in positions}
    return LogCells(columns, LogOrigin(str(path), _joined_lines(lines)))


def _joined_batches(name: str, codes: list[IntArray], labels: list[ArrowArray]) -> LogColumn:
    """One column from batches, each of which has its own labels."""
    if not codes:
        return LogColumn(name, np.empty(0, np.int8), [])
    encoded = pa.concat_arrays(labels).dictionary_encode()
    shared_codes = encoded.indices.to_numpy().astype(code_type(len(encoded.dictionary)))
    ends = np.cumsum([len(each) for each in labels])
    recodings = np.split(shared_codes, ends[:-1])
    parts = [_recoded(part, recoding) for recoding, part in zip(recodings, codes, strict=True)]
    return LogColumn.of(name, np.concatenate(parts), encoded.dictionary.to_pylist())


def _recoded(codes: IntArray, recoding: AnyArray, *, copy: bool = False) -> AnyArray:
    """`recoding[codes]`. Often that changes no code."""
    if np.array_equal(recoding, np.arange(len(recoding))) and codes.min(initial=0) >= 0:
        return codes.astype(recoding.dtype, copy=copy)
    return looked_up(recoding, codes)


def _joined_lines(parts: list[IntArray | range]) -> "pd.Index[int]":
    """The line numbers. They take no memory where no line was skipped."""
    if not parts:
        return pd.RangeIndex(0)
    unbroken = pd.RangeIndex(parts[0][0], parts[-1][-1] + 1)
    is_unbroken = len(unbroken) == sum(map(len, parts))
    if is_unbroken and all(isinstance(part, range) for part in parts):
        return unbroken
    return pd.Index(np.concatenate(parts), dtype=np.int64)


def _refuse_too_many(rows: int) -> None:
    if rows > MAX_ROWS:
        raise DperfError(messages.TOO_MANY_ROWS(most=MAX_ROWS))
