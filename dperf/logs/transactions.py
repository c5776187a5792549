"""Finds which rows of a log are the attempts of one transaction."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dperf._codes import numbered_together, starts_of_runs, sums
from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.logs.columns import Roles
from dperf.logs.model import NO_TRANSACTION, DecisionLog
from dperf.messages import logs as messages
from dperf.tables.attempts import split_where_numbers_restart

# Transactions that differ in one of these are different, even if they have the same number.
_SCOPES = ("instance", "reference_instance", "species", "session")


def with_transactions(log: DecisionLog, roles: Roles) -> DecisionLog:
    """The log with its transactions, if a column names them or its attempts are plainly retries."""
    if not len(log) or not ("transaction" in roles or "attempt" in roles):
        return log
    scopes = [log.attributes[name].codes for name in _SCOPES if name in log.attributes]
    presenter = numbered_together([log.kind, log.probe, log.reference, *scopes])
    attempt = _attempt_numbers(log, roles)

    if "transaction" not in roles:
        if attempt is None or not log.one_row_per_attempt:
            return log
        transaction = split_where_numbers_restart(presenter, attempt)
        if not _are_retries(log, transaction):
            return log
        notes = (*log.notes, messages.RETRIES_ARE_TRANSACTIONS(column=roles["attempt"].name))
        return replace(log, transaction=transaction, transactions_inferred=True, notes=notes)

    column = roles["transaction"]
    is_named = column.mapped(bool, bool)[log.row]
    transaction = numbered_together([presenter, column.codes[log.row]])
    if attempt is None:
        _refuse_reused_numbers(log, presenter, np.where(is_named, transaction, NO_TRANSACTION))
    elif numbered_together([transaction, attempt]).max() + 1 < len(log):
        transaction = split_where_numbers_restart(transaction, attempt)
    for rate in log.rates:
        counts = log.bears_on(rate)
        if is_named[counts].any() and not is_named[counts].all():
            where = log.locate(int(np.argmax(counts & ~is_named)))
            raise DperfError(messages.MISSING_ID(where=where, column=column.name))
    return replace(log, transaction=np.where(is_named, transaction, NO_TRANSACTION))


def _attempt_numbers(log: DecisionLog, roles: Roles) -> IntArray | None:
    if "attempt" not in roles:
        return None
    column = roles["attempt"]
    numbers = pd.to_numeric([cell or "0" for cell in column.labels], errors="coerce")
    if np.isnan(numbers).any():
        return None
    return np.asarray(pd.factorize(numbers, sort=True)[0][column.codes[log.row]])


def _are_retries(log: DecisionLog, transaction: IntArray) -> bool:
    """Whether genuine attempts went on after some misses, and never after a success."""
    rows = np.flatnonzero(log.bears_on("fnmr"))
    rows = rows[np.argsort(transaction[rows], kind="stable")]
    is_followed = np.diff(transaction[rows]) == 0
    missed = log.errors[rows] > 0
    has_success_on_retry = (is_followed & ~missed[1:]).any()
    return bool(has_success_on_retry and missed[:-1][is_followed].all())


def _refuse_reused_numbers(log: DecisionLog, presenter: IntArray, transaction: IntArray) -> None:
    """Refuse a number that is accepted, and accepted again after the person's other transactions.

    As one transaction, either success would hide a failure of the other.
    """
    rows = np.flatnonzero(log.bears_on("fnmr") & (transaction != NO_TRANSACTION))
    rows = rows[log.errors[rows] < log.attempts[rows]]
    rows = rows[np.argsort(presenter[rows], kind="stable")]
    run_starts = rows[starts_of_runs(transaction[rows])]
    runs = sums(transaction[run_starts], np.ones_like(run_starts))
    is_reused = runs[transaction[run_starts]] > 1
    if is_reused.any():
        where = log.locate(int(run_starts[is_reused.argmax()]))
        raise DperfError(messages.TRANSACTION_REUSED(where=where))
