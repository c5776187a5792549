"""`--compare`: each file, or each score column, as a matcher of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dperf.cli.inputs import ScoreFiles, file_name
from dperf.cli.output import UNNAMED, Printout, save_plot, show_matchers
from dperf.errors import DperfError
from dperf.messages import cli as messages

if TYPE_CHECKING:
    import xarray as xr


def analyse_matchers(
    source: ScoreFiles,
    analyse: Callable[["xr.Dataset"], tuple[Printout, object]],
    *,
    compare: bool,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Analyse each matcher in turn, and then print and plot them together.

    Args:
        source: The score files.
        analyse: Takes one matcher's scores, and returns what to print and what to plot.
        compare: Whether the files hold several matchers.
        plot: The file to draw in, if any.
        as_json: Whether to print JSON in place of tables.
    """
    printouts = {}
    to_plot = {}
    for name, scores in load_matchers(source, compare=compare):
        try:
            printouts[name], to_plot[name] = analyse(scores)
        except DperfError as error:
            if not compare:
                raise
            raise DperfError(messages.OF_MATCHER(matcher=name, problem=error.note)) from error
    show_matchers(printouts, as_json=as_json)
    save_plot(to_plot if compare else to_plot[UNNAMED], plot)


def load_matchers(source: ScoreFiles, *, compare: bool) -> Iterator[tuple[str, "xr.Dataset"]]:
    """Each matcher's name and scores, read when its turn comes. Without `compare` there is one."""
    if not compare:
        yield UNNAMED, source.load()
        return
    if source.shards:
        raise DperfError(messages.COMPARE_WITH_SHARDS())
    for path, short_name in zip(source.paths, _short_names(source.paths), strict=True):
        one_file = replace(source, paths=[path])
        if len(source.score_columns) <= 1:
            yield from _matchers_of_one_file(
                short_name, one_file.load(), alone=len(source.paths) == 1
            )
            continue
        for column in dict.fromkeys(source.score_columns):
            name = f"{short_name}, {column}" if len(source.paths) > 1 else column
            yield name, replace(one_file, score_columns=[column]).load()


def _matchers_of_one_file(
    name: str, scores: "xr.Dataset", *, alone: bool
) -> Iterator[tuple[str, "xr.Dataset"]]:
    """The scores as one matcher, or as several if each pair is repeated for each of them."""
    from dperf.scores import repeats

    parts = repeats.split(scores)
    if not parts:
        yield name, scores
    for value, part in parts.items():
        yield value if alone else f"{name}, {value}", part


def _short_names(paths: list[str]) -> list[str]:
    """The shortest names that tell the files apart."""
    files = [file_name(path) for path in paths]
    stems = [Path(file).stem for file in files]
    folders = [file_name(path.rstrip("/").rpartition("/")[0]) for path in paths]
    full_names = [f"{folder}/{file}" for folder, file in zip(folders, files, strict=True)]
    for names in (stems, files, folders, full_names):
        if all(names) and len(set(names)) == len(paths):
            return names
    repeated = next(name for name in full_names if full_names.count(name) > 1)
    raise DperfError(messages.MATCHER_NAME_REPEATED(name=repeated))
