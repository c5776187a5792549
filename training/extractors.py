"""Random matchers that extract features, as real ones do, from drawn pictures, texts or traits.

A probe is a changed version of its identity, not the identity plus noise.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from training.identities import Array, Matcher, Random, identities, squared_distances, unit


class Templates(NamedTuple):
    """Extracted feature vectors."""

    references: Array
    probes: Callable[[float, int], Array]  # (noise, rows) -> those of the first probes


def with_variants(rng: Random, templates: Templates) -> Templates:
    """Some identities become close variants of others: too few pairs for a pilot to show."""
    references = templates.references
    count = len(references)
    nearness = 1 - rng.uniform(0.2, 0.7) * rng.random((count, 1), "f4")
    nearness *= rng.random((count, 1)) < rng.uniform(0, 0.25)
    moved = nearness * (references[rng.permutation(count)] - references)

    def probes(noise: float, rows: int) -> Array:
        return templates.probes(noise, rows) + moved[:rows]

    return Templates(references + moved, probes)


def compare(rng: Random, templates: Templates) -> Matcher:
    """Templates may be centred, projected or whitened, and are mostly compared by cosine."""
    sample = templates.references[:2000]
    centre = sample.mean(axis=0) * float(rng.choice([0, 1, 1]))
    sample = unit(sample - centre)
    variances, axes = np.linalg.eigh(sample.T @ sample)
    kept = slice(-rng.log_integer(20, 200), None)
    whitening = (variances[kept] + 1e-3 * variances[-1]) ** -rng.sometimes(0.35, 0.5)
    projection = axes[:, kept] * whitening
    references = (templates.references - centre) @ projection
    by_cosine = rng.random() < 0.85
    if by_cosine:
        references = unit(references)

    def scores(noise: float, rows: int, columns: int) -> Array:
        probes = (templates.probes(noise, rows) - centre) @ projection
        if by_cosine:
            return unit(probes) @ references[:columns].T
        return -squared_distances(probes, references[:columns])

    return scores


def _draw(strokes: Array, side: int, pen: float) -> Array:
    """Flattened pictures from (pictures, strokes, [x, y, angle, log length, log width]).

    Each stroke is a Gaussian blot of ink.
    """
    grid = (np.indices((side, side), dtype="f4").reshape(2, -1) + 0.5) / side
    pixels = np.vstack([grid, np.ones_like(grid[:1])])  # in homogeneous coordinates
    x, y, angle, log_length, log_width = np.moveaxis(strokes.astype("f4"), -1, 0)
    cos = np.cos(angle)
    sin = np.sin(angle)
    along = np.stack([cos, sin, -x * cos - y * sin], -1) * np.exp(-log_length)[..., None]
    across = np.stack([-sin, cos, x * sin - y * cos], -1) * np.exp(-log_width)[..., None] / pen
    squared_distance = sum(np.square(axis.reshape(-1, 3) @ pixels) for axis in (along, across))
    return np.exp(-squared_distance.clip(max=30)).reshape(*x.shape, -1).sum(axis=1)


def _picture_extractor(rng: Random, side: int) -> Callable[[Array], Array]:
    """Blurred and saturated ink, or edges pooled in random cells."""
    pixels = np.indices((side, side), dtype="f4").reshape(2, -1).T
    gain = rng.log_uniform(0.3, 3)
    power = float(rng.choice([0.5, 1]))
    if rng.random() < 0.5:
        blur = np.exp(-squared_distances(pixels, pixels) / rng.log_uniform(0.2, 4))
        return lambda ink: np.tanh(gain * ink) @ blur.round(4)
    cells = (side * rng.random((rng.log_integer(12, 40), 2))).astype("f4")
    pooling = np.exp(-squared_distances(pixels, cells) / rng.log_uniform(2, 10)).round(4)
    neighbours = rng.permutation([1, side, side + 1, side - 1])[: rng.integers(2, 5)]

    def extract(ink: Array) -> Array:
        ink = np.tanh(gain * ink)
        edges = [np.abs(ink - np.roll(ink, offset, axis=1)) @ pooling for offset in neighbours]
        return np.hstack(edges) ** power

    return extract


def _stock_of_parts(rng: Random, layouts: int, kinds: int, upright_share: float) -> Array:
    """`kinds` parts for each layout, each of a few strokes in the layout's own region."""
    shape = (layouts, kinds, int(rng.integers(2, 6)))
    middle, extent = rng.uniform(0.25, 0.75, (2, layouts, 1, 1, 2))
    stock = np.zeros((*shape, 5))
    stock[..., :2] = middle + 1.2 * extent * (rng.random((*shape, 2)) - 0.5)
    quarter_turns = rng.uniform(0, 2, shape)
    is_upright = rng.random(shape) < upright_share
    stock[..., 2] = np.pi / 2 * np.where(is_upright, quarter_turns.round(), quarter_turns)
    stock[..., 3] = rng.normal(rng.uniform(-2.2, -1.4), 0.4, shape)
    stock[..., 4] = rng.normal(0, 0.15, shape)
    return stock.reshape(-1, *stock.shape[2:])


