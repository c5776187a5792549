"""How often the checks on what was read refuse clean scores, and how often they find a code.

    python -m benchmarks.false_refusals [--runs 20000] [--seed 0]

Each run draws a matcher, a size and a scale, and gives its scores to the rules for failure codes,
as a matrix or as mated pairs alone. No simulation can show one in a million, so the rules are also
run with their limit on chance raised. If their arguments hold, refusals stay below each raised
limit and fall with it. docs/input-checks.md has the arguments.
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np

from dperf.errors import DperfError
from dperf.scores.failure_codes import MAX_CHANCE, CheckedBlock, refuse_failure_code

LIMITS = (1e-2, 1e-3, 1e-4, 1e-5, MAX_CHANCE)
SIZES = (3, 5, 8, 12, 20, 40, 80)
SCALES = ("continuous", "two decimals", "integers", "coarse integers", "capped", "signed distances")


def clean_block(rng, scale):
    """Scores with weak to strong mates, light or skewed tails, and effects of rows and columns."""
    people = rng.choice(SIZES)
    mated = np.eye(people, dtype=bool)
    scores = rng.normal(size=mated.shape)
    scores[mated] = rng.normal(rng.uniform(0.5, 8), rng.uniform(0.5, 2), people)
    scores += rng.uniform(0, 0.8) * rng.normal(size=(people, 1))
    scores += rng.uniform(0, 0.8) * rng.normal(size=people)
    if rng.random() < 0.3:
        scores = np.expm1(0.25 * scores) / 0.25
    distance = scale == "signed distances" or rng.random() < 0.5

    # The end of the scale: a distance of 0, or the top similarity.
    if scale == "capped":
        end = np.quantile(scores[mated], rng.uniform(0.1, 1))
    elif scale == "signed distances":  # the hardest case: only the very best are negative
        end = scores.max() - rng.uniform(0, 2)
    else:
        end = scores.max() + rng.uniform(0, 3)
    scores = scores - end if scale == "signed distances" else np.minimum(scores - end, 0)

    if scale == "two decimals":
        scores = (scores / 10).round(2)
    elif scale == "coarse integers":
        scores = (scores * rng.uniform(0.3, 2)).round()
    elif scale == "integers" or (scale != "continuous" and rng.random() < 0.7):
        scores = (scores * rng.uniform(2, 30)).round()
    if rng.random() < 0.25:
        return CheckedBlock(scores[mated], np.ones(people, bool), distance, True, MAX_CHANCE)
    return CheckedBlock(scores, mated, distance, False, MAX_CHANCE)


def is_refused(block, limit):
    try:
        refuse_failure_code(replace(block, max_chance=limit))
    except DperfError:
        return True
    return False


def with_codes(rng, block):
    """The block as distances, of which a twentieth, and at least one, are -1."""
    scores = block.scores.copy()
    scores.flat[rng.choice(scores.size, scores.size // 20 + 1, replace=False)] = 1
    return replace(block, scores=scores, distance=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=20_000, help="for each scale")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", choices=SCALES, help="only this one")
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    print(f"Refusals in {args.runs:,} clean sets, at each limit on chance")
    print(f"{'scale':18}", *(f"{limit:>7.0e}" for limit in LIMITS), " -1 found in 100+ scores")
    for scale in [args.scale] if args.scale else SCALES:
        refusals = Counter()
        found = []
        for _ in range(args.runs):
            block = clean_block(rng, scale)
            for limit in LIMITS:
                if not is_refused(block, limit):
                    break  # A lower limit refuses no more.
                refusals[limit] += 1
            if scale != "signed distances" and block.scores.size >= 100 and len(found) < 100:
                found.append(is_refused(with_codes(rng, block), MAX_CHANCE))
        power = f"{np.mean(found):.0%}" if found else ""
        print(f"{scale:18}", *(f"{refusals[limit]:7}" for limit in LIMITS), f" {power}", flush=True)


if __name__ == "__main__":
    main()
