"""The last part of a report, for the auditor: every count, threshold and setting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from dperf.fields import style_of
from dperf.formatting import MISSING, ScoreScale, attributed, cell, folded, heading, text_columns
from dperf.plotting.inputs import DECISION, NamedResult, grouped
from dperf.report import notes
from dperf.report.kinds import KINDS
from dperf.results import NOTE_DETAILS, Record, pieces, verdict_record
from dperf.sweep.export import joined_tables
from dperf.sweep.store import CellResult

PAGE_CHARACTERS = 112  # across a printed page
CELL_CHARACTERS = 36  # a longer cell wraps

# These attributes are no settings. The notes must stay here: they hold what a report may not show.
_UNLISTED_ATTRS = ("analysis", "notes", NOTE_DETAILS, "dperf_version")


class AuditTable(NamedTuple):
    rows: list[list[str]]
    transposed: bool  # whether the headings are the first column, rather than the first row


@dataclass(frozen=True)
class AuditSection:
    """All results of one kind, or of one kind in one analysis of a sweep."""

    title: str
    description: list[str]
    shared_settings: dict[str, str]
    tables: list[AuditTable]
    notes: list[str]


def audit_sections(results: list[NamedResult]) -> list[AuditSection]:
    """The sections that have something to show, in the order of the results."""
    listed = (each for each in results if each.kind in KINDS and not each.only_for_plot)
    alike = grouped(listed, lambda each: (each.section, each.kind))
    sections = [_section(members) for members in alike.values()]
    return [section for section in sections if section.shared_settings or section.tables]


def _section(members: list[NamedResult]) -> AuditSection:
    """Labels and settings that all members share are listed once. The rest go into tables."""
    first = members[0]
    kind = KINDS[first.kind]
    shared_labels = {
        name: str(value)
        for name, value in first.labels.items()
        if all(each.labels.get(name) == value for each in members)
    }
    members = [each.without_labels(*shared_labels) for each in members]

    settings = [shared_labels | _settings(each) for each in members]
    label_names = dict.fromkeys(name for each in members for name in each.labels)
    unlabelled = dict.fromkeys(label_names, MISSING)
    members = [replace(each, labels=unlabelled | each.labels) for each in members]
    names = dict.fromkeys(name for own in settings for name in own)
    varying = [name for name in names if len({own.get(name) for own in settings}) > 1]
    shared_settings = {heading(name): settings[0][name] for name in names if name not in varying}

    tables: list[AuditTable] = []
    if varying:
        rows = [
            each.labels | {name: own.get(name, "-") for name in varying if name not in each.labels}
            for each, own in zip(members, settings, strict=True)
        ]
        tables += _fitted_to_the_page(rows)
    for rows in _field_tables(members):
        tables += _fitted_to_the_page(rows)

    description = []
    if kind.description and len(members) == 1:
        description = kind.description(first.result).splitlines()
    section_notes = []
    if kind.heading:  # otherwise its notes are all that the report's opening says of it
        section_notes = attributed({each.name: notes.shown(each.notes) for each in members})
    title = f"{kind.audit_title} ({first.section})" if first.section else kind.audit_title
    return AuditSection(title, description, shared_settings, tables, section_notes)


def _settings(named: NamedResult) -> dict[str, str]:
    return {
        name: _setting_text(name, value)
        for name, value in named.settings.items()
        if name not in _UNLISTED_ATTRS and value is not None
    }


def _setting_text(name: str, value: object) -> str:
    """As it was given: a setting is never rounded, and a seed is not a quantity."""
    if isinstance(value, list | tuple):
        return ", ".join(_setting_text(name, item) for item in value)
    if isinstance(value, float) or name == "seed":
        return str(value)
    return cell(name, notes.public_value(value))


def _field_tables(members: list[NamedResult]) -> list[list[Record]]:
    """The members' fields as rows, each led by its result's labels."""
    if members[0].kind == DECISION:
        return [[_verdict_row(each) for each in members]]
    cells = (
        CellResult("", each.labels, piece, each.published)
        for each in members
        for piece in pieces(_with_thresholds_in_words(each.result))
    )
    return list(joined_tables(cells).values())


def _with_thresholds_in_words(result: xr.Dataset) -> xr.Dataset:
    """The result without its curves, and with each threshold unrounded, such as "above 24"."""
    result = result.drop_dims("curve_point", errors="ignore")
    scale = replace(ScoreScale.of(result.attrs), predicted=False)
    for name in map(str, list(result.variables)):
        if style_of(name) == "threshold":
            values = result[name].values
            words = [scale.in_words(float(value)) for value in values.flat]
            result = result.assign({name: (result[name].dims, np.reshape(words, values.shape))})
    return result


def _verdict_row(named: NamedResult) -> Record:
    fields = verdict_record(named.result, "assumption")  # the answer states the assumption
    return named.labels | {name: notes.public_value(value) for name, value in fields.items()}


def _fitted_to_the_page(rows: list[Record]) -> Iterator[AuditTable]:
    """A few rows of many fields are transposed. Any other wide table is folded into several."""
    columns = [[heading(name), *cells] for name, cells in text_columns(rows).items()]
    transposed_width = sum(max(map(len, row)) + 2 for row in zip(*columns, strict=True))
    if len(rows) < len(columns) - 1 and transposed_width <= PAGE_CHARACTERS:
        yield AuditTable(columns, transposed=True)
        return
    for some_columns in folded(columns, PAGE_CHARACTERS, CELL_CHARACTERS):
        yield AuditTable([list(row) for row in zip(*some_columns, strict=True)], transposed=False)
