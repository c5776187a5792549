"""The rates of a decision log, and its failures."""

from typing import NamedTuple

import xarray as xr

from dperf.formatting import counted
from dperf.plotting.decisions import rate_name, rates_of
from dperf.plotting.slices import slices_along
from dperf.report.answers.groups import group_cell, group_range
from dperf.report.answers.phrases import Sentences, range_in_words
from dperf.report.answers.rows import AnswerRow, Cells, Rows, TableCell, TableColumn, rate_cell


class _LogRate(NamedTuple):
    trials: str  # what is counted; {trial} is "attempt" or "transaction"
    outcome: str  # what happened to those that erred
    errors_field: str
    trials_field: str


_RATES = {
    "fnmr": _LogRate("genuine {trial}", "rejected", "false_non_matches", "genuine_pairs"),
    "fmr": _LogRate("impostor {trial}", "accepted", "false_matches", "impostor_pairs"),
    "iapar": _LogRate("attack {trial}", "accepted", "attacks_accepted", "attacks"),
    "fta": _LogRate("attempt", "not acquired", "failures_to_acquire", "acquisitions"),
    "fte": _LogRate("enrolment", "not completed", "failures_to_enrol", "enrolments"),
}


def rows(result: xr.Dataset, leading: Cells | None = None) -> Rows:
    """A row for each rate that the result has, and for each species of attack."""
    for field, point in rates_of(result):
        rate = _RATES[field]
        meaning = f"{_trials(point, field)}s {rate.outcome}"
        errors = f"{int(point[rate.errors_field]):,} of {int(point[rate.trials_field]):,}"
        cells = {
            TableColumn("Error"): TableCell(rate_name(point, field), meaning),
            TableColumn("Rate"): rate_cell(point, field),
            TableColumn("Count"): TableCell(errors),
        }
        yield AnswerRow(
            (leading or {}) | cells,
            order=(list(_RATES).index(field), _species_number(result, point)),
        )


def rows_by_group(result: xr.Dataset) -> Rows:
    """The same rows for each group."""
    for group in slices_along(result, "group"):
        yield from rows(group, group_cell(group))


def _species_number(result: xr.Dataset, point: xr.Dataset) -> int:
    if "species" not in point.coords or "species" in point.dims:
        return 0
    return int(result["species"].values.tolist().index(point["species"].item()))


def _trials(result: xr.Dataset, field: str) -> str:
    trial = "transaction" if result.attrs.get(f"{field}_of") == "transactions" else "attempt"
    return _RATES[field].trials.format(trial=trial)


def sentences(result: xr.Dataset) -> Sentences:
    """For each rate, what was seen and what that says of the device."""
    if "people" in result.attrs:
        yield f"The log has {counted(result.attrs['people'], 'person', 'people')}."
    for field, rate in _RATES.items():
        if field not in result:
            continue
        point = _at_worst_species(result) if field == "iapar" else result
        if point[field].isnull():
            continue
        tested = counted(int(point[rate.trials_field]), _trials(point, field))
        if field == "iapar":
            tested += f" with “{point['species'].item()}”"
        error_count = int(point[rate.errors_field])
        errors = counted(error_count, "was", "were") if error_count else "none was"
        yield (
            f"Of {tested}, {errors} {rate.outcome}, so the rate is {range_in_words(point, field)}."
        )
        if field == "iapar" and result["species"].size > 1:
            yield "No other kind of attack got in more often."


def sentences_by_group(result: xr.Dataset) -> Sentences:
    """For each rate, whether any groups clearly differ."""
    for field in _RATES:
        if field not in result:
            continue
        groups = result
        if field == "iapar":
            groups = result.isel(species=result[field].fillna(-1).argmax("species"))
        subject = "IAPAR of the worst kind" if field == "iapar" else rate_name(result, field)
        yield from group_range(groups, field, subject)


def _at_worst_species(result: xr.Dataset) -> xr.Dataset:
    return result.isel(species=int(result["iapar"].fillna(-1).values.argmax()))
