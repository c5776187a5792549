"""An upper bound for the rate, from the test itself: the lowest limit that it would have passed."""

from collections.abc import Callable
from dataclasses import replace

from scipy import optimize

from dperf.sequential.design import Design

MIN_SHARE_OF_LIMIT = 1e-9
MAX_RATE = 1 - 1e-9
RELATIVE_TOLERANCE = 1e-6


def lowest_limit_passed(
    margin: Callable[[float], float], limit: float, *, lowest: float | None = None
) -> float:
    """The rate at which `margin` reaches zero, or 1 if it never does.

    The search keeps to one side of `limit`, so the result is at or below it just when the test
    passes, whatever the rounding.

    Args:
        margin: By how much the evidence against a rate exceeds the pass boundary.
        limit: The limit of the test.
        lowest: A rate that the test cannot pass, if it may not be tried at rates near zero.
    """
    if margin(limit) >= 0:
        bracket = (lowest or MIN_SHARE_OF_LIMIT * limit, limit)
    elif margin(MAX_RATE) >= 0:
        bracket = (limit, MAX_RATE)
    else:
        return 1.0
    return float(optimize.brentq(margin, *bracket, xtol=RELATIVE_TOLERANCE * limit))


def with_limit(design: Design, limit: float) -> Design:
    """The design for another limit, with the acceptable rate in the same proportion."""
    return replace(design, limit=limit, acceptable=design.acceptable * (limit / design.limit))
