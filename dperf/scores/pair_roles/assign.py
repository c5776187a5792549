"""Which column has which role, and the Dataset that they make together."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dperf.errors import DperfError
from dperf.messages import scores as score_messages
from dperf.scores import ids
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.ids import ID_COLUMNS, Coded
from dperf.scores.pair_roles.classes import classes_and_species
from dperf.scores.pair_roles.columns import (
    MAIN_ROLES,
    OTHER_ROLES,
    RoleColumns,
    of_each_row,
    same_label,
)
from dperf.scores.pair_roles.instances import instances_of_pairs, same_instance_of
from dperf.scores.pair_roles.outcomes import failure_kinds
from dperf.scores.pair_roles.rows import RowMeanings
from dperf.tables import vocabulary
from dperf.tables.reading import Reading
from dperf.tables.roles import assign_roles
from dperf.tables.vocabulary import find_name

# Beside the subjects, any other name for `mated`, such as "label", may mean something else.
_SURELY_MATED = ("mated", "is_mated", "genuine", "is_genuine")


def main_roles(names: Iterable[str], chosen: Mapping[str, str], path: Path | str) -> dict[str, str]:
    """The column that has each of `MAIN_ROLES`, by the user's choice or else by its name.

    Args:
        names: The table's names for its columns.
        chosen: The user's choice of a column for some roles. "" says that none has the role.
        path: What to call the table in a message.
    """
    names = list(names)
    named = {role: name for role, name in chosen.items() if name}
    wanted = [role for role in MAIN_ROLES if chosen.get(role) != ""]
    assign_roles(names, [*MAIN_ROLES, *OTHER_ROLES], named, path)  # refuses a wrong choice
    unknown = set(chosen).difference(MAIN_ROLES, OTHER_ROLES)
    if unknown:
        assign_roles(names, [*MAIN_ROLES, *OTHER_ROLES], dict.fromkeys(unknown, ""), path)
    assigned = assign_roles(names, [*wanted, *named], named, path)
    roles = {role: name for role, name in assigned.items() if role in MAIN_ROLES}

    has_subjects = "probe_subject" in roles and "reference_subject" in roles
    if (
        has_subjects
        and "mated" not in named
        and not find_name(roles.get("mated", ""), _SURELY_MATED)
    ):
        roles.pop("mated", None)
    truth = find_name("ground_truth", names) or find_name("truth", names)
    may_be_decisions = find_name(roles.get("mated", ""), vocabulary.MATED_OR_DECISION_NAMES)
    if truth and may_be_decisions and "mated" not in named and truth not in assigned.values():
        roles["mated"] = truth
    # "model" may name matchers, whose scores must not be fused as one person's references.
    is_model = "reference" not in named and roles.get("reference", "").lower() == "model"
    if is_model and (has_subjects or "probe" not in roles):
        del roles["reference"]
    if not {"probe", "reference"} & {*roles, *chosen}:
        roles |= vocabulary.numbered_samples(set(names) - set(assigned.values()))
    return roles


def with_roles(
    score: NumpyOrDask,
    columns: Mapping[str, Coded],
    stated: NumpyOrDask | None,
    chosen: Mapping[str, str],
) -> xr.Dataset:
    """A Dataset in the `pairs` layout, still unchecked, whose `Reading` names the other roles.

    Args:
        score: The score of each row.
        columns: The ids by their roles, and every other text column by its name.
        stated: What the column `mated` says, if there is one: booleans, or `CLASS_CODES`.
        chosen: As for `main_roles`.
    """
    table = RoleColumns(columns, chosen)
    failure_kind = failure_kinds(table, score)
    stated, species = classes_and_species(table, stated)
    made = instances_of_pairs(table)
    for role in ("transaction", "attempt", "session", "time"):
        names = table.named_for(role)
        if names:
            made[role] = table.take(role, names[0])
    if species is not None:
        made["attack_species"] = species

    has_subjects = "probe_subject" in columns and "reference_subject" in columns
    if not has_subjects and stated is None:
        raise DperfError(score_messages.MATES_UNKNOWN())
    rows = RowMeanings(
        stated=stated,
        same_person=same_label(columns, "subject") if has_subjects else None,
        same_instance=same_instance_of(made),
        failure_kind=failure_kind,
    )
    fields = {"score": score, **rows.fields(species)}
    if failure_kind is not None:
        fields["score"] = np.where(failure_kind == 0, score, np.nan)
        fields["failure_kind"] = failure_kind
    _require_ids(columns, fields)

    coords: dict[str, Any] = {}
    for name, column in {**columns, **made}.items():
        coords |= ids.coded_variables(name, column)
    variables = {name: ("pair", values) for name, values in fields.items()}
    roles = {role: " and ".join(names) for role, names in table.taken.items()}
    return Reading("pairs", roles, table.untaken()).attach(
        xr.Dataset(variables, coords, {"layout": "pairs"})
    )


def _require_ids(columns: Mapping[str, Coded], fields: Mapping[str, NumpyOrDask]) -> None:
    """Refuse a missing id, unless the row is set aside or it is that of a sample that failed."""
    for name in ID_COLUMNS:
        if name not in columns or "" not in columns[name].labels:
            continue
        is_missing = of_each_row(columns[name], columns[name].labels == "", bool)
        if "set_aside" in fields:
            is_missing = is_missing & (fields["set_aside"] == 0)
        if "failure_kind" in fields and name not in vocabulary.SUBJECT_ROLES:
            is_missing = is_missing & (fields["failure_kind"] == 0)
        if is_missing.any():
            row = int(is_missing.argmax()) + 1
            raise DperfError(score_messages.MISSING_ID(name=name, row=row))
