"""What the tail model may see of a search: no more than a list of its 20 best candidates shows.

Whole matrices are cut down in the same way, so candidate lists give the same predictions as they.
"""

from dataclasses import replace

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.prediction.tail_model.pooled_tail import bounded
from dperf.scan.identification.summary import LISTED_IMPOSTORS, Trials

_SPACING_FROM = 5  # the rank from which the fall of a search's scores is measured


def as_listed(trials: Trials) -> Trials:
    """The searches with their best 19 impostors, and an imputed score for a mate below them all.

    Such a mate stays a miss: `beaten_by` is kept. Its score only describes the test to the model.
    """
    top = trials.top[:, :LISTED_IMPOSTORS]
    if top.shape[1] < LISTED_IMPOSTORS:
        return trials
    is_unlisted = (trials.beaten_by >= LISTED_IMPOSTORS) & (trials.genuine > -np.inf)
    rows = np.flatnonzero(is_unlisted & (top[:, -1] > -np.inf))
    genuine = trials.genuine.copy()
    genuine[rows] = _typical_unlisted_score(top[rows], trials.rivals[rows])
    return replace(trials, top=top, genuine=genuine)


def _typical_unlisted_score(top: FloatArray, rivals: IntArray) -> FloatArray:
    """The score at the rank halfway, on a log scale, from the end of the list to the last rival.

    In an exponential tail, the scores fall by the same amount for each e-fold of rank.
    """
    last = bounded(top[:, -1])
    fall = bounded(top[:, _SPACING_FROM - 1]) - last
    fall_per_e_fold = fall / np.log(LISTED_IMPOSTORS / _SPACING_FROM)
    e_folds = np.log(rivals / LISTED_IMPOSTORS) / 2
    return np.asarray((last - fall_per_e_fold * e_folds).clip(min=np.finfo(top.dtype).min))
