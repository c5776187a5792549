"""The rates of a decision log, and failures to acquire and to enrol, with their intervals."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.fields import with_interval
from dperf.logs import NOBODY, Counts, DecisionLog, RowOutcome
from dperf.measure.bounds import FalseMatches, RateBounds, Tally
from dperf.measure.interval_options import IntervalOptions
from dperf.messages import Note
from dperf.messages import logs as messages
from dperf.results import make_result

_Fields = dict[str, Any]


def results_of_log(
    log: DecisionLog, by: str | None, options: IntervalOptions | None
) -> list[xr.Dataset]:
    """The log's error rates and its failures, each for everyone and then by group."""
    if not len(log):
        raise DperfError(messages.EMPTY_LOG())
    groups = {} if by is None else log.split(by)
    results = []
    if log.rates:
        results += _error_rates(log, groups, by, options)
    return results + failure_results(log, by, options)


def failure_results(
    log: DecisionLog, by: str | None, options: IntervalOptions | None
) -> list[xr.Dataset]:
    """The rates of the kinds of failure that the log records. One that it never does is unknown."""
    has_fta = bool(log.failures_to_acquire().errors.any()) or _has_column_for(log, "fta")
    has_fte = bool((log.outcome == RowOutcome.FTE).any()) or _has_column_for(log, "fte")

    def fields_of(rows: DecisionLog) -> _Fields:
        fields: _Fields = {}
        if has_fta:
            names = ("fta", "failures_to_acquire", "acquisitions")
            fields |= _of_people(rows.failures_to_acquire(), options, *names)
        if has_fte:
            names = ("fte", "failures_to_enrol", "enrolments")
            fields |= _of_people(rows.failures_to_enrol(), options, *names)
        return fields

    if not has_fta and not has_fte:
        return []
    settings = {} if options is None else options.settings()
    results = [make_result("failures", fields_of(log), {}, settings=settings)]
    if by is not None:
        results.append(_by_group("failures", fields_of, log.split(by), {}, {"by": by, **settings}))
    return results


def _has_column_for(log: DecisionLog, failure: str) -> bool:
    return any(origin.reading and failure in origin.reading.roles for origin in log.origins)


def _error_rates(
    log: DecisionLog,
    groups: dict[str, DecisionLog],
    by: str | None,
    options: IntervalOptions | None,
) -> list[xr.Dataset]:
    counts = {rate: log.counts(rate) for rate in log.rates}
    species = list(log.counts_by("iapar", "species")) if "iapar" in counts else []
    coords = {"species": species} if species else {}

    def fields_of(rows: DecisionLog) -> _Fields:
        fields: _Fields = {}
        if "fnmr" in counts:
            names = ("fnmr", "false_non_matches", "genuine_pairs")
            fields |= _of_people(rows.counts("fnmr"), options, *names)
        if "fmr" in counts:
            fields |= _of_pairs(counts["fmr"] if rows is log else rows.counts("fmr"), options)
        if species:
            fields |= _of_species(rows, species, options)
        return fields

    settings: dict[str, Any] = (
        {} if options is None else options.settings(uses_assumption="fmr" in counts)
    )
    notes: list[Note] = list(log.notes)
    if options is not None and "fmr" in counts:
        notes += _false_matches(counts["fmr"]).notes(options.risk, options.assumption)
    what_is_counted = {f"{rate}_of": each.of for rate, each in counts.items()}
    facts = {
        "people": len(np.unique(np.concatenate([_people_of(each) for each in counts.values()]))),
        **what_is_counted,
        "threshold": log.threshold,
    }
    overall = make_result(
        "decisions", fields_of(log), coords, settings=facts | settings, notes=notes
    )
    if by is None:
        return [overall]
    group_settings = {"by": by, **what_is_counted, **settings}
    return [overall, _by_group("decisions", fields_of, groups, coords, group_settings)]


def _people_of(counts: Counts) -> IntArray:
    return np.setdiff1d(np.union1d(counts.probe, counts.reference), [NOBODY])


def _of_people(
    counts: Counts, options: IntervalOptions | None, rate: str, errors: str, trials: str
) -> _Fields:
    """A rate whose trials each belong to one person, and its counts, under these three names."""
    bounds = None
    if options is not None:
        bounds = RateBounds(np.nan, np.nan)
        if len(counts):
            bounds = Tally.of(counts.errors, counts.trials).bounds(options.risk)
    totals = {errors: int(counts.errors.sum()), trials: int(counts.trials.sum())}
    return with_interval(rate, counts.rate, bounds) | totals


def _of_pairs(counts: Counts, options: IntervalOptions | None) -> _Fields:
    bounds = None
    if options is not None:
        bounds = RateBounds(np.nan, np.nan)
        if len(counts):
            bounds = _false_matches(counts).bounds(options.risk, options.assumption)
    totals = {"false_matches": int(counts.errors.sum()), "impostor_pairs": int(counts.trials.sum())}
    return with_interval("fmr", counts.rate, bounds) | totals


def _false_matches(counts: Counts) -> FalseMatches:
    return FalseMatches.of_pairs(counts.probe, counts.reference, counts.errors, counts.trials)


def _of_species(rows: DecisionLog, species: list[str], options: IntervalOptions | None) -> _Fields:
    """IAPAR and its counts for each species, which these rows may lack."""
    by_species = rows.counts_by("iapar", "species")
    none = rows.take(slice(0)).counts("iapar")
    parts = [
        _of_people(by_species.get(name, none), options, "iapar", "attacks_accepted", "attacks")
        for name in species
    ]
    return _stacked(parts)


def _by_group(
    analysis: str,
    fields_of: Callable[[DecisionLog], _Fields],
    groups: dict[str, DecisionLog],
    coords: dict[str, list[str]],
    settings: dict[str, Any],
) -> xr.Dataset:
    fields = _stacked([fields_of(rows) for rows in groups.values()])
    coords = {"group": list(groups), **coords}
    return make_result(f"{analysis}_by_group", fields, coords, settings=settings)


def _stacked(parts: list[_Fields]) -> _Fields:
    return {name: np.stack([part[name] for part in parts]) for name in parts[0]}
