"""The effective sample size of impostor pairs: how many independent trials they are worth.

A pair is one trial however often it was tried, since look-alikes may match every time. Pairs that
share a person are correlated through that person's own false match rate. The squared coefficient
of variation of those rates is the *heterogeneity* v. At rate p, the errors of N ordered pairs have
the variance

    p (1 - p) (N + xi R) + p^2 v D

R of the pairs are also there in reverse, and xi is the correlation of the two directions. D counts
the overlaps: ordered couples of pairs with exactly one person in common. So the pairs are worth

    N^2 / (N + xi R + v D p / (1 - p))

independent trials, which is taken at p = limit. A short log cannot show v, so v is a weighted mean
of an assumed value and of a moment estimate. The constants were chosen by simulation, with
benchmarks/sequential_risks.py.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from dperf._jit import kernel
from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.measure.assumptions import assumed_heterogeneity
from dperf.messages import sequential as messages
from dperf.sequential.design import Design
from dperf.sequential.methods.interface import RiskAssumption
from dperf.sequential.units import Pairs, first_occurrences, renumbered

# The assumed v counts as this many people. An estimate is lowest just when the people who match
# many others are missing, so it is slow to lower v and quick to raise it.
PRIOR_WEIGHT_AGAINST_LOWER = 50.0
PRIOR_WEIGHT_AGAINST_HIGHER = 10.0
# A wrong fail comes from such people being present, where the estimate sees them. So the assumed v
# may be smaller for failing.
PRIOR_SCALE_FOR_FAILING = 0.85
# Errors in both directions of a pair that are added to those seen, so that xi starts at 1.
PRIOR_MUTUAL_ERRORS = 4.0
MAX_TWO_SIDED_DISCOUNT = 1.3


class EffectiveTrials(NamedTuple):
    """The effective sample size after each pair."""

    for_passing: FloatArray
    for_failing: FloatArray


def assumption(design: Design) -> RiskAssumption:
    """What a test that uses `effective_trials` assumes."""
    variation = assumed_heterogeneity(design.assumption, design.limit) ** 0.5
    return RiskAssumption(design.assumption, messages.ASSUMES_HETEROGENEITY(variation=variation))


def _two_sided_discount(design: Design) -> float:
    """By what factor heterogeneity matters less when both sides of the pairs are as varied.

    A pair's rate is near the product of its two people's, so a device at the limit looks q times
    as good only if the people look sqrt(q) times as good. That is rarer than the variance suggests.
    """
    ratio = design.acceptable / design.limit
    if ratio >= 0.999:  # both divergences vanish, and the factor tends to 1
        return 1.0
    divergence_on_each_side = special.kl_div(math.sqrt(ratio), 1.0)
    divergence_on_one_side = special.kl_div(ratio, 1.0)
    return float(min(4 * divergence_on_each_side / divergence_on_one_side, MAX_TWO_SIDED_DISCOUNT))


def effective_trials(pairs: Pairs, error_rates: FloatArray, design: Design) -> EffectiveTrials:
    """The effective sample size after each of some distinct pairs, given each one's error rate."""
    people = pairs.people
    unordered_pair = renumbered(np.minimum(*pairs) * people + np.maximum(*pairs))
    first_direction = first_occurrences(unordered_pair)[unordered_pair]
    trials = EffectiveTrials(np.empty(len(error_rates)), np.empty(len(error_rates)))
    _fill_effective_trials(
        pairs.probe,
        pairs.reference,
        first_direction,
        error_rates,
        people,
        design.limit,
        assumed_heterogeneity(design.assumption, design.limit),
        _two_sided_discount(design),
        trials.for_passing,
        trials.for_failing,
    )
    return trials


