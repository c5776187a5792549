"""What a predictor is asked, and what it must say about itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.prediction.tail_model.closed_set import Forecast
from dperf.scan.identification.summary import Trials

UNLIMITED = 10**12
Forecaster = Callable[[Trials, np.random.Generator], Forecast]


@dataclass(frozen=True)
class Question:
    gallery_sizes: IntArray  # rising, and all within the predictor's reach
    ranks: IntArray
    seed: tuple[int, ...]
    # A divisible method answers for this one of so many parts of the trials; the answers add up.
    part: tuple[int, int] = (0, 1)

    def rng(self) -> np.random.Generator:
        """The same stream at every call, so that all parts break their ties alike."""
        return np.random.default_rng(self.seed)

    def span(self, count: int) -> tuple[int, int]:
        """The start and the end of this part among `count` trials."""
        index, parts = self.part
        return count * index // parts, count * (index + 1) // parts


@dataclass(frozen=True)
class Method:
    """A way to predict. `reach` and `notes` get the trials without their `top`."""

    # (trials, question, **options) -> rates over (gallery sizes, ranks)
    rates: Callable[..., FloatArray]
    reach: Callable[[Trials], int] = lambda trials: UNLIMITED
    notes: Callable[..., list[str]] = lambda trials, question, **options: []
    # Each option's check, which returns the value to use.
    options: dict[str, Callable[[Any], Any]] = field(default_factory=dict)
    divisible: bool = False
    # A model of each search. It brings its own intervals, open-set rates and largest galleries.
    forecast: Forecaster | None = None
    # What the scan must provide.
    top_k: int = 0
    moments: bool = False
    pooled: str | None = None  # "pooled_share" or "tnorm_share"
