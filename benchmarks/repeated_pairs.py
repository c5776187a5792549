"""How often the check for several matchers in one table refuses clean data, and finds real ones.

    python -m benchmarks.repeated_pairs [--runs 20000] [--seed 0]

A clean table compares each pair of people a few times, and has a column whose values fall at
random: on each row, or on each probe sample, which then meets every reference.
"""

import argparse

import numpy as np

from dperf.tables.repeats import repeats_for_each

KINDS = ("a value for each row", "a value for each probe sample", "one for each matcher")


def is_refused(kind, people, rng):
    repeats = rng.choice([2, 2, 3, 4, 6, 20])
    values = rng.choice([2, 2, 3])
    probe, repeat, reference = np.indices((people, repeats, people)).reshape(3, -1)
    if kind == "a value for each row":
        codes = rng.integers(values, size=len(probe))
    elif kind == "a value for each probe sample":
        codes = rng.integers(values, size=(people, repeats))[probe, repeat]
    else:
        codes = repeat
    return repeats_for_each(probe * people + reference, codes, names_matchers=False)


def main(runs, seed):
    rng = np.random.default_rng(seed)
    sizes = (3, 5, 10, 20, 40)
    print(f"| Refused, of {runs:,} | " + " | ".join(f"{size} people" for size in sizes) + " |")
    print("|---|" + "--:|" * len(sizes))
    for kind in KINDS:
        counts = [sum(is_refused(kind, size, rng) for _ in range(runs)) for size in sizes]
        print(f"| {kind} | " + " | ".join(f"{count:,}" for count in counts) + " |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
