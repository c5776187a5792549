"""The exact thresholds of verification and each person's errors there, in as few scans as can be.

The survey's sample narrows each threshold to a window. One more scan keeps the scores inside the
windows, with their people, and counts all others. If that falls short, a further scan mends it, so
no result depends on the sample.
"""

from dataclasses import dataclass

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.measure import thresholds as convention
from dperf.measure.tradeoff import OutsideWindowsError, Tradeoff, crossing_bins, target_bins
from dperf.scan.verification import first_pass as surveys
from dperf.scan.verification import second_pass as counting
from dperf.scan.verification.blocks import Comparisons
from dperf.scan.verification.summary import Counts, FirstPass, Frequencies, pair_keys
from dperf.scores.checks import is_distance

# Past this many errors at a threshold, errors that share both people are not told apart, which
# can only widen an interval.
MAX_ERRORS_BY_PAIR = 2**21
MAX_LISTED = 2**24  # scores in the windows, with their people


@dataclass(frozen=True)
class PersonErrors:
    """The false matches at one threshold."""

    attempts: IntArray  # by person, in either role
    errors: IntArray
    by_pair: IntArray | None  # of each two people who have any


@dataclass(frozen=True)
class OperatingPoints:
    thresholds: FloatArray  # of the EER, then of each target, then those that were given
    tradeoff: Tradeoff
    survey: FirstPass
    counts: Counts
    people: list[PersonErrors]  # for each threshold, if they were asked for


def operating_points(
    plan: Comparisons,
    targets: list[float],
    given: list[float],
    *,
    intervals: bool,
) -> OperatingPoints:
    survey = surveys.survey(plan, by_person=intervals)
    if not len(genuine := survey.genuine[0]):
        raise DperfError("There are no mated pairs, so there is no FNMR. Check the subject ids.")
    fixed = convention.as_scores(given, genuine.dtype, negate=is_distance(plan.scores))
    asked = targets, fixed, intervals and plan.people > 0
    try:
        return _located(plan, survey, *asked)
    except OutsideWindowsError:
        whole = surveys.survey(plan, by_person=intervals, sampled=False)
        if not whole.bins.total:
            raise DperfError(
                "There are no scores of non-mated pairs, so there is no FMR."
            ) from None
        return _located(plan, whole, *asked)


def _located(
    plan: Comparisons,
    survey: FirstPass,
    targets: list[float],
    given: FloatArray,
    by_person: bool,
) -> OperatingPoints:
    if not survey.bins.total:
        raise OutsideWindowsError
    genuine, windows = Frequencies.of(survey.genuine[0]), _windows(survey, targets)
    scored = genuine.values[genuine.values > -np.inf]
    bounds = np.concatenate([windows, np.column_stack([given, given])])
    ends = np.append(bounds, bounds.dtype.type(np.inf))
    marks = np.unique(np.concatenate([scored, convention.just_above(scored), ends]))
    tallied, listed = bounds[:0, 1], bounds[:0]
    if by_person:
        tallied = np.append(-np.inf, bounds[:, 1])
        listed = _worth_listing(survey, windows, bounds, crossed=plan.crossed)
    counts = counting.count(plan, survey, marks, windows=windows, listed=listed, thresholds=tallied)
    if counts.between[-1] or np.inf in scored[-1:]:  # as arithmetic on loaded scores can leave
        raise DperfError("A score is infinite. Use a finite number, or NaN for a failure.")
    tradeoff = Tradeoff(genuine, marks, counts.between, counts.inside)
    allowed = convention.errors_allowed(targets, tradeoff.impostors)
    exact = np.concatenate(
        [tradeoff.equal_error_threshold(), tradeoff.most_lenient(allowed), given]
    )
    if not by_person:
        return OperatingPoints(exact, tradeoff, survey, counts, [])
    matches = tradeoff.false_matches(exact)
    people = _by_person(plan, counts, tallied[1:], exact, matches)
    if people is None:
        listed = _from(exact[(matches <= MAX_ERRORS_BY_PAIR) & plan.crossed])
        tallied = np.append(-np.inf, exact)
        again = counting.count(plan, survey, np.unique(exact), listed=listed, thresholds=tallied)
        people = _by_person(plan, again, exact, exact, matches)
    assert people is not None
    return OperatingPoints(exact, tradeoff, survey, counts, people)


def _windows(survey: FirstPass, targets: list[float]) -> FloatArray:
    """(low, high) around the score that decides the EER, and that of each target."""
    (genuine,), allowed = survey.genuine, convention.errors_allowed(targets, survey.bins.total)
    crossing = crossing_bins(survey.bins, surveys.bins_of([genuine]), survey.stride)
    bins = np.concatenate([crossing, target_bins(survey.bins, allowed, survey.stride)])
    under, over = surveys.bin_bounds(bins)
    return np.column_stack([under[:, 0], over[:, 1]]).astype(genuine.dtype)


def _worth_listing(
    survey: FirstPass, windows: FloatArray, bounds: FloatArray, *, crossed: bool
) -> FloatArray:
    """The windows, and all the scores that may be counted by pair, as far as they are few."""
    least, most = _reaching(survey, bounds)
    by_pair = crossed & (least[:, 1:] <= 1.1 * MAX_ERRORS_BY_PAIR)
    listed = _from(bounds[by_pair & (most <= MAX_LISTED)])
    in_windows = (most[:, 0] - least[:, 1])[: len(windows)].sum()
    return np.concatenate([listed, windows]) if in_windows <= MAX_LISTED else listed


def _reaching(survey: FirstPass, thresholds: FloatArray) -> tuple[IntArray, IntArray]:
    """The least and the most impostors that reach each threshold. One bin may hold nearly all."""
    bins, (under, over) = survey.bins, surveys.bin_bounds(survey.bins.values)
    least = bins.total - Frequencies(under, bins.counts).below(thresholds)
    most = bins.total - Frequencies(over, bins.counts).below(convention.just_above(thresholds))
    return least * survey.stride, most * survey.stride


def _from(thresholds: FloatArray) -> FloatArray:
    """The window of all scores from the lowest threshold up, if there is one."""
    return np.array([[thresholds.min(), np.inf]] if len(thresholds) else [], float).reshape(-1, 2)


def _by_person(
    plan: Comparisons, counts: Counts, tallied: FloatArray, exact: FloatArray, matches: IntArray
) -> list[PersonErrors] | None:
    """Those tallied at a stricter threshold, plus those listed in between; None if some lack."""
    found, (people, scores) = [], counts.all_listed(1 + plan.crossed)
    for index, (threshold, above, total) in enumerate(zip(exact, tallied, matches, strict=True)):
        between = people.compress((scores >= threshold) & (scores < above), axis=1).ravel()
        more = np.bincount(between, minlength=plan.people)[counts.by_person.values]
        errors, by_pair = counts.by_person.counts[:, 1 + index] + more, None
        if plan.crossed and total <= MAX_ERRORS_BY_PAIR:
            keys = pair_keys(*people.compress(scores >= threshold, axis=1))
            by_pair = Frequencies.of(keys).counts
        if errors.sum() != len(people) * total or (by_pair is not None and by_pair.sum() != total):
            return None
        found.append(PersonErrors(counts.by_person.counts[:, 0], errors, by_pair))
    return found
