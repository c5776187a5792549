"""`simulate`: how a test would fare on a known population."""

import dataclasses
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

import numpy as np
import xarray as xr

from dperf._validation import choice, whole_number
from dperf.cluster import compute, constant, spread_task
from dperf.errors import DperfError
from dperf.measure.assumptions import GUARDED_SHARE
from dperf.messages import Note
from dperf.messages import sequential as messages
from dperf.results import make_result
from dperf.scan.engine import even_parts, task_count
from dperf.sequential import text
from dperf.sequential.correlation import fit_beta_binomial
from dperf.sequential.design import Design, FmrAssumption, Spending, fixed_size
from dperf.sequential.logs.sources import LogOrScores, LogSource, read_log
from dperf.sequential.logs.visits import completed_visits, refuse_separated_retries
from dperf.sequential.options import checked_design, recorded_settings
from dperf.sequential.populations import (
    BetaBinomial,
    ComparedPeople,
    DrawnPopulation,
    IndependentUnits,
)
from dperf.sequential.protocols import AttemptProtocol, AttemptsTested, attempts_tested
from dperf.sequential.registry import TESTS, TestName
from dperf.sequential.runs import (
    MAX_UNITS,
    PAIR_QUANTILE_FIELDS,
    SUBJECT_QUANTILE_FIELDS,
    RunResults,
    first_draw,
    require_feasible,
    simulate_people,
    simulate_runs,
)
from dperf.sequential.stopping import CONTINUE, FAIL, PASS, VERDICTS
from dperf.sequential.units import ORDER_UNKNOWN, ErrorKind, Outcomes

Draw = Literal["people", "pairs"]

MAX_RUNS = 10_000_000
MAX_FIXED_SIZE = MAX_UNITS // 4  # some runs take several times the fixed size
UNITS_PER_TASK = 2**19


def simulate(
    population: "BetaBinomial | LogOrScores",
    *,
    limit: float,
    acceptable: float,
    alpha: float = 0.05,
    beta: float = 0.10,
    runs: int = 1000,
    test: TestName = "robust",
    seed: int = 0,
    error: ErrorKind | None = None,
    threshold: float | None = None,
    true_rate: float | None = None,
    replace: bool = True,
    draw: Draw = "people",
    max_subjects: int | None = None,
    protocol: AttemptProtocol = "unknown",
    assumption: FmrAssumption = "typical",
    guard: float = GUARDED_SHARE,
    spending: Spending = "obrien-fleming",
    looks: int | Iterable[float] = 5,
) -> xr.Dataset:
    """Run a sequential test many times, on random draws from a population.

    Args:
        population: A `BetaBinomial` model, a log as `decide` takes it, or scores.
        limit: The error rate at which a device must not pass.
        acceptable: The lower rate at which a device should pass.
        alpha: The risk of passing a device at the limit.
        beta: The risk of failing an acceptable device.
        runs: How many tests to simulate.
        test: Which test to run: see `decide`.
        seed: The same seed gives the same result on any workers.
        error: Which rate to test. Scores need it, a log's columns show it, and a model's default
            is "fnmr".
        threshold: The device's threshold, which turns scores into decisions.
        true_rate: For scores, in place of `threshold`: use the threshold that comes nearest to
            this error rate.
        replace: Whether someone may be drawn again. If not, a run that uses everyone is undecided.
        draw: For FMR, "people" brings each person's pairs with them. "pairs" takes pairs one by
            one as if they shared nobody, which hides the risk that sharing brings.
        max_subjects: A device that has not passed by this many people fails.
        protocol: Why the number of attempts differs: see `decide`.
        assumption: For FMR, how unevenly false matches fall on people: see `decide`.
        guard: For FMR, the share of people in the rarest group to wait for: see `decide`.
        spending: How "lan-demets" spreads its risks over its looks.
        looks: When "lan-demets" looks: a number of equal steps, or fractions of its full size.

    Returns:
        `pass_rate`, `fail_rate` and `undecided_rate`. Over `run` come `verdict`, `stop` (the
        comparison pairs used) and `subjects`; their quantiles are named as in `plan`. The
        population is described by `true_rate`, `correlation` and `attempts`. `saving` is the share
        of `fixed_size` that the median run did not need.

    Raises:
        DperfError: If an option is out of range or does not suit the population, the log cannot be
            read, or the runs would be too long.

    Example:
        >>> import dperf
        >>> flawless = dperf.sequential.BetaBinomial(rate=0, attempts=10)
        >>> runs = dperf.sequential.simulate(flawless, limit=0.05, acceptable=0.025, runs=100)
        >>> float(runs.pass_rate), int(runs.subjects_50)
        (1.0, 63)
    """
    design = checked_design(
        limit=limit,
        acceptable=acceptable,
        alpha=alpha,
        beta=beta,
        test=test,
        protocol=protocol,
        assumption=assumption,
        guard=guard,
        spending=spending,
        looks=looks,
        max_subjects=max_subjects,
    )
    runs = whole_number(runs, "runs", least=1, most=MAX_RUNS)
    seed = whole_number(seed, "seed", least=0)
    draw = choice(draw, "draw", get_args(Draw))

    if isinstance(population, BetaBinomial):
        if threshold is not None or true_rate is not None or not replace:
            raise DperfError(messages.MODEL_TAKES_NO_THRESHOLD())
        scenario = _scenario_of_model(population, design, error)
    else:
        source = read_log(
            population,
            error=error,
            threshold=threshold,
            true_rate=true_rate,
            protocol=design.protocol,
        )
        if source.decisions.planned and design.protocol == "unknown":
            design = dataclasses.replace(design, protocol="planned")
        scenario = _scenario_of_log(source, design, draw, replace=replace)

    size = fixed_size(design, scenario.truth.attempts, scenario.truth.correlation)
    likely_units = min(size, _most_units(scenario.population, design))
    if likely_units > MAX_FIXED_SIZE and replace:
        raise DperfError(messages.RUNS_TOO_LONG(size=size, most=MAX_FIXED_SIZE))
    require_feasible(runs, likely_units)
    results = _run_as_tasks(scenario.population, design, runs, first_draw(size), seed)

    settings = recorded_settings(design, scenario.error)
    settings |= {"runs": runs, "seed": seed, "replace": bool(replace)}
    if scenario.error == "fmr":
        settings["draw"] = "people" if isinstance(scenario.population, ComparedPeople) else "pairs"
    if scenario.threshold is not None:
        settings |= _score_scale(population)
    return make_result(
        "sequential-simulate",
        _fields(results, scenario, size),
        {"run": np.arange(runs)},
        settings=settings,
        notes=_notes(results, scenario, design),
    )


