"""De-duplication and the size of a pilot, in plain sentences."""

from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_UP, Context

import xarray as xr

from dperf.fields import interval_names
from dperf.formatting import exact_percent, percent
from dperf.plotting.slices import slices_along
from dperf.report.description import failures
from dperf.report.sentences.phrases import MAX_POINTS, NEW_PARAGRAPH, Sentences, threshold_in_words
from dperf.results import notes_of


def deduplication(result: xr.Dataset) -> Sentences:
    """The totals at the first few thresholds."""
    yield f"{_enrolment(result)}."
    for point in slices_along(result, "threshold")[:MAX_POINTS]:
        if point["fpir_target"].isnull():
            where = f"With a match at a score {threshold_in_words(point, 'threshold')}"
        else:
            where = f"At an FPIR of {exact_percent(point['fpir_target'])} in the full gallery"
        sentence = (
            f"{where}, expect {_count_in_words(point, 'false_hits')} new people to be taken for "
            f"somebody else, with {_count_in_words(point, 'candidates')} wrong candidates to review"
        )
        if result.attrs["duplicate_rate"]:
            sentence += f", and {_count_in_words(point, 'missed_duplicates')} duplicates missed"
        yield sentence + "."
    yield NEW_PARAGRAPH
    yield f"These are predictions, not measurements, {_basis(result)}."
    yield from notes_of(result.attrs)


def describe_deduplication(result: xr.Dataset) -> str:
    """The lines above its table."""
    return (
        f"{_enrolment(result)}. FPIR and FNIR are those of the full gallery.\n"
        f"Expected totals, {_basis(result)}.{failures(result)}"
    )


def pilot(result: xr.Dataset) -> Sentences:
    """The precision of the pilot in hand, and of the cheapest design or else the largest."""
    designs = slices_along(result, "design")
    yield f"{_aim(result)}."
    yield f"With {_design_in_words(designs[0])}, {_widths_in_words(designs[0])}."
    last = designs[-1]
    if last["role"] == "cheapest":
        yield f"The cheapest pilot that should be precise enough has {_design_in_words(last)}."
        yield f"There, {_widths_in_words(last)}."
    elif len(designs) > 1:
        yield f"With {_design_in_words(last)}, {_widths_in_words(last)}."
    yield NEW_PARAGRAPH
    yield f"These are expected widths, {_basis(result)}."
    yield from notes_of(result.attrs)


def describe_pilot(result: xr.Dataset) -> str:
    """The lines above its table."""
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
        f"{exact_percent(attrs['fpir_target'])}, where the predicted FNIR is "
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


def _widths_in_words(design: xr.Dataset) -> str:
    return (
        f"the range of FNIR is about {100 * float(design['fnir_width']):.2g} percentage points "
        f"wide, and that of FPIR spans a factor of {float(design['fpir_factor']):,.1f}"
    )


def _count_in_words(point: xr.Dataset, field: str) -> str:
    """An expected count to two digits. Its bounds are rounded outwards."""

    def rounded(name: str, rounding: str) -> str:
        count = float(point[name])
        if 0 < count < 0.01:
            return "0.01" if rounding == ROUND_UP else "0"
        return f"{Context(prec=2, rounding=rounding).create_decimal(repr(count)).normalize():,f}"

    text = rounded(field, ROUND_HALF_EVEN)
    low, high = interval_names(field)
    if low in point:
        text += f" ({rounded(low, ROUND_DOWN)} to {rounded(high, ROUND_UP)})"
    return text
