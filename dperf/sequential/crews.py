"""Quick runs of the robust FMR test on model crews, in which everyone meets everyone.

A crew of thousands has millions of pairs, so only each newcomer's count of false matches is drawn.
Each person has a gamma-distributed factor with mean 1 and the variance that the design's assumption
gives, and two people match with chance rate x factor x factor, in both directions at once. The test
uses the assumed heterogeneity throughout, where on a log it would also learn from the errors.
"""

from collections.abc import Iterator

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.measure.assumptions import assumed_heterogeneity
from dperf.sequential.design import Design
from dperf.sequential.methods import effective_size, robust
from dperf.sequential.runs import RunResults
from dperf.sequential.stopping import CONTINUE, FAIL, PASS

MAX_CREW = 10**9  # a run is cut off, undecided, at this many people
CREW_GROWTH = 1.004  # from one look to the next, once that is more than one person
LOOKS_PER_BATCH = 64


def simulate_crews(
    design: Design, rate: float, runs: int, seed: tuple[int, ...], comparisons: int = 1
) -> RunResults:
    """Run the test `runs` times on a device with this false match rate.

    Args:
        design: A robust test with an assumption other than "none".
        rate: The device's true rate.
        runs: How many crews to draw.
        seed: The same seed gives the same result.
        comparisons: How many times two people are compared with independent outcomes, such as 4
            if each brings two fingers.
    """
    rng = np.random.default_rng(seed)
    heterogeneity = assumed_heterogeneity(design.assumption, rate) if 0 < rate < 1 else 0.0
    verdict = np.full(runs, CONTINUE)
    subjects = np.full(runs, MAX_CREW)

    # The state of the runs that go on.
    going = np.arange(runs)
    factor_total = np.zeros((runs, 1))
    error_total = np.zeros((runs, 1))
    for people, newcomers in _looks():
        new_factors = _factor_sums(newcomers, heterogeneity, len(going), rng)
        factor_totals = factor_total + np.cumsum(new_factors, axis=1)
        among_newcomers = newcomers * (newcomers - 1) / 2
        new_pairs = new_factors * (factor_totals - new_factors) + among_newcomers
        new_errors = rng.poisson(rate * comparisons * np.maximum(new_pairs, 0))
        error_totals = error_total + np.cumsum(new_errors, axis=1)

        outcomes = _verdicts(error_totals / comparisons, people, design)
        first_end = (outcomes != CONTINUE).argmax(axis=1)
        verdict[going] = outcomes[np.arange(len(going)), first_end]
        goes_on = verdict[going] == CONTINUE
        subjects[going[~goes_on]] = people[first_end[~goes_on]]

        going = going[goes_on]
        factor_total = factor_totals[goes_on, -1:]
        error_total = error_totals[goes_on, -1:]
        if not len(going):
            break
    return RunResults(verdict, subjects * (subjects - 1), subjects, ended=verdict != CONTINUE)


def _looks() -> Iterator[tuple[IntArray, IntArray]]:
    """Batches of looks: the people by each, and how many of them are new."""
    sizes = [0]
    while sizes[-1] < MAX_CREW:
        sizes = sizes[-1:]
        for _ in range(LOOKS_PER_BATCH):
            sizes.append(min(max(sizes[-1] + 1, int(sizes[-1] * CREW_GROWTH)), MAX_CREW))
        yield np.array(sizes[1:]), np.diff(sizes)


def _factor_sums(
    newcomers: IntArray, heterogeneity: float, runs: int, rng: np.random.Generator
) -> FloatArray:
    """Over (runs, looks): the sum of the newcomers' factors."""
    shape = (runs, len(newcomers))
    if heterogeneity <= 0:
        return np.broadcast_to(newcomers.astype(float), shape)
    return rng.gamma(newcomers / heterogeneity, heterogeneity, shape)


def _verdicts(errors: FloatArray, people: IntArray, design: Design) -> IntArray:
    """The verdict at each look, from the false matches among unordered pairs."""
    crew = np.maximum(people, 2).astype(float)  # one person has no pair, and no verdict
    rate = np.minimum(errors / (crew * (crew - 1) / 2), 1)
    worth = effective_size.trials_for_people(crew, design)
    trials = effective_size.EffectiveTrials(for_passing=worth, for_failing=worth)
    path = robust.trajectory_of_trials(trials, rate, rate, crew, design)
    passes = (path.evidence >= path.pass_boundary_in_force) & (people > 1)
    return np.select([passes, path.evidence <= path.fail_boundary], [PASS, FAIL], CONTINUE)
