"""The chance that a weighted sum of gamma variables is positive, and the rate at which it is small.

This is the arithmetic behind `dperf.measure.bounds`.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import optimize, special

from dperf._typing import FloatArray

_LEAST_RATE = 1e-30
_GREATEST_RATE = 1 - 1e-12
_CERTAIN = 1e6  # a normal deviate that stands for infinity, which a root finder cannot use
_INSIDE = 1 - 1e-15  # of the way to a pole
_MAX_STEPS = 200
_TOLERANCE = 1e-8  # of a Newton step, which leaves an error of about its square
_NEAR_THE_MEAN = 1e-3  # in standard deviations; closer, the approximation is 0 / 0


def deviate_of_zero(weights: FloatArray, shapes: FloatArray) -> float:
    """The z for which P(sum(weights_i G_i) > 0) = Phi(-z), where G_i ~ Gamma(shapes_i).

    It is the saddlepoint approximation known as r*. The sum's cumulant generating function is
    K(s) = -sum(shapes_i ln(1 - s weights_i)). At the s where K'(s) = 0:

        r = sign(s) sqrt(-2 K(s))
        u = s sqrt(K''(s))
        z = r + ln(u / r) / r
    """
    is_present = shapes > 0
    weights = weights[is_present]
    shapes = shapes[is_present]
    if weights.max() <= 0:
        return _CERTAIN
    if weights.min() >= 0:
        return -_CERTAIN
    weights = weights / weights.max()
    s = _saddlepoint(weights, shapes)
    if not math.isfinite(s):
        return math.copysign(_CERTAIN, s)

    tilted = weights / (1 - s * weights)
    curvature = (shapes * tilted**2).sum()
    u = s * math.sqrt(curvature)
    if abs(u) < _NEAR_THE_MEAN:
        skewness = 2 * (shapes * tilted**3).sum() / curvature**1.5
        return float(u + skewness / 6)
    r = math.copysign(math.sqrt(2 * (shapes * np.log1p(-s * weights)).sum()), s)
    return float(r + math.log(u / r) / r)


def _saddlepoint(weights: FloatArray, shapes: FloatArray) -> float:
    """The s at which K'(s) = 0, or an infinity if it is too near a pole. The largest weight is 1.

    K' = A - B, where A sums the terms of positive weight and B the others. Newton's method finds
    the root of 1 / B - 1 / A, which has no poles and is a straight line if each has one term.
    """
    means = shapes * weights
    sides = np.array([means.clip(min=0), -means.clip(max=0)])
    lowest_pole = 1 / float(weights.min())
    low = _INSIDE * lowest_pole
    high = _INSIDE
    s = 0.0
    for _ in range(_MAX_STEPS):
        inverse = 1 / (1 - s * weights)
        terms = sides * inverse
        a, b = terms.sum(axis=1).tolist()
        a_slope, b_slope = (terms * (weights * inverse)).sum(axis=1).tolist()
        step = (1 / a - 1 / b) / (a_slope / a / a - b_slope / b / b)
        if abs(step) < _TOLERANCE * min(1 - s, s - lowest_pole):
            return float(s + step)
        if a < b:
            low = s
        else:
            high = s
        s = s + step if low < s + step < high else (low + high) / 2
        if not low < s < high:  # no float is left between them
            break
    if high == _INSIDE:
        return math.inf
    return -math.inf if low == _INSIDE * lowest_pole else s


def least_rate_ruled_out(deviate_at: Callable[[float], float], rate: float, risk: float) -> float:
    """The p from `rate` up at which Phi(-deviate_at(p)) has fallen to `risk`, or else 1."""
    needed = -special.ndtri(risk)

    @cache  # the root finder asks again for both ends
    def excess(log_odds: float) -> float:
        # The deviate spans many orders of magnitude. Compressed, it is nearly linear.
        return math.asinh(deviate_at(special.expit(log_odds))) - math.asinh(needed)

    lowest = special.logit(max(rate, _LEAST_RATE))
    highest = special.logit(_GREATEST_RATE)
    if lowest >= highest or excess(highest) <= 0:
        return 1.0
    if excess(lowest) >= 0:
        return float(rate)
    return float(special.expit(optimize.brentq(excess, lowest, highest, xtol=1e-10)))
