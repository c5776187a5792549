"""The plot of a decision log: each of its error rates, with its interval."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dperf.plotting import axes
from dperf.plotting.inputs import Results, comma_joined, grouped, of_kind
from dperf.plotting.slices import slices_along

LOG_KINDS = ("decisions", "failures", "decisions_by_group", "failures_by_group")
_FIELDS = ("fnmr", "fmr", "iapar", "fta", "fte")
_NAMES_FOR_TRANSACTIONS = {"fnmr": "FRR", "fmr": "FAR"}


def rate_name(point: xr.Dataset, field: str) -> str:
    """The usual name of one rate of a log, such as "FRR" or "IAPAR, mask"."""
    if field == "iapar":
        return f"IAPAR, {point['species'].item()}"
    if point.attrs.get(f"{field}_of") == "transactions":
        return _NAMES_FOR_TRANSACTIONS[field]
    return field.upper()


def rates_of(result: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """The field of each rate that a log's result has, with the result or one species of it."""
    for field in _FIELDS:
        if field == "iapar" and field in result:
            yield from ((field, species) for species in slices_along(result, "species"))
        elif field in result:
            yield field, result


def error_rates(results: Results, ax: Axes | None = None) -> Axes:
    """Plot each error rate of a decision log with its interval, for everyone and for any groups.

    Args:
        results: What `evaluate` returns for a log, or a dict of such results by name.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes, with a row for each rate and a dot for each group.

    Example:
        >>> import dperf, pandas as pd
        >>> log = pd.DataFrame({"subject": range(200), "errors": 0, "attempts": 3})
        >>> ax = dperf.plot.error_rates(dperf.evaluate(log))
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['FNMR']
    """
    given = of_kind(results, *LOG_KINDS)
    has_groups = any("group" in each.result.coords for each in given)
    by_label: dict[str, list[xr.Dataset]] = {}
    for name, own in grouped(given, lambda each: each.name).items():
        for result in (each.result for each in own):
            if "group" not in result.coords:
                label = comma_joined(name, "everyone" if has_groups else "")
                by_label.setdefault(label, []).append(result)
                continue
            for group in slices_along(result, "group"):
                label = comma_joined(name, str(group["group"].item()))
                by_label.setdefault(label, []).append(group)

    ax = axes.labelled_axes(ax, "Error rate", "")
    series = [_series(label, parts) for label, parts in by_label.items()]
    axes.dot_plot(ax, series)
    axes.log_scale_if_far_apart(ax, series)
    return ax


def _series(label: str, results: list[xr.Dataset]) -> axes.DotSeries:
    points = [point for result in results for point in rates_of(result)]
    bars = [axes.error_bars(point, field) for field, point in points]
    return axes.DotSeries(
        label,
        rows=[rate_name(point, field) for field, point in points],
        rates=np.array([float(point[field]) for field, point in points]),
        error_bars=np.transpose([np.zeros(2) if bar is None else bar for bar in bars]),
    )
