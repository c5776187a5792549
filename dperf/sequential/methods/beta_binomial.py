"""The sequential probability ratio test of Schuckers, Sheldon and Hartson, "When enough is enough".

With l the beta-binomial log likelihood, and rho the correlation between a unit's attempts,

    evidence = max over rho of l(acceptable, rho) - max over rho of l(limit, rho)

It passes at ln((1 - beta) / alpha) and fails at ln(beta / (1 - alpha)), as in Wald (1947). Their
equation 2 has this ratio upside down for those boundaries.

Maximising afresh after each unit would be slow. So each log likelihood is a running sum over a
grid of rho, and a polynomial through seven grid points finds its peak between them.
"""

import math

import numpy as np
from scipy import special

from dperf._jit import kernel, summing_kernel
from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import sequential as messages
from dperf.sequential.design import Design
from dperf.sequential.methods.interface import RiskAssumption, SequentialTest, Trajectory
from dperf.sequential.methods.inversion import lowest_limit_passed
from dperf.sequential.units import NO_PREVIOUS, ErrorKind, Outcomes, Units

GRID_STEP = 0.2
MAX_ODDS = 1e7
MAX_DISTINCT_OUTCOMES = 200_000  # each is a row of two tables
NEWTON_STEPS = 2


def log_likelihoods(
    errors: IntArray, attempts: IntArray, rate: float, odds: FloatArray
) -> FloatArray:
    """Beta-binomial log likelihoods, with a row for each count and a column for each of `odds`.

    With x errors in m attempts, rate p and odds t = rho / (1 - rho), the likelihood is

        prod_{j < x} (p + j t)  prod_{j < m - x} (1 - p + j t)  /  prod_{j < m} (1 + j t)

    The binomial coefficient is left out. Odds of zero give the binomial.
    """
    return (
        _log_rising_product(errors, rate, odds)
        + _log_rising_product(attempts - errors, 1 - rate, odds)
        - _log_rising_product(attempts, 1.0, odds)
    )


def _log_rising_product(counts: IntArray, base: float, odds: FloatArray) -> FloatArray:
    """The sum of ln(base + j odds) over j below each count."""
    distinct, row_of_count = np.unique(counts, return_inverse=True)
    # Counts and odds of zero get a stand-in here, and their own values below.
    count = np.maximum(distinct, 1)[:, None]
    step = np.where(odds > 0, odds, 1)
    # betaln stays accurate at tiny odds, where a difference of gammaln would not.
    rising = special.gammaln(count) - special.betaln(base / step, count) + count * np.log(step)
    products = np.where(odds > 0, rising, count * np.log(base))
    return np.where(distinct[:, None] > 0, products, 0.0)[row_of_count]


def trajectory(units: Units, design: Design) -> Trajectory:
    if len(units.outcomes.errors) > MAX_DISTINCT_OUTCOMES:
        raise DperfError(messages.TOO_MANY_DISTINCT_COUNTS(most=MAX_DISTINCT_OUTCOMES))
    pass_at = _pass_boundary(design)
    fail_at = math.log(design.beta / (1 - design.alpha))
    previous_index = units.previous_index
    if previous_index is None:
        previous_index = np.full(units.outcome_index.shape[1], NO_PREVIOUS)
    evidence = np.zeros(units.outcome_index.shape)
    _fill_evidence(
        units.outcome_index,
        previous_index,
        _likelihood_table(units.outcomes, design.acceptable),
        _likelihood_table(units.outcomes, design.limit),
        pass_at,
        fail_at,
        evidence,
    )
    return Trajectory(evidence, pass_at, fail_at)


def _pass_boundary(design: Design) -> float:
    return math.log((1 - design.beta) / design.alpha)


def upper_bound(units: Units, design: Design) -> float:
    """The lowest limit that would be passed at the last unit, with the same acceptable rate."""
    outcome_count = len(units.outcomes.errors)
    counts = np.bincount(units.outcome_index[0], minlength=outcome_count)
    if units.previous_index is not None:
        replaced = units.previous_index[units.previous_index != NO_PREVIOUS]
        counts -= np.bincount(replaced, minlength=outcome_count)

    def profile_log_likelihood(rate: float) -> float:
        sums = counts @ _likelihood_table(units.outcomes, rate)
        return _peak(sums, np.int64(sums.argmax()))

    goal = profile_log_likelihood(design.acceptable) - _pass_boundary(design)
    return lowest_limit_passed(
        lambda rate: goal - profile_log_likelihood(rate), design.limit, lowest=design.acceptable
    )


def _likelihood_table(outcomes: Outcomes, rate: float) -> FloatArray:
    """The log likelihood of each outcome, on a grid that is even in ln(odds + offset)."""
    # The nearest singularity is at odds = -offset or beyond, so the curve is smooth on this grid.
    offset = min(rate, 1 - rate) / max(16, int(outcomes.attempts.max()))
    odds = offset * np.expm1(np.arange(0, math.log(MAX_ODDS / offset), GRID_STEP))
    return log_likelihoods(outcomes.errors, outcomes.attempts, rate, odds)


