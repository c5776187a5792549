"""The default test, which keeps its risks where errors cluster in a few people.

- Independent units are tested by betting (`betting.py`), which is valid for any population.
- Pairs that share people get binomial likelihood ratios (`likelihood_ratio.py`), with their
  effective sample size (`effective_size.py`) in place of their number. They do not pass before a
  rare group of people would have appeared (`rare_groups.py`).
- With `assumption="none"`, only pairs that share nobody count, and they are tested by betting.
"""

import math

import numpy as np

from dperf._typing import BoolArray, FloatArray
from dperf.measure.assumptions import GUARDED_SHARE
from dperf.messages import sequential as messages
from dperf.sequential.design import Design
from dperf.sequential.methods import betting, effective_size, likelihood_ratio, rare_groups
from dperf.sequential.methods.interface import RiskAssumption, SequentialTest, Trajectory
from dperf.sequential.methods.inversion import lowest_limit_passed, with_limit
from dperf.sequential.protocols import RateEstimates, estimate_rates
from dperf.sequential.units import ErrorKind, Pairs, Units


def trajectory(units: Units, design: Design) -> Trajectory:
    estimates = estimate_rates(units, design.protocol)
    may_pass = design.allows_pass(units.subjects)
    if units.pairs is None:
        return betting.trajectory(estimates, design, may_pass)
    if design.assumption == "none":
        return _bet_on_disjoint_pairs(estimates, units.pairs, design, may_pass)
    ratio = _discounted_likelihood_ratio(estimates, units.pairs, design)
    return ratio._replace(may_pass=may_pass & ratio.may_pass)


def _bet_on_disjoint_pairs(
    estimates: RateEstimates, pairs: Pairs, design: Design, may_pass: BoolArray
) -> Trajectory:
    counted = effective_size.disjoint_pairs(pairs)
    # The other pairs are given the very rates that are bet against, so they win and lose nothing.
    only_disjoint = estimates._replace(
        upper=np.where(counted, estimates.upper, design.limit),
        lower=np.where(counted, estimates.lower, design.acceptable),
    )
    bets = betting.trajectory(only_disjoint, design, may_pass)
    return bets._replace(information=np.cumsum(counted, dtype=float))


def _discounted_likelihood_ratio(
    estimates: RateEstimates, pairs: Pairs, design: Design
) -> Trajectory:
    trials = effective_size.effective_trials(pairs, estimates.upper[0, 0], design)
    upper_rate, lower_rate = estimates.running_means()
    examined = rare_groups.people_examined(pairs)
    return trajectory_of_trials(trials, upper_rate, lower_rate, examined, design)


def trajectory_of_trials(
    trials: effective_size.EffectiveTrials,
    upper_rate: FloatArray,
    lower_rate: FloatArray,
    people_examined: FloatArray,
    design: Design,
) -> Trajectory:
    """The test of pairs that share people, from their worth and their mean rate at each look."""
    weight = weight_near_zero(design)
    for_passing = likelihood_ratio.for_passing(trials.for_passing, upper_rate, design, weight)
    for_failing = likelihood_ratio.for_failing(trials.for_failing, lower_rate, design)
    return Trajectory(
        evidence=np.where(for_passing > 0, for_passing, np.minimum(for_failing, 0)),
        pass_boundary=-math.log(design.alpha),
        fail_boundary=math.log(design.beta),
        information=trials.for_passing,
        may_pass=people_examined >= rare_groups.people_needed(design.guard, design.alpha),
    )


def weight_near_zero(design: Design) -> float:
    """As much weight as a flawless device can use: it must wait for the usual guard anyway.

    So at lenient limits there is none, and an acceptable device pays nothing for it.
    """
    people = max(rare_groups.people_needed(GUARDED_SHARE, design.alpha), 2)
    trials = float(effective_size.trials_for_people(np.array(people), design))
    return likelihood_ratio.weight_to_pass_within(trials, design)


def upper_bound(units: Units, design: Design) -> float:
    estimates = estimate_rates(units, design.protocol)
    may_pass = design.allows_pass(units.subjects)
    if units.pairs is None:
        return betting.upper_bound(estimates, design, design.alpha, may_pass=may_pass)
    if design.assumption == "none":
        counted = effective_size.disjoint_pairs(units.pairs)
        return betting.upper_bound(
            estimates, design, design.alpha, counted=counted, may_pass=may_pass
        )
    return _upper_bound_of_trials(estimates, units.pairs, design)


def _upper_bound_of_trials(estimates: RateEstimates, pairs: Pairs, design: Design) -> float:
    """Each limit is tried with the effective sample size that the assumption gives at that rate."""
    if rare_groups.people_lacking(pairs, design):
        return 1.0
    moments = effective_size.pair_moments(pairs, estimates.upper[0, 0], design)
    rate = estimates.running_means()[0][0, -1]
    weight = weight_near_zero(design)

    def evidence_over_goal(limit: float) -> float:
        tried = with_limit(design, limit)
        trials = np.array(effective_size.trials_for_passing(moments, tried))
        evidence = likelihood_ratio.for_passing(trials, rate, tried, weight)
        return float(evidence) + math.log(design.alpha)

    return lowest_limit_passed(evidence_over_goal, design.limit)


def assumption(design: Design, error: ErrorKind) -> RiskAssumption:
    if error == "fnmr":
        return RiskAssumption("none", messages.ASSUMES_RANDOM_ARRIVAL())
    if design.assumption == "none":
        return RiskAssumption("none", messages.ASSUMES_NOTHING_OF_PAIRS())
    return effective_size.assumption(design, design.guard)


TEST = SequentialTest(
    trajectory, assumption, upper_bound, fnmr_interval=betting.interval, waits_for_rare_groups=True
)
