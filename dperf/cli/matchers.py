"""`--compare`: each file, or each score column, as a matcher of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.output import Printout, show_matchers
from dperf.cli.plotting import save_plot
from dperf.cli.provenance import file_name
from dperf.errors import DperfError
from dperf.messages import cli as messages

if TYPE_CHECKING:
    import xarray as xr

Compare = Annotated[
    bool, typer.Option("--compare", help="Each file, or each --score-column, is another matcher.")
]


def matchers(source: ScoreFiles, *, compare: bool) -> Iterator[tuple[str, "xr.Dataset"]]:
    """Each matcher's name and scores, read when its turn comes. A lone one has no name."""
    if not compare:
        yield "", source.load()
        return
    if source.shards:
        raise DperfError("Give --compare or --shards, not both. Import each matcher's shards.")
    for path, stem in zip(source.paths, _names(source.paths), strict=True):
        if len(source.score_columns) < 2:
            yield stem, replace(source, paths=[path]).load()
            continue
        for column in dict.fromkeys(source.score_columns):
            name = f"{stem}, {column}" if len(source.paths) > 1 else column
            yield name, replace(source, paths=[path], score_columns=[column]).load()


def _names(paths: list[str]) -> list[str]:
    """The shortest names that tell the files apart."""
    files = [file_name(path) for path in paths]
    folders = [file_name(path.rstrip("/").rpartition("/")[0]) for path in paths]
    both = [f"{folder}/{file}" for folder, file in zip(folders, files, strict=True)]
    for names in ([Path(file).stem for file in files], files, folders, both):
        if len(set(names)) == len(paths) and all(names):
            return names
    twice = next(name for name in both if both.count(name) > 1)
    raise DperfError(f"Two of the files are called {twice}. Name each matcher once, or rename one.")


def analyse(
    source: ScoreFiles,
    analysis: Callable[["xr.Dataset"], tuple[Printout, Any]],
    *,
    compare: bool,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Print and plot all matchers together. `analysis` gives what to print and what to plot."""
    printouts, plotted = {}, {}
    for name, scores in matchers(source, compare=compare):
        try:
            printouts[name], plotted[name] = analysis(scores)
        except DperfError as error:
            if not name:
                raise
            raise DperfError(messages.OF_MATCHER(matcher=name, problem=error.note)) from error
    show_matchers(printouts, as_json=as_json)
    save_plot(plotted.get("", plotted), plot)
