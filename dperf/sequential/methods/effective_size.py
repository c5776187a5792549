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

A device at the limit looks good just when those who match most others have not yet come, and the
estimate is then low too. So a pass never rests on a v under that of the assumption's normal scores.

v falls as the rate rises, so a higher estimate from a log that errs less than the limit is lowered.
That is not done under TAIL_RATE, where a device at the limit often has such a log.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from dperf._codes import first_occurrences, renumbered
from dperf._jit import kernel
from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.measure.assumptions import TAIL_RATE, assumed_heterogeneity, heterogeneity_for_stopping
from dperf.messages import sequential as messages
from dperf.sequential.design import Design
from dperf.sequential.methods.interface import RiskAssumption
from dperf.sequential.units import Pairs

# The assumed v counts as this many people, so an estimate is slow to lower v and quick to raise it.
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


class PairMoments(NamedTuple):
    """What the effective sample size needs to know of some pairs, whatever the limit."""

    pairs: float  # N
    rate: float  # their mean error rate
    pair_term: float  # N + xi R
    overlaps: float  # D
    same_two_people: float  # the couples of pairs with both people in common
    effective_people: float
    balance: float  # 1 if everyone is in as many pairs, and 0 if a few are on one side of them all
    heterogeneity: float  # the moment estimate of v


class Prior(NamedTuple):
    """What the effective sample size needs to know of a design."""

    limit: float
    assumed: float  # v
    least_for_passing: float  # v without the margin that is added under TAIL_RATE
    two_sided_discount: float


def prior_of(design: Design) -> Prior:
    return Prior(
        limit=design.limit,
        assumed=heterogeneity_for_stopping(design.assumption, design.limit),
        least_for_passing=assumed_heterogeneity(design.assumption, design.limit),
        two_sided_discount=_two_sided_discount(design),
    )


def assumption(design: Design, guard: float = 0) -> RiskAssumption:
    """What a test that uses `effective_trials` assumes, if it waits for a group of `guard`."""
    variation = heterogeneity_for_stopping(design.assumption, design.limit) ** 0.5
    if guard:
        statement = messages.ASSUMES_WITH_GUARD(variation=variation, percent=100 * guard)
    else:
        statement = messages.ASSUMES_HETEROGENEITY(variation=variation)
    return RiskAssumption(design.assumption, statement)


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
    return _walk(pairs, error_rates, design)[0]


def pair_moments(pairs: Pairs, error_rates: FloatArray, design: Design) -> PairMoments:
    """The moments after the last pair, for `trials_for_passing` to try at several limits."""
    return _walk(pairs, error_rates, design)[1]


def trials_for_passing(moments: PairMoments, design: Design) -> float:
    return _trials(moments, prior_of(design))[0]


def _walk(
    pairs: Pairs, error_rates: FloatArray, design: Design
) -> tuple[EffectiveTrials, PairMoments]:
    people = pairs.people
    unordered_pair = renumbered(np.minimum(*pairs) * people + np.maximum(*pairs))
    first_direction = first_occurrences(unordered_pair)[unordered_pair]
    trials = EffectiveTrials(np.empty(len(error_rates)), np.empty(len(error_rates)))
    moments = _fill_effective_trials(
        pairs.probe,
        pairs.reference,
        first_direction,
        error_rates,
        people,
        prior_of(design),
        trials.for_passing,
        trials.for_failing,
    )
    return trials, moments


