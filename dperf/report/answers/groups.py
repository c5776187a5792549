"""Groups: each one's rates at the thresholds that all share."""

from decimal import ROUND_DOWN, Context

import xarray as xr

from dperf.fields import interval_names
from dperf.plotting.slices import slices_along, with_dims
from dperf.report.answers import prediction, searches
from dperf.report.answers.phrases import (
    Sentences,
    headline_rate,
    point_to_explain,
    rank_in_words,
    rate_in_words,
)
from dperf.report.answers.rows import (
    GALLERY,
    GROUP,
    METHOD,
    RATE_COLUMNS,
    AnswerRow,
    Cells,
    Rows,
    TableCell,
    bounds_of,
    operating_points,
    rate_cell,
)


def group_cell(group: xr.Dataset) -> Cells:
    """The cell that names a group."""
    return {GROUP: TableCell(str(group["group"].item()))}


def verification_rows(result: xr.Dataset) -> Rows:
    """FMR and FNMR of each group at each threshold, and its own EER."""
    for group in slices_along(result, "group"):
        eer = {RATE_COLUMNS["eer"]: rate_cell(group, "eer")}
        points = operating_points(group, "fmr_target")
        for point in points:
            yield AnswerRow(group_cell(group) | point.cells("fmr", "fnmr") | eer, order=point.order)
        if not points:
            yield AnswerRow(group_cell(group) | eer)


def identification_rows(result: xr.Dataset) -> Rows:
    """The rows of the table of searches, for each group."""
    for group in slices_along(result, "group"):
        yield from searches.measured_rows(group, group_cell(group))


def predicted_rows(result: xr.Dataset) -> Rows:
    """Each group's predicted FPIR and FNIR, at every size and threshold."""
    methods = slices_along(result, "predictor")
    for method in methods:
        name = {METHOD: TableCell(method["predictor"].item())} if len(methods) > 1 else {}
        for at_size in slices_along(method, "gallery_size"):
            size = int(at_size["gallery_size"])
            gallery = {GALLERY: TableCell(f"{size:,}", prediction.basis(at_size))}
            for group in slices_along(at_size, "group"):
                for point in prediction.thresholds_of(group):
                    rates = point.cells("group_fpir", "group_fnir")
                    cells = name | group_cell(group) | gallery | rates
                    yield AnswerRow(cells, order=(*point.order, size))


def predicted(result: xr.Dataset) -> Sentences:
    """The range of the groups' predicted error rates in the largest gallery."""
    largest = with_dims(headline_rate(result), "predictor").isel(predictor=0)
    point = point_to_explain(prediction.thresholds_of(largest), "fpir_target", or_unbounded=True)
    if point is not None:
        size = int(largest["gallery_size"])
        yield f"As predicted for a gallery of {size:,}, at {point.in_words}:"
        yield from _ratios(point.values, "group_fpir", "FPIR")
        yield from _ratios(point.values, "group_fnir", "FNIR")


def _ratios(point: xr.Dataset, field: str, subject: str) -> Sentences:
    """The group that most clearly differs from the reference group, if any does.

    The groups share the doubt about the extrapolation. So their own intervals may overlap where
    that of their ratio is well clear of 1.
    """
    reference = point.attrs["reference_group"]
    clear = {}
    for group in slices_along(point, "group"):
        low, high = bounds_of(group, f"{field}_ratio") or (1, 1)
        name = group["group"].item()
        if low > 1:
            clear[low] = f"for “{name}” is at least {_times(low)} that for “{reference}”"
        elif 0 < high < 1:
            clear[1 / high] = f"for “{reference}” is at least {_times(1 / high)} that for “{name}”"
    if clear:
        yield f"{subject} {clear[max(clear)]}."
    else:
        yield from group_range(point, field, subject)


def _times(factor: float) -> str:
    """A lower bound of a ratio, rounded down."""
    digits = 2 if factor >= 1.1 else 3
    return f"{Context(prec=digits, rounding=ROUND_DOWN).create_decimal(repr(factor)):,f} times"


def verification(result: xr.Dataset) -> Sentences:
    """The range of the groups' error rates at one threshold, or else of their EERs."""
    point = point_to_explain(operating_points(result, "fmr_target"), "fmr_target")
    if point is not None:
        yield f"At {point.in_words}:"
        yield from group_range(point.values, "fmr", "FMR")
        yield from group_range(point.values, "fnmr", "FNMR")
    elif "eer" in result:
        yield from group_range(result, "eer", "The equal error rate")


def identification(result: xr.Dataset) -> Sentences:
    """The range of the groups' open-set error rates, or else of their identification rates."""
    point = point_to_explain(operating_points(result, "fpir_target"), "fpir_target")
    if point is not None:
        yield f"As measured in the tested gallery, at {point.in_words}:"
        yield from group_range(point.values, "fpir", "FPIR")
        yield from group_range(point.values, "fnir", "FNIR")
    elif "rate" in result:
        rates = headline_rate(result)
        meaning = f"The share of searches with the right person {rank_in_words(rates)}"
        yield from group_range(rates, "rate", meaning)


def group_range(point: xr.Dataset, field: str, subject: str) -> Sentences:
    """Two groups whose intervals of a field are apart, or else that there are none such."""
    groups = with_dims(point, "group")
    groups = groups.isel(group=groups[field].notnull().values)
    if groups.sizes["group"] < 2:
        yield f"{subject} is known for fewer than two groups."
        return

    least = rate_cell(groups.isel(group=groups[field].values.argmin()), field).text
    most = rate_cell(groups.isel(group=groups[field].values.argmax()), field).text
    if least == most:
        yield f"{subject} came to {least} in every group."
        return
    bounds = [groups[name].values for name in interval_names(field) if name in groups]
    if not bounds:
        yield f"{subject} runs from {least} to {most}."
        return
    lows, highs = bounds
    if lows.max() <= highs.min():
        yield f"{subject} runs from {least} to {most}, but the groups' ranges overlap."
        return
    higher = groups.isel(group=lows.argmax())
    lower = groups.isel(group=highs.argmin())
    yield (
        f"{subject} is higher for “{higher['group'].item()}”, at {rate_in_words(higher, field)}, "
        f"than for “{lower['group'].item()}”, at {rate_in_words(lower, field)}."
    )
