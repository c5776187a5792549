"""A prediction, with how far to trust it; and a study of the methods."""

from collections.abc import Iterator
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_UP, Context

import xarray as xr

from dperf.formatting import MISSING, counted, exact_percent, percent
from dperf.messages.scores import SPELLINGS_JOINED
from dperf.plotting.slices import slices_along, with_dims
from dperf.prediction.method import UNLIMITED
from dperf.prediction.validation import MAX_EXTRAPOLATION
from dperf.report.answers import searches
from dperf.report.answers.phrases import (
    Sentences,
    headline_rate,
    point_to_explain,
    range_in_words,
    rank_in_words,
)
from dperf.report.answers.rows import (
    METHOD,
    AnswerRow,
    OperatingPoint,
    Rows,
    TableCell,
    TableColumn,
    bounds_of,
    operating_points,
    percent_cell,
)
from dperf.results import notes_of

_LARGEST_GALLERY_TABLE = "The largest gallery that meets the aim"
_AIM = TableColumn("Aim")
_LARGEST = TableColumn("Largest gallery")


def rows(result: xr.Dataset) -> Rows:
    """Each predictor's rows of the table of searches, and its largest galleries."""
    predictors = slices_along(result, "predictor")
    for predictor in predictors:
        method = {METHOD: TableCell(predictor["predictor"].item())} if len(predictors) > 1 else {}
        for at_size in slices_along(predictor, "gallery_size"):
            points = thresholds_of(at_size)
            yield from searches.gallery_rows(at_size, points, basis(at_size), method)
        for aim, point, field in _aims(predictor):
            cells = {_AIM: TableCell(aim), _LARGEST: _size_cell(point, field)}
            yield AnswerRow(method | cells, _LARGEST_GALLERY_TABLE)


def thresholds_of(predictor: xr.Dataset) -> list[OperatingPoint]:
    """One predictor's operating points. A method for closed-set rates alone has none."""
    names = [name for name in ("fnir", "given_fnir", "curve_fnir") if name in predictor]
    if not any(predictor[name].notnull().any() for name in names):
        return []
    return operating_points(predictor, "fpir_target")


def basis(at_size: xr.Dataset) -> str:
    """What the figures of one gallery size rest on."""
    if at_size["extrapolation"] <= 1:
        return "within the test"
    return "predicted" if at_size["validated"] else "predicted, past the validated range"


def _aims(predictor: xr.Dataset) -> Iterator[tuple[str, xr.Dataset, str]]:
    """Each aim in words, the result there, and the field of the largest gallery that meets it."""
    for at_rank in slices_along(predictor, "max_rank"):
        rank = rank_in_words(at_rank)
        for point in slices_along(at_rank, "min_rate") if "largest_gallery" in at_rank else []:
            aim = f"Right person {rank} in {exact_percent(point['min_rate'])} of searches"
            yield aim, point, "largest_gallery"
        if "largest_gallery_at_fnir" not in at_rank:
            continue
        for at_fnir in slices_along(at_rank, "max_fnir"):
            for point in slices_along(at_fnir, "fpir_target"):
                aim = (
                    f"FNIR at most {exact_percent(point['max_fnir'])} at FPIR "
                    f"{exact_percent(point['fpir_target'])}"
                )
                if point["max_rank"] > 1:
                    aim += f", with the right person {rank}"
                yield aim, point, "largest_gallery_at_fnir"


def _size_cell(point: xr.Dataset, field: str) -> TableCell:
    """A largest gallery. Past the validated range it has no figure, only what is known of it."""
    if point[field].isnull():
        return TableCell(MISSING)
    size = float(point[field])
    bounds = bounds_of(point, field)
    limit = _largest_validated(point)
    estimate = _rounded_size(point, size, ROUND_HALF_EVEN)
    if bounds is None or (size < 2 and bounds[1] < 2):
        return TableCell(f"over {limit:,}" if size > limit else estimate)

    # Rounded outwards, so that the range shown holds the true interval.
    low = _rounded_size(point, bounds[0], ROUND_DOWN)
    high = _rounded_size(point, bounds[1], ROUND_UP)
    if bounds[0] > limit:
        return TableCell(f"over {limit:,}", "not validated further")
    if bounds[0] < 2 and bounds[1] > limit:
        return TableCell("not known", "the test is too small to tell")
    if size > limit:
        return TableCell(f"at least {low}", "and perhaps far more")
    if bounds[1] > limit:
        return TableCell(estimate, f"(at least {low})")
    if bounds[0] < 2:
        return TableCell(estimate, f"(at most {high})")
    return TableCell(estimate, "" if low == high else f"({low} to {high})")


