"""Each unit's error rate, when the number of its attempts may have depended on how they went.

Errors divided by attempts is unbiased only if the attempts were fixed before their outcomes. With
up to three tries at 5% each, its mean is about 2.5%. So unless the lab declares its protocol, a
test is given two estimates for each unit: an upper one for passing, whose mean is not below the
true rate, and a lower one for failing, whose mean is not above it. Both are of all the attempts
that were planned. First attempts alone would be unbiased too, but only if later ones are no worse:
a second finger, or a tired person, breaks that.

Where no one estimate suits every way of running a lab, there are several *variants*, and a verdict
needs them all to agree. A unit's estimates never depend on later units, so a longer log cannot
revise an earlier look.
"""

from enum import Enum, auto
from typing import Literal, NamedTuple

import numpy as np

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.sequential.units import Outcomes, Units

AttemptProtocol = Literal["unknown", "planned", "first-attempts", "transactions"]

# This share of the units must be free of errors before their attempts show what was planned.
MIN_ERROR_FREE_SHARE = 0.25


class AttemptsTested(Enum):
    """Which attempts the tested rate is of."""

    ALL = auto()
    FIRST = auto()
    TRANSACTIONS = auto()
    UNEQUAL = auto()  # all, but their number differs for no known reason, so read cautiously


class RateEstimates(NamedTuple):
    """Cautious estimates of each unit's error rate."""

    upper: FloatArray  # (variants, runs, units)
    lower: FloatArray  # (variants, runs, units)
    attempts: IntArray  # (runs, units): how many attempts the estimates rest on

    def running_means(self) -> tuple[FloatArray, FloatArray]:
        """The highest upper mean and the lowest lower mean of the variants, after each unit."""
        units_so_far = np.arange(1, self.attempts.shape[1] + 1)
        highest = np.cumsum(self.upper, axis=2).max(axis=0) / units_so_far
        lowest = np.cumsum(self.lower, axis=2).min(axis=0) / units_so_far
        return highest, lowest


def attempts_tested(outcomes: Outcomes, protocol: AttemptProtocol) -> AttemptsTested:
    """Which rate `estimate_rates` estimates for units with these outcomes."""
    if protocol == "first-attempts":
        return AttemptsTested.FIRST
    if protocol == "transactions":
        return AttemptsTested.TRANSACTIONS
    if protocol == "planned" or (outcomes.attempts == outcomes.attempts[:1]).all():
        return AttemptsTested.ALL
    look_like_retries = (outcomes.attempts - outcomes.errors <= 1).all()
    return AttemptsTested.FIRST if look_like_retries else AttemptsTested.UNEQUAL


def estimate_rates(units: Units, protocol: AttemptProtocol) -> RateEstimates:
    """The upper and lower estimates for each unit. Under a declared protocol they are the same."""
    observed = units.error_rates
    attempts = units.outcomes.attempts.take(units.outcome_index)
    if protocol != "unknown":
        return RateEstimates(observed[None], observed[None], attempts)

    # While nobody has two successes, these may be retries: any error was then at the first attempt.
    errors = units.outcomes.errors.take(units.outcome_index)
    look_like_retries = _true_so_far(attempts - errors <= 1)
    upper_while_equal = np.where(look_like_retries, errors > 0, observed)
    planned = attempts[:, :1]
    if (attempts == planned).all():
        return RateEstimates(upper_while_equal[None], observed[None], attempts)

    # Each unit falls under the first of four cases that applies.
    # 1. Everyone so far has made the same number of attempts.
    all_equal = _true_so_far(attempts == planned)

    # 2. It is the first unit to differ. That is no random unit, so its planned rate is bounded.
    first_to_differ = ~all_equal & np.roll(all_equal, 1, axis=1)
    worst_case = _worst_case(errors, attempts, planned)
    extra_attempts = np.maximum(attempts - planned, 0)
    best_case = np.maximum(errors - extra_attempts, 0) / planned

    # 3. All have stopped at their first success. Only first attempts were then planned.
    first_error = errors > 0

    # 4. The numbers of attempts differ in some other way. That gets two variants.
    per_mean_attempt = _errors_per_mean_attempt(errors, attempts)
    upper_variants = [_without_extra_attempts(errors, attempts), per_mean_attempt]
    upper_variants = _worst_case_where_lower(upper_variants, errors, attempts)
    lower_variants = [observed, per_mean_attempt]

    cases = [all_equal, first_to_differ, look_like_retries]
    upper = [
        np.select(cases, [upper_while_equal, worst_case, first_error], default=variant)
        for variant in upper_variants
    ]
    lower = [
        np.select(cases, [observed, best_case, first_error], default=variant)
        for variant in lower_variants
    ]
    attempts_used = np.where(look_like_retries & ~all_equal, 1, attempts)
    return RateEstimates(np.stack(upper), np.stack(lower), attempts_used)


def _worst_case(errors: IntArray, attempts: IntArray, planned: IntArray) -> FloatArray:
    """The rate among `planned` attempts, if all those that were not made had erred."""
    not_made = np.maximum(planned - attempts, 0)
    return _capped_rate(errors + not_made, planned)


def _worst_case_where_lower(
    variants: list[FloatArray], errors: IntArray, attempts: IntArray
) -> list[FloatArray]:
    """The variants, replaced by the worst case wherever that was lower over the earlier units.

    The worst case holds however a lab is run, and is the lower when only a few people leave early.
    The choice and the usual number of attempts rest on earlier units, so they bias nothing.
    """
    earlier_units = np.maximum(np.arange(attempts.shape[1]), 1)
    usual_attempts = np.rint(_sum_of_earlier(attempts) / earlier_units)
    usual_attempts[:, 0] = attempts[:, 0]
    worst_case = _worst_case(errors, attempts, usual_attempts.astype(np.int64))
    highest_variant = np.max([_sum_of_earlier(variant) for variant in variants], axis=0)
    is_lower = _sum_of_earlier(worst_case) < highest_variant
    return [np.where(is_lower, worst_case, variant) for variant in variants]


def _without_extra_attempts(errors: IntArray, attempts: IntArray) -> FloatArray:
    """At least the rate among the planned attempts, if errors led to extra ones.

    It holds if each error led to at most one more, or if everyone was planned the same number.
    """
    error_free = errors == 0
    units_so_far = np.arange(1, errors.shape[1] + 1)
    plan_is_visible = np.cumsum(error_free, axis=1) >= MIN_ERROR_FREE_SHARE * units_so_far
    longest_error_free = np.maximum.accumulate(error_free * attempts, axis=1)
    max_planned = np.where(plan_is_visible, longest_error_free, attempts)
    return _capped_rate(errors, np.minimum(attempts - errors, max_planned))


def _errors_per_mean_attempt(errors: IntArray, attempts: IntArray) -> FloatArray:
    """Errors over earlier units' mean attempts. By Wald's identity, no stopping rule biases it."""
    earlier_units = np.arange(errors.shape[1])
    return _capped_rate(errors * earlier_units, _sum_of_earlier(attempts))


def _sum_of_earlier(values: AnyArray) -> AnyArray:
    """For each unit, the sum over the units before it."""
    sums = np.zeros_like(values)
    np.cumsum(values[:, :-1], axis=1, out=sums[:, 1:])
    return sums


def _capped_rate(errors: IntArray, attempts: IntArray) -> FloatArray:
    return np.asarray(np.minimum(errors / np.maximum(attempts, 1), 1.0))


def _true_so_far(condition: BoolArray) -> BoolArray:
    """For each unit, whether the condition holds for it and for all before it."""
    return np.logical_and.accumulate(condition, axis=1)
