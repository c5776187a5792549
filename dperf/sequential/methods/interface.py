"""What a sequential test must provide, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dperf._typing import BoolArray, FloatArray
from dperf.messages import Note
from dperf.sequential.design import Design, FmrAssumption
from dperf.sequential.protocols import RateEstimates
from dperf.sequential.units import ErrorKind, Units


class Trajectory(NamedTuple):
    """The state of a test after each unit, as arrays that broadcast to (runs, units).

    The test passes at or above `pass_boundary` and fails at or below `fail_boundary`. Both are
    infinite where it does not look. Values after the first crossing mean nothing.
    """

    evidence: FloatArray
    pass_boundary: FloatArray | float
    fail_boundary: FloatArray | float
    information: FloatArray | None = None  # the effective sample size, if not the count of units
    full_information: float = np.inf  # the test ends on reaching this
    may_pass: BoolArray | bool = True  # false while the test waits for a rare group, or its crew

    @property
    def pass_boundary_in_force(self) -> FloatArray | float:
        if np.all(self.may_pass):
            return self.pass_boundary
        return np.where(self.may_pass, self.pass_boundary, np.inf)


class RiskAssumption(NamedTuple):
    """What a test's risks rest on."""

    name: str  # "none" if they hold for any population
    statement: Note


@dataclass(frozen=True)
class SequentialTest:
    """Everything that the rest of the package knows about a test.

    Attributes:
        trajectory: Computes the evidence and the boundaries. Its values after a unit must not
            depend on later units.
        assumption: Says what the risks rest on.
        upper_bound: Gives the lowest limit that one run would have passed by its last unit, or 1.
            That is at or below the design's limit just when the test passes.
        fnmr_interval: Gives an interval at a confidence level that is valid after stopping.
        pools_all_attempts: Whether the test takes every attempt as planned, and adds return
            visits to a unit's totals. If not, it is given first visits only.
        allows_for_shared_people: Whether it discounts pairs that share a person, as the design's
            `assumption` says. If not, it takes all pairs to be independent.
        needs_fmr_assumption: Whether it refuses `assumption="none"`.
        waits_for_rare_groups: Whether an FMR pass waits for the people that `guard` asks for.
        group_sequential: Whether it looks only at the design's `looks`, with its `spending`.
    """

    trajectory: Callable[[Units, Design], Trajectory]
    assumption: Callable[[Design, ErrorKind], RiskAssumption]
    upper_bound: Callable[[Units, Design], float] | None = None
    fnmr_interval: Callable[[RateEstimates, Design, float], tuple[float, float]] | None = None
    pools_all_attempts: bool = False
    allows_for_shared_people: bool = True
    needs_fmr_assumption: bool = False
    waits_for_rare_groups: bool = False
    group_sequential: bool = False

    def accepts(self, assumption: FmrAssumption) -> bool:
        """Whether the test can be run under this assumption."""
        return assumption != "none" or not self.needs_fmr_assumption

    def is_guarded(self, design: Design, error: ErrorKind) -> bool:
        """Whether the design's `guard` bears on the test. Without an assumption it needs none."""
        return self.waits_for_rare_groups and error == "fmr" and design.assumption != "none"
