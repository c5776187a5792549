"""The lookup table that lets the second pass count most scores without a search.

An even grid of cells covers the range where thresholds and impostors overlap. The first and the
last cell also take all scores beyond that range. A score's cell costs one multiplication.

    thresholds             |           |     |
    cells         [    ][    ][    ][    ][    ][    ]
    flagged               yes         yes   yes

A cell with no threshold in it lies within one bucket, so it is enough to count its scores. A cell
is *flagged* if its scores must be looked at one by one: it holds a threshold, or its scores are to
be kept.

Whole-number scores would defeat this, as most of them equal a threshold. So each cell has a twin,
an *exact cell*, for scores that are exactly its lower edge. Their value is known, so a count is
enough for them too. The cells are numbered: the ordinary ones, the exact ones, and one for NaN.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.scan.verification import kernels
from dperf.scan.verification.first_pass import bin_bounds
from dperf.scan.verification.pieces import pieces
from dperf.scan.verification.summary import Frequencies

_CELLS_PER_THRESHOLD = 8
_MIN_CELLS = 2**13  # with fewer, too many would be flagged
_MAX_CELLS = 2**18  # more would outgrow a processor's cache
_TAIL_SHARE = 1e-4  # of the impostors at each end may lie outside the grid
_MAX_EDGE = 1e38  # finite in float32


@dataclass(frozen=True)
class BucketLookup:
    """The thresholds of a second pass, what it keeps, and the grid that finds each score's bucket.

    Attributes:
        thresholds: Sorted. Bucket i holds the scores that reach exactly i of them.
        in_window: For each bucket, whether its scores are kept as a frequency table.
        is_recorded: For each bucket, whether its scores are kept one by one, with their people.
        tolerance: How far off the scores that are put in cells may be: 0 unless pre-filtered.
        centre: A value among the impostors, about which their moments are summed.
        grid: The parameters of `kernels.find_cells`.
        thresholds_before: For each ordinary cell, and for one past the last, how many thresholds
            lie in earlier cells. For a cell that holds none, this is its bucket.
        is_flagged: For each cell of any kind.
    """

    thresholds: FloatArray
    in_window: BoolArray
    is_recorded: BoolArray
    tolerance: float
    centre: float
    grid: FloatArray
    thresholds_before: IntArray
    is_flagged: BoolArray

    @classmethod
    def of(
        cls,
        thresholds: FloatArray,
        impostor_bins: Frequencies,
        *,
        windows: FloatArray,
        recorded_ranges: FloatArray,
        tolerance: float,
    ) -> "BucketLookup":
        """The table for these arguments of `second_pass`, and the histogram of the first."""
        impostors_start, _ = _quantile_bounds(impostor_bins, _TAIL_SHARE)
        _, impostors_end = _quantile_bounds(impostor_bins, 1 - _TAIL_SHARE)
        low = max(impostors_start, float(thresholds[0]))
        high = min(impostors_end, float(thresholds[-1]))
        grid = _even_grid(low, high, thresholds, tolerance)
        cells = _cell_count(grid)
        thresholds_before = _count_in_earlier_cells(thresholds, grid)

        in_window = _buckets_within(thresholds, windows)
        is_recorded = _buckets_within(thresholds, recorded_ranges)
        is_kept = (in_window | is_recorded).take(thresholds_before[:-1])
        is_flagged = np.zeros(2 * cells + 1, bool)
        is_flagged[:cells] = _near_a_threshold(thresholds, grid, tolerance) | is_kept
        if is_recorded.any() and not tolerance:
            # An exact cell tells its scores' value, but not their people.
            edges = _lower_edges(np.arange(cells), grid)
            for first, stop in np.searchsorted(edges, recorded_ranges):
                is_flagged[cells + first : cells + stop] = True

        # The median's bin can be wider than the spread of all the scores. A threshold inside it
        # is then nearer to them than either of its bounds.
        median_bounds = _quantile_bounds(impostor_bins, 0.5)
        centre = float(np.clip(thresholds[len(thresholds) // 2], *median_bounds))
        return cls(
            thresholds=thresholds,
            in_window=in_window,
            is_recorded=is_recorded,
            tolerance=tolerance,
            centre=centre,
            grid=grid,
            thresholds_before=thresholds_before,
            is_flagged=is_flagged,
        )

    @cached_property
    def records_any(self) -> bool:
        """Whether any score is kept with its people."""
        return bool(self.is_recorded.any())

    def from_unflagged_cells(self, cell_counts: AnyArray) -> tuple[Frequencies, Frequencies]:
        """What the unflagged cells add to the counts of the buckets, and to the windows' scores."""
        cells = _cell_count(self.grid)
        cell_counts = np.where(self.is_flagged, 0, cell_counts)
        ordinary_counts = cell_counts[:cells]
        exact_counts = cell_counts[cells:-1]
        occupied = np.flatnonzero(ordinary_counts != 0)
        ordinary = _totals(self.thresholds_before[occupied], ordinary_counts[occupied])

        occupied = np.flatnonzero(exact_counts != 0)
        values = _lower_edges(occupied, self.grid)
        counts = exact_counts[occupied].astype(np.int64)
        buckets = np.searchsorted(self.thresholds, values, side="right")
        bucket_counts = Frequencies.joined([ordinary, _totals(buckets, counts)])
        in_window = self.in_window[buckets]
        return bucket_counts, Frequencies(values[in_window], counts[in_window])


