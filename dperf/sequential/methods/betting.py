"""A test by betting, valid for any population of independent units.

Two gamblers start with a wealth of 1. One bets that the device is better than the limit, and the
other that it is worse than acceptable. With x a unit's error rate and c in [0, 1) the stake, the
unit multiplies their wealth by

    passing:  1 + c (limit - x) / (1 - limit)
    failing:  1 + c (x - acceptable) / acceptable

Stakes depend on earlier units only. So the first wealth is a non-negative supermartingale if the
true rate is at or above the limit, and so is the second if the rate is acceptable. By Ville's
inequality they then ever reach 1 / alpha and 1 / beta with chances of at most alpha and beta.

The best stake depends on how a person's attempts correlate, which is unknown. So each wealth is a
mixture over several stakes, and the component that suits the population outgrows the others.
"""

import math

import numpy as np
from scipy import optimize

from dperf._jit import kernel
from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.sequential.design import Design
from dperf.sequential.methods.interface import Trajectory
from dperf.sequential.methods.inversion import lowest_limit_passed
from dperf.sequential.protocols import RateEstimates

# Each component takes a unit's m attempts to be worth m^power independent ones: from one (a person
# errs on all attempts or on none) to all m.
MIXTURE_POWERS = np.array([0, 1 / 3, 2 / 3, 1])
MIXTURE_WEIGHTS = np.array([0.15, 0.1, 0.15, 0.6])
MAX_ATTEMPTS_FOR_STAKE = 64  # more attempts than this do not raise the stake
MAX_STAKE = 1 - 1e-6
MAX_WEALTH = 1e200  # wealth is kept between this and its inverse, so that it stays finite
PASSING, FAILING = range(2)

# For the interval.
INTERVAL_STAKES = np.r_[0.99, 0.9, 0.7, 0.5 ** np.arange(1, 14)]
STEPS_PER_LOG_ODDS = 512
MAX_ROUNDED_LOG_ODDS = 60
MAX_BOUND_LOG_ODDS = 35


def trajectory(estimates: RateEstimates, design: Design, may_pass: BoolArray) -> Trajectory:
    """The evidence is ln(passing wealth) or -ln(failing wealth): whichever is nearer its goal."""
    pass_at = -math.log(design.alpha)
    fail_at = math.log(design.beta)
    evidence = _evidence(estimates, design, design.limit, pass_at, fail_at, may_pass)
    return Trajectory(evidence, pass_at, fail_at, may_pass=may_pass)


def _evidence(
    estimates: RateEstimates,
    design: Design,
    null_rate: float,
    pass_at: float,
    fail_at: float,
    may_pass: BoolArray,
) -> FloatArray:
    """The evidence when the passing gambler bets against `null_rate`, with the design's stakes."""
    evidence = np.zeros(estimates.attempts.shape)
    _place_bets(
        estimates.upper,
        estimates.lower,
        estimates.attempts,
        _stakes(design),
        null_rate,
        design.acceptable,
        pass_at,
        fail_at,
        may_pass,
        evidence,
    )
    return evidence


def _stakes(design: Design) -> FloatArray:
    """The stakes, over (gambler, usual attempts, component).

    For k independent attempts they are 1 - (acceptable / limit)^k for passing, and
    1 - ((1 - limit) / (1 - acceptable))^k for failing. With k = 1 the wealth is then Wald's
    likelihood ratio.
    """
    attempts = np.maximum(np.arange(MAX_ATTEMPTS_FOR_STAKE + 1), 1)
    independent_attempts = attempts[:, None] ** MIXTURE_POWERS
    passing = 1 - (design.acceptable / design.limit) ** independent_attempts
    failing = 1 - ((1 - design.limit) / (1 - design.acceptable)) ** independent_attempts
    return np.minimum([passing, failing], MAX_STAKE)


@kernel
def _place_bets(
    upper: FloatArray,
    lower: FloatArray,
    attempts: IntArray,
    stakes: FloatArray,
    null_rate: float,
    acceptable: float,
    pass_at: float,
    fail_at: float,
    may_pass: BoolArray,
    evidence: FloatArray,
) -> None:
    """Fill each run's `evidence` up to its first crossing."""
    variants = len(upper)
    wealth = np.ones((2, variants, len(MIXTURE_WEIGHTS)))
    for run in range(len(attempts)):
        wealth.fill(1.0)
        earlier_attempts = 0
        for unit in range(attempts.shape[1]):
            # The stake suits the earlier units' mean attempts: it may not depend on this unit.
            usual = min(int(earlier_attempts / max(unit, 1) + 0.5), MAX_ATTEMPTS_FOR_STAKE)
            earlier_attempts += attempts[run, unit]

            # A verdict needs every variant of the estimates, so the poorest counts.
            passing = failing = np.inf
            for variant in range(variants):
                payoff = (null_rate - upper[variant, run, unit]) / (1 - null_rate)
                passing = min(passing, _settle(wealth, stakes, PASSING, variant, usual, payoff))
                payoff = (lower[variant, run, unit] - acceptable) / acceptable
                failing = min(failing, _settle(wealth, stakes, FAILING, variant, usual, payoff))

            toward_pass = math.log(passing) if passing > 1 else 0.0
            if not may_pass[unit]:  # a pass that is held back must not hide a fail
                toward_pass = min(toward_pass, pass_at)
            toward_fail = -math.log(failing) if failing > 1 else 0.0
            # That is, toward_pass / pass_at > toward_fail / fail_at, since fail_at is negative.
            nearer_pass = toward_pass * fail_at < toward_fail * pass_at
            evidence[run, unit] = toward_pass if nearer_pass else toward_fail
            if (toward_pass >= pass_at and may_pass[unit]) or toward_fail <= fail_at:
                break


