"""`verification`: one-to-one error rates, their intervals, and the result that holds them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf._validation import probability
from dperf.fields import FIELDS
from dperf.formatting import counted
from dperf.measure.intervals import Bounds, people_interval, rate_interval, share_interval
from dperf.measure.operating_points import OperatingPoints, operating_points
from dperf.measure.thresholds import (
    errors_allowed,
    given_thresholds,
    in_own_units,
    target_rates,
    unresolved_notes,
)
from dperf.measure.tradeoff import genuine_steps
from dperf.messages import measure as messages
from dperf.results import make_result
from dperf.scan.verification.blocks import Comparisons
from dperf.scan.verification.layouts import comparisons
from dperf.scores.checks import is_distance

DEFAULT_FMR = (1e-2, 1e-3, 1e-4)


def verification(
    scores: xr.Dataset,
    *,
    fmr: float | Iterable[float] | None = DEFAULT_FMR,
    thresholds: float | Iterable[float] | None = None,
    confidence: float | None = 0.95,
) -> xr.Dataset:
    """Measure one-to-one error rates, exactly.

    A pair matches at or above the threshold; for distances, at or below. A failed mated comparison
    is a false non-match, and a failed non-mated one is left out of FMR.

    Args:
        scores: From `dperf.load` or one of the `from_` functions.
        fmr: Target false match rates. Each gets the most lenient threshold that keeps it.
        thresholds: More thresholds at which to measure, in the units of the scores.
        confidence: The level of the two-sided intervals, or None for no intervals. With subject
            ids, they treat people and not scores as independent.

    Returns:
        A Dataset with these fields, and with the settings, counts and `notes` in its `attrs`:

        - `eer`, `eer_threshold`, `auc` and `d_prime`;
        - over fmr_target: `threshold`, `fmr`, `fnmr`, `false_matches`, `false_non_matches`, and
          `resolved`, which says whether there were enough scores to allow one false match;
        - over given_threshold: the same rates and counts, as `given_fmr` and so on;
        - over curve_point, the DET curve: `curve_threshold`, `curve_fmr` and `curve_fnmr`.

        The EER, FMR and FNMR have bounds, such as `fnmr_low` and `fnmr_high`.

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
    if confidence is not None:
        confidence = probability(confidence, "confidence")
    plan = comparisons(scores)
    points = operating_points(plan, targets, given, intervals=confidence is not None)

    coords = {}
    if targets:
        coords["fmr_target"] = targets
    if given:
        coords["given_threshold"] = given
    impostors = points.tradeoff.impostors
    notes = unresolved_notes("FMR", targets, impostors, counted(impostors, "impostor score"))
    if confidence is not None and not plan.people:
        notes.append(messages.INTERVALS_ASSUME_INDEPENDENCE())
    return make_result(
        "verification",
        _fields(plan, points, targets, given, confidence),
        coords,
        settings=_settings(plan, points, confidence),
        notes=notes,
    )


def _fields(
    plan: Comparisons,
    points: OperatingPoints,
    targets: list[float],
    given: list[float],
    confidence: float | None,
) -> dict[str, Any]:
    tradeoff = points.tradeoff
    negate = is_distance(plan.scores)
    thresholds = in_own_units(points.thresholds, negate=negate)
    rates = _rates(plan, points, confidence)
    at_eer = 0
    at_targets = slice(1, 1 + len(targets))
    at_given = slice(1 + len(targets), None)

    fields: dict[str, Any] = {"eer": (rates["fmr"][at_eer] + rates["fnmr"][at_eer]) / 2}
    if confidence is not None:
        fields["eer_low"] = (rates["fmr_low"][at_eer] + rates["fnmr_low"][at_eer]) / 2
        fields["eer_high"] = (rates["fmr_high"][at_eer] + rates["fnmr_high"][at_eer]) / 2
    fields["eer_threshold"] = thresholds[at_eer]
    fields["auc"] = tradeoff.area_under_roc()
    fields["d_prime"] = _d_prime(points.first.genuine, *points.second.mean_and_variance)

    if targets:
        fields["threshold"] = thresholds[at_targets]
        fields |= {name: values[at_targets] for name, values in rates.items()}
        fields["resolved"] = errors_allowed(targets, tradeoff.impostors) > 0
    if given:
        for name, values in rates.items():
            fields[str(FIELDS["verification"][name].at_given_threshold)] = values[at_given]

    corners = np.unique(np.concatenate([genuine_steps(tradeoff.genuine), points.thresholds]))
    fields["curve_threshold"] = in_own_units(corners, negate=negate)
    fields["curve_fmr"] = tradeoff.false_matches(corners) / tradeoff.impostors
    fields["curve_fnmr"] = tradeoff.false_non_matches(corners) / tradeoff.genuine.total
    return fields


