"""How far predictions land from rates that are known.

    python -m benchmarks.prediction_accuracy methods|million|open-set [--repeats N] [--seed N]

`methods` compares every predictor, `million` checks intervals at a million identities, and
`open-set` checks FPIR and ranks 5 and 10. populations.py says where the real scores come from.
"""

import argparse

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


def designs(population):
    """(rivals, searches, sizes): every probe against a few, or all against all if no searches."""
    size, searches = population.rivals + 1, len(population.genuine)
    if size < 3001:
        return [
            (size // 30, searches, [size]),
            (size // 10, searches, [size]),
            (size // 4 - 1, 0, [size]),
        ]
    return [(100, searches, [3001, size]), (499, 0, [size])]


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def methods(rng, repeats):
    errors, intervals = [], []
    for number, (family, matrix) in enumerate(populations(rng)):
        population = Population(matrix)
        for rivals, searches, sizes in (
            designs(population) * repeats * (1 + 2 * (len(matrix) < 600))
        ):
            pilot = population.pilot(rng, rivals, searches=searches)
            scores = dperf.from_trials(pilot.genuine, pilot.impostors)
            every = dperf.predict(scores, gallery_sizes=sizes, predictors=METHODS, confidence=None)
            default = dperf.predict(scores, gallery_sizes=sizes).isel(predictor=0, max_rank=0)
            for index, size in enumerate(sizes):
                case = {"family": family, "case": (number, rivals, size)}
                missed = every.rate.values[:, index, 0] - pilot.truth.rates(size, pilot.rows)[0]
                errors.append(case | dict(zip(METHODS, missed, strict=True)))
                low, high = default.low.values[index], default.high.values[index]
                covered = low <= pilot.truth.rates(size)[0] <= high
                intervals.append(case | {"covered": covered, "half-width": (high - low) / 2})
    cases = pd.DataFrame(errors).groupby(["family", "case"], sort=False).agg(rms)
    table = cases.groupby("family", sort=False).mean()
    table.loc["all"] = cases.mean()
    table["auto / published"] = table["auto"] / table[PUBLISHED]
    print("RMSE of the rank-1 rate, mean over cases", table.T.round(4).to_string(), sep="\n")
    found = pd.DataFrame(intervals).drop(columns="case").groupby("family", sort=False).mean()
    print("auto's 95% intervals", found.round(3).to_string(), sep="\n")


def million(rng, repeats):
    size, probes, rows = 10**6, 4000, []
    for name, make, noise, metric in (
        ("Gaussian, 16 dimensions", lambda: gauss(rng, size, 16), 0.4, euclidean),
        ("cosine, 64 dimensions", lambda: gauss(rng, size, 64), 1.1, cosine),
        ("2,000 clusters, 32 dimensions", lambda: clustered(rng, size, 32, 2000, 0.7), 0.6, cosine),
    ):
        people = make()
        searched = noisy(rng, people[:probes], noise)
        own = metric(searched, people[:probes])
        genuine = own.diagonal().copy()
        np.fill_diagonal(own, -np.inf)
        ahead = np.flatnonzero(own.max(axis=1) < genuine)
        for first in range(probes, size, 12_000):
            best = metric(searched[ahead], people[first : first + 12_000]).max(axis=1)
            ahead = ahead[best < genuine[ahead]]
        true = len(ahead) / probes
        for _ in range(4 * repeats):
            chosen = people[rng.choice(size, 1000, replace=False)]
            scores = dperf.from_matrix(metric(noisy(rng, chosen, noise), chosen))
            found = dperf.predict(scores, gallery_sizes=size).squeeze()
            rate, low, high = (float(found[field]) for field in ("rate", "low", "high"))
            rows.append((name, true, rate - true, low <= true <= high, (high - low) / 2))
    runs = pd.DataFrame(rows, columns=["generator", "true", "bias", "covered", "half-width"])
    runs = pd.concat([runs, runs.assign(generator="all")]).groupby("generator", sort=False)
    table = runs.mean().assign(rmse=runs.bias.agg(rms))
    print(table.assign(ratio=table["half-width"] / table.rmse).round(3).to_string())


def open_set(rng, repeats):
    alarms, ranks = [], []
    for number, (family, matrix) in enumerate(populations(rng)):
        if matrix.shape[1] < 10_000:
            continue
        population = Population(matrix)
        sizes = 3000, min(20_000, matrix.shape[1])
        points = {size: population.operating_points(size) for size in sizes}
        for _ in range(repeats):
            pilot = population.pilot(rng, 100, searches=len(matrix))
            scores = dperf.from_trials(pilot.genuine, pilot.impostors)
            for size, (thresholds, true) in points.items():
                found = dperf.predict(
                    scores, gallery_sizes=size, ranks=RANKS, thresholds=thresholds.tolist()
                ).isel(predictor=0, gallery_size=0)
                found = found.sel(given_threshold=thresholds.tolist())
                fmr = (
                    (pilot.impostors[..., None] >= thresholds).sum(axis=(0, 1)) + 0.5
                ) / pilot.impostors.size
                columns = {
                    "family": family,
                    "target": FPIRS,
                    "auto": np.abs(np.log(found.given_fpir.values / true)),
                    "independent": np.abs(np.log((1 - (1 - fmr) ** size) / true)),
                    "covered": (found.given_fpir_low <= true) & (true <= found.given_fpir_high),
                    "half-width": np.log(found.given_fpir_high / found.given_fpir_low) / 2,
                }
                alarms.append(pd.DataFrame(columns))
                missed = found.rate.values - pilot.truth.rates(size, pilot.rows)
                ranks.append((family, (number, size), *missed))
    runs = pd.concat(alarms)
    table = (
        pd.concat([runs, runs.assign(target="all")])
        .groupby(["family", "target"], sort=False)
        .mean()
    )
    table["ratio"] = table["auto"] / table["independent"]
    print("Mean |ln(predicted / true FPIR)|", table.round(3).to_string(), sep="\n")
    cases = (
        pd.DataFrame(ranks, columns=["family", "case", *RANKS]).groupby(["family", "case"]).agg(rms)
    )
    print("RMSE by rank", cases.groupby("family").mean().round(4).to_string(), sep="\n")


def main():
    studies = {"methods": methods, "million": million, "open-set": open_set}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    studies[options.study](np.random.default_rng(options.seed), options.repeats)


if __name__ == "__main__":
    main()
