"""Plots of predictions: accuracy against gallery size, and the results of a study."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.messages import plotting as messages
from dperf.plotting import axes, misses, scales
from dperf.plotting.curves import MeasuredCurves
from dperf.plotting.inputs import NamedResult, Results, comma_joined, of_kind
from dperf.plotting.slices import labelled_slices, slices_along, with_dims
from dperf.prediction.published.binomial import POOL_PER_PERSON

# What a segment of a line rests on, as the legend says it.
MEASURED = "measured"
PREDICTED = "predicted"
NOT_VALIDATED = "past the validated range"
DASHES = {MEASURED: "-", PREDICTED: (0, (4, 2)), NOT_VALIDATED: (0, (1, 2))}

TRUTH_STYLE = axes.LineStyle(axes.BLACK, "*", "-")
SPLIT_QUANTILES = (0.025, 0.975)  # a study's bars and bands cover 95% of its random splits


class _LineSegment(NamedTuple):
    """A part of one line of rate against gallery size."""

    name: str
    basis: str  # a key of DASHES
    rates: xr.Dataset
    sizes_in_line: int


def gallery(results: Results, ax: Axes | None = None, *, scale: misses.RateScale = "auto") -> Axes:
    """Plot the identification rate against gallery size, with confidence bands.

    Measured rates are solid, predicted ones dashed, and those past the validated range dotted.

    Args:
        results: Scores, or the result of `identification` or `predict`. A list joins one matcher's
            measurement to its prediction, and a dict holds several matchers by name.
        ax: The axes to draw on. By default, those of a new figure.
        scale: "misses" labels the side with the miss rate, on a log scale, and "rate" keeps it
            linear. "auto" shows misses if a matcher has 98% or more in the tested gallery.

    Returns:
        The axes.

    Example:
        >>> import dperf
        >>> scores = dperf.synthetic(100)
        >>> prediction = dperf.predict(scores, gallery_sizes=[100, 1000], confidence=None)
        >>> dperf.plot.gallery([scores, prediction]).get_legend_handles_labels()[1]
        ['measured', 'predicted']
    """
    given = of_kind(results, "identification", "predict", "scores")
    ranks = _ranks_of(given, "predict") or _ranks_of(given, "identification") or [1]
    curves = of_kind(
        given,
        "identification",
        "predict",
        from_scores=lambda scores: MeasuredCurves(scores).by_gallery_size(ranks),
    )
    as_misses = misses.shows_misses(scale, (each.result for each in curves), ax)
    quantity = "miss rate" if as_misses else "identification rate"
    title = f"Rank-{ranks[0]} {quantity}" if len(ranks) == 1 else quantity.capitalize()
    ax = axes.labelled_axes(ax, "People in the gallery", title)

    segments = [segment for each in curves for segment in _segments(each, ranks)]
    names = dict.fromkeys(segment.name for segment in segments)
    styles = {name: axes.style_for(ax, name) for name in names}
    for segment in segments:
        _draw_segment(ax, segment, styles[segment.name], as_misses=as_misses)

    with_lines = [each for each in segments if not as_misses or misses.has_misses(each.rates).any()]
    for basis, dashes in DASHES.items():
        names_drawn = {segment.name for segment in with_lines if segment.basis == basis}
        if names_drawn:
            # An unnamed line has no entry of its own, so this one takes its colour.
            colour = styles[""].colour if "" in names_drawn else axes.GREY
            axes.add_legend_entry(ax, basis, color=colour, linestyle=dashes)
    scales.count_x_axis(ax, log=True)
    if as_misses:
        misses.miss_y_axis(ax)
        return axes.finish(ax, legend="below")
    scales.rate_y_axis(ax)
    return axes.finish(ax, legend="lower left")


def _ranks_of(results: list[NamedResult], kind: str) -> list[int]:
    ranks: set[int] = set()
    for each in results:
        if each.kind == kind:
            ranks.update(map(int, np.ravel(each.result["max_rank"])))
    return sorted(ranks)


def _segments(named: NamedResult, ranks: list[int]) -> Iterator[_LineSegment]:
    """The segments of a result's lines: there is a line for each predictor and each of `ranks`."""
    result = with_dims(named.result, "gallery_size").sortby("gallery_size")
    is_prediction = named.kind == "predict"
    by_predictor = labelled_slices(result, "predictor") if is_prediction else [("", result)]
    for predictor, by_rank in by_predictor:
        for line in slices_along(by_rank, "max_rank"):
            rank = int(line["max_rank"])
            if rank not in ranks:
                continue
            rank_label = f"rank {rank}" if len(ranks) > 1 else ""
            name = comma_joined(named.name, predictor, rank_label)
            parts = split_at_validated_range(line) if is_prediction else {MEASURED: line}
            for basis, rates in parts.items():
                yield _LineSegment(name, basis, rates, line.sizes["gallery_size"])


