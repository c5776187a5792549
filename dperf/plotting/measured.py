"""Plots of measured rates: DET, FNIR against FPIR, CMC, groups and score distributions."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from dperf._typing import BoolArray, FloatArray
from dperf._validation import choice
from dperf.errors import DperfError
from dperf.fields import FIELDS, interval_names
from dperf.formatting import percent
from dperf.measure.evaluate import DEFAULT_FPIR
from dperf.measure.identification import identification
from dperf.measure.thresholds import given_thresholds
from dperf.measure.verification import verification
from dperf.messages import plotting as messages
from dperf.plotting import axes, misses, scales, thinning
from dperf.plotting.curves import MeasuredCurves
from dperf.plotting.inputs import NamedResult, Results, comma_joined, of_kind
from dperf.plotting.slices import labelled_slices, with_dims
from dperf.scan.verification.histogram import histogram

GroupField = Literal["fmr", "fnmr", "fpir", "fnir", "eer", "rate"]

AXIS_TITLES = {
    "fmr": "False match rate (FMR)",
    "fnmr": "False non-match rate (FNMR)",
    "fpir": "False positive identification rate (FPIR)",
    "fnir": "False negative identification rate (FNIR)",
    "eer": "Equal error rate (EER)",
    "rate": "Identification rate",
}
_THRESHOLD_DIMS = ("fmr_target", "fpir_target", "given_threshold")
# The kind of result that holds each field by group.
KIND_BY_GROUP = {
    "fmr": "verification_by_group",
    "fnmr": "verification_by_group",
    "fpir": "identification_by_group",
    "fnir": "identification_by_group",
    "eer": "verification_by_group",
    "rate": "identification_by_group",
}


def det(results: Results, ax: Axes | None = None) -> Axes:
    """Plot FNMR against FMR on normal-deviate axes, with the intervals at the FMR targets.

    Args:
        results: Scores or a `verification` result, or a dict of them by matcher.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> import dperf
        >>> matchers = {"A": dperf.synthetic(50), "B": dperf.synthetic(50, separation=2)}
        >>> dperf.plot.det(matchers).get_xlabel()
        'False match rate (FMR)'
    """
    verifications = of_kind(results, "verification", from_scores=verification)
    return _tradeoff(verifications, ax, x_field="fmr", y_field="fnmr", target_dim="fmr_target")


def open_set(results: Results, ax: Axes | None = None) -> Axes:
    """Plot FNIR against FPIR on normal-deviate axes, with the intervals at the FPIR targets.

    Args:
        results: Scores or the result of `identification` with `fpir`, or a dict of them by matcher.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Raises:
        DperfError: If no result has an FPIR.

    Example:
        >>> import dperf
        >>> result = dperf.identification(dperf.synthetic(50), fpir=0.1)
        >>> dperf.plot.open_set(result).get_xlabel()
        'False positive identification rate (FPIR)'
    """
    identifications = of_kind(
        results,
        "identification",
        from_scores=lambda scores: identification(scores, fpir=DEFAULT_FPIR),
    )
    with_curve = [each for each in identifications if "curve_fpir" in each.result]
    if not with_curve:
        raise DperfError(messages.NO_FPIR())
    return _tradeoff(with_curve, ax, x_field="fpir", y_field="fnir", target_dim="fpir_target")


def _tradeoff(
    results: list[NamedResult], ax: Axes | None, *, x_field: str, y_field: str, target_dim: str
) -> Axes:
    """Each result's curve of one error rate against another, and its points at the targets."""
    ax = axes.labelled_axes(ax, AXIS_TITLES[x_field], AXIS_TITLES[y_field])
    for each in results:
        style = axes.style_for(ax, each.name)
        x, y = _thinned_curve(each.result, x_field, y_field)
        label = axes.escaped(comma_joined(each.name, _why_no_curve(x, y)))
        ax.plot(x, y, color=style.colour, linestyle=style.dashes, label=label)

        # The axes are fitted to the useful part of the curve, and to every error bar.
        useful = (x > 0) & (x <= 0.5) & (y > 0) & (y < 1)
        x_in_view = [x[useful]]
        y_in_view = [y[useful]]
        if "resolved" in each.result:
            points = with_dims(each.result, target_dim)
            neither_is_zero = (points[x_field] * points[y_field]).values > 0
            x_bounds, y_bounds = _bounds_of_zeros(points, ~neither_is_zero, x_field, y_field)
            if len(x_bounds):
                axes.mark_upper_bounds(ax, x_bounds, y_bounds, style.colour)
                x_in_view.append(x_bounds)
                y_in_view.append(y_bounds)
            points = points.isel({target_dim: neither_is_zero})
            ax.errorbar(
                points[x_field],
                points[y_field],
                xerr=axes.error_bars(points, x_field),
                yerr=axes.error_bars(points, y_field),
                fmt=style.marker,
                color=style.colour,
                markersize=axes.MARKER_SIZE,
                elinewidth=0.9,
            )
            x_in_view += _values_and_bounds(points, x_field)
            y_in_view += _values_and_bounds(points, y_field)

        left, right = _limits_around(np.concatenate(x_in_view))
        scales.deviate_axis(ax, "x", min(left, 0.05), max(right, 0.5))
        scales.deviate_axis(ax, "y", *_limits_around(np.concatenate(y_in_view)))
    return axes.finish(ax, legend="upper right")


