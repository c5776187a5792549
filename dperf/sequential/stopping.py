"""Where a test stops. `decide`, `simulate` and `plan` all come through here."""

from typing import NamedTuple

import numpy as np

from dperf._typing import BoolArray, IntArray
from dperf.sequential.design import Design
from dperf.sequential.methods import beta_binomial, lan_demets, robust
from dperf.sequential.units import Course, Units

FOLLOW = {
    "robust": robust.follow,
    "beta-binomial": beta_binomial.follow,
    "lan-demets": lan_demets.follow,
}
VERDICTS = ("continue", "pass", "fail")
CONTINUE, PASS, FAIL = range(3)


class Stops(NamedTuple):
    """One value for each run."""

    verdict: IntArray  # an index into VERDICTS
    used: IntArray  # units
    ended: BoolArray  # more units would change nothing, even if there is no verdict
    truncated: BoolArray  # it ended for want of a crossing by its largest size


def run_test(units: Units, design: Design) -> tuple[Stops, Course]:
    """The first crossing of each run, which needs at least one unit."""
    course = FOLLOW[design.test](units, design)
    passes = course.evidence >= course.pass_boundary
    fails = course.evidence <= course.fail_boundary
    at_maximum = _at_maximum(units, design)
    ends = passes | fails | at_maximum
    if course.information is not None:
        ends |= course.information >= course.full_information
    last = ends.argmax(axis=1)
    stop = np.arange(len(ends)), last
    allowed = np.searchsorted(units.subjects, design.max_subjects or np.inf, side="right")
    ended, passed, failed = (
        ends[stop],
        passes[stop] & (last < allowed),
        fails[stop] & (last < allowed),
    )
    verdict = np.select([passed, failed | at_maximum[last]], [PASS, FAIL], CONTINUE)
    used = np.where(ended, np.minimum(last + 1, allowed), ends.shape[1])
    return Stops(verdict, used, ended, ended & ~passed & ~failed), course


def _at_maximum(units: Units, design: Design) -> BoolArray:
    most = design.max_subjects
    if most is None:
        return np.zeros(len(units.subjects), dtype=bool)
    if units.pairs is None:
        return units.subjects >= most
    # The last person's pairs may go on coming until someone else appears, or none is left.
    new = np.ones(len(units.subjects), bool) if units.replaces is None else units.replaces < 0
    return np.asarray((units.subjects > most) | (np.cumsum(new) >= most * (most - 1.0)))
