"""How often the check for several matchers in one table refuses clean data, and finds real ones.

    python -m benchmarks.repeated_pairs [--runs 20000] [--seed 0]

A clean table compares each pair of people a few times, and has a column whose values fall at
random: on each row, or on each probe sample, which then meets every reference. If chance gives
every pair each value equally often, several matchers would have written the very same table. Such
a table is refused on purpose, and is counted apart as ambiguous.
"""

import argparse
from collections import Counter

import numpy as np

from dperf.tables.repeats import repeats_for_each

KINDS = ("a value for each row", "a value for each probe sample", "one for each matcher")


def verdict(kind, people, rng):
    repeats = rng.choice([2, 2, 3, 4, 6, 20])
    values = rng.choice([2, 2, 3])
    probe, repeat, reference = np.indices((people, repeats, people)).reshape(3, -1)
    if kind == "a value for each row":
        codes = rng.integers(values, size=len(probe))
    elif kind == "a value for each probe sample":
        codes = rng.integers(values, size=(people, repeats))[probe, repeat]
    else:
        codes = repeat
    pair = probe * people + reference
    if not repeats_for_each(pair, codes, names_matchers=False, people=people):
        return "read"
    values_of_pair = np.sort(codes.reshape(people, repeats, people), axis=1)
    is_even = (values_of_pair == values_of_pair[:1, :, :1]).all()
    return "ambiguous" if is_even and kind != KINDS[-1] else "refused"


def main(runs, seed):
    rng = np.random.default_rng(seed)
    sizes = (3, 5, 10, 20, 40)
    print("| Refused (and ambiguous) | " + " | ".join(f"{size} people" for size in sizes) + " |")
    print("|---|" + "--:|" * len(sizes))
    for kind in KINDS:
        tried = runs // 100 if kind == KINDS[-1] else runs
        counts = [Counter(verdict(kind, size, rng) for _ in range(tried)) for size in sizes]
        cells = [f"{count['refused']:,} ({count['ambiguous']:,})" for count in counts]
        print(f"| {kind}, {tried:,} tables | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
