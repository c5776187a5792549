"""`dperf certify`: one verdict on every requirement of a plan."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.options import Json, Overwrite, Plot, Title, takes_log_or_scores
from dperf.cli.output import Printout, TitledTable, print_notes, save_plot, show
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
_COLUMNS = ("requirement", "verdict", "rate", "bound", "limit", "bound_method", "robust_bound")
_COUNTS = ("people", "errors", "attempts", "more_people", "stopped_at", "later_people")
_CREW_COLUMNS = ("crew_people", "crew_share", "quota_least", "quota_most", "quota_verdict")


@takes_log_or_scores("Logs, or scores with --threshold, in any mix.", required=False)
def certify(
    source: ScoreFiles,
    plan: PlanFlag,
    threshold: Annotated[float | None, typer.Option(help="Decide scores at this value.")] = None,
    crew: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of subjects and their attributes.")
    ] = None,
    print_plan: PrintPlan = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the assessor's report, in HTML.")
    ] = None,
    title: Title = None,
    overwrite: Overwrite = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Pass, fail or continue, on every requirement of a plan.

    To start a plan: dperf certify --print-plan common-criteria > plan.toml
    """
    if report:
        checked_page(report, overwrite=overwrite)
    elif title or overwrite:
        raise DperfError(cli_messages.REPORT_FLAGS_WITHOUT_REPORT())
    import dperf
    from dperf.certification.plan import read_plan

    read_plan(plan)  # before any scores are loaded
    logs, options = _inputs(source, has_threshold=threshold is not None)
    result = dperf.certify(logs or None, plan=plan, threshold=threshold, crew=crew, **options)
    show(_printout(result), as_json=as_json)
    save_plot(result, plot)
    if report:
        facts = _fingerprints(source.paths, crew)
        path = dperf.write_report(result, report, title=title, facts=facts, overwrite=overwrite)
        print_notes([cli_messages.WROTE(path=path)])


def _inputs(source: ScoreFiles, *, has_threshold: bool) -> tuple[list[Any], dict[str, Any]]:
    """The logs and scores, and the options that `certify` is to read them with."""
    from dperf.logs import is_log, read_log

    options = {name: value for name, value in source.options.items() if name in _LOG_OPTIONS}
    if options == source.options and not replace(source, options={}).has_flags:
        return list(source.paths), options
    # Only `load` takes the other flags, so each file is read here.
    score_paths = [path for path in source.paths if not is_log(path, options.get("columns"))]
    if not score_paths or not has_threshold:
        raise DperfError(messages.SCORE_FLAGS_WITHOUT_SCORES())
    logs = [read_log(path, **options) for path in source.paths if path not in score_paths]
    return [*logs, replace(source, paths=score_paths).load()], {}


def _printout(result: "xr.Dataset") -> Printout:
    import json

    from dperf.certification.result import ANALYSIS
    from dperf.certification.wording import verdict_summary
    from dperf.results import tables

    printout = Printout.of(result)
    if result.attrs["analysis"] != ANALYSIS:  # the size of a test without logs
        return printout
    rows, crew_rows, _ = tables(result)
    headline = f"Verdict: {result.attrs['verdict']}. {verdict_summary(result)}"
    titled = [
        TitledTable(headline, _shown([row for row in rows if not row["part_of"]])),
        TitledTable("By group and species", _shown([row for row in rows if row["part_of"]])),
        TitledTable(
            "The crew's quotas",
            [
                {name: row[name] for name in ("crew_group", *_CREW_COLUMNS)}
                for row in crew_rows
                if row["quota_verdict"]
            ],
        ),
    ]
    return replace(
        printout,
        settings={**printout.settings, "plan": json.loads(result.attrs["plan"])},
        tables=[table for table in titled if table.rows],
    )


def _shown(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The main columns of the rows, without those that say nothing."""
    from dperf.certification.wording import has_other_method, whole_or_none

    names = [name for name in _COLUMNS if name != "robust_bound" or has_other_method(rows)]
    counts = [name for name in _COUNTS if name in _COUNTS[:3] or any(row[name] > 0 for row in rows)]
    return [
        {name: row[name] for name in names} | {name: whole_or_none(row[name]) for name in counts}
        for row in rows
    ]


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
