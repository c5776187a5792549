"""The scales of plots' axes, with their ticks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.scale import FuncScale
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from scipy.special import ndtr, ndtri

from dperf._typing import FloatArray
from dperf.formatting import exact_percent

RAREST = 1e-15
CHARACTERS, LINES = 48, 14  # of tick labels, across and up a plot
# In order of preference, where not all fit.
_RATE_TICKS = [0.01, *(10.0**-power for power in range(1, 13))]
_RATE_TICKS += [0.5, 0.9, 0.99, 0.2, 0.05, 0.8, 0.02, 0.005, 0.002, 0.3, 0.7, 0.4, 0.6, 0.95]


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(FuncFormatter(lambda rate, _: exact_percent(rate)))


def share_axis(ax: Axes) -> None:
    """Percentages up the side, in a range that fits all that is drawn and stays possible."""
    as_percent(ax.yaxis)
    low, high = ax.dataLim.intervaly
    margin = 0.05 * (high - low) or 0.01
    ax.set_ylim(max(low - margin, -margin / 4), min(high + margin, 1 + margin / 4))


def count_axis(ax: Axes, *, log: bool) -> None:
    """Whole numbers along the bottom."""
    if log:
        ax.set_xscale("log")
        low, high = ax.get_xlim()
        room = 200 if high < 2000 else 30  # long numbers need more of it
        steps = (1, 2, 5) if high < room * low else (1, 3) if high < 400 * low else (1,)
        ax.xaxis.set_major_locator(LogLocator(subs=steps, numticks=9))
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        most = 7 if ax.dataLim.x1 < 50_000 else 5
        ax.xaxis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(_count))


def _count(value: float, _: object = None) -> str:
    for size, word in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if value >= size:
            return f"{value / size:g}{word}"
    return f"{value:,.0f}" if value >= 1 or not value else ""


def deviate(rate: Any) -> FloatArray:
    """The normal deviate of a rate. 0 and 1 land far outside any plot."""
    return np.asarray(ndtri(np.clip(rate, RAREST, 1 - RAREST)))


def deviate_axis(ax: Axes, which: str, low: float, high: float) -> None:
    """A normal-deviate scale that covers `low` to `high`, and whatever it covered before."""
    axis = getattr(ax, f"{which}axis")
    if axis.get_scale() == "function":
        before = axis.get_view_interval()
        low, high = min(low, before[0]), max(high, before[1])
    ax.set(**{f"{which}scale": FuncScale(axis, (deviate, ndtr))})
    ax.set(**{f"{which}lim": (low, high)})
    span = np.ptp(deviate([low, high]))

    def room(tick: float) -> float:
        share = (len(exact_percent(tick)) + 1.5) / CHARACTERS if which == "x" else 1 / LINES
        return float(span * share)

    ticks: list[float] = []
    for tick in (tick for tick in _RATE_TICKS if low <= tick <= high):
        if all(2 * abs(deviate(tick) - deviate(t)) >= room(tick) + room(t) for t in ticks):
            ticks.append(tick)
    axis.set_major_locator(FixedLocator(sorted(ticks)) if len(ticks) > 1 else MaxNLocator(4))
    axis.set_minor_locator(NullLocator())
    as_percent(axis)
