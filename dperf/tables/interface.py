"""What every container of tables offers, and the helpers that work on any of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import pyarrow.compute as pc

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import tables as messages
from dperf.messages.tables import quoted
from dperf.tables.cells import ArrowArray
from dperf.tables.vocabulary import normalised

# The sample is the top left corner of a table, from which its layout and its format are judged.
SAMPLE_LINES = 60
SAMPLE_COLUMNS = 100


class Row(NamedTuple):
    """One row as text, with its line number in the file, from 1."""

    line: int
    cells: list[str]


class Batch(NamedTuple):
    """Consecutive rows of the columns that were asked for."""

    lines: IntArray | range  # the line number of each row
    texts: list[ArrowArray]  # a dictionary array for each text column
    numbers: FloatArray  # (rows, number columns)


class Table(Protocol):
    """An open table. Columns are known by their positions, from 0."""

    @property
    def path(self) -> Path:
        """The file, for messages."""

    @property
    def width(self) -> int:
        """The number of columns."""

    @property
    def header(self) -> Row | None:
        """The row that names the columns, if one was recognised."""

    @property
    def sample(self) -> list[Row]:
        """The first rows of data."""

    def with_header(self) -> "Table":
        """The table with its first row as the header, unless it has one already."""

    def batches(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        """All rows of the columns at these positions. `numbers` must be in rising order."""


def column_positions(table: Table) -> dict[str, int]:
    """The position of each column that has a name. There must be a header, with no name twice."""
    if table.header is None:
        raise DperfError(messages.NO_HEADER(path=table.path, line=table.sample[0].line))
    first_positions: dict[str, int] = {}
    for position, name in enumerate(table.header.cells):
        if not name:
            continue
        first = first_positions.setdefault(normalised(name), position)
        if first != position:
            raise DperfError(
                messages.REPEATED_COLUMN(
                    path=table.path,
                    line=table.header.line,
                    name=quoted(name),
                    first=first + 1,
                    second=position + 1,
                )
            )
    return {table.header.cells[position]: position for position in first_positions.values()}


def sample_column(table: Table, position: int) -> list[str]:
    """The first cells of a column."""
    return [row.cells[position] for row in table.sample]


def sample_columns(table: Table) -> list[list[str]]:
    """The first cells of each of the first columns."""
    return [sample_column(table, position) for position in range(min(table.width, SAMPLE_COLUMNS))]


def as_strings(column: ArrowArray) -> AnyArray:
    """A text column of a batch, as an array of Python strings."""
    labels: AnyArray = column.dictionary.to_numpy(zero_copy_only=False)
    codes: IntArray = column.indices.to_numpy()
    return labels[codes]


def require_rows(table: Table) -> Table:
    """The table, if it has any data."""
    if not table.sample:
        raise DperfError(messages.NO_ROWS(path=table.path))
    return table


def require_filled(table: Table, batch: Batch, column: ArrowArray, what: str) -> None:
    """Refuse an empty cell in a text column of a batch. `what` is its role, for the message."""
    is_empty_label = pc.equal(column.dictionary, "")
    if not pc.any(is_empty_label).as_py():
        return
    row = pc.index(is_empty_label.take(column.indices), True).as_py()
    if row >= 0:  # A dictionary may hold labels that no row uses.
        raise DperfError(messages.EMPTY_CELL(path=table.path, line=batch.lines[row], what=what))


def wrong_width_error(table: Table, expected: str) -> DperfError:
    """The error for a table whose columns are not the `expected` ones. It points out a copy."""
    problem = messages.WRONG_WIDTH(
        path=table.path, line=table.sample[0].line, width=table.width, expected=expected
    )
    columns = sample_columns(table)
    for position, cells in reversed(list(enumerate(columns))):
        original = columns.index(cells)
        if original != position:
            return DperfError(
                messages.PASTED_TWICE(
                    problem=problem, first=original + 1, second=position + 1, cell=quoted(cells[0])
                )
            )
    return DperfError(problem)
