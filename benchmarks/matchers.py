"""A wide family of random synthetic matchers, on which the default predictor is calibrated.

Each seed gives another geometry, metric, noise, score scale and accuracy. No real scores enter.
"""

from typing import Any

import numpy as np

from benchmarks.extractors import compared, lineages, networks, pictures, tokens, with_variants
from benchmarks.identities import (
    Array,
    Matcher,
    Random,
    copy_some,
    identities,
    squared_distances,
    unit,
)


def _embeddings(rng: Random, probes: int, references: int) -> Matcher:
    width = int(rng.between(4, 160))
    spectrum = np.arange(1, width + 1, dtype="f4") ** -rng.sometimes(0.6, 0.9)
    spectrum /= np.sqrt((spectrum**2).mean())
    people = identities(rng, references, width) * spectrum
    unevenness = rng.uniform(0, 0.55)
    quality = rng.factors(unevenness, probes)
    quality[rng.random(probes) < rng.sometimes(0.25, 0.1)] *= 4
    error = rng.gauss(probes, width) * quality * spectrum ** float(rng.choice([0, 0.5, 1]))
    if rng.random() < 0.35:  # probes from another sensor
        distortion = rng.gauss(width, width) * spectrum * (rng.random() / width**0.5)
        error = error * rng.uniform(0.2, 1) + people[:probes] @ distortion
        error += rng.gauss(width) * rng.uniform(0, 0.7)
    enrolment = rng.gauss(references, width) * rng.factors(unevenness, references)
    enrolment *= rng.sometimes(0.35, 1)
    centre = rng.gauss(width) * rng.sometimes(0.4, 1.2)
    chances = [0.55, 0.3, 0.05, 0.1] if width > 10 else [0.3, 0.7, 0, 0]
    metric = rng.choice(["cosine", "euclidean", "dot", "hamming"], p=chances)
    layer, offset = rng.gauss(width, 128) / width**0.5, rng.gauss(128) * rng.uniform(0, 0.7)
    bends: list[Any] = [np.tanh, np.cos, lambda values: values.clip(min=0), *[None] * 7]
    bend = np.sign if metric == "hamming" else bends[rng.integers(len(bends))]
    shrunk, power = rng.random() < 0.3, float(rng.choice([0.5, 1]))

    def scores(noise: float, rows: int, columns: int) -> Array:
        seen = people[:rows] + noise * error[:rows]
        if shrunk:
            seen /= np.sqrt(1 + (noise * quality[:rows]) ** 2)
        sides = [seen + centre, people[:columns] + noise * enrolment[:columns] + centre]
        if bend:
            sides = [bend(side @ layer + offset) for side in sides]
        if metric == "euclidean":
            return -(squared_distances(*sides) ** power)
        return unit(sides[0]) @ unit(sides[1]).T if metric == "cosine" else sides[0] @ sides[1].T

    return scores


def _families(rng: Random, probes: int, references: int) -> Matcher:
    """Many look-alikes, and probes of two qualities, of which the poor resemble someone else."""
    width = int(rng.between(24, 128))
    people = identities(rng, references, width)
    for _ in range(rng.integers(1, 4)):
        copy_some(rng, people)
    spectrum = np.arange(1, width + 1, dtype="f4") ** -rng.sometimes(0.6, 0.6)
    people = unit(people * spectrum)
    error = unit(rng.gauss(probes, width) * spectrum) * rng.factors(rng.uniform(0.1, 0.5), probes)
    poor = np.flatnonzero(rng.random(probes) < rng.uniform(0, 0.4))
    others = people[rng.integers(0, references, len(poor))]
    error[poor] *= rng.uniform(1, 3)
    error[poor] += others * rng.uniform(0, rng.uniform(0.5, 3), (len(poor), 1))
    return lambda noise, rows, columns: (
        unit(people[:rows] + noise * error[:rows]) @ people[:columns].T
    )


