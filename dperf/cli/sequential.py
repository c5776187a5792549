"""dperf sequential: plan, decide, simulate and correlations."""

import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.options import (
    Confidence,
    Json,
    Overwrite,
    Seed,
    Title,
    Verb,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout, for_shell, print_json, print_notes, print_table, show
from dperf.cli.plotting import Plot, save_plot
from dperf.cli.provenance import provenance
from dperf.errors import DperfError
from dperf.formatting import exact_percent
from dperf.report.page_file import checked_page

if TYPE_CHECKING:
    import xarray as xr

app = typer.Typer(no_args_is_help=True, help="Plan an error-rate test, and stop it early.")

Limit = Annotated[float, typer.Option(help="The error rate at which a device must not pass.")]
ACCEPTABLE = "The lower rate at which a device should pass."
Acceptable = Annotated[float, typer.Option(help=ACCEPTABLE)]
Alpha = Annotated[float, typer.Option(help="The risk of passing a device at the limit.")]
Beta = Annotated[float, typer.Option(help="The risk of failing an acceptable device.")]
Test = Annotated[str, typer.Option(help="robust, beta-binomial or lan-demets.")]
Error = Annotated[str | None, typer.Option(help="fnmr or fmr. A log's columns say which.")]
Threshold = Annotated[float | None, typer.Option(help="Read scores, and decide at this value.")]
MaxSubjects = Annotated[int | None, typer.Option(help="Fail a device not passed by then.")]
Protocol = Annotated[
    str,
    typer.Option(help="Why attempts differ: unknown, planned, first-attempts or transactions."),
]
Assumption = Annotated[
    str, typer.Option(help="How false matches fall on people: typical, uneven or none.")
]
Spending = Annotated[str, typer.Option(help="For lan-demets: obrien-fleming or pocock.")]
Looks = Annotated[
    list[float] | None,
    typer.Option(help="For lan-demets: how many (5), or repeat it for shares of the full size."),
]
Runs = Annotated[int, typer.Option(help="How many tests to simulate.")]
ATTEMPTS = "Attempts by each person, or each ordered pair."
CORRELATION = "The correlation of two attempts by one person or pair."


def _takes_log(text: str, default: object = inspect.Parameter.empty) -> Callable[[Verb], Verb]:
    """`takes_scores`, with the argument described as a log."""

    def decorate(verb: Verb) -> Verb:
        wrapped: Any = takes_scores(verb)
        log = Annotated[list[str], typer.Argument(metavar="LOG", help=text)]
        flags = dict(wrapped.__signature__.parameters)
        flags["paths"] = flags["paths"].replace(annotation=log, default=default)
        wrapped.__signature__ = inspect.Signature(list(flags.values()))
        wrapped.__annotations__["paths"] = log
        return cast(Verb, wrapped)

    return decorate


@app.command()
def plan(
    limit: Limit,
    acceptable: Annotated[list[float], typer.Option(help=f"{ACCEPTABLE} Repeat it to compare.")],
    alpha: Alpha = 0.05,
    beta: Beta = 0.10,
    attempts: Annotated[int, typer.Option(help=ATTEMPTS)] = 1,
    correlation: Annotated[float, typer.Option(help=CORRELATION)] = 0.0,
    error: Annotated[str, typer.Option(help="fnmr, or fmr with everyone compared.")] = "fnmr",
    assumption: Assumption = "typical",
    spending: Spending = "obrien-fleming",
    looks: Looks = None,
    runs: Runs = 1000,
    seed: Seed = 0,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """How many people a test needs."""
    options = _options(locals())
    from dperf.sequential.planning import make_plan

    made = make_plan(**options)
    if as_json:
        print_json(made.settings, made.fixed + made.sequential)
    else:
        print_table(made.fixed, title="Tests of fixed size (size counts comparison pairs)")
        several = len(made.fixed) > 1
        rows = [
            {name: value for name, value in row.items() if not name.startswith("stop_")}
            for row in made.sequential
            if not several or row["true_rate"] in (row["acceptable"], limit)
        ]
        print_table(rows, title="Sequential tests: the chance of a pass, and quantiles of people")
        for row in rows:
            usual = row["test"] == "robust" and row["true_rate"] == row["acceptable"]
            if usual and math.isfinite(row["subjects_97_5"]):
                print(_planned(row))
    print_notes(made.notes)
    if plot:
        save_plot(made.as_dataset(), plot)


def _planned(row: dict[str, Any]) -> str:
    return (
        f"With a device at {exact_percent(row['acceptable'])}, the default test (robust) ends "
        f"within {row['subjects_50']:,.0f} people half the time, and within "
        f"{row['subjects_97_5']:,.0f} in 97.5% of tests."
    )


@app.command()
@_takes_log("A log in arrival order, or scores with --threshold.")
def decide(
    source: ScoreFiles,
    limit: Limit,
    acceptable: Acceptable,
    alpha: Alpha = 0.05,
    beta: Beta = 0.10,
    test: Test = "robust",
    error: Error = None,
    threshold: Threshold = None,
    complete: Annotated[
        bool, typer.Option("--complete", help="The last person or pair has finished.")
    ] = False,
    max_subjects: MaxSubjects = None,
    protocol: Protocol = "unknown",
    assumption: Assumption = "typical",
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

    It has errors and attempts or, for one row an attempt, error (0 or 1).
    """
    options = _options(locals(), "trace", "report", "title", "overwrite")
    if report:
        checked_page(report, overwrite=overwrite)
    elif title or overwrite:
        raise DperfError("--title and --overwrite are for a report. Add --report FILE.")
    from dperf import sequential

    result = sequential.decide(_data(source, scores=threshold is not None), **options)
    from dperf.results import verdict_record

    record = verdict_record(result)
    steps: list[Any] = result.trace.to_dict("records") if trace else []
    if as_json:
        record |= {"trace": steps} if trace else {}
        print_json(result.settings | {"notes": for_shell(result.notes)}, [record])
    else:
        print_table(steps)
        print(result)
    print_notes(result.notes)
    save_plot(result, plot)
    if report:
        from dperf.report.page import write_report

        facts = provenance(source, "Log" if threshold is None else "Scores")
        written = write_report(result, report, title=title, facts=facts, overwrite=overwrite)
        print_notes([f"Wrote {written}"])


@app.command()
@runs_on_dask
@_takes_log("A log or scores to draw from. Leave it out for a model.", default=None)
def simulate(
    source: ScoreFiles,
    limit: Limit,
    acceptable: Acceptable,
    alpha: Alpha = 0.05,
    beta: Beta = 0.10,
    test: Test = "robust",
    true_rate: Annotated[
        float | None,
        typer.Option(help="The model's rate; with scores, use the threshold nearest to it."),
    ] = None,
    attempts: Annotated[int | None, typer.Option(help=f"{ATTEMPTS} For the model.")] = None,
    correlation: Annotated[float | None, typer.Option(help=f"{CORRELATION} For the model.")] = None,
    error: Error = None,
    threshold: Threshold = None,
    replace: Annotated[bool, typer.Option(help="Whether someone may be drawn again.")] = True,
    draw: Annotated[str, typer.Option(help="For FMR: people, or pairs one by one.")] = "people",
    max_subjects: MaxSubjects = None,
    protocol: Protocol = "unknown",
    assumption: Assumption = "typical",
    spending: Spending = "obrien-fleming",
    looks: Looks = None,
    runs: Runs = 1000,
    seed: Seed = 0,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Try a test many times, on a log, on scores or on a beta-binomial model."""
    options = _options(locals(), "attempts", "correlation")
    from dperf import sequential

    model: dict[str, Any] = {"attempts": attempts, "correlation": correlation}
    model = {name: value for name, value in model.items() if value is not None}
    if source.paths and model:
        raise DperfError(
            "--attempts and --correlation describe a model. Leave out them or the file."
        )
    if source.paths:
        population = _data(source, scores=threshold is not None or true_rate is not None)
    elif true_rate is None:
        raise DperfError("Name a log or scores to draw from, or give --true-rate for a model.")
    else:
        population = sequential.BetaBinomial(options.pop("true_rate"), **model)
    result = sequential.simulate(population, **options)
    _show_simulation(result.drop_dims("run"), as_json=as_json)
    save_plot(result, plot)


def _show_simulation(result: "xr.Dataset", *, as_json: bool) -> None:
    if as_json:
        show(Printout.of(result), as_json=True)
        return
    values = {str(name): field.item() for name, field in result.data_vars.items()}
    for title, words in (
        ("Verdicts", ("pass_", "fail_", "undecided_")),
        ("Quantiles of the comparison pairs (stop) and the people used", ("stop_", "subjects_")),
        ("The population, and the saving of the median run", ("",)),
    ):
        print_table([{n: values.pop(n) for n in list(values) if n.startswith(words)}], title=title)
    print_notes(Printout.of(result).notes)


@app.command()
@_takes_log("A log, or scores with --threshold.")
def correlations(
    source: ScoreFiles, error: Error = None, threshold: Threshold = None, as_json: Json = False
) -> None:
    """How decisions are correlated, and the effective sample size."""
    from dperf import sequential

    data = _data(source, scores=threshold is not None)
    found = sequential.correlations(data, error=error, threshold=threshold)
    show(Printout.of(found), as_json=as_json)


def _options(flags: dict[str, Any], *own: str) -> dict[str, Any]:
    """The flags that go straight to the Python function."""
    options = {
        k: v for k, v in flags.items() if k not in ("source", "plot", "as_json", "looks", *own)
    }
    if looks := flags["looks"]:
        options["looks"] = looks if len(looks) > 1 else looks[0]
    return options


def _data(source: ScoreFiles, *, scores: bool) -> Any:
    if scores:
        return source.load()
    if source.has_flags or len(source.paths) > 1:
        raise DperfError(
            "A log is one file, and takes no flags for scores. Scores need --threshold."
        )
    return source.paths[0]
