"""The rates of each group of probes, at the thresholds that were chosen for everyone."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.fields import FIELDS
from dperf.measure.identification import closed_set_fields
from dperf.measure.interval_options import IntervalOptions
from dperf.measure.open_set import OpenSet
from dperf.measure.threshold_doubt import ThresholdRange, allowed_errors, widened_fields
from dperf.measure.thresholds import as_scores, in_own_units
from dperf.measure.verification import verification_result
from dperf.measure.verification_intervals import thresholds_allowing
from dperf.messages import Note
from dperf.messages import measure as messages
from dperf.results import make_result
from dperf.scan.identification.summary import Trials
from dperf.scan.verification.layouts import comparisons
from dperf.scores import attributes

_GroupFields = dict[str, Any]  # one group's value of each result field


def verification_by_group(scores: xr.Dataset, by: str, overall: xr.Dataset) -> xr.Dataset:
    """Each group's own EER, and its FMR and FNMR at the thresholds of `overall`.

    Args:
        scores: Everyone's scores.
        by: The attribute of the probes that defines the groups.
        overall: The result of `verification` for everyone.
    """
    group_of_probe, names = attributes.groups(scores, by)
    for_targets = overall["threshold"].values.tolist() if "threshold" in overall else []
    given = overall["given_threshold"].values.tolist() if "given_threshold" in overall else []
    options = IntervalOptions.of_result(overall.attrs)
    thresholds = list(dict.fromkeys(for_targets + given))
    ends: list[float] = []  # each target's strictest plausible threshold, then its most lenient
    if options and for_targets:
        ends = np.concatenate(_plausible_thresholds(scores, overall, options.risk)).tolist()

    groups = {}
    notes = []
    for code, name in enumerate(names):
        try:
            own_scores = attributes.select(scores, np.flatnonzero(group_of_probe == code))
            result = verification_result(own_scores, [], thresholds, options, curve_at=ends)
        except DperfError as error:
            notes.append(messages.GROUP_VERIFICATION_LEFT_OUT(by=by, group=name, reason=error.note))
        else:
            groups[name] = _verification_fields(result, overall)
    return _stacked("verification_by_group", groups, by, overall, notes)


def _plausible_thresholds(scores: xr.Dataset, overall: xr.Dataset, risk: float) -> ThresholdRange:
    """Where the true threshold for each target FMR lies, in the user's units. It takes a scan."""
    impostors = overall.attrs["impostor_pairs"]
    targets = overall["fmr_target"].values.tolist()
    allowed = allowed_errors(targets, impostors, overall["design_effect"].values, risk)
    ends = thresholds_allowing(comparisons(scores), allowed, impostors)
    negate = overall.attrs["polarity"] == "distance"
    return ThresholdRange(*(in_own_units(end, negate=negate) for end in ends))


def _verification_fields(result: xr.Dataset, overall: xr.Dataset) -> _GroupFields:
    """A group's `result` in the layout of `overall`.

    It has all of `overall`'s thresholds as given ones, and its curve is at the plausible ones.
    """
    fields: _GroupFields = {
        "genuine_pairs": result.attrs["genuine_pairs"],
        "impostor_pairs": result.attrs["impostor_pairs"],
    }
    for name in ("eer", "eer_low", "eer_high"):
        if name in result:
            fields[name] = result[name].values

    table = FIELDS["verification"]
    for name in map(str, overall.data_vars):
        if "species" in table[name].dims:
            continue
        name_at_given = table[name].at_given_threshold
        if name_at_given is not None:  # a rate at the threshold for a target
            at_targets = result[name_at_given].sel(given_threshold=overall["threshold"].values)
            fields[name] = at_targets.values
        elif "given_threshold" in table[name].dims:
            at_given = result[name].sel(given_threshold=overall["given_threshold"].values)
            fields[name] = at_given.values

    if result.sizes["curve_point"]:
        for name, rates in {"fmr": result["curve_fmr"], "fnmr": result["curve_fnmr"]}.items():
            fields |= widened_fields(fields, name, np.split(rates.values, 2))
    return fields


def identification_by_group(
    trials: Trials, group_of_search: IntArray, names: list[str], by: str, overall: xr.Dataset
) -> xr.Dataset:
    """Each group's rates in the whole gallery, and its FPIR and FNIR at `overall`'s thresholds.

    Args:
        trials: Everyone's searches.
        group_of_search: For each search, the index of its group in `names`.
        names: The names of the groups.
        by: The attribute of the probes that defines the groups.
        overall: The result of `identification` for everyone.
    """
    options = IntervalOptions.of_result(overall.attrs)
    plausible = None
    if options and "fpir_target" in overall.dims:
        targets = overall["fpir_target"].values.tolist()
        plausible = _open_set(trials, overall).threshold_range(targets, options)

    groups = {}
    notes = []
    for code, name in enumerate(names):
        own_trials = trials[group_of_search == code]
        if len(own_trials.mated):
            groups[name] = _identification_fields(own_trials, overall, plausible)
        else:
            notes.append(messages.GROUP_IDENTIFICATION_LEFT_OUT(by=by, group=name))
    return _stacked("identification_by_group", groups, by, overall, notes)


def _open_set(trials: Trials, overall: xr.Dataset) -> OpenSet:
    mates_taken_out = not overall.attrs["searches_without_mate"]
    return OpenSet.of(trials, decision=overall.attrs["decision"], mates_taken_out=mates_taken_out)


def _identification_fields(
    trials: Trials, overall: xr.Dataset, plausible: ThresholdRange | None
) -> _GroupFields:
    options = IntervalOptions.of_result(overall.attrs)
    sizes = overall["gallery_size"].values.tolist()
    ranks = overall["max_rank"].values.tolist()
    fields: _GroupFields = {"searches": len(trials.mated)}
    fields.update(closed_set_fields(trials.mated, sizes, ranks, options))
    negate = overall.attrs["polarity"] == "distance" and overall.attrs.get("decision") == "score"
    if "fpir_target" in overall.dims:
        for_targets = overall["threshold"].values.tolist()
        fields |= _open_set(trials, overall).fields(
            as_scores(for_targets, trials.genuine.dtype, negate=negate),
            overall.attrs["enrolled_share"],
            options,
            plausible,
            uncertain_rates=("fpir", "fnir"),
        )
    if "given_threshold" in overall.dims:
        given = overall["given_threshold"].values.tolist()
        at_given = _open_set(trials, overall).fields(
            as_scores(given, trials.genuine.dtype, negate=negate),
            overall.attrs["enrolled_share"],
            options,
        )
        for name, values in at_given.items():
            fields[str(FIELDS["identification"][name].at_given_threshold)] = values
    return fields


def _stacked(
    analysis: str, groups: dict[str, _GroupFields], by: str, overall: xr.Dataset, notes: list[Note]
) -> xr.Dataset:
    """The groups' fields along a new first dimension, `group`."""
    fields = {}
    coords: dict[str, ArrayLike] = {"group": list(groups)}
    if groups:
        parts = list(groups.values())
        fields = {name: np.stack([part[name] for part in parts]) for name in parts[0]}
        coords |= {str(dim): overall[dim].values for dim in overall.coords if dim != "species"}
    settings: dict[str, Any] = {"by": by}
    for name in ("polarity", "precision", "confidence", "sides", "interval", "assumption"):
        settings[name] = overall.attrs.get(name)
    settings["tested_gallery_size"] = overall.attrs.get("tested_gallery_size")
    return make_result(analysis, fields, coords, settings=settings, notes=notes)
