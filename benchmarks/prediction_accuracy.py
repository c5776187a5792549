"""How far predictions land from rates that are known.

    python -m benchmarks.prediction_accuracy STUDY [--repeats N] [--seed N]

`methods` compares every predictor, and `default` only `auto` and the best published one. `million`
checks intervals at a million identities, and `open-set` checks FPIR and ranks 5 and 10.
populations.py says where the real scores come from.
"""

import argparse
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import dperf
from benchmarks.pilots import FPIRS, RANKS, Population
from benchmarks.populations import clustered, cosine, euclidean, gauss, noisy, populations

PUBLISHED = "resample:order-2"
METHODS = [
    *("auto", "tail", PUBLISHED, "resample:mean-std", "resample:mean", "resample:std"),
    *("resample:genuine", "resample:random", "binomial", "binomial:genuine", "tnorm", "pareto"),
    *("classex", "power-law", "log-linear"),
]


class PilotDesign(NamedTuple):
    rivals: int
    searches: int  # 0 for a few people, all against all
    gallery_sizes: list[int]  # to predict


def designs(population):
    """Every probe against a few rivals, and a few people against each other."""
    size = population.rivals + 1
    searches = len(population.genuine)
    if size < 3001:
        return [
            PilotDesign(size // 30, searches, [size]),
            PilotDesign(size // 10, searches, [size]),
            PilotDesign(size // 4 - 1, 0, [size]),
        ]
    return [PilotDesign(100, searches, [3001, size]), PilotDesign(499, 0, [size])]


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def is_refused(scores, family):
    """`predict` refuses a pilot whose best impostor scores mostly lie on a floor."""
    try:
        dperf.predict(scores, gallery_sizes=2, confidence=None)
    except dperf.DperfError as refusal:
        print(f"Left out a pilot of {family}, which was refused as {refusal.code}.")
        return True
    return False


def methods(rng, repeats, predictors=METHODS):
    """The error of each predictor's rank-1 rate, and the coverage of the default's intervals."""
    errors = []
    intervals = []
    for number, (family, matrix) in enumerate(populations(rng)):
        population = Population(matrix)
        draws = 3 * repeats if len(matrix) < 600 else repeats  # small sets are quick and noisy
        for rivals, searches, sizes in designs(population) * draws:
            pilot = population.pilot(rng, rivals, searches=searches)
            scores = dperf.from_trials(pilot.genuine, pilot.impostors)
            if is_refused(scores, family):
                continue
            default = dperf.predict(scores, gallery_sizes=sizes).isel(predictor=0, max_rank=0)
            every = dperf.predict(
                scores, gallery_sizes=sizes, predictors=predictors, confidence=None
            )
            for index, size in enumerate(sizes):
                case = {"family": family, "case": (number, rivals, size)}
                error = every.rate.values[:, index, 0] - pilot.truth.rates(size, pilot.rows)[0]
                errors.append(case | dict(zip(predictors, error, strict=True)))
                low = default.low.values[index]
                high = default.high.values[index]
                covered = low <= pilot.truth.rates(size)[0] <= high
                intervals.append(case | {"covered": covered, "half-width": (high - low) / 2})

    cases = pd.DataFrame(errors).groupby(["family", "case"], sort=False).agg(rms)
    table = cases.groupby("family", sort=False).mean()
    table.loc["all"] = cases.mean()
    table["auto / published"] = table["auto"] / table[PUBLISHED]
    print("RMSE of the rank-1 rate, mean over cases", table.T.round(4).to_string(), sep="\n")
    coverage = pd.DataFrame(intervals).drop(columns="case").groupby("family", sort=False).mean()
    print("auto's 95% intervals", coverage.round(3).to_string(), sep="\n")


def true_rate(probes, people, metric):
    """The rank-1 rate among all people. Only searches that are still unbeaten meet more."""
    among_mates = metric(probes, people[: len(probes)])
    genuine = among_mates.diagonal().copy()
    np.fill_diagonal(among_mates, -np.inf)
    unbeaten = np.flatnonzero(among_mates.max(axis=1) < genuine)
    block = 12_000
    for first in range(len(probes), len(people), block):
        best = metric(probes[unbeaten], people[first : first + block]).max(axis=1)
        unbeaten = unbeaten[best < genuine[unbeaten]]
    return len(unbeaten) / len(probes)


def million(rng, repeats):
    """Pilots of 1,000 people predict a gallery of a million."""
    size = 10**6
    rows = []
    for name, make_people, noise, metric in (
        ("Gaussian, 16 dimensions", lambda: gauss(rng, size, 16), 0.4, euclidean),
        ("cosine, 64 dimensions", lambda: gauss(rng, size, 64), 1.1, cosine),
        ("2,000 clusters, 32 dimensions", lambda: clustered(rng, size, 32, 2000, 0.7), 0.6, cosine),
    ):
        people = make_people()
        true = true_rate(noisy(rng, people[:4000], noise), people, metric)
        for _ in range(4 * repeats):
            chosen = people[rng.choice(size, 1000, replace=False)]
            scores = dperf.from_matrix(metric(noisy(rng, chosen, noise), chosen))
            predicted = dperf.predict(scores, gallery_sizes=size).squeeze()
            rate, low, high = (float(predicted[field]) for field in ("rate", "low", "high"))
            rows.append(
                {
                    "generator": name,
                    "true": true,
                    "bias": rate - true,
                    "covered": low <= true <= high,
                    "half-width": (high - low) / 2,
                }
            )
    runs = pd.DataFrame(rows)
    groups = pd.concat([runs, runs.assign(generator="all")]).groupby("generator", sort=False)
    table = groups.mean().assign(rmse=groups.bias.agg(rms))
    print(table.assign(ratio=table["half-width"] / table.rmse).round(3).to_string())


def fpir_errors(predicted, pilot, size, thresholds, true):
    """At each threshold, the errors of `auto` and of taking all comparisons as independent."""
    false_matches = (pilot.impostors[..., None] >= thresholds).sum(axis=(0, 1))
    fmr = (false_matches + 0.5) / pilot.impostors.size
    if_independent = 1 - (1 - fmr) ** size
    low = predicted.given_fpir_low.values
    high = predicted.given_fpir_high.values
    return {
        "target": FPIRS,
        "auto": np.abs(np.log(predicted.given_fpir.values / true)),
        "independent": np.abs(np.log(if_independent / true)),
        "covered": (low <= true) & (true <= high),
        "half-width": np.log(high / low) / 2,
    }


def open_set(rng, repeats):
    """The errors of FPIR and of higher ranks, from 100 rivals a search."""
    fpir_runs = []
    rank_runs = []
    for number, (family, matrix) in enumerate(populations(rng)):
        if matrix.shape[1] < 10_000:
            continue
        population = Population(matrix)
        sizes = (3000, min(20_000, matrix.shape[1]))
        points = {size: population.operating_points(size) for size in sizes}
        for _ in range(repeats):
            pilot = population.pilot(rng, 100, searches=len(matrix))
            scores = dperf.from_trials(pilot.genuine, pilot.impostors)
            if is_refused(scores, family):
                continue
            for size, (thresholds, true) in points.items():
                predicted = dperf.predict(
                    scores, gallery_sizes=size, ranks=RANKS, thresholds=thresholds.tolist()
                ).isel(predictor=0, gallery_size=0)
                predicted = predicted.sel(given_threshold=thresholds.tolist())
                errors = fpir_errors(predicted, pilot, size, thresholds, true)
                fpir_runs.append(pd.DataFrame({"family": family, **errors}))
                rate_errors = predicted.rate.values - pilot.truth.rates(size, pilot.rows)
                rank_runs.append((family, (number, size), *rate_errors))

    runs = pd.concat(fpir_runs)
    runs = pd.concat([runs, runs.assign(target="all")])
    table = runs.groupby(["family", "target"], sort=False).mean()
    table["ratio"] = table["auto"] / table["independent"]
    print("Mean |ln(predicted / true FPIR)|", table.round(3).to_string(), sep="\n")
    by_rank = pd.DataFrame(rank_runs, columns=["family", "case", *RANKS])
    cases = by_rank.groupby(["family", "case"]).agg(rms)
    print("RMSE by rank", cases.groupby("family").mean().round(4).to_string(), sep="\n")


def main():
    studies = {
        "methods": methods,
        "default": partial(methods, predictors=["auto", PUBLISHED]),
        "million": million,
        "open-set": open_set,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    studies[options.study](np.random.default_rng(options.seed), options.repeats)


if __name__ == "__main__":
    main()
