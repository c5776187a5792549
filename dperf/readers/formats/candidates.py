"""Candidate lists: a table with a row for each candidate, or FAISS's arrays D and I.

Lists from a large gallery name millions of people. So each batch of ids becomes keys as it is read
(see `dperf.scores.enrolled`), and no id is kept as text.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dperf._files import existing_file
from dperf._typing import AnyArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import candidates as messages
from dperf.messages.readers import UNUSED_OPTION
from dperf.messages.tables import listed
from dperf.readers import subjects
from dperf.readers.npy import is_npy, open_npy
from dperf.readers.request import LoadRequest
from dperf.readers.spool import TextSpool
from dperf.scores import candidate_tables, ids
from dperf.scores.attributes import MAX_GROUPS
from dperf.scores.candidate_arrays import from_candidates
from dperf.scores.candidate_tables import NUMBER_ROLES, ROLES, ListColumns
from dperf.scores.enrolled import NOBODY, Enrolled, id_keys
from dperf.tables.cells import ArrowArray, is_fraction, is_numeric
from dperf.tables.interface import (
    SAMPLE_COLUMNS,
    Table,
    as_strings,
    column_positions,
    require_rows,
    sample_column,
    sample_columns,
)
from dperf.tables.roles import assign_roles, attribute_name
from dperf.tables.table import open_table
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, COLUMN_NAMES, RETURNED_NAMES, find_name

HEADER_NAMES = (*ALL_COLUMN_NAMES, *COLUMN_NAMES["rank"], *RETURNED_NAMES)
_GALLERY_ROLES = ("reference_subject", "subject", "reference", "template")
_GALLERY_NAMES = (
    *(name for role in _GALLERY_ROLES for name in COLUMN_NAMES[role]),
    *("enrolled", "enrolled_id", "enrolled_ids", "ids", "name"),
)
_SCORE_ARRAYS = ("D", "distances", "similarities", "sims", "dists", *COLUMN_NAMES["score"])
_CANDIDATE_ARRAYS = ("I", "indices", "idx", "index", "neighbors", "neighbours", "candidates")


def read(request: LoadRequest) -> xr.Dataset:
    """Read the format "candidates"."""
    if all(map(is_npy, request.paths)):
        arrays = {path.stem: open_npy(path)[...] for path in request.paths}
        return from_arrays(arrays, request)
    tables = [open_table(path, _header_names(request)) for path in request.paths]
    tables = [table for table in tables if table.sample] or [require_rows(tables[0])]
    names = list(column_positions(tables[0]))
    if request.enrolled is None:
        evidence = _named_evidence(tables[0], request) or messages.EVIDENCE_OF_OPTION()
        raise DperfError(messages.NEED_THE_GALLERY(evidence=[evidence]))
    if request.probe_subjects or request.reference_subjects:
        option = "probe_subjects" if request.probe_subjects else "reference_subjects"
        raise DperfError(UNUSED_OPTION(option=option, format="candidates"))
    roles = candidate_tables.list_roles(names, request.chosen_columns, tables[0].path)
    gallery = _gallery(request)
    scores = candidate_tables.from_list_columns(
        _read_columns(tables, roles, gallery, request),
        gallery,
        insist=bool(request.candidates) or request.format == "candidates",
        mates=None if request.key is None else _mates(request.key),
        **request.declared,
    )
    return candidate_tables.with_reading(scores, roles, names)


def _header_names(request: LoadRequest) -> list[str]:
    return [*HEADER_NAMES, *request.chosen_columns.values()]


def _named_evidence(table: Table, request: LoadRequest) -> Note | None:
    """Why the table's header is that of candidate lists, if it is."""
    if table.header is None or not table.sample or table.width > SAMPLE_COLUMNS:
        return None
    cells = dict(zip(table.header.cells, sample_columns(table), strict=False))
    numeric = [name for name in cells if is_numeric(cells[name])]
    return candidate_tables.named_as_lists(cells, numeric, request.chosen_columns)


def is_named_as_lists(request: LoadRequest) -> bool:
    """Whether a table has a column that only lists have. One with every pair is no list."""
    if request.candidates is False or is_npy(request.paths[0]):
        return False
    if _named_evidence(open_table(request.paths[0], _header_names(request)), request) is None:
        return False
    keys: tuple[list[IntArray], ...] = ([], [])
    for path in request.paths:
        table = open_table(path, _header_names(request))
        if not table.sample:
            continue
        positions = column_positions(table)
        sides = candidate_tables.pair_columns(positions, request.chosen_columns)
        if sides is None:
            return True
        for batch in table.batches([positions[name] for name in sides], []):
            for parts, column in zip(keys, batch.texts, strict=True):
                labels, codes = _labels_in_use(column)
                parts.append(id_keys(labels)[codes])
    return not candidate_tables.has_nearly_every_pair(*map(np.concatenate, keys))


