"""Named score matrices on which predictions are checked. No predictor was trained on them.

In each matrix, probe i is mated with reference i. The `left out` ones are made from Debian's
fonts, word lists and photographs.
"""

import os
from pathlib import Path

import numpy as np

import dperf
from benchmarks.galleries import galleries
from training.identities import squared_distances, unit

PROBES = 2000
REFERENCES = 20_001


def gauss(rng, *shape):
    return rng.standard_normal(shape, dtype="f4")


def cosine(probes, references):
    return unit(probes.astype("f4")) @ unit(references.astype("f4")).T


def euclidean(probes, references):
    """Minus the squared distance, so that it is a similarity."""
    return -squared_distances(probes.astype("f4"), references.astype("f4"))


def noisy(rng, people, noise, unevenness=0.3):
    """A sample of each person. `unevenness` is the standard deviation of their log noise."""
    own_noise = noise * np.exp(unevenness * gauss(rng, len(people), 1))
    return people + own_noise * gauss(rng, *people.shape)


def clustered(rng, count, width, groups, own):
    """People in groups. `own` squared is the share of their variance within a group."""
    centres = gauss(rng, groups, width)[rng.integers(groups, size=count)]
    return (1 - own**2) ** 0.5 * centres + own * gauss(rng, count, width)


def _searched(rng, people, metric, *, noise, unevenness=0.3, probes=PROBES):
    """The scores of noisy samples of the first people against everyone."""
    return metric(noisy(rng, people[:probes], noise, unevenness), people)


def _with_probe_effects(rng, impostors, genuine, *, shift_sd, log_scale_sd):
    """A matrix of these scores, in which each probe has its own scale and shift."""
    np.fill_diagonal(impostors, genuine)
    scale = np.exp(log_scale_sd * gauss(rng, PROBES, 1))
    shift = shift_sd * gauss(rng, PROBES, 1)
    return impostors * scale + shift


def _gaussian(rng):
    yield _searched(rng, gauss(rng, REFERENCES, 8), euclidean, noise=0.25, probes=3000)
    yield _searched(rng, gauss(rng, REFERENCES, 64), euclidean, noise=1.6, probes=3000)


def _other_synthetic(rng):
    yield _searched(rng, gauss(rng, REFERENCES, 20), euclidean, noise=0.6)
    yield _searched(rng, gauss(rng, REFERENCES, 32), cosine, noise=1.8)
    yield _searched(rng, gauss(rng, REFERENCES, 48), cosine, noise=1.3, unevenness=0)
    yield _searched(rng, rng.laplace(size=(REFERENCES, 32)), cosine, noise=1.3)
    yield _searched(rng, rng.random((REFERENCES, 10)), euclidean, noise=0.08)

    few_large_groups = clustered(rng, REFERENCES, width=40, groups=6, own=0.75)
    yield _searched(rng, few_large_groups, cosine, noise=0.85)
    families = clustered(rng, REFERENCES, width=32, groups=5000, own=0.4)
    yield _searched(rng, families, euclidean, noise=0.6)

    # Skewed scores.
    impostors = np.exp(0.6 * gauss(rng, PROBES, REFERENCES))
    genuine = rng.lognormal(2.8, 0.8, PROBES)
    yield _with_probe_effects(rng, impostors, genuine, shift_sd=0.3, log_scale_sd=0.2)

    # Whole numbers with a floor and a ceiling, so with many ties.
    impostors = gauss(rng, PROBES, REFERENCES)
    genuine = rng.normal(5, 1.5, PROBES)
    scores = _with_probe_effects(rng, impostors, genuine, shift_sd=0.4, log_scale_sd=0.1)
    yield np.round(10 * scores).clip(15, 60)


def _bssr1_variants(rng, standardised):
    """A matcher transposed and with added noise, and three fusions of two."""
    right_finger = standardised["finger-right"]
    yield right_finger.T
    yield right_finger + 0.7 * gauss(rng, *right_finger.shape)
    yield right_finger + standardised["finger-left"]
    yield right_finger + standardised["face-G"]
    yield np.minimum(standardised["face-C"], standardised["finger-left"])


def _embedding_variants(rng, probes, references):
    """The embeddings projected to half their width, hashed to bits, and whitened."""
    width = probes.shape[1]
    projection = gauss(rng, width, width // 2)
    hyperplanes = gauss(rng, width, 192)
    yield cosine(probes @ projection, references @ projection)

    probes = probes - probes.mean(axis=0)
    references = references - references.mean(axis=0)
    yield np.sign(probes @ hyperplanes) @ np.sign(references @ hyperplanes).T

    eigenvalues, eigenvectors = np.linalg.eigh(references.T @ references)
    whitening = eigenvectors / np.sqrt(eigenvalues + 1e-3 * eigenvalues.max())
    yield cosine(probes @ whitening, references @ whitening)


def _family(name, matrices):
    return ((name, matrix) for matrix in matrices)


def _real(rng, folder):
    standardised = {}
    for path in sorted(folder.glob("bssr1-set1/*.csv")):
        scores = dperf.load(path).score.values.astype(float)
        standardised[path.stem] = (scores - scores.mean()) / scores.std()
        yield "BSSR1", scores
    yield from _family("BSSR1 variants", _bssr1_variants(rng, standardised))

    for path in sorted(folder.glob("galleries/*.npz")):
        with np.load(path) as file:
            probes = file["probes"].astype("f4")
            references = file["references"].astype("f4")
        yield "galleries", cosine(probes, references)
        if path.stem == "glyph-gradient":
            variants = _embedding_variants(rng, probes[:PROBES], references)
            yield from _family("gallery variants", variants)


def populations(rng):
    """Yield (family, matrix). The real ones need DPERF_TEST_DATA and DPERF_DEBIAN_SHARE."""
    test_data = os.environ.get("DPERF_TEST_DATA")
    if test_data:
        yield from _real(rng, Path(test_data))
    yield from _family("Gaussian", _gaussian(rng))
    yield from _family("other synthetic", _other_synthetic(rng))
    debian_share = os.environ.get("DPERF_DEBIAN_SHARE")
    if debian_share:
        for name, matrix in galleries(Path(debian_share)):
            yield f"left out: {name}", matrix
