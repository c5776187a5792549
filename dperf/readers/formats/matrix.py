"""Score matrices, as text, Parquet or .npy. Rows are probes, and columns are references.

A table may have labels along its top, down its side, both or neither. Reading it takes three
steps: find the labels, read the rows, and refuse what a spreadsheet's user may have added, which
would otherwise pass for more people. A user who states "labelled-matrix" or "unlabelled-matrix"
settles the first step, and waives the checks for copies and totals.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import checks
from dperf.messages import readers as messages
from dperf.messages.tables import quoted
from dperf.readers import embedding_check, subjects
from dperf.readers.labelled_rows import (
    LabelledRows,
    RowColumns,
    join_shards,
    read_labelled_rows,
    refuse_total,
)
from dperf.readers.npy import is_npy, read_npy
from dperf.readers.request import LoadRequest
from dperf.scores.model import from_matrix, numbers
from dperf.scores.pair_roles import instances_of_both_sides
from dperf.tables.cells import counts_up, is_fraction, is_mostly_words, is_number, is_word
from dperf.tables.interface import SAMPLE_COLUMNS, Table, require_rows, sample_column
from dperf.tables.lines import find_line
from dperf.tables.roles import attribute_name
from dperf.tables.table import open_table
from dperf.tables.text import TextTable
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, find_name

# Scores may count up from 0 or 1 for a few cells, but not for long.
_MIN_DOUBTFUL_COUNT = 3
_MIN_CERTAIN_COUNT = 8
# Two columns with fewer different scores than this may be equal by chance.
_MIN_VALUES_OF_A_COPY = 3
_DIGIT = re.compile(r"\d")


class _MatrixShard(NamedTuple):
    rows: LabelledRows
    column_labels: AnyArray | None


class MatrixLabels(NamedTuple):
    """Where a table has labels and not scores."""

    has_header: bool
    label_column: int | None
    attribute_columns: Mapping[str, int] = {}


_BOTH_SIDES = MatrixLabels(has_header=True, label_column=0)
_TOP_ONLY = MatrixLabels(has_header=True, label_column=None)
_SIDE_ONLY = MatrixLabels(has_header=False, label_column=0)
_NO_LABELS = MatrixLabels(has_header=False, label_column=None)


def read(request: LoadRequest) -> xr.Dataset:
    """Read the formats "matrix", "labelled-matrix" and "unlabelled-matrix"."""
    first, *others = (_read_shard(path, request) for path in request.paths)
    if first.rows.labels is None:
        request.require_numeric_order()
    shards = [first.rows]
    for path, shard in zip(request.paths[1:], others, strict=True):
        aligned = _aligned_rows(shard, first)
        if aligned is None:
            raise DperfError(messages.MATRIX_SHARDS_DIFFER(path=path, first=request.paths[0]))
        shards.append(aligned)
    rows = join_shards(shards)

    column_labels = first.column_labels
    if rows.labels is not None and column_labels is not None:
        column_labels = _spelled_like(rows.labels, column_labels)
    elif request.probe_subjects is None:
        column_labels = _labels_for_both_sides(rows, column_labels, request)
        rows = rows._replace(labels=column_labels)
    return to_scores(rows, column_labels, request)


def to_scores(
    rows: LabelledRows,
    column_labels: AnyArray | None,
    request: LoadRequest,
    *,
    compared: AnyArray | None = None,
    column_attributes: Mapping[str, AnyArray] | None = None,
) -> xr.Dataset:
    """Scores from a matrix. Its labels are subjects, or samples if a pattern finds the subjects."""
    values = rows.values
    sample_ids = {}
    labels_are_samples = request.subject_pattern is not None
    if labels_are_samples and rows.labels is not None and column_labels is not None:
        order = _reordering(column_labels, rows.labels) if request.same_samples else None
        if order is not None:  # Put each sample's comparison with itself on the diagonal.
            values = values[:, order]
            column_labels = rows.labels
        sample_ids = {"probe": rows.labels, "reference": column_labels}

    row_subjects, column_subjects = subjects.from_labels(rows.labels, column_labels, request)
    if sample_ids and row_subjects is not None and request.same_samples is None:
        _refuse_enrolled_probes(sample_ids, row_subjects)
    if compared is None and values.dtype.kind in "iuf":
        embedding_check.refuse_mates_at_chance(values, row_subjects, column_subjects, request)
    try:
        scores = from_matrix(
            values,
            row_subjects,
            column_subjects,
            compared=compared,
            attributes=rows.attributes,
            **instances_of_both_sides(rows.attributes, column_attributes or {}),
            **request.declared,
        )
    except DperfError as error:
        if not embedding_check.may_be_embeddings(
            values.shape, row_subjects, column_subjects, request
        ):
            raise
        has_subjects = row_subjects is not None
        raise embedding_check.with_embeddings_hint(error, has_subjects=has_subjects) from error

    ids_are_distinct = all(pd.Index(labels).is_unique for labels in sample_ids.values())
    if sample_ids and ids_are_distinct and len(sample_ids["probe"]) == scores.sizes["probe"]:
        return scores.assign_coords(sample_ids)
    return scores


def _refuse_enrolled_probes(sample_ids: Mapping[str, AnyArray], row_subjects: AnyArray) -> None:
    """Refuse samples on both sides, unless the sides are one set, which has a check of its own."""
    probes = sample_ids["probe"]
    references = sample_ids["reference"]
    if set(probes) == set(references):
        return
    samples = pd.Index(probes[probes != row_subjects])  # A label may be just its subject.
    on_both_sides = samples.intersection(pd.Index(references))
    if len(on_both_sides):
        count = len(on_both_sides)
        raise DperfError(checks.ENROLLED_AMONG_PROBES(count=count, sample=on_both_sides[0]))


def _aligned_rows(shard: _MatrixShard, first: _MatrixShard) -> LabelledRows | None:
    """A shard's rows with their columns in the first shard's order, or None if they differ."""
    if shard.rows.values.shape[1] != first.rows.values.shape[1]:
        return None
    if (shard.rows.labels is None) != (first.rows.labels is None):
        return None
    if shard.column_labels is None and first.column_labels is None:
        return shard.rows
    if shard.column_labels is None or first.column_labels is None:
        return None
    if np.array_equal(shard.column_labels, first.column_labels):
        return shard.rows
    order = _reordering(shard.column_labels, first.column_labels)
    return None if order is None else shard.rows._replace(values=shard.rows.values[:, order])


def _reordering(labels: AnyArray, wanted: AnyArray) -> IntArray | None:
    """The positions that put `labels` in the order of `wanted`, if there is exactly one way."""
    index = pd.Index(labels)
    if len(labels) != len(wanted) or not index.is_unique or set(labels) != set(wanted):
        return None
    return index.get_indexer(pd.Index(wanted))


def _spelled_like(row_labels: AnyArray, column_labels: AnyArray) -> AnyArray:
    """The column labels as the rows spell them, if a program changed the header's letter case."""
    distinct = set(row_labels)
    spellings = {label.casefold(): label for label in distinct}
    case_tells_rows_apart = len(spellings) < len(distinct)
    if case_tells_rows_apart or not distinct.isdisjoint(column_labels):
        return column_labels
    return np.array([spellings.get(label.casefold(), label) for label in column_labels], object)


