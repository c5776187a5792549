"""`dperf evaluate`: the error rates of the scores as they were tested."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import analyse_matchers
from dperf.cli.options import (
    Assumption,
    By,
    Choice,
    Compare,
    Confidence,
    FalseMatchCost,
    Fmr,
    Fpir,
    Json,
    MissCost,
    Plot,
    Prior,
    Sides,
    Thresholds,
    repeatable,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout, save_plot, shell_settings, show, under_one_title
from dperf.cli.values import thresholds_on

if TYPE_CHECKING:
    import xarray as xr

Ranks = Annotated[list[int] | None, repeatable("The worst rank that succeeds.", default="1, 5, 10")]
GallerySizes = Annotated[list[float] | None, repeatable("A gallery up to the one tested.")]
DecisionRule = Annotated[
    Choice, typer.Option(help="Accept a search on its best 'score', or its 'margin' over the next.")
]
EnrolledShare = Annotated[
    float, typer.Option(help="The share of users who are enrolled, for the total error.")
]


@runs_on_dask
@takes_scores
def evaluate(
    source: ScoreFiles,
    fmr: Fmr = None,
    threshold: Thresholds = None,
    rank: Ranks = None,
    gallery_size: GallerySizes = None,
    fpir: Fpir = None,
    decision: DecisionRule = "score",
    enrolled_share: EnrolledShare = 0.5,
    by: By = None,
    prior: Prior = None,
    miss_cost: MissCost = 1.0,
    false_match_cost: FalseMatchCost = 1.0,
    confidence: Confidence = 0.95,
    sides: Sides = 2,
    assumption: Assumption = "typical",
    compare: Compare = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Measure verification and identification rates on the scores, or the rates of a log."""
    import dperf
    from dperf.logs import DecisionLog

    fmr_if_given: dict[str, Any] = {"fmr": fmr} if fmr else {}

    def analyse(scores: "xr.Dataset | DecisionLog") -> tuple[Printout, object]:
        result = dperf.evaluate(
            scores,
            thresholds=thresholds_on(threshold, scores),
            ranks=rank,
            gallery_sizes=gallery_size,
            fpir=fpir,
            decision=decision,
            enrolled_share=enrolled_share,
            by=by,
            prior=prior,
            miss_cost=miss_cost,
            false_match_cost=false_match_cost,
            confidence=confidence,
            sides=sides,
            assumption=assumption,
            **fmr_if_given,
        )
        if not plot or isinstance(scores, DecisionLog):
            return _printout(result), result
        from dperf.report.analyses import with_curves

        return _printout(result), with_curves(scores, result)

    if source.holds_logs and not compare:
        printout, result = analyse(source.read_log(by))
        show(printout, as_json=as_json)
        save_plot(result, plot)
        return
    analyse_matchers(source, analyse, compare=compare, plot=plot, as_json=as_json)


def _printout(result: "xr.DataTree") -> Printout:
    """The parts of an evaluation, such as verification and identification, one after another."""
    from dperf.report.description import describe
    from dperf.results import notes_of, summary_tables

    settings = shell_settings(result.attrs)
    records = []
    tables = []
    notes = []
    for name, node in result.children.items():
        part = node.to_dataset()
        part_tables = summary_tables(part)
        settings[name] = shell_settings(part.attrs)
        records += [{"analysis": name, **record} for table in part_tables for record in table]
        tables += under_one_title(describe(part), part_tables)
        notes += notes_of(part.attrs)
    notes += notes_of(result.attrs)
    return Printout(settings, records, tables, notes)
