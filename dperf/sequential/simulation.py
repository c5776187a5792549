"""How a test would fare on a known population."""

import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from dperf._validation import choice, whole_number
from dperf.cluster import compute, constant, task
from dperf.errors import DperfError
from dperf.results import make_result
from dperf.sequential import protocols
from dperf.sequential.correlation import fit_correlation
from dperf.sequential.design import ERRORS, Design, fixed_size
from dperf.sequential.log import kinds, refuse_parted_retries, under_protocol
from dperf.sequential.populations import BetaBinomial, Crowd, Pool
from dperf.sequential.runs import MAX_UNITS, QUANTILES, Runs, run_block
from dperf.sequential.sources import LogSource, as_log
from dperf.sequential.stopping import CONTINUE, FAIL, PASS, VERDICTS
from dperf.sequential.text import FIRST_VISITS, assumption, left_out
from dperf.sequential.units import UNORDERED, Units

MAX_RUNS = 10_000_000
TASK_UNITS = 2**19
CROWD_TASK_RUNS = 25


class Truth(NamedTuple):
    true_rate: float
    correlation: float
    attempts: float


def simulate(
    population: Any,
    *,
    limit: float,
    acceptable: float,
    alpha: float = 0.05,
    beta: float = 0.10,
    runs: int = 1000,
    test: str = "robust",
    seed: int = 0,
    error: str | None = None,
    threshold: float | None = None,
    true_rate: float | None = None,
    replace: bool = True,
    draw: str = "people",
    max_subjects: int | None = None,
    protocol: str = "unknown",
    assumption: str = "typical",
    spending: str = "obrien-fleming",
    looks: int | Iterable[float] = 5,
) -> xr.Dataset:
    """Run a test many times on draws from a `BetaBinomial`, a log or scores.

    Scores need `error`, and `threshold` or the `true_rate` that the nearest threshold should give.
    For FMR, `draw="people"` brings each person's pairs with them; `draw="pairs"` takes pairs one
    by one as if they shared nobody. The other options are those of `decide`.

    `stop(run)` counts comparison pairs and `subjects(run)` people. `saving` is the share of
    `fixed_size` that the median run did not need.
    """
    design = Design.checked(
        limit=limit,
        acceptable=acceptable,
        alpha=alpha,
        beta=beta,
        test=test,
        protocol=protocol,
        assumption=assumption,
        spending=spending,
        looks=looks,
        max_subjects=max_subjects,
    )
    runs = whole_number(runs, "runs", least=1, most=MAX_RUNS)
    seed, draw = whole_number(seed, "seed", least=0), choice(draw, "draw", ["people", "pairs"])
    drawn: Pool | Crowd
    unused = ""
    if isinstance(population, BetaBinomial):
        if threshold is not None or true_rate is not None or not replace:
            raise DperfError(
                "A BetaBinomial has its own rate and no end, so it takes no threshold, true_rate "
                "or replace=False."
            )
        if design.protocol not in ("unknown", "planned"):
            raise DperfError("A BetaBinomial makes no retries. Leave out protocol, or give a log.")
        error = choice(error or "fnmr", "error", ERRORS)
        drawn = population.pool(people_each=1 if error == "fnmr" else 2)
        truth = Truth(population.rate, population.correlation, population.attempts)
    else:
        source = as_log(population, error=error, threshold=threshold, true_rate=true_rate)
        error, threshold = source.log.error, source.threshold
        if threshold is not None and design.protocol == "unknown":
            design = dataclasses.replace(design, protocol="planned")
        drawn, truth, unused = _from_log(source, design, draw, replace)

    size = fixed_size(design, truth.attempts, truth.correlation)
    if size > MAX_UNITS // 4 and replace and not design.max_subjects:
        raise DperfError(
            f"Each run would need about {size:,} comparison pairs, and a simulation follows up to "
            f"{MAX_UNITS // 4:,}. Use plan, or a lower acceptable rate."
        )
    ended = _run(drawn, design, runs, min(max(size, 16), 2**14), seed)
    shares = np.bincount(ended.verdict, minlength=3) / runs
    fields: dict[str, Any] = {
        "pass_rate": shares[PASS],
        "fail_rate": shares[FAIL],
        "undecided_rate": shares[CONTINUE],
    }
    for name, sizes in (("stop", ended.pairs), ("subjects", ended.subjects)):
        fields |= zip((f"{name}_{q}" for q in QUANTILES), ended.quantiles(sizes), strict=True)
    fields |= {"fixed_size": size, "saving": 1 - fields["stop_50"] / size, **truth._asdict()}
    fields |= {} if threshold is None else {"threshold": threshold}
    fields |= {
        "verdict": ("run", np.array(VERDICTS)[ended.verdict]),
        "stop": ("run", ended.pairs),
        "subjects": ("run", ended.subjects),
    }
    settings = design.settings(error) | {"runs": runs, "seed": seed, "replace": bool(replace)}
    settings["draw"] = (
        ("people" if isinstance(drawn, Crowd) else "pairs") if error == "fmr" else None
    )
    notes = _notes(drawn, design, error, cut_off=not ended.ended.all())
    notes += [FIRST_VISITS.format(unused)] if unused else []
    return make_result(
        "sequential-simulate", fields, {"run": np.arange(runs)}, settings=settings, notes=notes
    )


