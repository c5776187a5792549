"""Work on arrays as long as the genuine scores, without several more such arrays in between."""

from collections.abc import Callable, Iterator

import numpy as np

from dperf._typing import AnyArray

PIECE = 2**18  # elements


def pieces(values: AnyArray) -> Iterator[AnyArray]:
    """Consecutive views of `values`."""
    return (values[start : start + PIECE] for start in range(0, len(values), PIECE))


def map_in_pieces(function: Callable[[AnyArray], AnyArray], values: AnyArray) -> AnyArray:
    """`function(values)` as float64, for a function that takes each element on its own."""
    results = np.empty(len(values))
    for piece, result in zip(pieces(values), pieces(results), strict=True):
        result[:] = function(piece)
    return results


def distinct(rising: AnyArray) -> AnyArray:
    """A sorted array without its repeats. Unlike `np.unique`, it copies nothing else."""
    is_new = np.ones(len(rising), bool)
    np.not_equal(rising[1:], rising[:-1], out=is_new[1:])
    return rising if is_new.all() else rising[is_new]
