"""How much real people's own false match rates differ, beside what `typical` assumes.

    DPERF_TEST_DATA=FOLDER python -m benchmarks.heterogeneity

A cell is v, the squared coefficient of variation of those rates. A person's rate is the mean of
both directions. Chance is taken off: only couples of different false matches count.
"""

import os
from pathlib import Path

import numpy as np

from benchmarks.early_plans import real_matrices
from dperf.measure.assumptions import assumed_heterogeneity, heterogeneity_for_stopping

RATES = (1e-2, 1e-3, 1e-4, 1e-5)
MIN_FALSE_MATCHES = 20


def heterogeneity(scores, rate):
    people = len(scores)
    impostor = ~np.eye(people, dtype=bool)
    matches = impostor & (scores > np.quantile(scores[impostor], 1 - rate))
    if matches.sum() < MIN_FALSE_MATCHES:
        return np.nan
    either_way = (matches.astype("f4") + matches.T) / 2
    couples = np.square(either_way.sum(axis=1)).sum() - np.square(either_way).sum()
    return couples / people**3 / matches.mean() ** 2 - 1


def main():
    rows = {
        name: [heterogeneity(scores, rate) for rate in RATES]
        for name, scores in real_matrices(Path(os.environ["DPERF_TEST_DATA"])).items()
    }
    rows["Normal scores"] = [assumed_heterogeneity("typical", rate) for rate in RATES]
    rows["A sequential test"] = [heterogeneity_for_stopping("typical", rate) for rate in RATES]
    print(f"| FMR | {' | '.join(f'{rate:g}' for rate in RATES)} |\n|---|{'--:|' * len(RATES)}")
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in values)} |")


if __name__ == "__main__":
    main()
