"""The closed-set estimator: the chance that a mate keeps its rank in a random smaller gallery."""

import math

import numpy as np

from dperf._jit import kernel
from dperf._typing import FloatArray, IntArray
from dperf.scan.identification.summary import Trials


def rank_probability(
    pool: IntArray, beaten_by: IntArray, *, rivals: int, ranks: IntArray
) -> FloatArray:
    """The chance that the mate is within each rank when `rivals` impostors are drawn from a pool.

    B of the pool's N scores are at or above the genuine score. The number of these among n drawn
    without replacement is hypergeometric, so

        P(rank <= r) = sum over k < r of C(B, k) C(N - B, n - k) / C(N, n).

    Args:
        pool: N, for each search.
        beaten_by: B, for each search.
        rivals: n, which is the gallery size less the mate.
        ranks: The values of r.

    Returns:
        The chances, over (searches, ranks).
    """
    chance = np.empty((len(pool), len(ranks)))
    pool = np.ascontiguousarray(pool, np.int64)
    beaten_by = np.ascontiguousarray(beaten_by, np.int64)
    _hypergeometric_cdf(pool, beaten_by, int(rivals), ranks, np.argsort(ranks), chance)
    return chance


def success(trials: Trials, *, gallery_size: int, ranks: IntArray) -> FloatArray:
    """Each search's exact chance of success at each rank, in a random gallery of its own rivals."""
    chance = rank_probability(trials.rivals, trials.beaten_by, rivals=gallery_size - 1, ranks=ranks)
    return unless_failed(trials.genuine, chance)


def unless_failed(genuine: FloatArray, chance: FloatArray) -> FloatArray:
    """Set `chance` to 0, in place, where the mated comparison failed: a miss at every rank."""
    chance[genuine == -np.inf] = 0.0
    return chance


@kernel
def _log_falling_factorial(top: float, terms: float) -> float:
    """ln(top! / (top - terms)!), without the cancellation of two huge log-gammas."""
    rest = top - terms
    if rest < 1000:
        return math.lgamma(top + 1) - math.lgamma(rest + 1)
    stirling = terms * (math.log(top) - 1) - (rest + 0.5) * math.log1p(-terms / top)
    correction = (1 / top - 1 / rest) / 12
    return stirling + correction


@kernel
def _log_chance_of_least_overlap(size: float, smaller: float, larger: float) -> float:
    """ln P(two random subsets of `size` items share as few items as they can)."""
    outside_larger = size - larger
    if smaller <= outside_larger:  # all of the smaller subset lies outside the larger one
        ways = _log_falling_factorial(outside_larger, smaller)
        return ways - _log_falling_factorial(size, smaller)
    # All that lies outside the larger subset is in the smaller one.
    ways = _log_falling_factorial(smaller, outside_larger)
    return ways - _log_falling_factorial(size, outside_larger)


@kernel
def _hypergeometric_cdf(
    pool: IntArray,
    beaten_by: IntArray,
    drawn: int,
    ranks: IntArray,
    rank_order: IntArray,
    out: FloatArray,
) -> None:
    """Fill `out` with P(overlap < rank), for the overlap of the drawn and the better impostors.

    The ranks are taken in rising order, so that one running sum serves them all.
    """
    for search in range(len(pool)):
        size = float(pool[search])
        # The distribution is symmetric in the sizes of the two subsets.
        smaller = float(min(beaten_by[search], drawn))
        larger = float(max(beaten_by[search], drawn))
        least_overlap = max(0.0, smaller + larger - size)
        overlap = least_overlap
        log_chance = 0.0
        cumulative = 0.0
        for column in rank_order:
            if ranks[column] > smaller:
                out[search, column] = 1.0
                continue
            while overlap < ranks[column]:
                if overlap == least_overlap:
                    log_chance = _log_chance_of_least_overlap(size, smaller, larger)
                else:  # by the ratio P(overlap) / P(overlap - 1)
                    numerator = (smaller - overlap + 1) * (larger - overlap + 1)
                    denominator = overlap * (size - smaller - larger + overlap)
                    log_chance += math.log(numerator / denominator)
                cumulative += math.exp(log_chance)
                overlap += 1
            out[search, column] = min(cumulative, 1.0)
