"""De-duplication and the size of a pilot."""

import xarray as xr

from dperf.formatting import ScoreScale, exact_percent, in_one_notation, percent
from dperf.plotting.slices import slices_along
from dperf.report.answers.phrases import Sentences
from dperf.report.answers.rows import (
    SET_FOR,
    THRESHOLD,
    AnswerRow,
    Rows,
    TableCell,
    TableColumn,
    bounds_of,
    count_cell,
)
from dperf.report.description import failures
from dperf.results import notes_of

_TOTALS = {
    "false_hits": TableColumn("False hits", "new people taken for somebody else"),
    "candidates": TableColumn("Wrong candidates", "to review"),
    "missed_duplicates": TableColumn("Missed duplicates", "people enrolled twice"),
}
_ROLES = {"tested": "As tested", "cheapest": "Cheapest", "option": "Another size"}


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
    """How precise the answer should be with each size of pilot. The cheapest leads."""
    for design in slices_along(result, "design"):
        cells = {
            TableColumn("Pilot"): TableCell(_ROLES[design["role"].item()]),
            TableColumn("People searching"): count_cell(design["probes"]),
            TableColumn("People enrolled"): count_cell(design["enrolled"]),
            TableColumn("Cost", "one person's searches cost 1"): count_cell(design["cost"]),
            TableColumn("Range of FNIR", "width, in percentage points"): TableCell(
                f"{100 * float(design['fnir_width']):.2f}"
            ),
            TableColumn("Range of FPIR", "upper end over lower end"): TableCell(
                f"{float(design['fpir_factor']):,.1f}"
            ),
        }
        yield AnswerRow(cells, order=(design["role"].item() != "cheapest",))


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
    attrs = result.attrs
    wishes = []
    if "wanted_fnir_width" in attrs:
        wishes.append(
            f"FNIR's bounds within {100 * attrs['wanted_fnir_width']:g} percentage points"
        )
    if "wanted_fpir_factor" in attrs:
        wishes.append(f"FPIR's bounds within a factor of {attrs['wanted_fpir_factor']:g}")
    return (
        f"The cheapest pilot that should bring {' and '.join(wishes)} of each other has "
        f"{_design_in_words(last)}."
    )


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
    """An expected count above its interval, in the digits that the terminal shows."""
    values = [float(point[field]), *(bounds_of(point, field) or ())]
    estimate, *bounds = in_one_notation(field, values)
    return TableCell(estimate, "({} to {})".format(*bounds) if bounds else "")
