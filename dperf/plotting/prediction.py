"""Accuracy against gallery size."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.plotting import axes as canvas
from dperf.plotting import scales
from dperf.plotting.curves import Searched
from dperf.plotting.inputs import Results, Series, each_along, joined, of_kind, over
from dperf.prediction.published.binomial import POOL_PER_PERSON

MEASURED, PREDICTED, UNCHECKED = "measured", "predicted", "past the validated range"
DASHES = {MEASURED: "-", PREDICTED: (0, (4, 2)), UNCHECKED: (0, (1, 2))}


def gallery(results: Results, ax: Axes | None = None) -> Axes:
    """The identification rate against gallery size: measured solid, predicted dashed, with bands.

    Give a matcher's scores or `identification` result in one list with its `predict` result.
    """
    given = of_kind(results, "identification", "predict", "scores")
    ranks = _ranks(given, "predict") or _ranks(given, "identification") or [1]
    found = of_kind(
        given, "identification", "predict", from_scores=lambda s: Searched(s).by_gallery_size(ranks)
    )
    title = f"Rank-{ranks[0]} identification rate" if len(ranks) == 1 else "Identification rate"
    ax = canvas.axes(ax, "People in the gallery", title)
    lines = [line for each in found for line in _lines(each, ranks)]
    looks = {name: canvas.style(ax, name) for name in dict.fromkeys(line[0] for line in lines)}
    for name, kind, rates in lines:
        look = looks[name]
        line: dict[str, Any] = {"zorder": 3} if kind == MEASURED else {"mfc": "white"}
        if rates.attrs["points"] > canvas.FEW_POINTS and rates["rate"].count() > 1:
            # Several lines that cross must be told apart without their colours, too.
            line |= {"marker": look.marker, "markevery": 0.15} if name else {"marker": ""}
        canvas.line_with_band(ax, rates, "gallery_size", look, linestyle=DASHES[kind], **line)
        if name:
            canvas.key(ax, canvas.literal(name), color=look.colour, marker=look.marker, ms=5)
    for kind in (kind for kind in DASHES if any(line[1] == kind for line in lines)):
        unnamed = [looks[name].colour for name, own, _ in lines if own == kind and not name]
        canvas.key(ax, kind, color=[*unnamed, canvas.GUIDE][0], linestyle=DASHES[kind])
    scales.count_axis(ax, log=True)
    scales.share_axis(ax)
    return canvas.legend(ax, "lower left")


def _ranks(found: list[Series], kind: str) -> list[int]:
    results = (over(each.result, "max_rank") for each in found if each.kind == kind)
    return sorted({int(rank) for result in results for rank in result["max_rank"].values})


def _lines(each: Series, ranks: list[int]) -> Iterator[tuple[str, str, xr.Dataset]]:
    """The name, the kind and the rates of each stretch of line."""
    rates = over(each.result, "gallery_size").sortby("gallery_size")
    rates = rates.assign_attrs(points=rates.sizes["gallery_size"])
    methods = each_along(rates, "predictor", "{}") if each.kind == "predict" else [("", rates)]
    for method, by_rank in methods:
        for _, part in each_along(by_rank, "max_rank", ""):
            if (rank := int(part["max_rank"])) not in ranks:
                continue
            name = joined(each.name, method, f"rank {rank}" * (len(ranks) > 1))
            if each.kind != "predict":
                yield name, MEASURED, part
                continue
            if checked := int(part["validated"].sum()):
                yield name, PREDICTED, part.isel(gallery_size=slice(checked))
            if checked < part.sizes["gallery_size"]:
                yield name, UNCHECKED, part.isel(gallery_size=slice(max(checked - 1, 0), None))


TRUTH = canvas.Style("#222222", "*", "-")
SPLITS_SHOWN = (0.025, 0.975)


def methods(results: Results, ax: Axes | None = None) -> Axes:
    """Each method of a `study` against the truth: means, with bars over 95% of the splits."""
    found = of_kind(results, "study")
    ax = canvas.axes(ax, _rate_title(found), "")
    if len(found) == 1:
        study = over(found[0].result, "predictor")
        _truth_band(ax, study, "true rate", canvas.GUIDE, upright=True)
        names = study["predictor"].values.tolist()
        label = joined(found[0].name, "predicted")
        return canvas.dot_rows(ax, [canvas.Dots(label, names, *_spread(_predictions(study)))])
    splits: dict[str | None, dict[str, FloatArray]] = {None: {}}
    for number, each in enumerate(found, start=1):
        study, row = over(each.result, "predictor"), each.name
        if not row or row in splits[None]:
            row = joined(row, f"study {number}")
        splits[None][row] = study["true"].values
        for name, values in zip(study["predictor"].values, _predictions(study), strict=True):
            splits.setdefault(str(name), {})[row] = values
    dots = [
        canvas.Dots(name or "true rate", list(rows), *_spread(list(rows.values())))
        for name, rows in splits.items()
    ]
    return canvas.dot_rows(ax, [dots[0]._replace(look=TRUTH), *dots[1:]])


def binomial_effect(results: Results, ax: Axes | None = None) -> Axes:
    """The predicted rate against the impostor scores pooled, from a `study` of several pools."""
    found = [each for each in of_kind(results, "study") if pools(each.result)]
    if not found:
        raise DperfError(
            "This study has no pool sizes. Give it predictors such as "
            'dperf.Predictor("binomial", pool=600).'
        )
    ax = canvas.axes(ax, "Impostor scores pooled", _rate_title(found))
    for each in found:
        study, look = over(each.result, "predictor"), TRUTH
        for method, rows in pools(study).items():
            name = joined(each.name, method)
            look, sizes = canvas.style(ax, name), sorted(rows)
            rates, bars = _spread(_predictions(study)[[rows[size] for size in sizes]])
            label, line = canvas.literal(name), f"{look.marker}-"
            marks: dict[str, Any] = {"markersize": 4.5, "elinewidth": 0.9, "capsize": 3}
            ax.errorbar(sizes, rates, bars, fmt=line, color=look.colour, label=label, **marks)
        colour = look.colour if each.name else canvas.GUIDE
        _truth_band(ax, study, joined(each.name, "true rate"), colour, upright=False)
        ax.axvline(POOL_PER_PERSON * study.attrs["gallery_size"], color=canvas.GUIDE, ls=":", lw=1)
    canvas.key(ax, f"{POOL_PER_PERSON} scores a person", linestyle=":", linewidth=1)
    scales.count_axis(ax, log=True)
    scales.as_percent(ax.yaxis)
    return canvas.legend(ax, "below")


def pools(study: xr.Dataset) -> dict[str, dict[int, int]]:
    """For each method that was given pool sizes, the position of each size among the predictors."""
    labels, described = over(study, "predictor")["predictor"].values, study.attrs["predictors"]
    held = study.attrs["keep"] * ((study.attrs["searches"] + 1) // 2)
    found: dict[str, dict[int, int]] = {}
    for index, label in enumerate(labels):
        own_label = label not in described and len(labels) == len(described)
        if parts := re.fullmatch(r"(\S+) pool=(\d+)", described[index] if own_label else label):
            found.setdefault(parts[1], {})[min(int(parts[2]), held)] = index
    return found


def _predictions(study: xr.Dataset) -> FloatArray:
    return study["predicted"].transpose("predictor", "iteration").values


def _spread(splits: FloatArray | list[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """The mean of each row, and its error bars."""
    mean = np.array([row.mean() for row in splits])
    low, high = np.transpose([np.quantile(row, SPLITS_SHOWN) for row in splits])
    return mean, np.array([mean - low, high - mean]).clip(0)


def _truth_band(ax: Axes, study: xr.Dataset, name: str, colour: str, *, upright: bool) -> None:
    line, band = (ax.axvline, ax.axvspan) if upright else (ax.axhline, ax.axhspan)
    low, high = np.quantile(study["true"].values, SPLITS_SHOWN)
    band(low, high, color=colour, alpha=0.14, linewidth=0)
    line(float(study["true"].mean()), color=colour, lw=1.2, ls="--", label=canvas.literal(name))


def _rate_title(found: list[Series]) -> str:
    asked = {(each.settings["max_rank"], each.settings["gallery_size"]) for each in found}
    if len(asked) > 1:
        return "Identification rate"
    return "Rank-{} rate in a gallery of {:,}".format(*asked.pop())
