"""Whether the same comparisons recur for each value of a column, in scores and logs alike."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from dperf._typing import IntArray

_MIN_REPEATED_SHARE = 0.9  # of the rows, as one matcher may lack a few
_MIN_SHARE_FOR_MATCHERS = 0.6  # the same, where the column's name says that it holds matchers
_CHANCE = 1e-7  # that a column of any other name looks so, if its values fall on rows at random


def repeats_for_each(pair: IntArray, codes: IntArray, *, names_matchers: bool) -> bool:
    """Whether most rows are of pairs that occur equally often with each of several codes.

    Codes that fall on rows at random split a pair's rows equally with a chance of at most a half.
    So the number of such pairs is at most binomial, which bounds the chance of a false alarm.

    Args:
        pair: The pair of each row, numbered from 0.
        codes: Each row's value in the column.
        names_matchers: Whether the column's name is evidence too, so that less is needed.

    Example:
        >>> pair = np.tile(np.arange(30), 2)
        >>> repeats_for_each(pair, np.repeat([0, 1], 30), names_matchers=False)
        True
    """
    value, values = pd.factorize(codes)
    pair_count = int(pair.max()) + 1
    min_share = _MIN_SHARE_FOR_MATCHERS if names_matchers else _MIN_REPEATED_SHARE
    if len(values) < 2 or pair_count * len(values) > len(pair) / min_share:
        return False
    cell = pair.astype(np.int64) * len(values) + value
    counts = np.bincount(cell, minlength=pair_count * len(values)).reshape(pair_count, len(values))
    fewest = counts.min(axis=1)
    most = counts.max(axis=1)
    is_repeated = fewest >= _MIN_REPEATED_SHARE * most if names_matchers else fewest == most
    if counts[is_repeated].sum() < min_share * len(pair):
        return False
    return names_matchers or bool(bdtrc(is_repeated.sum() - 1, pair_count, 0.5) < _CHANCE)
