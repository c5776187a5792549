"""Numbers for people, or for their fingers and eyes, that do not depend on the order of rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dperf._typing import IntArray
from dperf.logs import NOBODY, DecisionLog
from dperf.logs.checks import plain_spelling


def ranks_of_people(log: DecisionLog) -> IntArray:
    """Each person's place among the sorted ids."""
    return np.argsort(np.argsort(np.asarray(log.people, str))).astype(np.int32)


def with_instances_as_people(log: DecisionLog) -> tuple[DecisionLog, int]:
    """The log with each finger or eye as a person of its own, and the number of their kinds.

    The instance of kind k, of the person whose rank is r, has the number r x kinds + k.
    """
    of_probes = log.attributes.get("instance")
    of_references = log.attributes.get("reference_instance", of_probes)
    sides = [side for side in (of_probes, of_references) if side is not None]
    kinds = sorted({"", *(plain_spelling(label) for side in sides for label in side.categories)})
    ranks = ranks_of_people(log)

    def numbers(people: IntArray, instances: pd.Categorical | None) -> IntArray:
        number = ranks[people] * np.int32(len(kinds))
        if instances is not None:
            kind_of_label = [kinds.index(plain_spelling(label)) for label in instances.categories]
            number += np.array([*kind_of_label, 0], np.int32)[instances.codes]
        number[people == NOBODY] = NOBODY
        return number

    probe = numbers(log.probe, of_probes)
    reference = numbers(log.reference, of_references)
    return replace(log, probe=probe, reference=reference), len(kinds)


def instances_of_each(log: DecisionLog) -> IntArray:
    """How many fingers or eyes each person has in these rows, on either side.

    People are in the order of their ids. One whose rows name no instance has one.
    """
    numbered, kinds = with_instances_as_people(log)
    # The last place is that of NOBODY.
    is_seen = np.zeros(len(log.people) * kinds + 1, bool)
    is_seen[numbered.probe] = True
    is_seen[numbered.reference] = True
    by_person = is_seen[:-1].reshape(-1, kinds)
    unnamed = by_person[:, 0]
    named = by_person[:, 1:].sum(axis=1)
    return np.asarray(np.maximum(named, unnamed))
