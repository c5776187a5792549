"""What a lab settles before it tests anyone, and the fixed sample sizes that follow from it."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import pairwise
from numbers import Real
from statistics import NormalDist
from typing import Any

from dperf._validation import choice, probability, whole_number
from dperf.errors import DperfError

TESTS = ("robust", "beta-binomial", "lan-demets")
ERRORS = ("fnmr", "fmr")
PROTOCOLS = ("unknown", "planned", "first-attempts", "transactions")
ASSUMPTIONS = ("typical", "uneven", "none")
SPENDINGS = ("obrien-fleming", "pocock")
MAX_LOOKS = 20
MAX_ATTEMPTS = 1_000_000  # by one person or pair
SMALLEST_RATE = 1e-12


@dataclass(frozen=True)
class Design:
    """A test's settings. Build it with `checked`."""

    limit: float
    acceptable: float
    alpha: float
    beta: float
    test: str
    protocol: str
    assumption: str
    spending: str
    looks: tuple[float, ...]  # shares of the full size, rising to 1
    max_subjects: int | None

    @classmethod
    def checked(
        cls,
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
    ) -> "Design":
        given = {"limit": limit, "acceptable": acceptable, "alpha": alpha, "beta": beta}
        for name, value in given.items():
            if probability(value, name) < SMALLEST_RATE:
                raise DperfError(f"{name} must be at least {SMALLEST_RATE:g}, not {value:g}.")
        if acceptable >= limit:
            raise DperfError(
                f"acceptable ({acceptable:g}) must be below limit ({limit:g}): it is the rate at "
                "which a device should pass. Half the limit is usual."
            )
        if alpha + beta >= 1:
            raise DperfError(
                f"alpha + beta must be below 1, not {alpha + beta:g}. They are the risks of a "
                "wrong pass and of a wrong fail, such as 0.05 and 0.10."
            )
        if max_subjects is not None:
            max_subjects = whole_number(max_subjects, "max_subjects", least=1)
        design = cls(
            limit=float(limit),
            acceptable=float(acceptable),
            alpha=float(alpha),
            beta=float(beta),
            test=choice(test, "test", TESTS),
            protocol=choice(protocol, "protocol", PROTOCOLS),
            assumption=choice(assumption, "assumption", ASSUMPTIONS),
            spending=choice(spending, "spending", SPENDINGS),
            looks=_shares(looks),
            max_subjects=max_subjects,
        )
        if (design.test, design.assumption) == ("lan-demets", "none"):
            raise DperfError("Only the robust test can do without an assumption. Use that test.")
        return design

    def settings(self, error: str) -> dict[str, Any]:
        """The settings that bear on a result."""
        unused = [] if self.test == "lan-demets" else ["spending", "looks"]
        unused += ["assumption"] if error == "fnmr" or self.test == "beta-binomial" else []
        used = {name: value for name, value in asdict(self).items() if name not in unused}
        return {"error": error, **used}


def _shares(looks: int | Iterable[float]) -> tuple[float, ...]:
    if isinstance(looks, str) or not isinstance(looks, Iterable):
        count = whole_number(looks, "looks", least=1, most=MAX_LOOKS)
        return tuple(look / count for look in range(1, count + 1))
    shares = list(looks)
    if not (
        0 < len(shares) <= MAX_LOOKS
        and all(isinstance(share, Real) for share in shares)
        and shares[-1] == 1
        and all(later - earlier >= 0.01 for earlier, later in pairwise([0, *shares]))
    ):
        raise DperfError(
            f"looks must be a count, or up to {MAX_LOOKS} shares of the full size that rise to 1 "
            f"in steps of 0.01 or more, such as [0.5, 0.75, 1]; not {shares}."
        )
    return tuple(map(float, shares))


def closed_share(value: object, name: str) -> float:
    """A number from 0 to 1, both included."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise DperfError(f"{name} must be from 0 to 1, not {value!r}.")
    return float(value)


def fixed_size(design: Design, attempts: float, correlation: float) -> int:
    """Comparison pairs for a test of fixed size: n* of Schuckers, Sheldon and Hartson, equation 4.

    n* = (z_a sqrt(d0 (1 - d0)) + z_b sqrt(d1 (1 - d1)))^2 (1 + rho (m - 1)) / (m (d0 - d1)^2)
    """
    spread = sum(
        -NormalDist().inv_cdf(risk) * math.sqrt(rate * (1 - rate))
        for risk, rate in ((design.alpha, design.limit), (design.beta, design.acceptable))
    )
    trials = (spread / (design.limit - design.acceptable)) ** 2
    return max(1, math.ceil(trials * (1 + correlation * (attempts - 1)) / attempts))


def everyone_with_everyone(pairs: float) -> int:
    """The fewest people who give `pairs` ordered pairs."""
    return math.ceil((1 + math.sqrt(1 + 4 * pairs)) / 2)
