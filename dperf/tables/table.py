"""The one way to read a table, as people and spreadsheets save them.

`open_table` gives a table that is read in batches, and `read_table` a whole one as a DataFrame.
Both take Parquet, workbooks, and text with any common separator, decimal commas, title lines, empty
rows and compression. Errors name the file, the line and the value.
"""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dperf._files import existing_file, split_sheet
from dperf.errors import DperfError
from dperf.messages import containers as messages
from dperf.tables.array_table import ArrayTable
from dperf.tables.containers import ARCHIVES, container_of, not_a_table_error
from dperf.tables.interface import Table, as_strings, column_positions
from dperf.tables.text import TextTable
from dperf.tables.vocabulary import normalised


def open_table(
    path: str | os.PathLike[str], names: Collection[str] = (), *, ids_only: bool = False
) -> Table:
    """Recognise a file's container, and look at its first rows.

    Args:
        path: The file, a folder of Parquet files, or FILE#SHEET.
        names: Column names to expect. A row that holds some of them is the header.
        ids_only: Whether the table holds no scores, so that "1,2" is two cells and not a number.
    """
    file = Path(path).expanduser()
    if not file.is_dir():
        file = existing_file(path)
    container = container_of(file)
    if container in ARCHIVES:
        return ArrayTable(file)
    if container != "workbook" and split_sheet(file).sheet:
        raise DperfError(messages.NOT_A_WORKBOOK(path=split_sheet(file).file))
    if container == "parquet":
        from dperf.tables.parquet import ParquetTable  # slow to import

        return ParquetTable(file)
    if container not in ("text", "workbook"):
        raise not_a_table_error(file, container)
    return TextTable.open(file, names, ids_only=ids_only)


def open_with_header(path: str | os.PathLike[str], names: Collection[str]) -> Table:
    """As `open_table`, for a table whose first row is its header if it holds any of `names`."""
    table = open_table(path, names)
    if table.header is not None:
        return table
    is_header = not set(map(normalised, names)).isdisjoint(map(normalised, table.sample[0].cells))
    return table.with_header() if is_header else table


def read_table(
    path: str | os.PathLike[str], *, numbers: Collection[str] = (), texts: Collection[str] = ()
) -> pd.DataFrame:
    """Read a whole table that has a header. It may have no rows.

    Args:
        path: The file.
        numbers: The columns to read as float64, with NaN for an empty cell.
        texts: Other columns to expect. All but `numbers` are read as text, so "007" stays "007",
            with "" for an empty cell.

    Returns:
        The table, indexed by line number. A column that matches an expected name apart from letter
        case, spaces and punctuation ("Probe Subject") gets that name, and the rest are in lower
        case. Expected columns need not be present.
    """
    expected = [*numbers, *texts]
    spellings = {normalised(name): name for name in expected}
    table = open_with_header(path, expected)
    names = {
        position: spellings.get(normalised(name), name.lower())
        for name, position in column_positions(table).items()
    }
    number_positions = [position for position, name in names.items() if name in numbers]
    text_positions = [position for position in names if position not in number_positions]
    batches = list(table.batches(text_positions, number_positions))

    # Each column starts from an empty array, which gives its type to a table with no rows.
    columns: dict[int, Any] = {}
    for index, position in enumerate(text_positions):
        parts = [as_strings(batch.texts[index]) for batch in batches]
        columns[position] = pd.array(np.concatenate([np.empty(0, object), *parts]), dtype=str)
    for index, position in enumerate(number_positions):
        parts = [batch.numbers[:, index] for batch in batches]
        columns[position] = np.concatenate([np.empty(0), *parts])
    lines = np.concatenate([np.empty(0, int), *(batch.lines for batch in batches)])
    named_columns = {name: columns[position] for position, name in names.items()}
    return pd.DataFrame(named_columns, pd.Index(lines, name="line"))
