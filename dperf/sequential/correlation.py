"""How decisions are correlated: equations 1 and 5 of Schuckers, Sheldon and Hartson."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from dperf._typing import FloatArray, IntArray
from dperf.sequential.methods.beta_binomial import log_likelihoods

LOG_ODDS = np.arange(-20.0, 21.0)


def fit_correlation(errors: IntArray, attempts: IntArray) -> tuple[float, float]:
    """The beta-binomial rate and rho, by maximum likelihood, from each unit's counts.

    rho is NaN if the counts cannot show it: no repeats, no errors or nothing else.
    """
    pooled = float(errors.sum() / attempts.sum())
    if attempts.max() == 1 or pooled in (0, 1):
        return pooled, math.nan
    width = attempts.max() + 1
    keys, counts = np.unique(attempts * width + errors, return_counts=True)

    def losses(rate: float, odds: FloatArray) -> FloatArray:
        return np.asarray(-counts @ log_likelihoods(keys % width, keys // width, rate, odds))

    def loss(logits: FloatArray) -> float:
        return float(losses(special.expit(logits[0]), np.exp(logits[1:]))[0])

    start = special.logit(pooled), LOG_ODDS[losses(pooled, np.exp(LOG_ODDS)).argmin()]
    options = {"xatol": 1e-7, "fatol": 1e-7, "initial_simplex": start + np.eye(3, 2) / 2}
    fit = optimize.minimize(
        loss, start, method="Nelder-Mead", bounds=[(-30, 30)] * 2, options=options
    )
    if losses(pooled, np.zeros(1))[0] <= fit.fun + 1e-6:
        return pooled, 0.0
    rate, correlation = special.expit(fit.x)
    return float(rate), float(correlation)


def effective_size(attempts: IntArray, correlation: float) -> float:
    """Independent attempts that give the pooled rate the same variance, under equation 1."""
    couples = float(attempts @ (attempts - 1.0))
    return float(attempts.sum()) ** 2 / (
        float(attempts.sum()) + (correlation * couples if couples else 0)
    )


class PairCorrelations(NamedTuple):
    """Each is between two decisions. It is NaN where the design has no such two."""

    eta: float  # the same ordered pair
    omega_1: float  # the same probe subject
    omega_2: float  # the same reference subject
    omega_3: float  # one's probe subject is the other's reference subject
    xi_1: float  # a pair and its reverse, at the same attempt
    xi_2: float  # a pair and its reverse, at different attempts
    effective_size: float  # independent attempts with the same variance; negatives count as zero


def pair_correlations(
    probe: IntArray, reference: IntArray, errors: IntArray, attempts: IntArray
) -> PairCorrelations:
    """Moment estimates from impostor rows, with people numbered from 0.

    Each is the mean product of residuals over the couples of decisions of its kind, divided by
    p (1 - p). A pair's attempts are numbered in row order. Counts hide those numbers, and then
    xi_1 and xi_2 are both their common mean.
    """
    total, people = float(attempts.sum()), int(max(probe.max(), reference.max())) + 1
    rate = errors.sum() / total
    if rate in (0, 1):
        return PairCorrelations(*[math.nan] * 7)
    unit, keys = pd.factorize(probe.astype(np.int64) * people + reference)
    sides = keys // people, keys % people
    reverse = pd.Index(keys).get_indexer(pd.Index(sides[1] * people + sides[0]))
    twin = _same_attempt_reversed(unit, reverse) if attempts.max() == 1 else None

    def sums(values: FloatArray, own_squares: float) -> FloatArray:
        by_pair = np.bincount(unit, values)
        as_probe, as_reference = (np.bincount(side, by_pair, people) for side in sides)
        same, both_ways = by_pair @ by_pair, by_pair @ np.append(by_pair, 0)[reverse]
        together = both_ways / 2 if twin is None else values @ np.append(values, 0)[twin]
        one_person = as_probe @ as_probe - same, as_reference @ as_reference - same
        crossed = 2 * (as_probe @ as_reference - both_ways)
        return np.array([same - own_squares, *one_person, crossed, together, both_ways - together])

    variance = rate * (1 - rate)
    products = sums(errors - rate * attempts, total * variance) / variance
    couples = sums(attempts.astype(float), total)
    found = np.divide(products, couples, out=np.full(6, np.nan), where=couples > 0)
    inflation = 1 + np.maximum(products[couples > 0], 0).sum() / total
    return PairCorrelations(*np.append(found, total / inflation).tolist())


def _same_attempt_reversed(unit: IntArray, reverse: IntArray) -> IntArray:
    """For each row, the row of the reverse pair with the same attempt number, or -1."""
    number = pd.Series(unit).groupby(unit).cumcount().to_numpy() * (len(reverse) + 1)
    return pd.Index(number + unit + 1).get_indexer(pd.Index(number + reverse[unit] + 1))
