"""Giving the arrays of an archive their roles, by the user's choice or else by their names."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import containers as messages
from dperf.messages.tables import NO_SUCH_COLUMN, TWO_ROLES, UNUSED_ROLE, listed
from dperf.readers.labelled_rows import LabelledRows
from dperf.scores.model import numbers
from dperf.tables.archives import Arrays, flattened, is_readable
from dperf.tables.array_names import ID_NAMES, LIST_NAMES, MATRIX_NAMES, short_names, without_groups
from dperf.tables.reading import Reading
from dperf.tables.roles import attribute_name
from dperf.tables.vocabulary import COLUMN_NAMES, find_name, is_vague

_INSTANCE_ROLES = ("probe_instance", "reference_instance", "instance")
_TIERS: Mapping[str, Sequence[tuple[str, ...]]] = {
    **{role: [names] for role, names in {**MATRIX_NAMES, **LIST_NAMES}.items()},
    **ID_NAMES,
    **{role: [COLUMN_NAMES[role]] for role in _INSTANCE_ROLES},
}
# These say what a comparison means. An array of them that is left over would change the result.
_ROLES_OF_PAIRS = (
    "mated",
    "class",
    "species",
    "outcome",
    "fta",
    "fte",
    "failed",
    "rank",
    "bona_fide",
)


class NamedArrays:
    """The arrays that have no role yet, and a record of those that have been taken."""

    def __init__(self, arrays: Arrays, path: Path, chosen: Mapping[str, str]) -> None:
        self.path = path
        self.left = dict(arrays)
        self.roles: dict[str, str] = {}
        self._groups: list[str] = []
        self._chosen: dict[str, str] = {}
        for written_role, name in chosen.items():
            spellings = (written_role, written_role.removesuffix("s"), f"{written_role}s")
            role = next((each for each in spellings if each in _TIERS), None)
            if role is None:
                raise DperfError(UNUSED_ROLE(path=path, role=written_role, roles=", ".join(_TIERS)))
            self._chosen[role] = self._chosen_array(name) if name else ""

    def _chosen_array(self, wanted: str) -> str:
        full_names = {short: name for name, short in short_names(self.left).items()}
        name = find_name(wanted, self.left) or full_names.get(find_name(wanted, full_names) or "")
        if name is None:
            raise DperfError(NO_SUCH_COLUMN(path=self.path, name=wanted, names=listed(self.left)))
        if name in self._chosen.values():
            raise DperfError(TWO_ROLES(path=self.path, name=name))
        return name

    def is_chosen(self, role: str) -> bool:
        return bool(self._chosen.get(role))

    def named_for(self, role: str) -> list[str]:
        """The arrays that are left and have the role's best names."""
        if role in self._chosen:
            return [name for name in self.left if name == self._chosen[role]]
        free = [name for name in self.left if name not in self._chosen.values()]
        # "probe" and "templates" name ids as well as vectors.
        if role in MATRIX_NAMES:
            free = [name for name in free if self.left[name].ndim != 1]
        if role.endswith(("template", "instance")):
            free = [name for name in free if flattened(self.left[name]).ndim < 2]
        for names in _TIERS[role]:
            found = [name for name in free if find_name(without_groups(name), names)]
            if found:
                return found
        return []

    def take(self, role: str, name: str | None = None) -> AnyArray | None:
        """Take out the array that has the role, or give the role to the one called `name`."""
        names = [name] if name else self.named_for(role)
        if not names:
            return None
        first, *others = (self.left.pop(each) for each in names)
        if not is_readable(first):
            raise DperfError(messages.UNREADABLE_ARRAY(path=self.path, name=names[0]))
        if not all(np.array_equal(first, other) for other in others):
            raise DperfError(
                messages.ROLE_OF_SEVERAL(path=self.path, role=role, names=listed(names))
            )
        self.roles[role] = names[0]
        return flattened(first) if role not in (*MATRIX_NAMES, "impostors") else first

    def take_sides(self, kind: str, *, probes: int, references: int) -> list[AnyArray | None]:
        """Take out the probes' and the references' "subject", "template" or "instance"."""
        sides = [self.take(f"probe_{kind}"), self.take(f"reference_{kind}")]
        if all(side is not None for side in sides):
            return sides
        both = self.take(kind)
        if both is None:
            return sides
        # It serves each side that it fits. If it fits neither, the constructor says so.
        fits = [both.shape == (count,) for count in (probes, references)]
        return [
            both if side is None and (fit or not any(fits)) else side
            for side, fit in zip(sides, fits, strict=True)
        ]

    def take_vectors(self, role: str, name: str | None = None) -> AnyArray | None:
        """Embeddings, one a row. They are transposed if only that fits their subjects."""
        vectors = self.take(role, name)
        if vectors is None:
            return None
        vectors = numbers(vectors, role, ndim=2)
        side = "reference" if role == "references" else "probe"
        for subjects in self.named_for(f"{side}_subject") or self.named_for("subject"):
            if len(vectors) != self.left[subjects].size == vectors.shape[1]:
                return np.ascontiguousarray(vectors.T)
        return np.asarray(vectors)

    def matrices(self) -> list[str]:
        """The arrays that are left and have several rows and columns of numbers."""
        return [
            name
            for name, array in self.left.items()
            if flattened(array).ndim == 2 and array.dtype.kind in "biuf"
            if name not in self.named_for("compared")
        ]

    def lengths(self) -> dict[str, int]:
        """The length of each one-dimensional array that is left."""
        flat = {name: flattened(array) for name, array in self.left.items()}
        return {name: len(array) for name, array in flat.items() if array.ndim == 1}

    def take_attributes(self, rows: int) -> Arrays:
        """Take out the arrays that hold a word or a whole number for each of the rows."""
        attributes = {}
        for name, length in self.lengths().items():
            attribute = attribute_name(without_groups(name))
            values = flattened(self.left[name])
            is_whole = values.dtype.kind == "f" and np.array_equal(values, values.round())
            if attribute and length == rows and (is_whole or values.dtype.kind in "biuU"):
                attributes[attribute] = values
                self._groups.append(name)
                del self.left[name]
        return attributes

    def finish(self, kind: str, *, alternatives: Sequence[str] = ()) -> Reading:
        """Refuse what is left and has a role's name, unless the user chose among `alternatives`."""
        unplaced = {role: self.named_for(role) for role in _TIERS if role not in self.roles}
        for role in _ROLES_OF_PAIRS:
            if role not in self._chosen:
                unplaced[role] = [
                    name
                    for name, array in self.left.items()
                    if find_name(without_groups(name), COLUMN_NAMES[role])
                    if array.size > 1 and not is_vague(name) and name not in ID_NAMES["subject"][1]
                ]
        for role, names in unplaced.items():
            # With the subjects of both sides known, "labels" or "ids" is something else.
            is_vague_subject = role == "subject" and "probe_subject" in self.roles
            if names and role not in alternatives and not is_vague_subject:
                raise DperfError(
                    messages.ROLE_WITHOUT_USE(path=self.path, name=names[0], role=role, kind=kind)
                )
        return Reading(roles=self.roles, groups=self._groups, unused=list(self.left))

    def take_enrolled(self) -> LabelledRows:
        """The embeddings of an archive that holds only the references."""
        roles = [role for role in ("references", "embeddings") if self.named_for(role)]
        matrices = self.matrices()
        if not roles and len(matrices) != 1:
            raise DperfError(messages.UNNAMED_EMBEDDINGS(names=listed(matrices or self.left)))
        vectors = (
            self.take_vectors(roles[0]) if roles else self.take_vectors("references", *matrices)
        )
        assert vectors is not None
        facts = {}
        for kind in ("subject", "template", "instance"):
            values = self.take(f"reference_{kind}" if self.named_for(f"reference_{kind}") else kind)
            if values is not None:
                facts[kind] = values
        self.finish("references")
        return LabelledRows(vectors, facts.pop("subject", None), facts)
