"""`dperf predict`: identification accuracy in a larger gallery."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.layouts import flags_given, tables_of
from dperf.cli.matchers import analyse_matchers
from dperf.cli.options import (
    By,
    Compare,
    Confidence,
    ExcludeSuspects,
    GroupShares,
    Json,
    MaxFnir,
    MinRate,
    Plot,
    Predictors,
    Seed,
    Thresholds,
    TwinShare,
    flag,
    repeatable,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout, TitledTable
from dperf.cli.values import parsed_shares, thresholds_on
from dperf.fields import FIELDS
from dperf.formatting import exact_percent

if TYPE_CHECKING:
    import xarray as xr

GallerySizes = Annotated[
    list[float] | None, repeatable("People in the gallery, such as 30M.", "SIZE")
]
Ranks = Annotated[list[int] | None, repeatable("The worst rank that succeeds.", "N", default="1")]
FpirTargets = Annotated[
    list[float] | None,
    repeatable(
        "Find the threshold and FNIR for this FPIR.", "RATE", default="0.01, but none with --json"
    ),
]
ReferenceGroup = Annotated[
    str | None, flag("NAME", "The group that ratios divide by.", default="the largest")
]
ListSuspects = Annotated[
    bool, typer.Option("--list-suspects", help="Add a table of suspected twins and wrong labels.")
]
Backtest = Annotated[bool, typer.Option(help="Also predict the tested gallery from a tenth of it.")]

_TESTED = (
    "Predicted from {searches:,} searches by {people:,} people in a gallery of "
    "{tested_gallery_size:,}."
)
# In JSON these have records of their own, which do not repeat the identification rates.
_SEPARATE_TOPICS = ("ranks", "groups", "capacity")


@runs_on_dask
@takes_scores
def predict(
    source: ScoreFiles,
    gallery_size: GallerySizes = None,
    predictor: Predictors = None,
    rank: Ranks = None,
    fpir: FpirTargets = None,
    threshold: Thresholds = None,
    min_rate: MinRate = None,
    max_fnir: MaxFnir = None,
    by: By = None,
    reference_group: ReferenceGroup = None,
    group_share: GroupShares = None,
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
    """Predict FNIR at an FPIR, and identification rates, in a larger gallery.

    Example:
        dperf predict scores.csv --gallery-size 100k --fpir 0.01
    """
    import dperf
    from dperf.prediction.gallery import HEADLINE_FPIR

    group_shares = parsed_shares(group_share)
    asked = flags_given(
        fpir=fpir, threshold=threshold, rank=rank, by=by, min_rate=min_rate, max_fnir=max_fnir
    )
    # A reader gets the figure that contracts state. A program gets only what it asked for.
    if gallery_size and not (fpir or threshold or max_fnir or predictor or as_json):
        fpir = [HEADLINE_FPIR]

    def analyse(scores: "xr.Dataset") -> tuple[Printout, object]:
        result = dperf.predict(
            scores,
            gallery_sizes=gallery_size or None,
            predictors=predictor,
            ranks=rank or [1],
            fpir=fpir,
            thresholds=thresholds_on(threshold, scores),
            min_rate=min_rate,
            max_fnir=max_fnir,
            by=by,
            reference_group=reference_group,
            group_shares=group_shares,
            exclude_suspects=exclude_suspects,
            twin_share=twin_share,
            backtest=backtest,
            confidence=confidence,
            seed=seed,
        )
        printout = _printout(result, asked)
        if list_suspects:
            printout = _with_suspects(printout, scores)
        if not plot:
            return printout, None
        from dperf.report.analyses import gallery_curves

        return printout, [result, *gallery_curves(scores, result, predictor)]

    analyse_matchers(source, analyse, compare=compare, plot=plot, as_json=as_json)


def _printout(result: "xr.Dataset", asked: list[str]) -> Printout:
    """A table for each question that was asked, and what the answers rest on."""
    from dperf.results import pieces, tables

    result = result.drop_dims("curve_point", errors="ignore")
    known = FIELDS["predict"]
    separate = [name for name in result.data_vars if known[str(name)].topic in _SEPARATE_TOPICS]
    printout = Printout.of(result.drop_vars(separate))
    further = [row for piece in pieces(result[separate]) for rows in tables(piece) for row in rows]
    return replace(
        printout,
        records=[*printout.records, *further],
        tables=tables_of([result], asked),
        basis=_basis(result),
    )


def _basis(result: "xr.Dataset") -> list[str]:
    from dperf.report.description import failures

    text = _TESTED.format_map(result.attrs) + failures(result)
    if "fpir_from" in result.attrs:
        text += f"\nFPIR is from {result.attrs['fpir_from']}."
    level = exact_percent(result.attrs["confidence"])
    return [*text.splitlines(), f"Intervals: {level}, {result.attrs['interval']}."]


def _with_suspects(printout: Printout, scores: "xr.Dataset") -> Printout:
    """With a table of the suspect pairs, if there are any."""
    import dperf

    pairs = dperf.suspect_pairs(scores).dropna(axis="columns", how="all")
    rows = [dict(zip(pairs.columns, row, strict=True)) for row in pairs.itertuples(index=False)]
    if not rows:
        return printout
    # An id is a name, and gets no thousands separator.
    shown = [{name: str(row[name]) for name in row} | {"score": row["score"]} for row in rows]
    table = TitledTable("Suspected twins, duplicates and wrong labels", shown)
    return replace(printout, records=[*printout.records, *rows], tables=[*printout.tables, table])
