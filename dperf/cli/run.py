"""`dperf run`: a sweep of analyses from a TOML file."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dperf.cli.layouts import tables_of
from dperf.cli.options import Json, Plot, flag, runs_on_dask
from dperf.cli.output import (
    print_basis,
    print_json,
    print_notes,
    print_table,
    print_tables,
    save_plot,
)
from dperf.cli.text import Records, TitledTable
from dperf.errors import DperfError
from dperf.formatting import attributed
from dperf.messages import cli as messages

if TYPE_CHECKING:
    import xarray as xr

    from dperf.sweep.store import CellResult

ConfigFile = Annotated[
    Path, typer.Argument(metavar="CONFIG.toml", help="The sources of scores, and the analyses.")
]
Out = Annotated[str | None, flag("DIR", "Where results go.", default="CONFIG-results")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the cells and stop.")]


@runs_on_dask
def run(
    config: ConfigFile,
    out: Out = None,
    dry_run: DryRun = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Run a sweep of analyses from a TOML file.

    Running it again does only what is missing.

    Example:
        dperf run sweep.toml --out results
    """
    import dperf
    from dperf.sweep.run import FailedCellsError

    if dry_run and plot:
        raise DperfError(messages.DRY_RUN_WITH_PLOT())
    if dry_run:
        _list_cells(config, out, as_json=as_json)
        return
    try:
        tree = dperf.run(config, out=out)
    except FailedCellsError as error:
        _show_results(error.results, plot, as_json=as_json)
        raise
    _show_results(tree, plot, as_json=as_json)


def _list_cells(config: Path, out: str | None, *, as_json: bool) -> None:
    from dperf.sweep.run import dry_run

    statuses = dry_run(config, out=out)
    rows = []
    for status in statuses:
        state = f"{status.state}: {status.failure}" if status.failure else status.state
        rows.append({"cell": status.name, "state": state})
    if as_json:
        print_json({"config": str(config)}, rows)
    else:
        print_table(rows)
    failing = sum(status.state == "fails" for status in statuses)
    if failing:
        raise DperfError(messages.CELLS_WOULD_FAIL(failing=failing, cells=len(statuses)))


def _show_results(tree: "xr.DataTree", plot: Path | None, *, as_json: bool) -> None:
    from dperf.sweep.export import records, settings
    from dperf.sweep.store import cell_results

    cells = list(cell_results(tree))
    if as_json:
        print_json(settings(tree), records(tree))
    else:
        _print_tables(cells)
    _print_cell_notes(cells)
    progress = messages.CELLS_REUSED(
        reused=tree.encoding["reused"], cells=tree.encoding["cells"], folder=tree.encoding["source"]
    )
    print_notes([progress])
    save_plot(tree, plot)


def _print_tables(cells: list["CellResult"]) -> None:
    """Print the cells' tables, as one where they are of one analysis and have the same columns."""
    from dperf.sweep.export import labelled_row

    joined: dict[tuple[str, ...], TitledTable] = {}
    for cell in cells:
        for table in tables_of([cell.result]):
            rows: Records = [labelled_row(cell, dict(row)) for row in table.rows]
            key = (cell.analysis, *rows[0])
            title = f"{cell.analysis}: {table.title}" if table.title else cell.analysis
            if key in joined:
                rows = [*joined[key].rows, *rows]
                if title != joined[key].title:  # it names something that is swept
                    title = cell.analysis
            joined[key] = replace(table, title=title, rows=rows)
    print_tables(joined.values())
    print_basis([])


def _print_cell_notes(cells: list["CellResult"]) -> None:
    """Print each note once for an analysis. They name keywords, as the config does, not flags."""
    notes_by_analysis: dict[str, dict[str, list[str]]] = {}
    for cell in cells:
        notes_by_cell = notes_by_analysis.setdefault(cell.analysis, {})
        cell_name = ", ".join(str(label) for label in cell.labels.values())
        notes_by_cell.setdefault(cell_name, []).extend(cell.result.attrs["notes"])
    for analysis, notes_by_cell in notes_by_analysis.items():
        print_notes(f"{analysis}: {note}" for note in attributed(notes_by_cell))
