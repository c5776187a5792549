"""Logs of accept and reject decisions: one typed form for every test that counts them.

`read_log` turns a file, a DataFrame, or scores and a threshold into a `DecisionLog`. `read_logs`
does so for several, and joins them on their people. The log then gives counts:

    >>> import pandas as pd
    >>> table = pd.DataFrame(
    ...     [
    ...         ("ann", "ann", 1, "reject"),
    ...         ("ann", "ann", 1, "accept"),
    ...         ("bob", "bob", 1, "FTA"),
    ...         ("bob", "ann", 1, "reject"),
    ...     ],
    ...     columns=["probe_subject", "reference_subject", "transaction", "result"],
    ... )
    >>> log = read_log(table)
    >>> log.rates
    ('fnmr', 'fmr')
    >>> rejects = log.counts("fnmr")
    >>> rejects.of, log.people[rejects.probe].tolist(), rejects.errors.tolist()
    ('transactions', ['ann', 'bob'], [0, 1])

The way from a table to a log:

1. `cells.py` holds each column as codes, so that all later work is on its distinct values.
2. `columns.py` finds the column that has each role.
3. `people.py`, `kinds.py` and `outcomes.py` read each row.
4. `checks.py`, `duplicates.py` and `unexplained.py` refuse what would give a wrong rate.
5. `times.py` puts the rows in order of arrival, by what `dates.py` reads. `transactions.py` numbers
   the transactions.

`rows.py` runs steps 2 to 5. `joining.py` joins logs, and `scores.py` makes a log from scores. For a
test that may stop early, `order.py` refuses an order that depends on the outcomes, and `returns.py`
finds the people who came back. Nothing here knows any test or interval.
"""

from dperf.logs.joining import joined
from dperf.logs.model import NOBODY, Counts, DecisionLog, LogRate, RowKind, RowOutcome
from dperf.logs.sources import LogOrScores, is_log, read_log, read_logs

__all__ = [
    "NOBODY",
    "Counts",
    "DecisionLog",
    "LogOrScores",
    "LogRate",
    "RowKind",
    "RowOutcome",
    "is_log",
    "joined",
    "read_log",
    "read_logs",
]
