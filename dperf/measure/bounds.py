"""Confidence bounds on an error rate, with people as the independent units.

`rate_bounds` serves rates whose attempts belong to one person, such as FNMR and IAPAR.
`fmr_bounds` serves FMR, whose attempts belong to two. A device that is exactly at a limit should
get an upper bound at or under it with a chance of at most the *risk*, (1 - confidence) / sides.
benchmarks/interval_coverage.py measures that.

Errors come in clusters, and a sample that missed the clusters shows both a low rate and a low
variance. So the upper bound adds one more cluster, of w attempts that all err. It then gives each
person a random weight G_i, as the Bayesian bootstrap does, and is the p at which

    P(sum(G_i (errors_i - p attempts_i)) + G_0 w (1 - p) > 0) = risk

The weights are gamma variables with a mean of 1. As they are positive, one more error never lowers
the bound. With one attempt a person it is Clopper and Pearson's bound.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.measure.assumptions import (
    GUARDED_SHARE,
    FmrAssumption,
    assumed_heterogeneity,
    fmr_of_unseen_group,
    people_to_meet_rare_group,
)
from dperf.measure.gamma_sums import deviate_of_zero, least_rate_ruled_out
from dperf.messages import Note
from dperf.messages import measure as messages

Sides = Literal[1, 2]

# A pair's rate is near the product of its two people's, so a count far under its mean is rarer than
# the variance suggests. The added cluster is smaller for it. The factor was chosen by simulation.
_CLUSTER_DISCOUNT = 1.3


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

    Nothing is assumed of how one person's attempts depend on each other. In the module's formula
    the weights are exponential, and the cluster is one more person who errs on every attempt:
    w = sum(attempts_i^2) / sum(attempts_i).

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
        0.019
    """
    if not np.any(attempts):
        return RateBounds(0.0, 1.0)
    return Tally.of(errors, attempts).bounds(risk_of(confidence, sides))


class Tally(NamedTuple):
    """How many `people` have each count of `errors` in `attempts`."""

    errors: FloatArray
    attempts: FloatArray
    people: FloatArray

    @classmethod
    def of(cls, errors: ArrayLike, attempts: ArrayLike) -> "Tally":
        """From each person's counts. It is sorted, so their order cannot change a last digit."""
        # Complex numbers sort as pairs, and far faster than rows do.
        pairs = np.asarray(attempts, float) + 1j * np.asarray(errors, float)
        distinct, people = np.unique(pairs[pairs.real > 0], return_counts=True)
        return cls(distinct.imag, distinct.real, people.astype(float))

    @classmethod
    def of_attempts(cls, erred: AnyArray, person: IntArray | None) -> "Tally":
        """From each attempt's outcome and the code of its person; None if all are independent."""
        if person is None:
            return cls.of_independent(int(erred.sum()), len(erred))
        return cls.of(np.bincount(person, erred), np.bincount(person))

    @classmethod
    def of_independent(cls, errors: float, attempts: float) -> "Tally":
        """From attempts that are each by another person."""
        return cls(np.array([0.0, 1.0]), np.ones(2), np.array([attempts - errors, errors], float))

    def bounds(self, risk: float) -> RateBounds:
        """Those of `rate_bounds`, which each miss the true rate with a chance of at most `risk`."""
        successes = self._replace(errors=self.attempts - self.errors)
        low = 1 - _upper_bound(successes, risk)
        return RateBounds(min(low, self.rate), _upper_bound(self, risk))

    def design_effect(self) -> float:
        """The variance of the count of errors, over that of independent attempts."""
        independent = self.total(self.errors) * (1 - self.rate)
        if not independent:
            return self.typical_attempts
        return self.total(self.residuals(self.rate) ** 2) / independent

    def total(self, values: FloatArray) -> float:
        """The sum over all people, given a value for each row."""
        return float((self.people * values).sum())

    @property
    def rate(self) -> float:
        """The share of attempts that erred."""
        return self.total(self.errors) / self.total(self.attempts)

    @property
    def typical_attempts(self) -> float:
        """The attempts of the person to whom a random attempt belongs, on average."""
        return self.total(self.attempts**2) / self.total(self.attempts)

    def residuals(self, rate: float) -> FloatArray:
        """The errors of each row, less those expected at `rate`."""
        return self.errors - rate * self.attempts

    def deviate(self, rate: float, cluster: float, weight_variance: float = 1.0) -> float:
        """The module's probability at p = `rate` and w = `cluster`, as a normal deviate."""
        weights = np.append(self.residuals(rate) * weight_variance, cluster * (1 - rate))
        return deviate_of_zero(weights, np.append(self.people / weight_variance, 1.0))


