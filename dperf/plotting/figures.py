"""Chooses the plots that suit some results, with their titles and captions.

`--plot` and the report both draw what `panels` returns. `PANEL_MAKERS`, at the end, lists the
plots of every kind of result.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from matplotlib.axes import Axes

from dperf.formatting import exact_percent
from dperf.messages import Note
from dperf.messages import plotting as messages
from dperf.plotting import (
    axes,
    bids,
    certification,
    comparison,
    decisions,
    measured,
    misses,
    prediction,
    sequential,
    sizing,
)
from dperf.plotting.inputs import (
    CERTIFICATION,
    CERTIFICATION_SIZE,
    DECISION,
    PLAN,
    SIMULATION,
    NamedResult,
    comma_joined,
    grouped,
)
from dperf.plotting.slices import headline_point

MAX_PANELS = 24


@dataclass(frozen=True)
class Panel:
    """One plot, ready to be drawn. A panel without results is dropped."""

    title: str
    caption: str  # {level} stands for the confidence level of the results' intervals
    draw: Callable[[list[NamedResult], Axes], Axes]
    results: list[NamedResult]
    colour_for_each_name: bool = True  # if so, it is split where the colours run out


@dataclass(frozen=True)
class PanelInputs:
    """The results that may share a plot: those of one analysis of a sweep, or else all."""

    results: list[NamedResult]
    of_all_sections: list[NamedResult]

    def of_kind(self, kind: str, *, for_plot: str = "") -> list[NamedResult]:
        """Those that were computed for this plot if there are any, or else the ordinary ones."""
        by_purpose = grouped(
            (each for each in self.results if each.kind == kind), lambda each: each.only_for_plot
        )
        return by_purpose.get(for_plot) or by_purpose.get("", [])


def panels(results: list[NamedResult]) -> tuple[list[Panel], list[Note]]:
    """The first `MAX_PANELS` plots that suit the results, and a note if there are more."""
    suitable: list[Panel] = []
    for section, members in grouped(results, lambda each: each.section).items():
        inputs = PanelInputs(members, results)
        for make_panels in PANEL_MAKERS:
            for panel in make_panels(inputs):
                suitable += _finished(panel, section)
    if len(suitable) <= MAX_PANELS:
        return suitable, []
    note = messages.TOO_MANY_FIGURES(drawn=MAX_PANELS, total=len(suitable))
    return suitable[:MAX_PANELS], [note]


def _finished(panel: Panel, section: str) -> Iterator[Panel]:
    """The panel with its full title and caption, or several if it has more names than colours."""
    if not panel.results:
        return
    title = f"{panel.title} ({section})" if section else panel.title
    by_name = list(grouped(panel.results, lambda each: each.name).values())
    names_in_a_panel = len(axes.COLOURS) if panel.colour_for_each_name else len(by_name)
    for first in range(0, len(by_name), names_in_a_panel):
        results = [each for named in by_name[first : first + names_in_a_panel] for each in named]
        caption = panel.caption.format(level=_confidence_levels(results))
        yield replace(panel, title=title, caption=caption, results=results)


def _confidence_levels(results: list[NamedResult]) -> str:
    """The words before "intervals" in a caption: "95%", "90% or 95%", or just "the"."""
    levels = {
        (each.settings["confidence"], each.settings.get("sides") == 1)
        for each in results
        if each.kind != "histogram" and each.settings.get("confidence")
    }
    percentages = [
        f"one-sided {exact_percent(level)}" if is_one_sided else exact_percent(level)
        for level, is_one_sided in sorted(levels)
    ]
    return " or ".join(percentages) or "the"


def _asked_parts(results: list[NamedResult]) -> list[NamedResult]:
    """Those that were asked for, without the ranks and targets that were not."""
    return [replace(each, result=each.asked_part) for each in results if each.asked]


def _with_several(results: list[NamedResult], dim: str) -> list[NamedResult]:
    """Those that make a line along `dim`."""
    return [each for each in results if each.result.sizes.get(dim, 1) > 1]


def _gallery_panels(inputs: PanelInputs) -> Iterator[Panel]:
    measurements = inputs.of_kind("identification", for_plot="gallery")
    predictions = inputs.of_kind("predict", for_plot="gallery")
    if predictions:
        measurements = measurements or _measurements_behind(predictions, inputs.of_all_sections)
        lines = "Solid lines are measured and dashed ones predicted."
    else:
        measurements = _with_several(measurements, "gallery_size")
        lines = "Solid lines are measured."
    results = [*measurements, *predictions]
    scale, verb = _scale_and_verb(results)
    yield Panel(
        "Accuracy against gallery size",
        f"How often a search {verb} the right person as more people are enrolled. {lines} "
        "Bands and bars are {level} intervals.",
        partial(prediction.gallery, scale=scale),
        results,
    )


def _predicted_open_set_panels(inputs: PanelInputs) -> Iterator[Panel]:
    by_size = _with_several(inputs.of_kind("predict", for_plot="gallery"), "gallery_size")
    yield Panel(
        "FNIR against gallery size",
        "Missed searches for enrolled people, with the threshold set anew at each size to keep the "
        "FPIR. Bands are {level} intervals.",
        bids.fnir_by_size,
        [each for each in by_size if "fnir" in each.result],
    )
    predictions = inputs.of_kind("predict")
    yield Panel(
        "Predicted open-set identification",
        "As the threshold changes, missed searches for enrolled people (FNIR) trade against "
        "candidates returned for strangers (FPIR). Bars are {level} intervals.",
        bids.predicted_open_set,
        [each for each in predictions if bids.has_curve_to_show(each.result)],
    )
    by_group = [each for each in predictions if "group" in each.result.coords]
    rates: tuple[bids.OpenSetRate, ...] = ("fpir", "fnir")
    for rate in rates if by_group else ():
        yield Panel(
            f"Predicted {rate.upper()} by {by_group[0].settings['by']}",
            "All groups share the gallery and the thresholds. Bars are {level} intervals.",
            partial(bids.predicted_groups, field=rate),
            by_group,
        )


def _bid_panels(inputs: PanelInputs) -> Iterator[Panel]:
    # Matchers' thresholds are in different units, so each has a panel to itself.
    for each in inputs.of_kind("deduplication", for_plot="deduplication"):
        shows = "A stricter threshold leaves fewer false hits to review, and misses more duplicates"
        if each.result["threshold"].size == 1:
            shows = "The expected totals at one threshold"
        yield Panel(
            comma_joined("De-duplication", each.name),
            shows + ". Bands and bars are {level} intervals.",
            bids.deduplication,
            [replace(each, labels={})],
        )
    widths: dict[bids.PilotWidth, str] = {"fnir_width": "FNIR", "fpir_factor": "FPIR"}
    for each in inputs.of_kind("pilot"):
        for field, rate in widths.items():
            yield Panel(
                comma_joined(f"Precision of {rate} by size of pilot", each.name),
                "The expected width of {level} intervals. Lower is more precise.",
                partial(bids.pilot, field=field),
                [replace(each, labels={})],
            )


def _scale_and_verb(results: list[NamedResult]) -> tuple[misses.RateScale, str]:
    """The scale for these identification rates, and what a search does by that scale."""
    if any(misses.is_strong(each.result) for each in results):
        return "misses", "misses"
    return "rate", "finds"


def _measurements_behind(
    predictions: list[NamedResult], sweep: list[NamedResult]
) -> list[NamedResult]:
    """For each prediction, the sweep's first measurement of its matcher, under the same name."""
    measurements = (each for each in sweep if each.kind == "identification")
    by_matcher = grouped(measurements, lambda each: each.labels.get("scores"))
    by_name = {}
    for each in predictions:
        matcher = each.labels.get("scores")
        if matcher in by_matcher:
            by_name[each.name] = replace(by_matcher[matcher][0], labels=each.labels)
    return list(by_name.values())


