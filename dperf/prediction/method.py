"""The interface of a prediction method: the `Question` that it is asked, and its `Method` record.

The simplest method is one function. This one predicts that a larger gallery changes nothing:

    >>> def unchanged_rates(trials: Trials, question: Question) -> FloatArray:
    ...     within_rank = trials.beaten_by[:, None] < question.ranks
    ...     return np.tile(within_rank.mean(axis=0), (len(question.gallery_sizes), 1))
    >>> UNCHANGED = Method(unchanged_rates)

A line in `registry.METHODS` would give it a name.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.messages import Note
from dperf.prediction.tail_model.closed_set import Forecast
from dperf.scan.identification.summary import Trials

# The largest gallery that may be asked for, and so the reach of a method without a limit.
UNLIMITED = 10**12

Forecaster = Callable[[Trials, np.random.Generator], Forecast]


@dataclass(frozen=True)
class Question:
    """The rates that a method is to predict.

    Attributes:
        gallery_sizes: The people enrolled, the mate included, in ascending order. A method is
            asked only for sizes within its reach.
        ranks: A search succeeds if its mate is at the rank or better.
        seed: The seed of all the method's random draws.
        part: Which of the `parts` to answer for, from 0.
        parts: The number of tasks that share the trials. It is 1 unless the method is `divisible`.
    """

    gallery_sizes: IntArray
    ranks: IntArray
    seed: tuple[int, ...]
    part: int = 0
    parts: int = 1

    def rng(self) -> np.random.Generator:
        """The same stream at every call, so that all parts break their ties alike."""
        return np.random.default_rng(self.seed)

    def rows_of_part(self, trial_count: int) -> slice:
        """The trials that this part answers for."""
        start = trial_count * self.part // self.parts
        stop = trial_count * (self.part + 1) // self.parts
        return slice(start, stop)


def _unlimited_reach(trials: Trials) -> int:
    return UNLIMITED


def _no_notes(trials: Trials, question: Question, **options: object) -> list[Note]:
    return []


@dataclass(frozen=True)
class Method:
    """A way to predict, and what it needs from the scan of the scores.

    `reach` and `notes` may be given trials without their impostor scores (`Trials.top`).

    Attributes:
        rates: `rates(trials, question, **options)` gives the identification rates of the mated
            trials, over (gallery sizes, ranks).
        reach: The largest gallery that the method can predict from these trials.
        notes: `notes(trials, question, **options)` gives any warnings for the user.
        options: For each option, a function that checks a value and returns the one to use.
        divisible: Whether `rates` can answer for one part of the trials, in such a way that the
            answers of all parts add up to the rate. The parts then run in parallel.
        forecast: Fits a model of each search, as the tail models do. A method with a forecast has
            its own intervals, and also gives open-set rates and largest galleries.
        top_k: The fewest of each search's best impostor scores that the scan must keep.
        moments: Whether the scan must find the mean and standard deviation of each search.
        pooled: A field of `Trials` that a second scan must fill in, if the first could not keep
            every impostor score.
    """

    rates: Callable[..., FloatArray]
    reach: Callable[[Trials], int] = _unlimited_reach
    notes: Callable[..., list[Note]] = _no_notes
    options: Mapping[str, Callable[[object], object]] = field(default_factory=dict)
    divisible: bool = False
    forecast: Forecaster | None = None
    top_k: int = 0
    moments: bool = False
    pooled: Literal["pooled_share", "tnorm_share"] | None = None
