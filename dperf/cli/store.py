"""`dperf import` and `dperf info`: save score files as a store, and say what they hold."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.options import Json, Overwrite, Plot, runs_on_dask, takes_scores
from dperf.cli.output import for_shell, print_json, print_notes, save_plot
from dperf.cli.text import labelled_lines, wrapped
from dperf.formatting import cell, heading
from dperf.messages import cli as messages

Output = Annotated[str, typer.Option("--output", "-o", metavar="STORE", help="Where to write.")]

# The facts whose names do not speak for themselves.
_FACTS = {
    "genuine_pairs": "Mated pairs",
    "impostor_pairs": "Non-mated pairs",
    "failed_genuine": "Failed mated pairs",
    "failed_impostor": "Failed non-mated pairs",
    "searches_without_mate": "Searches without a mate",
    "attributes": "Attributes, for --by",
}


@runs_on_dask
@takes_scores
def import_scores(source: ScoreFiles, output: Output, overwrite: Overwrite = False) -> None:
    """Save score files as a Zarr store, which every command opens at once.

    Example:
        dperf import scores.csv -o scores.zarr
    """
    import dask

    from dperf.cluster import workers_can_see
    from dperf.scores.store import check_target, save

    target = Path(check_target(output, overwrite=overwrite))
    with TemporaryDirectory(prefix=f"{target.name}.reading-", dir=_folder_near(target)) as scratch:
        files = [path for path in source.paths if Path(path).exists()]
        on_threads = not workers_can_see([scratch, *files])
        if on_threads:
            print_notes([messages.IMPORT_RUNS_HERE()])
        with dask.config.set({"scheduler": "threads"} if on_threads else {}):
            save(source.load(scratch=scratch), output, overwrite=overwrite)
    print(f"Wrote {output}.")


def _folder_near(store: Path) -> Path | None:
    """A folder for temporary files. Near the store there is room, and workers can see them.

    A store at a URL has no such place. It gets None, which means the system's temporary folder.
    """
    if not store.is_absolute():
        return None
    return next((folder for folder in store.parents if folder.exists()), None)


@runs_on_dask
@takes_scores
def info(source: ScoreFiles, plot: Plot = None, as_json: Json = False) -> None:
    """Say what a score file or a store holds, and what it can be used for.

    Example:
        dperf info scores.csv
    """
    from dperf.scan.inventory import inventory

    scores = source.load()
    facts, notes = inventory(scores)
    if as_json:
        print_json({"source": source.paths, "notes": for_shell(notes)}, [facts])
    else:
        print(wrapped(_uses(facts)), end="\n\n")
        labelled = {_FACTS.get(name) or heading(name): cell(name, facts[name]) for name in facts}
        print(labelled_lines(labelled))
    print_notes(notes)
    if plot:
        from dperf.report.analyses import distributions

        save_plot(distributions(scores), plot)


def _uses(facts: dict[str, Any]) -> str:
    """What the scores can answer, in a sentence."""
    uses = []
    if facts.get("genuine_pairs") and facts.get("impostor_pairs"):
        uses.append("verification")
    if "tested_gallery_size" in facts:
        uses.append(f"identification, in a gallery of {facts['tested_gallery_size']:,}")
    if not uses:
        return "These scores lack mated or non-mated pairs, and an evaluation needs both."
    return f"These scores serve {' and '.join(uses)}."