@kernel
def _fill_evidence(
    outcome_index: IntArray,
    previous_index: IntArray,
    acceptable_table: FloatArray,
    limit_table: FloatArray,
    pass_at: float,
    fail_at: float,
    evidence: FloatArray,
) -> None:
    """Fill each run's `evidence` up to its first crossing."""
    for run in range(len(outcome_index)):
        acceptable_sums = np.zeros(acceptable_table.shape[1])
        limit_sums = np.zeros(limit_table.shape[1])
        acceptable_best = limit_best = np.int64(0)
        for unit in range(outcome_index.shape[1]):
            new = outcome_index[run, unit]
            old = previous_index[unit]
            acceptable_best = _update(acceptable_sums, acceptable_table, new, old, acceptable_best)
            limit_best = _update(limit_sums, limit_table, new, old, limit_best)
            log_ratio = _peak(acceptable_sums, acceptable_best) - _peak(limit_sums, limit_best)
            evidence[run, unit] = log_ratio
            if log_ratio >= pass_at or log_ratio <= fail_at:
                break


@summing_kernel
def _update(sums: FloatArray, table: FloatArray, new: int, old: int, best: np.int64) -> np.int64:
    """Put the table's row `new` into `sums` in place of `old`, and return the new argmax.

    `best` is the argmax before, from which the search starts.
    """
    size = len(sums)
    if old != NO_PREVIOUS:
        for point in range(size):
            sums[point] -= table[old, point]
    for point in range(size):
        sums[point] += table[new, point]

    while best > 0 and sums[best - 1] > sums[best]:
        best -= 1
    while best < size - 1 and sums[best + 1] > sums[best]:
        best += 1

    # A second, higher peak is rare. Counting vectorises where searching does not.
    local_peak = sums[best] + 1e-9
    higher_points = 0
    for point in range(size):
        higher_points += sums[point] > local_peak
    if higher_points:
        for point in range(size):
            if sums[point] > sums[best]:
                best = np.int64(point)
    return best


@kernel
def _peak(sums: FloatArray, best: np.int64) -> float:
    """The maximum, within a step of `best`, of the polynomial through seven points about it."""
    if best == len(sums) - 1:
        return float(sums[best])
    middle = min(max(int(best), 3), len(sums) - 4)

    # The polynomial is c0 + c1 x + ... + c6 x^6, with x in grid steps from the middle point.
    # Central differences give its odd and its even coefficients.
    c0 = sums[middle]
    odd1 = sums[middle + 1] - sums[middle - 1]
    odd2 = sums[middle + 2] - sums[middle - 2]
    odd3 = sums[middle + 3] - sums[middle - 3]
    even1 = sums[middle + 1] + sums[middle - 1] - 2 * c0
    even2 = sums[middle + 2] + sums[middle - 2] - 2 * c0
    even3 = sums[middle + 3] + sums[middle - 3] - 2 * c0
    c1 = (45 * odd1 - 9 * odd2 + odd3) * (1 / 60)
    c2 = (270 * even1 - 27 * even2 + 2 * even3) * (1 / 360)
    c3 = (-13 * odd1 + 8 * odd2 - odd3) * (1 / 48)
    c4 = (-39 * even1 + 12 * even2 - even3) * (1 / 144)
    c5 = (5 * odd1 - 4 * odd2 + odd3) * (1 / 240)
    c6 = (15 * even1 - 6 * even2 + even3) * (1 / 720)

    x = float(best - middle)
    lowest = max(x - 1, -3.0)
    highest = min(x + 1, 3.0)
    for _ in range(NEWTON_STEPS):
        slope = c1 + x * (2 * c2 + x * (3 * c3 + x * (4 * c4 + x * (5 * c5 + x * 6 * c6))))
        curvature = 2 * c2 + x * (6 * c3 + x * (12 * c4 + x * (20 * c5 + x * 30 * c6)))
        if curvature >= 0:
            break
        x = min(max(x - slope / curvature, lowest), highest)
    height = c0 + x * (c1 + x * (c2 + x * (c3 + x * (c4 + x * (c5 + x * c6)))))
    return float(max(height, sums[best]))


def assumption(design: Design, error: ErrorKind) -> RiskAssumption:
    if error == "fnmr":
        return RiskAssumption("beta-binomial", messages.ASSUMES_BETA_PEOPLE())
    return RiskAssumption("beta-binomial", messages.ASSUMES_BETA_PAIRS())


TEST = SequentialTest(
    trajectory, assumption, upper_bound, pools_all_attempts=True, allows_for_shared_people=False
)
