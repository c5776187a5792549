"""What a spreadsheet's user adds to a matrix, and which would otherwise pass for more people."""

from typing import Any

import numpy as np
import pandas as pd

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.tables.cells import is_total
from dperf.tables.table import Table
from dperf.tables.text import first_line_like, problem, quoted
from dperf.tables.text_table import TextTable

FEWEST_VALUES_OF_A_COPY = 3  # columns with fewer different scores may agree by chance


class Copies:
    """Columns that have had the same label and the same scores so far."""

    def __init__(self, labels: AnyArray | None) -> None:
        self._labels = labels
        self._groups: list[list[int]] | None = None
        self._varied: set[int] = set()
        if labels is not None:
            self._groups = [np.flatnonzero(pd.Index(labels).duplicated(keep=False)).tolist()]

    def narrow(self, rows: FloatArray) -> None:
        groups: dict[Any, list[int]] = {}
        before = [list(range(rows.shape[1]))] if self._groups is None else self._groups
        for number, group in enumerate(before):
            for at in group:
                label = None if self._labels is None else self._labels[at]
                groups.setdefault((number, label, rows[:, at].tobytes()), []).append(at)
        self._groups = [group for group in groups.values() if len(group) > 1]
        for group in self._groups:
            if len(np.unique(rows[:, group[0]])) >= FEWEST_VALUES_OF_A_COPY:
                self._varied.update(group)

    def refuse(self, table: Table, positions: list[int]) -> None:
        for first, second, *_ in self._groups or []:
            if first in self._varied:
                name = "a column" if self._labels is None else quoted(self._labels[first])
                raise problem(
                    table.path,
                    (table.header or table.rows[0]).line,
                    f"{name} occurs twice with the same scores, as columns {positions[first] + 1} "
                    f"and {positions[second] + 1}. Remove one, or if both are meant, pass "
                    f"--format {'un' * (self._labels is None)}labelled-matrix.",
                )


def refuse_totals(
    table: Table, probes: Any, references: Any, lines: IntArray, format: str = "labelled-matrix"
) -> None:
    """Refuse a last row or column that is labelled as a sum or a mean."""
    for labels, line in ((probes, lines[-1]), (references, (table.header or table.rows[0]).line)):
        if labels is not None and is_total(labels[-1]):
            raise problem(
                table.path,
                line,
                f"{quoted(labels[-1])} does not look like a subject. Remove it, or if it is one, "
                f"pass --format {format}.",
            )


def refuse_blanks(table: Table, *, row_labels: bool, column_labels: bool) -> None:
    """Without labels, to skip a row or column of failures as empty would shift the later mates."""
    if not isinstance(table, TextTable):
        return
    mend = "Write nan in it if its comparisons failed, and otherwise delete it."
    if table.margin and not column_labels:
        raise problem(table.path, table.rows[0].line, f"the first column is empty. {mend}")
    blank = rb'[ "]*(?:[,;|\t][ "]*){%d,}' % max(1, table.width - 1)
    start = table.header.line if table.header else 1
    if not row_labels and (line := first_line_like(table.path, blank, start)):
        raise problem(table.path, line, f"the row is empty. {mend}")
