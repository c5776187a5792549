"""The one reader of tables, as people and spreadsheets save them.

`read_table` gives a whole table as a DataFrame. `open_table` gives one that is read in batches.
Both take text with any common separator, decimal commas, title lines, empty rows and compression,
and Parquet. Errors name the file, the line and the value.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dperf._files import existing_file
from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.tables.cells import bare
from dperf.tables.sniff import SAMPLE_COLUMNS, Row
from dperf.tables.text import problem, quoted


class Batch(NamedTuple):
    """Some rows of a table."""

    lines: IntArray | range
    texts: list[Any]  # an Arrow dictionary array for each text column
    numbers: FloatArray  # a row for each line


class Table(Protocol):
    @property
    def path(self) -> Path: ...
    @property
    def width(self) -> int: ...
    @property
    def header(self) -> Row | None: ...
    @property
    def rows(self) -> list[Row]:
        """The first rows of data."""

    def headed(self) -> "Table":
        """The table with its first row as the header, unless it has one."""

    def batches(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        """The columns at these positions. `numbers` is in rising order."""


def read_table(
    path: str | os.PathLike[str], *, numbers: Collection[str] = (), texts: Collection[str] = ()
) -> pd.DataFrame:
    """A table with a header, which may have no rows. The index holds each row's line number.

    Columns named in `numbers` are float64, with NaN for an empty cell. All others are text, so
    "007" stays "007", with "" for an empty cell. A column that matches a name in `numbers` or
    `texts` apart from letter case, spaces and punctuation ("Probe Subject") gets that name, and the
    rest are in lower case. Named columns need not be present.
    """
    table = open_table(path, [*numbers, *texts])
    spelling = {bare(name): name for name in (*numbers, *texts)}
    if table.header is None and any(bare(cell) in spelling for cell in table.rows[0].cells):
        table = table.headed()
    names = {at: spelling.get(bare(name), name.lower()) for at, name in column_names(table).items()}
    number_columns = [at for at, name in names.items() if name in numbers]
    text_columns = [at for at in names if at not in number_columns]
    batches = list(table.batches(text_columns, number_columns))
    columns: dict[int, Any] = {}
    for index, at in enumerate(text_columns):
        parts = [strings(batch.texts[index]) for batch in batches]
        columns[at] = pd.array(np.concatenate([np.empty(0, object), *parts]), dtype=str)
    for index, at in enumerate(number_columns):
        columns[at] = np.concatenate([np.empty(0), *(batch.numbers[:, index] for batch in batches)])
    lines = np.concatenate([np.empty(0, int), *(batch.lines for batch in batches)])
    return pd.DataFrame({names[at]: columns[at] for at in names}, pd.Index(lines, name="line"))


def open_table(
    path: str | os.PathLike[str], names: Collection[str] = (), *, ids_only: bool = False
) -> Table:
    """Look at the first rows. A row that holds some of `names` is the header.

    In a table with `ids_only`, "1,2" is two cells and not a decimal number.
    """
    file = existing_file(path)
    if starts_with(file, b"PAR1") and file.suffix.lower() not in (".csv", ".txt", ".tsv"):
        from dperf.tables.parquet import ParquetTable

        return ParquetTable(file)
    if starts_with(file, b"PK\x03\x04"):
        raise DperfError(f"{path} is a workbook or a zip archive. Save it as CSV, or unpack it.")
    from dperf.tables.text_table import TextTable

    return TextTable.open(file, names, ids_only=ids_only)


def starts_with(path: Path, *marks: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(8).startswith(marks)


def column_names(table: Table) -> dict[int, str]:
    """The name at each position that has one. A name may occur once."""
    if table.header is None:
        raise problem(table.path, table.rows[0].line, "a header that names the columns is missing.")
    seen: dict[str, int] = {}
    for at, name in enumerate(table.header.cells):
        if name and (earlier := seen.setdefault(bare(name), at)) != at:
            raise problem(
                table.path,
                table.header.line,
                f"the column {quoted(name)} occurs twice, as columns {earlier + 1} and {at + 1}. "
                "Remove or rename one.",
            )
    return {at: table.header.cells[at] for at in seen.values()}


def strings(column: Any) -> Any:
    """A text column of a batch as an array of Python strings."""
    return column.dictionary.to_numpy(zero_copy_only=False)[column.indices.to_numpy()]


def cells_at(table: Table, at: int) -> list[str]:
    """The first cells of a column."""
    return [row.cells[at] for row in table.rows]


def require_rows(table: Table) -> Table:
    if not table.rows:
        raise DperfError(f"{table.path} has no rows of data.")
    return table


def require_filled(table: Table, batch: Batch, index: int, name: str) -> None:
    """Refuse an empty cell in one of a batch's text columns."""
    column = batch.texts[index]
    empty = pc.equal(column.dictionary, "")
    if pc.any(empty).as_py() and (at := pc.index(empty.take(column.indices), True).as_py()) >= 0:
        raise problem(table.path, batch.lines[at], f"{name} is missing.")


def wrong_width(table: Table, expected: str) -> DperfError:
    columns = [cells_at(table, at) for at in range(min(table.width, SAMPLE_COLUMNS))]
    pasted = [
        f" Columns {columns.index(cells) + 1} and {at + 1} are the same: was {quoted(cells[0])} "
        "pasted twice?"
        for at, cells in enumerate(columns)
        if columns.index(cells) != at
    ]
    found = f"there are {table.width:,} columns. Expected: {expected}."
    return problem(table.path, table.rows[0].line, found + "".join(pasted[-1:]))
