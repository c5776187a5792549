"""Plots for a bid: predicted FNIR and FPIR, groups, de-duplication and the size of a pilot."""

from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from dperf._typing import FloatArray
from dperf._validation import choice
from dperf.errors import DperfError
from dperf.fields import FIELDS, interval_names
from dperf.messages import bids as messages
from dperf.messages import plotting as plot_messages
from dperf.plotting import axes, scales
from dperf.plotting.inputs import NamedResult, Results, comma_joined, of_kind
from dperf.plotting.measured import AXIS_TITLES
from dperf.plotting.prediction import DASHES, NOT_VALIDATED, PREDICTED, split_at_validated_range
from dperf.plotting.slices import NEGLIGIBLE_BESIDE, labelled_slices, with_dims

OpenSetRate = Literal["fpir", "fnir"]
PilotWidth = Literal["fnir_width", "fpir_factor"]

_LEAST_CURVE_FPIR = 1e-5  # the curve is shown down to this, or to the lowest target
_LEAST_EXPECTED_MISSES = 0.01  # in a test of the size that was made
_TOTALS = {
    "false_hits": "false hits",
    "candidates": "wrong candidates",
    "missed_duplicates": "missed duplicates",
}
_WIDTH_TITLES = {
    "fnir_width": "Width of FNIR's interval",
    "fpir_factor": "FPIR's upper bound over its lower one",
}


def fnir_by_size(results: Results, ax: Axes | None = None) -> Axes:
    """Plot FNIR at each target FPIR against gallery size, on log axes, with confidence bands.

    Args:
        results: The result of `predict` with `fpir`, or a dict of them by matcher.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. A line is dotted past the validated range.

    Raises:
        DperfError: If no prediction has a target FPIR.

    Example:
        >>> import dperf
        >>> result = dperf.predict(dperf.synthetic(100), gallery_sizes=[1e3, 1e4], fpir=0.1)
        >>> dperf.plot.fnir_by_size(result).get_yscale()
        'log'
    """
    predictions = _with_field(results, "fnir")
    ax = axes.labelled_axes(ax, "People in the gallery", AXIS_TITLES["fnir"])
    for each in predictions:
        for label, line in _by_predictor(each, "fnir"):
            for target_label, by_size in labelled_slices(line, "fpir_target", always=True):
                by_size = with_dims(by_size, "gallery_size").sortby("gallery_size")
                name = comma_joined(label, target_label)
                style = axes.style_for(ax, name)
                by_size = _with_bounds_marked(ax, by_size, "gallery_size", style)
                for basis, part in split_at_validated_range(by_size).items():
                    _draw_with_band(ax, part, "gallery_size", "fnir", style, DASHES[basis])
                axes.add_legend_entry(
                    ax, axes.escaped(name), color=style.colour, linestyle=DASHES[PREDICTED]
                )
    if not all(each.result["validated"].all() for each in predictions):
        axes.add_legend_entry(ax, NOT_VALIDATED, linestyle=DASHES[NOT_VALIDATED])
    scales.count_x_axis(ax, log=True)
    _log_rate_y_axis(ax)
    return axes.finish(ax, legend="lower right")


def predicted_open_set(results: Results, ax: Axes | None = None) -> Axes:
    """Plot the predicted FNIR against FPIR on log axes, with the intervals at the targets.

    Args:
        results: The result of `predict` with `fpir` or `thresholds`, or a dict of them by matcher.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes, with a curve for each gallery size.

    Raises:
        DperfError: If no prediction has an FPIR.

    Example:
        >>> import dperf
        >>> result = dperf.predict(dperf.synthetic(100), gallery_sizes=[1e3, 1e4], fpir=0.1)
        >>> dperf.plot.predicted_open_set(result).get_legend_handles_labels()[1]
        ['gallery of 1,000', 'gallery of 10,000']
    """
    predictions = _with_field(results, "curve_fpir")
    ax = axes.labelled_axes(ax, AXIS_TITLES["fpir"], AXIS_TITLES["fnir"])
    targets = [np.ravel(each.result.get("fpir_target", 1)).min() for each in predictions]
    left = min(_LEAST_CURVE_FPIR, min(targets) / 3)
    for each in predictions:
        for label, by_size in _by_predictor(each, "curve_fnir"):
            for size_label, curve in labelled_slices(by_size, "gallery_size", always=True):
                _draw_curve(ax, curve, comma_joined(label, size_label), left)
    ax.set_xscale("log")
    ax.set_xlim(left, 1)
    _log_ticks(ax.xaxis, subs=(1,))
    scales.as_percent(ax.xaxis)
    _log_rate_y_axis(ax)
    return axes.finish(ax, legend="lower left")


def has_curve_to_show(prediction: xr.Dataset) -> bool:
    """Whether `predicted_open_set` would draw anything."""
    if "curve_fpir" not in prediction:
        return False
    in_view = prediction["curve_fpir"].values >= _LEAST_CURVE_FPIR
    return "fnir" in prediction or bool(np.isfinite(_visible_curve(prediction)[in_view]).any())


