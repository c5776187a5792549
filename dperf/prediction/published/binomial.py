"""Methods that take a trial's rivals as independent: sections 4 to 6 and 8.2 of the paper.

If a rival beats the mate of trial i with probability p_i, the rank-1 rate in a gallery of G is

    rate = mean over trials of (1 - p_i)^(G - 1).

The methods differ in how they estimate p_i, which is called the trial's `share` here.
"""

from functools import partial

import numpy as np
from scipy.special import betaincc

from dperf._typing import FloatArray, IntArray
from dperf._validation import whole_number
from dperf.measure.ranks import unless_failed
from dperf.messages import Note
from dperf.messages import prediction as messages
from dperf.prediction.method import Method, Question
from dperf.prediction.published.neighbours import neighbour_rates
from dperf.prediction.tail_model.pooled_tail import PooledTail, Ties
from dperf.scan.identification.summary import Trials, count_at_or_above, t_normalised

# The paper's rule of thumb: a pool needs this many scores for each person in the gallery.
POOL_PER_PERSON = 30


def binomial_chance(share: FloatArray, *, rivals: int, ranks: IntArray) -> FloatArray:
    """The chance, over (trials, ranks), that the mate is within the rank among independent rivals.

    Each rival beats the mate with probability `share`, so

        chance = P(Binomial(rivals, share) < rank),

    which is (1 - share)^rivals at rank 1.
    """
    chance = np.ones((len(share), len(ranks)))
    for column, rank in enumerate(ranks):
        if rank == 1:
            with np.errstate(divide="ignore"):  # a share of 1
                chance[:, column] = np.exp(rivals * np.log1p(-share))
        elif rank <= rivals:
            # The binomial distribution function, as an incomplete beta function.
            chance[:, column] = betaincc(rank, rivals - rank + 1, share)
    return chance


def pooled_share(trials: Trials, *, tnorm: bool = False) -> FloatArray:
    """The share of all trials' impostor scores that are at or above each genuine score.

    With `tnorm`, each trial's scores are first standardised by the mean and the standard deviation
    of its impostors (T-norm, section 6).
    """
    # Where the trials hold only their best impostors, a second scan has counted the shares.
    from_scan = trials.tnorm_share if tnorm else trials.pooled_share
    if not np.isnan(from_scan[0]):
        return from_scan

    genuine = trials.genuine
    impostors = trials.top
    if tnorm:
        genuine = t_normalised(genuine[:, None], trials.mean, trials.std)[:, 0]
        impostors = t_normalised(impostors, trials.mean, trials.std)
    share = count_at_or_above(impostors, genuine) / int(trials.rivals.sum())
    return share.clip(max=1.0)  # a failed genuine score counts the padding too


def _rates_from_shares(trials: Trials, question: Question, share: FloatArray) -> FloatArray:
    """The mean over trials of `binomial_chance`, over (gallery sizes, ranks)."""
    rates = []
    for size in question.gallery_sizes:
        chance = binomial_chance(share, rivals=size - 1, ranks=question.ranks)
        rates.append(unless_failed(trials.genuine, chance).mean(axis=0))
    return np.array(rates)


def _pooled_rates(
    trials: Trials, question: Question, *, tnorm: bool, pool: int | None = None
) -> FloatArray:
    """Sections 4 and 6: one pool for all trials, of every impostor score or of a random `pool`."""
    share = pooled_share(trials, tnorm=tnorm)
    impostor_count = int(trials.rivals.sum())
    if pool is not None and pool < impostor_count:
        # Only the order of the scores matters, so draw their positions in a list sorted best first.
        drawn_positions = question.rng().choice(impostor_count, pool, replace=False, shuffle=False)
        beaten_by = np.rint(share * impostor_count)
        share = np.searchsorted(np.sort(drawn_positions), beaten_by) / pool
    return _rates_from_shares(trials, question, share)


def _nearest_genuine_rates(
    trials: Trials, question: Question, *, pool: int | None = None
) -> FloatArray:
    """Section 5: each trial pools the impostors of the trials with the nearest genuine scores."""
    sizes = question.gallery_sizes
    pool_sizes = POOL_PER_PERSON * sizes if pool is None else np.full(len(sizes), pool)
    return neighbour_rates(
        trials, question, statistic=trials.genuine, pool_sizes=pool_sizes, chance=_chance_in_pool
    )


def _chance_in_pool(
    pool: IntArray, beaten_by: IntArray, *, rivals: int, ranks: IntArray
) -> FloatArray:
    return binomial_chance(beaten_by / pool, rivals=rivals, ranks=ranks)


def _pareto_rates(trials: Trials, question: Question, *, neighbours: int = 200) -> FloatArray:
    """Section 8.2: a generalised Pareto tail, fitted to the best impostors of similar trials.

    The trials are sorted by their second best impostor, and cut into groups of about `neighbours`.
    A group pools the two best impostors of each trial. A genuine score among the highest of those
    takes its share from the fitted tail. The share of a lower one is counted.
    """
    best_two = trials.top[:, :2]
    untied = Ties.of(best_two).spread(best_two, question.rng())
    by_second_best = np.argsort(untied[:, -1])
    group_count = max(len(trials) // neighbours, 1)

    share = np.empty(len(trials))
    for group in np.array_split(by_second_best, group_count):
        genuine = trials.genuine[group]
        pool = PooledTail.fit(untied[group])
        # On the exponential scale, a score is -ln(the share of the pool at or above it).
        beaten_by = pool.size * np.exp(-pool.to_exponential(genuine))

        below_tail = genuine <= pool.body[-1]
        counted = count_at_or_above(trials.top[group], genuine[below_tail])
        # `top` may lack some of the trial's own impostors that beat its mate.
        beaten_by[below_tail] = np.maximum(counted, trials.beaten_by[group[below_tail]])
        share[group] = (beaten_by / trials.rivals[group].sum()).clip(max=1)
    return _rates_from_shares(trials, question, share)


def _small_pool_notes(trials: Trials, question: Question, *, pool: int | None = None) -> list[Note]:
    """Warn of the paper's binomial approximation effect (section 4)."""
    impostor_count = int(trials.rivals.sum())
    pool_size = impostor_count if pool is None else min(pool, impostor_count)
    if pool_size >= POOL_PER_PERSON * question.gallery_sizes[-1]:
        return []
    supported_size = max(1, pool_size // POOL_PER_PERSON)
    return [
        messages.SMALL_POOL(pool=pool_size, gallery_size=supported_size, per_person=POOL_PER_PERSON)
    ]


_POOL_OPTION = {"pool": partial(whole_number, name="pool", least=1)}

BINOMIAL = Method(
    partial(_pooled_rates, tnorm=False),
    notes=_small_pool_notes,
    options=_POOL_OPTION,
    pooled="pooled_share",
)
TNORM = Method(
    partial(_pooled_rates, tnorm=True),
    notes=_small_pool_notes,
    options=_POOL_OPTION,
    moments=True,
    pooled="tnorm_share",
)
NEAREST_GENUINE = Method(
    _nearest_genuine_rates, notes=_small_pool_notes, options=_POOL_OPTION, divisible=True
)
PARETO = Method(
    _pareto_rates, options={"neighbours": partial(whole_number, name="neighbours", least=10)}
)
