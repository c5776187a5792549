"""The one-dimensional arrays of an archive, as the columns of a table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from dperf._typing import AnyArray, FloatArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import containers as messages
from dperf.messages.tables import ROW_AND_COLUMN
from dperf.tables.archives import Arrays, flattened, is_readable, read_arrays
from dperf.tables.array_names import short_names
from dperf.tables.cells import ArrowArray, to_numbers
from dperf.tables.interface import SAMPLE_LINES, Batch, Row
from dperf.tables.vocabulary import COLUMN_NAMES, find_name


def as_columns(arrays: Arrays, path: Path) -> Arrays:
    """The longest one-dimensional arrays. Any other array that has a role's name is refused."""
    flat = {short: flattened(arrays[name]) for name, short in short_names(arrays).items()}
    lengths = [len(array) for array in flat.values() if array.ndim == 1 and is_readable(array)]
    if not lengths:
        raise DperfError(messages.NO_COLUMNS(path=path))
    columns = {}
    for name, array in flat.items():
        if array.shape == (max(lengths),) and is_readable(array):
            columns[name] = array
        elif array.size > 1 or not is_readable(array):  # A single value describes the whole file.
            if not any(find_name(name, names) for names in COLUMN_NAMES.values()):
                continue
            if not is_readable(array):
                raise DperfError(messages.UNREADABLE_ARRAY(path=path, name=name))
            raise DperfError(
                messages.UNEQUAL_ARRAYS(path=path, name=name, shape=array.shape, rows=max(lengths))
            )
    return columns


class ArrayTable:
    """An archive as an `interface.Table`. Its rows count as lines, from 1."""

    def __init__(self, path: Path) -> None:
        columns = as_columns(read_arrays(path), path)
        self.path = path
        self.width = len(columns)
        self.header = Row(1, list(columns))
        self._columns = list(columns.values())
        first_cells = [_as_text(column[:SAMPLE_LINES]).to_pylist() for column in self._columns]
        self.sample = [
            Row(line, list(cells)) for line, cells in enumerate(zip(*first_cells, strict=True), 1)
        ]

    def with_header(self) -> "ArrayTable":
        return self

    def batches(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        rows = len(self._columns[0])
        if not rows:
            return
        values = [self._numbers(position) for position in numbers]
        yield Batch(
            lines=range(1, rows + 1),
            texts=[_as_text(self._columns[position]).dictionary_encode() for position in texts],
            numbers=np.column_stack(values) if values else np.empty((rows, 0)),
        )

    def _numbers(self, position: int) -> FloatArray:
        column = self._columns[position]
        if column.dtype.kind != "U":
            return column

        def place(row: int) -> Note:
            return ROW_AND_COLUMN(path=self.path, row=row + 1, column=self.header.cells[position])

        return to_numbers(_as_text(column), decimal_comma=False, place=place)


def _as_text(column: AnyArray) -> ArrowArray:
    """Whole floats lose their decimals, as MATLAB keeps ids in floats."""
    if column.dtype.kind == "f" and (np.abs(column) < np.float64(2**53)).all():
        column = column if (column % 1).any() else column.astype(np.int64)
    return pa.array(column.astype(str), pa.string())
