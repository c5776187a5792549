"""`certify`, as a call and as a command, on a log as large as ChromiumOS's fingerprint studies."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa

import dperf
from benchmarks.cases.reading import write_csv
from benchmarks.harness import Case

PEOPLE = 72
FINGERS = 6
SAMPLES = 80
PLAN = """
replicates = 5000
[requirements.far]
error = "fmr"
limit = 1e-4
method = "bootstrap"
"""
# A fresh parent, so that the peak of its children is that of the one command.
PEAK_OF_COMMAND = (
    "import resource, subprocess, sys; "
    "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def impostor_log(path):
    """Every sample of every finger against every other finger: 14.9 million rows."""
    shape = (PEOPLE, FINGERS, PEOPLE, FINGERS, SAMPLES)
    names = ("EnrollUser", "EnrollFinger", "VerifyUser", "VerifyFinger", "VerifySample")
    ids = np.indices(shape, np.int16).reshape(len(shape), -1)
    ids = ids[:, (ids[0] != ids[2]) | (ids[1] != ids[3])]
    ids[[0, 2]] += 10_001
    accepted = np.random.default_rng(0).random(ids.shape[1]) < 2e-5
    decisions = pa.array(["REJECT", "ACCEPT"]).take(accepted.astype(np.int8))
    return write_csv(path, dict(zip(names, ids, strict=True)) | {"Decision": decisions})


def cases(folder):
    log = impostor_log(folder / "impostors.csv")
    plan = folder / "plan.toml"
    plan.write_text(PLAN)
    command = [sys.executable, "-m", "dperf", "certify", log, "--plan", plan]
    watched = [sys.executable, "-c", PEAK_OF_COMMAND, *command]
    kibibytes = int(subprocess.run(watched, check=True, capture_output=True).stdout)
    peers = {"pandas.read_csv": lambda: pd.read_csv(log)}
    yield Case(
        "certify: 15 million rows, 5,000 replicates", lambda: dperf.certify(log, plan=plan), peers
    )
    yield Case(
        f"dperf certify: 15 million rows, 5,000 replicates (peak {kibibytes * 1024 / 1e9:.2f} GB)",
        lambda: subprocess.run(command, check=True, capture_output=True),
        peers,
    )
