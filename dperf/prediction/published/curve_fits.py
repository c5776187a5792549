"""Methods that extend the measured curve of rate against gallery size, and see no scores."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtr

from dperf._typing import FloatArray, IntArray
from dperf.measure.ranks import rank_probability
from dperf.prediction.method import Method, Question
from dperf.prediction.published.binomial import binomial_chance
from dperf.scan.identification.summary import Trials

FITTED_SPAN = 10  # lines are fitted to the galleries down to a tenth of the one tested
_WIDTHS = np.linspace(0.1, 1, 7)
_HALVINGS = 4
_NORMAL = np.linspace(-4, 4, 17)
_NORMAL_WEIGHTS = np.exp(-(_NORMAL**2) / 2) / np.exp(-(_NORMAL**2) / 2).sum()


def _measured(
    rivals: IntArray, beaten_by: IntArray, sizes: IntArray, ranks: IntArray
) -> FloatArray:
    """The sum over searches of their exact chances, over (sizes, ranks)."""
    chances = (rank_probability(rivals, beaten_by, rivals=size - 1, ranks=ranks) for size in sizes)
    return np.array([chance.sum(axis=0) for chance in chances]).reshape(len(sizes), len(ranks))


def _spaced(smallest: float, largest: int, count: int) -> IntArray:
    return np.unique(np.geomspace(max(smallest, 2), largest, count).round().astype(np.int64))


def _rates(trials: Trials, question: Question, *, extend: Callable[..., FloatArray]) -> FloatArray:
    """Exact up to the tested gallery, and from there on never above it."""
    tested, scored = int(trials.rivals.min()) + 1, trials.outline()[trials.genuine > -np.inf]
    sizes = question.gallery_sizes
    rates = _measured(scored.rivals, scored.beaten_by, sizes.clip(max=tested), question.ranks)
    if (beyond := sizes > tested).any() and len(scored):
        extended = extend(scored, tested, sizes[beyond], question) * len(scored)
        rates[beyond] = extended.clip(0, rates[beyond])
    return rates / len(trials)


def _line(
    trials: Trials, tested: int, sizes: IntArray, question: Question, *, logarithmic: bool
) -> FloatArray:
    """The miss rate, or its logarithm, as a line in the logarithm of the gallery size."""
    seen = _spaced(tested / FITTED_SPAN, tested, 8)
    misses = 1 - _measured(trials.rivals, trials.beaten_by, seen, question.ranks) / len(trials)
    rates = np.empty((len(sizes), len(question.ranks)))
    for column, missed in enumerate(misses.T):
        usable = seen > question.ranks[column]
        if usable.sum() < 2 or missed[usable].min() <= 0:
            rates[:, column] = 1 - missed[-1]
            continue
        heights = np.log(missed[usable]) if logarithmic else missed[usable]
        line = np.polyval(np.polyfit(np.log(seen[usable]), heights, 1), np.log(sizes))
        rates[:, column] = 1 - (np.exp(line.clip(max=0)) if logarithmic else line)
    return rates


def _basis(width: float, tested: int, sizes: IntArray, ranks: IntArray) -> FloatArray:
    """E[Phi(mu + width Z)^(G - 1)] over (sizes, ranks, a grid of mu and a constant)."""
    highest = np.sqrt(4 * np.log(tested)) + 1
    centres = np.linspace(-highest, highest, int(2 * highest / max(width, 0.25)) + 1)
    shares = ndtr(-(centres[:, None] + width * _NORMAL)).ravel()
    chances = np.array([binomial_chance(shares, rivals=size - 1, ranks=ranks).T for size in sizes])
    curves = chances.reshape(len(sizes), len(ranks), len(centres), -1) @ _NORMAL_WEIGHTS
    return np.concatenate([curves, np.ones((*curves.shape[:2], 1))], axis=2)


def _classex(trials: Trials, tested: int, sizes: IntArray, question: Question) -> FloatArray:
    """Zheng, Achanta and Benjamini (2018). The width is chosen by predicting from halves."""
    from scipy.optimize import nnls  # slow to import

    first, rng, half = np.ones(1, np.int64), question.rng(), tested // 2 + 1

    def curve(rivals: IntArray, beaten_by: IntArray, largest: int) -> FloatArray:
        return _measured(rivals, beaten_by, _spaced(2, largest, 16), first)[:, 0] / len(trials)

    def extended(
        width: float, curves: list[FloatArray], largest: int, wanted: IntArray, ranks: IntArray
    ) -> FloatArray:
        seen = _basis(width, tested, _spaced(2, largest, 16), first)[:, 0]
        mixes = [nnls(seen, rates, maxiter=10_000)[0] for rates in curves]
        return np.asarray(_basis(width, tested, wanted, ranks) @ np.transpose(mixes))

    whole, behind = curve(trials.rivals, trials.beaten_by, tested), trials.rivals - trials.beaten_by
    halves = [
        curve(
            np.full(len(trials), half - 1),
            rng.hypergeometric(trials.beaten_by, behind, half - 1),
            half,
        )
        for _ in range(_HALVINGS)
    ]
    errors = [
        extended(width, halves, half, np.array([tested]), first) - whole[-1] for width in _WIDTHS
    ]
    width = _WIDTHS[np.argmin([(error**2).sum() for error in errors])]
    return extended(width, [whole], tested, sizes, question.ranks)[..., 0]


LOG_LINEAR = Method(partial(_rates, extend=partial(_line, logarithmic=False)))
POWER_LAW = Method(partial(_rates, extend=partial(_line, logarithmic=True)))
CLASSEX = Method(partial(_rates, extend=_classex))
