"""A list of genuine scores and a list of impostor scores, each as a table or as .npy."""

from pathlib import Path

import dask.array as da
import numpy as np
import xarray as xr

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.messages.containers import LISTS_WITH_SUBJECTS
from dperf.readers.npy import is_npy, open_npy, read_npy
from dperf.readers.request import LoadRequest
from dperf.readers.spool import NumpyOrDask, Spool, concatenate
from dperf.scores.ids import MAX_PAIRS
from dperf.scores.model import from_coded_pairs, from_trials, numbers
from dperf.tables.array_names import LIST_NAMES
from dperf.tables.cells import counts_up, is_fraction, is_numeric
from dperf.tables.interface import (
    SAMPLE_COLUMNS,
    Table,
    as_strings,
    column_positions,
    require_rows,
    sample_column,
    wrong_width_error,
)
from dperf.tables.lines import find_line
from dperf.tables.reading import Reading
from dperf.tables.roles import assign_roles, columns_named_for
from dperf.tables.table import open_table
from dperf.tables.text import TextTable
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, LOG_SUBJECT_NAMES, SUBJECT_ROLES, find_name

_MIN_SCORES_TO_DOUBT_A_ZERO = 10


def read(request: LoadRequest) -> xr.Dataset:
    """Read the format "lists", or "pyeer-histogram", whose impostor scores are counted."""
    if request.impostors is None:
        return _read_two_columns(request)
    genuine = read_lists(request.paths, request)
    impostors = _read_list(request.impostors, request)
    if request.format == "pyeer-histogram":
        impostors = _from_histogram(np.asarray(impostors), request.impostors)
    roles = {"genuine scores": "this file", "impostor scores": "the other"}
    return Reading(roles=roles).attach(to_scores(genuine, impostors, request))


def find_two_lists(table: Table) -> dict[str, int] | None:
    """The positions of columns such as Genuine and Impostor, if they hold the scores."""
    if table.header is None:
        return None
    names = table.header.cells[:SAMPLE_COLUMNS]
    if columns_named_for("score", names):  # Then they say which pairs are mated.
        return None
    positions = {}
    for role, usual_names in LIST_NAMES.items():
        found = [position for position, name in enumerate(names) if find_name(name, usual_names)]
        if len(found) != 1:
            return None
        positions[role] = found[0]
    return positions


def _read_two_columns(request: LoadRequest) -> xr.Dataset:
    """Both lists from one table, in which the shorter one ends in empty cells."""
    path = request.paths[0]
    table = None if is_npy(path) else require_rows(open_table(path, ALL_COLUMN_NAMES))
    positions = table and find_two_lists(table)
    if not (table and table.header and positions):
        raise DperfError(messages.NO_IMPOSTOR_LIST(path=path))
    path = request.only_path()
    roles = {role: table.header.cells[position] for role, position in positions.items()}
    unused = [name for name in table.header.cells if name and name not in roles.values()]
    for role in SUBJECT_ROLES:
        for name in unused:
            if find_name(name, LOG_SUBJECT_NAMES[role]):
                raise DperfError(LISTS_WITH_SUBJECTS(path=path, name=name))

    values = {}
    is_written = {}
    for role, position in positions.items():
        values[role] = concatenate([batch.numbers[:, 0] for batch in table.batches([], [position])])
        cells = [as_strings(batch.texts[0]) for batch in table.batches([position], [])]
        is_written[role] = np.concatenate(cells) != ""
    # Where a row holds one score or the other, no empty cell is a failure.
    takes_turns = not (is_written["genuine"] & is_written["impostors"]).any()
    for role, written in is_written.items():
        is_in_list = np.logical_or.accumulate(written[::-1])[::-1]
        values[role] = values[role][written if takes_turns else is_in_list]
    scores = to_scores(values["genuine"], values["impostors"], request)
    return Reading(roles=roles, unused=unused).attach(scores)


def read_lists(paths: list[Path], request: LoadRequest) -> NumpyOrDask:
    """The scores of several lists, end to end."""
    return concatenate([numbers(_read_list(path, request), str(path), ndim=1) for path in paths])


