"""From a caller's options to a checked `Design`, and back to the settings that a result records."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import pairwise
from numbers import Real
from typing import Any, get_args

from dperf._validation import choice, probability, whole_number
from dperf.errors import DperfError
from dperf.measure.assumptions import GUARDED_SHARE
from dperf.messages import sequential as messages
from dperf.sequential.design import MIN_RATE, Design, FmrAssumption, Spending
from dperf.sequential.protocols import AttemptProtocol
from dperf.sequential.registry import TESTS
from dperf.sequential.units import ErrorKind

MIN_GUARD = 1e-6
MAX_LOOKS = 20
MIN_LOOK_STEP = 0.01


def checked_design(
    *,
    limit: float,
    acceptable: float,
    alpha: float,
    beta: float,
    test: str = "robust",
    protocol: str = "unknown",
    assumption: str = "typical",
    spending: str = "obrien-fleming",
    looks: int | Iterable[float] = 5,
    max_subjects: int | None = None,
    guard: float = GUARDED_SHARE,
) -> Design:
    """The design with these options, which `decide` describes."""
    rates = {"limit": limit, "acceptable": acceptable, "alpha": alpha, "beta": beta}
    for name, value in rates.items():
        if probability(value, name) < MIN_RATE:
            raise DperfError(messages.RATE_TOO_SMALL(name=name, least=MIN_RATE, value=value))
    if acceptable >= limit:
        raise DperfError(messages.ACCEPTABLE_NOT_BELOW_LIMIT(acceptable=acceptable, limit=limit))
    if alpha + beta >= 1:
        raise DperfError(messages.RISKS_TOO_LARGE(total=alpha + beta))
    if max_subjects is not None:
        max_subjects = whole_number(max_subjects, "max_subjects", least=1)

    design = Design(
        limit=float(limit),
        acceptable=float(acceptable),
        alpha=float(alpha),
        beta=float(beta),
        test=choice(test, "test", list(TESTS)),
        protocol=choice(protocol, "protocol", get_args(AttemptProtocol)),
        assumption=choice(assumption, "assumption", get_args(FmrAssumption)),
        spending=choice(spending, "spending", get_args(Spending)),
        looks=_look_fractions(looks),
        max_subjects=max_subjects,
        guard=_checked_guard(guard),
    )
    if not TESTS[design.test].accepts(design.assumption):
        raise DperfError(messages.TEST_NEEDS_ASSUMPTION())
    return design


def _checked_guard(guard: float) -> float:
    if not isinstance(guard, Real) or not (guard == 0 or MIN_GUARD <= guard < 1):
        raise DperfError(messages.BAD_GUARD(least=MIN_GUARD, value=guard))
    return float(guard)


def _look_fractions(looks: int | Iterable[float]) -> tuple[float, ...]:
    """The fraction of the full size at each look. A count gives equal steps."""
    if isinstance(looks, str) or not isinstance(looks, Iterable):
        count = whole_number(looks, "looks", least=1, most=MAX_LOOKS)
        return tuple(look / count for look in range(1, count + 1))
    fractions = list(looks)
    valid = (
        0 < len(fractions) <= MAX_LOOKS
        and all(isinstance(fraction, Real) for fraction in fractions)
        and fractions[-1] == 1
        and all(later - earlier >= MIN_LOOK_STEP for earlier, later in pairwise([0, *fractions]))
    )
    if not valid:
        raise DperfError(messages.BAD_LOOKS(most=MAX_LOOKS, step=MIN_LOOK_STEP, looks=fractions))
    return tuple(map(float, fractions))


def recorded_settings(design: Design, error: ErrorKind) -> dict[str, Any]:
    """The settings that bear on a result: those that its test ignores are left out."""
    test = TESTS[design.test]
    settings = {"error": error, **asdict(design)}
    del settings["may_pass_with"]
    if not test.group_sequential:
        del settings["spending"]
        del settings["looks"]
    if error == "fnmr" or not test.allows_for_shared_people:
        del settings["assumption"]
    if not test.is_guarded(design, error):
        del settings["guard"]
    return settings
