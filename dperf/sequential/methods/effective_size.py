"""How many independent trials a set of impostor pairs is worth.

A pair is one trial however often it was tried: look-alikes may match every time. Pairs that share
a person are correlated through that person's own false match rate, whose squared coefficient of
variation is the *unevenness* v. At rate p, the errors of N ordered pairs have variance

    p (1 - p) (N + xi R) + p^2 v D

where R of the pairs are also there in reverse, xi is the correlation of the two directions, and D
counts the ordered couples of pairs with one person in common.
"""

import math
from functools import cache

import numpy as np
from scipy import special

from dperf._jit import kernel
from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.sequential.design import Design
from dperf.sequential.units import Pairs, first_places, numbered

# The share of the variance of (normal) impostor scores that is due to each of the two people.
PERSONAL_SHARE = {"typical": 0.19, "uneven": 0.4}
# The assumption counts as this many people. An estimate is smallest just when the people who match
# many others are missing, so it is slow to lower the unevenness and quick to raise it.
WEIGHT_AGAINST_LESS = 50.0
WEIGHT_AGAINST_MORE = 10.0
# A wrong fail comes from such people being present, where the estimate sees them: it needs less.
ASSUMED_FOR_FAILING = 0.85
MIRRORED_ERRORS = 4.0  # imagined beside those seen, so that xi starts at 1
LARGEST_RELIEF = 1.3


@cache
def assumed_unevenness(assumption: str, rate: float) -> float:
    """v for normal scores: it grows as the threshold moves into the tail."""
    share = PERSONAL_SHARE[assumption]
    both_match = rate - 2 * special.owens_t(
        special.ndtri(rate), math.sqrt((1 - share) / (1 + share))
    )
    return float(both_match / rate**2 - 1)


def _relief(design: Design) -> float:
    """How much less unevenness matters when both sides of the pairs are as varied.

    A pair's rate is near the product of its two people's, so a device at the limit looks q times
    as good only if the people look sqrt(q) times as good. That is rarer than the variance suggests.
    """
    ratio = design.acceptable / design.limit
    both, one = (special.kl_div(q, 1.0) for q in (math.sqrt(ratio), ratio))
    return float(min(4 * both / one, LARGEST_RELIEF)) if ratio < 0.999 else 1.0


def effective_trials(pairs: Pairs, shares: FloatArray, design: Design) -> FloatArray:
    """The worth of the pairs so far: one row for passing the device and one for failing it."""
    people = max(pairs.probe.max(), pairs.reference.max()) + 1
    unordered = numbered(np.minimum(*pairs) * people + np.maximum(*pairs))
    opposite = first_places(unordered)[unordered]
    trials, totals = np.empty((2, len(shares))), np.zeros((people, 2))
    assumed = assumed_unevenness(design.assumption, design.limit)
    _count_trials(*pairs, opposite, shares, design.limit, assumed, _relief(design), totals, trials)
    return trials


@kernel
def _count_trials(
    probe: IntArray,
    reference: IntArray,
    opposite: IntArray,
    shares: FloatArray,
    limit: float,
    assumed: float,
    relief: float,
    totals: FloatArray,
    trials: FloatArray,
) -> None:
    errors = squares = 0.0
    reversible = reversible_errors = mirrored_errors = 0.0
    count_squares = count_fourths = error_squares = products = 0.0  # sums over people
    for unit in range(len(shares)):
        share, pairs = shares[unit], unit + 1.0
        errors += share
        squares += share * share
        if opposite[unit] < unit:
            reversible += 2
            reversible_errors += share + shares[opposite[unit]]
            mirrored_errors += 2 * share * shares[opposite[unit]]
        for person in (probe[unit], reference[unit]):
            count, own = totals[person, 0], totals[person, 1]
            count_squares += 2 * count + 1
            count_fourths += ((4 * count + 6) * count + 4) * count + 1
            error_squares += share * (2 * own + share)
            products += own + share * (count + 1)
            totals[person, 0], totals[person, 1] = count + 1, own + share

        rate, within = errors / pairs, pairs + reversible
        couples = count_squares - 2 * within
        busy_people = count_squares * count_squares / count_fourths
        # 1 if everyone is in as many pairs; 0 if a few people are on one side of them all.
        balance = min(max((busy_people * count_squares / (pairs * pairs) - 1) / 3, 0.0), 1.0)
        seen = weight = 0.0
        if rate > 0 and couples > 0:
            scatter = error_squares - 2 * rate * products + rate * rate * count_squares
            scatter -= 2 * (squares + mirrored_errors - rate * rate * within)
            seen = max(scatter / (rate * rate * couples), 0.0)
            signal = max(seen, assumed) * rate * couples
            weight = (busy_people - 1) * (signal / (signal + 2 * within)) ** 2
            if seen > assumed and rate < limit:  # v falls about as the root of the rate rises
                seen = max(seen * (rate / limit) ** (balance * balance / 2), assumed)
        xi = (mirrored_errors + MIRRORED_ERRORS) / (reversible_errors + MIRRORED_ERRORS)
        sharing = couples * limit / (1 - limit) / (1 + balance * (relief - 1))
        for side in range(2):
            prior = assumed * (ASSUMED_FOR_FAILING if side else 1.0)
            against = WEIGHT_AGAINST_LESS if seen < prior else WEIGHT_AGAINST_MORE
            unevenness = (against * prior + weight * seen) / (against + weight)
            trials[side, unit] = pairs * pairs / (pairs + xi * reversible + unevenness * sharing)


def crossed_people(trials: FloatArray, design: Design) -> FloatArray:
    """People worth `trials` when everyone is compared with everyone, and xi is 1."""
    if design.assumption == "none":
        return 2 * trials
    # Solves n (n - 1) = trials (2 + growth (n - 2)).
    unevenness = assumed_unevenness(design.assumption, design.limit) / _relief(design)
    growth = 4 * unevenness * design.limit / (1 - design.limit)
    half = (1 + trials * growth) / 2
    return np.ceil(half + np.sqrt(half**2 + 2 * trials * (1 - growth)))


def disjoint(pairs: Pairs) -> BoolArray:
    """The pairs, taken as they come, in which neither person has been taken before."""
    taken = np.zeros(max(pairs.probe.max(), pairs.reference.max()) + 1, dtype=bool)
    chosen = np.zeros(len(pairs.probe), dtype=bool)
    _choose(*pairs, taken, chosen)
    return chosen


@kernel
def _choose(probe: IntArray, reference: IntArray, taken: BoolArray, chosen: BoolArray) -> None:
    for unit in range(len(probe)):
        if not (taken[probe[unit]] or taken[reference[unit]]):
            chosen[unit] = taken[probe[unit]] = taken[reference[unit]] = True
