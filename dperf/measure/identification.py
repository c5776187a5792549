"""`identification`: one-to-many rates, measured from one scan that summarises each search."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import AnyArray
from dperf._validation import choice, probability, whole_numbers
from dperf.errors import DperfError
from dperf.fields import FIELDS
from dperf.formatting import counted
from dperf.measure.assumptions import FmrAssumption
from dperf.measure.bounds import Sides
from dperf.measure.interval_options import IntervalOptions
from dperf.measure.intervals import rate_interval
from dperf.measure.open_set import (
    CANDIDATES_NEEDED,
    DECISION_RULES,
    DecisionRule,
    OpenSet,
    fpir_source,
)
from dperf.measure.ranks import success
from dperf.measure.threshold_doubt import unbounded_notes
from dperf.measure.thresholds import (
    as_scores,
    errors_allowed,
    given_thresholds,
    in_own_units,
    target_rates,
    unresolved_notes,
)
from dperf.messages import Note
from dperf.messages import measure as messages
from dperf.messages.candidates import TARGET_PAST_LISTS, THRESHOLD_PAST_LISTS
from dperf.results import make_result
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import Searches, searches
from dperf.scan.identification.lists import CandidateLists
from dperf.scan.identification.summary import Trials
from dperf.scan.orientation import oriented
from dperf.scores.checks import is_distance

MAX_RATES = 100_000  # pairs of gallery size and rank in one call
_RANKS_AT_ONCE = 256  # bounds the memory of an array over (searches, ranks)


def identification(
    scores: xr.Dataset,
    *,
    ranks: int | Iterable[int] = (1,),
    gallery_sizes: float | Iterable[float] | None = None,
    fpir: float | Iterable[float] | None = None,
    thresholds: float | Iterable[float] | None = None,
    decision: DecisionRule = "score",
    enrolled_share: float = 0.5,
    confidence: float | None = 0.95,
    sides: Sides = 2,
    assumption: FmrAssumption = "typical",
) -> xr.Dataset:
    """Measure identification rates, exactly, in the tested gallery or any smaller one.

    The rate in a smaller gallery is the mean over every choice of its rivals. A tie loses.
    Open-set rates are at rank 1, in the gallery as tested.

    Args:
        scores: From `dperf.load` or one of the `from_` functions.
        ranks: A search succeeds if its mate is at this rank or better.
        gallery_sizes: The people enrolled, the mate included. The default is the largest size
            that every search reaches.
        fpir: Target false positive identification rates. Each gets the most lenient threshold
            that keeps it.
        thresholds: Thresholds, in the units of the scores, at which to measure FPIR and FNIR.
        decision: Whether a threshold applies to the best "score" of a search, or to the "margin"
            between its two best.
        enrolled_share: The share of users who have a mate. `total_error` weighs FNIR by it, and
            FPIR by the rest.
        confidence: The level of the intervals, or None for no intervals. At a target, FNIR's
            also cover the doubt about the threshold.
        sides: 2 for intervals, or 1 for lower and upper bounds that each hold with `confidence`.
        assumption: How much the enrolled people differ in the false positives that they draw,
            which is part of the doubt about a threshold: "typical", "uneven" or "none".

    Returns:
        A Dataset with these fields, and with the settings, counts and `notes` in its `attrs`:

        - over (gallery_size, max_rank): `rate`, `low` and `high`;
        - over max_rank: `decided_by_ties`, the searches that lost the rank only to equal scores;
        - over fpir_target: `threshold`, `fpir`, `fnir`, their bounds such as `fnir_low`,
          `false_positives`, `false_negatives`, `total_error`, `resolved`, and the two parts of
          FNIR, `false_rejection` and `misidentification`;
        - over given_threshold: the same rates and counts, as `given_fnir` and so on;
        - over curve_point, with `fpir` or `thresholds`: `curve_threshold`, `curve_fpir` and
          `curve_fnir`.

    Raises:
        DperfError: If the scores form no searches, or a gallery size is larger than that tested;
            or if they are candidate lists that do not decide what is asked.

    Example:
        The second probe scores better against a stranger than against its mate.

        >>> import dperf
        >>> scores = dperf.from_matrix([[9, 1, 2], [6, 5, 3], [2, 4, 8]], same_samples=False)
        >>> result = dperf.identification(scores, ranks=[1, 2])
        >>> result.rate.sel(gallery_size=3).values.round(2).tolist()
        [0.67, 1.0]
    """
    options = IdentificationOptions.checked(
        ranks,
        gallery_sizes,
        fpir,
        thresholds,
        decision,
        enrolled_share,
        confidence,
        sides,
        assumption,
    )
    plan = searches(scores, or_lists=True)
    trials = scan.all_trials(plan, top_k=CANDIDATES_NEEDED if options.is_open_set else 0)
    return identification_result(plan, trials, options)


@dataclass(frozen=True)
class IdentificationOptions:
    """The options of `identification`, once checked."""

    ranks: list[int]
    gallery_sizes: list[int] | None
    fpir_targets: list[float]
    given_thresholds: list[float]
    decision: str
    enrolled_share: float
    intervals: IntervalOptions | None

    @classmethod
    def checked(
        cls,
        ranks: int | Iterable[int],
        gallery_sizes: float | Iterable[float] | None = None,
        fpir: float | Iterable[float] | None = None,
        thresholds: float | Iterable[float] | None = None,
        decision: DecisionRule = "score",
        enrolled_share: float = 0.5,
        confidence: float | None = 0.95,
        sides: Sides = 2,
        assumption: FmrAssumption = "typical",
    ) -> "IdentificationOptions":
        """Check the options as a user gave them, before any score is read."""
        if enrolled_share not in (0, 1):
            probability(enrolled_share, "enrolled_share")
        checked_ranks = whole_numbers(ranks, "ranks", least=1)
        sizes = None
        if gallery_sizes is not None:
            sizes = whole_numbers(gallery_sizes, "gallery_sizes", least=2)
        options = cls(
            ranks=checked_ranks,
            gallery_sizes=sizes,
            fpir_targets=target_rates(fpir, "fpir"),
            given_thresholds=given_thresholds(thresholds),
            decision=choice(decision, "decision", DECISION_RULES),
            enrolled_share=float(enrolled_share),
            intervals=IntervalOptions.checked(confidence, sides, assumption),
        )
        size_count = 1 if sizes is None else len(sizes)
        if len(checked_ranks) * size_count > MAX_RATES:
            raise DperfError(messages.TOO_MANY_RATES(limit=MAX_RATES))
        return options

    @property
    def is_open_set(self) -> bool:
        """Whether FPIR and FNIR were asked for."""
        return bool(self.fpir_targets or self.given_thresholds)


def identification_result(
    plan: Searches, trials: Trials, options: IdentificationOptions
) -> xr.Dataset:
    """The result of `identification`, from searches that have been scanned.

    For open-set rates, `trials` must hold the two best impostors of each search.
    """
    mated = trials.mated
    scan.require_searches(mated)
    tested_size = scan.measurable_size(mated)
    sizes = options.gallery_sizes or [tested_size]
    scan.measurable_size(mated, max(sizes))  # refuses a size that was not tested
    distance = is_distance(plan.scores)
    if plan.lists is not None:
        _require_decided(plan.lists, options, sizes, distance=distance)

    fields = closed_set_fields(mated, sizes, options.ranks, options.intervals)
    coords: dict[str, Any] = {"gallery_size": sizes, "max_rank": options.ranks}
    settings: dict[str, Any] = {
        "polarity": "distance" if distance else "similarity",
        "precision": str(mated.genuine.dtype),
        "people": mated.people,
        "searches": len(mated),
        "searches_without_mate": len(trials) - len(mated),
        "tested_gallery_size": tested_size,
        **trials.failures,
    }
    if options.intervals:
        settings |= options.intervals.settings(uses_assumption=bool(options.fpir_targets))
    notes = coverage_notes(mated, plan.enrolled) if plan.lists is None else plan.lists.notes()

    if options.is_open_set:
        mates_taken_out = len(trials) == len(mated)
        open_set = OpenSet.of(trials, decision=options.decision, mates_taken_out=mates_taken_out)
        negate = distance and options.decision == "score"  # a larger margin is always better
        fields |= _open_set_fields(open_set, options, negate=negate)
        if plan.lists is not None and options.decision == "score":
            fields |= _decided_curve(fields, plan.lists, negate=negate)
        if options.fpir_targets:
            coords["fpir_target"] = options.fpir_targets
        if options.given_thresholds:
            coords["given_threshold"] = options.given_thresholds
        settings["fpir_from"] = fpir_source(mates_taken_out=mates_taken_out)
        settings["decision"] = options.decision
        settings["enrolled_share"] = options.enrolled_share
        notes += _fpir_notes(trials, options.fpir_targets, mates_taken_out=mates_taken_out)
        if options.intervals:
            allowed = open_set.allowed_errors(options.fpir_targets, options.intervals)
            notes += unbounded_notes("FPIR", "FNIR", options.fpir_targets, allowed)
    return make_result("identification", fields, coords, settings=settings, notes=notes)


def _require_decided(
    lists: CandidateLists, options: IdentificationOptions, sizes: list[int], *, distance: bool
) -> None:
    """Refuse any question whose answer depends on scores that candidate lists do not hold."""
    lists.require_ranks(options.ranks)
    if not lists.decide_smaller_galleries:
        lists.require_whole_gallery(sizes)
    if options.is_open_set and options.decision == "margin":
        lists.require_margins()
        return
    last = -lists.lowest_threshold if distance else lists.lowest_threshold
    for target in options.fpir_targets:
        if not decides_fpir(lists, target):
            raise DperfError(TARGET_PAST_LISTS(target=target, last=last))
    for threshold in options.given_thresholds:
        if (-threshold if distance else threshold) < lists.lowest_threshold:
            raise DperfError(THRESHOLD_PAST_LISTS(threshold=threshold, last=last))


def decides_fpir(lists: CandidateLists, target: float) -> bool:
    """Whether candidate lists hold the impostor score that sets the threshold for this FPIR."""
    best_rivals = lists.best_rivals_for_fpir
    allowed = errors_allowed([target], len(best_rivals))[0]
    return bool(np.count_nonzero(best_rivals >= lists.lowest_threshold) > allowed)


def _decided_curve(
    fields: dict[str, AnyArray], lists: CandidateLists, *, negate: bool
) -> dict[str, AnyArray]:
    """The fields of the curve of FNIR against FPIR, up to where the lists end."""
    is_decided = oriented(fields["curve_threshold"], negate) >= lists.lowest_threshold
    table = FIELDS["identification"]
    on_curve = [name for name in fields if "curve_point" in table[name].dims]
    return {name: fields[name][is_decided] for name in on_curve}


def closed_set_fields(
    mated: Trials, sizes: list[int], ranks: list[int], intervals: IntervalOptions | None
) -> dict[str, AnyArray]:
    """The rate at each gallery size and rank: the mean of the searches' chances of success."""
    # In a fixed order, so that the order of rows cannot change the last digit of a sum.
    mated = mated[np.lexsort((mated.genuine, mated.beaten_by, mated.rivals))]
    rates, lows, highs = np.full((3, len(sizes), len(ranks)), np.nan)
    for row, size in enumerate(sizes):
        for first in range(0, len(ranks), _RANKS_AT_ONCE):
            some_ranks = np.array(ranks[first : first + _RANKS_AT_ONCE])
            chances = success(mated, gallery_size=size, ranks=some_ranks)
            for column, chance in enumerate(chances.T, start=first):
                rate = chance.mean()
                rates[row, column] = rate
                if intervals:
                    low, high = rate_interval(chance, mated.person, intervals.two_sided_confidence)
                    lows[row, column] = min(low, rate)
                    highs[row, column] = max(high, rate)
    fields: dict[str, AnyArray] = {"rate": rates}
    if intervals:
        fields |= {"low": lows, "high": highs}
    fields["decided_by_ties"] = _lost_to_ties(mated, ranks)
    return fields


