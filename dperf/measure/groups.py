"""Rates for each group of probes, at the thresholds chosen for all of them together."""

from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.measure import thresholds as convention
from dperf.measure.identification import closed_set
from dperf.measure.open_set import OpenSet
from dperf.measure.verification import verification
from dperf.results import labelled
from dperf.scan.identification.summary import Trials
from dperf.scores import attributes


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
    return labelled(
        f"{analysis}_by_group",
        {str(name): field.variable for name, field in stacked.data_vars.items()},
        {"group": list(parts), **{str(dim): stacked[dim].values for dim in stacked.coords}},
        settings={"by": by, **{n: overall.attrs.get(n) for n in ("confidence", "interval")}},
        notes=notes,
    )
