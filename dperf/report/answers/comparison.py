"""Differences between matchers, and what fusing them gains."""

from collections.abc import Iterator
from itertools import combinations

import xarray as xr

from dperf.formatting import counted, exact_percent
from dperf.messages.measure import THRESHOLD_UNBOUNDED
from dperf.plotting.comparison import RATE_NAMES, points_of
from dperf.plotting.slices import slices_along, with_dims
from dperf.report.answers.phrases import Sentences, rank_in_words, rate_in_words
from dperf.report.answers.rows import (
    GALLERY,
    AnswerRow,
    Cells,
    Rows,
    TableCell,
    TableColumn,
    bounds_of,
    rate_cell,
)
from dperf.results import notes_of

_MATCHERS = TableColumn("Matchers")
_RATE = TableColumn("Rate")
_BETTER = TableColumn("Better")
_LEAST_SHOWN = 1e-5
_VERIFICATION_TABLE = "Checking a claimed identity"


def difference_rows(result: xr.Dataset) -> Rows:
    """For each two matchers, their rates at each size and target, and which is better."""
    for first, second, contrast in _contrasts(result):
        caption = f"{first} against {second}" if len(result.attrs["matchers"]) > 2 else ""
        for rate, point in _points_of_all_rates(contrast):
            difference = _in_points(float(point[f"{rate}_difference"]))
            bounds = bounds_of(point, f"{rate}_difference")
            interval = "" if bounds is None else "({} to {})".format(*map(_in_points, bounds))
            cells = {
                _RATE: TableCell(*_rate_column(rate, point)),
                **_gallery_cell(rate, point),
                TableColumn(first, "first"): _own_rate(point, f"first_{rate}"),
                TableColumn(second, "second"): _own_rate(point, f"second_{rate}"),
                TableColumn("Difference", "percentage points"): TableCell(difference, interval),
            }
            if bounds is not None:
                cells[_BETTER] = _better_cell(
                    result, rate, point, _better(rate, point, first, second)
                )
            yield AnswerRow(cells, caption)


def _better_cell(result: xr.Dataset, rate: str, point: xr.Dataset, better: str | None) -> TableCell:
    if better:
        return TableCell(better)
    is_too_small = _threshold_is_unbounded(result, rate, point)
    return TableCell("unclear", "test too small to measure this threshold" if is_too_small else "")


def _threshold_is_unbounded(result: xr.Dataset, rate: str, point: xr.Dataset) -> bool:
    """Whether the point is measured at a target whose threshold may lie past every score."""
    if rate == "rate" or (rate == "fnir" and point["is_predicted"].any()):
        return False
    target = float(point["fpir_target" if rate == "fnir" else "fmr_target"])
    return any(
        note.fields["miss_rate"] == rate.upper() and target in note.fields.get("values", ())
        for note in notes_of(result.attrs)
        if THRESHOLD_UNBOUNDED.matches(note)
    )


def _own_rate(point: xr.Dataset, field: str) -> TableCell:
    """One matcher's rate. It has no interval here, so a model's last digits are not shown."""
    rate = float(point[field])
    if 0 < min(rate, 1 - rate) < _LEAST_SHOWN:
        return TableCell(f"nearly {rate:.0%}")
    return rate_cell(point, field)


def differences(result: xr.Dataset) -> Sentences:
    """For each two matchers, in how many rows each is clearly better."""
    if "confidence" not in result.attrs:
        yield "Without intervals, the table cannot say which differences are more than chance."
        return
    fnir_points = [point for rate, point in _points_of_all_rates(result) if rate == "fnir"]
    has_prediction = any(point["is_predicted"].any() for point in fnir_points)
    if has_prediction and any(
        _threshold_is_unbounded(result, "fnir", each) for each in fnir_points
    ):
        yield (
            "The measured FNIR is less sure than the predicted one. Its threshold rests on the few "
            "best scores of strangers, and may lie past them all. A prediction fits a model to "
            "many more scores, and is surer only as far as that model holds."
        )
    for first, second, contrast in _contrasts(result):
        betters = [_better(*each, first, second) for each in _points_of_all_rates(contrast)]
        rates = counted(len(betters), "rate")
        for name, other in ((first, second), (second, first)):
            if name in betters:
                yield f"{name} is better than {other} in {betters.count(name)} of the {rates}."
        if not any(betters):
            yield f"In these rates, neither {first} nor {second} is clearly better."
        elif not all(betters):
            yield "In the rest, neither is clearly better."
    yield (
        "A difference is the first matcher's rate less the second's. Where its range includes 0, "
        "it may be chance. The matchers are judged on the same people, so a difference can be "
        "clear even where their own ranges overlap."
    )