def split_at_validated_range(line: xr.Dataset) -> dict[str, xr.Dataset]:
    """The validated sizes and the rest. They share a point, so that the line has no gap."""
    validated = int(line["validated"].sum())
    parts = {}
    if validated:
        parts[PREDICTED] = line.isel(gallery_size=slice(validated))
    if validated < line.sizes["gallery_size"]:
        parts[NOT_VALIDATED] = line.isel(gallery_size=slice(max(validated - 1, 0), None))
    return parts


def _draw_segment(
    ax: Axes, segment: _LineSegment, style: axes.LineStyle, *, as_misses: bool
) -> None:
    options: dict[str, Any] = {"linestyle": DASHES[segment.basis]}
    if segment.basis == MEASURED:
        options["zorder"] = 3  # on top
    else:
        options["markerfacecolor"] = "white"

    is_smooth = segment.sizes_in_line > axes.FEW_POINTS and segment.rates["rate"].count() > 1
    if is_smooth and segment.name:
        # The dashes are taken, so sparse markers tell the lines apart without their colours.
        options["marker"] = style.marker
        options["markevery"] = 0.15
    elif is_smooth:
        options["marker"] = ""

    draw_line = misses.line_with_band if as_misses else axes.line_with_band
    draw_line(ax, segment.rates, "gallery_size", style, **options)
    if segment.name:
        label = axes.escaped(segment.name)
        axes.add_legend_entry(ax, label, color=style.colour, marker=style.marker, markersize=5)


def methods(results: Results, ax: Axes | None = None) -> Axes:
    """Plot each method of a study against the truth: means, with bars over 95% of the splits.

    Args:
        results: A `study` result, or a list or a dict by name of them.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. One study has a row for each method, and several have a row each.

    Example:
        >>> import dperf
        >>> scores = dperf.synthetic(50)
        >>> study = dperf.study(scores, keep=10, iterations=3, predictors=["binomial", "tnorm"])
        >>> [label.get_text() for label in dperf.plot.methods(study).get_yticklabels()]
        ['binomial', 'tnorm']
    """
    studies = of_kind(results, "study")
    ax = axes.labelled_axes(ax, _study_axis_title(studies), "")
    if len(studies) > 1:
        return axes.dot_plot(ax, _series_across_studies(studies))

    study = with_dims(studies[0].result, "predictor")
    _draw_truth(ax, study, "true rate", axes.GREY, vertical=True)
    label = comma_joined(studies[0].name, "predicted")
    predictors = study["predictor"].values.tolist()
    means, error_bars = _means_and_error_bars(_predicted_rates(study))
    return axes.dot_plot(ax, [axes.DotSeries(label, predictors, means, error_bars)])


def _series_across_studies(studies: list[NamedResult]) -> list[axes.DotSeries]:
    """A series for the truth and one for each predictor, with a row for each study."""
    true_rates: dict[str, FloatArray] = {}  # by row
    predicted_rates: dict[str, dict[str, FloatArray]] = {}  # by predictor, and then by row
    for number, each in enumerate(studies, start=1):
        row = each.name
        if not row or row in true_rates:
            row = comma_joined(row, f"study {number}")
        study = with_dims(each.result, "predictor")
        true_rates[row] = study["true"].values
        predictors = study["predictor"].values
        for predictor, rates in zip(predictors, _predicted_rates(study), strict=True):
            predicted_rates.setdefault(str(predictor), {})[row] = rates

    def series(label: str, by_row: dict[str, FloatArray]) -> axes.DotSeries:
        means, error_bars = _means_and_error_bars(list(by_row.values()))
        return axes.DotSeries(label, list(by_row), means, error_bars)

    truth = series("true rate", true_rates)._replace(style=TRUTH_STYLE)
    return [truth, *(series(predictor, by_row) for predictor, by_row in predicted_rates.items())]


