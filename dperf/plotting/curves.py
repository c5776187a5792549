"""Computes, from scores, results with enough points to draw as smooth curves."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from dperf.cluster import compute
from dperf.measure.bounds import Sides
from dperf.measure.identification import IdentificationOptions, identification_result
from dperf.prediction.predict import predict
from dperf.prediction.registry import Predictor
from dperf.prediction.validation import MAX_EXTRAPOLATION
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches
from dperf.scan.identification.summary import Trials

MEASURED_POINTS = 16
PREDICTED_POINTS = 10
# A CMC has every rank up to 10, and then some on a log scale up to 100.
EVERY_RANK_UP_TO = 10
LOG_SPACED_RANKS = 11
MAX_RANK = 100


def log_spaced(first: int, last: int, count: int) -> list[int]:
    """Up to `count` whole numbers from `first` to `last`, both included."""
    between = np.geomspace(first, last, count)[1:-1].round().tolist()
    return sorted({first, last, *map(int, between)})


class MeasuredCurves:
    """Identification rates by gallery size and by rank, from one scan of the scores."""

    def __init__(
        self, scores: xr.Dataset, confidence: float | None = 0.95, sides: Sides = 2
    ) -> None:
        self._confidence = confidence
        self._sides = sides
        self._searches = searches(scores, or_lists=True)
        blocks = scan.trial_blocks(self._searches, top_k=2)
        self._trials = Trials.join(compute(blocks, "Scanning scores"))
        scan.require_searches(self._trials.mated)
        self._tested_size = scan.measurable_size(self._trials.mated)

    def by_gallery_size(self, ranks: Iterable[int] = (1,)) -> xr.Dataset:
        """An `identification` result at sizes up to the tested one."""
        lists = self._searches.lists
        if lists is not None and not lists.decide_smaller_galleries:
            return self._rates(ranks, None)
        smallest = 10 if self._tested_size >= 100 else 2
        return self._rates(ranks, log_spaced(smallest, self._tested_size, MEASURED_POINTS))

    def by_rank(self) -> xr.Dataset:
        """An `identification` result at many ranks, in the tested gallery."""
        last = min(self._tested_size, MAX_RANK)
        if self._searches.lists is not None:
            last = int(min(last, self._searches.lists.last_rank))
        first_spaced = min(last, EVERY_RANK_UP_TO)
        ranks = [*range(1, first_spaced), *log_spaced(first_spaced, last, LOG_SPACED_RANKS)]
        return self._rates(ranks, None)

    def _rates(self, ranks: Iterable[int], sizes: list[int] | None) -> xr.Dataset:
        options = IdentificationOptions.checked(
            ranks, sizes, confidence=self._confidence, sides=self._sides
        )
        return identification_result(self._searches, self._trials, options)


def predicted_curve(
    scores: xr.Dataset,
    prediction: xr.Dataset,
    predictors: Iterable[str | Predictor] | None,
    ranks: Iterable[int],
) -> xr.Dataset:
    """`prediction` again, with more sizes on the way from the tested gallery to its own."""
    tested = prediction.attrs["tested_gallery_size"]
    sizes = prediction["gallery_size"].values.tolist()
    for name in prediction.keys() & {"largest_gallery", "largest_gallery_at_fnir"}:
        largest = int(prediction[name].fillna(2).max())
        sizes.append(min(largest, MAX_EXTRAPOLATION * tested))
    larger_sizes = [size for size in sizes if size > tested]
    on_the_way = log_spaced(tested, max(larger_sizes, default=tested), PREDICTED_POINTS)
    settings = prediction.attrs
    group_shares = None
    if "group_shares" in settings:
        names = prediction["group"].values.tolist()
        group_shares = dict(zip(names, settings["group_shares"], strict=True))
    return predict(
        scores,
        gallery_sizes=sorted({*on_the_way, *larger_sizes}),
        predictors=predictors,
        ranks=ranks,
        fpir=prediction.get("fpir_target"),
        by=settings["by"] if group_shares else None,
        group_shares=group_shares,
        twin_share=settings.get("twin_share"),
        confidence=settings.get("confidence"),
        seed=settings["seed"],
    )