def list_options(request: LoadRequest) -> dict[str, Any]:
    """The keywords of `from_pairs` that say whether its table holds lists, and of what gallery."""
    enrolled = None if request.enrolled is None else _gallery(request)
    return {"enrolled": enrolled, "candidates": request.candidates}


# Tables


def _read_columns(
    tables: list[Table], roles: dict[str, str], gallery: Enrolled, request: LoadRequest
) -> ListColumns:
    """The columns of all shards, end to end."""
    text_names = {role: name for role, name in roles.items() if role not in NUMBER_ROLES}
    text_names |= _attribute_names(tables, roles)
    candidate_role = "reference_subject" if "reference_subject" in roles else "reference"
    pattern = request.subject_pattern
    texts = {name: TextSpool(None) for name in text_names.keys() - {"reference", candidate_role}}
    parts: dict[str, list[AnyArray]] = defaultdict(list)

    for table in tables:
        positions = column_positions(table)
        own_roles = assign_roles(positions, roles, roles, table.path)
        number_roles = sorted(roles.keys() & NUMBER_ROLES, key=lambda r: positions[own_roles[r]])
        batches = request.where.of_table(table).batches(
            [positions[own_roles.get(key, name)] for key, name in text_names.items()],
            [positions[own_roles[role]] for role in number_roles],
        )
        for batch in batches:
            for role, numbers in zip(number_roles, batch.numbers.T, strict=True):
                parts[role].append(numbers.astype(np.float32 if role == "rank" else numbers.dtype))
            columns = dict(zip(text_names, batch.texts, strict=True))
            labels, codes = _labels_in_use(columns[candidate_role])
            if pattern is not None and candidate_role == "reference":
                labels = _subjects_in(labels, pattern)
            parts["person"].append(gallery.people_named(labels)[codes])
            if "reference" in columns:
                labels, codes = _labels_in_use(columns["reference"])
                parts["reference"].append(id_keys(labels)[codes])
            for name, spool in list(texts.items()):
                spool.add(columns[name])
                if name not in ROLES and spool.label_count > MAX_GROUPS:
                    del texts[name]
    request.where.finish()

    coded = {name: spool.finish() for name, spool in texts.items()}
    if pattern is not None and "probe_subject" not in coded:
        found = _subjects_in(coded["probe"].labels, pattern)
        coded["probe_subject"] = ids.relabelled(coded["probe"], found)
    whole = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    return ListColumns(
        whole["score"], whole.get("rank"), whole["person"], whole.get("reference"), coded, roles
    )


def _attribute_names(tables: list[Table], roles: Mapping[str, str]) -> dict[str, str]:
    """The columns without a role or fractions that every shard has, by their names as groups."""
    attributes = {}
    for name, position in column_positions(tables[0]).items():
        attribute = attribute_name(name)
        if name in roles.values() or not attribute or attribute in ROLES:
            continue
        is_in_all = all(name in column_positions(table) for table in tables)
        if is_in_all and not any(map(is_fraction, sample_column(tables[0], position))):
            attributes[attribute] = name
    return attributes


def _labels_in_use(column: ArrowArray) -> tuple[AnyArray, IntArray]:
    """A batch's distinct ids and each row's code. A dictionary may hold ids that no row uses."""
    used, codes = np.unique(column.indices.to_numpy(), return_inverse=True)
    return column.dictionary.take(used).to_numpy(zero_copy_only=False), codes


def _subjects_in(samples: AnyArray, pattern: str) -> AnyArray:
    """The subject that the pattern finds in each id, but for those that are missing."""
    is_named = id_keys(samples) != NOBODY
    found = np.full(len(samples), "", object)
    found[is_named] = subjects.from_pattern(samples[is_named], pattern)
    return found


def _mates(path: Path) -> dict[str, str]:
    """The subject of each search, from a file of their ids and their mates'."""
    table = require_rows(open_table(path, (*HEADER_NAMES, "mate", "mate_id"), ids_only=True))
    if table.width > 2:
        raise DperfError(messages.NOT_A_KEY(path=path))
    rows: list[tuple[str, str]] = []
    for batch in table.batches(range(table.width), []):
        rows += zip(as_strings(batch.texts[0]), as_strings(batch.texts[-1]), strict=True)
    mates = dict(rows)
    if len(mates) < len(set(rows)):
        raise DperfError(messages.NOT_A_KEY(path=path))
    return mates


# The gallery


