"""The fitted model of every search: the one set of results on which all answers rest.

`SearchModel.fit` takes the `Trials` of a test. For any gallery size from 1 up,

    model.alarms(size)       gives each search's false alarms at any threshold, and
    model.hits(size, rank)   gives each mated search's chance of being found.

Every array is over all rows of `model.trials`, in their order, and `model.trials.person` has the
people behind them. A search that takes no part, as `takes_part` shows, has a value of 0. Any
`weights` are over the same rows, such as a group's mask, and are ignored for those searches.
Scores and thresholds are as the scan gives them: larger is better.

The model's own error is one unknown that all searches, sizes and thresholds share. Wherever
`standard_errors` is taken, the values are those that would be true if that unknown were so many
standard errors towards more false alarms and more misses. So for any sum or ratio of the values,
the results at -1.96 and 1.96 bound the error of extrapolating at 95%. The `interval` methods add
the error from the choice of people.

    >>> import numpy as np
    >>> from dperf.prediction.tail_model.auto import AUTO
    >>> rng = np.random.default_rng(0)
    >>> genuine = rng.normal(5, 1, 500)
    >>> top = -np.sort(-rng.normal(size=(500, 200)))
    >>> counts = np.zeros((3, 500), int)
    >>> counts[0] = (top >= genuine[:, None]).sum(axis=1)
    >>> trials = Trials.of(genuine, top, np.full(500, 200), counts, np.arange(500))
    >>> model = SearchModel.fit(trials, AUTO.forecast, rng)
    >>> alarms = model.alarms(5000)
    >>> threshold = alarms.threshold(0.1)
    >>> round(float(alarms.chances(threshold).mean()), 3)
    0.1
    >>> model.hits(5000, rank=1).chances(threshold).shape
    (500,)
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from dperf._typing import AnyArray, BoolArray, FloatArray
from dperf.measure.bounds import Tally
from dperf.measure.intervals import Bounds, rate_interval, share_interval
from dperf.measure.threshold_doubt import allowed_errors, gallery_effect
from dperf.prediction.method import Forecaster
from dperf.prediction.tail_model.closed_set import Forecast, combine_rate_bounds
from dperf.prediction.tail_model.features import Description
from dperf.prediction.tail_model.open_set import (
    FalseAlarmModel,
    FpirCurve,
    combine_fpir_bounds,
    largest_gallery_from_unmated,
)
from dperf.prediction.tail_model.pool import known_genuine
from dperf.prediction.tail_model.suspects import Twins, find_suspects, without_suspects
from dperf.scan.identification.summary import Trials

# Chosen, not fitted: the standard error of the log of a group's new alarms over everyone's, as a
# share of that log.
_CONTRAST_ERROR = 0.3


@dataclass(frozen=True)
class SearchModel:
    """What is predicted of each search. Each part is fitted when it is first needed.

    Attributes:
        trials: All searches, with a mate or without.
        ordinary: The same without their suspects, which are no part of a tail.
        twins: The share of the population that stands in for the suspects, if one was given.
        forecaster: Fits the ranks of the mates.
        rng: For the forecaster.
        fitted_alarms: The false alarms of all the searches, if another task has fitted them.
    """

    trials: Trials
    ordinary: Trials
    twins: Twins | None
    forecaster: Forecaster
    rng: np.random.Generator
    fitted_alarms: FalseAlarmModel | None = None

    def __sizeof__(self) -> int:
        """At least this. Dask then brings other inputs to the model, and does not move it."""
        return 2 * self.trials.__sizeof__()

    @classmethod
    def fit(
        cls,
        trials: Trials,
        forecaster: Forecaster,
        rng: np.random.Generator,
        *,
        twin_share: float | None = None,
    ) -> "SearchModel":
        """Model the searches, of which one at least has a mate.

        Args:
            trials: The searches.
            forecaster: A predictor's `method.forecast`.
            rng: Breaks ties, for the predictor `tail`.
            twin_share: The share of people who have a twin or a duplicate enrolled. By default it
                is that of the suspects in the test, and 0 leaves them out.
        """
        suspects = find_suspects(trials)
        twins = None if twin_share is None else Twins.like(trials, suspects.rows, twin_share)
        return cls(trials, without_suspects(trials, suspects), twins, forecaster, rng)

    def alarms(self, gallery_size: int, *, rivals: int | None = None) -> "Alarms":
        """The false alarms in a gallery of this size.

        A search meets the whole gallery if the test had searches without a mate, and otherwise the
        gallery with its mate taken out. Give `rivals` to set that number yourself, from 0 up.
        """
        if rivals is None:
            rivals = gallery_size - 1 if self._has_mate.all() else gallery_size
        if gallery_size > self._unmated_up_to:
            takes_part = np.ones(len(self.trials), bool)
            model = self._alarms_of_all
        else:
            takes_part = ~self._has_mate
            model = self._alarms_of_unmated
        as_tested = _rows(self.trials, takes_part) if self.twins is None else model.trials
        twins = self.twins if rivals else None
        return Alarms(model.curve(rivals, as_tested), takes_part, twins, self._genuine_scores)

    def hits(self, gallery_size: int, rank: int = 1) -> "Hits":
        """The mates found within a rank, in a gallery of this size that holds the mate."""
        return Hits(self.forecast, self._has_mate, gallery_size, rank)

    @cached_property
    def forecast(self) -> Forecast:
        """The ranks of the mated searches alone, for many ranks at once."""
        forecast = self.forecaster(self.ordinary.mated, self.rng)
        if self.twins is None:
            return forecast.with_suspects(self.trials.mated)
        return forecast.with_twins(self.twins.share * self.twins.win_chance)

    @cached_property
    def _has_mate(self) -> BoolArray:
        return ~np.isnan(self.trials.genuine)

    @cached_property
    def _genuine_scores(self) -> FloatArray:
        return np.unique(self.trials.genuine[np.isfinite(self.trials.genuine)])

    @cached_property
    def _unmated_up_to(self) -> int:
        return largest_gallery_from_unmated(self.trials)

    @cached_property
    def _alarms_of_all(self) -> FalseAlarmModel:
        return self.fitted_alarms or self._fit_alarms(self.ordinary)

    @cached_property
    def _alarms_of_unmated(self) -> FalseAlarmModel:
        return self._fit_alarms(self.ordinary[~self._has_mate])

    def _fit_alarms(self, searches: Trials) -> FalseAlarmModel:
        genuine = known_genuine(self.ordinary)[self._has_mate]
        return FalseAlarmModel.fit(searches, Description(searches, genuine))


@dataclass(frozen=True)
class Alarms:
    """Each search's false alarms in one gallery.

    Attributes:
        curve: Of the searches that take part.
        takes_part: Those without a mate, or all if those are too few.
        twins: As in `SearchModel`.
        genuine_scores: Those of the whole test, distinct and in ascending order.
    """

    curve: FpirCurve
    takes_part: BoolArray
    twins: Twins | None
    genuine_scores: FloatArray

    @property
    def is_measured(self) -> bool:
        """Whether every search was tested against as many rivals, and no twins are added."""
        return bool(self.curve.rivals <= self.curve.trials.rivals.min()) and self.twins is None

    def chances(self, threshold: float, standard_errors: float = 0) -> FloatArray:
        """Each search's chance that some rival is at or above the threshold."""
        chances = self._with_twins(self.curve.chances(threshold, standard_errors), threshold)
        return _over_all_rows(np.asarray(chances), self.takes_part)

    def rivals_past(self, threshold: float, standard_errors: float = 0) -> FloatArray:
        """Each search's expected number of such rivals. Their mean is the selectivity.

        Of the tested rivals it counts only those that the scan kept.
        """
        rivals = self.curve.rivals_past(threshold, standard_errors) + self._twin_alarm(threshold)
        return _over_all_rows(rivals, self.takes_part)

    def fpir(
        self, threshold: float, standard_errors: float = 0, *, weights: AnyArray | None = None
    ) -> float:
        """The weighted mean of `chances`."""
        return self._fpir_function(weights)(threshold, standard_errors)

    def interval(
        self, threshold: float, level: float, *, weights: AnyArray | None = None
    ) -> Bounds:
        """For `fpir`. The errors from the people and from extrapolating add in quadrature."""
        sampling = _sampling_interval(
            self.chances(threshold)[self.takes_part],
            self.curve.measured_chances(threshold),
            self.curve.trials.person,
            _weights_of(self.takes_part, weights),
            level,
        )
        fpir = self._fpir_function(weights)
        quantile = _quantile(level)
        model = (fpir(threshold, -quantile), fpir(threshold, quantile))
        if weights is not None:
            model = self._with_contrast_error(model, threshold, quantile, weights)
        low, high = combine_fpir_bounds(fpir(threshold, 0), sampling, model)
        return float(low), float(high)

    def threshold(
        self, target: float, standard_errors: float = 0, *, weights: AnyArray | None = None
    ) -> float:
        """The most lenient threshold at which `fpir` keeps the target.

        It bisects over every float of the scores' type. Positive floats are in the same order as
        the integers that have the same bits.
        """
        fpir = self._fpir_function(weights)
        float_type = self.curve.trials.top.dtype
        integer_type = np.dtype(f"i{float_type.itemsize}")

        def as_float(position: int) -> float:
            size = np.array(abs(position), integer_type).view(float_type)
            return float(np.copysign(size, position))

        high = int(np.array(np.finfo(float_type).max).view(integer_type))
        low = -high
        while high - low > 1:
            middle = (low + high) // 2
            if fpir(as_float(middle), standard_errors) <= target:
                high = middle
            else:
                low = middle
        return as_float(high)

    def threshold_range(
        self, target: float, threshold: float, level: float, *, weights: AnyArray | None = None
    ) -> Bounds:
        """The most lenient and the strictest that the target's true threshold may be.

        `threshold` is the one found for the target. The doubt about it comes from extrapolating
        and from the choice of people. They add in quadrature, on the log of FPIR.

        Unless it is measured, the range serves only FNIR, so each end is raised to the next
        genuine score.
        """
        if self.is_measured and weights is None:
            return self._measured_threshold_range(target, threshold, level)
        quantile = _quantile(level)
        chances = self.chances(threshold)[self.takes_part]
        weights_used = _weights_of(self.takes_part, weights)
        fpir = self._fpir_function(weights)
        centre = fpir(threshold, 0)
        if not centre:
            return threshold, threshold
        residuals = np.bincount(self.curve.trials.person, weights_used * (chances - centre))
        sampling = quantile * np.linalg.norm(np.sort(residuals)) / (centre * weights_used.sum())

        def bound(side: int) -> float:
            extrapolating = abs(np.log(max(fpir(threshold, side * quantile), 1e-300) / centre))
            further = np.hypot(extrapolating, sampling) - extrapolating
            moved = target * np.exp(-side * further)
            return self._lowest_genuine_accepted(moved, side * quantile, weights)

        return bound(-1), bound(1)

    def _measured_threshold_range(self, target: float, threshold: float, level: float) -> Bounds:
        """In a gallery that was tested no model is needed, so the doubt is the test's."""
        trials = self.curve.trials
        chances = self.curve.measured_chances(threshold)
        design_effect = Tally.of_attempts(chances, trials.person).design_effect()
        mates_taken_out = not np.isnan(trials.genuine).all()
        design_effect += gallery_effect(
            target, len(trials), trials.rivals.mean(), "typical", mates_taken_out=mates_taken_out
        )
        # A mean over many smaller galleries varies less, as that of more searches would.
        searches = round(len(trials) / np.clip(design_effect, 1e-6, 1))
        allowed = allowed_errors([target], searches, np.array([design_effect]), (1 - level) / 2)
        lenient = self.threshold((allowed.lenient[0] + 0.5) / searches)
        if allowed.strict[0] < 0:
            return lenient, np.inf
        return lenient, self.threshold((allowed.strict[0] + 0.5) / searches)

    def _lowest_genuine_accepted(
        self, target: float, standard_errors: float = 0, weights: AnyArray | None = None
    ) -> float:
        """It has the same FNIR as `threshold` does, and takes far fewer steps to find."""
        fpir = self._fpir_function(weights)
        scores = self.genuine_scores
        place = bisect_left(
            scores, True, key=lambda score: fpir(float(score), standard_errors) <= target
        )
        return float(scores[place]) if place < len(scores) else np.inf

    def require_enough_impostors(self, threshold: float) -> None:
        """Refuse a threshold at which FPIR depends on impostors that the scan did not keep."""
        self.curve.require_enough_impostors(threshold)

    def _with_contrast_error(
        self, bounds: Bounds, threshold: float, quantile: float, weights: AnyArray
    ) -> Bounds:
        """How far a group's new alarms are from everyone's is extrapolated too, and so in doubt."""
        chances = self.curve.chances(threshold)
        new = chances - self.curve.measured_chances(threshold)
        of_group = np.average(new, weights=_weights_of(self.takes_part, weights))
        if not of_group:
            return bounds
        factor = np.exp(quantile * _CONTRAST_ERROR * abs(np.log(of_group / new.mean())))
        centre = self.fpir(threshold, weights=weights)
        contrast = (centre - of_group * (1 - 1 / factor), centre + of_group * (factor - 1))
        low, high = combine_fpir_bounds(centre, contrast, bounds)
        return float(low), float(high)

    def _twin_alarm(self, threshold: float) -> float:
        return 0.0 if self.twins is None else self.twins.alarm_chance(threshold)

    def _with_twins(self, chance: FloatArray | float, threshold: float) -> FloatArray | float:
        return chance + (1 - chance) * self._twin_alarm(threshold)

    def _fpir_function(self, weights: AnyArray | None) -> Callable[[float, float], float]:
        ordinary = self.curve.fpir_function(_weights_of(self.takes_part, weights))

        def fpir(threshold: float, standard_errors: float) -> float:
            return float(self._with_twins(ordinary(threshold, standard_errors), threshold))

        return fpir


