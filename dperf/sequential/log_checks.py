"""The names and the words that labs put in a log, as the columns that a test reads."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.tables.cells import bare, is_total, without_zero_decimals

Column: TypeAlias = "pd.Series[Any]"
Place: TypeAlias = Callable[[int], str]

ID_COLUMNS = {"fnmr": ["subject"], "fmr": ["probe_subject", "reference_subject"]}
COUNT_COLUMNS = ["errors", "attempts"]
OTHER_NAMES = {
    "subject": ["subject_id", "person", "person_id", "participant", "participant_id"],
    "probe_subject": ["probe_subject_id"],
    "reference_subject": ["reference_subject_id"],
}
YES_NO = {"yes": 1, "no": 0, "y": 1, "n": 0, "true": 1, "false": 0, "1": 1, "0": 0}
# 1 where the device matched. An impostor's "pass" or "success" could mean either.
MATCH_WORDS = {"accept": 1, "reject": 0, "accepted": 1, "rejected": 0}
MATCH_WORDS |= {"match": 1, "no match": 0, "non-match": 0}
MATED_WORDS = {"pass": 1, "fail": 0, "passed": 1, "failed": 0, "success": 1, "failure": 0}
YES_MEANS_MATCH = {
    "fnmr": ["match", "matched", "accepted", "success"],
    "fmr": ["match", "matched", "accepted"],
}
OUTCOME_COLUMNS = [*YES_MEANS_MATCH["fnmr"], "result", "outcome", "decision"]
TEXT_COLUMNS = [*OTHER_NAMES, *(x for names in OTHER_NAMES.values() for x in names)]
TEXT_COLUMNS += ["error", *OUTCOME_COLUMNS]
DATE_COLUMN = re.compile(r"(test|session|visit|attempt|capture)?(date|datetime|timestamp)")
DATES_READ = 200
_TOTAL = re.compile(r"(?i)(^|\s)(sub|grand)?totals?([\s:]|$)")
_MIN_ROWS = 20  # fewer rows may show such a pattern by chance


def named(frame: pd.DataFrame) -> pd.DataFrame:
    """With the columns that a test reads under their usual names, however they were spelled."""
    spelling = {bare(name): name for name in (*TEXT_COLUMNS, *COUNT_COLUMNS)}
    frame = frame.rename(columns=lambda name: spelling.get(bare(str(name)), str(name)))
    for name in frame.columns[frame.columns.duplicated()]:
        if name in spelling.values():
            raise DperfError(f"The log has two columns named {name}. Rename one.")
    for name, others in OTHER_NAMES.items():
        found = [other for other in others if other in frame]
        if name not in frame and len(found) == 1:
            frame = frame.rename(columns={found[0]: name})
    return frame


def without_empty_rows(frame: pd.DataFrame, place: Place) -> tuple[pd.DataFrame, Place]:
    """The rows that hold something, still named by their old places."""
    if not frame.shape[1] or not frame.iloc[:, 0].isna().any():
        return frame, place
    kept = np.flatnonzero(frame.notna().any(axis=1))
    return frame.iloc[kept], lambda row: place(int(kept[row]))


def refuse_totals(people: Column, place: Place) -> None:
    """A spreadsheet's row of sums would count as one more person. Sum and Mean are names too."""
    if pd.api.types.is_numeric_dtype(people) or not len(people):
        return
    if isinstance(people.dtype, pd.CategoricalDtype):
        people = people.cat.rename_categories(str)
    rows = [row for row in (0, len(people) - 1) if is_total(str(people.iloc[row]))]
    sieved = np.flatnonzero(people.str.contains("total", case=False, na=False))
    if rows := rows + [row for row in sieved.tolist() if _TOTAL.search(people.iloc[row])]:
        raise DperfError(
            f"{place(rows[0])} is a row of totals, not a person. Remove it, or give the person "
            "another id."
        )


def refuse_sums(errors: IntArray, attempts: IntArray, place: Place) -> None:
    """The same under any label: a row whose counts are those of the many rows above it."""
    for row in np.flatnonzero(2 * attempts == np.cumsum(attempts)).tolist():
        telling = row >= _MIN_ROWS and (errors[row] or attempts[row] > row)
        if telling and errors[row] == errors[:row].sum():
            raise DperfError(f"{place(row)} holds the totals of the rows above it. Remove it.")


