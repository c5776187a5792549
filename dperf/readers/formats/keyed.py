"""What Kaldi's and pyeer's formats share: scores by sample id, joined with a second file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.readers.formats import pairs
from dperf.readers.request import LoadRequest
from dperf.readers.spool import TextSpool
from dperf.scores.ids import Coded
from dperf.tables.cells import is_numeric
from dperf.tables.names import KNOWN, assign
from dperf.tables.table import (
    Table,
    cells_at,
    column_names,
    open_table,
    require_filled,
    require_rows,
    wrong_width,
)
from dperf.tables.text import problem

SIDES = ("probe", "reference")
MAX_ROWS = 100_000_000  # the two files are joined in memory


class Rows(NamedTuple):
    """The pairs of one or more files, with a score or a mark for each."""

    probe: Coded
    reference: Coded
    values: AnyArray
    lines: IntArray
    files: list[tuple[Path, int]]  # each file, and the number of rows up to its end

    @property
    def keys(self) -> IntArray:
        """One integer for each pair of ids."""
        return np.asarray(self.probe.codes.astype(np.int64) << 32 | self.reference.codes)

    def refuse(self, wrong: BoolArray, what: str, remedy: str) -> None:
        if not wrong.any():
            return
        at, more = int(wrong.argmax()), int(wrong.sum()) - 1
        probe, reference = (side.labels[side.codes[at]] for side in (self.probe, self.reference))
        raise problem(
            next(path for path, end in self.files if at < end),
            self.lines[at],
            f"the pair of the reference {reference} and the probe {probe} {what}"
            f"{f', like {more:,} more' if more else ''}. {remedy}",
        )


def open_key(request: LoadRequest) -> Table:
    if request.key is None:
        raise DperfError("Name the file of trials or true pairs with --key (key in Python).")
    return require_rows(open_table(request.key, KNOWN, ids_only=True))


def header_positions(table: Table, roles: list[str]) -> pairs.Positions | None:
    """The columns by name, if the header names them all."""
    at = {name: at for at, name in column_names(table).items()} if table.header else {}
    found = assign(at, roles, {}, table.path)
    return {role: at[found[role]] for role in roles} if len(found) == len(roles) else None


def read_both(
    request: LoadRequest, order: tuple[str, str], key: Table, key_positions: pairs.Positions
) -> tuple[Rows, Rows]:
    """The scores and the key, in which equal ids have equal codes. `order` is of the id columns."""

    def positions(table: Table, _: LoadRequest) -> pairs.Positions:
        if request.chosen_columns or header_positions(table, list(SIDES)):
            return pairs.named_positions(table, request)
        if table.width != 3:
            raise wrong_width(table, f"{order[0]} {order[1]} score")
        if is_numeric(cells_at(table, 0)) and not is_numeric(cells_at(table, 2)):
            return {"score": 0, order[0]: 1, order[1]: 2}
        return {order[0]: 0, order[1]: 1, "score": 2}

    spools = [TextSpool(None) for _ in SIDES]
    scores = _read(list(pairs.tables(request, positions)), spools)
    return scores, _read([(key, key_positions)], spools)


def _read(shards: list[tuple[Table, pairs.Positions]], spools: list[TextSpool]) -> Rows:
    values, lines, files, rows = [], [], [], 0
    for table, at in shards:
        numbers = [at["score"]] if "score" in at else []
        marked = [at["mated"]] if "mated" in at and not numbers else []
        for batch in table.batches([at["probe"], at["reference"], *marked], numbers):
            if (rows := rows + len(batch.lines)) > MAX_ROWS:
                raise DperfError(
                    f"{table.path} goes past the limit of {MAX_ROWS:,} rows for scores with a "
                    "key. Join them into one table of pairs, which dperf import streams."
                )
            for index, spool in enumerate(spools):
                require_filled(table, batch, index, f"the {SIDES[index]}")
                spool.add(batch.texts[index])
            values.append(pairs.marks(table, batch, 2) if marked else batch.numbers.ravel())
            lines.append(np.asarray(batch.lines))
        files.append((table.path, rows))
    probe, reference = (spool.finish() for spool in spools)
    return Rows(probe, reference, np.concatenate(values), np.concatenate(lines), files)
