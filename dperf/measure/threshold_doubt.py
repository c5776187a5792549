"""Intervals for a rate at a target FMR or FPIR, whose threshold was itself found from the test.

The *true* threshold is the one that keeps the target in the whole population. The test's N
impostor trials reach it a random number of times, with the mean N x target and a variance that is
the design effect times as large. If that number is between a and b, the true threshold lies between
the test's ath and (b + 1)th best impostor: this is Woodruff's interval for a quantile. The change
in a rate between those thresholds is then added to its own margins, in quadrature.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.fields import interval_names
from dperf.measure.assumptions import FmrAssumption, assumed_heterogeneity
from dperf.messages import Note
from dperf.messages import measure as messages

_LEAST_DESIGN_EFFECT = 1 + 1e-6  # no less variance than Poisson's, the negative binomial's limit


class AllowedErrors(NamedTuple):
    """For each target, the errors allowed by the strictest and most lenient plausible threshold.

    `strict` is -1 where the true threshold may lie past every impostor that was tested.
    """

    strict: IntArray
    lenient: IntArray


class ThresholdRange(NamedTuple):
    """For each target, the strictest and the most lenient plausible threshold."""

    strict: FloatArray
    lenient: FloatArray


def allowed_errors(
    targets: list[float], trials: int, design_effects: AnyArray, risk: float
) -> AllowedErrors:
    """a - 1 and b for each target, where a and b are the quantiles at `risk` and 1 - `risk`."""
    strict = []
    lenient = []
    for target, design_effect in zip(targets, design_effects, strict=True):
        strict.append(_count_quantile(risk, target, trials, design_effect) - 1)
        lenient.append(_count_quantile(1 - risk, target, trials, design_effect))
    return AllowedErrors(np.array(strict, np.int64), np.array(lenient, np.int64))


def gallery_effect(
    fpir: float, searches: int, rivals: float, assumption: FmrAssumption, *, mates_taken_out: bool
) -> float:
    """What the design effect of false positives gains because all searches meet one gallery.

    A search expects h = -ln(1 - FPIR) false matches. From gallery to gallery h has the relative
    variance v / rivals, where v is the assumed heterogeneity at an FMR of h / rivals. If those who
    search are also those enrolled, the covariance of the two roles adds twice as much again.
    Without an assumption there is no finite answer, so "none" counts as "uneven".
    """
    hazard = -math.log1p(-fpir)
    fmr = min(hazard / rivals, 0.5)
    heterogeneity = assumed_heterogeneity("uneven" if assumption == "none" else assumption, fmr)
    terms = 3 if mates_taken_out else 1
    fpir_variance = ((1 - fpir) * hazard) ** 2 * terms * max(heterogeneity, 0.0) / rivals
    return searches * fpir_variance / fpir


def _count_quantile(level: float, target: float, trials: int, design_effect: float) -> int:
    """Of a negative binomial count with the module's mean and variance; at most `trials` - 1."""
    effect = max(design_effect, _LEAST_DESIGN_EFFECT)
    shape = target * trials / (effect - 1)

    def chance_of_at_most(count: int) -> float:
        return float(special.betainc(shape, count + 1, 1 / effect))

    return bisect_left(range(trials - 1), level, key=chance_of_at_most)


def widened_fields(
    fields: Mapping[str, AnyArray], name: str, at_ends: Sequence[AnyArray]
) -> dict[str, AnyArray]:
    """The bounds of a rate, widened to cover the doubt about its threshold.

    Args:
        fields: They hold the rate, and its bounds at a fixed threshold.
        name: The rate's field.
        at_ends: The rate at the strictest and at the most lenient plausible threshold.
    """
    low_name, high_name = interval_names(name)
    rate = fields[name]
    changes = np.array(at_ends) - rate
    below = np.hypot(rate - fields[low_name], changes.min(axis=0).clip(max=0))
    above = np.hypot(fields[high_name] - rate, changes.max(axis=0).clip(min=0))
    return {low_name: (rate - below).clip(min=0), high_name: (rate + above).clip(max=1)}


def unbounded_notes(
    rate: str, miss_rate: str, targets: list[float], allowed: AllowedErrors
) -> list[Note]:
    """A note on the targets of `rate` at which `miss_rate` has no upper bound under 1."""
    too_small = [target for target, count in zip(targets, allowed.strict, strict=True) if count < 0]
    if not too_small:
        return []
    listed = ", ".join(f"{target:g}" for target in too_small)
    # `values` is not in the sentence. By it, a report finds the rows that the note explains.
    return [
        messages.THRESHOLD_UNBOUNDED(
            rate=rate, miss_rate=miss_rate, targets=listed, values=too_small
        )
    ]
