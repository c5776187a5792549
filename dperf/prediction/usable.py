"""Thresholds that cannot be used. The fitted tail has no end, but a matcher's scores may."""

from itertools import takewhile

import numpy as np

from dperf._typing import AnyArray
from dperf.prediction.tail_model.queries import Fields

# The score of a perfect match, as scans see scores, and in words.
_PERFECT = {"cosine": (1.0, "a cosine above 1"), "euclidean": (0.0, "a distance below 0")}


def possible(
    found: Fields, given: list[float], best_mate: float, metric: str
) -> tuple[dict[str, AnyArray], list[str]]:
    """The fields with `usable` and without what no score can reach, and notes that say so.

    Thresholds and `best_mate` are as scans see scores.
    """
    found, (perfect, past_it) = dict(found), _PERFECT.get(metric, (np.inf, ""))
    if best_mate > perfect + 1e-6:  # rescaled since they were computed
        perfect = np.inf
    perfect = max(perfect, best_mate)
    for name in found.keys() & {"given_fpir", "given_fpir_low", "given_fpir_high"}:
        found[name] = found[name] * (np.array(given) <= perfect)
    if "threshold" not in found:
        return found, []
    threshold = found["threshold"]
    impossible, notes = threshold > perfect, []
    for name in found.keys() & {"threshold", "fpir", "fpir_low", "fpir_high"}:
        found[name] = np.where(impossible, np.nan, found[name])
    advice = "Allow a higher FPIR, or search a smaller gallery."
    if impossible.any():
        notes.append(f"No threshold is given where the target FPIR would take {past_it}. {advice}")
    if (found["threshold"] > best_mate).any():
        notes.append(
            "A threshold that is not usable is past every genuine score in the test, so it would "
            f"reject everyone tested, and the matcher may never reach it. {advice}"
        )
    if (found["fpir"] == 0).any():
        notes.append(
            "Where FPIR is 0, the target is unresolved: the threshold only clears the best "
            "impostor in the test. Read the upper end of its interval."
        )
    leading = {name: found[name] for name in takewhile(lambda name: name != "fpir", found)}
    return {**leading, "usable": threshold <= best_mate, **found}, notes
