"""A prediction in plain sentences, with how far to trust it; and a study of the methods."""

from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_UP, Context

import xarray as xr

from dperf.fields import interval_names
from dperf.formatting import counted, exact_percent, percent
from dperf.plotting.slices import slices_along, with_dims
from dperf.prediction.method import UNLIMITED
from dperf.prediction.validation import MAX_EXTRAPOLATION
from dperf.report.sentences.measured import group_range
from dperf.report.sentences.phrases import (
    MAX_POINTS,
    NEW_PARAGRAPH,
    Sentences,
    SummaryCells,
    headline_rate,
    points_to_mention,
    rank_in_words,
    rate_cell,
    rate_in_words,
    threshold_in_words,
)
from dperf.results import notes_of


def prediction(result: xr.Dataset) -> Sentences:
    """The first predictor's answers at the best rank. The tables have the others'."""
    result = with_dims(result, "predictor", "gallery_size", "max_rank")
    rates = result.sortby(["gallery_size", "max_rank"]).isel(predictor=0, max_rank=0)
    by_size = slices_along(rates, "gallery_size")
    larger_than_tested = [point for point in by_size if point["extrapolation"] > 1]
    for point in (larger_than_tested or by_size)[-MAX_POINTS:]:
        yield _closed_set(point)

    largest = by_size[-1]
    for point in points_to_mention(largest, "fpir_target"):
        if point["fnir"].notnull():
            yield _open_set(point)
    for point in points_to_mention(largest, "given_threshold"):
        if point["given_fnir"].notnull():
            yield (
                f"At that size, a match at a score {threshold_in_words(point)} would return a "
                f"candidate for {rate_in_words(point, 'given_fpir')} of searches for someone not "
                f"enrolled, and miss {rate_in_words(point, 'given_fnir')} of the others."
            )
    yield from _groups(largest)
    for by_target in points_to_mention(largest, "max_fnir"):
        for point in points_to_mention(by_target, "fpir_target"):
            if point["largest_gallery_at_fnir"].notnull():
                aim = (
                    f"FNIR is at most {exact_percent(point['max_fnir'])} at an FPIR of "
                    f"{exact_percent(point['fpir_target'])}"
                )
                yield _largest_gallery(point, "largest_gallery_at_fnir", aim)
    for point in points_to_mention(largest, "min_rate"):
        if point["largest_gallery"].notnull():
            min_rate = exact_percent(point["min_rate"])
            aim = f"the right person comes {rank_in_words(point)} in {min_rate} of searches"
            yield _largest_gallery(point, "largest_gallery", aim)

    yield NEW_PARAGRAPH
    yield from _caveats(rates, several_predictors=result.sizes["predictor"] > 1)
    yield from notes_of(result.attrs)


def _closed_set(point: xr.Dataset) -> str:
    size = int(point["gallery_size"])
    if point["rate"].isnull():
        method = point["predictor"].item()
        return f"The method {method} cannot predict a gallery of {size:,} from this test."
    caveat = "" if point["validated"] else ", though that size is past the validated range"
    return (
        f"In a gallery of {size:,}, the right person is predicted to come {rank_in_words(point)} "
        f"in {rate_in_words(point, 'rate')} of searches{caveat}."
    )


def _open_set(point: xr.Dataset) -> str:
    if not point["usable"]:
        return (
            "At that size, no usable threshold is predicted to return a candidate for only "
            f"{exact_percent(point['fpir_target'])} of searches for someone not enrolled: "
            "one so strict would have rejected every enrolled person in this test."
        )
    return (
        "At that size, a threshold meant to return a candidate for "
        f"{rate_in_words(point, 'fpir')} of searches for someone not enrolled would miss "
        f"{rate_in_words(point, 'fnir')} of searches for enrolled people."
    )


