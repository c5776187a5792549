"""What the calibration learns from: the signs of a pilot, beside the truth of its population."""

import numpy as np

from benchmarks.pilots import random_pilots
from dperf.measure.ranks import rank_probability
from dperf.prediction.tail_model import features as signs
from dperf.prediction.tail_model import tail
from dperf.prediction.tail_model.closed_set import unbeaten
from dperf.prediction.tail_model.hazard import Tails

# Galleries to predict, as shares of the way from the pilot to the population on a log scale.
_WAYS = np.array([0.35, 0.6, 0.8, 1])
_FARTHEST = 2000


def _sizes(pilot):
    reach = min(pilot.truth.rivals / pilot.rivals, _FARTHEST)
    return (pilot.rivals * reach**_WAYS).astype(int) + 1


def closed_set(pilot):
    """Of the pilot, and of its unbeaten searches in order of depth."""
    trials, truth, sizes = pilot.trials(), pilot.truth, _sizes(pilot)
    tails = Tails.fit(trials.top, trials.rivals, trials.genuine, np.random.default_rng(0))
    depth, found = signs.of_searches(trials, tails)
    (each, common), ahead = found.arrays(), unbeaten(trials)
    rows = np.flatnonzero(ahead)[np.argsort(depth[ahead])]
    counts, index = np.unique(truth.beaten_by[pilot.rows[rows]], return_inverse=True)
    untested, first = np.full(len(counts), truth.rivals - pilot.rivals), np.ones(1, int)
    added = sizes - 1 - pilot.rivals
    holds = np.hstack([rank_probability(untested, counts, rivals=n, ranks=first) for n in added])
    new = added / pilot.rivals
    uncalibrated = np.exp(-new[:, None, None] * np.exp(-tail.posterior(trials, tails)[0][ahead]))
    return {
        "common": common,
        "new": new,
        "measured": [ahead.mean()],
        "people": [len(trials)],
        "rivals": [pilot.rivals],
        "own": holds[index].sum(axis=0) / len(trials),
        "population": [truth.rates(size)[0] for size in sizes],
        "tail": uncalibrated.mean(axis=(1, 2)) * ahead.mean(),
    }, {"each": each[rows], "depth": depth[rows], "holds": holds[index]}


def sign_masks(names):
    """Where the signs of each search, and the common ones, that have these names stand."""
    trials = next(random_pilots(3)).trials()
    tails = Tails.fit(trials.top, trials.rivals, trials.genuine, np.random.default_rng(0))
    found = signs.of_searches(trials, tails)[1]
    common = [name for name, sign in found.common.items() for _ in np.ravel(sign)]
    return np.isin(list(found.each), names[0]), np.isin(common, names[1])


def open_set(pilot):
    """Of the pilot, and of the population's thresholds. Some pilots have few mates, or none."""
    trials, rng, sizes = pilot.trials(), np.random.default_rng(pilot.rows), _sizes(pilot)
    tails = Tails.fit(trials.top, trials.rivals, None, rng)
    mates = int(len(trials) ** rng.random()) - 1 if rng.random() < 0.15 else None
    thresholds = tails.ties.cleared(pilot.truth.thresholds)
    expected, found = signs.of_thresholds(tails, trials.genuine[:mates], thresholds)
    each, common = found.arrays()
    return {"common": common, "new": (sizes - 1) / pilot.rivals - 1, "people": [len(trials)]}, {
        "each": each,
        "expected": expected,
        "measured": (trials.top[:, :1] >= pilot.truth.thresholds).mean(axis=0),
        "true": np.transpose([pilot.truth.fpir(size) for size in sizes]),
    }
