"""The guard against a rare group of people who match many others, and have not yet appeared.

No estimate can allow for people whom the log does not hold. Suppose that a share s of people each
match a share q of the rest. Someone with n pairs would have shown it with chance 1 - (1 - q)^n.
With W the sum of those chances over the people seen, the group is missed with chance at most

    exp(-s W)

So a test that does not pass before W = ln(1 / alpha) / s guards against it. The group may be one
of probes or of references, so W is summed on each side of the pairs, and the smaller sum counts.
"""

import math

import numpy as np

from dperf._jit import kernel
from dperf._typing import FloatArray, IntArray
from dperf.measure.assumptions import RARE_GROUP_MATCH_RATE
from dperf.sequential.design import Design
from dperf.sequential.units import NO_PREVIOUS, Pairs, Units


def people_examined(pairs: Pairs) -> FloatArray:
    """W after each of some distinct pairs: the people who are known not to hide in such a group."""
    as_probes = _examined_on_one_side(pairs.probe, pairs.people, RARE_GROUP_MATCH_RATE)
    as_references = _examined_on_one_side(pairs.reference, pairs.people, RARE_GROUP_MATCH_RATE)
    return np.minimum(as_probes, as_references)


@kernel
def _examined_on_one_side(person: IntArray, people: int, match_rate: float) -> FloatArray:
    still_hidden = np.ones(people)
    examined = np.empty(len(person))
    total = 0.0
    for unit in range(len(person)):
        revealed = match_rate * still_hidden[person[unit]]
        still_hidden[person[unit]] -= revealed
        total += revealed
        examined[unit] = total
    return examined


def people_needed(share: float, alpha: float) -> float:
    """The W that guards against a group of this share. A share of 0 asks for no guard."""
    return -math.log(alpha) / share if share else 0.0


def people_lacking(pairs: Pairs, design: Design) -> float:
    """By how much W falls short of the design's guard."""
    return max(people_needed(design.guard, design.alpha) - float(people_examined(pairs)[-1]), 0)


def share_guarded(units: Units, design: Design) -> float | None:
    """The smallest share of people that is missed with a chance of at most alpha; None for FNMR."""
    if units.pairs is None:
        return None
    if design.assumption == "none":
        return 0.0
    pairs = units.pairs
    if units.previous_index is not None:
        pairs = pairs.take(np.flatnonzero(units.previous_index == NO_PREVIOUS))
    return min(-math.log(design.alpha) / float(people_examined(pairs)[-1]), 1.0)
