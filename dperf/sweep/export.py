"""A sweep's results as CSV and JSON, without their curves and single runs."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xarray as xr

from dperf._files import staged
from dperf.results import NOTE_DETAILS, Record, plain, summary_tables
from dperf.sweep.store import CellResult, cell_results, stored_name

EXPORTS = ("results.csv", "results.json")
# What a spreadsheet would turn into a formula, a number, a truth value or a date.
_NOT_TEXT = re.compile(
    r"[\W\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d", re.I
)


def joined_tables(cells: Iterable[CellResult]) -> dict[tuple[str, ...], list[Record]]:
    """The tables of all cells, joined where they are of one analysis and have the same columns."""
    joined: dict[tuple[str, ...], list[Record]] = {}
    for cell in cells:
        failed = {n: cell.result.attrs.get(n) for n in ("failed_genuine", "failed_impostor")}
        for table in summary_tables(cell.result):
            for record in table:
                row = dict(cell.labels)
                for name, value in record.items():
                    row[stored_name(name, cell.labels)] = value
                    if name in cell.published:
                        row[f"published_{name}"] = cell.published[name]
                row |= {name: count for name, count in failed.items() if count}
                joined.setdefault((cell.analysis, cell.result.analysis, *row), []).append(row)
    return joined


def records(tree: xr.DataTree) -> list[Record]:
    """The rows of all tables, with a column for each option that is swept in a source."""
    cells = list(cell_results(tree))
    sources = {cell.labels["scores"]: cell.source for cell in cells if "scores" in cell.labels}
    options = dict.fromkeys(option for source in sources.values() for option in source)
    return [
        {"analysis": key[0], "result": key[1]}
        | {f"source_{name}": sources.get(row.get("scores"), {}).get(name) for name in options}
        | row
        for key, table in joined_tables(cells).items()
        for row in table
    ]


def settings(tree: xr.DataTree) -> dict[str, Any]:
    """The sweep's own, and under "cells" each result's settings, counts and notes."""
    cells = [
        {"analysis": cell.analysis, "labels": cell.labels, "settings": _readable(cell.result.attrs)}
        for cell in cell_results(tree)
    ]
    return dict(plain({**_readable(tree.attrs), "cells": cells}))


def _readable(attrs: dict[Any, Any]) -> dict[Any, Any]:
    return {name: value for name, value in attrs.items() if name != NOTE_DETAILS}


def export(tree: xr.DataTree, out: Path) -> None:
    rows = plain(records(tree))
    # Spreadsheets read UTF-8 only after its mark.
    with staged(out / EXPORTS[0]) as path, path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(
            {name: _kept_as_text(value) for name, value in row.items()} for row in rows
        )
    with staged(out / EXPORTS[1]) as path, path.open("w") as file:
        json.dump({"settings": settings(tree), "results": rows}, file, indent=1, allow_nan=False)


def _kept_as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _NOT_TEXT.match(value) else value
