"""`verification`: one-to-one error rates, their intervals, and the result that holds them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import AnyArray, FloatArray
from dperf.fields import FIELDS
from dperf.formatting import counted
from dperf.measure.assumptions import FmrAssumption
from dperf.measure.attacks import attack_fields
from dperf.measure.bounds import Sides
from dperf.measure.detection_cost import DetectionCosts
from dperf.measure.interval_options import IntervalOptions
from dperf.measure.operating_points import OperatingPoints, operating_points
from dperf.measure.thresholds import (
    as_scores,
    errors_allowed,
    given_thresholds,
    in_own_units,
    target_rates,
    unresolved_notes,
)
from dperf.measure.tradeoff import share_missing, with_genuine_steps, without_failures
from dperf.measure.verification_intervals import VerificationIntervals
from dperf.results import make_result
from dperf.scan.joint import SearchScan
from dperf.scan.verification.blocks import Comparisons
from dperf.scan.verification.layouts import comparisons
from dperf.scan.verification.memory import release_freed_memory
from dperf.scan.verification.pieces import pieces
from dperf.scores import roles
from dperf.scores.checks import is_distance

DEFAULT_FMR = (1e-2, 1e-3, 1e-4)


def verification(
    scores: xr.Dataset,
    *,
    fmr: float | Iterable[float] | None = DEFAULT_FMR,
    thresholds: float | Iterable[float] | None = None,
    prior: float | Iterable[float] | None = None,
    miss_cost: float = 1.0,
    false_match_cost: float = 1.0,
    confidence: float | None = 0.95,
    sides: Sides = 2,
    assumption: FmrAssumption = "typical",
) -> xr.Dataset:
    """Measure one-to-one error rates, exactly.

    A pair matches at or above the threshold; for distances, at or below. A failed mated comparison
    is a false non-match, and a failed non-mated one is left out of FMR. Attacks, failures to enrol
    and other instances of the same person are in neither rate. If the scores have transactions,
    rates and counts are of those, and one succeeds if any of its attempts does.

    Args:
        scores: From `dperf.load` or one of the `from_` functions.
        fmr: Target false match rates. Each gets the most lenient threshold that keeps it.
        thresholds: More thresholds at which to measure, in the units of the scores.
        prior: The share of comparisons that are mated, such as 0.01. Each one gets a minDCF.
        miss_cost: The cost of a false non-match, in minDCF.
        false_match_cost: The cost of a false match, in minDCF.
        confidence: The level of the intervals, or None for no intervals. With subject ids, they
            treat people and not scores as independent.
        sides: 2 for intervals, or 1 for lower and upper bounds that each hold with `confidence`.
        assumption: How much people's false match rates may differ, for the bounds on FMR:
            "typical", "uneven" or "none", as in `dperf.sequential.decide`.

    Returns:
        A Dataset with these fields, and with the settings, counts and `notes` in its `attrs`:

        - `eer`, `eer_threshold`, `auc` and `d_prime`;
        - over fmr_target: `threshold`, `fmr`, `fnmr`, `false_matches`, `false_non_matches`, and
          `resolved`, which says whether there were enough scores to allow one false match;
        - over given_threshold: the same rates and counts, as `given_fmr` and so on;
        - over prior: `min_dcf`, `min_dcf_threshold`, `min_dcf_fmr` and `min_dcf_fnmr`;
        - if there are attacks, over each threshold and species: `iapar` and `attacks_accepted`, out
          of `attacks`;
        - over curve_point, the DET curve: `curve_threshold`, `curve_fmr` and `curve_fnmr`.

        The EER, FMR and FNMR have bounds, such as `fnmr_low` and `fnmr_high`. At a target,
        FNMR's also cover the doubt about the threshold, which rests on `design_effect`.

    Raises:
        DperfError: If an option is not valid, or the scores lack mated or non-mated pairs.

    Example:
        The genuine scores are on the diagonal. To shut out the impostor's 6 costs the genuine 5.

        >>> import dperf
        >>> scores = dperf.from_matrix([[9, 1, 2], [6, 5, 3], [2, 4, 8]], same_samples=False)
        >>> result = dperf.verification(scores, fmr=[0.2, 0.1])
        >>> result.false_matches.values.tolist(), result.false_non_matches.values.tolist()
        ([1, 0], [0, 1])
    """
    targets = target_rates(fmr, "fmr")
    given = given_thresholds(thresholds)
    costs = DetectionCosts.checked(prior, miss_cost, false_match_cost)
    options = IntervalOptions.checked(confidence, sides, assumption)
    return verification_result(scores, targets, given, options, costs)


def verification_result(
    scores: xr.Dataset,
    targets: list[float],
    given: list[float],
    options: IntervalOptions | None,
    costs: DetectionCosts | None = None,
    *,
    curve_at: list[float] | None = None,
    search_scan: SearchScan | None = None,
) -> xr.Dataset:
    """The result of `verification`, from checked options. A given threshold may be infinite.

    `curve_at` gives the curve at just those thresholds, in their order, in place of its corners.
    `search_scan` shares a pass over the scores, where it can.
    """
    plan = replace(comparisons(scores), search_scan=search_scan)
    points = operating_points(
        plan, targets, given, intervals=options is not None, also_count_at=curve_at or ()
    )
    release_freed_memory(len(points.first.genuine))
    intervals = None if options is None else VerificationIntervals(plan, points, targets, options)
    fields = _fields(plan, points, targets, given, intervals)
    settings = _settings(plan, points, options)

    optional_fields: dict[str, Any] = {}
    coords: dict[str, Any] = {}
    if targets:
        coords["fmr_target"] = targets
    if given:
        coords["given_threshold"] = given
    if costs and costs.priors:
        coords["prior"] = costs.priors
        optional_fields |= costs.fields(points.tradeoff, negate=is_distance(plan.scores))
        settings |= {"miss_cost": costs.miss_cost, "false_match_cost": costs.false_match_cost}
    attacks = roles.attacks(plan.scores)
    if attacks is not None:
        coords["species"] = attacks.names
        optional_fields |= attack_fields(attacks, points.thresholds, len(targets), intervals)
    impostors = points.tradeoff.impostors
    notes = unresolved_notes("FMR", targets, impostors, counted(impostors, "impostor score"))
    if intervals:
        notes += intervals.notes()

    # The curve comes last, as it takes more memory than all the rest.
    corners = _curve_thresholds(points, curve_at, negate=is_distance(plan.scores))
    fmr = points.tradeoff.fmr(corners)
    genuine = points.tradeoff.genuine
    del points, intervals  # FNMR needs none of the impostors' counts
    release_freed_memory(len(genuine))
    fnmr = share_missing(genuine, corners)
    thresholds = corners.astype(np.float64, copy=False)
    for piece in pieces(thresholds):
        piece[:] = in_own_units(piece, negate=is_distance(plan.scores))
    fields |= {"curve_threshold": thresholds, "curve_fmr": fmr, "curve_fnmr": fnmr}
    fields |= optional_fields
    return make_result("verification", fields, coords, settings=settings, notes=notes)


def _fields(
    plan: Comparisons,
    points: OperatingPoints,
    targets: list[float],
    given: list[float],
    intervals: VerificationIntervals | None,
) -> dict[str, Any]:
    tradeoff = points.tradeoff
    negate = is_distance(plan.scores)
    thresholds = in_own_units(points.thresholds, negate=negate)
    rates = _rates(points)
    if intervals:
        rates |= intervals.bounds()
    at_eer = 0
    at_targets = slice(1, 1 + len(targets))
    at_given = slice(1 + len(targets), None)

    fields: dict[str, Any] = {"eer": (rates["fmr"][at_eer] + rates["fnmr"][at_eer]) / 2}
    if intervals:
        fields["eer_low"] = (rates["fmr_low"][at_eer] + rates["fnmr_low"][at_eer]) / 2
        fields["eer_high"] = (rates["fmr_high"][at_eer] + rates["fnmr_high"][at_eer]) / 2
    fields["eer_threshold"] = thresholds[at_eer]
    fields["auc"] = tradeoff.area_under_roc()
    fields["d_prime"] = _d_prime(
        points.first.genuine, points.impostor_mean, points.impostor_variance
    )

    if targets:
        fields["threshold"] = thresholds[at_targets]
        fields |= {name: values[at_targets] for name, values in rates.items()}
        fields["resolved"] = errors_allowed(targets, tradeoff.impostors) > 0
        if intervals:
            fields |= intervals.fnmr_bounds_at_targets(fields)
            fields["design_effect"] = intervals.design_effects
    if given:
        for name, values in rates.items():
            fields[str(FIELDS["verification"][name].at_given_threshold)] = values[at_given]
    return fields


def _curve_thresholds(
    points: OperatingPoints, at: list[float] | None, *, negate: bool
) -> FloatArray:
    """Those of the DET curve: the ones it is wanted `at`, or its corners and operating points."""
    release_freed_memory(len(points.first.genuine))
    if at is None:
        return with_genuine_steps(points.tradeoff.genuine, points.thresholds)
    return as_scores(at, points.thresholds.dtype, negate=negate)


def _rates(points: OperatingPoints) -> dict[str, AnyArray]:
    """The rates and counts at every operating point, by the names of their fields."""
    tradeoff = points.tradeoff
    false_matches = tradeoff.false_matches(points.thresholds)
    false_non_matches = tradeoff.false_non_matches(points.thresholds)
    return {
        "fmr": false_matches / tradeoff.impostors,
        "fnmr": false_non_matches / len(tradeoff.genuine),
        "false_matches": false_matches,
        "false_non_matches": false_non_matches,
    }


def _d_prime(genuine: FloatArray, impostor_mean: float, impostor_variance: float) -> float:
    """d' = (genuine mean - impostor mean) / sqrt((genuine variance + impostor variance) / 2)."""
    scores = without_failures(genuine)
    if not len(scores):
        return np.nan
    median = float(scores[len(scores) // 2])
    deviations = scores.astype(float) - median  # so that equal scores have no variance at all
    pooled_variance = (deviations.var() + impostor_variance) / 2
    if not pooled_variance:
        return np.nan
    d_prime = (median - impostor_mean + deviations.mean()) / np.sqrt(pooled_variance)
    # Rounded, as the last digits of a sum depend on the order of its terms.
    return float(f"{d_prime:.7g}")


def _settings(
    plan: Comparisons, points: OperatingPoints, options: IntervalOptions | None
) -> dict[str, Any]:
    settings = {
        "polarity": plan.scores.attrs["polarity"],
        "precision": str(points.first.genuine.dtype),
        "same_samples": plan.scores.attrs["same_samples"],
        "people": points.first.people,
        **points.first.totals(points.tradeoff.impostors),
    }
    settings |= roles.role_counts(plan.scores, not_compared=points.first.not_compared)
    if options:
        settings |= options.settings(has_people=plan.people > 0, uses_assumption=True)
    return settings
