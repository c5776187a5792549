"""The distributions of genuine and impostor scores."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from dperf.formatting import percent
from dperf.measure.thresholds import given_thresholds
from dperf.report import canvas, scales, thinning
from dperf.report.series import Results, Series, joined, of_kind
from dperf.scan.verification.histogram import histogram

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
