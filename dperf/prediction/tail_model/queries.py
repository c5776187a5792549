"""Turns a fitted tail model into a result's fields: rates, open-set errors, the largest gallery."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import FloatArray
from dperf.fields import interval_names
from dperf.measure.intervals import Bounds
from dperf.prediction.method import UNLIMITED, Forecaster, Question
from dperf.prediction.tail_model.closed_set import Forecast
from dperf.prediction.tail_model.searches import SearchModel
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
        twin_share: As in `SearchModel.fit`.
    """

    level: float | None
    targets: list[float]
    thresholds: list[float]
    min_rates: list[float]
    twin_share: float | None = None


def answer(trials: Trials, *, forecaster: Forecaster, question: Question, extras: Extras) -> Fields:
    """Fields over (gallery size, rank or target or threshold), or over (minimum rate, rank)."""
    model = SearchModel.fit(trials, forecaster, question.rng(), twin_share=extras.twin_share)
    forecast = model.forecast
    sizes = question.gallery_sizes.tolist()
    fields = _stacked([_rates(forecast, size, question, extras.level) for size in sizes])

    def largest_galleries(min_rate: float) -> Fields:
        return _stacked(
            [_largest_gallery(forecast, min_rate, rank, extras.level) for rank in question.ranks]
        )

    fields |= _stacked([largest_galleries(min_rate) for min_rate in extras.min_rates])
    if extras.targets or extras.thresholds:
        fields |= _stacked([_open_set(model, size, extras) for size in sizes])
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


def _open_set(model: SearchModel, size: int, extras: Extras) -> Fields:
    """FPIR and FNIR in one gallery, at each target and at each given threshold."""
    level = extras.level
    alarms = model.alarms(size)
    hits = model.hits(size)

    def fpir(threshold: float) -> list[float]:
        alarms.require_enough_impostors(threshold)
        bounds = alarms.interval(threshold, level) if level else ()
        return [alarms.fpir(threshold), *bounds]

    def fnir(threshold: float, doubt: Bounds | None = None) -> list[float]:
        bounds = hits.interval(threshold, level, threshold_range=doubt) if level else ()
        return [hits.fnir(threshold), *bounds]

    def at_target(target: float) -> Fields:
        threshold = alarms.threshold(target)
        doubt = alarms.threshold_range(target, threshold, level) if level else None
        return {
            "threshold": np.array(threshold),
            **_with_bounds("fpir", fpir(threshold)),
            **_with_bounds("fnir", fnir(threshold, doubt)),
        }

    def at_threshold(threshold: float) -> Fields:
        return {
            **_with_bounds("given_fpir", fpir(threshold)),
            **_with_bounds("given_fnir", fnir(threshold)),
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