def _direct(rng: Random, probes: int, references: int) -> Matcher:
    """Scores with no geometry: skewed or bounded, with modes, hubs and a scale for each search."""
    bend, impostors = rng.uniform(0.1, 0.6), rng.gauss(probes, references)
    shapes: list[Any] = [
        lambda z: z,
        lambda z: (1 + bend * z / 2).clip(min=0) ** 3,
        lambda z: np.exp(bend * z),
        lambda z: np.sinh(bend * z),
        lambda z: np.tanh(bend * z / 2),
    ]
    impostors = shapes[rng.integers(len(shapes))](impostors)
    impostors -= impostors[:20].mean()
    impostors /= impostors[:20].std()
    high = np.quantile(impostors[:20], 0.999)
    impostors += rng.gauss(references) * rng.sometimes(0.5, 0.5)
    if strength := rng.sometimes(0.5, 0.8):
        traits = int(rng.between(1, 10))
        impostors += rng.gauss(probes, traits) @ (
            rng.gauss(traits, references) * strength / traits**0.5
        )
    if rng.random() < 0.2:
        group = rng.integers(0, rng.integers(2, 6), references)
        impostors += np.float32(rng.uniform(1, 4)) * (group[:probes, None] == group)
    level = rng.gauss(probes)
    scale = np.exp(rng.uniform(0, 0.3) * (rng.uniform(-1, 1) * level + rng.gauss(probes)))
    level *= rng.sometimes(0.8, 1.2)
    evenness = rng.between(1, 15)
    signal = high * rng.gamma(evenness, 1 / evenness, probes)
    signal[rng.random(probes) < rng.sometimes(0.4, 0.1)] = 0
    base = impostors.diagonal() * rng.random() + np.quantile(impostors[:, :400], 0.8, axis=1) / 2
    genuine_scale, genuine_level = scale ** rng.random(), level * rng.random()
    impostors *= scale[:, None]
    impostors += level[:, None]
    step = rng.between(0.05, 0.5) * (rng.random() < 0.3)

    def scores(noise: float, rows: int, columns: int) -> Array:
        found = impostors[:rows, :columns].copy()
        np.fill_diagonal(found, ((base + signal / noise) * genuine_scale + genuine_level)[:rows])
        return np.round(found / step) if step else found

    return scores


def _kind(rng: Random) -> Any:
    kinds = [_embeddings, _families, _direct, pictures, tokens, networks]
    return kinds[rng.choice(len(kinds), p=[0.3, 0.1, 0.13, 0.23, 0.12, 0.12])]


def is_simple(seed: int) -> bool:
    """Whether the seed's matcher has no feature extractor."""
    return _kind(Random(np.random.PCG64(seed))) in (_embeddings, _families, _direct)


def _matcher(rng: Random, probes: int, references: int, *, variants: bool) -> Matcher:
    if variants:
        kinds: list[Any] = [lineages, pictures, tokens, networks]
        kind = kinds[rng.choice(len(kinds), p=[0.4, 0.25, 0.2, 0.15])]
        return compared(rng, *with_variants(rng, *kind(rng, probes, references)))
    made = _kind(rng)(rng, probes, references)
    return made if callable(made) else compared(rng, *made)


def random_matcher(rng: Random, probes: int, references: int, *, variants: bool) -> Array:
    """Scores of a matcher that misses from 0.4% to 50% of its searches among 2,000 people."""
    matcher = _matcher(rng, probes, references, variants=variants)
    wanted, low, high = rng.between(0.004, 0.2) * 2.5 ** (rng.random() < 0.7), 0.01, 6.0
    wanted = max(wanted, rng.between(0.004, 0.3))
    for _ in range(7):
        noise = (low * high) ** 0.5
        tried = matcher(noise, 300, 2000)
        missed = ((tried >= tried.diagonal()[:, None]).sum(axis=1) > 1).mean()
        low, high = (noise, high) if missed < wanted else (low, noise)
    scores = matcher(noise, probes, references)
    if rng.random() < 0.12:  # a vendor's own scale
        middle, top = np.quantile(scores[:, :500], [0.5, 0.999]).tolist()
        scores -= top
        scores *= rng.uniform(0.5, 3) / (top - middle + 1e-9)
        (np.exp if rng.random() < 0.5 else np.arctan)(scores.clip(max=50, out=scores), out=scores)
    return scores