@kernel
def _settle(
    wealth: FloatArray, stakes: FloatArray, gambler: int, variant: int, usual: int, payoff: float
) -> float:
    """Pay one unit's bet to each component of a gambler's wealth, and return their mixture."""
    mixture = 0.0
    for component in range(len(MIXTURE_WEIGHTS)):
        stake = stakes[gambler, usual, component]
        after = wealth[gambler, variant, component] * (1 + stake * payoff)
        wealth[gambler, variant, component] = min(max(after, 1 / MAX_WEALTH), MAX_WEALTH)
        mixture += MIXTURE_WEIGHTS[component] * after
    return mixture


def interval(estimates: RateEstimates, design: Design, confidence: float) -> tuple[float, float]:
    """The rates that no bet has rejected in one run. Two-sided, and valid whenever it stopped.

    A rate below the limit is bet against from both sides, each with half the risk. Any other is
    bet against from below only, by the test's own passing gambler with all the risk. So if
    `confidence` is 1 - alpha, the interval ends at or below the limit just when the test passes.
    """
    risk = 1 - confidence
    lowest_rate = min(_lower_bound(variant[0], risk / 2) for variant in estimates.lower)
    high = upper_bound(estimates, design, risk)
    if high <= design.limit:
        lowest_success = min(_lower_bound(1 - variant[0], risk / 2) for variant in estimates.upper)
        high = min(design.limit, 1 - lowest_success)
    return min(design.limit, lowest_rate), high


def upper_bound(
    estimates: RateEstimates,
    design: Design,
    risk: float,
    *,
    counted: BoolArray | None = None,
    may_pass: BoolArray | None = None,
) -> float:
    """The lowest rate against which the passing wealth of one run has reached 1 / risk.

    Only the `counted` units are bet on: by default, all. The wealth counts after the units at
    which the test `may_pass`, and after the last.
    """
    is_look = np.ones(estimates.attempts.shape[1], bool)
    if may_pass is not None:
        is_look[:-1] = may_pass[:-1]
    never_failing = estimates._replace(lower=np.full_like(estimates.lower, design.acceptable))
    unreachable = 2 * math.log(MAX_WEALTH)

    def log_wealth_over_goal(rate: float) -> float:
        bets = never_failing
        if counted is not None:
            bets = bets._replace(upper=np.where(counted, bets.upper, rate))
        evidence = _evidence(bets, design, rate, unreachable, -unreachable, is_look)
        return float(evidence[:, is_look].max()) + math.log(risk)

    return lowest_limit_passed(log_wealth_over_goal, design.limit)


def _lower_bound(rates: FloatArray, risk: float) -> float:
    """A lower confidence bound for the mean of `rates`.

    It is the p at which the mean over INTERVAL_STAKES c of prod(1 + c (x / p - 1)) is 1 / risk.
    """
    # Rounding down to few values is safe and quick. Log odds keep the detail near 0 and 1.
    with np.errstate(divide="ignore"):
        log_odds = np.log(rates) - np.log1p(-rates)
    log_odds = np.clip(log_odds, -MAX_ROUNDED_LOG_ODDS, MAX_ROUNDED_LOG_ODDS)
    steps, counts = np.unique(np.floor(STEPS_PER_LOG_ODDS * log_odds), return_counts=True)
    rounded_rates = 1 / (1 + np.exp(-steps / STEPS_PER_LOG_ODDS))

    def log_wealth_over_goal(bound_log_odds: float) -> float:
        payoffs = rounded_rates * (1 + math.exp(-bound_log_odds)) - 1
        log_wealth = np.log1p(INTERVAL_STAKES[:, None] * payoffs) @ counts
        return float(np.logaddexp.reduce(log_wealth)) + math.log(risk / len(INTERVAL_STAKES))

    if log_wealth_over_goal(-MAX_BOUND_LOG_ODDS) <= 0:
        return 0.0
    root = optimize.brentq(log_wealth_over_goal, -MAX_BOUND_LOG_ODDS, MAX_BOUND_LOG_ODDS, xtol=1e-6)
    return 1 / (1 + math.exp(-root))
