"""From scores, every result that a report shows."""

from typing import Any

import xarray as xr

from dperf.errors import DperfError
from dperf.measure.evaluate import DEFAULT_FPIR, evaluate
from dperf.plotting.curves import Searched, predicted_curve
from dperf.plotting.headline import headline_point
from dperf.plotting.inputs import Series, unpacked
from dperf.prediction.predict import predict
from dperf.prediction.validation import MIN_GALLERY, MIN_PEOPLE
from dperf.results import make_result
from dperf.scan.cache import SharedScans
from dperf.scan.inventory import sample_counts
from dperf.scan.verification.histogram import histogram

USUAL_GROWTH = (10, 100)  # times the tested gallery, where no size is asked for
TOO_SMALL = (
    f"Predictions are validated only from tests of at least {MIN_PEOPLE} people in a gallery of "
    f"at least {MIN_GALLERY}. Ask with --gallery-size to have one all the same."
)


def findings(
    scores: xr.Dataset,
    *,
    gallery_sizes: list[int] | None,
    measuring: dict[str, Any],
    predicting: dict[str, Any],
) -> list[Series]:
    """`measuring` are options of `evaluate`, and `predicting` of `predict`."""
    with SharedScans(scores).active():
        evaluation = evaluate(scores, **measuring)
        found = [each for each in with_curves(scores, evaluation) if each.kind != "evaluate"]
        notes = list(evaluation.attrs["notes"])
        try:
            found += _predictions(scores, evaluation, gallery_sizes, predicting)
        except DperfError as error:
            if _asked(gallery_sizes, predicting):
                raise
            notes.append(f"Prediction for larger galleries is left out. {error}")
    about = make_result("evaluate", {}, {}, settings=sample_counts(scores), notes=notes)
    return [*unpacked(about), *found]


def _asked(sizes: list[int] | None, options: dict[str, Any]) -> bool:
    """Whether the user asked for a prediction, and so must get one or an error."""
    return bool(sizes or options.keys() & {"predictors", "min_rate"})


def distributions(scores: xr.Dataset) -> list[Series]:
    try:
        return [Series(histogram(scores), "histogram", only_for="distributions")]
    except DperfError:  # every mated comparison failed, as the results say
        return []


def with_curves(scores: xr.Dataset, evaluation: xr.DataTree) -> list[Series]:
    """The results of `evaluate`, and the curves that go with them."""
    found = [*unpacked(evaluation), *distributions(scores)]
    if "identification" in evaluation:
        measured = evaluation["identification"].to_dataset()
        searched = Searched(scores, measured.attrs.get("confidence"))
        best_rank = [int(measured["max_rank"].values.min())]
        found.append(Series(searched.by_rank(), "identification", only_for="cmc"))
        found.append(
            Series(searched.by_gallery_size(best_rank), "identification", only_for="gallery")
        )
    return found


def gallery_curves(scores: xr.Dataset, prediction: xr.Dataset, predictors: Any) -> list[Series]:
    """The measured curve and the predicted one that lead to a prediction."""
    ranks = prediction["max_rank"].values.tolist()
    measured = Searched(scores, prediction.attrs.get("confidence")).by_gallery_size(ranks)
    curves = measured, predicted_curve(scores, prediction, predictors, ranks)
    return [Series(each, each.attrs["analysis"], only_for="gallery") for each in curves]


def _headline_fpir(measured: xr.Dataset) -> float | None:
    """A stray few searches without a mate resolve no target, but a prediction uses all searches."""
    if (point := headline_point(measured, "fpir_target")) is not None:
        return float(point["fpir_target"])
    enough = "fpir" in measured and measured.attrs["searches"] * min(DEFAULT_FPIR) >= 1
    return min(DEFAULT_FPIR) if enough else None


def _predictions(
    scores: xr.Dataset, evaluation: xr.DataTree, sizes: list[int] | None, options: dict[str, Any]
) -> list[Series]:
    asked = _asked(sizes, options)
    if "identification" not in evaluation:
        reason = f" {evaluation.attrs['notes'][0]}" * asked
        raise DperfError(f"A prediction needs searches, and these scores form none.{reason}")
    measured = evaluation["identification"].to_dataset()
    tested, methods = measured.attrs["tested_gallery_size"], options.get("predictors")
    usual = [int(float(f"{tested * times:.0e}")) for times in USUAL_GROWTH]
    target = _headline_fpir(measured)
    if methods and not any(each.method.forecast for each in methods):
        options = {**options, "fpir": None}  # the measured FPIRs stand alone
    elif target and min(sizes or usual) >= tested:
        options = {"fpir": target, **options}
    found = predict(scores, gallery_sizes=sorted(sizes or usual), backtest=True, **options)
    if not asked and not found["validated"].any():
        raise DperfError(TOO_SMALL)
    curve = predicted_curve(scores, found, methods, [int(measured["max_rank"].values.min())])
    return [Series(found, "predict"), Series(curve, "predict", only_for="gallery")]
