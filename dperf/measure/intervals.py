"""Confidence intervals for rank rates and predicted rates, which are means of chances.

People are the independent units. Counted errors have their bounds in `dperf.measure.bounds`.

Every bound is a quantile of a beta distribution whose counts are divided by a design effect: the
variance of the rate over what it would be for independent attempts (Korn and Graubard, 1998).

Errors cluster in a few people, and a sample that missed them shows both a low rate and a low
variance. So each bound adds part of one more person (after Fay and Feuer, 1997). That person errs
like the worst ones seen or, when very few people erred, as much as anyone could.

A lower bound is one less the upper bound on the rate of the opposite outcome.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtrit

from dperf._typing import AnyArray, FloatArray

Bounds = tuple[float, float]
ENOUGH_PEOPLE = 12  # with this many erring, the worst ones seen stand for those unseen


def share_interval(
    rate: ArrayLike, effective_size: ArrayLike, confidence: float
) -> tuple[FloatArray, FloatArray]:
    """A two-sided interval for a share of `effective_size` independent trials."""
    share = np.asarray(rate, float)
    size = np.asarray(effective_size, float)
    low = 1 - _upper_bound((1 - share) * size, size, confidence)
    high = _upper_bound(share * size, size, confidence)
    return np.minimum(low, share), np.maximum(high, share)


def rate_interval(
    events: AnyArray, person: AnyArray | None, confidence: float, *, seen: AnyArray | None = None
) -> Bounds:
    """A two-sided interval for the mean of `events`.

    Args:
        events: For each attempt, its outcome (0 or 1) or the chance of it.
        person: The code of each attempt's person, or None for independent attempts.
        confidence: The level, such as 0.95.
        seen: What was measured, if `events` are predicted chances. One person's attempts are then
            taken to turn out alike, so that repeating them adds no precision.
    """
    if person is None:
        low, high = share_interval(events.mean(), len(events), confidence)
        return float(low), float(high)
    events_by_person = np.bincount(person, events)
    attempts_by_person = np.bincount(person)
    if seen is None:
        return people_interval(events_by_person, attempts_by_person, confidence)
    bernoulli_std = np.sqrt((events * (1 - events)).clip(min=0))
    is_predicted = seen != events
    return people_interval(
        events_by_person,
        attempts_by_person,
        confidence,
        hidden_squares=_sum_of_squares(np.bincount(person, bernoulli_std * is_predicted)),
        seen=np.bincount(person, seen),
    )


def people_interval(
    events: AnyArray,
    attempts: AnyArray,
    confidence: float,
    *,
    hidden_squares: float = 0.0,
    seen: AnyArray | None = None,
) -> Bounds:
    """A two-sided interval for the rate p = sum(events) / sum(attempts).

    With P people and n attempts:

        residual_i    = events_i - p attempts_i
        variance      = (sum(residual_i^2) + hidden_squares) P / (P - 1)
        design effect = variance (t / z)^2 / (n p (1 - p))

    t and z are the quantiles of Student's and the normal distribution (Korn and Graubard, 1998).
    The design effect is at least 1, and at most what it would be if each person erred on all
    attempts or on none.

    Args:
        events: Each person's count of events.
        attempts: Each person's count of attempts. People with none are ignored.
        confidence: The level, such as 0.95.
        hidden_squares: If `events` are sums of chances, what the squared residuals would gain if
            they were outcomes.
        seen: If `events` are predicted, the measured ones. Predicted events do not show how badly
            a person can err.
    """
    # Sorted, so that the order of people cannot change the last digit of a sum.
    order = np.lexsort((events, attempts))[np.count_nonzero(attempts == 0) :]
    events = events[order].astype(float)
    attempts = attempts[order].astype(float)
    seen = events if seen is None else seen[order]

    people = len(order)
    size = attempts.sum()
    rate = min(1.0, events.sum() / attempts.sum())
    residuals = events - rate * attempts
    binomial_variance = size * rate * (1 - rate)
    max_effect = _sum_of_squares(attempts) / attempts.sum()

    design_effect = max_effect
    if binomial_variance > 0 and people > 1:
        degrees_of_freedom = people - 1
        variance = (_sum_of_squares(residuals) + hidden_squares) * people / degrees_of_freedom
        quantile = (1 + confidence) / 2
        t_correction = (stdtrit(degrees_of_freedom, quantile) / ndtri(quantile)) ** 2
        design_effect = float(np.clip(variance * t_correction / binomial_variance, 1.0, max_effect))

    def upper_bound(counts: FloatArray, measured: FloatArray, excess: FloatArray) -> float:
        weight = _extra_person_weight(measured, excess, max_weight=max_effect)
        return float(_upper_bound(float(counts.sum()), size, confidence, design_effect, weight))

    low = 1 - upper_bound(attempts - events, attempts - seen, -residuals)
    high = upper_bound(events, seen, residuals)
    return min(low, rate), max(high, rate)


def _extra_person_weight(
    measured: FloatArray, residuals: FloatArray, *, max_weight: float
) -> float:
    """How many events one more person, whom the sample missed, is taken to bring.

    It is a geometric blend of what the worst people seen suggest and of `max_weight`. The fewer
    people erred, the more it leans to `max_weight`.
    """
    people_erring = 0.0  # an effective number: it is smaller where a few have most of the events
    if measured.any():
        people_erring = float(measured.sum()) ** 2 / _sum_of_squares(measured)
    lean = max(0.0, 1 - people_erring / ENOUGH_PEOPLE)
    # The ratio of the third moment to the second is 1 for independent errors, and near the worst
    # person's residual for clustered ones. A sample understates it, hence the doubling.
    moment_ratio = (residuals * residuals * residuals).sum() / max(_sum_of_squares(residuals), 1e-9)
    like_the_worst = np.clip(2 * moment_ratio - 1, 1.0, max_weight)
    return float(like_the_worst ** (1 - lean) * max_weight**lean)


def _upper_bound(
    events: FloatArray | float,
    size: FloatArray | float,
    confidence: float,
    design_effect: float = 1,
    weight: float = 1,
) -> FloatArray:
    """The upper bound on events / size, with a fraction f of one more person added.

        bound = the (1 + confidence) / 2 quantile of
                Beta((events + f weight) / d, (size - events + (1 - f) weight) / d)

    d is the mean of `design_effect` and `weight`, weighted by the events that each stands for.
    f is 1 at no events, as in Clopper and Pearson's interval. As events grow it falls to 0.65,
    most of the way to Jeffreys' 0.5.
    """
    fraction = 0.65 + 0.35 / (1 + events / design_effect / 8)
    padded_events = events + fraction * weight
    padded_others = np.maximum(size - events + (1 - fraction) * weight, 1e-9)
    effect = (design_effect * events + fraction * weight * weight) / padded_events
    bound = betaincinv(padded_events / effect, padded_others / effect, (1 + confidence) / 2)
    return np.where(events >= size, 1.0, bound)


def _sum_of_squares(values: AnyArray) -> float:
    # Not a dot product: BLAS threads are slow to wake, and change the last digit.
    return float((values * values).sum())
