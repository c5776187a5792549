"""Step 3 for `tail`: the hazard model as fitted. Also what `tail` and `auto` have in common."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import gammaincinv

from dperf._typing import FloatArray
from dperf.prediction.method import Method, Question
from dperf.prediction.tail_model.censoring import find_cap
from dperf.prediction.tail_model.closed_set import Forecast, RarityPosterior, unbeaten
from dperf.prediction.tail_model.hazard import HazardModel
from dperf.prediction.tail_model.networks import trained_weights
from dperf.prediction.tail_model.pool import TOP_K, Pool, known_genuine
from dperf.prediction.tail_model.suspects import find_suspects, without_suspects
from dperf.scan.identification.summary import Trials

_QUANTILES = (np.arange(16) + 0.5) / 16


def fit_hazard(trials: Trials, pool: Pool, rng: np.random.Generator) -> tuple[Trials, HazardModel]:
    """The searches as a list shows them, on the pool's scale, and the hazard fitted to them."""
    top, genuine = (
        np.where(scores > -np.inf, pool.scaled(scores), -np.inf)
        for scores in (trials.top[:, :TOP_K], known_genuine(trials))
    )
    model = HazardModel.fit(top, trials.rivals, genuine, rng, cap=find_cap(genuine))
    return replace(trials, top=top, genuine=genuine), model


def frailty_posterior(trials: Trials, rng: np.random.Generator) -> RarityPosterior:
    """The unbeaten searches' log rarities, at evenly spaced quantiles of each one's frailty.

    log rarity = frailty * (cumulative hazard up to the mate) - ln(impostors above the anchor)
    """
    _, model = fit_hazard(trials, Pool.of(trials, known_genuine(trials)), rng)
    unit_rate_quantiles = gammaincinv(model.posterior_shape, _QUANTILES)
    hazard_over_rate = model.cumulative_hazard(model.genuine_z) / model.posterior_rate
    hazard_to_mate = hazard_over_rate[unbeaten(trials), None]
    log_rarities = hazard_to_mate * unit_rate_quantiles - np.log(model.expected_above_anchor)
    return RarityPosterior(log_rarities, np.full(log_rarities.shape, 1 / len(_QUANTILES)))


def tail_model_method(
    name: str, find_posterior: Callable[[Trials, np.random.Generator], RarityPosterior]
) -> Method:
    """The predictor that forecasts from what `find_posterior` gives for the unbeaten searches.

    `name` selects the coefficients of its intervals in weights.json.
    """

    def forecast(trials: Trials, rng: np.random.Generator) -> Forecast:
        if unbeaten(trials).any():
            posterior = find_posterior(trials, rng)
        else:
            posterior = RarityPosterior(np.zeros((0, 1)), np.zeros((0, 1)))
        return Forecast(trials.without_top(), posterior, trained_weights().rate_error[name])

    def rates(trials: Trials, question: Question) -> FloatArray:
        ordinary = without_suspects(trials, find_suspects(trials))
        fitted = forecast(ordinary, question.rng()).with_suspects(trials)
        chances = (fitted.chances(size, question.ranks) for size in question.gallery_sizes)
        return np.array([chance.mean(axis=0) for chance in chances])

    return Method(rates, forecast=forecast)


TAIL = tail_model_method("tail", frailty_posterior)
