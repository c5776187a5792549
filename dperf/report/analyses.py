"""Computes, from scores, the results that a report shows and the curves that `--plot` draws."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import xarray as xr

from dperf.errors import DperfError
from dperf.measure.evaluate import DEFAULT_FPIR, evaluate
from dperf.messages import report as messages
from dperf.plotting.curves import MeasuredCurves, predicted_curve
from dperf.plotting.inputs import NamedResult, unpacked
from dperf.plotting.slices import headline_point
from dperf.prediction.deduplication import deduplication
from dperf.prediction.predict import predict
from dperf.prediction.registry import Predictor
from dperf.prediction.validation import MIN_GALLERY, MIN_PEOPLE
from dperf.results import make_result, notes_of
from dperf.scan.cache import SharedScans
from dperf.scan.inventory import sample_counts
from dperf.scan.verification.histogram import histogram
from dperf.scores.repeats import pooled

DEFAULT_EXTRAPOLATIONS = (10, 100)  # times the tested gallery, where no size is asked for
_TARGETS_OF_A_CURVE = (0.1, 0.01, 0.001, 0.0001)
_VERIFICATION_KINDS = ("verification", "verification_by_group", "failures", "failures_by_group")
_ONLY_FOR_PREDICTION = {"predictors", "min_rate", "max_fnir", "group_shares", "twin_share"}


@dataclass(frozen=True)
class AnalysisOptions:
    """What the user asked of the scores. The dicts hold only the keywords that were given."""

    gallery_sizes: list[int] | None
    for_evaluate: dict[str, Any]
    for_predict: dict[str, Any]
    for_deduplication: dict[str, Any]
    confidence: float | None
    seed: int

    @property
    def ask_for_prediction(self) -> bool:
        """If so, the user must get a prediction or an error. Otherwise it may be left out."""
        return bool(self.gallery_sizes or self.for_predict.keys() & _ONLY_FOR_PREDICTION)

    @property
    def ask_about_searches(self) -> bool:
        """Whether any option is one of identification alone."""
        of_searches = self.for_evaluate.keys() & {"fpir", "ranks"}
        return self.ask_for_prediction or bool(of_searches or self.for_deduplication)

    @property
    def ask_about_verification(self) -> bool:
        """Whether any option is one of verification alone."""
        return bool(self.for_evaluate.keys() & {"fmr", "prior"})


def analysed(scores: xr.Dataset, options: AnalysisOptions) -> list[NamedResult]:
    """One matcher's counts of samples, its measurements, its prediction and their curves."""
    if options.for_evaluate.get("by"):
        scores = pooled(scores, by=options.for_evaluate["by"])
    with SharedScans(scores).active():
        evaluation = evaluate(scores, confidence=options.confidence, **options.for_evaluate)
        results = [each for each in with_curves(scores, evaluation) if each.kind != "evaluate"]
        omissions = notes_of(evaluation.attrs)
        try:
            results += _prediction(scores, evaluation, options)
        except DperfError as error:
            if options.ask_for_prediction:
                raise
            omissions.append(messages.PREDICTION_LEFT_OUT(reason=error.note))
        # A note that the prediction has too is not repeated.
        predictions = [each.result for each in results if each.kind == "predict"]
        said = {note for each in predictions for note in notes_of(each.attrs)}
        omissions = [note for note in omissions if note not in said]
        if options.for_deduplication:
            results += _deduplication(scores, options)
    # This takes the place of the evaluation's root.
    samples = make_result("evaluate", {}, {}, settings=sample_counts(scores), notes=omissions)
    return [NamedResult(samples, "evaluate"), *_marked_as_asked(results, evaluation, options)]


def _marked_as_asked(
    results: list[NamedResult], evaluation: xr.DataTree, options: AnalysisOptions
) -> list[NamedResult]:
    """The results, each with whether the user asked for it, and for which part of it.

    Options of identification alone put verification after the answer, and the other way round.
    """
    given = options.for_evaluate
    asked_labels: dict[str, list[float]] = {}
    if "thresholds" in given and "fmr" not in given:
        asked_labels["fmr_target"] = []
    about_searches = options.ask_about_searches and "identification" in evaluation
    if "identification" in evaluation:
        measured = evaluation["identification"].to_dataset()
        if "ranks" not in given:
            asked_labels["max_rank"] = [_best_rank(measured)]
        headline = _headline_fpir(measured)
        if "fpir" not in given and headline:
            only_thresholds = "thresholds" in given and "max_fnir" not in options.for_predict
            asked_labels["fpir_target"] = [] if only_thresholds else [headline]

    def is_asked(kind: str) -> bool:
        if kind in _VERIFICATION_KINDS:
            return options.ask_about_verification or not about_searches
        return about_searches or not options.ask_about_verification

    return [replace(each, asked=is_asked(each.kind), asked_labels=asked_labels) for each in results]


def distributions(scores: xr.Dataset) -> list[NamedResult]:
    """The histogram of the scores, if they have one."""
    try:
        return [NamedResult(histogram(scores), "histogram", only_for_plot="distributions")]
    except DperfError:  # every mated comparison failed, as the results say
        return []


