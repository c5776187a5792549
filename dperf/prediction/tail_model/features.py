"""Input features of the networks that correct the pooled curve.

No feature changes with the unit of the scores or with the order of the searches. Small constants
added to counts and ratios keep the logarithms finite in small tests. A feature's name binds it to
its weights. Adding a feature, or changing what one means, calls for training again.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma

from dperf._typing import FloatArray, IntArray
from dperf.prediction.tail_model.hazard import normal_scores
from dperf.prediction.tail_model.networks import Features
from dperf.prediction.tail_model.pool import Pool, known_genuine
from dperf.prediction.tail_model.pooled_curve import ANCHOR_RANK, PooledCurve, TailFit
from dperf.scan.identification.summary import Trials

SAMPLE_SIZE = 4000  # the searches that describe a test; the pool has the scores of all
_ROWS_AT_ONCE = 4096

_OTHER_FITS = {
    "narrow": TailFit(scores=60, thinning_std=0.6),
    "wide": TailFit(scores=4000, thinning_std=1),
    "free": TailFit(scores=500, thinning_std=3),
    "normal": TailFit(scores=300, thinning_std=0.01, thinning=0.55),
}
_POOL_RANKS = np.array([1, 2, 4, 16, 64, 256, 1024, 4096])
_RANKS_PER_SEARCH = np.array([1 / 16, 1 / 4, 1, 3, 8])
_GENUINE_QUANTILES = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_MARGIN_QUANTILES = (0.03, 0.1, 0.5, 0.9)
_BEATEN_BY_BINS = (1, 2, 4, 9)  # the lower edges of the bins after the first
_LOG_RARITY_BINS = (0, 1, 2, 3, 4.5, 6.5, 10)


@dataclass(frozen=True)
class ScaledSearches:
    """Some searches' best impostors, on two scales. Each row depends on its own search alone.

    Attributes:
        scores: Over (searches, top_k), best first, in units of the pooled curve.
        rarity: The same as `Pool.rarity`, and as if the search had met the usual number of rivals.
        log_fewer_rivals: The log of that number over the search's own.
    """

    scores: FloatArray
    rarity: FloatArray
    log_fewer_rivals: FloatArray

    @classmethod
    def of(cls, trials: Trials, pool: Pool) -> "ScaledSearches":
        scores = pool.scaled(trials.top[:, : pool.top_k]).clip(min=pool.ascending[0])
        log_fewer_rivals = np.log(pool.comparisons / pool.searches / trials.rivals.clip(min=1))
        rarity = pool.rarity(scores) + log_fewer_rivals[:, None]
        # A search that is too short to show a tail, or holds stray scores, counts as average.
        is_unknown = (trials.rivals < pool.top_k) | (scores[:, 0] > pool.ascending[-1])
        average = -digamma(np.arange(1, pool.top_k + 1))
        rarity[is_unknown] = average
        scores[is_unknown] = pool.curve.score(np.log(pool.searches) - average)
        return cls(_in_units(scores, pool), rarity, log_fewer_rivals)

    @cached_property
    def level(self) -> FloatArray:
        """How high each search's impostors are: their mean rarity, with more weight on the best."""
        ranks = np.arange(1, self.rarity.shape[1] + 1)
        weights = ranks**-0.5 / (ranks**-0.5).sum()
        return np.asarray(((self.rarity.clip(max=12) + digamma(ranks)) * weights).sum(axis=1))

    @cached_property
    def score_gaps(self) -> dict[str, FloatArray]:
        return _gaps(self.scores)

    @cached_property
    def rarity_gaps(self) -> dict[str, FloatArray]:
        return _gaps(self.rarity)


def _in_units(scores: FloatArray, pool: Pool) -> FloatArray:
    """From the pool's anchor, in units of its spacing there."""
    anchor = pool.counts.score_at(ANCHOR_RANK)
    return np.asarray(((scores - anchor) / pool.curve.unit).clip(-1e4, 1e4))