def pictures(rng: Random, probes: int, references: int) -> Templates:
    """Parts from long-tailed stocks, which kin share. Probes are in another style, and warped."""
    side = int(rng.integers(10, 16))
    upright_share = rng.sometimes(0.6, 1)
    pen = rng.uniform(0.6, 1.3) / side
    kin = rng.zipf_labels(references, references, rng.uniform(0, 0.4))
    share_from_kin = rng.uniform(0.2, 0.9)
    layouts = int(rng.integers(1, 5))
    layout = rng.zipf_labels(layouts, references, rng.uniform(0.5, 2))[kin]

    ink = 0
    probe_parts = []
    style_changes = []
    for slot in range(rng.integers(2, 5)):
        is_main = slot == 0
        kinds = (rng.log_integer(600, 5000) if is_main else rng.log_integer(30, 1500)) // layouts
        stock = _stock_of_parts(rng, layouts, kinds, upright_share)
        part = rng.zipf_labels(kinds, references, rng.uniform(0, 0.6 if is_main else 1.1))
        part = layout * kinds + np.where(rng.random(references) < share_from_kin, part[kin], part)
        ink = ink + _draw(stock, side, pen)[part]
        probe_parts.append(stock[part[:probes]])
        style = rng.gauss(*stock.shape) + rng.gauss(len(stock), 1, 5) * rng.random()
        style_changes.append((style * rng.factors(0.4, len(stock))[..., None])[part[:probes]])

    # One more stroke is each identity's own.
    own = np.concatenate([rng.random((references, 1, 3)), np.zeros((references, 1, 2))], axis=2)
    own = own * [1, 1, np.pi, 0, 0] - [0, 0, 0, 2, 0]
    own_ink = _draw(own, side, pen) * rng.log_uniform(0.1, 1.5)

    strokes = np.hstack(probe_parts)
    change = np.hstack(style_changes) * rng.random()
    change += rng.gauss(*change.shape) * rng.random()
    warp = rng.gauss(2, 5) * rng.uniform(0, 3) + rng.gauss(probes, 2, 5) * rng.sometimes(0.6, 2)
    change += (strokes[..., :2] - 0.5) @ warp + rng.gauss(5) * rng.random()
    change *= rng.factors(rng.uniform(0, 0.4), probes)[..., None]
    change *= np.array([0.05, 0.05, 0.15, 0.15, 0.2]) * np.exp(0.5 * rng.gauss(5))
    extract = _picture_extractor(rng, side)

    def probe_templates(noise: float, rows: int) -> Array:
        return extract(_draw(strokes[:rows] + noise * change[:rows], side, pen) + own_ink[:rows])

    return Templates(extract(ink + own_ink), probe_templates)


def _bags_of_tokens(rng: Random, count: int, words: int, longest: int) -> tuple[Array, Array]:
    """Tokens over (bags, `longest`), and how many of each bag's are used."""
    shape = (count, longest)
    bags = rng.zipf_labels(words, count * longest, rng.uniform(0.6, 1.1)).reshape(shape)
    topics = rng.integers(words, size=(rng.log_integer(10, 3000), rng.log_integer(5, 100)))
    topic = rng.zipf_labels(len(topics), count, rng.uniform(0.3, 1.1))[:, None]
    on_topic = topics[topic, rng.zipf_labels(topics.shape[1], bags.size, 0.8).reshape(shape)]
    bags = np.where(rng.random(shape) < rng.uniform(0, 0.7), on_topic, bags)
    lengths = (longest * rng.uniform(0.4, 0.8) * rng.factors(0.4, count)).clip(3, longest)
    for _ in range(rng.integers(0, 3)):
        copies = np.flatnonzero(rng.random(count) < rng.uniform(0.01, 0.25))
        originals = rng.zipf_labels(count, len(copies), rng.uniform(0, 0.8))
        originals = rng.permutation(count)[originals]
        copied = rng.random((len(copies), longest)) < rng.uniform(0.3, 0.9, (len(copies), 1))
        bags[copies] = np.where(copied, bags[originals], bags[copies])
        lengths[copies] = lengths[originals]
    return bags, lengths


