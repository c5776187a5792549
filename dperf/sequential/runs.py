"""Many runs of a test on one population. Each draws ever more units until it stops."""

import math
from typing import NamedTuple

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.sequential.design import Design
from dperf.sequential.populations import Crowd, Pool
from dperf.sequential.stopping import run_test
from dperf.sequential.units import Units

MAX_UNITS = 2**22  # a run is undecided after this many
BATCH_UNITS = 2**17  # over the runs that are followed together
QUANTILES = {"50": 0.5, "75": 0.75, "97_5": 0.975}


class Runs(NamedTuple):
    verdict: IntArray  # an index into VERDICTS
    pairs: IntArray
    subjects: IntArray
    ended: IntArray  # 0 if the run was cut off

    def quantiles(self, sizes: IntArray) -> FloatArray:
        """The QUANTILES of `sizes`; NaN where too many runs were cut off to say."""
        ended = np.where(self.ended, sizes, np.inf)
        found = np.quantile(ended, list(QUANTILES.values()), method="inverted_cdf")
        return np.where(np.isfinite(found), found, np.nan)


def run_block(
    population: Pool | Crowd, design: Design, runs: int, guess: int, seed: tuple[int, ...]
) -> IntArray:
    """The fields of `Runs` as rows. `guess` is a likely number of units."""
    rng = np.random.default_rng(seed)
    if isinstance(population, Crowd):
        return np.hstack([_run_crowd(population, design, guess, rng) for _ in range(runs)])
    return _run_pool(population, design, np.empty((runs, 0), np.int64), guess, rng)


def _run_pool(
    pool: Pool, design: Design, drawn: IntArray, length: int, rng: np.random.Generator
) -> IntArray:
    most = MAX_UNITS if pool.replace else min(MAX_UNITS, int(pool.weights.sum()))
    length = min(length, most)
    batches = min(math.ceil(len(drawn) * length / BATCH_UNITS), len(drawn))
    results = []
    subjects = pool.people_each * np.arange(1, length + 1)
    for batch in np.array_split(drawn, batches):
        kind = pool.extend(batch, length - batch.shape[1], rng)
        result = _outcomes(Units(pool.tallies, kind, subjects), design)
        unfinished = Runs(*result).ended == 0
        if length < most and unfinished.any():
            result[:, unfinished] = _run_pool(pool, design, kind[unfinished], 2 * length, rng)
        results.append(result)
    return np.hstack(results)


def _run_crowd(crowd: Crowd, design: Design, guess: int, rng: np.random.Generator) -> IntArray:
    people = crowd.table.shape[0]
    density = crowd.table.nnz / people**2
    most = min(math.ceil(math.sqrt(MAX_UNITS / density)), MAX_UNITS) if crowd.replace else people
    order = rng.integers(people, size=most) if crowd.replace else rng.permutation(people)
    length = 2 + math.ceil(math.sqrt(2 * guess / density))
    while True:
        units = crowd.units(order[:length])
        result = _outcomes(units, design) if units.kind.size else np.zeros((4, 1), np.int64)
        if length >= most or Runs(*result).ended[0]:
            return result
        length = math.ceil(1.7 * length)


def _outcomes(units: Units, design: Design) -> IntArray:
    stops, _ = run_test(units, design)
    subjects = np.append(0, units.subjects)[stops.used]
    return np.stack([stops.verdict, stops.used, subjects, stops.ended])
