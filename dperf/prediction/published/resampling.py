"""Score resampling: Tulyakov and Govindaraju, section 7, in closed form.

The paper draws G - 1 rivals from a pool for each trial. The number that beat the mate is
hypergeometric, so its chance of success needs no draws.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.measure.ranks import rank_probability, unless_failed
from dperf.prediction.method import UNLIMITED, Method, Question
from dperf.prediction.published.binomial import pooled_share
from dperf.prediction.published.neighbours import neighbour_rates
from dperf.scan.identification.summary import Trials


def _reach(trials: Trials) -> int:
    return int(trials.rivals.sum()) + 1


def _random_rates(trials: Trials, question: Question) -> FloatArray:
    pool = np.full(len(trials), trials.rivals.sum())
    beaten_by = np.rint(pooled_share(trials) * pool).astype(np.int64)
    chances = (
        rank_probability(pool, beaten_by, rivals=size - 1, ranks=question.ranks)
        for size in question.gallery_sizes
    )
    return np.array([unless_failed(trials.genuine, chance).mean(axis=0) for chance in chances])


def _on(measure: Callable[..., FloatArray], **method: Any) -> Method:
    """Resampling from the trials nearest in `measure(trials, **options)`."""
    return Method(partial(_rates, measure=measure), reach=_reach, divisible=True, **method)


def _rates(
    trials: Trials, question: Question, *, measure: Callable[..., FloatArray], **options: Any
) -> FloatArray:
    rivals = question.gallery_sizes - 1
    return neighbour_rates(trials, question, measure(trials, **options), rivals, rank_probability)


def on_order(order: int) -> Method:
    """Resampling on each trial's `order`th best impostor."""

    def measure(trials: Trials) -> FloatArray:
        if order > trials.rivals.max():
            raise DperfError(
                f"resample:order-{order} needs {order:,} impostors a trial, and there are at most "
                f"{trials.rivals.max():,}. Choose a lower order."
            )
        return trials.top[:, order - 1]

    close_sampling = [
        "neighbours that share their best impostor add almost no better one, so this returns "
        "nearly the tested gallery's rate (the close sampling effect). Do not rely on it."
    ]
    notes = close_sampling if order == 1 else []
    return _on(measure, top_k=order, notes=lambda trials, question: notes)


def _own_statistic(trials: Trials, *, statistic: Callable[..., Any] | None = None) -> FloatArray:
    if statistic is None:
        raise DperfError(
            'Name a statistic, as in resample:order-2, or pass Predictor("resample", statistic=f).'
        )
    impostors = trials.top[:, : trials.rivals.max()]
    given = (np.where(side > -np.inf, side, np.nan) for side in (trials.genuine, impostors))
    values = np.asarray(statistic(*given), float)
    if values.ndim not in (1, 2) or len(values) != len(trials) or not values.size:
        raise DperfError(
            f"The statistic must return a number or a vector for each of {len(trials):,} trials, "
            f"not the shape {values.shape}."
        )
    if np.isnan(values).all():
        raise DperfError("The statistic is NaN for every trial. Failed and absent scores are NaN.")
    return values


def _function(statistic: object) -> object:
    if not callable(statistic):
        raise DperfError(
            f"statistic must be a function of (genuine, impostors), not {statistic!r}."
        )
    return statistic


RANDOM = Method(_random_rates, reach=_reach, pooled="pooled_share")
GENUINE = _on(lambda trials: trials.genuine)
MEAN = _on(lambda trials: trials.mean, moments=True)
STD = _on(lambda trials: trials.std, moments=True)
MEAN_STD = _on(lambda trials: np.column_stack([trials.mean, trials.std]), moments=True)
OWN = _on(_own_statistic, options={"statistic": _function}, top_k=UNLIMITED)
