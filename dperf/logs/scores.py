"""A log from scores and a threshold. It has the comparisons that `verification` counts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from dperf._codes import Labelled, first_occurrences, text_index
from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.logs import times
from dperf.logs.cells import LogColumn
from dperf.logs.model import (
    KIND_OF_CLASS,
    NOBODY,
    OUTCOME_OF_WORD,
    DecisionLog,
    LogOrigin,
    RowKind,
    RowOutcome,
)
from dperf.messages import logs as messages
from dperf.scan.verification import decision_log
from dperf.scan.verification.decision_log import ComparedRate, OrderedComparisons
from dperf.scores import attributes, ids, roles
from dperf.scores.checks import checked_scores, is_distance
from dperf.scores.list_evidence import refuse_suspected_lists
from dperf.tables.reading import Reading


def log_of_scores(
    scores: xr.Dataset,
    *,
    threshold: float | None,
    rate: ComparedRate | None = None,
    true_rate: float | None = None,
) -> DecisionLog:
    """The decisions at a threshold.

    Args:
        scores: With the ids of their people.
        threshold: The value at which the device matches.
        rate: The only rate that is needed, so that a matrix's other scores need not be read.
        true_rate: In place of `threshold`: use the one that brings `rate` nearest to this.
    """
    scores = checked_scores(scores)
    if threshold is None and rate is not None and true_rate is not None:
        compared = decision_log.ordered_comparisons(scores, rate)
        threshold = decision_log.nearest_threshold(compared, true_rate)
    if threshold is None:
        raise DperfError(messages.SCORES_NEED_THRESHOLD())
    decision_log.require_loggable(scores, rate or "fnmr")
    rates = [rate] if rate else decision_log.rates_with_data(scores)

    if scores.attrs["layout"] != "pairs" or scores.attrs["same_samples"]:
        each_rate = [decision_log.ordered_comparisons(scores, each) for each in rates]
        return _log_of_comparisons(scores, each_rate, threshold)
    log = log_of_table(scores, threshold)
    in_table_order = scores["score"].values
    problems = (
        decision_log.order_problem(in_table_order[log.row[log.bears_on(each)]]) for each in rates
    )
    return replace(log, order_problem=next(filter(None, problems), log.order_problem))


def log_of_table(scores: xr.Dataset, threshold: float) -> DecisionLog:
    """Every row of scores in the `pairs` layout. Without ids, each is by another person."""
    refuse_suspected_lists(scores)
    facts = roles.row_facts(scores)
    rows = len(facts)
    columns = {
        str(name): LogColumn.of(str(name), values.cat.codes.to_numpy(), list(values.cat.categories))
        for name, values in facts.items()
        if isinstance(values.dtype, pd.CategoricalDtype) and name not in ids.ID_COLUMNS
    }
    outcome = columns.pop("outcome").mapped(OUTCOME_OF_WORD.get, np.int8)
    row_class = columns.pop("class")
    kind = row_class.mapped(lambda word: KIND_OF_CLASS.get(word, RowKind.OTHER_INSTANCE), np.int8)
    kind[outcome == RowOutcome.FTE] = RowKind.GENUINE

    people, probe, reference = _people_of_pairs(scores)
    is_impostor = kind == RowKind.IMPOSTOR
    reference = np.where(~is_impostor & (reference == NOBODY), probe, reference)
    matches = decision_log.matches(facts["score"].to_numpy(), threshold, is_distance(scores))
    erred = (matches != (kind == RowKind.GENUINE)) & (outcome != RowOutcome.FTE)
    if "probe_instance" in columns:
        columns["instance"] = columns["probe_instance"]
    log = DecisionLog(
        people=people,
        probe=np.where(is_impostor, probe, reference),
        reference=reference,
        kind=kind,
        outcome=outcome,
        errors=erred.astype(np.int32),
        attempts=np.ones(rows, np.int32),
        row=np.arange(rows, dtype=np.int32),
        origins=_origins(scores, rows),
        transaction=facts["transaction"].to_numpy() if "transaction" in facts else None,
        attributes={name: column.as_categorical() for name, column in columns.items()},
        one_row_per_attempt=True,
        threshold=float(threshold),
    )
    # A `date` has the role of time, unless the time of day stands in a column beside it.
    roles_of_times = ("date", "time") if "time" in columns else ()
    when = {role: columns[role] for role in roles_of_times if role in columns}
    return times.in_order_of_arrival(log, when)


def _people_of_pairs(scores: xr.Dataset) -> tuple["pd.Index[str]", IntArray, IntArray]:
    rows = scores.sizes["pair"]
    nobody = np.full(rows, NOBODY)
    if not ids.has_column(scores, "probe_subject"):
        return text_index(map(str, range(rows))), np.arange(rows), nobody
    if not ids.has_column(scores, "reference_subject"):
        return *_people(scores), nobody
    probe, reference, labels = ids.both_sides(scores)
    return text_index(ids.as_text(labels)), probe, reference


def _log_of_comparisons(
    scores: xr.Dataset, each_rate: list[OrderedComparisons], threshold: float
) -> DecisionLog:
    table = pd.concat([_decisions(compared, threshold) for compared in each_rate])
    people, probe_person = _people(scores)
    probe = table["probe_subject"].to_numpy()
    problems = (decision_log.order_problem(compared.score) for compared in each_rate)
    return DecisionLog(
        people=people,
        probe=probe,
        reference=table["reference_subject"].to_numpy(),
        kind=table["kind"].to_numpy(),
        outcome=table["outcome"].to_numpy(),
        errors=table["errors"].to_numpy(),
        attempts=table["attempts"].to_numpy(),
        row=np.arange(len(table), dtype=np.int32),
        origins=_origins(scores, len(table)),
        attributes=_attributes_of_people(scores, probe_person, probe),
        planned=all(compared.planned for compared in each_rate),
        threshold=float(threshold),
        order_problem=next(filter(None, problems), None),
    )


def _decisions(compared: OrderedComparisons, threshold: float) -> pd.DataFrame:
    """The rows of one rate, with both people, their kind and their outcome."""
    has_failed = np.isnan(compared.score)
    if has_failed.any():  # then each comparison needs its own row
        table = decision_log.decision_log(compared._replace(planned=False), threshold)
        outcome = np.where(has_failed, RowOutcome.FAILED, RowOutcome.DECIDED).astype(np.int8)
    else:
        table = decision_log.decision_log(compared, threshold)
        outcome = np.full(len(table), RowOutcome.DECIDED, np.int8)
    if compared.mated:
        person = table.pop("subject")
        table = table.assign(probe_subject=person, reference_subject=person)
    kind = RowKind.GENUINE if compared.mated else RowKind.IMPOSTOR
    return table.assign(kind=np.full(len(table), kind, np.int8), outcome=outcome)


def _origins(scores: xr.Dataset, rows: int) -> tuple[LogOrigin]:
    return (LogOrigin(None, pd.RangeIndex(1, rows + 1), Reading.of(scores.attrs)),)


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
        if name in ids.ID_COLUMNS:
            continue
        column = ids.column(scores, name)
        codes, labels = ids.relabelled(column, ids.as_text(column.labels))
        codes = np.asarray(codes)
        code_of_person = codes[first_probe]
        if (codes == code_of_person[probe_person]).all():
            categories = text_index(labels)
            found[name] = pd.Categorical.from_codes(code_of_person[person_of_row], categories)
    return found
