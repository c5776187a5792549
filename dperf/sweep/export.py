"""A sweep's results as flat rows, for the terminal, the report, results.csv and results.json.

Curves and single runs are left out. Only results.zarr has them.
"""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from dperf._files import staged
from dperf.results import NOTE_DETAILS, Record, plain, summary_tables
from dperf.sweep.store import CellResult, cell_results, stored_name

CSV_NAME = "results.csv"
JSON_NAME = "results.json"

# The start of a text that a spreadsheet would not keep as text.
_SPREADSHEET_CONVERTS = re.compile(
    r"""
    [\W\d]                  # a formula or a number
    | (true|false)$         # a truth value
    | (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d  # a date
    """,
    re.IGNORECASE | re.VERBOSE,
)


class JoinedTableKey(NamedTuple):
    """What the rows of one joined table have in common."""

    analysis: str  # the name of an `[analyses.NAME]` table
    result: str  # the kind of result, such as "verification" within `evaluate`
    columns: tuple[str, ...]


def joined_tables(cells: Iterable[CellResult]) -> dict[JoinedTableKey, list[Record]]:
    """The tables of all cells, joined where they are of one analysis and have the same columns."""
    joined: dict[JoinedTableKey, list[Record]] = {}
    for cell in cells:
        for table in summary_tables(cell.result):
            for record in table:
                row = labelled_row(cell, record)
                key = JoinedTableKey(cell.analysis, cell.result.attrs["analysis"], tuple(row))
                joined.setdefault(key, []).append(row)
    return joined


def labelled_row(cell: CellResult, record: Record) -> Record:
    """The cell's labels, its fields with any published values, and its failed comparisons."""
    row = dict(cell.labels)
    for name, value in record.items():
        row[stored_name(name, cell.labels)] = value
        if name in cell.published:
            row[f"published_{name}"] = cell.published[name]
    for name in ("failed_genuine", "failed_impostor"):
        if cell.result.attrs.get(name):
            row[name] = cell.result.attrs[name]
    return row


def records(tree: xr.DataTree) -> list[Record]:
    """The rows of all tables, with a column for each option that is swept in a source."""
    cells = list(cell_results(tree))
    swept_by_source = {
        cell.labels["scores"]: cell.source for cell in cells if "scores" in cell.labels
    }
    options = dict.fromkeys(option for swept in swept_by_source.values() for option in swept)
    rows = []
    for key, table in joined_tables(cells).items():
        for row in table:
            swept = swept_by_source.get(row.get("scores"), {})
            source_columns = {f"source_{option}": swept.get(option) for option in options}
            rows.append({"analysis": key.analysis, "result": key.result, **source_columns, **row})
    return rows


def settings(tree: xr.DataTree) -> dict[str, Any]:
    """The sweep's own settings and, under "cells", each result's settings, counts and notes."""
    cells = [
        {
            "analysis": cell.analysis,
            "labels": cell.labels,
            "settings": without_note_details(cell.result.attrs),
        }
        for cell in cell_results(tree)
    ]
    return dict(plain({**without_note_details(tree.attrs), "cells": cells}))


def without_note_details(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """Attributes as JSON output shows them. The details would only repeat the notes."""
    return {name: value for name, value in attrs.items() if name != NOTE_DETAILS}


def export(tree: xr.DataTree, out: Path) -> None:
    """Write results.csv and results.json in the folder `out`."""
    rows = plain(records(tree))
    _write_csv(rows, out / CSV_NAME)
    with staged(out / JSON_NAME) as unfinished, unfinished.open("w") as file:
        json.dump({"settings": settings(tree), "results": rows}, file, indent=1, allow_nan=False)


def is_export(path: Path) -> bool:
    """Whether a results.csv or a results.json was written by a sweep."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            if path.name == CSV_NAME:
                return file.readline().startswith("analysis,result,")
            return {"config", "fingerprints", "cells"} <= set(json.load(file)["settings"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _write_csv(rows: list[Record], path: Path) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    # Spreadsheets read UTF-8 only after a byte order mark.
    with staged(path) as unfinished, unfinished.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        for row in rows:
            writer.writerow({name: _kept_as_text(value) for name, value in row.items()})


def _kept_as_text(value: object) -> object:
    """An apostrophe stops a spreadsheet from turning a name into a formula, a number or a date."""
    if isinstance(value, str) and _SPREADSHEET_CONVERTS.match(value):
        return f"'{value}"
    return value