@dataclass(frozen=True)
class Hits:
    """Each mated search's chance of finding its mate within a rank, in one gallery.

    Attributes:
        forecast: Of the searches that take part.
        takes_part: Those that have a mate.
        gallery_size: The people enrolled, the mate included.
        rank: The worst that succeeds.
    """

    forecast: Forecast
    takes_part: BoolArray
    gallery_size: int
    rank: int

    def chances(self, threshold: float = -np.inf, standard_errors: float = 0) -> FloatArray:
        """Each search's chance that its mate is within the rank, and at or above the threshold."""
        return _over_all_rows(self._chances(threshold, standard_errors), self.takes_part)

    def fnir(
        self,
        threshold: float = -np.inf,
        standard_errors: float = 0,
        *,
        weights: AnyArray | None = None,
    ) -> float:
        """One less the weighted mean of `chances`."""
        chances = self._chances(threshold, standard_errors)
        return 1 - float(np.average(chances, weights=_weights_of(self.takes_part, weights)))

    def interval(
        self,
        threshold: float,
        level: float,
        *,
        weights: AnyArray | None = None,
        threshold_range: Bounds | None = None,
    ) -> Bounds:
        """For `fnir`. Errors from the people, extrapolating and the threshold add in quadrature.

        Give `Alarms.threshold_range` if the threshold was found for a target FPIR.
        """

        def hit_rate(threshold: float, standard_errors: float = 0) -> float:
            return 1 - self.fnir(threshold, standard_errors, weights=weights)

        sampling = _sampling_interval(
            self._chances(threshold),
            self._measured * self._accepted(threshold),
            self.forecast.trials.person,
            _weights_of(self.takes_part, weights),
            level,
        )
        rate = hit_rate(threshold)
        quantile = _quantile(level)
        model = (hit_rate(threshold, quantile), hit_rate(threshold, -quantile))
        bounds = combine_rate_bounds(rate, sampling, model)
        if threshold_range is not None:
            lenient, strict = threshold_range
            bounds = combine_rate_bounds(rate, bounds, (hit_rate(strict), hit_rate(lenient)))
        return max(0.0, 1 - float(bounds[1])), min(1.0, 1 - float(bounds[0]))

    @cached_property
    def _within_rank(self) -> FloatArray:
        return self.forecast.chances(self.gallery_size, np.array([self.rank]))[:, 0]

    @cached_property
    def _measured(self) -> FloatArray:
        return self.forecast.measured_chances(self.gallery_size, np.array([self.rank]))[:, 0]

    def _accepted(self, threshold: float) -> BoolArray:
        return np.asarray(self.forecast.trials.genuine >= np.float64(threshold))

    def _chances(self, threshold: float, standard_errors: float = 0) -> FloatArray:
        accepted = self._accepted(threshold)
        chance = self._within_rank * accepted
        if not standard_errors:
            return np.asarray(chance)
        measured = self._measured * accepted
        return self.forecast.shifted(self.gallery_size, chance, measured, standard_errors)


