"""How often a device at its FMR limit passes an early plan, if every test goes on to its verdict.

    python -m benchmarks.long_tests [--runs 2000] [--limit 1e-4] [--confidence 0.8] [--only TEXT]

At a strict limit a test can take thousands of people, and so millions of pairs. Here only the false
matches are drawn. Each newcomer meets all who came before, one way, which is the worst case. The
effective sample size is worked out after each newcomer, and interpolated between them. For each
population, it is first held against the walk over every pair. Real people are used if
DPERF_TEST_DATA names their folder.
"""

import argparse
import os
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from scipy import sparse, stats

from benchmarks.early_plans import real_matrices, stream
from dperf.certification.early_risks import design_of
from dperf.certification.plan import read_plan
from dperf.measure.assumptions import heterogeneity_for_stopping
from dperf.sequential.methods import effective_size, robust
from dperf.sequential.methods.effective_size import EffectiveTrials, PairMoments, _trials
from dperf.sequential.units import Pairs

CREW_AT_RATE_ONE = 80  # it grows as 1 / sqrt(limit), to 8,000 people at 1e-4
PEOPLE_CHECKED = 600


class Population(NamedTuple):
    """People whose true FMR is `rate`.

    `false_matches(people, rng)` gives a crew's: the newcomer and the earlier person of each.
    """

    name: str
    rate: float
    heterogeneity: float
    false_matches: Callable


def model_matches(rate, heterogeneity, people, rng):
    """Two people match with the chance 1 - exp(-rate f g), where f and g are their factors."""
    factor = rng.gamma(1 / heterogeneity, heterogeneity, people)
    count = rng.poisson(rate * factor.sum() ** 2 / 2)
    one, other = rng.choice(people, (2, count), p=factor / factor.sum())
    pairs = np.unique((np.maximum(one, other) * people + np.minimum(one, other))[one != other])
    return np.divmod(pairs, people)


def model_population(rate):
    """The factors are gamma-distributed, with a mean of 1 and the variance that is assumed."""
    variance = heterogeneity_for_stopping("typical", rate)
    factors = stats.gamma(1 / variance, scale=variance)
    true_rate = factors.expect(lambda factor: 1 - (1 + rate * variance * factor) ** (-1 / variance))
    return Population("Model", true_rate, variance, partial(model_matches, rate, variance))


def resampled_matches(matches, people, rng):
    """The crew is drawn with replacement. A copy of someone has all of their false matches."""
    crew = rng.integers(matches.shape[0], size=people)
    among_crew = matches[crew][:, crew].tocoo()
    is_met = among_crew.row > among_crew.col
    return among_crew.row[is_met], among_crew.col[is_met]


def populations(limit):
    yield model_population(limit)
    folder = os.environ.get("DPERF_TEST_DATA")
    for name, scores in (real_matrices(Path(folder)) if folder else {}).items():
        impostor = ~np.eye(len(scores), dtype=bool)
        matches = impostor & (scores > np.quantile(scores[impostor], 1 - limit))
        own_rates = (matches.mean(axis=0) + matches.mean(axis=1)) / 2
        heterogeneity = own_rates.var() / own_rates.mean() ** 2
        draw = partial(resampled_matches, sparse.csr_array(matches))
        yield Population(name, float(matches.mean()), heterogeneity, draw)


@numba.njit
def trials_after_each_newcomer(newcomer, earlier, people, prior):
    """`effective_size.effective_trials` after 2, 3, ... people, from the false matches in order."""
    trials = np.empty((2, people - 1))
    errors_of = np.zeros(people)
    squared_errors = 0.0  # summed over people
    errors = 0
    for size in range(2, people + 1):
        while errors < len(newcomer) and newcomer[errors] < size:
            for person in (newcomer[errors], earlier[errors]):
                squared_errors += 2 * errors_of[person] + 1
                errors_of[person] += 1
            errors += 1
        pairs = size * (size - 1) / 2
        rate = errors / pairs
        overlaps = 2 * pairs * (size - 2)
        estimate = 0.0
        if errors and overlaps:
            covariance = squared_errors - 4 * errors**2 / size - 2 * errors * (1 - rate)
            estimate = max(covariance / (rate**2 * overlaps), 0.0)
        moments = PairMoments(pairs, rate, pairs, overlaps, pairs, float(size), 1.0, estimate)
        trials[0, size - 2], trials[1, size - 2] = _trials(moments, prior)
    return trials