def _score_scale(population: object) -> dict[str, str]:
    """What it takes to put the threshold in words, if the population is loaded scores."""
    import xarray as xr

    from dperf.scores.checks import precision_of

    if not isinstance(population, xr.Dataset):
        return {}
    polarity = population.attrs.get("polarity", "similarity")
    return {"polarity": polarity, "precision": precision_of(population)}


class _TrueValues(NamedTuple):
    """What a population is really like. These are fields of the result."""

    true_rate: float
    correlation: float
    attempts: float


class _Scenario(NamedTuple):
    """What a simulation draws from, and what is known of it."""

    population: DrawnPopulation
    truth: _TrueValues
    error: ErrorKind
    threshold: float | None = None
    left_out: Note | None = None  # the visits of a log that are never drawn
    log_notes: tuple[Note, ...] = ()


def _scenario_of_model(model: BetaBinomial, design: Design, error: ErrorKind | None) -> _Scenario:
    if design.protocol not in ("unknown", "planned"):
        raise DperfError(messages.MODEL_MAKES_NO_RETRIES())
    kind: ErrorKind = choice(error or "fnmr", "error", get_args(ErrorKind))
    population = IndependentUnits.from_model(model, people_per_unit=1 if kind == "fnmr" else 2)
    return _Scenario(population, _TrueValues(model.rate, model.correlation, model.attempts), kind)


def _scenario_of_log(source: LogSource, design: Design, draw: Draw, *, replace: bool) -> _Scenario:
    log = source.log
    if not len(log):
        raise DperfError(messages.EMPTY_LOG_HAS_NOBODY())
    visits = completed_visits(log, design.protocol, len(log), complete=True)
    refuse_separated_retries(visits, design.protocol, log)

    if TESTS[design.test].pools_all_attempts:
        left_out = None
        visits = visits.totals()
        truth = _truth_of_all_attempts(visits.outcomes)
    else:
        left_out = text.left_out(visits.return_visits())
        visits = visits.first_visits()
        if attempts_tested(visits.outcomes, design.protocol) is AttemptsTested.FIRST:
            truth = _truth_of_first_attempts(visits.outcomes)
        else:
            truth = _truth_of_all_attempts(visits.outcomes)

    outcomes, index = visits.outcomes.distinct()
    population: DrawnPopulation
    if visits.pairs is not None and draw == "people":
        population = ComparedPeople.from_pairs(outcomes, index, visits.pairs, replace=replace)
    else:
        frequencies = np.bincount(index).astype(float)
        people_per_unit = 1 if visits.pairs is None else 2
        population = IndependentUnits(outcomes, frequencies, replace, people_per_unit)
    return _Scenario(population, truth, log.error, source.threshold, left_out, log.notes)


