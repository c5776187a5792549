"""Scores and a threshold as a log of decisions, for a sequential test.

Such a test depends on the order of its data. `ordered_comparisons` brings the comparisons into
memory in the order in which a lab would meet them, and `decision_log` applies a threshold.
"""

import math
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf._validation import probability
from dperf.cluster import compute
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import scan as messages
from dperf.scan.verification import layouts
from dperf.scan.verification.blocks import ComparisonBlock, Comparisons
from dperf.scan.verification.genuine import Genuine
from dperf.scores import ids
from dperf.scores.checks import checked_scores, is_distance

MAX_COMPARISONS = 50_000_000
SORTED_STEPS = 12  # so many steps one way, and none back, are no accident

ComparedRate = Literal["fnmr", "fmr"]
_Taken = TypeVar("_Taken")


class OrderedComparisons(NamedTuple):
    """The mated or the non-mated comparisons, in the order of their arrival."""

    mated: bool
    probe: IntArray  # the code of each one's person
    reference: IntArray
    score: FloatArray  # in the user's units, and NaN for a failure
    distance: bool
    planned: bool  # a matrix fixes every comparison in advance; a table may hold retries


class _ScoredPairs(NamedTuple):
    """Comparisons as blocks give them: larger scores are better."""

    probe: IntArray
    reference: IntArray
    score: FloatArray


def ordered_comparisons(scores: xr.Dataset, error: ComparedRate) -> OrderedComparisons:
    """The comparisons that bear on `error`, "fnmr" or "fmr": the same that verification counts.

    A table keeps its order. In a matrix people arrive one by one, and each meets all before them.
    """
    scores = checked_scores(scores)
    mated = error == "fnmr"
    require_loggable(scores, error)

    plan = layouts.comparisons(scores)
    pairs = _mated_pairs(plan) if mated else _non_mated_pairs(plan)
    if not len(pairs.score):
        raise DperfError(messages.NO_COMPARISONS_TO_LOG(kind="mated" if mated else "non-mated"))
    is_matrix = scores.attrs["layout"] == "matrix"
    if is_matrix:
        pairs = _as_people_arrive(pairs, same_samples=scores.attrs["same_samples"])
    distance = is_distance(scores)
    return OrderedComparisons(
        mated=mated,
        probe=pairs.probe,
        reference=pairs.reference,
        score=-pairs.score if distance else pairs.score,
        distance=distance,
        planned=is_matrix,
    )


def require_loggable(scores: xr.Dataset, error: ComparedRate) -> None:
    """Refuse checked scores that lack the people of a rate, or have too many comparisons for it."""
    mated = error == "fnmr"
    _require_people(scores, mated)
    count = _most_comparisons(scores, mated)
    if count > MAX_COMPARISONS:
        raise DperfError(messages.TOO_MANY_COMPARISONS_TO_LOG(limit=MAX_COMPARISONS, count=count))


def rates_with_data(scores: xr.Dataset) -> list[ComparedRate]:
    """The rates for which checked scores have comparisons, and name their people."""
    rates: list[ComparedRate] = []
    if _most_comparisons(scores, mated=True):
        rates.append("fnmr")
    if ids.has_column(scores, "reference_subject") and _most_comparisons(scores, mated=False):
        rates.append("fmr")
    return rates


def order_problem(score: FloatArray) -> Note | None:
    """A refusal of scores that are sorted by value: all their errors would come first, or last."""
    steps = np.diff(score[~np.isnan(score)])
    rises = np.count_nonzero(steps > 0)
    falls = np.count_nonzero(steps < 0)
    if min(rises, falls) == 0 and max(rises, falls) >= SORTED_STEPS:
        return messages.SCORES_SORTED_BY_VALUE()
    return None


def matches(score: FloatArray, threshold: object, distance: bool) -> BoolArray:
    """Which scores match at `threshold`. A failed comparison never does."""
    if not isinstance(threshold, Real) or not math.isfinite(threshold):
        raise DperfError(messages.LOG_THRESHOLD_NOT_A_NUMBER(threshold=threshold))
    exact = np.float64(threshold)  # a Python float would be rounded to the scores' precision
    return score <= exact if distance else score >= exact


def decision_log(compared: OrderedComparisons, threshold: object) -> pd.DataFrame:
    """The errors and attempts at `threshold`.

    A matrix gives one row for each person, or pair of people. Other layouts give one an attempt.
    """
    is_match = matches(compared.score, threshold, compared.distance)
    errors = (is_match != compared.mated).astype(np.int32)
    attempts = np.ones(len(errors), np.int32)
    if compared.mated:
        people = {"subject": compared.probe}
    else:
        people = {"probe_subject": compared.probe, "reference_subject": compared.reference}

    if compared.planned:
        starts = np.flatnonzero(np.diff(_people_keys(compared), prepend=-1))
        people = {name: codes[starts] for name, codes in people.items()}
        errors = np.add.reduceat(errors, starts)
        attempts = np.add.reduceat(attempts, starts)
    return pd.DataFrame({**people, "errors": errors, "attempts": attempts}, copy=False)