def _visible_curve(prediction: xr.Dataset) -> FloatArray:
    """The curve's FNIR, with NaN where it is far too small for the test to support."""
    fnir = prediction["curve_fnir"].values
    return np.where(fnir * prediction.attrs["searches"] < _LEAST_EXPECTED_MISSES, np.nan, fnir)


def _with_bounds_marked(
    ax: Axes, points: xr.Dataset, x_field: str, style: axes.LineStyle
) -> xr.Dataset:
    """Mark FNIR's upper bound where it is all but 0, and return the other points."""
    if "fnir_high" not in points:
        return points
    (dim,) = points["fnir"].dims
    has_no_miss = (points["fnir"] <= points["fnir_high"] / NEGLIGIBLE_BESIDE).values
    if has_no_miss.any():
        flawless = points.isel({dim: has_no_miss})
        bounds = flawless["fnir_high"].values
        axes.mark_upper_bounds(ax, flawless[x_field].values, bounds, style.colour)
    return points.isel({dim: ~has_no_miss})


def _draw_curve(ax: Axes, result: xr.Dataset, name: str, least_fpir: float) -> None:
    style = axes.style_for(ax, name)
    fpir = result["curve_fpir"].values
    fnir = _visible_curve(result)
    if "fnir" in result:
        points = _with_bounds_marked(ax, with_dims(result, "fpir_target"), "fpir", style)
        ax.errorbar(
            points["fpir"],
            points["fnir"],
            xerr=axes.error_bars(points, "fpir"),
            yerr=axes.error_bars(points, "fnir"),
            fmt=style.marker,
            color=style.colour,
            markersize=axes.MARKER_SIZE,
            elinewidth=0.9,
        )
        fpir = np.append(fpir, points["fpir"])
        fnir = np.append(fnir, points["fnir"])
    order = np.lexsort((fnir, -fpir))
    # One point past the edge keeps the line whole, without stretching the other axis much.
    shown = order[: np.count_nonzero(fpir >= least_fpir) + 1]
    label = axes.escaped(name)
    ax.plot(fpir[shown], fnir[shown], color=style.colour, linestyle=style.dashes, label=label)


def predicted_groups(
    results: Results, ax: Axes | None = None, *, field: OpenSetRate = "fpir"
) -> Axes:
    """Plot each group's predicted FPIR or FNIR at the shared thresholds, in the largest gallery.

    Args:
        results: The result of `predict` with `by`, or a dict of them by matcher.
        ax: The axes to draw on. By default, those of a new figure.
        field: The rate to show.

    Returns:
        The axes, with a row for each group and a dot for each matcher and threshold.

    Raises:
        DperfError: If no prediction is by group.

    Example:
        >>> import dperf
        >>> scores = dperf.synthetic(100).assign_coords(site=("probe", ["north", "south"] * 50))
        >>> ax = dperf.plot.predicted_groups(dperf.predict(scores, gallery_sizes=1e4, by="site"))
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['north', 'south']
    """
    rate = choice(field, "field", get_args(OpenSetRate))
    by_group = [each for each in of_kind(results, "predict") if "group" in each.result.coords]
    if not by_group:
        raise DperfError(plot_messages.NO_GROUP_FIELD(field=rate))
    ax = axes.labelled_axes(ax, AXIS_TITLES[rate], "")
    series = [dots for each in by_group for dots in _group_series(each, f"group_{rate}")]
    axes.dot_plot(ax, series)
    axes.log_scale_if_far_apart(ax, series)
    return ax


def _group_series(named: NamedResult, at_target: str) -> Iterator[axes.DotSeries]:
    at_given = str(FIELDS["predict"][at_target].at_given_threshold)
    for name, dim in ((at_target, "fpir_target"), (at_given, "given_threshold")):
        if name not in named.result:
            continue
        for label, by_size in _by_predictor(named, name):
            by_size = with_dims(by_size, "gallery_size", "group").sortby("gallery_size")
            size_label, largest = list(labelled_slices(by_size, "gallery_size", always=True))[-1]
            for point_label, point in labelled_slices(largest, dim, always=True):
                yield axes.DotSeries(
                    comma_joined(label, size_label, point_label),
                    point["group"].values.tolist(),
                    point[name].values,
                    axes.error_bars(point, name),
                )


def deduplication(results: Results, ax: Axes | None = None) -> Axes:
    """Plot the false hits, wrong candidates and missed duplicates against the threshold.

    Args:
        results: The result of `deduplication`, or a dict of them by name.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes, with a log scale up the side.

    Example:
        >>> import dperf
        >>> result = dperf.deduplication(dperf.synthetic(100), population=1e4, duplicate_rate=0.01)
        >>> dperf.plot.deduplication(result).get_legend_handles_labels()[1]
        ['false hits', 'wrong candidates', 'missed duplicates']
    """
    ax = axes.labelled_axes(ax, "Threshold", "Expected in the whole enrolment")
    for each in of_kind(results, "deduplication"):
        totals = with_dims(each.result, "threshold").sortby("threshold")
        for field, words in _TOTALS.items():
            if totals[field].any():
                name = comma_joined(each.name, words)
                style = axes.style_for(ax, name)
                _draw_with_band(ax, totals, "threshold", field, style, style.dashes, label=name)
    _log_y_axis(ax)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.12g}"))
    return axes.finish(ax, legend="below")


