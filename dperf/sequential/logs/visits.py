"""A log cut into visits. A visit is a stretch of adjacent rows of one person or pair."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dperf._codes import first_occurrences
from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.messages import sequential as messages
from dperf.sequential.logs.rows import Log, RowLocator
from dperf.sequential.protocols import AttemptProtocol
from dperf.sequential.units import (
    NO_PREVIOUS,
    ORDER_UNKNOWN,
    Outcomes,
    Pairs,
    Units,
)

# If more than this share of those who return had failed, they are taken to have come to retry.
MAX_FAILED_SHARE_OF_RETURNS = 0.75


@dataclass(frozen=True)
class Visits:
    """Visits in order of arrival. A unit that returns later in the log makes another visit.

    Attributes:
        unit: Whose visit each is. Units are numbered as they first appear.
        outcomes: How each went.
        pairs: For FMR, the two people of each.
        last_row: The row of the log that ends each, from 0.
    """

    unit: IntArray
    outcomes: Outcomes
    pairs: Pairs | None
    last_row: IntArray

    def __len__(self) -> int:
        return len(self.unit)

    @property
    def has_returns(self) -> bool:
        return len(self) > int(self.unit.max(initial=-1)) + 1

    def take(self, which: IntArray | slice) -> "Visits":
        pairs = None if self.pairs is None else self.pairs.take(which)
        return Visits(self.unit[which], self.outcomes.take(which), pairs, self.last_row[which])

    def within_rows(self, rows: int) -> "Visits":
        """The visits that end within the first rows of the log."""
        return self.take(slice(int(np.searchsorted(self.last_row, rows))))

    def first_visits(self) -> "Visits":
        """Each unit's first visit."""
        return self.take(first_occurrences(self.unit)) if self.has_returns else self

    def return_visits(self) -> "Visits":
        """Every visit but each unit's first."""
        if not self.has_returns:
            return self.take(slice(0))
        return self.take(np.delete(np.arange(len(self)), first_occurrences(self.unit)))

    def totals(self) -> "Visits":
        """Each unit once, with the counts of all its visits."""
        if not self.has_returns:
            return self
        first_visits = self.first_visits()
        totals = first_visits.outcomes._replace(
            errors=np.bincount(self.unit, self.outcomes.errors).astype(np.int64),
            attempts=np.bincount(self.unit, self.outcomes.attempts).astype(np.int64),
        )
        return replace(first_visits, outcomes=totals)

    def units_so_far(self) -> IntArray:
        """How many different units have come by each visit."""
        return np.maximum.accumulate(self.unit) + 1

    def as_units(self) -> Units:
        """The visits as one run of a test. A unit that returns comes with its running total."""
        subjects = self.units_so_far() if self.pairs is None else self.pairs.people_so_far()
        if not self.has_returns:
            outcomes, index = self.outcomes.distinct()
            return Units(outcomes, index[None], subjects, self.pairs)

        running_totals = self.outcomes._replace(
            errors=pd.Series(self.outcomes.errors).groupby(self.unit).cumsum().to_numpy(),
            attempts=pd.Series(self.outcomes.attempts).groupby(self.unit).cumsum().to_numpy(),
        )
        outcomes, index = running_totals.distinct()
        previous_index = pd.Series(index).groupby(self.unit).shift(fill_value=NO_PREVIOUS)
        return Units(
            outcomes, index[None], subjects, self.pairs, previous_index.to_numpy(copy=True)
        )


def completed_visits(log: Log, protocol: AttemptProtocol, rows: int, *, complete: bool) -> Visits:
    """The visits that the first rows of a log complete.

    Args:
        log: The checked log.
        protocol: If it tests first attempts or transactions, each visit becomes one trial.
        rows: How many rows to read.
        complete: Whether the last visit is known to be over. If not, and if a visit can take
            several rows, it is left out.
    """
    if not complete and rows > len(log) - log.open_rows:
        return completed_visits(log, protocol, len(log) - log.open_rows, complete=True)
    unit, pairs = log.units(rows)
    errors = log.errors[:rows]
    attempts = log.attempts[:rows]
    first_error = np.where(attempts == 1, errors, ORDER_UNKNOWN)
    visits = Visits(unit, Outcomes(errors, attempts, first_error), pairs, np.arange(rows))

    continues_visit = log.continues_visit[:rows]
    has_long_visits = continues_visit.any()
    if has_long_visits:
        visits = _added_up(visits, starts=np.flatnonzero(~continues_visit))
    if not complete and (log.one_row_per_attempt or has_long_visits):
        visits = visits.take(slice(-1))
    if protocol in ("first-attempts", "transactions") and not log.of_transactions:
        visits = _as_single_trials(visits, protocol, log.locate)
    return visits


def _added_up(rows: Visits, starts: IntArray) -> Visits:
    """One visit for each stretch of rows that begins at one of `starts`."""
    first_rows = rows.take(starts)
    outcomes = first_rows.outcomes._replace(
        errors=np.add.reduceat(rows.outcomes.errors, starts),
        attempts=np.add.reduceat(rows.outcomes.attempts, starts),
    )
    return replace(first_rows, outcomes=outcomes, last_row=np.append(starts[1:], len(rows)) - 1)


def _as_single_trials(visits: Visits, protocol: AttemptProtocol, locate: RowLocator) -> Visits:
    """Each visit as one trial: its first attempt, or a transaction that errs if all attempts do."""
    errors, attempts, first_error = visits.outcomes
    unreadable = attempts - errors > 1  # retries end at the first success
    if protocol == "first-attempts":
        order_unknown = first_error == ORDER_UNKNOWN
        unreadable &= order_unknown & (errors > 0)
        erred = np.where(order_unknown, errors > 0, first_error)
    else:
        erred = (errors == attempts).astype(np.int64)
    if unreadable.any():
        where = locate(int(visits.last_row[unreadable.argmax()]))
        raise DperfError(messages.NOT_RETRIES(where=where, protocol=protocol))
    return replace(visits, outcomes=Outcomes(erred, np.ones_like(erred), erred))


def refuse_separated_retries(visits: Visits, protocol: AttemptProtocol, log: Log) -> None:
    """Refuse transactions that other rows cut in two: the first part would count as a failure."""
    if protocol != "transactions" or log.of_transactions or not visits.has_returns:
        return
    returns = visits.return_visits()
    had_failed = visits.first_visits().outcomes.errors[returns.unit]
    if had_failed.mean() > MAX_FAILED_SHARE_OF_RETURNS:
        raise DperfError(messages.SEPARATED_RETRY(where=log.locate(int(returns.last_row[0]))))
