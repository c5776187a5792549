"""How often a clean decision log is refused.

python -m benchmarks.decision_logs [--runs 1000]
"""

import argparse

import numpy as np
import pandas as pd

from dperf import DperfError, read_log
from dperf.logs.order import refuse_dependent_order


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
    parser.add_argument("--runs", type=int, default=1000)
    refusals(parser.parse_args().runs)


if __name__ == "__main__":
    main()
