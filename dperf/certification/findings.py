"""What was found of one requirement, or of one of its groups or species: a row of the result."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from dperf.messages import Note

PlanVerdict = Literal["pass", "fail", "continue"]
WORST_FIRST: tuple[PlanVerdict, ...] = ("fail", "continue", "pass")


@dataclass(frozen=True)
class Finding:
    """A verdict with its figures. A figure that does not apply, or is not known, is NaN.

    Attributes:
        verdict: "continue" until the data can settle it.
        bound_method: How `bound` was worked out.
        rate: `errors` over `attempts`.
        bound: The upper bound that is held against the limit.
        robust_bound: The bound of the `robust` method, whichever method decided.
        people: The people that the verdict rests on.
        errors: Their errors.
        attempts: Their transactions where the log has them, or else their attempts.
        more_people: About how many more people an open verdict needs.
        stopped_at: The people seen when a test that stops early was settled.
        later_people: The people who first came after that.
        later_errors: The errors after the stop, which the verdict ignores.
        later_attempts: The attempts after the stop.
        notes: What a user may like to know of this row.
    """

    verdict: PlanVerdict
    bound_method: str
    rate: float = math.nan
    bound: float = math.nan
    robust_bound: float = math.nan
    people: int = 0
    errors: int = 0
    attempts: int = 0
    more_people: float = math.nan
    stopped_at: float = math.nan
    later_people: int = 0
    later_errors: int = 0
    later_attempts: int = 0
    notes: tuple[Note, ...] = ()


def joint_verdict(verdicts: Iterable[PlanVerdict]) -> PlanVerdict:
    """A fail if any fails, and a pass only if there are some and all pass."""
    return min(verdicts, key=WORST_FIRST.index, default="continue")
