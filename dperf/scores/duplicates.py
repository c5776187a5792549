"""Refuses scores whose rows were copied, which would count twice and narrow the intervals.

A copy has the ids, the instances and the score of another row. Its other columns may differ, as
they do after a join. A long table is judged by all the rows of some of its probes.

In a matrix, a copy has the person and the scores of another row, or its vector. Among trials and
candidate lists, it has the genuine and the impostor scores of another. Some of the rows are
compared, in some of the columns.
"""

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf._codes import numbered_together
from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.scores import ids
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.rowwise import by_pieces
from dperf.scores.vectors import embeddings_of
from dperf.tables.duplicates import all_are_copied, some_are_copied

PENDING = "may_have_copies"  # the attribute of scores that await this check, as lazy ones do
_ROWS_TO_EXAMINE = 10_000  # of each class

_MATRIX_ROWS_TO_EXAMINE = 512
_MAX_MATRIX_ROWS = 2**14  # as one person may have very many
_MATRIX_COLUMNS_TO_EXAMINE = 256
# Real collections hold a few identical images.
_TOLERATED_SHARE = 0.05
_TOLERATED_COPIES = 2
# Two rows do not agree by chance if they have this many different scores, or this many scores
# on each side of some value.
_MANY_LEVELS = 12
_MANY_SCORES = 50


def refuse_copied_rows(scores: xr.Dataset) -> None:
    """Refuse scores in which many rows occur more than once."""
    if scores.attrs["layout"] == "pairs":
        _refuse_copied_pairs(scores)
    else:
        _refuse_copied_probes(scores)


def _refuse_copied_probes(scores: xr.Dataset) -> None:
    has_trials = "impostor" in scores
    # Trials need no subjects, so a copy may pass for another person.
    key = np.asarray(ids.column(scores, "genuine" if has_trials else "probe_subject").codes)
    embeddings = embeddings_of(scores)
    whole = scores["impostor" if has_trials else "score"].data
    whole = whole if embeddings is None else embeddings.probes
    rows = _rows_of_some_keys(key, is_lazy=isinstance(whole, da.Array))[:_MAX_MATRIX_ROWS]
    if len(np.unique(key[rows])) == len(rows):
        return
    values = _some_columns(whole, rows)
    if "compared" in scores and embeddings is None:
        values = np.where(_some_columns(scores["compared"].data, rows), values, np.nan)

    contents, _ = pd.factorize(np.array([each.tobytes() for each in values], object))
    row = numbered_together([key[rows], contents])
    is_varied = _is_varied(values)
    is_copy = pd.Series(row).duplicated().to_numpy() & is_varied
    copies = int(is_copy.sum())
    # Trials may share their impostor scores, and then tie in a coarse genuine score by chance.
    sharing = np.count_nonzero(pd.Series(contents).duplicated().to_numpy() & is_varied)
    if has_trials and copies < sharing:
        return
    if copies > max(_TOLERATED_COPIES, _TOLERATED_SHARE * len(rows)):
        copy = int(is_copy.argmax())
        original = int((row == row[copy]).argmax())
        raise DperfError(
            messages.COPIED_PROBES(
                copies=copies, rows=len(rows), copy=rows[copy] + 1, of=rows[original] + 1
            )
        )


def _rows_of_some_keys(key: IntArray, *, is_lazy: bool) -> IntArray:
    """All rows of evenly spaced keys. Of lazy scores the first keys', to read few chunks."""
    step = (len(key) - 1) // _MATRIX_ROWS_TO_EXAMINE + 1
    if is_lazy:
        return np.flatnonzero(key <= key.max() // step)
    return np.flatnonzero(key % step == 0)


def _some_columns(whole: NumpyOrDask, rows: IntArray) -> AnyArray:
    step = (whole.shape[1] - 1) // _MATRIX_COLUMNS_TO_EXAMINE + 1
    return np.asarray(whole[:, ::step][rows])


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
