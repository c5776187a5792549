"""Twins, duplicate enrolments and wrong labels: rivals who are a share of people, not of pairs.

A chance look-alike is a share of the pairs, so a larger gallery holds more of them. A twin came
into the test with the person who searches, and stays one rival in a gallery of any size. Such a
rival shows as a search's best impostor score, far past the tail of all the other scores.

The tail model is fitted without these suspects. They still raise their false alarm and beat their
mate, unless the user says what share of the population has such a rival.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.prediction.tail_model.pool import TOP_K, Pool, known_genuine
from dperf.scan.identification.summary import Trials

_MIN_SEARCHES = 30
_MAX_SHARE = 0.2  # of the searches; more than that is the matcher's own tail
# The scores just below the suspects, whose mean excess sets the exponential tail.
_TAIL_SCORES = 100
_TAIL_SCORES_PER_SUSPECT = 4
_MAX_PER_SEARCH = 2  # as for somebody who is enrolled three times
_MIN_LEVELS = 4  # distinct scores among those; fewer show no tail
# The most that the tail may explain of one suspect, and of each of many.
_CHANCE_OF_ONE = 0.003
_CHANCE_OF_MANY = 0.02


class Suspects(NamedTuple):
    """The searches whose best impostors are suspects, the highest score first.

    Attributes:
        rows: Their positions.
        per_search: How many suspects each has.
    """

    rows: IntArray
    per_search: IntArray


def find_suspects(trials: Trials) -> Suspects:
    """Find the scores that lie far past the tail of all the others.

    Take the r highest impostor scores. An exponential tail, which is heavier than most matchers',
    is fitted to the 100 + 4r next below them. They are suspects if it expects under 0.3% of r
    scores that high, or up to 2% when r is large. The largest such r is taken, so that suspects
    cannot hide each other. A search with three such scores has no suspect: it is a hub.
    """
    none = Suspects(np.zeros(0, np.int64), np.zeros(0, np.int64))
    if len(trials) < _MIN_SEARCHES or trials.top.shape[1] <= _MAX_PER_SEARCH:
        return none
    pool = Pool.of(trials, known_genuine(trials))
    room = (len(pool.ascending) - _TAIL_SCORES - 1) // (1 + _TAIL_SCORES_PER_SUSPECT)
    counts = np.arange(1, min(room, int(_MAX_SHARE * len(trials))) + 1)  # each candidate for r
    if not len(counts):
        return none
    tail_scores = _TAIL_SCORES + _TAIL_SCORES_PER_SUSPECT * counts
    ends = counts + tail_scores
    descending = pool.ascending[::-1][: ends[-1] + 1]

    # Summed from the lowest up, so that a huge score cannot swamp the others.
    sums_below = np.cumsum((descending - descending[-1])[::-1])[::-1]
    start = descending[ends]
    mean_excess = (sums_below[counts] - sums_below[ends]) / tail_scores - (start - descending[-1])
    levels = np.cumsum(np.append(0, np.diff(descending) < 0))
    shows_tail = levels[ends] - levels[counts] >= _MIN_LEVELS
    shows_tail &= descending[(counts + ends) // 2] > start  # or most of them lie on a floor

    lowest = descending[counts - 1]
    height = (lowest - start) / np.where(shows_tail, mean_excess, np.inf)
    expected = tail_scores * np.exp(-height)
    allowed = counts * np.minimum(_CHANCE_OF_ONE * np.sqrt(counts), _CHANCE_OF_MANY)
    best = pool.scaled(trials.top[:, : _MAX_PER_SEARCH + 1])
    hubs = len(best) - np.searchsorted(np.sort(best[:, -1]), lowest)
    is_split = (expected < allowed) & (lowest > descending[counts]) & (hubs <= counts / 20)
    if not is_split.any():
        return none

    per_search = (best >= lowest[is_split][-1]).sum(axis=1)
    rows = np.flatnonzero((per_search > 0) & (per_search <= _MAX_PER_SEARCH))
    rows = rows[np.argsort(-best[rows, 0], kind="stable")]
    return Suspects(rows, per_search[rows])


def without_suspects(trials: Trials, suspects: Suspects) -> Trials:
    """The searches as if their suspects had been ordinary, low impostors."""
    rows = suspects.rows
    if not len(rows):
        return trials
    # The model's last score is repeated, so that it needs no score below those that it is given.
    kept = min(TOP_K, trials.top.shape[1])
    columns = (np.arange(kept) + suspects.per_search[:, None]).clip(max=kept - 1)
    top = trials.top.copy()
    top[rows, :kept] = trials.top[rows[:, None], columns]
    # A second suspect who beats the mate stays in the count, as a forecast puts back only one.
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
