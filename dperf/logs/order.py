"""Refuses a log whose order depends on its outcomes. A test that stops early would see one kind.

Each check asks how likely the order is if people arrive at random, and refuses only below a chance
that is fixed here. Those chances add up to less than one in a million. A device may also truly get
better or worse, so nothing is refused where the log's times or ids show that the order is real.
"""

import math
import re
from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from dperf._codes import (
    first_occurrences,
    numbered_together,
    renumbered,
    starts_of_runs,
    sums,
)
from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.logs.model import DecisionLog
from dperf.messages import logs as messages

CHANCE_SORTED = 5e-8  # for each of two keys and two directions
CHANCE_GATHERED = 2e-7
CHANCE_OF_RUN = 1e-8

_MIN_PEOPLE = 20  # fewer cannot be split unevenly enough to reach CHANCE_GATHERED
_SHARE_QUANTILES = (0.0, 0.25, 0.5, 0.75, 0.9)
_NEARLY_EQUAL = 0.9


def refuse_dependent_order(trials: DecisionLog) -> None:
    """Refuse the `DecisionLog.trials` of one rate, if they are plainly not in order of arrival."""
    if trials.order_problem is not None:
        raise DperfError(trials.order_problem)
    if not trials.errors.any():
        return
    _refuse_run_of_errors(trials)

    person = renumbered(trials.probe)
    attempts = sums(person, trials.attempts)
    has_pairs = (trials.probe != trials.reference).any()
    if has_pairs and not (_is_grouped(person) and attempts.min() >= _NEARLY_EQUAL * attempts.max()):
        return  # where a probe stands in such a design bears on its errors
    errors = sums(person, trials.errors)
    first_row = first_occurrences(person)
    # People who share a date are in no proven order among themselves.
    moment = np.zeros(len(errors), int) if trials.time is None else trials.time.codes[first_row]
    ids = trials.people[trials.probe[first_row]]

    for key in (errors, errors / attempts):
        is_sorted = _log_chance_if_sorted(key, moment) < math.log(CHANCE_SORTED)
        # Two kinds of people in order of their ids may be a device that broke, or was mended.
        if is_sorted and (len(np.unique(key)) > 2 or not _are_in_order(ids.tolist())):
            raise DperfError(
                messages.SORTED_BY_ERRORS(people=len(errors), first=errors[0], last=errors[-1])
            )
    gathered = _gathered(errors / attempts, moment)
    if gathered is not None and not _are_in_order(ids.tolist()):
        before, after = gathered
        raise DperfError(
            messages.ERRORS_GATHERED(
                where=trials.locate(int(first_row[after.start])),
                before=errors[before].sum() / attempts[before].sum(),
                after=errors[after].sum() / attempts[after].sum(),
            )
        )


def _log_chance_if_sorted(key: AnyArray, moment: IntArray) -> float:
    """The log of the chance that people who share a moment are sorted one way; 0 if they are not.

    Among n people, of whom k_v have the value v, the chance is prod(k_v!) / n!.
    """
    steps = np.diff(key)[moment[1:] == moment[:-1]]
    if (steps > 0).any() and (steps < 0).any():
        return 0.0
    group = np.searchsorted(starts_of_runs(moment), np.arange(len(key)), side="right")
    ties = np.bincount(numbered_together([group, np.unique(key, return_inverse=True)[1]]))
    return float(gammaln(ties + 1).sum() - gammaln(np.bincount(group) + 1).sum())


def _gathered(share: FloatArray, moment: IntArray) -> tuple[slice, slice] | None:
    """Two neighbouring stretches of people whose shares of errors differ beyond chance."""
    edges = np.append(starts_of_runs(moment), len(share))
    starts = edges[:-1][np.diff(edges) >= _MIN_PEOPLE].tolist()
    stops = edges[1:][np.diff(edges) >= _MIN_PEOPLE].tolist()
    for start, stop in zip(starts, stops, strict=True):
        levels = np.unique(np.quantile(share[start:stop], _SHARE_QUANTILES, method="lower"))
        allowed = CHANCE_GATHERED / (len(starts) * len(levels))
        for level in levels:
            cut = _unlikely_cut(share[start:stop] > level, allowed)
            if cut is not None:
                return slice(start, start + cut), slice(start + cut, stop)
    return None