def _identification_panels(inputs: PanelInputs) -> Iterator[Panel]:
    by_rank = _with_several(inputs.of_kind("identification", for_plot="cmc"), "max_rank")
    scale, verb = _scale_and_verb(by_rank)
    yield Panel(
        "Cumulative match characteristic",
        f"How often a search {verb} the right person among its first few candidates. "
        "Bands are {level} intervals.",
        partial(measured.cmc, scale=scale),
        by_rank,
    )
    yield Panel(
        "Open-set identification",
        "As the threshold changes, missed searches for enrolled people (FNIR) trade against "
        "candidates returned for strangers (FPIR). Lower is better. Bars are {level} intervals.",
        measured.open_set,
        [each for each in inputs.of_kind("identification") if "curve_fpir" in each.result],
    )


def _verification_panels(inputs: PanelInputs) -> Iterator[Panel]:
    verifications = inputs.of_kind("verification")
    yield Panel(
        "Detection error trade-off",
        "As the threshold changes, rejected genuine comparisons (FNMR) trade against accepted "
        "impostor comparisons (FMR). Lower is better. Bars are {level} intervals.",
        measured.det,
        verifications,
    )
    # Matchers' scores are in different units, so each has a panel to itself.
    for histogram in inputs.of_kind("histogram", for_plot="distributions"):
        yield _distributions_panel(histogram, verifications)


def _distributions_panel(histogram: NamedResult, verifications: list[NamedResult]) -> Panel:
    caption = "Scores of the same person (genuine) and of different people (impostor)."
    thresholds = []
    for result in (each.result for each in verifications if each.name == histogram.name):
        point = headline_point(result, "fmr_target")
        if "given_threshold" in result.dims:
            thresholds = result["given_threshold"].values.tolist()
            caption += " A dotted line marks each threshold that was given."
        elif point is not None:
            thresholds = [float(point["threshold"])]
            caption += f" The threshold is that for an FMR of {exact_percent(point['fmr_target'])}."
    return Panel(
        comma_joined("Score distributions", histogram.name),
        caption,
        partial(measured.distributions, thresholds=thresholds or None),
        [replace(histogram, labels={})],  # the title has its name
    )


