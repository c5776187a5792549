"""A test by betting, valid for any population of independent units.

With x a unit's share of errors, a stake c in [0, 1) multiplies one purse by
1 - c + c (1 - x) / (1 - limit) and another by 1 - c + c x / acceptable. Stakes depend on earlier
units only, so the first purse is not expected to grow if the rate is at or above the limit, nor the
second if it is acceptable. By Ville's inequality they then reach 1 / alpha and 1 / beta with at
most those chances.
"""

import math

import numpy as np
from scipy import optimize

from dperf._jit import kernel
from dperf._typing import FloatArray, IntArray
from dperf.sequential.design import Design
from dperf.sequential.protocols import Readings
from dperf.sequential.units import Course

# A purse is split among stakes that suit m^power independent attempts, from one (a person errs on
# all attempts or none) to all m. The parts that suit the population outgrow the rest.
POWERS = np.array([0, 1 / 3, 2 / 3, 1])
WEIGHTS = np.array([0.15, 0.1, 0.15, 0.6])
MAX_TRIALS = 64
LARGEST_STAKE = 1 - 1e-6
INTERVAL_STAKES = np.r_[0.99, 0.9, 0.7, 0.5 ** np.arange(1, 14)]
PURSE_RANGE = 1e200
HIGHEST_RATE = 1 - 1e-15


def follow(readings: Readings, design: Design) -> Course:
    """The evidence is the log of the passing purse, or minus that of the failing one if nearer."""
    pass_at, fail_at = -math.log(design.alpha), math.log(design.beta)
    return Course(_evidence(readings, design, design.limit, pass_at, fail_at), pass_at, fail_at)


def _evidence(
    readings: Readings, design: Design, limit: float, pass_at: float, fail_at: float
) -> FloatArray:
    """With the design's stakes, bet against `limit`."""
    trials = np.maximum(np.arange(MAX_TRIALS + 1), 1)[:, None] ** POWERS
    ratios = design.acceptable / design.limit, (1 - design.limit) / (1 - design.acceptable)
    stakes = np.minimum([1 - ratio**trials for ratio in ratios], LARGEST_STAKE)
    evidence = np.zeros(readings.attempts.shape)
    _bet(*readings, stakes, limit, design.acceptable, pass_at, fail_at, evidence)
    return evidence


@kernel
def _bet(
    high: FloatArray,
    low: FloatArray,
    attempts: IntArray,
    stakes: FloatArray,
    limit: float,
    acceptable: float,
    pass_at: float,
    fail_at: float,
    evidence: FloatArray,
) -> None:
    purses = np.ones((2, len(high), len(WEIGHTS)))
    for run in range(len(attempts)):
        purses.fill(1.0)
        made = 0
        for unit in range(attempts.shape[1]):
            usual = min(int(made / max(unit, 1) + 0.5), MAX_TRIALS)
            made += attempts[run, unit]
            passing = failing = np.inf
            for reading in range(len(high)):
                gain = (limit - high[reading, run, unit]) / (1 - limit)
                loss = (low[reading, run, unit] - acceptable) / acceptable
                passing = min(passing, _settle(purses, stakes, 0, reading, usual, gain))
                failing = min(failing, _settle(purses, stakes, 1, reading, usual, loss))
            toward_pass = math.log(passing) if passing > 1 else 0.0
            toward_fail = -math.log(failing) if failing > 1 else 0.0
            nearer_pass = toward_pass * fail_at < toward_fail * pass_at
            evidence[run, unit] = toward_pass if nearer_pass else toward_fail
            if toward_pass >= pass_at or toward_fail <= fail_at:
                break


@kernel
def _settle(
    purses: FloatArray, stakes: FloatArray, side: int, reading: int, usual: int, payoff: float
) -> float:
    total = 0.0
    for part in range(len(WEIGHTS)):
        purse = purses[side, reading, part] * (1 + stakes[side, usual, part] * payoff)
        purses[side, reading, part] = min(max(purse, 1 / PURSE_RANGE), PURSE_RANGE)
        total += WEIGHTS[part] * purse
    return total


def interval(readings: Readings, design: Design, confidence: float) -> tuple[float, float]:
    """The rates that no bet has refuted in one run. Two-sided, and valid whenever it stopped.

    A rate below the limit is bet against from both sides, each with half the risk. Any other is
    bet against from below only, by the test's own passing purse with all the risk. So if
    `confidence` is 1 - alpha, the interval ends at or below the limit just when the test passes.
    """
    risk = 1 - confidence
    low = min(design.limit, *(_lower_bound(reading[0], risk / 2) for reading in readings.low))
    if (high := _highest_unrefuted(readings, design, risk)) is None:
        rest = min(_lower_bound(1 - reading[0], risk / 2) for reading in readings.high)
        high = min(design.limit, 1 - rest)
    return low, high


def _highest_unrefuted(readings: Readings, design: Design, risk: float) -> float | None:
    """The rate above which the passing purse reaches 1 / risk; None if it does at the limit."""
    passing = readings._replace(low=np.full_like(readings.low, design.acceptable))  # never fails

    def surplus(rate: float) -> float:
        never = 2 * math.log(PURSE_RANGE)
        return float(_evidence(passing, design, rate, never, -never).max()) + math.log(risk)

    if surplus(design.limit) >= 0:
        return None
    if surplus(HIGHEST_RATE) < 0:
        return 1.0
    return float(optimize.brentq(surplus, design.limit, HIGHEST_RATE, xtol=1e-6 * design.limit))


def _lower_bound(shares: FloatArray, risk: float) -> float:
    # Rounding down to few values is safe and quick; log odds keep the detail near 0 and 1.
    with np.errstate(divide="ignore"):
        steps = np.floor(512 * np.clip(np.log(shares) - np.log1p(-shares), -60, 60))
    steps, counts = np.unique(steps, return_counts=True)
    values = 1 / (1 + np.exp(-steps / 512))

    def surplus(log_odds: float) -> float:
        payoffs = values * (1 + math.exp(-log_odds)) - 1
        purses = np.log1p(INTERVAL_STAKES[:, None] * payoffs) @ counts
        return float(np.logaddexp.reduce(purses)) + math.log(risk / len(INTERVAL_STAKES))

    if surplus(-35) <= 0:
        return 0.0
    return 1 / (1 + math.exp(-optimize.brentq(surplus, -35, 35, xtol=1e-6)))
