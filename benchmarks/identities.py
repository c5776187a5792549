"""Random draws, and the random populations of identities that synthetic matchers compare."""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
# (noise, probes, references) -> scores; the mate of row i is column i
Matcher = Callable[[float, int, int], Array]


class Random(np.random.Generator):
    def between(self, low: float, high: float) -> float:
        """Uniform on a log scale."""
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def sometimes(self, chance: float, most: float) -> float:
        """Zero, or with this chance a uniform number up to `most`."""
        return float(self.uniform(0, most) * (self.random() < chance))

    def gauss(self, *shape: int) -> Array:
        return self.standard_normal(shape, dtype="f4")

    def factors(self, spread: float, count: int) -> Array:
        return np.exp(spread * self.gauss(count, 1))

    def groups(self, kinds: int, count: int, skew: float) -> Array:
        weights = np.arange(1, kinds + 1) ** -skew
        return self.choice(kinds, count, p=weights / weights.sum())


def unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def squared_distances(probes: Array, references: Array) -> Array:
    found = (-2 * probes) @ references.T
    found += (probes**2).sum(axis=1)[:, None]
    found += (references**2).sum(axis=1)
    return found.clip(min=0, out=found)


def copy_some(rng: Random, people: Array) -> None:
    copies = np.flatnonzero(rng.random(len(people)) < rng.uniform(0.05, 0.5))
    kept = rng.uniform(rng.uniform(0.3, 0.8), 1, (len(copies), 1))
    models = people[rng.integers(0, len(people), len(copies))]
    people[copies] = kept * models + np.sqrt(1 - kept**2) * people[copies]


def identities(rng: Random, count: int, width: int) -> Array:
    """Light or heavy tails, with clusters, shared parts and look-alikes."""
    shape = rng.random()
    people = rng.gauss(count, width)
    if shape < 0.15:
        people = 0.7 * rng.laplace(size=people.shape).astype("f4")
    elif shape < 0.25:
        people = 3.4 * (rng.random(people.shape, dtype="f4") - 0.5)
    people *= rng.factors(rng.sometimes(0.3, 0.35), count)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 3])):
        kinds = int(rng.between(3, 8000))
        group = rng.groups(kinds, count, rng.uniform(0, 1.1))
        common = np.clip(
            rng.uniform(0.15, 0.8) + rng.uniform(0, 0.25) * rng.gauss(kinds, 1), 0, 0.95
        )
        common = common * (rng.random(width) < rng.choice([1, 1, 0.5]))
        people *= np.sqrt(1 - common)[group]
        people += (np.sqrt(common) * rng.gauss(kinds, width))[group]
    if rng.random() < 0.25:
        people *= rng.uniform(0.2, 0.9)
        part = rng.integers(0, rng.integers(2, 5), width)
        for number in np.unique(part):
            kinds = int(rng.between(20, 2000))
            choices = rng.gauss(kinds, width) * (part == number)
            people += choices[rng.groups(kinds, count, rng.uniform(0.3, 1.1))]
        people /= people.std()
    for _ in range(rng.choice([0, 0, 0, 0, 0, 0, 0, 1, 2, 3])):
        copy_some(rng, people)
    return people
