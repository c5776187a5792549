"""Step 5: each search's false alarms, at any gallery size and threshold.

A search whose best impostor reaches the threshold stays a false alarm. How many such impostors it
would meet among new rivals comes from the pooled curve, a learnt correction, and the level of its
own impostors. `FalseAlarmModel` holds that for all gallery sizes, and `FpirCurve` for one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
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
from dperf.prediction.tail_model.closed_set import Values, log_extrapolation
from dperf.prediction.tail_model.features import Description, ScaledSearches, row_blocks
from dperf.prediction.tail_model.networks import Tensor, trained_weights
from dperf.prediction.tail_model.pool import Pool
from dperf.prediction.tail_model.pooled_curve import ANCHOR_RANK
from dperf.prediction.validation import MIN_GALLERY, MIN_PEOPLE
from dperf.scan.identification.summary import Trials

# Chosen, not fitted: an error for each e-fold of extrapolation, as a real matcher is like none of
# those on which the networks learnt their own error.
_REAL_MATCHER_ERROR = 0.07
# Searches are put in classes by their level. The highest raise most alarms, so theirs are small.
_CLASS_EDGES = (0.08, 0.2, 0.33, 0.46, 0.58, 0.69, 0.78, 0.85, 0.9, 0.94, 0.967, 0.984, 0.994)
_LEAST_TRAINED_LOG_COUNT = -12
_LOG_COUNTS_PAST_POOL = -np.geomspace(4.5, 36, 20)


class LevelClasses(NamedTuple):
    """Searches grouped by the level of their impostors.

    Attributes:
        of_search: Each search's class.
        shares: Each class's share of the searches.
        levels: Its mean level, less that of all searches.
    """

    of_search: IntArray
    shares: FloatArray
    levels: FloatArray

    @classmethod
    def of(cls, trials: Trials, pool: Pool) -> "LevelClasses":
        blocks = row_blocks(len(trials))
        level = np.concatenate([ScaledSearches.of(trials[rows], pool).level for rows in blocks])
        of_search = np.searchsorted(np.quantile(level, _CLASS_EDGES), level)
        classes = len(_CLASS_EDGES) + 1
        counts = np.bincount(of_search, minlength=classes)
        totals = np.bincount(of_search, level - level.mean(), minlength=classes)
        return cls(of_search, counts / len(level), totals / counts.clip(min=1))


class AlarmOutputs(NamedTuple):
    """What the networks give for each threshold.

    Attributes:
        shift: Of the log of the pooled count, in units of `reach`.
        tilt: How fast the log of a search's alarms rises with its level, less 1.
        bend: How much faster it rises at high levels.
        log_shape: Of the frailty within a class. It is low if few searches have most alarms.
        skew: Sets the frailty's power, between 0.02 (nearly gamma) and 0.98.
        log_error: The log of the standard error of the log of the alarms, in units of `reach`.
    """

    shift: Tensor
    tilt: Tensor
    bend: Tensor
    log_shape: Tensor
    skew: Tensor
    log_error: Tensor


def reach(log_count: FloatArray) -> FloatArray:
    """The unit of a correction. It grows with the distance past the counted part of the curve."""
    return np.asarray(0.3 + 0.2 * (np.log(ANCHOR_RANK) - log_count).clip(min=0))


def log_class_ratios(
    outputs: AlarmOutputs, shares: Tensor, levels: Tensor, xp: ModuleType = np
) -> Tensor:
    """The log of each class's alarms over the mean of all, over (..., thresholds, classes)."""
    levels = levels[..., None, :]
    curvature = xp.sqrt(levels**2 + 0.25)
    effects = (1 + outputs.tilt[..., None]) * levels + outputs.bend[..., None] * curvature
    effects = effects.clip(-30, 30)
    return effects - xp.log((shares[..., None, :] * xp.exp(effects)).sum(axis=-1, keepdims=True))


def new_alarm_hazard(
    log_mean: Tensor, new_per_tested: Tensor, log_shape: Tensor, skew: Tensor, xp: ModuleType = np
) -> Tensor:
    """-ln P(new rivals raise no alarm | the tested ones raised none).

    With a frailty from Hougaard's family, of shape a and power b, and m alarms on average,

        -ln P(no alarm) = (a / b) ((1 + m / a) ^ b - 1).

    The result is that for the tested and new rivals together, less that for the tested ones.

    Args:
        log_mean: The log of the mean alarms of a search, among as many rivals as were tested.
        new_per_tested: The number of new rivals over the number tested.
        log_shape: As in `AlarmOutputs`.
        skew: Likewise.
        xp: NumPy, or `jax.numpy` in training.
    """
    shape = xp.exp(log_shape.clip(-6, 6))
    power = 0.02 + 0.48 * (1 + xp.tanh(skew / 2 - 0.75))
    tested = xp.exp(log_mean.clip(-60, 10)) / shape
    growth = xp.expm1(power * xp.log1p(tested * new_per_tested / (1 + tested)))
    return shape / power * (1 + tested) ** power * growth


