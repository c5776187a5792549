"""Named score matrices on which predictions are checked. None of them set a constant.

The `left out` ones are made from Debian's fonts, word lists and photographs.
"""

import os
from functools import partial
from pathlib import Path

import numpy as np

import dperf
from benchmarks.galleries import galleries
from benchmarks.identities import squared_distances, unit

PROBES, REFERENCES = 2000, 20_001


def gauss(rng, *shape):
    return rng.standard_normal(shape, dtype="f4")


def cosine(probes, references):
    return unit(probes.astype("f4")) @ unit(references.astype("f4")).T


def euclidean(probes, references):
    return -squared_distances(probes.astype("f4"), references.astype("f4"))


def noisy(rng, people, noise, unevenness=0.3):
    return people + noise * np.exp(unevenness * gauss(rng, len(people), 1)) * gauss(
        rng, *people.shape
    )


def clustered(rng, count, width, groups, own):
    centres = gauss(rng, groups, width)[rng.integers(groups, size=count)]
    return (1 - own**2) ** 0.5 * centres + own * gauss(rng, count, width)


def _embedded(rng, people, noise, metric, unevenness=0.3, probes=PROBES):
    return metric(noisy(rng, people[:probes], noise, unevenness), people)


def _direct(rng, impostors, genuine, level, scale):
    np.fill_diagonal(impostors, genuine)
    return impostors * np.exp(scale * gauss(rng, PROBES, 1)) + level * gauss(rng, PROBES, 1)


def _synthetic(rng):
    people, embedded = partial(gauss, rng, REFERENCES), partial(_embedded, rng)
    for width, noise in ((8, 0.25), (64, 1.6)):
        yield "Gaussian", embedded(people(width), noise, euclidean, probes=3000)
    family = "other synthetic"
    yield family, embedded(people(20), 0.6, euclidean)
    yield family, embedded(people(32), 1.8, cosine)
    yield family, embedded(people(48), 1.3, cosine, 0)
    yield family, embedded(rng.laplace(size=(REFERENCES, 32)), 1.3, cosine)
    yield family, embedded(rng.random((REFERENCES, 10)), 0.08, euclidean)
    yield family, embedded(clustered(rng, REFERENCES, 40, 6, 0.75), 0.85, cosine)
    yield family, embedded(clustered(rng, REFERENCES, 32, 5000, 0.4), 0.6, euclidean)
    skewed = np.exp(0.6 * gauss(rng, PROBES, REFERENCES))
    yield family, _direct(rng, skewed, rng.lognormal(2.8, 0.8, PROBES), 0.3, 0.2)
    plain = _direct(rng, gauss(rng, PROBES, REFERENCES), rng.normal(5, 1.5, PROBES), 0.4, 0.1)
    yield family, np.round(10 * plain).clip(15, 60)


def _real(rng, folder):
    standard = {}
    for path in sorted(folder.glob("bssr1-set1/*.csv")):
        scores = dperf.load(path).score.values.astype(float)
        standard[path.stem] = (scores - scores.mean()) / scores.std()
        yield "BSSR1", scores
    family, right = "BSSR1 variants", standard["finger-right"]
    yield family, right.T
    yield family, right + 0.7 * gauss(rng, *right.shape)
    yield family, right + standard["finger-left"]
    yield family, right + standard["face-G"]
    yield family, np.minimum(standard["face-C"], standard["finger-left"])
    for path in sorted(folder.glob("galleries/*.npz")):
        with np.load(path) as file:
            probes, references = (file[side].astype("f4") for side in ("probes", "references"))
        yield "galleries", cosine(probes, references)
        if path.stem == "glyph-gradient":
            family, probes, width = "gallery variants", probes[:PROBES], probes.shape[1]
            half, bits = gauss(rng, width, width // 2), gauss(rng, width, 192)
            yield family, cosine(probes @ half, references @ half)
            probes, references = probes - probes.mean(axis=0), references - references.mean(axis=0)
            yield family, np.sign(probes @ bits) @ np.sign(references @ bits).T
            powers, axes = np.linalg.eigh(references.T @ references)
            white = axes / np.sqrt(powers + 1e-3 * powers.max())
            yield family, cosine(probes @ white, references @ white)


def populations(rng):
    """Yield (family, matrix). The real ones need DPERF_TEST_DATA and DPERF_DEBIAN_SHARE."""
    if folder := os.environ.get("DPERF_TEST_DATA"):
        yield from _real(rng, Path(folder))
    yield from _synthetic(rng)
    if share := os.environ.get("DPERF_DEBIAN_SHARE"):
        yield from ((f"left out: {name}", matrix) for name, matrix in galleries(Path(share)))
