"""The binomial approximation: Tulyakov and Govindaraju, sections 4 to 6."""

from functools import partial

import numpy as np
from scipy.special import betaincc

from dperf._typing import FloatArray, IntArray
from dperf._validation import whole_number
from dperf.measure.ranks import unless_failed
from dperf.prediction.method import Method, Question
from dperf.prediction.published.neighbours import neighbour_rates
from dperf.prediction.tail_model.pooled_tail import PooledTail, Ties
from dperf.scan.identification.summary import Trials, count_at_or_above, t_normalised

POOL_PER_PERSON = 30  # the paper's rule of thumb


def binomial_chance(share: FloatArray, *, rivals: int, ranks: IntArray) -> FloatArray:
    """Chance, over (trials, ranks), that fewer than `rank` independent rivals beat the mate.

    Each does so with probability `share`. At rank 1 it is (1 - share)^rivals.
    """
    chance = np.ones((len(share), len(ranks)))
    for column, rank in enumerate(ranks):
        if rank == 1:
            with np.errstate(divide="ignore"):
                chance[:, column] = np.exp(rivals * np.log1p(-share))
        elif rank <= rivals:
            chance[:, column] = betaincc(rank, rivals - rank + 1, share)
    return chance


def pooled_share(trials: Trials, *, tnorm: bool = False) -> FloatArray:
    """The share of all trials' impostors at or above each genuine score."""
    scanned = trials.tnorm_share if tnorm else trials.pooled_share
    if not np.isnan(scanned[0]):
        return scanned
    genuine, pool = trials.genuine[:, None], trials.top
    if tnorm:
        genuine, pool = (t_normalised(side, trials.mean, trials.std) for side in (genuine, pool))
    return (count_at_or_above(pool, genuine[:, 0]) / int(trials.rivals.sum())).clip(max=1.0)


def _pooled_rates(
    trials: Trials, question: Question, *, tnorm: bool, pool: int | None = None
) -> FloatArray:
    """The mean of F(genuine)^(G - 1), where F is the share of pooled impostors strictly below."""
    share, total = pooled_share(trials, tnorm=tnorm), int(trials.rivals.sum())
    if pool is not None and pool < total:
        # To draw scores from the pool is to draw their places in its order.
        places = np.sort(question.rng().choice(total, pool, replace=False, shuffle=False))
        share = np.searchsorted(places, np.rint(share * total)) / pool
    chances = (
        binomial_chance(share, rivals=size - 1, ranks=question.ranks)
        for size in question.gallery_sizes
    )
    return np.array([unless_failed(trials.genuine, chance).mean(axis=0) for chance in chances])


def _nearest_genuine_rates(
    trials: Trials, question: Question, *, pool: int | None = None
) -> FloatArray:
    """The same, with F from the trials whose genuine scores are nearest."""
    sizes = question.gallery_sizes
    wanted = POOL_PER_PERSON * sizes if pool is None else np.full(len(sizes), pool)

    def chance(held: IntArray, beaten_by: IntArray, *, rivals: int, ranks: IntArray) -> FloatArray:
        return binomial_chance(beaten_by / held, rivals=rivals, ranks=ranks)

    return neighbour_rates(trials, question, trials.genuine, wanted, chance)


def _notes(trials: Trials, question: Question, *, pool: int | None = None) -> list[str]:
    total = int(trials.rivals.sum())
    held = total if pool is None else min(pool, total)
    if held >= POOL_PER_PERSON * question.gallery_sizes[-1]:
        return []
    return [
        f"a pool of {held:,} impostor scores raises the prediction past a gallery of "
        f"{max(1, held // POOL_PER_PERSON):,}: the binomial approximation needs "
        f"{POOL_PER_PERSON} scores for each person."
    ]


_binomial = partial(
    Method, notes=_notes, options={"pool": partial(whole_number, name="pool", least=1)}
)
BINOMIAL = _binomial(partial(_pooled_rates, tnorm=False), pooled="pooled_share")
TNORM = _binomial(partial(_pooled_rates, tnorm=True), pooled="tnorm_share", moments=True)
NEAREST_GENUINE = _binomial(_nearest_genuine_rates, divisible=True)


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
