"""Step 3 for `auto`: the hazard model, corrected for how it errs on synthetic matchers.

The model tells how often a rival beats the mate on average. It cannot see how unevenly that chance
is spread over searches that look alike, and its far tail rests on a few scores. So each search's
true log rarity is taken as logistic around the model's, and networks give the centre and scales.
"""

from types import ModuleType

import numpy as np
from scipy.special import expit

from dperf.prediction.tail_model.closed_set import RarityPosterior, unbeaten
from dperf.prediction.tail_model.features import search_features
from dperf.prediction.tail_model.hazard import HazardModel
from dperf.prediction.tail_model.networks import EnsembleName, Tensor, trained_weights
from dperf.prediction.tail_model.tail import tail_model_method
from dperf.scan.identification.summary import Trials

# "plain" learnt a few features from simple matchers, and "rich" all features from all matchers.
# Real matchers are like neither, and the two err in different ways, so they are mixed equally.
_ENSEMBLES: tuple[EnsembleName, ...] = ("plain", "rich")

# The standard logistic distribution on 15 nodes, each with the probability that is nearest to it.
_NODES = np.sinh(np.linspace(-1.4, 1.4, 15)) * 3.2
_CELL_EDGES = np.concatenate([[-np.inf], (_NODES[1:] + _NODES[:-1]) / 2, [np.inf]])
_PRIOR = np.diff(expit(_CELL_EDGES))


def logistic_posterior(
    log_rarity: Tensor,
    shift: Tensor,
    log_scale_below: Tensor,
    log_scale_above: Tensor,
    xp: ModuleType = np,
) -> tuple[Tensor, Tensor]:
    """Values of the true log rarity, and their weights given that no tested rival beat the mate.

    The prior is logistic, with a scale on each side of its centre:

        centre = log_rarity + shift * (1 + max(log_rarity, 0) / 4).

    The likelihood of a value d is the Poisson chance that no rival won, exp(-exp(-d)).
    `xp` is NumPy, or `jax.numpy` in training.
    """
    centre = log_rarity + shift * (1 + log_rarity.clip(min=0) / 4)
    log_scale = xp.where(_NODES < 0, log_scale_below[..., None], log_scale_above[..., None])
    values = (centre[..., None] + xp.exp(log_scale.clip(-4, 3)) * _NODES).clip(-3, 60)
    likelihood = xp.exp(-xp.exp(-values))
    weights = _PRIOR * likelihood
    return values, weights / weights.sum(axis=-1, keepdims=True)


def corrected_posterior(trials: Trials, model: HazardModel) -> RarityPosterior:
    """The equal mixture of the ensembles' logistic posteriors."""
    log_rarity, features = search_features(trials, model)
    ensembles = trained_weights().ensembles
    outputs = np.array([ensembles[name].predict(features) for name in _ENSEMBLES])
    # Each output is over (searches, ensembles).
    shift, log_scale_below, log_scale_above, difficulty = outputs.transpose(1, 2, 0)
    values, weights = logistic_posterior(
        log_rarity[:, None], shift, log_scale_below, log_scale_above
    )
    # The networks take each search as another person, so repeated searches flatter a test.
    repeat_penalty = np.log(len(trials) / trials.people) / 4
    return RarityPosterior(
        log_rarities=values.reshape(len(trials), -1),
        weights=weights.reshape(len(trials), -1) / len(_ENSEMBLES),
        difficulty=float(difficulty[unbeaten(trials)].mean() + repeat_penalty),
    )


AUTO = tail_model_method("auto", corrected_posterior)
