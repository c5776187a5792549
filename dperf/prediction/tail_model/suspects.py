"""Twins, duplicate enrolments and wrong labels: rivals who are a share of people, not of pairs.

A chance look-alike is a share of the pairs, so a larger gallery holds more of them. A twin came
into the test with the person who searches, and stays one rival in a gallery of any size. Such a
rival shows as a search's best impostor score, far past the tail of all the other scores.

The tail model is fitted without these suspects. They still raise their false alarm and beat their
mate, unless the user says what share of the population has such a rival.
"""

from dataclasses import dataclass, replace

import numpy as np

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.prediction.tail_model.pool import TOP_K, Pool, known_genuine
from dperf.scan.identification.summary import Trials

_MIN_SEARCHES = 30
_MAX_SHARE = 0.2  # of the searches; more than that is the matcher's own tail
_TAIL_SCORES = 100  # just below the suspects, whose mean excess sets the exponential tail
_MIN_LEVELS = 4  # distinct scores among those; fewer show no tail
# The most that the tail may explain of one suspect, and of each of many.
_CHANCE_OF_ONE = 0.003
_CHANCE_OF_MANY = 0.02


def find_suspects(trials: Trials) -> IntArray:
    """The rows whose best impostor is a suspect, the highest score first.

    Take the r highest of the searches' best scores. An exponential tail, which is heavier than
    most matchers', is fitted to the 100 impostor scores next below them. They are suspects if it
    expects under 0.3% of r scores that high, or up to 2% when r is large. The largest such r is
    taken, so that suspects cannot hide each other. A search with a second score as high is no
    suspect: it is a hub, or its sample is poor.
    """
    none = np.zeros(0, np.int64)
    if len(trials) < _MIN_SEARCHES or trials.top.shape[1] < 2:
        return none
    pool = Pool.of(trials, known_genuine(trials))
    most = int(_MAX_SHARE * len(trials))
    descending = pool.ascending[::-1][: most + _TAIL_SCORES + 1]
    counts = np.arange(1, len(descending) - _TAIL_SCORES)  # each candidate for r
    if not len(counts):
        return none

    # Summed from the lowest up, so that a huge score cannot swamp the others.
    sums_below = np.cumsum((descending - descending[-1])[::-1])[::-1]
    start = descending[counts + _TAIL_SCORES]
    window_sum = sums_below[counts] - sums_below[counts + _TAIL_SCORES]
    mean_excess = window_sum / _TAIL_SCORES - (start - descending[-1])
    levels = np.cumsum(np.append(0, np.diff(descending) < 0))
    shows_tail = levels[counts + _TAIL_SCORES] - levels[counts] >= _MIN_LEVELS
    shows_tail &= mean_excess > 0

    lowest = descending[counts - 1]
    height = (lowest - start) / np.where(shows_tail, mean_excess, np.inf)
    expected = _TAIL_SCORES * np.exp(-height)
    allowed = counts * np.minimum(_CHANCE_OF_ONE * np.sqrt(counts), _CHANCE_OF_MANY)
    second_best = np.sort(pool.scaled(trials.top[:, 1]))
    not_alone = len(second_best) - np.searchsorted(second_best, lowest)
    is_split = (expected < allowed) & (lowest > descending[counts]) & (not_alone <= counts / 10)
    if not is_split.any():
        return none

    best, second = pool.scaled(trials.top[:, :2]).T
    least = lowest[is_split][-1]
    rows = np.flatnonzero((best >= least) & (second < least))
    return rows[np.argsort(-best[rows], kind="stable")]


def without_suspects(trials: Trials, rows: IntArray) -> Trials:
    """The searches as if the best impostor of these rows had been an ordinary, low one."""
    if not len(rows):
        return trials
    top = trials.top.copy()
    # The model's last score is repeated, so that it needs no score below those that it is given.
    kept = min(TOP_K, top.shape[1])
    top[rows, : kept - 1] = trials.top[rows, 1:kept]
    beaten_by = trials.beaten_by.copy()
    beaten_by[rows] -= _beats_mate(trials[rows]) & (beaten_by[rows] > 0)
    return replace(trials, top=top, beaten_by=beaten_by)


def _beats_mate(trials: Trials) -> BoolArray:
    return np.asarray(trials.top[:, 0] >= trials.genuine)


@dataclass(frozen=True)
class Twins:
    """A share of the population who have a twin or a duplicate in the gallery.

    Attributes:
        share: Of the people who search.
        scores: What such rivals score, in ascending order.
        win_chance: The chance that one beats the mate.
    """

    share: float
    scores: FloatArray
    win_chance: float

    @classmethod
    def like(cls, trials: Trials, suspects: IntArray, share: float) -> "Twins":
        """They score as the suspects did. If there were none, they score as mates do."""
        if not len(suspects):
            return cls(share, np.sort(trials.mated.genuine), win_chance=0.5)
        mated = trials[suspects].mated
        win_chance = (_beats_mate(mated).sum() + 0.5) / (len(mated) + 1)
        return cls(share, np.sort(trials.top[suspects, 0]), float(win_chance))

    def alarm_chance(self, threshold: float) -> float:
        """The chance that a search has such a rival at or above the threshold."""
        below = np.searchsorted(self.scores, np.float64(threshold))
        return float(self.share * (1 - below / len(self.scores)))
