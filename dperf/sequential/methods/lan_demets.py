"""A group sequential test, for labs that look only a few times.

It looks when the units are worth set shares of a full number of independent trials. With E errors
in I trials, z = 2 sqrt(I) (asin sqrt(limit) - asin sqrt((E + 1) / I)) is compared with the boundary
that spends alpha, and its mirror about `acceptable` with the one that spends beta. The extra error
allows for counts being whole. The full size is the smallest at which the two boundaries meet.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import optimize, special

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.sequential import protocols
from dperf.sequential.design import Design
from dperf.sequential.methods import effective_size as shared_people
from dperf.sequential.units import Course, Units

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


# People who err on every attempt, imagined beside those seen: some may not have come yet.
UNSEEN_FAILERS = 2.0
DOUBTFUL_ERRORS = 1.5


def follow(units: Units, design: Design) -> Course:
    readings = protocols.read(units, design.protocol)
    trials = _effective_trials(units, readings.high[0], design)
    full = full_trials(design)
    reached = np.maximum.accumulate(trials, axis=1)
    looks = np.searchsorted(np.array(design.looks) * full, reached, side="right")
    now = np.nonzero(np.diff(looks, axis=1, prepend=0))
    look, worth = looks[now] - 1, trials[now]
    high, low = (rate[now] for rate in protocols.running_rates(readings))
    to_pass, to_fail = (np.array(side)[look] for side in _boundaries(design))
    z = _score(design.limit, high + 1 / worth, worth)
    evidence, pass_at, fail_at = (np.full(trials.shape, x) for x in (0.0, np.inf, -np.inf))
    evidence[now], pass_at[now] = z, to_pass
    below = np.minimum(z - _score(design.acceptable, low, worth) - to_fail, to_pass)
    # The last look decides, unless unexplained attempts leave the count of errors in doubt.
    decides = (look == len(design.looks) - 1) & ((high - low) * (now[1] + 1) <= DOUBTFUL_ERRORS)
    fail_at[now] = np.where(decides, to_pass, below)
    return Course(evidence, pass_at, fail_at, trials, full)


@lru_cache
def full_trials(design: Design) -> float:
    """The independent trials at the last look."""
    to_pass, to_fail = (side[-1] for side in _boundaries(design))

    def spare_errors(log_trials: float) -> float:
        trials = math.exp(log_trials)
        passes = max(_angle(design.limit) - to_pass / (2 * math.sqrt(trials)), 0)
        fails = min(_angle(design.acceptable) + to_fail / (2 * math.sqrt(trials)), math.pi / 2)
        return trials * (math.sin(passes) ** 2 - math.sin(fails) ** 2) - 1

    if spare_errors(80) <= 0:
        raise DperfError("acceptable is too near limit for any number of people. Lower it.")
    return math.exp(optimize.brentq(spare_errors, 0, 80))


def _effective_trials(units: Units, shares: FloatArray, design: Design) -> FloatArray:
    if units.pairs is None:
        errors, squares = (np.cumsum(x, axis=1) + UNSEEN_FAILERS for x in (shares, shares**2))
        return np.asarray(np.arange(1, shares.shape[1] + 1) * errors / squares)
    return shared_people.effective_trials(units.pairs, shares[0], design)[:1]


def _boundaries(design: Design) -> list[tuple[float, ...]]:
    return [boundaries(design.looks, risk, design.spending) for risk in (design.alpha, design.beta)]


def _score(supposed: float, seen: FloatArray, trials: FloatArray) -> FloatArray:
    gap: FloatArray = _angle(supposed) - np.arcsin(np.sqrt(np.minimum(seen, 1)))
    return np.asarray(2 * np.sqrt(trials) * gap)


def _angle(rate: float) -> float:
    return math.asin(math.sqrt(rate))
