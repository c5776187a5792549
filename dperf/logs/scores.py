"""A log from scores and a threshold."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.logs.codes import Labelled, first_occurrences, text_index
from dperf.logs.model import KIND_OF_RATE, DecisionLog, LogOrigin, LogRate, RowOutcome
from dperf.messages import logs as messages
from dperf.scan.verification import decision_log
from dperf.scan.verification.decision_log import OrderedComparisons
from dperf.scores import attributes, ids
from dperf.scores.checks import checked_scores
from dperf.tables.reading import Reading


def log_of_scores(
    scores: xr.Dataset, *, threshold: float | None, rates: Iterable[LogRate] | None = None
) -> DecisionLog:
    """The decisions at a threshold: the same that `verification` counts.

    Args:
        scores: With the ids of their people.
        threshold: The value at which the device matches.
        rates: The rates that are wanted. The default is all for which the scores have data.
    """
    if threshold is None:
        raise DperfError(messages.SCORES_NEED_THRESHOLD())
    scores = checked_scores(scores)
    if rates is None:
        rates = decision_log.rates_with_data(scores)
    compared = [decision_log.ordered_comparisons(scores, rate) for rate in rates]
    return log_of_comparisons(scores, compared, threshold)


def log_of_comparisons(
    scores: xr.Dataset, compared: list[OrderedComparisons], threshold: float
) -> DecisionLog:
    """The log of some of the comparisons of `scores`."""
    tables = [decision_log.decision_log(each, threshold).to_numpy() for each in compared]
    kinds = [KIND_OF_RATE["fnmr" if each.mated else "fmr"] for each in compared]
    kind = np.repeat(np.array(kinds, np.int8), [len(table) for table in tables])
    # A table of mated comparisons has one column of people, and any other has two.
    probe, reference, errors, attempts = (
        np.concatenate([table[:, column] for table in tables]) for column in (0, -3, -2, -1)
    )
    people, probe_person = _people(scores)
    problems = (decision_log.order_problem(each) for each in compared)
    reading = Reading.of(scores.attrs)
    return DecisionLog(
        people=people,
        probe=probe,
        reference=reference,
        kind=kind,
        outcome=np.full(len(kind), RowOutcome.DECIDED, np.int8),
        errors=errors,
        attempts=attempts,
        row=np.arange(len(kind), dtype=np.int32),
        origins=(LogOrigin(None, pd.RangeIndex(1, len(kind) + 1), reading),),
        attributes=_attributes_of_people(scores, probe_person, probe),
        planned=all(each.planned for each in compared),
        threshold=float(threshold),
        order_problem=next(filter(None, problems), None),
    )


def _people(scores: xr.Dataset) -> tuple["pd.Index[str]", IntArray]:
    """The people as the scans number them, and the person of each probe or pair."""
    if ids.has_column(scores, "reference_subject"):
        person, _, labels = ids.both_sides(scores)
    else:
        codes, labels = ids.column(scores, "probe_subject")
        person = np.asarray(codes)
    return text_index(ids.as_text(labels)), person


def _attributes_of_people(
    scores: xr.Dataset, probe_person: IntArray, person_of_row: IntArray
) -> dict[str, Labelled]:
    """The attributes of which each person has one value."""
    first_probe = first_occurrences(probe_person).clip(max=len(probe_person) - 1)
    found = {}
    for name in attributes.attribute_names(scores):
        if name in ("probe", "reference", "probe_subject", "reference_subject"):
            continue
        column = ids.column(scores, name)
        codes, labels = ids.relabelled(column, ids.as_text(column.labels))
        codes = np.asarray(codes)
        code_of_person = codes[first_probe]
        if (codes == code_of_person[probe_person]).all():
            categories = text_index(labels)
            found[name] = pd.Categorical.from_codes(code_of_person[person_of_row], categories)
    return found
