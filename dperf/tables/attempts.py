"""Transactions from the numbers of their attempts, for score files and logs alike."""

import numpy as np

from dperf._typing import IntArray


def split_where_numbers_restart(key: IntArray, attempt: IntArray) -> IntArray:
    """Among the rows of each key, a new transaction starts where the attempt's number does.

    >>> split_where_numbers_restart(np.array([7, 7, 7, 8]), np.array([1, 2, 1, 1])).tolist()
    [0, 0, 1, 2]
    """
    order = np.argsort(key, kind="stable")
    starts = np.ones(len(key), bool)
    starts[1:] = (np.diff(key[order]) != 0) | (np.diff(attempt[order]) <= 0)
    transaction = np.empty(len(key), np.int64)
    transaction[order] = np.cumsum(starts) - 1
    return transaction
