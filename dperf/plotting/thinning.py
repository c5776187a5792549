"""Picks the few points of a long curve that are enough to draw it."""

import math

import numpy as np
from scipy.special import ndtr

from dperf._typing import FloatArray, IntArray
from dperf.plotting.scales import deviate

STEPS = 1000  # across a plot: a thinned curve is never further than one from the whole curve
MAX_UNTHINNED = 4 * STEPS


def thin_curve(*coordinates: FloatArray) -> IntArray:
    """The indices that keep the shape of a curve of rates, each of which only rises or falls."""
    count = len(coordinates[0])
    if count <= MAX_UNTHINNED:
        return np.arange(count)
    last = count - 1
    kept = [np.array([0, last])]
    for rates in coordinates:
        if rates[0] > rates[-1]:
            kept.append(last - _around_even_levels(rates[::-1]))
        else:
            kept.append(_around_even_levels(rates))
    return np.unique(np.concatenate(kept))


def _around_even_levels(rising: FloatArray) -> IntArray:
    """The indices on both sides of where the rates cross levels evenly spaced in deviates."""
    first_above_zero = np.searchsorted(rising, 0, "right")
    last_below_one = np.searchsorted(rising, 1) - 1
    lowest, highest = deviate(rising.take([first_above_zero, last_below_one], mode="clip"))
    levels = ndtr(np.linspace(lowest, highest, 2 * STEPS))
    crossings = np.r_[np.searchsorted(rising, levels), first_above_zero, last_below_one + 1]
    return np.concatenate([crossings - 1, crossings]).clip(0, len(rising) - 1)


def thin_path(heights: FloatArray) -> IntArray:
    """The indices that keep the shape of any path: its ends, and each short stretch's extremes."""
    count = len(heights)
    if count <= MAX_UNTHINNED:
        return np.arange(count)
    stretch_length = math.ceil(count / STEPS)
    padding = -count % stretch_length
    stretches = np.pad(heights, (0, padding), "edge").reshape(-1, stretch_length)
    starts = np.arange(0, count, stretch_length)
    lowest = starts + stretches.argmin(axis=1)
    highest = starts + stretches.argmax(axis=1)
    return np.unique(np.r_[0, lowest, highest, count - 1])
