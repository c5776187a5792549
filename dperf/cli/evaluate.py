"""`dperf evaluate`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import Compare, analyse
from dperf.cli.options import (
    By,
    Confidence,
    Fmr,
    Fpir,
    Json,
    Thresholds,
    many,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout, shell_settings
from dperf.cli.plotting import Plot

if TYPE_CHECKING:
    import xarray as xr


@runs_on_dask
@takes_scores
def evaluate(
    source: ScoreFiles,
    fmr: Fmr = None,
    threshold: Thresholds = None,
    rank: Annotated[list[int] | None, many("The worst rank that succeeds.", "1, 5, 10")] = None,
    gallery_size: Annotated[list[float] | None, many("A gallery up to the one tested.")] = None,
    fpir: Fpir = None,
    decision: Annotated[
        str,
        typer.Option(help="Accept a search on its best 'score', or its 'margin' over the next."),
    ] = "score",
    enrolled_share: Annotated[
        float, typer.Option(help="The share of users who are enrolled, for the total error.")
    ] = 0.5,
    by: By = None,
    confidence: Confidence = 0.95,
    compare: Compare = False,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Measure verification and identification rates on the scores as tested."""
    import dperf

    def analysis(scores: "xr.Dataset") -> tuple[Printout, Any]:
        result = dperf.evaluate(
            scores,
            **({"fmr": fmr} if fmr else {}),
            thresholds=threshold,
            ranks=rank,
            gallery_sizes=gallery_size,
            fpir=fpir,
            decision=decision,
            enrolled_share=enrolled_share,
            by=by,
            confidence=confidence,
        )
        if not plot:
            return _printout(result), None
        from dperf.report.analyses import with_curves

        return _printout(result), with_curves(scores, result)

    analyse(source, analysis, compare=compare, plot=plot, as_json=json)


def _printout(result: "xr.DataTree") -> Printout:
    from dperf.report.description import describe
    from dperf.results import notes_of, summary_tables

    settings, records, tables, notes = shell_settings(result.attrs), [], [], []
    for name, child in result.children.items():
        part = child.to_dataset()
        settings[name] = shell_settings(part.attrs)
        notes += notes_of(part.attrs)
        for number, table in enumerate(summary_tables(part)):
            records += [{"analysis": name, **record} for record in table]
            tables.append(("" if number else describe(part), table))
    return Printout(settings, records, tables, [*notes, *notes_of(result.attrs)])
