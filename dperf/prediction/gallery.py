"""Predicted errors in a gallery of one size, as means over the model's searches.

Scores and thresholds are as the scan gives them: larger is better, and distances are negated.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import gammaincinv, ndtri

from dperf._typing import AnyArray, BoolArray, FloatArray
from dperf.errors import DperfError
from dperf.measure.intervals import Bounds
from dperf.prediction.tail_model.closed_set import combine_rate_bounds
from dperf.prediction.tail_model.searches import Alarms, Hits, SearchModel
from dperf.scan.identification.summary import LISTED_IMPOSTORS, Trials

# A value, and then its lower and upper bounds if there is a confidence level.
Estimate = tuple[float, ...]
# Gives each search's weight, from the mask of the searches that take part in a rate.
Weighting = Callable[[BoolArray], FloatArray]

HEADLINE_FPIR = 0.01  # where a threshold is needed and none was asked for
_CURVE_GENUINE_POINTS = 20
_CURVE_IMPOSTOR_POINTS = 8


@dataclass(frozen=True)
class PredictedGallery:
    """The answers for one gallery size.

    Attributes:
        model: Of each search.
        size: The people enrolled, the mate included.
        level: The confidence level, or None for no intervals.
        weighting: That of the customer's population. By default all searches count alike.
    """

    model: SearchModel
    size: int
    level: float | None
    weighting: Weighting | None = None
    _hits_by_rank: dict[int, Hits] = field(default_factory=dict)

    @cached_property
    def alarms(self) -> Alarms:
        return self.model.alarms(self.size)

    def hits(self, rank: int = 1) -> Hits:
        """Each mated search's chance of finding its mate within the rank."""
        if rank not in self._hits_by_rank:
            self._hits_by_rank[rank] = self.model.hits(self.size, rank)
        return self._hits_by_rank[rank]

    def threshold(self, target: float) -> float:
        """The most lenient one that keeps a target FPIR."""
        return self.alarms.threshold(target, weights=self._alarm_weights)

    def threshold_range(self, target: float, threshold: float) -> Bounds | None:
        """Where the target's true threshold may lie, given the one that was found for it."""
        if self.level is None:
            return None
        weights = self._alarm_weights
        return self.alarms.threshold_range(target, threshold, self.level, weights=weights)

    def fpir(self, threshold: float, group: BoolArray | None = None) -> Estimate:
        """The share of searches without a mate that return somebody, of all or of a group."""
        self.alarms.require_enough_impostors(threshold)
        if group is not None and not group[self.alarms.takes_part].any():
            return self.unknown
        weights = self._alarm_weights if group is None else group
        fpir = self.alarms.fpir(threshold, weights=weights)
        if self.level is None:
            return (fpir,)
        return fpir, *self.alarms.interval(threshold, self.level, weights=weights)

    def group_fpir(
        self, threshold: float, threshold_range: Bounds | None, group: BoolArray
    ) -> Estimate:
        """A group's FPIR. In a gallery that was tested, its bounds are the measured ones.

        Those cover the doubt about the threshold. In a larger gallery that doubt is mostly the
        model's error, which the bounds hold already.
        """
        fpir, *bounds = self.fpir(threshold, group)
        is_measured = self.alarms.is_measured and self.weighting is None
        if threshold_range is None or not is_measured or np.isnan(fpir):
            return fpir, *bounds
        most, least = (self.alarms.fpir(end, weights=group) for end in threshold_range)
        low, high = combine_rate_bounds(fpir, (bounds[0], bounds[1]), (least, most))
        return fpir, max(0.0, float(low)), min(1.0, float(high))

    def fnir(
        self,
        threshold: float,
        threshold_range: Bounds | None = None,
        *,
        rank: int = 1,
        group: BoolArray | None = None,
    ) -> Estimate:
        """The share of mates that are below the threshold or outside the rank."""
        hits = self.hits(rank)
        if group is not None and not group[hits.takes_part].any():
            return self.unknown
        weights = self._hit_weights if group is None else group
        fnir = hits.fnir(threshold, weights=weights)
        if self.level is None:
            return (fnir,)
        bounds = hits.interval(
            threshold, self.level, weights=weights, threshold_range=threshold_range
        )
        return fnir, *bounds

    def selectivity(self, threshold: float) -> Estimate:
        """The mean number of rivals that a search returns. NaN if the scan kept too few."""
        takes_part = self.alarms.takes_part
        if hides_rivals(self.alarms.curve.trials, threshold):
            return self.unknown
        weights = None if self._alarm_weights is None else self._alarm_weights[takes_part]

        def rivals(standard_errors: float) -> FloatArray:
            return self.alarms.rivals_past(threshold, standard_errors)[takes_part]

        return mean_count(rivals, self.model.trials.person[takes_part], self.level, weights)

    def curve(self, thresholds: FloatArray) -> tuple[FloatArray, FloatArray]:
        """FPIR and the rank-1 FNIR at each threshold, without intervals."""
        is_smaller_than_tested = self.size <= self.model.trials.rivals.max()
        fpir = np.full(len(thresholds), np.nan)
        for point, threshold in enumerate(thresholds):
            try:
                if is_smaller_than_tested:
                    self.alarms.require_enough_impostors(threshold)
            except DperfError:
                continue
            fpir[point] = self.alarms.fpir(threshold, weights=self._alarm_weights)
        fnir = [self.hits().fnir(each, weights=self._hit_weights) for each in thresholds]
        return fpir, np.array(fnir)

    @property
    def unknown(self) -> Estimate:
        """The answer where the test has none."""
        return (np.nan,) if self.level is None else (np.nan, np.nan, np.nan)

    @cached_property
    def _alarm_weights(self) -> FloatArray | None:
        return self.weighting(self.alarms.takes_part) if self.weighting else None

    @cached_property
    def _hit_weights(self) -> FloatArray | None:
        return self.weighting(self.hits().takes_part) if self.weighting else None


