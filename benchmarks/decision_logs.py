"""Decision logs: how fast a large one is read, and how often a clean one is refused.

python -m benchmarks.decision_logs speed [--people 72]
python -m benchmarks.decision_logs refusals [--runs 1000]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from dperf import DperfError, read_log
from dperf.logs.order import refuse_dependent_order

FINGERS = 6
SAMPLES = 80
TIMED = """
import sys, time
import pandas, dperf.logs
start = time.process_time()
{work}
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(f"{{time.process_time() - start:.1f}} s of CPU, {{int(peak) / 1e6:.2f}} GB")
"""
READERS = {
    "pandas.read_csv": "pandas.read_csv(sys.argv[1])",
    "read_log and counts": "dperf.logs.read_log(sys.argv[1]).counts('fmr')",
}


def write_study(path: Path, people: int) -> None:
    """Every finger against every sample of every other, as ChromiumOS's study tool logs them."""
    rng = np.random.default_rng(0)
    enrolled, user, finger, sample = np.indices((FINGERS, people, FINGERS, SAMPLES)).reshape(4, -1)
    with path.open("wb") as file:
        file.write(b"EnrollUser,EnrollFinger,VerifyUser,VerifyFinger,VerifySample,Decision\n")
        for person in range(people):
            decision = pa.array(["REJECT", "ACCEPT"]).take((rng.random(len(user)) < 1e-4) * 1)
            columns = [np.full(len(user), 10001 + person), enrolled, 10001 + user, finger, sample]
            table = pa.table([*columns, decision], names=list("abcdef"))
            options = csv.WriteOptions(include_header=False, quoting_style="none")
            csv.write_csv(table.filter((user != person) | (finger != enrolled)), file, options)


def speed(people: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "FAR_decisions.csv"
        write_study(path, people)
        for name, work in READERS.items():
            print(f"{name}: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", TIMED.format(work=work), path], check=True)


def clean_log(rng: np.random.Generator) -> pd.DataFrame:
    """People who differ widely and arrive at random, under ids that say nothing of the order."""
    people = int(rng.integers(10, 120))
    ids = rng.permutation(people)
    rates = rng.beta(*rng.choice([[0.1, 2], [1, 19], [2, 2]]), people)
    attempts = rng.integers(rng.choice([1, 10]), 11, people)
    form = rng.choice(["counts", "attempts", "pairs", "shuffled pairs"])
    if form == "counts":
        errors = rng.binomial(attempts, rates)
        return pd.DataFrame({"subject": ids, "errors": errors, "attempts": attempts})
    if form == "attempts":
        erred = rng.random(attempts.sum()) < rates.repeat(attempts)
        return pd.DataFrame({"subject": ids.repeat(attempts), "error": erred})
    probe, reference = np.nonzero(~np.eye(people, dtype=bool))
    erred = rng.random(len(probe)) < np.sqrt(rates[probe] * rates[reference])
    log = pd.DataFrame({"probe_subject": ids[probe], "reference_subject": ids[reference]})
    log["error"] = erred
    return log if form == "pairs" else log.sample(frac=1, random_state=rng)


def refusals(runs: int) -> None:
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(runs):
        try:
            log = read_log(clean_log(rng))
            refuse_dependent_order(log.trials(log.rates[0]))
        except DperfError as error:
            refused += 1
            print(error)
    print(f"{refused} of {runs:,} clean logs were refused.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["speed", "refusals"])
    parser.add_argument("--people", type=int, default=72)
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    if arguments.what == "speed":
        speed(arguments.people)
    else:
        refusals(arguments.runs)


if __name__ == "__main__":
    main()
