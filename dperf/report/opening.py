"""The first part of a report: the answer, how to read it, and what is not in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from dperf.formatting import MISSING, attributed, exact_percent
from dperf.messages import Note
from dperf.messages import report as messages
from dperf.plotting.inputs import DECISION, NamedResult, comma_joined, grouped
from dperf.report import notes
from dperf.report.answers.rows import AnswerRow, TableCell, TableColumn
from dperf.report.kinds import KINDS

MAX_ROWS = 200  # of a table in the answer; the auditor's tables have them all
MAX_SPOKEN_OF = 3  # more results of one kind are easier to read in the table alone
_NAME = TableColumn("")
_UNNAMED = "Unnamed"


class Paragraph(NamedTuple):
    name: str  # of the matcher or the sweep's cell that it is about, if any; set in bold
    text: str


class AnswerTable(NamedTuple):
    caption: str
    columns: list[TableColumn]
    rows: list[list[TableCell]]


@dataclass(frozen=True)
class Topic:
    """All that stands under one heading: tables, then sentences, then small print."""

    heading: str
    tables: list[AnswerTable]
    paragraphs: list[Paragraph]
    caveats: list[str]


def with_an_answer(results: list[NamedResult]) -> list[NamedResult]:
    """The results that the answer speaks of. One that holds groups too stands twice."""
    answered = [each for each in results if each.kind in KINDS and KINDS[each.kind].heading]
    for each in list(answered):
        kind_of_groups = KINDS[each.kind].kind_of_its_groups
        if kind_of_groups and "group" in each.result.coords:
            answered.append(replace(each, kind=kind_of_groups))
    return answered


def topics(results: list[NamedResult], *, asked: bool) -> list[Topic]:
    """The topics of the results that were asked for, or else of the others."""
    members = [
        each for each in with_an_answer(results) if each.asked == asked and not each.only_for_plot
    ]
    members.sort(key=lambda each: list(KINDS).index(each.kind))
    by_heading = grouped(members, lambda each: str(KINDS[each.kind].heading))
    return [_topic(heading, own) for heading, own in by_heading.items()]


def _topic(heading: str, members: list[NamedResult]) -> Topic:
    of_each_kind = grouped(members, lambda each: each.kind).values()
    # A name is enough, unless two analyses of a sweep gave the same kind of result.
    needs_section = any(len({each.section for each in alike}) > 1 for alike in of_each_kind)

    rows: dict[str, list[AnswerRow]] = {}  # by the caption of their table
    paragraphs = []
    caveats: dict[str, list[str]] = {}  # by the result's name
    for position, alike in enumerate(of_each_kind):
        # Of several matchers, the sentences on the first kind of result are enough.
        is_spoken_of = len(alike) <= (MAX_SPOKEN_OF if position == 0 else 1)
        for each in alike:
            kind = KINDS[each.kind]
            name = comma_joined(each.section, each.name) if needs_section else each.name
            if not name and any(other.name for other in members):
                name = _UNNAMED
            result = each.asked_part
            name_cell = {_NAME: TableCell(name)} if name else {}
            for row in kind.rows(result):
                named_row = replace(row, cells=name_cell | row.cells)
                rows.setdefault(row.table, []).append(named_row)
            text = " ".join(_public(kind.sentences(result)))
            if text and is_spoken_of:
                paragraphs.append(Paragraph(name, text))
            caveats.setdefault(name, []).extend(_public(kind.caveats(result)))

    small_print = attributed(caveats)
    if any(len(own) > MAX_ROWS for own in rows.values()):
        small_print.append(f"A table here ends at {MAX_ROWS} rows. The auditor's have them all.")
    tables = [_table(caption, own) for caption, own in rows.items()]
    return Topic(heading, tables, paragraphs, small_print)


def _public(sentences: Iterable[str]) -> list[str]:
    """The sentences, with each note among them in its wording for a report."""
    texts = []
    for sentence in sentences:
        texts += notes.shown([sentence]) if isinstance(sentence, Note) else [sentence]
    return texts


def _table(caption: str, rows: list[AnswerRow]) -> AnswerTable:
    rows = sorted(rows, key=lambda row: row.order)[:MAX_ROWS]
    columns: list[TableColumn] = []
    for row in rows:
        # A column that only some rows have goes before the one that follows it there.
        place = len(columns)
        for column in reversed(row.cells):
            if column in columns:
                place = columns.index(column)
            else:
                columns.insert(place, column)
    cells = [[row.cells.get(column, TableCell(MISSING)) for column in columns] for row in rows]
    return AnswerTable(caption, columns, cells)


def cautions(results: list[NamedResult]) -> list[str]:
    """How to read the answer."""
    answered = with_an_answer(results)
    kinds = [KINDS[each.kind] for each in answered]
    one_sided = [each for each in answered if each.settings.get("sides") == 1]
    two_sided = [each for each in answered if each.settings.get("sides") != 1]
    sentences = []
    if any(each.kind in ("identification", "predict") for each in answered):
        sentences.append("A stranger is somebody who is not enrolled.")
    ranges = "Ranges"
    level = _levels_in_words(one_sided)
    if level:
        sentences.append(f"Each end of a measured range is a one-sided {level} bound.")
        ranges = "Other ranges"
    level = _levels_in_words(two_sided)
    if level:
        sentences.append(f"{ranges} are two-sided {level} confidence intervals.")
    if not all(kind.simulated for kind in kinds):
        sentences.append(
            "The figures hold for people, devices and conditions like those in the test."
        )
    if any(kind.by_group for kind in kinds):
        sentences.append(
            "Groups differ somewhat by chance alone, the more so if they are small or many."
        )
    return sentences


def _levels_in_words(results: list[NamedResult]) -> str:
    levels = sorted(filter(None, {_interval_level(each) for each in results}))
    return " or ".join(map(exact_percent, levels))


def _interval_level(named: NamedResult) -> float | None:
    if named.kind == DECISION and named.result.low is None:  # only some tests give an interval
        return None
    return named.settings.get("confidence")


def left_out(
    results: list[NamedResult], figure_notes: list[Note], failures: Mapping[str, Note]
) -> list[Paragraph]:
    """What is not in the report, and why. `failures` has the error of each failed sweep cell."""
    paragraphs = []
    for each in results:
        if each.kind in KINDS and KINDS[each.kind].notes_tell_omissions:
            paragraphs += [Paragraph(each.name, text) for text in notes.shown(each.notes)]
    paragraphs += [Paragraph("", text) for text in notes.shown(figure_notes)]
    for cell, error in failures.items():
        paragraphs.append(Paragraph(cell, " ".join(notes.shown([messages.CELL_FAILED(), error]))))

    result_notes = [note for each in results if each.kind in KINDS for note in each.notes]
    if not all(map(notes.is_coded, [*result_notes, *failures.values()])):
        paragraphs.append(Paragraph("", messages.UNCODED_LEFT_OUT().for_report))
    return paragraphs
