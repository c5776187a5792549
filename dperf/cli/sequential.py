"""`dperf sequential`: the verbs plan, decide, simulate and correlations.

To add a verb to the group, write a function here under `@app.command(cls=VerbHelp)`.
"""

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.help import OUTPUT, VerbHelp, VerbListHelp
from dperf.cli.inputs import ScoreFiles
from dperf.cli.options import (
    THRESHOLD_SPELLING,
    Assumption,
    Choice,
    Confidence,
    Json,
    Overwrite,
    Plot,
    Seed,
    Title,
    flag,
    repeatable,
    runs_on_dask,
    switch,
    takes_log_or_scores,
)
from dperf.cli.output import (
    Printout,
    Records,
    for_shell,
    print_basis,
    print_json,
    print_notes,
    print_table,
    print_tables,
    save_plot,
    show,
)
from dperf.cli.text import TitledTable, labelled_lines, wrapped
from dperf.cli.values import TypedThreshold, threshold_on
from dperf.errors import DperfError
from dperf.fields import FIELDS
from dperf.formatting import cell, exact_percent, percent
from dperf.messages import cli as messages
from dperf.messages import logs as log_messages
from dperf.report.page_file import checked_page

if TYPE_CHECKING:
    import xarray as xr

    from dperf.sequential import Decision

_HELP = """Plan a test of one error rate, and stop it early.

Example:
    dperf sequential plan --limit 0.05 --acceptable 0.025
"""
app = typer.Typer(cls=VerbListHelp, no_args_is_help=True, help=_HELP)

_ACCEPTABLE_HELP = "The lower rate at which a device should pass."
_ATTEMPTS_HELP = "Attempts by each person, or each ordered pair."
_CORRELATION_HELP = "The correlation of two attempts by one person or pair."

_DESIGN = "The design of the test"
_MODEL = "A model, in place of a file"

# The design of a test
Limit = Annotated[float, flag("RATE", "The error rate at which a device must not pass.")]
Acceptable = Annotated[float, flag("RATE", _ACCEPTABLE_HELP)]
Alpha = Annotated[float, flag("RISK", "The risk of passing a device at the limit.", group=_DESIGN)]
Beta = Annotated[float, flag("RISK", "The risk of failing an acceptable device.", group=_DESIGN)]
TestName = Annotated[
    Choice,
    flag(
        "robust|beta-binomial|lan-demets",
        "The test. The published one, beta-binomial, does not keep its risks.",
        group=_DESIGN,
    ),
]
MaxSubjects = Annotated[
    int | None, flag("SIZE", "Fail a device that has not passed by then.", group=_DESIGN)
]
Protocol = Annotated[
    Choice,
    flag(
        "unknown|planned|first-attempts|transactions",
        "Why people made different numbers of attempts.",
        group=_DESIGN,
    ),
]
Guard = Annotated[
    float,
    flag(
        "SHARE",
        "For FMR: pass only once a group of this share of people would have appeared.",
        group=_DESIGN,
    ),
]
Spending = Annotated[
    Choice, flag("obrien-fleming|pocock", "For lan-demets: how risk is spent.", group=_DESIGN)
]
Looks = Annotated[
    list[float] | None,
    flag(
        "N|SHARE",
        "For lan-demets: how many looks, or repeat it for shares of the full size.",
        group=_DESIGN,
        default="5",
    ),
]

# The data
ErrorKind = Annotated[Choice | None, flag("fnmr|fmr", "The rate, where the input has both.")]
Threshold = Annotated[
    TypedThreshold | None,
    flag("THRESHOLD", f"Read scores, and decide at this threshold: {THRESHOLD_SPELLING}."),
]
Runs = Annotated[int, flag("SIZE", "How many tests to simulate.")]