def _gallery(request: LoadRequest) -> Enrolled:
    """`enrolled`, which may be a number of people, their ids, or a file of those."""
    enrolled = request.enrolled
    assert enrolled is not None
    if not isinstance(enrolled, Path):
        return Enrolled.of(enrolled)
    path = existing_file(enrolled)
    people = []
    references = []
    for person, reference in _gallery_batches(path):
        # The ids of subjects, as opposed to those of their samples, need no pattern.
        pattern = request.subject_pattern
        if pattern and reference is None and subjects.has_pattern(str(person[0]), pattern):
            person = _subjects_in(person, pattern)
        people.append(id_keys(person))
        if reference is not None:
            references.append(id_keys(reference))
    person_keys = np.concatenate(people)
    people.clear()
    return Enrolled.of_keys(person_keys, np.concatenate(references) if references else None)


def _gallery_batches(path: Path) -> Iterator[tuple[AnyArray, AnyArray | None]]:
    """The ids of enrolled people, and those of their references if the file has both."""
    if is_npy(path):
        yield open_npy(path)[...].ravel(), None
        return
    table = require_rows(open_table(path, _GALLERY_NAMES, ids_only=True))
    positions = [0]
    if table.width > 1:
        by_name = column_positions(table)
        roles = assign_roles(by_name, _GALLERY_ROLES, {}, path)
        person = roles.get("reference_subject") or roles.get("subject")
        reference = roles.get("reference") or roles.get("template")
        positions = [by_name[name] for name in (person, reference) if name]
    if not positions:
        raise DperfError(messages.NOT_A_LIST_OF_IDS(path=path))
    for batch in table.batches(positions, []):
        columns = [as_strings(column) for column in batch.texts]
        yield columns[0], (columns[1] if len(columns) > 1 else None)


# Arrays


def list_arrays(arrays: Mapping[str, AnyArray], request: LoadRequest) -> dict[str, str] | None:
    """The names of the arrays with the roles "score" and "reference", if they hold lists.

    The candidates are known by their name, or as the only whole numbers in the scores' shape.
    """
    tables = [name for name, array in arrays.items() if array.ndim == 2 and array.dtype != bool]
    chosen = {role: find_name(name, tables) for role, name in request.chosen_columns.items()}

    def named(role: str, usual_names: tuple[str, ...]) -> str | None:
        spellings = (find_name(name, tables) for name in usual_names)
        return chosen.get(role) or next(filter(None, spellings), None)

    score = named("score", _SCORE_ARRAYS)
    candidate = named("reference", _CANDIDATE_ARRAYS)
    if request.asks_for_lists:
        whole = [name for name in tables if arrays[name].dtype.kind in "iuSUO" and name != score]
        fractional = [name for name in tables if arrays[name].dtype.kind == "f"]
        candidate = candidate or (whole[0] if len(whole) == 1 else None)
        score = score or (fractional[0] if len(fractional) == 1 else None)
    if score is None or candidate is None or score == candidate:
        return None
    if arrays[score].shape != arrays[candidate].shape and not request.asks_for_lists:
        return None
    return {"score": score, "reference": candidate}


def from_arrays(arrays: Mapping[str, AnyArray], request: LoadRequest) -> xr.Dataset:
    """Lists from the named arrays of any container."""
    roles = list_arrays(arrays, request)
    if roles is None:
        raise DperfError(messages.NO_ARRAYS(names=listed(arrays)))
    scores = arrays[roles["score"]]
    vectors = {
        name: np.ravel(array)
        for name, array in arrays.items()
        if name not in roles.values() and array.size in array.shape
    }
    chosen = {role: name for role, name in request.columns.items() if role not in roles}
    sides = ["probe_subject", "reference_subject", "subject"]
    roles |= assign_roles(vectors, sides, chosen, request.paths[0])
    of_searches = {
        name: vector
        for name, vector in vectors.items()
        if name not in roles.values() and len(vector) == len(scores) and vector.dtype.kind != "f"
    }

    def labels(side: str) -> AnyArray | None:
        name = roles.get(f"{side}_subject")
        if name is None and "subject" in roles:
            is_of_searches = len(vectors[roles["subject"]]) == len(scores)
            if is_of_searches or side == "reference":
                name = roles["subject"]
        return None if name is None else vectors[name]

    probe_subjects, reference_subjects = subjects.from_labels(
        labels("probe"), labels("reference"), request
    )
    if probe_subjects is None and of_searches:  # to ignore them would make the wrong people mates
        raise DperfError(messages.UNNAMED_SUBJECTS(name=next(iter(of_searches))))
    attributes = {attribute_name(name): vector for name, vector in of_searches.items()}
    lists = from_candidates(
        scores,
        arrays[roles["reference"]],
        probe_subjects,
        reference_subjects,
        enrolled=list_options(request)["enrolled"],
        attributes={name: vector for name, vector in attributes.items() if name},
        **request.declared,
    )
    return candidate_tables.with_reading(lists, roles, arrays)
