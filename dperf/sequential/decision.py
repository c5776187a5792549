"""Pass, fail or go on: the verdict on a log."""

import html
import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dperf._typing import FloatArray, IntArray
from dperf._validation import probability
from dperf.sequential import protocols
from dperf.sequential import text as wording
from dperf.sequential.design import Design, everyone_with_everyone, fixed_size
from dperf.sequential.log import Log, Visits, kinds, refuse_parted_retries, under_protocol
from dperf.sequential.methods import betting
from dperf.sequential.methods.robust import binomial_evidence
from dperf.sequential.sources import as_log
from dperf.sequential.stopping import VERDICTS, Stops, run_test
from dperf.sequential.units import Course, Tallies, Units, people_seen
from dperf.version import __version__


def more_subjects(course: Course, subjects: IntArray, design: Design) -> int:
    """If the evidence keeps its pace; for a test with few looks, to the next look."""
    information = np.arange(1.0, len(subjects) + 1)
    information = information if course.information is None else course.information.ravel()
    if math.isfinite(course.full_information):
        sizes = np.array(design.looks) * course.full_information
        more = sizes[sizes > information.max()][0] - information[-1]
    else:
        bounds = float(course.fail_boundary), float(course.pass_boundary)
        more = _time_to_leave(course.evidence.ravel(), information[-1], *bounds, design)
    # Information grows as the number of people, or as its square while pairs hardly correlate.
    half = max(int(np.searchsorted(subjects, subjects[-1] // 2, side="right")) - 1, 0)
    power = 1.0
    if subjects[half] < subjects[-1]:
        power = math.log(information[-1] / information[half], subjects[-1] / subjects[half])
    growth = (1 + more / information[-1]) ** (1 / min(max(power, 1), 2))
    return max(1, math.ceil(subjects[-1] * (growth - 1)))


def _time_to_leave(
    evidence: FloatArray, information: float, low: float, high: float, design: Design
) -> float:
    """The mean time for a Brownian motion like the evidence so far to reach a boundary."""
    # A short log says little: add as many trials of an acceptable device as hold one error.
    imagined = 1 / design.acceptable
    right, typical, wrong = binomial_evidence(np.array([0, design.acceptable, 1]), design)
    steps, now = np.diff(evidence, prepend=0), float(evidence[-1])
    drift = (now + imagined * typical) / (information + imagined)
    variance = (steps @ steps + (wrong - right) ** 2) / (information + imagined)
    pull = min(max(2 * drift / variance, -10), 10)
    if abs(pull) < 1e-6:
        return float((high - now) * (now - low) / variance)
    passes = math.expm1(-pull * (now - low)) / math.expm1(-pull * (high - low))
    return float((low + passes * (high - low) - now) / drift)


FIRST_ROWS = 4096
TRACE_COLUMNS = [
    "row",
    "subjects",
    "comparison_pairs",
    "evidence",
    "pass_boundary",
    "fail_boundary",
]


@dataclass(frozen=True)
class Decision:
    """A verdict, and what had been seen when it was reached."""

    verdict: str  # "pass", "fail" or "continue"
    subjects: int
    comparison_pairs: int
    row: int  # of the log, from 1: the last that the test used
    errors: int
    attempts: int
    rate: float | None  # the mean over people or pairs; None before the first
    low: float | None  # an interval that stays valid after stopping: robust FNMR only
    high: float | None
    more_subjects: int  # a rough estimate; 0 once decided
    truncated: bool  # ended by its largest size, not by the evidence
    tested: str  # which attempts the rate is of
    assumption: str  # what the risks rest on, in a sentence
    trace: pd.DataFrame = field(repr=False, compare=False)  # one row a look: TRACE_COLUMNS
    settings: dict[str, Any] = field(repr=False)
    notes: tuple[str, ...] = field(compare=False)

    def __str__(self) -> str:
        return wording.in_words(self)

    def _repr_html_(self) -> str:
        text = "\n".join([str(self), *(f"Note: {note}" for note in self.notes)])
        return f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>'


def decide(
    log: Any,
    *,
    limit: float,
    acceptable: float,
    alpha: float = 0.05,
    beta: float = 0.10,
    test: str = "robust",
    error: str | None = None,
    threshold: float | None = None,
    complete: bool = False,
    max_subjects: int | None = None,
    protocol: str = "unknown",
    assumption: str = "typical",
    spending: str = "obrien-fleming",
    looks: int | Iterable[float] = 5,
    confidence: float | None = 0.95,
) -> Decision:
    """The verdict at the first crossing. A longer log never changes a pass or a fail.

    A device at `limit` passes with chance at most `alpha`; one at `acceptable` fails with chance at
    most `beta`. `log` is a DataFrame or a file in arrival order. It has `subject` (FNMR) or
    `probe_subject` and `reference_subject` (FMR), and either `errors` and `attempts` or, for one
    row an attempt, `error`. Scores in place of a log need `error` and `threshold`.

    complete: the last person or pair has made all their attempts.
    max_subjects: a device that has not passed by then fails.
    protocol: why attempts differ: "unknown", "planned", or retries to be tested on
        "first-attempts" or on "transactions".
    assumption: how unevenly false matches fall on people: "typical", "uneven" or "none".
    spending, looks: for "lan-demets". `looks` is a count, or shares of the full size.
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
    confidence = None if confidence is None else probability(confidence, "confidence")
    source = as_log(log, error=error, threshold=threshold, order_matters=True)
    if source.planned and design.protocol == "unknown":
        design = replace(design, protocol="planned")
    settings = design.settings(source.log.error) | {
        "threshold": source.threshold,
        "confidence": confidence,
        "dperf_version": __version__,
    }
    run = _test(source.log, design, complete=complete)
    if not complete and source.log.may_go_on_in_counts and not (run and run.stops.ended[0]):
        # Its last row is complete, and so is shown, but the next one could still revise a verdict.
        whole = _test(source.log, design, complete=True)
        run = run if whole is None or whole.stops.ended[0] else whole
    if run is None:
        return _before_any_look(source.log, design, settings)
    if not run.stops.used[0]:  # a maximum of one person leaves no pair
        unseen = _before_any_look(source.log, design, settings)
        return replace(unseen, verdict="fail", truncated=True, more_subjects=0)
    return _decision(run, source.log, design, settings)


class _Run(NamedTuple):
    seen: Visits  # with the returns that the test leaves out
    visits: Visits
    units: Units
    stops: Stops
    course: Course


def _test(log: Log, design: Design, *, complete: bool) -> _Run | None:
    """The test on as much of the log as it needs; None if no unit is complete."""
    for rows in _beginnings(log):
        whole = rows == len(log)
        seen = under_protocol(
            log.visits(rows, complete=complete and whole), design.protocol, log.place
        )
        visits = seen if design.test == "beta-binomial" else seen.firsts()
        if len(visits.unit):
            units = _units(visits)
            stops, course = run_test(units, design)
            if whole or stops.ended[0]:
                return _Run(seen, visits, units, stops, course)
    return None


def _decision(run: _Run, log: Log, design: Design, settings: dict[str, Any]) -> Decision:
    seen, visits, units, stops, course = run
    used, verdict = int(stops.used[0]), VERDICTS[stops.verdict[0]]
    ended, truncated = bool(stops.ended[0]), bool(stops.truncated[0])
    row, subjects = int(visits.last_row[used - 1]) + 1, int(units.subjects[used - 1])
    seen = seen.take(slice(int(np.searchsorted(seen.last_row, row if ended else len(log)))))
    refuse_parted_retries(seen, design.protocol, log.place)
    left_out = "" if design.test == "beta-binomial" else wording.left_out(seen.later())
    errors, attempts, _ = visits.take(slice(used)).totals().outcomes
    rate, low, high = float(np.mean(errors / attempts)), None, None
    so_far = replace(units, kind=units.kind[:, :used])
    trusting = (design.test, design.protocol) == ("beta-binomial", "unknown")
    protocol = "planned" if trusting else design.protocol
    readings, tested = protocols.read(so_far, protocol), protocols.describe(so_far, protocol)
    if tested == "first attempts":
        rate = float(readings.high[0].mean())
    if settings["confidence"] and design.test == "robust" and units.pairs is None:
        low, high = betting.interval(readings, design, settings["confidence"])
    more = 0 if ended else more_subjects(course, units.subjects, design)
    return Decision(
        verdict=verdict,
        subjects=subjects,
        comparison_pairs=len(errors),
        row=row,
        errors=int(errors.sum()),
        attempts=int(attempts.sum()),
        rate=rate,
        low=low,
        high=high,
        more_subjects=min(more, design.max_subjects - subjects) if design.max_subjects else more,
        truncated=truncated,
        tested=f"{tested} of first visits ({left_out})" if left_out else tested,
        assumption=wording.assumption(design, log.error, tested),
        trace=_trace(visits, units, course, used),
        settings=settings,
        notes=wording.decision_notes(
            design,
            tested=tested,
            truncated_as=verdict if truncated else "",
            left_out=left_out,
            waiting=not ended and seen.last_row[-1] + 1 < len(log),
        ),
    )


def _beginnings(log: Log) -> list[int]:
    """Ever longer first parts of the log: most verdicts need few of its rows.

    Until a unit goes on in the next row, each row is complete. The look at the row before the
    first such repeat has been made by anyone who ran the test then, so it must stand.
    """
    sizes = {len(log), *(FIRST_ROWS * 8**step for step in range(5))}
    if log.joins.any():
        sizes.add(int(log.joins.argmax()))
    return sorted(size for size in sizes if size <= len(log))


def _units(visits: Visits) -> Units:
    outcomes, replaces = visits.outcomes, None
    if visits.has_returns:
        totals = (pd.Series(x).groupby(visits.unit).cumsum().to_numpy() for x in outcomes[:2])
        outcomes = Tallies(next(totals), next(totals), outcomes.first)
    tallies, kind = kinds(outcomes)
    if visits.has_returns:
        replaces = pd.Series(kind).groupby(visits.unit).shift(fill_value=-1).to_numpy(copy=True)
    subjects = people_seen(visits.pairs) if visits.pairs else np.maximum.accumulate(visits.unit) + 1
    return Units(tallies, kind[None], subjects, visits.pairs, replaces)


def _trace(visits: Visits, units: Units, course: Course, used: int) -> pd.DataFrame:
    counts = visits.last_row + 1, units.subjects, np.maximum.accumulate(visits.unit) + 1
    columns = [np.broadcast_to(x, units.kind.shape)[0, :used] for x in (*counts, *course[:3])]
    looked = np.isfinite(columns[-1])
    return pd.DataFrame(
        dict(zip(TRACE_COLUMNS, (x[looked] for x in columns), strict=True)), copy=False
    )


def _before_any_look(log: Log, design: Design, settings: dict[str, Any]) -> Decision:
    size = fixed_size(design, attempts=1, correlation=0)
    size = size if log.error == "fnmr" else everyone_with_everyone(size)
    return Decision(
        verdict="continue",
        subjects=0,
        comparison_pairs=0,
        row=0,
        errors=0,
        attempts=0,
        rate=None,
        low=None,
        high=None,
        more_subjects=min(size, design.max_subjects or size),
        truncated=False,
        tested="all attempts",
        assumption=wording.assumption(design, log.error),
        trace=pd.DataFrame(columns=TRACE_COLUMNS, dtype=float),
        settings=settings,
        notes=wording.decision_notes(design, waiting=len(log) > 0),
    )
