"""The scores against which impostors are counted, and a grid of cells that places most at once.

Only the scores in a cell that holds a mark, or that is wanted, need a search among the marks.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.scores import counting_kernels as kernels
from dperf.scores.survey import bin_bounds
from dperf.verification_summaries import Frequencies, Survey

_CELLS = 2**13, 2**18  # fewer hold too many marks, and more outgrow a processor's cache
_STRAY_SHARE = 1e-4  # of the impostors at each end may lie outside the grid


@dataclass(frozen=True)
class Marks:
    """A gap is the scores that reach exactly so many marks."""

    scores: FloatArray
    in_window: BoolArray  # by gap
    is_listed: BoolArray
    tolerance: float  # the scores that are tallied may be this far off
    centre: float  # squares about a point among the impostors lose no digits
    grid: FloatArray  # see `cells_of`
    before: IntArray  # by cell, the marks in earlier ones
    picked: BoolArray  # by cell

    @classmethod
    def of(
        cls,
        scores: FloatArray,
        survey: Survey,
        windows: ArrayLike,
        listed: ArrayLike,
        *,
        tolerance: float,
    ) -> "Marks":
        low, middle, high = _bulk(survey.bins)
        centre = float(np.clip(scores[len(scores) // 2], *middle))  # a bin can be wider than all
        grid = _grid(max(low, float(scores[0])), min(high, float(scores[-1])), scores, tolerance)
        size = int(grid[3]) + 1

        def cells(values: FloatArray) -> IntArray:
            found = np.empty(len(values), np.uint32)
            kernels.cells_of(values, grid, found)
            return (found % size).astype(np.int64)

        before = np.cumsum(np.bincount(cells(scores) + 1, minlength=size + 1), dtype=np.int32)
        in_window, is_listed = _gaps_within(scores, windows), _gaps_within(scores, listed)
        # A cell is near a mark if it follows a mark's first cell and none after its last.
        opened = np.bincount(cells(scores - tolerance), minlength=size + 1)
        near = np.cumsum(opened - np.bincount(cells(scores + tolerance) + 1, minlength=size + 1))
        picked = np.zeros(2 * size + 1, bool)
        picked[:size] = (near[:-1] > 0) | (in_window | is_listed).take(before[:-1])
        if is_listed.any() and not tolerance:
            exact = _exact_values(np.arange(size), grid)
            for first, last in np.searchsorted(exact, np.reshape(listed, (-1, 2))):
                picked[size + first : size + last] = True
        return cls(scores, in_window, is_listed, tolerance, centre, grid, before, picked)

    def unpicked(self, tally: AnyArray) -> tuple[IntArray, Frequencies]:
        """From the counts of cells not picked: those of each gap, and the scores in windows."""
        tally, size = np.where(self.picked, 0, tally), len(self.before) - 1
        counts = np.bincount(self.before[:-1], tally[:size], len(self.scores) + 1).astype(np.int64)
        cells = np.flatnonzero(tally[size:-1] != 0)
        values, often = _exact_values(cells, self.grid), tally[size + cells].astype(np.int64)
        gaps = np.searchsorted(self.scores, values, side="right")
        np.add.at(counts, gaps, often)
        wanted = self.in_window[gaps]
        return counts, Frequencies(values[wanted], often[wanted])


def _exact_values(cells: IntArray, grid: FloatArray) -> FloatArray:
    with np.errstate(over="ignore"):
        return np.asarray((cells.astype(grid.dtype) + grid[0]) * grid[2])


def _gaps_within(marks: FloatArray, intervals: ArrayLike) -> BoolArray:
    within = np.zeros(len(marks) + 1, bool)
    for first, last in np.searchsorted(marks, np.reshape(intervals, (-1, 2))) + 1:
        within[first:last] = True
    return within


def _bulk(bins: Frequencies) -> tuple[float, tuple[float, float], float]:
    """Where the impostors start, the bounds of their median, and where they end."""
    if not bins.total:
        return 0.0, (0.0, 0.0), 0.0
    ranks = np.array([_STRAY_SHARE, 0.5, 1 - _STRAY_SHARE]) * bins.total
    under, over = np.clip(bin_bounds(bins.at_ranks(ranks)), -1e38, 1e38)
    return float(under[0]), (float(under[1]), float(over[1])), float(over[2])


def _grid(low: float, high: float, marks: FloatArray, tolerance: float) -> FloatArray:
    """A step that is a power of two, so that no rounding moves a score to another cell."""
    low, high = np.clip([low - tolerance, max(low, high) + tolerance], -1e38, 1e38).tolist()
    cells = min(max(8 * len(marks), _CELLS[0]), _CELLS[1])
    finest = max(abs(low) * float(np.finfo(marks.dtype).eps), tolerance / 4, 2.0**-100)
    step = 2.0 ** math.ceil(math.log2(max((high - low) / cells, finest)))
    origin, last = math.floor(low / step) - 1, math.ceil((high - low) / step) + 2
    # A rough score is never known to be exactly on the grid.
    return np.array([origin, 1 / step, np.nan if tolerance else step, last], marks.dtype)
