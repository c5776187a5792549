"""The random matchers from which false alarms are learnt."""

from typing import Any

import numpy as np

from benchmarks.alarms.extractors import (
    compared,
    lineages,
    networks,
    pictures,
    tokens,
    with_variants,
)
from benchmarks.matchers import (
    Array,
    Matcher,
    Random,
    random_embeddings,
    random_families,
    random_scores,
)


def _matcher(rng: Random, probes: int, references: int, *, variants: bool) -> Matcher:
    if variants:
        kinds: list[Any] = [lineages, pictures, tokens, networks]
        kind = kinds[rng.choice(len(kinds), p=[0.4, 0.25, 0.2, 0.15])]
        return compared(rng, *with_variants(rng, *kind(rng, probes, references)))
    kinds = [random_embeddings, random_families, random_scores, pictures, tokens, networks]
    made = kinds[rng.choice(len(kinds), p=[0.3, 0.1, 0.13, 0.23, 0.12, 0.12])](
        rng, probes, references
    )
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
