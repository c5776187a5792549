"""Pools of impostors from the trials that are nearest in some statistic."""

from collections.abc import Callable

import numpy as np

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError
from dperf.measure.ranks import unless_failed
from dperf.prediction.method import Question
from dperf.prediction.published import kernels as neighbour_kernels
from dperf.scan.identification.summary import Trials

# The most that a rate may depend on impostors too far down a wide trial to have been kept.
TOLERANCE = 1e-3


def neighbour_rates(
    trials: Trials,
    question: Question,
    statistic: FloatArray,
    pool_sizes: IntArray,
    chance: Callable[..., FloatArray],
) -> FloatArray:
    """This part's share of the rates, when each trial meets its neighbours' impostors.

    For each gallery size, a trial takes the nearest trials, itself first, until they hold
    `pool_sizes` scores. `chance(held, beaten_by, rivals=, ranks=)` is then its chance of success.
    """
    points = _finite(statistic.reshape(len(trials), -1))
    order = np.argsort(points[0])
    if not np.diff(points[0, order]).all():  # as with integer scores: row order must not decide
        shuffled = question.rng().permutation(len(trials))
        order = shuffled[np.argsort(points[0, shuffled], kind="stable")]
    start, stop = question.span(len(trials))
    scan = neighbour_kernels.on_a_line if len(points) == 1 else neighbour_kernels.in_space
    best = trials.top[order, 0]
    own = trials.genuine[order], trials.beaten_by[order], trials.rivals[order]
    wanted = np.minimum(pool_sizes, trials.rivals.sum())
    counts = scan(points.take(order, axis=1), order, trials.top, best, *own, wanted, start, stop)

    def rates(held: IntArray, beaten_by: IntArray, size: int) -> FloatArray:
        each = chance(held, beaten_by, rivals=size - 1, ranks=question.ranks)
        return np.asarray(unless_failed(own[0][start:stop], each).sum(axis=0) / len(trials))

    found = []
    for size, (held, beaten_by, unseen) in zip(question.gallery_sizes, counts, strict=True):
        found.append(rates(held, beaten_by, size))
        if unseen.any() and (found[-1] - rates(held, beaten_by + unseen, size)).max() > TOLERANCE:
            raise DperfError(
                f"At a gallery of {size:,}, this predictor needs more of each search than the "
                f"{trials.top.shape[1]:,} best impostors that are kept. Use a smaller pool or rank."
            )
    return np.array(found)


def _finite(statistic: FloatArray) -> FloatArray:
    """One row a coordinate, the widest first. Trials that lack the statistic sit at its low end."""
    points = np.array(statistic.T, np.float64, order="C")
    for row in points:
        known = np.isfinite(row)
        if not known.all():
            row[~known] = row[known].min() if known.any() else 0.0
    return points if len(points) == 1 else points[np.argsort(-points.std(axis=1), kind="stable")]
