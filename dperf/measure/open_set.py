"""Open-set identification, with the three errors of Tulyakov and Govindaraju's section 8.3.

A search returns its best candidate if its strength reaches the threshold. The strength is the best
score, or the margin between the best two.
"""

from dataclasses import dataclass

import numpy as np

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.measure.intervals import rate_interval
from dperf.measure.thresholds import just_above
from dperf.scan.identification.summary import Trials, count_at_or_above

DECISIONS = ("score", "margin")


def fpir_source(*, mates_taken_out: bool) -> str:
    return (
        "mated searches with the mate taken out" if mates_taken_out else "searches without a mate"
    )


@dataclass(frozen=True)
class OpenSet:
    """The strengths of the mated searches and of those without a mate."""

    mated: FloatArray
    right: BoolArray  # whether a mated search's best candidate is its mate
    mated_person: IntArray
    unmated: FloatArray
    unmated_person: IntArray

    @classmethod
    def of(cls, trials: Trials, *, decision: str, mates_taken_out: bool) -> "OpenSet":
        """`trials` hold their two best impostors."""
        mated = trials.mated
        unmated = mated if mates_taken_out else trials[np.isnan(trials.genuine)]
        if decision == "margin" and (trials.rivals + ~np.isnan(trials.genuine)).min() < 2 + (
            mates_taken_out
        ):
            raise DperfError("A margin needs two candidates in every search. Decide on the score.")
        candidates = -np.sort(-np.column_stack([mated.genuine, mated.top[:, :2]]), axis=1)
        right = (mated.beaten_by == 0) & (mated.genuine > -np.inf)
        strengths = [_strength(best, decision) for best in (candidates, unmated.top)]
        return cls(strengths[0], right, mated.person, strengths[1], unmated.person)

    def most_lenient(self, allowed: IntArray) -> FloatArray:
        """For each k, the next value past the (k + 1)th strongest search without a mate."""
        return just_above(np.sort(self.unmated)[::-1][allowed])

    def corners(self) -> FloatArray:
        """The thresholds on both sides of each step in FNIR."""
        steps = self.mated[self.right]
        return np.unique(np.concatenate([steps, just_above(steps)]))

    def errors(self, thresholds: FloatArray, enrolled_share: float) -> dict[str, AnyArray]:
        """FPIR, and FNIR at rank 1 with its two parts. A rate of no searches is NaN."""
        searches = len(self.mated) or np.nan
        accepted = count_at_or_above(self.mated, thresholds)
        found = count_at_or_above(self.mated[self.right], thresholds)
        false_positives = count_at_or_above(self.unmated, thresholds)
        fpir, fnir = false_positives / (len(self.unmated) or np.nan), (searches - found) / searches
        return {
            "fpir": fpir,
            "fnir": fnir,
            "false_positives": false_positives,
            "false_negatives": len(self.mated) - found,
            "false_rejection": (searches - accepted) / searches,
            "misidentification": (accepted - found) / searches,
            "total_error": enrolled_share * fnir + (1 - enrolled_share) * fpir,
        }

    def intervals(self, thresholds: FloatArray, confidence: float) -> dict[str, AnyArray]:
        def bounds(errors: BoolArray, person: IntArray) -> tuple[float, float]:
            return rate_interval(errors, person, confidence) if len(errors) else (np.nan, np.nan)

        found = [
            bounds(self.unmated >= threshold, self.unmated_person)
            + bounds(~self.right | (self.mated < threshold), self.mated_person)
            for threshold in thresholds
        ]
        names = ["fpir_low", "fpir_high", "fnir_low", "fnir_high"]
        return dict(zip(names, np.transpose(found), strict=True))


def _strength(best_first: FloatArray, decision: str) -> FloatArray:
    if decision == "score":
        return best_first[:, 0]
    # A search whose comparisons all failed has no candidate to return.
    margin = np.full(len(best_first), -np.inf, best_first.dtype)
    np.subtract(best_first[:, 0], best_first[:, 1], out=margin, where=best_first[:, 0] > -np.inf)
    return np.minimum(margin, np.finfo(margin.dtype).max / 2)
