"""`dperf sequential`: the verbs plan, decide, simulate and correlations.

To add a verb to the group, write a function here under `@app.command(cls=VerbHelp)`.
"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.help import VerbHelp, VerbListHelp
from dperf.cli.inputs import ScoreFiles
from dperf.cli.options import (
    Assumption,
    Choice,
    Confidence,
    Json,
    Overwrite,
    Plot,
    Seed,
    Title,
    runs_on_dask,
    takes_log_or_scores,
)
from dperf.cli.output import (
    Printout,
    Records,
    for_shell,
    print_json,
    print_notes,
    print_table,
    save_plot,
    show,
)
from dperf.errors import DperfError
from dperf.formatting import exact_percent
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

# The design of a test
Limit = Annotated[float, typer.Option(help="The error rate at which a device must not pass.")]
Acceptable = Annotated[float, typer.Option(help=_ACCEPTABLE_HELP)]
Alpha = Annotated[float, typer.Option(help="The risk of passing a device at the limit.")]
Beta = Annotated[float, typer.Option(help="The risk of failing an acceptable device.")]
TestName = Annotated[Choice, typer.Option(help="robust, beta-binomial or lan-demets.")]
MaxSubjects = Annotated[int | None, typer.Option(help="Fail a device not passed by then.")]
Protocol = Annotated[
    Choice,
    typer.Option(help="Why attempts differ: unknown, planned, first-attempts or transactions."),
]
Guard = Annotated[
    float, typer.Option(help="For FMR: pass only once a group of this share would have appeared.")
]
Spending = Annotated[Choice, typer.Option(help="For lan-demets: obrien-fleming or pocock.")]
Looks = Annotated[
    list[float] | None,
    typer.Option(help="For lan-demets: how many (5), or repeat it for shares of the full size."),
]

# The data
ErrorKind = Annotated[Choice | None, typer.Option(help="fnmr or fmr, where the input has both.")]
Threshold = Annotated[float | None, typer.Option(help="Read scores, and decide at this value.")]
Runs = Annotated[int, typer.Option(help="How many tests to simulate.")]

# Groups of fields, for tables
_VERDICT_SHARES = ("pass_rate", "fail_rate", "undecided_rate")
_PAIR_QUANTILES = ("stop_50", "stop_75", "stop_97_5")
_SUBJECT_QUANTILES = ("subjects_50", "subjects_75", "subjects_97_5")


@app.command(cls=VerbHelp)
def plan(
    limit: Limit,
    acceptable: Annotated[
        list[float], typer.Option(help=f"{_ACCEPTABLE_HELP} Repeat it to compare.")
    ],
    alpha: Alpha = 0.05,
    beta: Beta = 0.10,
    attempts: Annotated[int, typer.Option(help=_ATTEMPTS_HELP)] = 1,
    correlation: Annotated[float, typer.Option(help=_CORRELATION_HELP)] = 0.0,
    error: Annotated[Choice, typer.Option(help="fnmr, or fmr with everyone compared.")] = "fnmr",
    assumption: Assumption = "typical",
    guard: Guard = 0.02,
    spending: Spending = "obrien-fleming",
    looks: Looks = None,
    runs: Runs = 1000,
    seed: Seed = 0,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """How many people a test needs."""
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
    print_table(fixed_tests, title="Tests of fixed size (size counts comparison pairs)")
    if len(fixed_tests) > 1:  # with several acceptable rates, every true rate would be too many
        sequential_tests = [
            row for row in sequential_tests if row["true_rate"] in (row["acceptable"], limit)
        ]
    rows = [
        {name: value for name, value in row.items() if name not in _PAIR_QUANTILES}
        for row in sequential_tests
    ]
    print_table(rows, title="Sequential tests: the chance of a pass, and quantiles of people")
    for row in rows:
        is_headline = row["test"] == "robust" and row["true_rate"] == row["acceptable"]
        if is_headline and math.isfinite(row["subjects_97_5"]):
            print(
                f"With a device at {exact_percent(row['acceptable'])}, the default test (robust) "
                f"ends within {row['subjects_50']:,.0f} people half the time, and within "
                f"{row['subjects_97_5']:,.0f} in 97.5% of tests."
            )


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
    trace: Annotated[bool, typer.Option("--trace", help="Also print every look.")] = False,
    plot: Plot = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the verdict as an HTML report.")
    ] = None,
    title: Title = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Pass, fail or continue.

    A log names people in subject (FNMR), or probe_subject and reference_subject (FMR).

    It has errors and attempts or, for one row an attempt, result (accept, reject, FTA) or error.
    """
    if report:
        checked_page(report, overwrite=overwrite)
    elif title or overwrite:
        raise DperfError(messages.REPORT_FLAGS_WITHOUT_REPORT())
    import dperf

    is_scores = threshold is not None
    decision = dperf.sequential.decide(
        _log_or_scores(source, is_scores=is_scores),
        limit=limit,
        acceptable=acceptable,
        alpha=alpha,
        beta=beta,
        test=test,
        error=error,
        threshold=threshold,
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
        print_table(looks)
        print(decision)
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
        typer.Option(help="The model's rate; with scores, use the threshold nearest to it."),
    ] = None,
    attempts: Annotated[int | None, typer.Option(help=f"{_ATTEMPTS_HELP} For the model.")] = None,
    correlation: Annotated[
        float | None, typer.Option(help=f"{_CORRELATION_HELP} For the model.")
    ] = None,
    error: ErrorKind = None,
    threshold: Threshold = None,
    replace: Annotated[bool, typer.Option(help="Whether someone may be drawn again.")] = True,
    draw: Annotated[Choice, typer.Option(help="For FMR: people, or pairs one by one.")] = "people",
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
    """Try a test many times, on a log, on scores or on a beta-binomial model."""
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
        threshold=threshold,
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
    _show_simulation(result, as_json=as_json)
    save_plot(result, plot)


def _show_simulation(result: "xr.Dataset", *, as_json: bool) -> None:
    printout = Printout.of(result.drop_dims("run"))
    if as_json:
        show(printout, as_json=True)
        return
    (summary,) = printout.records
    quantiles = _PAIR_QUANTILES + _SUBJECT_QUANTILES
    fields_by_title = {
        "Verdicts": _VERDICT_SHARES,
        "Quantiles of the comparison pairs (stop) and the people used": quantiles,
        "The population, and the saving of the median run": [
            name for name in summary if name not in _VERDICT_SHARES + quantiles
        ],
    }
    for title, names in fields_by_title.items():
        row = {name: value for name, value in summary.items() if name in names}
        print_table([row], title=title)
    print_notes(printout.notes)


@app.command(cls=VerbHelp)
@takes_log_or_scores("A log, or scores with --threshold.")
def correlations(
    source: ScoreFiles, error: ErrorKind = None, threshold: Threshold = None, as_json: Json = False
) -> None:
    """How decisions are correlated, and the effective sample size."""
    import dperf

    data = _log_or_scores(source, is_scores=threshold is not None)
    result = dperf.sequential.correlations(data, error=error, threshold=threshold)
    show(Printout.of(result), as_json=as_json)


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
