"""The kinds of analysis that a sweep can run."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import xarray as xr

from dperf._validation import one_or_many
from dperf.errors import DperfError
from dperf.measure.evaluate import evaluate
from dperf.measure.identification import identification
from dperf.measure.verification import verification
from dperf.prediction.predict import predict
from dperf.prediction.registry import Predictor
from dperf.prediction.study import study
from dperf.scores.checks import NotScoresError
from dperf.sequential.simulation import simulate

KINDS: dict[str, Callable[..., Any]] = {
    "evaluate": evaluate,
    "verification": verification,
    "identification": identification,
    "predict": predict,
    "study": study,
    "simulate": simulate,
}


def analyse(kind: str, scores: Any, options: dict[str, Any]) -> dict[str, xr.Dataset]:
    """The result, by its path within the analysis. Only `evaluate` has several."""
    if "predictors" in options:
        options = {**options, "predictors": [*map(_predictor, _listed(options["predictors"]))]}
    result = KINDS[kind](scores, **options)
    if isinstance(result, xr.DataTree):
        return {node.path.strip("/"): node.to_dataset() for node in result.subtree}
    return {"": result}


def check_values(kind: str, options: dict[str, Any], *, for_scores: bool) -> None:
    """Let the analysis check its own options, which it does before it looks at the scores."""
    with suppress(NotScoresError):
        analyse(kind, xr.Dataset() if for_scores else None, options)


def _listed(predictors: Any) -> list[Any]:
    return [predictors] if isinstance(predictors, dict) else one_or_many(predictors)


def _predictor(given: str | dict[str, Any]) -> Predictor:
    if isinstance(given, str):
        return Predictor(given)
    if "name" not in given:
        raise DperfError('A predictor needs a name, as in {name = "binomial", pool = 600}.')
    return Predictor(**given)