def pilot(results: Results, ax: Axes | None = None, *, field: PilotWidth = "fnir_width") -> Axes:
    """Plot the expected width of the answer against the people enrolled in a pilot.

    Args:
        results: The result of `plan_pilot`, or a dict of them by name.
        ax: The axes to draw on. By default, those of a new figure.
        field: The width to show.

    Returns:
        The axes, with a line for each number of people searching, and a star at the cheapest.

    Example:
        >>> import dperf
        >>> plan = dperf.plan_pilot(dperf.synthetic(100), gallery_size=1e4, probes=400)
        >>> dperf.plot.pilot(plan).get_legend_handles_labels()[1]
        ['100 searching', '400 searching']
    """
    width = choice(field, "field", get_args(PilotWidth))
    ax = axes.labelled_axes(ax, "People enrolled in the pilot", _WIDTH_TITLES[width])
    for each in of_kind(results, "pilot"):
        designs = with_dims(each.result, "design")[
            ["role", "probes", "enrolled", width]
        ].to_dataframe()
        is_cheapest = designs["role"] == "cheapest"
        for probes, line in designs[~is_cheapest].sort_values("enrolled").groupby("probes"):
            name = comma_joined(each.name, f"{probes:,} searching")
            style = axes.style_for(ax, name)
            ax.plot(
                line["enrolled"],
                line[width],
                color=style.colour,
                marker=style.marker,
                markersize=axes.MARKER_SIZE,
                label=axes.escaped(name),
            )
        for _, design in designs[is_cheapest].iterrows():
            name = comma_joined(each.name, f"cheapest: {design['probes']:,} searching")
            star = (design["enrolled"], design[width])
            ax.plot(*star, "*", color=axes.BLACK, markersize=11, label=axes.escaped(name))
    scales.count_x_axis(ax, log=True)
    _log_y_axis(ax)
    if width == "fnir_width":
        scales.as_percent(ax.yaxis)
    else:
        ax.yaxis.set_major_formatter("{x:,g}")
    return axes.finish(ax, legend="below")


def _with_field(results: Results, field: str) -> list[NamedResult]:
    predictions = [each for each in of_kind(results, "predict") if field in each.result]
    if not predictions:
        raise DperfError(messages.NO_PREDICTED_FPIR())
    return predictions


def _by_predictor(named: NamedResult, field: str) -> Iterator[tuple[str, xr.Dataset]]:
    """The predictors that give the field, each after its name for a legend."""
    for label, part in labelled_slices(named.result, "predictor"):
        if part[field].notnull().any():
            yield comma_joined(named.name, label), part


def _draw_with_band(
    ax: Axes,
    result: xr.Dataset,
    dim: str,
    field: str,
    style: axes.LineStyle,
    dashes: object,
    label: str = "",
) -> None:
    """`axes.line_with_band`, for any field."""
    as_rate = dict(zip((field, *interval_names(field)), ("rate", "low", "high"), strict=True))
    present = {name: new_name for name, new_name in as_rate.items() if name in result}
    line = result[list(present)].rename(present)
    axes.line_with_band(ax, line, dim, style, linestyle=dashes, label=axes.escaped(label))


def _log_rate_y_axis(ax: Axes) -> None:
    _log_y_axis(ax)
    if ax.get_yscale() != "log":
        ax.set_ylim(0, 0.01)
        axes.add_legend_entry(ax, "no miss is predicted", linestyle="")
    ax.set_ylim(top=min(ax.get_ylim()[1], 1.05))
    scales.as_percent(ax.yaxis)


def _log_y_axis(ax: Axes) -> None:
    """A log scale that reaches at most two decades below the lines, however low their bands go."""
    values = np.concatenate([[], *(np.asarray(line.get_ydata(), float) for line in ax.lines)])
    positive = values[values > 0]
    if not len(positive):  # a log scale has no place for 0
        return
    ax.set_yscale("log")
    bottom, top = ax.get_ylim()
    bottom = min(max(bottom, positive.min() / 100), top / 3)
    ax.set_ylim(bottom, top)
    if top < 10 * bottom:
        _log_ticks(ax.yaxis, subs=(1, 1.5, 2, 3, 4, 5, 7))
    else:
        _log_ticks(ax.yaxis, subs=(1, 2, 5) if top < 300 * bottom else (1,))


def _log_ticks(axis: Axis, subs: tuple[float, ...]) -> None:
    axis.set_major_locator(LogLocator(subs=subs, numticks=12))
    axis.set_minor_locator(NullLocator())