@dataclass(frozen=True)
class FalseAlarmModel:
    """The alarms of each class of searches, over a grid of thresholds.

    Attributes:
        trials: The searches without a mate, or with the mate taken out.
        pool: Their impostors.
        classes: Their classes.
        grid: The thresholds, as minus the log of the pooled count, in ascending order.
        log_means: Over (grid, classes), the log of a search's mean alarms among the usual rivals.
        outputs: The networks', over the grid.
        log_error: Over the grid, the standard error of the log of the alarms.
    """

    trials: Trials
    pool: Pool
    classes: LevelClasses
    grid: FloatArray
    log_means: FloatArray
    outputs: AlarmOutputs
    log_error: FloatArray

    @classmethod
    def fit(cls, trials: Trials, description: Description) -> "FalseAlarmModel":
        """Correct the pooled curve with the networks."""
        pool = description.pool
        thresholds = _threshold_grid(pool)
        log_count = pool.curve.log_count(thresholds)
        weights = trained_weights()
        features = description.threshold_features(thresholds)
        outputs = AlarmOutputs(*weights.ensembles["false_alarms"].predict(features).astype(float))

        classes = LevelClasses.of(trials, pool)
        # Past the rarest thresholds of the training, a correction may grow only slowly.
        trained = log_count.clip(min=_LEAST_TRAINED_LOG_COUNT)
        correction = outputs.shift.clip(-4, 4) * reach(trained)
        correction += outputs.shift.clip(-1.5, 1.5) * (reach(log_count) - reach(trained))
        log_mean = log_count - np.log(pool.searches) + correction
        log_means = log_mean[:, None] + log_class_ratios(outputs, classes.shares, classes.levels)
        error = weights.false_alarm_error_factor * np.exp(outputs.log_error) * reach(log_count)
        return cls(trials, pool, classes, -log_count, log_means, outputs, error)

    def curve(self, rivals: int, as_tested: Trials) -> "FpirCurve":
        """For searches that meet so many rivals. `as_tested` are `trials` with any suspects."""
        return FpirCurve(self, as_tested, rivals)


def _threshold_grid(pool: Pool) -> FloatArray:
    """Evenly spaced in the log of the pooled count. On a coarse scale they are its values."""
    within_pool = np.linspace(pool.curve.log_counts[0], -4, 72)
    scores = pool.curve.score(np.append(within_pool, _LOG_COUNTS_PAST_POOL))
    position = np.searchsorted(pool.ascending, scores)
    next_value = pool.ascending.take(position, mode="clip")
    is_tied = pool.reaching(next_value) - pool.reaching(np.nextafter(next_value, np.inf)) > 3
    return np.unique(np.where(is_tied, np.maximum(scores, next_value), scores))


