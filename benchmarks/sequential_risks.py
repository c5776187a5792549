"""The real risks of the sequential tests, on populations whose error rate is known.

    python -m benchmarks.sequential_risks [--runs 1000] [--only TEXT] [--test NAME] [--ratio 0.5]

A wrong pass is at a limit equal to the true rate (5% allowed), and a wrong fail at an acceptable
rate equal to it (10% allowed). `people` is the median for the acceptable device. Real scores are
used if DPERF_TEST_DATA names their folder.
"""

import argparse
import os
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dperf.sequential import decide

# The options of `decide` for each column of the table.
TESTS = {
    "robust": {},
    "beta-binomial": {"test": "beta-binomial"},
    "obrien-fleming": {"test": "lan-demets"},
    "pocock": {"test": "lan-demets", "spending": "pocock"},
    "uneven": {"assumption": "uneven"},
}
FNMR_PEOPLE = 4000  # in a log
FMR_PEOPLE = 400  # in a log where everyone is compared
POPULATION = 2000  # the people of a synthetic FMR population


class KnownPopulation(NamedTuple):
    name: str
    true_rate: float
    draw_log: Callable[[np.random.Generator], pd.DataFrame]


# FNMR


class AfterAttempt(NamedTuple):
    """What a lab's rule for making another attempt may depend on, over (people, attempts)."""

    errors: np.ndarray  # so far
    made: np.ndarray  # attempts so far
    rate: np.ndarray  # the person's own
    luck: np.ndarray  # a uniform number for each person


# The most attempts that anyone makes, and who makes another.
ATTEMPT_RULES = {
    "1 to 10 at random": (10, lambda now: now.made < 10 * now.luck),
    "worse people make fewer": (12, lambda now: (now.rate < 0.05) | (now.made < 3)),
    "up to 3 until success": (3, lambda now: now.errors == now.made),
    "until 3 successes": (10, lambda now: now.made - now.errors < 3),
    "stop at an error": (10, lambda now: now.errors == 0),
    "2, or 30 after an error": (30, lambda now: (now.made < 2) | (now.errors > 0)),
    "1 or 10, or 30 after an error": (
        30,
        lambda now: (now.made < np.where(now.luck < 0.5, 10, 1)) | (now.errors > 0),
    ),
}


def attempts_log(rates, goes_on, rng, *, max_attempts=10, one_row_per_attempt=False):
    """People with error rates drawn from `rates`, who make attempts while `goes_on` holds."""
    rate = rng.choice(rates, (FNMR_PEOPLE, 1))
    luck = rng.random((FNMR_PEOPLE, 1))
    erred = rng.random((FNMR_PEOPLE, max_attempts)) < rate
    state = AfterAttempt(erred.cumsum(axis=1), np.arange(1, max_attempts + 1), rate, luck)
    makes_next = np.broadcast_to(goes_on(state), erred.shape)[:, :-1]
    made = np.c_[np.ones(FNMR_PEOPLE, bool), np.logical_and.accumulate(makes_next, axis=1)]
    if one_row_per_attempt:
        return pd.DataFrame({"subject": made.nonzero()[0], "error": erred[made]})
    counts = {"errors": (erred & made).sum(axis=1), "attempts": made.sum(axis=1)}
    return pd.DataFrame({"subject": np.arange(FNMR_PEOPLE), **counts})


def returning_log(rates, rng):
    """Those who had no error come back three times, soon afterwards."""
    people = np.arange(FNMR_PEOPLE)
    rate = rng.choice(rates, FNMR_PEOPLE)
    first_errors = rng.binomial(5, rate)
    returning = people[first_errors == 0].repeat(3)
    later_errors = rng.binomial(5, rate[returning])
    arrival_time = np.r_[people, returning + rng.uniform(1, 9, len(returning))]
    log = {"subject": np.r_[people, returning], "errors": np.r_[first_errors, later_errors]}
    return pd.DataFrame({**log, "attempts": 5}).iloc[np.argsort(arrival_time)]


def beta_rates(correlation, rng):
    """People's own error rates, with a mean of 5%."""
    concentration = 1 / correlation - 1
    return rng.beta(0.05 * concentration, 0.95 * concentration, 10**5)