def refuse_false_counts(errors: IntArray, attempts: IntArray, follows: BoolArray) -> None:
    """In a log of one row an attempt, `attempts` may hold its number or the person's total.

    Added up, either would thin out the errors. `follows` marks the rows that continue a visit.
    """
    if follows.sum() < _MIN_ROWS or errors.max() > 1 or attempts.max() == 1:
        return
    visit, advice = np.cumsum(~follows), "If each row is one attempt, remove that column."
    if (attempts == np.roll(attempts, 1) + 1)[follows].mean() > 0.5:
        raise DperfError(f"attempts rises by one a row, as if it numbers the attempts. {advice}")
    if (attempts == np.bincount(visit)[visit])[follows].mean() > 0.5:
        raise DperfError(
            f"attempts equals each person's number of rows, as if it is their total. {advice} If "
            "the rows are counts, add up each person's into one."
        )


def refuse_newest_first(frame: pd.DataFrame) -> None:
    """With new rows on top, each day's test would start afresh, and the risks would not hold."""
    rows = frame.iloc[np.linspace(0, len(frame) - 1, min(len(frame), DATES_READ)).astype(int)]
    for name, column in rows.items():
        if DATE_COLUMN.fullmatch(bare(str(name))) and _runs_backwards(column.astype(str)):
            raise DperfError(
                f"The log runs newest first: {name} goes from {column.iloc[0]} back to "
                f"{column.iloc[-1]}. A test takes people as they arrived, so put the oldest first."
            )


def _runs_backwards(dates: Column) -> bool:
    """01/02 may be either of two days: one reading must fall throughout, and none may rise."""
    readings = [pd.to_numeric(dates, errors="coerce")]
    for dayfirst in (False, True):
        times = pd.to_datetime(dates, errors="coerce", dayfirst=dayfirst, utc=True, format="mixed")
        readings += [times, times.dt.normalize()]
    varied = [x.dropna() for x in readings if x.nunique() > 1 and 2 * x.count() > len(dates)]
    rises = any(x.is_monotonic_increasing for x in varied)
    return not rises and any(x.is_monotonic_decreasing for x in varied)


def with_error_column(frame: pd.DataFrame, error: str, place: Place) -> pd.DataFrame:
    """With `error` as 0 or 1, if each row is an attempt whose outcome is given in words."""
    if "errors" in frame or "attempts" in frame:
        return frame
    if "error" in frame:
        if pd.api.types.is_numeric_dtype(frame["error"]):
            return frame
        return frame.assign(error=_meanings(frame["error"], YES_NO, place))
    found = [name for name in OUTCOME_COLUMNS if name in frame]
    # Beside a score, "match" often says whether the pair is mated, and not what the device did.
    if len(found) != 1 or (found == ["match"] and any("score" in x.lower() for x in frame.columns)):
        return frame
    words = MATCH_WORDS | (MATED_WORDS if error == "fnmr" else {})
    words = (YES_NO if found[0] in YES_MEANS_MATCH[error] else {}) | words
    matched = _meanings(frame[found[0]], words, place)
    return frame.assign(error=1 - matched if error == "fnmr" else matched)


def _meanings(column: Column, words: dict[str, int], place: Place) -> Any:
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    meaning = {bare(word): value for word, value in words.items()}
    spelled = [without_zero_decimals(str(cell).strip()) for cell in cells]
    # Digits keep their punctuation: -1 and 0.1 are not 1.
    known = [meaning.get(x if any(map(str.isdigit, x)) else bare(x), -1) for x in spelled]
    values = np.array(known, dtype=np.int64)[codes]
    if (values < 0).any():
        row = int(values.argmin())
        raise DperfError(
            f"{place(row)}: {column.name} is {shown(column.iloc[row])}, "
            f"which does not say whether the device erred. Write one of {', '.join(words)}; or "
            "give a column named error, with 1 where the device was wrong and 0 elsewhere."
        )
    return values


def shown(cell: Any) -> str:
    return "missing" if pd.isna(cell) or cell == "" else str(cell)
