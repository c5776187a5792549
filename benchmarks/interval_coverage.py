"""How often the bounds of measured rates hold the truth.

    python -m benchmarks.interval_coverage [--runs 1000] [--seed 0] [fnmr] [fmr] [targets]

Each row gives, for one-sided bounds at 80% and 97.5%, the share of tests in which the upper bound
was above the truth, and in which the lower one was not. Those at 97.5% are the ends of the default
95% interval. `width` is the median upper bound at 97.5% over the truth.

"fnmr" and "fmr" draw errors directly, which is far quicker than making scores. A test shows that
the public functions give the same bounds. "targets" calls `evaluate`, a fifth as often. Real people
are included if DPERF_TEST_DATA names their folder.
"""

import argparse
import os
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

import dperf
from dperf.measure.bounds import FalseMatches, Tally, rate_bounds

LEVELS = (0.8, 0.975)
CREW = 245
POPULATION = 3000  # of made-up people with scores, from whom tests are drawn
TARGET_FMR = (1e-2, 1e-3, 1e-4)
TARGET_FPIR = (0.1, 0.02)
TARGET_TEST_PEOPLE = 400


def coverage(truth, bounds):
    """One row of a table, from `bounds` over (run, level, low or high)."""
    low, high = np.moveaxis(np.array(bounds), -1, 0)
    row = {"truth": truth}
    for index, level in enumerate(LEVELS):
        row[f"upper {level}"] = np.mean((high[:, index] > truth) | (high[:, index] == 1))
        row[f"lower {level}"] = np.mean(low[:, index] <= truth)
    return row | {"width": np.median(high[:, -1]) / truth}


# FNMR: each population is a table of people's chances of an error, with a column for each finger


def miss_chances(rng, size=100_000):
    yield "independent", np.full((1, 1), 0.05)
    for correlation in (0.1, 0.5):
        weight = (1 - correlation) / correlation
        yield f"correlation {correlation}", rng.beta(0.05 * weight, 0.95 * weight, (size, 1))
    yield "3% always fail", np.array([[1.0]] * 3 + [[0.02]] * 97)
    yield "only 3% fail, always", np.array([[1.0]] * 3 + [[0.0]] * 97)
    person = rng.normal(0, 1.5, (size, 1))
    yield "four fingers", expit(-4.2 + person + rng.normal(0, 1, (size, 4)))


def fnmr_coverage(rng, chances, people, runs, *, unequal=False):
    bounds = []
    for _ in range(runs):
        crew = chances[rng.integers(len(chances), size=people)]
        attempts = rng.geometric(0.1, crew.shape) if unequal else np.full(crew.shape, 10)
        errors = rng.binomial(attempts, crew)
        counts = errors.sum(axis=1), attempts.sum(axis=1)
        bounds.append([rate_bounds(*counts, confidence=level, sides=1) for level in LEVELS])
    return coverage(chances.mean(), bounds)


def fnmr_rows(rng, runs):
    for (name, chances), people in product(miss_chances(rng), (25, 100, CREW)):
        yield {"population": name, "people": people} | fnmr_coverage(rng, chances, people, runs)
        if people == CREW:
            row = fnmr_coverage(rng, chances, people, runs, unequal=True)
            yield {"population": f"{name}, unequal attempts", "people": people} | row


# FMR: each population draws the false matches of everyone against everyone, in both directions


def normal_scores(rng, people, *, rate, share):
    """Each of the two people brings a `share` of the variance."""
    effect = rng.normal(0, np.sqrt(share), people)
    chance = ndtr((effect[:, None] + effect + ndtri(rate)) / np.sqrt(1 - 2 * share))
    return rng.random(chance.shape) < chance


def look_alikes(rng, people, *, rate):
    """Some pairs match in both directions, and no others do."""
    matches = np.triu(rng.random((people, people)) < rate)
    return matches | matches.T


def wolves(rng, people, *, share=0.02):
    """A `share` of people match a quarter of the rest."""
    is_wolf = rng.random(people) < share
    return look_alikes(rng, people, rate=0.25) & (is_wolf[:, None] | is_wolf)


def wolves_fmr(share=0.02):
    return 0.25 * (1 - (1 - share) ** 2)


def resampled(rng, people, *, matches):
    drawn = rng.integers(len(matches), size=people)
    return matches[np.ix_(drawn, drawn)]


def crossed_counts(matches):
    """The `FalseMatches` of a square matrix, whose diagonal is left out."""
    people = len(matches)
    errors = (matches & ~np.eye(people, dtype=bool)).astype(np.int16)
    by_pair = errors + errors.T
    tally = Tally.of(by_pair.sum(axis=1), np.full(people, 2 * (people - 1)))
    errors_by_pair = by_pair[np.triu(by_pair > 0)]
    return FalseMatches(tally, roles=2, people=people, repeats=2, errors_by_pair=errors_by_pair)


def fmr_coverage(rng, draw, truth, people, runs, assumption="typical"):
    tests = (crossed_counts(draw(rng, people)) for _ in range(runs))
    bounds = [[test.bounds(1 - level, assumption) for level in LEVELS] for test in tests]
    return coverage(truth, bounds)


