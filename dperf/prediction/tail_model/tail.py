"""`tail`: the model of each search's impostor tail as fitted, with no calibration."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaincinv

from dperf._typing import FloatArray
from dperf.prediction.method import Method, Question
from dperf.prediction.tail_model.censoring import cap_of
from dperf.prediction.tail_model.closed_set import Forecast, unbeaten
from dperf.prediction.tail_model.hazard import DEPTH, Tails
from dperf.prediction.tail_model.networks import constants
from dperf.scan.identification.summary import Trials

_QUANTILES = (np.arange(16) + 0.5) / 16
Belief = tuple[FloatArray, FloatArray, float]  # the depths, weights and doubt of a `Forecast`


def modelled(believe: Callable[[Trials, Tails], Belief], name: str) -> Method:
    """The method in which `believe` speaks for the searches fitted."""

    def forecast(trials: Trials, rng: np.random.Generator) -> Forecast:
        error = tuple(constants()["errors"][name])
        if not unbeaten(trials).any():
            return Forecast(trials.outline(), np.zeros((0, 1)), np.zeros((0, 1)), error)
        scored = trials.genuine > -np.inf
        fitted = trials.outline()[scored]
        top, cap = trials.top[scored, :DEPTH], cap_of(fitted.genuine)
        tails = Tails.fit(top, fitted.rivals, fitted.genuine, rng, cap=cap)
        (depths, weights, doubt), ahead = believe(fitted, tails), unbeaten(fitted)
        return Forecast(trials.outline(), depths[ahead], weights[ahead], error, doubt)

    def rates(trials: Trials, question: Question) -> FloatArray:
        found = forecast(trials, question.rng())
        chances = (found.chances(size, question.ranks) for size in question.gallery_sizes)
        return np.array([chance.mean(axis=0) for chance in chances])

    return Method(rates, forecast=forecast)


def posterior(trials: Trials, tails: Tails) -> Belief:
    """Each search's frailty is gamma, given its own best impostors."""
    frailties = gammaincinv(tails.frailty + tails.events, _QUANTILES)
    hazard = tails.hazard_to(tails.pool.rarity(trials.genuine)) / (tails.frailty + tails.exposure)
    depths = hazard[:, None] * frailties - np.log(tails.at_anchor)
    return depths, np.full(depths.shape, 1 / len(_QUANTILES)), 0.0


TAIL = modelled(posterior, "tail")
