"""How often the 95% intervals of `compare` hold the true difference.

    python -m benchmarks.paired_coverage [--runs 100]

Each run draws a small test from a population, in which the truth is measured at the same gallery
size and, for a prediction, at the population's own. DPERF_TEST_DATA adds real people. Their
populations are small, so people are drawn from a fifth or less of each, which flatters the coverage
a little. "Unpaired" is the width that the matchers' own intervals would give, added in quadrature.
"""

import argparse
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

import dperf

FPIR = 0.1
FMR = 0.01


def synthetic_pair(separations, *, shared_quality, people=4000):
    """Two matchers for whom people's mated scores have the correlation `shared_quality`."""
    rng = np.random.default_rng(0)
    quality = rng.standard_normal(people)
    matrices = []
    for separation in separations:
        own = rng.standard_normal(people)
        genuine = np.sqrt(shared_quality) * quality + np.sqrt(1 - shared_quality) * own
        matrix = rng.standard_normal((people, people), np.float32)
        np.fill_diagonal(matrix, separation + 1.3 * genuine)
        matrices.append(matrix)
    return matrices


def faces(file):
    """Second images against first ones. The people who have both come first."""
    arrays = np.load(file)
    vectors = arrays["embeddings"].astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    _, first, counts = np.unique(arrays["subjects"], return_index=True, return_counts=True)
    first = first[counts > 1]
    return vectors[first + 1] @ vectors[first].T


def populations():
    """Each has a name, two square matrices with the mates on the diagonal, and a test's size."""
    yield "synthetic, unrelated", synthetic_pair([4.8, 4.4], shared_quality=0), 300
    yield "synthetic, alike", synthetic_pair([4.6, 4.4], shared_quality=0.95), 300
    yield "synthetic, few misses", synthetic_pair([6.5, 6], shared_quality=0.7), 300
    if not os.environ.get("DPERF_TEST_DATA"):
        return
    data = Path(os.environ["DPERF_TEST_DATA"])
    matchers = [faces(data / "people" / f"faces-{name}.npz") for name in ("dlib", "mobileface")]
    yield "LFW, dlib - MobileFace", matchers, 200
    for names in (("finger-right", "face-C"), ("face-C", "face-G")):
        matchers = [dperf.load(data / "bssr1-set1" / f"{name}.csv").score.values for name in names]
        yield f"BSSR1, {' - '.join(names)}", matchers, 100


def truth(matrix, size):
    """The population's rank-1 rate and FNIR in a random gallery of `size`, in plain NumPy."""
    people = len(matrix)
    genuine = np.diag(matrix)
    impostors = matrix[~np.eye(people, dtype=bool)].reshape(people, -1)
    # The chance that a gallery holds none of so many rivals.
    none_of = np.append(1, np.cumprod((1 - (size - 1) / np.arange(people - 1, 0, -1)).clip(min=0)))
    first = none_of[(impostors >= genuine[:, None]).sum(axis=1)]
    low, high = float(impostors.min()), float(impostors.max()) + 1
    for _ in range(40):
        middle = (low + high) / 2
        fpir = 1 - none_of[(impostors >= middle).sum(axis=1)].mean()
        low, high = (low, middle) if fpir <= FPIR else (middle, high)
    return {
        "rate": first.mean(),
        "fnir": 1 - (first * (genuine >= high)).mean(),
        "fnmr": np.mean(genuine <= np.quantile(impostors, 1 - FMR, method="higher")),
    }


def own_width(matchers):
    measured = [dperf.identification(scores) for scores in matchers.values()]
    return np.hypot(*((each.high - each.low).item() for each in measured))


def coverage(matrices, size, runs):
    sizes = [size, len(matrices[0])]
    truths = {each: [truth(matrix, each) for matrix in matrices] for each in sizes}
    rng = np.random.default_rng(1)
    covered = defaultdict(list)
    widths = []
    for _ in range(runs):
        people = rng.choice(len(matrices[0]), size, replace=False)
        matchers = {
            name: dperf.from_matrix(matrix[np.ix_(people, people)], same_samples=False)
            for name, matrix in zip("AB", matrices, strict=True)
        }
        result = dperf.compare(matchers, gallery_sizes=sizes, fpir=FPIR, fmr=FMR).squeeze()
        for gallery, rates in zip(sizes, (["rate", "fnir", "fnmr"], ["rate", "fnir"]), strict=True):
            point = result.sel(gallery_size=gallery)
            first, second = truths[gallery]
            for rate in rates:
                low, high = (point[f"{rate}_difference_{end}"] for end in ("low", "high"))
                covered[gallery, rate].append(low <= first[rate] - second[rate] <= high)
        paired = (result.rate_difference_high - result.rate_difference_low)[0].item()
        widths.append([paired, own_width(matchers)])
    shares = [f"{np.mean(each):.0%}" for each in covered.values()]
    return [*shares, *(f"{width:.3f}" for width in np.mean(widths, axis=0))]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    print(
        "| Matchers | Tested, predicted | Rank 1 | FNIR | FNMR | Rank 1, predicted "
        "| FNIR, predicted | Width at rank 1 | Unpaired |\n|---|---|" + "--:|" * 7
    )
    for name, matrices, size in populations():
        cells = [name, f"{size:,}, {len(matrices[0]):,}", *coverage(matrices, size, runs)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
