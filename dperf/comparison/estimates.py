"""One matcher's rates as counts by person, which can be set against another matcher's."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.cluster import compute, constant, task
from dperf.comparison.options import ComparisonOptions
from dperf.comparison.paired import NO_BOUNDS, RateByPerson
from dperf.comparison.predicted import RatesByKey, predicted_rates
from dperf.errors import DperfError
from dperf.fields import interval_names
from dperf.formatting import counted
from dperf.measure.identification import IdentificationOptions, identification_result
from dperf.measure.intervals import Bounds
from dperf.measure.open_set import CANDIDATES_NEEDED, OpenSet
from dperf.measure.operating_points import operating_points
from dperf.measure.ranks import success
from dperf.measure.thresholds import errors_allowed, unresolved_notes
from dperf.measure.verification_intervals import VerificationIntervals
from dperf.messages import Note
from dperf.messages import comparison as messages
from dperf.messages.measure import IDENTIFICATION_LEFT_OUT
from dperf.messages.prediction import TOO_MANY_SEARCHES
from dperf.prediction.support import cut_off_problem, require_support
from dperf.prediction.tasks import MAX_MODELLED_SEARCHES, MIN_TOP_K
from dperf.prediction.validation import validation_notes
from dperf.results import notes_of
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import NoSearchesError, Searches, searches
from dperf.scan.identification.summary import Trials
from dperf.scan.orientation import as_genuine
from dperf.scan.verification.layouts import comparisons
from dperf.scores import ids, roles
from dperf.scores.checks import is_distance


@dataclass
class MatcherRates:
    """All that was asked of one matcher.

    Attributes:
        rates: A key is missing where there is no such rate, as for FNIR in a smaller gallery.
        people: The sorted ids of those with a mate, if there are ids.
        counts: What the rates rest on, by the names of a result's settings.
        notes: What a user may like to know.
    """

    rates: RatesByKey = field(default_factory=dict)
    people: list[str] = field(default_factory=list)
    counts: dict[str, Any] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def numbered(self, codes: IntArray, labels: AnyArray) -> IntArray:
        """Each attempt's person, as a place among the sorted ids, which all matchers share."""
        used, position = np.unique(codes, return_inverse=True)
        people, place = np.unique(ids.as_text(labels[used]), return_inverse=True)
        self.people = people.tolist()
        self.counts["people"] = len(used)
        return np.asarray(place[position])

    def has_same_attempts(self, other: "MatcherRates") -> bool:
        """Whether the rates that both have are of the same people, with as many attempts each."""
        return self.people == other.people and all(
            np.array_equal(self.rates[key].attempts, other.rates[key].attempts)
            for key in self.rates.keys() & other.rates.keys()
        )


def matcher_rates(scores: xr.Dataset, options: ComparisonOptions) -> MatcherRates:
    """Measure and predict the rates of checked scores."""
    found = MatcherRates()
    if options.fmr_targets:
        _add_verification(found, scores, options)
    if not options.ranks:
        return found
    try:
        _add_identification(found, searches(scores, or_lists=True), options)
    except NoSearchesError as error:
        if options.gallery_sizes or options.fpir_targets:
            raise
        if not options.fmr_targets:
            raise DperfError(messages.NOTHING_TO_COMPARE(reason=error.note)) from error
        found.notes.append(IDENTIFICATION_LEFT_OUT(reason=error.note))
    return found


def subject_ids(scores: xr.Dataset) -> AnyArray:
    """The id for each code that the scans give to people."""
    if ids.has_subject_ids(scores):
        sides = [ids.column(scores, f"{side}_subject") for side in ("reference", "probe")]
        return ids.common_codes(*sides)[2]
    return ids.column(scores, "probe_subject").labels


def _add_verification(found: MatcherRates, scores: xr.Dataset, options: ComparisonOptions) -> None:
    targets = options.fmr_targets
    plan = comparisons(scores)
    points = operating_points(plan, targets, [], intervals=options.intervals is not None)
    genuine, codes, _ = points.first.mated
    if codes is None:
        genuine = _genuine_in_order(scores)
    person = (
        np.arange(len(genuine)) if codes is None else found.numbered(codes, subject_ids(scores))
    )
    at_targets = slice(1, None)  # the first point is the EER's
    missed = (genuine < points.thresholds[at_targets, None]) | (genuine == -np.inf)

    impostors = points.tradeoff.impostors
    found.counts["genuine_pairs"] = len(genuine)
    found.notes += unresolved_notes("FMR", targets, impostors, counted(impostors, "impostor score"))
    bounds = by_threshold = np.full((len(targets), 2), np.nan)
    if options.intervals:
        intervals = VerificationIntervals(plan, points, targets, options.intervals)
        found.notes += intervals.notes()
        fnmr = {"fnmr": missed.mean(axis=1)}
        held_fixed = {name: values[at_targets] for name, values in intervals.bounds().items()}
        no_width = dict.fromkeys(interval_names("fnmr"), fnmr["fnmr"])
        bounds, by_threshold = (
            np.column_stack(list(intervals.fnmr_bounds_at_targets(fnmr | own).values()))
            for own in (held_fixed, no_width)
        )
    for row, target in enumerate(targets):
        rate = RateByPerson.of(missed[row], person, tuple(bounds[row]), [by_threshold[row]])
        found.rates["fnmr", target] = rate


