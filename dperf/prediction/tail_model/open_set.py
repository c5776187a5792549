"""Step 5: FPIR at any gallery size and threshold.

A search whose best impostor reaches the threshold stays a false alarm. How many such impostors the
others would meet, and how unevenly, comes from the pooled tail and a learnt correction.
`FalseAlarmModel` holds that for all gallery sizes, and `FpirCurve` for one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.formatting import counted
from dperf.measure.open_set import fpir_source
from dperf.measure.ranks import rank_probability
from dperf.messages import Note
from dperf.messages import tail_model as messages
from dperf.prediction.method import UNLIMITED
from dperf.prediction.published.neighbours import TRUNCATION_TOLERANCE
from dperf.prediction.tail_model.censoring import find_cap, informative_mates
from dperf.prediction.tail_model.closed_set import Values, log_extrapolation
from dperf.prediction.tail_model.features import threshold_features
from dperf.prediction.tail_model.hazard import TOP_K, HazardModel
from dperf.prediction.tail_model.networks import Tensor, trained_weights
from dperf.prediction.validation import MIN_GALLERY, MIN_PEOPLE
from dperf.scan.identification.summary import Trials

# Chosen, not fitted: an error for each e-fold of extrapolation, as a real matcher is like none of
# those on which the networks learnt their own error.
_REAL_MATCHER_ERROR = 0.05
_GRID_PAST_POOL = np.geomspace(3.5, 45, 24)  # exponential scores, above that of the best impostor


def new_alarm_hazard(
    log_mean: Tensor, new_per_tested: Tensor, log_shape: Tensor, skew: Tensor, xp: ModuleType = np
) -> Tensor:
    """-ln P(new rivals raise no alarm), with a frailty from Hougaard's family.

        (shape / power) * ((1 + mean * new_per_tested / shape) ^ power - 1)

    Args:
        log_mean: The log of the mean alarms of a search, among as many rivals as were tested.
        new_per_tested: The number of new rivals over the number tested.
        log_shape: The log of the frailty's shape. It is low if few searches have most alarms.
        skew: Sets the power, between 0.02 (nearly gamma) and 0.98. A half is inverse Gaussian.
        xp: NumPy, or `jax.numpy` in training.
    """
    shape = xp.exp(log_shape.clip(-6, 6))
    power = 0.02 + 0.48 * (1 + xp.tanh(skew / 2 - 0.75))
    mean_over_shape = xp.exp(log_mean.clip(-80, 10)) * new_per_tested / shape
    return shape / power * xp.expm1(power * xp.log1p(mean_over_shape))


class OpenSetFit(NamedTuple):
    """The hazard of the impostors alone, and what else the features need."""

    hazard: HazardModel
    genuine: FloatArray  # the scores that show where the impostors end
    cap: float  # one that mates and impostors both reach, or infinity


def fit_open_set(trials: Trials, genuine: FloatArray, rng: np.random.Generator) -> OpenSetFit:
    """Fit the impostors of `trials`. `genuine` may come from other searches, or be empty.

    Predicting and training both fit through this function, so that they cannot differ.
    """
    cap = find_cap(genuine)
    if not (trials.top[:, 0] == cap).any():
        cap = np.inf
    hazard = HazardModel.fit(trials.top[:, :TOP_K], trials.rivals, None, rng, cap=cap)
    return OpenSetFit(hazard, informative_mates(genuine, cap), cap)


@dataclass(frozen=True)
class FalseAlarmModel:
    """The arguments of `new_alarm_hazard`, over a grid of thresholds.

    Attributes:
        trials: The searches without a mate, or with the mate taken out.
        fitted: The model of their impostors.
        grid: The thresholds, as exponential scores. The other arrays are over it.
        log_hazard_error: The standard error of the log of `new_alarm_hazard`.
    """

    trials: Trials
    fitted: OpenSetFit
    grid: FloatArray
    log_mean: FloatArray
    log_shape: FloatArray
    skew: FloatArray
    log_hazard_error: FloatArray

    @classmethod
    def fit(
        cls, trials: Trials, genuine: FloatArray, rng: np.random.Generator
    ) -> "FalseAlarmModel":
        """Fit as `fit_open_set` does, and correct the result with the networks."""
        fitted = fit_open_set(trials, genuine, rng)
        pool = fitted.hazard.pool
        lowest_z = fitted.hazard.impostor_z[:, 0].min()
        best_z = np.log(pool.size)
        grid = np.append(np.linspace(lowest_z, best_z + 3, 64), best_z + _GRID_PAST_POOL)
        thresholds = pool.from_exponential(grid)
        log_expected, features = threshold_features(fitted.hazard, fitted.genuine, thresholds)

        weights = trained_weights()
        shift, log_shape, skew, log_error = weights.ensembles["false_alarms"].predict(features)
        # The correction fades at the end of the scale, so that some threshold keeps any target.
        end_of_scale = pool.to_exponential(np.array(np.inf))
        shift = shift.clip(max=(end_of_scale - grid) / 2)
        error = weights.false_alarm_error_factor * np.exp(log_error)
        return cls(trials, fitted, grid, log_expected + shift, log_shape, skew, error)

    def curve(self, rivals: int, as_tested: Trials) -> "FpirCurve":
        """FPIR for searches that meet so many rivals. `as_tested` include any suspects."""
        tested, searches = np.unique(self.trials.rivals, return_counts=True)
        new_per_tested = (rivals - tested).clip(min=0) / self.trials.rivals.mean()
        hazards = new_alarm_hazard(
            self.log_mean[:, None], new_per_tested, self.log_shape[:, None], self.skew[:, None]
        )
        mean_chance = -np.expm1(-hazards) @ searches / searches.sum()
        hazard = -np.log1p(-mean_chance.clip(max=1 - 1e-12))
        real_matcher_error = _REAL_MATCHER_ERROR * log_extrapolation(self.trials, rivals + 1)
        error = np.hypot(self.log_hazard_error, real_matcher_error)
        return FpirCurve(self, as_tested, rivals, hazard, error)


@dataclass(frozen=True)
class FpirCurve:
    """FPIR against the threshold, for searches that meet so many `rivals`.

    Attributes:
        new_hazard: Over the model's grid, -ln P(the new rivals raise no alarm).
        log_hazard_error: The standard error of its log.
    """

    model: FalseAlarmModel
    trials: Trials
    rivals: int
    new_hazard: FloatArray
    log_hazard_error: FloatArray

    def fpir_function(self, weights: FloatArray) -> Callable[[float, float], float]:
        """The weighted mean of `chances`."""

        def fpir(threshold: float, standard_errors: float) -> float:
            return float(weights @ self.chances(threshold, standard_errors) / weights.sum())

        return fpir

    def rivals_past(self, threshold: float, standard_errors: float = 0) -> FloatArray:
        """Each search's expected number of rivals at or above the threshold."""
        trials = self.trials
        rows = np.flatnonzero(trials.top[:, 0] >= np.float64(threshold))
        share_enrolled = (self.rivals / trials.rivals[rows]).clip(max=1)
        rivals = np.full(len(trials), self._new_hazard_at(threshold, standard_errors))
        rivals[rows] += _count_reaching(trials.top, rows, threshold) * share_enrolled
        return rivals

    def require_enough_impostors(self, threshold: float) -> None:
        """Refuse a threshold at which FPIR depends on impostors that the scan did not keep."""
        most = self.measured_chances(threshold, worst_case=True)
        least = self.measured_chances(threshold)
        if (most - least).mean() > TRUNCATION_TOLERANCE:
            top_k = self.model.trials.top.shape[1]
            raise DperfError(messages.TOO_FEW_IMPOSTORS_KEPT(rivals=self.rivals, top_k=top_k))

    def chances(self, threshold: float, standard_errors: float = 0) -> FloatArray:
        """Each search's chance of an alarm, from a tested rival or else from a new one."""
        measured = self.measured_chances(threshold)
        new_alarm = -np.expm1(-self._new_hazard_at(threshold, standard_errors))
        return np.asarray(measured + (1 - measured) * new_alarm)

    def _new_hazard_at(self, threshold: float, standard_errors: float) -> float:
        if threshold > self.model.fitted.cap or not self.new_hazard.any():
            return 0.0
        log_hazards = np.log(self.new_hazard + 1e-300) + standard_errors * self.log_hazard_error
        # A stricter threshold must never give more alarms.
        log_hazards = np.maximum.accumulate(log_hazards[::-1])[::-1]
        log_hazard = np.interp(self._to_exponential(threshold), self.model.grid, log_hazards)
        return float(np.exp(log_hazard.clip(max=10)))

    def _to_exponential(self, threshold: float) -> float:
        hazard = self.model.fitted.hazard
        return float(hazard.pool.to_exponential(hazard.ties.spread_thresholds(np.array(threshold))))

    def measured_chances(self, threshold: float, *, worst_case: bool = False) -> FloatArray:
        """Each search's exact chance of an alarm from the rivals that it was tested against.

        In the `worst_case`, if all the kept impostors reach the threshold, so do all the others.
        """
        trials = self.trials
        alarmed = np.flatnonzero(trials.top[:, 0] >= np.float64(threshold))
        chance = np.zeros(len(trials))
        chance[alarmed] = 1
        # A gallery smaller than the one tested may hold none of the rivals that raised the alarm.
        rows = alarmed[trials.rivals[alarmed] > self.rivals]
        reaching = _count_reaching(trials.top, rows, threshold)
        if worst_case:
            reaching = np.where(reaching == trials.top.shape[1], trials.rivals[rows], reaching)
        none_drawn = rank_probability(
            trials.rivals[rows], reaching, rivals=self.rivals, ranks=np.ones(1, int)
        )
        chance[rows] -= none_drawn[:, 0]
        return chance


