"""The text columns of a table while they are given roles, and what their labels say of each row."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.messages.tables import quoted
from dperf.scores import ids
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.ids import ID_COLUMNS, Coded
from dperf.scores.rowwise import by_pieces
from dperf.tables import vocabulary
from dperf.tables.roles import columns_named_for
from dperf.tables.vocabulary import find_name, meaning

MAIN_ROLES = (*ID_COLUMNS, "mated", "score")
OTHER_ROLES = (
    *("probe_instance", "reference_instance", "instance", "class", "species", "source"),
    "bona_fide",
    *("outcome", "fta", "fte", "failed", "transaction", "attempt", "session", "time"),
)


@dataclass
class RoleColumns:
    """A table's text columns, and a record of the roles that they have been given."""

    columns: Mapping[str, Coded]
    chosen: Mapping[str, str]
    taken: dict[str, list[str]] = field(default_factory=dict)

    def named_for(self, role: str) -> list[str]:
        """The columns that may have the role. One that the user chose has no other."""
        names = [name for name in self.columns if name not in ID_COLUMNS]
        if role in self.chosen:
            name = find_name(self.chosen[role], names)
            return [name] if name else []
        free = [name for name in names if not find_name(name, self.chosen.values())]
        return columns_named_for(role, free)

    def without_role(self, *roles: str) -> dict[str, AnyArray]:
        """The labels of the columns whose cells may give them one of `roles`, if none is chosen."""
        if not self.chosen.keys().isdisjoint(roles):
            return {}
        free = [name for name in self.untaken() if not find_name(name, self.chosen.values())]
        return {name: self.columns[name].labels for name in free}

    def is_doubtful(self, role: str, name: str) -> bool:
        """Whether the column has the role only if its words bear that out."""
        return role not in self.chosen and vocabulary.is_vague(name)

    def take(self, role: str, name: str) -> Coded:
        self.taken.setdefault(role, []).append(name)
        return self.columns[name]

    def untaken(self) -> list[str]:
        taken = {name for names in self.taken.values() for name in names}
        return [name for name in self.columns if name not in taken and name not in ID_COLUMNS]


def choice_of(role: str, name: str) -> str:
    """How a user says that a column has a role, or with "" that none has."""
    return f'columns={{"{role}": "{name}"}}'


def of_each_row(column: Coded, of_each_label: Iterable[int], dtype: type = np.int8) -> NumpyOrDask:
    return by_pieces(np.array(list(of_each_label), dtype).take, column.codes, dtype=dtype)


def yes_or_no(label: str, name: str, role: str) -> bool | None:
    says = meaning(label, vocabulary.YES_NO_WORDS)
    if says is None and label.lower() not in vocabulary.MISSING_WORDS:
        raise DperfError(
            messages.NOT_YES_OR_NO(name=name, label=quoted(label), as_nothing=choice_of(role, ""))
        )
    return says


def combined(first: Coded, second: Coded, label_of: Callable[[str, str], str]) -> Coded:
    """One column from two that have few labels."""
    labels = np.array([label_of(a, b) for a in first.labels for b in second.labels], object)
    codes = first.codes.astype(np.int32) * len(second.labels) + second.codes
    return ids.relabelled(Coded(codes, labels), labels)


def same_label(columns: Mapping[str, Coded], role: str) -> NumpyOrDask:
    """Whether the two sides of each row have the same "subject" or "instance"."""
    probe = columns[f"probe_{role}"]
    reference = columns[f"reference_{role}"]
    as_reference = ids.codes_among(probe, reference).astype(np.int32)

    def is_same(probe_codes: AnyArray, reference_codes: AnyArray) -> AnyArray:
        return np.asarray(as_reference.take(probe_codes) == reference_codes)

    return by_pieces(is_same, probe.codes, reference.codes, dtype=bool)
