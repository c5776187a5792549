"""A wide family of random synthetic matchers, on which the tail model's networks are trained.

Each seed gives another geometry, metric, noise, score scale and accuracy. No real scores enter.
The simple matchers are here, and those that extract features are in extractors.py.
"""

from collections.abc import Callable

import numpy as np

from training.extractors import compare, lineages, networks, pictures, tokens, with_variants
from training.faces import faces
from training.identities import (
    Array,
    Matcher,
    Random,
    add_look_alikes,
    identities,
    squared_distances,
    unit,
)


def _embeddings(rng: Random, probes: int, references: int) -> Matcher:
    """Identities plus noise of uneven size, perhaps through a nonlinear layer, under any metric."""
    width = rng.log_integer(4, 160)
    spectrum = rng.spectrum(width, 0.9)
    spectrum /= np.sqrt((spectrum**2).mean())
    people = identities(rng, references, width) * spectrum

    unevenness = rng.uniform(0, 0.55)
    noisiness = rng.factors(unevenness, probes)
    noisiness[rng.random(probes) < rng.sometimes(0.25, 0.1)] *= 4
    probe_error = rng.gauss(probes, width) * noisiness * spectrum ** float(rng.choice([0, 0.5, 1]))
    if rng.random() < 0.35:  # probes from another sensor
        distortion = rng.gauss(width, width) * spectrum * (rng.random() / width**0.5)
        probe_error = probe_error * rng.uniform(0.2, 1) + people[:probes] @ distortion
        probe_error += rng.gauss(width) * rng.uniform(0, 0.7)
    enrolment_error = rng.gauss(references, width) * rng.factors(unevenness, references)
    enrolment_error *= rng.sometimes(0.35, 1)
    centre = rng.gauss(width) * rng.sometimes(0.4, 1.2)

    chances = [0.55, 0.3, 0.05, 0.1] if width > 10 else [0.3, 0.7, 0, 0]
    metric = rng.choice(["cosine", "euclidean", "dot", "hamming"], p=chances)
    layer = rng.gauss(width, 128) / width**0.5
    bias = rng.gauss(128) * rng.uniform(0, 0.7)
    activations = [np.tanh, np.cos, lambda values: values.clip(min=0), *[None] * 7]
    activation = np.sign if metric == "hamming" else activations[rng.integers(len(activations))]
    shrinks_noisy_probes = rng.random() < 0.3
    distance_power = float(rng.choice([0.5, 1]))

    def scores(noise: float, rows: int, columns: int) -> Array:
        searched = people[:rows] + noise * probe_error[:rows]
        if shrinks_noisy_probes:
            searched /= np.sqrt(1 + (noise * noisiness[:rows]) ** 2)
        searched = searched + centre
        enrolled = people[:columns] + noise * enrolment_error[:columns] + centre
        if activation:
            searched = activation(searched @ layer + bias)
            enrolled = activation(enrolled @ layer + bias)
        if metric == "euclidean":
            return -(squared_distances(searched, enrolled) ** distance_power)
        if metric == "cosine":
            return unit(searched) @ unit(enrolled).T
        return searched @ enrolled.T

    return scores


def _families(rng: Random, probes: int, references: int) -> Matcher:
    """Many look-alikes, and probes of two qualities, of which the poor resemble someone else."""
    width = rng.log_integer(24, 128)
    people = identities(rng, references, width)
    for _ in range(rng.integers(1, 4)):
        add_look_alikes(rng, people)
    spectrum = rng.spectrum(width, 0.6)
    people = unit(people * spectrum)
    error = unit(rng.gauss(probes, width) * spectrum) * rng.factors(rng.uniform(0.1, 0.5), probes)
    poor = np.flatnonzero(rng.random(probes) < rng.uniform(0, 0.4))
    resembled = people[rng.integers(0, references, len(poor))]
    error[poor] *= rng.uniform(1, 3)
    error[poor] += resembled * rng.uniform(0, rng.uniform(0.5, 3), (len(poor), 1))

    def scores(noise: float, rows: int, columns: int) -> Array:
        return unit(people[:rows] + noise * error[:rows]) @ people[:columns].T

    return scores


