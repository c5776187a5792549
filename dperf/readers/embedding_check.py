"""Keeping embeddings from passing for a score matrix.

Both are tables of numbers, and embeddings would read as the scores of a useless matcher. So a
matrix whose mates are known only by their place is refused if they score no better or worse than
chance, and other errors about a matrix say how to read embeddings.
"""

import numpy as np
import pandas as pd

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import readers as messages
from dperf.readers.request import LoadRequest
from dperf.readers.spool import NumpyOrDask
from dperf.tables.cells import counts_up

_MATRIX_FORMATS = ("matrix", "labelled-matrix", "unlabelled-matrix")
_NO_MATE = -1

_MIN_PROBES = 20  # Fewer cannot tell chance from a fair matcher.
_PROBES_PER_LOOK = (64, 2048)  # The small first look clears almost any real matrix.
# Distances from the share of rivals that a mate beats by chance.
_CHANCE = 0.5
_CLEARLY_NOT_CHANCE = 0.25  # seven standard errors of the first look
_NEAR_CHANCE = 0.15
_STANDARD_ERRORS = 3


def embeddings_hint(*, has_subjects: bool) -> Note:
    """The sentence that says how to read the rows as embeddings."""
    return messages.EMBEDDINGS_HINT() if has_subjects else messages.UNLABELLED_EMBEDDINGS_HINT()


def with_embeddings_hint(error: DperfError, *, has_subjects: bool) -> DperfError:
    """The error, followed by that sentence."""
    hint = embeddings_hint(has_subjects=has_subjects)
    return DperfError(messages.MAY_BE_EMBEDDINGS(problem=error.note, hint=hint))


def may_be_embeddings(
    shape: tuple[int, int],
    row_subjects: AnyArray | None,
    column_subjects: AnyArray | None,
    request: LoadRequest,
) -> bool:
    """Whether the rows have no mates among the columns, as those of embeddings have none."""
    if request.format in _MATRIX_FORMATS:
        return False
    rows, columns = shape
    if row_subjects is None:
        return rows > columns
    if column_subjects is None:
        return rows != columns
    if column_subjects.shape != (columns,):
        return True
    return set(row_subjects.flat).isdisjoint(column_subjects.flat)


def refuse_mates_at_chance(
    values: NumpyOrDask,
    row_subjects: AnyArray | None,
    column_subjects: AnyArray | None,
    request: LoadRequest,
) -> None:
    """Stop if only their place says which scores are mated, and those are like all the others.

    A user who states the polarity or the format has said that these are scores.
    """
    if request.polarity or request.format in _MATRIX_FORMATS:
        return
    mates = _mates_by_place(values.shape, row_subjects, column_subjects)
    mated_probes = np.flatnonzero(mates != _NO_MATE)
    for probe_count in _PROBES_PER_LOOK:
        probes = mated_probes[:probe_count]
        shares = _shares_of_rivals_beaten(values, probes, mates[probes], request.failed_value)
        if len(shares) >= _MIN_PROBES and abs(shares.mean() - _CHANCE) > _CLEARLY_NOT_CHANCE:
            return
    if len(shares) < _MIN_PROBES:
        return
    margin_of_error = _STANDARD_ERRORS * shares.std(ddof=1) / np.sqrt(len(shares))
    if abs(shares.mean() - _CHANCE) < min(margin_of_error, _NEAR_CHANCE):
        rows, columns = values.shape
        hint = embeddings_hint(has_subjects=row_subjects is not None)
        raise DperfError(
            messages.MATES_AT_CHANCE(rows=rows, columns=columns, share=shares.mean(), hint=hint)
        )


def _mates_by_place(
    shape: tuple[int, int], row_subjects: AnyArray | None, column_subjects: AnyArray | None
) -> IntArray:
    """The column of each row's mate. It is empty unless the columns have no labels but numbers."""
    rows, columns = shape
    if row_subjects is None and column_subjects is None and rows <= columns:
        return np.arange(rows)
    unknown = np.empty(0, int)
    if row_subjects is None or column_subjects is None:
        return unknown
    if row_subjects.shape != (rows,) or column_subjects.shape != (columns,):
        return unknown
    # The first label is tried alone, which spares converting a million that are not numbers.
    starts_counting = str(column_subjects[0]) in ("0", "1")
    if starts_counting and counts_up([str(label) for label in column_subjects]):
        return np.asarray(pd.Index(column_subjects).get_indexer(pd.Index(row_subjects)))
    return unknown


def _shares_of_rivals_beaten(
    values: NumpyOrDask, probes: IntArray, mates: IntArray, failed_value: float | None
) -> FloatArray:
    """For each probe, the share of its rivals that its mate outscores, with ties counting half.

    The rivals are the other probes' mates, less any whose comparison failed:

        share = 1/2 + (wins - losses) / (2 * rivals)
    """
    columns, mate_index = np.unique(mates, return_inverse=True)
    if len(columns) < 2:
        return np.empty(0)
    corner = values[: probes[-1] + 1, : columns[-1] + 1]
    scores = np.asarray(corner[probes][:, columns], float)
    if failed_value is not None:
        scores[scores == failed_value] = np.nan
    genuine = scores[np.arange(len(scores)), mate_index][:, None]
    wins = (genuine > scores).sum(axis=1)
    losses = (genuine < scores).sum(axis=1)
    ties = (genuine == scores).sum(axis=1) - 1  # less the mate itself
    rivals = wins + losses + ties
    has_rivals = rivals > 0
    return np.asarray(_CHANCE + (wins - losses)[has_rivals] / (2 * rivals[has_rivals]))
