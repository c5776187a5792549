"""Runs a verb on each matcher of `--compare`, and adds their differences or fused subsets."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dperf.cli.fusion import FusedFiles
from dperf.cli.inputs import ScoreFiles
from dperf.cli.layouts import tables_of
from dperf.cli.matcher_files import each_matcher
from dperf.cli.output import UNNAMED, Printout, save_plot, shell_settings, show_matchers
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import cli as messages
from dperf.messages.comparison import NO_DIFFERENCES, NO_SUBSETS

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
    matchers = dict(load_matchers(source, compare=compare))
    for name, scores in matchers.items():
        try:
            printouts[name], to_plot[name] = analyse(scores)
        except DperfError as error:
            if not compare:
                raise
            raise DperfError(messages.OF_MATCHER(matcher=name, problem=error.note)) from error
    across, results_across = _across_matchers(source, matchers, printouts)
    show_matchers(printouts, as_json=as_json, across=across)
    save_plot([to_plot if compare else to_plot[UNNAMED], *results_across], plot)


def load_matchers(source: ScoreFiles, *, compare: bool) -> Iterator[tuple[str, "xr.Dataset"]]:
    """Each matcher's name and scores. Without `compare` there is one."""
    if not compare:
        yield UNNAMED, source.load()
        return
    if source.shards:
        raise DperfError(messages.COMPARE_WITH_SHARDS())
    if isinstance(source, FusedFiles):
        yield from source.matchers.items()
        yield " + ".join(source.matchers), source.load()
    else:
        yield from each_matcher(source)


def _across_matchers(
    source: ScoreFiles, matchers: dict[str, "xr.Dataset"], printouts: dict[str, Printout]
) -> tuple[Printout | None, list["xr.Dataset"]]:
    """Paired differences or fused subsets, wherever the matchers' own tables have a rate."""
    if len(matchers) == 1 and not isinstance(source, FusedFiles):
        return None, []
    from dperf.comparison.compare import comparison_result
    from dperf.comparison.options import ComparisonOptions
    from dperf.comparison.subsets import subsets_result

    analyse = partial(comparison_result, matchers)
    left_out = NO_DIFFERENCES
    if isinstance(source, FusedFiles) and len(matchers) == 1:
        analyse = partial(subsets_result, source.fusion)
        left_out = NO_SUBSETS

    settings = next(iter(printouts.values())).settings
    of_parts = [part for part in settings.values() if isinstance(part, dict)]
    records = [printout.records for printout in printouts.values()]
    try:
        options = ComparisonOptions.of_answers(records, [*of_parts, settings])
        if options is None:
            return None, []
        result = analyse(options)
    except DperfError as error:
        return Printout({}, [], [], [left_out(reason=error.note)]), []
    said = [note for printout in printouts.values() for note in printout.notes]
    said += [note for scores in matchers.values() for note in scores.attrs.get("notes", ())]
    return _printout(result, said), [result]


def _printout(result: "xr.Dataset", notes_said: list[Note]) -> Printout:
    """In JSON, a row's `scores` is its two matchers, or its subset."""
    from dperf.comparison.wording import describe
    from dperf.results import notes_of, tables

    analysis = result.attrs["analysis"]
    label = "contrast" if analysis == "compare" else "subset"
    rows = [row for table in tables(result) for row in table]
    return Printout(
        settings={analysis: shell_settings(result.attrs)},
        records=[{"scores": row[label], "analysis": analysis, **row} for row in rows],
        tables=tables_of([result]),
        notes=[note for note in notes_of(result.attrs) if note not in notes_said],
        basis=describe(result).splitlines(),
    )
