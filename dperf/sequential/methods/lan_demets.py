"""A group sequential test with Lan and DeMets' (1983) error spending, for labs that look seldom.

It looks when the information I, the effective sample size, reaches set fractions of a full size.
With E errors in I trials, the evidence is the arcsine statistic

    z = 2 sqrt(I) (asin sqrt(limit) - asin sqrt((E + 1) / I))

The extra error is a continuity correction. The device passes if z reaches the critical value that
spends alpha. It fails if the like statistic about `acceptable` reaches the one that spends beta.
The full size is the smallest at which the two boundaries meet, so that the last look decides.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import optimize, special

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.messages import sequential as messages
from dperf.sequential.design import Design, Spending
from dperf.sequential.methods import effective_size
from dperf.sequential.methods.interface import RiskAssumption, SequentialTest, Trajectory
from dperf.sequential.protocols import estimate_rates
from dperf.sequential.units import ErrorKind, Units

GRID_POINTS = 601  # odd, for Simpson's rule
MIN_Z = -8.0
MAX_Z = 37.0  # spends less than the smallest float
MAX_LOG_TRIALS = 80
# People who err on every attempt, added to those seen, because some may not have come yet.
PRIOR_ALWAYS_FAILING = 2.0
# The last look decides only if the upper and lower estimates differ by at most this many errors.
MAX_DOUBTFUL_ERRORS = 1.5


def trajectory(units: Units, design: Design) -> Trajectory:
    estimates = estimate_rates(units, design.protocol)
    information = _information(units, estimates.upper[0], design)
    full = full_information(design)

    # A look is made at each unit whose information first reaches one of the planned sizes.
    planned_sizes = np.array(design.looks) * full
    highest_so_far = np.maximum.accumulate(information, axis=1)
    sizes_reached = np.searchsorted(planned_sizes, highest_so_far, side="right")
    run, unit = np.nonzero(np.diff(sizes_reached, axis=1, prepend=0))
    look = sizes_reached[run, unit] - 1
    trials = information[run, unit]
    upper_rate, lower_rate = (rates[run, unit] for rates in estimates.running_means())

    critical_to_pass = np.array(critical_values(design.looks, design.alpha, design.spending))[look]
    critical_to_fail = np.array(critical_values(design.looks, design.beta, design.spending))[look]
    z_below_limit = _z_below(design.limit, upper_rate + 1 / trials, trials)
    z_below_acceptable = _z_below(design.acceptable, lower_rate, trials)

    # It fails if z_below_acceptable <= -critical_to_fail. This is that on the evidence's scale.
    fail_at = np.minimum(z_below_limit - z_below_acceptable - critical_to_fail, critical_to_pass)
    is_last_look = look == len(design.looks) - 1
    doubtful_errors = (upper_rate - lower_rate) * (unit + 1)
    must_decide = is_last_look & (doubtful_errors <= MAX_DOUBTFUL_ERRORS)

    evidence = np.zeros(information.shape)
    pass_boundary = np.full(information.shape, np.inf)
    fail_boundary = np.full(information.shape, -np.inf)
    evidence[run, unit] = z_below_limit
    pass_boundary[run, unit] = critical_to_pass
    fail_boundary[run, unit] = np.where(must_decide, critical_to_pass, fail_at)
    return Trajectory(evidence, pass_boundary, fail_boundary, information, full)


def upper_bound(units: Units, design: Design) -> float:
    """The limit at which z would equal its critical value at the latest look."""
    path = trajectory(units, design)
    critical = np.ravel(path.pass_boundary)
    looks = np.flatnonzero(np.isfinite(critical))
    if not len(looks):
        return 1.0
    latest = looks[-1]
    trials = np.ravel(np.asarray(path.information))[latest]
    shortfall = (critical[latest] - path.evidence[0, latest]) / (2 * math.sqrt(trials))
    return math.sin(min(_arcsine(design.limit) + shortfall, math.pi / 2)) ** 2


def _information(units: Units, error_rates: FloatArray, design: Design) -> FloatArray:
    """The effective sample size after each unit, over (runs, units).

    For n independent units with error rates x, it is n sum(x) / sum(x^2). That is n if each unit
    errs always or never, and more if the errors are spread out.
    """
    if units.pairs is not None:
        trials = effective_size.effective_trials(units.pairs, error_rates[0], design)
        return trials.for_passing[None]
    units_so_far = np.arange(1, error_rates.shape[1] + 1)
    sums = np.cumsum(error_rates, axis=1) + PRIOR_ALWAYS_FAILING
    sums_of_squares = np.cumsum(error_rates**2, axis=1) + PRIOR_ALWAYS_FAILING
    return np.asarray(units_so_far * sums / sums_of_squares)


def _z_below(null_rate: float, observed: FloatArray, trials: FloatArray) -> FloatArray:
    """By how many standard errors `observed` is below `null_rate`, on the arcsine scale."""
    gap: FloatArray = _arcsine(null_rate) - np.arcsin(np.sqrt(np.minimum(observed, 1)))
    return np.asarray(2 * np.sqrt(trials) * gap)


def _arcsine(rate: float) -> float:
    return math.asin(math.sqrt(rate))


@lru_cache
def full_information(design: Design) -> float:
    """The independent trials at the last look, where the two boundaries meet."""
    critical_to_pass = critical_values(design.looks, design.alpha, design.spending)[-1]
    critical_to_fail = critical_values(design.looks, design.beta, design.spending)[-1]

    def overlap_in_errors(log_trials: float) -> float:
        """The most errors that pass, less the fewest that fail."""
        trials = math.exp(log_trials)
        precision = 2 * math.sqrt(trials)
        passing_angle = max(_arcsine(design.limit) - critical_to_pass / precision, 0)
        failing_angle = min(_arcsine(design.acceptable) + critical_to_fail / precision, math.pi / 2)
        return trials * (math.sin(passing_angle) ** 2 - math.sin(failing_angle) ** 2) - 1

    if overlap_in_errors(MAX_LOG_TRIALS) <= 0:
        raise DperfError(messages.ACCEPTABLE_TOO_NEAR_LIMIT())
    return math.exp(optimize.brentq(overlap_in_errors, 0, MAX_LOG_TRIALS))


def risk_spent(fractions: FloatArray, risk: float, spending: Spending) -> FloatArray:
    """The risk that may be used up by each fraction t of the full information.

    Pocock's kind is risk ln(1 + (e - 1) t). O'Brien and Fleming's kind is
    2 Phi(Phi^-1(risk / 2) / sqrt(t)).
    """
    if spending == "pocock":
        return np.asarray(risk * np.log1p((math.e - 1) * fractions))
    return np.asarray(2 * special.ndtr(special.ndtri(risk / 2) / np.sqrt(fractions)))


@lru_cache
def critical_values(
    fractions: tuple[float, ...], risk: float, spending: Spending
) -> tuple[float, ...]:
    """The z to reach at each look, by Armitage, McPherson and Rowe's recursion.

    Under the null hypothesis, z sqrt(t) is a Brownian motion in the fraction t. The recursion
    carries the distribution of the paths that have not yet crossed from one look to the next.
    """
    allowances = np.diff(risk_spent(np.array(fractions), risk, spending), prepend=0)
    steps = np.diff(fractions, prepend=0)
    simpson_weights = np.r_[1, np.tile([4, 2], GRID_POINTS // 2 - 1), 4, 1] / 3
    positions: FloatArray = np.zeros(1)
    masses: FloatArray = np.ones(1)
    values = []
    for fraction, step, allowance in zip(fractions, steps, allowances, strict=True):
        total_sd = math.sqrt(fraction)
        step_sd = math.sqrt(step)
        critical = _spend(allowance, positions / step_sd, masses, total_sd / step_sd)
        values.append(critical)

        grid, width = np.linspace(MIN_Z * total_sd, critical * total_sd, GRID_POINTS, retstep=True)
        density = np.exp(-0.5 * ((grid[:, None] - positions) / step_sd) ** 2) @ masses
        masses = density * simpson_weights * width / (step_sd * math.sqrt(2 * math.pi))
        positions = grid
    return tuple(values)


def _spend(allowance: float, positions: FloatArray, masses: FloatArray, scale: float) -> float:
    """The z for which a standard normal step from `positions` passes z `scale` with this chance."""

    def overspent(z: float) -> float:
        return float(masses @ special.ndtr(positions - z * scale)) - allowance

    if overspent(MAX_Z) >= 0:
        return MAX_Z
    return float(optimize.brentq(overspent, MIN_Z, MAX_Z))


def assumption(design: Design, error: ErrorKind) -> RiskAssumption:
    if error == "fnmr":
        return RiskAssumption("normal", messages.ASSUMES_NORMAL())
    return effective_size.assumption(design)


TEST = SequentialTest(
    trajectory, assumption, upper_bound, needs_fmr_assumption=True, group_sequential=True
)
