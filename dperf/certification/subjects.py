"""Numbers for people, or for their fingers and eyes, that do not depend on the order of rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dperf._typing import BoolArray, IntArray
from dperf.logs import NOBODY, DecisionLog
from dperf.logs.checks import plain_spelling


def ranks_of_people(log: DecisionLog) -> IntArray:
    """Each person's place among the sorted ids."""
    return np.argsort(np.argsort(np.asarray(log.people, str))).astype(np.int32)


class InstanceNumbers:
    """A number for each finger or eye of each person, on both sides of a log's rows.

    The instance of kind k, of the person whose rank is r, has the number r x len(kinds) + k.
    Kind 0 is that of the rows that name no instance.
    """

    def __init__(self, log: DecisionLog) -> None:
        self._log = log
        of_probes = log.attributes.get("instance")
        of_references = log.attributes.get("reference_instance", of_probes)
        sides = [side for side in (of_probes, of_references) if side is not None]
        spellings = {plain_spelling(label) for side in sides for label in side.categories}
        self._kinds = sorted({"", *spellings})
        self.probe = self._numbers(log.probe, of_probes)
        self.reference = self._numbers(log.reference, of_references)

    def _numbers(self, people: IntArray, instances: pd.Categorical | None) -> IntArray:
        first_numbers = ranks_of_people(self._log) * np.int32(len(self._kinds))
        numbers = first_numbers[people]
        if instances is not None:
            kinds = [self._kinds.index(plain_spelling(label)) for label in instances.categories]
            numbers += np.array([*kinds, 0], np.int32)[instances.codes]
        numbers[people == NOBODY] = NOBODY
        return np.asarray(numbers)

    def as_people(self) -> DecisionLog:
        """The log with each instance as a person of its own. It serves only for counting."""
        return replace(self._log, probe=self.probe, reference=self.reference)

    def of_each_person(self, rows: BoolArray, *sides: IntArray) -> IntArray:
        """How many instances each person has in some rows, on these sides, in the order of ids.

        Somebody who is there only in rows that name no instance has one.
        """
        is_seen = np.zeros(len(self._log.people) * len(self._kinds) + 1, bool)
        for side in sides:
            is_seen[side[rows]] = True
        by_person = is_seen[:NOBODY].reshape(-1, len(self._kinds))  # NOBODY has the last place
        unnamed = by_person[:, 0]
        named = by_person[:, 1:].sum(axis=1)
        return np.asarray(np.maximum(named, unnamed))
