"""The memory that candidate lists need, and how well they are told from a sample of pairs.

    python -m benchmarks.candidate_lists memory [--searches N] [--length K] [--enrolled G]
    python -m benchmarks.candidate_lists evidence [--runs N]

`memory` runs each command in a process of its own, and gives its peak resident memory.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from scipy.special import ndtri

from dperf.scores.partial_searches import PartialSearches

UNQUOTED = csv.WriteOptions(quoting_style="none")


def simulated_lists(searches, length, enrolled):
    """FAISS's D and I for normal scores, and each search's subject. A fifth have no mate."""
    rng = np.random.default_rng(0)
    # The best of many scores: their tail probabilities are the first arrivals of a Poisson process.
    scores = -ndtri(rng.exponential(size=(searches, length)).cumsum(axis=1) / enrolled)
    subjects = rng.choice(enrolled, searches, replace=False)
    steps = rng.integers(1, enrolled // length, (searches, length))
    found = (subjects[:, None] + steps.cumsum(axis=1)) % enrolled
    has_mate = np.arange(searches) % 5 > 0
    genuine = rng.normal(6.5, 1, searches)
    is_listed = has_mate & (genuine > scores[:, -1])
    scores[is_listed, -1] = genuine[is_listed]
    found[is_listed, -1] = subjects[is_listed]
    order = np.argsort(-scores, axis=1)
    scores, found = (np.take_along_axis(each, order, axis=1) for each in (scores, found))
    return scores.astype("f4"), found, np.where(has_mate, subjects, enrolled + subjects)


def as_names(numbers):
    return pc.binary_join_element_wise("person-", pa.array(numbers).cast(pa.string()), "")


def write_inputs(folder, searches, length, enrolled):
    scores, found, subjects = simulated_lists(searches, length, enrolled)
    np.savez(folder / "faiss.npz", D=scores, I=found, probe_subjects=subjects)
    columns = {
        "probe_subject": as_names(subjects.repeat(length)),
        "has_mate": (subjects < enrolled).repeat(length),
        "rank": np.tile(np.arange(1, length + 1), searches),
        "reference_subject": as_names(found.ravel()),
        "score": scores.ravel(),
    }
    csv.write_csv(pa.table(columns), folder / "lists.csv", UNQUOTED)
    csv.write_csv(pa.table({"id": as_names(np.arange(enrolled))}), folder / "ids.txt", UNQUOTED)


def memory(searches, length, enrolled):
    predict = f"predict --gallery-size {10 * enrolled} --fpir 0.01"
    commands = [
        f"evaluate faiss.npz --enrolled {enrolled}",
        f"evaluate lists.csv --enrolled {enrolled}",
        "evaluate lists.csv --enrolled ids.txt",
        f"{predict} faiss.npz --enrolled {enrolled}",
        f"{predict} lists.csv --enrolled ids.txt",
    ]
    print("| Command | Peak, MB | CPU, s |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        # A process inherits the peak of its parent, which must therefore stay small.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_inputs, Path(folder), searches, length, enrolled).result()
        for command in commands:
            words = [sys.executable, "-m", "dperf", *command.split()]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
            with subprocess.Popen(words, cwd=folder, **quiet) as process:
                errors = process.stderr.read()
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(errors.decode())
            megabytes = usage.ru_maxrss * 1024 / 1e6  # Linux counts in KiB
            seconds = usage.ru_utime + usage.ru_stime
            print(f"| `dperf {command}` | {megabytes:,.0f} | {seconds:.1f} |", flush=True)


def simulated_matrix(rng):
    """Scores of a random size, accuracy and shape, with or without hubs."""
    people = rng.choice([60, 200, 500])
    scores = rng.normal(size=(people, people)) + rng.uniform(2, 5) * np.eye(people)
    scores += rng.choice([0, 0.4]) * (rng.normal(size=people) + rng.normal(size=(people, 1)))
    shapes = [scores, np.exp(scores / 2), np.round(8 * np.exp(scores / 3)), np.tanh(scores / 4)]
    return shapes[rng.integers(len(shapes))]


def chosen_pairs(kind, scores, rng):
    length = rng.choice([5, 10, 30])
    is_mated = np.eye(len(scores), dtype=bool)
    if kind == "the best few":
        return np.argsort(np.argsort(-scores, axis=1), axis=1) < length
    if kind == "above a threshold":
        return scores > np.quantile(scores, 1 - length / len(scores))
    if kind == "equally many rivals, and all mates":
        return np.argsort(np.argsort(rng.random(scores.shape) - is_mated, axis=1), axis=1) < length
    is_drawn = rng.random(scores.shape) < length / len(scores)
    return is_drawn | is_mated if kind == "a sample, with all mates" else is_drawn


def evidence(runs):
    samples = ["a sample, with all mates", "equally many rivals, and all mates", "a sample"]
    kinds = [*samples, "the best few", "above a threshold"]
    print("| Pairs | Rows | Stopped | Verification only | Taken for a sample |")
    print("|---|---|--:|--:|--:|")
    rng = np.random.default_rng(0)
    for kind, order in itertools.product(kinds, ["in any order", "best first in each search"]):
        stopped = 0
        as_sample = 0
        for _ in range(runs):
            scores = simulated_matrix(rng)
            probe, reference = np.nonzero(chosen_pairs(kind, scores, rng))
            score = scores[probe, reference]
            rows = np.arange(len(score)) if order == "in any order" else np.lexsort((-score, probe))
            columns = (probe[rows], reference[rows], score[rows], (probe == reference)[rows])
            expects_mate = np.isin(np.arange(len(scores)), reference)
            searches = PartialSearches(*columns, expects_mate, len(np.unique(reference)))
            if searches.is_a_sample():
                as_sample += 1
            elif searches.evidence_of_lists() or searches.may_be_lists():
                stopped += 1
        unsettled = runs - stopped - as_sample
        print(f"| {kind} | {order} | {stopped} | {unsettled} | {as_sample} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("figure", choices=["memory", "evidence"])
    parser.add_argument("--searches", type=int, default=100_000)
    parser.add_argument("--length", type=int, default=50)
    parser.add_argument("--enrolled", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=500)
    arguments = parser.parse_args()
    if arguments.figure == "memory":
        memory(arguments.searches, arguments.length, arguments.enrolled)
    else:
        evidence(arguments.runs)
