"""Refusing scores that cannot support a prediction.

Every method extrapolates the best impostor scores of each search. Decisions, a few grades or a
constant have no tail to extrapolate, and would give a number that only looks right.
"""

import numpy as np
import xarray as xr

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.messages import checks as messages
from dperf.scan.identification.summary import Trials
from dperf.scores.checks import is_distance, sampled_scores

MAX_GRADES = 6
_MIN_SCORES_PER_GRADE = 5  # A tiny test has few different scores because it has few scores.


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


def _finite(values: FloatArray) -> FloatArray:
    return values[np.isfinite(values)]
