"""Whole commands, from start to exit. A cold one's first run compiles its kernels."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import dperf
from benchmarks import inputs
from benchmarks.harness import Case, command

QUICKSTART = Path(__file__).parents[2] / "configs" / "quickstart.toml"


def cases(folder):
    people = [f"s{number}" for number in range(517)]
    small = folder / "small.csv"
    pd.DataFrame(inputs.matrix(517).round(5), people, people).to_csv(small)
    if data := os.environ.get("DPERF_TEST_DATA"):
        small = Path(data) / "bssr1-set1" / "face-C.csv"
    dperf.save(dperf.synthetic(6000), large := folder / "large.zarr")

    def cold(name, *arguments):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder / f"kernels-{arguments[0]}")}
        return Case(f"{name} (first: cold)", command(*arguments, env=environment))

    yield Case("dperf --help", command("--help"), repeats=7)
    yield Case("dperf info: 517 x 517 CSV", command("info", small))
    yield cold("dperf evaluate: 517 x 517 CSV", "evaluate", small)
    yield cold("dperf predict: 517 x 517 CSV", "predict", small, "--gallery-size", "1e5")
    yield cold("dperf study: 6,000 x 6,000 store, 100 iterations", "study", large, "--keep", 100)
    yield Case("dperf evaluate: 6,000 x 6,000 store", command("evaluate", large))
    yield Case("dperf evaluate --workers 2: the same", command("evaluate", large, "--workers", 2))
    yield Case("dperf predict: the same", command("predict", large, "--gallery-size", "1e6"))
    yield Case("dperf demo", command("demo", cwd=folder))
    errors = np.random.default_rng(0).binomial(10, 0.03, 500)
    log = folder / "log.csv"
    pd.DataFrame({"subject": range(500), "errors": errors, "attempts": 10}).to_csv(log, index=False)
    rates = "--limit", 0.05, "--acceptable", 0.025
    yield Case("dperf sequential plan", command("sequential", "plan", *rates, "--attempts", 10))
    for verb, options in {"decide": rates, "simulate": rates, "correlations": ()}.items():
        yield Case(
            f"dperf sequential {verb}: 500 people", command("sequential", verb, log, *options)
        )
    sweep = command("run", QUICKSTART, "--out", folder / "sweep")
    yield Case(
        "dperf run: quickstart.toml",
        lambda: (shutil.rmtree(folder / "sweep", ignore_errors=True), sweep()),
    )
    yield Case("dperf run: the same, all cells done", sweep)
