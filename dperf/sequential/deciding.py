"""`decide`: pass, fail or continue, from a log.

The rule that shapes this file is that a longer log never changes a pass or a fail. A lab may run
`decide` after every row, and each verdict that it could have seen must stand.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dperf._validation import probability
from dperf.errors import DperfError
from dperf.logs.returns import possible_looks
from dperf.measure.assumptions import GUARDED_SHARE
from dperf.messages import Note
from dperf.messages import sequential as messages
from dperf.sequential import remaining, text
from dperf.sequential.decision import Decision
from dperf.sequential.design import Design, FmrAssumption, Spending
from dperf.sequential.logs.rows import Log, log_of_rate
from dperf.sequential.logs.sources import LogOrScores, LogSource, read_log
from dperf.sequential.logs.visits import Visits, completed_visits, refuse_separated_retries
from dperf.sequential.methods import rare_groups
from dperf.sequential.methods.interface import Trajectory
from dperf.sequential.options import checked_design, recorded_settings
from dperf.sequential.protocols import (
    AttemptProtocol,
    AttemptsTested,
    attempts_tested,
    estimate_rates,
)
from dperf.sequential.registry import TESTS, TestName
from dperf.sequential.stopping import VERDICTS, Verdict, run_test
from dperf.sequential.units import ErrorKind, Units
from dperf.tables.where import Where
from dperf.version import __version__

# Most verdicts need few of a log's rows, so the test is tried on this many first.
PREFIX_ROWS = tuple(4096 * 8**step for step in range(5))
TRACE_COLUMNS = [
    "row",
    "subjects",
    "comparison_pairs",
    "evidence",
    "pass_boundary",
    "fail_boundary",
]


def decide(
    log: LogOrScores,
    *,
    limit: float,
    acceptable: float,
    alpha: float = 0.05,
    beta: float = 0.10,
    test: TestName = "robust",
    error: ErrorKind | None = None,
    threshold: float | None = None,
    complete: bool = False,
    max_subjects: int | None = None,
    protocol: AttemptProtocol = "unknown",
    assumption: FmrAssumption = "typical",
    guard: float = GUARDED_SHARE,
    spending: Spending = "obrien-fleming",
    looks: int | Iterable[float] = 5,
    confidence: float | None = 0.95,
    where: Where | None = None,
    columns: Mapping[str, str] | None = None,
) -> Decision:
    """Say whether a device passes, fails or needs more testing.

    The test looks after each person (FNMR) or ordered pair (FMR), and the first boundary that it
    crosses decides. A longer log never changes a pass or a fail.

    Args:
        log: A DataFrame or a file, in order of arrival. It has `subject` (FNMR), or
            `probe_subject` and `reference_subject` (FMR). It also has `errors` and `attempts` or,
            with one row an attempt, `error` or `result`. It may be what `dperf.read_log` gave.
            Scores may stand in for a log.
        limit: The error rate at which a device must not pass.
        acceptable: The lower rate at which a device should pass. Half the limit is usual.
        alpha: The risk of passing a device at the limit.
        beta: The risk of failing an acceptable device.
        test: "robust" is for certification, and "lan-demets" for labs that look only a few times.
            "beta-binomial" reproduces the published test, whose risks real data can break.
        error: Which rate to test. Scores need it, and so does a log with rows of both.
        threshold: The device's threshold, which turns scores into decisions.
        complete: Whether every person or pair in the log has made all their attempts, and no later
            round will add to them.
        max_subjects: A device that has not passed by this many people fails.
        protocol: Why the number of attempts differs. "planned" means that it was set in advance.
            Retries are tested on "first-attempts" or on whole "transactions". With "unknown" the
            test allows for any of these.
        assumption: For FMR, how unevenly false matches fall on people. "none" assumes nothing,
            and needs many more people.
        guard: For FMR, "robust" does not pass before a group of this share of people, who match
            many others, would have appeared. That takes ln(1 / alpha) / guard people. 0 does not
            wait.
        spending: How "lan-demets" spreads its risks over its looks.
        looks: When "lan-demets" looks: a number of equal steps, or fractions of its full size.
        confidence: The level of the interval for the rate, or None for no interval and no bound.
            It is at most 1 - alpha, since the test stops on reaching that level.
        where: Keeps the rows in which these columns have these values, such as {"device": "a"}.
        columns: The table's own name for some roles, such as {"subject": "Volunteer"}.

    Returns:
        The verdict, with what the test had seen by then.

    Raises:
        DperfError: If an option is out of range, or the log cannot be read or is not in order.

    Example:
        >>> import pandas as pd
        >>> import dperf
        >>> log = pd.DataFrame({"subject": range(100), "errors": 0, "attempts": 10})
        >>> decision = dperf.sequential.decide(log, limit=0.05, acceptable=0.025)
        >>> decision.verdict, decision.subjects
        ('pass', 63)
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
    if confidence is not None:
        confidence = min(probability(confidence, "confidence"), 1 - design.alpha)
    source = read_log(
        log,
        error=error,
        threshold=threshold,
        protocol=design.protocol,
        order_matters=True,
        where=where,
        columns=columns,
    )
    decision = decision_on(source, design, complete=complete, confidence=confidence)
    if source.log.gathered and not complete:
        _refuse_revision(source, design, decision.verdict)
    return decision