def curve_thresholds(trials: Trials) -> FloatArray:
    """A few tested scores that span the curve of FNIR against FPIR, in ascending order.

    They are the lowest genuine scores and the highest impostor scores, at counts that are evenly
    spaced on a log scale. No threshold has to be solved for, so the curve costs little.
    """

    def log_spaced(scores: FloatArray, points: int) -> FloatArray:
        if not len(scores):
            return scores
        counts = np.geomspace(1, len(scores), points).round().astype(int)
        return np.asarray(scores[counts - 1])

    found = trials.genuine[(trials.beaten_by == 0) & (trials.genuine > -np.inf)]
    best_impostors = trials.top[:, 0][trials.top[:, 0] > -np.inf]
    lowest_genuine = log_spaced(np.sort(found), _CURVE_GENUINE_POINTS)
    highest_impostors = log_spaced(np.sort(best_impostors)[::-1], _CURVE_IMPOSTOR_POINTS)
    return np.asarray(np.union1d(lowest_genuine, highest_impostors), float)


def hides_rivals(trials: Trials, threshold: float) -> bool:
    """Whether some search may have rivals at or above the threshold that the scan did not keep."""
    always_kept = min(LISTED_IMPOSTORS, trials.top.shape[1])
    crowded = trials[trials.top[:, always_kept - 1] >= np.float64(threshold)]
    kept = (crowded.top > -np.inf).sum(axis=1)
    reaching = (crowded.top >= np.float64(threshold)).sum(axis=1)
    return bool(((reaching == kept) & (kept < crowded.rivals - crowded.failed)).any())


def at_least(fpir: Estimate, selectivity: Estimate) -> Estimate:
    """A false alarm returns one rival or more, so FPIR's bounds are the least of selectivity's."""
    return tuple(np.maximum(fpir, selectivity).tolist())


def two_sided_quantile(level: float) -> float:
    """The standard errors on each side of an interval, such as 1.96."""
    return float(ndtri((1 + level) / 2))


def mean_count(
    counts: Callable[[float], FloatArray],
    person: AnyArray,
    level: float | None,
    weights: FloatArray | None = None,
) -> Estimate:
    """The mean of a predicted count of each search, such as its false candidates.

    The errors from the choice of people and from extrapolating add in quadrature. Below the mean
    that is on a log scale, to stay above 0.

    Args:
        counts: Gives the counts if the model is off by so many standard errors.
        person: The code of each search's person.
        level: The confidence level, or None for no interval.
        weights: Of the searches.
    """
    expected = counts(0)
    mean = float(np.average(expected, weights=weights))
    if level is None:
        return (mean,)
    quantile = two_sided_quantile(level)
    model = [float(np.average(counts(z), weights=weights)) for z in (-quantile, quantile)]
    sampling = count_interval(expected, person, level, weights)
    high = mean + float(np.hypot(sampling[1] - mean, model[1] - mean))
    if not (sampling[0] and model[0]):
        return mean, 0.0, high
    log_below = np.hypot(np.log(mean / sampling[0]), np.log(mean / model[0]))
    return mean, mean * float(np.exp(-log_below)), high


def count_interval(
    counts: FloatArray, person: AnyArray, level: float, weights: FloatArray | None = None
) -> Bounds:
    """The error of a mean count that comes from the choice of people.

    It is a gamma interval (after Fay and Feuer, 1997). With the mean m and its variance v over
    people, the scale is s = v / m, and at least that of one Poisson count for each person:

        low = s Gamma(m / s) and high = s Gamma(m / s + 1), at the two quantiles.
    """
    shares = np.ones(len(counts)) if weights is None else weights
    shares = shares / shares.sum()
    mean = float((shares * counts).sum())
    scale = float((np.bincount(person, shares) ** 2).sum())
    if mean > 0:
        variance = (np.bincount(person, shares * (counts - mean)) ** 2).sum()
        scale = max(scale, float(variance / mean))
    risk = (1 - level) / 2
    low = scale * gammaincinv(mean / scale, risk) if mean > 0 else 0.0
    high = scale * gammaincinv(mean / scale + 1, 1 - risk)
    return min(float(low), mean), float(high)