def _unlikely_cut(is_marked: BoolArray, allowed: float) -> int | None:
    """A cut with so many marks on one side that a random order has any with chance under `allowed`.

    With k marks among n, the number x before a cut at c is hypergeometric:
    P(x) = C(c, x) C(n - c, k - x) / C(n, k). There are fewer than n (k + 1) pairs of c and x.
    """
    people = len(is_marked)
    marks = int(is_marked.sum())
    cuts = np.arange(1, people)
    marks_before = np.cumsum(is_marked, dtype=np.int64)[:-1]
    log_factorial = gammaln(np.arange(people + 1) + 1)

    def log_choose(total: IntArray | int, chosen: IntArray | int) -> FloatArray:
        return np.asarray(
            log_factorial[total] - log_factorial[chosen] - log_factorial[total - chosen]
        )

    log_chance = log_choose(cuts, marks_before) + log_choose(people - cuts, marks - marks_before)
    log_chance -= log_choose(people, marks)
    least = int(log_chance.argmin())
    is_unlikely = log_chance[least] < math.log(allowed / (people * (marks + 1)))
    return int(cuts[least]) if is_unlikely else None


def _refuse_run_of_errors(trials: DecisionLog) -> None:
    """Refuse rows that all erred, one after another, though their people's other rows seldom do.

    Take one row of each person or pair in the run. Each errs with the chance of its own person,
    or of the worse of its two people. The run could have started at any row.
    """
    erred = trials.errors > 0
    starts = starts_of_runs(erred.view(np.int8))
    lengths = np.diff(starts, append=len(erred)) * erred[starts]
    start = int(starts[lengths.argmax()])
    run = slice(start, start + int(lengths.max()))
    probe = trials.probe[run]
    reference = trials.reference[run]
    if (probe == reference).all() and trials.attempts.max() > 1:
        return  # a row of counts is a whole visit, and a later one may truly be worse

    unit = numbered_together([np.minimum(probe, reference), np.maximum(probe, reference)])
    one_each = first_occurrences(unit)
    chances = np.maximum(
        _share_erring(trials.probe, erred)[probe[one_each]],
        _share_erring(trials.reference, erred)[reference[one_each]],
    )
    if math.log(len(erred)) + np.log(chances).sum() >= math.log(CHANCE_OF_RUN):
        return
    has_own_times = trials.time is not None and len(np.unique(trials.time.codes[run])) > 2
    if not has_own_times and not _follows_people(trials):
        where = trials.locate(start)
        raise DperfError(messages.RUN_OF_ERRORS(where=where, rows=len(probe)))


def _share_erring(person: IntArray, erred: BoolArray) -> FloatArray:
    return np.asarray(np.bincount(person, erred) / np.maximum(np.bincount(person), 1))


def _follows_people(trials: DecisionLog) -> bool:
    """Whether the rows go probe by probe, reference by reference, or newcomer by newcomer."""
    arrival = renumbered(np.column_stack([trials.probe, trials.reference]).ravel())
    newcomer = arrival.reshape(-1, 2).max(axis=1)
    return any(map(_is_grouped, (trials.probe, trials.reference, newcomer)))


def _is_grouped(person: IntArray) -> bool:
    """Whether each person's rows are together."""
    of_each_run = person[starts_of_runs(person)]
    return bool(np.bincount(of_each_run).max() == 1)


def _are_in_order(ids: list[str]) -> bool:
    """Whether ids rise or fall throughout, as text or by the numbers in them."""
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), each) for each in ids]
    return any(
        len({earlier < later for earlier, later in pairwise(spelling)}) == 1
        for spelling in (ids, padded)
    )
