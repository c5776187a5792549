"""A log from whatever the user has: a file, a DataFrame, or scores and a threshold."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, TypeAlias, cast

import pandas as pd

from dperf.errors import DperfError
from dperf.logs import columns as log_columns
from dperf.logs.cells import cells_of_file, cells_of_frame
from dperf.logs.joining import joined
from dperf.logs.model import DecisionLog
from dperf.logs.rows import log_of_cells
from dperf.messages import logs as messages
from dperf.messages.tables import listed
from dperf.tables import vocabulary
from dperf.tables.interface import SAMPLE_COLUMNS, SAMPLE_LINES, column_positions, sample_column
from dperf.tables.table import open_with_header
from dperf.tables.where import RowFilter, Where

if TYPE_CHECKING:
    import xarray as xr

LogOrScores: TypeAlias = "DecisionLog | pd.DataFrame | str | PathLike[str] | xr.Dataset"


def read_log(
    source: LogOrScores,
    *,
    threshold: float | None = None,
    where: Where | None = None,
    columns: Mapping[str, str] | None = None,
) -> DecisionLog:
    """Read and check a log of decisions, or make one from scores.

    Args:
        source: A table with a header, as a file or a DataFrame. It names people in `subject`, or in
            `probe_subject` and `reference_subject`. It has a `result` for each attempt, or `errors`
            and `attempts`. Scores may stand in for it, and a `DecisionLog` is returned as it is.
        threshold: The device's threshold, which turns scores into decisions.
        where: Keeps the rows in which these columns have these values, such as {"device": "a"}.
        columns: The table's own name for some roles, such as {"subject": "Volunteer"}.

    Returns:
        The log, in order of arrival: by its times if it has them, and otherwise as it was written.

    Raises:
        DperfError: If a column is missing, a cell could mean two things, or the counts are totals.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"subject": ["a", "a", "b"], "result": ["accept", "FTA", "FTA"]})
        >>> counts = read_log(table).counts("fnmr")
        >>> counts.errors.tolist(), counts.trials.tolist()
        ([1, 1], [2, 1])
    """
    if isinstance(source, DecisionLog):
        if where or columns:
            raise DperfError(messages.ALREADY_READ())
        return source
    if threshold is not None or not isinstance(source, pd.DataFrame | str | PathLike):
        from dperf.logs.scores import log_of_scores  # loads Dask and xarray

        return log_of_scores(as_scores(source, where, columns), threshold=threshold)

    row_filter = RowFilter(where)
    chosen = dict(columns or {})
    if isinstance(source, pd.DataFrame):
        cells = cells_of_frame(source, row_filter)
    else:
        cells = cells_of_file(
            source, [*log_columns.HEADER_NAMES, *filter(None, chosen.values())], row_filter
        )
    return log_of_cells(cells, chosen, str(row_filter))


def read_logs(
    sources: "LogOrScores | Sequence[LogOrScores]",
    *,
    threshold: float | None = None,
    where: Where | None = None,
    columns: Mapping[str, str] | None = None,
) -> DecisionLog:
    """Read logs and scores in any mix, and join them on their people.

    Args:
        sources: One or several of what `read_log` takes.
        threshold: Turns the sources that hold scores into decisions.
        where: As in `read_log`, for every source.
        columns: As in `read_log`. Each applies to the sources that have that column.

    Returns:
        One log, with the rows of each source in turn.

    Raises:
        DperfError: If a source cannot be read, if none has one of the `columns`, or if none needs
            the `threshold` that was given.

    Example:
        >>> import pandas as pd
        >>> days = [pd.DataFrame({"subject": people, "error": 0}) for people in ([1, 2], [2, 3])]
        >>> read_logs(days).counts("fnmr").trials.tolist()
        [1, 2, 1]
    """
    each_source = listed_sources(sources)
    if not each_source:
        raise DperfError(messages.NO_LOGS())
    logs = []
    for source, chosen in zip(each_source, columns_of_each(each_source, columns), strict=True):
        needs_threshold = threshold is not None and not is_log(source, chosen)
        own_threshold = threshold if needs_threshold else None
        logs.append(read_log(source, threshold=own_threshold, where=where, columns=chosen))
    if threshold is not None and all(log.threshold is None for log in logs):
        raise DperfError(messages.LOG_TAKES_NO_THRESHOLD())
    return joined(logs)


def listed_sources(sources: "LogOrScores | Sequence[LogOrScores]") -> "list[LogOrScores]":
    """One source or several, as a list."""
    is_several = isinstance(sources, Sequence) and not isinstance(sources, str)
    return list(cast("Sequence[LogOrScores]", sources if is_several else [sources]))


def columns_of_each(
    sources: "Sequence[LogOrScores]", columns: Mapping[str, str] | None
) -> list[dict[str, str]]:
    """For each source, those of the user's `columns` that it has. One that none has is refused.

    A file that is no table with a header gets them all, and its reader judges them.
    """
    chosen = dict(columns or {})
    can_be_read = [isinstance(each, pd.DataFrame | str | PathLike) for each in sources]
    if len(sources) == 1 or not chosen or not any(can_be_read):
        return [chosen for _ in sources]
    headers = [list(_first_cells(source, chosen, most=None)) for source in sources]
    of_each = [
        _columns_among(header, chosen) if is_unread else {}
        for header, is_unread in zip(headers, can_be_read, strict=True)
    ]
    for role, name in chosen.items():
        if not any(role in own for own in of_each):
            tables = [
                messages.COLUMNS_OF_TABLE(table=_label(source), names=listed(header))
                for source, header in zip(sources, headers, strict=True)
                if header
            ]
            raise DperfError(messages.COLUMN_IN_NO_TABLE(name=name, tables=tables))
    return of_each


def columns_of_matchers(paths: Sequence[str], columns: Mapping[str, str]) -> list[dict[str, str]]:
    """For each matcher's file, those of the user's `columns` that it has.

    One that none has goes to them all. It may be a second file's, or else their readers refuse it.
    """
    headers = [list(_first_cells(path, columns, most=None)) for path in paths]
    of_each = [_columns_among(header, columns) if header else {} for header in headers]
    unclaimed = {
        role: name for role, name in columns.items() if not any(role in own for own in of_each)
    }
    return [own | unclaimed for own in of_each]


def _columns_among(header: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    return {
        role: name
        for role, name in chosen.items()
        if not header or not name or vocabulary.find_name(name, header)
    }


def _label(source: object) -> str:
    return "A DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def is_log(source: object, columns: Mapping[str, str] | None = None) -> bool:
    """Whether `source` holds decisions and not scores, by its type and its first rows.

    A table of comparisons that has both is taken for scores.
    """
    if isinstance(source, DecisionLog):
        return True
    chosen = columns or {}
    first_cells = _first_cells(source, chosen)
    names = list(first_cells)
    if "score" in chosen or not log_columns.begins_a_log(first_cells, chosen):
        return False
    has_one_side = "subject" in vocabulary.log_subject_columns(names) or "subject" in chosen
    return has_one_side or "decision" in chosen or not log_columns.has_scores(names)


def as_scores(
    source: object, where: Where | None, columns: Mapping[str, str] | None
) -> "xr.Dataset":
    """The scores that a source holds. A log is refused."""
    from dperf.readers.load import load
    from dperf.scores.checks import NotScoresError

    if isinstance(source, pd.DataFrame) or is_log(source, columns):
        raise DperfError(messages.LOG_TAKES_NO_THRESHOLD())
    if isinstance(source, str | PathLike):
        return load(source, columns=columns, where=where)
    if not hasattr(source, "data_vars"):
        raise NotScoresError(messages.NEITHER_LOG_NOR_SCORES(kind=type(source).__name__))
    if where or columns:
        raise DperfError(messages.ALREADY_READ())
    return cast("xr.Dataset", source)


def _first_cells(
    source: object, chosen: Mapping[str, str], most: int | None = SAMPLE_COLUMNS
) -> dict[str, list[str]]:
    """How the first `most` columns begin; nothing if `source` is no table with a header."""
    if isinstance(source, pd.DataFrame):
        top = source.iloc[:SAMPLE_LINES, :most]
        return {str(name): list(map(str, cells)) for name, cells in top.items()}
    if not isinstance(source, str | PathLike):
        return {}
    try:
        table = open_with_header(
            source, [*log_columns.HEADER_NAMES, *filter(None, chosen.values())]
        )
        positions = column_positions(table).items()
        return {
            name: sample_column(table, at) for name, at in positions if most is None or at < most
        }
    except (
        DperfError,
        OSError,
    ):  # The reader of scores knows more formats, and will say what is wrong.
        return {}
