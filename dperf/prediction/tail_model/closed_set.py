"""Step 4: rates at any gallery size and rank, from the posterior of each search's log rarity."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc, ndtri, pdtr

from dperf._jit import kernel, read_only
from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.measure.intervals import Bounds, rate_interval
from dperf.measure.ranks import rank_probability, unless_failed
from dperf.scan.identification.summary import Trials

_UNSEEN_LOSS = 0.1  # chosen, not fitted: a flawless test must still leave room for look-alikes
_MAX_TRAINED_SIZE = 2000  # larger tests than the training saw get no narrower an interval
_LOG_MEAN_GRID = np.linspace(-30, 30, 6001)  # where Poisson probabilities are tabulated


def unbeaten(trials: Trials) -> BoolArray:
    """Which searches found their mate at rank 1."""
    return np.asarray((trials.beaten_by == 0) & (trials.genuine > -np.inf))


def log_extrapolation(trials: Trials, gallery_size: int) -> float:
    """How far a gallery lies past the one tested: the mean log ratio of their rivals."""
    return float(np.log(((gallery_size - 1) / trials.rivals.clip(min=1)).clip(min=1)).mean())


@dataclass(frozen=True)
class RarityPosterior:
    """A discrete distribution of each search's log rarity.

    Attributes:
        log_rarities: The values that it may have, over (searches, values).
        weights: Their probabilities.
        difficulty: How hard the whole test looks to extrapolate. It widens the intervals.
    """

    log_rarities: FloatArray
    weights: FloatArray
    difficulty: float = 0.0


@dataclass(frozen=True)
class Forecast:
    """Each search's chance of success in a gallery of any size.

    Attributes:
        trials: The mated searches, without any twins among their rivals.
        posterior: Of the searches among them that are `unbeaten`.
        error_coefficients: See `extrapolation_bounds`.
        suspect_wins: For each search, whether a suspected twin in the test beat its mate.
        twin_win_chance: For any search, the chance that it has a twin enrolled who does so.
    """

    trials: Trials
    posterior: RarityPosterior
    error_coefficients: Mapping[str, float]
    suspect_wins: BoolArray | np.bool_ = np.False_
    twin_win_chance: float = 0.0

    def with_suspects(self, as_tested: Trials) -> "Forecast":
        """With the suspects of these same searches put back, as one rival each at any size."""
        return replace(self, suspect_wins=as_tested.beaten_by > self.trials.beaten_by)

    def with_twins(self, win_chance: float) -> "Forecast":
        """With a share of the population's mates beaten by a twin."""
        return replace(self, twin_win_chance=win_chance)

    def chances(self, gallery_size: int, ranks: IntArray) -> FloatArray:
        """Each search's chance of success, over (searches, ranks). Exact up to the size tested."""
        return self._after_twins(self._ordinary_chances, gallery_size, ranks)

    def measured_chances(self, gallery_size: int, ranks: IntArray) -> FloatArray:
        """The chances if no new rival beat a mate."""
        return self._after_twins(self._tested_chances, gallery_size, ranks)

    def _after_twins(
        self, chances: Callable[[int, IntArray], FloatArray], gallery_size: int, ranks: IntArray
    ) -> FloatArray:
        """A twin who wins leaves one rank fewer to the other rivals."""
        has_new_rivals = self.trials.rivals < gallery_size - 1
        twin_wins = (self.suspect_wins & has_new_rivals) + self.twin_win_chance * (gallery_size > 1)
        chance = chances(gallery_size, ranks)
        if not twin_wins.any():
            return chance
        behind_twin = np.zeros(chance.shape)
        if (ranks > 1).any():
            behind_twin[:, ranks > 1] = chances(gallery_size, ranks[ranks > 1] - 1)
        return np.asarray(chance + twin_wins[:, None] * (behind_twin - chance))

    def _ordinary_chances(self, gallery_size: int, ranks: IntArray) -> FloatArray:
        """Past the size tested, take a search with n tested rivals in a gallery of G.

        If it is unbeaten, a Poisson number of new rivals beats it, with a mean of
        exp(-log rarity) (G - 1 - n) / n.

        If c rivals beat it, its chance p of losing to a rival has the posterior
        Gamma(c + power, rate n). The number of new rivals that beat it is then negative binomial,
        and is below rank - c with the chance I(n / (G - 1); c + power, rank - c), where I is the
        regularised incomplete beta function.
        """
        trials = self.trials
        rivals = gallery_size - 1
        chance = self._tested_chances(gallery_size, ranks)
        has_new_rivals = trials.rivals < rivals
        if not has_new_rivals.any():
            return chance

        is_unbeaten = unbeaten(trials)
        at_risk = is_unbeaten & has_new_rivals
        posterior_rows = np.flatnonzero(has_new_rivals[is_unbeaten])
        log_new_per_tested = np.log(rivals / trials.rivals[at_risk] - 1)
        log_rarities = read_only(self.posterior.log_rarities)
        weights = read_only(self.posterior.weights)
        # The prior density of p is p^(power - 1). The power is then about the share of the beaten
        # searches that were beaten only once.
        power = (np.sum(trials.beaten_by == 1) + 1) / (np.sum(trials.beaten_by > 0) + 4)

        for column, rank in enumerate(ranks):
            if rank > rivals:
                continue
            miss_table = 1 - pdtr(rank - 1, np.exp(_LOG_MEAN_GRID))
            miss = _posterior_mean(
                miss_table, log_new_per_tested, posterior_rows, log_rarities, weights
            )
            chance[at_risk, column] = 1 - miss.clip(0, 1)

            runner_up = has_new_rivals & (trials.beaten_by > 0) & (trials.beaten_by < rank)
            beaten_by = trials.beaten_by[runner_up]
            share_tested = trials.rivals[runner_up] / rivals
            chance[runner_up, column] = betainc(beaten_by + power, rank - beaten_by, share_tested)
        return unless_failed(trials.genuine, chance)

    def _tested_chances(self, gallery_size: int, ranks: IntArray) -> FloatArray:
        """Up to the size tested a suspect is drawn like any rival. Past it, see `_after_twins`."""
        trials = self.trials
        rivals = gallery_size - 1
        pool = np.maximum(trials.rivals, rivals)
        beaten_by = trials.beaten_by + (self.suspect_wins & (trials.rivals >= rivals))
        chance = rank_probability(pool, beaten_by, rivals=rivals, ranks=ranks)
        return unless_failed(trials.genuine, chance)

    def interval(self, gallery_size: int, rank: int, chance: FloatArray, level: float) -> Bounds:
        """For the mean of a column of `chances`."""
        measured = self.measured_chances(gallery_size, np.array([rank]))[:, 0]
        sampling = rate_interval(chance, self.trials.person, level, seen=measured)
        case = self._extrapolation(gallery_size, chance, measured)
        model = extrapolation_bounds(case, self.error_coefficients, float(ndtri((1 + level) / 2)))
        low, high = combine_rate_bounds(case.predicted_rate, sampling, model)
        return max(0.0, float(low)), min(1.0, float(high))

    def shifted(
        self, gallery_size: int, chance: FloatArray, measured: FloatArray, standard_errors: float
    ) -> FloatArray:
        """The chances if the loss to new rivals is so many standard errors above the model's.

        Their mean is a bound of `extrapolation_bounds`. A greater loss falls on all searches alike,
        and a smaller one spares each in proportion to its own.
        """
        case = self._extrapolation(gallery_size, chance, measured)
        rate = case.predicted_rate
        low, high = extrapolation_bounds(case, self.error_coefficients, abs(standard_errors))
        if standard_errors > 0:
            return np.asarray(chance * min(float(low / max(float(rate), 1e-300)), 1))
        share_spared = (high - rate) / max(float(case.measured_rate - rate), 1e-300)
        return np.asarray(chance + (measured - chance) * np.clip(share_spared, 0, 1))

    def _extrapolation(
        self, gallery_size: int, chance: FloatArray, measured: FloatArray
    ) -> "Extrapolation":
        return Extrapolation(
            measured_rate=float(measured.mean()),
            predicted_rate=float(chance.mean()),
            log_ratio=log_extrapolation(self.trials, gallery_size),
            people=self.trials.people,
            rivals=float(np.median(self.trials.rivals)),
            difficulty=self.posterior.difficulty,
        )


