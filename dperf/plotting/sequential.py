"""Sequential tests: traces, stopping times and the chance of a pass."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dperf.formatting import counted
from dperf.plotting import axes as canvas
from dperf.plotting import scales, thinning
from dperf.plotting.inputs import (
    DECISION,
    PLAN,
    SIMULATION,
    Results,
    Series,
    each_along,
    joined,
    of_kind,
    over,
)


def trace(results: Results, ax: Axes | None = None) -> Axes:
    """The evidence at each look of `decide`, between the boundaries for a pass and a fail."""
    found = of_kind(results, DECISION)
    by_pairs = any(each.settings["error"] == "fmr" for each in found)
    ax = canvas.axes(ax, "Ordered pairs" if by_pairs else "People", "Evidence for a pass")
    for each in found:
        decision, name = each.result, _test_name(each, found)
        look, table = canvas.style(ax, name), decision.trace
        seen = table["comparison_pairs" if by_pairs else "subjects"].to_numpy(float)
        evidence = table["evidence"].to_numpy(float)
        kept, few = thinning.thin_path(evidence), len(table) <= 20
        state = f"{decision.verdict} at {counted(decision.subjects, 'person', 'people')}"
        reached = decision.comparison_pairs if by_pairs else decision.subjects
        ax.plot(
            seen[kept],
            evidence[kept],
            color=look.colour,
            marker=look.marker,
            markevery=None if few else [-1],
            markersize=5,
            linewidth=1.3,
            label=canvas.literal(joined(name, state, "no look yet" * table.empty)),
        )
        ax.update_datalim([(0, 0), (max(reached, 1), 0)])
        for side, dashes in (("pass", "--"), ("fail", ":")):
            boundary = table[f"{side}_boundary"].to_numpy(float)[kept]
            colour = look.colour if len(found) > 1 else canvas.GUIDE
            if len(boundary) > 1 and (boundary == boundary[0]).all():
                ax.axhline(boundary[0], color=colour, linestyle=dashes, linewidth=1.2)
            else:
                ax.plot(seen[kept], boundary, dashes, color=colour, lw=1.2, marker="_" * few)
    if any(len(each.result.trace) for each in found):
        canvas.key(ax, "passes at or above", linestyle="--")
        canvas.key(ax, "fails at or below", linestyle=":")
    ax.autoscale_view()
    scales.count_axis(ax, log=False)
    return canvas.legend(ax, "below")


def stopping_times(results: Results, ax: Axes | None = None) -> Axes:
    """The share of `simulate`'s runs with a verdict by each size, against the fixed size n*."""
    found = of_kind(results, SIMULATION)
    fixed = {int(each.result["fixed_size"]) for each in found}
    unit = (
        "People" if {each.settings["error"] for each in found} == {"fnmr"} else "Comparison pairs"
    )
    relative = len(fixed) > 1
    ax = canvas.axes(ax, unit + ", as a multiple of n*" * relative, "Runs with a verdict")
    for each in found:
        result, name = each.result, _test_name(each, found)
        stops = np.sort(result["stop"].values[result["verdict"].values != "continue"])
        sizes = np.r_[0, stops, result["stop"].values.max()]
        shares = np.r_[np.arange(len(stops) + 1), len(stops)] / result.sizes["run"]
        kept, look = thinning.thin_path(shares), canvas.style(ax, name)
        ax.step(
            sizes[kept] / (int(result["fixed_size"]) if relative else 1),
            shares[kept],
            where="post",
            color=look.colour,
            linestyle=look.dashes,
            label=canvas.literal(name),
        )
    size = 1 if relative else fixed.pop()
    ax.axvline(size, color=canvas.GUIDE, linewidth=1)
    canvas.key(ax, "fixed size n*" + f" = {size:,}" * (not relative), linewidth=1)
    if not relative:
        scales.count_axis(ax, log=False)
    ax.set_ylim(0, 1.02)
    scales.as_percent(ax.yaxis)
    return canvas.legend(ax, "lower right")