def _lost_to_ties(mated: Trials, ranks: list[int]) -> AnyArray:
    """For each rank, the searches that miss it but would not if the mate won its ties."""
    tied = mated[(mated.tied_with > 0) & (mated.genuine > -np.inf)]
    strictly_better = tied.beaten_by - tied.tied_with
    return np.array([np.sum((tied.beaten_by >= rank) & (strictly_better < rank)) for rank in ranks])


def _open_set_fields(
    open_set: OpenSet, options: IdentificationOptions, *, negate: bool
) -> dict[str, AnyArray]:
    fields: dict[str, AnyArray] = {}
    allowed = errors_allowed(options.fpir_targets, len(open_set.unmated))
    for_targets = open_set.most_lenient(allowed)
    if options.fpir_targets:
        fields["threshold"] = in_own_units(for_targets, negate=negate)
        plausible = None
        if options.intervals:
            plausible = open_set.threshold_range(options.fpir_targets, options.intervals)
        fields |= open_set.fields(for_targets, options.enrolled_share, options.intervals, plausible)
        fields["resolved"] = allowed > 0
    if options.given_thresholds:
        given = as_scores(options.given_thresholds, open_set.mated.dtype, negate=negate)
        at_given = open_set.fields(given, options.enrolled_share, options.intervals)
        for name, values in at_given.items():
            fields[str(FIELDS["identification"][name].at_given_threshold)] = values

    corners = np.union1d(open_set.corners(), for_targets)
    curve = open_set.errors(corners, options.enrolled_share)
    fields["curve_threshold"] = in_own_units(corners, negate=negate)
    fields["curve_fpir"] = curve["fpir"]
    fields["curve_fnir"] = curve["fnir"]
    return fields


