"""Numbers for people, or for their fingers and eyes, that do not depend on the order of rows."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from dperf._codes import Labelled, distinct_combinations
from dperf._typing import BoolArray, IntArray
from dperf.logs import NOBODY, DecisionLog, LogRate
from dperf.logs.checks import plain_spelling

Side = Literal["probe", "reference"]


def ranks_of_people(log: DecisionLog) -> IntArray:
    """Each person's place among the sorted ids."""
    return np.argsort(np.argsort(np.asarray(log.people, str))).astype(np.int32)


class Instances:
    """The fingers or eyes of each person, on both sides of a log's rows.

    Spellings of one name are one *kind* of instance. Kind 0 is that of the rows that name none.
    """

    def __init__(self, log: DecisionLog) -> None:
        self._log = log
        unnamed = pd.Categorical.from_codes(np.zeros(len(log), np.int8), pd.Index([""]))
        of_probes = log.attributes.get("instance", unnamed)
        of_references = log.attributes.get("reference_instance", of_probes)
        self._people = {"probe": log.probe, "reference": log.reference}
        self._labels = {"probe": of_probes, "reference": of_references}
        labels = [*of_probes.categories, *of_references.categories]
        self._kinds = sorted({"", *map(plain_spelling, labels)})
        self._seen: dict[tuple[LogRate, Side], BoolArray] = {}

    def as_people(self) -> DecisionLog:
        """The log with each instance as a person of its own. It serves only for counting."""
        return replace(
            self._log, probe=self._numbers("probe"), reference=self._numbers("reference")
        )

    def of_each_person(self, rate: LogRate, *sides: Side) -> IntArray:
        """How many instances each of the log's people has in the rows of a rate, on these sides.

        Somebody who is there only in rows that name no instance has one.
        """
        is_seen = np.any([self._is_seen(rate, side) for side in sides], axis=0)
        unnamed = is_seen[:, 0]
        named = is_seen[:, 1:].sum(axis=1)
        return np.asarray(np.maximum(named, unnamed))

    def count_samples(self, rate: LogRate, samples: Labelled) -> int | None:
        """The probes' distinct samples, or None if a row names none. Each instance has its own."""
        columns = [self._log.probe, self._labels["probe"].codes, samples.codes]
        person, label, sample = distinct_combinations(columns, self._log.bears_on(rate))
        if not len(sample) or (samples.categories == "")[sample].any():
            return None
        kind = self._kind_of_label("probe")[label]
        return len(distinct_combinations([person, kind, sample], np.ones(len(kind), bool))[0])

    def _is_seen(self, rate: LogRate, side: Side) -> BoolArray:
        """Over (people, kinds): which instances are on one side of a rate's rows."""
        if (rate, side) not in self._seen:
            columns = [self._people[side], self._labels[side].codes]
            person, label = distinct_combinations(columns, self._log.bears_on(rate))
            is_seen = np.zeros((len(self._log.people) + 1, len(self._kinds)), bool)
            is_seen[person, self._kind_of_label(side)[label]] = True
            self._seen[rate, side] = is_seen[:NOBODY]  # NOBODY has the last place
        return self._seen[rate, side]

    def _numbers(self, side: Side) -> IntArray:
        """For each row, r x len(kinds) + k, where r is the person's rank and k the kind."""
        people = self._people[side]
        first_numbers = ranks_of_people(self._log) * np.int32(len(self._kinds))
        numbers = first_numbers[people]
        numbers += self._kind_of_label(side)[self._labels[side].codes]
        numbers[people == NOBODY] = NOBODY
        return np.asarray(numbers)

    def _kind_of_label(self, side: Side) -> IntArray:
        """The last place is for a missing label, whose code is -1."""
        labels = self._labels[side].categories
        return np.array([*(self._kinds.index(plain_spelling(each)) for each in labels), 0], "i4")
