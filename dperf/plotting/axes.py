"""The look that all plots share: axes, colours, legends, bands and rows of dots.

A plot starts with `labelled_axes` and ends with `finish`.
"""

import math
import textwrap
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator
from matplotlib.typing import LineStyleType

from dperf._typing import FloatArray
from dperf.fields import interval_names
from dperf.formatting import printable
from dperf.plotting.scales import as_percent, log_ticks

LegendPlace = Literal["below", "best", "lower left", "lower right", "upper right"]

# Sizes, in inches.
WIDTH = 5.6
HEIGHT = 3.8
MAX_HEIGHT = 100.0
TEXT_LINE_HEIGHT = 0.19
DOT_HEIGHT = 0.11
DOT_PLOT_MARGINS = 1.1
MIN_DOT_PLOT_HEIGHT = 2.8

# The `gid` of a figure that dperf made, and so may resize. A user's own figure is never resized.
RESIZABLE = "dperf"

# Six of Okabe and Ito's colours, and two of Tol's. Markers or dashes repeat what colours say.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#332288")
MARKERS = "os^DvPX<>"
DASHES: tuple[LineStyleType, ...] = (
    "-",
    (0, (5, 1.5)),
    (0, (1, 1)),
    (0, (5, 1.5, 1, 1.5)),
    (0, (2, 2)),
)
GREY = "#666666"  # for grids and reference lines
BLACK = "#222222"
MARKER_SIZE = 4.5
BAND_OPACITY = 0.14
FEW_POINTS = 4  # a line through so few is only a guide to the eye, so they get markers

# A larger legend would hide the curves, and goes below the axes.
MAX_INSIDE_LINES = 7
MAX_INSIDE_CHARACTERS = 28
LEGEND_CHARACTERS = 78  # across the plot
LEGEND_SYMBOL_CHARACTERS = 8  # the room of an entry's line or marker

# Kept for each Axes, so that several calls can draw on one.
_STYLE_NUMBERS: WeakKeyDictionary[Axes, dict[Hashable, int]] = WeakKeyDictionary()
_NEEDED_HEIGHTS: WeakKeyDictionary[Axes, float] = WeakKeyDictionary()


class LineStyle(NamedTuple):
    """What tells one series from the others."""

    colour: str
    marker: str
    dashes: LineStyleType


class DotSeries(NamedTuple):
    """One series of a dot plot: a rate, with its error bar, in each of some named rows."""

    label: str
    rows: list[str]
    rates: FloatArray
    error_bars: FloatArray | None
    style: LineStyle | None = None  # by default, that of its label


def labelled_axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """The user's axes or new ones, with labels and a grid."""
    if ax is None:
        from matplotlib import pyplot  # only here: reports and files need no backend

        figure = pyplot.figure(figsize=(WIDTH, HEIGHT), layout="constrained")
        figure.set_gid(RESIZABLE)
        ax = figure.add_subplot()
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.grid(True, color=GREY, alpha=0.18, linewidth=0.6)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def style_for(ax: Axes, name: str) -> LineStyle:
    """The style that `name` has on these axes. A new name, or none, gets the next unused style."""
    numbers = _STYLE_NUMBERS.setdefault(ax, {})
    key = name or object()  # no two unnamed series are the same
    number = numbers.setdefault(key, len(numbers))
    return LineStyle(
        colour=COLOURS[number % len(COLOURS)],
        marker=MARKERS[number % len(MARKERS)],
        dashes=DASHES[number % len(DASHES)],
    )


def escaped(text: str, width: int = 60) -> str:
    """A user's text, wrapped, in a form that Matplotlib neither hides nor reads as a formula."""
    wrapped = textwrap.fill(
        printable(text), width, break_on_hyphens=False, max_lines=4, placeholder="…"
    )
    if wrapped.startswith("_"):  # a legend would skip it
        wrapped = "\N{ZERO WIDTH SPACE}" + wrapped
    return wrapped.replace("$", r"\$")


def add_legend_entry(ax: Axes, label: str, *, color: str = GREY, **line_options: Any) -> None:
    """An entry for something that several series show, unless the legend has it already."""
    _, labels = ax.get_legend_handles_labels()
    if label not in labels:
        ax.add_line(Line2D([], [], label=label, color=color, **line_options))


def mark_upper_bounds(ax: Axes, x: FloatArray, y: FloatArray, colour: str) -> None:
    """Mark the bounds of rates of 0, which have no place on a log or a normal-deviate axis."""
    look: dict[str, Any] = {"marker": "v", "markerfacecolor": "white", "linestyle": ""}
    ax.plot(x, y, color=colour, markersize=MARKER_SIZE + 1, **look)
    add_legend_entry(ax, "no miss: upper bound", **look)


def finish(ax: Axes, *, legend: LegendPlace, height: float = HEIGHT, warning: str = "") -> Axes:
    """Draw the legend under any warning, and make a figure of dperf's own as tall as it needs."""
    _, labels = ax.get_legend_handles_labels()
    if labels:
        height += _draw_legend(ax, labels, "below" if warning else legend)
    drawn_legend = ax.get_legend()
    if warning and drawn_legend:
        drawn_legend.set_title(warning, prop=FontProperties(size="small", weight="bold"))
        height += TEXT_LINE_HEIGHT
    _NEEDED_HEIGHTS[ax] = height
    if isinstance(ax.figure, Figure) and ax.figure.get_gid() == RESIZABLE:
        ax.figure.set_figheight(height)
    return ax


