"""Step 3 for `auto`: the posterior of each search's log rarity, from the networks.

There are two first estimates of it. One takes each search's tail as exponential in the pooled
rarity, and the other comes from the hazard model. Around each, the true log rarity is taken as
logistic, and networks give the centre and the scales. The hazard model is used on tests like
those that its networks learnt from, the pooled rarity on others, and a mixture in between.
"""

from types import ModuleType

import numpy as np
from scipy.special import expit

from dperf._typing import FloatArray
from dperf.prediction.tail_model.closed_set import RarityPosterior, unbeaten
from dperf.prediction.tail_model.features import Description, row_blocks
from dperf.prediction.tail_model.hazard_features import hazard_features
from dperf.prediction.tail_model.networks import Tensor, hazard_ensembles, trained_weights
from dperf.prediction.tail_model.pool import known_genuine
from dperf.prediction.tail_model.tail import fit_hazard, tail_model_method
from dperf.scan.identification.summary import Trials

# The standard logistic distribution on 15 nodes, each with the probability that is nearest to it.
_NODES = np.sinh(np.linspace(-1.4, 1.4, 15)) * 3.2
_CELL_EDGES = np.concatenate([[-np.inf], (_NODES[1:] + _NODES[:-1]) / 2, [np.inf]])
_PRIOR = np.diff(expit(_CELL_EDGES))

# The feature "genuine_spread" at which the hazard model starts to count, and at which it counts
# alone. Chosen on held-out synthetic matchers.
_GENUINE_SPREADS = (0.5, 1.5)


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


def hazard_share(description: Description) -> float:
    """The weight of the hazard model in the mixture.

    Its networks hardly saw tests whose genuine scores are all alike, and are too hopeful on them.
    """
    spread = description.of_test["genuine_spread"]
    return float(np.interp(spread, _GENUINE_SPREADS, (0, 1)))


def hazard_posterior(description: Description) -> RarityPosterior:
    """For the sample's unbeaten searches: the equal mixture of the hazard model's ensembles."""
    scored = description.sample[description.sample.genuine > -np.inf]
    # The sample's order depends on its scores alone, so a fixed seed always breaks its ties alike.
    scaled, model = fit_hazard(scored, description.pool, np.random.default_rng(0))
    log_rarity, features = hazard_features(scaled, model)
    is_unbeaten = unbeaten(scored)
    outputs = np.stack([each.predict(features) for each in hazard_ensembles()], axis=-1)
    # Each output is over (searches, ensembles).
    shift, log_scale_below, log_scale_above, difficulty = outputs[:, is_unbeaten]
    values, weights = logistic_posterior(
        log_rarity[is_unbeaten, None], shift, log_scale_below, log_scale_above
    )
    searches, ensembles = shift.shape
    return RarityPosterior(
        log_rarities=values.reshape(searches, -1),
        weights=weights.reshape(searches, -1) / ensembles,
        difficulty=float(difficulty.mean()),
    )


def merge_neighbours(values: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each row's distribution on as many values as one logistic posterior has.

    Neighbouring values merge at their mean. That keeps the posterior of a large test small.
    """
    order = np.argsort(values, axis=1)
    shape = (len(values), len(_NODES), -1)
    values = np.take_along_axis(values, order, axis=1).reshape(shape)
    weights = np.take_along_axis(weights, order, axis=1).reshape(shape)
    means = np.average(values, axis=-1, weights=weights.clip(min=1e-100))  # some may all be 0
    return means, weights.sum(axis=-1)


def corrected_posterior(trials: Trials, rng: np.random.Generator) -> RarityPosterior:
    """For the unbeaten searches, a block at a time. Nothing in it depends on `rng`.

    The hazard model is fitted to the sample that describes the test, and counts for those searches
    alone. So its cost is bounded, and it fades out in tests larger than its networks were shown.
    """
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

    share = hazard_share(description)
    sampled = np.searchsorted(rows, description.sample_rows[unbeaten(description.sample)])
    if share and len(sampled):
        by_hazard = hazard_posterior(description)
        values[sampled], weights[sampled] = merge_neighbours(
            np.hstack([values[sampled], by_hazard.log_rarities]),
            np.hstack([(1 - share) * weights[sampled], share * by_hazard.weights]),
        )
        difficulty[sampled] = (1 - share) * difficulty[sampled] + share * by_hazard.difficulty

    # The networks take each search as another person, so repeated searches flatter a test.
    repeat_penalty = np.log(len(trials) / trials.people) / 4
    return RarityPosterior(values, weights, float(difficulty.mean() + repeat_penalty))


AUTO = tail_model_method("auto", corrected_posterior)
