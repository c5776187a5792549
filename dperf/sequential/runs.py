"""Many runs of a test on one population. Each run draws ever more units until it stops."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import sequential as messages
from dperf.sequential.design import Design, fixed_size
from dperf.sequential.populations import (
    BetaBinomial,
    ComparedPeople,
    IndependentUnits,
)
from dperf.sequential.stopping import CONTINUE, run_test
from dperf.sequential.units import Units

MAX_UNITS = 2**22  # a run is cut off, undecided, after this many
MAX_TOTAL_UNITS = 5 * 10**9  # over all runs, if each took the fixed size
MIN_FIRST_DRAW = 16  # units
MAX_FIRST_DRAW = 2**14
BATCH_UNITS = 2**17  # over the runs that are tested together
PEOPLE_GROWTH = 1.7  # from one try to the next, which about triples the pairs

QUANTILES = (0.5, 0.75, 0.975)
# The result fields that hold those quantiles.
PAIR_QUANTILE_FIELDS = ("stop_50", "stop_75", "stop_97_5")
SUBJECT_QUANTILE_FIELDS = ("subjects_50", "subjects_75", "subjects_97_5")


class RunResults(NamedTuple):
    """How each simulated run ended."""

    verdict: IntArray  # an index into VERDICTS
    units: AnyArray  # whole numbers, which may be too large for integers
    subjects: AnyArray
    ended: BoolArray  # false if the run was cut off

    @classmethod
    def joined(cls, parts: Iterable["RunResults"]) -> "RunResults":
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    def overwrite(self, which: BoolArray, results: "RunResults") -> None:
        """Put `results` in place of some of the runs."""
        for field, values in zip(self, results, strict=True):
            field[which] = values

    def quantiles(self, sizes: AnyArray) -> FloatArray:
        """The QUANTILES of `sizes`, or NaN where too many runs were cut off to say."""
        censored = np.where(self.ended, sizes, np.inf)
        quantiles = np.quantile(censored, QUANTILES, method="inverted_cdf")
        return np.where(np.isfinite(quantiles), quantiles, np.nan)


def require_feasible(runs: int, units_per_run: int) -> None:
    """Refuse at once a simulation that would take hours."""
    if runs * units_per_run > MAX_TOTAL_UNITS:
        raise DperfError(
            messages.TOO_MUCH_TO_SIMULATE(
                units=runs * units_per_run,
                most=MAX_TOTAL_UNITS,
                runs=MAX_TOTAL_UNITS // units_per_run,
            )
        )


def simulate_runs(
    population: IndependentUnits,
    design: Design,
    runs: int,
    likely_units: int,
    seed: tuple[int, ...],
) -> RunResults:
    """Run a test `runs` times. `likely_units` sets the size of the first draw."""
    rng = np.random.default_rng(seed)
    nothing_drawn = np.empty((runs, 0), np.int64)
    return _run_on_units(population, design, nothing_drawn, likely_units, rng)


def simulate_people(
    population: ComparedPeople, design: Design, runs: range, likely_units: int, seed: int
) -> RunResults:
    """The runs with these numbers. Each one's draws follow from the seed and its number alone."""
    return RunResults.joined(
        _run_on_people(population, design, likely_units, np.random.default_rng((seed, run)))
        for run in runs
    )


def simulate_model(
    model: BetaBinomial, design: Design, runs: int, seed: tuple[int, ...]
) -> RunResults:
    """Run a test `runs` times on independent units from a model."""
    size = fixed_size(design, model.attempts, model.correlation)
    population = IndependentUnits.from_model(model)
    return simulate_runs(population, design, runs, first_draw(size), seed)


def first_draw(size: int) -> int:
    """How many units to draw at first, for a test whose fixed size is `size`."""
    return min(max(size, MIN_FIRST_DRAW), MAX_FIRST_DRAW)


def _run_on_units(
    population: IndependentUnits,
    design: Design,
    drawn: IntArray,
    length: int,
    rng: np.random.Generator,
) -> RunResults:
    """Extend each run's draws to `length` units and test them. Double that for those that go on."""
    max_length = MAX_UNITS
    if not population.replace:
        max_length = min(MAX_UNITS, int(population.weights.sum()))
    length = min(length, max_length)
    subjects = population.people_per_unit * np.arange(1, length + 1)
    batches = min(math.ceil(len(drawn) * length / BATCH_UNITS), len(drawn))

    parts = []
    for batch in np.array_split(drawn, batches):
        extended = population.draw_more(batch, length - batch.shape[1], rng)
        results = _test(Units(population.outcomes, extended, subjects), design)
        going_on = ~results.ended
        if length < max_length and going_on.any():
            longer = _run_on_units(population, design, extended[going_on], 2 * length, rng)
            results.overwrite(going_on, longer)
        parts.append(results)
    return RunResults.joined(parts)


def _run_on_people(
    population: ComparedPeople, design: Design, likely_units: int, rng: np.random.Generator
) -> RunResults:
    """One run: draw an order of arrival, and test ever more of it."""
    people = population.table.shape[0]
    share_compared = population.table.nnz / people**2
    if population.replace:
        max_people = min(math.ceil(math.sqrt(MAX_UNITS / share_compared)), MAX_UNITS)
        arrivals = rng.integers(people, size=max_people)
    else:
        arrivals = rng.permutation(people)

    arrived = 2 + math.ceil(math.sqrt(2 * likely_units / share_compared))
    while True:
        results = _test(population.units(arrivals[:arrived]), design)
        if arrived >= len(arrivals) or results.ended[0]:
            return results
        arrived = math.ceil(PEOPLE_GROWTH * arrived)


def _test(units: Units, design: Design) -> RunResults:
    if not units.outcome_index.size:  # no two of the people drawn were compared
        none = np.zeros(1, np.int64)
        return RunResults(np.array([CONTINUE]), units=none, subjects=none, ended=np.array([False]))
    stops, _ = run_test(units, design)
    subjects = np.append(0, units.subjects)[stops.units_used]
    return RunResults(stops.verdict, stops.units_used, subjects, stops.ended)