Values = FloatArray | float  # one in a prediction, and many at once in training


@dataclass(frozen=True)
class Extrapolation:
    """What decides the error of extrapolating a rate.

    Attributes:
        measured_rate: The rate among the tested rivals.
        predicted_rate: The rate in the larger gallery.
        log_ratio: The log of how many times more rivals that gallery has.
        people: How many people searched.
        rivals: How many rivals a search met.
        difficulty: As in `RarityPosterior`.
    """

    measured_rate: Values
    predicted_rate: Values
    log_ratio: Values
    people: Values
    rivals: Values
    difficulty: Values


def extrapolation_bounds(
    case: Extrapolation, coefficients: Mapping[str, float], standard_errors: float
) -> tuple[FloatArray, FloatArray]:
    """The least and the most that a rate may be, through the error of extrapolating alone.

    The loss is ln(measured rate / predicted rate), plus an allowance for losses of which the test
    shows no sign. It is off by a log-normal factor, whose log has the standard deviation

        exp(intercept + the sum of coefficient * covariate).
    """
    log_ratio = case.log_ratio
    allowance = _UNSEEN_LOSS * log_ratio * (1 + log_ratio) / case.people
    rate_ratio = np.maximum(case.measured_rate, 1e-12) / np.maximum(case.predicted_rate, 1e-12)
    loss = np.log(rate_ratio).clip(min=0) + allowance
    # It grows once the gallery is larger than the impostors of all searches together.
    log_ratio_past_pool = np.logaddexp(0, log_ratio - np.log(case.people))
    covariates = {
        "extrapolation": np.log1p(log_ratio),
        "past_pool": np.log1p(log_ratio_past_pool),
        "loss": np.log(loss + 0.01) + 2,
        "people": np.log(np.minimum(case.people, _MAX_TRAINED_SIZE)) - 6,
        "rivals": np.log(np.minimum(case.rivals, _MAX_TRAINED_SIZE)) - 6,
        "difficulty": case.difficulty,
    }
    effects = sum(coefficients[name] * value for name, value in covariates.items())
    log_factor_std = np.exp(coefficients["intercept"] + effects)
    factor = np.exp(np.minimum(standard_errors * log_factor_std, 30))
    most_loss = (loss * factor - allowance).clip(min=0)
    least_loss = (loss * (1 / factor) - allowance).clip(min=0)
    return case.measured_rate * np.exp(-most_loss), case.measured_rate * np.exp(-least_loss)


