"""Scores and a threshold as a log of decisions, in the order in which a lab would meet them."""

import math
from collections.abc import Callable, Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf._validation import probability
from dperf.cluster import compute
from dperf.errors import DperfError
from dperf.scan.engine import ScanPlan
from dperf.scan.verification.blocks import ComparisonBlock
from dperf.scan.verification.blocks import comparisons as comparison_blocks
from dperf.scan.verification.summary import one_direction
from dperf.scores import ids
from dperf.scores.checks import checked_scores, is_distance

MAX_COMPARISONS = 50_000_000
SORTED_STEPS = 12  # so many steps one way, and none back, are no accident


class OrderedComparisons(NamedTuple):
    """The mated or the non-mated comparisons, in arrival order. People are codes."""

    mated: bool
    probe: IntArray
    reference: IntArray
    score: FloatArray
    distance: bool
    planned: bool  # a matrix fixes every comparison in advance; a table may hold retries


def comparisons(scores: xr.Dataset, error: str) -> OrderedComparisons:
    """What bears on `error`, "fnmr" or "fmr": the comparisons that verification counts.

    A table keeps its order. In a matrix people arrive one by one, and each meets all before them.
    """
    scores, mated = checked_scores(scores), error == "fnmr"
    _require_people(scores, mated)
    _require_few(_count(scores, mated))
    plan, matrix = comparison_blocks(scores), scores.attrs["layout"] == "matrix"
    found = _mated(plan) if mated else _non_mated(plan)
    if matrix:
        found = _as_people_arrive(found, once=scores.attrs["same_samples"])
    probe, reference, score = found
    if not len(score):
        raise DperfError(f"The scores hold no {'mated' if mated else 'non-mated'} comparisons.")
    distance = is_distance(scores)  # the blocks negate distances
    return OrderedComparisons(
        mated, probe, reference, -score if distance else score, distance, matrix
    )


def refuse_sorted(compared: OrderedComparisons) -> None:
    """Stop at scores sorted by value: all their errors would come first, or last."""
    steps = np.diff(compared.score[~np.isnan(compared.score)])
    fewer, more = sorted([np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)])
    if not fewer and more >= SORTED_STEPS:
        raise DperfError(
            "The scores are sorted by value, so their order would decide the verdict. Give them "
            "in the order in which they were made, or shuffle the people."
        )


def decision_log(compared: OrderedComparisons, threshold: object) -> pd.DataFrame:
    """Counts for each person or pair of a matrix; otherwise one row an attempt."""
    if not isinstance(threshold, Real) or not math.isfinite(threshold):
        raise DperfError(f"threshold must be a number, not {threshold!r}.")
    exact = np.float64(threshold)  # a Python float would be rounded to the scores' precision
    matches = compared.score <= exact if compared.distance else compared.score >= exact
    errors, attempts = (matches != compared.mated).astype(np.int32), np.ones(len(matches), np.int32)
    people = {"probe_subject": compared.probe, "reference_subject": compared.reference}
    people = {"subject": compared.probe} if compared.mated else people
    if compared.planned:
        starts = np.flatnonzero(np.diff(_unit_keys(compared), prepend=-1))
        people = {name: codes[starts] for name, codes in people.items()}
        errors, attempts = np.add.reduceat(errors, starts), np.add.reduceat(attempts, starts)
    return pd.DataFrame({**people, "errors": errors, "attempts": attempts}, copy=False)


def nearest_threshold(compared: OrderedComparisons, rate: object) -> float:
    """The threshold whose error rate, as a mean over people or pairs, is nearest `rate`."""
    wanted = probability(rate, "true_rate")
    unit = pd.factorize(_unit_keys(compared))[0]
    attempts = np.bincount(unit)
    weights, scored = 1 / (attempts[unit] * len(attempts)), ~np.isnan(compared.score)
    if not scored.any():
        raise DperfError("Every comparison failed, so no threshold changes the error rate.")
    sign = -1 if compared.distance else 1
    levels, level = np.unique(sign * compared.score[scored], return_inverse=True)
    matched = np.append(np.cumsum(np.bincount(level, weights[scored])[::-1])[::-1], 0)
    rates = 1 - matched if compared.mated else matched
    thresholds = np.append(levels, np.nextafter(levels[-1], np.inf))
    return float(sign * thresholds[np.abs(rates - wanted).argmin()])


def _unit_keys(compared: OrderedComparisons) -> IntArray:
    return (compared.probe.astype(np.int64) << 32) + compared.reference


def _require_people(scores: xr.Dataset, mated: bool) -> None:
    if scores.attrs["layout"] == "trials" and not mated:
        raise DperfError(
            "Trials do not say who the impostors are, and an FMR test must know which pairs share "
            "a person. Give a matrix, or a table with probe_subject and reference_subject."
        )
    sides = ["probe_subject"] if mated else ["probe_subject", "reference_subject"]
    if not all(ids.has_column(scores, side) for side in sides):
        raise DperfError(
            f"A sequential test counts people, and these scores have no {' and '.join(sides)}. "
            "Add subject ids, or take them from the sample ids with --subject-pattern."
        )


def _count(scores: xr.Dataset, mated: bool) -> int:
    """At most how many comparisons there are, without reading a score."""
    if scores.attrs["layout"] == "trials":
        return scores.sizes["probe"]
    if scores.attrs["layout"] == "pairs":
        return int((scores["mated"].values == mated).sum())
    probe, reference, labels = ids.both_sides(scores)
    mates = int(np.bincount(reference, minlength=len(labels))[probe].sum())
    return mates if mated else scores["score"].size - mates


def _collected(plan: ScanPlan, take: Callable[[ComparisonBlock], Any]) -> Iterator[Any]:
    """Each of the things taken, over the blocks."""
    runs = compute(plan.map(_take_from_each, take=take), "Reading scores")
    return zip(*(taken for run in runs for taken in run), strict=True)


def _take_from_each(blocks: Iterable[ComparisonBlock], *, take: Callable[..., Any]) -> list[Any]:
    return [take(block) for block in blocks]


def _mated(plan: ScanPlan) -> list[AnyArray]:
    people, scores, pairs = _collected(plan, _genuine)
    person, score = np.concatenate(people), np.concatenate(scores)
    kept = np.sort(one_direction(score, [keys for keys in pairs if keys is not None]))
    person, score = person[kept], score[kept]
    return [person, person, np.where(np.isneginf(score), np.nan, score)]


def _genuine(block: ComparisonBlock) -> tuple[Any, ...]:
    return block.genuine_person, block.genuine, block.genuine_pair


def _non_mated(plan: ScanPlan) -> list[AnyArray]:
    found = _collected(plan, _impostors)
    return [np.concatenate(parts) for parts in found]


def _impostors(block: ComparisonBlock) -> list[AnyArray]:
    scored = np.flatnonzero(~np.isnan(block.impostors))
    return [*(side.astype(np.int32) for side in block.people_at(scored)), block.impostors[scored]]


def _as_people_arrive(found: list[AnyArray], *, once: bool) -> list[AnyArray]:
    first, second, score = found
    later, earlier = np.maximum(first, second), np.minimum(first, second)
    if once:
        first, second = later, earlier
    order = np.argsort((later.astype(np.int64) << 32) + 2 * earlier + (first < second), stable=True)
    return [first[order], second[order], score[order]]


def _require_few(count: int) -> None:
    if count > MAX_COMPARISONS:
        raise DperfError(
            f"A sequential test takes up to {MAX_COMPARISONS:,} comparisons, not {count:,}. "
            "Select fewer people, with .isel in Python."
        )
