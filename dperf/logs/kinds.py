"""Whether each row of a log is a genuine attempt, an impostor's, or an attack."""

import numpy as np

from dperf._codes import code_type
from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.logs.cells import LogCells, LogColumn
from dperf.logs.columns import (
    Roles,
)
from dperf.logs.flags import UNREADABLE, coded, flags_of, refuse_unreadable
from dperf.logs.model import (
    KIND_OF_CLASS,
    NOBODY,
    RowKind,
    RowOutcome,
)
from dperf.logs.people import RowPeople
from dperf.messages import logs as messages
from dperf.tables import vocabulary
from dperf.tables.vocabulary import find_name, meaning

_UNSTATED = -1  # the kind of a row that leaves it to the ids


def kinds_of_rows(
    cells: LogCells, roles: Roles, people: RowPeople, outcome: IntArray, species: LogColumn | None
) -> IntArray:
    """Each row's kind, from the columns that state it and from its people and instances."""
    _, probe, reference = people
    stated = _stated_kinds(cells, roles, outcome, species)
    kind = np.full(len(cells), RowKind.GENUINE, np.int8)
    if "probe_subject" in roles and "reference_subject" in roles:
        kind[probe != reference] = RowKind.IMPOSTOR
        has_one_id = (probe == NOBODY) | (reference == NOBODY)
        kind[has_one_id & (outcome == RowOutcome.FTE)] = RowKind.GENUINE
        has_both_ids = ~has_one_id
    else:
        has_both_ids = np.zeros(len(cells), bool)
    kind[(kind == RowKind.GENUINE) & _instances_differ(roles, len(cells))] = RowKind.OTHER_INSTANCE

    if (stated == _UNSTATED).all():
        return kind

    is_stated = (stated != _UNSTATED) & (kind != RowKind.OTHER_INSTANCE)
    is_attack = stated == RowKind.ATTACK
    contradicts = is_stated & has_both_ids & ~is_attack & (stated != kind)
    if contradicts.any():
        row = int(contradicts.argmax())
        raise DperfError(
            messages.KIND_CONTRADICTS_IDS(
                where=cells.locate(row),
                kind="genuine" if stated[row] == RowKind.GENUINE else "impostor",
                probe=people.ids[probe[row]],
                reference=people.ids[reference[row]],
            )
        )
    return np.where(is_stated | is_attack, stated, kind)


def _stated_kinds(
    cells: LogCells, roles: Roles, outcome: IntArray, species: LogColumn | None
) -> IntArray:
    stated = np.full(len(cells), _UNSTATED, np.int8)
    if species is not None:
        stated[species.mapped(bool, bool)] = RowKind.ATTACK
    if "bona_fide" in roles:
        column = roles["bona_fide"]
        is_stated = column.mapped(bool, bool)
        stated[is_stated & ~flags_of(cells, column)] = RowKind.ATTACK
    if "expected" in roles and not roles.keys() & {"class", "mated", "impostor"}:
        stated = np.maximum(stated, _expected_kinds(cells, roles["expected"]))
    if "impostor" in roles:
        is_impostor = flags_of(cells, roles["impostor"])
        stated = np.maximum(stated, is_impostor.astype(np.int8))
    for role in ("mated", "class"):
        if role in roles:
            kinds = roles[role].mapped(_kind_of_cell, np.int8)
            is_unreadable = (kinds == UNREADABLE) & (stated != RowKind.ATTACK)
            is_unreadable &= outcome != RowOutcome.FTE
            refuse_unreadable(cells, roles[role], is_unreadable, "genuine, impostor or attack")
            stated = np.maximum(stated, kinds)
    return stated


def _expected_kinds(cells: LogCells, column: LogColumn) -> IntArray:
    """An attempt that the device should reject is an impostor's."""
    words = {**vocabulary.MATED_WORDS, **vocabulary.DECISION_WORDS, **vocabulary.SUCCESS_WORDS}
    should_match = column.mapped(lambda cell: coded(meaning(cell, words)), np.int8)
    refuse_unreadable(cells, column, should_match == UNREADABLE, "accept or reject")
    return np.where(should_match, RowKind.GENUINE, RowKind.IMPOSTOR).astype(np.int8)


def _kind_of_cell(cell: str) -> int:
    row_class = meaning(cell, vocabulary.CLASS_WORDS)
    if row_class is not None:
        return KIND_OF_CLASS[row_class]
    return _UNSTATED if find_name(cell, vocabulary.BONA_FIDE_WORDS) else UNREADABLE


def _instances_differ(roles: Roles, rows: int) -> BoolArray:
    probe = roles.get("probe_instance", roles.get("instance"))
    reference = roles.get("reference_instance", roles.get("instance"))
    if probe is None or reference is None or probe is reference:
        return np.zeros(rows, bool)
    number = {"": NOBODY}

    def instance_number(cell: str) -> int:
        return number.setdefault(vocabulary.instance_of(cell), len(number))

    number_type = code_type(len(probe.labels) + len(reference.labels))
    presented = probe.mapped(instance_number, number_type)
    enrolled = reference.mapped(instance_number, number_type)
    return np.asarray((presented != enrolled) & (presented != NOBODY) & (enrolled != NOBODY))


def species_column(roles: Roles) -> LogColumn | None:
    if "species" not in roles:
        return None
    column = roles["species"]
    return LogColumn.of(column.name, column.codes, list(map(vocabulary.species_of, column.labels)))
