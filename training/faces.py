"""Random matchers with the faults that face matchers are known for.

People of one demographic group, or of a like age, score higher against each other. A group that
the matcher knows badly is crowded into fewer directions. Samples in the same pose or light
resemble each other, and so do poor ones, whether they search or are enrolled.
"""

import numpy as np
from scipy.special import expit

from training.identities import Array, Matcher, Random, unit


def _directions(rng: Random, count: int, width: int) -> Array:
    return unit(rng.gauss(count, width))


def _people(rng: Random, count: int, width: int) -> Array:
    """Unit vectors: a group, smooth traits such as age, and what is a person's own."""
    groups = rng.log_integer(2, 24)
    group = rng.zipf_labels(groups, count, rng.uniform(0.5, 2))
    own = rng.gauss(count, width)
    steepness = rng.uniform(0, 0.45)
    crowding = rng.sometimes(0.7, 0.4)
    for each in range(groups):
        scales = np.arange(3, width + 3, dtype="f4") ** -(steepness + crowding * rng.random())
        own[group == each] *= rng.permutation(scales)

    # Small groups tend to be the ones whose members are most alike.
    smallness = np.linspace(rng.uniform(0.1, 1), 1, groups)
    kinship = rng.log_uniform(0.05, 0.65) * smallness * rng.uniform(0.3, 1, groups)
    kinship = kinship.astype("f4")[group, None]
    people = np.sqrt(1 - kinship) * unit(own)
    people += np.sqrt(kinship) * _directions(rng, groups, width)[group]

    traits = rng.log_integer(1, 12)
    looks = rng.gauss(count, traits) @ _directions(rng, traits, width) / traits**0.5
    return unit(people + rng.uniform(0, 0.5) * looks)


def faces(rng: Random, probes: int, references: int) -> Matcher:
    """Cosines between samples of uneven quality."""
    width = rng.log_integer(48, 256)
    people = _people(rng, references, width)
    conditions = _directions(rng, rng.log_integer(2, 30), width)
    condition_weight = rng.uniform(0, 0.6) / len(conditions) ** 0.5
    blur = _directions(rng, 1, width) * rng.sometimes(0.8, 1)
    unevenness = rng.uniform(0.1, 0.5)
    failed_share = rng.sometimes(0.4, 0.02) * rng.random()

    def errors(count: int) -> Array:
        poorness = rng.gauss(count, 1)
        poorness[rng.random(count) < failed_share] = 4
        error = _directions(rng, count, width) + blur * expit(1.5 * poorness - 2.5)
        error += condition_weight * rng.gauss(count, len(conditions)) @ conditions
        return error * np.exp(unevenness * poorness)

    probe_error = errors(probes)
    enrolment_error = errors(references) * min(rng.uniform(0.3, 1.5), 1)
    centre = _directions(rng, 1, width) * rng.sometimes(0.3, 3)

    def scores(noise: float, rows: int, columns: int) -> Array:
        searched = unit(people[:rows] + noise * probe_error[:rows]) + centre
        enrolled = unit(people[:columns] + noise * enrolment_error[:columns]) + centre
        return unit(searched) @ unit(enrolled).T

    return scores