def fnmr_populations(data, rng):
    rates_by_name = {
        "rho 0.02": beta_rates(0.02, rng),
        "rho 0.5": beta_rates(0.5, rng),
        "3% always fail": [1] * 3 + [0.02] * 97,
    }
    if data:
        mated = pd.read_csv(data / "xm2vts/scores.csv").query("probe_subject == reference_subject")
        missed = mated.matcher_2 < mated.matcher_2.quantile(0.05)
        rates_by_name["XM2VTS"] = missed.groupby(mated.probe_subject).mean().to_numpy()
    for name, rates in rates_by_name.items():
        draw_log = partial(attempts_log, rates, lambda now: True)
        yield KnownPopulation(f"FNMR 10 attempts, {name}", np.mean(rates), draw_log)

    rates = beta_rates(0.1, rng)
    for name, (max_attempts, rule) in ATTEMPT_RULES.items():
        for form in ("counts", "rows"):
            options = {"max_attempts": max_attempts, "one_row_per_attempt": form == "rows"}
            draw_log = partial(attempts_log, rates, rule, **options)
            yield KnownPopulation(f"FNMR {name}, {form}", rates.mean(), draw_log)
    yield KnownPopulation("FNMR the error-free return", rates.mean(), partial(returning_log, rates))


# FMR. A schedule takes a generator, and gives the probe and the reference of each pair in order.


def everyone_both_ways(rng):
    newcomer, earlier = np.tril_indices(FMR_PEOPLE, -1)
    return np.c_[newcomer, earlier].ravel(), np.c_[earlier, newcomer].ravel()


def everyone_one_way(rng):
    return np.tril_indices(FMR_PEOPLE, -1)


def impostor_by_impostor(rng):
    """Each of 400 impostors in turn meets 200 references."""
    return np.arange(200, 600).repeat(200), np.tile(np.arange(200), 400)


def reference_by_reference(rng):
    """Each of 600 references in turn meets 100 impostors."""
    return np.tile(np.arange(100), 600), np.arange(100, 700).repeat(100)


def random_pairs(people, rng):
    probe = rng.integers(people, size=60_000)
    return probe, (probe + rng.integers(1, people, size=len(probe))) % people


def separate_couples(rng):
    """0 meets 1, 2 meets 3, and so on, both ways."""
    people = np.arange(20_000)
    return people, people ^ 1


def pair_log(match_chances, schedule, attempts_range, rng):
    """A log of people drawn at random: person i matches person k with `match_chances[i, k]`."""
    probe, reference = schedule(rng)
    identity = rng.integers(2**30, size=max(probe.max(), reference.max()) + 1)
    rows, columns = match_chances.shape
    chance = match_chances[(identity % rows)[probe], (identity % columns)[reference]]
    attempts = rng.integers(*attempts_range, size=len(chance), endpoint=True)
    errors = chance * attempts if match_chances.dtype == bool else rng.binomial(attempts, chance)
    people = {"probe_subject": probe, "reference_subject": reference}
    return pd.DataFrame({**people, "errors": errors, "attempts": attempts})


def fmr_population(name, match_chances, schedule=everyone_both_ways, attempts_range=(1, 1)):
    draw_log = partial(pair_log, match_chances, schedule, attempts_range)
    return KnownPopulation(f"FMR {name}", match_chances.mean(), draw_log)


def false_matches(scores, fmr):
    """Which impostor pairs match at the threshold that gives `fmr`."""
    impostor = ~np.eye(len(scores), dtype=bool)
    return impostor & (scores >= np.quantile(scores[impostor], 1 - fmr))


def mutual_matches(chance, rng):
    """Pairs that match in both directions, each with this chance."""
    upper = np.triu(rng.random((POPULATION, POPULATION)) < chance, 1)
    return upper | upper.T


def synthetic_fmr_populations(rng):
    person_effect = rng.normal(size=POPULATION)
    noise = np.triu(rng.normal(size=(POPULATION, POPULATION)))
    scores = 0.15**0.5 * (person_effect[:, None] + person_effect) + 0.7**0.5 * (noise + noise.T)
    normal = false_matches(scores, 0.01)
    yield fmr_population("normal symmetric scores", normal)
    yield fmr_population("normal symmetric scores, one way", normal, everyone_one_way)

    look_alikes = np.where(mutual_matches(0.005, rng), 1, 0.001)
    among_3000 = partial(random_pairs, 3000)
    yield fmr_population("look-alikes, 5 attempts", look_alikes, attempts_range=(5, 5))
    yield fmr_population("look-alikes, 3 to 8 attempts", look_alikes, attempts_range=(3, 8))
    yield fmr_population("look-alikes, random pairs", look_alikes, among_3000, (5, 5))
    look_alikes = np.where(mutual_matches(0.005, rng), 1, 0.005)
    yield fmr_population("look-alikes, separate couples", look_alikes, separate_couples)

    for percent, prefix in ((2, ""), (1, "beyond the guard: ")):
        is_wolf = np.arange(POPULATION) < POPULATION * percent / 100
        wolves = mutual_matches(0.25 * (is_wolf[:, None] | is_wolf), rng)
        yield fmr_population(f"{prefix}{percent}% match a quarter", wolves)


