"""Step 3 for `tail`: the hazard model as fitted. Also what `tail` and `auto` have in common."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaincinv

from dperf._typing import FloatArray
from dperf.prediction.method import Method, Question
from dperf.prediction.tail_model.censoring import find_cap
from dperf.prediction.tail_model.closed_set import Forecast, RarityPosterior, unbeaten
from dperf.prediction.tail_model.hazard import TOP_K, HazardModel
from dperf.prediction.tail_model.listing import as_listed
from dperf.prediction.tail_model.networks import trained_weights
from dperf.scan.identification.summary import Trials

_QUANTILES = (np.arange(16) + 0.5) / 16


def fit_closed_set(trials: Trials, rng: np.random.Generator) -> tuple[Trials, HazardModel]:
    """The mated searches whose genuine comparison did not fail, and the hazard fitted to them.

    Predicting and training both fit through this function, so that they cannot differ.
    """
    trials = as_listed(trials)
    has_score = trials.genuine > -np.inf
    scored = trials.without_top()[has_score]
    top = trials.top[has_score, :TOP_K]
    model = HazardModel.fit(top, scored.rivals, scored.genuine, rng, cap=find_cap(scored.genuine))
    return scored, model


def frailty_posterior(trials: Trials, model: HazardModel) -> RarityPosterior:
    """Each search's log rarity at evenly spaced quantiles of its frailty's gamma posterior.

    log rarity = frailty * (cumulative hazard up to the mate) - ln(impostors above the anchor)
    """
    unit_rate_quantiles = gammaincinv(model.posterior_shape, _QUANTILES)
    genuine_z = model.pool.to_exponential(trials.genuine)
    hazard_over_rate = model.cumulative_hazard(genuine_z) / model.posterior_rate
    hazard_to_mate = hazard_over_rate[:, None] * unit_rate_quantiles
    log_rarities = hazard_to_mate - np.log(model.expected_above_anchor)
    return RarityPosterior(log_rarities, np.full(log_rarities.shape, 1 / len(_QUANTILES)))


def tail_model_method(
    name: str, find_posterior: Callable[[Trials, HazardModel], RarityPosterior]
) -> Method:
    """The predictor that fits the hazard model, and forecasts from what `find_posterior` gives.

    `name` selects the coefficients of its intervals in weights.json.
    """

    def forecast(trials: Trials, rng: np.random.Generator) -> Forecast:
        if unbeaten(trials).any():
            scored, model = fit_closed_set(trials, rng)
            posterior = find_posterior(scored, model).select(unbeaten(scored))
        else:
            posterior = RarityPosterior(np.zeros((0, 1)), np.zeros((0, 1)))
        return Forecast(trials.without_top(), posterior, trained_weights().rate_error[name])

    def rates(trials: Trials, question: Question) -> FloatArray:
        fitted = forecast(trials, question.rng())
        chances = (fitted.chances(size, question.ranks) for size in question.gallery_sizes)
        return np.array([chance.mean(axis=0) for chance in chances])

    return Method(rates, forecast=forecast)


TAIL = tail_model_method("tail", frailty_posterior)
