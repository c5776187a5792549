"""`identification`: measured one-to-many rates."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import FloatArray
from dperf._validation import choice, probability, whole_numbers
from dperf.errors import DperfError
from dperf.formatting import counted
from dperf.measure import thresholds as convention
from dperf.measure.intervals import rate_interval
from dperf.measure.open_set import DECISIONS, OpenSet, fpir_source
from dperf.measure.ranks import success
from dperf.results import make_result
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import Searches, searches
from dperf.scan.identification.summary import Trials
from dperf.scores.checks import is_distance


def coverage_notes(mated: Trials, enrolled: int) -> list[str]:
    met, notes = np.sort(mated.rivals) + 1, []
    least, usual, most = met[[0, len(met) // 2, -1]].tolist()
    if most > least:
        notes.append(
            f"Searches met from {least:,} to {most:,} people, and half met at least {usual:,}. The "
            f"tested gallery is the {least:,} that all reach: leave out the shortest to enlarge it."
        )
    if 2 * usual < enrolled:
        notes.append(
            f"A typical search met {usual:,} of the {enrolled:,} people enrolled, who are taken as "
            "a random sample. If they are its best candidates instead, these results are wrong: "
            "give a whole matrix, with NaN for the pairs not listed."
        )
    return notes


MAX_RATES = 100_000
_RANKS_AT_ONCE = 256


def identification(
    scores: xr.Dataset,
    *,
    ranks: int | Iterable[int] = (1,),
    gallery_sizes: float | Iterable[float] | None = None,
    fpir: float | Iterable[float] | None = None,
    thresholds: float | Iterable[float] | None = None,
    decision: str = "score",
    enrolled_share: float = 0.5,
    confidence: float | None = 0.95,
) -> xr.Dataset:
    """Measure identification rates, exactly, in the tested gallery or any smaller one.

    Returns `rate`, `low` and `high` over (gallery_size, max_rank), and `decided_by_ties`: the
    searches that lost the rank only to equal scores. The default size is the largest that every
    search reaches.

    With `fpir`, it adds over `fpir_target` the `threshold`, `fpir` and rank-1 `fnir` in the tested
    gallery. FNIR is `false_rejection` plus `misidentification`, and `total_error` weighs it against
    FPIR when `enrolled_share` of the users have a mate. With `thresholds`, it adds the same over
    `given_threshold`, named `given_fnir` and so on. Either brings the curve: `curve_threshold`,
    `curve_fpir` and `curve_fnir`. `decision="margin"` applies the threshold to the gap between the
    two best scores.
    """
    request = IdentificationOptions.checked(
        ranks, gallery_sizes, fpir, thresholds, decision, enrolled_share, confidence
    )
    plan = searches(scores)
    trials = scan.all_trials(plan, top_k=2 if request.targets or request.given else 0)
    return from_trials_summary(plan, trials, request)


@dataclass(frozen=True)
class IdentificationOptions:
    ranks: list[int]
    gallery_sizes: list[int] | None
    targets: list[float]
    given: list[float]
    decision: str
    enrolled_share: float
    level: float | None

    @classmethod
    def checked(
        cls,
        ranks: Any,
        sizes: Any,
        fpir: Any,
        thresholds: Any,
        decision: str,
        enrolled_share: float,
        confidence: float | None,
    ) -> "IdentificationOptions":
        if enrolled_share not in (0, 1):
            probability(enrolled_share, "enrolled_share")
        request = cls(
            whole_numbers(ranks, "rank", least=1),
            None if sizes is None else whole_numbers(sizes, "gallery_size", least=2),
            convention.target_rates(fpir, "fpir"),
            convention.given_thresholds(thresholds),
            choice(decision, "decision", DECISIONS),
            float(enrolled_share),
            None if confidence is None else probability(confidence, "confidence"),
        )
        if len(request.ranks) * len(request.gallery_sizes or [0]) > MAX_RATES:
            raise DperfError(f"Ask for at most {MAX_RATES:,} pairs of gallery size and rank.")
        return request


def from_trials_summary(
    plan: Searches, trials: Trials, request: IdentificationOptions
) -> xr.Dataset:
    """The result, from the searches. Open-set rates need the two best impostors of each."""
    mated = trials.mated
    scan.require_searches(mated)
    tested, distance = scan.measurable_size(mated), is_distance(plan.scores)
    sizes = request.gallery_sizes or [tested]
    scan.measurable_size(mated, max(sizes))
    fields = closed_set(mated, sizes, request.ranks, request.level)
    coords: dict[str, Any] = {"gallery_size": sizes, "max_rank": request.ranks}
    settings: dict[str, Any] = {
        "polarity": "distance" if distance else "similarity",
        "people": mated.people,
        "searches": len(mated),
        "searches_without_mate": len(trials) - len(mated),
        "tested_gallery_size": tested,
        **trials.failures,
        "confidence": request.level,
        "interval": request.level and "two-sided, with people as the independent units",
    }
    notes = coverage_notes(mated, plan.enrolled)
    if request.targets or request.given:
        taken_out = len(trials) == len(mated)
        searched = OpenSet.of(trials, decision=request.decision, mates_taken_out=taken_out)
        fields |= _open_set(searched, request, negate=distance and request.decision == "score")
        coords |= {"fpir_target": request.targets} if request.targets else {}
        coords |= {"given_threshold": request.given} if request.given else {}
        source = fpir_source(mates_taken_out=taken_out)
        settings |= {"fpir_from": source, "decision": request.decision}
        settings["enrolled_share"] = request.enrolled_share
        rivals = trials.rivals if taken_out else trials.rivals[np.isnan(trials.genuine)]
        gallery = " to ".join(f"{size:,}" for size in sorted({rivals.min(), rivals.max()}))
        used = counted(len(rivals), source.replace("searches", "search"), source)
        notes.append(f"FPIR is from {used}, in a gallery of {gallery}.")
        notes += convention.unresolved_notes(
            "FPIR", request.targets, len(rivals), "search", "searches"
        )
    return make_result("identification", fields, coords, settings=settings, notes=notes)


def closed_set(
    mated: Trials, sizes: list[int], ranks: list[int], level: float | None
) -> dict[str, Any]:
    """The fields over gallery size and rank."""
    # In a fixed order, so that the order of rows cannot change the last digit of a sum.
    mated = mated[np.lexsort((mated.genuine, mated.beaten_by, mated.rivals))]
    found = np.full((3, len(sizes), len(ranks)), np.nan)
    for row, size in enumerate(sizes):
        for first in range(0, len(ranks), _RANKS_AT_ONCE):
            some = np.array(ranks[first : first + _RANKS_AT_ONCE])
            for column, chance in enumerate(success(mated, gallery_size=size, ranks=some).T, first):
                found[0, row, column] = rate = chance.mean()
                if level is not None:
                    low, high = rate_interval(chance, mated.person, level)
                    found[1:, row, column] = min(low, rate), max(high, rate)
    names = ["rate"] if level is None else ["rate", "low", "high"]
    fields: dict[str, Any] = {
        name: (("gallery_size", "max_rank"), values)
        for name, values in zip(names, found, strict=False)
    }
    tied = mated[(mated.tied_with > 0) & (mated.genuine > -np.inf)]
    lost = [np.sum((tied.beaten_by >= r) & (tied.beaten_by - tied.tied_with < r)) for r in ranks]
    return {**fields, "decided_by_ties": ("max_rank", lost)}


def _open_set(searched: OpenSet, request: IdentificationOptions, *, negate: bool) -> dict[str, Any]:
    def rates(thresholds: FloatArray, dim: str, prefix: str) -> dict[str, Any]:
        found = searched.errors(thresholds, request.enrolled_share)
        if request.level is not None:
            found |= searched.intervals(thresholds, request.level)
        return {prefix + name: (dim, values) for name, values in found.items()}

    allowed = convention.errors_allowed(request.targets, len(searched.unmated))
    chosen = searched.most_lenient(allowed)
    fixed = convention.as_scores(request.given, searched.mated.dtype, negate=negate)
    fields: dict[str, Any] = {}
    if request.targets:
        fields["threshold"] = ("fpir_target", convention.in_own_units(chosen, negate=negate))
        fields |= rates(chosen, "fpir_target", "")
        fields["resolved"] = ("fpir_target", allowed > 0)
    if request.given:
        fields |= rates(fixed, "given_threshold", "given_")
    corners = np.union1d(searched.corners(), chosen)
    curve = searched.errors(corners, request.enrolled_share)
    fields["curve_threshold"] = ("curve_point", convention.in_own_units(corners, negate=negate))
    return fields | {f"curve_{name}": ("curve_point", curve[name]) for name in ("fpir", "fnir")}
