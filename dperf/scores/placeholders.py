"""Finds the values of a column that go with one constant score, as codes of failure do."""

import math
from typing import NamedTuple

import numpy as np

from dperf._typing import BoolArray, FloatArray, IntArray

MAX_LABELS = 20
_ROWS_TO_EXAMINE = 30_000
_MIN_OTHER_SCORES = 20  # different ones: on a coarser scale, a column may name the grades
_MAX_SHARE_ELSEWHERE = 0.2
_CHANCE = 1e-8  # for one label


class Placeholder(NamedTuple):
    """A score that stands in for none, and whether each label of a column goes with it."""

    score: float
    is_marked: BoolArray


def rows_to_examine(rows: int) -> slice:
    """Evenly spaced rows. In a whole table, a step prime to its length meets every reference."""
    step = rows // _ROWS_TO_EXAMINE + 1
    while math.gcd(step, rows) > 1:
        step += 1
    return slice(None, None, step)


def find_placeholder(score: FloatArray, codes: IntArray, labels: int) -> Placeholder | None:
    """The score that all rows of some labels have, and that is rare in the other rows.

    Args:
        score: The score of each row.
        codes: Its label, as a number below `labels`.
        labels: How many labels the column has.

    Example:
        >>> codes = np.repeat([0, 1], [200, 10])
        >>> find_placeholder(np.where(codes, -1, np.arange(210) / 7), codes, 2)
        Placeholder(score=-1.0, is_marked=array([False,  True]))
    """
    has_score = ~np.isnan(score)
    score = score[has_score]
    codes = codes[has_score]
    a_score = np.full(labels, np.nan)
    a_score[codes] = score
    rows = np.bincount(codes, minlength=labels)
    is_constant = np.bincount(codes, score == a_score[codes], labels) == rows
    if not (is_constant & (rows > 1)).any():
        return None
    placeholder = a_score[np.argmax(rows * is_constant)]
    is_marked = is_constant & (a_score == placeholder)
    marked_rows = int(rows[is_marked].sum())
    others = score[~is_marked[codes]]
    if marked_rows >= len(others) or len(np.unique(others)) < _MIN_OTHER_SCORES:
        return None
    share_elsewhere = (np.count_nonzero(others == placeholder) + 1) / len(others)
    if share_elsewhere > _MAX_SHARE_ELSEWHERE or share_elsewhere ** (marked_rows - 1) > _CHANCE:
        return None
    return Placeholder(float(placeholder), is_marked)