def combine_fpir_bounds(
    fpir: Values, sampling: tuple[Values, Values], model: tuple[Values, Values]
) -> tuple[FloatArray, FloatArray]:
    """Add two intervals in quadrature. Below the FPIR that is on a log scale, to stay above 0."""

    def log(rate: Values) -> FloatArray:
        return np.asarray(np.log(np.maximum(rate, 1e-30)))

    log_below = np.hypot(log(fpir) - log(sampling[0]), log(fpir) - log(model[0]))
    above = np.hypot(sampling[1] - fpir, model[1] - fpir)
    return fpir * np.exp(-log_below), np.minimum(1, fpir + above)


def _count_reaching(top: FloatArray, rows: IntArray, threshold: float) -> IntArray:
    """How many scores of each row reach the threshold, given that its first does. By bisection."""
    last_reaching = np.zeros(len(rows), np.int64)
    undecided = top.shape[1]
    while undecided > 1 and len(rows):
        half = undecided // 2
        reaches = top[rows, last_reaching + half] >= np.float64(threshold)
        last_reaching[reaches] += half
        undecided -= half
    return last_reaching + 1


def largest_gallery_from_unmated(trials: Trials) -> int:
    """The largest gallery whose FPIR rests on the searches without a mate alone; 0 if none.

    A few such searches serve up to the size tested, but are too few to extrapolate from. Past that
    size the mated searches join them, unless that would hide their higher impostor scores.
    """
    unmated = trials.unmated
    if not len(unmated):
        return 0
    long_enough = unmated[unmated.rivals - unmated.failed >= MIN_GALLERY]
    if long_enough.people >= MIN_PEOPLE or _scores_clearly_higher(unmated, trials.mated):
        return UNLIMITED
    return int(min(trials.mated.rivals.max(), unmated.rivals.min())) + 1


