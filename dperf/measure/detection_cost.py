"""The least detection cost, minDCF, over all thresholds.

With the prior P that a comparison is mated:

    DCF    = miss_cost P FNMR + false_match_cost (1 - P) FMR
    minDCF = the least DCF / min(miss_cost P, false_match_cost (1 - P))

The divisor is the cost of the better of accepting everything and rejecting everything.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.measure.thresholds import in_own_units, target_rates
from dperf.measure.tradeoff import Tradeoff, without_failures
from dperf.messages import measure as messages
from dperf.scan.verification.pieces import distinct


@dataclass(frozen=True)
class DetectionCosts:
    """The options `prior`, `miss_cost` and `false_match_cost`, once checked."""

    priors: list[float]
    miss_cost: float
    false_match_cost: float

    @classmethod
    def checked(
        cls, prior: float | Iterable[float] | None, miss_cost: float, false_match_cost: float
    ) -> "DetectionCosts":
        """Check the options as a user gave them."""
        priors = target_rates(prior, "prior")
        for option, cost in {"miss_cost": miss_cost, "false_match_cost": false_match_cost}.items():
            if not isinstance(cost, Real) or not 0 < float(cost) < math.inf:
                raise DperfError(messages.COST_NOT_POSITIVE(option=option, value=cost))
            if cost != 1 and not priors:
                raise DperfError(messages.COST_NEEDS_PRIOR(option=option))
        return cls(priors, float(miss_cost), float(false_match_cost))

    def fields(self, tradeoff: Tradeoff, *, negate: bool) -> dict[str, FloatArray]:
        """minDCF for each prior, with its threshold and rates, by the names of their fields."""
        # Raising a threshold as far as the next genuine score adds no miss. So the least cost is at
        # a genuine score, or else past every score.
        genuine = without_failures(tradeoff.genuine)
        thresholds = np.append(distinct(genuine), genuine.dtype.type(np.inf))
        fmr = tradeoff.fmr(thresholds)
        fnmr = tradeoff.fnmr(thresholds)

        least_costs = []
        best = []
        for prior in self.priors:
            miss_weight = self.miss_cost * prior
            false_match_weight = self.false_match_cost * (1 - prior)
            costs = miss_weight * fnmr
            costs += false_match_weight * fmr
            least_costs.append(costs.min() / min(miss_weight, false_match_weight))
            best.append(costs.argmin())
        return {
            "min_dcf": np.array(least_costs),
            "min_dcf_threshold": in_own_units(thresholds[best], negate=negate),
            "min_dcf_fmr": fmr[best],
            "min_dcf_fnmr": fnmr[best],
        }
