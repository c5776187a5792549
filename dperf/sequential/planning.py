"""`plan`: how many people to recruit.

The command line calls `make_plan`, and must start quickly. So nothing here may load Dask, and
xarray loads only when a Dataset is asked for.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from dperf._validation import choice, one_or_many, whole_number
from dperf.errors import DperfError
from dperf.measure.assumptions import GUARDED_SHARE
from dperf.messages import Note
from dperf.messages import sequential as messages
from dperf.results import Record, make_result
from dperf.sequential import text
from dperf.sequential.crews import simulate_crews
from dperf.sequential.design import (
    Design,
    FmrAssumption,
    Spending,
    fixed_size,
    people_for_pairs,
    zero_error_size,
)
from dperf.sequential.methods.effective_size import people_for_trials
from dperf.sequential.methods.inversion import with_limit
from dperf.sequential.options import checked_design
from dperf.sequential.populations import BetaBinomial
from dperf.sequential.registry import TESTS
from dperf.sequential.runs import (
    PAIR_QUANTILE_FIELDS,
    SUBJECT_QUANTILE_FIELDS,
    RunResults,
    require_feasible,
    simulate_model,
)
from dperf.sequential.stopping import PASS
from dperf.sequential.units import ErrorKind

if TYPE_CHECKING:
    import xarray as xr

# Besides the limit and the acceptable rates, these multiples of the limit are simulated.
TRUE_RATE_MULTIPLES = (0, 0.25, 0.5, 0.625, 0.75, 0.875, 1.25)
MAX_ACCEPTABLE_RATES = 12
MAX_RUNS = 100_000

# Rare errors make long runs, whose length goes as 1 / rate. Those are simulated at a higher rate,
# and their sizes scaled back. The sizes here are those of the fixed test, in independent trials.
QUICK_TRIALS = 600
MAX_TRIALS = 50_000
MAX_SCALED_LIMIT = 0.05  # above this, a run's length no longer goes as 1 / rate

FIXED_FIELDS = ("fixed_size", "fixed_subjects", "zero_error_size", "zero_error_subjects")
SIMULATED_FIELDS = ("pass_rate", *SUBJECT_QUANTILE_FIELDS, *PAIR_QUANTILE_FIELDS)


@dataclass(frozen=True)
class Plan:
    """A plan as flat records.

    Attributes:
        fixed: The FIXED_FIELDS, for each `acceptable` rate.
        sequential: The SIMULATED_FIELDS, for each `acceptable`, `test` and `true_rate`, with the
            last of these changing fastest.
        settings: The options that bear on the plan.
        notes: What its reader should know.
    """

    fixed: list[Record]
    sequential: list[Record]
    settings: dict[str, Any]
    notes: list[Note]

    def as_dataset(self) -> "xr.Dataset":
        """The plan as a result, with an `acceptable` dimension even for one rate."""
        coords = {
            dim: list(dict.fromkeys(row[dim] for row in self.sequential))
            for dim in ("acceptable", "test", "true_rate")
        }
        shape = [len(labels) for labels in coords.values()]
        fields = {name: np.array([row[name] for row in self.fixed]) for name in FIXED_FIELDS}
        for name in SIMULATED_FIELDS:
            fields[name] = np.reshape([float(row[name]) for row in self.sequential], shape)
        return make_result(
            "sequential-plan", fields, coords, settings=self.settings, notes=self.notes
        )


def plan(
    *,
    limit: float,
    acceptable: float | Iterable[float],
    alpha: float = 0.05,
    beta: float = 0.10,
    attempts: int = 1,
    correlation: float = 0.0,
    error: ErrorKind = "fnmr",
    assumption: FmrAssumption = "typical",
    guard: float = GUARDED_SHARE,
    spending: Spending = "obrien-fleming",
    looks: int | Iterable[float] = 5,
    runs: int = 1000,
    seed: int = 0,
) -> "xr.Dataset":
    """Find how many people a fixed test needs, and simulate how many the sequential tests need.

    Args:
        limit: The error rate at which a device must not pass.
        acceptable: The lower rate at which a device should pass, or several to compare.
        alpha: The risk of passing a device at the limit.
        beta: The risk of failing an acceptable device.
        attempts: The attempts of each person (FNMR) or ordered pair (FMR).
        correlation: The correlation between two of those attempts: `rho` of `correlations`.
        error: Which rate will be tested. For "fmr", everyone is compared with everyone.
        assumption: For FMR, how unevenly false matches fall on people: see `decide`.
        guard: For FMR, the share of people in the rarest group to wait for: see `decide`.
        spending: How "lan-demets" spreads its risks over its looks.
        looks: When "lan-demets" looks: a number of equal steps, or fractions of its full size.
        runs: How many times to simulate each test at each true rate.
        seed: The same seed gives the same result.

    Returns:
        `fixed_size` (comparison pairs) and `fixed_subjects` (people) for a test of fixed size.
        `zero_error_size` and `zero_error_subjects` are those of a test that allows no error. Over
        (test, true_rate) come `pass_rate`, and quantiles of the people (`subjects_50`,
        `subjects_75`, `subjects_97_5`) and of the pairs (`stop_50` and so on). A list of
        `acceptable` rates adds that dimension to every field.

    Raises:
        DperfError: If an option is out of range.

    Example:
        >>> import dperf
        >>> plan = dperf.sequential.plan(
        ...     limit=0.05, acceptable=0.025, attempts=10, correlation=0.0222, runs=50
        ... )
        >>> int(plan.fixed_subjects)
        60
        >>> int(plan.subjects_50.sel(test="robust", true_rate=0))
        63
    """
    result = make_plan(
        limit=limit,
        acceptable=acceptable,
        alpha=alpha,
        beta=beta,
        attempts=attempts,
        correlation=correlation,
        error=error,
        assumption=assumption,
        guard=guard,
        spending=spending,
        looks=looks,
        runs=runs,
        seed=seed,
    ).as_dataset()
    return result if isinstance(acceptable, Iterable) else result.squeeze("acceptable")


def make_plan(
    *,
    limit: float,
    acceptable: float | Iterable[float],
    alpha: float,
    beta: float,
    attempts: int,
    correlation: float,
    error: str,
    assumption: str,
    guard: float = GUARDED_SHARE,
    spending: str,
    looks: int | Iterable[float] = 5,
    runs: int,
    seed: int,
) -> Plan:
    """`plan` as flat records, without loading xarray."""
    designs = [
        checked_design(
            limit=limit,
            acceptable=rate,
            alpha=alpha,
            beta=beta,
            assumption=assumption,
            guard=guard,
            spending=spending,
            looks=looks,
        )
        for rate in one_or_many(acceptable)
    ]
    designs = list(dict.fromkeys(designs))
    if not 0 < len(designs) <= MAX_ACCEPTABLE_RATES:
        raise DperfError(
            messages.COUNT_OF_ACCEPTABLE_RATES(most=MAX_ACCEPTABLE_RATES, count=len(designs))
        )
    common = designs[0]  # they differ only in the acceptable rate
    kind: ErrorKind = choice(error, "error", get_args(ErrorKind))
    model = BetaBinomial(common.limit, correlation, attempts)
    runs = whole_number(runs, "runs", least=1, most=MAX_RUNS)
    seed = whole_number(seed, "seed", least=0)

    tests = [name for name, test in TESTS.items() if test.accepts(common.assumption)]
    true_rates = _true_rates(designs)
    units_per_run = sum(_simulated_units(design, model) for design in designs)
    require_feasible(runs, units_per_run * len(tests) * len(true_rates))
    sequential = [
        {"acceptable": design.acceptable, "test": test, "true_rate": rate}
        | _simulated_sizes(replace(design, test=test), replace(model, rate=rate), kind, runs, seed)
        for design in designs
        for test in tests
        for rate in true_rates
    ]

    settings = {
        "error": kind,
        "limit": common.limit,
        "alpha": common.alpha,
        "beta": common.beta,
        "assumption": common.assumption,
        "guard": common.guard,
        "spending": common.spending,
        "looks": common.looks,
        "attempts": model.attempts,
        "correlation": correlation,
        "runs": runs,
        "seed": seed,
    }
    if kind == "fnmr":
        del settings["assumption"]
        del settings["guard"]
    fixed = [_fixed_sizes(design, model, kind) for design in designs]
    notes = _notes(designs, kind, model.attempts)
    if any(_was_cut_off(row) for row in sequential):
        notes.append(messages.PLANNED_RUNS_CUT_OFF())
    return Plan(fixed, sequential, settings, notes)


def _true_rates(designs: list[Design]) -> list[float]:
    limit = designs[0].limit
    # Rounded, so that a caller can select 0.075 and not 0.07500000000000001.
    multiples = {float(f"{min(multiple * limit, 1):.12g}") for multiple in TRUE_RATE_MULTIPLES}
    return sorted(multiples | {limit} | {design.acceptable for design in designs})


def _fixed_sizes(design: Design, model: BetaBinomial, error: ErrorKind) -> Record:
    def people(units: int) -> int:
        return units if error == "fnmr" else people_for_pairs(units)

    size = fixed_size(design, model.attempts, model.correlation)
    size_without_errors = zero_error_size(design, model.attempts, model.correlation)
    return {
        "acceptable": design.acceptable,
        "fixed_size": size,
        "fixed_subjects": people(size),
        "zero_error_size": size_without_errors,
        "zero_error_subjects": people(size_without_errors),
    }


def _rate_scale(design: Design, attempts: int) -> float | None:
    """By what factor to raise the rates so that runs are short; None if they cannot be."""
    trials = fixed_size(design, attempts=1, correlation=0)
    # Several attempts a unit shorten the runs too.
    if trials <= QUICK_TRIALS * min(attempts, 5):
        return 1
    scale = max(1, min(trials / QUICK_TRIALS, MAX_SCALED_LIMIT / design.limit))
    return scale if trials / scale <= MAX_TRIALS else None


def _simulated_units(design: Design, model: BetaBinomial) -> int:
    """About how long one run is."""
    scale = _rate_scale(design, model.attempts)
    if scale is None:
        return 0
    return fixed_size(with_limit(design, design.limit * scale), model.attempts, model.correlation)


def _simulated_sizes(
    design: Design, model: BetaBinomial, error: ErrorKind, runs: int, seed: int
) -> Record:
    """The SIMULATED_FIELDS of one test at one true rate."""
    results = planned_runs(design, model, error, runs, (seed,))
    if results is None:
        return dict.fromkeys(SIMULATED_FIELDS, math.nan)
    sizes = [*results.quantiles(results.subjects), *results.quantiles(results.units)]
    quantiles = zip([*SUBJECT_QUANTILE_FIELDS, *PAIR_QUANTILE_FIELDS], sizes, strict=True)
    return {
        "pass_rate": float(np.mean(results.verdict == PASS)),
        **{name: math.nan if math.isnan(size) else int(size) for name, size in quantiles},
    }


def planned_runs(
    design: Design,
    model: BetaBinomial,
    error: ErrorKind,
    runs: int,
    seed: tuple[int, ...],
    comparisons: int = 1,
) -> RunResults | None:
    """Runs of a test on a model; None if they would be too long. For FMR, everyone meets everyone.

    `comparisons` is that of `simulate_crews`.
    """
    if TESTS[design.test].is_guarded(design, error):
        return simulate_crews(design, model.rate, runs, seed, comparisons)

    # The other runs are on independent units. For FMR, their sizes are then turned into people.
    scale = _rate_scale(design, model.attempts)
    if scale is None:
        return None
    discounts_pairs = error == "fmr" and TESTS[design.test].allows_for_shared_people
    uses_effective_size = discounts_pairs and design.assumption != "none"
    if uses_effective_size:
        model = BetaBinomial(model.rate)  # a pair is one trial, however often it is tried

    scaled_model = replace(model, rate=min(model.rate * scale, 1))
    results = simulate_model(scaled_model, with_limit(design, design.limit * scale), runs, seed)
    units = np.ceil(results.units * scale)

    if discounts_pairs:
        people = people_for_trials(units, design)
    elif error == "fmr":
        people = np.array([people_for_pairs(count) for count in units])
    else:
        people = units
    pairs = people * (people - 1) if uses_effective_size else units
    return results._replace(units=pairs, subjects=people)


def _was_cut_off(sizes: Record) -> bool:
    pass_rate = float(sizes["pass_rate"])
    return not math.isnan(pass_rate) and math.isnan(sizes[SUBJECT_QUANTILE_FIELDS[-1]])


def _notes(designs: list[Design], error: ErrorKind, attempts: int) -> list[Note]:
    notes = []
    if error == "fmr":
        notes.append(messages.PLAN_TAKES_PAIRS_AS_INDEPENDENT())
        notes.append(messages.PLANNED_ASSUMPTION(assumption=text.assumption(designs[0], error)))
    scales = [_rate_scale(design, attempts) for design in designs]
    if any(scale is not None and scale > 1 for scale in scales):
        notes.append(messages.RATES_SCALED())
    if None in scales:
        notes.append(messages.TOO_NEAR_TO_SIMULATE())
    return notes
