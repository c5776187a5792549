"""The few points of a long curve that are enough to draw it."""

import numpy as np
from scipy.special import ndtr

from dperf._typing import FloatArray, IntArray
from dperf.plotting.scales import deviate

STEPS = 1000  # across a plot: a thinned curve is never further than one from the whole curve


def thin_curve(*coordinates: FloatArray) -> IntArray:
    """The points that keep the shape of a curve of rates that only rise or only fall."""
    count = len(coordinates[0])
    if count <= 4 * STEPS:
        return np.arange(count)
    kept = [np.array([0, count - 1])]
    for rates in coordinates:
        falls = rates[0] > rates[-1]
        rising = rates[::-1] if falls else rates
        # Between the least rate above 0 and the greatest below 1, evenly in normal deviates.
        ends = [np.searchsorted(rising, 0, "right"), np.searchsorted(rising, 1) - 1]
        least, greatest = deviate(rising.take(ends, mode="clip"))
        levels = ndtr(np.linspace(least, greatest, 2 * STEPS))
        crossings = np.r_[np.searchsorted(rising, levels), ends[0], ends[1] + 1]
        both_sides = np.r_[crossings - 1, crossings].clip(0, count - 1)
        kept.append(count - 1 - both_sides if falls else both_sides)
    return np.unique(np.concatenate(kept))


def thin_path(heights: FloatArray) -> IntArray:
    """The points that keep the shape of any path: the extremes of each short stretch."""
    count = len(heights)
    if count <= 4 * STEPS:
        return np.arange(count)
    length = -(-count // STEPS)
    stretches = np.pad(heights, (0, -count % length), "edge").reshape(-1, length)
    starts = np.arange(0, count, length)
    extremes = starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)
    return np.unique(np.r_[0, *extremes, count - 1])
