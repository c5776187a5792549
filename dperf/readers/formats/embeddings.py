"""Embeddings, one to a row: .npy files, and tables that may have a column of subjects."""

import re
from collections import Counter
from pathlib import Path

import xarray as xr

from dperf._typing import Polarity
from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.messages.tables import listed
from dperf.readers import subjects
from dperf.readers.labelled_rows import (
    LabelledRows,
    RowColumns,
    join_shards,
    read_labelled_rows,
    refuse_total,
)
from dperf.readers.named_arrays import NamedArrays
from dperf.readers.npy import is_npy, read_npy
from dperf.readers.request import LoadRequest
from dperf.scores.embeddings import from_embeddings
from dperf.scores.model import numbers
from dperf.scores.pair_roles import instances_of_both_sides
from dperf.tables.archives import read_arrays
from dperf.tables.cells import counts_up, is_fraction, is_number, is_numeric
from dperf.tables.containers import ARCHIVES, container_of
from dperf.tables.interface import Table, column_positions, require_rows, sample_column
from dperf.tables.reading import Reading
from dperf.tables.roles import assign_roles, attribute_name
from dperf.tables.table import open_table
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, SUBJECT_ROLES, find_name

_TEMPLATE_ROLES = ("template", "probe_template", "reference_template")


def read(request: LoadRequest) -> xr.Dataset:
    """Read the format "embeddings"."""
    shards = [_read_file(path, request) for path in request.paths]
    first = shards[0]
    for path, shard in zip(request.paths, shards, strict=True):
        has_same_length = shard.values.shape[1] == first.values.shape[1]
        if not has_same_length or (shard.labels is None) != (first.labels is None):
            raise DperfError(messages.EMBEDDING_SHARDS_DIFFER(first=request.paths[0], path=path))
    if first.labels is None:
        request.require_numeric_order()
    return _reading_of(first).attach(to_scores(join_shards(shards), None, request))


def _reading_of(rows: LabelledRows) -> Reading:
    groups = [name for name in rows.attributes if name != "template"]
    return Reading(roles=rows.sources, groups=groups)


def to_scores(
    probes: LabelledRows, references: LabelledRows | None, request: LoadRequest
) -> xr.Dataset:
    """Scores from embeddings. A file of references in the request replaces `references`."""
    check_declared(request, request.polarity)
    if request.references is not None:
        references = _read_references(request.references, request)
    reference_labels = None if references is None else references.labels
    probe_subjects, reference_subjects = subjects.from_labels(
        probes.labels, reference_labels, request
    )
    reference_facts = {} if references is None else references.attributes
    return from_embeddings(
        probes.values,
        None if references is None else references.values,
        probe_subjects,
        reference_subjects,
        metric=request.metric or "cosine",
        same_samples=request.same_samples,
        polarity=request.polarity,
        attributes=probes.attributes,
        **instances_of_both_sides(probes.attributes, reference_facts),
        probe_templates=probes.attributes.get("template"),
        reference_templates=reference_facts.get("template"),
        pool_references=request.pool_references,
    )


def check_declared(request: LoadRequest, polarity: Polarity | None) -> None:
    """Refuse what a user cannot declare of embeddings whose metric has this polarity."""
    if request.failed_value is not None:
        raise DperfError(messages.EMBEDDINGS_WITH_FAILED_VALUE())
    if request.polarity not in (None, polarity):
        raise DperfError(messages.POLARITY_OF_METRIC(polarity=polarity))


def _read_references(path: Path, request: LoadRequest) -> LabelledRows:
    if container_of(path) not in ARCHIVES:
        return _read_file(path, request)
    arrays = read_arrays(path)
    chosen = {role: name for role, name in request.columns.items() if find_name(name, arrays)}
    return NamedArrays(arrays, path, chosen).take_enrolled()


def _read_file(path: Path, request: LoadRequest) -> LabelledRows:
    if is_npy(path):
        vectors = numbers(read_npy(path, request), str(path), ndim=2)
        return LabelledRows(vectors, labels=None, attributes={})
    table = require_rows(open_table(path, [*ALL_COLUMN_NAMES, *request.columns.values()]))
    if not table.header and _numbers_the_columns(table.sample[0].cells):
        table = require_rows(table.with_header())
    columns = _named_columns(table, request) if table.header else _unnamed_columns(table, request)
    if not columns.numbers:
        raise DperfError(messages.NO_VECTOR_COLUMNS(path=path))
    rows = read_labelled_rows(table, columns, label_name="the subject", scratch=request.scratch)
    if request.format != "embeddings":
        refuse_total(rows.labels, table.path, rows.last_line, insist_with="embeddings")
    if table.header is None:
        return rows
    order = _order_of_features([table.header.cells[position] for position in columns.numbers])
    if order != sorted(order):
        rows = rows._replace(values=rows.values[:, order])
    return rows._replace(sources=_column_sources(table.header.cells, columns))


