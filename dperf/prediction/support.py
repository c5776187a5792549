"""Refusing scores that cannot support a prediction.

Every method extrapolates the best impostor scores of each search. Decisions, a few grades or a
constant have no tail to extrapolate, and would give a number that only looks right.
"""

import numpy as np

from dperf.errors import DperfError
from dperf.messages import checks as messages
from dperf.scan.identification.summary import Trials

TOP_K = 16  # the best impostor scores of each search that are looked at
MAX_GRADES = 6
_MIN_SCORES_PER_GRADE = 5  # A tiny test has few different scores because it has few scores.
_MAX_SEARCHES = 10_000


def require_support(trials: Trials) -> None:
    """Raise an error if the searches have no impostor scores, or only a few different scores."""
    if not trials.rivals.any():
        return  # The scan has its own words for probes that met nobody.
    has_impostor = np.flatnonzero(np.isfinite(trials.top[:, 0]))
    if not len(has_impostor):
        raise DperfError(messages.NO_IMPOSTOR_SCORES())
    top = trials.top[has_impostor[:: len(has_impostor) // _MAX_SEARCHES + 1], :TOP_K]
    impostors = top[np.isfinite(top)]
    scores = np.concatenate([impostors, trials.genuine[np.isfinite(trials.genuine)]])
    levels = len(np.unique(scores))
    if levels <= MAX_GRADES and len(scores) >= _MIN_SCORES_PER_GRADE * levels:
        raise DperfError(messages.DECISIONS_FOR_SCORES(levels=levels))
    if len(impostors) >= _MIN_SCORES_PER_GRADE and impostors.min() == impostors.max():
        raise DperfError(messages.ONE_IMPOSTOR_SCORE())
