"""Picks points out of one result, for plots and for the report's sentences.

A user may have selected from a result, which turns a dimension into a scalar coordinate. These
functions treat that as a dimension of length one.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import xarray as xr

from dperf.formatting import ScoreScale, exact_percent

# The target that figures mark and that a report leads with, where the test is large enough.
HEADLINE_TARGETS = {"fmr_target": 1e-3, "fpir_target": 1e-2}
# Beside an upper bound so many times larger, a rate is as good as 0, and its digits mislead.
NEGLIGIBLE_BESIDE = 1000
# How a legend names one value along a dimension.
_LABELS: dict[str, Callable[[Any], str]] = {
    "acceptable": lambda rate: f"acceptable {exact_percent(rate)}",
    "fmr_target": lambda rate: f"FMR {exact_percent(rate)}",
    "fpir_target": lambda rate: f"FPIR {exact_percent(rate)}",
    "gallery_size": lambda size: f"gallery of {size:,}",
    "max_rank": lambda rank: f"rank {rank}",
    "predictor": str,
}


def with_dims(result: xr.Dataset, *dims: str) -> xr.Dataset:
    """`result` with these dimensions, even where a selection left a single value."""
    return result.expand_dims([dim for dim in dims if dim not in result.dims])


def slices_along(result: xr.Dataset, dim: str) -> list[xr.Dataset]:
    """The result at each value of `dim`."""
    result = with_dims(result, dim)
    return [result.isel({dim: index}) for index in range(result.sizes[dim])]


def labelled_slices(
    result: xr.Dataset, dim: str, *, always: bool = False
) -> Iterator[tuple[str, xr.Dataset]]:
    """Each slice along `dim` after its label for a legend. A lone one has none, unless `always`."""
    slices = slices_along(result, dim)
    for part in slices:
        yield _label(part, dim) if always or len(slices) > 1 else "", part


def _label(part: xr.Dataset, dim: str) -> str:
    value = part[dim].item()
    if dim == "given_threshold":
        return f"score {ScoreScale.of(part.attrs).in_words(value, given=True)}"
    return _LABELS[dim](value)


def labelled_point(point: xr.Dataset, dims: Iterable[str]) -> str:
    """Where a single point lies along `dims`, such as "gallery of 500, rank 1"."""
    return ", ".join(_LABELS[dim](point[dim].item()) for dim in dims)


def headline_point(result: xr.Dataset, dim: str) -> xr.Dataset | None:
    """The result at its resolved target that is nearest to the headline one, on a log scale."""
    if dim not in result.coords:
        return None

    def distance(point: xr.Dataset) -> float:
        return abs(math.log(point[dim] / HEADLINE_TARGETS[dim]))

    resolved = [point for point in slices_along(result, dim) if point["resolved"]]
    return min(resolved, key=distance, default=None)
