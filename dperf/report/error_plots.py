"""Measured error rates: DET, CMC, FNIR against FPIR, and groups."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dperf._typing import FloatArray
from dperf._validation import choice
from dperf.errors import DperfError
from dperf.measure.evaluate import DEFAULT_FPIR
from dperf.measure.identification import identification
from dperf.measure.verification import verification
from dperf.report import canvas, scales, thinning
from dperf.report.curves import Searched
from dperf.report.series import Results, Series, each_along, joined, of_kind, over

TITLES = {
    "fmr": "False match rate (FMR)",
    "fnmr": "False non-match rate (FNMR)",
    "fpir": "False positive identification rate (FPIR)",
    "fnir": "False negative identification rate (FNIR)",
    "eer": "Equal error rate (EER)",
    "rate": "Identification rate",
}
_POINTS = {"fmr_target": "FMR {percent}", "fpir_target": "FPIR {percent}", "max_rank": "rank {}"}
_POINTS |= {"gallery_size": "gallery of {:,}"}


def det(results: Results, ax: Axes | None = None) -> Axes:
    """FNMR against FMR on normal-deviate axes, with the intervals at the FMR targets."""
    found = of_kind(results, "verification", from_scores=verification)
    return _tradeoff(found, ax, "fmr", "fnmr")


def open_set(results: Results, ax: Axes | None = None) -> Axes:
    """FNIR against FPIR on normal-deviate axes, from `identification` with `fpir`."""
    found = of_kind(
        results, "identification", from_scores=lambda s: identification(s, fpir=DEFAULT_FPIR)
    )
    if not (found := [each for each in found if "curve_fpir" in each.result]):
        raise DperfError("This result has no FPIR. Call dperf.identification with fpir=0.01.")
    return _tradeoff(found, ax, "fpir", "fnir")


def _tradeoff(found: list[Series], ax: Axes | None, across: str, up: str) -> Axes:
    ax = canvas.axes(ax, TITLES[across], TITLES[up])
    for each in found:
        result, look = each.result, canvas.style(ax, each.name)
        x, y = (result[f"curve_{name}"].values for name in (across, up))
        kept = thinning.thin_curve(x, y)
        x, y = x[kept], y[kept]
        label = canvas.literal(joined(each.name, _why_no_curve(x, y)))
        ax.plot(x, y, color=look.colour, linestyle=look.dashes, label=label)
        shown = (x > 0) & (x <= 0.5) & (y > 0) & (y < 1)
        seen = {"x": [x[shown]], "y": [y[shown]]}
        if "resolved" in result:
            points = over(result, f"{across}_target")
            points = points.isel({f"{across}_target": (points[across] * points[up]).values > 0})
            marks: dict[str, Any] = {"fmt": look.marker, "color": look.colour, "markersize": 4.5}
            marks |= {"xerr": canvas.bars(points, across), "yerr": canvas.bars(points, up)}
            ax.errorbar(points[across], points[up], elinewidth=0.9, **marks)
            for which, name in (("x", across), ("y", up)):
                ends = (name, f"{name}_low", f"{name}_high")
                seen[which] += [points[end].values for end in ends if end in points]
        for which, parts in seen.items():
            scales.deviate_axis(ax, which, *_span(np.concatenate(parts), wide=which == "x"))
    return canvas.legend(ax, "upper right")


def _why_no_curve(x: FloatArray, y: FloatArray) -> str:
    if ((x > 0) & (y > 0) & (y < 1)).any():
        return ""
    reason = "every mate is missed" if (y == 1).all() else "one error rate is always zero"
    return f"no curve: {reason}"


def _span(rates: Any, *, wide: bool) -> tuple[float, float]:
    rates = rates[(rates > 0) & (rates < 1)]
    low, high = (rates.min(), rates.max()) if len(rates) else (0.001, 0.5)
    low, high = 0.7 * low, high + 0.25 * min(high, 1 - high)
    return (min(low, 0.05), max(0.5, high)) if wide else (low, high)


def cmc(results: Results, ax: Axes | None = None) -> Axes:
    """The cumulative match characteristic: the identification rate against rank, with its band."""
    found = of_kind(results, "identification", from_scores=lambda s: Searched(s).by_rank())
    ax = canvas.axes(ax, "Rank", TITLES["rate"])
    for each in found:
        rates = over(each.result, "max_rank").sortby("max_rank")
        for words, part in each_along(rates, "gallery_size", _POINTS["gallery_size"]):
            name = joined(each.name, words)
            look = canvas.style(ax, name)
            label = canvas.literal(name)
            canvas.line_with_band(ax, part, "max_rank", look, linestyle=look.dashes, label=label)
    scales.count_axis(ax, log=ax.dataLim.x1 > 20)
    if ax.dataLim.x1 <= 10:  # rank 1 matters most, and round ticks would skip it
        ax.set_xticks(range(1, int(ax.dataLim.x1) + 1))
    scales.share_axis(ax)
    return canvas.legend(ax, "lower right")


def groups(results: Results, ax: Axes | None = None, *, field: str = "fnmr") -> Axes:
    """One rate of each group with its interval, from `evaluate` with `by`.

    `field` is fnmr, fmr, eer, rate (of identification), fnir or fpir.
    """
    field = choice(field, "field", TITLES)
    analysis = "verification" if field in ("fnmr", "fmr", "eer") else "identification"
    found = [each for each in of_kind(results, f"{analysis}_by_group") if field in each.result]
    if not found:
        raise DperfError(f"This result has no {field} by group. Its notes say what was left out.")
    ax, rows = canvas.axes(ax, TITLES[field], ""), []
    for each in found:
        parts: list[tuple[str, xr.Dataset]] = [(each.name, over(each.result, "group"))]
        for dim in (dim for dim in _POINTS if dim in each.result[field].dims):
            parts = [
                (joined(name, words), inner)
                for name, part in parts
                for words, inner in each_along(part, dim, _POINTS[dim])
            ]
        rows += [
            canvas.Dots(
                name, part["group"].values.tolist(), part[field].values, canvas.bars(part, field)
            )
            for name, part in parts
        ]
    canvas.dot_rows(ax, rows)
    rates = np.concatenate([each.rates for each in rows])
    least = float(rates[rates > 0].min(initial=1))
    if field == "fmr" and rates.max() > 30 * least:  # decades apart, and some may be 0
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=0.7)
        ax.set_xlim(-0.1 * least, 1.4 * ax.dataLim.x1)
        scales.as_percent(ax.xaxis)
    return ax
