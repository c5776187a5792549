"""From a table's cells to a log: the steps in their order, and what the log keeps."""

import textwrap
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dperf._codes import Labelled, text_index
from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.logs import checks, duplicates, times, transactions, unexplained
from dperf.logs.cells import LogCells, LogColumn
from dperf.logs.columns import (
    Roles,
    has_scores,
    matcher_columns,
    roles_of,
    unnamed_decisions,
)
from dperf.logs.kinds import kinds_of_rows, species_column
from dperf.logs.left_out import with_rows_counted
from dperf.logs.model import (
    DecisionLog,
    RowKind,
)
from dperf.logs.outcomes import errors_and_attempts, outcomes_of_rows
from dperf.logs.people import people_of_rows, settle_people, with_both_sides
from dperf.messages import logs as messages
from dperf.tables import vocabulary
from dperf.tables.reading import Reading
from dperf.tables.vocabulary import YES_NO_WORDS, meaning

_ROLES_THAT_STATE_KINDS = ("class", "mated", "impostor", "expected", "species", "bona_fide")


def log_of_cells(cells: LogCells, chosen: Mapping[str, str], where: str) -> DecisionLog:
    """The log that a table holds. `chosen` names the columns of some roles."""
    roles = roles_of(cells.columns, chosen)
    settle_people(roles, chosen)
    _require_columns(cells, roles)

    people = people_of_rows(cells, roles)
    outcome = outcomes_of_rows(cells, roles)
    species = species_column(roles)
    kind = kinds_of_rows(cells, roles, people, outcome, species)
    people = with_both_sides(cells, roles, people, kind)
    errors, attempts = errors_and_attempts(
        cells, roles, kind, outcome, yes_is_accept=bool(chosen.get("decision"))
    )
    log = DecisionLog(
        people=text_index(people.ids),
        probe=people.probe,
        reference=people.reference,
        kind=kind,
        outcome=outcome,
        errors=errors,
        attempts=attempts,
        row=np.arange(len(cells), dtype=np.int32),
        origins=(cells.origin,),
        attributes=_attributes(cells, roles, species, kind),
        one_row_per_attempt="attempts" not in roles,
    )
    checks.refuse_false_counts(log)
    for column in matcher_columns(cells.columns, chosen):
        checks.refuse_several_matchers(log, column)
    if "outcome" in roles:
        checks.refuse_rejects_as_failures(log, roles["outcome"].name)
    if chosen.get("duplicate") != "":
        duplicates.refuse_copied_rows(log, cells, roles)
    unexplained.refuse_unexplained_columns(log, cells, roles, chosen)
    log = times.in_order_of_arrival(log, roles)
    log = transactions.with_transactions(log, roles)

    reading = _reading(cells, roles, log, where)
    return with_rows_counted(replace(log, origins=(cells.origin._replace(reading=reading),)))


def _require_columns(cells: LogCells, roles: Roles) -> None:
    if not cells.columns:
        return
    states_kinds = any(role in roles for role in _ROLES_THAT_STATE_KINDS)
    sides = [role for role in ("probe_subject", "reference_subject") if role not in roles]
    missing = []
    if len(sides) == 1 and not states_kinds:
        missing += sides
    elif len(sides) == 2 and "subject" not in roles:
        missing.append("subject")
    if not any(role in roles for role in ("errors", "error", "decision")):
        missing.append("errors")
    elif "errors" in roles and "attempts" not in roles and not _rows_are_attempts(roles):
        missing.append("attempts")
    if missing == ["errors"]:
        unnamed = unnamed_decisions({name: each.labels for name, each in cells.columns.items()})
        if unnamed:
            raise DperfError(messages.UNNAMED_DECISIONS(name=unnamed[0]))
    if missing:
        found = textwrap.shorten(", ".join(cells.columns), 120, placeholder=" ...")
        raise DperfError(messages.MISSING_COLUMNS(missing=" or ".join(missing), found=found))


def _rows_are_attempts(roles: Roles) -> bool:
    """Whether `errors` is of single attempts, and not counts that lost their `attempts`."""
    sides = [roles[role].codes for role in vocabulary.SUBJECT_ROLES if role in roles]
    if not sides:
        return False
    repeats_people = np.all([codes[1:] == codes[:-1] for codes in sides], axis=0).any()
    are_flags = all(meaning(cell, YES_NO_WORDS) is not None for cell in roles["errors"].labels)
    return bool(repeats_people) and are_flags


def _attributes(
    cells: LogCells, roles: Roles, species: LogColumn | None, kind: IntArray
) -> dict[str, Labelled]:
    """Whatever rows may be grouped by."""
    not_groups = (*vocabulary.SUBJECT_ROLES, "errors", "attempts", "error", "decision", "time")
    taken = {roles[role].name for role in not_groups if role in roles}
    columns = {
        name.lower(): column
        for name, column in cells.columns.items()
        if name not in taken and not has_scores([name])
    }
    for role in ("instance", "reference_instance", "session"):
        if role in roles:
            columns[role] = roles[role]
    if "probe_instance" in roles:
        columns["instance"] = roles["probe_instance"]

    is_attack = kind == RowKind.ATTACK
    if species is not None or is_attack.any():
        species = species or LogColumn("species", np.zeros(len(cells), np.int8), [""])
        is_unnamed = is_attack & ~species.mapped(bool, bool)
        codes = np.where(is_unnamed, len(species.labels), species.codes.astype(np.int32))
        labels = [*species.labels, vocabulary.UNNAMED_SPECIES]
        columns["species"] = LogColumn.of("species", codes, labels)
    return {name: column.as_categorical() for name, column in columns.items()}


def _reading(cells: LogCells, roles: Roles, log: DecisionLog, where: str) -> Reading:
    used = {
        role: column.name
        for role, column in roles.items()
        if role not in ("date", "time") or log.time is not None
    }
    others = [name for name in cells.columns if name not in used.values()]
    return Reading(
        format="a decision log",
        roles=used,
        groups=[name for name in others if name.lower() in log.attributes],
        unused=[name for name in others if name.lower() not in log.attributes],
        where=where,
    )
