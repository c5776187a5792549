"""Each unit's error rate, when the number of attempts may have depended on how they went.

A share of errors is unbiased only if the attempts were fixed before their outcomes. Otherwise a
test gets readings: `high` for passing, whose mean is not below the true rate, and `low` for
failing, whose mean is not above it. Each reading is right for some ways of running a lab, and a
verdict needs them all. A unit's readings depend on no later unit.
"""

from typing import NamedTuple

import numpy as np

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.sequential.units import UNORDERED, Units

SOLID_SHARE = 0.25  # of units without an error, for their attempts to show what was planned


class Readings(NamedTuple):
    high: FloatArray  # (readings, runs, units)
    low: FloatArray
    attempts: IntArray  # (runs, units): how many the readings rest on


def read(units: Units, protocol: str) -> Readings:
    tallies, share = units.tallies, units.shares
    attempts = tallies.attempts.take(units.kind)
    if protocol != "unknown":
        return Readings(share[None], share[None], attempts)
    errors = tallies.errors.take(units.kind)
    retried = _all_so_far(attempts - errors <= 1)  # then any error was at the first attempt
    high = np.where(retried, errors > 0, share)
    if (attempts == attempts[:, :1]).all():
        return Readings(high[None], share[None], attempts)

    equal = _all_so_far(attempts == attempts[:, :1])
    first = tallies.first.take(units.kind)
    ordered = _all_so_far(first != UNORDERED)
    known, first = ordered | retried, np.where(ordered, first, errors > 0)
    # The unit that breaks a run of equal attempts is not a random one: bound its planned share.
    breaks, planned = ~equal & np.roll(equal, 1, axis=1), attempts[:, :1]
    most = _at_most(errors, attempts, planned)
    least = np.maximum(errors - np.maximum(attempts - planned, 0), 0) / planned
    pooled, cases = _pooled(errors, attempts), [equal, breaks, known]
    cautious = _or_worst_case([_unpadded(errors, attempts), pooled], errors, attempts)
    highs = [np.select(cases, [high, most, first], x) for x in cautious]
    lows = [np.select(cases, [share, least, first], x) for x in (share, pooled)]
    return Readings(np.stack(highs), np.stack(lows), np.where(known & ~equal, 1, attempts))


def running_rates(readings: Readings) -> tuple[FloatArray, FloatArray]:
    """The highest and the lowest mean so far, over the readings."""
    seen = np.arange(1, readings.attempts.shape[1] + 1)
    high, low = np.cumsum(readings.high, axis=2), np.cumsum(readings.low, axis=2)
    return high.max(axis=0) / seen, low.min(axis=0) / seen


def describe(units: Units, protocol: str) -> str:
    """Which rate one run's readings test."""
    errors, attempts, first = (column.take(units.kind[0]) for column in units.tallies)
    if protocol in ("first-attempts", "transactions"):
        return protocol.replace("-", " ")
    if protocol == "planned" or (attempts == attempts[:1]).all():
        return "all attempts"
    if (attempts - errors <= 1).all() or (first != UNORDERED).all():
        return "first attempts"
    return "unequal attempts"


def _at_most(errors: IntArray, attempts: IntArray, planned: IntArray) -> FloatArray:
    """The largest share that `planned` attempts could have had: any that were not made erred."""
    return _share(errors + np.maximum(planned - attempts, 0), planned)


def _or_worst_case(
    highs: list[FloatArray], errors: IntArray, attempts: IntArray
) -> list[FloatArray]:
    """Where earlier units show it to cost less, the worst case in place of each reading.

    That holds however a lab is run, and is the cheaper when only a few people leave early. The
    choice and the usual number of attempts rest on earlier units, so they bias nothing.
    """
    usual = np.rint(_earlier(attempts) / np.maximum(np.arange(attempts.shape[1]), 1))
    usual[:, 0] = attempts[:, 0]
    worst = _at_most(errors, attempts, usual.astype(np.int64))
    cheaper = _earlier(worst) < np.max([_earlier(high) for high in highs], axis=0)
    return [np.where(cheaper, worst, high) for high in highs]


def _unpadded(errors: IntArray, attempts: IntArray) -> FloatArray:
    """At least the share among the planned attempts, if errors bought extra ones.

    It holds if each error bought at most one, or if the same number was planned for everyone.
    """
    clean = errors == 0
    solid = np.cumsum(clean, axis=1) >= SOLID_SHARE * np.arange(1, errors.shape[1] + 1)
    most_planned = np.where(solid, np.maximum.accumulate(clean * attempts, axis=1), attempts)
    return _share(errors, np.minimum(attempts - errors, most_planned))


def _pooled(errors: IntArray, attempts: IntArray) -> FloatArray:
    """Errors over earlier units' mean attempts: by Wald's identity, no stopping rule biases it."""
    return _share(errors * np.arange(errors.shape[1]), _earlier(attempts))


def _earlier(values: AnyArray) -> AnyArray:
    """The sum over the units before each one."""
    sums = np.zeros_like(values)
    np.cumsum(values[:, :-1], axis=1, out=sums[:, 1:])
    return sums


def _share(part: IntArray, whole: IntArray) -> FloatArray:
    return np.asarray(np.minimum(part / np.maximum(whole, 1), 1.0))


def _all_so_far(holds: BoolArray) -> BoolArray:
    return np.logical_and.accumulate(holds, axis=1)