_FIXED_TEST_HEADINGS = {
    "fixed_subjects": "People",
    "fixed_size": "Comparison pairs",
    "zero_error_subjects": "People, if no error is allowed",
    "zero_error_size": "Pairs, if no error is allowed",
}
_SEQUENTIAL_TEST_HEADINGS = {
    "acceptable": "Acceptable",
    "test": "Test",
    "true_rate": "True rate",
    "pass_rate": "Chance of a pass",
    "subjects_50": "People: median",
    "subjects_75": "75%",
    "subjects_97_5": "97.5%",
}


@app.command(cls=VerbHelp)
def plan(
    limit: Limit,
    acceptable: Annotated[list[float], repeatable(_ACCEPTABLE_HELP, "RATE")],
    alpha: Alpha = 0.05,
    beta: Beta = 0.10,
    attempts: Annotated[int, flag("SIZE", _ATTEMPTS_HELP)] = 1,
    correlation: Annotated[float, flag("RHO", _CORRELATION_HELP)] = 0.0,
    error: Annotated[
        Choice, flag("fnmr|fmr", "For FMR, everyone is compared with everyone.")
    ] = "fnmr",
    assumption: Assumption = "typical",
    guard: Guard = 0.02,
    spending: Spending = "obrien-fleming",
    looks: Looks = None,
    runs: Runs = 1000,
    seed: Seed = 0,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Say how many people a test needs.

    Example:
        dperf sequential plan --limit 0.05 --acceptable 0.025 --attempts 10 --correlation 0.02
    """
    # `dperf.sequential.plan` returns a Dataset, and importing xarray takes longer than planning.
    from dperf.sequential.planning import make_plan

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
        runs=runs,
        seed=seed,
        **_looks_keyword(looks),
    )
    if as_json:
        print_json(result.settings, result.fixed + result.sequential)
    else:
        _print_plan(result.fixed, result.sequential, limit)
    print_notes(result.notes)
    if plot:
        save_plot(result.as_dataset(), plot)


def _print_plan(fixed_tests: Records, sequential_tests: Records, limit: float) -> None:
    """The people to recruit, and then each test's size. Only the default gets every true rate."""
    for fixed in fixed_tests:
        print(wrapped(_people_needed(fixed, sequential_tests)))
    print()

    is_one_design = len(fixed_tests) == 1
    rows = [
        {name: row[name] for name in _SEQUENTIAL_TEST_HEADINGS}
        for row in sequential_tests
        if row["true_rate"] in (row["acceptable"], limit)
        or (is_one_design and row["test"] == "robust")
    ]
    fixed_rows = [
        {name: row[name] for name in ("acceptable", *_FIXED_TEST_HEADINGS)} for row in fixed_tests
    ]
    usual = {"acceptable": fixed_tests[0]["acceptable"]}
    print_tables(
        [
            TitledTable("Tests that stop early", rows, _SEQUENTIAL_TEST_HEADINGS, usual=usual),
            TitledTable("Tests of fixed size", fixed_rows, _FIXED_TEST_HEADINGS, usual=usual),
        ]
    )
    print_basis(["75% and 97.5% are numbers of people: that share of tests need no more."])


def _people_needed(fixed: Mapping[str, Any], sequential_tests: Records) -> str:
    """What a test of an acceptable device takes, in a sentence or two."""
    acceptable = fixed["acceptable"]
    device = f"With a device at {exact_percent(acceptable)}"
    fixed_people = f"{fixed['fixed_subjects']:,.0f} people"
    for row in sequential_tests:
        is_of_device = row["acceptable"] == row["true_rate"] == acceptable
        if row["test"] == "robust" and is_of_device and math.isfinite(row["subjects_97_5"]):
            return (
                f"{device}, the default test (robust) ends within {row['subjects_50']:,.0f} people "
                f"half the time, and within {row['subjects_97_5']:,.0f} in 97.5% of tests. A test "
                f"of fixed size takes {fixed_people}."
            )
    return f"{device}, a test of fixed size takes {fixed_people}."


@app.command(cls=VerbHelp)
@takes_log_or_scores("A log in arrival order, or scores with --threshold.")
def decide(
    source: ScoreFiles,
    limit: Limit,
    acceptable: Acceptable,
    alpha: Alpha = 0.05,
    beta: Beta = 0.10,
    test: TestName = "robust",
    error: ErrorKind = None,
    threshold: Threshold = None,
    complete: Annotated[
        bool, typer.Option("--complete", help="Everybody in the log has finished.")
    ] = False,
    max_subjects: MaxSubjects = None,
    protocol: Protocol = "unknown",
    assumption: Assumption = "typical",
    guard: Guard = 0.02,
    spending: Spending = "obrien-fleming",
    looks: Looks = None,
    confidence: Confidence = 0.95,
    trace: Annotated[bool, switch("--trace", "Also print every look.", group=OUTPUT)] = False,
    plot: Plot = None,
    report: Annotated[
        Path | None, flag("FILE", "Write the verdict as an HTML report.", group=OUTPUT)
    ] = None,
    title: Title = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Say whether a test has passed, has failed, or must continue.

    A log has the column `subject` for FNMR, or `probe_subject` and `reference_subject` for FMR.
    A row holds counts, in `errors` and `attempts`, or one attempt, in `result` (accept, reject or
    FTA) or `error`.

    Example:
        dperf sequential decide log.csv --limit 0.05 --acceptable 0.025
    """
    if report:
        checked_page(report, overwrite=overwrite)
    elif title or overwrite:
        raise DperfError(messages.REPORT_FLAGS_WITHOUT_REPORT())
    import dperf

    is_scores = threshold is not None
    data = _log_or_scores(source, is_scores=is_scores)
    decision = dperf.sequential.decide(
        data,
        limit=limit,
        acceptable=acceptable,
        alpha=alpha,
        beta=beta,
        test=test,
        error=error,
        threshold=threshold_on(threshold, data),
        complete=complete,
        max_subjects=max_subjects,
        protocol=protocol,
        assumption=assumption,
        guard=guard,
        spending=spending,
        confidence=confidence,
        **_looks_keyword(looks),
    )
    _show_decision(decision, trace=trace, as_json=as_json)
    save_plot(decision, plot)
    if report:
        facts = source.provenance("Scores" if is_scores else "Log")
        path = dperf.write_report(decision, report, title=title, facts=facts, overwrite=overwrite)
        print_notes([messages.WROTE(path=path)])


def _show_decision(decision: "Decision", *, trace: bool, as_json: bool) -> None:
    from dperf.results import verdict_record

    looks: list[Any] = decision.trace.to_dict("records") if trace else []
    if as_json:
        record = verdict_record(decision)
        if trace:
            record["trace"] = looks
        print_json({**decision.settings, "notes": for_shell(decision.notes)}, [record])
    else:
        print(decision.headline())
        print(labelled_lines(decision.details()))
        if looks:
            print()
            print_table(looks, title="Each look")
    print_notes(decision.notes)


@app.command(cls=VerbHelp)
@runs_on_dask
@takes_log_or_scores("A log or scores to draw from. Leave it out for a model.", required=False)
def simulate(
    source: ScoreFiles,
    limit: Limit,
    acceptable: Acceptable,
    alpha: Alpha = 0.05,
    beta: Beta = 0.10,
    test: TestName = "robust",
    true_rate: Annotated[
        float | None,
        flag("RATE", "The model's error rate. With scores, use the threshold nearest to it."),
    ] = None,
    attempts: Annotated[int | None, flag("SIZE", _ATTEMPTS_HELP, group=_MODEL)] = None,
    correlation: Annotated[float | None, flag("RHO", _CORRELATION_HELP, group=_MODEL)] = None,
    error: ErrorKind = None,
    threshold: Threshold = None,
    replace: Annotated[bool, typer.Option(help="Whether someone may be drawn again.")] = True,
    draw: Annotated[Choice, flag("people|pairs", "For FMR: what is drawn, one by one.")] = "people",
    max_subjects: MaxSubjects = None,
    protocol: Protocol = "unknown",
    assumption: Assumption = "typical",
    guard: Guard = 0.02,
    spending: Spending = "obrien-fleming",
    looks: Looks = None,
    runs: Runs = 1000,
    seed: Seed = 0,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Try a test many times, on a log, on scores or on a beta-binomial model.

    Example:
        dperf sequential simulate --limit 0.05 --acceptable 0.025 --true-rate 0.02
    """
    import dperf

    model_options: dict[str, Any] = {}
    if attempts is not None:
        model_options["attempts"] = attempts
    if correlation is not None:
        model_options["correlation"] = correlation

    if source.paths:
        if model_options:
            raise DperfError(messages.MODEL_FLAGS_WITH_FILE())
        is_scores = threshold is not None or true_rate is not None
        population = _log_or_scores(source, is_scores=is_scores)
    elif true_rate is not None:
        population = dperf.sequential.BetaBinomial(true_rate, **model_options)
    else:
        raise DperfError(messages.NOTHING_TO_SIMULATE())

    result = dperf.sequential.simulate(
        population,
        limit=limit,
        acceptable=acceptable,
        alpha=alpha,
        beta=beta,
        test=test,
        true_rate=true_rate if source.paths else None,  # a model holds its own rate
        error=error,
        threshold=threshold_on(threshold, population),
        replace=replace,
        draw=draw,
        max_subjects=max_subjects,
        protocol=protocol,
        assumption=assumption,
        guard=guard,
        spending=spending,
        runs=runs,
        seed=seed,
        **_looks_keyword(looks),
    )
    printout = Printout.of(result.drop_dims("run"))
    show(dataclasses.replace(printout, answer=_simulation_in_words(result)), as_json=as_json)
    save_plot(result, plot)


def _simulation_in_words(result: "xr.Dataset") -> str:
    text = (
        f"A device with a true rate of {percent(result['true_rate'].item())} passes "
        f"{percent(result['pass_rate'].item())} of {result.attrs['runs']:,} simulated tests."
    )
    median = result["subjects_50"].item()
    if math.isfinite(median):
        text += f" Half the tests end within {median:,.0f} people."
    return text


@app.command(cls=VerbHelp)
@takes_log_or_scores("A log, or scores with --threshold.")
def correlations(
    source: ScoreFiles, error: ErrorKind = None, threshold: Threshold = None, as_json: Json = False
) -> None:
    """Measure how decisions are correlated, and the effective sample size.

    Example:
        dperf sequential correlations log.csv
    """
    import dperf

    data = _log_or_scores(source, is_scores=threshold is not None)
    result = dperf.sequential.correlations(
        data, error=error, threshold=threshold_on(threshold, data)
    )
    printout = Printout.of(result)
    if as_json:
        show(printout, as_json=True)
        return
    (figures,) = printout.records
    known = FIELDS[result.attrs["analysis"]]
    # The counts, which are whole numbers, follow the estimates that rest on them.
    names = sorted(figures, key=lambda name: isinstance(figures[name], int))
    values = {name: cell(name, figures[name]) for name in names}
    width = max(len(value) for value in values.values())
    print(
        labelled_lines({name: f"{values[name]:>{width}}  {known[name].meaning}" for name in names})
    )
    print_notes(printout.notes)


def _looks_keyword(looks: list[float] | None) -> dict[str, Any]:
    """One --looks is a count, several are shares of the full size, and none leaves the default."""
    if not looks:
        return {}
    return {"looks": looks[0] if len(looks) == 1 else looks}


def _log_or_scores(source: ScoreFiles, *, is_scores: bool) -> Any:
    """The scores, or else the log. Several logs are read one after another."""
    if not is_scores:
        return source.read_log()
    if source.holds_logs:
        raise DperfError(log_messages.LOG_TAKES_NO_THRESHOLD())
    return source.load()
