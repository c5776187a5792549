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
from dperf.prediction.tail_model.open_set import combine_fpir_bounds
from training.identities import Array
from training.losses import alarm_hazards, typical_error
from training.networks import Batch

LEVEL = 0.95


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

    quantile = float(ndtri((1 + LEVEL) / 2))

    def bounds(values: Array) -> tuple[Array, Array]:
        model = extrapolation_bounds(cases, dict(zip(start, values, strict=True)), quantile)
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


def fit_false_alarm_error(
    batch: Batch, shift: Array, log_shape: Array, skew: Array, log_error: Array
) -> float:
    """The factor on the networks' standard error at which FPIR's intervals cover as they should."""
    usable = (batch["true_fpir"] > 1e-3) & (batch["true_fpir"] < 0.9)

    def where_usable(values: Array) -> Array:
        return np.broadcast_to(values, usable.shape)[usable].astype(float)

    tested, new = map(where_usable, alarm_hazards(batch, shift, log_shape, skew))
    standard_error = where_usable(np.exp(log_error)[..., None])
    true = where_usable(batch["true_fpir"])

    def fpir(log_factor: Array) -> Array:
        return -np.expm1(-tested - new * np.exp(log_factor))

    predicted = fpir(0)
    sampling = share_interval(predicted, where_usable(batch["people"][:, None]), LEVEL)

    def excess_misses(factor: float) -> float:
        margin = ndtri((1 + LEVEL) / 2) * factor * standard_error
        low, high = combine_fpir_bounds(predicted, sampling, (fpir(-margin), fpir(margin)))
        return np.mean((true < low) | (true > high)) - (1 - LEVEL)

    print(f"FPIR: mean |ln ratio| {np.abs(np.log(predicted / true)).mean():.3f}")
    return round(brentq(excess_misses, 0.1, 5, xtol=1e-4), 2)