def _labels_for_both_sides(
    rows: LabelledRows, column_labels: AnyArray | None, request: LoadRequest
) -> AnyArray | None:
    """Labels on one side of a square matrix serve for the other too. Row numbers are dropped."""
    labels = column_labels if rows.labels is None else rows.labels
    row_count, column_count = rows.values.shape
    if labels is None or (counts_up(labels.tolist()) and row_count <= column_count):
        return None
    if row_count == column_count:
        return labels
    raise DperfError(
        messages.LABELS_ON_ONE_SIDE(
            path=request.paths[0],
            rows=row_count,
            columns=column_count,
            side="rows" if rows.labels is None else "columns",
            hint=embedding_check.embeddings_hint(has_subjects=rows.labels is not None),
        )
    )


# Reading one file


def _read_shard(path: Path, request: LoadRequest) -> _MatrixShard:
    if is_npy(path):
        values = numbers(read_npy(path, request), str(path), ndim=2)
        return _MatrixShard(LabelledRows(values, labels=None, attributes={}), column_labels=None)

    table = require_rows(open_table(path))
    labels = _find_labels(table, request)
    if labels.has_header:
        table = require_rows(table.with_header())
    columns = _row_columns(table, labels)
    column_labels = _column_labels(table, columns.numbers) if labels.has_header else None
    copies = _CopiedColumns(columns.numbers, column_labels)
    rows = read_labelled_rows(
        table, columns, label_name="the row's label", scratch=request.scratch, observe=copies.update
    )

    is_square = len(rows.values) == len(columns.numbers)
    if not is_square:
        _refuse_empty_row_or_column(table, labels)
    if request.format not in ("labelled-matrix", "unlabelled-matrix"):
        top_line = (table.header or table.sample[0]).line
        if labels.has_header or not is_square:
            copies.refuse(table.path, top_line)
        refuse_total(rows.labels, table.path, rows.last_line, insist_with="labelled-matrix")
        refuse_total(column_labels, table.path, top_line, insist_with="labelled-matrix")
    return _MatrixShard(rows, column_labels)


