"""A list of genuine scores and a list of impostor scores, as text or .npy."""

from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from dperf.errors import DperfError
from dperf.readers.formats.npy import is_npy, read_npy
from dperf.readers.request import LoadRequest
from dperf.readers.spool import Spool, stacked
from dperf.scores.model import from_coded_pairs, from_trials, numbers
from dperf.tables.cells import counts_up, is_fraction, is_numeric
from dperf.tables.names import KNOWN, assign
from dperf.tables.table import Table, cells_at, column_names, open_table, require_rows, wrong_width
from dperf.tables.text import first_line_like, problem
from dperf.tables.text_table import TextTable


def read(request: LoadRequest) -> xr.Dataset:
    if request.impostors is None:
        raise DperfError(
            f"{request.paths[0]} is one list of scores. If they are the genuine ones, name the "
            "others with --impostors (impostors in Python)."
        )
    genuine = [numbers(_read(path, request), str(path), ndim=1) for path in request.paths]
    return from_arrays(stacked(genuine), _read(request.impostors, request), request)


def from_arrays(genuine: Any, impostors: Any, request: LoadRequest) -> xr.Dataset:
    """Trials if there is a row of impostors for each genuine score, and otherwise plain pairs."""
    if impostors.ndim == 2:
        declared = {"polarity": request.polarity, "failed_value": request.failed_value}
        return from_trials(genuine, impostors, **declared)  # type: ignore[arg-type]
    score = stacked([numbers(genuine, "genuine", ndim=1), numbers(impostors, "impostors", ndim=1)])
    if isinstance(score, da.Array):
        mated = da.arange(len(score), chunks=score.chunks) < len(genuine)
    else:
        mated = np.repeat([True, False], [len(genuine), len(impostors)])
    return from_coded_pairs(score, {}, mated=mated, **request.declared)


def _read(path: Path, request: LoadRequest) -> Any:
    if is_npy(path):
        values = read_npy(path, request)
        return values[:, 0] if values.shape[1:] == (1,) else values
    table = require_rows(open_table(path, [*KNOWN, *request.chosen_columns.values()]))
    if table.width == 1 and isinstance(table, TextTable):
        _refuse_doubtful_lines(table, request)
    scores = Spool(request.scratch)
    for batch in table.batches([], _score_columns(table, request)):
        scores.add(batch.numbers.ravel())
    return scores.finish()


def _refuse_doubtful_lines(table: TextTable, request: LoadRequest) -> None:
    first, *later = cells_at(table, 0)
    if first == "0" and not table.header and not request.format and len(later) > 9:
        among_genuine = table.path in request.paths and "0" not in later
        if among_genuine or all(map(is_fraction, later)):
            raise problem(
                table.path,
                table.rows[0].line,
                "0 may be a score, or the header that pandas writes. Remove the line, or pass "
                "--format lists to keep it as a score.",
            )
    if line := first_line_like(table.path, b'""', 1):
        raise problem(
            table.path,
            line,
            '"" may be an empty row, or a failed comparison as pandas writes it. Delete the line, '
            "or write nan.",
        )


def _score_columns(table: Table, request: LoadRequest) -> list[int]:
    if table.header or request.score_column:
        at = {name: at for at, name in column_names(table).items()}
        if name := assign(at, ["score"], request.chosen_columns, table.path).get("score"):
            return [at[name]]
    numeric = [at for at in range(table.width) if is_numeric(cells_at(table, at))]
    if len(table.rows) == 1 and len(numeric) == table.width:
        return numeric
    index = counts_up(cells_at(table, 0)) or (table.header and not table.header.cells[0])
    if len(numeric) > 1 and index and 0 in numeric:
        numeric.remove(0)
    if len(numeric) > 1:
        raise wrong_width(table, "one score a line")
    return numeric or [table.width - 1]
