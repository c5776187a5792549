"""Matchers whose scores stop at a cap. The tail does not end there: it is only hidden.

So the scores at the cap are censored, and the model is fitted to stand-ins for what they hide. A
mate at the cap stays there, as any rival that reaches the cap ties with it, and a tie loses.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from dperf._typing import BoolArray, FloatArray
from dperf.formatting import counted
from dperf.measure.thresholds import in_own_units
from dperf.prediction.tail_model.pooled_tail import extremes_of, heights_in_tail

_MIN_MATES = 10  # at the best score, to show that it is a cap; and below it, to show their spread


def cap_of(genuine: FloatArray) -> float:
    """The best genuine score if it is a cap, and otherwise infinity."""
    best = float(genuine.max(initial=-np.inf))
    return best if best > -np.inf and (genuine == best).sum() >= _MIN_MATES else np.inf


def uncapped_impostors(scores: FloatArray, at_cap: BoolArray, cap: float) -> FloatArray:
    """Those at the cap go on past it, in the exponential tail that the next best scores fit.

    `scores` are untied, and keep their order.
    """
    if not 0 < (hidden := int(at_cap.sum())) < scores.size or scores[~at_cap].max() > cap:
        return scores
    below, scores = extremes_of(scores[~at_cap]), scores.copy()
    scale = ((below - below[0]).sum() + hidden * (cap - below[0])) / len(below)
    better = np.argsort(np.argsort(-scores[at_cap], kind="stable"))
    scores[at_cap] = cap - scale * np.log((better + 0.5) / (hidden - 0.5))
    return scores


def uncapped_mates(rising: FloatArray) -> FloatArray:
    """Those at a cap go on past it, in the normal curve that the upper half of the others fit."""
    shown = int(np.searchsorted(rising, cap := cap_of(rising)))
    if shown == len(rising) or shown < _MIN_MATES:
        return rising
    normal = ndtri((np.arange(len(rising)) + 0.5) / len(rising))
    slope = (cap - rising[shown // 2]) / (normal[shown] - normal[shown // 2])
    return np.asarray(rising + slope * (normal - normal[shown]).clip(min=0))


def telling_mates(genuine: FloatArray, cap: float) -> FloatArray:
    """Mates show where the impostors end, unless all are hidden at a cap that those reach too."""
    return genuine[:0] if cap < np.inf and (genuine < cap).sum() < _MIN_MATES else genuine


_FAR = 2.5  # ranges of the extremes; BSSR1 and the galleries stay under 1.8


class Outliers(NamedTuple):
    searches: int
    least: float  # of their scores, as scans see scores
    rest: float  # the best of the other scores

    def note(self, *, distance: bool) -> str:
        least, rest = in_own_units(np.array([self.least, self.rest]), negate=distance)
        return (
            f"{counted(self.searches, 'search has an', 'searches have an')} impostor score far "
            f"past all others: {least:.4g} or better, where the rest end at {rest:.4g}. Such "
            "scores can move a prediction a long way, above all its thresholds. Check for "
            "mislabelled samples, people enrolled twice, and error codes (--failed-value)."
        )


def outliers(top: FloatArray) -> Outliers | None:
    heights = heights_in_tail(top, rising := extremes_of(top))
    if heights is None or rising[0] == rising[len(rising) // 2]:  # a floor hides their range
        return None
    if not (far := heights > -_FAR * heights[0]).any():
        return None
    least = rising[far][0]
    return Outliers(int((top[:, 0] >= least).sum()), float(least), float(np.max(rising[~far])))
