"""The last part of a report: every count, threshold and setting behind the answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from dperf.formatting import attributed, cell, exact_percent, folded, text_columns
from dperf.plotting.headline import headline_point
from dperf.plotting.inputs import DECISION, PLAN, SIMULATION, Series, grouped, over
from dperf.report.answers import found_within, headline_rate, with_interval
from dperf.report.description import describe
from dperf.results import Record, pieces, verdict_record
from dperf.sweep.export import joined_tables
from dperf.sweep.store import CellResult

WIDTH = 112  # characters across a printed page
WRAPS_AT = 36  # characters in a cell
TITLES = {
    "evaluate": "Samples",
    "verification": "Verification",
    "identification": "Identification",
    "verification_by_group": "Verification by group",
    "identification_by_group": "Identification by group",
    "predict": "Prediction",
    "study": "Study of prediction methods",
    DECISION: "Sequential test",
    PLAN: "Sequential plan",
    SIMULATION: "Sequential simulation",
}
_WORDS = {
    "max_rank": "rank",
    "d_prime": "d-prime",
    "by": "grouped by",
    "confidence": "interval level",
    "interval": "interval method",
    "failed_genuine": "failed genuine comparisons",
    "failed_impostor": "failed impostor comparisons",
    "not_compared": "pairs never compared",
    "same_samples": "one set against itself",
    "searches": "mated searches",
    "extrapolation": "times the tested gallery",
    "resolved": "target resolved",
    "fixed_size": "fixed size n*",
}
_ACRONYMS = {"fmr", "fnmr", "fpir", "fnir", "eer", "auc", "rmse"}


class ReportTable(NamedTuple):
    rows: list[list[str]]  # the first holds the headings
    on_its_side: bool  # then the first column does


@dataclass(frozen=True)
class Part:
    title: str
    description: list[str]
    facts: dict[str, str]
    tables: list[ReportTable]
    notes: list[str]


def parts(found: list[Series]) -> list[Part]:
    results = (each for each in found if each.kind in TITLES and not each.only_for)
    made = [_part(same) for same in grouped(results, lambda e: (e.section, e.kind)).values()]
    return [part for part in made if part.facts or part.tables]


def heading(name: str) -> str:
    """A field's name in words."""
    words = _WORDS.get(name, name.replace("_97_5", "_97.5").replace("non_", "non-")).split("_")
    text = " ".join(word.upper() if word in _ACRONYMS else word for word in words)
    return text[:1].upper() + text[1:]


def _part(members: list[Series]) -> Part:
    first, settings = members[0], [_settings(each) for each in members]
    # A label that all share is said once, and not in every row.
    shared = {
        name: value
        for name, value in first.labels.items()
        if all(each.labels.get(name) == value for each in members)
    }
    settings = [{name: str(value) for name, value in shared.items()} | own for own in settings]
    members = [
        replace(each, labels={k: v for k, v in each.labels.items() if k not in shared})
        for each in members
    ]
    names = list(dict.fromkeys(name for each in settings for name in each))
    varying = [name for name in names if len({each.get(name) for each in settings}) > 1]
    records = [
        [
            each.labels | {name: own.get(name, "-") for name in varying if name not in each.labels}
            for each, own in zip(members, settings, strict=True)
        ]
    ] * bool(varying)
    if first.kind == DECISION:
        records.append(
            [each.labels | verdict_record(each.result, "assumption") for each in members]
        )
    else:
        cells = (
            CellResult("", each.labels, piece, each.published)
            for each in members
            for piece in pieces(each.result)
        )
        records += joined_tables(cells).values()
    described = len(members) == 1 and first.kind in ("verification", "identification")
    notes = attributed({each.name: each.settings["notes"] for each in members})
    return Part(
        title=TITLES[first.kind] + f" ({first.section})" * bool(first.section),
        description=describe(first.result).splitlines() if described else [],
        facts={heading(name): settings[0][name] for name in names if name not in varying},
        tables=[table for some in records for table in _tables(some)],
        notes=notes if first.kind != "evaluate" else [],  # those open the report
    )


def _settings(each: Series) -> dict[str, str]:
    unlisted = ("analysis", "notes", "note_details", "dperf_version")
    return {
        name: _setting(name, value)
        for name, value in each.settings.items()
        if name not in unlisted and value is not None
    }


def _setting(name: str, value: Any) -> str:
    """As it was given: a setting is never rounded, and a seed is not a quantity."""
    if isinstance(value, list | tuple):
        return ", ".join(_setting(name, item) for item in value)
    return str(value) if isinstance(value, float) or name == "seed" else cell(name, value)


def _tables(records: list[Record]) -> Iterator[ReportTable]:
    columns = [[heading(name), *cells] for name, cells in text_columns(records).items()]
    across = sum(max(map(len, row)) + 2 for row in zip(*columns, strict=True))
    if len(records) < len(columns) - 1 and across <= WIDTH:
        yield ReportTable(columns, on_its_side=True)
        return
    for shown in folded(columns, WIDTH, WRAPS_AT):
        yield ReportTable([list(row) for row in zip(*shown, strict=True)], on_its_side=False)


MAX_ROWS, MAX_COLUMNS = 24, 6  # past these it is no summary, and the auditor's tables serve


def rows(found: list[Series]) -> list[list[str]]:
    """The headings and then a row for each matcher, or nothing if there is nothing to compare."""
    cells: dict[str, dict[str, str]] = {}
    for each in (each for each in found if each.name and not each.only_for):
        for heading, text in _cells(each):
            if cells.setdefault(heading, {}).setdefault(each.name, text) != text:
                return []  # two analyses answer one question differently
    columns = {heading: own for heading, own in cells.items() if len(own) > 1}
    names = list(dict.fromkeys(name for own in columns.values() for name in own))
    if not columns or len(columns) > MAX_COLUMNS or len(names) > MAX_ROWS:
        return []
    body = [  # an interval goes under its rate
        [name, *(own.get(name, "-").replace(" (", "\n(") for own in columns.values())]
        for name in names
    ]
    return [["", *columns], *body]


def _cells(each: Series) -> Iterator[tuple[str, str]]:
    if each.kind == "verification":
        yield "Equal error rate", with_interval(each.result, "eer")
        if (point := headline_point(each.result, "fmr_target")) is not None:
            heading = f"Genuine rejected at an FMR of {exact_percent(point['fmr_target'])}"
            yield heading, with_interval(point, "fnmr")
    elif each.kind in ("identification", "predict"):
        point, how = headline_rate(each.result), ""
        if each.kind == "predict":
            point = over(point, "predictor").isel(predictor=0)
            how = f", predicted by {point['predictor'].item()}"
            how += "" if point["validated"] else " past the validated range"
        if point["rate"].notnull():
            place, size = found_within(int(point["max_rank"])), int(point["gallery_size"])
            yield f"Right person {place} of {size:,}{how}", with_interval(point, "rate")