def _direct(rng: Random, probes: int, references: int) -> Matcher:
    """Scores with no geometry: skewed or bounded, with modes, hubs and a scale for each search."""
    skew = rng.uniform(0.1, 0.6)
    impostors = rng.gauss(probes, references)
    transforms = [
        lambda z: z,
        lambda z: (1 + skew * z / 2).clip(min=0) ** 3,
        lambda z: np.exp(skew * z),
        lambda z: np.sinh(skew * z),
        lambda z: np.tanh(skew * z / 2),
    ]
    impostors = transforms[rng.integers(len(transforms))](impostors)
    impostors -= impostors[:20].mean()
    impostors /= impostors[:20].std()
    high_score = np.quantile(impostors[:20], 0.999)

    impostors += rng.gauss(references) * rng.sometimes(0.5, 0.5)  # hubs
    trait_strength = rng.sometimes(0.5, 0.8)
    if trait_strength:
        traits = rng.log_integer(1, 10)
        probe_traits = rng.gauss(probes, traits)
        impostors += probe_traits @ (rng.gauss(traits, references) * trait_strength / traits**0.5)
    if rng.random() < 0.2:  # a second mode, for pairs from one group
        group = rng.integers(0, rng.integers(2, 6), references)
        impostors += np.float32(rng.uniform(1, 4)) * (group[:probes, None] == group)

    level = rng.gauss(probes)
    scale = np.exp(rng.uniform(0, 0.3) * (rng.uniform(-1, 1) * level + rng.gauss(probes)))
    level *= rng.sometimes(0.8, 1.2)
    evenness = rng.log_uniform(1, 15)
    signal = high_score * rng.gamma(evenness, 1 / evenness, probes)
    signal[rng.random(probes) < rng.sometimes(0.4, 0.1)] = 0
    base = impostors.diagonal() * rng.random() + np.quantile(impostors[:, :400], 0.8, axis=1) / 2
    genuine_scale = scale ** rng.random()
    genuine_level = level * rng.random()
    impostors *= scale[:, None]
    impostors += level[:, None]
    step = rng.log_uniform(0.05, 0.5)
    is_rounded = rng.random() < 0.3

    def scores(noise: float, rows: int, columns: int) -> Array:
        matrix = impostors[:rows, :columns].copy()
        genuine = (base + signal / noise) * genuine_scale + genuine_level
        np.fill_diagonal(matrix, genuine[:rows])
        return np.round(matrix / step) if is_rounded else matrix

    return scores


_SIMPLE_CHANCES = {_embeddings: 0.3, _families: 0.1, _direct: 0.13}
_CHANCES = {**_SIMPLE_CHANCES, pictures: 0.23, tokens: 0.12, networks: 0.12}
_CHANCES_WITH_VARIANTS = {lineages: 0.4, pictures: 0.25, tokens: 0.2, networks: 0.15}


def _choose(rng: Random, chances: dict[Callable, float]) -> Callable:
    return list(chances)[rng.choice(len(chances), p=list(chances.values()))]


def _matcher(rng: Random, probes: int, references: int, *, variants: bool) -> Matcher:
    kind = _choose(rng, _CHANCES_WITH_VARIANTS if variants else _CHANCES)
    if kind in _SIMPLE_CHANCES:
        return kind(rng, probes, references)
    templates = kind(rng, probes, references)
    if variants:
        templates = with_variants(rng, templates)
    return compare(rng, templates)


def _noise_for_miss_rate(matcher: Matcher, miss_rate: float) -> float:
    """The noise that gives about this rank-1 miss rate among 2,000 people, by bisection."""
    low = 0.01
    high = 6.0
    for _ in range(7):
        noise = (low * high) ** 0.5
        scores = matcher(noise, 300, 2000)
        ranks = (scores >= scores.diagonal()[:, None]).sum(axis=1)
        if (ranks > 1).mean() < miss_rate:
            low = noise
        else:
            high = noise
    return noise


def random_matcher(rng: Random, probes: int, references: int, *, variants: bool) -> Array:
    """Scores of a matcher that misses from 0.4% to 50% of its searches among 2,000 people."""
    matcher = _matcher(rng, probes, references, variants=variants)
    miss_rate = rng.log_uniform(0.004, 0.2)
    if rng.random() < 0.7:
        miss_rate *= 2.5
    miss_rate = max(miss_rate, rng.log_uniform(0.004, 0.3))
    scores = matcher(_noise_for_miss_rate(matcher, miss_rate), probes, references)
    if rng.random() < 0.12:  # a vendor's own scale, applied in place as the matrix is large
        median, high = np.quantile(scores[:, :500], [0.5, 0.999]).tolist()
        scores -= high
        scores *= rng.uniform(0.5, 3) / (high - median + 1e-9)
        transform = np.exp if rng.random() < 0.5 else np.arctan
        transform(scores.clip(max=50, out=scores), out=scores)
    return scores


def random_face_matcher(rng: Random, probes: int, references: int) -> Array:
    """Scores of a face matcher that misses from 0.3% to 40% of its searches among 2,000 people."""
    matcher = faces(rng, probes, references)
    miss_rate = rng.log_uniform(0.003, 0.4)
    return matcher(_noise_for_miss_rate(matcher, miss_rate), probes, references)
