"""The counts that a report states: of people, templates, samples, transactions and exclusions."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from dperf._typing import BoolArray, IntArray
from dperf.certification.subjects import with_instances_as_people
from dperf.logs import NOBODY, DecisionLog, LogRate, RowKind, RowOutcome
from dperf.logs.model import KIND_OF_RATE
from dperf.tables import vocabulary

COUNTED = (
    "people",
    "templates",
    "samples",
    "attempts",
    "transactions",
    "errors",
    "failures to acquire or compare",
    "left out: failures to acquire or compare",
    "left out: failures to enrol",
    "left out: other instances of one person",
)
_SAMPLE_COLUMNS = (
    *vocabulary.on_side("probe", ["sample", "sample_id", "image", "file"]),
    *("sample", "sample_id", "probe", "probe_id"),
)


def census(log: DecisionLog, rate: LogRate) -> list[float]:
    """For the rows of one kind, each of `COUNTED`. What the log does not say is NaN."""
    is_of_kind = log.kind == KIND_OF_RATE[rate]
    if not is_of_kind.any():
        return [math.nan] * len(COUNTED)

    def attempts_in(rows: BoolArray) -> int:
        return int(log.attempts.sum(where=rows, dtype=np.int64))

    rows = log.take(log.bears_on(rate))
    trials = replace(rows, attributes={}, time=None).trials(rate)
    instances, _ = with_instances_as_people(rows)
    is_failure = (log.outcome == RowOutcome.FAILED) | (log.outcome == RowOutcome.FTA)
    failures = attempts_in(is_of_kind & is_failure)
    other_instances = attempts_in(log.kind == RowKind.OTHER_INSTANCE)
    return [
        _distinct(rows.probe, rows.reference),
        _distinct(instances.reference) or math.nan,
        _samples(rows, instances.probe),
        int(rows.attempts.sum()),
        int(trials.attempts.sum()) if rows.has_transactions else math.nan,
        int(trials.errors.sum()),
        failures,
        0 if rate == "fnmr" else failures,
        attempts_in(is_of_kind & (log.outcome == RowOutcome.FTE)),
        other_instances if rate == _rate_with_other_instances(log) else 0,
    ]


def _rate_with_other_instances(log: DecisionLog) -> LogRate:
    """They are of no kind. They are listed with the impostors, among whom a lab would make them."""
    return "fmr" if (log.kind == RowKind.IMPOSTOR).any() else "fnmr"


def _distinct(*sides: IntArray) -> int:
    return len({code for side in sides for code in pd.unique(side).tolist()} - {NOBODY})


def _samples(rows: DecisionLog, instance: IntArray) -> float:
    """The distinct probe samples, if a column names them. Each instance may number its own."""
    for name in _SAMPLE_COLUMNS:
        column = vocabulary.find_name(name, rows.attributes)
        if column is None:
            continue
        samples = rows.attributes[column]
        if len(rows) and not (samples == "").any():
            return len(pd.unique(instance * np.int64(len(samples.categories)) + samples.codes))
    return math.nan
