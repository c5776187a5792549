"""Numbering rows by their keys, in the order in which the keys first occur."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from dperf._typing import AnyArray, BoolArray, IntArray

if TYPE_CHECKING:
    Labelled: TypeAlias = pd.Categorical[Any]
else:
    Labelled = pd.Categorical  # generic only to the type checker

_MAX_KEY = 2**62
_MAX_TABLE = 2**26  # places in a table with one for each possible key
_BLOCK_ROWS = 2**16  # few enough that a block's temporary arrays stay in the cache


def _blocks(length: int) -> Iterator[slice]:
    for start in range(0, length, _BLOCK_ROWS):
        yield slice(start, min(start + _BLOCK_ROWS, length))


def text_index(labels: Iterable[object]) -> "pd.Index[str]":
    """Labels that are text already, as an index."""
    index: pd.Index[str] = pd.Index(np.array(list(labels), object), dtype="object")
    return index


def code_type(labels: int) -> DTypeLike:
    """The narrowest signed type that holds the number of labels."""
    return np.min_scalar_type(-labels - 1)


def looked_up(table: AnyArray, codes: IntArray) -> AnyArray:
    """`table[codes]`, in half the time where the codes are narrow. A code may be -1."""
    values = np.empty(len(codes), table.dtype)
    for block in _blocks(len(codes)):
        table.take(codes[block], out=values[block], mode="wrap")
    return values


def first_occurrences(codes: IntArray) -> IntArray:
    """Where each of 0, 1, 2, ... first occurs in `codes`, or len(codes) if it never does."""
    positions = np.full(int(codes.max(initial=-1)) + 1, len(codes))
    for block in _blocks(len(codes)):
        np.minimum.at(positions, codes[block], np.arange(block.start, block.stop))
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
    keys: IntArray = np.add(first, 1, dtype=np.int64)
    for codes in others:
        radix = int(codes.max(initial=0)) + 2
        if (int(keys.max(initial=0)) + 1) * radix > _MAX_KEY:
            keys = renumbered(keys)
        keys *= radix
        keys += codes
        keys += 1
    return renumbered(keys)


def distinct_combinations(columns: Sequence[IntArray], rows: BoolArray) -> list[IntArray]:
    """The combinations of codes that occur in some rows, sorted, as columns. A code may be -1.

    >>> columns = [np.array([5, 5, 2, 5]), np.array([-1, 0, 0, -1])]
    >>> [each.tolist() for each in distinct_combinations(columns, columns[0] == 5)]
    [[5, 5], [-1, 0]]
    """
    shape = [int(codes.max(initial=0)) + 2 for codes in columns]

    def keys_of(block: slice) -> IntArray:
        keys = np.zeros(block.stop - block.start, code_type(math.prod(shape)))
        for codes, radix in zip(columns, shape, strict=True):
            keys *= radix
            keys += codes[block]
            keys += 1
        is_wanted = rows[block].copy()
        is_wanted[1:] &= (keys[1:] != keys[:-1]) | ~rows[block][:-1]  # one of each run is enough
        return np.asarray(keys[is_wanted], np.int64)

    if math.prod(shape) > _MAX_TABLE:
        distinct = np.sort(pd.unique(keys_of(slice(0, len(rows)))))
    else:
        is_seen = np.zeros(math.prod(shape), bool)
        for block in _blocks(len(rows)):
            is_seen[keys_of(block)] = True
        distinct = np.flatnonzero(is_seen)
    return [codes - 1 for codes in np.unravel_index(distinct, shape)]


def sums(codes: IntArray, values: IntArray | BoolArray) -> IntArray:
    """The sum of the values that have each of the codes 0, 1, 2, ..."""
    totals = np.zeros(int(codes.max(initial=-1)) + 1, np.int64)
    for block in _blocks(len(codes)):
        np.add.at(totals, codes[block], values[block].astype(np.int64))
    return totals


def starts_of_runs(codes: IntArray, *others: IntArray | BoolArray) -> IntArray:
    """Where each run of equal codes begins. A change in any of the `others` ends a run too."""
    is_start = np.ones(len(codes), bool)
    is_start[1:] = codes[1:] != codes[:-1]
    for column in others:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


def sums_of_runs(values: IntArray, starts: IntArray) -> IntArray:
    """The sum of the counts from each of `starts` to the next."""
    # NumPy copies all the values to a wider type, so one is asked for only if a sum may need it.
    largest_sum = int(values.max(initial=0)) * len(values)
    dtype = np.promote_types(values.dtype, code_type(largest_sum))
    return np.add.reduceat(values, starts, dtype=dtype)
