"""How a test of fixed size would fare on a model crew, without simulating one.

Each of n people takes part in m comparisons, and two of them have the correlation c. A comparison
has R = 1 person, or R = 2 for FMR. At the rate p, the errors in N = n m / R comparisons then have

    mean = N p        variance = N p (1 - p) (1 + R (m - 1) c)

and are taken to be negative binomial. A count passes if the requirement's method passes a typical
crew with that many errors. The bootstrap's quantile is taken from a normal distribution.
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from dperf.certification.plan import Requirement
from dperf.certification.scheme_bounds import rule_of_three
from dperf.measure.assumptions import assumed_heterogeneity
from dperf.measure.bounds import FalseMatches, Tally

MAX_PEOPLE = 2**26


@dataclass(frozen=True)
class ModelCrew:
    """What each person of a crew does.

    Attributes:
        instances: The fingers or eyes that each gives.
        transactions: The genuine transactions of each finger, and a person's attacks by a species.
        correlation: The correlation between two of one person's transactions, on any fingers.
    """

    instances: int
    transactions: int
    correlation: float

    def trials_each(self, requirement: Requirement) -> int:
        """The trials of one person or, for FMR, the pairs of fingers of two people."""
        return {
            "fmr": self.instances**2,
            "iapar": self.transactions,
            "fte": self.instances,
        }.get(requirement.error, self.instances * self.transactions)


@dataclass(frozen=True)
class FixedTest:
    """One requirement, or one of its groups or species, tested on `people`."""

    requirement: Requirement
    crew: ModelCrew
    people: int

    def pass_chance(self, rate: float, most_errors: int) -> float:
        """The chance of no more than `most_errors` from a device with this true rate."""
        return float(self._errors(rate).cdf(most_errors))

    def most_errors(self) -> int:
        """The most errors that pass, or -1 if even none would not."""
        counts = range(math.floor(self.requirement.limit * self._comparisons) + 1)
        return bisect.bisect_left(counts, True, key=lambda count: not self.passes(count)) - 1

    def passes_acceptable(self, beta: float) -> bool:
        """Whether an acceptable device fails with a chance of at most `beta`."""
        return self.passes(int(self._errors(self.requirement.acceptable).ppf(1 - beta)))

    def passes(self, errors: int) -> bool:
        return self._bound(errors / self._comparisons) <= self.requirement.limit

    @property
    def _roles(self) -> int:  # R
        return 2 if self.requirement.error == "fmr" else 1

    @property
    def _comparisons_each(self) -> int:  # m
        partners = self.people - 1 if self.requirement.error == "fmr" else 1
        return partners * self.crew.trials_each(self.requirement)

    @property
    def _comparisons(self) -> int:  # N
        return self.people * self._comparisons_each // self._roles

    def _correlation(self, rate: float) -> float:  # c
        if self.requirement.error != "fmr":
            return self.crew.correlation
        if not 0 < rate < 1:
            return 0.0
        assumption = "uneven" if self.requirement.assumption == "uneven" else "typical"
        return assumed_heterogeneity(assumption, rate) * rate / (1 - rate)

    def _design_effect(self, rate: float) -> float:
        return 1 + self._roles * (self._comparisons_each - 1) * self._correlation(rate)

    def _errors(self, rate: float) -> "stats.rv_discrete":
        mean = self._comparisons * rate
        dispersion = (1 - rate) * self._design_effect(rate)
        if dispersion <= 1 or not rate:
            return stats.binom(self._comparisons, rate)
        return stats.nbinom(mean / (dispersion - 1), 1 / dispersion)

    def _bound(self, rate: float) -> float:
        """The bound that the requirement's method gives a typical crew that shows this rate."""
        requirement = self.requirement
        if requirement.method == "observed":
            return rate
        if requirement.method == "robust":
            return self._robust_bound(rate)

        design_effect = self._design_effect(rate)
        if requirement.method == "bootstrap":
            # Resampling within people, or both sides of a pair, counts the trials' own noise again.
            if self._comparisons_each > 1:
                design_effect += self._roles
            floor = rule_of_three(self._bootstrap_trials(), requirement.alpha)
        else:
            floor = rule_of_three(self._roles * self._comparisons, requirement.alpha)
        standard_error = math.sqrt(design_effect * rate * (1 - rate) / self._comparisons)
        return max(rate + float(special.ndtri(1 - requirement.alpha)) * standard_error, floor)

    def _bootstrap_trials(self) -> float:
        """The subjects, or unordered pairs of them, that the bootstrap's rule of 3 counts."""
        subjects_each = self.crew.instances if self.requirement.unit == "instance" else 1
        if self.requirement.error == "fmr":
            return subjects_each**2 * self.people * (self.people - 1) / 2
        return self.people * subjects_each

    def _robust_bound(self, rate: float) -> float:
        # People either make no error or all make as many, which gives the model's variance.
        trials = self._comparisons_each
        correlation = self._correlation(rate)
        errors_if_any = 1 + (trials - 1) * (correlation + rate * (1 - correlation))
        with_errors = self.people * trials * rate / errors_if_any
        rows = 2 if rate else 1
        tally = Tally(
            errors=np.array([0.0, errors_if_any])[:rows],
            attempts=np.full(rows, float(trials)),
            people=np.array([self.people - with_errors, with_errors])[:rows],
        )
        if self.requirement.error != "fmr":
            return tally.bounds(self.requirement.alpha).high
        repeats = self.crew.trials_each(self.requirement)
        false_matches = FalseMatches(tally, roles=2, people=self.people, repeats=repeats)
        return false_matches.bounds(self.requirement.alpha, self.requirement.assumption).high


def fewest_people(
    requirement: Requirement, crew: ModelCrew, is_enough: Callable[[FixedTest], bool]
) -> float:
    """The size from which a fixed test `is_enough`, by bisection; NaN if past MAX_PEOPLE."""

    def suffices(people: int) -> bool:
        return is_enough(FixedTest(requirement, crew, people))

    enough = 2
    while not suffices(enough):
        enough *= 2
        if enough > MAX_PEOPLE:
            return math.nan
    return bisect.bisect_left(range(enough), True, lo=max(enough // 2, 2), key=suffices)
