"""Methods that extend the measured curve of identification rate against gallery size.

The rate in any gallery up to the tested size follows exactly from the rank of each mate. These
methods fit a curve to those rates, and look at no scores. For a gallery of G:

- "log-linear": miss rate = a + b ln G.
- "power-law": miss rate = a G^b.
- "classex": a mixture of curves, after Zheng, Achanta and Benjamini (2018).
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtr

from dperf._typing import FloatArray, IntArray
from dperf.measure.ranks import rank_probability
from dperf.prediction.method import Method, Question
from dperf.prediction.published.binomial import binomial_chance
from dperf.scan.identification.summary import Trials

# (trials, tested size, larger sizes, question) -> rates over (larger sizes, ranks)
Extrapolator = Callable[[Trials, int, IntArray, Question], FloatArray]


def _curve_rates(trials: Trials, question: Question, *, extrapolate: Extrapolator) -> FloatArray:
    """Exact rates up to the tested size, and past it a fit that never rises above the last."""
    sizes = question.gallery_sizes
    tested_size = int(trials.rivals.min()) + 1
    # A failed mate is a miss in any gallery, so the curve is fitted to the others.
    scored = trials.without_top()[trials.genuine > -np.inf]
    hits = _expected_hits(
        scored.rivals, scored.beaten_by, sizes.clip(max=tested_size), question.ranks
    )
    larger = sizes > tested_size
    if larger.any() and len(scored):
        fitted_hits = extrapolate(scored, tested_size, sizes[larger], question) * len(scored)
        hits[larger] = fitted_hits.clip(0, hits[larger])
    return hits / len(trials)


def _expected_hits(
    rivals: IntArray, beaten_by: IntArray, sizes: IntArray, ranks: IntArray
) -> FloatArray:
    """How many searches succeed in a random gallery of their own rivals, over (sizes, ranks)."""
    hits = np.empty((len(sizes), len(ranks)))
    for row, size in enumerate(sizes):
        hits[row] = rank_probability(rivals, beaten_by, rivals=size - 1, ranks=ranks).sum(axis=0)
    return hits


def _log_spaced_sizes(smallest: float, largest: int, count: int) -> IntArray:
    """Up to `count` distinct gallery sizes, evenly spaced in their logarithm."""
    sizes = np.geomspace(max(smallest, 2), largest, count)
    return np.unique(sizes.round().astype(np.int64))


# Straight lines

_LINE_SPAN = 10  # a line is fitted to the galleries down to a tenth of the one tested
_LINE_POINTS = 8


def _extrapolate_line(
    trials: Trials, tested_size: int, sizes: IntArray, question: Question, *, log_misses: bool
) -> FloatArray:
    """A least-squares line of the miss rate, or of its logarithm, against ln(gallery size)."""
    known_sizes = _log_spaced_sizes(tested_size / _LINE_SPAN, tested_size, _LINE_POINTS)
    hits = _expected_hits(trials.rivals, trials.beaten_by, known_sizes, question.ranks)
    known_misses = 1 - hits / len(trials)

    predicted_misses = np.empty((len(sizes), len(question.ranks)))
    for column, rank in enumerate(question.ranks):
        can_miss = known_sizes > rank
        misses = known_misses[can_miss, column]
        if len(misses) < 2 or misses.min() <= 0:
            # There is no trend to fit, so the tested gallery's rate stands.
            predicted_misses[:, column] = known_misses[-1, column]
            continue
        response = np.log(misses) if log_misses else misses
        coefficients = np.polyfit(np.log(known_sizes[can_miss]), response, 1)
        line = np.polyval(coefficients, np.log(sizes))
        predicted_misses[:, column] = np.exp(line.clip(max=0)) if log_misses else line
    return 1 - predicted_misses


# ClassExReg

_BANDWIDTHS = np.linspace(0.1, 1, 7)
_MIN_CENTRE_SPACING = 0.25
_HALF_GALLERIES = 4  # drawn to choose the bandwidth
_CURVE_POINTS = 16
_RANK_ONE = np.ones(1, np.int64)
# A quadrature rule for the mean over a standard normal variable.
_NORMAL_NODES = np.linspace(-4, 4, 17)
_NORMAL_DENSITY = np.exp(-(_NORMAL_NODES**2) / 2)
_NORMAL_WEIGHTS = _NORMAL_DENSITY / _NORMAL_DENSITY.sum()


def _extrapolate_classex(
    trials: Trials, tested_size: int, sizes: IntArray, question: Question
) -> FloatArray:
    """Zheng, Achanta and Benjamini (2018): non-negative least squares on a basis of curves.

    With Z standard normal, a grid of centres mu_j and a bandwidth h, the rank-1 rate is

        rate(G) = w_0 + sum over j of w_j E[Phi(mu_j + h Z)^(G - 1)],  with every w >= 0.

    The bandwidth is the one that best predicts the tested gallery from random halves of it.
    """
    curve = _rank_one_curve(trials.rivals, trials.beaten_by, tested_size)
    bandwidth = _choose_bandwidth(trials, tested_size, curve[-1], question.rng())
    weights = _fit_weights([curve], tested_size, bandwidth=bandwidth, tested_size=tested_size)
    basis = _basis_curves(sizes, question.ranks, bandwidth=bandwidth, tested_size=tested_size)
    return np.asarray((basis @ weights)[..., 0])


def _choose_bandwidth(
    trials: Trials, tested_size: int, tested_rate: float, rng: np.random.Generator
) -> float:
    """The bandwidth that predicts `tested_rate` from half galleries with least squared error."""
    half_rivals = tested_size // 2
    half_size = half_rivals + 1
    losing_rivals = trials.rivals - trials.beaten_by
    half_curves = []
    for _ in range(_HALF_GALLERIES):
        beaten_by = rng.hypergeometric(trials.beaten_by, losing_rivals, half_rivals)
        half_curves.append(_rank_one_curve(np.full(len(trials), half_rivals), beaten_by, half_size))

    squared_errors = []
    for bandwidth in _BANDWIDTHS:
        weights = _fit_weights(half_curves, half_size, bandwidth=bandwidth, tested_size=tested_size)
        basis = _basis_curves(
            np.array([tested_size]), _RANK_ONE, bandwidth=bandwidth, tested_size=tested_size
        )
        errors = basis @ weights - tested_rate
        squared_errors.append((errors**2).sum())
    return float(_BANDWIDTHS[np.argmin(squared_errors)])


def _curve_sizes(largest_size: int) -> IntArray:
    """The gallery sizes at which a mixture is fitted."""
    return _log_spaced_sizes(2, largest_size, _CURVE_POINTS)


def _rank_one_curve(rivals: IntArray, beaten_by: IntArray, largest_size: int) -> FloatArray:
    """The measured rank-1 rate at each of the `_curve_sizes`."""
    hits = _expected_hits(rivals, beaten_by, _curve_sizes(largest_size), _RANK_ONE)
    return hits[:, 0] / len(rivals)


def _fit_weights(
    curves: list[FloatArray], largest_size: int, *, bandwidth: float, tested_size: int
) -> FloatArray:
    """The weights, over (basis curves, curves), that fit each `_rank_one_curve`."""
    from scipy.optimize import nnls  # slow to import

    sizes = _curve_sizes(largest_size)
    basis = _basis_curves(sizes, _RANK_ONE, bandwidth=bandwidth, tested_size=tested_size)[:, 0]
    return np.transpose([nnls(basis, curve, maxiter=10_000)[0] for curve in curves])


def _basis_curves(
    sizes: IntArray, ranks: IntArray, *, bandwidth: float, tested_size: int
) -> FloatArray:
    """The basis over (sizes, ranks, basis curves): a curve for each centre, and then a constant."""
    # The larger the tested gallery, the rarer the rivals that it can show, and the wider the grid.
    last_centre = np.sqrt(4 * np.log(tested_size)) + 1
    centre_count = int(2 * last_centre / max(bandwidth, _MIN_CENTRE_SPACING)) + 1
    centres = np.linspace(-last_centre, last_centre, centre_count)

    # The chance that one rival beats the mate, 1 - Phi(mu + h Z), at each centre and node.
    shares = ndtr(-(centres[:, None] + bandwidth * _NORMAL_NODES)).ravel()
    chances = np.array([binomial_chance(shares, rivals=size - 1, ranks=ranks).T for size in sizes])
    curves = chances.reshape(len(sizes), len(ranks), centre_count, -1) @ _NORMAL_WEIGHTS
    constant = np.ones((len(sizes), len(ranks), 1))
    return np.concatenate([curves, constant], axis=2)


LOG_LINEAR = Method(partial(_curve_rates, extrapolate=partial(_extrapolate_line, log_misses=False)))
POWER_LAW = Method(partial(_curve_rates, extrapolate=partial(_extrapolate_line, log_misses=True)))
CLASSEX = Method(partial(_curve_rates, extrapolate=_extrapolate_classex))
