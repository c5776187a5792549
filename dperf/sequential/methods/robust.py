"""The default test, which keeps its risks where errors cluster in a few people.

- Independent units are tested by betting (`betting.py`), which is valid for any population.
- Pairs that share people get Wald's (1947) binomial likelihood ratio, with their effective sample
  size (`effective_size.py`) in place of their number, and boundaries 1 / alpha and beta.
- With `assumption="none"`, only pairs that share nobody count, and they are tested by betting.
"""

import math

import numpy as np

from dperf._typing import FloatArray
from dperf.messages import sequential as messages
from dperf.sequential.design import Design
from dperf.sequential.methods import betting, effective_size
from dperf.sequential.methods.interface import RiskAssumption, SequentialTest, Trajectory
from dperf.sequential.protocols import RateEstimates, estimate_rates
from dperf.sequential.units import ErrorKind, Pairs, Units


def trajectory(units: Units, design: Design) -> Trajectory:
    estimates = estimate_rates(units, design.protocol)
    if units.pairs is None:
        return betting.trajectory(estimates, design)
    if design.assumption == "none":
        return _bet_on_disjoint_pairs(estimates, units.pairs, design)
    return _discounted_likelihood_ratio(estimates, units.pairs, design)


def _bet_on_disjoint_pairs(estimates: RateEstimates, pairs: Pairs, design: Design) -> Trajectory:
    counted = effective_size.disjoint_pairs(pairs)
    # The other pairs are given the very rates that are bet against, so they win and lose nothing.
    only_disjoint = estimates._replace(
        upper=np.where(counted, estimates.upper, design.limit),
        lower=np.where(counted, estimates.lower, design.acceptable),
    )
    bets = betting.trajectory(only_disjoint, design)
    return bets._replace(information=np.cumsum(counted, dtype=float))


def _discounted_likelihood_ratio(
    estimates: RateEstimates, pairs: Pairs, design: Design
) -> Trajectory:
    trials = effective_size.effective_trials(pairs, estimates.upper[0, 0], design)
    upper_rate, lower_rate = estimates.running_means()
    for_passing = trials.for_passing * binomial_evidence(upper_rate, design)
    for_failing = trials.for_failing * binomial_evidence(lower_rate, design)
    return Trajectory(
        evidence=np.where(for_passing > 0, for_passing, np.minimum(for_failing, 0)),
        pass_boundary=-math.log(design.alpha),
        fail_boundary=math.log(design.beta),
        information=trials.for_passing,
    )


def binomial_evidence(rate: FloatArray, design: Design) -> FloatArray:
    """The mean log likelihood ratio of independent trials that erred at `rate`.

    It is rate ln(acceptable / limit) + (1 - rate) ln((1 - acceptable) / (1 - limit)).
    """
    if_error = math.log(design.acceptable / design.limit)
    if_correct = math.log1p(-design.acceptable) - math.log1p(-design.limit)
    return if_correct + rate * (if_error - if_correct)


def assumption(design: Design, error: ErrorKind) -> RiskAssumption:
    if error == "fnmr":
        return RiskAssumption("none", messages.ASSUMES_RANDOM_ARRIVAL())
    if design.assumption == "none":
        return RiskAssumption("none", messages.ASSUMES_NOTHING_OF_PAIRS())
    return effective_size.assumption(design)


TEST = SequentialTest(trajectory, assumption, fnmr_interval=betting.interval)
