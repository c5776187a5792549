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
    means = shapes * weights

    def slope(s: float) -> float:
        return float(np.add.reduce(means / (1 - s * weights)))

    # K' runs from minus to plus infinity between its two poles.
    inside = 1 - 1e-15
    lowest = inside / weights.min()
    if slope(inside) <= 0:
        return _CERTAIN
    if slope(lowest) >= 0:
        return -_CERTAIN
    bracket = (0.0, inside) if slope(0.0) < 0 else (lowest, 0.0)
    s = optimize.brentq(slope, *bracket, xtol=1e-13, maxiter=500)

    tilted = weights / (1 - s * weights)
    curvature = (shapes * tilted**2).sum()
    u = s * math.sqrt(curvature)
    if abs(u) < _NEAR_THE_MEAN:
        skewness = 2 * (shapes * tilted**3).sum() / curvature**1.5
        return float(u + skewness / 6)
    r = math.copysign(math.sqrt(2 * (shapes * np.log1p(-s * weights)).sum()), s)
    return float(r + math.log(u / r) / r)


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
