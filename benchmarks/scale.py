"""Time and memory at sizes that do not fit one task, on threads and on worker processes.

    python -m benchmarks.scale [store | memory | searches | growth ...] [--folder DIR]

`store` needs 10 GB of disk in the folder.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import xarray as xr

import dperf
from benchmarks import inputs
from benchmarks.harness import seconds
from dperf import cluster

ANALYSES = {
    "evaluate": dperf.evaluate,
    "predict": lambda scores: dperf.predict(scores, gallery_sizes=[1e6]),
    "study": lambda scores: dperf.study(scores, keep=100, iterations=10),
}


def watched(job, processes):
    """The job's seconds, and the most memory in GB that each of `processes` held meanwhile."""
    peaks, done = [0.0] * len(processes), threading.Event()

    def watch():
        while not done.wait(0.02):
            peaks[:] = np.maximum(peaks, [each.memory_info().rss / 1e9 for each in processes])

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            return seconds(job), peaks
        finally:
            done.set()


def worker_processes():
    client = cluster.active_client()
    pids = client.run(lambda: psutil.Process().pid).values() if client else []
    return [psutil.Process(pid) for pid in pids]


def warm_up():
    for analysis in ANALYSES.values():
        analysis(dperf.synthetic(3000))


def store(folder):
    dperf.save(dperf.synthetic(50_000), path := folder / "large.zarr", overwrite=True)
    plain, times = xr.open_zarr(path, consolidated=False).score.data, {}
    read = plain.map_blocks(lambda block: block[:1, :1].copy(), chunks=(1, 1))
    read.compute()  # into the page cache
    for workers in (None, 2, 1):
        with cluster.use_cluster(workers=workers):
            warm_up()
            processes = [psutil.Process(), *worker_processes()]
            reading = min(seconds(read.compute) for _ in range(2))
            print(f"50,000 x 50,000, workers={workers}: reading it once takes {reading:.1f} s")
            for name, analysis in ANALYSES.items():
                runs = [
                    watched(lambda run=analysis: run(dperf.load(path)), processes) for _ in range(2)
                ]
                taken, peaks = min(runs)[0], np.max([peaks for _, peaks in runs], axis=0)
                times[name, workers] = taken
                print(
                    f"  {name}: {taken:.1f} s, {taken / reading:.2f} x reading; GB in the client "
                    f"{peaks[0]:.2f}, in a worker {max(peaks[1:], default=np.nan):.2f}"
                )
    for name in ANALYSES:
        print(f"{name}: two workers are {times[name, 1] / times[name, 2]:.2f} x as fast as one")


def memory(folder):
    dperf.save(dperf.synthetic(20_000), path := folder / "medium.zarr", overwrite=True)
    pd.DataFrame(inputs.sparse_pairs()).to_csv(pairs := folder / "pairs.csv", index=False)
    rng = np.random.default_rng(11)
    subjects = np.arange(15_000) // 1500
    vectors = rng.normal(size=(10, 128))[subjects] + 1.5 * rng.normal(size=(15_000, 128))
    np.savez(crowd := folder / "crowd.npz", embeddings=vectors.astype("f4"), subjects=subjects)
    # A child inherits its parent's peak, so a small process in between does the asking.
    ask = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
        "capture_output=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    for name, arguments in [
        ("predict, 20,000 x 20,000 store", ["predict", path, "--gallery-size", "1e6"]),
        ("evaluate, 600,000 pairs of 150,000 samples", ["evaluate", pairs]),
        ("evaluate, 15,000 vectors of ten people: 11 million genuine pairs", ["evaluate", crowd]),
    ]:
        command = [sys.executable, "-c", ask, sys.executable, "-m", "dperf", *arguments]
        peak = int(subprocess.run(command, check=True, capture_output=True).stdout)
        print(f"{name}: the whole command peaks at {peak * 1024 / 1e9:.2f} GB")


def searches(folder):
    """`predict` on a million searches. Its model is most of the work in one set, not the other."""
    rng = np.random.default_rng(0)
    count = 1_000_000
    genuine = rng.normal(4.5, 1, count).astype("f4")
    references = rng.standard_normal((50_000, 64), "f4")
    subjects = np.arange(count) % len(references)
    probes = references[subjects] + rng.standard_normal((count, 64), "f4")
    sets = {
        "100 impostors each": dperf.from_trials(genuine, rng.standard_normal((count, 100), "f4")),
        "embeddings, against 50,000": dperf.from_embeddings(
            probes, references, subjects, np.arange(len(references))
        ),
    }
    for number, scores in enumerate(sets.values()):
        dperf.save(scores, folder / f"{number}.zarr")
    predict = partial(dperf.predict, gallery_sizes=1e6, fpir=0.01)
    predict(dperf.from_embeddings(probes[:2000], references))  # compiles the kernels
    times = {}
    for workers in (2, 1):
        with cluster.use_cluster(workers=workers):
            predict(dperf.synthetic(3000))
            for number, name in enumerate(sets):
                job = partial(predict, dperf.load(folder / f"{number}.zarr"))
                # A short job is run twice, as its first run also fills the workers' memory.
                runs = [watched(job, worker_processes()) for _ in range(1 if number else 2)]
                times[name, workers] = min(runs)[0]
                peaks = np.max([peaks for _, peaks in runs], axis=0)
                print(
                    f"{name}, {workers} workers: {times[name, workers]:.1f} s, {max(peaks):.2f} GB"
                )
    for name in sets:
        print(f"{name}: two workers are {times[name, 1] / times[name, 2]:.2f} x as fast as one")


def growth(folder):
    warm_up()
    for people in (8000, 25_300):
        dperf.save(dperf.synthetic(people), folder / f"{people}.zarr", overwrite=True)
    for name, analysis in ANALYSES.items():
        small, large = (
            min(seconds(lambda run=analysis, at=at: run(dperf.load(at))) for _ in range(2))
            for at in (folder / "8000.zarr", folder / "25300.zarr")
        )
        print(f"{name}: {small:.2f} s, and {large / small:.1f} x that for ten times the scores")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (store, memory, searches, growth)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--folder", help="where the stores go for the time being")
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
            parts[part](Path(scratch))
