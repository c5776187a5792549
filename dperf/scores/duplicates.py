"""Refuses a table of pairs or a matrix whose rows were copied, which would narrow every interval.

A copy has the ids, the instances and the score of another row. Its other columns may differ, as
they do after a join. A long table is judged by all the rows of some of its probes.

In a matrix, a copy has the person and the scores of another row. Some people's rows are compared,
in some of the columns.
"""

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf._codes import numbered_together
from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.scores import ids
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.rowwise import by_pieces
from dperf.tables.duplicates import all_are_copied, some_are_copied

PENDING = "may_have_copies"  # the attribute of scores that await this check, as lazy ones do
_ROWS_TO_EXAMINE = 10_000  # of each class

_MATRIX_ROWS_TO_EXAMINE = 512
_MATRIX_COLUMNS_TO_EXAMINE = 256
# Real collections hold a few identical images.
_TOLERATED_SHARE = 0.05
_TOLERATED_COPIES = 2
# Two rows do not agree by chance if they have this many different scores, or this many scores
# on each side of some value.
_MANY_LEVELS = 12
_MANY_SCORES = 50


def refuse_copied_rows(scores: xr.Dataset) -> None:
    """Refuse scores in the `pairs` or `matrix` layout in which many rows occur more than once."""
    if scores.attrs["layout"] == "matrix":
        _refuse_copied_probes(scores)
    else:
        _refuse_copied_pairs(scores)


def _refuse_copied_probes(scores: xr.Dataset) -> None:
    person = np.asarray(ids.column(scores, "probe_subject").codes)
    rows = _rows_of_some_people(person, is_lazy=isinstance(scores["score"].data, da.Array))
    if len(np.unique(person[rows])) == len(rows):
        return
    step = (scores.sizes["reference"] - 1) // _MATRIX_COLUMNS_TO_EXAMINE + 1
    part = {"probe": rows, "reference": slice(None, None, step)}
    values = scores.variables["score"].isel(part).values
    if "compared" in scores:
        values = np.where(scores.variables["compared"].isel(part).values, values, np.nan)

    contents, _ = pd.factorize(np.array([each.tobytes() for each in values], object))
    row = numbered_together([person[rows], contents])
    is_copy = pd.Series(row).duplicated().to_numpy() & _is_varied(values)
    copies = int(is_copy.sum())
    if copies > max(_TOLERATED_COPIES, _TOLERATED_SHARE * len(rows)):
        copy = int(is_copy.argmax())
        original = int((row == row[copy]).argmax())
        raise DperfError(
            messages.COPIED_MATRIX_ROWS(
                copies=copies, rows=len(rows), copy=rows[copy] + 1, of=rows[original] + 1
            )
        )


def _rows_of_some_people(person: IntArray, *, is_lazy: bool) -> IntArray:
    """All rows of evenly spaced people. Of lazy scores the first people's, to read few chunks."""
    step = (len(person) - 1) // _MATRIX_ROWS_TO_EXAMINE + 1
    if is_lazy:
        return np.flatnonzero(person <= person.max() // step)
    return np.flatnonzero(person % step == 0)


def _is_varied(values: FloatArray) -> BoolArray:
    """Whether each row varies too much to equal another by chance, as rows of failures do not."""
    ascending = np.sort(values, axis=1)
    rises = ascending[:, 1:] > ascending[:, :-1]
    below = np.arange(1, values.shape[1])
    above = np.count_nonzero(~np.isnan(values), axis=1, keepdims=True) - below
    has_many_levels = rises.sum(axis=1) + 1 >= _MANY_LEVELS
    has_even_split = (rises & (np.minimum(below, above) >= _MANY_SCORES)).any(axis=1)
    return np.asarray(has_many_levels | has_even_split)


def _refuse_copied_pairs(scores: xr.Dataset) -> None:
    id_names = [name for name in ids.ID_COLUMNS if ids.has_column(scores, name)]
    is_chosen = _of_some_ids(scores, id_names[0]) if id_names else _of_top_scores(scores)
    if "set_aside" in scores:
        is_chosen = is_chosen & (scores["set_aside"].data == 0)
    instances = [n for n in ("probe_instance", "reference_instance") if ids.has_column(scores, n)]
    columns = [scores["score"].data, scores["mated"].data]
    columns += [ids.column(scores, name).codes for name in (*id_names, *instances)]
    rows = np.flatnonzero(np.asarray(is_chosen))
    chosen = da.compute(*(each[rows] for each in columns))
    has_score = ~np.isnan(chosen[0])
    if not has_score.any():
        return

    values, mated, *keys = (each[has_score] for each in chosen)
    pair = numbered_together([mated.astype(np.int8), *keys])
    if pair.max() + 1 == len(pair):
        return
    score, _ = pd.factorize(values)
    in_a_class = (some_are_copied(pair[each], score[each]) for each in (mated, ~mated))
    if all_are_copied(pair, score) or any(in_a_class):
        row = numbered_together([pair, score])
        is_copy = pd.Series(row).duplicated().to_numpy()
        copy = int(is_copy.argmax())
        original = int((row == row[copy]).argmax())
        numbers = rows[has_score] + 1
        raise DperfError(
            messages.COPIED_ROWS(
                copies=int(is_copy.sum()), rows=len(row), copy=numbers[copy], of=numbers[original]
            )
        )


def _of_some_ids(scores: xr.Dataset, name: str) -> NumpyOrDask:
    """Whether each row is of one of some evenly spaced ids. Mated rows, being fewer, need more."""
    codes = ids.column(scores, name).codes
    mated = scores["mated"].data
    mated_rows = int(np.count_nonzero(mated))
    mated_step = mated_rows // _ROWS_TO_EXAMINE + 1
    step = (len(mated) - mated_rows) // _ROWS_TO_EXAMINE + 1

    def is_chosen(codes: IntArray, mated: BoolArray) -> BoolArray:
        chosen: BoolArray = codes // step * step == codes  # several times faster than a remainder
        chosen[mated] = codes[mated] % mated_step == 0
        return chosen

    return by_pieces(is_chosen, codes, mated, dtype=bool)


def _of_top_scores(scores: xr.Dataset) -> NumpyOrDask:
    values = scores["score"].data
    step = len(values) // _ROWS_TO_EXAMINE + 1
    spaced = np.asarray(values[::step])
    ascending = np.sort(spaced[~np.isnan(spaced)])
    return values >= (ascending[-len(ascending) // step] if len(ascending) else np.inf)
