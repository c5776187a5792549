"""The rows of the tables that open a report, and the cells that several kinds of result share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import xarray as xr

from dperf.fields import FIELDS, interval_names
from dperf.formatting import MISSING, ScoreScale, exact_percent, percent
from dperf.plotting.slices import NEGLIGIBLE_BESIDE, slices_along


class TableColumn(NamedTuple):
    heading: str
    meaning: str = ""  # in small print, under the heading


class TableCell(NamedTuple):
    text: str
    detail: str = ""  # in small print, under the text: an interval, or what the text rests on


Cells = dict[TableColumn, TableCell]


@dataclass(frozen=True)
class AnswerRow:
    """One row. Under one heading of the report, all rows with the same `table` make one table.

    Attributes:
        cells: Its cells, from left to right. Other rows may have other columns.
        table: The table's caption. The first table under a heading needs none.
        order: The rows are sorted by this, so that matchers stand side by side.
    """

    cells: Cells
    table: str = ""
    order: tuple[float, ...] = ()


Rows = Iterator[AnswerRow]

GROUP = TableColumn("Group")
METHOD = TableColumn("Method")
GALLERY = TableColumn("Gallery", "people enrolled")
SET_FOR = TableColumn("Set for")
THRESHOLD = TableColumn("Threshold", "scores that match")
VERDICT = TableColumn("Verdict")
_FPIR = TableColumn("FPIR", "strangers who get a candidate")
_FNIR = TableColumn("FNIR", "enrolled people who are missed")
# By the name of the field.
RATE_COLUMNS = {
    "fpir": _FPIR,
    "fnir": _FNIR,
    "group_fpir": _FPIR,
    "group_fnir": _FNIR,
    "fmr": TableColumn("FMR", "impostors accepted"),
    "fnmr": TableColumn("FNMR", "genuine comparisons rejected"),
    "eer": TableColumn("Equal error rate", "where FMR equals FNMR"),
}
_MAX_THRESHOLD_DIGITS = 10  # the auditor's tables have every digit
_TARGET_RATES = {"fpir_target": "FPIR", "fmr_target": "FMR"}


class OperatingPoint(NamedTuple):
    """A result at one threshold, which was either found for a target or given."""

    values: xr.Dataset  # its fields have their plain names, such as `fnir` for `given_fnir`
    threshold: str  # in words, such as "above 24"; empty for a group at a target
    aim: str  # such as "FPIR 1%"; empty for a threshold that was given
    order: tuple[float, float]

    @property
    def is_resolved(self) -> bool:
        """False if the test was too small to allow one error at the target."""
        return bool(self.values.get("resolved", True))

    @property
    def is_bounded(self) -> bool:
        """False if the threshold is so much in doubt that the miss rate may be anything up to 1."""
        rate = "fnir" if "fnir" in self.values else "fnmr"
        _, high = interval_names(rate)
        if not self.aim or high not in self.values:
            return True
        return bool(self.values[high].min() < 1 or self.values[rate].min() == 1)

    @property
    def in_words(self) -> str:
        """Such as "the threshold for FPIR 1%"."""
        if self.aim:
            return f"the threshold for {self.aim}"
        return f"the given threshold ({self.threshold})"

    def cells(self, *rates: str) -> Cells:
        """What the threshold was set for, the threshold itself, and these rates there."""
        remark = "" if self.is_resolved else "too strict for this test to show"
        cells = {SET_FOR: TableCell(self.aim or "as given", remark)}
        if self.threshold:
            remark = "" if self.values.get("usable", True) else "not usable"
            cells[THRESHOLD] = TableCell(self.threshold, remark)
        else:
            cells[THRESHOLD] = TableCell("as above")
        return cells | {RATE_COLUMNS[name]: rate_cell(self.values, name) for name in rates}


def operating_points(result: xr.Dataset, target_dim: str) -> list[OperatingPoint]:
    """The result at each target along `target_dim`, and then at each threshold that was given."""
    scale = ScoreScale.of(result.attrs)
    plain_names = _plain_names(result)
    given_fields = [name for name in plain_names if name in result]
    points = []
    if target_dim in result.coords:
        for values in slices_along(result.drop_vars(given_fields), target_dim):
            target = float(values[target_dim])
            threshold = found_threshold(values, "threshold") if "threshold" in values else ""
            aim = f"{_TARGET_RATES[target_dim]} {exact_percent(target)}"
            points.append(OperatingPoint(values, threshold, aim, (1, -target)))
    if given_fields:
        at_given = result[given_fields].rename({name: plain_names[name] for name in given_fields})
        for values in slices_along(at_given, "given_threshold"):
            given = float(values["given_threshold"])
            points.append(OperatingPoint(values, scale.in_words(given, given=True), "", (2, given)))
    return points


def found_threshold(point: xr.Dataset, field: str) -> str:
    """A threshold that was found, in words. One too long to type is rounded to the strict side."""
    scale = ScoreScale.of(point.attrs)
    exact = scale.in_words(float(point[field]))
    if sum(map(str.isdigit, exact)) <= _MAX_THRESHOLD_DIGITS:
        return exact
    return replace(scale, predicted=True).in_words(float(point[field]))


def _plain_names(result: xr.Dataset) -> dict[str, str]:
    """For each field at a given threshold, the name of the same quantity at a target."""
    fields = FIELDS[result.attrs["analysis"]].values()
    return {each.at_given_threshold: each.name for each in fields if each.at_given_threshold}


def bounds_of(point: xr.Dataset, field: str) -> tuple[float, float] | None:
    """The lower and upper bounds of a field, if it has them."""
    bounds = [point[name] for name in interval_names(field) if name in point]
    if not bounds or bounds[0].isnull():
        return None
    return float(bounds[0]), float(bounds[1])


def rate_bounds(point: xr.Dataset, field: str) -> tuple[float, float] | None:
    """A rate's bounds. One that is all but 0, or all but 1, is rounded outwards to that."""
    bounds = bounds_of(point, field)
    if bounds is None:
        return None
    low, high = bounds
    rounded_low = 0.0 if _is_negligible(low, beside=high) else low
    rounded_high = 1.0 if _is_negligible(1 - high, beside=1 - low) else high
    return rounded_low, rounded_high