def _genuine_in_order(pairs: xr.Dataset) -> FloatArray:
    """Without people, only its row tells which mated pair a score is of. A scan sorts them."""
    if pairs.attrs["same_samples"]:
        raise DperfError(messages.ONE_SET_NEEDS_PEOPLE())
    table = roles.counted(pairs, by_transaction=True).scores
    return as_genuine(table["score"].values[table["mated"].values], is_distance(pairs))


def _add_identification(found: MatcherRates, plan: Searches, options: ComparisonOptions) -> None:
    may_predict = bool(options.gallery_sizes)
    trials = scan.all_trials(plan, top_k=MIN_TOP_K if may_predict else CANDIDATES_NEEDED)
    mated = trials.mated
    scan.require_searches(mated)
    tested = scan.measurable_size(mated)
    # The scan numbers the anonymous rivals of trials before the people.
    first_person = plan.enrolled if plan.scores.attrs["layout"] == "trials" else 0
    person = found.numbered(mated.person - first_person, subject_ids(plan.scores))
    found.counts |= {"searches": len(mated), "tested_gallery_size": tested}

    sizes = options.sizes(tested)
    measured = [size for size in sizes if size <= tested]
    if measured:
        _add_measured(found, plan, trials, person, measured, options)
    larger = [size for size in sizes if size > tested]
    if larger:
        _require_predictable(plan, trials, options)
        in_order = constant(Trials.join([mated, trials.unmated]))
        work = task(predicted_rates, in_order, person=person, sizes=larger, options=options)
        found.rates |= compute([work], "Predicting")[0]
        found.notes += validation_notes(mated, larger, None)


def _require_predictable(plan: Searches, trials: Trials, options: ComparisonOptions) -> None:
    if plan.count > MAX_MODELLED_SEARCHES:
        raise DperfError(TOO_MANY_SEARCHES(searches=plan.count, limit=MAX_MODELLED_SEARCHES))
    if plan.lists is not None:
        plan.lists.require_tails()
        plan.lists.require_ranks(options.ranks)
    require_support(trials, plan.scores)
    problem = cut_off_problem(trials)
    if problem is not None:
        raise DperfError(problem)


def _add_measured(
    found: MatcherRates,
    plan: Searches,
    trials: Trials,
    person: IntArray,
    sizes: list[int],
    options: ComparisonOptions,
) -> None:
    tested = found.counts["tested_gallery_size"]
    targets = options.fpir_targets if tested in sizes else []
    asked = IdentificationOptions(
        options.ranks, sizes, targets, [], "score", enrolled_share=0.5, intervals=options.intervals
    )
    own = identification_result(plan, trials, asked)
    found.notes += notes_of(own.attrs)
    for size in sizes:
        chances = success(trials.mated, gallery_size=size, ranks=np.array(options.ranks))
        for rank, chance in zip(options.ranks, chances.T, strict=True):
            bounds = _bounds(own, "rate", gallery_size=size, max_rank=rank)
            found.rates["rate", size, rank] = RateByPerson.of(chance, person, bounds)
    if not targets:
        return

    open_set = OpenSet.of(trials, decision="score", mates_taken_out=len(trials) == len(person))
    thresholds = open_set.most_lenient(errors_allowed(targets, len(open_set.unmated)))
    ends = open_set.threshold_range(targets, options.intervals) if options.intervals else ()
    at_ends = [open_set.errors(end, asked.enrolled_share)["fnir"] for end in ends]
    for row, target in enumerate(targets):
        missed = ~open_set.mate_is_best | (open_set.mated < thresholds[row])
        bounds = _bounds(own, "fnir", fpir_target=target)
        by_threshold = [fnir[row] for fnir in at_ends]
        found.rates["fnir", tested, target] = RateByPerson.of(
            missed, person, bounds, [by_threshold]
        )


def _bounds(result: xr.Dataset, name: str, **labels: float) -> Bounds:
    low, high = interval_names(name)
    if low not in result:
        return NO_BOUNDS
    return result[low].sel(labels).item(), result[high].sel(labels).item()