def binomial_effect(results: Results, ax: Axes | None = None) -> Axes:
    """Plot the predicted rate against the number of impostor scores pooled, beside the truth.

    Args:
        results: A `study` of predictors that have a `pool`, or a dict of such studies by name.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        DperfError: If no predictor was given a pool size.

    Example:
        >>> import dperf
        >>> pools = [dperf.Predictor("binomial", pool=size) for size in (20, 200)]
        >>> study = dperf.study(dperf.synthetic(50), keep=10, iterations=3, predictors=pools)
        >>> dperf.plot.binomial_effect(study).get_xlabel()
        'Impostor scores pooled'
    """
    studies = [each for each in of_kind(results, "study") if pool_sizes(each.result)]
    if not studies:
        raise DperfError(messages.NO_POOL_SIZES())
    ax = axes.labelled_axes(ax, "Impostor scores pooled", _study_axis_title(studies))
    for each in studies:
        _draw_pools(ax, each)
    axes.add_legend_entry(
        ax, f"advised pool: {POOL_PER_PERSON} times the gallery", linestyle=":", linewidth=1
    )
    scales.count_x_axis(ax, log=True)
    scales.as_percent(ax.yaxis)
    return axes.finish(ax, legend="below")


def _draw_pools(ax: Axes, named: NamedResult) -> None:
    study = with_dims(named.result, "predictor")
    truth_colour = axes.GREY
    for method, index_of_size in pool_sizes(study).items():
        name = comma_joined(named.name, method)
        style = axes.style_for(ax, name)
        sizes = sorted(index_of_size)
        indices = [index_of_size[size] for size in sizes]
        means, error_bars = _means_and_error_bars(_predicted_rates(study)[indices])
        ax.errorbar(
            sizes,
            means,
            error_bars,
            fmt=f"{style.marker}-",
            color=style.colour,
            label=axes.escaped(name),
            markersize=axes.MARKER_SIZE,
            elinewidth=0.9,
            capsize=3,
        )
        if named.name:  # among several studies, the colour says whose truth it is
            truth_colour = style.colour
    _draw_truth(ax, study, comma_joined(named.name, "true rate"), truth_colour, vertical=False)
    advised_pool = POOL_PER_PERSON * study.attrs["gallery_size"]
    ax.axvline(advised_pool, color=axes.GREY, linestyle=":", linewidth=1)


def pool_sizes(study: xr.Dataset) -> dict[str, dict[int, int]]:
    """For each method that was given pools: each pool's size, and its index along `predictor`.

    A study records a predictor's options only in its description, such as "binomial pool=600".
    That is its label too, unless the user gave it another.
    """
    labels = with_dims(study, "predictor")["predictor"].values
    descriptions = study.attrs["predictors"]
    searches_in_half = (study.attrs["searches"] + 1) // 2
    scores_available = study.attrs["keep"] * searches_in_half

    by_method: dict[str, dict[int, int]] = {}
    for index, label in enumerate(labels):
        # After a selection of predictors, the descriptions no longer line up with the labels.
        relabelled = label not in descriptions and len(labels) == len(descriptions)
        description = descriptions[index] if relabelled else label
        match = re.fullmatch(r"(?P<method>\S+) pool=(?P<size>\d+)", description)
        if match:
            size = min(int(match["size"]), scores_available)
            by_method.setdefault(match["method"], {})[size] = index
    return by_method


def _predicted_rates(study: xr.Dataset) -> FloatArray:
    """A row for each predictor, and a column for each random split."""
    return study["predicted"].transpose("predictor", "iteration").values


def _means_and_error_bars(rows: FloatArray | list[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """Each row's mean over the splits, and the lengths of the bars below and above it."""
    means = np.array([row.mean() for row in rows])
    low, high = np.transpose([np.quantile(row, SPLIT_QUANTILES) for row in rows])
    return means, np.array([means - low, high - means]).clip(0)


def _draw_truth(ax: Axes, study: xr.Dataset, label: str, colour: str, *, vertical: bool) -> None:
    """A line at the mean true rate, in a band that covers 95% of the splits."""
    draw_band = ax.axvspan if vertical else ax.axhspan
    draw_line = ax.axvline if vertical else ax.axhline
    low, high = np.quantile(study["true"].values, SPLIT_QUANTILES)
    draw_band(low, high, color=colour, alpha=axes.BAND_OPACITY, linewidth=0)
    mean = float(study["true"].mean())
    draw_line(mean, color=colour, linewidth=1.2, linestyle="--", label=axes.escaped(label))


def _study_axis_title(studies: list[NamedResult]) -> str:
    questions = {(each.settings["max_rank"], each.settings["gallery_size"]) for each in studies}
    if len(questions) > 1:
        return "Identification rate"
    rank, gallery_size = questions.pop()
    return f"Rank-{rank} rate in a gallery of {gallery_size:,}"
