"""The chance that a mate keeps its rank when rivals are drawn from a pool of scores."""

import math

import numpy as np

from dperf._jit import kernel
from dperf._typing import FloatArray, IntArray
from dperf.scan.identification.summary import Trials


def rank_probability(
    pool: IntArray, beaten_by: IntArray, *, rivals: int, ranks: IntArray
) -> FloatArray:
    """Chance that the mate is within each rank when `rivals` impostors are drawn from a pool.

    `beaten_by` of the pool's scores are at or above the genuine score, so the number drawn is
    hypergeometric. The result is (trials, ranks).
    """
    chance = np.empty((len(pool), len(ranks)))
    pool, beaten_by = (np.ascontiguousarray(each, np.int64) for each in (pool, beaten_by))
    _hypergeometric_cdf(pool, beaten_by, int(rivals), ranks, np.argsort(ranks), chance)
    return chance


def success(trials: Trials, *, gallery_size: int, ranks: IntArray) -> FloatArray:
    """Each trial's exact chance of success in a random gallery of its own rivals."""
    chance = rank_probability(trials.rivals, trials.beaten_by, rivals=gallery_size - 1, ranks=ranks)
    return unless_failed(trials.genuine, chance)


def unless_failed(genuine: FloatArray, chance: FloatArray) -> FloatArray:
    """A failed mated comparison is a miss at every rank, however few the rivals."""
    chance[genuine == -np.inf] = 0.0
    return chance


@kernel
def _log_falling(top: float, terms: float) -> float:
    """ln(top! / (top - terms)!), without the cancellation of two huge log-gammas."""
    rest = top - terms
    if rest < 1000:
        return math.lgamma(top + 1) - math.lgamma(rest + 1)
    stirling = terms * (math.log(top) - 1) - (rest + 0.5) * math.log1p(-terms / top)
    return stirling + (1 / top - 1 / rest) / 12


@kernel
def _hypergeometric_cdf(
    pool: IntArray, marked: IntArray, drawn: int, ranks: IntArray, order: IntArray, out: FloatArray
) -> None:
    for i in range(len(pool)):
        # The distribution is symmetric in the number marked and the number drawn.
        size, few, many = float(pool[i]), float(min(marked[i], drawn)), float(max(marked[i], drawn))
        count, total, log_chance = max(0.0, few + many - size), 0.0, np.nan
        for column in order:
            if ranks[column] > few:
                out[i, column] = 1.0
                continue
            while count < ranks[column]:
                if np.isnan(log_chance):  # at the least count possible
                    terms = few if count == 0 else size - many
                    log_chance = _log_falling(size - many if count == 0 else few, terms)
                    log_chance -= _log_falling(size, terms)
                else:
                    ways = (few - count + 1) * (many - count + 1)
                    log_chance += math.log(ways / (count * (size - few - many + count)))
                total += math.exp(log_chance)
                count += 1
            out[i, column] = min(total, 1.0)
