"""The first part of a report: the answer, how to read it, and what is not in it."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dperf.formatting import exact_percent
from dperf.plotting.inputs import DECISION, PLAN, SIMULATION, Series, grouped, joined
from dperf.report import answers, prediction_answers, sequential_answers

MAX_PARAGRAPHS = 12  # under one heading
TOPICS: dict[str, tuple[str, Callable[[Any], answers.Sentences]]] = {
    DECISION: ("Verdict", sequential_answers.verdict),
    "identification": ("Searching the tested gallery", answers.identification),
    "predict": ("Searching a larger gallery", prediction_answers.prediction),
    "verification": ("Checking a claimed identity", answers.verification),
    "identification_by_group": ("Groups", answers.identification_by_group),
    "verification_by_group": ("Groups", answers.verification_by_group),
    "study": ("How well prediction works", answers.study),
    PLAN: ("The size of the test", sequential_answers.plan),
    SIMULATION: ("Simulated sequential tests", sequential_answers.simulation),
}


class Paragraph(NamedTuple):
    name: str
    text: str


def topics(found: list[Series]) -> dict[str, list[Paragraph]]:
    """The paragraphs under each heading."""
    said: dict[str, list[Paragraph]] = {}
    noted: set[tuple[str, str]] = set()

    def fresh(each: Series, sentences: Callable[[Any], answers.Sentences]) -> answers.Sentences:
        """Without the notes that an earlier topic gave for the same matcher."""
        found = [text for text in sentences(each.result) if (each.name, text) not in noted]
        noted.update((each.name, text) for text in found if text in each.settings.get("notes", ()))
        return iter(found)

    by_kind = grouped((each for each in found if not each.only_for), lambda each: each.kind)
    for kind, (heading, sentences) in TOPICS.items():
        members = by_kind.get(kind, [])
        several = len({each.section for each in members}) > 1
        written = [
            (joined(each.section * several, each.name), _paragraphs(fresh(each, sentences)))
            for each in members[:MAX_PARAGRAPHS]
        ]
        # What all results end with, such as a caveat, is said once.
        endings = {tuple(texts[1:]) for _, texts in written}
        common = endings.pop() if len(endings) == 1 else ()
        paragraphs = [
            Paragraph(name * (number == 0), text)
            for name, texts in written
            for number, text in enumerate(texts[:1] if common else texts)
        ]
        if paragraphs:
            said.setdefault(heading, []).extend(paragraphs + [Paragraph("", t) for t in common])
        if rest := len(members[MAX_PARAGRAPHS:]):
            said.setdefault(heading, []).append(Paragraph("", f"The tables have {rest:,} more."))
    return said


def _paragraphs(sentences: answers.Sentences) -> list[str]:
    return list(filter(None, map(str.strip, " ".join(sentences).split(answers.BREAK))))


def cautions(found: list[Series]) -> list[str]:
    """How to read the answer."""
    results = [each for each in found if each.kind in TOPICS]
    ranged = [each for each in results if each.kind != DECISION or each.result.low is not None]
    levels = sorted({level for each in ranged if (level := each.settings.get("confidence"))})
    kinds, said = {each.kind for each in results}, []
    if levels:
        level = " or ".join(map(exact_percent, levels))
        said.append(f"Ranges in brackets are two-sided {level} intervals.")
    if kinds - {PLAN, SIMULATION}:
        said.append("The figures hold for people, devices and conditions like those in the test.")
    if any(kind.endswith("_by_group") for kind in kinds):
        said.append(
            "Groups differ somewhat by chance alone, the more so if they are small or many."
        )
    return said


def left_out(found: list[Series]) -> list[Paragraph]:
    """What could not be worked out, and why."""
    return [
        Paragraph(each.name, _without_ids(note))
        for each in found
        if each.kind == "evaluate" or each.kind.endswith("_by_group")
        for note in each.settings["notes"]
    ]


def failed_cells(failures: Mapping[str, str]) -> list[Paragraph]:
    return [
        Paragraph(cell, f"This part of the sweep failed. {_without_folders(_without_ids(message))}")
        for cell, message in failures.items()
    ]


# A report leaves the lab. Who took part, and where the lab keeps its files, do not go with it.
def _without_ids(message: str) -> str:
    return re.sub("(?s)a comparison of .*, so the rows", "a comparison, so the rows", message)


def _without_folders(message: str) -> str:
    return re.sub(r"(?<![^\s'\"(])(?:\w+:|~)?[/\\][^\n'\"]*[/\\]", "", message)
