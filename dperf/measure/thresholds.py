"""The conventions on thresholds that verification and identification share."""

import math
from collections.abc import Iterable
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf._validation import one_or_many, probability
from dperf.errors import DperfError
from dperf.formatting import counted

MAX_THRESHOLDS = 1000


def target_rates(rates: float | Iterable[float] | None, name: str) -> list[float]:
    return _distinct([probability(rate, name) for rate in _listed(rates)], name)


def given_thresholds(thresholds: float | Iterable[float] | None) -> list[float]:
    for threshold in (given := _listed(thresholds)):
        if not isinstance(threshold, Real) or not math.isfinite(threshold):
            raise DperfError(f"A threshold must be a finite number, not {threshold!r}.")
    return _distinct([float(threshold) for threshold in given], "threshold")


def _listed(values: Any) -> list[Any]:
    return [] if values is None else one_or_many(values)


def _distinct(values: list[float], name: str) -> list[float]:
    if len(values) > MAX_THRESHOLDS:
        raise DperfError(f"Give at most {MAX_THRESHOLDS:,} values of {name}, or use the curve.")
    return list(dict.fromkeys(values))


def errors_allowed(targets: list[float], count: int) -> IntArray:
    """floor(target x count), taking the target as written: 0.29 x 100 is 29, not 28.99..."""
    return np.array([int(Fraction(repr(target)) * count) for target in targets], np.int64)


def just_above(scores: FloatArray) -> FloatArray:
    """The most lenient thresholds that these scores do not reach."""
    with np.errstate(over="ignore"):  # past the largest float is infinity
        return np.nextafter(scores, scores.dtype.type(np.inf))


def as_scores(thresholds: list[float], dtype: np.dtype[Any], *, negate: bool) -> FloatArray:
    """Users' thresholds as scans see scores, rounded up so that the same scores reach them."""
    exact = np.array(thresholds, np.float64) * (-1 if negate else 1)
    with np.errstate(over="ignore"):
        rounded = exact.astype(dtype)
    return np.where(rounded < exact, just_above(rounded), rounded)


def in_own_units(thresholds: FloatArray, *, negate: bool) -> FloatArray:
    return np.asarray(0.0 - thresholds if negate else thresholds, np.float64)


def unresolved_notes(name: str, targets: list[float], count: int, *unit: str) -> list[str]:
    return [
        f"{name} {target:g} is unresolved: {counted(count, *unit)} cannot show one error in "
        f"{1 / target:,.0f}. Its row is for the threshold with no such error."
        for target, allowed in zip(targets, errors_allowed(targets, count), strict=True)
        if not allowed
    ]
