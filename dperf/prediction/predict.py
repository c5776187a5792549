"""`predict`: identification rates at gallery sizes that were not tested.

This module checks the arguments and assembles the result. The package's docstring lists the steps.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import xarray as xr

from dperf._typing import AnyArray
from dperf._validation import probability, whole_number, whole_numbers
from dperf.cluster import compute, task
from dperf.errors import DperfError
from dperf.fields import FIELDS, interval_names
from dperf.measure.identification import MAX_RATES, coverage_notes
from dperf.measure.thresholds import given_thresholds, in_own_units, target_rates
from dperf.messages import Note
from dperf.messages import bids as bid_messages
from dperf.messages import candidates as list_messages
from dperf.messages import prediction as messages
from dperf.prediction.backtest import BACKTEST_TOP_K, backtest_rivals, run_backtest
from dperf.prediction.gallery import HEADLINE_FPIR
from dperf.prediction.groups import SearchGroups, check_group_options
from dperf.prediction.method import UNLIMITED, Question
from dperf.prediction.registry import (
    DEFAULT_PREDICTOR,
    Predictor,
    PredictorChoice,
    as_predictors,
    require_reach,
)
from dperf.prediction.suspect_pairs import checked_twin_share, suspect_notes
from dperf.prediction.tail_model.open_set import described_source
from dperf.prediction.tail_model.queries import Extras
from dperf.prediction.tasks import (
    INTERVAL_DESCRIPTION,
    TOP_K_PER_RANK,
    ScannedTrials,
    run_predictors,
    scan_trials,
)
from dperf.prediction.threshold_limits import apply_threshold_limits
from dperf.prediction.validation import is_validated, validation_notes
from dperf.results import make_result
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches
from dperf.scan.identification.lists import CandidateLists
from dperf.scan.identification.summary import Trials
from dperf.scores import attributes, repeats
from dperf.scores.checks import checked_scores, is_distance

_LARGEST_GALLERIES = ("largest_gallery", "largest_gallery_at_fnir")
MAX_SOLUTIONS = 10_000  # thresholds and largest galleries, each of which takes a bisection
_SOLUTIONS_PER_FNIR = 100  # the thresholds behind one largest gallery for an FNIR


def predict(
    scores: xr.Dataset,
    *,
    gallery_sizes: float | Iterable[float] | None = None,
    predictors: PredictorChoice | None = None,
    ranks: int | Iterable[int] = (1,),
    fpir: float | Iterable[float] | None = None,
    thresholds: float | Iterable[float] | None = None,
    min_rate: float | Iterable[float] | None = None,
    max_fnir: float | Iterable[float] | None = None,
    by: str | None = None,
    reference_group: str | None = None,
    group_shares: Mapping[str, float] | None = None,
    exclude_suspects: bool = False,
    twin_share: float | None = None,
    backtest: bool = False,
    confidence: float | None = 0.95,
    seed: int = 0,
) -> xr.Dataset:
    """Predict FNIR at an FPIR, and identification rates, in galleries larger than the one tested.

    Only the predictors "auto" and "tail" give more than identification rates. Their intervals
    cover both the choice of people and the error of extrapolating. The intervals of the other
    predictors cover the choice of people alone.

    Args:
        scores: The scores of a test, from `load` or one of the `from_` functions.
        gallery_sizes: The numbers of people enrolled, the mate included. With `min_rate` or
            `max_fnir` they may be left out, and the tested size is used.
        predictors: One or more names or `Predictor` objects. The default is "auto".
        ranks: A search succeeds if its mate is at the rank or better.
        fpir: False positive identification rates for which to find the threshold and the FNIR.
        thresholds: Thresholds, in the units of the scores, at which to predict FPIR and FNIR.
        min_rate: Identification rates for which to find the largest gallery that keeps them.
        max_fnir: FNIRs for which to find the largest gallery that keeps them at each `fpir`.
        by: An attribute of the probes. Each of its groups gets its own FPIR and FNIR, at the
            thresholds that all share. With no `fpir` or `thresholds`, the FPIR is 0.01.
        reference_group: The group that the ratios divide by. By default, the largest.
        group_shares: Each group's share of the customer's searches, by name. The thresholds and
            the overall rates are then for that mix. The gallery keeps the mix that was tested.
        exclude_suspects: Whether to leave out the suspects in `suspect_pairs`. By default
            they count as a share of people, who have one such rival in a gallery of any size.
        twin_share: The share of the population who have a twin or a duplicate enrolled. It takes
            the place of the suspects' share of the test.
        backtest: Whether also to predict the tested gallery from a tenth of it, as a check.
        confidence: The level of the two-sided intervals, or None for no intervals.
        seed: The seed of all random draws.

    Returns:
        A Dataset with these fields:

        - `rate`, `low` and `high` over (predictor, gallery_size, max_rank). They are NaN past the
          predictor's `max_gallery_size`.
        - `extrapolation`, each gallery size over the tested one, and `validated`, whether
          predictions that far were checked.
        - For `fpir`: `threshold`, `usable`, `fpir` and the rank-1 `fnir` over (predictor,
          gallery_size, fpir_target). `usable` is false if no genuine score tested reaches the
          threshold. A threshold that no score could reach, such as a cosine above 1, is NaN.
        - For `thresholds`: `given_fpir` and `given_fnir` over (predictor, gallery_size,
          given_threshold).
        - For both: `selectivity`, the wrong people that a search returns on average; `rank_fnir`
          over max_rank too, if there are other ranks than 1; and `curve_threshold`, `curve_fpir`
          and `curve_fnir` over (predictor, gallery_size, curve_point).
        - For `by`: `group_fpir`, `group_fnir`, `group_fpir_ratio` and `group_fnir_ratio`, over
          group too. At `thresholds` the names start with `given_`, as in `given_group_fpir`.
        - For `max_fnir`: `largest_gallery_at_fnir` over (predictor, max_fnir, max_rank,
          fpir_target).
        - For `min_rate`: `largest_gallery` over (predictor, min_rate, max_rank).
        - For `backtest`: `backtest_predicted` and `backtest_rmse` over (predictor, max_rank), and
          `backtest_measured` over max_rank.

        The error rates and `largest_gallery` have bounds such as `fnir_low` and `fnir_high`.
        `attrs["notes"]` lists any warnings.

    Raises:
        DperfError: If an argument is wrong, the scores form no search with a mate, or no predictor
            reaches any of the gallery sizes.

    Example:
        >>> import dperf
        >>> scores = dperf.synthetic(200)
        >>> result = dperf.predict(scores, gallery_sizes=[2_000, 1e6])
        >>> result.rate.dims
        ('predictor', 'gallery_size', 'max_rank')
        >>> result.rate.squeeze().round(1).values
        array([0.8, 0.4])
        >>> result.validated.values
        array([ True, False])
    """
    ranks = whole_numbers(ranks, "ranks", least=1)
    seed = whole_number(seed, "seed", least=0)
    predictors = as_predictors(DEFAULT_PREDICTOR if predictors is None else predictors)
    if confidence is not None:
        confidence = probability(confidence, "confidence")
    fpir_targets = target_rates(fpir, "fpir")
    thresholds = given_thresholds(thresholds)
    min_rates = target_rates(min_rate, "min_rate")
    twin_share = checked_twin_share(twin_share, exclude_suspects=exclude_suspects)
    max_fnirs = target_rates(max_fnir, "max_fnir")
    if max_fnirs and not fpir_targets:
        raise DperfError(bid_messages.FNIR_NEEDS_FPIR())
    check_group_options(by, reference_group, group_shares)
    if by is not None and not (fpir_targets or thresholds):
        fpir_targets = [HEADLINE_FPIR]
    extras = Extras(confidence, fpir_targets, thresholds, min_rates, twin_share, max_fnirs)
    _require_tail_model(predictors, extras, reweighted=group_shares is not None)
    sizes = _checked_gallery_sizes(gallery_sizes, ranks, extras)
    open_set = bool(fpir_targets or thresholds)

    # Scan the scores.
    if by is not None:
        scores = repeats.pooled(checked_scores(scores), by=by)
    plan = searches(scores, or_lists=True)
    if by is not None:
        group_of_probe, names = attributes.groups(plan.scores, by)
        group_of_search = plan.of_each_search(group_of_probe)
        grouping = SearchGroups.of(by, names, group_of_search, reference_group, group_shares)
        extras = replace(extras, grouping=grouping)
    if plan.lists is not None:
        _require_decided(plan.lists, predictors, sizes, ranks)
    min_top_k = TOP_K_PER_RANK * max(ranks)
    if backtest:
        min_top_k = max(min_top_k, BACKTEST_TOP_K)
    # Only a gallery smaller than the one tested needs more impostors than the model uses.
    # The search for the largest gallery at an FNIR may come to one, whatever the sizes.
    is_thinned = (
        backtest or bool(max_fnirs) or (open_set and min(sizes, default=0) <= plan.enrolled)
    )
    scanned = scan_trials(plan, predictors, min_top_k=min_top_k, rates_only=not is_thinned)
    mated = scanned.summary.mated.without_top()
    tested_size = scan.measurable_size(mated)
    sizes = sizes or [tested_size]
    reaches = require_reach(predictors, mated, min(sizes))

    # Predict.
    question = Question(np.sort(sizes), np.array(ranks), (seed,))
    fields, threshold_notes = _predicted_fields(plan.scores, scanned, predictors, question, extras)
    fields = _in_given_order(fields, sizes)
    list_notes = []
    if plan.lists is not None:
        list_notes = plan.lists.notes() + _drop_smaller_galleries(fields, tested_size)
    fields["extrapolation"] = np.array(sizes) / tested_size
    fields["validated"] = is_validated(mated, sizes)
    fields["max_gallery_size"] = np.array(reaches)

    backtest_size = None
    keep = backtest_rivals(tested_size) if backtest and plan.lists is None else None
    if keep is not None:
        backtest_size = keep + 1
        work = task(
            run_backtest, scanned.on_workers, predictors=predictors, question=question, keep=keep
        )
        fields |= compute([work], "Backtesting")[0]

    # Describe the result.
    distance = is_distance(plan.scores)
    notes: list[str] = [*_predictor_notes(predictors, reaches, mated, question, confidence)]
    fpir_source = None
    if open_set:
        fpir_source, source_notes = described_source(scanned.summary, max(sizes))
        notes += source_notes
    largest = [fields[name].ravel() for name in _LARGEST_GALLERIES if name in fields]
    notes += validation_notes(mated, sizes, np.concatenate(largest) if largest else None)
    notes += _undecided_notes(fields, predictors)
    if extras.grouping is not None:
        notes += extras.grouping.notes(_of_tail_models(fields, predictors))
        notes += attributes.spelling_notes(plan.scores, extras.grouping.by)
    notes += threshold_notes
    notes += list_notes or coverage_notes(mated, plan.enrolled)
    notes += suspect_notes(plan, scanned.suspects, twin_share)
    if scanned.outliers:
        notes.append(scanned.outliers.note(distance=distance))
    if backtest and plan.lists is not None:
        notes.append(list_messages.NO_BACKTEST())
    elif backtest and backtest_size is None:
        notes.append(messages.TOO_SMALL_TO_BACKTEST(gallery_size=tested_size))

    coords = {
        "predictor": [predictor.label for predictor in predictors],
        "gallery_size": sizes,
        "max_rank": ranks,
        "fpir_target": fpir_targets,
        "given_threshold": thresholds,
        "min_rate": min_rates,
        "max_fnir": max_fnirs,
        "group": extras.grouping.names if extras.grouping else [],
    }
    settings = {
        "predictors": [predictor.description for predictor in predictors],
        "polarity": "distance" if distance else "similarity",
        "precision": str(mated.genuine.dtype),
        "searches": len(mated),
        "searches_without_mate": len(scanned.summary) - len(mated),
        "people": mated.people,
        "tested_gallery_size": tested_size,
        "backtest_gallery_size": backtest_size,
        **scanned.summary.failures,
        "fpir_from": fpir_source,
        "twin_share": twin_share,
        **(extras.grouping.settings() if extras.grouping else {}),
        "confidence": confidence,
        "interval": None if confidence is None else INTERVAL_DESCRIPTION,
        "seed": seed,
    }
    used_coords = {name: labels for name, labels in coords.items() if labels}
    return make_result("predict", fields, used_coords, settings=settings, notes=notes)


def _require_tail_model(predictors: list[Predictor], extras: Extras, *, reweighted: bool) -> None:
    """Refuse a question that only a tail model can answer, if no predictor is one."""
    asked = extras.targets or extras.thresholds or extras.min_rates
    needs_tail_model = asked or extras.twin_share is not None
    if needs_tail_model and not any(predictor.method.forecast for predictor in predictors):
        raise DperfError(messages.CLOSED_SET_ONLY(predictor=predictors[0].label))
    for predictor in predictors:
        if reweighted and not predictor.method.forecast:
            raise DperfError(bid_messages.SHARES_NEED_TAIL_MODEL(predictor=predictor.label))


def _of_tail_models(
    fields: Mapping[str, AnyArray], predictors: list[Predictor]
) -> dict[str, AnyArray]:
    """The predictors' fields, without the rows of those that give only rates."""
    is_tail_model = [bool(predictor.method.forecast) for predictor in predictors]
    table = FIELDS["predict"]
    return {name: fields[name][is_tail_model] for name in fields if "predictor" in table[name].dims}