def _from_log(
    source: LogSource, design: Design, draw: str, replace: bool
) -> tuple[Pool | Crowd, Truth, str]:
    """The population, its truth, and any visits that are left out, in words."""
    log = source.log
    if not len(log):
        raise DperfError("The log is empty, so there is nobody to draw.")
    visits = under_protocol(log.visits(len(log), complete=True), design.protocol, log.place)
    whole_scores = source.threshold is not None and design.protocol == "planned"
    uses_returns = design.test == "beta-binomial" or whole_scores
    refuse_parted_retries(visits, design.protocol, log.place)
    unused = "" if uses_returns else left_out(visits.later())
    visits = visits.totals() if uses_returns else visits.firsts()
    tallies, kind = kinds(visits.outcomes)
    counts = np.bincount(kind).astype(float)
    errors, attempts, first = visits.outcomes
    if (
        not uses_returns
        and protocols.describe(Units(tallies, kind[None], kind), design.protocol)
        == "first attempts"
    ):
        truth = Truth(float(np.where(first == UNORDERED, errors > 0, first).mean()), 0.0, 1.0)
    else:
        correlation = np.nan_to_num(fit_correlation(errors, attempts)[1])
        truth = Truth(float(np.mean(errors / attempts)), float(correlation), float(attempts.mean()))
    if visits.pairs and draw == "people":
        return Crowd.of(tallies, kind, visits.pairs, replace=replace), truth, unused
    return Pool(tallies, counts, replace, 2 if visits.pairs else 1), truth, unused


def _run(population: Pool | Crowd, design: Design, runs: int, guess: int, seed: int) -> Runs:
    # Tasks and their seeds follow from the arguments alone, whatever runs them.
    each = CROWD_TASK_RUNS if isinstance(population, Crowd) else TASK_UNITS // guess
    shared = constant(population)
    tasks = [
        task(
            run_block,
            shared,
            design=design,
            runs=min(each, runs - start),
            guess=guess,
            seed=(seed, start),
        )
        for start in range(0, runs, each)
    ]
    return Runs(*np.hstack(compute(tasks, "Simulating")))


def _notes(drawn: Pool | Crowd, design: Design, error: str, *, cut_off: bool) -> list[str]:
    notes = []
    if isinstance(drawn, Crowd):
        notes.append(f"The test's assumption is {assumption(design, error)}")
    elif error == "fmr":
        notes.append(
            "Each pair is drawn as if it had two people of its own. A real test, where pairs share "
            "people, needs more pairs and has other risks."
        )
    if cut_off:
        end = f"reached {MAX_UNITS:,} pairs" if drawn.replace else "used everyone"
        notes.append(f"Undecided runs {end}. Quantiles that fall among them are missing.")
    return notes
