"""`dperf run`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dperf.cli.options import Json, runs_on_dask
from dperf.cli.output import print_json, print_notes, print_table
from dperf.cli.plotting import Plot, save_plot
from dperf.errors import DperfError
from dperf.formatting import attributed
from dperf.results import pieces

if TYPE_CHECKING:
    import xarray as xr


@runs_on_dask
def run(
    config: Annotated[Path, typer.Argument(metavar="CONFIG.toml")],
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Where results go.", show_default="CONFIG-results"),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the cells and stop.")] = False,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Run a sweep of analyses from a TOML file. Running it again does only what is missing."""
    from dperf.sweep.run import FailedCellsError, cell_states, run

    if dry_run and plot:
        raise DperfError("A dry run has no results to draw. Leave out --plot or --dry-run.")
    if dry_run:
        cells = [
            {"cell": name, "state": state} for name, state in cell_states(config, out=out).items()
        ]
        if json:
            print_json({"config": str(config)}, cells)
        else:
            print_table(cells)
        if failing := sum(cell["state"].startswith("fails") for cell in cells):
            raise DperfError(f"{failing:,} of {len(cells):,} cells would fail, as listed.")
        return
    try:
        _show(run(config, out=out), plot, as_json=json)
    except FailedCellsError as error:
        _show(error.results, plot, as_json=json)
        raise


def _show(tree: "xr.DataTree", plot: Path | None, *, as_json: bool) -> None:
    from dperf.sweep.export import joined_tables, records, settings
    from dperf.sweep.store import cell_results

    cells = list(cell_results(tree))
    if as_json:
        print_json(settings(tree), records(tree))
    else:
        last = None
        parts = (replace(cell, result=piece) for cell in cells for piece in pieces(cell.result))
        for key, table in joined_tables(parts).items():
            print_table(table, title="" if key[:2] == last else ": ".join(dict.fromkeys(key[:2])))
            last = key[:2]
    notes: dict[str, dict[str, list[str]]] = {}
    for cell in cells:
        name = ", ".join(map(str, cell.labels.values()))
        notes.setdefault(cell.analysis, {}).setdefault(name, []).extend(cell.result.attrs["notes"])
    print_notes(f"{name}: {note}" for name, own in notes.items() for note in attributed(own))
    done = "{reused:,} of {cells:,} cells were already done. The results are in {source}."
    print_notes([done.format(**tree.encoding)])
    save_plot(tree, plot)
