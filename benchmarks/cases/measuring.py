"""`verification`, `identification` and `evaluate`, and the ways to make and keep scores."""

import os
import subprocess
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import dperf
from benchmarks import inputs
from benchmarks.harness import Case, Seconds
from benchmarks.peers import JOBS, TARGETS


def peers(job, matrix, folder, only=None):
    python = os.environ.get("DPERF_PEERS")
    np.save(folder / "genuine.npy", matrix.diagonal())
    impostors = matrix[~np.eye(*matrix.shape, dtype=bool)].reshape(len(matrix), -1)
    np.save(folder / "impostors.npy", impostors)

    @cache
    def timed(name):
        command = [python, Path(__file__).parents[1] / "peers.py", job, name, folder]
        return Seconds(subprocess.run(command, check=True, capture_output=True).stdout)

    return {name: partial(timed, name) for name in only or JOBS[job] if python}


def from_arrays(analysis, matrix, **options):
    """With `from_matrix` and its checks inside the timing."""
    return lambda: analysis(dperf.from_matrix(matrix), **options)


def cases(folder):
    square = inputs.matrix(6000)
    verify = partial(from_arrays, dperf.verification, fmr=TARGETS)
    others = peers("verification", square, folder)
    yield Case("verification: 6,000 x 6,000", verify(square, confidence=None), others, repeats=7)
    yield Case("verification: the same, with intervals", verify(square), others)
    ranked = partial(from_arrays, dperf.identification, ranks=range(1, 11))
    yield Case(
        "identification: 6,000 x 6,000, ten ranks", ranked(square), peers("cmc", square, folder)
    )
    yield Case("identification: the same, with FPIR", ranked(square, fpir=[0.1, 0.01]))
    for name, matrix in [
        ("500 x 500", inputs.matrix(500)),
        ("4,000 x 4,000 integers", (4 * inputs.matrix(4000)).round()),
        ("4,000 x 4,000 float64", 0.5 + inputs.matrix(4000).astype("f8") / 50),
    ]:
        others = peers("verification", matrix, folder, only=["bob.measure", "score-analysis"])
        yield Case(f"verification: {name}", verify(matrix, confidence=None), others, repeats=7)
    for name, scores in inputs.shapes():
        yield Case(f"evaluate: {name}", partial(dperf.evaluate, scores))
    table = pd.DataFrame(inputs.sparse_pairs())
    yield Case("from_pairs: 600,000 pairs of 150,000 samples", partial(dperf.from_pairs, table))
    yield Case("evaluate: the same", partial(dperf.evaluate, dperf.from_pairs(table)))
    vectors = np.random.default_rng(0).standard_normal((5000, 256), "f4")
    yield Case(
        "from_embeddings and evaluate: 5,000 vectors against themselves",
        lambda: dperf.evaluate(dperf.from_embeddings(vectors, None, np.arange(5000) // 5)),
    )
    scores = dperf.from_matrix(square)
    grouped = dperf.from_matrix(square, attributes={"site": np.arange(6000) % 7})
    yield Case(
        "evaluate by seven groups: 6,000 x 6,000", partial(dperf.evaluate, grouped, by="site")
    )
    yield Case("from_trials: 6,000 x 6,000", partial(dperf.from_trials, square.diagonal(), square))
    yield Case("permute_impostors: 6,000 x 6,000", partial(dperf.permute_impostors, scores))
    yield Case("synthetic: 6,000 x 6,000", lambda: dperf.synthetic(6000).compute())
    yield Case(
        "synthetic_embeddings: 100,000 vectors",
        lambda: dperf.synthetic_embeddings(
            1000, gallery_size=100_000
        ).reference_embedding.compute(),
    )
    yield Case(
        "save: 6,000 x 6,000", partial(dperf.save, scores, folder / "s.zarr", overwrite=True)
    )
    yield Case("load: that store", partial(dperf.load, folder / "s.zarr"))