@kernel
def _fill_effective_trials(
    probe: IntArray,
    reference: IntArray,
    first_direction: IntArray,
    error_rates: FloatArray,
    people: int,
    limit: float,
    assumed: float,
    two_sided_discount: float,
    for_passing: FloatArray,
    for_failing: FloatArray,
) -> None:
    """Apply the module's formula after each pair, from running sums.

    `first_direction` is where each pair or its reverse first came. Below, x is a pair's error
    rate, and a person is in n pairs whose x add up to e.
    """
    pairs_of = np.zeros(people)  # n
    errors_of = np.zeros(people)  # e
    sum_x = sum_x2 = 0.0
    sum_n2 = sum_n4 = sum_e2 = sum_ne = 0.0
    reversed_pairs = 0.0  # R
    reversed_errors = 0.0  # the sum of x over those R pairs
    mutual_errors = 0.0  # the sum over them of x times the x of the reverse

    for unit in range(len(error_rates)):
        x = error_rates[unit]
        sum_x += x
        sum_x2 += x * x
        if first_direction[unit] < unit:
            x_reversed = error_rates[first_direction[unit]]
            reversed_pairs += 2
            reversed_errors += x + x_reversed
            mutual_errors += 2 * x * x_reversed
        for person in (probe[unit], reference[unit]):
            n = pairs_of[person]
            e = errors_of[person]
            sum_n2 += 2 * n + 1
            sum_n4 += ((4 * n + 6) * n + 4) * n + 1
            sum_e2 += x * (2 * e + x)
            sum_ne += e + x * (n + 1)
            pairs_of[person] = n + 1
            errors_of[person] = e + x

        pairs = unit + 1.0  # N
        rate = sum_x / pairs
        same_two_people = pairs + reversed_pairs  # couples of pairs with both people in common
        overlaps = sum_n2 - 2 * same_two_people  # D
        effective_people = sum_n2 * sum_n2 / sum_n4
        # 1 if everyone is in as many pairs, and 0 if a few people are on one side of them all.
        balance = min(max((effective_people * sum_n2 / (pairs * pairs) - 1) / 3, 0.0), 1.0)

        # The moment estimate of v, and the number of people that it counts as.
        estimate = estimate_weight = 0.0
        if rate > 0 and overlaps > 0:
            # The sum of (x - rate) (x' - rate) over the overlaps.
            covariance = sum_e2 - 2 * rate * sum_ne + rate * rate * sum_n2
            covariance -= 2 * (sum_x2 + mutual_errors - rate * rate * same_two_people)
            estimate = max(covariance / (rate * rate * overlaps), 0.0)
            signal = max(estimate, assumed) * rate * overlaps
            reliability = signal / (signal + 2 * same_two_people)
            estimate_weight = (effective_people - 1) * reliability**2
            if estimate > assumed and rate < limit:
                # Carry it to the limit: v falls about as the root of the rate rises.
                estimate = max(estimate * (rate / limit) ** (balance * balance / 2), assumed)

        xi = (mutual_errors + PRIOR_MUTUAL_ERRORS) / (reversed_errors + PRIOR_MUTUAL_ERRORS)
        pair_term = pairs + xi * reversed_pairs
        overlap_term = overlaps * limit / (1 - limit) / (1 + balance * (two_sided_discount - 1))
        v_passing = _shrunk(estimate, estimate_weight, assumed)
        v_failing = _shrunk(estimate, estimate_weight, assumed * PRIOR_SCALE_FOR_FAILING)
        for_passing[unit] = pairs * pairs / (pair_term + v_passing * overlap_term)
        for_failing[unit] = pairs * pairs / (pair_term + v_failing * overlap_term)


@kernel
def _shrunk(estimate: float, estimate_weight: float, prior: float) -> float:
    """The weighted mean of the estimated and the assumed heterogeneity."""
    prior_weight = PRIOR_WEIGHT_AGAINST_LOWER if estimate < prior else PRIOR_WEIGHT_AGAINST_HIGHER
    return (prior_weight * prior + estimate_weight * estimate) / (prior_weight + estimate_weight)


def people_for_trials(trials: FloatArray, design: Design) -> FloatArray:
    """The people who are worth `trials` when everyone is compared with everyone, and xi is 1.

    n people have N = R = n (n - 1) and D = 4 N (n - 2). So with g = 4 v p / (1 - p), this solves
    the quadratic n (n - 1) = trials (2 + g (n - 2)).
    """
    if design.assumption == "none":
        return 2 * trials
    assumed = assumed_heterogeneity(design.assumption, design.limit)
    heterogeneity = assumed / _two_sided_discount(design)
    growth = 4 * heterogeneity * design.limit / (1 - design.limit)
    vertex = (1 + trials * growth) / 2
    return np.ceil(vertex + np.sqrt(vertex**2 + 2 * trials * (1 - growth)))


def disjoint_pairs(pairs: Pairs) -> BoolArray:
    """Which pairs are chosen, taking each as it comes unless one of its people is already taken."""
    taken = np.zeros(pairs.people, dtype=bool)
    chosen = np.zeros(len(pairs.probe), dtype=bool)
    _choose_disjoint(pairs.probe, pairs.reference, taken, chosen)
    return chosen


@kernel
def _choose_disjoint(
    probe: IntArray, reference: IntArray, taken: BoolArray, chosen: BoolArray
) -> None:
    for unit in range(len(probe)):
        if not (taken[probe[unit]] or taken[reference[unit]]):
            chosen[unit] = True
            taken[probe[unit]] = True
            taken[reference[unit]] = True
