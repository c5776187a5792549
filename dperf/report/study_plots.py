"""How well prediction methods work: figures 2 to 7 of Tulyakov and Govindaraju."""

import re
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.prediction.published.binomial import POOL_PER_PERSON
from dperf.report import canvas, scales
from dperf.report.series import Results, Series, joined, of_kind, over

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
