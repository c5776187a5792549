"""The rule that fuses scores, and how it is fitted without the people whom it will score.

With each matcher's score s_k turned so that larger is better,

    fused = (sum over k of w_k z_k - centre) / spread,    z_k = (s_k - centre_k) / spread_k.

Each centre and spread is that of non-mated scores, so the fused score is in their standard
deviations too. A failed comparison has z_k = 0, a typical non-mated score: it neither helps an
impostor nor vetoes the other matchers. The fused comparison fails only if all of them do.

Unless they are given, the weights w_k come from a logistic regression of mated against non-mated
pairs. It gives little to a matcher that is weak, or that repeats another.

The people are dealt into folds. The rule for the probes of one fold is fitted on pairs in which
nobody of that fold takes part, on either side.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import comparison as messages

FOLDS = 5
MIN_PEOPLE = 2 * FOLDS
_WINSORISED_SHARE = 0.01  # at each end, so that a few wild scores do not set a scale
_NON_MATED_PER_MATED = 50  # the weight of the classes in the regression: false matches matter most
_LEAST_WEIGHT = 1e-3  # so that any matcher can still decide where the others failed


class FusionSample(NamedTuple):
    """Pairs to fit on. `scores` is over (matchers, pairs); larger is better, and NaN failed."""

    scores: FloatArray
    mated: BoolArray
    probe_fold: IntArray
    reference_fold: IntArray
    people: int  # who have a mated pair


class NonMatedScale(NamedTuple):
    """The winsorised mean and standard deviation of non-mated scores."""

    centre: float
    spread: float

    @classmethod
    def of(cls, scores: FloatArray) -> "NonMatedScale":
        scores = scores[~np.isnan(scores)]
        if not len(scores):
            return cls(0.0, 1.0)
        limits = np.quantile(scores, [_WINSORISED_SHARE, 1 - _WINSORISED_SHARE])
        # A matcher may give nearly all non-mated pairs one score, or even all of them.
        typical = scores.clip(*limits) if limits[0] < limits[1] else scores
        return cls(float(typical.mean()), float(typical.std()) if np.ptp(typical) else 1.0)


@dataclass(frozen=True)
class FusionRule:
    """The module's formula, as offset + sum of slope_k (s_k - centre_k), for each fold.

    Attributes:
        weights: Over (folds, matchers). Each fold's add up to 1.
        centres: Over (folds, matchers).
        slopes: Over (folds, matchers).
        offsets: Over folds.
    """

    weights: FloatArray
    centres: FloatArray
    slopes: FloatArray
    offsets: FloatArray

    @classmethod
    def fit(cls, sample: FusionSample, weights: FloatArray | None) -> Self:
        """Fit the scales and, if none are given, the weights."""
        all_weights, centres, slopes = np.empty((3, FOLDS, len(sample.scores)))
        offsets = np.empty(FOLDS)
        for fold in range(FOLDS):
            of_others = (sample.probe_fold != fold) & (sample.reference_fold != fold)
            scores = sample.scores[:, of_others]
            mated = sample.mated[of_others]
            if sample.people < MIN_PEOPLE or mated.all() or not mated.any():
                raise DperfError(messages.TOO_FEW_TO_FUSE(least=MIN_PEOPLE, count=sample.people))

            centres[fold], spreads = np.transpose([NonMatedScale.of(own[~mated]) for own in scores])
            standardised = np.nan_to_num((scores.T - centres[fold]) / spreads)
            chosen = logistic_weights(standardised, mated) if weights is None else weights
            all_weights[fold] = chosen / chosen.sum()
            of_sum = NonMatedScale.of(standardised[~mated] @ all_weights[fold])
            slopes[fold] = all_weights[fold] / spreads / of_sum.spread
            offsets[fold] = -of_sum.centre / of_sum.spread
        return cls(all_weights, centres, slopes, offsets)

    def fused(self, fold: IntArray, *scores: FloatArray, signs: Sequence[int]) -> FloatArray:
        """The fused scores of a block.

        Args:
            fold: That of each score's probe. It broadcasts to the scores.
            *scores: Each matcher's, in its own units.
            signs: For each matcher, -1 if its scores are distances, and otherwise 1.
        """
        dtype = np.result_type(*scores)
        total = np.empty(scores[0].shape, dtype)
        total[...] = self.offsets[fold]
        all_failed = np.ones(total.shape, bool)
        for matcher, (own, sign) in enumerate(zip(scores, signs, strict=True)):
            term = own - (sign * self.centres[fold, matcher]).astype(dtype)
            term *= (sign * self.slopes[fold, matcher]).astype(dtype)
            failed = np.isnan(term)
            term[failed] = 0
            total += term
            all_failed &= failed
        total[all_failed] = np.nan
        return total


def logistic_weights(standardised: FloatArray, mated: BoolArray) -> FloatArray:
    """The positive weights w that, with an intercept b, minimise

        sum over pairs of c ln(1 + exp(-y (w . z + b))) + |w|^2 / 2.

    y is 1 for a mated pair and -1 for any other, and c is the weight of its class. The last term
    keeps w finite where the classes do not overlap. `standardised` is z, over (pairs, matchers).
    """
    label = np.where(mated, 1.0, -1.0)
    class_weight = np.where(mated, 1.0, _NON_MATED_PER_MATED * mated.sum() / (~mated).sum())
    signed = label[:, None] * np.column_stack([standardised, np.ones(len(mated))])

    def loss_and_gradient(parameters: FloatArray) -> tuple[float, FloatArray]:
        margin = signed @ parameters
        penalised = np.append(parameters[:-1], 0)
        loss = -class_weight @ log_expit(margin) + penalised @ penalised / 2
        return float(loss), penalised - (class_weight * expit(-margin)) @ signed

    matchers = standardised.shape[1]
    start = np.append(np.ones(matchers) / matchers, -np.log(_NON_MATED_PER_MATED))
    bounds = [(_LEAST_WEIGHT, None)] * matchers + [(None, None)]
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return np.asarray(best.x[:-1])
