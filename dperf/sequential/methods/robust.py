"""The default test: bets on independent units, a discounted likelihood where people are shared."""

import math

import numpy as np

from dperf._typing import FloatArray
from dperf.sequential import protocols
from dperf.sequential.design import Design
from dperf.sequential.methods import betting
from dperf.sequential.methods import effective_size as shared_people
from dperf.sequential.units import Course, Units


def follow(units: Units, design: Design) -> Course:
    readings = protocols.read(units, design.protocol)
    if units.pairs is None:
        return betting.follow(readings, design)
    if design.assumption == "none":
        chosen = shared_people.disjoint(units.pairs)
        high = np.where(chosen, readings.high, design.limit)  # these values leave a purse as it is
        low = np.where(chosen, readings.low, design.acceptable)
        course = betting.follow(readings._replace(high=high, low=low), design)
        return course._replace(information=np.cumsum(chosen, dtype=float))
    trials = shared_people.effective_trials(units.pairs, readings.high[0, 0], design)
    high, low = protocols.running_rates(readings)
    passing = trials[0] * binomial_evidence(high, design)
    failing = trials[1] * binomial_evidence(low, design)
    evidence = np.where(passing > 0, passing, np.minimum(failing, 0))
    return Course(evidence, -math.log(design.alpha), math.log(design.beta), trials[0])


def binomial_evidence(rate: FloatArray, design: Design) -> FloatArray:
    """The mean log likelihood ratio of trials that erred at `rate`."""
    if_wrong = math.log(design.acceptable / design.limit)
    if_right = math.log1p(-design.acceptable) - math.log1p(-design.limit)
    return if_right + rate * (if_wrong - if_right)
