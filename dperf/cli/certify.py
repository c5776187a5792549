"""`dperf certify`: one verdict on every requirement of a plan."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli import sizing
from dperf.cli.inputs import ScoreFiles
from dperf.cli.options import Json, Overwrite, Plot, Title, takes_log_or_scores
from dperf.cli.output import Printout, print_json, print_notes, print_table, save_plot, show
from dperf.errors import DperfError
from dperf.messages import certification as messages
from dperf.messages import cli as cli_messages
from dperf.report.page_file import checked_page

if TYPE_CHECKING:
    import xarray as xr

PlanFlag = Annotated[
    str,
    typer.Option(
        metavar="FILE|NAME", help="A TOML file, or common-criteria, nist-800-63b or fido-example."
    ),
]


def _print_plan(name: str | None) -> None:
    if name is not None:
        from dperf.certification.presets import preset_text

        print(preset_text(name), end="")
        raise typer.Exit


PrintPlan = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", callback=_print_plan, is_eager=True, help="Print a preset to start from."
    ),
]

# The flags for reading scores that a log takes too.
_LOG_OPTIONS = ("where", "columns")
_FIGURES = ("verdict", "rate", "bound", "limit", "bound_method", "robust_bound")
_COUNTS = ("people", "errors", "attempts", "more_people", "stopped_at", "later_people")
_CREW_COLUMNS = (
    "crew_group",
    "crew_people",
    "crew_share",
    "quota_least",
    "quota_most",
    "quota_verdict",
)


@takes_log_or_scores("Logs, or scores with --threshold, in any mix.", required=False)
def certify(
    source: ScoreFiles,
    plan: PlanFlag,
    threshold: Annotated[float | None, typer.Option(help="Decide scores at this value.")] = None,
    crew: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of subjects and their attributes.")
    ] = None,
    print_plan: PrintPlan = None,
    instances: sizing.Instances = None,
    transactions: sizing.Transactions = None,
    correlation: sizing.Correlation = None,
    true_rate: sizing.TrueRates = None,
    runs: sizing.Runs = None,
    seed: sizing.SizingSeed = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the assessor's report, in HTML.")
    ] = None,
    title: Title = None,
    overwrite: Overwrite = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Pass, fail or continue, on every requirement of a plan.

    Without logs, it says how many people the plan needs.

    To start a plan: dperf certify --print-plan common-criteria > plan.toml
    """
    if report:
        checked_page(report, overwrite=overwrite)
    elif title or overwrite:
        raise DperfError(cli_messages.REPORT_FLAGS_WITHOUT_REPORT())
    import dperf
    from dperf.certification.plan import read_plan

    read_plan(plan)  # before any scores are loaded
    sizing_flags = {
        "instances": instances,
        "transactions": transactions,
        "correlation": correlation,
        "true_rates": true_rate,
        "runs": runs,
        "seed": seed,
    }
    sizing_options = sizing.given_options(sizing_flags, has_logs=bool(source.paths))
    if source.paths:
        logs, options = _inputs(source, has_threshold=threshold is not None)
        result = dperf.certify(logs, plan=plan, threshold=threshold, crew=crew, **options)
        _show_result(result, as_json=as_json)
    else:
        result = dperf.size_test(plan, **sizing_options)
        show(sizing.sizes_printout(result), as_json=as_json)
    save_plot(result, plot)
    if report:
        facts = _fingerprints(source.paths or [], crew)
        if source.options.get("polarity") == "distance":
            facts["Scores"] = "distances, which match at or below the threshold"
        path = dperf.write_report(result, report, title=title, facts=facts, overwrite=overwrite)
        print_notes([cli_messages.WROTE(path=path)])


def _inputs(source: ScoreFiles, *, has_threshold: bool) -> tuple[list[Any], dict[str, Any]]:
    """The logs and scores, and the options that `certify` is to read them with."""
    from dperf.certification.certify import refuse_repeated_files
    from dperf.logs import is_log, read_log

    options = {name: value for name, value in source.options.items() if name in _LOG_OPTIONS}
    if options == source.options and not replace(source, options={}).has_flags:
        return list(source.paths), options
    # Only `load` takes the other flags, so each file is read here.
    score_paths = [path for path in source.paths if not is_log(path, options.get("columns"))]
    if not score_paths or not has_threshold:
        raise DperfError(messages.SCORE_FLAGS_WITHOUT_SCORES())
    refuse_repeated_files(source.paths)
    logs = [read_log(path, **options) for path in source.paths if path not in score_paths]
    return [*logs, replace(source, paths=score_paths).load()], {}


def _show_result(result: "xr.Dataset", *, as_json: bool) -> None:
    printout = Printout.of(result)
    if as_json:
        plan = json.loads(result.attrs["plan"])
        print_json({**printout.settings, "plan": plan}, printout.records)
    else:
        _print_verdict(result)
    print_notes(printout.notes)


def _print_verdict(result: "xr.Dataset") -> None:
    from dperf.certification.wording import verdict_summary
    from dperf.results import tables

    rows, crew_rows, _ = tables(result)
    print(f"Verdict: {result.attrs['verdict']}. {verdict_summary(result)}")
    print_table(_shown([row for row in rows if not row["part_of"]]))
    parts = [row for row in rows if row["part_of"]]
    if parts:
        print_table(_shown(parts), title="By group and species")
    quotas = [
        {name: row[name] for name in _CREW_COLUMNS} for row in crew_rows if row["quota_verdict"]
    ]
    if quotas:
        print_table(quotas, title="The crew's quotas")


def _shown(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The main columns of the rows, without those that say nothing."""
    from dperf.certification.wording import has_other_method, row_name, whole_or_none

    figures = [name for name in _FIGURES if name != "robust_bound" or has_other_method(rows)]
    counts = [name for name in _COUNTS if any(row[name] > 0 for row in rows) or name == "errors"]
    shown = []
    for row in rows:
        cells = {"requirement": row_name(row)}
        cells |= {name: row[name] for name in figures}
        shown.append(cells | {name: whole_or_none(row[name]) for name in counts})
    return shown


def _fingerprints(paths: list[str], crew: str | None) -> dict[str, str]:
    """Each input's hash. Its name stays out of the report, as labs name files after people."""
    from dperf._files import split_sheet
    from dperf.sweep.sources import file_sha256

    inputs = {f"Input {number}": path for number, path in enumerate(paths, start=1)}
    if crew:
        inputs["The crew's table"] = crew
    files = {label: split_sheet(Path(path).expanduser()).file for label, path in inputs.items()}
    return {
        label: f"SHA-256 {file_sha256(file)}" if file.is_file() else "a store or a folder"
        for label, file in files.items()
    }