def coverage_notes(mated: Trials, enrolled: int) -> list[Note]:
    """Notes on searches that did not all meet the whole gallery of `enrolled` people."""
    people_met = np.sort(mated.rivals) + 1
    fewest = int(people_met[0])
    median = int(people_met[len(people_met) // 2])
    most = int(people_met[-1])
    notes = []
    if most > fewest:
        notes.append(messages.UNEQUAL_SEARCHES(fewest=fewest, most=most, median=median))
    if 2 * median < enrolled:
        notes.append(messages.PARTIAL_SEARCHES(median=median, enrolled=enrolled))
    return notes


def _fpir_notes(trials: Trials, targets: list[float], *, mates_taken_out: bool) -> list[Note]:
    """Which searches FPIR is from, and the targets that they are too few for."""
    rivals = trials.rivals if mates_taken_out else trials.rivals[np.isnan(trials.genuine)]
    gallery = " to ".join(f"{size:,}" for size in sorted({rivals.min(), rivals.max()}))
    in_words = counted(len(rivals), "search", "searches")
    if mates_taken_out:
        mated = counted(len(rivals), "mated search", "mated searches")
        source = messages.FPIR_FROM_MATED_SEARCHES(searches=mated, gallery=gallery)
    else:
        source = messages.FPIR_FROM_UNMATED_SEARCHES(searches=in_words, gallery=gallery)
    return [source, *unresolved_notes("FPIR", targets, len(rivals), in_words)]
