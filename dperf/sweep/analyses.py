"""The kinds of analysis that a sweep can run, and how a cell calls one.

To add a kind, add a line to `KINDS`. A config then takes the function's keywords as its keys.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import xarray as xr

from dperf._validation import one_or_many
from dperf.comparison.compare import compare
from dperf.comparison.subsets import compare_subsets
from dperf.errors import DperfError
from dperf.measure.evaluate import evaluate
from dperf.measure.identification import identification
from dperf.measure.verification import verification
from dperf.messages import sweep as messages
from dperf.prediction.deduplication import deduplication
from dperf.prediction.pilot import plan_pilot
from dperf.prediction.predict import predict
from dperf.prediction.registry import Predictor
from dperf.prediction.study import study
from dperf.scores.checks import NotScoresError
from dperf.sequential import simulate

# A cell's result, by the path of each part within it. The path of the result itself is "", and
# only `evaluate` has parts below that.
ResultParts = dict[str, xr.Dataset]


@dataclass(frozen=True)
class AnalysisKind:
    """What a config's `kind` names.

    Attributes:
        function: Takes a source's data and then keywords, and returns a Dataset or a DataTree. It
            must check its keywords first, and then raise `NotScoresError` if the data are not
            scores. That is how a config is checked before any work starts.
        needs_scores: Whether it refuses a source that is a log or a model.
        takes_several: Whether it takes all its sources at once, as a dict by name.
    """

    function: Callable[..., xr.Dataset | xr.DataTree]
    needs_scores: bool = True
    takes_several: bool = False


KINDS = {
    "evaluate": AnalysisKind(evaluate),
    "verification": AnalysisKind(verification),
    "identification": AnalysisKind(identification),
    "predict": AnalysisKind(predict),
    "deduplication": AnalysisKind(deduplication),
    "pilot": AnalysisKind(plan_pilot),
    "study": AnalysisKind(study),
    "compare": AnalysisKind(compare, takes_several=True),
    "subsets": AnalysisKind(compare_subsets, takes_several=True),
    "simulate": AnalysisKind(simulate, needs_scores=False),
}

# These options label a dimension of the result, so one cell takes the whole list.
WHOLE_LIST_OPTIONS = {
    "enrolments",
    "fmr",
    "fpir",
    "gallery_sizes",
    "max_fnir",
    "min_rate",
    "predictors",
    "prior",
    "probes",
    "ranks",
    "thresholds",
}


def analyse(kind: str, data: object, options: dict[str, Any]) -> ResultParts:
    """Run one analysis on a source's data, with the options as the config gives them."""
    if "predictors" in options:
        options = options | {"predictors": _predictors(options["predictors"])}
    result = KINDS[kind].function(data, **options)
    if isinstance(result, xr.DataTree):
        return {node.path.strip("/"): node.to_dataset() for node in result.subtree}
    return {"": result}


def check_options(kind: str, options: dict[str, Any], *, for_scores: bool) -> None:
    """Let the analysis check its own options, by calling it on data that it will then refuse.

    Args:
        kind: A key of `KINDS`.
        options: The keywords of its function.
        for_scores: Whether the real data will be scores, which need more options than a log does.
    """
    placeholder = xr.Dataset() if for_scores else None
    with suppress(NotScoresError):
        analyse(kind, placeholder, options)


def _predictors(given: Any) -> list[Predictor]:
    """A config gives one predictor or a list. Each is a name, or a table of a name and options."""
    listed = [given] if isinstance(given, dict) else one_or_many(given)
    predictors = []
    for entry in listed:
        if isinstance(entry, str):
            predictors.append(Predictor(entry))
        elif "name" in entry:
            predictors.append(Predictor(**entry))
        else:
            raise DperfError(messages.UNNAMED_PREDICTOR())
    return predictors
