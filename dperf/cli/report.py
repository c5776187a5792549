"""`dperf report`: one HTML file, from scores or from a sweep's results."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dperf.cli.fusion import FusedFiles
from dperf.cli.inputs import ScoreFiles, file_name
from dperf.cli.matchers import load_matchers
from dperf.cli.options import (
    Assumption,
    By,
    Compare,
    Confidence,
    ExcludeSuspects,
    FalseMatchCost,
    Fmr,
    Fpir,
    GroupShares,
    MaxFnir,
    MinRate,
    MissCost,
    Overwrite,
    Predictors,
    Prior,
    Seed,
    Sides,
    Thresholds,
    Title,
    TwinShare,
    flag,
    repeatable,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.values import parsed_shares, thresholds_on
from dperf.errors import DperfError
from dperf.messages import cli as messages
from dperf.report.page_file import checked_page

DEFAULT_OUTPUT = Path("report.html")

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write.")]
GallerySizes = Annotated[
    list[int] | None,
    repeatable(
        "A gallery to predict, such as 30M.", "SIZE", default="10 and 100 times the tested one"
    ),
]
Population = Annotated[float | None, flag("SIZE", "Add the de-duplication of so many people.")]
DuplicateRate = Annotated[float | None, flag("SHARE", "The share of them who enrol a second time.")]
Ranks = Annotated[list[int] | None, repeatable("A rank to report.", "N", default="1, 5, 10")]


@runs_on_dask
@takes_scores
def report(
    source: ScoreFiles,
    output: Output = DEFAULT_OUTPUT,
    gallery_size: GallerySizes = None,
    min_rate: MinRate = None,
    max_fnir: MaxFnir = None,
    population: Population = None,
    duplicate_rate: DuplicateRate = None,
    by: By = None,
    group_share: GroupShares = None,
    fmr: Fmr = None,
    threshold: Thresholds = None,
    fpir: Fpir = None,
    rank: Ranks = None,
    predictor: Predictors = None,
    exclude_suspects: ExcludeSuspects = False,
    twin_share: TwinShare = None,
    title: Title = None,
    prior: Prior = None,
    miss_cost: MissCost = 1.0,
    false_match_cost: FalseMatchCost = 1.0,
    confidence: Confidence = 0.95,
    sides: Sides = 2,
    assumption: Assumption = "typical",
    seed: Seed = 0,
    compare: Compare = False,
    overwrite: Overwrite = False,
) -> None:
    """Write an HTML report from scores, a log or a sweep's results folder.

    For the verdict on a log, use `dperf sequential decide --report`.

    Example:
        dperf report scores.csv --gallery-size 100k --fpir 0.01 -o report.html
    """
    checked_page(output, overwrite=overwrite)
    import dperf

    contents, facts = _read_input(source, compare=compare, by=by)
    matchers = contents.values() if isinstance(contents, dict) else [contents]
    if isinstance(source, FusedFiles) and not compare:
        from dperf.report.comparison import with_subsets

        contents = with_subsets(contents, source.fusion)
    written = dperf.write_report(
        contents,
        output,
        title=title,
        facts=facts,
        gallery_sizes=gallery_size,
        min_rate=min_rate,
        max_fnir=max_fnir,
        population=population,
        duplicate_rate=duplicate_rate,
        by=by,
        group_shares=parsed_shares(group_share),
        fmr=fmr,
        thresholds=thresholds_on(threshold, *matchers),
        fpir=fpir,
        ranks=rank,
        predictors=predictor,
        exclude_suspects=exclude_suspects,
        twin_share=twin_share,
        prior=prior,
        miss_cost=miss_cost,
        false_match_cost=false_match_cost,
        confidence=confidence,
        sides=sides,
        assumption=assumption,
        seed=seed,
        overwrite=overwrite,
    )
    print(f"Wrote {written}")


def _read_input(source: ScoreFiles, *, compare: bool, by: str | None) -> tuple[Any, dict[str, str]]:
    """What to report on (a sweep, a log, scores, or scores by matcher), and where it came from."""
    from dperf.sweep.store import open_tree, results_store

    store = results_store(source.paths[0])
    if store is not None:
        if source.has_flags or compare or len(source.paths) > 1:
            raise DperfError(messages.SWEEP_WITH_SCORE_FLAGS())
        return open_tree(store), {"Sweep": file_name(source.paths[0])}
    first = Path(source.paths[0])
    if first.stem == "results" and results_store(first.parent):
        raise DperfError(messages.SWEEP_EXPORT_GIVEN(path=first, folder=first.parent))
    if source.holds_logs and not compare:
        return source.read_log(by), source.provenance("Log")
    scores = dict(load_matchers(source, compare=True)) if compare else source.load()
    return scores, source.provenance("Scores")