def _bounds_of_zeros(
    points: xr.Dataset, has_a_zero: BoolArray, x_field: str, y_field: str
) -> tuple[FloatArray, FloatArray]:
    """Where to mark the targets at which nothing was missed: at the miss rate's upper bound."""
    bounds = [name for name in interval_names(y_field) if name in points]
    if not bounds:
        return np.empty(0), np.empty(0)
    x = points[x_field].values
    y_high = points[bounds[1]].values
    can_be_drawn = has_a_zero & (x > 0) & (y_high < 1)
    return x[can_be_drawn], y_high[can_be_drawn]


def _thinned_curve(result: xr.Dataset, x_field: str, y_field: str) -> tuple[FloatArray, FloatArray]:
    x = result[f"curve_{x_field}"].values
    y = result[f"curve_{y_field}"].values
    kept = thinning.thin_curve(x, y)
    return x[kept], y[kept]


def _values_and_bounds(points: xr.Dataset, field: str) -> list[FloatArray]:
    return [points[name].values for name in (field, *interval_names(field)) if name in points]


def _why_no_curve(x: FloatArray, y: FloatArray) -> str:
    """Words for the legend if no point can be drawn, as 0 and 1 have no normal deviate."""
    if ((x > 0) & (y > 0) & (y < 1)).any():
        return ""
    if (y == 1).all():
        return "no curve: every mate is missed"
    return "no curve: one error rate is always zero"


def _limits_around(rates: FloatArray) -> tuple[float, float]:
    """Limits of a normal-deviate axis that show these rates, with a margin."""
    drawable = rates[(rates > 0) & (rates < 1)]
    if not len(drawable):
        drawable = np.array([0.001, 0.5])
    lowest = float(drawable.min())
    highest = float(drawable.max())
    if highest < 10 * lowest:  # room for a few ticks
        lowest /= 3
        highest = max(highest, min(3 * highest, 0.5))
    return 0.7 * lowest, highest + 0.25 * min(highest, 1 - highest)


def cmc(results: Results, ax: Axes | None = None, *, scale: misses.RateScale = "auto") -> Axes:
    """Plot the cumulative match characteristic: the identification rate against rank.

    Args:
        results: Scores or an `identification` result, or a dict of them by matcher. Scores are
            measured up to rank 100.
        ax: The axes to draw on. By default, those of a new figure.
        scale: "misses" labels the side with the miss rate, on a log scale, and "rate" keeps it
            linear. "auto" shows misses if a matcher has 98% or more at its best rank.

    Returns:
        The axes, with a line and its confidence band for each matcher and gallery size.

    Example:
        >>> import dperf
        >>> dperf.plot.cmc(dperf.synthetic(50)).get_xlabel()
        'Rank'
    """
    identifications = of_kind(
        results, "identification", from_scores=lambda scores: MeasuredCurves(scores).by_rank()
    )
    as_misses = misses.shows_misses(scale, (each.result for each in identifications), ax)
    title = "Right person not within the rank" if as_misses else AXIS_TITLES["rate"]
    ax = axes.labelled_axes(ax, "Rank", title)
    draw_line = misses.line_with_band if as_misses else axes.line_with_band
    for each in identifications:
        by_rank = with_dims(each.result, "max_rank").sortby("max_rank")
        for size_label, rates in labelled_slices(by_rank, "gallery_size"):
            name = comma_joined(each.name, size_label)
            style = axes.style_for(ax, name)
            draw_line(
                ax, rates, "max_rank", style, linestyle=style.dashes, label=axes.escaped(name)
            )
    last_rank = ax.dataLim.x1
    scales.count_x_axis(ax, log=last_rank > 20)
    if last_rank <= 10:  # rank 1 matters most, and round ticks would skip it
        ax.set_xticks(range(1, int(last_rank) + 1))
    if as_misses:
        misses.miss_y_axis(ax)
        return axes.finish(ax, legend="best")
    scales.rate_y_axis(ax)
    return axes.finish(ax, legend="lower right")


def groups(results: Results, ax: Axes | None = None, *, field: GroupField = "fnmr") -> Axes:
    """Plot one rate of each group, with its interval.

    Args:
        results: The result of `evaluate` with `by`, or a dict of them by matcher.
        ax: The axes to draw on. By default, those of a new figure.
        field: The rate to show. "rate" is the identification rate.

    Returns:
        The axes, with a row for each group and a dot for each matcher and operating point.

    Raises:
        DperfError: If no result has this field by group.

    Example:
        >>> import dperf
        >>> scores = dperf.synthetic(50).assign_coords(site=("probe", ["north", "south"] * 25))
        >>> ax = dperf.plot.groups(dperf.evaluate(scores, by="site"), field="eer")
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['north', 'south']
    """
    name = choice(field, "field", KIND_BY_GROUP)
    by_group = [each for each in of_kind(results, KIND_BY_GROUP[name]) if has_field(each, name)]
    if not by_group:
        raise DperfError(messages.NO_GROUP_FIELD(field=name))
    ax = axes.labelled_axes(ax, AXIS_TITLES[name], "")
    series = [dots for each in by_group for dots in _group_series(each, name)]
    axes.dot_plot(ax, series)
    if name != "rate":
        axes.log_scale_if_far_apart(ax, series)
    return ax


