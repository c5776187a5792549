"""Identification rates of a strong matcher, shown as miss rates on a log scale.

Between 99.9% and 100% a linear axis shows nothing. What is drawn stays the identification rate, so
that a user can draw more of them on the same axes. Only the scale and its labels change.
"""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.scale import FuncScale
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator
from numpy.typing import ArrayLike

from dperf._typing import BoolArray, FloatArray
from dperf._validation import choice
from dperf.formatting import exact_percent
from dperf.plotting import axes, scales
from dperf.plotting.slices import NEGLIGIBLE_BESIDE

RateScale = Literal["auto", "rate", "misses"]

STRONG_RATE = 0.98  # a matcher is strong if it does this well in the hardest search measured
MAX_DECADES = 6  # a model can predict all but no misses, which would squeeze the rest
_MISS_AXIS = "miss rate"  # the `gid` of an axis with this scale


def is_strong(result: xr.Dataset) -> bool:
    """Whether a result's rates at its best rank, in or nearest the tested gallery, are near 1."""
    rates = result["rate"]
    if "gallery_size" in rates.dims:
        sizes = rates["gallery_size"].values
        distances = np.abs(np.log(sizes / result.attrs["tested_gallery_size"]))
        rates = rates.isel(gallery_size=distances.argmin())
    return bool(rates.notnull().any() and rates.min() >= STRONG_RATE)


def shows_misses(scale: RateScale, results: Iterable[xr.Dataset], ax: Axes | None) -> bool:
    """Whether to use the scale of misses. Axes that have a plot already keep their scale."""
    if choice(scale, "scale", ("auto", "rate", "misses")) != "auto":
        return scale == "misses"
    if ax is not None and ax.has_data():
        return ax.yaxis.get_gid() == _MISS_AXIS
    return any(map(is_strong, results))


def has_misses(result: xr.Dataset) -> BoolArray:
    """Which points have a miss rate that is more than a speck beside its upper bound."""
    upper_bound = 1 - result["low"].fillna(1) if "low" in result else 0
    return np.asarray(~(1 - result["rate"] <= upper_bound / NEGLIGIBLE_BESIDE))


def line_with_band(
    ax: Axes, result: xr.Dataset, dim: str, style: axes.LineStyle, **line_options: Any
) -> None:
    """As `axes.line_with_band`. A point with no miss has no place, so its bound is marked."""
    has_no_miss = ~has_misses(result)
    with_misses = result.isel({dim: ~has_no_miss})
    axes.line_with_band(ax, with_misses, dim, style, **line_options)
    if not has_no_miss.any():
        return
    if "low" in result:
        flawless = result.isel({dim: has_no_miss})
        axes.mark_upper_bounds(ax, flawless[dim].values, flawless["low"].values, style.colour)
    else:
        ax.update_datalim([(position, 1) for position in result[dim].values])
        axes.add_legend_entry(ax, "not drawn: points with no miss", linestyle="")


def miss_y_axis(ax: Axes) -> None:
    """Miss rates up the side, on a log scale that fits what is drawn."""
    estimates = [np.asarray(line.get_ydata(), float) for line in ax.lines]
    misses = 1 - np.concatenate([[], *estimates])
    misses = misses[misses > 0]
    most = max(1 - ax.dataLim.y0, 0) if misses.size else 0.01
    least = misses.min() if misses.size else 0.001
    bottom = max(least / 3, most / 10**MAX_DECADES)
    top = min(1.5 * most, 1)
    bottom = min(bottom, top / 12)

    ax.set_yscale(FuncScale(ax.yaxis, (_nines, _rate_of_nines)))
    ax.set_ylim(1 - bottom, 1 - top)
    ax.yaxis.set_gid(_MISS_AXIS)
    ax.yaxis.set_major_locator(FixedLocator([1 - miss for miss in scales.log_ticks(bottom, top)]))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(
        FuncFormatter(lambda rate, _: exact_percent(float(f"{1 - rate:.1e}")))
    )


def _nines(rate: ArrayLike) -> FloatArray:
    """2 for a rate of 0.99, 3 for 0.999, and so on."""
    return np.asarray(-np.log10(np.maximum(1 - np.asarray(rate), scales.SMALLEST_RATE)))


def _rate_of_nines(nines: ArrayLike) -> FloatArray:
    return np.asarray(1 - 10.0 ** -np.asarray(nines))
