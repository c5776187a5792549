"""The log that a test is run on, from a table or from scores and a threshold."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
import pandas as pd

from dperf import logs
from dperf._validation import choice
from dperf.errors import DperfError
from dperf.logs import DecisionLog, LogOrScores, RowKind
from dperf.logs.sources import as_scores
from dperf.messages import logs as log_messages
from dperf.messages import sequential as messages
from dperf.sequential.logs.rows import Log, log_of_rate
from dperf.sequential.protocols import AttemptProtocol
from dperf.sequential.units import ErrorKind
from dperf.tables.where import Where

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["LogOrScores", "LogSource", "read_log"]


class LogSource(NamedTuple):
    """The trials of one rate, and the decisions that they were taken from."""

    log: Log
    decisions: DecisionLog

    @property
    def threshold(self) -> float | None:
        """The one that turned scores into the decisions."""
        return self.decisions.threshold


def read_log(
    data: LogOrScores,
    *,
    error: ErrorKind | None,
    threshold: float | None,
    true_rate: float | None = None,
    protocol: AttemptProtocol = "unknown",
    order_matters: bool = False,
    where: Where | None = None,
    columns: Mapping[str, str] | None = None,
) -> LogSource:
    """Read and check a log, or make one from scores.

    Args:
        data: What `dperf.read_log` takes, or what it gave.
        error: Which rate to test. Scores need this, and so does a log with rows of both.
        threshold: For scores, the device's threshold.
        true_rate: For scores, in place of `threshold`: the error rate that it should give.
        protocol: What the lab says of its attempts.
        order_matters: Whether to refuse rows that are plainly not in order of arrival.
        where: As in `dperf.read_log`.
        columns: As in `dperf.read_log`.
    """
    if error is not None:
        error = choice(error, "error", get_args(ErrorKind))
    needs_scores = threshold is not None or true_rate is not None
    if needs_scores or not isinstance(data, DecisionLog | pd.DataFrame | str | PathLike):
        decisions = _from_scores(as_scores(data, where, columns), error, threshold, true_rate)
    else:
        decisions = logs.read_log(data, where=where, columns=columns)
    rate = _rate_to_test(decisions, error)
    log = log_of_rate(decisions, rate, protocol, order_matters=order_matters)
    return LogSource(log, decisions)


def _rate_to_test(decisions: DecisionLog, error: ErrorKind | None) -> ErrorKind:
    is_genuine = decisions.kind == RowKind.GENUINE
    is_impostor = decisions.kind == RowKind.IMPOSTOR
    rates = [rate for rate in get_args(ErrorKind) if decisions.bears_on(rate).any()]
    if error is None and len(rates) > 1:
        row = int(is_genuine.argmax())
        raise DperfError(
            messages.GENUINE_AND_IMPOSTOR_ROWS(
                where=decisions.locate(row),
                subject=decisions.people[decisions.probe[row]],
                genuine=int(is_genuine.sum()),
                impostor=int(is_impostor.sum()),
            )
        )
    if error is not None and rates and error not in rates:
        raise DperfError(messages.LOG_OF_OTHER_RATE(error=error, other=rates[0].upper()))
    if not rates and decisions.rates:
        raise DperfError(messages.ONLY_ATTACKS())

    readings = [origin.reading for origin in decisions.origins if origin.reading]
    names_pairs = any("probe_subject" in reading.roles for reading in readings)
    is_of_pairs = "fmr" in rates if rates else names_pairs
    return error or ("fmr" if is_of_pairs else "fnmr")


def _from_scores(
    scores: "xr.Dataset", error: ErrorKind | None, threshold: float | None, true_rate: float | None
) -> DecisionLog:
    from dperf.logs.scores import log_of_scores  # loads Dask and xarray

    if error is None:
        raise DperfError(messages.SCORES_NEED_ERROR())
    if threshold is None and true_rate is None:
        raise DperfError(log_messages.SCORES_NEED_THRESHOLD())
    if threshold is not None and true_rate is not None:
        raise DperfError(messages.THRESHOLD_AND_TRUE_RATE())
    decisions = log_of_scores(scores, threshold=threshold, rate=error, true_rate=true_rate)
    if error not in decisions.rates:
        return decisions
    # A verdict on scores counts its rows among the comparisons that it tests.
    tested = decisions.take(decisions.bears_on(error))
    return replace(tested, row=np.arange(len(tested)))