def _refuse_revision(source: LogSource, design: Design, verdict: Verdict) -> None:
    """Refuse a log whose later rounds undo a verdict. Only the lab knows whether it looked."""
    rows = source.decisions.take(source.decisions.bears_on(source.log.error))
    for look in possible_looks(rows):
        so_far = log_of_rate(rows.take(slice(look)), source.log.error, design.protocol)
        run = _run_on_log(so_far, design, complete=False)
        if run is not None and run.verdict not in ("continue", verdict):
            raise DperfError(messages.EARLIER_VERDICT(where=rows.locate(look), verdict=run.verdict))


def decision_on(
    source: LogSource, design: Design, *, complete: bool, confidence: float | None
) -> Decision:
    """`decide`, once its options are checked and its log is read."""
    if source.decisions.planned and design.protocol == "unknown":
        design = replace(design, protocol="planned")
    settings = recorded_settings(design, source.log.error) | {
        "threshold": source.threshold,
        "confidence": confidence,
        "dperf_version": __version__,
    }

    run = _run_on_log(source.log, design, complete=complete)
    if run is None:
        return _before_first_look(source.log, design, settings)
    if run.units_used == 0:  # a maximum of one person leaves no pair
        nothing_seen = _before_first_look(source.log, design, settings)
        notes = (messages.FAILED_AT_MAXIMUM(), *text.guard_notes(design, source.log.error))
        return replace(nothing_seen, verdict="fail", truncated=True, more_subjects=0, notes=notes)
    return _decision(run, source.log, design, settings)


class _LogRun(NamedTuple):
    """A test that was run on the first rows of a log."""

    all_visits: Visits
    tested_visits: Visits  # without the returns that the test leaves out
    units: Units
    trajectory: Trajectory
    verdict: Verdict
    units_used: int
    ended: bool
    truncated: bool


def _run_on_log(log: Log, design: Design, *, complete: bool) -> _LogRun | None:
    """The test on the completed units of a log; None if there are none."""
    run = _run_on_prefixes(log, design, complete=complete)
    has_ended = run is not None and run.ended
    if complete or has_ended or log.open_rows or not log.last_counts_may_continue:
        return run
    # The last row of counts shows as progress. It may not decide, since the next could add to it.
    with_last_row = _run_on_prefixes(log, design, complete=True)
    if with_last_row is None or with_last_row.ended:
        return run
    return with_last_row


def _run_on_prefixes(log: Log, design: Design, *, complete: bool) -> _LogRun | None:
    """The test on ever more of the log, until it ends or has had every row."""
    counts_returns = TESTS[design.test].pools_all_attempts
    for rows in _prefix_lengths(log):
        is_whole_log = rows == len(log)
        all_visits = completed_visits(
            log, design.protocol, rows, complete=complete and is_whole_log
        )
        tested_visits = all_visits if counts_returns else all_visits.first_visits()
        if not len(tested_visits):
            continue
        units = tested_visits.as_units()
        stops, trajectory = run_test(units, design)
        if is_whole_log or stops.ended[0]:
            return _LogRun(
                all_visits=all_visits,
                tested_visits=tested_visits,
                units=units,
                trajectory=trajectory,
                verdict=VERDICTS[stops.verdict[0]],
                units_used=int(stops.units_used[0]),
                ended=bool(stops.ended[0]),
                truncated=bool(stops.truncated[0]),
            )
    return None


def _prefix_lengths(log: Log) -> list[int]:
    lengths = {len(log), *PREFIX_ROWS}
    if log.continues_visit.any() and not log.gathered:
        # Until a visit first takes a second row, each row is complete. Anyone who ran the test
        # just before that row made a look there, so that look must stand.
        lengths.add(int(log.continues_visit.argmax()))
    return sorted(length for length in lengths if length <= len(log))


