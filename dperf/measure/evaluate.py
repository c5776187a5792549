"""`evaluate`: every measurement that the scores allow, from shared scans."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.measure import thresholds as convention
from dperf.measure.identification import IdentificationOptions, closed_set, from_trials_summary
from dperf.measure.open_set import OpenSet
from dperf.measure.operating_points import operating_points
from dperf.measure.verification import DEFAULT_FMR, from_operating_points, verification
from dperf.results import make_result
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import NoSearchesError, searches_if_any
from dperf.scan.identification.summary import Trials
from dperf.scan.verification.blocks import comparisons
from dperf.scores import attributes, embeddings
from dperf.scores.checks import checked_scores


def verification_by(scores: xr.Dataset, by: str, overall: xr.Dataset) -> xr.Dataset:
    """Each group's own EER, and its FMR and FNMR at the thresholds of `overall`."""
    group, names = attributes.groups(scores, by)
    shared = {"fmr_target": "threshold", "given_threshold": "given_threshold"}
    shared = {dim: field for dim, field in shared.items() if dim in overall.dims}
    thresholds = [value for field in shared.values() for value in overall[field].values]
    parts, notes = {}, []
    for index, name in enumerate(names):
        try:
            own = verification(
                attributes.select(scores, np.flatnonzero(group == index)),
                fmr=None,
                thresholds=thresholds,
                confidence=overall.attrs.get("confidence"),
            )
        except DperfError as error:
            notes.append(f"Verification of {by} {name} is left out. {error}")
            continue
        fields: dict[str, Any] = {n: own.attrs[n] for n in ("genuine_pairs", "impostor_pairs")}
        fields |= {n: own[n] for n in ("eer", "eer_low", "eer_high") if n in own}
        for dim, field in shared.items():
            at = own.sel(given_threshold=overall[field].values)
            prefix = "given_" if dim == "fmr_target" else ""
            rates = [str(n) for n in own.data_vars if str(n).startswith("given_")]
            fields |= {n.removeprefix(prefix): (dim, at[n].values) for n in rates}
        parts[name] = xr.Dataset(fields, {dim: overall[dim] for dim in shared})
    return _stacked("verification", parts, by, overall, notes)


def identification_by(
    trials: Trials, group: IntArray, names: list[str], by: str, overall: xr.Dataset
) -> xr.Dataset:
    """Each group's rates in the whole gallery, and its FPIR and FNIR at `overall`'s thresholds."""
    level, parts, notes = overall.attrs.get("confidence"), {}, []
    sizes, ranks = (overall[dim].values.tolist() for dim in ("gallery_size", "max_rank"))
    for index, name in enumerate(names):
        own = trials[group == index]
        if not len(own.mated):
            notes.append(f"Identification of {by} {name} is left out: it has no mated search.")
            continue
        fields = {"searches": len(own.mated), **closed_set(own.mated, sizes, ranks, level)}
        if "fpir_target" in overall.dims:
            decision = overall.attrs["decision"]
            taken_out = not overall.attrs["searches_without_mate"]
            searched = OpenSet.of(own, decision=decision, mates_taken_out=taken_out)
            negate = overall.attrs["polarity"] == "distance" and decision == "score"
            given = overall["threshold"].values.tolist()
            thresholds = convention.as_scores(given, own.genuine.dtype, negate=negate)
            rates = searched.errors(thresholds, overall.attrs["enrolled_share"])
            rates |= {} if level is None else searched.intervals(thresholds, level)
            fields |= {n: ("fpir_target", values) for n, values in rates.items()}
        parts[name] = xr.Dataset(fields, overall.coords)
    return _stacked("identification", parts, by, overall, notes)


def _stacked(
    analysis: str, parts: dict[str, xr.Dataset], by: str, overall: xr.Dataset, notes: list[str]
) -> xr.Dataset:
    stacked = xr.concat(list(parts.values()), "group", data_vars="all") if parts else xr.Dataset()
    return make_result(
        f"{analysis}_by_group",
        {str(name): field.variable for name, field in stacked.data_vars.items()},
        {"group": list(parts), **{str(dim): stacked[dim].values for dim in stacked.coords}},
        settings={"by": by, **{n: overall.attrs.get(n) for n in ("confidence", "interval")}},
        notes=notes,
    )


DEFAULT_RANKS = (1, 5, 10)
DEFAULT_FPIR = (0.1, 0.01)


def evaluate(
    scores: xr.Dataset,
    *,
    fmr: float | Iterable[float] | None = DEFAULT_FMR,
    thresholds: float | Iterable[float] | None = None,
    ranks: int | Iterable[int] | None = None,
    gallery_sizes: float | Iterable[float] | None = None,
    fpir: float | Iterable[float] | None = None,
    decision: str = "score",
    enrolled_share: float = 0.5,
    by: str | None = None,
    confidence: float | None = 0.95,
) -> xr.DataTree:
    """`verification` and, if the scores form searches, `identification`, as a tree of results.

    `thresholds` are for verification. By default it gives ranks 1, 5 and 10 where the gallery is
    larger, and FPIRs 0.1 and 0.01 where all searches met the same number of people. `by` names a
    probe attribute, and adds `verification_by_group` and `identification_by_group`. The root's
    `notes` say what was left out, and why.
    """
    targets, given = convention.target_rates(fmr, "fmr"), convention.given_thresholds(thresholds)

    def request(usual_ranks: Iterable[int], usual_fpir: Iterable[float]) -> IdentificationOptions:
        asked = usual_ranks if ranks is None else ranks, usual_fpir if fpir is None else fpir
        return IdentificationOptions.checked(
            asked[0], gallery_sizes, asked[1], None, decision, enrolled_share, confidence
        )

    level = request(DEFAULT_RANKS, ()).level
    scores = embeddings.refreshed(checked_scores(scores))
    grouped = None if by is None else attributes.groups(scores, by)
    pairs, (plan, reasons) = comparisons(scores), searches_if_any(scores)
    points = operating_points(pairs, targets, given, intervals=level is not None)
    parts = [from_operating_points(pairs, points, targets, given, level)]
    trials = scan.all_trials(plan, top_k=2) if plan else None
    if by is not None:
        parts.append(verification_by(scores, by, parts[0]))

    try:
        if trials:
            scan.require_searches(trials.mated)
    except NoSearchesError as error:
        reasons.append(str(error))
    left_out = [f"Identification is left out. {reason}" for reason in reasons]
    if plan and trials and not reasons:
        met = trials.rivals + ~np.isnan(trials.genuine)
        one_gallery = met.max() - met.min() <= 1  # one set against itself differs by its own mate
        usual_ranks = [rank for rank in DEFAULT_RANKS if rank <= trials.mated.rivals.min()]
        asked = request(usual_ranks, DEFAULT_FPIR if one_gallery else ())
        if fpir is None and not one_gallery:
            left_out.append(
                "FPIR and FNIR are left out, as the searches met different numbers of people. "
                "Ask with --fpir to have them all the same."
            )
        parts.append(from_trials_summary(plan, trials, asked))
        if by is not None and grouped is not None:
            try:
                group = plan.of_each_search(grouped[0])
                parts.append(identification_by(trials, group, grouped[1], by, parts[-1]))
            except DperfError as error:
                left_out.append(f"Identification by {by} is left out. {error}")
    spellings = [] if by is None else attributes.spelling_notes(scores, by)
    root = make_result("evaluate", {}, {}, settings={"by": by}, notes=[*left_out, *spellings])
    return xr.DataTree(root, {part.attrs["analysis"]: xr.DataTree(part) for part in parts})