def quick_trials(newcomer, earlier, people, design):
    prior = effective_size.prior_of(design)
    return EffectiveTrials(*trials_after_each_newcomer(newcomer, earlier, people, prior))


def check_against_every_pair(newcomer, earlier, design):
    erred = np.zeros((PEOPLE_CHECKED, PEOPLE_CHECKED))
    erred[newcomer, earlier] = 1
    pairs = Pairs(*np.tril_indices(PEOPLE_CHECKED, -1))
    last_pair_of_newcomer = pairs.reference == pairs.probe - 1
    walked = np.array(effective_size.effective_trials(pairs, erred[pairs], design))
    quick = quick_trials(newcomer, earlier, PEOPLE_CHECKED, design)
    np.testing.assert_allclose(quick, walked[:, last_pair_of_newcomer], rtol=1e-6)


def run_to_verdict(newcomer, earlier, people, design):
    """The verdict, and the people by which it came."""
    sizes = np.arange(2, people + 1)
    pairs_of_crew = sizes * (sizes - 1) // 2
    pairs_with_error = np.sort(newcomer * (newcomer - 1) // 2 + earlier + 1)
    # The evidence peaks just before a false match, and is lowest just after.
    looks = np.concatenate([pairs_of_crew, pairs_with_error - 1, pairs_with_error])
    looks = np.sort(looks[looks > 0], kind="stable")
    rate = np.searchsorted(pairs_with_error, looks, side="right") / looks
    of_crews = quick_trials(newcomer, earlier, people, design)
    trials = EffectiveTrials(*(np.interp(looks, pairs_of_crew, each) for each in of_crews))
    people_seen = np.interp(looks, pairs_of_crew, sizes)

    path = robust.trajectory_of_trials(trials, rate, rate, people_seen, design)
    passes = path.evidence >= path.pass_boundary_in_force
    ends = passes | (path.evidence <= path.fail_boundary)
    if not ends.any():
        return "continue", np.inf
    return "pass" if passes[ends.argmax()] else "fail", people_seen[ends.argmax()]


def design_of_far(limit, confidence):
    """That of FAR in a plan that also limits FRR, with which it shares beta."""
    requirements = {
        "far": {"error": "fmr", "limit": limit},
        "frr": {"error": "fnmr", "limit": 0.05},
    }
    plan = read_plan({"confidence": confidence, "stop": "early", "requirements": requirements})
    return design_of(plan, plan.requirements[0], share=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--limit", type=float, default=1e-4)
    parser.add_argument("--confidence", type=float, default=0.8)
    parser.add_argument("--only", default="", help="the populations whose name has this text")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    most_people = round(CREW_AT_RATE_ONE / args.limit**0.5)

    print("| People | v | Passed by 1,000 % | Passed % | Undecided % |\n|---|--:|--:|--:|--:|")
    for population in populations(args.limit):
        if args.only not in population.name:
            continue
        design = design_of_far(population.rate, args.confidence)
        rng = stream(args.seed, zlib.crc32(population.name.encode()))
        check_against_every_pair(*population.false_matches(PEOPLE_CHECKED, rng), design)
        runs = [
            run_to_verdict(*population.false_matches(most_people, rng), most_people, design)
            for _ in range(args.runs)
        ]
        verdicts, people = map(np.array, zip(*runs, strict=True))
        passed = verdicts == "pass"
        shares = (passed & (people <= 1000), passed, verdicts == "continue")
        cells = " | ".join(f"{100 * each.mean():.1f}" for each in shares)
        print(f"| {population.name} | {population.heterogeneity:.1f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
