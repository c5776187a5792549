"""Lan and DeMets' (1983) boundaries: a one-sided risk, spent over a few looks."""

import math
from functools import lru_cache

import numpy as np
from scipy import optimize, special

from dperf._typing import FloatArray

POINTS = 601  # odd, for Simpson's rule
REACH = 8.0  # standard deviations below zero
HIGHEST = 37.0  # a boundary that spends less than the smallest float


def spent(shares: FloatArray, risk: float, spending: str) -> FloatArray:
    """The risk used up once `shares` of the information are in."""
    if spending == "pocock":
        return np.asarray(risk * np.log1p((math.e - 1) * shares))
    return np.asarray(2 * special.ndtr(special.ndtri(risk / 2) / np.sqrt(shares)))


@lru_cache
def boundaries(shares: tuple[float, ...], risk: float, spending: str) -> tuple[float, ...]:
    """The z value to reach at each look, by Armitage, McPherson and Rowe's recursion."""
    allowances = np.diff(spent(np.array(shares), risk, spending), prepend=0)
    simpson = np.r_[1, np.tile([4, 2], POINTS // 2 - 1), 4, 1] / 3
    sums, masses = np.zeros(1), np.ones(1)  # where a Brownian motion that has not crossed may be
    found = []
    for share, step, allowance in zip(shares, np.diff(shares, prepend=0), allowances, strict=True):
        scale, spread = math.sqrt(share), math.sqrt(step)
        arguments = (scale / spread, sums / spread, masses, allowance)
        boundary = HIGHEST
        if _overspent(HIGHEST, *arguments) < 0:
            boundary = optimize.brentq(_overspent, -REACH, HIGHEST, arguments)
        found.append(boundary)
        later, width = np.linspace(-REACH * scale, boundary * scale, POINTS, retstep=True)
        density = np.exp(-0.5 * ((later[:, None] - sums) / spread) ** 2) @ masses
        sums, masses = later, density * simpson * width / (spread * math.sqrt(2 * math.pi))
    return tuple(found)


def _overspent(z: float, scale: float, sums: FloatArray, masses: FloatArray, most: float) -> float:
    return float(masses @ special.ndtr(sums - z * scale)) - most
