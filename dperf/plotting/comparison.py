"""Plots of several matchers on the same people: their differences, and their fused subsets."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dperf._validation import choice
from dperf.comparison.compare import RATE_DIMS
from dperf.errors import DperfError
from dperf.messages import comparison as messages
from dperf.plotting import axes
from dperf.plotting.inputs import Results, comma_joined, of_kind
from dperf.plotting.slices import labelled_point, slices_along, with_dims

ComparedField = Literal["rate", "fnir", "fnmr"]
RATE_NAMES: dict[ComparedField, str] = {
    "rate": "Identification rate",
    "fnir": "FNIR",
    "fnmr": "FNMR",
}


def differences(results: Results, ax: Axes | None = None, *, field: ComparedField = "rate") -> Axes:
    """Plot the paired difference between each two matchers, with its interval.

    Args:
        results: What `compare` returns, or a dict of such results by name.
        ax: The axes to draw on. By default, those of a new figure.
        field: The identification "rate", "fnir" or "fnmr".

    Returns:
        The axes, with a row for each two matchers and a line at no difference.

    Example:
        >>> import dperf
        >>> result = dperf.compare({"A": dperf.synthetic(50), "B": dperf.synthetic(50, seed=1)})
        >>> dperf.plot.differences(result, field="fnmr").get_xlabel()
        'FNMR, the first less the second'
    """
    field = choice(field, "field", RATE_NAMES)
    series = list(_series(results, "compare", "contrast", field, f"{field}_difference"))
    ax = axes.labelled_axes(ax, f"{RATE_NAMES[field]}, the first less the second", "")
    ax.axvline(0, color=axes.BLACK, linewidth=1)
    axes.dot_plot(ax, series)
    ax.autoscale(axis="x")  # a difference, unlike a rate, may be negative
    return ax


def subsets(results: Results, ax: Axes | None = None, *, field: ComparedField = "rate") -> Axes:
    """Plot a rate of each fused subset of the matchers, with its interval.

    Args:
        results: What `compare_subsets` returns, or a dict of such results by name.
        ax: The axes to draw on. By default, those of a new figure.
        field: The identification "rate", "fnir" or "fnmr".

    Returns:
        The axes, with a row for each subset.

    Example:
        >>> import dperf
        >>> both = {"A": dperf.synthetic(50), "B": dperf.synthetic(50, seed=1)}
        >>> dperf.plot.subsets(dperf.compare_subsets(both, fmr=None)).get_xlabel()
        'Identification rate'
    """
    field = choice(field, "field", RATE_NAMES)
    series = list(_series(results, "subsets", "subset", field, field))
    return axes.dot_plot(axes.labelled_axes(ax, RATE_NAMES[field], ""), series)


def points_of(result: xr.Dataset, rate: str) -> list[xr.Dataset]:
    """The result at each gallery size and target of a rate, and at its best rank."""
    points = [result]
    for dim in RATE_DIMS[rate]:
        if dim == "max_rank":
            points = [slices_along(with_dims(each, dim).sortby(dim), dim)[0] for each in points]
        else:
            points = [point for each in points for point in slices_along(each, dim)]
    return points


def _series(
    results: Results, kind: str, row_dim: str, rate: str, field: str
) -> Iterator[axes.DotSeries]:
    for each in of_kind(results, kind):
        if field not in each.result:
            raise DperfError(messages.RATE_NOT_COMPARED(field=rate))
        for point in points_of(with_dims(each.result, row_dim), rate):
            values = point[field].values
            if np.isnan(values).all():
                continue
            label = comma_joined(each.name, labelled_point(point, RATE_DIMS[rate]))
            if "gallery_size" in RATE_DIMS[rate] and point["is_predicted"].any():
                label += " (predicted)"
            rows = point[row_dim].values.tolist()
            yield axes.DotSeries(label, rows, values, axes.error_bars(point, field))
