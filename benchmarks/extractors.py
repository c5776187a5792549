"""Random matchers that extract features, as real ones do, from drawn pictures, texts or traits.

A probe is a changed version of its identity, not the identity plus noise.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from benchmarks.identities import Array, Matcher, Random, identities, squared_distances, unit

# The references' features, and (noise, rows) -> those of the first probes
Features = tuple[Array, Callable[[float, int], Array]]


def with_variants(
    rng: Random, references: Array, probes: Callable[[float, int], Array]
) -> Features:
    """Some identities become close variants of others: too few pairs for a pilot to show."""
    count = len(references)
    nearness = 1 - rng.uniform(0.2, 0.7) * rng.random((count, 1), "f4")
    nearness *= rng.random((count, 1)) < rng.uniform(0, 0.25)
    moved = nearness * (references[rng.permutation(count)] - references)
    return references + moved, lambda noise, rows: probes(noise, rows) + moved[:rows]


def compared(rng: Random, references: Array, probes: Callable[[float, int], Array]) -> Matcher:
    """Features may be centred, projected or whitened, and are mostly compared by cosine."""
    centre = references[:2000].mean(axis=0) * float(rng.choice([0, 1, 1]))
    sample = unit(references[:2000] - centre)
    powers, axes = np.linalg.eigh(sample.T @ sample)
    kept = slice(-int(rng.between(20, 200)), None)
    axes = axes[:, kept] * (powers[kept] + 1e-3 * powers[-1]) ** -rng.sometimes(0.35, 0.5)
    references, angular = (references - centre) @ axes, rng.random() < 0.85
    references = unit(references) if angular else references

    def scores(noise: float, rows: int, columns: int) -> Array:
        seen = (probes(noise, rows) - centre) @ axes
        if angular:
            return unit(seen) @ references[:columns].T
        return -squared_distances(seen, references[:columns])

    return scores


def _drawn(strokes: Array, side: int, pen: float) -> Array:
    """Pictures from (pictures, strokes, [x, y, angle, log length, log width])."""
    grid = (np.indices((side, side), dtype="f4").reshape(2, -1) + 0.5) / side
    x, y, angle, length, width = np.moveaxis(strokes.astype("f4"), -1, 0)
    cos, sin = np.cos(angle), np.sin(angle)
    places = np.vstack([grid, np.ones_like(grid[:1])])
    along = np.stack([cos, sin, -x * cos - y * sin], -1) * np.exp(-length)[..., None]
    across = np.stack([-sin, cos, x * sin - y * cos], -1) * np.exp(-width)[..., None] / pen
    ink = sum(np.square(each.reshape(-1, 3) @ places) for each in (along, across))
    return np.exp(-ink.clip(max=30)).reshape(*x.shape, -1).sum(axis=1)


def _picture_features(rng: Random, side: int) -> Callable[[Array], Array]:
    """Saturated ink, or the pooled responses of random local filters."""
    places = np.indices((side, side), dtype="f4").reshape(2, -1).T
    gain, power = rng.between(0.3, 3), float(rng.choice([0.5, 1]))
    if rng.random() < 0.5:
        blur = np.exp(-squared_distances(places, places) / rng.between(0.2, 4))
        return lambda ink: np.tanh(gain * ink) @ blur.round(4)
    cells = (side * rng.random((int(rng.between(12, 40)), 2))).astype("f4")
    pooling = np.exp(-squared_distances(places, cells) / rng.between(2, 10)).round(4)
    steps = rng.permutation([1, side, side + 1, side - 1])[: rng.integers(2, 5)]

    def features(ink: Array) -> Array:
        ink = np.tanh(gain * ink)
        edges = [np.abs(ink - np.roll(ink, step, axis=1)) @ pooling for step in steps]
        return np.hstack(edges) ** power

    return features


def pictures(rng: Random, probes: int, references: int) -> Features:
    """Parts from long-tailed stocks, which kin share. Probes are in another style, and warped."""
    side, upright = int(rng.integers(10, 16)), rng.sometimes(0.6, 1)
    pen, ink, strokes, style = rng.uniform(0.6, 1.3) / side, 0, [], []
    kin, alike = rng.groups(references, references, rng.uniform(0, 0.4)), rng.uniform(0.2, 0.9)
    layout = rng.groups(layouts := int(rng.integers(1, 5)), references, rng.uniform(0.5, 2))[kin]
    for slot in range(rng.integers(2, 5)):
        kinds = int(rng.between(600, 5000) if slot == 0 else rng.between(30, 1500)) // layouts
        shape = layouts, kinds, int(rng.integers(2, 6))
        middle, extent = rng.uniform(0.25, 0.75, (2, layouts, 1, 1, 2))
        stock = np.zeros((*shape, 5))
        stock[..., :2] = middle + 1.2 * extent * (rng.random((*shape, 2)) - 0.5)
        angles = rng.uniform(0, 2, shape)
        stock[..., 2] = np.pi / 2 * np.where(rng.random(shape) < upright, angles.round(), angles)
        stock[..., 3] = rng.normal(rng.uniform(-2.2, -1.4), 0.4, shape)
        stock[..., 4] = rng.normal(0, 0.15, shape)
        stock = stock.reshape(-1, *stock.shape[2:])
        part = rng.groups(kinds, references, rng.uniform(0, 1.1 if slot else 0.6))
        part = layout * kinds + np.where(rng.random(references) < alike, part[kin], part)
        ink = ink + _drawn(stock, side, pen)[part]
        strokes.append(stock[part[:probes]])
        change = rng.gauss(*stock.shape) + rng.gauss(len(stock), 1, 5) * rng.random()
        style.append((change * rng.factors(0.4, len(stock))[..., None])[part[:probes]])
    own = np.concatenate([rng.random((references, 1, 3)), np.zeros((references, 1, 2))], axis=2)
    own = _drawn(own * [1, 1, np.pi, 0, 0] - [0, 0, 0, 2, 0], side, pen) * rng.between(0.1, 1.5)
    strokes, change = np.hstack(strokes), np.hstack(style) * rng.random()
    change += rng.gauss(*change.shape) * rng.random()
    warp = rng.gauss(2, 5) * rng.uniform(0, 3) + rng.gauss(probes, 2, 5) * rng.sometimes(0.6, 2)
    change += (strokes[..., :2] - 0.5) @ warp + rng.gauss(5) * rng.random()
    change *= rng.factors(rng.uniform(0, 0.4), probes)[..., None]
    change *= np.array([0.05, 0.05, 0.15, 0.15, 0.2]) * np.exp(0.5 * rng.gauss(5))
    features = _picture_features(rng, side)

    def seen(noise: float, rows: int) -> Array:
        return features(_drawn(strokes[:rows] + noise * change[:rows], side, pen) + own[:rows])

    return features(ink + own), seen


def tokens(rng: Random, probes: int, references: int) -> Features:
    """Bags of tokens on topics, some nearly copies of others. A probe is a garbled fragment."""
    words, longest = int(rng.between(500, 20_000)), int(rng.between(8, 32))
    shape, skew = (references, longest), rng.uniform(0.6, 1.1)
    bags = rng.groups(words, references * longest, skew).reshape(shape)
    topics = rng.integers(words, size=(int(rng.between(10, 3000)), int(rng.between(5, 100))))
    topic = rng.groups(len(topics), references, rng.uniform(0.3, 1.1))[:, None]
    on_topic = topics[topic, rng.groups(topics.shape[1], bags.size, 0.8).reshape(shape)]
    bags = np.where(rng.random(shape) < rng.uniform(0, 0.7), on_topic, bags)
    lengths = (longest * rng.uniform(0.4, 0.8) * rng.factors(0.4, references)).clip(3, longest)
    for _ in range(rng.integers(0, 3)):
        copies = np.flatnonzero(rng.random(references) < rng.uniform(0.01, 0.25))
        models = rng.groups(references, len(copies), rng.uniform(0, 0.8))
        models = rng.permutation(references)[models]
        same = rng.random((len(copies), longest)) < rng.uniform(0.3, 0.9, (len(copies), 1))
        bags[copies], lengths[copies] = np.where(same, bags[models], bags[copies]), lengths[models]
    vectors = identities(rng, words, int(rng.between(32, 160)))
    vectors *= np.log(np.arange(2, words + 2, dtype="f4"))[:, None] ** rng.uniform(0, 2)
    weights = (np.arange(longest) < lengths) * np.exp(rng.uniform(0, 0.5) * rng.gauss(*shape))
    order = rng.random((probes, longest)) * rng.random() + np.arange(longest) / lengths[:probes]
    order = np.argsort(np.argsort(order, axis=1), axis=1)
    quality, garbled = rng.factors(rng.uniform(0, 0.6), probes), rng.sometimes(0.7, 0.5)
    stray = unit(vectors[rng.integers(words, size=probes)] + rng.gauss(probes, vectors.shape[1]))

    def embedded(weights: Array) -> Array:
        starts = np.arange(len(weights) + 1) * longest
        counts = weights.ravel(), bags[: len(weights)].ravel(), starts
        return unit(csr_array(counts, shape=(len(weights), words)) @ vectors)

    def seen(noise: float, rows: int) -> Array:
        harm = noise * quality[:rows]
        kept = order[:rows] < np.maximum(lengths[:rows] / (1 + harm), 2)
        return unit(embedded(weights[:rows] * kept) + garbled * harm * stray[:rows])

    return embedded(weights), seen


def networks(rng: Random, probes: int, references: int) -> Features:
    """A few traits and nuisances, such as pose, seen through random rectified layers."""
    traits, nuisances = int(rng.between(6, 48)), int(rng.between(2, 24))
    people = identities(rng, references, traits)
    people *= np.arange(1, traits + 1, dtype="f4") ** -rng.sometimes(0.6, 0.6)
    people = np.hstack([people / people.std(), rng.gauss(references, nuisances) * rng.random() / 3])
    change = rng.gauss(probes, traits + nuisances)
    change[:, :traits] *= rng.between(0.1, 1)
    change += np.tanh(people[:probes] @ rng.gauss(*[people.shape[1]] * 2) / 3) * rng.random()
    change[:, traits:] += rng.gauss(nuisances) * rng.sometimes(0.6, 1.5)
    change *= rng.factors(rng.uniform(0, 0.5), probes)
    widths = [people.shape[1], *rng.integers(64, 192, rng.integers(1, 4)).tolist()]
    layers = [
        (rng.gauss(inner, outer) * (2 / inner) ** 0.5, rng.gauss(outer) / 3 - rng.random() / 2)
        for inner, outer in pairwise(widths)
    ]

    def features(values: Array) -> Array:
        for weights, offsets in layers:
            values = (values @ weights + offsets).clip(min=0)
        return values

    return features(people), lambda noise, rows: features(people[:rows] + noise * change[:rows])


def lineages(rng: Random, probes: int, references: int) -> Features:
    """A family tree, with look-alikes at every scale. Each generation varies in a few directions.

    A probe strays in those directions too, and a poor one in others, where nobody is enrolled.
    """
    width, generations = int(rng.between(40, 220)), int(rng.integers(2, 7))
    counts = np.geomspace(rng.between(3, 300), references * rng.uniform(0.2, 1), generations)
    people, astray, growth = np.zeros((1, width), "f4"), 0, rng.uniform(-0.4, 0.3)
    for level, count in enumerate([*counts.astype(int), references]):
        directions = unit(rng.gauss(int(rng.between(4, width)), width))
        directions *= float(np.exp(growth * level + rng.normal(0, 0.3))) / len(directions) ** 0.5
        steps = rng.gauss(count, len(directions)) * rng.factors(rng.uniform(0, 0.6), count)
        people = people[rng.groups(len(people), count, rng.uniform(0, 0.8))] + steps @ directions
        share = rng.random() * (level + 1) / (generations + 1)
        astray += rng.gauss(probes, len(directions)) @ directions * share
    length = np.median(np.linalg.norm(people, axis=1))
    astray *= rng.factors(rng.uniform(0, 0.5), probes)
    blur = unit(rng.gauss(probes, width) + rng.gauss(width) * rng.sometimes(0.5, 0.7))
    astray += blur * rng.factors(rng.uniform(0.1, 0.8), probes) * length * rng.between(0.1, 2)
    return people, lambda noise, rows: people[:rows] + noise * astray[:rows]