def _group_panels(inputs: PanelInputs) -> Iterator[Panel]:
    fields: tuple[measured.GroupField, ...] = ("fnir", "fpir", "rate", "fnmr", "fmr")
    for field in fields:
        by_group = _asked_parts(inputs.of_kind(measured.KIND_BY_GROUP[field]))
        results = [each for each in by_group if measured.has_field(each, field)]
        if results:
            rate = measured.AXIS_TITLES[field] if field == "rate" else field.upper()
            yield Panel(
                f"{rate} by {results[0].settings['by']}",
                "As measured. All groups share the gallery and the thresholds. Bars are {level} "
                "intervals.",
                partial(measured.groups, field=field),
                results,
            )


def _log_panels(inputs: PanelInputs) -> Iterator[Panel]:
    results = [each for kind in decisions.LOG_KINDS for each in inputs.of_kind(kind)]
    # Each group takes a colour. If there are too many, the tables serve.
    results = [each for each in results if each.result.sizes.get("group", 0) < len(axes.COLOURS)]
    yield Panel(
        "Error rates",
        "A mark is the rate seen. Bars are {level} intervals.",
        decisions.error_rates,
        results,
    )


def _comparison_panels(inputs: PanelInputs) -> Iterator[Panel]:
    comparisons = _asked_parts(inputs.of_kind("compare"))
    subsets = _asked_parts(inputs.of_kind("subsets"))
    for field, name in comparison.RATE_NAMES.items():
        yield Panel(
            f"{name}: paired differences",
            "Bars are {level} intervals, from the same people. Where a bar crosses the line, the "
            "difference may be chance.",
            partial(comparison.differences, field=field),
            [each for each in comparisons if f"{field}_difference" in each.result],
        )
        yield Panel(
            f"{name} of each fused subset",
            "All subsets are judged on the same people. Bars are {level} intervals.",
            partial(comparison.subsets, field=field),
            [each for each in subsets if field in each.result],
        )


def _study_panels(inputs: PanelInputs) -> Iterator[Panel]:
    def varies_the_pool(study: NamedResult) -> bool:
        return any(len(sizes) > 1 for sizes in prediction.pool_sizes(study.result).values())

    studies = inputs.of_kind("study")
    splits = (
        "Points are means over random splits of the searches, and bars cover 95% of the splits."
    )
    yield Panel(
        "The binomial approximation against its pool",
        f"A small pool of impostor scores overestimates the rate. {splits}",
        prediction.binomial_effect,
        [each for each in studies if varies_the_pool(each)],
    )
    yield Panel(
        "Prediction methods against the truth",
        f"Each method predicts a gallery that was in fact tested, from a part of it. {splits}",
        prediction.methods,
        [each for each in studies if not varies_the_pool(each)],
    )


def _sequential_panels(inputs: PanelInputs) -> Iterator[Panel]:
    simulations = inputs.of_kind(SIMULATION)
    plans = inputs.of_kind(PLAN)
    yield Panel(
        "The evidence at each look",
        "The test ends when the evidence first reaches a boundary.",
        sequential.trace,
        inputs.of_kind(DECISION),
    )
    yield Panel(
        "Stopping times",
        "How soon simulated tests reach a verdict, beside the size n* of a fixed test.",
        sequential.stopping_times,
        simulations,
    )
    lines = sequential.simulated_pass_rates(simulations).values()
    simulations_make_a_line = any(len(points) > 1 for points in lines)
    yield Panel(
        "The chance of a pass",
        "How often a device passes, by its true error rate. The crosses are the stated risks.",
        sequential.pass_chance,
        plans + simulations if simulations_make_a_line else plans,
        colour_for_each_name=False,  # the simulations of one test share a line
    )
    yield Panel(
        "People needed",
        "The size of each sequential test by the device's true error rate, beside a fixed test.",
        sequential.planned_sizes,
        plans,
    )


def _certification_panels(inputs: PanelInputs) -> Iterator[Panel]:
    yield Panel(
        "Each bound against its limit",
        "A mark is the rate seen, and its bar ends at the upper bound, which must not pass the "
        "dashed line. Limits are in brackets.",
        certification.requirements,
        inputs.of_kind(CERTIFICATION),
        colour_for_each_name=False,
    )
    yield Panel(
        "People needed for the whole plan",
        "A mark is the median of tests that stop early, and its bar reaches 97.5% of them. The "
        "dashed line is a fixed test that an acceptable device passes.",
        sizing.crew_sizes,
        inputs.of_kind(CERTIFICATION_SIZE),
    )


# In the order in which the figures appear. A new kind of result adds its function here.
PANEL_MAKERS: tuple[Callable[[PanelInputs], Iterator[Panel]], ...] = (
    _certification_panels,
    _gallery_panels,
    _predicted_open_set_panels,
    _bid_panels,
    _identification_panels,
    _verification_panels,
    _comparison_panels,
    _group_panels,
    _log_panels,
    _study_panels,
    _sequential_panels,
)
