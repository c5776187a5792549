"""An upper bound for the rate, from the test itself: the lowest limit that it would have passed."""

from collections.abc import Callable
from dataclasses import replace

from scipy import optimize

from dperf.sequential.design import Design

MIN_SHARE_OF_LIMIT = 1e-9
MAX_RATE = 1 - 1e-9
RELATIVE_TOLERANCE = 1e-6
STEP = 4  # from one rate that is tried to the next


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
        low = lowest or MIN_SHARE_OF_LIMIT * limit
        high = limit
    else:
        # The margin of pairs that share people falls again near a rate of 1, so go up in steps.
        low = high = limit
        while margin(high) < 0:
            if high >= MAX_RATE:
                return 1.0
            low = high
            high = min(STEP * high, MAX_RATE)
    return float(optimize.brentq(margin, low, high, xtol=RELATIVE_TOLERANCE * limit))


def with_limit(design: Design, limit: float) -> Design:
    """The design for another limit, with the acceptable rate in the same proportion."""
    return replace(design, limit=limit, acceptable=design.acceptable * (limit / design.limit))
