"""`dperf predict`: identification accuracy in a larger gallery."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import analyse_matchers
from dperf.cli.options import (
    Compare,
    Confidence,
    Json,
    MinRate,
    Plot,
    Predictors,
    Seed,
    repeatable,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout, Records, TitledTable
from dperf.formatting import exact_percent

if TYPE_CHECKING:
    import xarray as xr

GallerySizes = Annotated[list[float] | None, repeatable("People in the gallery, such as 1e5.")]
Ranks = Annotated[list[int] | None, repeatable("The worst rank that succeeds.", default="1")]
FpirTargets = Annotated[list[float] | None, repeatable("Find the threshold for this FPIR.")]
OpenSetThresholds = Annotated[list[float] | None, repeatable("Give FPIR and FNIR at this score.")]
ExcludeSuspects = Annotated[
    bool, typer.Option("--exclude-suspects", help="Leave out suspected twins and wrong labels.")
]
TwinShare = Annotated[
    float | None, typer.Option(help="The share of people with a twin or duplicate enrolled.")
]
ListSuspects = Annotated[
    bool, typer.Option("--list-suspects", help="Add a table of suspected twins and wrong labels.")
]
Backtest = Annotated[bool, typer.Option(help="Also predict the tested gallery from a tenth of it.")]

# The title of the table that holds each of these fields. It is filled from the result's attributes.
TITLES = {
    "rate": "Identification rate, from {searches:,} searches by {people:,} people in a gallery of "
    "{tested_gallery_size:,}, with two-sided {level} intervals",
    "threshold": "The threshold for each target FPIR, which is from {fpir_from}",
    "given_fpir": "Errors at the given thresholds; FPIR is from {fpir_from}",
    "largest_gallery": "The largest gallery that keeps the rate",
    "backtest_rmse": "Backtest: the tested gallery of {tested_gallery_size:,}, predicted from "
    "random galleries of {backtest_gallery_size:,}",
}


@runs_on_dask
@takes_scores
def predict(
    source: ScoreFiles,
    gallery_size: GallerySizes = None,
    predictor: Predictors = None,
    rank: Ranks = None,
    fpir: FpirTargets = None,
    threshold: OpenSetThresholds = None,
    min_rate: MinRate = None,
    exclude_suspects: ExcludeSuspects = False,
    twin_share: TwinShare = None,
    list_suspects: ListSuspects = False,
    backtest: Backtest = True,
    confidence: Confidence = 0.95,
    seed: Seed = 0,
    compare: Compare = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Predict identification accuracy in a larger gallery."""
    import dperf

    def analyse(scores: "xr.Dataset") -> tuple[Printout, object]:
        result = dperf.predict(
            scores,
            gallery_sizes=gallery_size or None,
            predictors=predictor,
            ranks=rank or [1],
            fpir=fpir,
            thresholds=threshold,
            min_rate=min_rate,
            exclude_suspects=exclude_suspects,
            twin_share=twin_share,
            backtest=backtest,
            confidence=confidence,
            seed=seed,
        )
        printout = _printout(result)
        if list_suspects:
            printout = _with_suspects(printout, scores)
        if not plot:
            return printout, None
        from dperf.report.analyses import gallery_curves

        return printout, gallery_curves(scores, result, predictor)

    analyse_matchers(source, analyse, compare=compare, plot=plot, as_json=as_json)


def _printout(result: "xr.Dataset") -> Printout:
    """A table for each question that was asked. The first also tells of failed comparisons."""
    from dperf.report.description import failures
    from dperf.results import pieces, tables

    first, *others = (
        TitledTable(_title(rows, result), rows)
        for piece in pieces(result)
        for rows in tables(piece)
    )
    first = replace(first, title=first.title + failures(result))
    return replace(Printout.of(result), tables=[first, *others])


def _with_suspects(printout: Printout, scores: "xr.Dataset") -> Printout:
    """With a table of the suspect pairs, if there are any."""
    import dperf

    pairs = dperf.suspect_pairs(scores).dropna(axis="columns", how="all")
    rows = [dict(zip(pairs.columns, row, strict=True)) for row in pairs.itertuples(index=False)]
    if not rows:
        return printout
    table = TitledTable("Suspected twins, duplicates and wrong labels", rows)
    return replace(printout, records=[*printout.records, *rows], tables=[*printout.tables, table])


def _title(rows: Records, result: "xr.Dataset") -> str:
    template = next(title for field, title in TITLES.items() if field in rows[0])
    return template.format(**result.attrs, level=exact_percent(result.attrs["confidence"]))
