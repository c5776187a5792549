"""Refuses a table of pairs whose rows were copied, which would narrow every interval.

A copy has the ids, the instances and the score of another row. Its other columns may differ, as
they do after a join. A long table is judged by all the rows of some of its probes.
"""

import numpy as np
import pandas as pd
import xarray as xr

from dperf._codes import numbered_together
from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.scores import ids
from dperf.tables.duplicates import all_are_copied, some_are_copied

_ROWS_TO_EXAMINE = 10_000  # of each class


def refuse_copied_rows(scores: xr.Dataset) -> None:
    """Refuse scores in the `pairs` layout in which many rows occur more than once."""
    id_names = [name for name in ids.ID_COLUMNS if ids.has_column(scores, name)]
    rows = _rows_of_some_ids(scores, id_names[0]) if id_names else _rows_of_top_scores(scores)
    some = scores.isel(pair=rows)
    values = some["score"].values
    counts = ~np.isnan(values)
    if "set_aside" in some:
        counts &= some["set_aside"].values == 0
    if not counts.any():
        return

    instances = [n for n in ("probe_instance", "reference_instance") if ids.has_column(some, n)]
    keys = [np.asarray(ids.column(some, name).codes)[counts] for name in (*id_names, *instances)]
    mated = some["mated"].values[counts]
    pair = numbered_together([mated.astype(np.int8), *keys])
    if pair.max() + 1 == len(pair):
        return
    score, _ = pd.factorize(values[counts])
    in_a_class = (some_are_copied(pair[each], score[each]) for each in (mated, ~mated))
    if all_are_copied(pair, score) or any(in_a_class):
        row = numbered_together([pair, score])
        is_copy = pd.Series(row).duplicated().to_numpy()
        copy = int(is_copy.argmax())
        original = int((row == row[copy]).argmax())
        numbers = rows[counts] + 1
        raise DperfError(
            messages.COPIED_ROWS(
                copies=int(is_copy.sum()), rows=len(row), copy=numbers[copy], of=numbers[original]
            )
        )


def _rows_of_some_ids(scores: xr.Dataset, name: str) -> IntArray:
    """The rows of evenly spaced ids, of which mated rows need more, as they are fewer."""
    codes, labels = ids.column(scores, name)
    mated = np.asarray(scores["mated"].data)
    mated_rows = np.flatnonzero(mated)
    mated_step = len(mated_rows) // _ROWS_TO_EXAMINE + 1
    step = (len(mated) - len(mated_rows)) // _ROWS_TO_EXAMINE + 1
    codes = np.asarray(codes)
    rows = np.flatnonzero((np.arange(len(labels)) % step == 0)[codes])
    return np.union1d(rows[~mated[rows]], mated_rows[codes[mated_rows] % mated_step == 0])


def _rows_of_top_scores(scores: xr.Dataset) -> IntArray:
    values = scores["score"].data
    step = len(values) // _ROWS_TO_EXAMINE + 1
    spaced = np.asarray(values[::step])
    ascending = np.sort(spaced[~np.isnan(spaced)])
    least = ascending[-len(ascending) // step] if len(ascending) else np.inf
    return np.flatnonzero(np.asarray(values >= least))