def nearest_threshold(compared: OrderedComparisons, rate: object) -> float:
    """The threshold whose error rate, as a mean over people or pairs of them, is nearest `rate`."""
    wanted = probability(rate, "true_rate")
    has_score = ~np.isnan(compared.score)
    if not has_score.any():
        raise DperfError(messages.EVERY_COMPARISON_FAILED())

    # Each person or pair weighs the same, however many attempts it made.
    unit, _ = pd.factorize(_people_keys(compared))
    attempts = np.bincount(unit)
    weights = 1 / (attempts[unit] * len(attempts))

    sign = -1 if compared.distance else 1
    values, value_index = np.unique(sign * compared.score[has_score], return_inverse=True)
    weight_of_value = np.bincount(value_index, weights[has_score])
    weight_at_or_above = np.cumsum(weight_of_value[::-1])[::-1]
    # The candidates are each distinct score, and one threshold that no score reaches.
    thresholds = np.append(values, np.nextafter(values[-1], np.inf))
    match_rates = np.append(weight_at_or_above, 0)
    error_rates = 1 - match_rates if compared.mated else match_rates
    return float(sign * thresholds[np.abs(error_rates - wanted).argmin()])


def _people_keys(compared: OrderedComparisons) -> IntArray:
    """One number for each probe's person and reference's person, in that order."""
    return (compared.probe.astype(np.int64) << 32) + compared.reference


def _require_people(scores: xr.Dataset, mated: bool) -> None:
    if scores.attrs["layout"] == "trials" and not mated:
        raise DperfError(messages.LOG_NEEDS_IMPOSTOR_IDS())
    columns = ["probe_subject"] if mated else ["probe_subject", "reference_subject"]
    if not all(ids.has_column(scores, column) for column in columns):
        raise DperfError(messages.LOG_NEEDS_SUBJECT_IDS(columns=" and ".join(columns)))


def _most_comparisons(scores: xr.Dataset, mated: bool) -> int:
    """An upper bound on the number of comparisons, without reading a score."""
    if scores.attrs["layout"] == "trials":
        return scores.sizes["probe"]
    if scores.attrs["layout"] == "pairs":
        return int((scores["mated"].values == mated).sum())
    probe_person, reference_person, subjects = ids.both_sides(scores)
    references_of_person = np.bincount(reference_person, minlength=len(subjects))
    mated_pairs = int(references_of_person[probe_person].sum())
    return mated_pairs if mated else scores["score"].size - mated_pairs


def _from_each_block(plan: Comparisons, take: Callable[[ComparisonBlock], _Taken]) -> list[_Taken]:
    runs = compute(plan.map(_take_from_run, take=take), "Reading scores")
    return [taken for run in runs for taken in run]


def _take_from_run(
    blocks: Iterable[ComparisonBlock], *, take: Callable[[ComparisonBlock], _Taken]
) -> list[_Taken]:
    return [take(block) for block in blocks]


def _mated_pairs(plan: Comparisons) -> _ScoredPairs:
    score, person, _ = Genuine.joined(_from_each_block(plan, _genuine_of)).each_pair_once()
    assert person is not None  # see `_require_people`
    return _ScoredPairs(person, person, np.where(np.isneginf(score), np.nan, score))


def _genuine_of(block: ComparisonBlock) -> Genuine:
    return block.read_genuine()


def _non_mated_pairs(plan: Comparisons) -> _ScoredPairs:
    parts = _from_each_block(plan, _impostors_of)
    return _ScoredPairs(
        probe=np.concatenate([part.probe for part in parts]),
        reference=np.concatenate([part.reference for part in parts]),
        score=np.concatenate([part.score for part in parts]),
    )


def _impostors_of(block: ComparisonBlock) -> _ScoredPairs:
    positions = np.flatnonzero(~np.isnan(block.impostors))
    probe, reference = (people.astype(np.int32) for people in block.people_at(positions))
    return _ScoredPairs(probe, reference, block.impostors[positions])


def _as_people_arrive(pairs: _ScoredPairs, *, same_samples: bool) -> _ScoredPairs:
    """Sorted by the later of the two people, then by the earlier, then by direction."""
    probe, reference, score = pairs
    later = np.maximum(probe, reference)
    earlier = np.minimum(probe, reference)
    if same_samples:  # each pair was kept in one direction only, and which one means nothing
        probe = later
        reference = earlier
    sort_key = (later.astype(np.int64) << 32) + 2 * earlier + (probe < reference)
    order = np.argsort(sort_key, stable=True)
    return _ScoredPairs(probe[order], reference[order], score[order])