def _undecided_notes(fields: Mapping[str, AnyArray], predictors: list[Predictor]) -> list[Note]:
    """Notes on the answers that depend on more impostors than were kept of each search."""
    answers = _of_tail_models(fields, predictors)
    notes = []
    for fpir, selectivity in (("fpir", "selectivity"), ("given_fpir", "given_selectivity")):
        if fpir in answers and (np.isnan(answers[selectivity]) & ~np.isnan(answers[fpir])).any():
            notes = [bid_messages.SELECTIVITY_UNKNOWN()]
    if np.isnan(answers.get("largest_gallery_at_fnir", 0)).any():
        notes.append(bid_messages.SMALL_GALLERY_UNKNOWN())
    return notes


def _require_decided(
    lists: CandidateLists, predictors: list[Predictor], sizes: list[int], ranks: list[int]
) -> None:
    """Refuse what candidate lists would not predict as the whole matrix does."""
    for predictor in predictors:
        if not predictor.method.forecast:
            raise DperfError(list_messages.PREDICTOR_NEEDS_ALL_IMPOSTORS(predictor=predictor.label))
    lists.require_tails()
    lists.require_ranks(ranks)
    if sizes:
        lists.require_whole_gallery(sizes)


def _drop_smaller_galleries(fields: dict[str, AnyArray], tested_size: int) -> list[Note]:
    """Set to NaN, in place, each largest gallery below that of the candidate lists, and say so."""
    notes = []
    names = {each for name in _LARGEST_GALLERIES for each in (name, *interval_names(name))}
    for name in fields.keys() & names:
        is_smaller = fields[name] < tested_size
        if is_smaller.any():
            fields[name] = np.where(is_smaller, np.nan, fields[name])
            notes = [list_messages.LARGEST_GALLERY_IS_SMALLER(tested=tested_size)]
    return notes