def _groups(result: xr.Dataset) -> Sentences:
    """The range of the groups' errors at the first shared threshold."""
    if "group_fpir" in result:
        point = slices_along(result, "fpir_target")[0]
        where = f"at the threshold for an overall FPIR of {exact_percent(point['fpir_target'])}"
        fields = {"FPIR": "group_fpir", "FNIR": "group_fnir"}
    elif "given_group_fpir" in result:
        point = slices_along(result, "given_threshold")[0]
        where = f"with a match at a score {threshold_in_words(point)}"
        fields = {"FPIR": "given_group_fpir", "FNIR": "given_group_fnir"}
    else:
        return
    for rate, field in fields.items():
        with_rate = with_dims(point, "group").dropna("group", subset=[field])
        yield from group_range(with_rate, field, f"the predicted {rate} {where}")


def _largest_gallery(point: xr.Dataset, field: str, aim: str) -> str:
    if point[field] < 2:
        return f"There is no gallery so small that {aim}."

    estimate = _size_in_words(point, field, ROUND_HALF_EVEN)
    low_field, high_field = interval_names(field)
    if low_field in point and point[low_field].notnull():
        # Rounded outwards, so that the range shown holds the true interval.
        low = _size_in_words(point, low_field, ROUND_DOWN)
        high = _size_in_words(point, high_field, ROUND_UP)
        if low != high:
            estimate += f" ({low} to {high})"
    return f"The largest gallery in which {aim} is estimated at {estimate}."


def _size_in_words(point: xr.Dataset, field: str, rounding: str) -> str:
    """A size: exact within the tested gallery, then to two digits, and then only as "over"."""
    size = int(point[field])
    tested = point.attrs["tested_gallery_size"]
    largest_validated = MAX_EXTRAPOLATION * tested
    if size > largest_validated or size >= UNLIMITED:
        return f"over {largest_validated:,}"
    if size > tested:
        size = int(Context(prec=2, rounding=rounding).create_decimal(size))
    return f"{size:,}"


def _caveats(rates: xr.Dataset, *, several_predictors: bool) -> Sentences:
    """How far the prediction reaches, by which method, and how that did in a backtest."""
    furthest = float(rates["extrapolation"].where(rates["rate"].notnull(), 0).max())
    if furthest >= 2:
        yield (
            f"These are predictions, not measurements, for up to {furthest:,.0f} times the "
            f"tested gallery of {rates.attrs['tested_gallery_size']:,}."
        )
    if several_predictors:
        yield f"They are by {rates['predictor'].item()}; the tables have the other methods'."
    point = rates.isel(gallery_size=0)  # the backtest is the same at every size
    if "backtest_rmse" in point and point["backtest_rmse"].notnull():
        yield (
            "As a check, the same method predicted the tested gallery from galleries of "
            f"{point.attrs['backtest_gallery_size']:,}: it gave "
            f"{percent(float(point['backtest_predicted']))} on average, where "
            f"{percent(float(point['backtest_measured']))} was measured."
        )


def prediction_cells(result: xr.Dataset) -> SummaryCells:
    """The first predictor's rate at the best rank, in the largest gallery."""
    point = with_dims(headline_rate(result), "predictor").isel(predictor=0)
    qualifier = f", predicted by {point['predictor'].item()}"
    if not point["validated"]:
        qualifier += " past the validated range"
    return rate_cell(point, qualifier)


def study(result: xr.Dataset) -> Sentences:
    """What was predicted, and the errors of the best method, the worst and the default."""
    attrs = result.attrs
    yield (
        f"From {counted(attrs['keep'], 'impostor')} a search, each method predicted the "
        f"rank-{attrs['max_rank']} rate in a gallery of {attrs['gallery_size']:,}, where the true "
        f"rate averaged {percent(float(result['true'].mean()))}."
    )
    methods = with_dims(result, "predictor")
    methods = methods.isel(predictor=methods["rmse"].notnull().values).sortby("rmse")
    names = methods["predictor"].values.tolist()

    def error_of(name: str) -> str:
        rmse = float(methods["rmse"][names.index(name)])
        return f"typically erred by {100 * rmse:.1f} percentage points (root mean square)"

    if len(names) == 1:
        yield f"{names[0]} {error_of(names[0])}."
    elif names:
        closest, *between, furthest = names
        yield f"The closest was {closest}, which {error_of(closest)}."
        yield f"The furthest was {furthest}, which {error_of(furthest)}."
        if "auto" in between:
            yield f"The default method is auto, which {error_of('auto')}."
