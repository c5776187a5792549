"""A table in a Parquet file, laid out as it would be if pandas had saved it as CSV."""

from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import containers as container_messages
from dperf.messages import tables as messages
from dperf.tables.cells import ArrowArray, to_numbers
from dperf.tables.interface import SAMPLE_LINES, Batch, Row
from dperf.tables.parquet_folder import parts_of
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, find_name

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
    """A Parquet file, or a folder of them, as an `interface.Table`.

    Its rows count as lines, from 1. A field of lists of numbers, such as embeddings, counts as the
    columns NAME_0, NAME_1 and so on. Other nested fields, and binary ones, are left out.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parts = parts_of(path)
        with self._open(self._parts[0].file) as file:
            self._schema = file.schema_arrow
        # Each part of a folder has the index of the whole frame, or its own.
        self._index = _range_index(self._schema) if len(self._parts) == 1 else None
        records = self._with_index(self._first_records(), first_line=1)
        self._columns = _columns_of(records, path)
        self._vector_lengths = Counter(
            column.field for column in self._columns if column.element is not None
        )
        self.width = len(self._columns)
        self.header = Row(1, [column.name for column in self._columns])
        with self._explaining_errors(path):
            records = self._with_even_lists(records, needed=(), first_line=1)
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
        number_fields = self._stored_fields(numbers)
        rows_per_batch = max(1, BATCH_CELLS // (len(texts) + len(numbers)))
        line = 1
        for stored in self._records(rows_per_batch, fields, self._stored_fields(texts)):
            with self._explaining_errors(self.path):
                records = self._with_index(stored, first_line=line)
                records = self._with_even_lists(records, needed=number_fields, first_line=line)
                values = [self._numbers(records, position, line) for position in numbers]
                batch = Batch(
                    lines=range(line, line + len(records)),
                    texts=[_as_text(self._values(records, position)) for position in texts],
                    numbers=np.column_stack(values) if values else np.empty((len(records), 0)),
                )
            yield batch
            line += len(records)

    def _records(
        self, rows: int, fields: list[str] | None = None, text_fields: Collection[str] = ()
    ) -> Generator[_RecordBatch, None, None]:
        """Batches of the fields from each part in turn, with its partitions as fields."""
        in_files = set(self._schema.names)
        stored = None if fields is None else [name for name in fields if name in in_files]
        coded = [
            name for name in text_fields if name in in_files and not self._vector_lengths[name]
        ]
        for part in self._parts:
            with self._open(part.file, read_dictionary=coded) as file:
                if set(file.schema_arrow.names) != in_files:
                    first = self._parts[0].file
                    raise DperfError(container_messages.PARTS_DIFFER(first=first, other=part.file))
                for records in file.iter_batches(rows, columns=stored):
                    for name, value in part.partitions.items():
                        if name not in in_files:
                            column = pa.repeat(pa.scalar(value, pa.string()), len(records))
                            records = records.append_column(name, column)
                    yield records

    def _first_records(self) -> _RecordBatch:
        """The first rows, from several parts if the first is short."""
        with closing(self._records(SAMPLE_LINES)) as batches:
            first = next(batches, pa.RecordBatch.from_pylist([], self._schema))
            alike = [first]
            for records in batches:
                if sum(map(len, alike)) >= SAMPLE_LINES or records.schema != first.schema:
                    break
                alike.append(records)
        return pa.concat_batches(alike)[:SAMPLE_LINES]

    def _with_even_lists(
        self, records: _RecordBatch, *, needed: Collection[str], first_line: int
    ) -> _RecordBatch:
        """A list of another length than usual is refused in a `needed` field, and else is null."""
        for index, field in enumerate(records.schema.names):
            expected = self._vector_lengths[field]
            if not expected:
                continue
            lengths = pc.list_value_length(records[index])
            is_uneven = pc.not_equal(lengths, expected)
            row = pc.index(is_uneven, True).as_py()
            if row < 0:
                continue
            if field in needed:
                place = messages.ROW_AND_COLUMN(path=self.path, row=first_line + row, column=field)
                raise DperfError(
                    container_messages.UNEQUAL_VECTORS(
                        place=place, found=lengths[row].as_py(), expected=expected
                    )
                )
            records = records.set_column(index, field, pc.if_else(is_uneven, None, records[index]))
        return records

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
    def _open(self, path: Path, **options: Any) -> Iterator[pq.ParquetFile]:
        with (
            self._explaining_errors(path),
            pq.ParquetFile(path, pre_buffer=False, **options) as file,
        ):
            yield file

    @contextmanager
    def _explaining_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise DperfError(messages.UNREADABLE_PARQUET(path=path, reason=str(error))) from error


def _columns_of(records: _RecordBatch, path: Path) -> list[_ParquetColumn]:
    """The table's columns: an unnamed index first, and the elements of lists last."""
    columns = []
    for field, values in zip(records.schema.names, records.columns, strict=True):
        if _holds_vectors(values) and len(values):
            lengths = Counter(filter(None, values.value_lengths().to_pylist()))
            usual_length = max(lengths, key=lambda length: (lengths[length], length), default=0)
            columns += [_ParquetColumn(field, element) for element in range(usual_length)]
        elif _holds_cells(values) or not len(values):
            columns.append(_ParquetColumn(field, None))
        elif find_name(field, ALL_COLUMN_NAMES):
            raise DperfError(container_messages.NESTED_ROLE(path=path, name=field))
    return sorted(
        columns, key=lambda column: (column.field != _UNNAMED_INDEX, column.element is not None)
    )


def _holds_vectors(values: ArrowArray) -> bool:
    if not hasattr(values, "value_lengths") or pa.types.is_map(values.type):
        return False
    element = values.type.value_type
    return bool(pa.types.is_floating(element) or pa.types.is_integer(element))


def _holds_cells(values: ArrowArray) -> bool:
    """Whether each value can be written as text, which a record or an image cannot."""
    try:
        values.cast(pa.string())
    except pa.ArrowException:
        return False
    return True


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
