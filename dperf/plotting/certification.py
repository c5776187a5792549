"""The plot of a certification: each requirement's rate and bound against its limit."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from dperf.certification.wording import judged_rows
from dperf.formatting import exact_percent
from dperf.plotting import axes
from dperf.plotting.inputs import CERTIFICATION, NamedResult, Results, comma_joined, of_kind
from dperf.results import tables

# In multiples of the limit. A bound beyond it runs off the edge, so that the rest stay readable.
MAX_SHOWN = 4.0
LABEL_CHARACTERS = 32
# Shapes repeat what the colours say.
_VERDICT_STYLES = {
    "pass": (axes.COLOURS[2], "o"),
    "fail": (axes.COLOURS[1], "X"),
    "continue": (axes.COLOURS[0], "s"),
}


def requirements(results: Results, ax: Axes | None = None) -> Axes:
    """Plot each rate with a bar to its upper bound, in multiples of its limit.

    A requirement that is judged by group or by species has a row for each.

    Args:
        results: What `certify` returns, or a list or a dict by name of such results.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> import dperf, pandas as pd
        >>> log = pd.DataFrame({"subject": range(200), "errors": 0, "attempts": 3})
        >>> plan = {"requirements": {"frr": {"error": "fnmr", "limit": 0.05}}}
        >>> dperf.plot.requirements(dperf.certify(log, plan=plan)).get_xlabel()
        'Multiple of the limit'
    """
    rows = pd.concat(map(_rows, of_kind(results, CERTIFICATION)), ignore_index=True)
    ax = axes.labelled_axes(ax, "Multiple of the limit", "")
    largest = np.nanmax([1.0, *rows["bound"], *rows["robust_bound"]])
    edge = 1.08 * min(largest, MAX_SHOWN)

    for verdict, (colour, marker) in _VERDICT_STYLES.items():
        judged = rows[(rows["verdict"] == verdict) & rows["rate"].notna()]
        if judged.empty:
            continue
        rates = judged["rate"].clip(upper=edge)
        ax.hlines(judged.index, rates, judged["bound"], color=colour, linewidth=2)
        ax.plot(judged["bound"], judged.index, "|", color=colour, markersize=8)
        ax.plot(rates, judged.index, marker, color=colour, label=verdict, clip_on=False)
    other_method = rows[rows["robust_bound"].notna() & (rows["robust_bound"] != rows["bound"])]
    if not other_method.empty:
        bounds = other_method["robust_bound"].clip(upper=edge)
        ax.plot(
            bounds,
            other_method.index,
            "D",
            label="robust bound",
            clip_on=False,
            color=axes.GREY,
            fillstyle="none",
            markersize=axes.MARKER_SIZE,
        )
    for position in rows.index[rows["rate"] > edge]:
        label = f"{rows['rate'][position]:,.1f} times, off the scale"
        ax.text(0.97 * edge, position, label, ha="right", va="center", fontsize="small")
    for position in rows.index[rows["rate"].isna()]:
        ax.text(0.02 * edge, position, "no data", color=axes.GREY, va="center", fontsize="small")

    axes.add_legend_entry(ax, "up to the bound", linewidth=2)
    ax.axvline(1, color=axes.BLACK, linestyle="--", linewidth=1.2, label="limit")
    ax.set_xlim(0, edge)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda multiple, _: f"{multiple:g}"))
    labels = [axes.escaped(label, width=LABEL_CHARACTERS) for label in rows["label"]]
    axes.row_axis(ax, labels)
    label_lines = max(len(label.splitlines()) for label in labels)
    height = axes.DOT_PLOT_MARGINS + len(rows) * (label_lines + 0.3) * axes.TEXT_LINE_HEIGHT
    return axes.finish(ax, legend="below", height=min(height + 0.6, axes.MAX_HEIGHT))


def _rows(named: NamedResult) -> pd.DataFrame:
    """The rows to draw, with rates in multiples of their limits."""
    table = pd.DataFrame(judged_rows(tables(named.result)[0])).set_index("requirement")
    rows = table[["rate", "bound", "robust_bound"]].div(table["limit"], axis=0)
    labels = [
        f"{comma_joined(named.name, str(name))} ({exact_percent(limit)})"
        for name, limit in table["limit"].items()
    ]
    return rows.assign(verdict=table["verdict"], label=labels)
