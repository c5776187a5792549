"""Probe attributes, such as a demographic group."""

from unicodedata import normalize

import numpy as np
import xarray as xr

from dperf._typing import AnyArray, IntArray
from dperf.errors import DperfError
from dperf.scores import ids

MAX_GROUPS = 200
LETTERS_OF_A_CODE = 3  # "Aa" is not "AA", nor the blood group "CDe" "cDE"


def attribute_names(scores: xr.Dataset) -> list[str]:
    if scores.attrs["layout"] == "pairs":
        names = [str(name) for name in scores.coords]
        return [name.removesuffix("_code") for name in names if name.endswith("_code")]
    return [str(name) for name, values in scores.coords.items() if values.dims == ("probe",)]


def groups(scores: xr.Dataset, by: str) -> tuple[IntArray, list[str]]:
    """The group of each probe or pair, as a position among the sorted names of the groups.

    "South", "south." and wide letters are one group, named by its commonest spelling.
    """
    codes, labels, spellings = _spellings(scores, by)
    position = {each: at for at, group in enumerate(spellings) for each in group}
    group = np.array([position.get(label, -1) for label in labels])
    return group[codes], [group[0] or "(missing)" for group in spellings]


def spelling_notes(scores: xr.Dataset, by: str) -> list[str]:
    """Which spellings `groups` joins, and which it keeps apart though they are alike."""
    spellings = _spellings(scores, by)[2]
    alike: dict[str, list[str]] = {}
    for name, *_ in spellings:
        alike.setdefault(_plain(name).casefold(), []).append(name)
    verdicts = [
        (spellings, "count as one group. If they differ, rename one."),
        (list(alike.values()), "are separate groups, as case can matter in a short code."),
    ]
    return [
        f"In {by}, {' and '.join(map(repr, names))} {verdict}"
        for found, verdict in verdicts
        for names in found
        if len(names) > 1
    ]


def _spellings(scores: xr.Dataset, by: str) -> tuple[IntArray, AnyArray, list[list[str]]]:
    """The attribute's codes and labels, and each group's spellings with the commonest first."""
    known = {name.lower(): name for name in attribute_names(scores)}
    if by.strip().lower() not in known:
        listed = ", ".join(known.values()) or "none"
        raise DperfError(f"The scores have no attribute {by!r}. They have: {listed}.")
    codes, labels = ids.column(scores, known[by.strip().lower()])
    counts, labels = np.bincount(codes := np.asarray(codes)), ids.as_text(labels)
    found: dict[str, list[str]] = {}
    for at in sorted(np.flatnonzero(counts), key=lambda at: (-counts[at], labels[at])):
        plain = _plain(labels[at])
        is_code = sum(letter.isalpha() for letter in plain) <= LETTERS_OF_A_CODE
        found.setdefault(plain if is_code else plain.casefold(), []).append(labels[at])
    if len(found) > MAX_GROUPS:
        raise DperfError(f"{by} has {len(found):,} values, past the limit of {MAX_GROUPS} groups.")
    return codes, labels, sorted(found.values())


def _plain(label: str) -> str:
    return normalize("NFKC", label).rstrip(". ")


def select(scores: xr.Dataset, rows: IntArray) -> xr.Dataset:
    """Some probes, or some pairs."""
    return scores.isel({"pair" if scores.attrs["layout"] == "pairs" else "probe": rows})
