"""`predict`: identification rates at gallery sizes that were not tested."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from dperf._validation import probability, whole_number, whole_numbers
from dperf.cluster import compute, task
from dperf.errors import DperfError
from dperf.measure import thresholds as convention
from dperf.measure.identification import MAX_RATES, coverage_notes
from dperf.prediction.backtest import BACKTEST_DEPTH, backtest_rates, kept_rivals
from dperf.prediction.method import UNLIMITED, Question
from dperf.prediction.registry import DEFAULT, Predictor, chosen, require_reach
from dperf.prediction.tail_model.open_set import described_source
from dperf.prediction.tail_model.queries import Extras
from dperf.prediction.tasks import estimate, scanned
from dperf.prediction.usable import possible
from dperf.prediction.validation import validated, validation_notes
from dperf.results import make_result
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches
from dperf.scan.identification.summary import Trials
from dperf.scores.checks import is_distance

MAX_SOLUTIONS = 10_000  # thresholds or gallery sizes, each found by bisection


def predict(
    scores: xr.Dataset,
    *,
    gallery_sizes: float | Iterable[float] | None = None,
    predictors: str | Predictor | Iterable[str | Predictor] | None = None,
    ranks: int | Iterable[int] = (1,),
    fpir: float | Iterable[float] | None = None,
    thresholds: float | Iterable[float] | None = None,
    min_rate: float | Iterable[float] | None = None,
    backtest: bool = False,
    confidence: float | None = 0.95,
    seed: int = 0,
) -> xr.Dataset:
    """Predict identification rates in galleries of `gallery_sizes` people.

    Returns `rate`, `low` and `high` over (predictor, gallery_size, max_rank). Over gallery_size,
    `extrapolation` is its ratio to the tested gallery and `validated` says whether predictions
    that far were checked. Past a predictor's `max_gallery_size` its rate is NaN. Intervals are
    two-sided, and `confidence=None` skips them. Those of `auto` and `tail` cover the choice of
    people and the error of extrapolating; the others' only the first.

    `auto` and `tail` also answer:

    - `fpir`: the `threshold`, `fpir` and rank-1 `fnir` over (predictor, gallery_size, fpir_target).
      `usable` is false if no genuine score tested reaches the threshold. One that no score could
      reach, such as a cosine above 1, is NaN.
    - `thresholds`: `given_fpir` and `given_fnir` over (predictor, gallery_size, given_threshold).
    - `min_rate`: the `largest_gallery` that keeps that rate, over (predictor, min_rate, max_rank).
      `gallery_sizes` may then be left out.

    `backtest` predicts the tested gallery from a tenth of it, and adds `backtest_predicted` and
    `backtest_rmse` over (predictor, max_rank), and `backtest_measured`.
    """
    ranks = whole_numbers(ranks, "rank", least=1)
    seed = whole_number(seed, "seed", least=0)
    methods = chosen(DEFAULT if predictors is None else predictors)
    extras = Extras(
        None if confidence is None else probability(confidence, "confidence"),
        convention.target_rates(fpir, "fpir"),
        convention.given_thresholds(thresholds),
        convention.target_rates(min_rate, "min_rate"),
    )
    sizes = _checked_sizes(gallery_sizes, ranks, methods, extras)
    plan = searches(scores)
    least = max(4 * max(ranks), BACKTEST_DEPTH * backtest)
    open_set = extras.targets or extras.thresholds
    trials, outline, outliers = scanned(plan, methods, least, rates_only=not (backtest or open_set))
    mated, distance = outline.mated.outline(), is_distance(plan.scores)
    tested = scan.measurable_size(mated)
    sizes = sizes or [tested]
    reach = require_reach(methods, mated, min(sizes))
    question = Question(np.sort(sizes), np.array(ranks), (seed,))

    as_scanned = [-each if distance else each for each in extras.thresholds]
    found = estimate(trials, mated, methods, question, replace(extras, thresholds=as_scanned))
    metric = plan.scores.attrs.get("metric", "")
    found, threshold_notes = possible(found, as_scanned, float(mated.genuine.max()), metric)
    if "threshold" in found:
        found["threshold"] = convention.in_own_units(found["threshold"], negate=distance)
    given = np.argsort(np.argsort(sizes))
    fields: dict[str, Any] = {
        name: (dims, values[:, given] if "gallery_size" in dims else values)
        for name, values in found.items()
        for dims in [_dimensions(name)]
    }
    fields["extrapolation"] = ("gallery_size", np.array(sizes) / tested)
    fields["validated"] = ("gallery_size", validated(mated, np.array(sizes)))
    fields["max_gallery_size"] = ("predictor", reach)
    keep = kept_rivals(tested) if backtest else None
    if keep:
        test = task(backtest_rates, trials, predictors=methods, question=question, keep=keep)
        predicted, measured = compute([test], "Backtesting")[0]
        rmse = np.sqrt(((predicted - measured) ** 2).mean(axis=0))
        fields["backtest_predicted"] = (("predictor", "max_rank"), predicted.mean(axis=0))
        fields["backtest_measured"] = ("max_rank", measured)
        fields["backtest_rmse"] = (("predictor", "max_rank"), rmse)

    coords = {
        "predictor": [each.label for each in methods],
        "gallery_size": sizes,
        "max_rank": ranks,
        "fpir_target": extras.targets,
        "given_threshold": extras.thresholds,
        "min_rate": extras.min_rates,
    }
    source, source_notes = described_source(outline, max(sizes)) if open_set else (None, [])
    notes = validation_notes(mated, sizes, found.get("largest_gallery")) + threshold_notes
    notes += coverage_notes(mated, plan.enrolled)
    notes += [outliers.note(distance=distance)] if outliers else []
    if backtest and not keep:
        notes.append(f"A gallery of {tested} is too small for a backtest.")
    return make_result(
        "predict",
        fields,
        {name: values for name, values in coords.items() if values},
        settings={
            "predictors": [each.description for each in methods],
            "polarity": "distance" if distance else "similarity",
            "searches": len(mated),
            "searches_without_mate": len(outline) - len(mated),
            "people": mated.people,
            "tested_gallery_size": tested,
            "backtest_gallery_size": keep and keep + 1,
            **outline.failures,
            "fpir_from": source,
            "confidence": extras.level,
            "interval": extras.level and "two-sided, with people as the independent units",
            "seed": seed,
        },
        notes=_predictor_notes(methods, mated, question, extras) + source_notes + notes,
    )


def _checked_sizes(
    gallery_sizes: Any, ranks: list[int], methods: list[Predictor], extras: Extras
) -> list[int]:
    asked = extras.targets or extras.thresholds or extras.min_rates
    if asked and not any(each.method.forecast for each in methods):
        raise DperfError(
            f"{methods[0].label} predicts closed-set rates only. For FPIR, thresholds or the "
            "largest gallery, use --predictor auto."
        )
    if gallery_sizes is None and not extras.min_rates:
        raise DperfError("Give a gallery size (--gallery-size 1e6) or a rate (--min-rate 0.95).")
    sizes = []
    if gallery_sizes is not None:
        sizes = whole_numbers(gallery_sizes, "gallery_size", least=2, most=UNLIMITED)
    if len(ranks) * len(sizes) > MAX_RATES:
        raise DperfError(f"Ask for at most {MAX_RATES:,} pairs of gallery size and rank.")
    points = len(extras.targets) + len(extras.thresholds)
    if len(sizes) * points + len(ranks) * len(extras.min_rates) > MAX_SOLUTIONS:
        raise DperfError(f"Ask for at most {MAX_SOLUTIONS:,} thresholds or largest galleries.")
    return sizes


def _dimensions(field: str) -> tuple[str, ...]:
    if field.startswith("largest"):
        return "predictor", "min_rate", "max_rank"
    if field in ("rate", "low", "high"):
        return "predictor", "gallery_size", "max_rank"
    last = "given_threshold" if field.startswith("given") else "fpir_target"
    return "predictor", "gallery_size", last


def _predictor_notes(
    methods: list[Predictor], mated: Trials, question: Question, extras: Extras
) -> list[str]:
    notes = [note for each in methods for note in each.notes(mated, question)]
    notes += [
        f"{each.label}: these trials reach a gallery of {most:,} and no further."
        for each in methods
        if (most := each.method.reach(mated)) < question.gallery_sizes[-1]
    ]
    if extras.level and (plain := [each.label for each in methods if not each.method.forecast]):
        notes.append(
            f"{', '.join(plain)}: the interval covers the choice of people, but not the method's "
            "own error."
        )
    return notes
