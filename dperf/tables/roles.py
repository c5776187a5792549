"""Giving a file's columns or arrays their roles, by the user's choice or else by their names."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from dperf.errors import DperfError
from dperf.messages import tables as messages
from dperf.messages.tables import listed
from dperf.tables.vocabulary import COLUMN_NAMES, find_name, is_vague, normalised, twin_columns

# The names that a Dataset of scores, or a store, uses for something else.
_RESERVED_NAMES = {
    "probe_subject",
    "reference_subject",
    "probe",
    "reference",
    "mated",
    "score",
    "set_aside",
    "failure_kind",
    "genuine",
    "impostor",
    "compared",
    "rival",
    "pair",
    "feature",
    "zarr.json",
}


def assign_roles(
    names: Iterable[str], roles: Iterable[str], chosen: Mapping[str, str], path: Path | str
) -> dict[str, str]:
    """Find the column that has each role. No column gets two.

    Args:
        names: The file's names for its columns or arrays.
        roles: The roles to look for. An earlier one has first claim to a name such as "label".
        chosen: The user's own choice of a name for some roles, which comes before all else.
        path: The file, for messages.

    Returns:
        The file's name for each role that was found.

    Example:
        >>> names = ["User", "Claimed ID", "Similarity"]
        >>> roles = ["probe_subject", "reference_subject", "mated"]
        >>> assign_roles(names, roles, {"probe_subject": "user"}, Path("scores.csv"))
        {'probe_subject': 'User', 'reference_subject': 'Claimed ID'}
    """
    names = list(names)
    roles = list(roles)
    assigned: dict[str, str] = {}
    for role, chosen_name in chosen.items():
        if role not in roles:
            raise DperfError(messages.UNUSED_ROLE(path=path, role=role, roles=", ".join(roles)))
        name = find_name(chosen_name, names)
        if name is None:
            raise DperfError(
                messages.NO_SUCH_COLUMN(path=path, name=chosen_name, names=listed(names))
            )
        if name in assigned.values():
            raise DperfError(messages.TWO_ROLES(path=path, name=name))
        assigned[role] = name

    spellings = {normalised(name): name for name in reversed(names)}  # the first of any two alike
    for role in roles:
        if role in assigned:
            continue
        for usual_name in (*COLUMN_NAMES[role], *twin_columns(role, names)):
            name = spellings.get(normalised(usual_name))
            if name and name not in assigned.values():
                assigned[role] = name
                break
    return assigned


def columns_named_for(role: str, names: Iterable[str], *, only_vague: bool = False) -> list[str]:
    """All the columns that have one of a role's names, the most usual name first.

    >>> columns_named_for("instance", ["Hand", "site", "Finger"])
    ['Finger', 'Hand']
    """
    names = list(names)
    places = _places_of_names(role)
    found = [name for name in names if normalised(name) in places]
    found.sort(key=lambda name: places[normalised(name)])
    found += twin_columns(role, names)
    return [name for name in found if is_vague(name) or not only_vague]


@cache
def _places_of_names(role: str) -> dict[str, int]:
    names = dict.fromkeys(map(normalised, COLUMN_NAMES[role]))
    return {name: place for place, name in enumerate(names)}


def attribute_name(column: str) -> str | None:
    """What a column with no role is called as an attribute, or None if it cannot be one.

    >>> attribute_name("Age/Group"), attribute_name("Score")
    ('age_group', None)
    """
    # In a store, the name is that of a folder.
    name = column.lower().replace("/", "_").replace("\\", "_").strip("._ ")
    if not name or name in _RESERVED_NAMES:
        return None
    return name
