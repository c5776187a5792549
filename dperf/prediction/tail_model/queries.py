"""Turns a fitted tail model into a result's fields: rates, open-set errors, the largest gallery."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.fields import FIELDS, interval_names
from dperf.measure.intervals import Bounds
from dperf.prediction.gallery import Estimate, PredictedGallery, at_least, curve_thresholds
from dperf.prediction.groups import SearchGroups, group_estimates
from dperf.prediction.method import UNLIMITED, Question
from dperf.prediction.tail_model.searches import SearchModel

Fields = dict[str, FloatArray]
_RANKS_AT_ONCE = 64  # bounds the memory of an array over (searches, ranks)
# Each size that is tried for an FNIR takes three thresholds, so the answer is found to within 1%.
_SIZE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Extras:
    """What is asked besides the rates.

    Attributes:
        level: The confidence level, or None for no intervals.
        targets: The FPIRs for which to find a threshold.
        thresholds: Those at which to give FPIR and FNIR. Distances arrive negated.
        min_rates: The rates for which to find the largest gallery.
        twin_share: As in `SearchModel.fit`.
        max_fnirs: The FNIRs for which to find the largest gallery, at each target.
        grouping: The groups of the searches, if their own rates are wanted.
    """

    level: float | None
    targets: list[float]
    thresholds: list[float]
    min_rates: list[float]
    twin_share: float | None = None
    max_fnirs: list[float] = field(default_factory=list)
    grouping: SearchGroups | None = None


def answer(
    model: SearchModel,
    scan_positions: IntArray | None = None,
    *,
    question: Question,
    extras: Extras,
) -> Fields:
    """One predictor's fields. Groups need `scan_positions`: where the scan had each search."""
    weighting = None
    if extras.grouping is not None:
        grouping = replace(extras.grouping, of_search=extras.grouping.of_search[scan_positions])
        extras = replace(extras, grouping=grouping)
        weighting = None if grouping.shares is None else grouping.weights

    def gallery_of(size: int) -> PredictedGallery:
        return PredictedGallery(model, size, extras.level, weighting)

    sizes = question.gallery_sizes.tolist()
    ranks = question.ranks.tolist()
    fields = _stacked(
        [_with_bounds("rate", np.transpose(_rates(gallery_of(size), ranks))) for size in sizes]
    )

    def for_rate(min_rate: float) -> Fields:
        return _stacked([_largest_for_rate(gallery_of, min_rate, rank) for rank in ranks])

    def for_fnir(max_fnir: float) -> Fields:
        by_rank = [
            _stacked(
                [_largest_for_fnir(gallery_of, max_fnir, each, rank) for each in extras.targets]
            )
            for rank in ranks
        ]
        return _stacked(by_rank)

    fields |= _stacked([for_rate(min_rate) for min_rate in extras.min_rates])
    fields |= _stacked([for_fnir(max_fnir) for max_fnir in extras.max_fnirs])
    if extras.targets or extras.thresholds:
        on_curve = curve_thresholds(model.trials)
        fields |= _stacked([_open_set(gallery_of(size), ranks, on_curve, extras) for size in sizes])
    return fields


def _rates(gallery: PredictedGallery, ranks: list[int]) -> list[Estimate]:
    """The identification rate at each rank."""
    estimates: list[Estimate] = []
    if gallery.weighting:
        for rank in ranks:
            miss_rate, *bounds = gallery.fnir(-np.inf, rank=rank)
            estimates.append((1 - miss_rate, *(1 - bound for bound in reversed(bounds))))
        return estimates

    forecast = gallery.model.forecast
    for first in range(0, len(ranks), _RANKS_AT_ONCE):
        some_ranks = ranks[first : first + _RANKS_AT_ONCE]
        chances = forecast.chances(gallery.size, np.array(some_ranks))
        for rank, chance in zip(some_ranks, chances.T, strict=True):
            estimate = (float(chance.mean()),)
            if gallery.level is None:
                estimates.append(estimate)
            else:
                estimates.append(
                    estimate + forecast.interval(gallery.size, rank, chance, gallery.level)
                )
    return estimates


# The largest gallery


def _largest_for_rate(
    gallery_of: Callable[[int], PredictedGallery], min_rate: float, rank: int
) -> Fields:
    """The largest gallery whose rate is high enough, and the same for each bound of the rate."""

    @cache
    def rate_and_bounds(size: int) -> Estimate:
        return _rates(gallery_of(size), [rank])[0]

    def largest(curve: int) -> int:
        return _bisect(lambda size: rate_and_bounds(size)[curve] >= min_rate, 1, UNLIMITED + 1)

    curves = [0, 1, 2] if gallery_of(2).level else [0]
    return _with_bounds("largest_gallery", [largest(curve) for curve in curves])


