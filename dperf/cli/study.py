"""`dperf study`: how well each method predicts the gallery that was tested."""

from typing import TYPE_CHECKING, Annotated

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import analyse_matchers
from dperf.cli.options import Compare, Json, Plot, Predictors, Seed, runs_on_dask, takes_scores
from dperf.cli.output import Printout

if TYPE_CHECKING:
    import xarray as xr

Keep = Annotated[int, typer.Option(help="Impostors that each predicting trial keeps.")]
Iterations = Annotated[int, typer.Option(help="Random splits of the trials.")]
Rank = Annotated[int, typer.Option(help="The worst rank that counts as a success.")]
GallerySize = Annotated[  # a float, so that 1e3 can be written
    float | None, typer.Option(help="The size to predict.", show_default="the size tested")
]

TITLE = (
    "Rank-{max_rank} rate in a gallery of {gallery_size:,}, predicted from {keep:,} impostors "
    "a trial: means of {iterations:,} splits of {searches:,} trials"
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
    """Check how well each method predicts the gallery that you tested, from a part of it."""
    import dperf
    from dperf._validation import whole_number
    from dperf.report.description import failures
    from dperf.results import over_iterations

    size = None if gallery_size is None else whole_number(gallery_size, "gallery_size", least=2)

    def analyse(scores: "xr.Dataset") -> tuple[Printout, object]:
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

    analyse_matchers(source, analyse, compare=compare, plot=plot, as_json=as_json)
