"""The conventions on thresholds that verification, identification and prediction share.

A score *reaches* a threshold if it is at or above it. Scans negate distances, so a user's threshold
goes in through `as_scores` and comes back through `in_own_units`.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf._validation import one_or_many, probability
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import measure as messages

MAX_THRESHOLDS = 1000


def target_rates(rates: float | Iterable[float] | None, name: str) -> list[float]:
    """The checked rates of the option called `name`, without repeats."""
    return _without_repeats([probability(rate, name) for rate in _as_list(rates)], name)


def given_thresholds(thresholds: float | Iterable[float] | None) -> list[float]:
    """The checked thresholds that a user gave, without repeats."""
    given = _as_list(thresholds)
    for threshold in given:
        if not isinstance(threshold, Real) or not math.isfinite(threshold):
            raise DperfError(messages.THRESHOLD_NOT_FINITE(threshold=threshold))
    return _without_repeats([float(threshold) for threshold in given], "threshold")


def _as_list(values: Any) -> list[Any]:
    return [] if values is None else one_or_many(values)


def _without_repeats(values: list[float], option: str) -> list[float]:
    if len(values) > MAX_THRESHOLDS:
        raise DperfError(messages.TOO_MANY_THRESHOLDS(limit=MAX_THRESHOLDS, option=option))
    return list(dict.fromkeys(values))


def errors_allowed(targets: list[float], count: int) -> IntArray:
    """floor(target x count), taking the target as written: 0.29 x 100 is 29, not 28.99..."""
    return np.array([int(Fraction(repr(target)) * count) for target in targets], np.int64)


def just_above(scores: FloatArray) -> FloatArray:
    """The most lenient thresholds that these scores do not reach."""
    with np.errstate(over="ignore"):  # past the largest float is infinity
        return np.nextafter(scores, scores.dtype.type(np.inf))


def as_scores(thresholds: list[float], dtype: np.dtype[Any], *, negate: bool) -> FloatArray:
    """A user's thresholds in the sign and the precision of the scanned scores.

    They are rounded up, so that the same scores reach them as before rounding.
    """
    exact = np.array(thresholds, np.float64)
    if negate:
        exact = -exact
    with np.errstate(over="ignore"):
        rounded = exact.astype(dtype)
    return np.where(rounded < exact, just_above(rounded), rounded)


def in_own_units(thresholds: FloatArray, *, negate: bool) -> FloatArray:
    """Thresholds on scanned scores, as the user's similarities or distances."""
    # Subtracted from zero, because negation would turn 0.0 into -0.0.
    return np.asarray(0.0 - thresholds if negate else thresholds, np.float64)


def unresolved_notes(rate: str, targets: list[float], count: int, trials: str) -> list[Note]:
    """One note, if any of the targets is too small to allow one error.

    Args:
        rate: The name of the error rate, such as "FMR".
        targets: Its target values.
        count: How many trials it is measured on.
        trials: That count in words, such as "90 searches".
    """
    allowed = errors_allowed(targets, count)
    unresolved = [target for target, errors in zip(targets, allowed, strict=True) if not errors]
    if not unresolved:
        return []
    largest = max(unresolved)
    in_words = f"{largest:g} or less" if len(unresolved) > 1 else f"{largest:g}"
    return [
        messages.TARGET_UNRESOLVED(rate=rate, target=in_words, trials=trials, one_in=1 / largest)
    ]
