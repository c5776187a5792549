"""Measured error rates: DET, CMC, FNIR against FPIR, and groups."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from dperf._typing import FloatArray
from dperf._validation import choice
from dperf.errors import DperfError
from dperf.formatting import percent
from dperf.measure.evaluate import DEFAULT_FPIR
from dperf.measure.identification import identification
from dperf.measure.thresholds import given_thresholds
from dperf.measure.verification import verification
from dperf.plotting import axes as canvas
from dperf.plotting import scales, thinning
from dperf.plotting.curves import Searched
from dperf.plotting.inputs import Results, Series, each_along, joined, of_kind, over
from dperf.scan.verification.histogram import histogram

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


DECADE = 10


def distributions(
    results: Results, ax: Axes | None = None, *, thresholds: float | Iterable[float] | None = None
) -> Axes:
    """Histograms of genuine and impostor scores, with a line at each of `thresholds`.

    A verification result holds only the cumulative distributions, so it gives those: FMR and FNMR
    against the threshold.
    """
    marks = given_thresholds(thresholds)
    found = of_kind(results, "histogram", "verification", from_scores=histogram)
    found = [each for each in found if each.kind == "histogram"] or found
    if found[0].kind == "histogram":
        ax = canvas.axes(ax, "Score", "Share of the scores in each bin")
    else:
        ax = canvas.axes(ax, "Threshold", "Error rate")
    ax.set_yscale("log")
    for each in found:
        if each.kind == "histogram":
            _histograms(ax, each, shade=0.12 if len(found) == 1 else 0)
        else:
            _cumulative(ax, each)
    for threshold in marks:
        ax.axvline(threshold, color=canvas.GUIDE, linewidth=1, linestyle=":")
        canvas.key(ax, "threshold", linewidth=1, linestyle=":")
    scales.as_percent(ax.yaxis)
    ax.minorticks_off()
    low, high = ax.get_ylim()
    ax.set_ylim(bottom=min(low, high / DECADE))
    if high < DECADE**2 * low:  # powers of ten alone would leave a single tick
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    return canvas.legend(ax, "below")


def _colours(ax: Axes, each: Series) -> tuple[str, str]:
    """Of genuine and impostor scores: one for a named matcher, and two for a lone one."""
    return canvas.style(ax, each.name).colour, canvas.style(ax, each.name).colour


def _histograms(ax: Axes, each: Series, *, shade: float) -> None:
    counted, (first, second) = each.result, _colours(ax, each)
    for kind, counts, colour, dashes in (
        ("genuine", counted.genuine, first, "-"),
        ("impostor", counted.impostor, second, canvas.DASHES[1]),
    ):
        shares, name = counts / counts.sum(), joined(each.name, kind)
        if outside := shares[0] + shares[-1]:
            name += f" ({percent(outside)} out of view)"
        label = canvas.literal(name)
        outline = np.repeat(counted.edges, 2), np.r_[0, np.repeat(shares[1:-1], 2), 0]
        ax.plot(*outline, color=colour, linestyle=dashes, linewidth=1.3, label=label)
        ax.fill_between(*outline, color=colour, alpha=shade, linewidth=0)


def _cumulative(ax: Axes, each: Series) -> None:
    thresholds, fmr, fnmr = (
        each.result[f"curve_{name}"].values for name in ("threshold", "fmr", "fnmr")
    )
    kept = thinning.thin_curve(fmr, fnmr)
    for kind, rates, colour, dashes in zip(
        ("FNMR", "FMR"), (fnmr, fmr), _colours(ax, each), canvas.DASHES, strict=False
    ):
        shown, label = kept[rates[kept] > 0], canvas.literal(joined(each.name, kind))
        ax.plot(thresholds[shown], rates[shown], color=colour, linestyle=dashes, label=label)