def _order_of_features(names: list[str]) -> list[int]:
    """By the numbers in their names, as another file may have e10 before e2."""
    if len({re.sub(r"\d+", "0", name) for name in names}) > 1:
        return list(range(len(names)))
    numbers_in_name = [list(map(int, re.findall(r"\d+", name))) for name in names]
    return sorted(range(len(names)), key=numbers_in_name.__getitem__)


def _column_sources(names: list[str], columns: RowColumns) -> dict[str, str]:
    """The column that each role was read from."""
    sources = {"vector": f"{names[columns.numbers[0]]} to {names[columns.numbers[-1]]}"}
    for role, position in (
        ("subject", columns.label),
        ("template", columns.attributes.get("template")),
    ):
        if position is not None:
            sources[role] = names[position] or "the first column"
    return sources


def _numbers_the_columns(cells: list[str]) -> bool:
    """Whether a row is the header 0, 1, 2 and so on that pandas gives to an array."""
    number_cells = [cell for cell in cells if is_number(cell)]
    return len(number_cells) > 2 and counts_up(number_cells)


def _named_columns(table: Table, request: LoadRequest) -> RowColumns:
    positions = column_positions(table)
    has_unnamed_index = 0 not in positions.values()  # as pandas saves it
    chosen = {role: name for role, name in request.columns.items() if name}
    wanted = [
        role for role in (*SUBJECT_ROLES, *_TEMPLATE_ROLES) if request.columns.get(role) != ""
    ]
    roles = assign_roles(positions, wanted, chosen, table.path)
    template_name = next((roles[role] for role in _TEMPLATE_ROLES if role in roles), None)
    template = None if template_name is None else positions.pop(template_name)
    subject_name = next((roles[role] for role in SUBJECT_ROLES if role in roles), None)
    subject = None if subject_name is None else positions.pop(subject_name)
    features = _feature_positions(table, positions)
    is_feature = set(features)
    attributes = {}
    for name, position in positions.items():
        attribute = None if position in is_feature else attribute_name(name)
        if attribute:
            attributes[attribute] = position
    # If the user chose another column for the subjects, one named "subject" is not kept.
    attributes.pop("subject", None)
    attributes.pop("template", None)
    if template is not None:
        attributes["template"] = template
    if subject is None and has_unnamed_index:
        subject = 0
    if subject is None and attributes and request.probe_subjects is None:
        raise DperfError(messages.NO_SUBJECT_COLUMN(path=table.path, columns=listed(attributes)))
    return RowColumns(numbers=features, label=subject, attributes=attributes)


def _feature_positions(table: Table, positions: dict[str, int]) -> list[int]:
    """The numeric columns that are named alike but for their digits: e0, e1 and e2, not `age`.

    If no two are named alike, all numeric columns are features.
    """
    name_patterns = {
        position: re.sub(r"\d+", "0", name)
        for name, position in positions.items()
        if is_numeric(sample_column(table, position))
    }
    if not name_patterns:
        return []
    commonest, count = Counter(name_patterns.values()).most_common(1)[0]
    if count == 1:
        return list(name_patterns)
    return [position for position, pattern in name_patterns.items() if pattern == commonest]


def _unnamed_columns(table: Table, request: LoadRequest) -> RowColumns:
    """With no header, the first column holds the subjects, unless it has fractions."""
    first_column = sample_column(table, 0)
    has_fractions = any(is_fraction(cell) for row in table.sample for cell in row.cells)
    all_whole_numbers = is_numeric(first_column) and not has_fractions
    if any(map(is_fraction, first_column)) or (all_whole_numbers and request.probe_subjects):
        return RowColumns(numbers=list(range(table.width)), label=None, attributes={})
    if all_whole_numbers:
        raise DperfError(
            messages.AMBIGUOUS_FIRST_COLUMN(path=table.path, line=table.sample[0].line)
        )
    return RowColumns(numbers=list(range(1, table.width)), label=0, attributes={})