def _rates(
    plan: Comparisons, points: OperatingPoints, confidence: float | None
) -> dict[str, AnyArray]:
    """The rates, counts and bounds at every operating point, by the names of their fields."""
    tradeoff = points.tradeoff
    false_matches = tradeoff.false_matches(points.thresholds)
    false_non_matches = tradeoff.false_non_matches(points.thresholds)
    rates: dict[str, AnyArray] = {
        "fmr": false_matches / tradeoff.impostors,
        "fnmr": false_non_matches / tradeoff.genuine.total,
        "false_matches": false_matches,
        "false_non_matches": false_non_matches,
    }
    if confidence is None:
        return rates

    genuine = points.first.genuine
    fmr_bounds = []
    fnmr_bounds = []
    for point, threshold in enumerate(points.thresholds):
        fmr_bounds.append(_fmr_interval(plan, points, point, int(false_matches[point]), confidence))
        missed = (genuine < threshold) | (genuine == -np.inf)
        fnmr_bounds.append(rate_interval(missed, points.first.genuine_person, confidence))
    rates["fmr_low"], rates["fmr_high"] = np.transpose(fmr_bounds)
    rates["fnmr_low"], rates["fnmr_high"] = np.transpose(fnmr_bounds)
    return rates


def _fmr_interval(
    plan: Comparisons, points: OperatingPoints, point: int, false_matches: int, confidence: float
) -> Bounds:
    """The interval of FMR at the operating point of index `point`.

    It needs the squared residuals over pairs of people. With x_j errors in the n_j comparisons of
    pair j, X errors in N comparisons overall, and x_j taken to be proportional to n_j on average:

        sum((x_j - n_j X / N)^2)  ~  sum(x_j^2) - (sum(n_j^2) / N) X^2 / N
    """
    impostors = points.tradeoff.impostors
    if points.person_errors is None:
        low, high = share_interval(false_matches / impostors, impostors, confidence)
        return float(low), float(high)

    counts = points.person_errors[point]
    pair_squares = None
    if counts.errors_by_pair is not None:
        repeats = plan.pair_repeats
        if repeats is None:
            repeats = _squared_total(points.first.person_pairs.counts) / impostors
        expected_squares = repeats * false_matches**2 / impostors
        pair_squares = _squared_total(counts.errors_by_pair) - expected_squares
    return people_interval(
        counts.errors, counts.attempts, confidence, crossed=plan.crossed, pair_squares=pair_squares
    )


def _squared_total(counts: IntArray) -> float:
    """The sum of the squares of `counts`, in floats, which do not overflow."""
    return float(np.square(counts, dtype=float).sum())


def _d_prime(genuine: FloatArray, impostor_mean: float, impostor_variance: float) -> float:
    """d' = (genuine mean - impostor mean) / sqrt((genuine variance + impostor variance) / 2)."""
    scores = np.sort(genuine[genuine > -np.inf])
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
    plan: Comparisons, points: OperatingPoints, confidence: float | None
) -> dict[str, Any]:
    settings = {
        "polarity": plan.scores.attrs["polarity"],
        "same_samples": plan.scores.attrs["same_samples"],
        "people": points.first.people,
        **points.first.totals(points.tradeoff.impostors),
    }
    if confidence is not None:
        units = "people" if plan.people else "scores"
        settings["confidence"] = confidence
        settings["interval"] = f"two-sided, with {units} as the independent units"
    return settings
