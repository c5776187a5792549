"""`auto`: the tail model, corrected for the ways in which it errs on synthetic matchers.

The model tells how often a rival beats the mate on average. It cannot see how unevenly that chance
is spread over searches that look alike, and its far tail rests on a few scores. So each search's
depth is taken as logistic, with a centre and a scale on each side that depend on some signs.
"""

from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import expit

from dperf.prediction.tail_model.closed_set import unbeaten
from dperf.prediction.tail_model.features import of_searches
from dperf.prediction.tail_model.hazard import Tails
from dperf.prediction.tail_model.networks import corrections
from dperf.prediction.tail_model.tail import Belief, modelled
from dperf.scan.identification.summary import Trials

# Few signs learnt from simple matchers, and all signs from all matchers. Real matchers are like
# neither, and the two err in different ways, so their beliefs are mixed in equal parts.
COMMITTEES = "plain", "rich"
_NODES = np.sinh(np.linspace(-1.4, 1.4, 15)) * 3.2
_PRIOR = np.diff(expit(np.concatenate([[-np.inf], (_NODES[1:] + _NODES[:-1]) / 2, [np.inf]])))


def belief(depth: Any, shift: Any, below: Any, above: Any, xp: ModuleType = np) -> tuple[Any, Any]:
    """Values of the true depth and their weights, given that no tested rival beat the mate."""
    centre = depth + shift * (1 + depth.clip(min=0) / 4)
    log_scale = xp.where(_NODES < 0, below[..., None], above[..., None])
    depths = (centre[..., None] + xp.exp(log_scale.clip(-4, 3)) * _NODES).clip(-3, 60)
    weights = _PRIOR * xp.exp(-xp.exp(-depths))
    return depths, weights / weights.sum(axis=-1, keepdims=True)


def _calibrated(trials: Trials, tails: Tails) -> Belief:
    depth, signs = of_searches(trials, tails)
    found = np.array([corrections(name, signs) for name in COMMITTEES])
    shift, below, above, doubt = found.transpose(1, 2, 0)
    depths, weights = belief(depth[:, None], shift, below, above)
    repeats = np.log(len(trials) / trials.people) / 4  # the networks take each search as a person
    return (
        depths.reshape(len(trials), -1),
        weights.reshape(len(trials), -1) / len(COMMITTEES),
        float(doubt[unbeaten(trials)].mean() + repeats),
    )


AUTO = modelled(_calibrated, "auto")
