"""`dperf certify`: one verdict on every requirement of a plan."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli import sizing
from dperf.cli.help import OUTPUT
from dperf.cli.inputs import ScoreFiles
from dperf.cli.options import (
    THRESHOLD_SPELLING,
    Json,
    Overwrite,
    Plot,
    Title,
    flag,
    takes_log_or_scores,
)
from dperf.cli.output import (
    Printout,
    print_basis,
    print_json,
    print_notes,
    print_tables,
    save_plot,
    show,
)
from dperf.cli.text import TitledTable, wrapped
from dperf.cli.values import TypedThreshold, threshold_on
from dperf.errors import DperfError
from dperf.formatting import in_one_notation
from dperf.messages import certification as messages
from dperf.messages import cli as cli_messages
from dperf.report.page_file import checked_page

if TYPE_CHECKING:
    import xarray as xr

_PRESETS = "common-criteria, nist-800-63b or fido-example"

PlanFlag = Annotated[str, flag("FILE|NAME", f"A TOML file, or a preset: {_PRESETS}.")]
Threshold = Annotated[
    TypedThreshold | None,
    flag("THRESHOLD", f"Decide scores at this threshold: {THRESHOLD_SPELLING}."),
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
_COUNTS = ("people", "errors", "attempts", "stopped_at", "later_people")
_HEADINGS = {
    "bound": "Upper bound",
    "bound_method": "Method",
    "stopped_at": "Stopped at person",
    "later_people": "People after the stop",
}
_CREW_HEADINGS = {
    "crew_group": "Group",
    "quota_verdict": "Verdict",
    "crew_people": "People",
    "crew_share": "Share",
    "quota_least": "At least",
    "quota_most": "At most",
}


@takes_log_or_scores("Logs, or scores with --threshold, in any mix.", required=False)
def certify(
    source: ScoreFiles,
    plan: PlanFlag,
    threshold: Threshold = None,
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
        Path | None, flag("FILE", "Write the assessor's report, in HTML.", group=OUTPUT)
    ] = None,
    title: Title = None,
    overwrite: Overwrite = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Give one verdict on every requirement of a plan: pass, fail or continue.

    Without logs, it says how many people the plan needs.

    Example:
        dperf certify --print-plan common-criteria > plan.toml
        dperf certify log.csv --plan plan.toml --report verdict.html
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
        logs, crew_columns = _inputs(source, threshold, crew)
        number = threshold_on(threshold, *logs)
        result = dperf.certify(logs, plan=plan, threshold=number, crew=crew, columns=crew_columns)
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


def _inputs(
    source: ScoreFiles, threshold: TypedThreshold | None, crew: str | None
) -> tuple[list[Any], dict[str, str]]:
    """The logs and scores, and the `columns` that the crew's table has. Says how each was read."""
    from dperf.certification.certify import refuse_repeated_files
    from dperf.logs import is_log
    from dperf.logs.sources import columns_of_each

    tables = [*source.paths, crew] if crew else source.paths
    columns = dict(zip(tables, columns_of_each(tables, source.options.get("columns")), strict=True))
    score_paths = [path for path in source.paths if threshold and not is_log(path, columns[path])]
    log_options = {name: value for name, value in source.options.items() if name in _LOG_OPTIONS}
    has_score_flags = log_options != source.options or replace(source, options={}).has_flags
    if has_score_flags and not score_paths:
        raise DperfError(messages.SCORE_FLAGS_WITHOUT_SCORES())
    refuse_repeated_files(source.paths)

    inputs: list[Any] = []
    for path in source.paths:
        own = {"columns": columns[path] or None}
        if path not in score_paths:
            inputs.append(ScoreFiles([path], log_options | own, []).read_log())
        elif not has_score_flags:
            inputs.append(replace(source, paths=[path], options=log_options | own).load())
        elif path == score_paths[0]:  # the flags describe the score files as one set
            shared = {role: name for each in score_paths for role, name in columns[each].items()}
            options = source.options | {"columns": shared or None}
            inputs.append(replace(source, paths=score_paths, options=options).load())
    return inputs, columns[crew] if crew else {}


def _show_result(result: "xr.Dataset", *, as_json: bool) -> None:
    printout = Printout.of(result)
    if as_json:
        plan = json.loads(result.attrs["plan"])
        print_json({**printout.settings, "plan": plan}, printout.records)
    else:
        _print_verdict(result)
    print_notes(printout.notes)


def _print_verdict(result: "xr.Dataset") -> None:
    from dperf.certification.wording import how_to_read, judged_rows
    from dperf.results import tables

    rows, crew_rows, _ = tables(result)
    print(verdict_line(result), end="\n\n")
    quotas = [
        {name: row[name] for name in _CREW_HEADINGS} for row in crew_rows if row["quota_verdict"]
    ]
    all_tables = [
        verdict_table("", [row for row in rows if not row["part_of"]]),
        verdict_table("By group and species", [row for row in rows if row["part_of"]]),
        TitledTable("The crew's quotas", quotas, _CREW_HEADINGS),
        _counts_table(judged_rows(rows)),
    ]
    print_tables(table for table in all_tables if table.rows)
    rule = "A requirement is met if the upper bound on its rate is within its limit."
    print_basis([rule, *how_to_read(rows)])


def verdict_line(result: "xr.Dataset") -> str:
    """The whole test's verdict, and which requirements stand in the way of a pass."""
    from dperf.certification.wording import verdict_summary

    return wrapped(f"Verdict: {result.attrs['verdict']}. {verdict_summary(result)}")


def verdict_table(title: str, rows: list[dict[str, Any]]) -> TitledTable:
    """Each row's verdict, with its rate, bound and limit in one notation."""
    from dperf.certification.wording import has_other_method, row_name, whole_or_none

    shown = []
    for row in rows:
        figures = [row[name] for name in ("bound", "rate", "limit", "robust_bound")]
        bound, rate, limit, robust_bound = in_one_notation("rate", figures)
        cells = {
            "requirement": row_name(row),
            "verdict": row["verdict"],
            "rate": rate,
            "bound": bound,
            "limit": limit,
            "bound_method": row["bound_method"],
        }
        if has_other_method(rows):
            cells["robust_bound"] = robust_bound
        shown.append(cells | {"more_people": whole_or_none(row["more_people"]) or None})
    expendable = ["more_people", "bound_method"]
    return TitledTable(title, shown, _HEADINGS, expendable, usual={"more_people": None})


def _counts_table(rows: list[dict[str, Any]]) -> TitledTable:
    from dperf.certification.wording import row_name, whole_or_none

    names = [name for name in _COUNTS if any(row[name] > 0 for row in rows) or name == "errors"]
    shown = [
        {"requirement": row_name(row)} | {name: whole_or_none(row[name]) for name in names}
        for row in rows
    ]
    return TitledTable("What the verdicts rest on", shown, _HEADINGS)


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
