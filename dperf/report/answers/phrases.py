"""What the sentences share: which point of a result they speak of, and how they put a rate."""

import math
from collections.abc import Iterator

import xarray as xr

from dperf.formatting import percent
from dperf.plotting.slices import HEADLINE_TARGETS, with_dims
from dperf.report.answers.rows import OperatingPoint, rate_bounds, rate_cell

# A function may yield its result's notes among its own sentences. It yields them as they are, from
# `notes_of`, and the report then shows only their public wording.
Sentences = Iterator[str]


def range_in_words(point: xr.Dataset, field: str) -> str:
    """All that a rate's interval allows one to say of it: "between 0.80% and 1.9%"."""
    bounds = rate_bounds(point, field)
    if bounds is None:
        return f"about {percent(float(point[field]))}"
    low, high = bounds
    if low == 0 and high == 1:
        return "an unknown share"
    if low == 0:
        return f"at most {percent(high)}"
    if high == 1:
        return f"at least {percent(low)}"
    return f"between {percent(low)} and {percent(high)}"


def rate_in_words(point: xr.Dataset, field: str) -> str:
    """A rate, with its interval if it has one: "1.2% (0.80% to 1.9%)"."""
    return " ".join(rate_cell(point, field)).strip()


def rank_in_words(point: xr.Dataset) -> str:
    """Where the right person must come at this point's rank: "first", or "in the top 5"."""
    rank = int(point["max_rank"])
    return "first" if rank == 1 else f"in the top {rank:,}"


def headline_rate(result: xr.Dataset) -> xr.Dataset:
    """The result at its best rank, in its largest gallery."""
    rates = with_dims(result, "gallery_size", "max_rank").sortby(["gallery_size", "max_rank"])
    return rates.isel(gallery_size=-1, max_rank=0)


def point_to_explain(
    points: list[OperatingPoint], target_dim: str, *, or_unbounded: bool = False
) -> OperatingPoint | None:
    """The first given threshold, or else the measurable target nearest to the headline one.

    With `or_unbounded`, a target whose miss rate may be up to 100% serves if there is no other.
    """

    def distance(point: OperatingPoint) -> float:
        if not point.aim:
            return -1
        return abs(math.log(point.values[target_dim] / HEADLINE_TARGETS[target_dim]))

    resolved = [point for point in points if point.is_resolved]
    measurable = [point for point in resolved if point.is_bounded]
    if or_unbounded and not measurable:
        measurable = resolved
    return min(measurable, key=distance, default=None)


def unbounded(point: OperatingPoint, miss_rate: str) -> str:
    """Why the range of a measured miss rate reaches 100%."""
    return (
        f"The measured {miss_rate} at {point.aim} has a range up to 100%: the test is too small to "
        "tell how strict that threshold must be."
    )


def errors_at(point: OperatingPoint, *, misses: str, false_alarms: str) -> str:
    """Both error rates at an operating point, from a clause on each.

    At a target, the range of the misses covers the doubt about the threshold, so it is said of the
    target. That of the false alarms holds for the threshold that was found.
    """
    if not point.aim:
        return f"{_when_scores_match(point)}, {misses}, and {false_alarms}."
    return (
        f"At {point.aim}, {misses}. The threshold for that is an estimate. "
        f"{_when_scores_match(point)}, {false_alarms}."
    )


def _when_scores_match(point: OperatingPoint) -> str:
    """The start of a sentence: "If a match takes a score above 24"."""
    of = "of " if point.threshold.startswith("at ") else ""
    if point.threshold.endswith("score"):
        return f"If {point.threshold} is a match"
    return f"If a match takes a score {of}{point.threshold}"