def _row_columns(table: Table, labels: MatrixLabels) -> RowColumns:
    """Every column holds scores, unless it holds labels or attributes, or numbers the rows."""
    not_scores = {labels.label_column, *labels.attribute_columns.values()}
    if labels.label_column is not None and table.header and not table.header.cells[0]:
        not_scores.add(0)  # pandas saves its index first, with no name.
    scores = [position for position in range(table.width) if position not in not_scores]
    if not scores:
        raise DperfError(messages.LABELS_ONLY(path=table.path, line=table.sample[0].line))
    return RowColumns(scores, labels.label_column, dict(labels.attribute_columns))


def _column_labels(table: Table, positions: list[int]) -> AnyArray:
    assert table.header
    labels = [table.header.cells[position] for position in positions]
    if "" in labels:
        column = positions[labels.index("")] + 1
        raise DperfError(
            messages.UNLABELLED_COLUMN(path=table.path, line=table.header.line, column=column)
        )
    return np.array(labels, object)


# Finding the labels


def _find_labels(table: Table, request: LoadRequest) -> MatrixLabels:
    if request.format == "unlabelled-matrix":
        return _NO_LABELS
    labels = find_text_columns(table)
    if labels is not None:
        return labels
    if request.format == "labelled-matrix":
        return _BOTH_SIDES
    return _labels_on_edges(table)


def find_text_columns(table: Table) -> MatrixLabels | None:
    """Under a header of ids, find the column that has the same ids, and any attributes."""
    if table.header is None:
        return None
    names = table.header.cells
    # A column of ids or groups has a name such as "site". A reference's label mostly has digits.
    text_columns = {
        position: sample_column(table, position)
        for position, name in enumerate(names)
        if position == 0 or not _DIGIT.search(name)
        if is_word(table.sample[0].cells[position])
    }
    header_ids = {name.casefold() for name in names if name}
    shared_id_counts = {
        position: len(header_ids & {cell.casefold() for cell in cells})
        for position, cells in text_columns.items()
    }
    if not any(shared_id_counts.values()):
        return None
    label_column = max(shared_id_counts, key=shared_id_counts.__getitem__)
    row_labels = text_columns.pop(label_column)

    attribute_columns = {}
    for position, cells in text_columns.items():
        may_be_damaged_scores = names[position] in row_labels or any(map(is_number, cells))
        name = attribute_name(names[position])
        if name and not may_be_damaged_scores:
            attribute_columns[name] = position
    return MatrixLabels(True, label_column, attribute_columns)


def _labels_on_edges(table: Table) -> MatrixLabels:
    """Whether the first row and the first column are labels, by how they differ from the rest.

    corner | top
    -------+------
    side   | inner
    """
    first_row, *body = [table.header, *table.sample] if table.header else table.sample
    corner, *top = first_row.cells
    side = [row.cells[0] for row in body]
    first_column = [corner, *side]
    inner = [cell for row in body for cell in row.cells[1:SAMPLE_COLUMNS]]
    scores_have_fractions = 2 * sum(map(is_fraction, inner)) > sum(map(is_number, inner))

    def stands_out(edge: list[str]) -> bool:
        """Whether it holds words, or varied whole numbers beside scores that have fractions."""
        if is_mostly_words(edge):
            return True
        is_varied = len(set(edge)) >= (3 if len(edge) > 2 else 2)
        return scores_have_fractions and is_varied and _could_be_ids(edge)

    edges_share_ids = _could_be_ids(top) and _could_be_ids(side) and not set(top).isdisjoint(side)
    # An empty corner could also be a failed comparison, if there are others.
    corner_is_no_score = is_word(corner) or (not corner and (all(inner) or _are_distinct(top)))
    if (edges_share_ids and corner_is_no_score) or (table.header and not corner):
        return _BOTH_SIDES
    if table.header or stands_out(top):
        has_side = stands_out(side) or edges_share_ids or find_name(corner, ALL_COLUMN_NAMES)
        return _BOTH_SIDES if has_side else _TOP_ONLY
    if stands_out(first_column):
        return _SIDE_ONLY

    # Only numbers are left. Those that count up are the labels that pandas writes.
    top_count = len(first_row.cells) if counts_up(first_row.cells) else 0
    side_count = len(first_column) if counts_up(first_column) else 0
    if top_count >= _MIN_CERTAIN_COUNT > side_count:
        return _TOP_ONLY
    if side_count >= _MIN_CERTAIN_COUNT > top_count:
        return _SIDE_ONLY
    may_be_numbered = max(top_count, side_count) >= _MIN_DOUBTFUL_COUNT
    if may_be_numbered or (edges_share_ids and _may_list_same_people(corner, top, side)):
        raise DperfError(messages.AMBIGUOUS_LABELS(path=table.path, line=first_row.line))
    return _NO_LABELS