def planned_sizes(results: Results, ax: Axes | None = None) -> Axes:
    """The people that each test of a `plan` needs: the median run, and 97.5% of runs."""
    found = of_kind(results, PLAN)
    ax = canvas.axes(ax, _true_rate_title(found), "People (median)")
    for name, part in _planned_tests(found):
        look, label, rates = canvas.style(ax, name), canvas.literal(name), part["true_rate"]
        ax.plot(rates, part["subjects_50"], f"{look.marker}-", c=look.colour, ms=4.5, label=label)
        ax.plot(rates, part["subjects_97_5"], ":", color=look.colour)
        ax.axhline(int(part["fixed_subjects"]), color=canvas.GUIDE, linewidth=1)
    canvas.key(ax, "97.5% of runs", linestyle=":")
    canvas.key(ax, "fixed size n*", linewidth=1)
    scales.as_percent(ax.xaxis)
    ax.update_datalim([(0, 0)])
    ax.autoscale_view()
    ax.yaxis.set_major_formatter("{x:,.0f}")
    return canvas.legend(ax, "below")


def pass_chance(results: Results, ax: Axes | None = None) -> Axes:
    """The chance of a pass against the true rate, from a `plan` or from several `simulate`s.

    Crosses mark the design: at most alpha at the limit, and at least 1 - beta if acceptable.
    """
    found = of_kind(results, PLAN, SIMULATION)
    ax = canvas.axes(ax, _true_rate_title(found), "Chance of a pass")
    lines: list[tuple[Any, ...]] = [
        (name, part["true_rate"].values, part["pass_rate"].values)
        for name, part in _planned_tests([each for each in found if each.kind == PLAN])
    ]
    simulated = by_true_rate([each for each in found if each.kind == SIMULATION])
    lines += [(name, *np.transpose(sorted(points))) for name, points in simulated.items()]
    for name, rates, chances in lines:
        look, label = canvas.style(ax, name), canvas.literal(name)
        ax.plot(rates, chances, color=look.colour, marker=look.marker, markersize=4.5, label=label)
    for each in found:
        design = each.settings
        acceptable = np.ravel(design.get("acceptable") or each.result["acceptable"])
        chances = np.r_[design["alpha"], np.full(len(acceptable), 1 - design["beta"])]
        ax.plot(np.r_[design["limit"], acceptable], chances, "+", color="#222222", markersize=13)
    canvas.key(ax, "the design's risks", color="#222222", marker="+", markersize=10, linestyle="")
    ax.set_ylim(-0.02, 1.02)
    scales.as_percent(ax.xaxis)
    scales.as_percent(ax.yaxis)
    return canvas.legend(ax, "best")


def by_true_rate(simulations: list[Series]) -> dict[str, list[tuple[float, float]]]:
    """The (true rate, pass rate) of simulations that differ in nothing else."""
    lines: dict[str, list[tuple[float, float]]] = {}
    for each in simulations:
        labels = {k: v for k, v in each.labels.items() if k not in ("true_rate", "threshold")}
        point = float(each.result["true_rate"]), float(each.result["pass_rate"])
        lines.setdefault(_test_name(replace(each, labels=labels), simulations), []).append(point)
    return lines


def _test_name(each: Series, found: list[Series]) -> str:
    """Its own name or, without one, the settings that tell it from the others."""
    differing = {
        name: each.settings[name]
        for name in ("test", "limit", "acceptable", "alpha", "beta")
        if len({other.settings[name] for other in found if other.name == each.name}) > 1
    }
    return replace(each, labels=each.labels | differing).name or str(each.settings["test"])


def _planned_tests(plans: list[Series]) -> Iterator[tuple[str, xr.Dataset]]:
    for each in plans:
        for words, part in each_along(each.result, "acceptable", "acceptable {percent}"):
            for _, one in each_along(over(part, "true_rate"), "test", ""):
                yield joined(each.name, str(one["test"].item()), words), one


def _true_rate_title(found: list[Series]) -> str:
    return "True " + " or ".join(sorted({each.settings["error"].upper() for each in found}))
