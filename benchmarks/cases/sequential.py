"""The functions of `dperf.sequential`."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Case, baseline
from dperf.sequential import BetaBinomial, correlations, decide, plan, simulate

RUNS, PLAIN_RUNS, ROWS = 100_000, 40, 1_000_000
MODEL = BetaBinomial(rate=0.05, correlation=0.0222, attempts=10)


def cases(folder):
    run = partial(simulate, MODEL, limit=0.05, acceptable=0.025)
    published = partial(run, test="beta-binomial", runs=RUNS)
    rng, size, peers = np.random.default_rng(0), 1 / MODEL.correlation - 1, {}
    if plain := baseline("plain_sprt"):
        streams = rng.binomial(10, rng.beta(0.05 * size, 0.95 * size, (PLAIN_RUNS, 1000)))
        peers["plain SciPy"] = lambda: [
            plain.run(errors, np.full(1000, 10), 0.05, 0.025) for errors in streams
        ]
    yield Case("simulate: beta-binomial, 100,000 tests", published, peers, RUNS / PLAIN_RUNS)

    robust = partial(run, test="robust", runs=RUNS)
    people = float(robust().subjects.sum() / published().subjects.sum())
    yield Case(
        "simulate: robust, 100,000 tests",
        robust,
        {"beta-binomial, as many people": published},
        people,
    )

    # Errors at exactly 5% between two close rates: no verdict, so every row is needed.
    row = np.arange(ROWS)
    errors, (new, old) = (row % 20 == 7).astype(int), np.tril_indices(1001, -1)
    probe, reference = np.c_[new, old].ravel()[:ROWS], np.c_[old, new].ravel()[:ROWS]
    logs = {
        "people": {"subject": row, "errors": rng.binomial(10, 0.05, ROWS), "attempts": 10},
        "attempts": {"subject": (row // 5).astype(str), "error": errors},
        "pairs": {"probe_subject": probe, "reference_subject": reference, "error": errors},
    }
    for name, columns in logs.items():
        for test in ("robust", "beta-binomial"):
            job = partial(
                decide, pd.DataFrame(columns), limit=0.05001, acceptable=0.04999, test=test
            )
            yield Case(f"decide: {test}, a million {name}", job)
    for name in ("people", "pairs"):
        yield Case(
            f"correlations: a million {name}", partial(correlations, pd.DataFrame(logs[name]))
        )
    yield Case(
        "plan: ten attempts a person", partial(plan, limit=0.05, acceptable=0.025, attempts=10)
    )
