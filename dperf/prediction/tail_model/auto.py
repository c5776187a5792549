"""Step 3 for `auto`: the posterior of each search's log rarity, from the networks.

The true log rarity is taken as logistic around a first estimate, and networks give its centre and
scales. For the searches that describe the test, the first estimate is the hazard model's. The other
searches of a large test get a cheaper one, which is a little less accurate on heavy tails.
"""

from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dperf._typing import FloatArray, IntArray
from dperf.prediction.tail_model.closed_set import RarityPosterior, unbeaten
from dperf.prediction.tail_model.features import Description, row_blocks
from dperf.prediction.tail_model.hazard_features import hazard_features_of_sample
from dperf.prediction.tail_model.networks import Ensemble, Features, Tensor, trained_weights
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


class Corrected(NamedTuple):
    """What `logistic_posterior` gives for some searches, and how hard each is to extrapolate."""

    values: FloatArray
    weights: FloatArray
    difficulty: FloatArray

    @classmethod
    def by(cls, ensemble: Ensemble, log_rarity: FloatArray, features: Features) -> "Corrected":
        shift, log_scale_below, log_scale_above, difficulty = ensemble.predict(features)
        posterior = logistic_posterior(log_rarity, shift, log_scale_below, log_scale_above)
        return cls(*posterior, difficulty)


def corrected_posterior(trials: Trials, rng: np.random.Generator) -> RarityPosterior:
    """For the unbeaten searches. Nothing in it depends on `rng`."""
    description = Description(trials, known_genuine(trials))
    others = trials[rows_outside_sample(trials, description)]
    return joined_posterior(trials, description, corrected_by_pool(description, others))


def rows_outside_sample(trials: Trials, description: Description) -> IntArray:
    """The unbeaten searches that get the cheaper estimate."""
    is_other = unbeaten(trials)
    is_other[description.sample_rows] = False
    return np.flatnonzero(is_other)


def corrected_by_pool(description: Description, searches: Trials) -> Iterator[Corrected]:
    """The cheaper estimate, a block of searches at a time."""
    ensemble = trained_weights().ensembles["pooled_rates"]
    for block in row_blocks(len(searches)):
        yield Corrected.by(ensemble, *description.search_features(searches[block]))


def joined_posterior(
    trials: Trials, description: Description, outside_sample: Iterable[Corrected]
) -> RarityPosterior:
    """For all unbeaten searches, given what `corrected_by_pool` makes of `rows_outside_sample`."""
    rows = np.flatnonzero(unbeaten(trials))
    values = np.empty((len(rows), len(_NODES)))
    weights = np.empty(values.shape)
    difficulty = np.empty(len(rows))

    sampled = np.searchsorted(rows, description.sample_rows[unbeaten(description.sample)])
    if len(sampled):
        ensemble = trained_weights().ensembles["hazard_rates"]
        by_hazard = Corrected.by(ensemble, *hazard_features_of_sample(description))
        values[sampled], weights[sampled], difficulty[sampled] = by_hazard
    others = np.delete(np.arange(len(rows)), sampled)
    for block, by_pool in zip(row_blocks(len(others)), outside_sample, strict=True):
        places = others[block]
        values[places], weights[places], difficulty[places] = by_pool

    # The networks take each search as another person, so repeated searches flatter a test.
    repeat_penalty = np.log(len(trials) / trials.people) / 4
    return RarityPosterior(values, weights, float(difficulty.mean() + repeat_penalty))


AUTO = tail_model_method("auto", corrected_posterior)
