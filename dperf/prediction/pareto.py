"""A generalised Pareto tail on pools of near trials: Tulyakov and Govindaraju, section 8.2."""

from functools import partial

import numpy as np

from dperf._typing import FloatArray
from dperf._validation import whole_number
from dperf.measure.ranks import unless_failed
from dperf.prediction.binomial import binomial_chance
from dperf.prediction.pooled_tail import PooledTail, Ties
from dperf.prediction.question import Method, Question
from dperf.scan.identification.summary import Trials, count_at_or_above


def _rates(trials: Trials, question: Question, *, neighbours: int = 200) -> FloatArray:
    """Trials are pooled in runs of `neighbours`, in the order of their second best impostor.

    A genuine score among a pool's extremes takes its share from the fitted tail; a lower one is
    counted.
    """
    rng, best = question.rng(), trials.top[:, :2]
    spread, share = Ties.of(best).spread(best, rng), np.empty(len(trials))
    for rows in np.array_split(np.argsort(spread[:, -1]), max(len(trials) // neighbours, 1)):
        pool, genuine = PooledTail.fit(spread[rows]), trials.genuine[rows]
        counts = pool.size * np.exp(-pool.rarity(genuine))
        low = genuine <= pool.counted[-1]
        counted = count_at_or_above(trials.top[rows], genuine[low])
        counts[low] = np.maximum(counted, trials.beaten_by[rows[low]])
        share[rows] = (counts / trials.rivals[rows].sum()).clip(max=1)
    chances = (
        binomial_chance(share, rivals=size - 1, ranks=question.ranks)
        for size in question.gallery_sizes
    )
    return np.array([unless_failed(trials.genuine, chance).mean(axis=0) for chance in chances])


PARETO = Method(_rates, options={"neighbours": partial(whole_number, name="neighbours", least=10)})