def real_fmr_populations(data):
    for name in ("face-C", "face-G", "finger-left", "finger-right"):
        scores = pd.read_csv(data / f"bssr1-set1/{name}.csv", index_col=0).to_numpy()
        for fmr in (0.01, 0.001):
            yield fmr_population(f"{name} at {fmr}", false_matches(scores, fmr))
        if name == "face-C":  # the most uneven matcher is also tried on other schedules
            matches = false_matches(scores, 0.01)
            yield fmr_population("face-C, impostor by impostor", matches, impostor_by_impostor)
            yield fmr_population("face-C, reference by reference", matches, reference_by_reference)
            for people in (200, 3000):
                schedule = partial(random_pairs, people)
                yield fmr_population(f"face-C, random pairs of {people}", matches, schedule)

    table = pd.read_csv(data / "xm2vts/scores.csv").query("probe_subject != reference_subject")
    for name in ("matcher_2", "matcher_5"):
        matched = table[name] >= table[name].quantile(0.99)
        chances = matched.groupby([table.probe_subject, table.reference_subject]).mean().unstack()
        yield fmr_population(f"XM2VTS {name}", chances.to_numpy(), impostor_by_impostor, (8, 8))

    for name in ("gloss-nouns", "glyph-pixel"):
        vectors = np.load(data / f"galleries/{name}.npz")
        sides = [vectors[side][:POPULATION].astype("f4") for side in ("probes", "references")]
        probes, references = (side / np.linalg.norm(side, axis=1)[:, None] for side in sides)
        yield fmr_population(f"{name} at 0.003", false_matches(probes @ references.T, 0.003))


def populations(data, seed):
    yield from fnmr_populations(data, np.random.default_rng(seed))
    yield from synthetic_fmr_populations(np.random.default_rng(seed))
    if data:
        yield from real_fmr_populations(data)


def trials(population, tests, args):
    """Each test on each of many logs: once with the device at the limit, and once acceptable."""
    rng = np.random.default_rng([args.seed, zlib.crc32(population.name.encode())])
    rate = population.true_rate
    for _ in range(args.runs):
        log = population.draw_log(rng)
        for test in tests:
            run = partial(decide, log, complete=True, confidence=None, **TESTS[test])
            at_limit = run(limit=rate, acceptable=rate * args.ratio)
            acceptable = run(limit=rate / args.ratio, acceptable=rate)
            yield {
                "test": test,
                "wrong_pass": at_limit.verdict == "pass",
                "wrong_fail": acceptable.verdict == "fail",
                "undecided": "continue" in (at_limit.verdict, acceptable.verdict),
                "people": acceptable.subjects,
            }


def table_cell(runs):
    wrong_pass, wrong_fail, undecided = 100 * runs[["wrong_pass", "wrong_fail", "undecided"]].mean()
    return f"{wrong_pass:.1f}, {wrong_fail:.1f}, {undecided:.0f}, {runs.people.median():.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", action="append", help="populations whose name has this text")
    parser.add_argument("--test", action="append", choices=TESTS)
    parser.add_argument("--ratio", type=float, default=0.5, help="acceptable over limit")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    folder = os.environ.get("DPERF_TEST_DATA")
    data = Path(folder) if folder else None
    tests = args.test or ["robust"]

    print("Each cell: wrong pass %, wrong fail %, undecided %, people\n")
    print(f"| Population | {' | '.join(tests)} |")
    print("|---" * (len(tests) + 1) + "|")
    for population in populations(data, args.seed):
        if args.only and not any(text in population.name for text in args.only):
            continue
        by_test = pd.DataFrame(trials(population, tests, args)).groupby("test", sort=False)
        cells = [table_cell(runs) for _, runs in by_test]
        print(f"| {population.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
