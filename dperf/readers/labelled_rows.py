"""Tables whose rows are a label and many numbers, as score matrices and embeddings are."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dperf._typing import AnyArray, FloatArray
from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.messages.tables import quoted
from dperf.readers.formats import Format
from dperf.readers.spool import NumpyOrDask, Spool, concatenate
from dperf.tables.interface import Table, as_strings, require_filled
from dperf.tables.vocabulary import is_total


class RowColumns(NamedTuple):
    """The positions of a table's columns, by what they hold."""

    numbers: list[int]
    label: int | None
    attributes: dict[str, int]


class LabelledRows(NamedTuple):
    """Rows of numbers, with a label and attributes for each row where they are known."""

    values: NumpyOrDask
    labels: AnyArray | None
    attributes: Mapping[str, AnyArray]
    last_line: int = 0  # where the last row is, if the rows come from a table
    sources: Mapping[str, str] = {}  # the name of the column that has each role


def read_labelled_rows(
    table: Table,
    columns: RowColumns,
    *,
    label_name: str,
    scratch: Path | None,
    observe: Callable[[FloatArray], None] | None = None,
) -> LabelledRows:
    """Read all rows of a table.

    Args:
        table: The table, which has rows.
        columns: What to read.
        label_name: What a message calls the label, which no row may lack.
        scratch: The folder for the numbers, or None to keep them in memory.
        observe: Is shown the numbers of each batch as it is read.
    """
    text_positions = list(columns.attributes.values())
    if columns.label is not None:
        text_positions.append(columns.label)
    values = Spool(scratch)
    text_parts: list[list[AnyArray]] = [[] for _ in text_positions]
    last_line = 0
    for batch in table.batches(text_positions, columns.numbers):
        values.add(batch.numbers)
        if observe is not None:
            observe(batch.numbers)
        if columns.label is not None:
            require_filled(table, batch, batch.texts[-1], label_name)
        for parts, column in zip(text_parts, batch.texts, strict=True):
            parts.append(as_strings(column))
        last_line = int(batch.lines[-1])
    texts = [np.concatenate(parts) for parts in text_parts]
    labels = None if columns.label is None else texts.pop()
    attributes = dict(zip(columns.attributes, texts, strict=True))
    return LabelledRows(values.finish(), labels, attributes, last_line)


def join_shards(shards: Sequence[LabelledRows]) -> LabelledRows:
    """The rows of all shards, end to end, with the attributes that every shard has."""
    first = shards[0]
    values = concatenate([shard.values for shard in shards])
    labels = None if first.labels is None else concatenate([shard.labels for shard in shards])
    attributes = {
        name: np.concatenate([shard.attributes[name] for shard in shards])
        for name in first.attributes
        if all(name in shard.attributes for shard in shards)
    }
    return LabelledRows(values, labels, attributes)


def refuse_total(labels: AnyArray | None, path: Path, line: int, *, insist_with: Format) -> None:
    """Refuse a last label such as "Total": a spreadsheet's sums would count as one more person.

    `insist_with` is the format that a user can state if it really is a person.
    """
    if labels is not None and is_total(labels[-1]):
        label = quoted(labels[-1])
        raise DperfError(
            messages.TOTAL_AS_SUBJECT(path=path, line=line, label=label, format=insist_with)
        )
