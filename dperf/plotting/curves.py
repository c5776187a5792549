"""Results with enough points to draw, from scores."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from dperf.cluster import compute
from dperf.measure.identification import IdentificationOptions, from_trials_summary
from dperf.prediction.predict import predict
from dperf.prediction.validation import MAX_TIMES
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches
from dperf.scan.identification.summary import Trials

MEASURED_POINTS, PREDICTED_POINTS = 16, 10
WORST_RANK = 100


def log_spaced(first: int, last: int, count: int) -> list[int]:
    """Whole numbers from `first` to `last`, both included."""
    inner = np.geomspace(first, last, count)[1:-1].round().tolist()
    return sorted({first, last, *map(int, inner)})


class Searched:
    """One scan of the scores, from which measured curves follow."""

    def __init__(self, scores: xr.Dataset, confidence: float | None = 0.95) -> None:
        plan = searches(scores)
        self._trials = Trials.join(compute(scan.trial_blocks(plan, top_k=2), "Scanning scores"))
        scan.require_searches(self._trials.mated)
        self._plan, self._confidence = plan, confidence
        self.tested = scan.measurable_size(self._trials.mated)

    def by_gallery_size(self, ranks: Iterable[int] = (1,)) -> xr.Dataset:
        smallest = 10 if self.tested >= 100 else 2
        return self._rates(ranks, log_spaced(smallest, self.tested, MEASURED_POINTS))

    def by_rank(self) -> xr.Dataset:
        worst = min(self.tested, WORST_RANK)
        ranks = {*range(1, min(worst, 10)), *log_spaced(min(worst, 10), worst, 11)}
        return self._rates(sorted(ranks), None)

    def _rates(self, ranks: Iterable[int], sizes: list[int] | None) -> xr.Dataset:
        request = IdentificationOptions.checked(
            ranks, sizes, None, None, "score", 0.5, self._confidence
        )
        return from_trials_summary(self._plan, self._trials, request)


def predicted_curve(
    scores: xr.Dataset, asked: xr.Dataset, predictors: Any, ranks: Iterable[int]
) -> xr.Dataset:
    """The rates of the prediction `asked`, and those on the way to them from the tested gallery."""
    facts, sizes = asked.attrs, asked["gallery_size"].values.tolist()
    tested = facts["tested_gallery_size"]
    if "largest_gallery" in asked:
        sizes.append(min(int(asked["largest_gallery"].fillna(2).max()), MAX_TIMES * tested))
    between = log_spaced(tested, max(tested, *sizes), PREDICTED_POINTS)
    return predict(
        scores,
        gallery_sizes=sorted({*between, *(size for size in sizes if size > tested)}),
        predictors=predictors,
        ranks=ranks,
        confidence=facts.get("confidence"),
        seed=facts["seed"],
    )
