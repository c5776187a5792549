"""The scales of axes, with their ticks: percentages, counts and normal deviates."""

import math
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.scale import FuncScale
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from dperf._typing import FloatArray
from dperf.formatting import exact_percent

AxisName = Literal["x", "y"]

SMALLEST_RATE = 1e-15  # stands in for 0, whose normal deviate is infinite
# The room for tick labels on a normal-deviate axis.
CHARACTERS_ACROSS = 48
LABELS_UP = 14
# The ticks of such an axis in order of preference, as not all will fit.
_RATE_TICKS = [
    0.01,
    *(10.0**-power for power in range(1, 13)),
    *(0.5, 0.9, 0.99, 0.2, 0.05, 0.8, 0.02, 0.005, 0.002, 0.3, 0.7, 0.4, 0.6, 0.95),
]


def as_percent(axis: Axis) -> None:
    """Label the ticks as percentages."""
    axis.set_major_formatter(FuncFormatter(lambda rate, _: exact_percent(rate)))


def rate_y_axis(ax: Axes) -> None:
    """Percentages up the side, in a range that fits what is drawn and barely passes 0% or 100%."""
    as_percent(ax.yaxis)
    low, high = ax.dataLim.intervaly
    margin = 0.05 * (high - low) or 0.01
    ax.set_ylim(max(low - margin, -margin / 4), min(high + margin, 1 + margin / 4))


def log_ticks(low: float, high: float, most: int = 8) -> list[float]:
    """Round rates between `low` and `high` for a log scale, as close as `most` of them allow."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks: list[float] = []
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        candidates = (multiple * 10.0**power for power in powers for multiple in multiples)
        ticks = [tick for tick in candidates if low <= tick <= high]
        if len(ticks) <= most:
            return ticks
    step = math.ceil(len(ticks) / most)
    return sorted(ticks[::-step])


def count_x_axis(ax: Axes, *, log: bool) -> None:
    """Whole numbers along the bottom."""
    if log:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=_ticks_in_a_decade(*ax.get_xlim()), numticks=9))
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        max_ticks = 7 if ax.dataLim.x1 < 50_000 else 5
        ax.xaxis.set_major_locator(MaxNLocator(max_ticks, steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda count, _: _count_label(count)))


def _ticks_in_a_decade(low: float, high: float) -> tuple[int, ...]:
    """Fewer of them on an axis of many decades, or with long labels."""
    widest_ratio_for_three = 200 if high < 2000 else 30
    if high < widest_ratio_for_three * low:
        return (1, 2, 5)
    if high < 400 * low:
        return (1, 3)
    return (1,)


def _count_label(count: float) -> str:
    for unit, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if count >= unit:
            return f"{count / unit:g}{letter}"
    if count >= 1 or count == 0:
        return f"{count:,.0f}"
    return ""


def deviate(rate: ArrayLike) -> FloatArray:
    """The normal deviate (probit) of a rate. 0 and 1 land far outside any plot."""
    return np.asarray(ndtri(np.clip(rate, SMALLEST_RATE, 1 - SMALLEST_RATE)))


def deviate_axis(ax: Axes, name: AxisName, low: float, high: float) -> None:
    """A normal-deviate scale that covers `low` to `high`, and whatever it covered before."""
    axis = ax.xaxis if name == "x" else ax.yaxis
    if axis.get_scale() == "function":  # an earlier curve gave it this scale
        earlier_low, earlier_high = axis.get_view_interval()
        low = min(low, earlier_low)
        high = max(high, earlier_high)
    ax.set(**{f"{name}scale": FuncScale(axis, (deviate, ndtr))})
    ax.set(**{f"{name}lim": (low, high)})

    ticks = _deviate_ticks(name, low, high)
    axis.set_major_locator(FixedLocator(ticks) if len(ticks) > 1 else MaxNLocator(4))
    axis.set_minor_locator(NullLocator())
    as_percent(axis)


def _deviate_ticks(name: AxisName, low: float, high: float) -> list[float]:
    """The preferred ticks between `low` and `high` whose labels do not overlap."""
    axis_length = np.ptp(deviate([low, high]))

    def label_length(tick: float) -> float:
        if name == "y":
            return float(axis_length / LABELS_UP)
        characters = len(exact_percent(tick)) + 1.5  # with a gap
        return float(axis_length * (characters / CHARACTERS_ACROSS))

    def overlap(one: float, other: float) -> bool:
        distance = abs(deviate(one) - deviate(other))
        return bool(distance < (label_length(one) + label_length(other)) / 2)

    ticks: list[float] = []
    for candidate in _RATE_TICKS:
        if low <= candidate <= high and not any(overlap(candidate, tick) for tick in ticks):
            ticks.append(candidate)
    return sorted(ticks)
