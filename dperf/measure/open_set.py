"""Open-set identification, with the three errors of Tulyakov and Govindaraju's section 8.3.

A search returns its best candidate if its *decision score* reaches the threshold. The decision
score is the best score, or else the margin between the best two.

    false rejection    a search with a mate returns nobody
    misidentification  a search with a mate returns somebody else
    FNIR               the sum of those two rates
    FPIR               a search without a mate returns somebody
"""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.measure.bounds import RateBounds, Tally
from dperf.measure.interval_options import IntervalOptions
from dperf.measure.threshold_doubt import (
    AllowedErrors,
    ThresholdRange,
    allowed_errors,
    gallery_effect,
    widened_fields,
)
from dperf.measure.thresholds import errors_allowed, just_above
from dperf.messages import measure as messages
from dperf.scan.identification.summary import Trials, count_at_or_above

DecisionRule = Literal["score", "margin"]
DECISION_RULES = get_args(DecisionRule)
CANDIDATES_NEEDED = 2  # the best impostors of each search that a scan must keep, for a margin


def fpir_source(*, mates_taken_out: bool) -> str:
    """The value of a result's `fpir_from` attribute."""
    if mates_taken_out:
        return "mated searches with the mate taken out"
    return "searches without a mate"


@dataclass(frozen=True)
class OpenSet:
    """The decision scores of the searches with a mate, and of those without."""

    mated: FloatArray
    mate_is_best: BoolArray
    mated_person: IntArray
    unmated: FloatArray
    unmated_person: IntArray
    rivals: float  # the people whom a search meets, on average
    mates_taken_out: bool

    @classmethod
    def of(cls, trials: Trials, *, decision: str, mates_taken_out: bool) -> "OpenSet":
        """The decision scores of `trials`.

        Args:
            trials: The searches, each with its two best impostors.
            decision: One of `DECISION_RULES`.
            mates_taken_out: Whether the mated searches, less their mates, stand in for searches
                without a mate.
        """
        has_mate = ~np.isnan(trials.genuine)
        if decision == "margin":
            fewest_candidates = (trials.rivals + has_mate).min()
            if mates_taken_out:
                fewest_candidates -= 1
            if fewest_candidates < 2:
                raise DperfError(messages.MARGIN_NEEDS_TWO_CANDIDATES())
        mated = trials.mated
        unmated = mated if mates_taken_out else trials[~has_mate]
        candidates = np.column_stack([mated.genuine, mated.top[:, :CANDIDATES_NEEDED]])
        best_first = -np.sort(-candidates, axis=1)
        return cls(
            mated=_decision_scores(best_first, decision),
            mate_is_best=(mated.beaten_by == 0) & (mated.genuine > -np.inf),
            mated_person=mated.person,
            unmated=_decision_scores(unmated.top, decision),
            unmated_person=unmated.person,
            rivals=max(float(trials.rivals.mean()), 1.0),
            mates_taken_out=mates_taken_out,
        )

    def most_lenient(self, allowed: IntArray) -> FloatArray:
        """The most lenient threshold for each `allowed` number of false positives."""
        best_first = np.sort(self.unmated)[::-1]
        return just_above(best_first[allowed])

    def allowed_errors(self, targets: list[float], options: IntervalOptions) -> AllowedErrors:
        """The false positives that the plausible thresholds for each target FPIR allow."""
        searches = len(self.unmated)
        thresholds = self.most_lenient(errors_allowed(targets, searches))
        design_effects = []
        for target, threshold in zip(targets, thresholds, strict=True):
            tally = Tally.of_attempts(self.unmated >= threshold, self.unmated_person)
            from_gallery = gallery_effect(
                target,
                searches,
                self.rivals,
                options.assumption,
                mates_taken_out=self.mates_taken_out,
            )
            design_effects.append(tally.design_effect() + from_gallery)
        return allowed_errors(targets, searches, np.array(design_effects), options.risk)

    def threshold_range(self, targets: list[float], options: IntervalOptions) -> ThresholdRange:
        """The thresholds between which the true one for each target FPIR lies."""
        allowed = self.allowed_errors(targets, options)
        strict = self.most_lenient(allowed.strict)
        strict[allowed.strict < 0] = np.inf
        return ThresholdRange(strict, self.most_lenient(allowed.lenient))

    def corners(self) -> FloatArray:
        """The thresholds on both sides of each step in FNIR."""
        steps = self.mated[self.mate_is_best]
        return np.unique(np.concatenate([steps, just_above(steps)]))

    def errors(self, thresholds: FloatArray, enrolled_share: float) -> dict[str, AnyArray]:
        """The rates and counts of errors at each threshold, by the names of their result fields."""
        # A rate of no searches is NaN.
        mated_searches = len(self.mated) or np.nan
        unmated_searches = len(self.unmated) or np.nan
        accepted = count_at_or_above(self.mated, thresholds)
        identified = count_at_or_above(self.mated[self.mate_is_best], thresholds)
        false_positives = count_at_or_above(self.unmated, thresholds)
        fpir = false_positives / unmated_searches
        fnir = (mated_searches - identified) / mated_searches
        return {
            "fpir": fpir,
            "fnir": fnir,
            "false_positives": false_positives,
            "false_negatives": len(self.mated) - identified,
            "false_rejection": (mated_searches - accepted) / mated_searches,
            "misidentification": (accepted - identified) / mated_searches,
            "total_error": enrolled_share * fnir + (1 - enrolled_share) * fpir,
        }

    def intervals(self, thresholds: FloatArray, risk: float) -> dict[str, AnyArray]:
        """The bounds of FPIR and FNIR at each threshold, by the names of their result fields."""
        fpir_bounds = []
        fnir_bounds = []
        for threshold in thresholds:
            false_positive = self.unmated >= threshold
            false_negative = ~self.mate_is_best | (self.mated < threshold)
            fpir_bounds.append(_interval(false_positive, self.unmated_person, risk))
            fnir_bounds.append(_interval(false_negative, self.mated_person, risk))
        fpir_low, fpir_high = np.transpose(fpir_bounds)
        fnir_low, fnir_high = np.transpose(fnir_bounds)
        return {
            "fpir_low": fpir_low,
            "fpir_high": fpir_high,
            "fnir_low": fnir_low,
            "fnir_high": fnir_high,
        }

    def fields(
        self,
        thresholds: FloatArray,
        enrolled_share: float,
        intervals: IntervalOptions | None,
        plausible: ThresholdRange | None = None,
        uncertain_rates: tuple[str, ...] = ("fnir",),
    ) -> dict[str, AnyArray]:
        """The `errors`, and their bounds unless `intervals` is None.

        Args:
            thresholds: Where to measure.
            enrolled_share: The weight of FNIR in the total error.
            intervals: Which bounds to give.
            plausible: If the thresholds are for targets, where the true ones may lie.
            uncertain_rates: The rates whose bounds then cover that doubt. FPIR's need not if these
                searches set the threshold, as its count is fixed and only the threshold varies.
        """
        fields = self.errors(thresholds, enrolled_share)
        if intervals is None:
            return fields
        fields |= self.intervals(thresholds, intervals.risk)
        if plausible is not None:
            at_ends = [self.errors(end, enrolled_share) for end in plausible]
            for name in uncertain_rates:
                fields |= widened_fields(fields, name, [errors[name] for errors in at_ends])
        return fields


def _interval(errors: BoolArray, person: IntArray, risk: float) -> RateBounds:
    if not len(errors):
        return RateBounds(np.nan, np.nan)
    return Tally.of_attempts(errors, person).bounds(risk)


def _decision_scores(best_first: FloatArray, decision: str) -> FloatArray:
    best = best_first[:, 0]
    if decision == "score":
        return best
    # A search whose comparisons all failed has no candidate to return, at any threshold.
    margin = np.full(len(best), -np.inf, best.dtype)
    np.subtract(best, best_first[:, 1], out=margin, where=best > -np.inf)
    # The margin over a failed comparison is infinite. Capped, it leaves room for a threshold above.
    return np.minimum(margin, np.finfo(margin.dtype).max / 2)
