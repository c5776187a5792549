"""The results of a report that set its matchers against each other."""

from functools import partial

import xarray as xr

from dperf.comparison.compare import comparison_result
from dperf.comparison.fuse import Fusion
from dperf.comparison.options import ComparisonOptions
from dperf.comparison.subsets import subsets_result
from dperf.errors import DperfError
from dperf.messages import comparison as messages
from dperf.plotting.inputs import NamedResult, Results
from dperf.results import make_result, summary_tables

FUSION = "fusion"  # the kind of input that stands for a table of subsets still to be made


def with_subsets(fused: xr.Dataset, fusion: Fusion) -> Results:
    """Fused scores for `write_report`, in a form that also gets the table of subsets."""
    return [fused, NamedResult(fusion, FUSION)]


def across_matchers(given: list[NamedResult], finished: list[NamedResult]) -> list[NamedResult]:
    """Paired differences or fused subsets, at the points where each matcher's results stand.

    Args:
        given: What the report is of.
        finished: The results of the scores among them.
    """
    matchers = {each.name: each.result for each in given if each.kind == "scores"}
    fusions = [each.result for each in given if each.kind == FUSION]
    if fusions:
        analyse = partial(subsets_result, fusions[0])
    elif len(matchers) > 1:
        analyse = partial(comparison_result, matchers)
    else:
        return []

    kinds = ("verification", "identification", "predict")
    own = [each for each in finished if each.kind in kinds and not each.only_for_plot]
    records: dict[str, list[dict[str, object]]] = {name: [] for name in matchers}
    for each in own:
        rows = [row for table in summary_tables(each.result) for row in table]
        records.get(each.name, []).extend(rows)
    try:
        options = ComparisonOptions.of_answers(records.values(), [each.settings for each in own])
        results = [] if options is None else [analyse(options)]
    except DperfError as error:
        left_out = messages.NO_SUBSETS if fusions else messages.NO_DIFFERENCES
        results = [
            make_result("evaluate", {}, {}, settings={}, notes=[left_out(reason=error.note)])
        ]
    asked_labels = dict(own[0].asked_labels) if own else {}
    # Matchers share no threshold. If only thresholds were asked for, the default targets serve.
    if any("given_threshold" in each.result.dims for each in own):
        asked_labels = {dim: labels for dim, labels in asked_labels.items() if labels}
    if any(each.kind == "verification" and not each.asked for each in own):
        asked_labels["fmr_target"] = []
    return [
        NamedResult(result, result.attrs["analysis"], asked_labels=asked_labels)
        for result in results
    ]
