"""The names and the words that labs put in a log, turned into the columns that dperf reads.

Score files share the names of people's columns, and the words: see `dperf.tables.vocabulary`.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from dperf._typing import BoolArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import sequential as messages
from dperf.sequential.units import ErrorKind
from dperf.tables import vocabulary

Column: TypeAlias = "pd.Series[Any]"
RowLocator: TypeAlias = Callable[[int], Note]  # words a row's position for an error message

ID_COLUMNS = {"fnmr": ["subject"], "fmr": ["probe_subject", "reference_subject"]}
COUNT_COLUMNS = ["errors", "attempts"]
# The columns in which "yes" says that the device matched. An impostor's success could be either.
_YES_MEANS_MATCH = {
    "fnmr": ["match", "matched", "accepted", "success"],
    "fmr": ["match", "matched", "accepted"],
}
_DECISION_COLUMNS = [*_YES_MEANS_MATCH["fnmr"], "result", "outcome", "decision"]
TEXT_COLUMNS = [
    *(name for names in vocabulary.LOG_SUBJECT_NAMES.values() for name in names),
    "error",
    *_DECISION_COLUMNS,
]


def with_standard_names(frame: pd.DataFrame) -> pd.DataFrame:
    """The log with the columns that dperf reads under their standard names."""
    known = [*TEXT_COLUMNS, *COUNT_COLUMNS]
    frame = frame.rename(columns=lambda name: vocabulary.find_name(str(name), known) or str(name))
    for name in frame.columns[frame.columns.duplicated()]:
        if name in known:
            raise DperfError(messages.DUPLICATE_COLUMN(name=name))
    column_of_role = vocabulary.log_subject_columns(frame.columns)
    return frame.rename(columns={column: role for role, column in column_of_role.items()})


def with_error_column(frame: pd.DataFrame, error: ErrorKind, locate: RowLocator) -> pd.DataFrame:
    """The log with `error` as 0 or 1, if each row is an attempt whose outcome is in words."""
    if any(name in frame for name in COUNT_COLUMNS):
        return frame
    if "error" in frame:
        if pd.api.types.is_numeric_dtype(frame["error"]):
            return frame
        erred = _meanings(frame["error"], vocabulary.YES_NO_WORDS, locate)
        return frame.assign(error=erred.astype(np.int64))

    name = _decision_column(frame)
    if name is None:
        return frame
    words: dict[str, bool] = {}
    if name in _YES_MEANS_MATCH[error]:
        words |= vocabulary.YES_NO_WORDS
    words |= vocabulary.DECISION_WORDS
    if error == "fnmr":
        words |= vocabulary.SUCCESS_WORDS
    matched = _meanings(frame[name], words, locate)
    erred = ~matched if error == "fnmr" else matched
    return frame.assign(error=erred.astype(np.int64))


def _decision_column(frame: pd.DataFrame) -> str | None:
    """The one column that holds the device's decisions; None if that is in doubt."""
    found = [name for name in _DECISION_COLUMNS if name in frame]
    if len(found) != 1:
        return None
    # Beside a score, "match" often says whether the pair is mated, and not what the device did.
    has_scores = any("score" in name.lower() for name in frame.columns)
    if found == ["match"] and has_scores:
        return None
    return found[0]


def _meanings(column: Column, words: Mapping[str, bool], locate: RowLocator) -> BoolArray:
    """What each cell says. Every cell must be one of `words`."""
    cell_of_row, distinct_cells = pd.factorize(column, use_na_sentinel=False)
    meanings = [vocabulary.meaning(str(cell), words) for cell in distinct_cells]
    if None in meanings:
        row = int(np.argmax(cell_of_row == meanings.index(None)))
        raise DperfError(
            messages.UNCLEAR_OUTCOME(
                where=locate(row),
                column=column.name,
                cell=cell_in_words(column.iloc[row]),
                words=", ".join(words),
            )
        )
    return np.array(meanings, dtype=bool)[cell_of_row]


def cell_in_words(cell: Any) -> str:
    """A cell as an error message shows it."""
    return "missing" if pd.isna(cell) or cell == "" else str(cell)
