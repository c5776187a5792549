"""`dperf report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dperf.cli.inputs import ScoreFiles
from dperf.cli.matchers import Compare, matchers
from dperf.cli.options import (
    By,
    Confidence,
    Fmr,
    Fpir,
    MinRate,
    Overwrite,
    Predictors,
    Seed,
    Thresholds,
    Title,
    many,
    runs_on_dask,
    takes_scores,
)
from dperf.cli.provenance import file_name, provenance
from dperf.errors import DperfError
from dperf.report.page_file import checked_page

USUAL = Path("report.html")


@runs_on_dask
@takes_scores
def report(
    source: ScoreFiles,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write.")] = USUAL,
    gallery_size: Annotated[
        list[float] | None, many("A gallery to predict.", "10 and 100 times the tested one")
    ] = None,
    min_rate: MinRate = None,
    by: By = None,
    fmr: Fmr = None,
    threshold: Thresholds = None,
    fpir: Fpir = None,
    rank: Annotated[list[int] | None, many("A rank to report.", "1, 5, 10")] = None,
    predictor: Predictors = None,
    title: Title = None,
    confidence: Confidence = 0.95,
    seed: Seed = 0,
    compare: Compare = False,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML file for a customer, from scores or from a sweep's results folder.

    For the verdict on a log, use `dperf sequential decide --report`.
    """
    checked_page(output, overwrite=overwrite)
    import dperf
    from dperf.sweep.store import open_tree, results_store

    results: Any
    if store := results_store(source.paths[0]):
        if source.has_flags or compare or len(source.paths) > 1:
            raise DperfError("Give one sweep's results, without flags for reading scores.")
        results, facts = open_tree(store), {"Sweep": file_name(source.paths[0])}
    elif (first := Path(source.paths[0])).stem == "results" and results_store(first.parent):
        raise DperfError(f"{first} is a sweep's export. Give its folder: {first.parent}")
    else:
        named = dict(matchers(source, compare=compare))
        results, facts = named.get("", named), provenance(source, "Scores")
    written = dperf.write_report(
        results,
        output,
        title=title,
        facts=facts,
        gallery_sizes=gallery_size,
        min_rate=min_rate,
        by=by,
        fmr=fmr,
        thresholds=threshold,
        fpir=fpir,
        ranks=rank,
        predictors=predictor,
        confidence=confidence,
        seed=seed,
        overwrite=overwrite,
    )
    print(f"Wrote {written}")
