"""Rates when each trial faces the pooled impostors of its nearest neighbours in some statistic.

This module sorts the trials for the compiled searches in `kernels`, and turns their counts into
rates. Both the resampling methods and "binomial:genuine" use it.
"""

from typing import Protocol

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.measure.ranks import unless_failed
from dperf.messages import prediction as messages
from dperf.prediction.method import Question
from dperf.prediction.published import kernels
from dperf.scan.identification.summary import Trials

# In a wide gallery the scan keeps only the best impostors of each trial. This is the most by which
# a rate may depend on the scores that it left out.
TRUNCATION_TOLERANCE = 1e-3


class ChanceInPool(Protocol):
    """The chance, over (trials, ranks), that the mate keeps its rank among rivals from a pool.

    A trial's pool has `pool` scores, and `beaten_by` of them are at or above its genuine score.
    """

    def __call__(
        self, pool: IntArray, beaten_by: IntArray, /, *, rivals: int, ranks: IntArray
    ) -> FloatArray: ...


def neighbour_rates(
    trials: Trials,
    question: Question,
    *,
    statistic: FloatArray,
    pool_sizes: IntArray,
    chance: ChanceInPool,
) -> FloatArray:
    """The mean chance of success, when each trial's rivals come from its neighbours' impostors.

    Args:
        trials: The mated trials.
        question: The gallery sizes and ranks, and the part of the trials to answer for.
        statistic: A number or a vector for each trial. Distances in it are Euclidean.
        pool_sizes: For each gallery size, how many scores a pool needs. A trial pools its own
            impostors, and then those of the nearest trials until it has that many.
        chance: Turns the counts of the pools into chances of success.

    Returns:
        This part's contribution to the rates, over (gallery sizes, ranks).

    Raises:
        DperfError: If a rate depends on impostor scores that the scan did not keep.
    """
    sorted_trials = _sort_trials(trials, statistic, question)
    part = question.rows_of_part(len(trials))
    pool_sizes = np.minimum(pool_sizes, trials.rivals.sum())
    if len(sorted_trials.points) == 1:
        counts = kernels.count_pools_1d(sorted_trials, pool_sizes, part.start, part.stop)
    else:
        counts = kernels.count_pools_nd(sorted_trials, pool_sizes, part.start, part.stop)

    def contribution(pool: IntArray, beaten_by: IntArray, gallery_size: int) -> FloatArray:
        chances = chance(pool, beaten_by, rivals=gallery_size - 1, ranks=question.ranks)
        chances = unless_failed(sorted_trials.genuine[part], chances)
        return np.asarray(chances.sum(axis=0) / len(trials))

    rates = []
    for size, (pool, beaten_by, unknown) in zip(question.gallery_sizes, counts, strict=True):
        rate = contribution(pool, beaten_by, size)
        if unknown.any():
            worst_case = contribution(pool, beaten_by + unknown, size)
            if (rate - worst_case).max() > TRUNCATION_TOLERANCE:
                raise DperfError(
                    messages.TOO_FEW_IMPOSTORS_KEPT(
                        gallery_size=int(size), top_k=trials.top.shape[1]
                    )
                )
        rates.append(rate)
    return np.array(rates)


def _sort_trials(trials: Trials, statistic: FloatArray, question: Question) -> kernels.SortedTrials:
    """The trials in the order of their statistic's first coordinate, with ties in random order."""
    points = _as_points(statistic.reshape(len(trials), -1))
    order = np.argsort(points[0])
    has_ties = not np.diff(points[0, order]).all()
    if has_ties:
        # Integer scores tie often, and the order of the rows must not choose the neighbours.
        shuffled = question.rng().permutation(len(trials))
        order = shuffled[np.argsort(points[0, shuffled], kind="stable")]
    return kernels.SortedTrials(
        points=points.take(order, axis=1),
        genuine=trials.genuine[order],
        best_impostor=trials.top[order, 0],
        beaten_by=trials.beaten_by[order],
        rivals=trials.rivals[order],
        top=trials.top,
        row_in_top=order,
    )


def _as_points(statistic: FloatArray) -> FloatArray:
    """The statistic over (coordinates, trials). A missing value becomes its coordinate's lowest.

    The coordinate with the largest spread comes first, since sorting by it narrows the search most.
    """
    points = np.array(statistic.T, np.float64, order="C")
    for coordinate in points:
        known = np.isfinite(coordinate)
        if not known.all():
            coordinate[~known] = coordinate[known].min() if known.any() else 0.0
    if len(points) == 1:
        return points
    return points[np.argsort(-points.std(axis=1), kind="stable")]
