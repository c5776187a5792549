"""Input features of the networks that correct the hazard model.

No feature changes with the unit of the scores. Small constants added to counts and ratios keep the
logarithms finite in small tests. A feature's name binds it to its weights. Adding a feature, or
changing what one means, calls for training again.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import FloatArray
from dperf.prediction.tail_model.censoring import impute_capped_mates
from dperf.prediction.tail_model.closed_set import unbeaten
from dperf.prediction.tail_model.features import Description, named, rank_features, soft_log
from dperf.prediction.tail_model.hazard import FLEXIBLE, HazardModel, normal_scores
from dperf.prediction.tail_model.networks import Features
from dperf.prediction.tail_model.pooled_tail import PooledTail
from dperf.prediction.tail_model.tail import fit_hazard
from dperf.scan.identification.summary import Trials

_POOL_RANKS = (1, 3, 10, 30, 100, 300, 1000, 3000)  # among the impostors of all searches
_PARETO_SIZES = (30, 100, 1000, 3000)  # how many extremes each further Pareto tail is fitted to
_GENUINE_QUANTILES = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_MARGIN_QUANTILES = (0.1, 0.5, 0.9)
_LOG_RARITY_BINS = (1, 2, 3, 4.5, 6.5, 10)


def hazard_features_of_sample(description: Description) -> tuple[FloatArray, Features]:
    """`hazard_features` of the unbeaten searches in the sample that describes a test."""
    scored = description.sample[description.sample.genuine > -np.inf]
    # The sample's order depends on its scores alone, so a fixed seed always breaks its ties alike.
    scaled, model = fit_hazard(scored, description.pool, np.random.default_rng(0))
    log_rarity, features = hazard_features(scaled, model)
    is_unbeaten = unbeaten(scored)
    of_unbeaten = {name: values[is_unbeaten] for name, values in features.of_cases.items()}
    return log_rarity[is_unbeaten], Features(of_unbeaten, features.of_test)


def hazard_features(trials: Trials, stable: HazardModel) -> tuple[FloatArray, Features]:
    """Each search's log rarity by the hazard model, and features to correct it.

    The log rarity is the mean of those from the stable and the flexible design. The genuine
    scores of `trials` are on the scale on which `stable` was fitted.
    """
    genuine = trials.genuine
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
        "log_rarity": soft_log(log_rarity),
        "design_disagreement": soft_log(by_stable) - soft_log(by_flexible),
        "margin": soft_log(margin),
        "margin_in_mean_scale": soft_log((genuine - fourth) / scale.mean()),
        "lead": np.arcsinh((genuine - best) / scale),
        "lead_in_pool": soft_log(lead_in_pool),
        "first_gap": np.arcsinh((best - second) / scale),
        "relative_scale": np.log(scale / scale.mean()),
        "genuine_past_pool": soft_log(genuine_z - np.log(stable.pool.size)),
        "genuine_height": soft_log((genuine - tail.score_at[100]) / tail.unit),
        "headroom": headroom,
        "headroom_used": np.log((tail.log_headroom(last) - headroom).clip(min=0) + 0.02),
        "flexible_exposure": _log_exposure_per_event(flexible),
        "stable_exposure": _log_exposure_per_event(stable),
        **stable.search_covariates,
    }

    first_gap = tail.spacings[:, 0] / scale
    is_large_gap = first_gap > 2.5  # in about a tenth of the searches
    margin_quantiles = soft_log(np.quantile(margin, _MARGIN_QUANTILES))
    of_test = {
        **tail.features(),
        **_fit_features(flexible, tail),
        "stable_frailty_shape": np.log(stable.frailty_shape),
        **_coefficient_features(flexible),
        **rank_features(trials, log_rarity, _LOG_RARITY_BINS),
        **named("margin_quantile", _MARGIN_QUANTILES, margin_quantiles),
        "genuine_level_correlation": _rank_correlation(genuine, last),
        "genuine_scale_correlation": _rank_correlation(genuine, scale),
        "genuine_best_correlation": _rank_correlation(genuine, best),
        **_by_tercile("first_gap_by_genuine", first_gap, genuine),
        **_by_tercile("large_gaps_by_genuine", 10.0 * is_large_gap, genuine),
        **_by_tercile("first_gap_by_margin", first_gap, genuine - last),
    }
    return log_rarity, Features(of_cases, of_test)


class _TailSummary:
    """The upper end of the pooled impostors beside the genuine scores.

    Attributes:
        impostors: The pooled impostors, in ascending order.
        score_at: The pooled impostor at each of `_POOL_RANKS`, or the lowest in a smaller pool.
        unit: The mean excess of the best 300 impostors.
        mates: The genuine scores in ascending order, with any cap undone.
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
        self.mates = impute_capped_mates(np.sort(genuine))
        highest = max(np.quantile(self.mates, 0.995), self.score_at[1])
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

    def searches_reaching(self, scores: FloatArray) -> FloatArray:
        """How many searches have an impostor at or above each score."""
        best = np.sort(self.model.scores[:, 0])
        return np.asarray(len(best) - np.searchsorted(best, scores), float)

    def features(self) -> dict[str, float]:
        """The shape of the pooled tail, how the searches differ, and where the mates lie."""
        scale = self.search_scale
        shapes = [fit.extremes.shape for fit in self.pareto_fits.values()]
        steps = np.log(-np.diff(self._scores_at(_POOL_RANKS)) / self.unit + 0.1)
        # It is low if a few searches hold most of the best impostors.
        ranks = _POOL_RANKS[2:]
        searches = self.searches_reaching(self._scores_at(ranks))
        searches_per_impostor = np.log(searches / np.minimum(ranks, len(self.impostors)))
        headroom_ranks = (3, 300)
        headroom = self.log_headroom(self._scores_at(headroom_ranks))
        quantiles = np.quantile(self.mates, _GENUINE_QUANTILES)
        heights = soft_log((quantiles - self.score_at[100]) / self.unit)
        lowest, median, highest = quantiles[::3]
        skew = ((highest - median) - (median - lowest)) / (np.ptp(quantiles) + 0.1 * self.unit)
        odds_ranks = (3, 30, 300, 3000)
        mate_log_odds = self.mate_log_odds(self._scores_at(odds_ranks))
        return {
            "rivals": np.log(np.median(self.model.rivals)),
            **named("pareto_shape", _PARETO_SIZES, shapes),
            **named("step_to_rank", _POOL_RANKS[1:], steps),
            **named("searches_per_impostor", ranks, searches_per_impostor),
            "mean_scale": np.log(scale.mean() / self.unit + 0.01),
            "log_scale_std": np.log(scale).std(),
            "level_scale_correlation": _rank_correlation(self.model.scores[:, -1], scale),
            **named("headroom_at_rank", headroom_ranks, headroom),
            **named("genuine_quantile", _GENUINE_QUANTILES, heights),
            "genuine_skew": np.tanh(skew),
            **named("mate_log_odds_at_rank", odds_ranks, mate_log_odds),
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
    return named("coefficient", model.coefficients.keys(), model.coefficients.values())


def _log_exposure_per_event(model: HazardModel) -> FloatArray:
    """High for a search whose best impostors lie further out than the hazard expects."""
    return np.asarray(np.log(model.exposure / max(model.events, 1) + 0.05))


def _by_tercile(name: str, values: FloatArray, sort_key: FloatArray) -> dict[str, float]:
    """The log mean of `values`, shrunk towards a mean of 1, in each third of the searches."""
    terciles = np.array_split(values[np.argsort(sort_key, kind="stable")], 3)
    means = [(tercile.sum() + 5) / (len(tercile) + 5) for tercile in terciles]
    return named(name, ("low", "middle", "high"), np.log(means))


def _rank_correlation(first: FloatArray, second: FloatArray) -> float:
    return float(np.mean(normal_scores(first) * normal_scores(second)))
