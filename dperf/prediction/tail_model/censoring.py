"""Step 1, continued: scores that cannot be pooled as they are.

Caps. Some matchers' scores stop at a cap. The tail does not end there: it is only hidden. So the
scores at the cap are censored, and the hazard is fitted to imputed values. A mate at the cap stays
there, as any rival that reaches the cap ties with it, and a tie loses.

Outliers. An impostor score far past all others earns a note. One that is absurdly far, such as an
error code, is also winsorised before the fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from dperf._typing import BoolArray, FloatArray
from dperf.errors import DperfError
from dperf.formatting import counted
from dperf.measure.thresholds import in_own_units
from dperf.messages import Note
from dperf.messages import tail_model as messages
from dperf.prediction.tail_model.pooled_tail import EXTREMES, bounded

_MIN_MATES = 10  # at the best score, to show that it is a cap; and below it, to show their spread

# Heights above the bulk of the tail, in the unit of `_Extremes.span`.
_OUTLIER_HEIGHT = 2.5  # BSSR1 and the benchmarks' galleries stay under 1.8
_PLAUSIBLE_HEIGHT = 10
_STRAY_HEIGHT = 1000

_MIN_SCORE_SIZE = 1e-80
_MAX_SCORE_SIZE = 1e120


def find_cap(genuine: FloatArray) -> float:
    """The best genuine score if mates pile up there, and otherwise infinity."""
    best = float(genuine.max(initial=-np.inf))
    is_cap = best > -np.inf and (genuine == best).sum() >= _MIN_MATES
    return best if is_cap else np.inf


def impute_capped_impostors(scores: FloatArray, at_cap: BoolArray, cap: float) -> FloatArray:
    """Move the impostors at the cap to quantiles of an exponential tail past it.

    The tail's scale is the usual estimate under censoring: the total excess of the extremes,
    censored or not, over the number that are not censored. `scores` have no ties, and keep their
    order.
    """
    censored = int(at_cap.sum())
    if censored in (0, scores.size) or scores[~at_cap].max() > cap:
        return scores
    observed = _extreme_scores(scores[~at_cap])
    total_excess = (observed - observed[0]).sum() + censored * (cap - observed[0])
    scale = total_excess / len(observed)
    rank_from_top = np.argsort(np.argsort(-scores[at_cap], kind="stable"))
    imputed = scores.copy()
    imputed[at_cap] = cap - scale * np.log((rank_from_top + 0.5) / (censored - 0.5))
    return imputed


def impute_capped_mates(ascending: FloatArray) -> FloatArray:
    """Move genuine scores at a cap past it, along the normal Q-Q line of the others' upper half."""
    cap = find_cap(ascending)
    observed = int(np.searchsorted(ascending, cap))
    if observed == len(ascending) or observed < _MIN_MATES:
        return ascending
    quantiles = ndtri((np.arange(len(ascending)) + 0.5) / len(ascending))
    middle = observed // 2
    slope = (cap - ascending[middle]) / (quantiles[observed] - quantiles[middle])
    return np.asarray(ascending + slope * (quantiles - quantiles[observed]).clip(min=0))


class Outliers(NamedTuple):
    """Impostor scores far past all others. Larger scores are better, as in `Trials`.

    Attributes:
        searches: How many searches have such a score.
        least: The lowest such score.
        rest: The best of the other scores.
    """

    searches: int
    least: float
    rest: float

    def note(self, *, distance: bool) -> Note:
        """The note for the user, with scores in the matcher's own units."""
        least, rest = in_own_units(np.array([self.least, self.rest]), negate=distance)
        searches = counted(self.searches, "search has an", "searches have an")
        return messages.IMPOSTOR_OUTLIERS(searches=searches, least=least, rest=rest)


def outliers(top: FloatArray) -> Outliers | None:
    """The outliers among each search's best impostors, if there are any."""
    extremes = _Extremes.of(top)
    if extremes is None:
        return None
    scores = extremes.scores
    if scores[0] == scores[len(scores) // 2]:  # a floor hides their span
        return None
    is_outlier = extremes.heights > _OUTLIER_HEIGHT * extremes.span
    if not is_outlier.any():
        return None
    least = scores[is_outlier][0]
    return Outliers(
        searches=int((top[:, 0] >= least).sum()),
        least=float(least),
        rest=float(np.max(scores[~is_outlier])),
    )


def winsorise_stray_scores(top: FloatArray) -> FloatArray:
    """`top` with any stray score, such as an error code, brought down to its search's next best.

    It still beats its mate and raises its false alarm, but does not shape everyone's tail.

    Raises:
        DperfError: If the remaining scores are too large or too small to compute with.
    """
    extremes = _Extremes.of(top)
    if extremes is None:
        _check_score_size(_extreme_scores(top))
        return top
    kept = extremes.scores
    plausible = extremes.heights <= _PLAUSIBLE_HEIGHT * extremes.span
    stray = extremes.heights > _STRAY_HEIGHT * extremes.span
    nothing_between = (plausible | stray).all()  # a heavy tail would have scores between
    if extremes.span and stray.any() and nothing_between:
        kept = kept[plausible]
        is_stray = top > kept[-1]
        best_of_rest = np.where(is_stray, -np.inf, top).max(axis=1, keepdims=True)
        top = np.where(is_stray, best_of_rest, top)
    _check_score_size(kept)
    return top


def _check_score_size(scores: FloatArray) -> None:
    sizes = np.sort(np.abs(scores[scores != 0]))
    if not len(sizes):
        return
    median = float(sizes[len(sizes) // 2])
    if not _MIN_SCORE_SIZE < median < _MAX_SCORE_SIZE:
        raise DperfError(
            messages.SCORES_OUT_OF_RANGE(
                size=median, smallest=_MIN_SCORE_SIZE, largest=_MAX_SCORE_SIZE
            )
        )


def _extreme_scores(scores: FloatArray) -> FloatArray:
    """The highest scores, in ascending order."""
    return np.sort(scores[scores > -np.inf])[-EXTREMES:]


class _Extremes(NamedTuple):
    """The pool's highest scores, measured from a baseline that a few outliers cannot move.

    The baseline is the tenth highest of the searches' best impostors.
    """

    scores: FloatArray  # ascending
    heights: FloatArray  # above the baseline
    span: float  # from the lowest of them up to the baseline

    @classmethod
    def of(cls, top: FloatArray) -> "_Extremes | None":
        """None if there are too few scores, or if too few searches hold them."""
        scores = _extreme_scores(top)
        if len(scores) < EXTREMES:
            return None
        baseline = np.sort(top.max(axis=1))[-10]
        if baseline < scores[0]:
            return None
        heights = np.asarray(bounded(scores) - bounded(baseline))
        return cls(scores, heights, span=-heights[0])
