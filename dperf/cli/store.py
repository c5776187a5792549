"""`dperf import`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.options import Json, Overwrite, runs_on_dask, takes_scores
from dperf.cli.output import for_shell, print_json, print_notes
from dperf.cli.plotting import Plot, save_plot
from dperf.formatting import cell


@runs_on_dask
@takes_scores
def import_scores(
    source: ScoreFiles,
    output: Annotated[str, typer.Option("--output", "-o", metavar="STORE", help="Where to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Save score files as a Zarr store, which every verb opens at once."""
    from dperf.scores.store import check_target, save

    target = Path(check_target(output, overwrite=overwrite))
    # Beside the store there is room for the scores, and workers can see them. A store at a URL has
    # no such place, and uses the system's temporary folder.
    folders = target.parents if target.is_absolute() else []
    beside = next((folder for folder in folders if folder.exists()), None)
    with TemporaryDirectory(prefix=f"{target.name}.reading-", dir=beside) as scratch:
        scores = source.load(scratch=scratch)
        save(scores, output, overwrite=overwrite)
    print(f"Wrote {output}.")


@runs_on_dask
@takes_scores
def info(source: ScoreFiles, plot: Plot = None, json: Json = False) -> None:
    """Say what a score file or a store holds, and what it can be used for."""
    from dperf.scan.inventory import inventory

    facts, notes = inventory(scores := source.load())
    if json:
        print_json({"source": source.paths, "notes": for_shell(notes)}, [facts])
    else:
        for name, value in facts.items():
            print(f"  {name:{max(map(len, facts))}}  {cell(name, value)}")
    print_notes(notes)
    if plot:
        from dperf.report.analyses import distributions

        save_plot(distributions(scores), plot)
