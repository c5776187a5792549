"""`dperf pilot`: the size of pilot that a bid needs."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import analyse_matchers
from dperf.cli.options import (
    Compare,
    Confidence,
    ExcludeSuspects,
    Json,
    Plot,
    TwinShare,
    flag,
    repeatable,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout

if TYPE_CHECKING:
    import xarray as xr

GallerySize = Annotated[float, flag("SIZE", "The gallery of the bid, such as 30M.")]
Target = Annotated[float, flag("RATE", "The FPIR at which the bid states FNIR.")]
Probes = Annotated[
    list[float] | None,
    repeatable("People who give probes.", "SIZE", default="1 to 16 times the pilot's"),
]
Enrolments = Annotated[
    list[float] | None,
    repeatable("People enrolled.", "SIZE", default="1, 4 and 16 times the probes"),
]
FnirWidth = Annotated[
    float | None, flag("WIDTH", "Find the cheapest design with FNIR's bounds this close.")
]
FpirFactor = Annotated[
    float | None, flag("FACTOR", "Find the cheapest design with FPIR's bounds in this ratio.")
]
ReferenceCost = Annotated[
    float, flag("COST", "The cost of enrolling a person, where a person's probes cost 1.")
]


@runs_on_dask
@takes_scores
def pilot(
    source: ScoreFiles,
    gallery_size: GallerySize,
    fpir: Target = 0.01,
    probes: Probes = None,
    enrolments: Enrolments = None,
    fnir_width: FnirWidth = None,
    fpir_factor: FpirFactor = None,
    reference_cost: ReferenceCost = 0.1,
    exclude_suspects: ExcludeSuspects = False,
    twin_share: TwinShare = None,
    confidence: Confidence = 0.95,
    compare: Compare = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """From a small pilot, find how large a pilot the wanted precision needs.

    Example:
        dperf pilot scores.csv --gallery-size 100k --fnir-width 0.1
    """
    import dperf
    from dperf.report.answers.bids import describe_pilot, pilot_answer

    def analyse(scores: "xr.Dataset") -> tuple[Printout, object]:
        result = dperf.plan_pilot(
            scores,
            gallery_size=gallery_size,
            fpir=fpir,
            probes=probes or None,
            enrolments=enrolments or None,
            fnir_width=fnir_width,
            fpir_factor=fpir_factor,
            reference_cost=reference_cost,
            exclude_suspects=exclude_suspects,
            twin_share=twin_share,
            confidence=confidence,
        )
        printout = Printout.of(result, describe_pilot(result).splitlines())
        return replace(printout, answer=pilot_answer(result)), result

    analyse_matchers(source, analyse, compare=compare, plot=plot, as_json=as_json)
