"""Predicted thresholds that a matcher cannot use.

The fitted tail of the impostor scores has no end, but real scores may: no cosine is above 1. For a
very low FPIR the model can therefore ask for a threshold that no score reaches, or that none of the
tested genuine scores did.

Scores and thresholds here are as the scan gives them: larger is better, and distances are negated.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from dperf._typing import AnyArray
from dperf.fields import FIELDS, interval_names
from dperf.messages import Message, Note
from dperf.messages import prediction as messages

_ROUNDING_ERROR = 1e-6
_FALSE_ALARM_FIELDS = ("fpir", "selectivity", "group_fpir")


class _PerfectMatch(NamedTuple):
    """The score of two identical embeddings, and the note for a threshold past it."""

    score: float
    message: Message


_PERFECT_MATCH = {
    "cosine": _PerfectMatch(1.0, messages.COSINE_ABOVE_ONE),
    "euclidean": _PerfectMatch(0.0, messages.DISTANCE_BELOW_ZERO),
}


def apply_threshold_limits(
    fields: Mapping[str, AnyArray],
    *,
    given_thresholds: list[float],
    best_genuine: float,
    metric: str,
) -> tuple[dict[str, AnyArray], list[Note]]:
    """Correct a prediction's fields for the end of the scale of scores.

    A given threshold past that end has an FPIR of 0. A predicted one becomes NaN, as does its FPIR.

    Args:
        fields: The predicted fields, by name.
        given_thresholds: The thresholds that the user gave.
        best_genuine: The best genuine score in the test.
        metric: How embeddings were compared, or "" for scores of another origin.

    Returns:
        The fields, with `usable` added after any `threshold`, and notes that explain them.
    """
    best_possible = best_possible_score(metric, best_genuine)
    limited = dict(fields)

    reachable = np.array(given_thresholds) <= best_possible
    for name in fields.keys() & _with_bounds(f"given_{each}" for each in _FALSE_ALARM_FIELDS):
        limited[name] = fields[name] * reachable
    for name in fields.keys() & _with_bounds(["given_group_fpir_ratio"]):
        limited[name] = np.where(reachable, fields[name], np.nan)
    if "threshold" not in fields:
        return limited, []

    impossible = fields["threshold"] > best_possible
    for name in fields.keys() & _with_bounds(
        ["threshold", *_FALSE_ALARM_FIELDS, "group_fpir_ratio"]
    ):
        is_by_group = "group" in FIELDS["predict"][name].dims
        unknown = np.expand_dims(impossible, -2) if is_by_group else impossible
        limited[name] = np.where(unknown, np.nan, fields[name])

    notes = []
    if impossible.any():
        notes.append(_PERFECT_MATCH[metric].message())
    if (limited["threshold"] > best_genuine).any():
        notes.append(messages.UNUSABLE_THRESHOLD())
    if (limited["fpir"] == 0).any():
        notes.append(messages.UNRESOLVED_TARGET())

    # Tables show the fields in this order.
    ordered = {}
    for name, values in limited.items():
        ordered[name] = values
        if name == "threshold":
            ordered["usable"] = fields["threshold"] <= best_genuine
    return ordered, notes


def _with_bounds(names: Iterable[str]) -> set[str]:
    return {each for name in names for each in (name, *interval_names(name))}


def best_possible_score(metric: str, best_genuine: float) -> float:
    """The end of the scale of scores, or infinity if it is unknown."""
    if metric not in _PERFECT_MATCH:
        return np.inf
    perfect = _PERFECT_MATCH[metric].score
    if best_genuine > perfect + _ROUNDING_ERROR:
        return np.inf  # the scores were rescaled after they were computed
    return max(perfect, best_genuine)
