"""What the sentences share: which points of a result they speak of, and how they put a rate."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from dperf.fields import interval_names
from dperf.formatting import ScoreScale, percent
from dperf.measure.evaluate import DEFAULT_FPIR
from dperf.measure.verification import DEFAULT_FMR
from dperf.plotting.slices import headline_point, slices_along, with_dims

# Among its own sentences, a function may yield NEW_PARAGRAPH and its result's notes. It yields the
# notes as they are, from `notes_of`, and the report then shows only their public wording.
Sentences = Iterator[str]
NEW_PARAGRAPH = "\N{PARAGRAPH SEPARATOR}"
# Cells of the table that sets matchers side by side: each is a column's heading and its text.
SummaryCells = Iterator[tuple[str, str]]

MAX_POINTS = 4  # of one result in sentences; the tables have them all
_DEFAULT_TARGETS = {"fmr_target": DEFAULT_FMR, "fpir_target": DEFAULT_FPIR}


def rate_in_words(point: xr.Dataset, field: str) -> str:
    """A rate, with its interval if it has one: "1.2% (0.80% to 1.9%)"."""
    rate = percent(float(point[field]))
    bounds = [point[name] for name in interval_names(field) if name in point]
    if not bounds or bounds[0].isnull():
        return rate
    low, high = bounds
    return f"{rate} ({percent(float(low))} to {percent(float(high))})"


def threshold_in_words(point: xr.Dataset, field: str = "given_threshold") -> str:
    """A threshold that the user gave, to follow "a score": "above 24", or "of at least 0.6"."""
    words = ScoreScale.of(point.attrs).in_words(float(point[field]), given=True)
    return f"of {words}" if words.startswith("at ") else words


def rank_in_words(point: xr.Dataset) -> str:
    """Where the right person must come at this point's rank: "first", or "in the top 5"."""
    rank = int(point["max_rank"])
    return "first" if rank == 1 else f"in the top {rank:,}"


def headline_rate(result: xr.Dataset) -> xr.Dataset:
    """The result at its best rank, in its largest gallery."""
    rates = with_dims(result, "gallery_size", "max_rank").sortby(["gallery_size", "max_rank"])
    return rates.isel(gallery_size=-1, max_rank=0)


def points_to_mention(result: xr.Dataset, dim: str) -> list[xr.Dataset]:
    """The first few points along `dim`, or just one if they are a measurement's default targets."""
    if dim not in result.coords:
        return []
    are_defaults = tuple(np.ravel(result[dim])) == _DEFAULT_TARGETS.get(dim)
    if are_defaults and "resolved" in result:
        headline = headline_point(result, dim)
        return [result.isel({dim: 0}) if headline is None else headline]
    return slices_along(result, dim)[:MAX_POINTS]


def rate_cell(point: xr.Dataset, qualifier: str = "") -> SummaryCells:
    """The cell of a measured or predicted identification rate, if there is such a rate."""
    if point["rate"].notnull():
        heading = f"Right person {rank_in_words(point)} of {int(point['gallery_size']):,}"
        yield heading + qualifier, rate_in_words(point, "rate")