def fmr_populations():
    """Yield (name, assumption, how to draw, true FMR, people)."""
    for rate in (1e-4, 1e-3, 1e-2):
        for share, assumption in [(0.0, "typical"), (0.19, "typical"), (0.4, "uneven")]:
            draw = partial(normal_scores, rate=rate, share=share)
            yield f"normal, person's share {share}", assumption, draw, rate, CREW
        yield "look-alike pairs", "typical", partial(look_alikes, rate=rate), rate, CREW
    for people in (50, 81, 100, 145, 185, CREW, 275):
        yield "2% match a quarter", "typical", wolves, wolves_fmr(), people
    for assumption in ("typical", "none"):
        draw = partial(wolves, share=0.005)
        yield "0.5% match a quarter", assumption, draw, wolves_fmr(0.005), CREW
    for (name, matrix), rate in product(real_matrices(), (1e-4, 1e-3, 1e-2)):
        is_impostor = ~np.eye(len(matrix), dtype=bool)
        matches = is_impostor & (matrix > np.quantile(matrix[is_impostor], 1 - rate))
        yield name, "typical", partial(resampled, matches=matches), matches.mean(), CREW


def fmr_rows(rng, runs):
    for name, assumption, draw, truth, people in fmr_populations():
        row = fmr_coverage(rng, draw, truth, people, runs, assumption)
        yield {"population": name, "assumption": assumption, "people": people} | row


# Rates at a target: each population is a square matrix, with the genuine scores on its diagonal


def real_matrices():
    if "DPERF_TEST_DATA" not in os.environ:
        return
    folder = Path(os.environ["DPERF_TEST_DATA"])
    for path in sorted(folder.glob("bssr1-set1/*.csv")):
        yield path.stem, pd.read_csv(path, index_col=0).to_numpy()
    for path in sorted(folder.glob("people/*.npz")):
        with np.load(path) as file:
            vectors = file["embeddings"].astype("f4")
            _, first, samples = np.unique(file["subjects"], return_index=True, return_counts=True)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        first = first[samples > 1]
        yield path.stem, vectors[first + 1] @ vectors[first].T


def made_up_matrices(rng):
    mated = np.eye(POPULATION)
    yield "normal", rng.normal(size=mated.shape) + 4 * mated
    effect = rng.normal(0, 0.5, POPULATION)
    noise = rng.normal(0, 0.7, mated.shape)
    yield "uneven people", (effect[:, None] + effect) * (1 - mated) + noise + 3.5 * mated


def true_rates(rng, matrix, in_group):
    """By field and target, the rates at the thresholds that keep the targets in the population."""
    genuine = matrix.diagonal()
    impostors = np.where(np.eye(len(matrix), dtype=bool), -np.inf, matrix)
    truth = {}
    for target in TARGET_FMR:
        threshold = np.quantile(impostors[impostors > -np.inf], 1 - target)
        truth["fnmr", target] = np.mean(genuine <= threshold)
        truth["group fnmr", target] = np.mean(genuine[in_group] <= threshold)
        truth["group fmr", target] = np.mean(impostors[in_group] > threshold)

    galleries = [rng.choice(len(matrix), TARGET_TEST_PEOPLE - 1, replace=False) for _ in range(200)]
    best_rival = np.array([impostors[:, gallery].max(axis=1) for gallery in galleries])
    for target in TARGET_FPIR:
        threshold = np.quantile(best_rival, 1 - target)
        missed = genuine <= np.maximum(best_rival, threshold)
        truth["fnir", target] = missed.mean()
        truth["group fnir", target] = missed[:, in_group].mean()
        truth["group fpir", target] = np.mean(best_rival[:, in_group] > threshold)
    return truth


def bounds_at_targets(matrix, in_group, level, fields):
    """The (low, high) of each of `fields`, which are named as in `true_rates`."""
    scores = dperf.from_matrix(matrix, same_samples=False)
    scores = scores.assign_coords(site=("probe", np.where(in_group, "a", "b")))
    result = dperf.evaluate(
        scores, fmr=TARGET_FMR, fpir=TARGET_FPIR, ranks=1, by="site", confidence=level, sides=1
    )
    bounds = []
    for field, target in fields:
        rate = field.removeprefix("group ")
        is_one_to_one = rate in ("fmr", "fnmr")
        node = "verification" if is_one_to_one else "identification"
        found = result[node] if rate == field else result[f"{node}_by_group"].sel(group="a")
        index = (TARGET_FMR if is_one_to_one else TARGET_FPIR).index(target)
        bounds.append([found[f"{rate}_{end}"].values[index] for end in ("low", "high")])
    return bounds


def target_rows(rng, runs):
    for name, matrix in [*made_up_matrices(rng), *real_matrices()]:
        if len(matrix) < 4 * TARGET_TEST_PEOPLE:  # a test would be most of its population
            continue
        in_group = np.arange(len(matrix)) % 2 == 0
        truth = true_rates(rng, matrix, in_group)
        bounds = []
        for _ in range(runs // 5):
            drawn = rng.choice(len(matrix), TARGET_TEST_PEOPLE, replace=False)
            test = matrix[np.ix_(drawn, drawn)], in_group[drawn]
            bounds.append([bounds_at_targets(*test, level, truth) for level in LEVELS])
        for index, ((field, target), rate) in enumerate(truth.items()):
            row = coverage(rate, np.array(bounds)[:, :, index])
            yield {"rate": field, "target": target, "population": name} | row


TABLES = {"fnmr": fnmr_rows, "fmr": fmr_rows, "targets": target_rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.tables or TABLES:
        table = pd.DataFrame(TABLES[name](np.random.default_rng(arguments.seed), arguments.runs))
        print(name, table.to_string(index=False, float_format="{:.3g}".format), sep="\n")
        shares = table.filter(regex="upper|lower")
        print("Least:", shares.min().round(3).to_dict(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
