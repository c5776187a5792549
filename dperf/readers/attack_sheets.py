"""Sheets of a workbook whose names alone say that they hold attacks.

In a table of pairs, the rows of a sheet such as "Spoofs" are attacks. Where the name leaves open
which rows are, or the format has no place for attacks, loading stops.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from dperf.errors import DperfError
from dperf.messages import containers as messages
from dperf.messages.tables import quoted
from dperf.readers.request import LoadRequest
from dperf.readers.spool import NumpyOrDask
from dperf.scores import ids
from dperf.tables import telling_words
from dperf.tables.containers import container_of
from dperf.tables.reading import Reading
from dperf.tables.roles import columns_named_for
from dperf.tables.vocabulary import CLASS_WORDS, meaning

COLUMN = "sheet_name"
_MARKING_ROLES = {"class", "species", "bona_fide"}


def species_by_sheet(row_counts: Mapping[Path, int]) -> ids.Coded | None:
    """The species of each row of some files, end to end, if any is a sheet of attacks."""
    names = [_sheet_name(path) for path in row_counts]
    species = [name if telling_words.share_of_attacks(name) == "all" else "" for name in names]
    if not any(species):
        return None
    labels = np.array(species, object)
    files = np.repeat(np.arange(len(labels)), list(row_counts.values()))
    return ids.relabelled(ids.Coded(files, labels), labels)


def has_marking_column(
    texts: Mapping[str, ids.Coded], mated: NumpyOrDask | None, request: LoadRequest
) -> bool:
    """Whether a table's own columns say which rows are attacks, or the user said that none does."""
    if not _MARKING_ROLES.isdisjoint(request.columns):
        return True
    if mated is not None and mated.dtype != bool:  # It has codes only if some row is an attack.
        return True
    if columns_named_for("species", texts) or columns_named_for("bona_fide", texts):
        return True
    for name in (*columns_named_for("class", texts), *columns_named_for("mated", texts)):
        if any(meaning(label, CLASS_WORDS) == "attack" for label in texts[name].labels):
            return True
    others = set(texts).difference(ids.ID_COLUMNS)
    return any(telling_words.marks_attacks(name, texts[name].labels) for name in others)


def refuse_unmarked_attacks(scores: xr.Dataset, request: LoadRequest) -> None:
    """Refuse scores from a sheet that is named for attacks, if no row was read as one."""
    roles = Reading.of(scores.attrs).roles
    is_by_sheet = roles.get("species") == COLUMN
    is_marked = ids.has_column(scores, "attack_species") or {"species", "bona_fide"} & set(roles)
    if (is_marked and not is_by_sheet) or not _MARKING_ROLES.isdisjoint(request.columns):
        return
    for path in filter(None, [*request.paths, request.impostors]):
        name = _sheet_name(path)
        share = telling_words.share_of_attacks(name)
        if share == "some" or (share == "all" and not is_by_sheet):
            raise DperfError(messages.SHEET_OF_ATTACKS(path=path, sheet=quoted(name)))


def _sheet_name(path: Path) -> str:
    if container_of(path) != "workbook":
        return ""
    from dperf.tables.workbook import read_sheet  # loads Calamine

    return read_sheet(path).name
