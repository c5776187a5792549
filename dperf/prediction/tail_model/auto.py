"""Step 3 for `auto`: the posterior of each search's log rarity, from the networks.

A first estimate takes each search's tail as exponential in the pooled rarity. Its true log rarity
is taken as logistic around that estimate, and networks give the centre and the scales.
"""

from types import ModuleType

import numpy as np
from scipy.special import expit

from dperf.prediction.tail_model.closed_set import RarityPosterior, unbeaten
from dperf.prediction.tail_model.features import Description, row_blocks
from dperf.prediction.tail_model.networks import Tensor, trained_weights
from dperf.prediction.tail_model.pool import known_genuine
from dperf.prediction.tail_model.tail import tail_model_method
from dperf.scan.identification.summary import Trials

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


def corrected_posterior(trials: Trials, rng: np.random.Generator) -> RarityPosterior:
    """For the unbeaten searches, a block at a time. Nothing in it is random."""
    description = Description(trials, known_genuine(trials))
    ensemble = trained_weights().ensembles["rates"]
    rows = np.flatnonzero(unbeaten(trials))
    values = np.empty((len(rows), len(_NODES)))
    weights = np.empty(values.shape)
    difficulty = np.empty(len(rows))
    for block in row_blocks(len(rows)):
        log_rarity, features = description.search_features(trials[rows[block]])
        shift, log_scale_below, log_scale_above, difficulty[block] = ensemble.predict(features)
        values[block], weights[block] = logistic_posterior(
            log_rarity, shift, log_scale_below, log_scale_above
        )
    # The networks take each search as another person, so repeated searches flatter a test.
    repeat_penalty = np.log(len(trials) / trials.people) / 4
    return RarityPosterior(values, weights, float(difficulty.mean() + repeat_penalty))


AUTO = tail_model_method("auto", corrected_posterior)
