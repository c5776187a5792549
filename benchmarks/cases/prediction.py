"""`predict` and `study`."""

from functools import partial

import numpy as np

import dperf
from benchmarks import inputs
from benchmarks.harness import Case, baseline

TEN_METHODS = [
    "binomial",
    "tnorm",
    *(f"resample:{name}" for name in ("random", "genuine", "mean", "mean-std")),
    *(f"resample:order-{order}" for order in (2, 3, 6, 12)),
]


def _pilot(searches):
    rng = np.random.default_rng(0)
    level = rng.normal(0, 0.5, searches)
    impostors = level[:, None] + rng.standard_normal((searches, 100))
    return dperf.from_trials(level + rng.normal(4.5, 1.2, searches), impostors)


def cases(folder):
    sizes = np.geomspace(200, 1e7, 20).round()
    for searches in (3000, 30_000):
        yield Case(
            f"predict: {searches:,} x 100, 20 gallery sizes, with intervals",
            partial(dperf.predict, _pilot(searches), gallery_sizes=sizes),
        )
    yield Case(
        "predict: 3,000 x 100, 20 gallery sizes, with thresholds for two FPIRs",
        partial(dperf.predict, _pilot(3000), gallery_sizes=sizes, fpir=[0.1, 0.01]),
    )
    yield Case(
        "deduplication: 3,000 x 100, a million people, four thresholds",
        partial(dperf.deduplication, _pilot(3000), population=1e6, duplicate_rate=0.01),
    )
    yield Case(
        "plan_pilot: 3,000 x 100, the cheapest design",
        partial(dperf.plan_pilot, _pilot(3000), gallery_size=1e5, fpir_factor=3),
    )
    for name, scores in inputs.shapes():
        yield Case(f"predict: {name}", partial(dperf.predict, scores, gallery_sizes=1e6))
        yield Case(
            "study, 10 iterations: the same", partial(dperf.study, scores, keep=30, iterations=10)
        )
    if plain := baseline("plain_study"):
        genuine, impostors = plain.scores()
        scores, rng = dperf.from_trials(genuine, impostors), np.random.default_rng(1)
        yield Case(
            "study: 5,982 x 2,990, ten methods, 100 iterations",
            lambda: dperf.study(scores, keep=100, iterations=100, predictors=TEN_METHODS),
            {"plain NumPy": lambda: plain.iteration(genuine, impostors, 100, rng)},
            peer_calls=100,
        )
