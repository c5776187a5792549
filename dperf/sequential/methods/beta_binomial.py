"""The sequential probability ratio test of Schuckers, Sheldon and Hartson.

evidence = max over rho of l(acceptable, rho) - max over rho of l(limit, rho), with Wald's
boundaries. Each log likelihood is a running sum over a grid of rho. It is smooth in
log(odds + offset), so a polynomial through seven grid points finds its peak between them.
"""

import math

import numpy as np
from scipy import special

from dperf._jit import kernel, summing_kernel
from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.sequential.design import Design
from dperf.sequential.units import Course, Tallies, Units


def log_likelihoods(
    errors: IntArray, attempts: IntArray, rate: float, odds: FloatArray
) -> FloatArray:
    """A row for each tally and a column for each `odds`, rho / (1 - rho). Zero is the binomial."""
    return (
        _log_product(errors, rate, odds)
        + _log_product(attempts - errors, 1 - rate, odds)
        - _log_product(attempts, 1.0, odds)
    )


def _log_product(counts: IntArray, base: float, odds: FloatArray) -> FloatArray:
    """The sum of log(base + j odds) over j below each count."""
    distinct, rows = np.unique(counts, return_inverse=True)
    count, step = np.maximum(distinct, 1)[:, None], np.where(odds > 0, odds, 1)
    # betaln stays accurate at tiny odds, where a difference of gammaln would not.
    rising = special.gammaln(count) - special.betaln(base / step, count) + count * np.log(step)
    products = np.where(odds > 0, rising, count * np.log(base))
    return np.where(distinct[:, None] > 0, products, 0.0)[rows]


GRID_STEP = 0.2
LARGEST_ODDS = 1e7
MAX_TALLIES = 200_000  # each is a row of the tables


def follow(units: Units, design: Design) -> Course:
    if len(units.tallies.errors) > MAX_TALLIES:
        raise DperfError(
            f"The beta-binomial test takes up to {MAX_TALLIES:,} different counts of errors and "
            "attempts. Give one row of totals for each person or pair."
        )
    pass_at = math.log((1 - design.beta) / design.alpha)
    fail_at = math.log(design.beta / (1 - design.alpha))
    evidence = np.zeros(units.kind.shape)
    replaces = np.full(units.kind.shape[1], -1) if units.replaces is None else units.replaces
    good, bad = _table(units.tallies, design.acceptable), _table(units.tallies, design.limit)
    _weigh(units.kind, replaces, good, bad, pass_at, fail_at, evidence)
    return Course(evidence, pass_at, fail_at)


def _table(tallies: Tallies, rate: float) -> FloatArray:
    # The likelihood's nearest singularity is at odds = -offset or beyond.
    offset = min(rate, 1 - rate) / max(16, int(tallies.attempts.max()))
    odds = offset * np.expm1(np.arange(0, math.log(LARGEST_ODDS / offset), GRID_STEP))
    return log_likelihoods(tallies.errors, tallies.attempts, rate, odds)


@kernel
def _weigh(
    kind: IntArray,
    replaces: IntArray,
    good: FloatArray,
    bad: FloatArray,
    pass_at: float,
    fail_at: float,
    evidence: FloatArray,
) -> None:
    for run in range(len(kind)):
        good_sum, bad_sum = np.zeros(good.shape[1]), np.zeros(bad.shape[1])
        good_top = bad_top = np.int64(0)
        for unit in range(kind.shape[1]):
            good_top = _add(good_sum, good, kind[run, unit], replaces[unit], good_top)
            bad_top = _add(bad_sum, bad, kind[run, unit], replaces[unit], bad_top)
            ratio = _peak(good_sum, good_top) - _peak(bad_sum, bad_top)
            evidence[run, unit] = ratio
            if ratio >= pass_at or ratio <= fail_at:
                break


@summing_kernel
def _add(sums: FloatArray, table: FloatArray, new: int, old: int, top: np.int64) -> np.int64:
    """Add the row `new`, take out the row `old`, and return the place of the largest sum."""
    size = len(sums)
    if old >= 0:
        for place in range(size):
            sums[place] -= table[old, place]
    for place in range(size):
        sums[place] += table[new, place]
    while top > 0 and sums[top - 1] > sums[top]:
        top -= 1
    while top < size - 1 and sums[top + 1] > sums[top]:
        top += 1
    # A second, higher peak is rare. Counting vectorises where searching does not.
    higher, height = 0, sums[top] + 1e-9
    for place in range(size):
        higher += sums[place] > height
    if higher:
        for place in range(size):
            if sums[place] > sums[top]:
                top = np.int64(place)
    return top


@kernel
def _peak(sums: FloatArray, top: np.int64) -> float:
    """The largest value, within a step of `top`, of the polynomial through the points about it."""
    if top == len(sums) - 1:
        return float(sums[top])
    middle = min(max(int(top), 3), len(sums) - 4)
    centre = sums[middle]
    odd1, even1 = sums[middle + 1] - sums[middle - 1], sums[middle + 1] + sums[middle - 1]
    odd2, even2 = sums[middle + 2] - sums[middle - 2], sums[middle + 2] + sums[middle - 2]
    odd3, even3 = sums[middle + 3] - sums[middle - 3], sums[middle + 3] + sums[middle - 3]
    even1, even2, even3 = even1 - 2 * centre, even2 - 2 * centre, even3 - 2 * centre
    c1 = (45 * odd1 - 9 * odd2 + odd3) * (1 / 60)
    c2 = (270 * even1 - 27 * even2 + 2 * even3) * (1 / 360)
    c3 = (-13 * odd1 + 8 * odd2 - odd3) * (1 / 48)
    c4 = (-39 * even1 + 12 * even2 - even3) * (1 / 144)
    c5 = (5 * odd1 - 4 * odd2 + odd3) * (1 / 240)
    c6 = (15 * even1 - 6 * even2 + even3) * (1 / 720)
    x = float(top - middle)
    lowest, highest = max(x - 1, -3.0), min(x + 1, 3.0)
    for _ in range(2):  # Newton's steps
        slope = c1 + x * (2 * c2 + x * (3 * c3 + x * (4 * c4 + x * (5 * c5 + x * 6 * c6))))
        bend = 2 * c2 + x * (6 * c3 + x * (12 * c4 + x * (20 * c5 + x * 30 * c6)))
        if bend >= 0:
            break
        x = min(max(x - slope / bend, lowest), highest)
    height = centre + x * (c1 + x * (c2 + x * (c3 + x * (c4 + x * (c5 + x * c6)))))
    return float(max(height, sums[top]))