def _gaps(top: FloatArray) -> dict[str, FloatArray]:
    """Means of the gaps between a search's impostors, each times its rank.

    In an exponential tail, all of these normalised spacings have the same distribution.
    """
    gaps = (-np.diff(top, axis=1) * np.arange(1, top.shape[1])).clip(max=50)
    if not gaps.size:
        gaps = np.ones((len(top), 1))
    count = gaps.shape[1]
    return {
        "first": gaps[:, 0],
        "upper": gaps[:, min(1, count - 1) : 4].mean(axis=1),
        "middle": gaps[:, count // 4 : count // 2 + 1].mean(axis=1),
        "lower": gaps[:, count // 2 :].mean(axis=1),
        "all": gaps.mean(axis=1),
    }


def row_blocks(count: int) -> list[slice]:
    """Blocks of searches that are small enough for their features to stay in a cache."""
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, count, _ROWS_AT_ONCE)]


def _describing_rows(trials: Trials, pool: Pool) -> IntArray:
    """At most `SAMPLE_SIZE` rows, chosen and ordered by their scores alone.

    They are evenly spaced in the order of a sum of each search's scores.
    """
    columns = [*trials.top[:, : pool.top_k : 3].T, known_genuine(trials)]
    key = np.zeros(len(trials))
    for index, column in enumerate(columns):
        scores = pool.scaled(np.nan_to_num(column, nan=-np.inf)).clip(min=pool.ascending[0])
        key += _in_units(scores, pool) * np.sqrt(index + 2)  # so that unlike rows do not tie
    size = min(SAMPLE_SIZE, len(trials))
    positions = ((np.arange(size) + 0.5) * len(trials) / size).astype(int)
    return np.asarray(np.argsort(key)[positions])


