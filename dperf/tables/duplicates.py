"""Whether rows with scores were written more than once, in tables and logs alike."""

import numpy as np
from scipy.special import pdtrc

from dperf._codes import numbered_together
from dperf._typing import IntArray

CHANCE = 1e-7  # that clean rows look so
_MIN_SHARE = 0.02  # of the rows. Published protocols list a few of their pairs twice.
# How much likelier it may be that two attempts of one pair tie than that any two rows do.
_TIES_WITHIN_A_PAIR = 30
_MIN_LEVELS = 24  # each has an even count by chance at most half the time


def all_are_copied(pair: IntArray, score: IntArray) -> bool:
    """Whether every row occurs a multiple of some number of times, with many different scores.

    Args:
        pair: A code of what each row compares.
        score: A code of its score.

    Example:
        >>> all_are_copied(np.zeros(60, int), np.tile(np.arange(30), 2))
        True
    """
    counts = np.bincount(numbered_together([pair, score]))
    return bool(np.gcd.reduce(counts) > 1) and len(np.unique(score)) >= _MIN_LEVELS


def some_are_copied(pair: IntArray, score: IntArray) -> bool:
    """Whether rows repeat their pair's very score far more often than ties can explain.

    Ties between different pairs show how coarse the scores are. The ties that this allows within
    pairs are taken to be Poisson.

    Args:
        pair: A code of what each row compares, from 0. All rows are of one class.
        score: A code of its score, from 0.

    Example:
        >>> pair = np.append(np.arange(500), np.arange(50))
        >>> some_are_copied(pair, pair), some_are_copied(pair, np.arange(550))
        (True, False)
    """
    row = numbered_together([pair, score])
    distinct_rows = int(row.max(initial=-1)) + 1
    copies = len(row) - distinct_rows
    if copies <= _MIN_SHARE * len(row):
        return False
    couples_within = _couples(pair)
    couples_between = len(row) * (len(row) - 1) // 2 - couples_within
    ties_between = _couples(score) - _couples(row)
    tie_rate = (ties_between + 1) / (couples_between + 1)
    expected = couples_within * tie_rate * _TIES_WITHIN_A_PAIR
    return bool(pdtrc(copies - 1, expected) < CHANCE)


def _couples(codes: IntArray) -> int:
    """In how many ways two rows with one code can be chosen."""
    counts = np.bincount(codes)
    return int((counts * (counts - 1) // 2).sum())
