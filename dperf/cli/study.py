"""`dperf study`: how well each method predicts the gallery that was tested."""

from typing import TYPE_CHECKING, Annotated

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import analyse_matchers
from dperf.cli.options import (
    PREDICTOR_HELP,
    Compare,
    Json,
    Plot,
    Seed,
    flag,
    repeatable,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.output import Printout

if TYPE_CHECKING:
    import xarray as xr

Keep = Annotated[int, flag("SIZE", "The impostors that each search keeps, to predict from.")]
Iterations = Annotated[int, flag("SIZE", "Random splits of the searches.")]
Predictors = Annotated[
    list[str] | None, repeatable(PREDICTOR_HELP, "NAME", default="the published ones, without auto")
]
Rank = Annotated[int, flag("N", "The worst rank that counts as a success.")]
GallerySize = Annotated[int | None, flag("SIZE", "The size to predict.", default="the size tested")]

BASIS = (
    "These are means of {iterations:,} random splits of {searches:,} searches. One half predicts, "
    "and the other is measured.\n"
    "Bias is predicted less measured. RMSE is the typical error of one prediction: less is better."
)


@runs_on_dask
@takes_scores
def study(
    source: ScoreFiles,
    keep: Keep,
    iterations: Iterations = 100,
    predictor: Predictors = None,
    rank: Rank = 1,
    gallery_size: GallerySize = None,
    seed: Seed = 0,
    compare: Compare = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Check how well each method predicts your tested gallery from a part of it.

    Example:
        dperf study scores.csv --keep 50 --predictor auto --predictor resample:order-2
    """
    import dperf
    from dperf.report.description import failures
    from dperf.results import over_iterations

    def analyse(scores: "xr.Dataset") -> tuple[Printout, object]:
        result = dperf.study(
            scores,
            keep=keep,
            iterations=iterations,
            predictors=predictor,
            rank=rank,
            gallery_size=gallery_size,
            seed=seed,
        )
        basis = BASIS.format_map(result.attrs) + failures(result)
        return Printout.of(over_iterations(result), basis.splitlines()), result

    analyse_matchers(source, analyse, compare=compare, plot=plot, as_json=as_json)
