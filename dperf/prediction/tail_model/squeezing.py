"""Step 1: undo a scale that squeezes the scores against a bound.

Probabilities crowd against 0 and 1, and likelihood ratios against 0. Their order is that of the
matcher's raw scores, but their tail says little about scores that were not seen. So such scores
are stretched by a logarithm at each crowded end,

    ln(score - floor) - ln(ceiling - score),

which turns a logistic probability back into its log odds. Other scores are left as they are.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import ndtri

from dperf._typing import FloatArray

_MIN_SCORES = 300  # in the pool, to judge its shape
_MIN_KNOTS = 6
_MIN_MATES = 30
_KNOTS = 24
_FLOOR_GAPS = np.geomspace(1e-3, 3, 12)  # below the lowest knot, in gaps to the middle one
# Mates crowd against a ceiling if their upper quartile is this much nearer to it than their lower.
# Normal scores give about 0.6, and scores below a mere cap at least 0.2.
_CROWDED = 0.12
# A stretch must leave under a third of the pool's misfit to a normal tail, less an allowance.
_MISFIT_RATIO = 3.0
_MISFIT_ALLOWANCE = 0.11
_ZERO_ALLOWANCE = 0.05  # how much more misfit a floor at 0 may leave than the best floor


@dataclass(frozen=True)
class Stretch:
    """A rising function of the scores. It is logarithmic up to each end, and linear past it.

    Attributes:
        lowest: The lower end.
        floor_gap: How far below it the floor lies, or 0 for no floor.
        highest: The upper end.
        ceiling_gap: How far above it the ceiling lies, or 0 for no ceiling.
    """

    lowest: float = 0.0
    floor_gap: float = 0.0
    highest: float = 0.0
    ceiling_gap: float = 0.0

    def __call__(self, scores: FloatArray) -> FloatArray:
        if not (self.floor_gap or self.ceiling_gap):
            return scores
        stretched = np.zeros(scores.shape)
        if self.floor_gap:
            stretched += _log_then_linear((scores - self.lowest) / self.floor_gap)
        if self.ceiling_gap:
            stretched -= _log_then_linear((self.highest - scores) / self.ceiling_gap)
        return stretched


def _log_then_linear(values: FloatArray) -> FloatArray:
    return np.asarray(np.log1p(values.clip(min=0)) + values.clip(-1e6, 0))


def find_stretch(pool: FloatArray, comparisons: int, genuine: FloatArray) -> Stretch:
    """The stretch that makes the pool's tail most nearly normal, if the evidence is plain.

    Args:
        pool: The best impostor scores of all searches, finite and in ascending order.
        comparisons: How many impostor comparisons they are the best of.
        genuine: Finite genuine scores.
    """
    if len(pool) < _MIN_SCORES:
        return Stretch()
    # The very best may be twins, and the lower half lacks scores that searches did not keep.
    first_rank = max(8, len(pool) // 400)
    ranks = np.geomspace(first_rank, len(pool) // 2, _KNOTS).astype(int)
    knots = np.unique(pool[-ranks])
    if len(knots) < _MIN_KNOTS:
        return Stretch()
    probits = -ndtri((len(pool) - np.searchsorted(pool, knots)) / (comparisons + 1))

    unit_probits = _standardised(probits)

    def misfit(stretch: Stretch) -> float:
        """The root mean square distance of the knots from a line, as a share of their spread."""
        stretched = stretch(knots)
        if not np.ptp(stretched):  # the ceiling is so far off that rounding hides the knots
            return 1.0
        correlation = _standardised((stretched - stretched[0]) / np.ptp(stretched)) @ unit_probits
        return float(np.sqrt(max(1 - float(correlation) ** 2, 0)))

    scores = np.append(genuine, pool[-2 * first_rank : -2])
    highest = float(scores.max())
    ceiling_gap = highest - float(scores[scores < highest].max(initial=knots[0]))
    is_crowded = _crowd_against(genuine, highest)
    ceiling_gaps = [ceiling_gap] if is_crowded else [0.0, ceiling_gap]
    lowest = float(knots[0])
    floor_gaps = [0.0, *(_FLOOR_GAPS * (knots[len(knots) // 3] - lowest))]

    stretches = [
        Stretch(lowest, floor_gap, highest, gap)
        for floor_gap, gap in product(floor_gaps, ceiling_gaps)
    ]
    misfits = [misfit(stretch) for stretch in stretches]
    best = int(np.argmin(misfits))
    is_plain = is_crowded or misfits[0] > _MISFIT_RATIO * misfits[best] + _MISFIT_ALLOWANCE
    if not is_plain:
        return Stretch()
    # The best floor also straightens the matcher's own curve, which one at 0 keeps.
    if stretches[best].floor_gap and pool[0] > 0:
        from_zero = replace(stretches[best], lowest=float(pool[0]), floor_gap=float(pool[0]))
        if misfit(from_zero) < misfits[best] + _ZERO_ALLOWANCE:
            return from_zero
    return stretches[best]


def _standardised(values: FloatArray) -> FloatArray:
    """Centred and of length 1, so that the dot product of two is their correlation."""
    centred = values - values.mean()
    return np.asarray(centred / np.sqrt(centred @ centred))


def _crowd_against(genuine: FloatArray, highest: float) -> bool:
    gaps = highest - genuine[genuine < highest]
    if len(gaps) < _MIN_MATES:
        return False
    near, far = np.quantile(gaps, [0.25, 0.75])
    return bool(near < _CROWDED * far)
