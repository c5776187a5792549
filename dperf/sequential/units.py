"""What a test is given, and what it gives back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dperf._typing import FloatArray, IntArray

UNORDERED = -1


class Tallies(NamedTuple):
    """The distinct outcomes of units. A unit is a person for FNMR and an ordered pair for FMR."""

    errors: IntArray
    attempts: IntArray
    first: IntArray  # 1 if the first attempt erred, 0 if not, UNORDERED if the log does not say


class Pairs(NamedTuple):
    """The two people in each unit, numbered from 0."""

    probe: IntArray
    reference: IntArray


@dataclass(frozen=True)
class Units:
    """Completed units in arrival order, for one run of a test or for many."""

    tallies: Tallies
    kind: IntArray  # (runs, units): an index into the tallies
    subjects: IntArray  # (units,): people seen so far
    pairs: Pairs | None = None  # where units share people; then there is one run
    # For one run: the kind that a returning unit had before, or -1. Its new kind is its total.
    replaces: IntArray | None = None

    @property
    def shares(self) -> FloatArray:
        return (self.tallies.errors / self.tallies.attempts).take(self.kind)


class Course(NamedTuple):
    """A test after each unit, as arrays that broadcast to (runs, units).

    It passes at or above `pass_boundary` and fails at or below `fail_boundary`. Both are infinite
    where it does not look. Values after the first crossing mean nothing.
    """

    evidence: FloatArray
    pass_boundary: FloatArray | float
    fail_boundary: FloatArray | float
    information: FloatArray | None = None  # independent trials that the units are worth
    full_information: float = np.inf  # the test ends on reaching it


def first_places(codes: IntArray) -> IntArray:
    """Where each code first occurs, or len(codes) if it never does."""
    places = np.full(codes.max(initial=-1) + 1, len(codes))
    np.minimum.at(places, codes, np.arange(len(codes)))
    return places


def numbered(keys: IntArray) -> IntArray:
    """Keys of zero or more, renumbered in the order in which they first occur."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.asarray(pd.factorize(keys)[0])
    places = first_places(keys)[keys]  # dense keys need no hashing
    return np.asarray(np.cumsum(places == np.arange(len(keys)))[places] - 1)


def people_seen(pairs: Pairs) -> IntArray:
    """How many people have appeared by each pair."""
    count = len(pairs.probe)
    arrivals = first_places(np.column_stack(pairs).ravel()) // 2
    return np.cumsum(np.bincount(arrivals, minlength=count + 1)[:count])
