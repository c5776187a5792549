"""The operating point that figures mark and that a report leads with."""

import math

import xarray as xr

from dperf.measure.evaluate import DEFAULT_FPIR
from dperf.measure.verification import DEFAULT_FMR
from dperf.plotting.inputs import each_along

USUAL_TARGETS = {"fmr_target": (DEFAULT_FMR, 1e-3), "fpir_target": (DEFAULT_FPIR, 1e-2)}


def headline_point(result: xr.Dataset, dim: str) -> xr.Dataset | None:
    """The resolved target nearest to the usual one."""
    if dim not in result.coords:
        return None
    points = [point for _, point in each_along(result, dim, "") if point["resolved"]]
    return min(points, key=lambda p: abs(math.log(p[dim] / USUAL_TARGETS[dim][1])), default=None)