def _decision(run: _LogRun, log: Log, design: Design, settings: dict[str, Any]) -> Decision:
    test = TESTS[design.test]
    visits_used = run.tested_visits.take(slice(run.units_used))
    rows_used = int(visits_used.last_row[-1]) + 1
    visits_seen = run.all_visits.within_rows(rows_used if run.ended else len(log))
    refuse_separated_retries(visits_seen, design.protocol, log)
    left_out = None if test.pools_all_attempts else text.left_out(visits_seen.return_visits())

    protocol = design.protocol
    if test.pools_all_attempts and protocol == "unknown":
        protocol = "planned"
    tested = attempts_tested(visits_used.outcomes, protocol)
    units_used = run.units.first(run.units_used)
    estimates = estimate_rates(units_used, protocol)
    totals = visits_used.totals().outcomes
    if tested is AttemptsTested.FIRST:
        rate = float(estimates.upper[0].mean())
    else:
        rate = float(np.mean(totals.errors / totals.attempts))

    bound = low = high = None
    if settings["confidence"] and test.upper_bound:
        bound = test.upper_bound(units_used, design)
    if settings["confidence"] and test.fnmr_interval and log.error == "fnmr":
        low, high = test.fnmr_interval(estimates, design, settings["confidence"])

    more_subjects = 0
    if not run.ended:
        more_subjects = remaining.more_subjects(run.trajectory, run.units, design)

    counted = tested
    if log.of_transactions and tested is not AttemptsTested.FIRST:
        counted = AttemptsTested.TRANSACTIONS
    notes = text.decision_notes(
        design,
        verdict=run.verdict,
        truncated=run.truncated,
        tested=tested,
        left_out=left_out,
    )
    if not run.ended and visits_seen.last_row[-1] + 1 < len(log):
        notes += (_open_rows_note(log),)
    latest_evidence = run.trajectory.evidence[0, run.units_used - 1]
    waiting = not run.ended and bool(np.all(latest_evidence >= run.trajectory.pass_boundary))
    notes += text.guard_notes(design, log.error, waiting=waiting)
    return Decision(
        verdict=run.verdict,
        subjects=int(run.units.subjects[run.units_used - 1]),
        comparison_pairs=len(totals.errors),
        row=int(log.rows_read[rows_used - 1]),
        errors=int(totals.errors.sum()),
        attempts=int(totals.attempts.sum()),
        rate=rate,
        bound=bound,
        low=low,
        high=high,
        guarded_share=rare_groups.share_guarded(units_used, design),
        more_subjects=more_subjects,
        truncated=run.truncated,
        tested=text.tested(counted, left_out),
        of_transactions=counted is AttemptsTested.TRANSACTIONS,
        assumption=text.assumption(design, log.error, tested),
        trace=_trace(run, log),
        settings=settings,
        notes=(*log.notes, *notes),
    )


def _open_rows_note(log: Log) -> Note:
    """Why the last rows do not count yet."""
    if log.open_rows:
        return messages.ROWS_MAY_FOLLOW(rows=log.open_rows)
    return messages.LAST_VISIT_OPEN()


def _trace(run: _LogRun, log: Log) -> pd.DataFrame:
    """One row for each look, up to the one that decided."""
    after_each_unit = [
        log.rows_read[run.tested_visits.last_row],
        run.units.subjects,
        run.tested_visits.units_so_far(),
        run.trajectory.evidence,
        run.trajectory.pass_boundary_in_force,
        run.trajectory.fail_boundary,
    ]
    columns = {
        name: np.broadcast_to(values, run.units.outcome_index.shape)[0, : run.units_used]
        for name, values in zip(TRACE_COLUMNS, after_each_unit, strict=True)
    }
    is_look = np.isfinite(columns["fail_boundary"])
    return pd.DataFrame({name: values[is_look] for name, values in columns.items()}, copy=False)


def _before_first_look(log: Log, design: Design, settings: dict[str, Any]) -> Decision:
    return Decision(
        verdict="continue",
        subjects=0,
        comparison_pairs=0,
        row=0,
        errors=0,
        attempts=0,
        rate=None,
        bound=None,
        low=None,
        high=None,
        guarded_share=None,
        more_subjects=remaining.subjects_at_start(design, log.error),
        truncated=False,
        tested=text.tested(AttemptsTested.ALL, left_out=None),
        assumption=text.assumption(design, log.error),
        trace=pd.DataFrame(columns=TRACE_COLUMNS, dtype=float),
        settings=settings,
        notes=(_open_rows_note(log),) if len(log) else (),
    )
