"""A log from whatever the user has: a DataFrame, a file, or scores and a threshold."""

from os import PathLike
from typing import Any, NamedTuple

import pandas as pd

from dperf._validation import choice
from dperf.errors import DperfError
from dperf.sequential.design import ERRORS
from dperf.sequential.log import Log, checked_log
from dperf.sequential.log_checks import COUNT_COLUMNS, TEXT_COLUMNS, Place, refuse_newest_first


class LogSource(NamedTuple):
    log: Log
    threshold: float | None = None  # for scores
    planned: bool = False  # no outcome can have changed the number of attempts


def as_log(
    data: Any,
    *,
    error: str | None,
    threshold: float | None,
    true_rate: float | None = None,
    order_matters: bool = False,
) -> LogSource:
    """Scores need `error`, and either `threshold` or the `true_rate` that it should give."""
    error = None if error is None else choice(error, "error", ERRORS)
    if isinstance(data, pd.DataFrame | str | PathLike):
        if threshold is not None or true_rate is not None:
            raise DperfError(
                "A log holds decisions already, so it takes no threshold or true rate. For scores, "
                "pass the result of dperf.load or dperf.from_pairs."
            )
        frame, place = (data, None) if isinstance(data, pd.DataFrame) else _read(data)
        if order_matters:
            refuse_newest_first(frame)
        return LogSource(checked_log(frame, error, place))
    if not hasattr(data, "data_vars"):
        from dperf.scores.checks import NotScoresError

        raise NotScoresError(
            f"Expected a log (a DataFrame or a file) or scores, not this {type(data).__name__}."
        )
    from dperf.scan.verification import decision_log as decisions

    if error is None:
        raise DperfError('With scores, say which rate to test: error="fnmr" or "fmr" (--error).')
    if threshold is None and true_rate is None:
        raise DperfError("With scores, give the device's threshold (--threshold).")
    if threshold is not None and true_rate is not None:
        raise DperfError("Give a threshold or a true rate, not both.")
    compared = decisions.comparisons(data, error)
    if order_matters:
        decisions.refuse_sorted(compared)
    if threshold is None:
        threshold = decisions.nearest_threshold(compared, true_rate)
    log = checked_log(decisions.decision_log(compared, threshold), error)
    return LogSource(log, float(threshold), compared.planned)


def _read(path: "str | PathLike[str]") -> tuple[pd.DataFrame, Place]:
    from dperf.tables.table import read_table

    table = read_table(path, numbers=COUNT_COLUMNS, texts=TEXT_COLUMNS)
    return table, lambda row: f"{path}, line {table.index[row]:,}"
