"""Fits the width of the intervals, so that they cover 95% of the true values."""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import ndtri

from dperf.measure.intervals import share_interval
from dperf.prediction.tail_model.closed_set import (
    Extrapolation,
    combine_rate_bounds,
    extrapolation_bounds,
)
from dperf.prediction.tail_model.open_set import AlarmOutputs, combine_fpir_bounds
from training.identities import Array
from training.losses import predicted_fpir, typical_error
from training.networks import Batch

LEVEL = 0.95
QUANTILE = float(ndtri((1 + LEVEL) / 2))


def fit_rate_error(batch: Batch, rate: Array, difficulty: Array) -> dict[str, float]:
    """The coefficients of `extrapolation_bounds` that minimise the interval score.

    That score is the width, plus a penalty times the distance by which the truth lies outside.
    The penalty is raised until few enough intervals miss.
    """
    rate = np.array(rate, float).clip(0, 1)
    true = batch["population_rate"]
    scale = np.array(typical_error(batch))
    sampling = share_interval(rate, batch["people"], LEVEL)
    cases = Extrapolation(
        measured_rate=batch["measured_rate"],
        predicted_rate=rate,
        log_ratio=np.log1p(batch["new_per_tested"]),
        people=batch["people"],
        rivals=batch["rivals"],
        difficulty=difficulty,
    )
    start = {
        "intercept": -3.0,
        "extrapolation": 1.0,
        "past_pool": 0.0,
        "loss": -0.2,
        "people": -0.2,
        "rivals": 0.0,
        "difficulty": 0.5 if np.any(difficulty) else 0.0,
    }

    def bounds(values: Array) -> tuple[Array, Array]:
        model = extrapolation_bounds(cases, dict(zip(start, values, strict=True)), QUANTILE)
        return combine_rate_bounds(rate, sampling, model)

    def interval_score(values: Array, penalty: float) -> float:
        low, high = bounds(values)
        outside = (low - true).clip(min=0) + (true - high).clip(min=0)
        return np.mean((high - low + penalty * np.minimum(outside, 3 * scale)) / scale)

    values = np.array(list(start.values()))
    for penalty in 25 * 1.15 ** np.arange(24):
        simplex = values + 0.2 * np.eye(len(values) + 1, len(values), -1)
        options = {"maxfev": 500, "initial_simplex": simplex}
        values = minimize(interval_score, values, (penalty,), "Nelder-Mead", options=options).x
        low, high = bounds(values)
        missed = np.mean((true < low) | (true > high))
        if missed <= 1 - LEVEL:
            break
    print(
        f"rates: mean absolute error {np.abs(rate - batch['true_rate']).mean():.4f}, "
        f"intervals miss {missed:.3f}, half-width {np.mean(high - low) / 2:.4f}"
    )
    return dict(zip(start, values.round(3).tolist(), strict=True))


def fit_false_alarm_error(batch: Batch, outputs: AlarmOutputs) -> float:
    """The factor on the networks' standard error at which FPIR's intervals cover as they should.

    It is at least 1. The allowance for the choice of people is generous at a low FPIR, but does not
    widen a threshold's interval, or that of a count of false hits.
    """
    true = batch["true_fpir"]
    usable = (true > 1e-3) & (true < 0.9)
    standard_error = np.exp(outputs.log_error) * batch["reach"]

    def fpir(log_factor: Array) -> Array:
        return np.array(predicted_fpir(batch, outputs, log_factor), float)

    predicted = fpir(0.0)
    sampling = share_interval(predicted, batch["people"][:, None], LEVEL)

    def excess_misses(factor: float) -> float:
        margin = QUANTILE * factor * standard_error
        low, high = combine_fpir_bounds(predicted, sampling, (fpir(-margin), fpir(margin)))
        return np.mean((true < low) | (true > high), where=usable) - (1 - LEVEL)

    error = np.abs(np.log(predicted[usable] / true[usable])).mean()
    print(f"FPIR: mean |ln ratio| {error:.3f}, intervals miss {excess_misses(1) + 1 - LEVEL:.3f}")
    if excess_misses(1) <= 0:
        return 1.0
    return round(brentq(excess_misses, 1, 100, xtol=1e-3), 2)
