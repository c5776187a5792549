"""A table of facts about the probes or their subjects, such as demographic groups."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, IntArray
from dperf.errors import DperfError
from dperf.readers.formats.npy import is_npy, read_npy
from dperf.readers.request import LoadRequest
from dperf.scores import ids
from dperf.scores.ids import as_text, with_column
from dperf.tables.names import KNOWN, assign, attribute_name, find, listed
from dperf.tables.table import column_names, open_table, read_table, strings
from dperf.tables.text import problem, quoted


def with_attributes(scores: xr.Dataset, path: Path) -> xr.Dataset:
    """Join the table's other columns by its column of subjects, or else of probes."""
    table = read_table(path, texts=KNOWN)
    roles = assign(table.columns, ["probe_subject", "subject", "probe"], {}, path)
    keys = {"probe" if role == "probe" else "probe_subject": name for role, name in roles.items()}
    usable = [key for key in ("probe", "probe_subject") if key in keys]
    if not (key := next((key for key in usable if ids.has_column(scores, key)), None)):
        raise DperfError(
            f"{path} needs a column named subject or probe, with ids that the scores have too. "
            f"Its columns are {listed(table.columns)}."
        )
    table = table.drop_duplicates()
    own = pd.Index(table.pop(keys[key]))
    if own.has_duplicates:
        at = int(own.duplicated().argmax())
        raise problem(path, table.index[at], f"{quoted(own[at])} occurs again, with other values.")
    wanted = ids.as_text(ids.column(scores, key).labels)
    rows = own.get_indexer(pd.Index(wanted))
    if (rows < 0).all():
        raise DperfError(f"{path} has none of the ids in the scores, such as {quoted(wanted[0])}.")
    for column in table.columns:
        if name := attribute_name(column):
            values = np.array([*table[column], ""], object)[rows]
            scores = with_column(scores, name, by=key, labels=values)
    return scores


def by_pattern(samples: AnyArray, pattern: str) -> AnyArray:
    """The part of each sample id that the pattern's first group, or else all of it, matches."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise DperfError(f"The subject pattern {pattern} is not valid: {error}.") from error
    subjects = []
    for sample in as_text(samples):
        match = compiled.search(sample)
        if not (subject := match and match[min(1, compiled.groups)]):
            raise DperfError(f"The subject pattern {pattern} finds nothing in {quoted(sample)}.")
        subjects.append(subject)
    return np.array(subjects, dtype=object)


def of_sides(request: LoadRequest, probes: Any, references: Any) -> tuple[Any, Any]:
    """The subjects of rows and columns, from their labels (or None) and the user's options."""
    files = request.probe_subjects, request.reference_subjects
    sides = [
        labels if file is None else _from_file(file)
        for labels, file in zip((probes, references), files, strict=True)
    ]
    if (pattern := request.subject_pattern) is not None:
        if sides[0] is None:
            raise DperfError("There are no ids for the subject pattern to work on.")
        sides = [None if side is None else by_pattern(side, pattern) for side in sides]
    return sides[0], sides[1]


def _from_file(path: Path) -> AnyArray:
    if is_npy(path):
        return np.asarray(read_npy(path))
    table = open_table(path, KNOWN, ids_only=True)
    at = 0
    if table.width > 1:
        names = column_names(table)
        roles = assign(names.values(), ["probe_subject", "reference_subject", "subject"], {}, path)
        if len(roles) != 1:
            raise DperfError(f"{path} must hold one id a line, or one column named subject.")
        at = next(at for at, name in names.items() if find(name, roles.values()))
    return np.concatenate([[], *(strings(batch.texts[0]) for batch in table.batches([at], []))])


def by_mates(
    probes: IntArray, references: IntArray, counts: tuple[int, ...], *, one_set: bool
) -> tuple[IntArray, IntArray]:
    """A subject for each probe and each reference, from the indices of the mated pairs.

    Samples that mated pairs connect are one subject's, and any other sample is its own subject's.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    shift = 0 if one_set else counts[1]
    size = shift + counts[0]
    links = coo_array((np.ones(len(probes), bool), (probes + shift, references)), (size, size))
    _, subjects = connected_components(links, directed=False)
    return subjects[shift:], subjects[: counts[1]]