def is_bare_list(path: Path) -> bool:
    """Whether a file holds one column of scores, and nothing else."""
    if is_npy(path):
        return open_npy(path).shape[1:] in ((), (1,))
    return open_table(path, ALL_COLUMN_NAMES).width == 1


def _from_histogram(counts: AnyArray, path: Path) -> AnyArray:
    """The scores that pyeer's histogram counts: line k has the number that equal k."""
    if counts.ndim != 1 or not ((counts >= 0) & (counts % 1 == 0)).all():
        raise DperfError(messages.NOT_A_HISTOGRAM(path=path))
    total = int(counts.sum())
    if total > MAX_PAIRS:
        raise DperfError(messages.HISTOGRAM_TOO_LARGE(path=path, count=total, limit=MAX_PAIRS))
    return np.repeat(np.arange(len(counts), dtype=float), counts.astype(np.int64))


def to_scores(genuine: NumpyOrDask, impostors: NumpyOrDask, request: LoadRequest) -> xr.Dataset:
    """Trials if there is a row of impostors for each genuine score, and otherwise plain pairs."""
    if impostors.ndim == 2:
        if request.same_samples:
            raise DperfError(messages.ONE_SET_OF_TRIALS())
        return from_trials(
            genuine, impostors, polarity=request.polarity, failed_value=request.failed_value
        )
    genuine = numbers(genuine, "genuine", ndim=1)
    impostors = numbers(impostors, "impostors", ndim=1)
    scores = concatenate([genuine, impostors])
    if isinstance(scores, da.Array):
        mated = da.arange(len(scores), chunks=scores.chunks) < len(genuine)
    else:
        mated = np.repeat([True, False], [len(genuine), len(impostors)])
    return from_coded_pairs(scores, {}, mated=mated, shards=request.shards, **request.declared)


def _read_list(path: Path, request: LoadRequest) -> NumpyOrDask:
    if is_npy(path):
        values = read_npy(path, request)
        is_one_column = values.shape[1:] == (1,)
        return values[:, 0] if is_one_column else values
    table = require_rows(open_table(path, [*ALL_COLUMN_NAMES, *request.chosen_columns.values()]))
    if table.width == 1 and isinstance(table, TextTable):
        _refuse_zero_that_may_be_a_header(table, request)
        _refuse_empty_quotes(table)
    scores = Spool(request.scratch)
    for batch in table.batches([], _score_positions(table, request)):
        scores.add(batch.numbers.ravel())
    return scores.finish()


def _refuse_zero_that_may_be_a_header(table: Table, request: LoadRequest) -> None:
    """pandas heads a column that has no name with "0", which would be read as one more score."""
    first, *later = sample_column(table, 0)
    if first != "0" or table.header or request.format or len(later) < _MIN_SCORES_TO_DOUBT_A_ZERO:
        return
    is_only_genuine_zero = table.path in request.paths and "0" not in later
    is_only_whole_number = all(map(is_fraction, later))
    if is_only_genuine_zero or is_only_whole_number:
        raise DperfError(messages.ZERO_OR_HEADER(path=table.path, line=table.sample[0].line))


def _refuse_empty_quotes(table: Table) -> None:
    """pandas writes NaN in a lone column as "", which would be skipped as an empty row."""
    line = find_line(table.path, b'""')
    if line is not None:
        raise DperfError(messages.EMPTY_OR_FAILED(path=table.path, line=line))


def _score_positions(table: Table, request: LoadRequest) -> list[int]:
    """The column of scores, or all columns if the list is written along one line."""
    if table.header or request.score_column:
        positions = column_positions(table)
        roles = assign_roles(positions, ["score"], request.chosen_columns, table.path)
        if "score" in roles:
            return [positions[roles["score"]]]
    numeric = [
        position for position in range(table.width) if is_numeric(sample_column(table, position))
    ]
    if len(table.sample) == 1 and len(numeric) == table.width:
        return numeric
    first_is_unnamed = table.header is not None and not table.header.cells[0]
    first_is_index = first_is_unnamed or counts_up(sample_column(table, 0))
    if len(numeric) > 1 and first_is_index and 0 in numeric:
        numeric.remove(0)
    if len(numeric) > 1:
        raise wrong_width_error(table, "one score a line")
    # With no column of numbers, reading the last one reports the cell that is wrong.
    return numeric or [table.width - 1]
