"""How many people to recruit. Nothing here imports xarray until a Dataset is asked for."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dperf._typing import FloatArray
from dperf._validation import choice, one_or_many, whole_number
from dperf.errors import DperfError
from dperf.results import Record, make_result
from dperf.sequential.design import ERRORS, TESTS, Design, everyone_with_everyone, fixed_size
from dperf.sequential.methods.effective_size import crossed_people
from dperf.sequential.populations import BetaBinomial
from dperf.sequential.runs import QUANTILES, Runs, run_block
from dperf.sequential.stopping import PASS
from dperf.sequential.text import assumption as assumption_sentence

if TYPE_CHECKING:
    import xarray as xr

RATE_GRID = (0, 0.25, 0.5, 0.625, 0.75, 0.875, 1, 1.25)  # times the limit
MAX_CHOICES = 12
MAX_RUNS = 100_000
# Rare errors make long runs, whose length goes as 1 / rate: those are simulated at a higher rate.
EASY_TRIALS, HIGHEST_SCALED_LIMIT, MAX_TRIALS = 600, 0.05, 50_000
FIELDS = ["pass_rate", *(f"{name}_{q}" for name in ("subjects", "stop") for q in QUANTILES)]


@dataclass(frozen=True)
class Plan:
    """A plan as flat records."""

    fixed: list[Record]  # one for each acceptable rate
    sequential: list[Record]  # one for each acceptable rate, test and true rate, in that order
    settings: dict[str, Any]
    notes: list[str]

    def as_dataset(self) -> "xr.Dataset":
        dims = ("acceptable", "test", "true_rate")
        coords = {dim: list(dict.fromkeys(row[dim] for row in self.sequential)) for dim in dims}
        shape = [len(labels) for labels in coords.values()]
        fields: dict[str, Any] = {
            name: (dims[0], [row[name] for row in self.fixed])
            for name in self.fixed[0]
            if name not in dims
        }
        for name in FIELDS:
            fields[name] = dims, np.reshape([float(row[name]) for row in self.sequential], shape)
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
    error: str = "fnmr",
    assumption: str = "typical",
    spending: str = "obrien-fleming",
    looks: int | Iterable[float] = 5,
    runs: int = 1000,
    seed: int = 0,
) -> "xr.Dataset":
    """The size of a fixed test, and the simulated sizes of the sequential ones.

    Each person (FNMR) or ordered pair (FMR) makes `attempts`, with `correlation` between them. For
    FMR, everyone is compared with everyone. `fixed_size` and `zero_error_size` count comparison
    pairs; `fixed_subjects` and `zero_error_subjects` count people. Over (test, true_rate) come
    `pass_rate`, and quantiles of the people (`subjects_50`, `subjects_75`, `subjects_97_5`) and of
    the pairs (`stop_50` and so on). A list of `acceptable` rates adds that dimension.
    """
    made = make_plan(
        limit=limit,
        acceptable=acceptable,
        alpha=alpha,
        beta=beta,
        attempts=attempts,
        correlation=correlation,
        error=error,
        assumption=assumption,
        spending=spending,
        looks=looks,
        runs=runs,
        seed=seed,
    )
    result = made.as_dataset()
    return result if isinstance(acceptable, Iterable) else result.squeeze("acceptable")


def make_plan(
    *,
    acceptable: float | Iterable[float],
    attempts: int,
    correlation: float,
    error: str,
    runs: int,
    seed: int,
    **options: Any,
) -> Plan:
    """`plan`, without xarray. `options` are those of a `Design`."""
    designs = list(
        dict.fromkeys(
            Design.checked(acceptable=rate, **options) for rate in one_or_many(acceptable)
        )
    )
    if not 0 < len(designs) <= MAX_CHOICES:
        raise DperfError(f"Give from 1 to {MAX_CHOICES} acceptable rates, not {len(designs)}.")
    first, error = designs[0], choice(error, "error", ERRORS)
    model = BetaBinomial(first.limit, correlation, attempts)
    runs = whole_number(runs, "runs", least=1, most=MAX_RUNS)
    seed = whole_number(seed, "seed", least=0)
    grid = {float(f"{min(step * first.limit, 1):.12g}") for step in RATE_GRID if step != 1}
    rates = sorted(grid | {first.limit, *(design.acceptable for design in designs)})
    tests = [test for test in TESTS if (test, first.assumption) != ("lan-demets", "none")]
    sequential = [
        {"acceptable": design.acceptable, "test": test, "true_rate": rate}
        | _simulated(replace(design, test=test), replace(model, rate=rate), error, runs, seed)
        for design in designs
        for test in tests
        for rate in rates
    ]
    settings = replace(first, test="lan-demets").settings(error)
    settings = {
        k: v
        for k, v in settings.items()
        if k not in ("acceptable", "test", "protocol", "max_subjects")
    }
    settings |= {"attempts": model.attempts, "correlation": correlation, "runs": runs, "seed": seed}
    fixed = [_fixed(design, model, error) for design in designs]
    return Plan(fixed, sequential, settings, _notes(designs, error, model.attempts))


def _fixed(design: Design, at_limit: BetaBinomial, error: str) -> Record:
    size = fixed_size(design, at_limit.attempts, at_limit.correlation)
    # The chance that one more attempt errs, after so many that did not.
    done, rho = np.arange(1, at_limit.attempts), at_limit.correlation
    slips = np.append(design.limit, design.limit * (1 - rho) / (1 - rho + done * rho))
    clean = math.ceil(math.log(design.alpha) / np.log1p(-slips).sum())
    people = everyone_with_everyone if error == "fmr" else int
    return {
        "acceptable": design.acceptable,
        "fixed_size": size,
        "fixed_subjects": people(size),
        "zero_error_size": clean,
        "zero_error_subjects": people(clean),
    }


def _scale(design: Design, attempts: int) -> float:
    """By how much to raise the rates, so that runs are short; NaN if that cannot be done."""
    trials = fixed_size(design, attempts=1, correlation=0)
    scale = max(1, min(trials / EASY_TRIALS, HIGHEST_SCALED_LIMIT / design.limit))
    scale = 1 if trials <= EASY_TRIALS * min(attempts, 5) else scale
    return scale if trials / scale <= MAX_TRIALS else math.nan


def _simulated(design: Design, model: BetaBinomial, error: str, runs: int, seed: int) -> Record:
    if math.isnan(scale := _scale(design, model.attempts)):
        return dict.fromkeys(FIELDS, math.nan)
    allows_for_sharing = error == "fmr" and design.test != "beta-binomial"
    if allows_for_sharing and design.assumption != "none":
        model = BetaBinomial(model.rate)  # a pair is one trial
    scaled = replace(design, limit=design.limit * scale, acceptable=design.acceptable * scale)
    guess = max(16, fixed_size(scaled, model.attempts, model.correlation))
    pool = replace(model, rate=model.rate * scale).pool()
    ended = Runs(*run_block(pool, scaled, runs, guess, (seed,)))
    pairs: FloatArray = np.ceil(ended.quantiles(ended.pairs) * scale)
    people = pairs
    if allows_for_sharing:
        people = crossed_people(pairs, design)
        pairs = pairs if design.assumption == "none" else people * (people - 1)
    elif error == "fmr":
        people = np.array([everyone_with_everyone(size) for size in pairs])
    sizes = [int(size) for size in (*people, *pairs)]
    return dict(zip(FIELDS, [float(np.mean(ended.verdict == PASS)), *sizes], strict=True))


def _notes(designs: list[Design], error: str, attempts: int) -> list[str]:
    notes, scales = [], np.array([_scale(design, attempts) for design in designs])
    if error == "fmr":
        notes += [
            "The fixed sizes and beta-binomial take pairs to be independent. Pairs that share a "
            "person are not, so their real risks are higher than planned.",
            f"The other tests' assumption is {assumption_sentence(designs[0], error)}",
        ]
    if (scales > 1).any():
        notes.append(
            "Errors this rare were simulated at a higher rate, and the sizes scaled to match."
        )
    if np.isnan(scales).any():
        notes.append(
            "An acceptable rate is too near the limit to simulate: it has fixed sizes only."
        )
    return notes
