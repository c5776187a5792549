"""De-duplication and the size of a pilot."""

from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_UP, Context

import xarray as xr

from dperf.fields import interval_names
from dperf.formatting import MISSING, ScoreScale, exact_percent, percent
from dperf.plotting.slices import slices_along
from dperf.report.answers.phrases import Sentences
from dperf.report.answers.rows import (
    SET_FOR,
    THRESHOLD,
    AnswerRow,
    Rows,
    TableCell,
    TableColumn,
    count_cell,
)
from dperf.report.description import failures
from dperf.results import notes_of

_TOTALS = {
    "false_hits": TableColumn("False hits", "new people taken for somebody else"),
    "candidates": TableColumn("Wrong candidates", "to review"),
    "missed_duplicates": TableColumn("Missed duplicates", "people enrolled twice"),
}
_ROLES = {"tested": "As tested", "cheapest": "Cheapest that will do", "option": "Another size"}


def deduplication_rows(result: xr.Dataset) -> Rows:
    """The expected totals at each threshold."""
    scale = ScoreScale.of(result.attrs)
    for point in slices_along(result, "threshold"):
        given = bool(point["fpir_target"].isnull())
        aim = TableCell("as given")
        if not given:
            aim = TableCell(f"FPIR {exact_percent(point['fpir_target'])}")
        cells = {
            SET_FOR: aim,
            THRESHOLD: TableCell(scale.in_words(float(point["threshold"]), given=given)),
        }
        yield AnswerRow(cells | {column: _total(point, name) for name, column in _TOTALS.items()})


def deduplication(result: xr.Dataset) -> Sentences:
    """What the totals are of."""
    yield f"{_enrolment(result)}."
    yield "The totals are of the whole enrolment, and FPIR is that of the full gallery."
    yield "A stricter threshold leaves fewer false hits to review, and misses more duplicates."


def caveats(result: xr.Dataset) -> Sentences:
    """What the figures rest on."""
    yield f"These are predictions, not measurements, {_basis(result)}."
    yield from notes_of(result.attrs)


def describe_deduplication(result: xr.Dataset) -> str:
    """The lines that follow its tables in the terminal."""
    return (
        f"{_enrolment(result)}.\n"
        "A false hit is a new person who is taken for somebody who is already enrolled.\n"
        f"Expected totals, {_basis(result)}.{failures(result)}"
    )


def pilot_rows(result: xr.Dataset) -> Rows:
    """How precise the answer should be with each size of pilot."""
    for design in slices_along(result, "design"):
        cells = {
            TableColumn("Pilot"): TableCell(_ROLES[design["role"].item()]),
            TableColumn("People searching"): count_cell(design["probes"]),
            TableColumn("People enrolled"): count_cell(design["enrolled"]),
            TableColumn("Range of FNIR", "width, in percentage points"): TableCell(
                f"{100 * float(design['fnir_width']):.2f}"
            ),
            TableColumn("Range of FPIR", "upper end over lower end"): TableCell(
                f"{float(design['fpir_factor']):,.1f}"
            ),
        }
        yield AnswerRow(cells)


def pilot(result: xr.Dataset) -> Sentences:
    """What the pilot is for, and the cheapest design if one was asked for."""
    yield f"{_aim(result)}."
    yield "The table gives how wide the ranges of that prediction should be after each pilot."
    if pilot_answer(result):
        yield pilot_answer(result)


def pilot_answer(result: xr.Dataset) -> str:
    """The cheapest design that is precise enough, if one was asked for and found."""
    last = slices_along(result, "design")[-1]
    if last["role"] != "cheapest":
        return ""
    return f"The cheapest pilot that should be precise enough has {_design_in_words(last)}."


def describe_pilot(result: xr.Dataset) -> str:
    """The lines that follow its tables in the terminal."""
    return (
        f"{_aim(result)}.\nExpected widths, {_basis(result)}.\n"
        "The FNIR width is the upper bound less the lower one. The FPIR factor is the upper "
        f"bound over the lower one.{failures(result)}"
    )


def _enrolment(result: xr.Dataset) -> str:
    attrs = result.attrs
    return (
        f"{attrs['population']:,} people are enrolled one by one, and "
        f"{exact_percent(attrs['duplicate_rate'])} of them try a second time"
    )


def _aim(result: xr.Dataset) -> str:
    attrs = result.attrs
    return (
        f"The bid is for a gallery of {attrs['gallery_size']:,} at an FPIR of "
        f"{exact_percent(attrs['fpir_target'])}, where the predicted FNIR is about "
        f"{percent(attrs['predicted_fnir'])}"
    )


def _basis(result: xr.Dataset) -> str:
    attrs = result.attrs
    text = (
        f"from {attrs['searches']:,} searches by {attrs['people']:,} people in a gallery of "
        f"{attrs['tested_gallery_size']:,}"
    )
    if "confidence" in attrs:
        text += f", with two-sided {exact_percent(attrs['confidence'])} intervals"
    return text


def _design_in_words(design: xr.Dataset) -> str:
    return f"{int(design['probes']):,} people searching {int(design['enrolled']):,} enrolled"


def _total(point: xr.Dataset, field: str) -> TableCell:
    """An expected count to two digits. Its bounds are rounded outwards."""

    def rounded(name: str, rounding: str) -> str:
        count = float(point[name])
        if 0 < count < 0.01:
            return "0.01" if rounding == ROUND_UP else "0"
        return f"{Context(prec=2, rounding=rounding).create_decimal(repr(count)).normalize():,f}"

    if point[field].isnull():
        return TableCell(MISSING)
    estimate = rounded(field, ROUND_HALF_EVEN)
    low, high = interval_names(field)
    if low not in point:
        return TableCell(estimate)
    return TableCell(estimate, f"({rounded(low, ROUND_DOWN)} to {rounded(high, ROUND_UP)})")
