"""Verification: the error rates at each threshold."""

import xarray as xr

from dperf.formatting import counted, exact_percent
from dperf.plotting.slices import slices_along, with_dims
from dperf.report.answers.phrases import (
    Sentences,
    errors_at,
    point_to_explain,
    range_in_words,
    rate_in_words,
    unbounded,
)
from dperf.report.answers.rows import (
    RATE_COLUMNS,
    SET_FOR,
    THRESHOLD,
    AnswerRow,
    Rows,
    TableCell,
    TableColumn,
    found_threshold,
    operating_points,
    rate_cell,
)

_IAPAR = TableColumn("IAPAR", "attacks accepted, of the worst kind")


def rows(result: xr.Dataset) -> Rows:
    """A row for each target and threshold, and for each prior of minDCF."""
    for point in operating_points(result, "fmr_target"):
        cells = point.cells("fmr", "fnmr")
        if "iapar" in point.values:
            cells[_IAPAR] = rate_cell(_worst_species(point.values), "iapar")
        yield AnswerRow(cells, order=point.order)
    if "min_dcf" in result:
        yield from _least_cost_rows(result)
    if "fmr_target" not in result.coords and "given_threshold" not in result.coords:
        yield AnswerRow({RATE_COLUMNS["eer"]: rate_cell(result, "eer")})


def _least_cost_rows(result: xr.Dataset) -> Rows:
    for point in slices_along(result, "prior"):
        cost = f"minDCF {float(point['min_dcf']):.3g} at a prior of {exact_percent(point['prior'])}"
        cells = {
            SET_FOR: TableCell("least cost", cost),
            THRESHOLD: TableCell(found_threshold(point, "min_dcf_threshold")),
            RATE_COLUMNS["fmr"]: rate_cell(point, "min_dcf_fmr"),
            RATE_COLUMNS["fnmr"]: rate_cell(point, "min_dcf_fnmr"),
        }
        yield AnswerRow(cells, order=(3, float(point["prior"])))


def _worst_species(point: xr.Dataset) -> xr.Dataset:
    return with_dims(point, "species").sortby("iapar").isel(species=-1)


def sentences(result: xr.Dataset) -> Sentences:
    """What the test rests on, the error rates at one threshold, and the EER."""
    attrs = result.attrs
    genuine = counted(attrs["genuine_pairs"], "genuine comparison")
    if "people" in attrs:
        genuine += f" by {counted(attrs['people'], 'person', 'people')}"
    yield f"The test has {genuine}, and {counted(attrs['impostor_pairs'], 'impostor comparison')}."

    point = point_to_explain(operating_points(result, "fmr_target"), "fmr_target")
    if point is not None:
        yield errors_at(
            point,
            misses=f"{range_in_words(point.values, 'fnmr')} of genuine comparisons are rejected",
            false_alarms=f"{range_in_words(point.values, 'fmr')} of impostors are accepted",
        )
    if point is not None and "iapar" in point.values:
        worst = _worst_species(point.values)
        yield (
            f"The kind of attack that got in most often is “{worst['species'].item()}”: "
            f"{range_in_words(worst, 'iapar')} of such attacks are accepted."
        )
    yield f"The equal error rate is {rate_in_words(result, 'eer')}."


def caveats(result: xr.Dataset) -> Sentences:
    """Targets that the test cannot show, failed comparisons, and what the intervals assume."""
    attrs = result.attrs
    for point in operating_points(result, "fmr_target"):
        if not point.is_resolved:
            yield (
                "This test cannot show a false match rate as low as "
                f"{exact_percent(point.values['fmr_target'])}. That row is for the threshold at "
                "which no impostor in the test was accepted."
            )
        elif not point.is_bounded:
            yield unbounded(point, "FNMR")
    if attrs["failed_genuine"] or attrs["failed_impostor"]:
        yield (
            "The matcher gave no score for "
            f"{counted(attrs['failed_genuine'], 'genuine comparison')} (counted as rejected) and "
            f"{counted(attrs['failed_impostor'], 'impostor comparison')} (left out)."
        )
    if "attempts_in_transactions" in attrs:
        yield "Each comparison here is a transaction, which succeeds if any of its attempts does."
    if "people" not in attrs and "confidence" in attrs:
        yield (
            "The scores do not say who is who, so these ranges take every comparison to be "
            "independent. If people recur, the true ranges are wider."
        )
