"""Attributes of probes or pairs, such as a site or a sex, and the groups they form."""

from collections import defaultdict
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import xarray as xr

from dperf._typing import AnyArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import scores as messages
from dperf.scores import ids

MAX_GROUPS = 200
# Case matters in a label of so few letters: "Aa" is not "AA", nor the blood group "CDe" "cDE".
MAX_CODE_LETTERS = 3


class _SpeltAttribute(NamedTuple):
    codes: IntArray  # for each probe or pair, a position among the labels
    labels: AnyArray
    groups: list[list[str]]  # the labels of each group, with the commonest first


def attribute_names(scores: xr.Dataset) -> list[str]:
    """The columns by which the scores can be grouped, ids included."""
    if scores.attrs["layout"] == "pairs":
        return ids.coded_column_names(scores)
    return [str(name) for name, values in scores.coords.items() if values.dims == ("probe",)]


def groups(scores: xr.Dataset, by: str) -> tuple[IntArray, list[str]]:
    """The group of each probe or pair, as a position among the sorted names; and those names.

    "South", "south." and the same in full-width letters are one group, which is named by its
    commonest spelling.
    """
    return _numbered_groups(_spelt_attribute(scores, by))


def grouped(codes: IntArray, labels: AnyArray, by: str) -> tuple[IntArray, list[str]]:
    """As `groups`, for a column in which row i holds `labels[codes[i]]`."""
    return _numbered_groups(_spellings(codes, labels, by))


def _numbered_groups(attribute: _SpeltAttribute) -> tuple[IntArray, list[str]]:
    group_of = {label: group for group, labels in enumerate(attribute.groups) for label in labels}
    group_by_code = np.array([group_of.get(label, -1) for label in attribute.labels], int)
    names = [labels[0] or "(missing)" for labels in attribute.groups]
    return group_by_code[attribute.codes], names


def spelling_notes(scores: xr.Dataset, by: str) -> list[Note]:
    """Which spellings `groups` joins, and which it keeps apart though they are alike."""
    joined = []
    names_but_for_case = defaultdict(list)
    for labels in _spelt_attribute(scores, by).groups:
        names_but_for_case[_normalised(labels[0]).casefold()].append(labels[0])
        if len(labels) > 1:
            joined.append(_quoted(labels))
    notes = []
    if joined:
        others = "".join(f", as do {each}" for each in joined[1:])
        notes.append(messages.SPELLINGS_JOINED(by=by, groups=joined[0], others=others))
    for names in names_but_for_case.values():
        if len(names) > 1:
            notes.append(messages.SPELLINGS_KEPT_APART(by=by, groups=_quoted(names)))
    return notes


def select(scores: xr.Dataset, rows: IntArray) -> xr.Dataset:
    """Some probes, or some pairs."""
    dim = "pair" if scores.attrs["layout"] == "pairs" else "probe"
    return scores.isel({dim: rows})


def _spelt_attribute(scores: xr.Dataset, by: str) -> _SpeltAttribute:
    known = {name.lower(): name for name in attribute_names(scores)}
    name = known.get(by.strip().lower())
    if name is None:
        listed = ", ".join(known.values()) or "none"
        raise DperfError(messages.NO_SUCH_ATTRIBUTE(by=by, known=listed))
    column = ids.column(scores, name)
    return _spellings(np.asarray(column.codes), ids.as_text(column.labels), by)


def _spellings(codes: IntArray, labels: AnyArray, by: str) -> _SpeltAttribute:
    counts = np.bincount(codes)

    spellings = defaultdict(list)
    for code in sorted(np.flatnonzero(counts), key=lambda code: (-counts[code], labels[code])):
        spellings[_group_key(labels[code])].append(labels[code])
    if len(spellings) > MAX_GROUPS:
        raise DperfError(messages.TOO_MANY_GROUPS(by=by, count=len(spellings), limit=MAX_GROUPS))
    return _SpeltAttribute(codes, labels, sorted(spellings.values()))


def _group_key(label: str) -> str:
    """Equal for the spellings of one group."""
    text = _normalised(label)
    is_short_code = sum(letter.isalpha() for letter in text) <= MAX_CODE_LETTERS
    return text if is_short_code else text.casefold()


def _normalised(label: str) -> str:
    return normalize("NFKC", label).rstrip(". ")


def _quoted(labels: list[str]) -> str:
    return " and ".join(map(repr, labels))