def _draw_legend(ax: Axes, labels: list[str], place: LegendPlace) -> float:
    """Draw it at `place` if it is small, or else below. Returns the further inches it needs."""
    options: dict[str, Any] = {"fontsize": "small", "edgecolor": "none", "framealpha": 0.85}
    lines = "\n".join(labels).splitlines()
    widest = max(map(len, lines), default=0)
    fits_inside = len(lines) <= MAX_INSIDE_LINES and widest <= MAX_INSIDE_CHARACTERS
    if place != "below" and fits_inside:
        ax.legend(loc=place, **options)
        return 0

    columns = max(1, LEGEND_CHARACTERS // (widest + LEGEND_SYMBOL_CHARACTERS))
    ax.legend(
        loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns, borderaxespad=4.5, **options
    )
    rows = math.ceil(len(lines) / columns)
    return TEXT_LINE_HEIGHT * max(0, rows - 2)  # the usual height has room for two rows


def needed_height(ax: Axes) -> float:
    """The inches that a finished plot needs for its rows and its legend."""
    return _NEEDED_HEIGHTS[ax]


def error_bars(result: xr.Dataset, name: str) -> FloatArray | None:
    """A field's interval, if it has one, as Matplotlib takes it: the lengths below and above."""
    bounds = [result[bound] for bound in interval_names(name) if bound in result]
    if not bounds:
        return None
    low, high = bounds
    return np.array([result[name] - low, high - result[name]]).clip(0)


def line_with_band(
    ax: Axes, result: xr.Dataset, dim: str, style: LineStyle, **line_options: Any
) -> None:
    """Draw `rate` along `dim` inside its interval. A lone point gets an error bar."""
    result = result.isel({dim: result["rate"].notnull().values})
    positions = result[dim].values
    line_options.setdefault("marker", style.marker if len(positions) <= FEW_POINTS else "")
    ax.plot(
        positions, result["rate"].values, color=style.colour, markersize=MARKER_SIZE, **line_options
    )
    if "low" not in result:
        return
    low, high = result["low"], result["high"]
    if len(positions) == 1:
        ax.vlines(positions, low, high, color=style.colour, linewidth=1)
    else:
        ax.fill_between(positions, low, high, color=style.colour, alpha=BAND_OPACITY, linewidth=0)


def dot_plot(ax: Axes, series: list[DotSeries]) -> Axes:
    """A finished plot with a row for each name, in which each series has a dot and an error bar."""
    rows = list(dict.fromkeys(row for each in series for row in each.rows))
    spacing = min(0.2, 0.75 / len(series))  # between the dots of one row, whose height is 1
    middle = (len(series) - 1) / 2
    for number, each in enumerate(series):
        style = each.style or style_for(ax, each.label)
        offset = (number - middle) * spacing
        ax.errorbar(
            each.rates,
            [rows.index(row) + offset for row in each.rows],
            xerr=each.error_bars,
            fmt=style.marker,
            color=style.colour,
            markersize=MARKER_SIZE,
            elinewidth=1.2,
            label=escaped(each.label),
        )

    row_labels = [escaped(row, width=28) for row in rows]
    row_axis(ax, row_labels)
    _rate_axis(ax)

    label_lines = max((len(label.splitlines()) for label in row_labels), default=1)
    row_height = max(TEXT_LINE_HEIGHT * label_lines, DOT_HEIGHT * (len(series) + 1))
    height = max(MIN_DOT_PLOT_HEIGHT, DOT_PLOT_MARGINS + len(rows) * row_height)
    return finish(ax, legend="below", height=min(height, MAX_HEIGHT))


def log_scale_if_far_apart(ax: Axes, series: list[DotSeries]) -> None:
    """A dot plot whose rates are decades apart gets a log scale, with a linear stretch for 0."""
    shown = []  # a rate that is all but 0 counts by its upper bound
    for each in series:
        above = 0 if each.error_bars is None else each.error_bars[1]
        shown.append(np.where(each.rates > above / 100, each.rates, each.rates + above))
    rates = np.concatenate(shown)
    rates = rates[rates > 0]
    if not rates.size or rates.max() <= 30 * rates.min():
        return
    linear_up_to = 10 ** np.floor(np.log10(rates.min()))
    right = 1.4 * ax.dataLim.x1
    ax.set_xscale("symlog", linthresh=linear_up_to, linscale=0.9)
    ax.set_xlim(-0.1 * linear_up_to, right)
    ax.xaxis.set_major_locator(FixedLocator([0, *log_ticks(linear_up_to, right, most=5)]))
    ax.xaxis.set_minor_locator(NullLocator())
    as_percent(ax.xaxis)


def row_axis(ax: Axes, labels: list[str]) -> None:
    """Named rows from the top down, with every other one shaded."""
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(False, axis="y")
    for row in range(1, len(labels), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.06, linewidth=0)
    ax.tick_params(axis="y", length=0, pad=7)


def _rate_axis(ax: Axes) -> None:
    """Percentages along the bottom, with no tick below 0% or above 100%."""
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    as_percent(ax.xaxis)
    left, right = ax.get_xlim()
    margin = 0.02 * (right - left)
    ax.set_xlim(max(left, -margin), min(right, 1 + margin))