def combine_rate_bounds(
    rate: Values, sampling: tuple[Values, Values], model: tuple[Values, Values]
) -> tuple[FloatArray, FloatArray]:
    """Add two intervals around a rate in quadrature, on each side."""
    below = np.hypot(rate - sampling[0], rate - model[0])
    above = np.hypot(sampling[1] - rate, model[1] - rate)
    return np.asarray(rate - below), np.asarray(rate + above)


@kernel
def _posterior_mean(
    table: FloatArray,
    log_new_per_tested: FloatArray,
    rows: IntArray,
    log_rarities: FloatArray,
    weights: FloatArray,
) -> FloatArray:
    """For each of the posterior's `rows`, the mean of a function of the log Poisson mean.

    `table` holds the function over `_LOG_MEAN_GRID`. That grid is even, which spares the search
    that `np.interp` makes for each value.
    """
    means = np.zeros(len(rows))
    last = len(table) - 1
    cells_per_unit = last / (_LOG_MEAN_GRID[-1] - _LOG_MEAN_GRID[0])
    for i, row in enumerate(rows):
        for j in range(log_rarities.shape[1]):
            log_mean = log_new_per_tested[i] - log_rarities[row, j]
            position = min(max((log_mean - _LOG_MEAN_GRID[0]) * cells_per_unit, 0), last)
            cell = int(position) if position < last else last - 1
            rise = (position - cell) * (table[cell + 1] - table[cell])
            means[i] += weights[row, j] * (table[cell] + rise)
    return means
