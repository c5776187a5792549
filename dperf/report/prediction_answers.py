"""A prediction in plain sentences, with how far to trust it."""

from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_UP, Context

import xarray as xr

from dperf.formatting import exact_percent, percent
from dperf.plotting.inputs import each_along, over
from dperf.prediction.method import UNLIMITED
from dperf.prediction.validation import MAX_TIMES
from dperf.report.answers import (
    BREAK,
    MAX_POINTS,
    Sentences,
    found_within,
    spoken_points,
    with_interval,
)


def prediction(result: xr.Dataset) -> Sentences:
    """The first predictor's answers at the best rank. The tables have the others'."""
    everything = over(result, "predictor", "gallery_size", "max_rank")
    rates = everything.sortby(["gallery_size", "max_rank"]).isel(predictor=0, max_rank=0)
    place, method = found_within(int(rates["max_rank"])), rates["predictor"].item()
    points = [point for _, point in each_along(rates, "gallery_size", "")]
    for point in ([each for each in points if each["extrapolation"] > 1] or points)[-MAX_POINTS:]:
        size = int(point["gallery_size"])
        if point["rate"].isnull():
            yield f"The method {method} cannot predict a gallery of {size:,} from this test."
            continue
        yield (
            f"In a gallery of {size:,}, the right person is predicted to come {place} in "
            f"{with_interval(point, 'rate')} of searches"
            + ("." if point["validated"] else ", though that size is past the validated range.")
        )
    for target in spoken_points(points[-1], "fpir_target"):
        if target["fnir"].notnull() and not target["usable"]:
            yield (
                f"At that size, no usable threshold is predicted to return a candidate for only "
                f"{exact_percent(target['fpir_target'])} of searches for someone not enrolled: "
                "one so strict would have rejected every enrolled person in this test."
            )
        elif target["fnir"].notnull():
            yield (
                f"At that size, a threshold meant to return a candidate for "
                f"{with_interval(target, 'fpir')} of searches for someone not enrolled would miss "
                f"{with_interval(target, 'fnir')} of searches for enrolled people."
            )
    for wanted in spoken_points(points[-1], "min_rate"):
        if wanted["largest_gallery"].notnull():
            yield _largest(wanted, place)
    yield BREAK
    yield from _trust(rates, several=everything.sizes["predictor"] > 1)


def _largest(wanted: xr.Dataset, place: str) -> str:
    aim = f"the right person comes {place} in {exact_percent(wanted['min_rate'])} of searches"
    if wanted["largest_gallery"] < 2:
        return f"There is no gallery so small that {aim}."
    tested = wanted.attrs["tested_gallery_size"]

    def size(field: str, rounding: str = ROUND_HALF_EVEN) -> str:
        found = int(wanted[field])
        if found > min(MAX_TIMES * tested, UNLIMITED - 1):
            return f"over {MAX_TIMES * tested:,}"
        two_digits = Context(prec=2, rounding=rounding).create_decimal(found)
        return f"{found if found <= tested else int(two_digits):,}"

    text = f"The largest gallery in which {aim} is estimated at {size('largest_gallery')}"
    if "largest_gallery_low" in wanted:
        low, high = size("largest_gallery_low", ROUND_DOWN), size("largest_gallery_high", ROUND_UP)
        ends = dict.fromkeys([low, high])
        text += f" ({' to '.join(ends)})" * (len(ends) > 1)
    return f"{text}."


def _trust(rates: xr.Dataset, *, several: bool) -> Sentences:
    facts, furthest = (
        rates.attrs,
        float(rates["extrapolation"].where(rates["rate"].notnull(), 0).max()),
    )
    if furthest >= 2:
        yield (
            f"These are predictions, not measurements, for up to {furthest:,.0f} times the "
            f"tested gallery of {facts['tested_gallery_size']:,}."
        )
    if several:
        yield f"They are by {rates['predictor'].item()}; the tables have the other methods'."
    rates = rates.isel(gallery_size=0)  # a backtest is the same for all
    if "backtest_rmse" in rates and rates["backtest_rmse"].notnull():
        yield (
            f"As a check, the same method predicted the tested gallery from galleries of "
            f"{facts['backtest_gallery_size']:,}: it gave "
            f"{percent(float(rates['backtest_predicted']))} on average, where "
            f"{percent(float(rates['backtest_measured']))} was measured."
        )
    yield from facts["notes"]