def _truth_of_all_attempts(outcomes: Outcomes) -> _TrueValues:
    fit = fit_beta_binomial(outcomes.errors, outcomes.attempts)
    return _TrueValues(
        true_rate=float(np.mean(outcomes.errors / outcomes.attempts)),
        correlation=float(np.nan_to_num(fit.correlation)),
        attempts=float(outcomes.attempts.mean()),
    )


def _truth_of_first_attempts(outcomes: Outcomes) -> _TrueValues:
    # Counts without an order are retries here, so any error was at the first attempt.
    order_unknown = outcomes.first_error == ORDER_UNKNOWN
    first_error = np.where(order_unknown, outcomes.errors > 0, outcomes.first_error)
    return _TrueValues(true_rate=float(first_error.mean()), correlation=0.0, attempts=1.0)


def _most_units(population: DrawnPopulation, design: Design) -> int:
    """The most units that one run can take."""
    most = MAX_UNITS
    if isinstance(population, ComparedPeople):
        available = population.table.nnz
        if design.max_subjects:
            most = min(most, design.max_subjects**2)
    else:
        available = int(population.weights.sum())
        if design.max_subjects:
            most = min(most, design.max_subjects)
    return most if population.replace else min(most, available)


def _run_as_tasks(
    population: DrawnPopulation, design: Design, runs: int, likely_units: int, seed: int
) -> RunResults:
    shared_population = constant(population)
    options = {"design": design, "likely_units": likely_units}
    runs_per_task = UNITS_PER_TASK // likely_units
    if isinstance(population, ComparedPeople):
        # Each run has its own seed, so the tasks may suit the workers.
        parts = even_parts(runs, task_count(runs, max_per_task=runs_per_task))
        tasks = [
            spread_task(
                simulate_people, shared_population, runs=range(runs)[part], seed=seed, **options
            )
            for part in parts
        ]
    else:
        # A task's runs are drawn together, so the tasks must follow from the arguments alone.
        tasks = [
            spread_task(
                simulate_runs,
                shared_population,
                runs=min(runs_per_task, runs - first_run),
                seed=(seed, first_run),
                **options,
            )
            for first_run in range(0, runs, runs_per_task)
        ]
    return RunResults.joined(compute(tasks, "Simulating"))


def _fields(results: RunResults, scenario: _Scenario, size: int) -> dict[str, object]:
    verdict_rates = np.bincount(results.verdict, minlength=len(VERDICTS)) / len(results.verdict)
    pairs = dict(zip(PAIR_QUANTILE_FIELDS, results.quantiles(results.units), strict=True))
    people = dict(zip(SUBJECT_QUANTILE_FIELDS, results.quantiles(results.subjects), strict=True))
    fields: dict[str, object] = {
        "pass_rate": verdict_rates[PASS],
        "fail_rate": verdict_rates[FAIL],
        "undecided_rate": verdict_rates[CONTINUE],
        **pairs,
        **people,
        "fixed_size": size,
        "saving": 1 - pairs["stop_50"] / size,
        **scenario.truth._asdict(),
    }
    if scenario.threshold is not None:
        fields["threshold"] = scenario.threshold
    fields["verdict"] = np.array(VERDICTS)[results.verdict]
    fields["stop"] = results.units
    fields["subjects"] = results.subjects
    return fields


def _notes(results: RunResults, scenario: _Scenario, design: Design) -> list[Note]:
    notes = list(scenario.log_notes)
    if isinstance(scenario.population, ComparedPeople):
        assumption = text.assumption(design, scenario.error)
        notes.append(messages.SIMULATED_ASSUMPTION(assumption=assumption))
        notes.extend(text.guard_notes(design, scenario.error))
    elif scenario.error == "fmr":
        notes.append(messages.PAIRS_DRAWN_INDEPENDENTLY())
    if not results.ended.all():
        if scenario.population.replace:
            notes.append(messages.RUNS_CUT_OFF(most=MAX_UNITS))
        else:
            notes.append(messages.RUNS_USED_EVERYONE())
    if scenario.left_out is not None:
        notes.append(messages.FIRST_VISITS_ONLY(left_out=scenario.left_out))
    return notes
