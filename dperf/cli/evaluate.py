"""`dperf evaluate`: the error rates of the scores as they were tested."""

from typing import TYPE_CHECKING, Annotated, Any

from dperf.cli.inputs import ScoreFiles
from dperf.cli.layouts import flags_given, tables_of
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
    flag,
    repeatable,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout, save_plot, shell_settings, show
from dperf.cli.values import thresholds_on

if TYPE_CHECKING:
    import xarray as xr

Ranks = Annotated[
    list[int] | None, repeatable("The worst rank that succeeds.", "N", default="1, 5, 10")
]
GallerySizes = Annotated[
    list[int] | None, repeatable("A gallery up to the one tested, such as 500 or 5k.", "SIZE")
]
DecisionRule = Annotated[
    Choice, flag("score|margin", "Accept a search on its best score, or its lead over the next.")
]
EnrolledShare = Annotated[
    float, flag("SHARE", "The share of users who are enrolled, for the total error.")
]

# Of groups and of failures, the tables say all that there is to say.
_DESCRIBED_PARTS = ("verification", "identification", "decisions")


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
    """Measure error rates from scores or from a log of decisions.

    Scores give FNMR at each FMR and, if they form searches of a gallery, FNIR at each FPIR and the
    identification rate at each rank.

    Example:
        dperf evaluate scores.csv --fmr 0.001 --fpir 0.01
        dperf evaluate scores.csv --threshold "above 24"
        dperf evaluate scores.csv other.csv --compare
    """
    import dperf
    from dperf.logs import DecisionLog

    fmr_if_given: dict[str, Any] = {"fmr": fmr} if fmr else {}
    asked = flags_given(
        fmr=fmr,
        threshold=threshold,
        rank=rank,
        gallery_size=gallery_size,
        fpir=fpir,
        prior=prior,
        by=by,
    )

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
            return _printout(result, asked), result
        from dperf.report.analyses import with_curves

        return _printout(result, asked), with_curves(scores, result)

    if source.holds_logs and not compare:
        printout, result = analyse(source.read_log(by))
        show(printout, as_json=as_json)
        save_plot(result, plot)
        return
    analyse_matchers(source, analyse, compare=compare, plot=plot, as_json=as_json)


def _printout(result: "xr.DataTree", asked: list[str]) -> Printout:
    """The parts of an evaluation, such as verification and identification, together."""
    from dperf.report.description import describe
    from dperf.results import notes_of, summary_tables

    parts = {name: node.to_dataset() for name, node in result.children.items()}
    settings = shell_settings(result.attrs)
    records = []
    basis = []
    notes = []
    for name, part in parts.items():
        settings[name] = shell_settings(part.attrs)
        records += [{"analysis": name, **row} for table in summary_tables(part) for row in table]
        if name in _DESCRIBED_PARTS:
            basis += describe(part, thresholds_in_words=True).splitlines()
        notes += notes_of(part.attrs)
    notes += notes_of(result.attrs)
    # What holds for several parts is said once, after the last of them.
    basis = [line for index, line in enumerate(basis) if line not in basis[index + 1 :]]
    return Printout(settings, records, tables_of(parts.values(), asked), notes, basis)
