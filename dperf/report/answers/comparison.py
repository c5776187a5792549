"""Differences between matchers, and what fusing them gains."""

from collections.abc import Iterator
from itertools import combinations

import xarray as xr

from dperf.formatting import counted, exact_percent
from dperf.plotting.comparison import RATE_NAMES, points_of
from dperf.plotting.slices import HEADLINE_TARGETS, slices_along, with_dims
from dperf.report.answers.phrases import Sentences, rank_in_words, rate_in_words
from dperf.report.answers.rows import AnswerRow, Rows, TableCell, TableColumn, bounds_of, rate_cell

_MATCHERS = TableColumn("Matchers")
_QUESTION = TableColumn("Rate")
_FIRST = TableColumn("First")
_SECOND = TableColumn("Second")
_DIFFERENCE = TableColumn("Difference", "in percentage points")
_BETTER = TableColumn("Better")


def difference_rows(result: xr.Dataset) -> Rows:
    """For each two matchers, their rates at each headline point, and which is better."""
    names = {" - ".join(two): two for two in combinations(result.attrs["matchers"], 2)}
    for contrast in slices_along(result, "contrast"):
        first, second = names[contrast["contrast"].item()]
        for rate, point in _headline_points(contrast):
            cells = {
                _MATCHERS: TableCell(first, f"against {second}"),
                _QUESTION: TableCell(_question(rate, point)),
                _FIRST: rate_cell(point, f"first_{rate}"),
                _SECOND: rate_cell(point, f"second_{rate}"),
                _DIFFERENCE: TableCell(_points(float(point[f"{rate}_difference"]))),
            }
            bounds = bounds_of(point, f"{rate}_difference")
            if bounds is not None:
                low, high = bounds
                interval = f"({_points(low)} to {_points(high)})"
                cells[_DIFFERENCE] = cells[_DIFFERENCE]._replace(detail=interval)
                first_is_better = (low > 0) == (rate == "rate")
                better = first if first_is_better else second
                cells[_BETTER] = TableCell("not shown" if low <= 0 <= high else better)
            yield AnswerRow(cells)


def differences(result: xr.Dataset) -> Sentences:
    """How to read the differences."""
    yield (
        "All matchers are judged on the same people, so a difference can be clear even where "
        "their own ranges overlap. If its range holds 0, it may be chance."
    )


def subset_rows(result: xr.Dataset) -> Rows:
    """Each subset's rates at the headline points."""
    points = list(_headline_points(with_dims(result, "subset")))
    for subset in with_dims(result, "subset")["subset"].values.tolist():
        rates = {
            TableColumn(_question(rate, point)): rate_cell(point.sel(subset=subset), rate)
            for rate, point in points
        }
        yield AnswerRow({_MATCHERS: TableCell(subset), **rates})


def subsets(result: xr.Dataset) -> Sentences:
    """The best subset of each size, by the first rate in the largest gallery."""
    points = list(_headline_points(with_dims(result, "subset")))
    rate = points[0][0]
    point = [point for name, point in points if name == rate][-1]
    bests = []
    for size, alike in point.groupby("matchers"):
        errors = 1 - alike[rate] if rate == "rate" else alike[rate]
        best = alike.isel(subset=int(errors.values.argmin()))
        matchers = counted(size, "matcher")
        bests.append(f"{rate_in_words(best, rate)} with {matchers} ({best['subset'].item()})")
    yield f"{_question(rate, point)}: at best {'; '.join(bests)}."
    yield "The best of several subsets looks a little better than it is: chance helped choose it."


def _headline_points(result: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """Each rate at its usual target, in the smallest and the largest gallery."""
    for dim in HEADLINE_TARGETS.keys() & result.sizes.keys():
        result = result.sortby(dim).sel({dim: HEADLINE_TARGETS[dim]}, method="nearest")
    if result.sizes.get("gallery_size", 1) > 2:
        result = result.sortby("gallery_size").isel(gallery_size=[0, -1])
    for rate in RATE_NAMES:
        field = rate if rate in result else f"{rate}_difference"
        if field in result:
            points = points_of(result, rate)
            yield from ((rate, point) for point in points if point[field].notnull().all())


def _question(rate: str, point: xr.Dataset) -> str:
    if rate == "fnmr":
        return f"FNMR at FMR {exact_percent(point.fmr_target)}"
    gallery = f"{int(point['gallery_size']):,}"
    if point["is_predicted"].any():
        gallery += ", predicted"
    if rate == "rate":
        return f"Right person {rank_in_words(point)} of {gallery}"
    fpir = exact_percent(point["fpir_target"])
    return f"FNIR at FPIR {fpir} in a gallery of {gallery}"


def _points(difference: float) -> str:
    """In percentage points: to one decimal, or to two digits if they are fewer than 1."""
    points = 100 * difference
    return f"{points:+.1f}" if abs(points) >= 1 else f"{points:+.2g}"
