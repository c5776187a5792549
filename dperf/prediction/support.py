"""Refusing scores that cannot support a prediction.

Every method extrapolates the best impostor scores of each search. Decisions, a few grades or a
constant have no tail to extrapolate, and would give a number that only looks right. Nor have
scores that were set to 0 below a threshold, once that reaches the best few of some searches.
"""

import numpy as np
import xarray as xr

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import checks as messages
from dperf.prediction.tail_model.pool import modelled_top_k
from dperf.scan.identification.summary import Trials
from dperf.scores.checks import is_distance, sampled_scores

MAX_GRADES = 6
_MIN_SCORES_PER_GRADE = 5  # A tiny test has few different scores because it has few scores.
_MIN_SCORES_AT_FLOOR = 20
_MIN_SEARCHES_CUT = 0.01  # as a share
_STEPS_ABOVE_FLOOR = 20
_WIDE_GAP = 4  # in typical steps between the scores just above the floor


def require_support(trials: Trials, scores: xr.Dataset) -> None:
    """Raise an error if the scores have no impostors, or only a few different values.

    Args:
        trials: The searches, each with at least its best impostor score.
        scores: The checked scores that they come from.
    """
    if not trials.rivals.any():
        return  # The scan has its own words for probes that met nobody.
    best_impostors = _finite(trials.top[:, 0])
    if not len(best_impostors):
        raise DperfError(messages.NO_IMPOSTOR_SCORES())
    if len(np.unique(best_impostors)) > MAX_GRADES:
        return

    # The best scores of a coarse scale are few too, so the lower ones decide.
    sampled = _finite(sampled_scores(scores)[1])
    impostors = np.concatenate([best_impostors, -sampled if is_distance(scores) else sampled])
    values = np.concatenate([impostors, _finite(trials.genuine)])
    levels = len(np.unique(values))
    if levels <= MAX_GRADES and len(values) >= _MIN_SCORES_PER_GRADE * levels:
        raise DperfError(messages.DECISIONS_FOR_SCORES(levels=levels))
    if len(best_impostors) >= _MIN_SCORES_PER_GRADE and impostors.min() == impostors.max():
        raise DperfError(messages.ONE_IMPOSTOR_SCORE())


def cut_off_problem(trials: Trials) -> Note | None:
    """Why the best impostor scores of the searches seem to be cut off at a threshold, if they do.

    The sign is a floor among them: a lowest score that many share. It is harmless while it is one
    more step of a coarse scale, and most scores are above it.

    Args:
        trials: The searches, with as many of their best impostor scores as the models use.
    """
    top_k = min(modelled_top_k(trials.rivals), trials.top.shape[1])
    top = trials.top[:, :top_k]
    known = _finite(top)
    if not len(known):
        return None
    floor = known.min()
    is_at_floor = top == floor
    if is_at_floor.sum() < _MIN_SCORES_AT_FLOOR:
        return None
    levels = np.unique(known)
    steps = np.diff(levels[: _STEPS_ABOVE_FLOOR + 2])
    # A gap that is small beside the spread of the scores above it moves no prediction.
    has_gap = len(steps) > 1 and steps[0] > max(
        _WIDE_GAP * np.median(steps[1:]), np.median(known[known > floor]) - levels[1]
    )
    reaches_floor = is_at_floor.any(axis=1)
    # A search with no other score may be that of a probe that failed.
    is_cut = reaches_floor & ~is_at_floor[:, 0]
    is_mostly_floor = 2 * is_at_floor.sum() > len(known)
    if is_mostly_floor or (has_gap and is_cut.mean() >= _MIN_SEARCHES_CUT):
        return messages.SCORES_CUT_OFF(share=float(reaches_floor.mean()), top_k=top_k)
    return None


def _finite(values: FloatArray) -> FloatArray:
    return values[np.isfinite(values)]
