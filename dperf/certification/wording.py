"""What the terminal and the report both say of a certification."""

import math
from collections.abc import Iterable

import xarray as xr

from dperf.certification.plan import CREW
from dperf.formatting import counted
from dperf.results import Record, tables


def verdict_summary(result: xr.Dataset) -> str:
    """Which requirements failed and which are open, in a sentence or two."""
    rows = [row for row in tables(result)[0] if not row["part_of"]]
    failed = [_name(row) for row in rows if row["verdict"] == "fail"]
    still_open = [_name(row) for row in rows if row["verdict"] == "continue"]
    sentences = []
    if failed:
        sentences.append(f"Not met: {'; '.join(failed)}.")
    if still_open:
        sentences.append(f"Still open: {'; '.join(still_open)}.")
    return " ".join(sentences) or "Every requirement is met."


def _name(row: Record) -> str:
    """A requirement's name, with its worst part and what it still needs."""
    details = _part_words(row)
    if row["verdict"] == "continue" and row["requirement"] != CREW and not row["attempts"]:
        details.append("no data")
    elif row["verdict"] == "continue" and row["more_people"] > 0:
        details.append(f"about {counted(row['more_people'], 'more person', 'more people')}")
    said = ", ".join(details)
    return f"{row['requirement']} ({said})" if said else str(row["requirement"])


def _part_words(row: Record) -> list[str]:
    words = [row["species"], f"{row['attribute']} {row['group']}".strip()]
    return [word for word in words if word]


def row_name(row: Record) -> str:
    """A row's name in a table. A requirement that shows its worst part names that part."""
    worst = [] if row["part_of"] else _part_words(row)
    return f"{row['requirement']} ({', '.join(worst)})" if worst else str(row["requirement"])


def judged_rows(rows: list[Record]) -> list[Record]:
    """The rows that have a limit, less those that only repeat their worst group or species."""
    with_parts = {row["part_of"] for row in rows}
    return [row for row in rows if row["error"] and row["requirement"] not in with_parts]


def has_other_method(rows: Iterable[Record]) -> bool:
    """Whether some row's bound is not its robust bound, which is then worth showing."""
    return any(abs(row["robust_bound"] - row["bound"]) > 0 for row in rows)


def whole_or_none(count: float) -> int | None:
    """A count that a Dataset holds as a float, since it may be NaN."""
    return None if math.isnan(count) else int(count)