def _upper_bound(tally: Tally, risk: float) -> float:
    cluster = tally.typical_attempts
    if tally.attempts.max() > 1 or tally.rate == 1:
        return least_rate_ruled_out(lambda rate: tally.deviate(rate, cluster), tally.rate, risk)
    errors = tally.total(tally.errors)
    successes = tally.total(tally.attempts) - errors
    return max(float(special.betainccinv(errors + 1, successes, risk)), tally.rate)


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
        reference: The code of the reference's person, in the same numbering; -1 if unknown.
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
    v is the assumed heterogeneity at FMR p. Two people who look alike may match every time. So the
    assumed design effect and the assumed cluster are

        d = 1 + c overlaps
        w = repeats + c overlaps / 1.3

    The upper bound is the larger of two that follow the module's formula:

    - *As assumed*: the comparisons are N / d independent clusters, of which k / d err.
    - *As seen*: each person has their own counts, and w is at least the largest of their residuals.
      Where a comparison has two people, each gets half of it. The variance of k is that of whole
      counts, four times as much, so the weights get a variance of 4.

    While the people are too few to have met a rare group, the FMR of such a group is added to the
    upper margin, in quadrature. The lower bound is Clopper and Pearson's, on counts that are
    divided by `design_effect` (Korn and Graubard, 1998).

    Attributes:
        tally: The people's false matches and comparisons.
        roles: 2 if a comparison counts for both its people, or 1 if only one is known.
        people: Those on the side, probes or references, that has fewer.
        repeats: How many comparisons have the same two people as a given one, on average.
        errors_by_pair: The false matches of each two people who have any. Without them, each is
            taken to be of another pair, which can only widen the bounds.
    """

    tally: Tally
    roles: int
    people: int
    repeats: float = 1.0
    errors_by_pair: AnyArray | None = None

    @classmethod
    def of_pairs(
        cls, probe: ArrayLike, reference: ArrayLike, errors: ArrayLike, attempts: ArrayLike
    ) -> "FalseMatches":
        """From rows of counts, as `fmr_bounds` takes them."""
        was_compared = np.asarray(attempts) > 0
        sides = np.array([probe, reference], np.int64)[:, was_compared]
        error_counts = np.asarray(errors, float)[was_compared]
        attempt_counts = np.asarray(attempts, float)[was_compared]
        if sides.min() < 0:
            # With references unknown, each person may have tried the same one every time.
            probes = sides[0]
            tally = Tally.of(np.bincount(probes, error_counts), np.bincount(probes, attempt_counts))
            return cls(
                tally, roles=1, people=int(tally.people.sum()), repeats=tally.typical_attempts
            )

        pair_keys = sides.min(axis=0) * (sides.max() + 1) + sides.max(axis=0)
        _, pair = np.unique(pair_keys, return_inverse=True)
        errors_by_person = np.bincount(sides.ravel(), np.tile(error_counts, 2))
        attempts_by_person = np.bincount(sides.ravel(), np.tile(attempt_counts, 2))
        return cls(
            Tally.of(errors_by_person, attempts_by_person),
            roles=2,
            people=min(int(np.count_nonzero(np.bincount(side))) for side in sides),
            repeats=_sum_of_squares(np.bincount(pair, attempt_counts)) / attempt_counts.sum(),
            errors_by_pair=np.bincount(pair, error_counts),
        )

    @cached_property
    def errors(self) -> float:
        """k."""
        return self.tally.total(self.tally.errors) / self.roles

    @cached_property
    def attempts(self) -> float:
        """N."""
        return self.tally.total(self.tally.attempts) / self.roles

    @cached_property
    def overlaps(self) -> float:
        """How many comparisons have exactly one person in common with a given one, on average."""
        return max(self.roles * (self.tally.typical_attempts - self.repeats), 0.0)

    def bounds(self, risk: float, assumption: FmrAssumption) -> RateBounds:
        """The bounds that each miss the true FMR with a chance of at most `risk`."""
        rate = self.tally.rate
        if assumption == "none":
            trials = self.attempts / self.design_effect(rate, assumption)
            low = 1 - _hoeffding_bound(1 - rate, trials, risk)
            return RateBounds(min(low, rate), _hoeffding_bound(rate, trials, risk))

        margin = least_rate_ruled_out(lambda fmr: self._deviate(fmr, assumption), rate, risk) - rate
        high = rate + math.hypot(margin, fmr_of_unseen_group(self.people, risk))
        low = 0.0
        if self.errors:
            effect = self.design_effect(rate, assumption) if rate < 1 else self._most_attempts
            non_matches = self.attempts - self.errors
            low = float(special.betaincinv(self.errors / effect, non_matches / effect + 1, risk))
        return RateBounds(min(low, rate), min(high, 1.0))

    def design_effect(self, fmr: float, assumption: FmrAssumption) -> float:
        """k's variance over that of independent comparisons: as seen, or as assumed at `fmr`."""
        if assumption == "none":
            return self._most_attempts
        assumed = 1 + self._from_overlaps(fmr, assumption)
        independent = self.errors * (1 - self.tally.rate)
        return max(assumed, self._variance() / independent) if independent else assumed

    def notes(self, risk: float, assumption: FmrAssumption) -> list[Note]:
        """A note if the upper bound allows for a rare group that the test may have missed."""
        needed = people_to_meet_rare_group(risk)
        if assumption == "none" or self.people >= needed:
            return []
        return [messages.RARE_GROUP_UNSEEN(people=self.people, needed=needed, share=GUARDED_SHARE)]

    @property
    def _most_attempts(self) -> float:
        return float(self.tally.attempts.max())

    def _variance(self) -> float:
        """That of k, as seen: the sum of the people's squared residuals.

        With two roles, that sum holds each pair's squared residual twice, so it is taken off once.
        With x_j errors in pair j, the pairs' squares add up to about sum(x_j^2) - repeats k^2 / N.
        """
        by_person = self.tally.total(self.tally.residuals(self.tally.rate) ** 2)
        if self.roles == 1:
            return by_person
        squares = self.errors
        if self.errors_by_pair is not None:
            squares = _sum_of_squares(self.errors_by_pair)
        by_pair = max(squares - self.repeats * self.errors**2 / self.attempts, 0.0)
        return max(by_person - by_pair, by_pair)

    def _deviate(self, fmr: float, assumption: FmrAssumption) -> float:
        """How strongly the counts speak against an FMR as high as `fmr`, as a normal deviate."""
        from_overlaps = self._from_overlaps(fmr, assumption)
        effect = 1 + from_overlaps
        cluster = self.repeats + from_overlaps / _CLUSTER_DISCOUNT
        clusters = Tally(
            errors=np.array([effect, 0.0]),
            attempts=np.array([effect, effect]),
            people=np.array([self.errors, self.attempts - self.errors]) / effect,
        )
        as_assumed = clusters.deviate(fmr, cluster)

        # Whole counts stand in for halves, so the cluster is scaled up with them.
        seen_cluster = max(cluster, float(self.tally.residuals(fmr).max()))
        as_seen = self.tally.deviate(fmr, self.roles * seen_cluster, weight_variance=self.roles**2)
        return min(as_assumed, as_seen)

    def _from_overlaps(self, fmr: float, assumption: FmrAssumption) -> float:
        """c times `overlaps`. Past an FMR of one half, c is held at its peak."""
        if not fmr:
            return 0.0
        rate = min(fmr, 0.5)
        correlation = assumed_heterogeneity(assumption, rate) * rate / (1 - rate)
        return max(correlation, 0.0) * self.overlaps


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
    """In floats, which do not overflow."""
    return float(np.square(values, dtype=float).sum())
