"""Confidence intervals for a rate, with people as the independent units.

All are quantiles of a beta distribution whose counts are divided by a design effect (Korn and
Graubard, 1998). Errors bunch in a few people, and a sample that missed them shows both a low rate
and a low variance. So each bound adds part of one more person who errs like the worst ones seen
(after Fay and Feuer, 1997) or, when very few people erred, as much as anyone could.
"""

from typing import Any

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
    share, size = np.asarray(rate, float), np.asarray(effective_size, float)
    low = 1 - _upper((1 - share) * size, size, confidence)
    return np.minimum(low, share), np.maximum(_upper(share * size, size, confidence), share)


def _upper(events: Any, size: Any, confidence: float, effect: Any = 1, weight: Any = 1) -> Any:
    """The upper bound, given the design `effect` and the `weight` of one more person's events.

    It is Clopper and Pearson's at no events, and moves most of the way to Jeffreys' as they grow.
    """
    part = 0.65 + 0.35 / (1 + events / effect / 8)
    more = events + part * weight
    effect = (effect * events + part * weight * weight) / more
    rest = np.maximum(size - events + (1 - part) * weight, 1e-9)
    bound = betaincinv(more / effect, rest / effect, (1 + confidence) / 2)
    return np.where(events >= size, 1.0, bound)


def people_interval(
    events: AnyArray,
    attempts: AnyArray,
    confidence: float,
    *,
    crossed: bool = False,
    pair_squares: float | None = None,
    hidden_squares: float = 0.0,
    seen: AnyArray | None = None,
) -> Bounds:
    """A two-sided interval for sum(events) / sum(attempts), both counted by person.

    If `crossed`, each attempt is counted for both of its people, as in FMR. `pair_squares` is then
    the sum of squared residuals over pairs of people, which the people's own sums hold twice.
    `hidden_squares` is what the residuals would gain if `events` were outcomes and not chances.
    `seen` then holds the measured events: predicted ones do not show how badly a person can err.
    """
    # Sorted, so that the order of people cannot change the last digit of a sum.
    order = np.lexsort((events, attempts))[np.count_nonzero(attempts == 0) :]
    events, attempts = events[order].astype(float), attempts[order].astype(float)
    seen = events if seen is None else seen[order]
    roles, people = 1 + crossed, len(order)
    size, rate = attempts.sum() / roles, min(1.0, events.sum() / attempts.sum())
    residuals, independent = events - rate * attempts, size * rate * (1 - rate)
    heaviest = _squares(attempts) / attempts.sum()  # the design effect if each is all or none

    effect = heaviest
    if independent > 0 and people > roles:
        variance = (_squares(residuals) + hidden_squares) * people / (people - roles)
        if crossed:
            variance -= independent if pair_squares is None else max(pair_squares, 0.0)
        level = (1 + confidence) / 2
        few_people = (stdtrit(people - roles, level) / ndtri(level)) ** 2
        effect = float(np.clip(variance * few_people / independent, 1.0, heaviest))

    def upper(counts: FloatArray, shown: FloatArray, excess: FloatArray) -> float:
        erring = shown.sum() ** 2 / _squares(shown) / roles if shown.any() else 0.0
        unseen = max(0.0, 1 - erring / ENOUGH_PEOPLE)
        # It is 1 for independent errors and near the worst person's excess for bunched ones.
        # A sample understates it, hence the doubling.
        skew = (excess * excess * excess).sum() / max(_squares(excess), 1e-9)
        weight = np.clip(2 * skew - 1, 1.0, heaviest) ** (1 - unseen) * heaviest**unseen
        return float(_upper(counts.sum() / roles, size, confidence, effect, weight))

    low = 1 - upper(attempts - events, attempts - seen, -residuals)
    return min(low, rate), max(upper(events, seen, residuals), rate)


def _squares(values: AnyArray) -> float:
    """Not by BLAS, whose threads are slow to wake and change the last digit."""
    return float((values * values).sum())


def rate_interval(
    events: AnyArray, person: AnyArray | None, confidence: float, *, seen: AnyArray | None = None
) -> Bounds:
    """A two-sided interval for the mean of `events`, one an attempt. No `person`: independent.

    If they are predicted chances, `seen` holds what was measured. One person's attempts are then
    taken to turn out alike, so that repeating them adds no precision.
    """
    if person is None:
        low, high = share_interval(events.mean(), len(events), confidence)
        return float(low), float(high)
    totals = np.bincount(person, events), np.bincount(person)
    if seen is None:
        return people_interval(*totals, confidence)
    spread = np.sqrt((events * (1 - events)).clip(min=0)) * (seen != events)
    hidden = _squares(np.bincount(person, spread))
    return people_interval(
        *totals, confidence, hidden_squares=hidden, seen=np.bincount(person, seen)
    )
