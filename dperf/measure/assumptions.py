"""What a bound or a verdict on FMR assumes about the people, under three names.

A test of a few hundred people cannot show how much the false match rates of people differ, since
those who match most others are rare. So the intervals and the sequential test both assume it:

    typical  people differ about as much as on the real matchers that were tried
    uneven   they differ much more
    none     nothing is assumed, so only pairs that share no person count as independent

"typical" and "uneven" also allow for a *rare group*: at least `GUARDED_SHARE` of all people, each
of whom matches `RARE_GROUP_MATCH_RATE` of the rest. Only "none" allows for smaller groups.
"""

import math
from functools import lru_cache
from typing import Literal, get_args

from scipy import special

FmrAssumption = Literal["typical", "uneven", "none"]
FMR_ASSUMPTIONS: tuple[FmrAssumption, ...] = get_args(FmrAssumption)

# The share of the variance of (normal) impostor scores that is due to each of the two people.
PERSON_VARIANCE_SHARE = {"typical": 0.19, "uneven": 0.4}
# How much people differ in their false match rates, for a reader who has not seen the names.
ASSUMED_UNEVENNESS = {
    "typical": "about as much as on the real matchers that dperf was checked on",
    "uneven": "much more than on the real matchers that dperf was checked on",
    "none": "by any amount",
}
GUARDED_SHARE = 0.02
RARE_GROUP_MATCH_RATE = 0.25
TAIL_RATE = 1e-3  # under it, real people differ more than normal scores would
_LEAST_RATE = 1e-14  # under it, rounding swamps the difference that gives the heterogeneity


@lru_cache(maxsize=256)
def assumed_heterogeneity(assumption: FmrAssumption, rate: float) -> float:
    """The squared coefficient of variation v of people's own false match rates, at FMR `rate`.

    It is that of normal scores, and grows as the threshold moves into the tail. Two scores that
    share a person have the correlation r = PERSON_VARIANCE_SHARE. Both match with chance
    q = p - 2 T(Phi^-1(p), sqrt((1 - r) / (1 + r))), where T is Owen's function, and
    v = q / p^2 - 1.
    """
    rate = max(rate, _LEAST_RATE)
    correlation = PERSON_VARIANCE_SHARE[assumption]
    slope = math.sqrt((1 - correlation) / (1 + correlation))
    both_match = rate - 2 * special.owens_t(special.ndtri(rate), slope)
    return float(both_match / rate**2 - 1)


def heterogeneity_for_stopping(assumption: FmrAssumption, rate: float) -> float:
    """The v that a sequential test assumes: `assumed_heterogeneity`, with a heavier far tail.

    Under TAIL_RATE, v grows at least as 1 / sqrt(rate), as it does on the most uneven real matchers
    (benchmarks/heterogeneity.py). A bound of fixed size has a margin that covers this. A sequential
    test stops right on its boundary, and has none.

    Example:
        >>> [round(heterogeneity_for_stopping("typical", rate)) for rate in (1e-2, 1e-3, 1e-4)]
        [2, 5, 17]
    """
    of_normal_scores = assumed_heterogeneity(assumption, rate)
    if rate >= TAIL_RATE:
        return of_normal_scores
    growth = math.sqrt(TAIL_RATE / max(rate, _LEAST_RATE))
    return max(of_normal_scores, growth * assumed_heterogeneity(assumption, TAIL_RATE))


def people_to_meet_rare_group(risk: float) -> int:
    """How many people a test needs to miss a rare group with a chance of at most `risk`.

    n people miss a group of share s with chance (1 - s)^n, which is under exp(-s n).

    Example:
        >>> people_to_meet_rare_group(0.05), people_to_meet_rare_group(0.2)
        (150, 81)
    """
    return math.ceil(math.log(1 / risk) / GUARDED_SHARE)


def fmr_of_unseen_group(people: int, risk: float) -> float:
    """The FMR due to the largest rare group that `people` miss with chance `risk`.

    It is 0 once they are enough to have met the smallest group that is guarded against.
    """
    if people >= people_to_meet_rare_group(risk):
        return 0.0
    share = max(1 - risk ** (1 / people), GUARDED_SHARE)
    pairs_with_a_member = 1 - (1 - share) ** 2
    return float(RARE_GROUP_MATCH_RATE * pairs_with_a_member)
