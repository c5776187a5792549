"""The notes that count the rows which are in no rate, or count otherwise than they stand."""

from dataclasses import replace

import numpy as np

from dperf.logs.model import DecisionLog, RowKind, RowOutcome
from dperf.messages import logs as messages


def with_rows_counted(log: DecisionLog) -> DecisionLog:
    """The log with these notes, in place of any that counted only a part of it."""
    has_failed = (log.outcome == RowOutcome.FAILED) | (log.outcome == RowOutcome.FTA)
    is_genuine = log.kind == RowKind.GENUINE
    rows_by_message = [
        (messages.OTHER_INSTANCES_LEFT_OUT, log.kind == RowKind.OTHER_INSTANCE),
        (messages.FAILURES_TO_ENROL_LEFT_OUT, log.outcome == RowOutcome.FTE),
        (messages.FAILURES_ARE_MISSES, has_failed & is_genuine),
        (messages.FAILURES_LEFT_OUT, has_failed & ~is_genuine),
    ]
    notes = list(log.notes)
    for message, rows in rows_by_message:
        notes = [note for note in notes if not message.matches(note)]
        if rows.any():
            notes.append(message(rows=int(np.count_nonzero(rows))))
    return replace(log, notes=tuple(notes))
