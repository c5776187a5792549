"""Plots of sequential tests: the evidence, stopping times, sizes and the chance of a pass."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from dperf.formatting import counted
from dperf.plotting import axes, scales, thinning
from dperf.plotting.inputs import (
    DECISION,
    PLAN,
    SIMULATION,
    NamedResult,
    Results,
    comma_joined,
    of_kind,
)
from dperf.plotting.slices import labelled_slices, slices_along, with_dims
from dperf.sequential import Decision

MAX_MARKED_LOOKS = 20  # a longer trace has a marker only at its end
PASS_DASHES = "--"
FAIL_DASHES = ":"
PUBLISHED_TEST = "beta-binomial"


def trace(results: Results, ax: Axes | None = None) -> Axes:
    """Plot the evidence at each look of a test, between the boundaries for a pass and a fail.

    Args:
        results: What `sequential.decide` returns, or a list or a dict by name of such decisions.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> import dperf, pandas as pd
        >>> log = pd.DataFrame({"subject": range(200), "errors": 0, "attempts": 3})
        >>> decision = dperf.sequential.decide(log, limit=0.05, acceptable=0.025)
        >>> dperf.plot.trace(decision).get_ylabel()
        'Evidence for a pass'
    """
    decisions = of_kind(results, DECISION)
    by_pairs = any(each.settings["error"] == "fmr" for each in decisions)
    ax = axes.labelled_axes(ax, "Ordered pairs" if by_pairs else "People", "Evidence for a pass")
    for each in decisions:
        name = _test_name(each, decisions)
        _draw_trace(ax, each.result, name, by_pairs=by_pairs, alone=len(decisions) == 1)
    if any(len(each.result.trace) for each in decisions):
        axes.add_legend_entry(ax, "passes at or above", linestyle=PASS_DASHES)
        axes.add_legend_entry(ax, "fails at or below", linestyle=FAIL_DASHES)
    ax.autoscale_view()
    scales.count_x_axis(ax, log=False)
    return axes.finish(ax, legend="below", warning=_warning(decisions))


def _draw_trace(ax: Axes, decision: Decision, name: str, *, by_pairs: bool, alone: bool) -> None:
    style = axes.style_for(ax, name)
    looks = decision.trace
    mark_every_look = len(looks) <= MAX_MARKED_LOOKS
    evidence = looks["evidence"].to_numpy(float)
    kept = thinning.thin_path(evidence)
    sizes = looks["comparison_pairs" if by_pairs else "subjects"].to_numpy(float)[kept]

    state = f"{decision.verdict} at {counted(decision.subjects, 'person', 'people')}"
    if looks.empty:
        state += ", no look yet"
    ax.plot(
        sizes,
        evidence[kept],
        color=style.colour,
        marker=style.marker,
        markevery=None if mark_every_look else [-1],
        markersize=5,
        linewidth=1.3,
        label=axes.escaped(comma_joined(name, state)),
    )
    # The axis runs from the start to the size reached, even before the first look.
    size_reached = decision.comparison_pairs if by_pairs else decision.subjects
    ax.update_datalim([(0, 0), (max(size_reached, 1), 0)])

    colour = axes.GREY if alone else style.colour
    for column, dashes in (("pass_boundary", PASS_DASHES), ("fail_boundary", FAIL_DASHES)):
        boundary = looks[column].to_numpy(float)[kept]
        if len(boundary) > 1 and (boundary == boundary[0]).all():
            ax.axhline(boundary[0], color=colour, linestyle=dashes, linewidth=1.2)
        else:
            marker = "_" if mark_every_look else ""
            ax.plot(sizes, boundary, dashes, color=colour, linewidth=1.2, marker=marker)


def stopping_times(results: Results, ax: Axes | None = None) -> Axes:
    """Plot the share of simulated tests that have a verdict by each size, beside the fixed size n*.

    Args:
        results: A `sequential.simulate` result, or a list or a dict by name of them.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes. Where the results differ in n*, sizes are shown as multiples of it.

    Example:
        >>> import dperf
        >>> device = dperf.sequential.BetaBinomial(rate=0.1)
        >>> runs = dperf.sequential.simulate(device, limit=0.2, acceptable=0.1, runs=20)
        >>> dperf.plot.stopping_times(runs).get_ylabel()
        'Runs with a verdict'
    """
    simulations = of_kind(results, SIMULATION)
    fixed_sizes = {int(each.result["fixed_size"]) for each in simulations}
    as_multiples = len(fixed_sizes) > 1
    only_fnmr = all(each.settings["error"] == "fnmr" for each in simulations)
    title = "People" if only_fnmr else "Comparison pairs"
    if as_multiples:
        title += ", as a multiple of n*"
    ax = axes.labelled_axes(ax, title, "Runs with a verdict")

    for each in simulations:
        unit = int(each.result["fixed_size"]) if as_multiples else 1
        _draw_stopping_times(ax, each.result, _test_name(each, simulations), unit)

    if as_multiples:
        ax.axvline(1, color=axes.GREY, linewidth=1)
        axes.add_legend_entry(ax, "fixed size n*", linewidth=1)
    else:
        (fixed_size,) = fixed_sizes
        ax.axvline(fixed_size, color=axes.GREY, linewidth=1)
        axes.add_legend_entry(ax, f"fixed size n* = {fixed_size:,}", linewidth=1)
        scales.count_x_axis(ax, log=False)
    ax.set_ylim(0, 1.02)
    scales.as_percent(ax.yaxis)
    return axes.finish(ax, legend="lower right", warning=_warning(simulations))


def _draw_stopping_times(ax: Axes, simulation: xr.Dataset, name: str, unit: int) -> None:
    """A step up at each verdict, and then level to the end of the longest run."""
    stops = simulation["stop"].values
    verdict_sizes = np.sort(stops[simulation["verdict"].values != "continue"])
    verdicts = len(verdict_sizes)
    sizes = np.r_[0, verdict_sizes, stops.max()]
    shares = np.r_[np.arange(verdicts + 1), verdicts] / simulation.sizes["run"]
    kept = thinning.thin_path(shares)
    style = axes.style_for(ax, name)
    ax.step(
        sizes[kept] / unit,
        shares[kept],
        where="post",
        color=style.colour,
        linestyle=style.dashes,
        label=axes.escaped(name),
    )


def planned_sizes(results: Results, ax: Axes | None = None) -> Axes:
    """Plot the people that each test of a plan needs, against the device's true error rate.

    Args:
        results: A `sequential.plan` result, or a dict of them by name.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes, with lines for the median run, for 97.5% of runs and for a fixed test.

    Example:
        >>> import dperf
        >>> plan = dperf.sequential.plan(limit=0.2, acceptable=0.1, runs=20)
        >>> dperf.plot.planned_sizes(plan).get_xlabel()
        'True FNMR'
    """
    plans = of_kind(results, PLAN)
    ax = axes.labelled_axes(ax, _true_rate_title(plans), "People (median)")
    for name, test in _planned_tests(plans):
        style = _draw_marked_line(ax, name, test["true_rate"], test["subjects_50"])
        ax.plot(test["true_rate"], test["subjects_97_5"], ":", color=style.colour)
        ax.axhline(int(test["fixed_subjects"]), color=axes.GREY, linewidth=1)
    axes.add_legend_entry(ax, "97.5% of runs", linestyle=":")
    axes.add_legend_entry(ax, "fixed size n*", linewidth=1)
    scales.as_percent(ax.xaxis)
    ax.update_datalim([(0, 0)])
    ax.autoscale_view()
    ax.yaxis.set_major_formatter("{x:,.0f}")
    return axes.finish(ax, legend="below", warning=_warning(plans))


def pass_chance(results: Results, ax: Axes | None = None) -> Axes:
    """Plot the chance of a pass against the device's true error rate.

    Crosses mark what the design promises: a chance of at most alpha at the limit, and of at least
    1 - beta at the acceptable rate.

    Args:
        results: A `sequential.plan` result, or a list of `sequential.simulate` results at
            different true rates, or a dict by name of these.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> import dperf
        >>> plan = dperf.sequential.plan(limit=0.2, acceptable=0.1, runs=20)
        >>> dperf.plot.pass_chance(plan).get_ylabel()
        'Chance of a pass'
    """
    given = of_kind(results, PLAN, SIMULATION)
    plans = [each for each in given if each.kind == PLAN]
    simulations = [each for each in given if each.kind == SIMULATION]
    ax = axes.labelled_axes(ax, _true_rate_title(given), "Chance of a pass")
    for name, test in _planned_tests(plans):
        _draw_marked_line(ax, name, test["true_rate"].values, test["pass_rate"].values)
    for name, points in simulated_pass_rates(simulations).items():
        true_rates, pass_rates = np.transpose(sorted(points))
        _draw_marked_line(ax, name, true_rates, pass_rates)

    for each in given:
        design = each.settings
        # A plan holds its acceptable rates as a coordinate, since it may have several.
        acceptable = np.ravel(design.get("acceptable") or each.result["acceptable"])
        rates = np.r_[design["limit"], acceptable]
        chances = np.r_[design["alpha"], np.full(len(acceptable), 1 - design["beta"])]
        ax.plot(rates, chances, "+", color=axes.BLACK, markersize=13)
    axes.add_legend_entry(
        ax, "the design's risks", color=axes.BLACK, marker="+", markersize=10, linestyle=""
    )
    ax.set_ylim(-0.02, 1.02)
    scales.as_percent(ax.xaxis)
    scales.as_percent(ax.yaxis)
    return axes.finish(ax, legend="best", warning=_warning(given))


def _warning(results: list[NamedResult]) -> str:
    """The published test looks quickest, so a plot that shows it says why it is not the default."""
    for each in results:
        tests = np.ravel(each.result["test"]) if each.kind == PLAN else [each.settings["test"]]
        if PUBLISHED_TEST in tests:
            return f"The published test ({PUBLISHED_TEST}) does not keep its risks."
    return ""


def _draw_marked_line(ax: Axes, name: str, x: ArrayLike, y: ArrayLike) -> axes.LineStyle:
    """Draw a solid line with a marker at each point, and return its style."""
    style = axes.style_for(ax, name)
    label = axes.escaped(name)
    ax.plot(x, y, f"{style.marker}-", color=style.colour, markersize=axes.MARKER_SIZE, label=label)
    return style


def simulated_pass_rates(simulations: list[NamedResult]) -> dict[str, list[tuple[float, float]]]:
    """The points (true rate, pass rate) of each test, from simulations that differ only in rate."""
    lines: dict[str, list[tuple[float, float]]] = {}
    for each in simulations:
        # For scores, the threshold is what sets the true rate.
        name = _test_name(each.without_labels("true_rate", "threshold"), simulations)
        point = (float(each.result["true_rate"]), float(each.result["pass_rate"]))
        lines.setdefault(name, []).append(point)
    return lines


def _test_name(named: NamedResult, among: list[NamedResult]) -> str:
    """Its name, with the settings that tell it from others of that name; or else its test."""
    namesakes = [other for other in among if other.name == named.name]
    labels = dict(named.labels)
    for setting in ("test", "limit", "acceptable", "alpha", "beta"):
        if len({other.settings[setting] for other in namesakes}) > 1:
            labels[setting] = named.settings[setting]
    return replace(named, labels=labels).name or str(named.settings["test"])


def _planned_tests(plans: list[NamedResult]) -> Iterator[tuple[str, xr.Dataset]]:
    """Each test at each acceptable rate: its name, and its fields along `true_rate`."""
    for plan in plans:
        for acceptable_label, tests in labelled_slices(plan.result, "acceptable"):
            for test in slices_along(with_dims(tests, "true_rate"), "test"):
                yield comma_joined(plan.name, str(test["test"].item()), acceptable_label), test


def _true_rate_title(results: list[NamedResult]) -> str:
    errors = sorted({each.settings["error"].upper() for each in results})
    return "True " + " or ".join(errors)