def _at_given(named: NamedResult, field: str) -> str:
    """The name of the field at a threshold that was given, if it has one."""
    return FIELDS[named.kind][field].at_given_threshold or ""


def has_field(named: NamedResult, field: str) -> bool:
    """Whether a result has this rate, at a target or at a threshold that was given."""
    return field in named.result or _at_given(named, field) in named.result


def _group_series(named: NamedResult, field: str) -> Iterator[axes.DotSeries]:
    """The groups' rates at each operating point: each target, threshold, rank and gallery size."""
    result = with_dims(named.result, "group")
    rows = result["group"].values.tolist()
    for name in (field, _at_given(named, field)):
        if name not in result:
            continue
        points = [(named.name, result)]
        for dim in (*_THRESHOLD_DIMS, "max_rank", "gallery_size"):
            if dim in result[name].dims:
                always = dim in _THRESHOLD_DIMS
                points = [
                    (comma_joined(label, slice_label), part)
                    for label, point in points
                    for slice_label, part in labelled_slices(point, dim, always=always)
                ]
        for label, point in points:
            yield axes.DotSeries(label, rows, point[name].values, axes.error_bars(point, name))


def distributions(
    results: Results, ax: Axes | None = None, *, thresholds: float | Iterable[float] | None = None
) -> Axes:
    """Plot histograms of genuine and impostor scores.

    A `verification` result holds only the cumulative distributions, so for it those are drawn:
    FMR and FNMR against the threshold.

    Args:
        results: Scores or a `verification` result, or a dict of them by matcher.
        ax: The axes to draw on. By default, those of a new figure.
        thresholds: Scores to mark with a vertical line.

    Returns:
        The axes, with a log scale up the side.

    Example:
        >>> import dperf
        >>> ax = dperf.plot.distributions(dperf.synthetic(50), thresholds=2.5)
        >>> ax.get_legend_handles_labels()[1]
        ['genuine', 'impostor', 'threshold']
    """
    marked_thresholds = given_thresholds(thresholds)
    suitable = of_kind(results, "histogram", "verification", from_scores=histogram)
    histograms = [each for each in suitable if each.kind == "histogram"]
    if histograms:
        ax = axes.labelled_axes(ax, "Score", "Share of the scores in each bin")
        ax.set_yscale("log")
        for each in histograms:
            _draw_histograms(ax, each, fill_opacity=0.12 if len(histograms) == 1 else 0)
    else:
        ax = axes.labelled_axes(ax, "Threshold", "Error rate")
        ax.set_yscale("log")
        for each in suitable:
            _draw_error_rates(ax, each)

    for threshold in marked_thresholds:
        ax.axvline(threshold, color=axes.GREY, linewidth=1, linestyle=":")
        axes.add_legend_entry(ax, "threshold", linewidth=1, linestyle=":")

    scales.as_percent(ax.yaxis)
    ax.minorticks_off()
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom=min(bottom, top / 10))  # at least one decade
    if top < 100 * bottom:  # powers of ten alone would leave a single tick
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    return axes.finish(ax, legend="below")


def _draw_histograms(ax: Axes, named: NamedResult, *, fill_opacity: float) -> None:
    binned = named.result
    for kind, counts, dashes in (
        ("genuine", binned.genuine, axes.DASHES[0]),
        ("impostor", binned.impostor, axes.DASHES[1]),
    ):
        # Both classes of a named matcher get one colour. Those of a lone matcher get two.
        colour = axes.style_for(ax, named.name).colour
        shares = counts / counts.sum()
        label = comma_joined(named.name, kind)
        share_outside = shares[0] + shares[-1]
        if share_outside:
            label += f" ({percent(share_outside)} out of view)"
        x = np.repeat(binned.edges, 2)
        y = np.r_[0, np.repeat(shares[1:-1], 2), 0]
        ax.plot(x, y, color=colour, linestyle=dashes, linewidth=1.3, label=axes.escaped(label))
        ax.fill_between(x, y, color=colour, alpha=fill_opacity, linewidth=0)


def _draw_error_rates(ax: Axes, named: NamedResult) -> None:
    thresholds = named.result["curve_threshold"].values
    fmr = named.result["curve_fmr"].values
    fnmr = named.result["curve_fnmr"].values
    kept = thinning.thin_curve(fmr, fnmr)
    for kind, rates, dashes in (("FNMR", fnmr, axes.DASHES[0]), ("FMR", fmr, axes.DASHES[1])):
        positive = kept[rates[kept] > 0]
        ax.plot(
            thresholds[positive],
            rates[positive],
            color=axes.style_for(ax, named.name).colour,
            linestyle=dashes,
            label=axes.escaped(comma_joined(named.name, kind)),
        )