@dataclass(frozen=True)
class FpirCurve:
    """False alarms against the threshold, for searches that meet so many `rivals`.

    `standard_errors` supposes that the true log of the alarms from new rivals is so many standard
    errors above the model's.
    """

    model: FalseAlarmModel
    trials: Trials
    rivals: int

    def chances(self, threshold: float, standard_errors: float = 0) -> FloatArray:
        """Each search's chance of an alarm, from a tested rival or else from a new one."""
        measured = self.measured_chances(threshold)
        new_alarm = self._new_alarm_by_kind(threshold, standard_errors)[self._kinds.of_search]
        return np.asarray(measured + (1 - measured) * new_alarm)

    def fpir_function(self, weights: FloatArray | None = None) -> Callable[[float, float], float]:
        """The weighted mean of `chances`, made quick enough to call many times."""
        weights = np.ones(len(self.trials)) if weights is None else weights
        kind = self._kinds.of_search
        weight_of_kind = np.bincount(kind, weights, minlength=len(self._kinds.new_per_tested))
        total = weights.sum()

        def fpir(threshold: float, standard_errors: float = 0) -> float:
            new_alarm = self._new_alarm_by_kind(threshold, standard_errors)
            rows, measured = self._alarmed(threshold)
            from_tested = (weights[rows] * measured * (1 - new_alarm[kind[rows]])).sum()
            return float((weight_of_kind @ new_alarm + from_tested) / total)

        return fpir

    def rivals_past(self, threshold: float, standard_errors: float = 0) -> FloatArray:
        """Each search's expected number of rivals at or above the threshold."""
        trials = self.trials
        rows = np.flatnonzero(self._best >= np.float64(threshold))
        share_enrolled = (self.rivals / trials.rivals[rows]).clip(max=1)
        tested = np.zeros(len(trials))
        tested[rows] = _count_reaching(trials.top, rows, threshold) * share_enrolled
        kinds = self._kinds
        means = self._look_up(self.model.log_means, threshold, standard_errors)
        return np.asarray(tested + (means[kinds.classes] * kinds.new_per_tested)[kinds.of_search])

    def measured_chances(self, threshold: float, *, worst_case: bool = False) -> FloatArray:
        """Each search's exact chance of an alarm from the rivals that it was tested against.

        In the `worst_case`, if all the kept impostors reach the threshold, so do all the others.
        """
        rows, measured = self._alarmed(threshold, worst_case=worst_case)
        chance = np.zeros(len(self.trials))
        chance[rows] = measured
        return chance

    def require_enough_impostors(self, threshold: float) -> None:
        """Refuse a threshold at which FPIR depends on impostors that the scan did not keep."""
        most = self.measured_chances(threshold, worst_case=True)
        least = self.measured_chances(threshold)
        if (most - least).mean() > TRUNCATION_TOLERANCE:
            top_k = self.trials.top.shape[1]
            raise DperfError(messages.TOO_FEW_IMPOSTORS_KEPT(rivals=self.rivals, top_k=top_k))

    @cached_property
    def _best(self) -> FloatArray:
        return self.trials.top[:, 0].copy()

    @cached_property
    def _kinds(self) -> "_Kinds":
        return _Kinds.of(self.model, self.rivals)

    @cached_property
    def _usual_new_per_tested(self) -> float:
        """The mean over the searches that have new rivals."""
        new = self._kinds.new_per_tested[self._kinds.of_search]
        return float(new[new > 0].mean()) if new.any() else 1.0

    @cached_property
    def _log_hazards(self) -> FloatArray:
        """Over (grid, classes), the log of `new_alarm_hazard` for the usual new rivals."""
        outputs = self.model.outputs
        hazards = new_alarm_hazard(
            self.model.log_means,
            self._usual_new_per_tested,
            outputs.log_shape[:, None],
            outputs.skew[:, None],
        )
        return np.asarray(np.log(hazards))

    @cached_property
    def _log_error(self) -> FloatArray:
        real_matcher_error = _REAL_MATCHER_ERROR * log_extrapolation(self.trials, self.rivals + 1)
        return np.asarray(np.hypot(self.model.log_error, real_matcher_error))

    def _look_up(self, log_table: FloatArray, threshold: float, errors: float) -> FloatArray:
        """Each class's value at the threshold, from a table of logs over (grid, classes)."""
        pool = self.model.pool
        grid = self.model.grid
        if threshold > pool.cap:
            return np.zeros(log_table.shape[1])
        scaled = pool.scaled_thresholds(np.array(threshold, float))
        place = min(-pool.curve.log_count(scaled), grid[-1])
        # Past the grid the alarms fall exponentially, so that some threshold keeps any target.
        past_grid = max(scaled - pool.curve.score(-grid[-1:])[0], 0) / pool.curve.unit
        # A stricter threshold must never give more alarms.
        cell = max(int(np.searchsorted(grid, place)) - 1, 0)
        stricter = log_table[cell:] + errors * self._log_error[cell:, None]
        at_cell = stricter.max(axis=0)
        at_next = stricter[1:].max(axis=0)
        share_of_cell = np.interp(place, grid, np.arange(len(grid))) - cell
        log_value = at_cell + share_of_cell * (at_next - at_cell) - past_grid
        return np.asarray(np.exp(log_value.clip(max=50)))

    def _new_alarm_by_kind(self, threshold: float, standard_errors: float) -> FloatArray:
        kinds = self._kinds
        if not kinds.new_per_tested.any():
            return np.zeros(len(kinds.classes))
        hazards = self._look_up(self._log_hazards, threshold, standard_errors)[kinds.classes]
        return np.asarray(-np.expm1(-hazards * kinds.new_per_tested / self._usual_new_per_tested))

    def _alarmed(
        self, threshold: float, *, worst_case: bool = False
    ) -> tuple[IntArray, FloatArray]:
        """The rows with a tested impostor at or above the threshold, and their chance of one."""
        trials = self.trials
        alarmed = np.flatnonzero(self._best >= np.float64(threshold))
        chance = np.ones(len(alarmed))
        # A gallery smaller than the one tested may hold none of the rivals that raised the alarm.
        is_larger = trials.rivals[alarmed] > self.rivals
        if not is_larger.any():
            return alarmed, chance
        rows = alarmed[is_larger]
        reaching = _count_reaching(trials.top, rows, threshold)
        if worst_case:
            reaching = np.where(reaching == trials.top.shape[1], trials.rivals[rows], reaching)
        none_drawn = rank_probability(
            trials.rivals[rows], reaching, rivals=self.rivals, ranks=np.ones(1, int)
        )
        chance[is_larger] -= none_drawn[:, 0]
        return alarmed, chance


class _Kinds(NamedTuple):
    """Searches of one class that met as many rivals have the same new alarms.

    Attributes:
        of_search: Each search's kind.
        classes: Each kind's class.
        new_per_tested: Its new rivals, over the usual number tested.
    """

    of_search: IntArray
    classes: IntArray
    new_per_tested: FloatArray

    @classmethod
    def of(cls, model: FalseAlarmModel, rivals: int) -> "_Kinds":
        tested = model.trials.rivals.astype(np.int64)
        class_count = len(model.classes.shares)
        codes = tested * class_count + model.classes.of_search
        distinct = np.unique(codes)
        new_per_tested = (rivals - distinct // class_count).clip(min=0) / tested.mean()
        return cls(np.searchsorted(distinct, codes), distinct % class_count, new_per_tested)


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
