"""The data that a test is given: the outcome of each unit, in order of arrival.

A unit is a person for FNMR, and an ordered pair of people for FMR. Few outcomes are distinct, so
they are stored once and each unit holds an index. A test can then tabulate what each contributes.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from dperf._codes import first_occurrences, renumbered
from dperf._typing import FloatArray, IntArray

ErrorKind = Literal["fnmr", "fmr"]
ORDER_UNKNOWN = -1  # in `first_error`: counts do not say which attempt erred
NO_PREVIOUS = -1  # in `previous_index`: this is the unit's first visit


class Outcomes(NamedTuple):
    """How the attempts of some units went."""

    errors: IntArray
    attempts: IntArray
    first_error: IntArray  # 1 if the first attempt erred, 0 if not, or ORDER_UNKNOWN

    def take(self, which: IntArray | slice) -> "Outcomes":
        return Outcomes(self.errors[which], self.attempts[which], self.first_error[which])

    def distinct(self) -> tuple["Outcomes", IntArray]:
        """The distinct outcomes, and the index among them of each outcome here."""
        radix = self.attempts.max(initial=0) + 1
        keys = (self.attempts * radix + self.errors) * 3 + self.first_error
        index = renumbered(keys)
        return self.take(first_occurrences(index)), index


class Pairs(NamedTuple):
    """The two people in each unit of an FMR test, numbered from 0."""

    probe: IntArray
    reference: IntArray

    @property
    def people(self) -> int:
        """One more than the highest number of a person."""
        return int(max(self.probe.max(), self.reference.max())) + 1

    def take(self, which: IntArray | slice) -> "Pairs":
        return Pairs(self.probe[which], self.reference[which])

    def people_so_far(self) -> IntArray:
        """How many different people have appeared by each pair."""
        count = len(self.probe)
        first_pair_of_person = first_occurrences(np.column_stack(self).ravel()) // 2
        newcomers = np.bincount(first_pair_of_person, minlength=count + 1)[:count]
        return np.cumsum(newcomers)


@dataclass(frozen=True)
class Units:
    """Completed units in order of arrival, for one run of a test or for many.

    Attributes:
        outcomes: The distinct outcomes.
        outcome_index: Over (runs, units): each unit's place in `outcomes`.
        subjects: Over (units,): the people seen so far.
        pairs: Who is in each unit, where units share people. There is then one run.
        previous_index: Over (units,), where units return. A unit that returns is listed again
            with its running total, and this is the `outcome_index` that the total replaces. There
            is then one run.
    """

    outcomes: Outcomes
    outcome_index: IntArray
    subjects: IntArray
    pairs: Pairs | None = None
    previous_index: IntArray | None = None

    @property
    def error_rates(self) -> FloatArray:
        """Over (runs, units): each unit's errors divided by its attempts."""
        return (self.outcomes.errors / self.outcomes.attempts).take(self.outcome_index)

    def first(self, count: int) -> "Units":
        """The first `count` units of each run."""
        return Units(
            outcomes=self.outcomes,
            outcome_index=self.outcome_index[:, :count],
            subjects=self.subjects[:count],
            pairs=None if self.pairs is None else self.pairs.take(slice(count)),
            previous_index=None if self.previous_index is None else self.previous_index[:count],
        )
