"""Whether each row is said to be mated, non-mated or an attack, and the species of attacks."""

from collections.abc import Iterable

import numpy as np

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.messages.tables import quoted
from dperf.scores import ids
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.ids import Coded
from dperf.scores.pair_roles.columns import (
    RoleColumns,
    choice_of,
    combined,
    of_each_row,
    yes_or_no,
)
from dperf.scores.rowwise import by_rows
from dperf.tables import telling_words, vocabulary
from dperf.tables.vocabulary import CLASS_WORDS, find_name, meaning

# What a row says of its class. The first two are the values of `mated`.
CLASS_CODES = {"impostor": 0, "genuine": 1, "attack": 2, None: 3}
ATTACK = CLASS_CODES["attack"]
UNSTATED = CLASS_CODES[None]
_MAX_SPECIES = 200


def stated_classes(labels: Iterable[str], codes: IntArray) -> tuple[AnyArray, BoolArray]:
    """What each row of a column such as `mated` says, and whether that is no known word.

    The classes are booleans, unless there are attacks: then they are `CLASS_CODES`.
    """
    class_codes = np.array([CLASS_CODES[meaning(label, CLASS_WORDS)] for label in labels], np.int8)
    classes = class_codes.take(codes)
    return classes if ATTACK in class_codes else classes == 1, classes == UNSTATED


def says_class(labels: Iterable[str]) -> bool:
    """Whether some label is a word that can only name a class, as "target" and "spoof" are."""
    words = [label for label in labels if meaning(label, vocabulary.YES_NO_WORDS) is None]
    telling = [word for word in words if not find_name(word, vocabulary.EVERYDAY_CLASS_WORDS)]
    return any(
        meaning(word, CLASS_WORDS) or find_name(word, ["bona fide", "live"]) for word in telling
    )


def classes_and_species(
    table: RoleColumns, stated: NumpyOrDask | None
) -> tuple[NumpyOrDask | None, Coded | None]:
    """Each row's stated class and, if there may be attacks, its species."""
    for name in class_columns(table) or _unclear_class_columns(table):
        column = table.take("class", name)
        classes = of_each_row(column, (_class_code(label, name) for label in column.labels))
        stated = by_rows(_joined_classes, stated, classes, dtype=np.int8)
    for name in table.named_for("bona_fide"):
        column = table.take("bona_fide", name)
        is_attack = [yes_or_no(label, name, "bona_fide") is False for label in column.labels]
        classes = of_each_row(column, np.where(is_attack, ATTACK, UNSTATED))
        stated = by_rows(_joined_classes, stated, classes, dtype=np.int8)

    species = None
    for name in table.named_for("species") or _species_by_their_cells(table, stated):
        column = table.take("species", name)
        named = np.array([vocabulary.species_of(label) for label in column.labels], object)
        species = _first_named(species, ids.relabelled(column, named))
    if species is not None:
        codes = [ATTACK if label else UNSTATED for label in species.labels]
        stated = by_rows(_joined_classes, stated, of_each_row(species, codes), dtype=np.int8)
    if stated is None or stated.dtype == bool or not (stated == ATTACK).any():
        return stated, None

    for name in table.named_for("source"):
        if species is None and len(table.columns[name].labels) <= _MAX_SPECIES:
            species = table.take("species", name)
    return stated, _species_of_attacks(stated == ATTACK, species)


def _species_by_their_cells(table: RoleColumns, stated: NumpyOrDask | None) -> list[str]:
    """The columns that mark attacks under some other name, if no column has marked any yet."""
    if stated is not None and stated.dtype != bool and (stated == ATTACK).any():
        return []
    columns = table.without_role("class", "species")
    return [name for name, labels in columns.items() if telling_words.marks_attacks(name, labels)]


def class_columns(table: RoleColumns) -> list[str]:
    names = table.named_for("class")
    if "class" in table.chosen:
        return names
    if "mated" not in table.chosen:
        names += table.named_for("mated")  # such as "label", beside the subjects
    return [name for name in names if says_class(table.columns[name].labels)]


def _unclear_class_columns(table: RoleColumns) -> list[str]:
    """Columns of any name with "spoof" beside words that may or may not name attacks too."""
    if table.named_for("species") or table.named_for("bona_fide"):
        return []
    columns = table.without_role("class", "species")
    if any(telling_words.marks_attacks(name, labels) for name, labels in columns.items()):
        return []
    return [name for name in columns if telling_words.mentions_attacks(name, columns[name])]


def _class_code(label: str, name: str) -> int:
    row_class = meaning(label, CLASS_WORDS)
    is_outcome = meaning(label, vocabulary.OUTCOME_WORDS) is not None
    if row_class is None and vocabulary.species_of(label) and not is_outcome:
        raise DperfError(
            messages.UNKNOWN_CLASS(
                name=name,
                label=quoted(label),
                as_species=choice_of("species", name),
                as_nothing=choice_of("class", ""),
            )
        )
    return CLASS_CODES[row_class]


def _joined_classes(first: IntArray | None, second: IntArray) -> IntArray:
    """An attack if either says so, and otherwise what the first to say anything says."""
    if first is None:
        return second
    return np.where((second == ATTACK) | (first == UNSTATED), second, first).astype(np.int8)


def _first_named(first: Coded | None, second: Coded) -> Coded:
    """The species that says most, of two columns such as `is_attack` and `attack_type`."""
    if first is None:
        return second

    def more_telling(one: str, other: str) -> str:
        return one if one not in ("", vocabulary.UNNAMED_SPECIES) else other or one

    return combined(first, second, more_telling)


def _species_of_attacks(is_attack: NumpyOrDask, species: Coded | None) -> Coded:
    """A species for every attack, in one spelling, and "" for every other row."""
    unnamed = vocabulary.UNNAMED_SPECIES
    attack = Coded(is_attack.astype(np.int32), np.array(["", unnamed], object))
    if species is None:
        return attack
    spelling: dict[str, str] = {}
    for label in sorted(species.labels):
        spelling.setdefault(label.casefold(), label)
    return combined(
        attack, species, lambda kind, label: kind and (spelling[label.casefold()] or unnamed)
    )
