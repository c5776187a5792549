"""Confidence bounds on an error rate, with people as the independent units.

`rate_bounds` serves rates whose attempts belong to one person, such as FNMR and IAPAR.
`fmr_bounds` serves FMR, whose attempts belong to two. A device that is exactly at a limit should
get an upper bound at or under it with a chance of at most the *risk*, (1 - confidence) / sides.
benchmarks/interval_coverage.py measures that.

Errors come in clusters, and a sample that missed the clusters shows both a low rate and a low
variance. So an upper bound adds one more cluster, of w errors (after Fay and Feuer, 1997). It is a
quantile of a beta distribution whose counts are divided by a design effect d (Korn and Graubard,
1998). For k errors in N attempts, where k has the variance V:

    p     = (k + w) / (N + w)
    d     = (V + w^2 (1 - k / N)^2 N / (N + w)) / ((N + w) p (1 - p))
    bound = the (1 - risk) quantile of Beta((k + w) / d, (N - k) / d)

With one attempt a person, this is Clopper and Pearson's bound.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from dperf._typing import AnyArray
from dperf.measure.assumptions import FmrAssumption, assumed_heterogeneity, fmr_of_unseen_group

Sides = Literal[1, 2]

_MAX_ITERATIONS = 200
_RELATIVE_TOLERANCE = 1e-10


class RateBounds(NamedTuple):
    """The ends of a two-sided interval, or two bounds that are each one-sided."""

    low: float
    high: float


def risk_of(confidence: float, sides: Sides) -> float:
    """The chance with which one bound may lie on the wrong side of the truth."""
    return (1 - confidence) / sides


def rate_bounds(
    errors: ArrayLike, attempts: ArrayLike, *, confidence: float, sides: Sides = 2
) -> RateBounds:
    """Bounds on the rate sum(errors) / sum(attempts), from each person's counts.

    Nothing is assumed of how one person's attempts depend on each other. The cluster that the
    module's formula adds is one more person who errs on every attempt:

        V = sum((errors_i - attempts_i k / N)^2)
        w = sum(attempts_i^2) / N

    The lower bound is one less the upper bound on the rate of success.

    Args:
        errors: Each person's errors, over all of their fingers and transactions.
        attempts: Each person's attempts. With none at all, the bounds are 0 and 1.
        confidence: The level, such as 0.8.
        sides: 2 for an interval, or 1 for bounds that each hold with `confidence`.

    Returns:
        The bounds `low` and `high`.

    Example:
        >>> bounds = rate_bounds([0] * 99 + [3], [10] * 100, confidence=0.8, sides=1)
        >>> round(bounds.high, 3)
        0.02
    """
    error_counts = np.asarray(errors, float)
    attempt_counts = np.asarray(attempts, float)
    total = attempt_counts.sum()
    if not total:
        return RateBounds(0.0, 1.0)
    count = error_counts.sum()
    variance = _sum_of_squares(error_counts - attempt_counts * count / total)
    cluster = _sum_of_squares(attempt_counts) / total
    risk = risk_of(confidence, sides)
    low = 1 - _upper_bound(total - count, total, variance, cluster, risk)
    high = _upper_bound(count, total, variance, cluster, risk)
    return RateBounds(min(low, float(count / total)), high)


def fmr_bounds(
    probe: ArrayLike,
    reference: ArrayLike,
    errors: ArrayLike,
    attempts: ArrayLike,
    *,
    confidence: float,
    sides: Sides = 2,
    assumption: FmrAssumption = "typical",
) -> RateBounds:
    """Bounds on FMR, from the counts of each pair of people. `FalseMatches` has the formulas.

    Args:
        probe: For each row, the code of the probe's person: a whole number from 0.
        reference: The code of the reference's person, in the same numbering.
        errors: The false matches of each row. A pair may have many rows, in either direction.
        attempts: The comparisons of each row. With none at all, the bounds are 0 and 1.
        confidence: The level, such as 0.8.
        sides: 2 for an interval, or 1 for bounds that each hold with `confidence`.
        assumption: How much people may differ. See `dperf.measure.assumptions`.

    Returns:
        The bounds `low` and `high`.

    Example:
        245 people are all compared both ways, with no false match.

        >>> probe, reference = np.nonzero(~np.eye(245, dtype=bool))
        >>> once = np.ones(len(probe))
        >>> bounds = fmr_bounds(probe, reference, 0 * once, once, confidence=0.8, sides=1)
        >>> bounds.high < 1e-4
        True
    """
    if not np.any(attempts):
        return RateBounds(0.0, 1.0)
    false_matches = FalseMatches.of_pairs(probe, reference, errors, attempts)
    return false_matches.bounds(risk_of(confidence, sides), assumption)


@dataclass(frozen=True)
class FalseMatches:
    """All that the bounds on FMR need to know of k false matches in N comparisons.

    Two comparisons that share one person are taken to have the correlation c = v p / (1 - p), where
    v is the assumed heterogeneity at FMR p. Two people who look alike may match every time. So in
    the module's formula, with p at the upper bound itself:

        V = the larger of `variance` and (1 + c `overlaps`) k (1 - k / N)
        w = the larger of `largest_excess` and `repeats` + c `overlaps`

    While the people are too few to have met a rare group, the FMR of such a group is added to the
    upper margin, in quadrature.

    Attributes:
        errors: k.
        attempts: N.
        variance: That of k, as the people's and the pairs' counts show it.
        largest_excess: The most errors that one person has above the overall rate.
        repeats: How many comparisons have the same two people as a given one, on average.
        overlaps: How many have exactly one person in common with it, on average.
        most_attempts: The comparisons of the person who has most.
        people: Those on the side, probes or references, that has fewer.
    """

    errors: float
    attempts: float
    variance: float
    largest_excess: float
    repeats: float
    overlaps: float
    most_attempts: float
    people: int

    @classmethod
    def of_pairs(
        cls, probe: ArrayLike, reference: ArrayLike, errors: ArrayLike, attempts: ArrayLike
    ) -> "FalseMatches":
        """From rows of counts, as `fmr_bounds` takes them."""
        was_compared = np.asarray(attempts) > 0
        sides = np.array([probe, reference], np.int64)[:, was_compared]
        error_counts = np.asarray(errors, float)[was_compared]
        attempt_counts = np.asarray(attempts, float)[was_compared]
        pair_keys = sides.min(axis=0) * (sides.max() + 1) + sides.max(axis=0)
        _, pair = np.unique(pair_keys, return_inverse=True)
        return cls.of_people(
            np.bincount(sides.ravel(), np.tile(error_counts, 2)),
            np.bincount(sides.ravel(), np.tile(attempt_counts, 2)),
            roles=2,
            people=min(int(np.count_nonzero(np.bincount(side))) for side in sides),
            repeats=_sum_of_squares(np.bincount(pair, attempt_counts)) / attempt_counts.sum(),
            errors_by_pair=np.bincount(pair, error_counts),
        )

    @classmethod
    def of_people(
        cls,
        errors: AnyArray,
        attempts: AnyArray,
        *,
        roles: int,
        people: int,
        repeats: float = 1.0,
        errors_by_pair: AnyArray | None = None,
    ) -> "FalseMatches":
        """From each person's counts.

        The variance is the sum of the people's squared residuals. Where a comparison counts for
        both its people, that sum holds each pair's squared residual twice, so it is taken off once.
        With x_j errors in pair j, the pairs' squares add up to about sum(x_j^2) - repeats k^2 / N.

        Args:
            errors: Each person's false matches.
            attempts: Each person's comparisons.
            roles: 2 if a comparison counts for both its people, or 1 if only one is known.
            people: See the class.
            repeats: See the class.
            errors_by_pair: The false matches of each two people who have any. Without them, each
                is taken to be of another pair, which can only widen the bounds.
        """
        count = float(errors.sum() / roles)
        total = float(attempts.sum() / roles)
        residuals = errors - attempts * (count / total)
        variance = _sum_of_squares(residuals)
        if roles == 2:
            squared_errors = count if errors_by_pair is None else _sum_of_squares(errors_by_pair)
            pair_squares = max(squared_errors - repeats * count**2 / total, 0.0)
            variance = max(variance - pair_squares, pair_squares)
        return cls(
            errors=count,
            attempts=total,
            variance=variance,
            largest_excess=float(residuals.max()),
            repeats=repeats,
            overlaps=max(_sum_of_squares(attempts) / total - roles * repeats, 0.0),
            most_attempts=float(attempts.max()),
            people=people,
        )

    @property
    def rate(self) -> float:
        """The measured FMR."""
        return self.errors / self.attempts

    def bounds(self, risk: float, assumption: FmrAssumption) -> RateBounds:
        """The bounds that each miss the true FMR with a chance of at most `risk`."""
        if assumption == "none":
            trials = self.attempts / self.most_attempts
            low = 1 - _hoeffding_bound(1 - self.rate, trials, risk)
            return RateBounds(min(low, self.rate), _hoeffding_bound(self.rate, trials, risk))

        margin = self._upper_bound(risk, assumption) - self.rate
        high = self.rate + math.hypot(margin, fmr_of_unseen_group(self.people, risk))
        variance = self._variance(self.rate, assumption)
        non_matches = self.attempts - self.errors
        low = 1 - _upper_bound(non_matches, self.attempts, variance, self.repeats, risk)
        return RateBounds(min(low, self.rate), min(high, 1.0))

    def design_effect(self, fmr: float, assumption: FmrAssumption) -> float:
        """The variance of the count over that of independent comparisons, if FMR is `fmr`."""
        if assumption == "none":
            return self.most_attempts
        assumed = 1 + self._from_overlaps(fmr, assumption)
        independent = self.errors * (1 - self.rate)
        return max(assumed, self.variance / independent) if independent else assumed

    def _upper_bound(self, risk: float, assumption: FmrAssumption) -> float:
        """The bound and the assumed correlation rise with each other, so repeat until they rest."""
        bound = self.rate
        for _ in range(_MAX_ITERATIONS):
            previous = bound
            assumed_cluster = self.repeats + self._from_overlaps(bound, assumption)
            cluster = max(assumed_cluster, self.largest_excess)
            variance = self._variance(bound, assumption)
            bound = _upper_bound(self.errors, self.attempts, variance, cluster, risk)
            if abs(bound - previous) <= _RELATIVE_TOLERANCE * bound:
                break
        return bound

    def _variance(self, fmr: float, assumption: FmrAssumption) -> float:
        return self.design_effect(fmr, assumption) * self.errors * (1 - self.rate)

    def _from_overlaps(self, fmr: float, assumption: FmrAssumption) -> float:
        """c times `overlaps`. Past an FMR of one half, c is held at its peak."""
        if not fmr:
            return 0.0
        rate = min(fmr, 0.5)
        correlation = assumed_heterogeneity(assumption, rate) * rate / (1 - rate)
        return correlation * self.overlaps


def _upper_bound(
    errors: float, attempts: float, variance: float, cluster: float, risk: float
) -> float:
    """The module's formula. It is never under the measured rate."""
    if errors >= attempts:
        return 1.0
    rate = errors / attempts
    padded_errors = errors + cluster
    padded_attempts = attempts + cluster
    padded_variance = variance + (cluster * (1 - rate)) ** 2 * attempts / padded_attempts
    successes = attempts - errors
    design_effect = padded_variance / (padded_errors * successes / padded_attempts)
    bound = special.betainccinv(padded_errors / design_effect, successes / design_effect, risk)
    return float(max(bound, rate))


def _hoeffding_bound(rate: float, trials: float, risk: float) -> float:
    """The p above `rate` at which trials x KL(rate, p) = ln(1 / risk).

    The comparisons can be dealt into rounds in which nobody appears twice, and their rate is the
    mean of the rounds' rates. So it obeys this bound for the independent `trials` of one round.
    """

    def excess_evidence(bound: float) -> float:
        divergence = special.rel_entr(rate, bound) + special.rel_entr(1 - rate, 1 - bound)
        return float(trials * divergence + math.log(risk))

    almost_one = math.nextafter(1.0, 0.0)
    if rate >= almost_one or excess_evidence(almost_one) <= 0:
        return 1.0
    return float(optimize.brentq(excess_evidence, rate, almost_one))


def _sum_of_squares(values: AnyArray) -> float:
    # Sorted, so that the order of people cannot change the last digit. In floats, against overflow.
    return float(np.sort(np.square(values, dtype=float)).sum())
