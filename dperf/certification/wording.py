"""What the terminal and the report both say of a certification."""

import math
from collections.abc import Iterable

import xarray as xr

from dperf.certification.evidence import EVERYONE
from dperf.formatting import counted
from dperf.results import Record, tables

_MAX_NAMED_PARTS = 4


def verdict_summary(result: xr.Dataset) -> str:
    """Which requirements failed and which are open, in a sentence or two."""
    all_rows = tables(result)[0]
    rows = [row for row in all_rows if not row["part_of"]]
    failed = [_name(row, all_rows) for row in rows if row["verdict"] == "fail"]
    still_open = [_name(row, all_rows) for row in rows if row["verdict"] == "continue"]
    sentences = []
    if failed:
        sentences.append(f"Not met: {'; '.join(failed)}.")
    if still_open:
        sentences.append(f"Still open: {'; '.join(still_open)}.")
    return " ".join(sentences) or "Every requirement is met."


def _name(row: Record, all_rows: list[Record]) -> str:
    """A requirement's name, with the parts that share its verdict and what they still need."""
    parts = [each for each in all_rows if each["part_of"] == row["requirement"]]
    alike = [each for each in parts if each["verdict"] == row["verdict"]]
    details = [_part_name(each) for each in alike]
    if len(alike) > _MAX_NAMED_PARTS:
        details = [f"{len(alike)} of its {len(parts)} parts"]
    if row["verdict"] == "continue":
        details += _needs(alike or [row])
    said = ", ".join(details)
    return f"{row['requirement']} ({said})" if said else str(row["requirement"])


def _needs(open_rows: list[Record]) -> list[str]:
    """What the neediest of some open rows lacks."""
    without_data = [row for row in open_rows if row["error"] and not row["attempts"]]
    if len(without_data) == len(open_rows):
        return ["no data"]
    estimated = [row for row in open_rows if row["more_people"] > 0]
    if without_data:
        neediest = without_data[0]
        need = "no data"
    elif estimated:
        neediest = max(estimated, key=lambda row: row["more_people"])
        need = f"about {counted(neediest['more_people'], 'more person', 'more people')}"
    else:
        return []
    if len(open_rows) == 1 or not _part_words(neediest):
        return [need]
    return [f"{need} for {_part_name(neediest)}"]


def _part_name(row: Record) -> str:
    return " with ".join(_part_words(row)) or EVERYONE


def how_to_read(rows: list[Record]) -> list[str]:
    """Why the figures in one row may seem to disagree."""
    sentences = []
    if any(row["bound_method"] == "sequential" and row["attempts"] for row in rows):
        sentences.append(
            "A rate is the mean over people (for FMR, pairs), not all errors over all attempts."
        )
    if any(row["part_of"] and row["more_people"] > 0 for row in rows):
        sentences.append(
            "A requirement shows its worst group or species, and the most people that any needs."
        )
    return sentences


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
