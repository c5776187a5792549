"""`evaluate`: every measurement that the scores allow, from shared scans."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from dperf.errors import DperfError
from dperf.measure import groups
from dperf.measure import thresholds as convention
from dperf.measure.identification import Request, from_trials_summary
from dperf.measure.operating_points import operating_points
from dperf.measure.verification import DEFAULT_FMR, from_operating_points
from dperf.results import labelled
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import NoSearchesError, searches_if_any
from dperf.scan.verification.blocks import comparisons
from dperf.scores import attributes, embeddings
from dperf.scores.checks import confirmed

DEFAULT_RANKS = (1, 5, 10)
DEFAULT_FPIR = (0.1, 0.01)


def evaluate(
    scores: xr.Dataset,
    *,
    fmr: float | Iterable[float] | None = DEFAULT_FMR,
    thresholds: float | Iterable[float] | None = None,
    ranks: int | Iterable[int] | None = None,
    gallery_sizes: float | Iterable[float] | None = None,
    fpir: float | Iterable[float] | None = None,
    decision: str = "score",
    enrolled_share: float = 0.5,
    by: str | None = None,
    confidence: float | None = 0.95,
) -> xr.DataTree:
    """`verification` and, if the scores form searches, `identification`, as a tree of results.

    `thresholds` are for verification. By default it gives ranks 1, 5 and 10 where the gallery is
    larger, and FPIRs 0.1 and 0.01 where all searches met the same number of people. `by` names a
    probe attribute, and adds `verification_by_group` and `identification_by_group`. The root's
    `notes` say what was left out, and why.
    """
    targets, given = convention.target_rates(fmr, "fmr"), convention.given_thresholds(thresholds)

    def request(usual_ranks: Iterable[int], usual_fpir: Iterable[float]) -> Request:
        asked = usual_ranks if ranks is None else ranks, usual_fpir if fpir is None else fpir
        return Request.checked(
            asked[0], gallery_sizes, asked[1], None, decision, enrolled_share, confidence
        )

    level = request(DEFAULT_RANKS, ()).level
    scores = embeddings.refreshed(confirmed(scores))
    grouped = None if by is None else attributes.groups(scores, by)
    pairs, (plan, reasons) = comparisons(scores), searches_if_any(scores)
    points = operating_points(pairs, targets, given, intervals=level is not None, searches=plan)
    parts, trials = [from_operating_points(pairs, points, targets, given, level)], points.trials
    if by is not None:
        parts.append(groups.verification_by(scores, by, parts[0]))

    try:
        if trials:
            scan.require_searches(trials.mated)
    except NoSearchesError as error:
        reasons.append(str(error))
    left_out = [f"Identification is left out. {reason}" for reason in reasons]
    if plan and trials and not reasons:
        met = trials.rivals + ~np.isnan(trials.genuine)
        one_gallery = met.max() - met.min() <= 1  # one set against itself differs by its own mate
        usual_ranks = [rank for rank in DEFAULT_RANKS if rank <= trials.mated.rivals.min()]
        asked = request(usual_ranks, DEFAULT_FPIR if one_gallery else ())
        if fpir is None and not one_gallery:
            left_out.append(
                "FPIR and FNIR are left out, as the searches met different numbers of people. "
                "Ask with --fpir to have them all the same."
            )
        parts.append(from_trials_summary(plan, trials, asked))
        if by is not None and grouped is not None:
            try:
                group = plan.of_each_search(grouped[0])
                parts.append(groups.identification_by(trials, group, grouped[1], by, parts[-1]))
            except DperfError as error:
                left_out.append(f"Identification by {by} is left out. {error}")
    spellings = [] if by is None else attributes.spelling_notes(scores, by)
    root = labelled("evaluate", {}, {}, settings={"by": by}, notes=[*left_out, *spellings])
    return xr.DataTree(root, {part.attrs["analysis"]: xr.DataTree(part) for part in parts})