@kernel
def _fill_effective_trials(
    probe: IntArray,
    reference: IntArray,
    first_direction: IntArray,
    error_rates: FloatArray,
    people: int,
    prior: Prior,
    for_passing: FloatArray,
    for_failing: FloatArray,
) -> PairMoments:
    """Apply the module's formula after each pair, from running sums. Return the last moments.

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
        same_two_people = pairs + reversed_pairs
        overlaps = sum_n2 - 2 * same_two_people
        effective_people = sum_n2 * sum_n2 / sum_n4
        xi = (mutual_errors + PRIOR_MUTUAL_ERRORS) / (reversed_errors + PRIOR_MUTUAL_ERRORS)

        estimate = 0.0
        if rate > 0 and overlaps > 0:
            # The sum of (x - rate) (x' - rate) over the overlaps.
            covariance = sum_e2 - 2 * rate * sum_ne + rate * rate * sum_n2
            covariance -= 2 * (sum_x2 + mutual_errors - rate * rate * same_two_people)
            estimate = max(covariance / (rate * rate * overlaps), 0.0)

        moments = PairMoments(
            pairs=pairs,
            rate=rate,
            pair_term=pairs + xi * reversed_pairs,
            overlaps=overlaps,
            same_two_people=same_two_people,
            effective_people=effective_people,
            balance=min(max((effective_people * sum_n2 / (pairs * pairs) - 1) / 3, 0.0), 1.0),
            heterogeneity=estimate,
        )
        for_passing[unit], for_failing[unit] = _trials(moments, prior)
    return moments


@kernel
def _trials(moments: PairMoments, prior: Prior) -> tuple[float, float]:
    """The module's formula at p = limit, for passing and for failing."""
    limit, assumed, least_for_passing, two_sided_discount = prior
    estimate = moments.heterogeneity
    signal = max(estimate, assumed) * moments.rate * moments.overlaps
    reliability = signal / (signal + 2 * moments.same_two_people)
    estimate_weight = (moments.effective_people - 1) * reliability**2  # in people
    seen_at = max(moments.rate, TAIL_RATE)
    if estimate > assumed and seen_at < limit:
        # Carry it to the limit: v falls about as the root of the rate rises.
        estimate = max(estimate * (seen_at / limit) ** (moments.balance**2 / 2), assumed)

    discount = 1 + moments.balance * (two_sided_discount - 1)
    overlap_term = moments.overlaps * limit / (1 - limit) / discount
    v_passing = _shrunk(max(estimate, least_for_passing), estimate_weight, assumed)
    v_failing = _shrunk(estimate, estimate_weight, assumed * PRIOR_SCALE_FOR_FAILING)
    for_passing = moments.pairs**2 / (moments.pair_term + v_passing * overlap_term)
    for_failing = moments.pairs**2 / (moments.pair_term + v_failing * overlap_term)
    return for_passing, for_failing


@kernel
def _shrunk(estimate: float, estimate_weight: float, prior: float) -> float:
    """The weighted mean of the estimated and the assumed heterogeneity."""
    prior_weight = PRIOR_WEIGHT_AGAINST_LOWER if estimate < prior else PRIOR_WEIGHT_AGAINST_HIGHER
    return (prior_weight * prior + estimate_weight * estimate) / (prior_weight + estimate_weight)


def trials_for_people(people: FloatArray, design: Design) -> FloatArray:
    """The worth of `people` who are all compared with one another, if xi is 1 and v as assumed.

    n people have N = R = n (n - 1) and D = 4 N (n - 2). So with g = 4 v p / (1 - p), they are worth
    n (n - 1) / (2 + g (n - 2)) trials.
    """
    overlap_term = _overlap_growth(design) * np.maximum(people - 2, 0)
    return np.asarray(people * (people - 1) / (2 + overlap_term))


def people_for_trials(trials: FloatArray, design: Design) -> FloatArray:
    """The fewest people who are worth `trials`: `trials_for_people` solved for n."""
    if design.assumption == "none":
        return 2 * trials
    growth = _overlap_growth(design)
    vertex = (1 + trials * growth) / 2
    return np.ceil(vertex + np.sqrt(vertex**2 + 2 * trials * (1 - growth)))


def _overlap_growth(design: Design) -> float:
    """The g of `trials_for_people`."""
    assumed = heterogeneity_for_stopping(design.assumption, design.limit)
    heterogeneity = assumed / _two_sided_discount(design)
    return 4 * heterogeneity * design.limit / (1 - design.limit)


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