class Description:
    """A test as the networks see it: its pool, and a sample of its searches."""

    def __init__(self, trials: Trials, genuine: FloatArray) -> None:
        """`genuine` are as `known_genuine` gives them. They may come from other searches."""
        self.pool = pool = Pool.of(trials, genuine)
        self.sample_rows = _describing_rows(trials, pool)
        self.sample = trials[self.sample_rows]
        self.searches = ScaledSearches.of(self.sample, pool)
        self.other_curves: dict[str, PooledCurve] = {
            name: pool.counts.extended(fit) for name, fit in _OTHER_FITS.items()
        }
        self.mates = _in_units(pool.mates if len(pool.mates) else pool.ascending[-1:], pool)
        # About the score of a perfect match, at which the impostors must end too.
        best = _in_units(pool.counts.score_at(2), pool)
        self.ceiling = float(np.maximum(np.quantile(self.mates, 0.995), best)) + 0.5
        self.mean_score_gap = self.searches.score_gaps["all"].mean() + 1e-3
        self.mean_rarity_gap = self.searches.rarity_gaps["all"].mean() + 1e-3
        self._second_best = np.sort(pool.scaled(trials.top[:, min(1, pool.top_k - 1)]))
        self._best = np.sort(pool.scaled(trials.top[:, 0]))

    # The whole test

    @cached_property
    def of_test(self) -> dict[str, float]:
        """The shape of the pooled tail, where the mates lie, and how the searches differ."""
        return self._of_pool() | self._of_mates() | self._of_spread()

    def _of_pool(self) -> dict[str, float]:
        pool = self.pool
        features = {
            "searches": np.log(pool.searches),
            "rivals": np.log(pool.comparisons / pool.searches),
            "thinning": pool.curve.thinning,
            "ties": float(np.mean(np.diff(pool.ascending[-300:], prepend=np.inf) == 0)),
            "ties_in_search": float(np.mean(self.searches.score_gaps["first"] == 0)),
            "capped": float(pool.cap < np.inf),
        }
        for name, curve in self.other_curves.items():
            features[f"unit_of_{name}"] = np.log(curve.unit / pool.curve.unit)
            if name != "normal":
                features[f"thinning_of_{name}"] = curve.thinning
        ranks_by_search = _RANKS_PER_SEARCH * pool.searches + 1
        for name, ranks in {"rank": _POOL_RANKS, "share": ranks_by_search}.items():
            log_spacings, spanned = pool.counts.log_spacings(ranks)
            relative = np.arcsinh(log_spacings - np.log(pool.curve.unit)) * (spanned > 0)
            features |= named(f"spacing_at_{name}", range(len(relative)), relative)
        # It is low if a few searches hold most of the best impostors.
        scores = pool.counts.score_at([10, 40, 160, *ranks_by_search[1:4]])
        per_impostor = (_reaching(self._best, scores) + 1) / (pool.reaching(scores) + 1)
        return features | named("searches_per_impostor", range(len(scores)), np.log(per_impostor))

    def _of_mates(self) -> dict[str, float]:
        pool = self.pool
        quantiles = np.quantile(self.mates, _GENUINE_QUANTILES)
        _, low, _, median, _, high, _ = quantiles
        ranks = [3, 30, 300, pool.searches]
        return {
            "mates": np.log1p(len(pool.mates)),
            **named("genuine_quantile", _GENUINE_QUANTILES, soft_log(quantiles)),
            "genuine_skew": (high + low - 2 * median) / (high - low + 0.1),
            "genuine_spread": np.log(high - low + 0.1),
            "headroom": np.log(max(self.ceiling, 0.1)),
            **named("mate_log_odds", range(4), self._mate_log_odds(pool.counts.score_at(ranks))),
        }

    def _of_spread(self) -> dict[str, float]:
        searches = self.searches
        level = searches.level - searches.level.mean()
        level_std = level.std() + 0.02
        last = searches.scores[:, -1]
        features = {
            "level_std": np.log(level_std),
            "level_skew": np.arcsinh(np.mean((level / level_std) ** 3)),
            "highest_levels": np.quantile(level, 0.98) / level_std,
            "last_rarity_std": np.log(searches.rarity[:, -1].std() + 0.02),
            "last_score_std": np.log(last.std() / self.mean_score_gap + 0.02),
            "score_gap": np.log(self.mean_score_gap),
            "rarity_gap": np.log(self.mean_rarity_gap),
        }
        last_rank = normal_scores(last)
        for scale, gaps in {"score": searches.score_gaps, "rarity": searches.rarity_gaps}.items():
            mean = gaps["all"].mean() + 1e-3
            for part in ("first", "upper", "middle"):
                features[f"{part}_{scale}_gap"] = np.log(gaps[part].mean() / mean + 0.02)
            for part in ("first", "all"):
                variation = gaps[part].std() / (gaps[part].mean() + 1e-3)
                features[f"{part}_{scale}_gap_variation"] = np.log(variation + 0.02)
            top_gap = _top_gap(gaps)
            features[f"{scale}_gap_by_last"] = _slope(gaps["all"], last_rank)
            features[f"top_{scale}_gap_by_last"] = _slope(top_gap, last_rank)
            features[f"top_{scale}_gap_by_lower"] = _slope(top_gap, normal_scores(gaps["lower"]))
        return features

    # Any score, such as a threshold or a genuine score

    def _mate_log_odds(self, scores: FloatArray) -> FloatArray:
        """The log odds that a genuine score reaches each score."""
        above = _reaching(self.pool.mates, scores)
        return np.asarray(np.log((above + 0.5) / (len(self.pool.mates) - above + 0.5)))

    def _log_headroom(self, units: FloatArray) -> FloatArray:
        """The log of the distance up to the ceiling."""
        return np.asarray(np.log((self.ceiling - units).clip(min=0.1)))

    def _of_scores(self, scores: FloatArray) -> dict[str, FloatArray]:
        """Where each score lies in the pool, and how far other curves disagree there."""
        log_count = self.pool.curve.log_count(scores)
        units = _in_units(scores, self.pool)
        headroom = self._log_headroom(units)
        features = {
            "pooled_count": soft_log(log_count),
            "pooled_rarity": soft_log(np.log(self.pool.searches) - log_count),
            "height": soft_log(units),
            "headroom": headroom,
            "headroom_used": np.arcsinh(2 * (self._log_headroom(np.zeros(1)) - headroom)),
            "mate_log_odds": self._mate_log_odds(scores),
        }
        for name, curve in self.other_curves.items():
            features[f"count_by_{name}"] = np.arcsinh(curve.log_count(scores) - log_count)
        return features

    def threshold_features(self, thresholds: FloatArray) -> Features:
        """The open set. The thresholds are on the model's scale."""
        pool = self.pool
        observed = pool.reaching(thresholds)
        fitted = np.exp(pool.curve.log_count(thresholds))
        with_alarm = _reaching(self._best, thresholds)
        with_one_alarm = with_alarm - _reaching(self._second_best, thresholds)
        of_cases = {
            **self._of_scores(thresholds),
            "observed_over_fitted": np.log((observed + 1) / (fitted + 1)),
            "singleton_share": np.log((with_one_alarm + 3) / (observed + 3)),
            "share_without_alarm": np.log1p(-with_alarm / (pool.searches + 1)),
            "above_best": np.arcsinh(
                _in_units(thresholds, pool) - _in_units(pool.ascending[-1], pool)
            ),
        }
        return Features(of_cases, self.of_test)

    # Mated searches

    def search_features(self, trials: Trials) -> tuple[FloatArray, Features]:
        """The closed set: a first estimate of each search's log rarity, and features to correct it.

        The estimate takes the search's tail as exponential in the pooled rarity, from its middle
        impostor up. Its scale is halfway between the search's own and the test's.
        """
        log_rarity, of_cases = self._of_mated(trials, ScaledSearches.of(trials, self.pool))
        return log_rarity, Features(of_cases, self._of_mated_test)

    def _of_mated(
        self, trials: Trials, searches: ScaledSearches
    ) -> tuple[FloatArray, dict[str, FloatArray]]:
        pool = self.pool
        scaled = pool.scaled(known_genuine(trials)).clip(min=pool.ascending[0])
        genuine = _in_units(scaled, pool)
        genuine_rarity = pool.rarity(scaled) + searches.log_fewer_rivals
        middle = pool.top_k // 3
        score_gap = (searches.score_gaps["all"] + self.mean_score_gap) / 2
        rarity_gap = (searches.rarity_gaps["all"] + self.mean_rarity_gap) / 2
        rise = (genuine_rarity - searches.rarity[:, middle]) / rarity_gap
        log_rarity = (rise - digamma(middle + 1)).clip(-3, 40)

        best, second, fourth = searches.scores.take([0, 1, 3], axis=1, mode="clip").T
        last = searches.scores[:, -1]
        headroom_used = self._log_headroom(last) - self._log_headroom(genuine)
        return log_rarity, {
            **self._of_scores(scaled),
            "log_rarity": soft_log(log_rarity),
            "margin": soft_log((genuine - fourth) / score_gap),
            "margin_from_last": soft_log((genuine - last) / self.mean_score_gap),
            "lead": np.arcsinh((genuine - best) / score_gap),
            "lead_in_pool": np.arcsinh(genuine_rarity - searches.rarity[:, 0]),
            "first_gap": np.arcsinh((best - second) / score_gap),
            "upper_gap": np.log(searches.score_gaps["upper"] / score_gap + 0.2),
            "own_score_gap": np.log(score_gap / self.mean_score_gap),
            "own_rarity_gap": np.log(rarity_gap / self.mean_rarity_gap),
            "level": np.arcsinh(searches.level),
            "last_rarity": np.arcsinh(searches.rarity[:, -1] + digamma(pool.top_k)),
            "own_headroom_used": np.log(headroom_used.clip(min=0) + 0.02),
        }

    @cached_property
    def _of_mated_test(self) -> dict[str, float]:
        """How the impostors go with the genuine score, and how narrowly searches won or lost."""
        searches = self.searches
        log_rarity, of_cases = self._of_mated(self.sample, searches)
        margins = np.quantile(of_cases["margin"], _MARGIN_QUANTILES)
        genuine = normal_scores(of_cases["height"])
        margin = normal_scores(of_cases["margin_from_last"])
        last = normal_scores(searches.scores[:, -1])
        features = {
            **self.of_test,
            **named("margin_quantile", _MARGIN_QUANTILES, margins),
            **rank_features(self.sample, log_rarity, _LOG_RARITY_BINS),
            "last_by_genuine": float(np.mean(last * genuine)),
            "best_by_genuine": float(np.mean(normal_scores(searches.scores[:, 0]) * genuine)),
        }
        for scale, gaps in {"score": searches.score_gaps, "rarity": searches.rarity_gaps}.items():
            parts = {"first": gaps["first"], "top": _top_gap(gaps), "lower": gaps["lower"]}
            for part, values in parts.items():
                features[f"{part}_{scale}_gap_by_genuine"] = _slope(values, genuine)
                features[f"{part}_{scale}_gap_by_margin"] = _slope(values, margin)
            extremeness = np.abs(genuine) - np.abs(genuine).mean()
            features[f"top_{scale}_gap_by_extreme_genuine"] = _slope(parts["top"], extremeness)
        return features


