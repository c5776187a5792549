"""Whether `plan_pilot`'s widths are those that pilots of the planned sizes then give.

    python -m benchmarks.pilot_promise people|strong [--repeats N] [--seed N]

Each repeat plans from a small pilot, and runs each design on people drawn afresh. `ratio` is the
median of the promised width over the real one, and `error` the mean size of its log. FPIR's widths
are compared as the logs of their factors. `covered` is the share of real FNIR widths that lie
between `fnir_width_low` and `fnir_width_high`.
"""

import argparse

import numpy as np
import pandas as pd

import dperf
from benchmarks.threshold_accuracy import real_people, strong_matchers


def drawn_pilot(rng, probes, references, people, enrolled):
    """So many people search a gallery of them and others. The mate of probe i is reference i."""
    chosen = rng.choice(len(probes), people, replace=False)
    others = np.setdiff1d(np.arange(len(references)), chosen)
    gallery = [*chosen, *rng.choice(others, enrolled - people, replace=False)]
    return dperf.from_embeddings(probes[chosen], references[gallery], same_samples=False)


def judge(rng, probes, references, *, small, designs, gallery_size, fpir):
    """Yield a record for each design of one plan."""
    plan = dperf.plan_pilot(
        drawn_pilot(rng, probes, references, small, small),
        gallery_size=gallery_size,
        fpir=fpir,
        probes=[people for people, _ in designs],
        enrolments=[enrolled for _, enrolled in designs],
    )
    promises = plan.to_dataframe().set_index(["probes", "enrolled"])
    for people, enrolled in designs:
        if people > len(probes) or enrolled > len(references):
            continue
        promise = promises.loc[people, enrolled]
        scores = drawn_pilot(rng, probes, references, people, enrolled)
        result = dperf.predict(scores, gallery_sizes=gallery_size, fpir=fpir).squeeze()
        fnir_width = float(result.fnir_high - result.fnir_low)
        fpir_factor = float(result.fpir_high / result.fpir_low)
        yield {
            "design": f"{people:,} x {enrolled:,}",
            "fnir": promise.fnir_width / fnir_width,
            "fpir": np.log(promise.fpir_factor) / np.log(fpir_factor),
            "covered": promise.fnir_width_low <= fnir_width <= promise.fnir_width_high,
        }


def summary(runs):
    figures = {}
    for rate in ("fnir", "fpir"):
        figures[f"{rate} ratio"] = runs[rate].median()
        figures[f"{rate} error"] = np.log(runs[rate]).abs().mean()
    return pd.Series({**figures, "covered": runs["covered"].mean()})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("matchers", choices=["people", "strong"])
    parser.add_argument("--repeats", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    if args.matchers == "people":
        populations = real_people()
        designs = [(300, 3000), (1200, 1200), (1200, 5000)]
        question = {"small": 300, "designs": designs, "gallery_size": 100_000, "fpir": 0.02}
    else:
        populations = strong_matchers(rng, gallery=30_000)
        designs = [(500, 10_000), (2000, 2000), (2000, 20_000), (5000, 5000)]
        question = {"small": 500, "designs": designs, "gallery_size": 1_000_000, "fpir": 0.01}

    runs = pd.DataFrame(
        {"matcher": name} | record
        for name, probes, references in populations
        if len(probes) >= question["small"]
        for _ in range(args.repeats)
        for record in judge(rng, probes, references, **question)
    )
    for key in ("matcher", "design"):
        by_key = runs.groupby(key, sort=False).apply(summary, include_groups=False)
        print(by_key.round(2).to_string(), "\n")
    print(summary(runs).round(2).to_string())


if __name__ == "__main__":
    main()
