"""How decisions are correlated: equations 1 and 5 of Schuckers, Sheldon and Hartson."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from dperf._typing import FloatArray, IntArray
from dperf.sequential.methods.beta_binomial import log_likelihoods
from dperf.sequential.units import Pairs

STARTING_LOGITS = np.arange(-20.0, 21.0)  # of rho
MAX_LOGIT = 30


class BetaBinomialFit(NamedTuple):
    rate: float
    correlation: float


def fit_beta_binomial(errors: IntArray, attempts: IntArray) -> BetaBinomialFit:
    """The rate and the correlation rho, by maximum likelihood, from each unit's counts.

    rho is NaN if the counts cannot show it: no unit has two attempts, or all attempts went alike.
    """
    pooled_rate = float(errors.sum() / attempts.sum())
    if attempts.max() == 1 or pooled_rate in (0, 1):
        return BetaBinomialFit(pooled_rate, math.nan)

    radix = attempts.max() + 1
    keys, frequencies = np.unique(attempts * radix + errors, return_counts=True)
    distinct_attempts, distinct_errors = np.divmod(keys, radix)

    def losses(rate: float, odds: FloatArray) -> FloatArray:
        """The negative log likelihood at each of the odds rho / (1 - rho)."""
        each = log_likelihoods(distinct_errors, distinct_attempts, rate, odds)
        return np.asarray(-frequencies @ each)

    def loss(logits: FloatArray) -> float:
        return float(losses(special.expit(logits[0]), np.exp(logits[1:]))[0])

    best_start = losses(pooled_rate, np.exp(STARTING_LOGITS)).argmin()
    start = np.array([special.logit(pooled_rate), STARTING_LOGITS[best_start]])
    fit = optimize.minimize(
        loss,
        start,
        method="Nelder-Mead",
        bounds=[(-MAX_LOGIT, MAX_LOGIT)] * 2,
        options={"xatol": 1e-7, "fatol": 1e-7, "initial_simplex": start + np.eye(3, 2) / 2},
    )
    # rho = 0 is common, and no logit reaches it.
    binomial_loss = losses(pooled_rate, np.zeros(1))[0]
    if binomial_loss <= fit.fun + 1e-6:
        return BetaBinomialFit(pooled_rate, 0.0)
    rate, correlation = special.expit(fit.x)
    return BetaBinomialFit(float(rate), float(correlation))


def effective_size(attempts: IntArray, correlation: float) -> float:
    """The independent attempts that give the pooled rate the same variance, under equation 1.

    With m attempts by each unit and M in all, that is M^2 / (M + rho sum(m (m - 1))).
    """
    total = float(attempts.sum())
    couples = float(attempts @ (attempts - 1.0))
    covariance = correlation * couples if couples else 0  # without couples, rho is NaN
    return total**2 / (total + covariance)


class PairCorrelations(NamedTuple):
    """The correlations of equation 5, between two decisions. NaN where a log has no such two."""

    eta: float = math.nan  # the same ordered pair
    omega_1: float = math.nan  # the same probe subject
    omega_2: float = math.nan  # the same reference subject
    omega_3: float = math.nan  # one's probe subject is the other's reference subject
    xi_1: float = math.nan  # a pair and its reverse, at the same attempt
    xi_2: float = math.nan  # a pair and its reverse, at different attempts
    effective_size: float = math.nan  # independent attempts with the same variance


def pair_correlations(pairs: Pairs, errors: IntArray, attempts: IntArray) -> PairCorrelations:
    """Moment estimates from the rows of an FMR log.

    Each is the mean of (y - p) (y' - p) / (p (1 - p)) over the couples of decisions y and y' of its
    kind, where p is the error rate. A pair's attempts are numbered in row order. Counts hide those
    numbers, and then xi_1 and xi_2 are both their common mean. In the effective size, a negative
    correlation counts as zero.
    """
    total = float(attempts.sum())
    rate = errors.sum() / total
    if rate in (0, 1):
        return PairCorrelations()
    variance = rate * (1 - rate)

    layout = _PairLayout(pairs, attempts_are_numbered=attempts.max() == 1)
    residuals = errors - rate * attempts
    products = layout.sum_of_products(residuals, own_squares=total * variance) / variance
    couples = layout.sum_of_products(attempts.astype(float), own_squares=total)

    correlations = np.divide(
        products, couples, out=np.full_like(products, np.nan), where=couples > 0
    )
    design_effect = 1 + np.maximum(products[couples > 0], 0).sum() / total
    return PairCorrelations(*correlations.tolist())._replace(
        effective_size=float(total / design_effect)
    )


class _PairLayout:
    """Who was compared with whom, to sum over couples of decisions without listing them."""

    def __init__(self, pairs: Pairs, *, attempts_are_numbered: bool) -> None:
        self.people = pairs.people
        row_keys = pairs.probe.astype(np.int64) * self.people + pairs.reference
        self.pair_of_row, keys = pd.factorize(row_keys)
        self.probe, self.reference = np.divmod(keys, self.people)
        reversed_keys = self.reference * self.people + self.probe
        self.reversed_pair = _positions(reversed_keys, among=keys)
        self.reversed_row = self._reversed_rows() if attempts_are_numbered else None

    def _reversed_rows(self) -> IntArray:
        """For each row, the row of the reversed pair with the same attempt number, or -1."""
        attempt = pd.Series(self.pair_of_row).groupby(self.pair_of_row).cumcount().to_numpy()
        offset = attempt * (len(self.reversed_pair) + 1) + 1  # leaves room for a pair of -1
        wanted = offset + self.reversed_pair[self.pair_of_row]
        return _positions(wanted, among=offset + self.pair_of_row)

    def sum_of_products(self, values: FloatArray, own_squares: float) -> FloatArray:
        """For each of the six correlations, the sum of y y' over its ordered couples of decisions.

        Args:
            values: The sum of y over each row's decisions.
            own_squares: The sum of y^2 over all decisions, since none is coupled with itself.
        """
        by_pair = np.asarray(np.bincount(self.pair_of_row, values), dtype=float)
        by_probe = np.bincount(self.probe, by_pair, self.people)
        by_reference = np.bincount(self.reference, by_pair, self.people)
        same_pair = by_pair @ by_pair
        reversed_pair = by_pair @ _take_or_zero(by_pair, self.reversed_pair)
        if self.reversed_row is None:
            reversed_same_attempt = reversed_pair / 2
        else:
            reversed_same_attempt = values @ _take_or_zero(values, self.reversed_row)
        return np.array(
            [
                same_pair - own_squares,  # eta
                by_probe @ by_probe - same_pair,  # omega_1
                by_reference @ by_reference - same_pair,  # omega_2
                2 * (by_probe @ by_reference - reversed_pair),  # omega_3
                reversed_same_attempt,  # xi_1
                reversed_pair - reversed_same_attempt,  # xi_2
            ]
        )


def _positions(keys: IntArray, *, among: IntArray) -> IntArray:
    """Where each key is among some distinct keys, or -1."""
    return pd.Index(among).get_indexer(pd.Index(keys))


def _take_or_zero(values: FloatArray, positions: IntArray) -> FloatArray:
    """The values at these positions, and zero where the position is -1."""
    return np.append(values, 0)[positions]
