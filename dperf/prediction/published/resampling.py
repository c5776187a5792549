"""Score resampling: section 7 of the paper, in closed form.

For a gallery of G, the paper draws G - 1 rivals without replacement from each trial's pool. If c
of the pool's P scores are at or above the genuine score, the number of them drawn is
hypergeometric. So the mean over all possible draws needs no simulation. At rank 1,

    rate = mean over trials of C(P - c, G - 1) / C(P, G - 1).

The pool holds the impostors of all trials, or of the trials that are nearest in some statistic.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.measure.ranks import rank_probability, unless_failed
from dperf.messages import Note
from dperf.messages import prediction as messages
from dperf.prediction.method import UNLIMITED, Method, Question
from dperf.prediction.published.binomial import pooled_share
from dperf.prediction.published.neighbours import neighbour_rates
from dperf.scan.identification.summary import Trials


def _reach(trials: Trials) -> int:
    """No impostor score is drawn twice, so a gallery holds at most all of them and the mate."""
    return int(trials.rivals.sum()) + 1


def _random_rates(trials: Trials, question: Question) -> FloatArray:
    """Every trial draws from the impostors of all trials."""
    pool = np.full(len(trials), trials.rivals.sum())
    beaten_by = np.rint(pooled_share(trials) * pool).astype(np.int64)
    rates = []
    for size in question.gallery_sizes:
        chance = rank_probability(pool, beaten_by, rivals=size - 1, ranks=question.ranks)
        rates.append(unless_failed(trials.genuine, chance).mean(axis=0))
    return np.array(rates)


def _on_statistic(statistic_of: Callable[..., FloatArray], *, moments: bool = False) -> Method:
    """Sections 7.1 to 7.4: each trial draws from the trials nearest to it in a statistic.

    Args:
        statistic_of: `statistic_of(trials, **options)` gives a number or a vector for each trial.
        moments: Whether it uses the mean or the standard deviation of the impostors.
    """

    def rates(trials: Trials, question: Question, **options: object) -> FloatArray:
        return neighbour_rates(
            trials,
            question,
            statistic=statistic_of(trials, **options),
            pool_sizes=question.gallery_sizes - 1,
            chance=rank_probability,
        )

    return Method(rates, reach=_reach, divisible=True, moments=moments)


def on_order_statistic(order: int) -> Method:
    """Section 7.4: resampling on each trial's `order`th best impostor score."""
    method = replace(_on_statistic(partial(_order_statistic, order=order)), top_k=order)
    return replace(method, notes=_close_sampling_notes) if order == 1 else method


def _order_statistic(trials: Trials, *, order: int) -> FloatArray:
    most_impostors = int(trials.rivals.max())
    if order > most_impostors:
        raise DperfError(messages.ORDER_TOO_HIGH(order=order, impostors=most_impostors))
    return trials.top[:, order - 1]


def _close_sampling_notes(trials: Trials, question: Question) -> list[Note]:
    """Section 7.6: resampling on the best impostor returns nearly the tested gallery's rate."""
    return [messages.CLOSE_SAMPLING()]


def _user_statistic(
    trials: Trials, *, statistic: Callable[[FloatArray, FloatArray], ArrayLike] | None = None
) -> FloatArray:
    """Call the user's function of (genuine, impostors), and check what it returns."""
    if statistic is None:
        raise DperfError(messages.NO_STATISTIC())
    genuine = _missing_as_nan(trials.genuine)
    impostors = _missing_as_nan(trials.top[:, : trials.rivals.max()])
    values = np.asarray(statistic(genuine, impostors), float)
    if values.ndim not in (1, 2) or len(values) != len(trials) or not values.size:
        raise DperfError(messages.STATISTIC_SHAPE(trials=len(trials), shape=values.shape))
    if np.isnan(values).all():
        raise DperfError(messages.STATISTIC_ALL_NAN())
    return values


def _missing_as_nan(scores: FloatArray) -> FloatArray:
    """The scan marks failed and absent scores with -inf, where users expect NaN."""
    return np.where(scores > -np.inf, scores, np.nan)


def _require_function(statistic: object) -> object:
    if not callable(statistic):
        raise DperfError(messages.STATISTIC_NOT_A_FUNCTION(given=repr(statistic)))
    return statistic


RANDOM = Method(_random_rates, reach=_reach, pooled="pooled_share")
GENUINE = _on_statistic(lambda trials: trials.genuine)
MEAN = _on_statistic(lambda trials: trials.mean, moments=True)
STD = _on_statistic(lambda trials: trials.std, moments=True)
MEAN_STD = _on_statistic(lambda trials: np.column_stack([trials.mean, trials.std]), moments=True)
USER_STATISTIC = replace(
    _on_statistic(_user_statistic),
    options={"statistic": _require_function},
    top_k=UNLIMITED,  # the user's function sees every impostor score
)
