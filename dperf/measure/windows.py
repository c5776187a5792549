"""Between the two passes of verification: the ranges of scores that the second must keep.

Each wanted threshold is decided by one impostor score. The first pass has a histogram of a sample
of the impostors, which says roughly where that score lies. A *window* is a range of the histogram's
bins that all but surely holds it.
"""

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.measure.thresholds import errors_allowed
from dperf.scan.verification.first_pass import bin_bounds, count_in_bins
from dperf.scan.verification.summary import FirstPass, Frequencies

_BELOW_ALL_BINS = 0
_ABOVE_ALL_BINS = 2**31


def choose_windows(first: FirstPass, targets: list[float]) -> FloatArray:
    """Rows of (low, high) scores: the window of the EER, and then that of each target FMR."""
    impostor_bins = first.impostor_bins
    allowed = errors_allowed(targets, impostor_bins.total)
    bins = np.concatenate(
        [
            _equal_error_bins(impostor_bins, count_in_bins([first.genuine]), first),
            _target_bins(impostor_bins, allowed, first),
        ]
    )
    low, _ = bin_bounds(bins[:, 0])
    _, high = bin_bounds(bins[:, 1])
    return np.column_stack([low, high]).astype(first.genuine.dtype)


def sampling_margin(counts: IntArray, sample: FirstPass) -> IntArray:
    """How far counts in the first pass's sample may stray from their expectations.

    It is 4.5 standard deviations, plus 10 for the skew of small counts.
    """
    if sample.stride == 1:  # the sample is every score
        return np.zeros(len(counts), np.int64)
    return (4.5 * np.sqrt(sample.design_effect * counts) + 10).astype(np.int64)


def _target_bins(impostor_bins: Frequencies, allowed: IntArray, sample: FirstPass) -> IntArray:
    """For each k `allowed`, the first and last bin that may hold the (k + 1)th best impostor."""
    total = impostor_bins.total
    rank = total - 1 - allowed  # from the lowest score
    margin = sampling_margin(allowed, sample)
    ranks = np.column_stack([rank - margin, rank + margin])
    bins = impostor_bins.at_ranks(ranks.clip(0, total - 1))
    bins = np.where(ranks < 0, _BELOW_ALL_BINS, bins)
    return np.where(ranks >= total, _ABOVE_ALL_BINS, bins)


def _equal_error_bins(
    impostor_bins: Frequencies, genuine_bins: Frequencies, sample: FirstPass
) -> IntArray:
    """One row: the first and the last bin in which FMR may fall below FNMR."""
    occupied = Frequencies.joined([impostor_bins, genuine_bins]).values
    bins = np.concatenate([[_BELOW_ALL_BINS], occupied, [_ABOVE_ALL_BINS]])
    false_matches = impostor_bins.total - impostor_bins.below(bins)
    fnmr = genuine_bins.below(bins) / genuine_bins.total
    matches_at_equal_rates = fnmr * impostor_bins.total

    def last_before_crossing(matches: IntArray) -> int:
        return int(np.sum(matches.clip(min=0) >= matches_at_equal_rates)) - 1

    margin = sampling_margin(false_matches, sample)
    first = last_before_crossing(false_matches - margin)
    last = last_before_crossing(false_matches + margin)
    last_bin = bins[last]
    if sample.stride > 1:
        # A sample may miss all the scores between two of its bins, so go on nearly to the next.
        next_occupied = bins[min(last + 1, len(bins) - 1)]
        last_bin = max(last_bin, next_occupied - 2)
    return np.array([[bins[first], last_bin]])