def _largest_validated(point: xr.Dataset) -> int:
    return int(min(MAX_EXTRAPOLATION * point.attrs["tested_gallery_size"], UNLIMITED - 1))


def _rounded_size(point: xr.Dataset, size: float, rounding: str) -> str:
    """Exact within the tested gallery, and to two digits past it."""
    if size < 2:
        return "none"
    if size > point.attrs["tested_gallery_size"]:
        size = int(Context(prec=2, rounding=rounding).create_decimal(int(size)))
    return f"{size:,.0f}"


def prediction(result: xr.Dataset) -> Sentences:
    """The first predictor's answer for the largest gallery. The table has the rest."""
    largest = with_dims(headline_rate(result), "predictor").isel(predictor=0)
    size = int(largest["gallery_size"])
    if largest["rate"].isnull():
        method = largest["predictor"].item()
        yield f"The method {method} cannot predict a gallery of {size:,} from this test."
        return
    yield (
        f"In a gallery of {size:,}, the right person is predicted to come {rank_in_words(largest)} "
        f"for {range_in_words(largest, 'rate')} of searches."
    )
    point = point_to_explain(thresholds_of(largest), "fpir_target", or_unbounded=True)
    if point is not None:
        yield from _open_set(point)
    if not largest["validated"]:
        yield "That size is past the validated range, so the true rates may lie outside these."


def _open_set(point: OperatingPoint) -> Sentences:
    if not point.values.get("usable", True):
        yield (
            f"At that size, no usable threshold is predicted to reach {point.aim}: one so strict "
            "would have rejected every enrolled person in this test."
        )
    elif point.values["fnir"].notnull():
        yield searches.open_set_errors(point)


def caveats(result: xr.Dataset) -> Sentences:
    """How far the prediction reaches, by which method, and how that did in a backtest."""
    by_predictor = with_dims(result, "predictor", "gallery_size", "max_rank")
    rates = by_predictor.sortby("max_rank").isel(predictor=0, max_rank=0)
    furthest = float(rates["extrapolation"].where(rates["rate"].notnull(), 0).max())
    if furthest >= 2:
        yield (
            f"Predicted rows are not measurements: they reach {furthest:,.0f} times the tested "
            f"gallery of {rates.attrs['tested_gallery_size']:,}."
        )
    if by_predictor.sizes["predictor"] > 1:
        yield f"The sentences are of the method {rates['predictor'].item()}."
    point = rates.isel(gallery_size=0)  # the backtest is the same at every size
    if "backtest_rmse" in point and point["backtest_rmse"].notnull():
        # Rounded, as a model may miss a rate of 100% by a hair.
        predicted = percent(round(float(point["backtest_predicted"]), 5))
        yield (
            "As a check, the same method predicted the tested gallery from galleries of "
            f"{point.attrs['backtest_gallery_size']:,}. It put the right person "
            f"{rank_in_words(point)} in {predicted} of searches "
            f"on average, where {percent(float(point['backtest_measured']))} was measured."
        )
    # How the groups were spelt is for the auditor, who has all the notes.
    yield from (note for note in notes_of(result.attrs) if not SPELLINGS_JOINED.matches(note))


def study_rows(result: xr.Dataset) -> Rows:
    """Each method's mean prediction beside the truth, and its typical error."""
    for method in slices_along(result, "predictor"):
        if method["rmse"].notnull():
            cells = {
                METHOD: TableCell(method["predictor"].item()),
                TableColumn("Predicted", "mean"): percent_cell(float(method["predicted"].mean())),
                TableColumn("True", "mean"): percent_cell(float(method["true"].mean())),
                TableColumn("Typical error", "percentage points"): TableCell(
                    f"{100 * float(method['rmse']):.2f}"
                ),
            }
            yield AnswerRow(cells)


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
        return f"typically erred by {100 * rmse:.2f} percentage points (root mean square)"

    if len(names) == 1:
        yield f"{names[0]} {error_of(names[0])}."
    elif names:
        closest, *between, furthest = names
        yield f"The closest was {closest}, which {error_of(closest)}."
        yield f"The furthest was {furthest}, which {error_of(furthest)}."
        if "auto" in between:
            yield f"The default method is auto, which {error_of('auto')}."
    if "auto" not in names:
        yield "The default method, auto, was not among those studied."
