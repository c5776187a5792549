"""A few impostor scores far past the rest. Only the user can tell look-alikes from mistakes."""

from typing import NamedTuple

import numpy as np

from dperf._typing import FloatArray
from dperf.formatting import counted
from dperf.measure.thresholds import in_own_units
from dperf.prediction.pooled_tail import extremes_of, heights_in_tail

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
