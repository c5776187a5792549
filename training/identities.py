"""Random draws, and the random populations of identities that synthetic matchers compare.

Here and in the matchers, the constants only spread the matchers widely. The order of the draws
decides which matcher a seed gives.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any  # of NumPy or of JAX
# (noise, probes, references) -> scores; the mate of row i is column i
Matcher = Callable[[float, int, int], Array]


class Random(np.random.Generator):
    """NumPy's generator, with the draws that the matchers often need."""

    def log_uniform(self, low: float, high: float) -> float:
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def log_integer(self, low: float, high: float) -> int:
        return int(self.log_uniform(low, high))

    def sometimes(self, chance: float, most: float) -> float:
        """Zero, or with this chance a uniform number up to `most`."""
        value = float(self.uniform(0, most))
        return value if self.random() < chance else 0.0

    def gauss(self, *shape: int) -> Array:
        """Standard normal, in single precision."""
        return self.standard_normal(shape, dtype="f4")

    def factors(self, spread: float, count: int) -> Array:
        """A column of log-normal factors."""
        return np.exp(spread * self.gauss(count, 1))

    def zipf_labels(self, kinds: int, count: int, skew: float) -> Array:
        """`count` labels below `kinds`, whose frequencies fall as a power of the label."""
        weights = np.arange(1, kinds + 1) ** -skew
        return self.choice(kinds, count, p=weights / weights.sum())

    def spectrum(self, width: int, steepest: float) -> Array:
        """A scale for each dimension: all equal, or falling as a power."""
        return np.arange(1, width + 1, dtype="f4") ** -self.sometimes(0.6, steepest)


def unit(vectors: Array) -> Array:
    """Each row scaled to a length of 1."""
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def squared_distances(probes: Array, references: Array) -> Array:
    distances = (-2 * probes) @ references.T
    distances += (probes**2).sum(axis=1)[:, None]
    distances += (references**2).sum(axis=1)
    return distances.clip(min=0, out=distances)


def add_look_alikes(rng: Random, people: Array) -> None:
    """Move some people towards others, in place."""
    copies = np.flatnonzero(rng.random(len(people)) < rng.uniform(0.05, 0.5))
    correlation = rng.uniform(rng.uniform(0.3, 0.8), 1, (len(copies), 1))
    originals = people[rng.integers(0, len(people), len(copies))]
    people[copies] = correlation * originals + np.sqrt(1 - correlation**2) * people[copies]


def _add_clusters(rng: Random, people: Array) -> None:
    """The members of each cluster come to share part of their variance, in place."""
    count, width = people.shape
    clusters = rng.log_integer(3, 8000)
    cluster = rng.zipf_labels(clusters, count, rng.uniform(0, 1.1))
    shared = rng.uniform(0.15, 0.8) + rng.uniform(0, 0.25) * rng.gauss(clusters, 1)
    in_dimensions = rng.random(width) < rng.choice([1, 1, 0.5])
    shared = np.clip(shared, 0, 0.95) * in_dimensions
    people *= np.sqrt(1 - shared)[cluster]
    people += (np.sqrt(shared) * rng.gauss(clusters, width))[cluster]


def _add_shared_parts(rng: Random, people: Array) -> None:
    """Each group of dimensions takes one of a stock of parts, in place."""
    count, width = people.shape
    people *= rng.uniform(0.2, 0.9)
    group_of_dimension = rng.integers(0, rng.integers(2, 5), width)
    for group in np.unique(group_of_dimension):
        kinds = rng.log_integer(20, 2000)
        stock = rng.gauss(kinds, width) * (group_of_dimension == group)
        people += stock[rng.zipf_labels(kinds, count, rng.uniform(0.3, 1.1))]
    people /= people.std()


def identities(rng: Random, count: int, width: int) -> Array:
    """Vectors with light or heavy tails, and perhaps clusters, shared parts and look-alikes."""
    which_tails = rng.random()
    people = rng.gauss(count, width)
    if which_tails < 0.15:
        people = 0.7 * rng.laplace(size=people.shape).astype("f4")
    elif which_tails < 0.25:
        people = 3.4 * (rng.random(people.shape, dtype="f4") - 0.5)
    people *= rng.factors(rng.sometimes(0.3, 0.35), count)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 3])):
        _add_clusters(rng, people)
    if rng.random() < 0.25:
        _add_shared_parts(rng, people)
    for _ in range(rng.choice([0, 0, 0, 0, 0, 0, 0, 1, 2, 3])):
        add_look_alikes(rng, people)
    return people
