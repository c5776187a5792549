"""Accuracy against gallery size."""

from collections.abc import Iterator
from typing import Any

import xarray as xr
from matplotlib.axes import Axes

from dperf.report import canvas, scales
from dperf.report.curves import Searched
from dperf.report.series import Results, Series, each_along, joined, of_kind, over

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
