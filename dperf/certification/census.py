"""The counts that a report states: of people, templates, samples, transactions and exclusions."""

import math

import numpy as np

from dperf._typing import BoolArray
from dperf.certification.subjects import Instances
from dperf.logs import DecisionLog, LogRate, RowKind, RowOutcome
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


def census(log: DecisionLog, instances: Instances) -> dict[LogRate, list[float]]:
    """For the rows of each kind, each of `COUNTED`. What the log does not say is NaN."""
    return {rate: _counts_of_kind(log, rate, instances) for rate in KIND_OF_RATE}


def _counts_of_kind(log: DecisionLog, rate: LogRate, instances: Instances) -> list[float]:
    is_of_kind = log.kind == KIND_OF_RATE[rate]
    if not is_of_kind.any():
        return [math.nan] * len(COUNTED)

    are_single = log.attempts.max() == 1

    def attempts_in(rows: BoolArray) -> int:
        return int(np.count_nonzero(rows) if are_single else log.attempts.sum(where=rows))

    rows = log.bears_on(rate)
    transactions = math.nan
    errors = int(log.errors[rows & (log.errors > 0)].sum())
    if log.has_transactions:
        counts = log.counts(rate)
        errors = int(counts.errors.sum())
        if counts.of == "transactions":
            transactions = int(counts.trials.sum())
    templates = instances.of_each_person(rate, "reference")
    presented = instances.of_each_person(rate, "probe")
    is_failure = (log.outcome == RowOutcome.FAILED) | (log.outcome == RowOutcome.FTA)
    failures = attempts_in(is_of_kind & is_failure)
    other_instances = attempts_in(log.kind == RowKind.OTHER_INSTANCE)
    return [
        int(np.count_nonzero(templates + presented)),
        int(templates.sum()) or math.nan,
        _samples(log, rate, instances),
        attempts_in(rows),
        transactions,
        errors,
        failures,
        0 if rate == "fnmr" else failures,
        attempts_in(is_of_kind & (log.outcome == RowOutcome.FTE)),
        other_instances if rate == _rate_with_other_instances(log) else 0,
    ]


def _rate_with_other_instances(log: DecisionLog) -> LogRate:
    """They are of no kind. They are listed with the impostors, among whom a lab would make them."""
    return "fmr" if (log.kind == RowKind.IMPOSTOR).any() else "fnmr"


def _samples(log: DecisionLog, rate: LogRate, instances: Instances) -> float:
    """The distinct probe samples, if a column names them."""
    columns = (vocabulary.find_name(name, log.attributes) for name in _SAMPLE_COLUMNS)
    for column in filter(None, columns):
        count = instances.count_samples(rate, log.attributes[column])
        if count is not None:
            return count
    return math.nan