def _contrasts(result: xr.Dataset) -> Iterator[tuple[str, str, xr.Dataset]]:
    """The names of each two matchers, and their part of the result."""
    names = {" - ".join(two): two for two in combinations(result.attrs["matchers"], 2)}
    for contrast in slices_along(result, "contrast"):
        first, second = names[contrast["contrast"].item()]
        yield first, second, contrast


def _better(rate: str, point: xr.Dataset, first: str, second: str) -> str | None:
    """The better matcher, if the interval of the difference shows one."""
    low, high = bounds_of(point, f"{rate}_difference") or (0, 0)
    if low <= 0 <= high:
        return None
    first_is_higher = low > 0
    higher_is_better = rate == "rate"
    return first if first_is_higher == higher_is_better else second


def subset_rows(result: xr.Dataset) -> Rows:
    """Each subset's rates: a row for each gallery size, and one for verification."""
    for subset in slices_along(result, "subset"):
        name = {_MATCHERS: TableCell(subset["subset"].item())}
        by_size: dict[int, Cells] = {}
        verification: Cells = {}
        for rate, point in _points_of_all_rates(subset):
            cells = verification
            if rate != "fnmr":
                cells = by_size.setdefault(int(point["gallery_size"]), _gallery_cell(rate, point))
            cells[_rate_column(rate, point)] = rate_cell(point, rate)
        for size, cells in by_size.items():
            yield AnswerRow(name | cells, order=(size,))
        if verification:
            yield AnswerRow(name | verification, _VERIFICATION_TABLE if by_size else "")


def subsets(result: xr.Dataset) -> Sentences:
    """The subset of each size that did best, by the first rate in the largest gallery."""
    points = list(_points_of_all_rates(with_dims(result, "subset")))
    rate = points[0][0]
    of_rate = [point for name, point in points if name == rate]
    point = max(of_rate, key=lambda each: 0 if rate == "fnmr" else int(each["gallery_size"]))
    where = "" if rate == "fnmr" else f" in a gallery of {int(point['gallery_size']):,}"
    yield f"Judged by {_rate_column(rate, point).meaning}{where}:"
    for size, alike in point.groupby("matchers"):
        errors = 1 - alike[rate] if rate == "rate" else alike[rate]
        best = alike.isel(subset=int(errors.values.argmin()))
        yield (
            f"With {counted(size, 'matcher')}, the best was {best['subset'].item()}, at "
            f"{rate_in_words(best, rate)}."
        )
    yield "The best of several subsets looks a little better than it is: chance helped choose it."


def _points_of_all_rates(result: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """Each rate's name, with the result at each size, rank and target where it is known."""
    for rate in RATE_NAMES:
        field = rate if rate in result else f"{rate}_difference"
        if field not in result:
            continue
        for at_rank in slices_along(result, "max_rank") if rate == "rate" else [result]:
            points = points_of(at_rank, rate)
            yield from ((rate, point) for point in points if point[field].notnull().all())


def _rate_column(rate: str, point: xr.Dataset) -> TableColumn:
    if rate == "rate":
        rank = int(point["max_rank"])
        return TableColumn(f"Rank {rank:,}", f"right person {rank_in_words(point)}")
    if rate == "fnir":
        return TableColumn("FNIR", f"misses at FPIR {exact_percent(point['fpir_target'])}")
    return TableColumn("FNMR", f"rejections at FMR {exact_percent(point['fmr_target'])}")


def _gallery_cell(rate: str, point: xr.Dataset) -> Cells:
    if rate == "fnmr":
        return {}
    basis = "predicted" if point["is_predicted"].any() else "measured"
    return {GALLERY: TableCell(f"{int(point['gallery_size']):,}", basis)}


def _in_points(difference: float) -> str:
    """In percentage points: to one decimal, or to two digits if they are fewer than 1."""
    points = 100 * difference
    if points == 0:
        return "0"
    if abs(points) >= 1:
        return f"{points:+.1f}"
    if abs(points) < 1e-4:
        return "just under 0" if points < 0 else "just over 0"
    return f"{points:+.2g}"
