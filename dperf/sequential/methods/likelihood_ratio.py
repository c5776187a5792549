"""The evidence of independent trials: Wald's (1947) likelihood ratio, and a mixture of two.

After T trials that erred at the rate x, the log likelihood ratio of a rate d against the limit is

    l(d) = T (x ln(d / limit) + (1 - x) ln((1 - d) / (1 - limit)))

A device fails when l(acceptable) falls to ln(beta). Against `acceptable` alone, a flawless device
would need twice the trials that it needs against 0. So it passes when

    ln(w exp(l(near zero)) + (1 - w) exp(l(acceptable)))

reaches ln(1 / alpha). A mean of likelihood ratios is still a martingale at the limit, so any
weight w that is set before the test keeps alpha. An acceptable device pays up to -ln(1 - w).
"""

import math

import numpy as np

from dperf._typing import FloatArray
from dperf.sequential.design import Design

NEAR_ZERO = 0.01  # as a share of the acceptable rate: one error would rule out 0 for good
MAX_WEIGHT_NEAR_ZERO = 0.8


def evidence_per_trial(rate: FloatArray | float, alternative: float, limit: float) -> FloatArray:
    """l(alternative) / T, for trials that erred at `rate`."""
    if_error = math.log(alternative / limit)
    if_correct = math.log1p(-alternative) - math.log1p(-limit)
    return np.asarray(if_correct + rate * (if_error - if_correct))


def for_failing(trials: FloatArray, rate: FloatArray, design: Design) -> FloatArray:
    """l(acceptable)."""
    return trials * evidence_per_trial(rate, design.acceptable, design.limit)


def for_passing(trials: FloatArray, rate: FloatArray, design: Design, weight: float) -> FloatArray:
    """The logarithm of the mixture that puts `weight` near zero."""
    at_acceptable = for_failing(trials, rate, design)
    if not weight:
        return at_acceptable
    near_zero = trials * evidence_per_trial(rate, NEAR_ZERO * design.acceptable, design.limit)
    return np.asarray(
        np.logaddexp(near_zero + math.log(weight), at_acceptable + math.log1p(-weight))
    )


def weight_to_pass_within(trials: float, design: Design) -> float:
    """The least weight near zero with which `trials` without an error pass, up to the maximum."""
    goal = -math.log(design.alpha)
    at_acceptable = trials * float(evidence_per_trial(0, design.acceptable, design.limit))
    if at_acceptable >= goal:
        return 0.0
    near_zero = trials * float(evidence_per_trial(0, NEAR_ZERO * design.acceptable, design.limit))
    weight = math.expm1(goal - at_acceptable) / math.expm1(near_zero - at_acceptable)
    return min(weight, MAX_WEIGHT_NEAR_ZERO)
