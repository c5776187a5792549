"""One person's id spelt in two ways, which would turn their mated pairs into non-mated ones.

Ids are never rewritten, as 7 and 007 may be two people. They are if both spellings occur among the
probes and among the references.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from unicodedata import normalize

import xarray as xr

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import checks as messages
from dperf.scores import ids
from dperf.scores.attributes import MAX_CODE_LETTERS

# All ids are folded at once, as one text with this between them.
_SEPARATOR = "\0"
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]|\x1b\\[[0-9;]*m")  # or a terminal's colour code
_ODD_SPACES = re.compile(r"\s{2,}|[^\S ]")
_PADDING = re.compile(r"0(?<![\d.]0)0*(?=\d+(?:\.0+)?\0)|\.0+(?=\0)")  # as in p007 and 7.0
_MIN_CASE_CLASHES = 5


def refuse_ids_spelt_two_ways(scores: xr.Dataset) -> None:
    """Refuse subject ids that differ only in zero padding, letter case or kind of space."""
    if not ids.has_subject_ids(scores):
        return
    sides = [_labels(scores, name) for name in ("probe_subject", "reference_subject")]
    if all(side.dtype.kind in "iu" for side in sides):
        return
    probes, references = (ids.as_text(side).tolist() for side in sides)
    labels = probes + references
    text = _SEPARATOR.join(labels) + _SEPARATOR
    folded = _with_plain_spaces(text)
    if folded != text or len(set(map(len, labels))) > 1:
        folded = _PADDING.sub("", folded)
    if folded != folded.upper():
        folded = folded.casefold()
    keys = folded.split(_SEPARATOR)[:-1] if folded != text else []
    if len(keys) != len(labels) or len(set(keys)) == len(set(labels)):
        return

    spellings: dict[str, set[str]] = defaultdict(set)
    for key, label in zip(keys, labels, strict=True):
        spellings[key].add(label)
    groups = [sorted(group) for group in spellings.values() if len(group) > 1]
    _refuse_groups(groups, set(probes), set(references))


def _labels(scores: xr.Dataset, name: str) -> AnyArray:
    return scores.variables[name if name in scores.variables else f"{name}_label"].values


def _with_plain_spaces(text: str) -> str:
    if not text.isascii() or "\x1b" in text:
        text = _INVISIBLE.sub("", normalize("NFKC", text))
    elif not any(space in text for space in " \t\r\n"):
        return text
    text = _ODD_SPACES.sub(" ", text)
    return text.replace(f" {_SEPARATOR}", _SEPARATOR).replace(f"{_SEPARATOR} ", _SEPARATOR).strip()


def _refuse_groups(groups: list[list[str]], probes: set[str], references: set[str]) -> None:
    """Each group holds the spellings that fold to one text."""

    def loses_mates(group: list[str]) -> bool:
        spans_sides = not (probes.isdisjoint(group) or references.isdisjoint(group))
        return spans_sides and not (probes.issuperset(group) and references.issuperset(group))

    def is_a_name(label: str) -> bool:
        return sum(map(str.isalpha, label)) > MAX_CODE_LETTERS

    by_space = [group for group in groups if _some_agree(group, _with_plain_spaces)]
    others = [group for group in groups if not _some_agree(group, _with_plain_spaces)]
    by_padding = [group for group in others if not _some_agree(group, str.casefold)]
    by_case = [group for group in others if _some_agree(group, str.casefold)]
    if _case_tells_ids_apart(by_case, probes, references):
        by_case = []
    suspects = {
        "spaces or the kind of character": by_space,
        "padding with zeros": [group for group in by_padding if loses_mates(group)],
        "letter case": [group for group in by_case if loses_mates(group) or is_a_name(group[0])],
    }
    for difference, found in suspects.items():
        if found:
            first, second, *_ = found[0]
            raise DperfError(
                messages.IDS_SPELT_TWO_WAYS(
                    first=first, second=second, difference=difference, count=len(found)
                )
            )


def _some_agree(group: list[str], fold: Callable[[str], str]) -> bool:
    return len(set(map(fold, group))) < len(group)


def _case_tells_ids_apart(groups: list[list[str]], probes: set[str], references: set[str]) -> bool:
    """Whether the ids are codes in mixed case, such as "aZ3k", of which some are bound to clash."""
    if not groups:
        return False
    labels = probes | references
    has_usual_case = [label in (label.lower(), label.upper(), label.title()) for label in labels]
    are_mixed_codes = 4 * has_usual_case.count(False) > len(labels)
    # Chance clashes are as common within a side as across. A side with its case changed has none.
    across_only = [
        group
        for group in groups
        if len(probes.intersection(group)) == len(references.intersection(group)) == 1
    ]
    side_was_changed = len(across_only) == len(groups) >= max(_MIN_CASE_CLASHES, len(probes) / 2)
    return are_mixed_codes and not side_was_changed
