"""Where a test stops, and with what verdict. `decide`, `simulate` and `plan` all come here."""

from typing import Literal, NamedTuple

import numpy as np

from dperf._typing import BoolArray, IntArray
from dperf.sequential.design import Design
from dperf.sequential.methods.interface import Trajectory
from dperf.sequential.registry import TESTS
from dperf.sequential.units import NO_PREVIOUS, Units

Verdict = Literal["continue", "pass", "fail"]
VERDICTS: tuple[Verdict, ...] = ("continue", "pass", "fail")
CONTINUE, PASS, FAIL = range(len(VERDICTS))


class Stops(NamedTuple):
    """How each run of a test ended."""

    verdict: IntArray  # an index into VERDICTS
    units_used: IntArray
    ended: BoolArray  # more units would change nothing, even if there is no verdict
    truncated: BoolArray  # it reached its largest size without crossing a boundary


def run_test(units: Units, design: Design) -> tuple[Stops, Trajectory]:
    """Run the design's test on one or more units, and find each run's first crossing."""
    trajectory = TESTS[design.test].trajectory(units, design)
    passes = trajectory.evidence >= trajectory.pass_boundary_in_force
    fails = trajectory.evidence <= trajectory.fail_boundary
    at_max_subjects = _at_max_subjects(units, design.max_subjects)
    ends = passes | fails | at_max_subjects
    if trajectory.information is not None:
        ends |= trajectory.information >= trajectory.full_information

    runs = np.arange(len(ends))
    first_end = ends.argmax(axis=1)
    ended = ends[runs, first_end]

    # The pair that brings one person too many ends an FMR test, but is not evidence.
    units_allowed = np.searchsorted(units.subjects, design.max_subjects or np.inf, side="right")
    is_evidence = first_end < units_allowed
    passed = passes[runs, first_end] & is_evidence
    failed = fails[runs, first_end] & is_evidence

    stops = Stops(
        verdict=np.select([passed, failed | at_max_subjects[first_end]], [PASS, FAIL], CONTINUE),
        units_used=np.where(ended, np.minimum(first_end + 1, units_allowed), ends.shape[1]),
        ended=ended,
        truncated=ended & ~passed & ~failed,
    )
    return stops, trajectory


def _at_max_subjects(units: Units, max_subjects: int | None) -> BoolArray:
    """After each unit, whether the test has had all that `max_subjects` people can give."""
    if max_subjects is None:
        return np.zeros(len(units.subjects), dtype=bool)
    if units.pairs is None:
        return units.subjects >= max_subjects

    # The last person's pairs may go on coming until someone else appears, or none is left.
    if units.previous_index is None:
        pairs_so_far = np.arange(1, len(units.subjects) + 1)
    else:
        pairs_so_far = np.cumsum(units.previous_index == NO_PREVIOUS)
    possible_pairs = max_subjects * (max_subjects - 1.0)
    return np.asarray((units.subjects > max_subjects) | (pairs_so_far >= possible_pairs))
