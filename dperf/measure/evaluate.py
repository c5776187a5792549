"""`evaluate`: every measurement that the scores allow, with notes on those that they do not."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd
import xarray as xr

from dperf.errors import DperfError
from dperf.logs import DecisionLog, LogOrScores, is_log, read_log
from dperf.logs.columns import grouping_by
from dperf.logs.scores import log_of_table
from dperf.measure.assumptions import FmrAssumption
from dperf.measure.bounds import Sides
from dperf.measure.decisions import failure_results, results_of_log
from dperf.measure.detection_cost import DetectionCosts
from dperf.measure.groups import identification_by_group, verification_by_group
from dperf.measure.identification import IdentificationOptions, decides_fpir, identification_result
from dperf.measure.interval_options import IntervalOptions
from dperf.measure.open_set import CANDIDATES_NEEDED, DecisionRule
from dperf.measure.thresholds import given_thresholds, target_rates
from dperf.measure.verification import DEFAULT_FMR, verification_result
from dperf.messages import Note
from dperf.messages import logs as log_messages
from dperf.messages import measure as messages
from dperf.messages.candidates import FPIR_LEFT_OUT, NO_VERIFICATION, VERIFICATION_LEFT_OUT
from dperf.results import make_result
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import NoSearchesError
from dperf.scan.identification.summary import Trials
from dperf.scan.joint import SearchScan
from dperf.scores import attributes, repeats
from dperf.scores.candidates import is_candidate_lists
from dperf.scores.checks import checked_scores

DEFAULT_RANKS = (1, 5, 10)
DEFAULT_FPIR = (0.1, 0.01)


def evaluate(
    scores: LogOrScores,
    *,
    fmr: float | Iterable[float] | None = DEFAULT_FMR,
    thresholds: float | Iterable[float] | None = None,
    ranks: int | Iterable[int] | None = None,
    gallery_sizes: float | Iterable[float] | None = None,
    fpir: float | Iterable[float] | None = None,
    decision: DecisionRule = "score",
    enrolled_share: float = 0.5,
    by: str | None = None,
    prior: float | Iterable[float] | None = None,
    miss_cost: float = 1.0,
    false_match_cost: float = 1.0,
    confidence: float | None = 0.95,
    sides: Sides = 2,
    assumption: FmrAssumption = "typical",
) -> xr.DataTree:
    """Run `verification` and, if the scores form searches, `identification`.

    A log of decisions gives its FNMR or FRR, FMR or FAR, and IAPAR by species instead.

    Args:
        scores: From `dperf.load` or one of the `from_` functions. Or a log of decisions: a
            DataFrame, a file, or what `dperf.read_log` gave. A log takes only `by` and the options
            of the intervals.
        fmr: Target false match rates, for verification.
        thresholds: Thresholds, in the units of the scores, at which to give FMR and FNMR. They
            give FPIR and FNIR too, if all searches met the same number of people and the
            `decision` is by score.
        ranks: For identification. The default is 1, 5 and 10, where the gallery is larger.
        gallery_sizes: For identification. The default is the largest that every search reaches.
        fpir: Target false positive identification rates. The default is 0.1 and 0.01, if all
            searches met the same number of people.
        decision: Whether FPIR's threshold applies to the best "score" of a search, or to the
            "margin" between its two best.
        enrolled_share: The share of users who have a mate, which weighs FNIR in `total_error`.
        by: An attribute of the probes. Each of its groups is also measured, against the whole
            gallery and at the thresholds chosen for everyone.
        prior: The share of comparisons that are mated, such as 0.01. Each one gets a minDCF.
        miss_cost: The cost of a false non-match, in minDCF.
        false_match_cost: The cost of a false match, in minDCF.
        confidence: The level of the intervals, or None for no intervals.
        sides: 2 for intervals, or 1 for lower and upper bounds that each hold with `confidence`.
        assumption: How much people's false match rates may differ, for the bounds on FMR:
            "typical", "uneven" or "none".

    Returns:
        A tree with the nodes `verification` and `identification`, which hold the results of those
        functions. `by` adds `verification_by_group` and `identification_by_group`. The root's
        `attrs["notes"]` say what was left out, and why. A log has the node `decisions` in their
        place. Failures to acquire or to enrol add `failures`. Each has its `_by_group` too.

    Raises:
        DperfError: If an option is not valid, or the scores lack mated or non-mated pairs.

    Example:
        >>> import dperf
        >>> result = dperf.evaluate(dperf.synthetic(100), fmr=0.01)
        >>> list(result.children)
        ['verification', 'identification']
        >>> result["identification"].max_rank.values.tolist()
        [1, 5, 10]
    """
    # Every option is checked before any score is read.
    fmr_targets = target_rates(fmr, "fmr")
    given = given_thresholds(thresholds)
    costs = DetectionCosts.checked(prior, miss_cost, false_match_cost)
    intervals = IntervalOptions.checked(confidence, sides, assumption)
    options = IdentificationOptions.checked(
        ranks=DEFAULT_RANKS if ranks is None else ranks,
        gallery_sizes=gallery_sizes,
        fpir=fpir,
        decision=decision,
        enrolled_share=enrolled_share,
        confidence=confidence,
        sides=sides,
        assumption=assumption,
    )
    if isinstance(scores, DecisionLog | pd.DataFrame | str | PathLike):
        for_scores: dict[str, object] = {
            "fmr": None if fmr is DEFAULT_FMR else fmr,
            "thresholds": thresholds,
            "ranks": ranks,
            "gallery_sizes": gallery_sizes,
            "fpir": fpir,
            "prior": prior,
        }
        return _evaluation_of_log(scores, by, intervals, for_scores)
    scores = checked_scores(scores)
    if by is not None:
        attributes.groups(scores, by)
        scores = repeats.pooled(scores, by=by)

    results = []
    notes = []
    search_scan = SearchScan(scores, top_k=CANDIDATES_NEEDED)
    asks_for_verification = bool(fmr_targets and fmr is not DEFAULT_FMR) or prior is not None
    if is_candidate_lists(scores) and not asks_for_verification:
        notes.append(VERIFICATION_LEFT_OUT(reason=NO_VERIFICATION()))
        options = replace(options, given_thresholds=given)
    else:
        if options.decision == "score":  # a margin is not on the scale of the scores
            options = replace(options, given_thresholds=given)
        overall = verification_result(
            scores, fmr_targets, given, intervals, costs, search_scan=search_scan
        )
        results.append(overall)
        if by is not None:
            results.append(verification_by_group(scores, by, overall))
        if overall.attrs.keys() & {"failures_to_acquire", "failures_to_enrol"}:
            # No threshold bears on a failure.
            results += failure_results(log_of_table(scores, threshold=0.0), by, intervals)

    identified, omissions = _identification_if_possible(
        search_scan, options, by, default_ranks=ranks is None, default_fpir=fpir is None
    )
    results += identified
    notes += omissions

    spelling_notes = [] if by is None else attributes.spelling_notes(scores, by)
    return _tree(results, by, [*notes, *spelling_notes])


def _evaluation_of_log(
    source: LogOrScores,
    by: str | None,
    intervals: IntervalOptions | None,
    for_scores: dict[str, object],
) -> xr.DataTree:
    if not is_log(source):
        checked_scores(source)  # raises, and says how to load scores
    for option, value in for_scores.items():
        if value is not None:
            raise DperfError(log_messages.OPTION_NEEDS_SCORES(option=option))
    columns = None if isinstance(source, DecisionLog) else grouping_by(by, None)
    log = read_log(source, columns=columns)
    return _tree(results_of_log(log, by, intervals), by, [])


def _tree(results: list[xr.Dataset], by: str | None, notes: list[Note]) -> xr.DataTree:
    root = make_result("evaluate", {}, {}, settings={"by": by}, notes=notes)
    return xr.DataTree(root, {result.attrs["analysis"]: xr.DataTree(result) for result in results})


def _identification_if_possible(
    search_scan: SearchScan,
    options: IdentificationOptions,
    by: str | None,
    *,
    default_ranks: bool,
    default_fpir: bool,
) -> tuple[list[xr.Dataset], list[Note]]:
    """The results for everyone and by group, and notes on what is left out."""
    try:
        plan = search_scan.plan
        trials = search_scan.trials()
        scan.require_searches(trials.mated)
    except NoSearchesError as error:
        return [], [messages.IDENTIFICATION_LEFT_OUT(reason=error.note)]

    notes = []
    if default_ranks:
        last_rank: float = int(trials.mated.rivals.min())
        if plan.lists is not None:
            last_rank = min(last_rank, plan.lists.last_rank)
        options = replace(options, ranks=[rank for rank in options.ranks if rank <= last_rank])
    if default_fpir:
        if plan.lists is not None:
            decided = [target for target in DEFAULT_FPIR if decides_fpir(plan.lists, target)]
            options = replace(options, fpir_targets=decided)
            notes += [FPIR_LEFT_OUT(target=each) for each in DEFAULT_FPIR if each not in decided]
        elif _met_one_gallery(trials):
            options = replace(options, fpir_targets=list(DEFAULT_FPIR))
        else:
            options = replace(options, given_thresholds=[])
            notes.append(messages.OPEN_SET_LEFT_OUT())
    overall = identification_result(plan, trials, options)

    results = [overall]
    if by is not None:
        group_of_probe, names = attributes.groups(plan.scores, by)
        try:
            group_of_search = plan.of_each_search(group_of_probe)
            results.append(identification_by_group(trials, group_of_search, names, by, overall))
        except DperfError as error:
            notes.append(messages.IDENTIFICATION_BY_GROUP_LEFT_OUT(by=by, reason=error.note))
    return results, notes


def _met_one_gallery(trials: Trials) -> bool:
    """Whether all searches met the same number of people."""
    people_met = trials.rivals + ~np.isnan(trials.genuine)
    # In one set against itself, a person with a single sample has no mate, and meets one fewer.
    return bool(people_met.max() - people_met.min() <= 1)
