"""A log from whatever the user has: a DataFrame, a file, or scores and a threshold."""

from os import PathLike
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, get_args

import pandas as pd

from dperf._validation import choice
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import sequential as messages
from dperf.sequential.logs.checks import refuse_newest_first
from dperf.sequential.logs.columns import COUNT_COLUMNS, TEXT_COLUMNS
from dperf.sequential.logs.rows import Log, checked_log
from dperf.sequential.units import ErrorKind

if TYPE_CHECKING:
    import xarray as xr

LogOrScores: TypeAlias = "pd.DataFrame | str | PathLike[str] | xr.Dataset"


class LogSource(NamedTuple):
    """A log, and what is known of it if it was made from scores."""

    log: Log
    threshold: float | None = None
    attempts_planned: bool = False  # no outcome can have changed the number of attempts


def read_log(
    data: LogOrScores,
    *,
    error: ErrorKind | None,
    threshold: float | None,
    true_rate: float | None = None,
    order_matters: bool = False,
) -> LogSource:
    """Read and check a log, or make one from scores.

    Args:
        data: A DataFrame, the path of a table, or scores.
        error: Which rate it measures. Scores need this.
        threshold: For scores, the device's threshold.
        true_rate: For scores, in place of `threshold`: the error rate that it should give.
        order_matters: Whether to refuse rows that are plainly not in order of arrival.
    """
    if error is not None:
        error = choice(error, "error", get_args(ErrorKind))
    if not isinstance(data, pd.DataFrame | str | PathLike):
        return _from_scores(data, error, threshold, true_rate, order_matters=order_matters)
    if threshold is not None or true_rate is not None:
        raise DperfError(messages.LOG_TAKES_NO_THRESHOLD())
    if not isinstance(data, pd.DataFrame):
        return _from_file(data, error, order_matters=order_matters)
    if order_matters:
        refuse_newest_first(data)
    return LogSource(checked_log(data, error))


def _from_file(
    path: str | PathLike[str], error: ErrorKind | None, *, order_matters: bool
) -> LogSource:
    from dperf.tables.table import read_table

    table = read_table(path, numbers=COUNT_COLUMNS, texts=TEXT_COLUMNS)

    def locate(row: int) -> Note:
        return messages.LINE_OF_LOG(path=path, line=table.index[row])

    if order_matters:
        refuse_newest_first(table)
    return LogSource(checked_log(table, error, locate))


def _from_scores(
    scores: "xr.Dataset",
    error: ErrorKind | None,
    threshold: float | None,
    true_rate: float | None,
    *,
    order_matters: bool,
) -> LogSource:
    # These load Dask and xarray, which a log does not need.
    from dperf.scan.verification import decision_log
    from dperf.scores.checks import NotScoresError

    if not hasattr(scores, "data_vars"):
        raise NotScoresError(messages.NEITHER_LOG_NOR_SCORES(kind=type(scores).__name__))
    if error is None:
        raise DperfError(messages.SCORES_NEED_ERROR())
    if threshold is None and true_rate is None:
        raise DperfError(messages.SCORES_NEED_THRESHOLD())
    if threshold is not None and true_rate is not None:
        raise DperfError(messages.THRESHOLD_AND_TRUE_RATE())

    comparisons = decision_log.ordered_comparisons(scores, error)
    if order_matters:
        decision_log.refuse_sorted(comparisons)
    if threshold is None:
        threshold = decision_log.nearest_threshold(comparisons, true_rate)
    log = checked_log(decision_log.decision_log(comparisons, threshold), error)
    return LogSource(log, float(threshold), comparisons.planned)
