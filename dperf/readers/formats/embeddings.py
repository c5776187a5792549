"""Embeddings, one to a row: .npy files, and tables with a column of subjects."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from dperf.errors import DperfError
from dperf.readers import metadata as subjects
from dperf.readers.formats.matrix_checks import refuse_totals
from dperf.readers.formats.npy import is_npy, read_npy
from dperf.readers.request import LoadRequest
from dperf.readers.spool import Spool, stacked
from dperf.scores.embeddings import from_embeddings
from dperf.scores.model import numbers
from dperf.tables.cells import counts_up, is_fraction, is_number, is_numeric
from dperf.tables.names import KNOWN, assign, attribute_name, joined_attributes, listed
from dperf.tables.table import (
    Table,
    cells_at,
    column_names,
    open_table,
    require_filled,
    require_rows,
    strings,
)
from dperf.tables.text import problem


class Side(NamedTuple):
    vectors: Any
    ids: Any
    attributes: dict[str, Any]


def read(request: LoadRequest) -> xr.Dataset:
    shards = [_read(path, request) for path in request.paths]
    if len({(s.vectors.shape[1], s.ids is None) for s in shards}) > 1:
        raise DperfError(f"The shards {listed(map(str, request.paths))} differ in their columns.")
    if shards[0].ids is None:
        request.require_numeric_order()
    probes = Side(
        stacked([shard.vectors for shard in shards]),
        None if shards[0].ids is None else stacked([shard.ids for shard in shards]),
        joined_attributes([shard.attributes for shard in shards]),
    )
    return from_sides(probes, None, request)


def from_sides(probes: Side, references: Side | None, request: LoadRequest) -> xr.Dataset:
    check_declared(request, request.polarity)
    if request.references is not None:
        references = _read(request.references, request)
    return from_embeddings(
        probes.vectors,
        references and references.vectors,
        *subjects.of_sides(request, probes.ids, references and references.ids),
        metric=request.metric or "cosine",
        same_samples=request.same_samples,
        polarity=request.polarity,
        attributes=probes.attributes,
    )


def check_declared(request: LoadRequest, polarity: str | None) -> None:
    """Refuse what cannot be declared of scores that come from vectors."""
    if request.failed_value is not None:
        raise DperfError("Embeddings have no failed value. Fill a failed sample's vector with NaN.")
    if request.polarity not in (None, polarity):
        raise DperfError(f"The metric of these embeddings gives a {polarity}.")


def _read(path: Path, request: LoadRequest) -> Side:
    if is_npy(path):
        return Side(numbers(read_npy(path, request), str(path), ndim=2), None, {})
    table = require_rows(open_table(path, [*KNOWN, *request.columns.values()]))
    numbered = [cell for cell in table.rows[0].cells if is_number(cell)]
    if not table.header and len(numbered) > 2 and counts_up(numbered):  # as pandas names columns
        table = require_rows(table.headed())
    texts, features = (_named_columns if table.header else _plain_columns)(table, request)
    if not features:
        raise DperfError(f"{path} has no columns of numbers to be the vectors.")
    vectors = Spool(request.scratch)
    parts: dict[str, list[Any]] = {name: [] for name in texts}
    lines = []
    for batch in table.batches(list(texts.values()), features):
        vectors.add(batch.numbers)
        lines.append(np.asarray(batch.lines))
        for index, name in enumerate(texts):
            if name == "subject":
                require_filled(table, batch, index, "the subject")
            parts[name].append(strings(batch.texts[index]))
    columns = {name: np.concatenate(values) for name, values in parts.items()}
    if request.format != "embeddings":
        refuse_totals(table, columns.get("subject"), None, np.concatenate(lines), "embeddings")
    return Side(vectors.finish(), columns.pop("subject", None), columns)


def _named_columns(table: Table, request: LoadRequest) -> tuple[dict[str, int], list[int]]:
    """The vector is the columns that are numbered alike, such as e0, e1, e2, and not `age`."""
    at = {name: at for at, name in column_names(table).items()}
    roles = assign(
        at, ["subject", "probe_subject", "reference_subject"], request.columns, table.path
    )
    subject = next(iter(roles.values()), None)
    others = {name: position for name, position in at.items() if name != subject}
    stems = {n: re.sub(r"\d+", "0", n) for n in others if is_numeric(cells_at(table, at[n]))}
    stem, count = Counter(stems.values()).most_common(1)[0] if stems else ("", 0)
    features = [at[name] for name in stems if count == 1 or stems[name] == stem]
    texts = {
        name: position
        for own, position in others.items()
        if position not in features and (name := attribute_name(own))
    }
    if subject is not None:
        return {**texts, "subject": at[subject]}, features
    if 0 not in at.values():  # an index, as pandas saves it
        return {**texts, "subject": 0}, features
    if texts and request.probe_subjects is None:
        raise DperfError(
            f"Name the column of subjects in {table.path} with --column subject=NAME: "
            f"{listed(texts)}."
        )
    return texts, features


def _plain_columns(table: Table, request: LoadRequest) -> tuple[dict[str, int], list[int]]:
    """With no header, the first column holds the subjects, unless it has fractions."""
    first = cells_at(table, 0)
    whole = is_numeric(first) and not any(is_fraction(c) for row in table.rows for c in row.cells)
    if any(map(is_fraction, first)) or (whole and request.probe_subjects):
        return {}, list(range(table.width))
    if whole:
        raise problem(
            table.path,
            table.rows[0].line,
            "the first column could hold subjects or be part of the vectors. Add a header, such "
            "as subject,e0,e1 or e0,e1,e2.",
        )
    return {"subject": 0}, list(range(1, table.width))