def _is_negligible(rate: float, *, beside: float) -> bool:
    return 0 < rate < beside / NEGLIGIBLE_BESIDE


def rate_cell(point: xr.Dataset, field: str) -> TableCell:
    """A rate above its interval."""
    if field not in point or point[field].isnull():
        return TableCell(MISSING)
    return percent_cell(float(point[field]), rate_bounds(point, field))


def percent_cell(rate: float, bounds: tuple[float, float] | None = None) -> TableCell:
    """The same, from plain numbers."""
    if bounds is None:
        return TableCell(percent(rate))
    low, high = bounds
    estimate = percent(rate)
    if _is_negligible(rate, beside=high):
        estimate = "nearly 0%"
    elif _is_negligible(1 - rate, beside=1 - low):
        estimate = "nearly 100%"
    return TableCell(estimate, f"({percent(low)} to {percent(high)})")


def beside_limit(value: float, limit: float) -> str:
    """A rate to three digits, or to as many as tell it from its limit."""
    if math.isnan(value):
        return MISSING
    digits = 3
    while value != limit and float(f"{value:.{digits}g}") == float(f"{limit:.{digits}g}"):
        digits += 1
    whole_digits = math.floor(math.log10(100 * value)) + 1 if value else digits
    return f"{100 * value:.{max(digits - whole_digits, 0)}f}%"


def count_cell(count: xr.DataArray, detail: str = "") -> TableCell:
    """A whole number, or a dash if it is not known."""
    return TableCell(MISSING) if count.isnull() else TableCell(f"{float(count):,.0f}", detail)