def _top_gap(gaps: dict[str, FloatArray]) -> FloatArray:
    return (gaps["first"] + 2 * gaps["upper"]) / 3


def _slope(values: FloatArray, centred: FloatArray) -> float:
    """By what share of their mean the values rise with a standard variable. Shrunk if few."""
    return float(values @ centred / (len(values) + 50) / (values.mean() + 1e-3))


def _reaching(ascending: FloatArray, scores: FloatArray) -> IntArray:
    return np.asarray(len(ascending) - np.searchsorted(ascending, scores))


def rank_features(
    trials: Trials, log_rarity: FloatArray, rarity_bins: tuple[float, ...]
) -> dict[str, float]:
    """Histograms of how badly searches lost, and of how nearly the others did.

    Both are relative to the narrow losses, which give the slope of the measured curve of rates.
    """
    beaten_by = np.where(trials.genuine > -np.inf, trials.beaten_by, _BEATEN_BY_BINS[-1])
    beaten = _histogram(beaten_by, _BEATEN_BY_BINS)
    near_misses = _histogram(log_rarity[beaten_by == 0], rarity_bins)
    narrow_losses = beaten[1:3].sum() + 3
    near_miss_bins = (*rarity_bins, "inf")
    return {
        "narrow_losses": np.log(narrow_losses / (beaten[0] + 1)),
        **named("losses_from", _BEATEN_BY_BINS, np.log((beaten[1:] + 2) / narrow_losses)),
        **named("near_misses_below", near_miss_bins, np.log((near_misses + 2) / narrow_losses)),
    }


def _histogram(values: ArrayLike, edges: tuple[float, ...]) -> FloatArray:
    """The counts below the first edge, and from each edge up to the next."""
    return np.bincount(np.digitize(np.asarray(values), edges), minlength=len(edges) + 1) * 1.0


def named(prefix: str, labels: Iterable[object], values: Iterable[float]) -> dict[str, float]:
    """One feature for each label."""
    return {f"{prefix}_{label}": value for label, value in zip(labels, values, strict=True)}


def soft_log(values: ArrayLike) -> FloatArray:
    """Linear near 0, and logarithmic far out."""
    return np.asarray(np.arcsinh(np.divide(values, 4)))
