"""Score matrices, with or without labels: text, Parquet and .npy. Rows are probes."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.readers import metadata as subjects
from dperf.readers import vectors
from dperf.readers.formats.matrix_checks import Copies, refuse_blanks, refuse_totals
from dperf.readers.formats.matrix_labels import find_labels, text_columns
from dperf.readers.formats.npy import is_npy, read_npy
from dperf.readers.request import LoadRequest
from dperf.readers.spool import Spool, stacked
from dperf.scores.model import from_matrix, numbers
from dperf.tables.cells import counts_up
from dperf.tables.names import joined_attributes
from dperf.tables.table import Table, open_table, require_filled, require_rows, strings
from dperf.tables.text import problem

STATED_LABELS = {"labelled-matrix": (True, True), "unlabelled-matrix": (False, False)}


class _Shard(NamedTuple):
    values: Any
    probes: Any
    references: Any
    attributes: dict[str, AnyArray]


def read(request: LoadRequest) -> xr.Dataset:
    first, *others = (_read_shard(path, request) for path in request.paths)
    shards = [first]
    if first.probes is None:
        request.require_numeric_order()
    for path, shard in zip(request.paths[1:], others, strict=True):
        shards.append(_aligned(shard, first, f"{path} and {request.paths[0]}"))
    values, references = stacked([shard.values for shard in shards]), first.references
    probes = None if first.probes is None else stacked([shard.probes for shard in shards])
    if probes is not None and references is not None:
        references = _in_case_of(probes, references)
    elif (probes is not None or references is not None) and request.probe_subjects is None:
        probes = references = _labels_for_both(probes, references, values.shape, request)
    attributes = joined_attributes([shard.attributes for shard in shards])
    return build(values, probes, references, request, attributes=attributes)


def build(
    values: Any, probes: Any, references: Any, request: LoadRequest, **more: Any
) -> xr.Dataset:
    """Scores from a matrix and its labels, which are subjects unless a pattern finds those."""
    samples = request.subject_pattern is not None and probes is not None and references is not None
    if samples and request.same_samples and (order := _order(references, probes)) is not None:
        values, references = values[:, order], probes
    rows, columns = subjects.of_sides(request, probes, references)
    if more.get("compared") is None and values.dtype.kind in "iuf":
        vectors.refuse_chance(values, rows, columns, request)
    try:
        scores = from_matrix(values, rows, columns, **request.declared, **more)
    except DperfError as error:
        if not vectors.could_be(values.shape, rows, columns, request):
            raise
        raise DperfError(f"{error} {vectors.remedy(has_subjects=rows is not None)}") from error
    if samples and pd.Index(probes).is_unique and len(probes) == scores.sizes["probe"]:
        named = {"probe": probes, "reference": references}
        return scores.assign_coords(named) if pd.Index(references).is_unique else scores
    return scores


def _read_shard(path: Path, request: LoadRequest) -> _Shard:
    if is_npy(path):
        return _Shard(numbers(read_npy(path, request), str(path), ndim=2), None, None, {})
    table, texts, top = _laid_out(require_rows(open_table(path)), request)
    row_numbers = {0} if texts.get("probe") and top and not _column_name(table, 0) else set()
    columns = sorted(set(range(table.width)) - set(texts.values()) - row_numbers)
    if not columns:
        raise problem(path, table.rows[0].line, "there is a label but no score.")
    references = _column_labels(table, columns) if top else None
    values, copies = Spool(request.scratch), Copies(references)
    parts: dict[str, list[AnyArray]] = {name: [] for name in texts}
    lines = []
    for batch in table.batches(list(texts.values()), columns):
        values.add(batch.numbers)
        copies.narrow(batch.numbers)
        lines.append(np.asarray(batch.lines))
        if texts:
            require_filled(table, batch, 0, "the row's label")
        for name, column in zip(texts, batch.texts, strict=True):
            parts[name].append(strings(column))
    found = {name: np.concatenate(part) for name, part in parts.items()}
    shard = _Shard(values.finish(), found.pop("probe", None), references, found)
    if len(shard.values) != len(columns):
        refuse_blanks(table, row_labels=bool(texts), column_labels=top)
    if request.format not in STATED_LABELS:
        if top or len(shard.values) != len(columns):
            copies.refuse(table, columns)
        refuse_totals(table, shard.probes, references, np.concatenate(lines))
    return shard


def _laid_out(table: Table, request: LoadRequest) -> tuple[Table, dict[str, int], bool]:
    """The table with any labels as its header, its text columns, and whether it has a header."""
    if request.format != "unlabelled-matrix" and (found := text_columns(table)):
        return table, {"probe": found[0], **found[1]}, True
    top, side = STATED_LABELS.get(request.format or "") or find_labels(table)
    return require_rows(table.headed()) if top else table, {"probe": 0} if side else {}, top


def _column_name(table: Table, at: int) -> str:
    return table.header.cells[at] if table.header else ""


def _column_labels(table: Table, columns: list[int]) -> AnyArray:
    assert table.header
    labels = [_column_name(table, at) for at in columns]
    if "" in labels:
        at = columns[labels.index("")] + 1
        raise problem(table.path, table.header.line, f"column {at} has no label.")
    return np.array(labels, object)


def _in_case_of(probes: AnyArray, references: AnyArray) -> AnyArray:
    """The column labels spelled as the rows are, if the header's letter case was changed."""
    rows = set(probes)
    spelling = {label.casefold(): label for label in rows}
    if len(spelling) < len(rows) or not rows.isdisjoint(references):
        return references
    return np.array([spelling.get(label.casefold(), label) for label in references], object)


def _order(labels: AnyArray, wanted: AnyArray) -> AnyArray | None:
    """The positions that put `labels` in the order of `wanted`, if there is just one way."""
    index = pd.Index(labels)
    if len(labels) != len(wanted) or not index.is_unique or set(labels) != set(wanted):
        return None
    return index.get_indexer(pd.Index(wanted))


def _aligned(shard: _Shard, first: _Shard, names: str) -> _Shard:
    ours, theirs = shard.references, first.references
    alike = shard.values.shape[1] == first.values.shape[1]
    if alike and (shard.probes is None) == (first.probes is None):
        if np.array_equal(np.asarray(ours), np.asarray(theirs)):
            return shard
        if ours is not None and theirs is not None and (order := _order(ours, theirs)) is not None:
            return shard._replace(values=shard.values[:, order])
    raise DperfError(f"{names} have different columns. Shards are blocks of rows of one matrix.")


def _labels_for_both(
    probes: Any, references: Any, shape: tuple[int, int], request: LoadRequest
) -> Any:
    """Labels on one side of a square matrix serve for the other as well."""
    labels = references if probes is None else probes
    if counts_up(labels.tolist()) and shape[0] <= shape[1]:
        return None
    if shape[0] == shape[1]:
        return labels
    raise DperfError(
        f"{request.paths[0]} reads as a {shape[0]:,} x {shape[1]:,} matrix with no labels for its "
        f"{'rows' if probes is None else 'columns'}, so the mates are unknown. Add them. For a "
        "table of pairs, name its columns with --column. "
        + vectors.remedy(has_subjects=probes is not None)
    )
