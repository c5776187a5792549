"""Numbering rows by their keys, in the order in which the keys first occur."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from dperf._typing import BoolArray, IntArray

if TYPE_CHECKING:
    Labelled: TypeAlias = pd.Categorical[Any]
else:
    Labelled = pd.Categorical  # generic only to the type checker

_MAX_KEY = 2**62


def text_index(labels: Iterable[object]) -> "pd.Index[str]":
    """Labels that are text already, as an index."""
    index: pd.Index[str] = pd.Index(np.array(list(labels), object), dtype="object")
    return index


def first_occurrences(codes: IntArray) -> IntArray:
    """Where each of 0, 1, 2, ... first occurs in `codes`, or len(codes) if it never does."""
    positions = np.full(int(codes.max(initial=-1)) + 1, len(codes))
    np.minimum.at(positions, codes, np.arange(len(codes)))
    return positions


def last_occurrences(codes: IntArray) -> IntArray:
    """Where each of 0, 1, 2, ... last occurs in `codes`, or -1 if it never does."""
    return len(codes) - 1 - first_occurrences(codes[::-1])


def renumbered(keys: IntArray) -> IntArray:
    """Keys of zero or more, replaced by 0, 1, 2, ... in the order in which they first occur."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.asarray(pd.factorize(keys)[0])
    # Dense keys can index an array, which is quicker than hashing them.
    first_position = first_occurrences(keys)
    used = np.flatnonzero(first_position < len(keys))
    number = np.empty(len(first_position), np.int64)
    number[used[np.argsort(first_position[used])]] = np.arange(len(used))
    return number[keys]


def numbered_together(columns: Iterable[IntArray]) -> IntArray:
    """One number for each combination of codes, as `renumbered` gives. A code may be -1.

    >>> numbered_together([np.array([5, 5, 2, 5]), np.array([-1, 0, 0, -1])]).tolist()
    [0, 1, 2, 0]
    """
    first, *others = columns
    keys: IntArray = first.astype(np.int64) + 1
    for codes in others:
        radix = int(codes.max(initial=0)) + 2
        if (int(keys.max(initial=0)) + 1) * radix > _MAX_KEY:
            keys = renumbered(keys)
        keys *= radix
        keys += codes
        keys += 1
    return renumbered(keys)


def sums(codes: IntArray, values: IntArray | BoolArray) -> IntArray:
    """The sum of the values that have each of the codes 0, 1, 2, ..."""
    return np.bincount(codes, values).astype(np.int64)


def starts_of_runs(codes: IntArray) -> IntArray:
    """Where each run of equal codes begins."""
    is_start = np.ones(len(codes), bool)
    is_start[1:] = codes[1:] != codes[:-1]
    return np.flatnonzero(is_start)
