"""`dperf predict`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import Compare, analyse
from dperf.cli.options import (
    Confidence,
    Json,
    MinRate,
    Predictors,
    Seed,
    many,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout, Records
from dperf.cli.plotting import Plot
from dperf.formatting import exact_percent
from dperf.results import pieces

if TYPE_CHECKING:
    import xarray as xr

Numbers = list[float] | None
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
    gallery_size: Annotated[Numbers, many("People in the gallery, such as 1e5.")] = None,
    predictor: Predictors = None,
    rank: Annotated[list[int] | None, many("The worst rank that succeeds.", "1")] = None,
    fpir: Annotated[Numbers, many("Find the threshold for this FPIR.")] = None,
    threshold: Annotated[Numbers, many("Give FPIR and FNIR at this score.")] = None,
    min_rate: MinRate = None,
    backtest: Annotated[
        bool, typer.Option(help="Also predict the tested gallery from a tenth of it.")
    ] = True,
    confidence: Confidence = 0.95,
    seed: Seed = 0,
    compare: Compare = False,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Predict identification accuracy in a larger gallery."""
    import dperf

    def analysis(scores: "xr.Dataset") -> tuple[Printout, Any]:
        result = dperf.predict(
            scores,
            gallery_sizes=gallery_size or None,
            predictors=predictor,
            ranks=rank or [1],
            fpir=fpir,
            thresholds=threshold,
            min_rate=min_rate,
            backtest=backtest,
            confidence=confidence,
            seed=seed,
        )
        if not plot:
            return _printout(result), None
        from dperf.report.analyses import gallery_curves

        return _printout(result), gallery_curves(scores, result, predictor)

    analyse(source, analysis, compare=compare, plot=plot, as_json=json)


def _printout(result: "xr.Dataset") -> Printout:
    from dperf.report.description import failures
    from dperf.results import tables

    titled: list[tuple[str, Records]] = []
    for table in (table for piece in pieces(result) for table in tables(piece)):
        title = next(title for field, title in TITLES.items() if field in table[0])
        level = exact_percent(result.attrs["confidence"])
        title = title.format(**result.attrs, level=level)
        titled.append((title if titled else title + failures(result), table))
    return Printout.of(result)._replace(tables=titled)
