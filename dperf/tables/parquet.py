"""A table in Parquet. Its rows count as lines, from 1."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.tables.sniff import SAMPLE_LINES, Row
from dperf.tables.table import Batch
from dperf.tables.text import to_numbers

BATCH_CELLS = 2**21
PANDAS_INDEX = "__index_level_0__"  # an index without a name, which pandas saves last


class ParquetTable:
    """A column of lists, such as embeddings, counts as the columns NAME_0, NAME_1 and so on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._file() as file:
            self._numbering = _range_index(file.schema_arrow)
            empty = pa.RecordBatch.from_pylist([], file.schema_arrow)
            first = next(file.iter_batches(SAMPLE_LINES), empty)
        first = self._numbered(first, 0)
        self._sources: list[tuple[str, int | None]] = []
        for name, column in zip(first.schema.names, first.columns, strict=True):
            lists = hasattr(column, "value_lengths") and len(column)
            items = range(column.value_lengths()[0].as_py() or 0) if lists else [None]
            self._sources += [(name, item) for item in items]
        self._sources.sort(key=lambda source: source[0] != PANDAS_INDEX)
        names = [name if item is None else f"{name}_{item}" for name, item in self._sources]
        self.width = len(names)
        self.header = Row(1, ["" if name == PANDAS_INDEX else name.strip() for name in names])
        with self._errors():
            columns = [self._column(first, at).to_pylist() for at in range(self.width)]
        self.rows = [
            Row(line, ["" if cell is None else str(cell) for cell in cells])
            for line, cells in enumerate(zip(*columns, strict=True), start=1)
        ]

    def headed(self) -> "ParquetTable":
        return self

    def batches(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        names = list(dict.fromkeys(self._sources[at][0] for at in (*texts, *numbers)))
        names = [name for name in names if name != self._numbering.get("name")]
        height, line = max(1, BATCH_CELLS // (len(texts) + len(numbers))), 1
        coded = {self._sources[at][0] for at in texts}.intersection(names)
        with self._file(read_dictionary=list(coded)) as file:
            for stored in file.iter_batches(height, columns=names):
                rows = self._numbered(stored, line - 1)
                values = [self._numbers(rows, at, line) for at in numbers]
                yield Batch(
                    range(line, line + len(rows)),
                    [_text(self._column(rows, at)) for at in texts],
                    np.column_stack(values) if values else np.empty((len(rows), 0)),
                )
                line += len(rows)

    def _numbered(self, rows: Any, first: int) -> Any:
        if not (index := self._numbering):
            return rows
        labels = index["start"] + index["step"] * np.arange(first, first + len(rows))
        return rows.add_column(0, index["name"], pa.array(labels))

    def _column(self, rows: Any, at: int) -> Any:
        name, item = self._sources[at]
        if rows.schema.get_field_index(name) < 0:
            raise DperfError(f"{self.path}: the column {name} occurs twice. Remove or rename one.")
        return rows[name] if item is None else pc.list_element(rows[name], item)

    def _numbers(self, rows: Any, at: int, line: int) -> FloatArray:
        column = self._column(rows, at)
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return np.asarray(column)
        return to_numbers(
            column.cast(pa.string()).fill_null(""),
            decimal_comma=False,
            where=lambda row: f"{self.path}, row {line + row:,}, column {self.header.cells[at]}",
        )

    @contextmanager
    def _file(self, **options: Any) -> Iterator[Any]:
        with self._errors(), pq.ParquetFile(self.path, pre_buffer=False, **options) as file:
            yield file

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise DperfError(f"{self.path} cannot be read as a Parquet table: {error}") from error


def _range_index(schema: Any) -> dict[str, Any]:
    """pandas keeps an evenly spaced index as metadata. Plain row numbers say nothing."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and (index["name"], index["start"], index["step"]) != (
            None,
            0,
            1,
        ):
            return {**index, "name": str(index["name"] or PANDAS_INDEX)}
    return {}


def _text(column: Any) -> Any:
    coded = column.dictionary_encode()
    labels, codes = coded.dictionary.cast(pa.string()), coded.indices
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(labels))
        labels = pa.concat_arrays([labels, pa.array([""])])
    return pa.DictionaryArray.from_arrays(codes, labels)
