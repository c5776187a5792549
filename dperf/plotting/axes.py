"""What all plots share: axes, colours, legends, bands and rows of dots."""

import textwrap
from collections.abc import Hashable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dperf._typing import FloatArray
from dperf.fields import interval_names
from dperf.formatting import printable
from dperf.plotting.scales import as_percent

SIZE, TALLEST = (5.6, 3.8), 100.0  # inches
LINE_HEIGHT, DOT_HEIGHT = 0.19, 0.11
OURS = "dperf"  # marks a figure that may grow to fit; the user's own never does
# Six of Okabe and Ito's colours, and two of Tol's. Markers or dashes repeat what colours say.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#332288")
MARKERS = "os^DvPX<>"
DASHES: tuple[Any, ...] = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (2, 2)))
GUIDE = "#666666"
FEW_POINTS = 4  # so few are marked, as the line between them is only a guide
_SERIES: WeakKeyDictionary[Axes, dict[Hashable, int]] = WeakKeyDictionary()
_HEIGHTS: WeakKeyDictionary[Axes, float] = WeakKeyDictionary()


class Style(NamedTuple):
    colour: str
    marker: str
    dashes: Any


class Dots(NamedTuple):
    label: str
    rows: list[str]
    rates: FloatArray
    bars: FloatArray | None
    look: Style | None = None


def axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """The user's axes or new ones, labelled."""
    if ax is None:
        from matplotlib import pyplot  # only here: reports and files need no backend

        figure = pyplot.figure(figsize=SIZE, layout="constrained")
        ax = figure.add_subplot()
        figure.set_gid(OURS)
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.grid(True, color=GUIDE, alpha=0.18, linewidth=0.6)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def style(ax: Axes, name: str) -> Style:
    """The same for one name on these axes, and the next unused one for a new name or for none."""
    known = _SERIES.setdefault(ax, {})
    index = known.setdefault(name or object(), len(known))
    return Style(*(each[index % len(each)] for each in (COLOURS, MARKERS, DASHES)))


def literal(text: str, width: int = 60) -> str:
    """Users' text as Matplotlib will show it unchanged: not as a formula, and not hidden."""
    wrapped = textwrap.fill(
        printable(text), width, break_on_hyphens=False, max_lines=4, placeholder="…"
    )
    # A legend skips labels that start with an underscore, so a space of no width goes first.
    return "\u200b" * wrapped.startswith("_") + wrapped.replace("$", r"\$")


def key(ax: Axes, label: str, **look: Any) -> None:
    """An entry in the legend, once, for something that several series show."""
    if label not in ax.get_legend_handles_labels()[1]:
        ax.add_line(Line2D([], [], label=label, **{"color": GUIDE, **look}))


def legend(ax: Axes, place: Any, *, height: float = SIZE[1]) -> Axes:
    """Inside the axes if it is short, and below them otherwise. It finishes every plot."""
    labels = ax.get_legend_handles_labels()[1]
    look: dict[str, Any] = {"fontsize": "small", "edgecolor": "none", "framealpha": 0.85}
    lines = "\n".join(labels).splitlines()
    widest = max(map(len, lines), default=0)
    if labels and (place == "below" or len(lines) > 7 or widest > 28):
        look |= {"ncols": max(1, 78 // (widest + 8)), "borderaxespad": 4.5}
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), **look)
        height += LINE_HEIGHT * max(0, -(-len(lines) // look["ncols"]) - 2)
    elif labels:
        ax.legend(loc=place, **look)
    _HEIGHTS[ax] = height
    if isinstance(ax.figure, Figure) and ax.figure.get_gid() == OURS:
        ax.figure.set_figheight(height)
    return ax


def needed_height(ax: Axes) -> float:
    """The inches that a finished plot needs for its rows and its legend."""
    return _HEIGHTS[ax]


def bars(result: xr.Dataset, name: str) -> FloatArray | None:
    """A field's interval as Matplotlib's error bars, if it has one."""
    low, high = interval_names(name) or (None, None)
    if low not in result:
        return None
    return np.array([result[name] - result[low], result[high] - result[name]]).clip(0)


def line_with_band(ax: Axes, result: xr.Dataset, dim: str, look: Style, **line: Any) -> None:
    """`rate` along `dim` inside its interval. A lone point has an error bar."""
    result = result.isel({dim: result["rate"].notnull().values})
    along, lone = result[dim].values, result.sizes[dim] == 1
    marker = look.marker if len(along) <= FEW_POINTS else ""
    line = {"color": look.colour, "marker": marker, "markersize": 4.5, **line}
    ax.plot(along, result["rate"].values, **line)
    if "low" in result and lone:
        ax.vlines(along, result["low"], result["high"], color=look.colour, linewidth=1)
    elif "low" in result:
        ax.fill_between(along, result["low"], result["high"], color=look.colour, alpha=0.14, lw=0)


def dot_rows(ax: Axes, series: list[Dots]) -> Axes:
    """A row for each name, in which each series has a dot with its error bar."""
    names = list(dict.fromkeys(name for each in series for name in each.rows))
    for index, each in enumerate(series):
        look = each.look or style(ax, each.label)
        offset = (index - (len(series) - 1) / 2) * min(0.2, 0.75 / len(series))
        ax.errorbar(
            each.rates,
            [names.index(name) + offset for name in each.rows],
            xerr=each.bars,
            fmt=look.marker,
            color=look.colour,
            markersize=4.5,
            elinewidth=1.2,
            label=literal(each.label),
        )
    ax.set_yticks(range(len(names)), ticks := [literal(name, 28) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(False, axis="y")
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=GUIDE, alpha=0.06, linewidth=0)
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    as_percent(ax.xaxis)
    left, right = ax.get_xlim()  # no tick for a rate that cannot be
    ax.set_xlim(max(left, -0.02 * (right - left)), min(right, 1 + 0.02 * (right - left)))
    lines = max((len(tick.splitlines()) for tick in ticks), default=1)
    row_height = max(LINE_HEIGHT * lines, DOT_HEIGHT * (len(series) + 1))
    return legend(ax, "below", height=min(max(SIZE[1], 1.1 + len(names) * row_height), TALLEST))
