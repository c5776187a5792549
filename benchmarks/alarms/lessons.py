"""What the calibration learns from: the signs of a pilot, beside the truth of its population."""

import numpy as np

from dperf.prediction import alarm_signs
from dperf.prediction.hazard import Tails

# Galleries to predict, as shares of the way from the pilot to the population on a log scale.
_WAYS = np.array([0.35, 0.6, 0.8, 1])
_FARTHEST = 2000


def _sizes(pilot):
    reach = min(pilot.truth.rivals / pilot.rivals, _FARTHEST)
    return (pilot.rivals * reach**_WAYS).astype(int) + 1


def open_set(pilot):
    """Of the pilot, and of the population's thresholds. Some pilots have few mates, or none."""
    trials, rng, sizes = pilot.trials(), np.random.default_rng(pilot.rows), _sizes(pilot)
    tails = Tails.fit(trials.top, trials.rivals, None, rng)
    mates = int(len(trials) ** rng.random()) - 1 if rng.random() < 0.15 else None
    thresholds = tails.ties.cleared(pilot.truth.thresholds)
    expected, found = alarm_signs.of_thresholds(tails, trials.genuine[:mates], thresholds)
    each, common = found.arrays()
    return {"common": common, "new": (sizes - 1) / pilot.rivals - 1, "people": [len(trials)]}, {
        "each": each,
        "expected": expected,
        "measured": (trials.top[:, :1] >= pilot.truth.thresholds).mean(axis=0),
        "true": np.transpose([pilot.truth.fpir(size) for size in sizes]),
    }
