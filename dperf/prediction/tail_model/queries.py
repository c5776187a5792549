"""Turns a fitted tail model into a result's fields: rates, open-set errors, the largest gallery."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from dperf._typing import BoolArray, FloatArray
from dperf.fields import interval_names
from dperf.prediction.method import UNLIMITED, Forecaster, Question
from dperf.prediction.tail_model.closed_set import Forecast
from dperf.prediction.tail_model.listing import as_listed
from dperf.prediction.tail_model.open_set import (
    FalseAlarmModel,
    FpirCurve,
    largest_gallery_from_unmated,
)
from dperf.scan.identification.summary import Trials

Fields = dict[str, FloatArray]
_RANKS_AT_ONCE = 64  # bounds the memory of an array over (searches, ranks)


@dataclass(frozen=True)
class Extras:
    """What is asked besides the rates.

    Attributes:
        level: The confidence level, or None for no intervals.
        targets: The FPIRs for which to find a threshold.
        thresholds: Those at which to give FPIR and FNIR. Distances arrive negated.
        min_rates: The rates for which to find the largest gallery.
    """

    level: float | None
    targets: list[float]
    thresholds: list[float]
    min_rates: list[float]


def answer(trials: Trials, *, forecaster: Forecaster, question: Question, extras: Extras) -> Fields:
    """Fields over (gallery size, rank or target or threshold), or over (minimum rate, rank)."""
    forecast = forecaster(trials.mated, question.rng())
    sizes = question.gallery_sizes.tolist()
    fields = _stacked([_rates(forecast, size, question, extras.level) for size in sizes])

    def largest_galleries(min_rate: float) -> Fields:
        return _stacked(
            [_largest_gallery(forecast, min_rate, rank, extras.level) for rank in question.ranks]
        )

    fields |= _stacked([largest_galleries(min_rate) for min_rate in extras.min_rates])
    if extras.targets or extras.thresholds:
        curves = zip(sizes, _fpir_curves(trials, question), strict=True)
        fields |= _stacked([_open_set(forecast, curve, size, extras) for size, curve in curves])
    return fields


def _rates(forecast: Forecast, size: int, question: Question, level: float | None) -> Fields:
    """The rate at each rank, in one gallery."""
    estimates = []
    for first in range(0, len(question.ranks), _RANKS_AT_ONCE):
        ranks = question.ranks[first : first + _RANKS_AT_ONCE]
        for rank, chance in zip(ranks, forecast.chances(size, ranks).T, strict=True):
            bounds = forecast.interval(size, rank, chance, level) if level else ()
            estimates.append((chance.mean(), *bounds))
    return _with_bounds("rate", np.transpose(estimates))


def _largest_gallery(forecast: Forecast, min_rate: float, rank: int, level: float | None) -> Fields:
    """The largest gallery whose rate is high enough, and the same for each bound of the rate."""

    @cache
    def rate_and_bounds(size: int) -> tuple[float, ...]:
        chance = forecast.chances(size, np.array([rank]))[:, 0]
        bounds = forecast.interval(size, rank, chance, level) if level else ()
        return float(chance.mean()), *bounds

    def bisect(curve: int) -> int:
        """It gives 1 if a gallery of 2 is too large already."""
        fits = 1
        too_large = UNLIMITED + 1
        while too_large - fits > 1:
            if too_large > 4 * fits:
                middle = round((fits * too_large) ** 0.5)
            else:
                middle = (fits + too_large) // 2
            if rate_and_bounds(middle)[curve] >= min_rate:
                fits = middle
            else:
                too_large = middle
        return fits

    curves = range(3 if level else 1)
    return _with_bounds("largest_gallery", [bisect(curve) for curve in curves])


def _fpir_curves(trials: Trials, question: Question) -> Iterator[FpirCurve]:
    """One curve for each gallery size. Each set of searches is fitted only if a size needs it."""
    unmated = np.isnan(trials.genuine)
    genuine = as_listed(trials).genuine[~unmated]
    unmated_up_to = largest_gallery_from_unmated(trials)

    @cache
    def model(*, all_searches: bool) -> FalseAlarmModel:
        searches = trials if all_searches else trials[unmated]
        return FalseAlarmModel.fit(searches, genuine, question.rng())

    for size in question.gallery_sizes.tolist():
        rivals = size if unmated.any() else size - 1  # or the gallery with the mate taken out
        yield model(all_searches=size > unmated_up_to).curve(rivals)


def _open_set(forecast: Forecast, curve: FpirCurve, size: int, extras: Extras) -> Fields:
    """FPIR and FNIR in one gallery, at each target and at each given threshold."""
    level = extras.level
    ranked_first = forecast.chances(size, np.ones(1, np.int64))[:, 0]

    def accepted(threshold: float) -> BoolArray:
        return np.asarray(forecast.trials.genuine >= np.float64(threshold))

    def hit_rate(threshold: float) -> float:
        return float(np.mean(ranked_first * accepted(threshold)))

    def fpir(threshold: float) -> list[float]:
        curve.require_enough_impostors(threshold)
        bounds = curve.interval(threshold, level) if level else ()
        return [curve.fpir(threshold), *bounds]

    def fnir(threshold: float, *, lenient: float, strict: float) -> list[float]:
        """Its interval also covers the thresholds from `lenient` to `strict`."""
        rate = hit_rate(threshold)
        if not level:
            return [1 - rate]
        low, high = forecast.interval(size, 1, ranked_first, level, accepted(threshold))
        above = np.hypot(high - rate, hit_rate(lenient) - rate)
        below = np.hypot(rate - low, rate - hit_rate(strict))
        return [1 - rate, max(0.0, 1 - rate - above), min(1.0, 1 - rate + below)]

    def at_target(target: float) -> Fields:
        quantile = float(ndtri((1 + level) / 2)) if level else 0.0
        find_threshold = cache(partial(curve.threshold, target))
        threshold = find_threshold(0.0)
        lenient = find_threshold(-quantile)
        strict = find_threshold(quantile)
        if level and not curve.new_hazard.any():  # no model is needed, so the doubt is the test's
            lenient, strict = curve.measured_threshold_range(target, level)
        return {
            "threshold": np.array(threshold),
            **_with_bounds("fpir", fpir(threshold)),
            **_with_bounds("fnir", fnir(threshold, lenient=lenient, strict=strict)),
        }

    def at_threshold(threshold: float) -> Fields:
        return {
            **_with_bounds("given_fpir", fpir(threshold)),
            **_with_bounds("given_fnir", fnir(threshold, lenient=threshold, strict=threshold)),
        }

    at_thresholds = _stacked([at_threshold(threshold) for threshold in extras.thresholds])
    at_targets = _stacked([at_target(target) for target in extras.targets])
    return at_targets | at_thresholds


def _with_bounds(name: str, values: ArrayLike) -> Fields:
    """A field from the first of `values`, and its two bounds if they follow."""
    return dict(zip((name, *interval_names(name)), np.asarray(values), strict=False))


def _stacked(rows: Sequence[Fields]) -> Fields:
    """The fields of all rows, over a new first dimension."""
    if not rows:
        return {}
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
