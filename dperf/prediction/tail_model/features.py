"""Input features of the networks that correct the tail model.

No feature changes with the unit of the scores. Small constants added to counts and ratios keep the
logarithms finite in small tests. A feature's name binds it to its weights, so the order here does
not matter. Adding a feature, or changing what one means, calls for training again.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import FloatArray
from dperf.prediction.tail_model.censoring import impute_capped_mates
from dperf.prediction.tail_model.closed_set import unbeaten
from dperf.prediction.tail_model.hazard import FLEXIBLE, HazardModel, normal_scores
from dperf.prediction.tail_model.networks import Features
from dperf.prediction.tail_model.pooled_tail import PooledTail, bounded
from dperf.scan.identification.summary import Trials

_POOL_RANKS = (1, 3, 10, 30, 100, 300, 1000, 3000)  # among the impostors of all searches
_PARETO_SIZES = (30, 100, 1000, 3000)  # how many extremes each further Pareto tail is fitted to
_GENUINE_QUANTILES = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_MARGIN_QUANTILES = (0.1, 0.5, 0.9)
_BEATEN_BY_BINS = (1, 2, 4, 9)  # the lower edges of the bins after the first
_LOG_RARITY_BINS = (1, 2, 3, 4.5, 6.5, 10)


def search_features(trials: Trials, stable: HazardModel) -> tuple[FloatArray, Features]:
    """The closed set: each search's log rarity by the hazard model, and features to correct it.

    The log rarity is the mean of those from the stable and the flexible design.
    """
    genuine = bounded(trials.genuine)
    genuine_z = stable.pool.to_exponential(genuine)
    flexible = stable.refitted(FLEXIBLE)
    by_stable = stable.log_rarity(genuine_z)
    by_flexible = flexible.log_rarity(genuine_z)
    log_rarity = (by_stable + by_flexible) / 2

    tail = _TailSummary(stable, trials.genuine)
    scale = tail.search_scale
    best, second, fourth = stable.scores.take([0, 1, 3], axis=1, mode="clip").T
    last = stable.scores[:, -1]
    margin = (genuine - fourth) / scale
    lead_in_pool = (genuine_z - stable.impostor_z[:, 0]).clip(min=0) / flexible.unit
    headroom = tail.log_headroom(genuine)
    of_cases = {
        "log_rarity": _soft_log(log_rarity),
        "design_disagreement": _soft_log(by_stable) - _soft_log(by_flexible),
        "margin": _soft_log(margin),
        "margin_in_mean_scale": _soft_log((genuine - fourth) / scale.mean()),
        "lead": np.arcsinh((genuine - best) / scale),
        "lead_in_pool": _soft_log(lead_in_pool),
        "first_gap": np.arcsinh((best - second) / scale),
        "relative_scale": np.log(scale / scale.mean()),
        "genuine_past_pool": _soft_log(genuine_z - np.log(stable.pool.size)),
        "genuine_height": _soft_log((genuine - tail.score_at[100]) / tail.unit),
        "headroom": headroom,
        "headroom_used": np.log((tail.log_headroom(last) - headroom).clip(min=0) + 0.02),
        "flexible_exposure": _log_exposure_per_event(flexible),
        "stable_exposure": _log_exposure_per_event(stable),
        **stable.search_covariates,
    }

    first_gap = tail.spacings[:, 0] / scale
    is_large_gap = first_gap > 2.5  # in about a tenth of the searches
    margin_quantiles = _soft_log(np.quantile(margin, _MARGIN_QUANTILES))
    of_test = {
        **tail.features(),
        **_fit_features(flexible, tail),
        "stable_frailty_shape": np.log(stable.frailty_shape),
        **_coefficient_features(flexible),
        **_rank_features(trials, log_rarity),
        **_named("margin_quantile", _MARGIN_QUANTILES, margin_quantiles),
        "genuine_level_correlation": _rank_correlation(genuine, last),
        "genuine_scale_correlation": _rank_correlation(genuine, scale),
        "genuine_best_correlation": _rank_correlation(genuine, best),
        **_by_tercile("first_gap_by_genuine", first_gap, genuine),
        **_by_tercile("large_gaps_by_genuine", 10.0 * is_large_gap, genuine),
        **_by_tercile("first_gap_by_margin", first_gap, genuine - last),
    }
    return log_rarity, Features(of_cases, of_test)


def threshold_features(
    model: HazardModel, genuine: FloatArray, thresholds: FloatArray
) -> tuple[FloatArray, Features]:
    """The open set: the log of the expected alarms at each threshold, and features to correct it.

    The alarms are those of a search that has none so far, among as many new rivals as were tested.
    By Good and Turing's argument, they add up to the number of searches that have exactly one:

        expected alarms = (impostors past the threshold) * (share of those that are alone in
                           their search) / (searches with none).

    The first factor comes from the pooled tail, so that it goes on past the best score.
    """
    tail = _TailSummary(model, genuine)
    searches = len(model.scores)
    threshold_z = model.pool.to_exponential(thresholds)
    log_fitted_count = np.log(model.pool.size) - threshold_z
    observed_count = model.pool.size - np.searchsorted(tail.impostors, thresholds)
    with_alarm = tail.searches_reaching(thresholds, times=1)
    with_one_alarm = with_alarm - tail.searches_reaching(thresholds, times=2)
    without_alarm = searches - with_alarm
    log_singleton_share = np.log((with_one_alarm + 3) / (observed_count + 3))
    log_expected_alarms = log_fitted_count + log_singleton_share - np.log(without_alarm + 1)

    mate_log_odds = tail.mate_log_odds(thresholds)
    headroom = tail.log_headroom(thresholds)
    of_cases = {
        "fitted_count": _soft_log(log_fitted_count),
        "observed_over_fitted": np.log((observed_count + 0.5) / (np.exp(log_fitted_count) + 0.5)),
        "singleton_share": log_singleton_share,
        "share_without_alarm": np.log((without_alarm + 1) / (searches + 1)),
        "mate_log_odds": mate_log_odds,
        "above_median_mate": _soft_log((thresholds - np.median(tail.mates_or_best)) / tail.unit),
        "headroom": headroom,
    }
    for size, fit in tail.pareto_fits.items():
        disagreement = threshold_z - fit.to_exponential(thresholds)
        of_cases[f"pareto_disagreement_{size}"] = np.arcsinh(disagreement)
    for rank in (1, 10, 100):
        score = np.array([tail.score_at[rank]])
        of_cases[f"above_rank_{rank}"] = np.arcsinh((thresholds - score) / tail.unit)
        # The log of how many times more mates reach that score than reach the threshold.
        mates_lost = np.logaddexp(0, -mate_log_odds) - np.logaddexp(0, -tail.mate_log_odds(score))
        of_cases[f"mates_lost_from_rank_{rank}"] = np.arcsinh(mates_lost)
    for rank in (30, 300):
        disagreement = tail.power_law_log_count(headroom, rank) - log_fitted_count
        of_cases[f"power_law_disagreement_{rank}"] = np.arcsinh(disagreement)

    of_test = {
        **tail.features(),
        **_fit_features(model, tail),
        "mates": np.log1p(len(tail.mates)),
        **_coefficient_features(model),
    }
    for rank in (3, 300):
        z = model.pool.to_exponential(np.full(searches, tail.score_at[rank]))
        alarms = np.exp(-model.log_rarity(z))
        of_test[f"dispersion_at_rank_{rank}"] = np.log(np.mean(alarms**2) / np.mean(alarms) ** 2)
    return log_expected_alarms, Features(of_cases, of_test)


class _TailSummary:
    """The upper end of the pooled impostors beside the genuine scores, in the matcher's units.

    Attributes:
        impostors: The pooled impostors, in ascending order.
        score_at: The pooled impostor at each of `_POOL_RANKS`, or the lowest in a smaller pool.
        unit: The mean excess of the best 300 impostors.
        mates: The genuine scores in ascending order, with any cap undone. There may be none.
        mates_or_best: The same, or the best impostor if there are none.
        ceiling: About the score of a perfect match, at which the impostors must end too.
        pareto_fits: The pooled tail, fitted again to each of `_PARETO_SIZES` extremes.
        spacings: The gaps between each search's impostors, times their rank. In an exponential
            tail, all of these normalised spacings have the same distribution.
        search_scale: Each search's mean spacing, plus a tenth of the overall mean.
    """

    def __init__(self, model: HazardModel, genuine: FloatArray) -> None:
        self.model = model
        self.impostors = np.sort(model.scores, axis=None)
        self.score_at = {rank: self._best(rank)[0] for rank in _POOL_RANKS}
        self.unit = max(float(np.mean(self._best(300) - self.score_at[300])), 1e-100)
        self.mates = impute_capped_mates(np.sort(bounded(genuine[genuine > -np.inf])))
        self.mates_or_best = self.mates if len(self.mates) else self._best(1)
        highest = max(np.quantile(self.mates_or_best, 0.995), self.score_at[1])
        self.ceiling = highest + 0.3 * self.unit
        self.pareto_fits = {size: PooledTail.fit(self.impostors, size) for size in _PARETO_SIZES}

        spacings = -np.diff(model.scores, axis=1) * np.arange(1, model.scores.shape[1])
        self.spacings = spacings if spacings.any() else np.ones((len(spacings), 1))
        self.search_scale = self.spacings.mean(axis=1) + 0.1 * self.spacings.mean()

    def _best(self, count: int) -> FloatArray:
        return self.impostors[-count:]

    def _scores_at(self, ranks: Iterable[int]) -> FloatArray:
        return np.array([self.score_at[rank] for rank in ranks])

    def log_headroom(self, scores: ArrayLike) -> FloatArray:
        """The log of the distance from each score up to the ceiling."""
        headroom = (self.ceiling - np.asarray(scores)) / self.unit
        return np.asarray(np.log(headroom.clip(min=0.1)))

    def mate_log_odds(self, scores: FloatArray) -> FloatArray:
        """The log odds that a genuine score reaches each score."""
        below = np.searchsorted(self.mates, scores)
        return np.asarray(np.log((len(self.mates) - below + 0.5) / (below + 0.5)))

    def searches_reaching(self, scores: FloatArray, *, times: int) -> FloatArray:
        """How many searches have at least so many impostors at or above each score."""
        column = self.model.scores[:, times - 1 : times].ravel()  # empty if the rows are shorter
        return np.asarray(len(column) - np.searchsorted(np.sort(column), scores), float)

    def power_law_log_count(self, log_headroom: FloatArray, rank: int) -> FloatArray:
        """The log count of impostors past a score, if the count is a power of the headroom.

        The power is the most likely one for the best `rank` impostors.
        """
        best = self._best(rank)
        start = self.log_headroom(self.score_at[rank])
        power = 1 / max(float(np.mean(start - self.log_headroom(best))), 1e-6)
        return np.asarray(np.log(len(best)) + power * (log_headroom - start))

    def features(self) -> dict[str, float]:
        """The shape of the pooled tail, how the searches differ, and where the mates lie."""
        scale = self.search_scale
        shapes = [fit.extremes.shape for fit in self.pareto_fits.values()]
        steps = np.log(-np.diff(self._scores_at(_POOL_RANKS)) / self.unit + 0.1)
        # It is low if a few searches hold most of the best impostors.
        ranks = _POOL_RANKS[2:]
        searches = self.searches_reaching(self._scores_at(ranks), times=1)
        searches_per_impostor = np.log(searches / np.minimum(ranks, len(self.impostors)))
        headroom_ranks = (3, 300)
        headroom = self.log_headroom(self._scores_at(headroom_ranks))
        quantiles = np.quantile(self.mates_or_best, _GENUINE_QUANTILES)
        heights = _soft_log((quantiles - self.score_at[100]) / self.unit)
        lowest, median, highest = quantiles[::3]
        skew = ((highest - median) - (median - lowest)) / (np.ptp(quantiles) + 0.1 * self.unit)
        odds_ranks = (3, 30, 300, 3000)
        mate_log_odds = self.mate_log_odds(self._scores_at(odds_ranks))
        return {
            "rivals": np.log(np.median(self.model.rivals)),
            **_named("pareto_shape", _PARETO_SIZES, shapes),
            **_named("step_to_rank", _POOL_RANKS[1:], steps),
            **_named("searches_per_impostor", ranks, searches_per_impostor),
            "mean_scale": np.log(scale.mean() / self.unit + 0.01),
            "log_scale_std": np.log(scale).std(),
            "level_scale_correlation": _rank_correlation(self.model.scores[:, -1], scale),
            **_named("headroom_at_rank", headroom_ranks, headroom),
            **_named("genuine_quantile", _GENUINE_QUANTILES, heights),
            "genuine_skew": np.tanh(skew),
            **_named("mate_log_odds_at_rank", odds_ranks, mate_log_odds),
        }


def _fit_features(model: HazardModel, tail: _TailSummary) -> dict[str, float]:
    """How well the far tail is known, and how unevenly it falls on the searches."""
    spacings = tail.spacings / tail.search_scale[:, None]
    first = spacings[:, 0]
    upper = spacings[:, 1:4] if spacings.shape[1] > 1 else spacings
    lower = spacings[:, spacings.shape[1] // 2 :]
    return {
        "searches": np.log(len(spacings)),
        "pool_shape": model.pool.extremes.shape,
        "frailty_shape": np.log(model.frailty_shape),
        "anchor_std": np.log(model.anchor.std() / model.unit + 0.05),
        "upper_over_lower_spacing": np.log((upper.mean() + 0.01) / (lower.mean() + 0.01)),
        "first_gap_variation": np.log((first.std() + 0.01) / (first.mean() + 0.01)),
    }


def _coefficient_features(model: HazardModel) -> dict[str, float]:
    return _named("coefficient", model.coefficients.keys(), model.coefficients.values())


def _rank_features(trials: Trials, log_rarity: FloatArray) -> dict[str, float]:
    """Histograms of how badly searches lost, and of how nearly the others did.

    Both are relative to the narrow losses, which give the slope of the measured curve of rates.
    """
    beaten = _histogram(trials.beaten_by, _BEATEN_BY_BINS)
    near_misses = _histogram(log_rarity[unbeaten(trials)], _LOG_RARITY_BINS)
    narrow_losses = beaten[1:3].sum() + 3
    near_miss_bins = (*_LOG_RARITY_BINS, "inf")
    return {
        "narrow_losses": np.log(narrow_losses / (beaten[0] + 1)),
        **_named("losses_from", _BEATEN_BY_BINS, np.log((beaten[1:] + 2) / narrow_losses)),
        **_named("near_misses_below", near_miss_bins, np.log((near_misses + 2) / narrow_losses)),
    }


def _histogram(values: ArrayLike, edges: tuple[float, ...]) -> FloatArray:
    """The counts below the first edge, and from each edge up to the next."""
    return np.bincount(np.digitize(np.asarray(values), edges), minlength=len(edges) + 1) * 1.0


def _log_exposure_per_event(model: HazardModel) -> FloatArray:
    """High for a search whose best impostors lie further out than the hazard expects."""
    return np.asarray(np.log(model.exposure / max(model.events, 1) + 0.05))


def _by_tercile(name: str, values: FloatArray, sort_key: FloatArray) -> dict[str, float]:
    """The log mean of `values`, shrunk towards a mean of 1, in each third of the searches."""
    terciles = np.array_split(values[np.argsort(sort_key, kind="stable")], 3)
    means = [(tercile.sum() + 5) / (len(tercile) + 5) for tercile in terciles]
    return _named(name, ("low", "middle", "high"), np.log(means))


def _named(prefix: str, labels: Iterable[object], values: Iterable[float]) -> dict[str, float]:
    return {f"{prefix}_{label}": value for label, value in zip(labels, values, strict=True)}


def _rank_correlation(first: FloatArray, second: FloatArray) -> float:
    return float(np.mean(normal_scores(first) * normal_scores(second)))


def _soft_log(values: ArrayLike) -> FloatArray:
    """Linear near 0, and logarithmic far out."""
    return np.asarray(np.arcsinh(np.divide(values, 4)))
