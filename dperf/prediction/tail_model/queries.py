"""All that a model of each search can answer: rates, open-set errors and the largest gallery."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.special import ndtri

from dperf._typing import BoolArray, FloatArray
from dperf.prediction.method import UNLIMITED, Forecaster, Question
from dperf.prediction.tail_model.closed_set import Forecast
from dperf.prediction.tail_model.open_set import AlarmCurve, FalseAlarms, unmated_reach
from dperf.scan.identification.summary import Trials

Fields = dict[str, FloatArray]
_RANKS_AT_ONCE = 64


@dataclass(frozen=True)
class Extras:
    """What is asked besides the rates. Thresholds are as scans see scores."""

    level: float | None
    targets: list[float]
    thresholds: list[float]
    min_rates: list[float]


def answer(trials: Trials, *, forecaster: Forecaster, question: Question, extras: Extras) -> Fields:
    """Fields over (gallery size, rank, target or threshold), or over (wanted rate, rank)."""
    forecast = forecaster(trials.mated, question.rng())
    rates = [_rates(forecast, int(size), question, extras.level) for size in question.gallery_sizes]
    fields = _stacked(rates)
    if extras.min_rates:
        fields |= _stacked(
            [
                _stacked(
                    [_largest(forecast, wanted, rank, extras.level) for rank in question.ranks]
                )
                for wanted in extras.min_rates
            ]
        )
    if extras.targets or extras.thresholds:
        sizes, curves = question.gallery_sizes.tolist(), _alarm_curves(trials, question)
        fields |= _stacked(list(map(partial(_open_set, forecast, extras), sizes, curves)))
    return fields


def _alarm_curves(trials: Trials, question: Question) -> Iterator[AlarmCurve]:
    unmated, alone_up_to = np.isnan(trials.genuine), unmated_reach(trials)

    @cache
    def model(*, of_all: bool) -> FalseAlarms:
        searches = trials if of_all else trials[unmated]
        return FalseAlarms.fit(searches, trials.genuine[~unmated], question.rng())

    for size in question.gallery_sizes.tolist():
        yield model(of_all=size > alone_up_to).at_size(size if unmated.any() else size - 1)


def _stacked(rows: list[Fields]) -> Fields:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]} if rows else {}


def _bounded(name: str, values: object) -> Fields:
    """A field, and its bounds if `values` holds them."""
    names = (name, "low", "high") if name == "rate" else (name, f"{name}_low", f"{name}_high")
    return dict(zip(names, np.asarray(values), strict=False))


def _rates(forecast: Forecast, size: int, question: Question, level: float | None) -> Fields:
    found = []
    for first in range(0, len(question.ranks), _RANKS_AT_ONCE):
        ranks = question.ranks[first : first + _RANKS_AT_ONCE]
        for rank, chance in zip(ranks, forecast.chances(size, ranks).T, strict=True):
            bounds = forecast.interval(size, rank, chance, level) if level else ()
            found.append((chance.mean(), *bounds))
    return _bounded("rate", np.transpose(found))


def _largest(forecast: Forecast, wanted: float, rank: int, level: float | None) -> Fields:
    """The largest gallery whose rate is as wanted, and those at which its bounds are."""

    @cache
    def rates(size: int) -> tuple[float, ...]:
        chance = forecast.chances(size, np.array([rank]))[:, 0]
        bounds = forecast.interval(size, rank, chance, level) if level else ()
        return float(chance.mean()), *bounds

    def last(which: int) -> int:
        """By bisection; 1 if a gallery of 2 is too large already."""
        low, high = 1, UNLIMITED + 1
        while high - low > 1:
            middle = round((low * high) ** 0.5) if high > 4 * low else (low + high) // 2
            low, high = (middle, high) if rates(middle)[which] >= wanted else (low, middle)
        return low

    sizes = [last(which) for which in range(3 if level else 1)]
    return _bounded("largest_gallery", sizes)


def _open_set(forecast: Forecast, extras: Extras, size: int, curve: AlarmCurve) -> Fields:
    right, level = forecast.chances(size, np.ones(1, np.int64))[:, 0], extras.level

    def accepted(threshold: float) -> BoolArray:
        return np.asarray(forecast.trials.genuine >= np.float64(threshold))

    def found(threshold: float) -> float:
        return float(np.mean(right * accepted(threshold)))

    def errors(threshold: float, lenient: float, strict: float) -> Fields:
        curve.require_known(threshold)
        rate = found(threshold)
        fpir, fnir = [curve.fpir(threshold)], [1 - rate]
        if level:
            low, high = forecast.interval(size, 1, right, level, accepted(threshold))
            above = np.hypot(high - rate, found(lenient) - rate)
            below = np.hypot(rate - low, rate - found(strict))
            fnir += [max(0.0, 1 - rate - above), min(1.0, 1 - rate + below)]
            fpir += curve.interval(threshold, level)
        return _bounded("fpir", fpir) | _bounded("fnir", fnir)

    def for_target(target: float) -> Fields:
        """FNIR's interval covers the doubt about the threshold too."""
        doubt = float(ndtri((1 + level) / 2)) if level else 0.0
        search = cache(partial(curve.threshold, target))
        threshold = search(0.0)
        return {
            "threshold": np.array(threshold),
            **errors(threshold, search(-doubt), search(doubt)),
        }

    given = _stacked([errors(each, each, each) for each in extras.thresholds])
    return _stacked([for_target(target) for target in extras.targets]) | {
        f"given_{name}": values for name, values in given.items()
    }
