"""A table in a Parquet file, laid out as it would be if pandas had saved it as CSV."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import tables as messages
from dperf.tables.cells import ArrowArray, to_numbers
from dperf.tables.interface import SAMPLE_LINES, Batch, Row

BATCH_CELLS = 2**21
_UNNAMED_INDEX = "__index_level_0__"  # what pandas calls an index with no name, and saves last

_RecordBatch: TypeAlias = Any


class _ParquetColumn(NamedTuple):
    """Where a column of the table is stored."""

    field: str
    element: int | None  # its place in the field's lists, if the field holds lists

    @property
    def name(self) -> str:
        if self.element is not None:
            return f"{self.field}_{self.element}".strip()
        return "" if self.field == _UNNAMED_INDEX else self.field.strip()


class _RangeIndex(NamedTuple):
    """An evenly spaced index, which pandas keeps in the file's metadata and not as a field."""

    name: str
    start: int
    step: int


class ParquetTable:
    """A Parquet file as an `interface.Table`.

    Its rows count as lines, from 1. A field of lists, such as embeddings, counts as the columns
    NAME_0, NAME_1 and so on.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            self._index = _range_index(file.schema_arrow)
            no_records = pa.RecordBatch.from_pylist([], file.schema_arrow)
            records = next(file.iter_batches(SAMPLE_LINES), no_records)
        records = self._with_index(records, first_line=1)
        self._columns = _columns_of(records)
        self.width = len(self._columns)
        self.header = Row(1, [column.name for column in self._columns])
        with self._explaining_errors():
            columns = [
                self._values(records, position).to_pylist() for position in range(self.width)
            ]
        self.sample = [
            Row(line, ["" if cell is None else str(cell) for cell in cells])
            for line, cells in enumerate(zip(*columns, strict=True), start=1)
        ]

    def with_header(self) -> "ParquetTable":
        return self

    def batches(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        fields = self._stored_fields([*texts, *numbers])
        rows_per_batch = max(1, BATCH_CELLS // (len(texts) + len(numbers)))
        line = 1
        with self._open(read_dictionary=self._stored_fields(texts)) as file:
            for stored in file.iter_batches(rows_per_batch, columns=fields):
                records = self._with_index(stored, first_line=line)
                values = [self._numbers(records, position, line) for position in numbers]
                yield Batch(
                    lines=range(line, line + len(records)),
                    texts=[_as_text(self._values(records, position)) for position in texts],
                    numbers=np.column_stack(values) if values else np.empty((len(records), 0)),
                )
                line += len(records)

    def _stored_fields(self, positions: Sequence[int]) -> list[str]:
        """The fields to read for these columns, each once."""
        fields = dict.fromkeys(self._columns[position].field for position in positions)
        if self._index is not None:
            fields.pop(self._index.name, None)
        return list(fields)

    def _with_index(self, records: _RecordBatch, *, first_line: int) -> _RecordBatch:
        if self._index is None:
            return records
        rows = np.arange(len(records)) + (first_line - 1)
        labels = self._index.start + self._index.step * rows
        return records.add_column(0, self._index.name, pa.array(labels))

    def _values(self, records: _RecordBatch, position: int) -> ArrowArray:
        field, element = self._columns[position]
        if records.schema.get_field_index(field) < 0:  # Arrow's answer for a repeated name
            raise DperfError(messages.REPEATED_PARQUET_COLUMN(path=self.path, name=field))
        if element is None:
            return records[field]
        return pc.list_element(records[field], element)

    def _numbers(self, records: _RecordBatch, position: int, first_line: int) -> FloatArray:
        values = self._values(records, position)
        if pa.types.is_floating(values.type) or pa.types.is_integer(values.type):
            return np.asarray(values)

        def place(row: int) -> Note:
            name = self.header.cells[position]
            return messages.ROW_AND_COLUMN(path=self.path, row=first_line + row, column=name)

        cells = values.cast(pa.string()).fill_null("")
        return to_numbers(cells, decimal_comma=False, place=place)

    @contextmanager
    def _open(self, **options: Any) -> Iterator[pq.ParquetFile]:
        with (
            self._explaining_errors(),
            pq.ParquetFile(self.path, pre_buffer=False, **options) as file,
        ):
            yield file

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise DperfError(
                messages.UNREADABLE_PARQUET(path=self.path, reason=str(error))
            ) from error


def _columns_of(records: _RecordBatch) -> list[_ParquetColumn]:
    """The table's columns, with an unnamed index first. The first row gives a list its length."""
    columns = []
    for field, values in zip(records.schema.names, records.columns, strict=True):
        holds_lists = hasattr(values, "value_lengths")
        if holds_lists and len(values):
            length = values.value_lengths()[0].as_py() or 0
            columns += [_ParquetColumn(field, element) for element in range(length)]
        else:
            columns.append(_ParquetColumn(field, None))
    return sorted(columns, key=lambda column: column.field != _UNNAMED_INDEX)


def _range_index(schema: pa.Schema) -> _RangeIndex | None:
    """The file's evenly spaced index, unless it only numbers the rows."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if not isinstance(index, dict):  # the name of a field
            continue
        numbers_the_rows = index["name"] is None and index["start"] == 0 and index["step"] == 1
        if not numbers_the_rows:
            return _RangeIndex(str(index["name"] or _UNNAMED_INDEX), index["start"], index["step"])
    return None


def _as_text(values: ArrowArray) -> ArrowArray:
    """A dictionary array of strings, with "" for null."""
    encoded = values.dictionary_encode()
    labels = encoded.dictionary.cast(pa.string())
    codes = encoded.indices
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(labels))
        labels = pa.concat_arrays([labels, pa.array([""])])
    return pa.DictionaryArray.from_arrays(codes, labels)