def with_curves(scores: xr.Dataset, evaluation: xr.DataTree) -> list[NamedResult]:
    """The results of `evaluate`, and the curves that go with them."""
    scores = pooled(scores)  # as `evaluate` has accepted them
    results = [*unpacked(evaluation), *distributions(scores)]
    if "identification" in evaluation:
        measured = evaluation["identification"].to_dataset()
        curves = MeasuredCurves(
            scores, measured.attrs.get("confidence"), measured.attrs.get("sides", 2)
        )
        by_size = curves.by_gallery_size([_best_rank(measured)])
        results.append(NamedResult(curves.by_rank(), "identification", only_for_plot="cmc"))
        results.append(NamedResult(by_size, "identification", only_for_plot="gallery"))
    return results


def gallery_curves(
    scores: xr.Dataset, prediction: xr.Dataset, predictors: Iterable[str | Predictor] | None
) -> list[NamedResult]:
    """The measured curve and the predicted one that lead to a prediction."""
    ranks = prediction["max_rank"].values.tolist()
    measured = MeasuredCurves(scores, prediction.attrs.get("confidence")).by_gallery_size(ranks)
    predicted = predicted_curve(scores, prediction, predictors, ranks)
    return [
        NamedResult(measured, "identification", only_for_plot="gallery"),
        NamedResult(predicted, "predict", only_for_plot="gallery"),
    ]


def _best_rank(identification: xr.Dataset) -> int:
    return int(identification["max_rank"].values.min())


def _prediction(
    scores: xr.Dataset, evaluation: xr.DataTree, options: AnalysisOptions
) -> list[NamedResult]:
    """The prediction with its backtest, and its curve."""
    if "identification" not in evaluation:
        if options.ask_for_prediction:
            reason = notes_of(evaluation.attrs)[0]
            raise DperfError(messages.NO_SEARCHES_BECAUSE(reason=reason))
        raise DperfError(messages.NO_SEARCHES())  # the report gives the reason just before this

    measured = evaluation["identification"].to_dataset()
    tested = measured.attrs["tested_gallery_size"]
    sizes = sorted(options.gallery_sizes or _default_sizes(tested))
    keywords = dict(options.for_predict)
    predictors = keywords.get("predictors")
    if predictors and not any(each.method.forecast for each in predictors):
        keywords["fpir"] = None  # none of them predicts an FPIR
    elif "given_threshold" in measured.dims:
        keywords["thresholds"] = measured["given_threshold"].values
    if "thresholds" not in keywords or "max_fnir" in keywords:
        keywords.setdefault("fpir", _headline_fpir(measured))
    has_threshold = any(keywords.get(name) is not None for name in ("fpir", "thresholds"))
    if "group_shares" in keywords or (has_threshold and "identification_by_group" in evaluation):
        keywords["by"] = options.for_evaluate.get("by")

    prediction = predict(
        scores,
        gallery_sizes=sizes,
        backtest=True,
        confidence=options.confidence,
        seed=options.seed,
        **keywords,
    )
    if not options.ask_for_prediction and not prediction["validated"].any():
        raise DperfError(messages.TEST_TOO_SMALL(people=MIN_PEOPLE, gallery=MIN_GALLERY))
    curve = predicted_curve(scores, prediction, predictors, [_best_rank(measured)])
    return [
        NamedResult(prediction, "predict"),
        NamedResult(curve, "predict", only_for_plot="gallery"),
    ]


def _deduplication(scores: xr.Dataset, options: AnalysisOptions) -> list[NamedResult]:
    """The enrolment of a population, at the targets and thresholds of the rest of the report.

    One threshold shows no trade-off, so the figure then gets some other targets too.
    """
    at_targets = partial(
        deduplication,
        scores,
        thresholds=options.for_evaluate.get("thresholds"),
        twin_share=options.for_predict.get("twin_share"),
        confidence=options.confidence,
        **options.for_deduplication,
    )
    result = at_targets(fpir=options.for_evaluate.get("fpir"))
    results = [NamedResult(result, "deduplication")]
    if result.sizes["threshold"] == 1:
        asked = result["fpir_target"].dropna("threshold").values.tolist()
        with suppress(DperfError):  # candidate lists may not decide the other targets
            curve = at_targets(fpir=[*asked, *_TARGETS_OF_A_CURVE])
            results.append(NamedResult(curve, "deduplication", only_for_plot="deduplication"))
    return results


def _default_sizes(tested: int) -> list[int]:
    """Multiples of the tested gallery, rounded to one significant digit."""
    return [int(float(f"{tested * times:.0e}")) for times in DEFAULT_EXTRAPOLATIONS]


def _headline_fpir(measured: xr.Dataset) -> float | None:
    """The FPIR to predict at, where the user gave none."""
    point = headline_point(measured, "fpir_target")
    if point is not None:
        return float(point["fpir_target"])
    # A stray few searches without a mate resolve no target, but a prediction uses all searches.
    strictest = min(DEFAULT_FPIR)
    if "fpir" in measured and measured.attrs["searches"] * strictest >= 1:
        return strictest
    return None
