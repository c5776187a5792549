"""`dperf dedup`: the cost of enrolling a population one by one."""

from typing import TYPE_CHECKING, Annotated

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import analyse_matchers
from dperf.cli.options import (
    Compare,
    Confidence,
    ExcludeSuspects,
    Json,
    Plot,
    Thresholds,
    TwinShare,
    flag,
    repeatable,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout
from dperf.cli.values import thresholds_on

if TYPE_CHECKING:
    import xarray as xr

Population = Annotated[float, flag("SIZE", "The different people to enrol, such as 30M.")]
DuplicateRate = Annotated[float, flag("SHARE", "The share of them who enrol a second time.")]
Targets = Annotated[
    list[float] | None,
    repeatable(
        "Use the threshold for this FPIR in the full gallery.", "RATE", default="0.1 to 0.0001"
    ),
]
Rank = Annotated[int, flag("N", "The worst rank at which a duplicate is found.")]


@runs_on_dask
@takes_scores
def dedup(
    source: ScoreFiles,
    population: Population,
    duplicate_rate: DuplicateRate,
    threshold: Thresholds = None,
    fpir: Targets = None,
    rank: Rank = 1,
    exclude_suspects: ExcludeSuspects = False,
    twin_share: TwinShare = None,
    confidence: Confidence = 0.95,
    compare: Compare = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Predict the false hits and missed duplicates of enrolling a whole population.

    Example:
        dperf dedup scores.csv --population 100k --duplicate-rate 0.01
    """
    import dperf
    from dperf.report.answers.bids import describe_deduplication

    def analyse(scores: "xr.Dataset") -> tuple[Printout, object]:
        result = dperf.deduplication(
            scores,
            population=population,
            duplicate_rate=duplicate_rate,
            thresholds=thresholds_on(threshold, scores),
            fpir=fpir,
            rank=rank,
            exclude_suspects=exclude_suspects,
            twin_share=twin_share,
            confidence=confidence,
        )
        return Printout.of(result, describe_deduplication(result).splitlines()), result

    analyse_matchers(source, analyse, compare=compare, plot=plot, as_json=as_json)