def _totals(buckets: IntArray, counts: AnyArray) -> Frequencies:
    """The sum of the `counts` of each of `buckets`, which never fall."""
    starts = np.flatnonzero(np.diff(buckets, prepend=-1))
    return Frequencies(
        buckets[starts].astype(np.int64), np.add.reduceat(counts, starts, dtype=np.int64)
    )


def _quantile_bounds(bins: Frequencies, share: float) -> tuple[float, float]:
    """Finite scores below and above the bin that holds this quantile."""
    if not bins.total:
        return 0.0, 0.0
    bounds = bin_bounds(bins.at_ranks(np.array([share * bins.total])))
    below, above = np.clip(bounds, -_MAX_EDGE, _MAX_EDGE).ravel().tolist()
    return below, above


def _even_grid(low: float, high: float, thresholds: FloatArray, tolerance: float) -> FloatArray:
    """A grid from `low` to `high`, with a spare cell or two at each end."""
    widened = [low - tolerance, max(low, high) + tolerance]
    low, high = np.clip(widened, -_MAX_EDGE, _MAX_EDGE).tolist()
    cells = min(max(_CELLS_PER_THRESHOLD * len(thresholds), _MIN_CELLS), _MAX_CELLS)
    float_spacing = abs(low) * float(np.finfo(thresholds.dtype).eps)
    min_width = max(float_spacing, tolerance / 4, 2.0**-100)
    # A power of two, so that scaling a score does not round it into another cell.
    width = 2.0 ** math.ceil(math.log2(max((high - low) / cells, min_width)))

    grid = np.empty(4, thresholds.dtype)
    grid[kernels.ORIGIN] = math.floor(low / width) - 1
    grid[kernels.SCALE] = 1 / width
    # NaN turns the exact cells off: a pre-filtered score's value is not known exactly.
    grid[kernels.WIDTH] = np.nan if tolerance else width
    grid[kernels.LAST_CELL] = math.ceil((high - low) / width) + 2
    return grid


def _cell_count(grid: FloatArray) -> int:
    """The number of ordinary cells."""
    return int(grid[kernels.LAST_CELL]) + 1


def _ordinary_cells(values: FloatArray, grid: FloatArray) -> IntArray:
    cells = np.empty(len(values), np.uint32)
    kernels.find_cells(values, grid, cells)
    return (cells % _cell_count(grid)).astype(np.int64)


def _lower_edges(cells: IntArray, grid: FloatArray) -> FloatArray:
    """The lower edge of each ordinary cell, which is the value of its exact twin."""
    with np.errstate(over="ignore"):
        return np.asarray((cells.astype(grid.dtype) + grid[kernels.ORIGIN]) * grid[kernels.WIDTH])


def _count_in_earlier_cells(values: FloatArray, grid: FloatArray, shift: float = 0) -> IntArray:
    """For each ordinary cell, and for one past the last, how many `values` + `shift` lie before."""
    counts = np.zeros(_cell_count(grid) + 1, np.int64)
    for piece in pieces(values):
        counts += np.bincount(_ordinary_cells(piece + shift, grid) + 1, minlength=len(counts))
    return np.cumsum(counts, dtype=np.int32)


def _near_a_threshold(thresholds: FloatArray, grid: FloatArray, tolerance: float) -> BoolArray:
    """Whether each ordinary cell overlaps any range of `tolerance` either side of a threshold."""
    begun_by_its_end = _count_in_earlier_cells(thresholds, grid, -tolerance)[1:]
    ended_before_it = _count_in_earlier_cells(thresholds, grid, tolerance)[:-1]
    return begun_by_its_end > ended_before_it


def _buckets_within(thresholds: FloatArray, ranges: FloatArray) -> BoolArray:
    """Whether each bucket lies in any of the (low, high) `ranges`, whose ends are thresholds."""
    within = np.zeros(len(thresholds) + 1, bool)
    for first, stop in np.searchsorted(thresholds, ranges.astype(thresholds.dtype)) + 1:
        within[first:stop] = True
    return within
