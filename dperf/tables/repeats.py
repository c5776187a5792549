"""Whether the same comparisons recur for each value of a column, in scores and logs alike."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from dperf._typing import IntArray

_MIN_REPEATED_SHARE = 0.9  # of the rows, as one matcher may lack a few
_MIN_SHARE_FOR_MATCHERS = 0.6  # the same, where the column's name says that it holds matchers
_CHANCE = 1e-7  # that a column of any other name looks so, if its values fall at random
_MAX_SURPLUS_SHARE = 0.02  # of the pairs. Published protocols list a few of them twice.


def repeats_for_each(
    pair: IntArray, codes: IntArray, *, names_matchers: bool, people: int = 0
) -> bool:
    """Whether most rows are of pairs that occur equally often with each of several codes.

    Codes that fall at random split a pair's rows equally with a chance of at most a half. So the
    number of such pairs is at most binomial, which bounds the chance of a false alarm.

    But a code may belong to a sample, and then all of a person's pairs split alike. With too few
    people to rule that out, the table must be just what several matchers would write: they may lack
    rows, but no pair has more rows with one code than the equally split pairs have.

    Args:
        pair: The pair of each row, numbered from 0.
        codes: Each row's value in the column.
        names_matchers: Whether the column's name is evidence too, so that less is needed.
        people: How many people the side with fewer has.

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
    if names_matchers:
        return True
    share = float(is_repeated.mean())
    has_surplus = (most > most[is_repeated].max()).mean() > _MAX_SURPLUS_SHARE
    independent_units = people if has_surplus else pair_count
    return bool(bdtrc(round(share * independent_units) - 1, independent_units, 0.5) < _CHANCE)