def _checked_gallery_sizes(
    gallery_sizes: float | Iterable[float] | None, ranks: list[int], extras: Extras
) -> list[int]:
    """The sizes in the order given, if the answers that they call for are not too many."""
    if gallery_sizes is not None:
        sizes = whole_numbers(gallery_sizes, "gallery_sizes", least=2, most=UNLIMITED)
    elif extras.min_rates or extras.max_fnirs:
        sizes = []
    else:
        raise DperfError(messages.NOTHING_TO_PREDICT())

    if len(sizes) * len(ranks) > MAX_RATES:
        raise DperfError(messages.TOO_MANY_RATES(limit=MAX_RATES))
    operating_points = len(sizes) * (len(extras.targets) + len(extras.thresholds))
    largest_galleries = len(ranks) * len(extras.min_rates)
    largest_galleries += (
        _SOLUTIONS_PER_FNIR * len(ranks) * len(extras.max_fnirs) * len(extras.targets)
    )
    if operating_points + largest_galleries > MAX_SOLUTIONS:
        raise DperfError(messages.TOO_MANY_SOLUTIONS(limit=MAX_SOLUTIONS))
    return sizes


def _predicted_fields(
    scores: xr.Dataset,
    scanned: ScannedTrials,
    predictors: list[Predictor],
    question: Question,
    extras: Extras,
) -> tuple[dict[str, AnyArray], list[Note]]:
    """The predictors' fields, and notes on thresholds that cannot be used.

    Thresholds come and go in the user's units. In between, distances are negated, as in the scan.
    """
    distance = is_distance(scores)
    if distance:
        extras = replace(extras, thresholds=[-threshold for threshold in extras.thresholds])
    fields, notes = apply_threshold_limits(
        run_predictors(scanned, predictors, question, extras),
        given_thresholds=extras.thresholds,
        best_genuine=float(scanned.summary.mated.genuine.max()),
        metric=scores.attrs.get("metric", ""),
    )
    for name in fields.keys() & {"threshold", "curve_threshold"}:
        fields[name] = in_own_units(fields[name], negate=distance)
    return fields, notes


def _in_given_order(fields: Mapping[str, AnyArray], sizes: list[int]) -> dict[str, AnyArray]:
    """Reorder the fields from ascending gallery sizes, as predictors answer, to `sizes`."""
    position_when_sorted = np.argsort(np.argsort(sizes))
    reordered = dict(fields)
    for name, values in fields.items():
        dims = FIELDS["predict"][name].dims
        if "gallery_size" in dims:
            reordered[name] = values.take(position_when_sorted, axis=dims.index("gallery_size"))
    return reordered


def _predictor_notes(
    predictors: list[Predictor],
    reaches: list[int],
    mated: Trials,
    question: Question,
    confidence: float | None,
) -> list[Note]:
    """Each predictor's own warnings, and notes on what its answer leaves out."""
    notes = [note for predictor in predictors for note in predictor.notes(mated, question)]
    for predictor, reach in zip(predictors, reaches, strict=True):
        if reach < question.gallery_sizes[-1]:
            notes.append(messages.LIMITED_REACH(predictor=predictor.label, reach=reach))
    published = [predictor.label for predictor in predictors if not predictor.method.forecast]
    if published and confidence is not None:
        notes.append(messages.SAMPLING_ERROR_ONLY(predictors=", ".join(published)))
    return notes
