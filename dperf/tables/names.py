"""The names that files give to their columns, and what each one means."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.tables.cells import bare

# For each role, the names that stand for it, best first.
ROLES = {
    "probe_subject": "probe_subject probe_subject_id probe_subjects probe_reference_id "
    "query_subject real_id true_id",
    "reference_subject": "reference_subject reference_subject_id reference_subjects "
    "bio_ref_subject_id bio_ref_reference_id gallery_subject gallery_subject_id gallery_subjects "
    "claimed_id",
    "probe": "probe probe_id probe_key probe_template_id probe_sample probe_label query query_id "
    "test test_id segment_id",
    "reference": "reference reference_id bio_ref_template_id reference_sample model_id model "
    "gallery gallery_id enrol enroll enrol_id enroll_id",
    "mated": "mated is_mated genuine is_genuine is_match target target_type same label "
    "labels y_true",
    "score": "score scores y_score similarity distance",
    "subject": "subject subject_id subjects person person_id identity speaker label labels id",
}
KNOWN = [name for names in ROLES.values() for name in names.split()]


def find(name: str, among: Iterable[str]) -> str | None:
    """The file's own spelling of `name`, whatever its letter case, spaces and punctuation."""
    wanted = bare(name)
    return next((own for own in among if bare(own) == wanted), None)


def assign(
    names: Iterable[str], roles: Iterable[str], chosen: Mapping[str, str], where: object
) -> dict[str, str]:
    """The name that has each role, if one does. `chosen` is the user's mapping, and comes first."""
    names, roles = list(names), list(roles)
    assigned: dict[str, str] = {}
    for role, name in chosen.items():
        if role not in roles:
            raise DperfError(f"{where} has no use for a {role} column, only {', '.join(roles)}.")
        if (own := find(name, names)) is None:
            raise DperfError(f"{where} has no column {name}. It has: {listed(names)}.")
        if own in assigned.values():
            raise DperfError(f"The column {own} of {where} is given two roles.")
        assigned[role] = own
    spellings = {bare(name): name for name in reversed(names)}
    for role in roles:
        found = (spellings.get(bare(alias)) for alias in ROLES[role].split())
        free = (own for own in found if own and own not in assigned.values())
        if role not in assigned and (own := next(free, None)):
            assigned[role] = own
    return assigned


def attribute_name(name: str) -> str | None:
    """What a column is called as an attribute: a name that a store can hold, and that is free."""
    name = name.lower().replace("/", "_").replace("\\", "_").strip("._ ")
    taken = {*ROLES, "genuine", "impostor", "compared", "rival", "pair", "feature", "zarr.json"}
    return name if name and name not in taken - {"subject"} else None


def joined_attributes(parts: Sequence[Mapping[str, AnyArray]]) -> dict[str, AnyArray]:
    """The attributes that every part has, end to end."""
    names = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def listed(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))