def _largest_for_fnir(
    gallery_of: Callable[[int], PredictedGallery], max_fnir: float, target: float, rank: int
) -> Fields:
    """The largest gallery whose FNIR is low enough, with the threshold set anew for each size."""

    @cache
    def fnir_and_bounds(size: int) -> Estimate:
        gallery = gallery_of(size)
        threshold = gallery.threshold(target)
        gallery.alarms.require_enough_impostors(threshold)
        return gallery.fnir(threshold, gallery.threshold_range(target, threshold), rank=rank)

    # A test too small to show the target leaves FNIR without an upper bound up to its own size.
    # So the search starts just past that size, where the model gives one.
    first_untested = int(gallery_of(2).model.trials.rivals.max()) + 2

    def largest(curve: int) -> float:
        def keeps_fnir(size: int) -> bool:
            return fnir_and_bounds(size)[curve] <= max_fnir

        if keeps_fnir(first_untested):
            return _bisect(keeps_fnir, first_untested, UNLIMITED + 1, _SIZE_TOLERANCE)
        try:
            return _bisect(keeps_fnir, 1, first_untested, _SIZE_TOLERANCE)
        except DperfError:  # so small a gallery depends on impostors that the scan did not keep
            return np.nan

    # FNIR's upper bound gives the size's lower one.
    curves = [0, 2, 1] if gallery_of(2).level else [0]
    return _with_bounds("largest_gallery_at_fnir", [float(largest(curve)) for curve in curves])


def _bisect(fits: Callable[[int], bool], fitting: int, too_large: int, tolerance: float = 0) -> int:
    """The largest size that fits, between one that is taken to fit and one that is too large."""
    if fits(too_large - 1):
        return too_large - 1
    while too_large - fitting > max(1, tolerance * fitting):
        if too_large > 4 * fitting:
            middle = round((fitting * too_large) ** 0.5)
        else:
            middle = (fitting + too_large) // 2
        if fits(middle):
            fitting = middle
        else:
            too_large = middle
    return fitting


# Errors at a threshold


def _open_set(
    gallery: PredictedGallery, ranks: list[int], on_curve: FloatArray, extras: Extras
) -> Fields:
    """The errors in one gallery: at each target, at each given threshold, and along the curve."""

    def at_threshold(threshold: float, doubt: Bounds | None = None) -> Fields:
        fpir = gallery.fpir(threshold)
        estimates: dict[str, Estimate | list[Estimate]] = {
            "fpir": fpir,
            "fnir": gallery.fnir(threshold, doubt),
            "selectivity": at_least(fpir, gallery.selectivity(threshold)),
        }
        if ranks != [1]:
            estimates["rank_fnir"] = [gallery.fnir(threshold, doubt, rank=rank) for rank in ranks]
        if extras.grouping is not None:
            estimates |= group_estimates(gallery, extras.grouping, threshold, doubt)
        return estimate_fields(estimates)

    def at_target(target: float) -> Fields:
        threshold = gallery.threshold(target)
        errors = at_threshold(threshold, gallery.threshold_range(target, threshold))
        return {"threshold": np.array(threshold), **errors}

    fields = _stacked([at_target(target) for target in extras.targets], axis=-1)
    at_given = _stacked([at_threshold(threshold) for threshold in extras.thresholds], axis=-1)
    for name, values in at_given.items():
        fields[str(FIELDS["predict"][name].at_given_threshold)] = values
    fields["curve_threshold"] = on_curve
    fields["curve_fpir"], fields["curve_fnir"] = gallery.curve(on_curve)
    return fields


def estimate_fields(estimates: Mapping[str, Estimate | Sequence[Estimate]]) -> Fields:
    """A field for each estimate or list of them, followed by those of its bounds."""
    fields: Fields = {}
    for name, values in estimates.items():
        fields |= _with_bounds(name, np.transpose(np.array(values)))
    return fields


def _with_bounds(name: str, values: ArrayLike) -> Fields:
    """A field from the first of `values`, and its two bounds if they follow."""
    return dict(zip((name, *interval_names(name)), np.asarray(values), strict=False))


def _stacked(rows: Sequence[Fields], axis: int = 0) -> Fields:
    """The fields of all rows, over a new dimension."""
    if not rows:
        return {}
    return {name: np.stack([row[name] for row in rows], axis) for name in rows[0]}