def _may_list_same_people(corner: str, top: list[str], side: list[str]) -> bool:
    """Whether two edges of whole numbers agree more than scores are likely to."""
    shared_count = len(set(top) & set(side))
    if shared_count < 2:
        return False
    one_holds_the_other = _are_distinct(top) and shared_count >= min(len(top), len(set(side)))
    start_alike = top[: len(side)] == side[: len(top)]
    is_ascending = top == sorted(top, key=lambda number: (len(number), number))
    return one_holds_the_other or (start_alike and is_ascending) or not corner


def _could_be_ids(cells: list[str]) -> bool:
    return all(cell and not is_fraction(cell) and not cell.startswith("-") for cell in cells)


def _are_distinct(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells)


# What a spreadsheet's user may have added


class _CopiedColumns:
    """Finds a column that was pasted twice, without keeping the scores.

    It holds groups of columns that have had the same label and the same scores so far. Each batch
    of rows splits them further, and in most files none is left after the first.
    """

    def __init__(self, positions: list[int], labels: AnyArray | None) -> None:
        self._positions = positions
        self._labels = labels
        if labels is None:
            candidates = list(range(len(positions)))
        else:
            candidates = np.flatnonzero(pd.Index(labels).duplicated(keep=False)).tolist()
        self._groups = [candidates]
        self._varied: set[int] = set()  # columns with enough values not to be equal by chance

    def update(self, rows: FloatArray) -> None:
        groups: dict[tuple[int, str | None, bytes], list[int]] = {}
        for group_number, group in enumerate(self._groups):
            for column in group:
                label = None if self._labels is None else self._labels[column]
                key = (group_number, label, rows[:, column].tobytes())
                groups.setdefault(key, []).append(column)
        self._groups = [group for group in groups.values() if len(group) > 1]
        for group in self._groups:
            if len(np.unique(rows[:, group[0]])) >= _MIN_VALUES_OF_A_COPY:
                self._varied.update(group)

    def refuse(self, path: Path, line: int) -> None:
        """Raise an error if, after all rows, two varied columns are still equal."""
        for original, copy, *_ in self._groups:
            if original not in self._varied:
                continue
            fields = {
                "path": path,
                "line": line,
                "first": self._positions[original] + 1,
                "second": self._positions[copy] + 1,
            }
            if self._labels is None:
                raise DperfError(messages.COPIED_UNLABELLED_COLUMN(**fields))
            raise DperfError(messages.COPIED_COLUMN(name=quoted(self._labels[original]), **fields))


def _refuse_empty_row_or_column(table: Table, labels: MatrixLabels) -> None:
    """One with no label may be all failures. To skip it as empty would shift every later mate."""
    if not isinstance(table, TextTable):
        return
    if table.margin and not labels.has_header:
        raise DperfError(messages.EMPTY_FIRST_COLUMN(path=table.path, line=table.sample[0].line))
    if labels.label_column is None:
        only_separators = rb'[ "]*(?:[,;|\t][ "]*){%d,}' % max(1, table.width - 1)
        start = table.header.line if table.header else 1
        line = find_line(table.path, only_separators, start=start)
        if line is not None:
            raise DperfError(messages.EMPTY_ROW(path=table.path, line=line))
