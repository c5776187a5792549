"""The bounds on FMR and FNMR at the operating points of a verification."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import AnyArray, FloatArray
from dperf.measure.bounds import FalseMatches, RateBounds, Tally
from dperf.measure.interval_options import IntervalOptions
from dperf.measure.operating_points import OperatingPoints, target_thresholds
from dperf.measure.threshold_doubt import (
    AllowedErrors,
    ThresholdRange,
    allowed_errors,
    unbounded_notes,
    widened_fields,
)
from dperf.messages import Note
from dperf.messages import measure as messages
from dperf.scan.verification.blocks import Comparisons


def thresholds_allowing(
    plan: Comparisons, allowed: AllowedErrors, impostors: int
) -> ThresholdRange:
    """The thresholds that allow those false matches, where larger is better. It takes a scan."""
    counts = np.concatenate(allowed)
    # Half an error more, so that rounding down gives back each count.
    rates = (counts.clip(min=0) + 0.5) / impostors
    thresholds = np.where(counts < 0, np.inf, target_thresholds(plan, rates.tolist()))
    return ThresholdRange(*np.split(thresholds, 2))


@dataclass(frozen=True)
class VerificationIntervals:
    """The intervals at `points`, of which those after the EER's are for the `targets`."""

    plan: Comparisons
    points: OperatingPoints
    targets: list[float]
    options: IntervalOptions

    def bounds(self) -> dict[str, AnyArray]:
        """The bounds at every point's threshold, held fixed, by the names of their fields."""
        fmr_low, fmr_high = np.transpose(self._fmr_bounds())
        fnmr_low, fnmr_high = np.transpose(self._fnmr_bounds())
        return {
            "fmr_low": fmr_low,
            "fmr_high": fmr_high,
            "fnmr_low": fnmr_low,
            "fnmr_high": fnmr_high,
        }

    def fnmr_bounds_at_targets(self, at_targets: dict[str, AnyArray]) -> dict[str, AnyArray]:
        """FNMR's bounds in `at_targets`, widened for the doubt about the threshold."""
        at_ends = [self.points.tradeoff.fnmr_allowing(allowed) for allowed in self._allowed]
        return widened_fields(at_targets, "fnmr", at_ends)

    def plausible_thresholds(self) -> ThresholdRange:
        """Where the true threshold for each target lies."""
        return thresholds_allowing(self.plan, self._allowed, self.points.tradeoff.impostors)

    @cached_property
    def design_effects(self) -> FloatArray:
        """That of the count of false matches at each target."""
        if self._false_matches is None:
            return np.ones(len(self.targets))
        at_targets = zip(self._false_matches[1:], self.targets, strict=False)
        assumption = self.options.assumption
        return np.array([counts.design_effect(target, assumption) for counts, target in at_targets])

    def notes(self) -> list[Note]:
        """Why a bound is as wide, or as narrow, as it is."""
        notes = unbounded_notes("FMR", "FNMR", self.targets, self._allowed)
        if self._false_matches is None:
            return [*notes, messages.INTERVALS_ASSUME_INDEPENDENCE()]
        return notes + self._false_matches[0].notes(self.options.risk, self.options.assumption)

    @cached_property
    def _allowed(self) -> AllowedErrors:
        impostors = self.points.tradeoff.impostors
        return allowed_errors(self.targets, impostors, self.design_effects, self.options.risk)

    def _fnmr_bounds(self) -> list[RateBounds]:
        risk = self.options.risk
        scores, person, _ = self.points.first.mated
        totals = self.points.tradeoff.false_non_matches(self.points.thresholds)
        if person is None:
            return [Tally.of_independent(total, len(scores)).bounds(risk) for total in totals]
        attempts = np.bincount(person)
        # The scores rise, so the misses come first.
        misses = (np.bincount(person[:total], minlength=len(attempts)) for total in totals)
        return [Tally.of(errors, attempts).bounds(risk) for errors in misses]

    def _fmr_bounds(self) -> list[RateBounds]:
        risk = self.options.risk
        if self._false_matches is not None:
            return [counts.bounds(risk, self.options.assumption) for counts in self._false_matches]
        tradeoff = self.points.tradeoff
        totals = tradeoff.false_matches(self.points.thresholds)
        return [Tally.of_independent(total, tradeoff.impostors).bounds(risk) for total in totals]

    @cached_property
    def _false_matches(self) -> list[FalseMatches] | None:
        """Those at each operating point, or None without subject ids."""
        if self.points.person_errors is None:
            return None
        people = self._people_on_smaller_side(len(self.points.person_errors[0].attempts))
        repeats = self._pair_repeats()
        return [
            FalseMatches(
                Tally.of(counts.errors, counts.attempts),
                roles=2 if self.plan.crossed else 1,
                people=people,
                repeats=repeats,
                errors_by_pair=counts.errors_by_pair,
            )
            for counts in self.points.person_errors
        ]

    def _people_on_smaller_side(self, people_compared: int) -> int:
        # In one set against itself, the side that a person is on means nothing.
        if not self.plan.crossed or self.plan.scores.attrs["same_samples"]:
            return people_compared
        if self.plan.people_on_smaller_side is not None:
            return min(people_compared, self.plan.people_on_smaller_side)
        first = self.points.first
        return min(len(first.impostor_probes.values), len(first.impostor_references.values))

    def _pair_repeats(self) -> float:
        if not self.plan.crossed:
            return 1.0
        if self.plan.pair_repeats is not None:
            return self.plan.pair_repeats
        comparisons = self.points.first.person_pairs.counts.astype(float)
        return float(np.square(comparisons).sum() / comparisons.sum())