def _quantile(level: float) -> float:
    return float(ndtri((1 + level) / 2))


def _rows(trials: Trials, mask: BoolArray) -> Trials:
    return trials if mask.all() else trials[mask]


def _over_all_rows(values: FloatArray, takes_part: BoolArray) -> FloatArray:
    spread = np.zeros(len(takes_part))
    spread[takes_part] = values
    return spread


def _weights_of(takes_part: BoolArray, weights: AnyArray | None) -> FloatArray:
    """Those of the searches that take part, of which one at least must be above 0."""
    if weights is None:
        return np.ones(np.count_nonzero(takes_part))
    return np.asarray(weights, float)[takes_part]


def _sampling_interval(
    chances: FloatArray, measured: FloatArray, person: AnyArray, weights: FloatArray, level: float
) -> Bounds:
    """The error of a weighted mean of chances that comes from the choice of people.

    With unequal weights, it is the binomial interval at the effective number of people,
    (sum of their weights)^2 / (sum of their squared weights).
    """
    used = weights > 0
    if np.ptp(weights[used]) == 0:
        return _unweighted_interval(chances[used], measured[used], person[used], level)
    by_person = np.bincount(person, weights)
    people = by_person.sum() ** 2 / (by_person**2).sum()
    low, high = share_interval(np.average(chances, weights=weights), people, level)
    return float(low), float(high)


def _unweighted_interval(
    chances: FloatArray, measured: FloatArray, person: AnyArray, level: float
) -> Bounds:
    """At the size tested it is the measured interval, and new rivals never improve on that."""
    low, high = rate_interval(chances, person, level, seen=measured)
    if not np.array_equal(measured, measured.round()):
        return low, high
    counted_low, counted_high = Tally.of_attempts(measured > 0, person).bounds((1 - level) / 2)
    if np.array_equal(chances, measured):
        return counted_low, counted_high
    if chances.mean() > measured.mean():
        return low, max(high, counted_high)
    return min(low, counted_low), high
