"""`compare`, `fuse` and `compare_subsets`."""

from functools import partial

import dperf
from benchmarks.harness import Case


def _fused_and_searched(matchers):
    return dperf.identification(dperf.fuse(matchers))


def cases(folder):
    two = {name: dperf.synthetic(5000, seed=seed).compute() for seed, name in enumerate("AB")}
    yield Case("compare: two of 5,000 x 5,000, measured", partial(dperf.compare, two, fpir=0.01))
    yield Case(
        "compare: the same, predicted for a million",
        partial(dperf.compare, two, gallery_sizes=1e6, fpir=0.01, fmr=None),
    )
    yield Case("fuse, then identification: the same", partial(_fused_and_searched, two))
    lazy = {name: dperf.synthetic_embeddings(10_000, seed=seed) for seed, name in enumerate("AB")}
    yield Case(
        "fuse, then identification: two sets of 10,000 embeddings",
        partial(_fused_and_searched, lazy),
    )
    four = {
        f"{seed}": dperf.synthetic(1000, separation=3, seed=seed).compute() for seed in range(4)
    }
    yield Case(
        "compare_subsets: four of 1,000 x 1,000, measured and predicted",
        partial(dperf.compare_subsets, four, gallery_sizes=1e5),
    )
