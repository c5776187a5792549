"""The first part of a report: the answer, how to read it, and what is not in it."""

from collections.abc import Mapping
from typing import NamedTuple

from dperf.formatting import exact_percent
from dperf.messages import Note
from dperf.messages import report as messages
from dperf.plotting.inputs import DECISION, NamedResult, comma_joined
from dperf.report import notes
from dperf.report.kinds import KINDS
from dperf.report.sentences.phrases import NEW_PARAGRAPH

MAX_RESULTS_OF_A_KIND = 12
# A larger table of matchers is no summary, and the auditor's tables serve.
MAX_SUMMARY_ROWS = 24
MAX_SUMMARY_COLUMNS = 6


class Paragraph(NamedTuple):
    name: str  # of the matcher or the sweep's cell that it is about, if any; set in bold
    text: str


def with_an_answer(results: list[NamedResult]) -> list[NamedResult]:
    """The results that the answer speaks of."""
    return [each for each in results if each.kind in KINDS and KINDS[each.kind].heading]


def answer(results: list[NamedResult]) -> dict[str, list[Paragraph]]:
    """The paragraphs under each heading."""
    by_heading: dict[str, list[Paragraph]] = {}
    notes_said: dict[str, set[str]] = {}  # by the result's name
    for name, kind in KINDS.items():
        members = [each for each in results if each.kind == name and not each.only_for_plot]
        paragraphs = _paragraphs_of_a_kind(members, notes_said)
        if kind.heading and paragraphs:
            by_heading.setdefault(kind.heading, []).extend(paragraphs)
    return by_heading


def _paragraphs_of_a_kind(
    members: list[NamedResult], notes_said: dict[str, set[str]]
) -> list[Paragraph]:
    spoken_of = members[:MAX_RESULTS_OF_A_KIND]
    texts = [_texts(each, notes_said.setdefault(each.name, set())) for each in spoken_of]
    # If all results go on in the same way after their first paragraph, that is said once.
    endings = {tuple(own[1:]) for own in texts}
    common_ending = endings.pop() if len(endings) == 1 else ()
    several_sections = len({each.section for each in members}) > 1

    paragraphs = []
    for each, own in zip(spoken_of, texts, strict=True):
        if not own:
            continue
        name = comma_joined(each.section, each.name) if several_sections else each.name
        paragraphs.append(Paragraph(name, own[0]))
        if not common_ending:
            paragraphs += [Paragraph("", text) for text in own[1:]]
    paragraphs += [Paragraph("", text) for text in common_ending]
    if len(members) > len(spoken_of):
        paragraphs.append(Paragraph("", f"The tables have {len(members) - len(spoken_of):,} more."))
    return paragraphs


def _texts(named: NamedResult, notes_said: set[str]) -> list[str]:
    """One result's paragraphs. It skips the notes in `notes_said`, and adds its others to them."""
    paragraphs: list[list[str]] = [[]]
    for sentence in KINDS[named.kind].sentences(named.result):
        if isinstance(sentence, Note):
            new = [text for text in notes.shown([sentence]) if text not in notes_said]
            notes_said.update(new)
            paragraphs[-1] += new
        elif sentence == NEW_PARAGRAPH:
            paragraphs.append([])
        else:
            paragraphs[-1].append(sentence)
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def side_by_side(results: list[NamedResult]) -> list[list[str]]:
    """The headings and then a row for each matcher, or nothing if there is nothing to compare."""
    cells: dict[str, dict[str, str]] = {}  # by column, and then by matcher
    for each in with_an_answer(results):
        if not each.name or each.only_for_plot:
            continue
        for heading, text in KINDS[each.kind].summary_cells(each.result):
            column = cells.setdefault(heading, {})
            if column.get(each.name, text) != text:
                return []  # two analyses answer one question differently
            column[each.name] = text

    columns = {heading: column for heading, column in cells.items() if len(column) > 1}
    matchers = list(dict.fromkeys(name for column in columns.values() for name in column))
    if not columns or len(columns) > MAX_SUMMARY_COLUMNS or len(matchers) > MAX_SUMMARY_ROWS:
        return []
    rows = [["", *columns]]
    for matcher in matchers:
        texts = [column.get(matcher, "-") for column in columns.values()]
        # An interval goes under its rate.
        rows.append([matcher, *(text.replace(" (", "\n(") for text in texts)])
    return rows


def cautions(results: list[NamedResult]) -> list[str]:
    """How to read the answer."""
    answered = with_an_answer(results)
    kinds = [KINDS[each.kind] for each in answered]
    one_sided = [each for each in answered if each.settings.get("sides") == 1]
    two_sided = [each for each in answered if each.settings.get("sides") != 1]
    sentences = []
    ranges = "Ranges"
    level = _levels_in_words(one_sided)
    if level:
        sentences.append(f"Each end of a measured range is a one-sided {level} bound.")
        ranges = "Other ranges"
    level = _levels_in_words(two_sided)
    if level:
        sentences.append(f"{ranges} in brackets are two-sided {level} intervals.")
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