def _scores_clearly_higher(unmated: Trials, mated: Trials) -> bool:
    """Mann and Whitney's test of their best impostors, by person, at three standard errors."""
    ascending = np.sort(mated.top[:, 0])
    below = np.searchsorted(ascending, unmated.top[:, 0], "left")
    at_or_below = np.searchsorted(ascending, unmated.top[:, 0], "right")
    share_of_pairs_higher = np.mean([below, at_or_below]) / len(ascending)
    standard_error = np.sqrt((1 / unmated.people + 1 / mated.people) / 12)
    return bool(share_of_pairs_higher > 0.5 + 3 * standard_error)


def described_source(trials: Trials, largest_size: int) -> tuple[str, list[Note]]:
    """Which searches FPIR rests on, in words, and a note if that changes with the gallery."""
    unmated_up_to = largest_gallery_from_unmated(trials)
    source = fpir_source(mates_taken_out=not unmated_up_to)
    if not 0 < unmated_up_to < largest_size:
        return source, []
    other_source = fpir_source(mates_taken_out=True)
    note = messages.FEW_UNMATED_SEARCHES(
        people=counted(trials.unmated.people, "person", "people"),
        min_people=MIN_PEOPLE,
        min_scores=MIN_GALLERY,
        gallery_size=unmated_up_to,
        other_source=other_source,
    )
    return f"{source} and {other_source}", [note]
