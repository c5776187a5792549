"""Drives the passes of verification, to find its exact thresholds and each person's errors there.

The docstring of `dperf.scan.verification` tells the algorithm. Two passes are nearly always enough.
This module also holds the two ways out when they are not, so that no result depends on the sample:

- If a window missed its score, both passes run again, with every impostor in place of a sample.
- If too many scores would have had to be recorded with their people, one more pass counts each
  person's errors at the thresholds, which are known by then.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.measure.thresholds import as_scores, errors_allowed, just_above
from dperf.measure.tradeoff import OutsideWindowsError, Tradeoff, with_genuine_steps
from dperf.measure.windows import choose_windows
from dperf.messages import measure as messages
from dperf.scan.verification.blocks import Comparisons
from dperf.scan.verification.first_pass import bin_bounds, first_pass
from dperf.scan.verification.second_pass import second_pass
from dperf.scan.verification.summary import FirstPass, Frequencies, SecondPass, pair_keys
from dperf.scores.checks import is_distance

# Past this many false matches at a threshold, those that share both people are not told apart,
# which can only widen an interval.
MAX_ERRORS_BY_PAIR = 2**21
MAX_RECORDED = 2**24  # impostor scores that are kept one by one, with their people


@dataclass(frozen=True)
class PersonErrors:
    """The false matches at one threshold. A comparison counts for each of its known people."""

    attempts: IntArray  # by person
    errors: IntArray  # by person
    errors_by_pair: IntArray | None  # of each two people who have any; None if they are not known


@dataclass(frozen=True)
class OperatingPoints:
    """All that the passes found."""

    thresholds: FloatArray  # of the EER, then of each target, then those that were given
    tradeoff: Tradeoff
    first: FirstPass
    impostor_mean: float
    impostor_variance: float
    person_errors: list[PersonErrors] | None  # at each threshold, for intervals with subject ids


def operating_points(
    plan: Comparisons,
    targets: list[float],
    given: list[float],
    *,
    intervals: bool,
    also_count_at: Sequence[float] = (),
) -> OperatingPoints:
    """Scan the scores for the thresholds of the EER and of each target, and the errors there.

    Args:
        plan: How to read the scores.
        targets: Target FMRs.
        given: More thresholds at which to count errors, in the user's units.
        intervals: Whether to count false matches by person too, where there are subject ids.
        also_count_at: Thresholds, in the user's units, at which only the totals are wanted.
    """
    first = first_pass(plan, by_person=intervals)
    if not len(first.genuine):
        raise DperfError(messages.NO_GENUINE_SCORES())
    oriented = partial(as_scores, dtype=first.genuine.dtype, negate=is_distance(plan.scores))
    finish = partial(
        _after_first_pass,
        targets=targets,
        given=oriented(given),
        also_count_at=oriented(list(also_count_at)),
        by_person=intervals and plan.people > 0,
    )

    if first.impostor_bins.total:  # a sample can miss a few scores among many failures
        try:
            return finish(plan, first)
        except OutsideWindowsError:
            pass  # windows from every impostor, in place of a sample, cannot miss
    first = first_pass(plan, by_person=intervals, sampled=False)
    if not first.impostor_bins.total:
        raise DperfError(messages.NO_IMPOSTOR_SCORES())
    return finish(plan, first)


def target_thresholds(plan: Comparisons, targets: list[float]) -> FloatArray:
    """Only the thresholds of these target FMRs. Without a DET curve, few scores need a look."""
    first = first_pass(plan, by_person=False)
    if first.impostor_bins.total:
        with suppress(OutsideWindowsError):
            return _thresholds_in_windows(plan, first, targets)
    return _thresholds_in_windows(plan, first_pass(plan, by_person=False, sampled=False), targets)


def _thresholds_in_windows(plan: Comparisons, first: FirstPass, targets: list[float]) -> FloatArray:
    windows = choose_windows(first, targets)[1:]  # the first is the EER's
    thresholds = np.unique(np.append(windows, windows.dtype.type(np.inf)))
    second = second_pass(plan, first, thresholds, windows=windows)
    no_genuine = first.genuine[:0]
    impostors_below = second.bucket_counts.running_sums()
    tradeoff = Tradeoff(no_genuine, thresholds, impostors_below, second.window_scores)
    return tradeoff.most_lenient(errors_allowed(targets, tradeoff.impostors))


def _after_first_pass(
    plan: Comparisons,
    first: FirstPass,
    *,
    targets: list[float],
    given: FloatArray,
    also_count_at: FloatArray,
    by_person: bool,
) -> OperatingPoints:
    """Choose the windows, run the second pass, and read the exact thresholds from it."""
    windows = choose_windows(first, targets)
    # A (low, high) range for every operating point. That of a given threshold has no width.
    ranges = np.concatenate([windows, np.column_stack([given, given])])
    infinity = np.full(1, np.inf, ranges.dtype)
    wanted = np.concatenate([ranges.ravel(), also_count_at, infinity])
    thresholds = with_genuine_steps(first.genuine, wanted)

    range_tops = ranges[:, 1]
    if by_person:
        second = second_pass(
            plan,
            first,
            thresholds,
            windows=windows,
            recorded_ranges=_ranges_to_record(first, windows, ranges, crossed=plan.crossed),
            person_thresholds=_with_attempts(range_tops),
        )
    else:
        second = second_pass(plan, first, thresholds, windows=windows)
    # Loading refuses infinite scores, but arithmetic on loaded ones can make them.
    impostors_below = second.bucket_counts.running_sums()
    if impostors_below[-1] > impostors_below[-2] or first.genuine[-1] == np.inf:
        raise DperfError(messages.INFINITE_SCORE())

    tradeoff = Tradeoff(first.genuine, thresholds, impostors_below, second.window_scores)
    allowed = errors_allowed(targets, tradeoff.impostors)
    exact = np.concatenate(
        [tradeoff.equal_error_threshold(), tradeoff.most_lenient(allowed), given]
    )

    person_errors = None
    if by_person:
        false_matches = tradeoff.false_matches(exact)
        person_errors = _person_errors(plan, second, range_tops, exact, false_matches)
        if person_errors is None:
            person_errors = _recount_by_person(plan, first, exact, false_matches)
    return OperatingPoints(exact, tradeoff, first, *second.mean_and_variance, person_errors)


def _with_attempts(thresholds: FloatArray) -> FloatArray:
    """`thresholds` after -inf. Every score reaches that, so its counts are people's attempts."""
    return np.append(-np.inf, thresholds)