def tokens(rng: Random, probes: int, references: int) -> Templates:
    """Bags of tokens on topics, some nearly copies of others. A probe is a garbled fragment."""
    words = rng.log_integer(500, 20_000)
    longest = rng.log_integer(8, 32)
    bags, lengths = _bags_of_tokens(rng, references, words, longest)
    vectors = identities(rng, words, rng.log_integer(32, 160))
    # Rare words may weigh more.
    vectors *= np.log(np.arange(2, words + 2, dtype="f4"))[:, None] ** rng.uniform(0, 2)
    weights = (np.arange(longest) < lengths) * np.exp(rng.uniform(0, 0.5) * rng.gauss(*bags.shape))

    # A probe keeps the tokens that come first in a shuffled order.
    order = rng.random((probes, longest)) * rng.random() + np.arange(longest) / lengths[:probes]
    order = np.argsort(np.argsort(order, axis=1), axis=1)
    noisiness = rng.factors(rng.uniform(0, 0.6), probes)
    garbling = rng.sometimes(0.7, 0.5)
    stray = unit(vectors[rng.integers(words, size=probes)] + rng.gauss(probes, vectors.shape[1]))

    def embed(weights: Array) -> Array:
        rows = len(weights)
        row_starts = np.arange(rows + 1) * longest
        counts = csr_array((weights.ravel(), bags[:rows].ravel(), row_starts), shape=(rows, words))
        return unit(counts @ vectors)

    def probe_templates(noise: float, rows: int) -> Array:
        damage = noise * noisiness[:rows]
        kept = order[:rows] < np.maximum(lengths[:rows] / (1 + damage), 2)
        return unit(embed(weights[:rows] * kept) + garbling * damage * stray[:rows])

    return Templates(embed(weights), probe_templates)


def networks(rng: Random, probes: int, references: int) -> Templates:
    """A few traits and nuisances, such as pose, seen through random rectified layers."""
    traits = rng.log_integer(6, 48)
    nuisances = rng.log_integer(2, 24)
    width = traits + nuisances
    people = identities(rng, references, traits)
    people *= rng.spectrum(traits, 0.6)
    people = np.hstack([people / people.std(), rng.gauss(references, nuisances) * rng.random() / 3])

    change = rng.gauss(probes, width)
    change[:, :traits] *= rng.log_uniform(0.1, 1)
    change += np.tanh(people[:probes] @ rng.gauss(width, width) / 3) * rng.random()
    change[:, traits:] += rng.gauss(nuisances) * rng.sometimes(0.6, 1.5)
    change *= rng.factors(rng.uniform(0, 0.5), probes)

    hidden_widths = rng.integers(64, 192, rng.integers(1, 4)).tolist()
    layers = []
    for inputs, outputs in pairwise([width, *hidden_widths]):
        weights = rng.gauss(inputs, outputs) * (2 / inputs) ** 0.5
        biases = rng.gauss(outputs) / 3 - rng.random() / 2
        layers.append((weights, biases))

    def extract(values: Array) -> Array:
        for weights, biases in layers:
            values = (values @ weights + biases).clip(min=0)
        return values

    def probe_templates(noise: float, rows: int) -> Array:
        return extract(people[:rows] + noise * change[:rows])

    return Templates(extract(people), probe_templates)


def lineages(rng: Random, probes: int, references: int) -> Templates:
    """A family tree, with look-alikes at every scale. Each generation varies in a few directions.

    A probe strays in those directions too, and a poor one in others, where nobody is enrolled.
    """
    width = rng.log_integer(40, 220)
    generations = int(rng.integers(2, 7))
    counts = np.geomspace(rng.log_uniform(3, 300), references * rng.uniform(0.2, 1), generations)
    growth = rng.uniform(-0.4, 0.3)
    people = np.zeros((1, width), "f4")
    error = 0
    for generation, count in enumerate([*counts.astype(int), references]):
        directions = unit(rng.gauss(rng.log_integer(4, width), width))
        step_size = float(np.exp(growth * generation + rng.normal(0, 0.3)))
        directions *= step_size / len(directions) ** 0.5
        steps = rng.gauss(count, len(directions)) * rng.factors(rng.uniform(0, 0.6), count)
        parents = rng.zipf_labels(len(people), count, rng.uniform(0, 0.8))
        people = people[parents] + steps @ directions
        share = rng.random() * (generation + 1) / (generations + 1)
        error += rng.gauss(probes, len(directions)) @ directions * share
    length = np.median(np.linalg.norm(people, axis=1))
    error *= rng.factors(rng.uniform(0, 0.5), probes)
    blur = unit(rng.gauss(probes, width) + rng.gauss(width) * rng.sometimes(0.5, 0.7))
    error += blur * rng.factors(rng.uniform(0.1, 0.8), probes) * length * rng.log_uniform(0.1, 2)

    def probe_templates(noise: float, rows: int) -> Array:
        return people[:rows] + noise * error[:rows]

    return Templates(people, probe_templates)
