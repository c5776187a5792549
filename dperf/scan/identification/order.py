"""An order of searches that depends on their scores alone.

Predictors draw random numbers search by search: to break ties, to halve the people, to subsample
the rivals. In this order, each search gets the same draws however the rows and columns were given.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.scan.identification.summary import LISTED_IMPOSTORS, Trials

_MOMENT_BITS = 32  # of a standard deviation that are kept


def in_canonical_order(trials: Trials) -> Trials:
    """The searches in `canonical_order`, with their people numbered as they then appear."""
    trials = trials[canonical_order(trials)]
    return replace(
        trials,
        person=pd.factorize(trials.person)[0],
        mean=_rounded(trials.mean, scale=trials.std),
        std=_rounded(trials.std, scale=trials.std),
    )


def canonical_order(trials: Trials) -> IntArray:
    """The positions of the searches, sorted by their scores, the mated ones first.

    What a candidate list shows of a search is compared before the rest, so that the lists and the
    whole matrix are sorted alike.
    """
    is_listed = trials.beaten_by < LISTED_IMPOSTORS
    keys = [
        np.isnan(trials.genuine),
        *trials.top.T[:LISTED_IMPOSTORS],
        np.where(is_listed & ~np.isnan(trials.genuine), trials.genuine, -np.inf),
        np.nan_to_num(trials.genuine),
        trials.rivals,
        trials.beaten_by,
        trials.failed,
        *trials.top.T[LISTED_IMPOSTORS:],
    ]
    place = _places(keys, len(trials))
    if np.bincount(place).max(initial=0) <= 1:
        return np.argsort(place)
    # Searches that are alike in every score are told apart by their people's other searches.
    places_of_person = np.bincount(trials.person, place)[trials.person]
    searches_of_person = np.bincount(trials.person)[trials.person]
    return np.lexsort((trials.person, places_of_person, searches_of_person, place))


def _places(keys: Iterable[AnyArray], count: int) -> IntArray:
    """How many rows come before each, by the first key and then the next. Equal rows share one.

    Each key sorts only the rows that those before it left tied, which soon are none.
    """
    place = np.zeros(count, np.int64)
    tied = np.arange(count)
    for key in keys:
        if not len(tied):
            break
        if (key[tied] == key[tied[0]]).all():
            continue
        # Two sorts, as only the second must be stable, are quicker than `np.lexsort`.
        tied = tied[np.argsort(key[tied])]
        tied = tied[np.argsort(place[tied], kind="stable")]
        values = key[tied]
        starts_old_tie = np.diff(place[tied], prepend=-1) != 0
        starts_new_tie = starts_old_tie | np.append(True, values[1:] != values[:-1])
        place[tied] += _last_start(starts_new_tie) - _last_start(starts_old_tie)
        is_alone = starts_new_tie & np.append(starts_new_tie[1:], True)
        tied = tied[~is_alone]
    return place


def _last_start(is_start: AnyArray) -> IntArray:
    """For each position, the nearest start at or before it."""
    return np.maximum.accumulate(np.arange(len(is_start)) * is_start)


def _rounded(moments: FloatArray, *, scale: FloatArray) -> FloatArray:
    """Without the last digits, which depend on the order in which a row was summed."""
    _, exponent = np.frexp(np.nan_to_num(scale))
    whole_steps = np.rint(np.ldexp(moments, _MOMENT_BITS - exponent))
    return np.where(scale > 0, np.ldexp(whole_steps, exponent - _MOMENT_BITS), moments)
