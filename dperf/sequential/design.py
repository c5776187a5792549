"""What a lab settles before it tests anyone, and the fixed sample sizes that follow from it."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from dperf._typing import BoolArray, IntArray
from dperf.measure.assumptions import FmrAssumption as FmrAssumption
from dperf.sequential.protocols import AttemptProtocol

Spending = Literal["obrien-fleming", "pocock"]

MIN_RATE = 1e-12


@dataclass(frozen=True)
class Design:
    """A test's settings, as `decide` describes them. `options.checked_design` builds one."""

    limit: float
    acceptable: float
    alpha: float
    beta: float
    test: str  # a key of `registry.TESTS`
    protocol: AttemptProtocol
    assumption: FmrAssumption
    spending: Spending
    looks: tuple[float, ...]  # fractions of the full size, rising to 1
    max_subjects: int | None
    guard: float  # the share of people in the rarest group that an FMR test waits for
    # A plan's rules for the crew: whether 0, 1, 2, ... people meet them. Empty if there are none.
    may_pass_with: tuple[bool, ...] = ()

    def allows_pass(self, subjects: IntArray) -> BoolArray:
        """Whether the crew's rules let `robust` pass with each of these numbers of people."""
        if not self.may_pass_with:
            return np.ones(len(subjects), bool)
        return np.asarray(np.array(self.may_pass_with)[subjects])


def fixed_size(design: Design, attempts: float, correlation: float) -> int:
    """The units that a test of fixed size needs: equation 4 of Schuckers, Sheldon and Hartson.

        n* = (z_a sqrt(d0 (1 - d0)) + z_b sqrt(d1 (1 - d1)))^2 (1 + rho (m - 1)) / (m (d0 - d1)^2)

    d0 is the limit and d1 the acceptable rate. z_a and z_b are the upper normal quantiles of alpha
    and beta. Each unit makes m attempts, and rho is the correlation between two of them.
    """
    margin_at_limit = _normal_margin(design.limit, design.alpha)
    margin_at_acceptable = _normal_margin(design.acceptable, design.beta)
    gap = design.limit - design.acceptable
    independent_trials = ((margin_at_limit + margin_at_acceptable) / gap) ** 2
    design_effect = 1 + correlation * (attempts - 1)
    return max(1, math.ceil(independent_trials * design_effect / attempts))


def _normal_margin(rate: float, risk: float) -> float:
    return -NormalDist().inv_cdf(risk) * math.sqrt(rate * (1 - rate))


def zero_error_size(design: Design, attempts: int, correlation: float) -> int:
    """The units that a test needs if it passes only a device that makes no error.

    That is the least n with P(a unit makes no error)^n <= alpha, at the limit d0. Under the
    beta-binomial model, an attempt that follows j correct ones errs with chance
    d0 (1 - rho) / (1 - rho + j rho).
    """
    correct_before = np.arange(1, attempts)
    later_error_chances = (
        design.limit * (1 - correlation) / (1 - correlation + correct_before * correlation)
    )
    error_chances = np.append(design.limit, later_error_chances)
    log_chance_of_no_error = float(np.log1p(-error_chances).sum())
    return math.ceil(math.log(design.alpha) / log_chance_of_no_error)


def people_for_pairs(pairs: float) -> int:
    """The fewest people n whose n (n - 1) ordered pairs number at least `pairs`."""
    return math.ceil((1 + math.sqrt(1 + 4 * pairs)) / 2)
