"""Several logs as one. The same id is the same person in all of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dperf._codes import Labelled, code_type, first_occurrences, text_index
from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.logs import checks, dates, times
from dperf.logs.left_out import with_rows_counted
from dperf.logs.model import NO_TRANSACTION, NOBODY, DecisionLog
from dperf.messages import logs as messages


def joined(logs: Sequence[DecisionLog]) -> DecisionLog:
    """The rows of several logs, one log after another.

    Args:
        logs: At least one. A log that lacks an attribute takes it from the others, for each person
            who has only one value of it. So ages in the log of genuine attempts serve every rate.

    Returns:
        One log, whose `people` are those of them all.

    Raises:
        DperfError: If two ids differ only in spelling, or if one log counts a rate in transactions
            and another in attempts.

    Example:
        >>> import pandas as pd
        >>> from dperf.logs import read_log
        >>> genuine = pd.DataFrame({"subject": ["a", "b"], "sex": ["f", "m"], "error": 0})
        >>> impostor = pd.DataFrame({"probe_subject": ["b"], "reference_subject": "a", "error": 1})
        >>> list(joined([read_log(genuine), read_log(impostor)]).counts_by("fmr", "sex"))
        ['m']
    """
    if len(logs) == 1:
        return logs[0]
    _refuse_mixed_trials(logs)
    people = text_index(np.concatenate([log.people for log in logs])).unique()
    checks.refuse_respelt_ids(people.tolist())
    # The last place of each is that of NOBODY, who stays nobody.
    places = [np.append(people.get_indexer(log.people), NOBODY).astype(np.int32) for log in logs]
    probe = np.concatenate([place[log.probe] for log, place in zip(logs, places, strict=True)])
    reference = [place[log.reference] for log, place in zip(logs, places, strict=True)]

    rows_read = [sum(len(origin.lines) for origin in log.origins) for log in logs]
    first_rows = np.cumsum([0, *rows_read[:-1]]).tolist()
    names = dict.fromkeys(name for log in logs for name in log.attributes)
    thresholds = (log.threshold for log in logs if log.threshold is not None)
    whole = DecisionLog(
        people=people,
        probe=probe,
        reference=np.concatenate(reference),
        kind=np.concatenate([log.kind for log in logs]),
        outcome=np.concatenate([log.outcome for log in logs]),
        errors=np.concatenate([log.errors for log in logs]),
        attempts=np.concatenate([log.attempts for log in logs]),
        row=np.concatenate([log.row + first for log, first in zip(logs, first_rows, strict=True)]),
        origins=tuple(origin for log in logs for origin in log.origins),
        transaction=_joined_transactions(logs),
        attributes={name: _joined_attribute(logs, name, probe) for name in names},
        notes=tuple(dict.fromkeys(note for log in logs for note in log.notes)),
        transactions_inferred=any(log.transactions_inferred for log in logs),
        one_row_per_attempt=any(log.one_row_per_attempt for log in logs),
        planned=all(log.planned for log in logs),
        threshold=next(thresholds, None),
        order_problem=next(filter(None, (log.order_problem for log in logs)), None),
    )
    return with_rows_counted(_with_joined_times(whole, logs))


def _refuse_mixed_trials(logs: Sequence[DecisionLog]) -> None:
    for rate in dict.fromkeys(rate for log in logs if log.has_transactions for rate in log.rates):
        with_rate = (log.take(log.bears_on(rate)) for log in logs if rate in log.rates)
        if len({log.has_transactions for log in with_rate}) > 1:
            raise DperfError(messages.TRANSACTIONS_IN_SOME_LOGS(rate=rate.upper()))


def _joined_transactions(logs: Sequence[DecisionLog]) -> IntArray | None:
    if all(log.transaction is None for log in logs):
        return None
    parts = []
    first_free = 0
    for log in logs:
        if log.transaction is None:
            parts.append(np.full(len(log), NO_TRANSACTION))
            continue
        is_alone = log.transaction == NO_TRANSACTION
        parts.append(np.where(is_alone, NO_TRANSACTION, log.transaction + first_free))
        first_free += int(log.transaction.max(initial=-1)) + 1
    return np.concatenate(parts)


def _with_joined_times(whole: DecisionLog, logs: Sequence[DecisionLog]) -> DecisionLog:
    """One order of day and month serves all the logs, so a date in one can settle the others'."""
    in_doubt = [log.date_readings for log in logs if log.date_readings]
    forms = [dates.ONLY_READING]
    if in_doubt:
        forms = [form for form in dates.FIELD_ORDERS if all(form in own for own in in_doubt)]
    if not forms:
        return replace(whole, order_problem=messages.DATES_IN_TWO_ORDERS())
    if all(log.time is None for log in logs):
        return whole
    readings = {
        form: _joined_times([log.date_readings.get(form, log.time) for log in logs], logs)
        for form in forms
    }
    return times.with_times(whole, dates.plausible(readings))


def _joined_times(parts: Sequence[Labelled | None], logs: Sequence[DecisionLog]) -> Labelled:
    """The times, with none for the rows of a log that has none, or only numbers beside dates."""
    known = [part.categories for part in parts if part is not None]
    known = [each for each in known if isinstance(each, pd.DatetimeIndex)] or known
    moments = known[0].append(known[1:]).unique().sort_values()
    return pd.Categorical.from_codes(_joined_codes(parts, logs, moments), moments, ordered=True)


def _joined_attribute(logs: Sequence[DecisionLog], name: str, probe: IntArray) -> Labelled:
    parts = [log.attributes.get(name) for log in logs]
    if name == "reference_instance":  # a log with one column of instances has it on both sides
        parts = [log.attributes.get(name, log.attributes.get("instance")) for log in logs]
    all_labels = [np.asarray(part.categories, object) for part in parts if part is not None]
    labels = text_index([*np.concatenate(all_labels), ""]).unique()
    codes = _joined_codes(parts, logs, labels)

    is_lacking = codes < 0
    if is_lacking.any():
        blank = int(np.flatnonzero(labels == "")[0])
        is_known = ~is_lacking & (codes != blank)
        person = probe[is_known]
        value = codes[is_known]
        value_of_person = np.full(probe.max() + 1, blank, codes.dtype)
        if name not in ("species", "instance", "reference_instance", "session"):
            first_row = first_occurrences(person)
            has_value = np.flatnonzero(first_row < len(person))
            value_of_person[has_value] = value[first_row[has_value]]
            value_of_person[person[value != value_of_person[person]]] = blank
        codes[is_lacking] = value_of_person[probe[is_lacking]]
    return pd.Categorical.from_codes(codes, labels)


def _joined_codes(
    parts: Sequence[Labelled | None], logs: Sequence[DecisionLog], labels: pd.Index
) -> IntArray:
    """Each row's place among `labels`, or -1 where its log lacks the column."""
    narrow = code_type(len(labels))
    codes = [
        np.full(len(log), -1, narrow)
        if part is None
        else np.append(labels.get_indexer(part.categories), -1).astype(narrow)[part.codes]
        for part, log in zip(parts, logs, strict=True)
    ]
    return np.concatenate(codes)
