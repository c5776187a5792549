"""Who is in each row of a log: the probe's person and the reference's."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dperf._codes import numbered_together
from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.logs import checks
from dperf.logs.cells import LogCells
from dperf.logs.columns import (
    Roles,
)
from dperf.logs.model import (
    NOBODY,
    RowKind,
)
from dperf.messages import logs as messages


class RowPeople(NamedTuple):
    ids: list[str]
    probe: IntArray  # NOBODY where the cell is empty
    reference: IntArray


def settle_people(roles: Roles, chosen: Mapping[str, str]) -> None:
    """Leave either `subject` alone, or the two sides."""
    subject = roles.get("subject")
    reference = roles.get("reference_subject")
    if subject is None or reference is None:
        return
    if "probe_subject" in roles:
        del roles["subject"]
        return
    # A second id that follows the first one to one is another name for the same person.
    pairs = int(numbered_together([subject.codes, reference.codes]).max(initial=-1)) + 1
    is_alias = pairs == len(subject.labels) == len(reference.labels)
    shares_ids = not set(subject.labels).isdisjoint(reference.labels)
    if is_alias and not shares_ids and "reference_subject" not in chosen:
        del roles["reference_subject"]
    else:
        roles["probe_subject"] = roles.pop("subject")


def people_of_rows(cells: LogCells, roles: Roles) -> RowPeople:
    """Both sides, as positions in one list of ids."""
    number = {"": NOBODY}
    sides = []
    for column in (
        roles.get("probe_subject", roles.get("subject")),
        roles.get("reference_subject"),
    ):
        if column is None:
            sides.append(np.full(len(cells), NOBODY, np.int32))
            continue
        checks.refuse_labelled_totals(cells, column)
        sides.append(column.mapped(lambda cell: number.setdefault(cell, len(number) - 1), np.int32))
    ids = list(number)[1:]
    checks.refuse_respelt_ids(ids)
    return RowPeople(ids, *sides)


def with_both_sides(cells: LogCells, roles: Roles, people: RowPeople, kind: IntArray) -> RowPeople:
    """One id is enough for any row but an impostor's. An attack belongs to its target."""
    ids, probe, reference = people
    is_impostor = kind == RowKind.IMPOSTOR
    np.copyto(reference, probe, where=~is_impostor & (reference == NOBODY))
    np.copyto(probe, reference, where=~is_impostor)

    probe_column = roles.get("probe_subject", roles.get("subject"))
    for column, side in ((probe_column, probe), (roles.get("reference_subject"), reference)):
        is_missing = side == NOBODY
        if is_missing.any() and (column is not None or side is probe):
            name = column.name if column else "probe_subject"
            raise DperfError(messages.MISSING_ID(where=cells.first_of(is_missing), column=name))
    return RowPeople(ids, probe, reference)