def _ranges_to_record(
    first: FirstPass, windows: FloatArray, ranges: FloatArray, *, crossed: bool
) -> FloatArray:
    """The ranges whose scores the second pass should keep with their people, memory allowing.

    Errors by person need the scores inside the windows. Errors by pair of people need every score
    above the threshold, for each operating point that has few enough false matches.
    """
    fewest, most = _impostors_reaching(first, ranges)  # each over (operating points, low and high)
    may_count_by_pair = crossed & (fewest[:, 1:] <= 1.1 * MAX_ERRORS_BY_PAIR)  # 10% for sampling
    recorded = _range_from_lowest(ranges[may_count_by_pair & (most <= MAX_RECORDED)])
    most_in_range = most[:, 0] - fewest[:, 1]
    if most_in_range[: len(windows)].sum() <= MAX_RECORDED:
        recorded = np.concatenate([recorded, windows])
    return recorded


def _impostors_reaching(first: FirstPass, thresholds: FloatArray) -> tuple[IntArray, IntArray]:
    """Estimates of the fewest and the most impostors that reach each threshold.

    They differ by the bin that holds the threshold, which may hold nearly all the scores.
    """
    bins = first.impostor_bins
    bottoms, tops = bin_bounds(bins.values)
    fewest = bins.total - Frequencies(bottoms, bins.counts).below(thresholds)
    most = bins.total - Frequencies(tops, bins.counts).below(just_above(thresholds))
    return fewest * first.stride, most * first.stride


def _range_from_lowest(thresholds: FloatArray) -> FloatArray:
    """One (low, high) row for all scores from the lowest threshold up; no row if there is none."""
    if not len(thresholds):
        return np.empty((0, 2))
    return np.array([[thresholds.min(), np.inf]], float)


def _person_errors(
    plan: Comparisons,
    second: SecondPass,
    counted_at: FloatArray,
    thresholds: FloatArray,
    false_matches: IntArray,
) -> list[PersonErrors] | None:
    """Each person's errors at each of `thresholds`, or None if too few scores were recorded.

    They are those that the pass counted at the stricter threshold `counted_at`, plus the recorded
    scores between the two. The known totals, `false_matches`, show whether any are missing.
    """
    roles = 2 if plan.crossed else 1
    people, scores = second.all_records(roles)
    people_with_attempts = second.by_person.values
    attempts = second.by_person.counts[:, 0]
    errors_counted = second.by_person.counts[:, 1:]

    found = []
    for point, (threshold, total) in enumerate(zip(thresholds, false_matches, strict=True)):
        is_match = scores >= threshold
        uncounted = people.compress(is_match & (scores < counted_at[point]), axis=1)
        more_errors = np.bincount(uncounted.ravel(), minlength=plan.people)[people_with_attempts]
        errors = errors_counted[:, point] + more_errors
        if errors.sum() != roles * total:
            return None

        errors_by_pair = None
        if plan.crossed and total <= MAX_ERRORS_BY_PAIR:
            probe, reference = people.compress(is_match, axis=1)
            errors_by_pair = Frequencies.of(pair_keys(probe, reference)).counts
            if errors_by_pair.sum() != total:
                return None
        found.append(PersonErrors(attempts, errors, errors_by_pair))
    return found


def _recount_by_person(
    plan: Comparisons, first: FirstPass, thresholds: FloatArray, false_matches: IntArray
) -> list[PersonErrors]:
    """Each person's errors, from one more pass that counts them at the exact `thresholds`."""
    count_by_pair = plan.crossed & (false_matches <= MAX_ERRORS_BY_PAIR)
    recount = second_pass(
        plan,
        first,
        np.unique(thresholds),
        recorded_ranges=_range_from_lowest(thresholds[count_by_pair]),
        person_thresholds=_with_attempts(thresholds),
    )
    person_errors = _person_errors(plan, recount, thresholds, thresholds, false_matches)
    assert person_errors is not None
    return person_errors
