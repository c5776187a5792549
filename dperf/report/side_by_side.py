"""Several matchers' main rates in one table."""

from collections.abc import Iterator

from dperf.formatting import exact_percent
from dperf.plotting.inputs import Series, over
from dperf.report.answers import found_within, headline_point, headline_rate, with_interval

MOST_ROWS, MOST_COLUMNS = 24, 6  # past these it is no summary, and the auditor's tables serve


def rows(found: list[Series]) -> list[list[str]]:
    """The headings and then a row for each matcher, or nothing if there is nothing to compare."""
    cells: dict[str, dict[str, str]] = {}
    for each in (each for each in found if each.name and not each.only_for):
        for heading, text in _cells(each):
            if cells.setdefault(heading, {}).setdefault(each.name, text) != text:
                return []  # two analyses answer one question differently
    columns = {heading: own for heading, own in cells.items() if len(own) > 1}
    names = list(dict.fromkeys(name for own in columns.values() for name in own))
    if not columns or len(columns) > MOST_COLUMNS or len(names) > MOST_ROWS:
        return []
    body = [  # an interval goes under its rate
        [name, *(own.get(name, "-").replace(" (", "\n(") for own in columns.values())]
        for name in names
    ]
    return [["", *columns], *body]


def _cells(each: Series) -> Iterator[tuple[str, str]]:
    if each.kind == "verification":
        yield "Equal error rate", with_interval(each.result, "eer")
        if (point := headline_point(each.result, "fmr_target")) is not None:
            heading = f"Genuine rejected at an FMR of {exact_percent(point['fmr_target'])}"
            yield heading, with_interval(point, "fnmr")
    elif each.kind in ("identification", "predict"):
        point, how = headline_rate(each.result), ""
        if each.kind == "predict":
            point = over(point, "predictor").isel(predictor=0)
            how = f", predicted by {point['predictor'].item()}"
            how += "" if point["validated"] else " past the validated range"
        if point["rate"].notnull():
            place, size = found_within(int(point["max_rank"])), int(point["gallery_size"])
            yield f"Right person {place} of {size:,}{how}", with_interval(point, "rate")
