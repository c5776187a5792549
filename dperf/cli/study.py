"""`dperf study`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import Compare, analyse
from dperf.cli.options import Json, Predictors, Seed, runs_on_dask, takes_scores
from dperf.cli.output import Printout
from dperf.cli.plotting import Plot

if TYPE_CHECKING:
    import xarray as xr

TITLE = (
    "Rank-{max_rank} rate in a gallery of {gallery_size:,}, predicted from {keep:,} impostors "
    "a trial: means of {iterations:,} splits of {searches:,} trials"
)


@runs_on_dask
@takes_scores
def study(
    source: ScoreFiles,
    keep: Annotated[int, typer.Option(help="Impostors that each predicting trial keeps.")],
    iterations: Annotated[int, typer.Option(help="Random splits of the trials.")] = 100,
    predictor: Predictors = None,
    rank: Annotated[int, typer.Option(help="The worst rank that counts as a success.")] = 1,
    gallery_size: Annotated[
        float | None, typer.Option(help="The size to predict.", show_default="the size tested")
    ] = None,
    seed: Seed = 0,
    compare: Compare = False,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Check how well each method predicts the gallery that you tested, from a part of it."""
    import dperf
    from dperf._validation import whole_number
    from dperf.report.description import failures
    from dperf.results import over_iterations

    size = None if gallery_size is None else whole_number(gallery_size, "gallery_size", least=2)

    def analysis(scores: "xr.Dataset") -> tuple[Printout, Any]:
        result = dperf.study(
            scores,
            keep=keep,
            iterations=iterations,
            predictors=predictor,
            rank=rank,
            gallery_size=size,
            seed=seed,
        )
        title = TITLE.format(**result.attrs) + failures(result)
        return Printout.of(over_iterations(result), title), result

    analyse(source, analysis, compare=compare, plot=plot, as_json=json)
