"""`verification`: false match and false non-match rates."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import FloatArray, IntArray
from dperf._validation import probability
from dperf.measure import thresholds as convention
from dperf.measure.intervals import Bounds, people_interval, rate_interval, share_interval
from dperf.measure.operating_points import OperatingPoints, PersonErrors, operating_points
from dperf.results import make_result
from dperf.scan.verification.blocks import Comparisons, comparisons
from dperf.scan.verification.summary import FirstPass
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

    Returns `eer` with `eer_threshold`, `auc` and `d_prime`; over `fmr_target`, the most lenient
    `threshold` that keeps it, with `fmr`, `fnmr`, `false_matches`, `false_non_matches` and
    `resolved`; the same over `given_threshold`, named `given_fmr` and so on; and the DET curve as
    `curve_threshold`, `curve_fmr` and `curve_fnmr`. Each rate has a two-sided interval, such as
    `fnmr_low` and `fnmr_high`, unless `confidence` is None.
    """
    targets, given = convention.target_rates(fmr, "fmr"), convention.given_thresholds(thresholds)
    level = None if confidence is None else probability(confidence, "confidence")
    plan = comparisons(scores)
    points = operating_points(plan, targets, given, intervals=level is not None)
    return from_operating_points(plan, points, targets, given, level)


def from_operating_points(
    plan: Comparisons,
    points: OperatingPoints,
    targets: list[float],
    given: list[float],
    level: float | None,
) -> xr.Dataset:
    survey, negate = points.survey, is_distance(plan.scores)
    (scores,) = survey.genuine
    exact, tradeoff = points.thresholds, points.tradeoff
    matches, misses = tradeoff.false_matches(exact), tradeoff.false_non_matches(exact)
    rates: dict[str, Any] = {"fmr": matches / tradeoff.impostors, "fnmr": misses / len(scores)}
    rates |= {"false_matches": matches, "false_non_matches": misses}
    if level is not None:
        person = survey.genuine_person[0] if plan.people else None
        people: Sequence[PersonErrors | None] = points.people or [None] * len(exact)
        bounds = [
            (
                *_fmr_interval(plan, survey, errors, int(count), tradeoff.impostors, level),
                *rate_interval((scores < threshold) | (scores == -np.inf), person, level),
            )
            for threshold, count, errors in zip(exact, matches, people, strict=True)
        ]
        names = ["fmr_low", "fmr_high", "fnmr_low", "fnmr_high"]
        rates |= dict(zip(names, np.transpose(bounds), strict=True))

    own_units = convention.in_own_units(exact, negate=negate)
    at_targets, at_given = slice(1, 1 + len(targets)), slice(1 + len(targets), None)
    fields: dict[str, Any] = {
        f"eer{end}": (rates[f"fmr{end}"][0] + rates[f"fnmr{end}"][0]) / 2
        for end in (["", "_low", "_high"] if level else [""])
    }
    fields |= {"eer_threshold": own_units[0], "auc": tradeoff.area_under_roc()}
    fields["d_prime"] = _d_prime(
        np.sort(scores[scores > -np.inf]), *points.counts.mean_and_variance
    )
    coords: dict[str, Any] = {}
    if targets:
        coords["fmr_target"] = targets
        fields["threshold"] = ("fmr_target", own_units[at_targets])
        fields |= {name: ("fmr_target", rate[at_targets]) for name, rate in rates.items()}
        fields["resolved"] = (
            "fmr_target",
            convention.errors_allowed(targets, tradeoff.impostors) > 0,
        )
    if given:
        coords["given_threshold"] = given
        fields |= {f"given_{n}": ("given_threshold", rate[at_given]) for n, rate in rates.items()}
    scored = tradeoff.genuine.values[tradeoff.genuine.values > -np.inf]
    corners = np.unique(np.concatenate([scored, convention.just_above(scored), exact]))
    curve = {
        "curve_threshold": convention.in_own_units(corners, negate=negate),
        "curve_fmr": tradeoff.false_matches(corners) / tradeoff.impostors,
        "curve_fnmr": tradeoff.false_non_matches(corners) / len(scores),
    }
    fields |= {name: ("curve_point", values) for name, values in curve.items()}
    notes = convention.unresolved_notes("FMR", targets, tradeoff.impostors, "impostor score")
    if level is not None and not plan.people:
        notes.append(
            "Without subject ids the intervals assume that all scores are independent. If people "
            "recur, the true intervals are wider."
        )
    settings = _settings(plan, survey, tradeoff.impostors, level)
    return make_result("verification", fields, coords, settings=settings, notes=notes)


def _fmr_interval(
    plan: Comparisons,
    survey: FirstPass,
    people: PersonErrors | None,
    matches: int,
    total: int,
    level: float,
) -> Bounds:
    if people is None:
        low, high = share_interval(matches / total, total, level)
        return float(low), float(high)
    squares = None
    if people.by_pair is not None:
        repeats = plan.repeats or _sum_of_squares(survey.person_pairs.counts) / total
        squares = _sum_of_squares(people.by_pair) - repeats * matches**2 / total
    return people_interval(
        people.errors, people.attempts, level, crossed=plan.crossed, pair_squares=squares
    )


def _sum_of_squares(counts: IntArray) -> float:
    return float(np.square(counts, dtype=float).sum())


def _d_prime(genuine: FloatArray, impostor_mean: float, impostor_variance: float) -> float:
    """The gap between the two means, over the root mean of the two variances."""
    if not len(genuine):
        return np.nan
    origin = float(genuine[len(genuine) // 2])  # so that equal scores have no variance at all
    away = genuine.astype(float) - origin
    if not (variance := (away.var() + impostor_variance) / 2):
        return np.nan
    # Rounded, as the last digits of a sum depend on the order of its terms.
    return float(f"{(origin - impostor_mean + away.mean()) / np.sqrt(variance):.7g}")


def _settings(
    plan: Comparisons, survey: FirstPass, impostors: int, level: float | None
) -> dict[str, Any]:
    unit = "people" if plan.people else "scores"
    return {
        "polarity": plan.scores.attrs["polarity"],
        "same_samples": plan.scores.attrs["same_samples"],
        "people": survey.people,
        **survey.totals(impostors),
        "confidence": level,
        "interval": level and f"two-sided, with {unit} as the independent units",
    }
