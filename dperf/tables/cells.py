"""Numbers as people write them: telling them from words, and converting whole columns."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import tables as messages
from dperf.messages.tables import quoted
from dperf.tables.vocabulary import MISSING_WORDS, failure_in_place_of_score

ArrowArray: TypeAlias = Any  # pyarrow has no type annotations

_NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf|infinity)", re.I | re.ASCII
)
_MAX_WORDS = 100  # with more different ones, some word is no number and no failure either
# Such as 1,234, where the comma may mark thousands or decimals.
_AMBIGUOUS_COMMA = r"^[-+]?[1-9]\d{0,2},\d{3}$"
# Numbers whose thousands separators cannot be mistaken, and those separators.
_THOUSANDS_SEPARATORS = {
    r"^-?\d{1,3}(,\d{3})+\.\d+$": ",",  # 1,234.5
    r"^-?\d{1,3}(\.\d{3})+,\d+$": r"\.",  # 1.234,5
    r"^-?\d{1,3}([\x{a0}\x{202f}']\d{3})+([.,]\d+)?$": r"[\x{a0}\x{202f}']",  # 1'234 or 1 234
}


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a word for a missing one, such as "NA"."""
    return not is_number(cell) and cell.lower() not in MISSING_WORDS


def is_fraction(cell: str) -> bool:
    """Whether a cell is a number that is not whole, and so is no id."""
    if not is_number(cell):
        return False
    value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    return value % 1 != 0


def has_decimal_comma(cell: str) -> bool:
    """Whether a cell is a number whose comma can only mark decimals."""
    return "," in cell and is_number(cell) and not re.match(_AMBIGUOUS_COMMA, cell)


def is_numeric(cells: Collection[str]) -> bool:
    """Whether a column is of numbers, though some cells may be missing or damaged."""
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def is_mostly_words(cells: Collection[str]) -> bool:
    """Whether more than half of the cells are words."""
    return 2 * sum(map(is_word, cells)) > len(cells)


def counts_up(cells: list[str]) -> bool:
    """Whether the cells are row or column numbers, from 0 or from 1."""
    return any(
        cells == [str(number) for number in range(start, start + len(cells))] for start in (0, 1)
    )


def to_numbers(
    cells: ArrowArray, *, decimal_comma: bool, place: Callable[[int], Note]
) -> FloatArray:
    """Convert strings to float64, with NaN where a number is missing or a word reports a failure.

    Args:
        cells: The strings.
        decimal_comma: Whether the file is known to write decimal commas.
        place: Says where in the file the cell with a given index is, for an error.
    """
    if not decimal_comma:
        numbers = _cast(cells)
        if numbers is not None:
            return numbers

    written = pc.utf8_trim_whitespace(cells)
    is_missing = pc.is_in(pc.utf8_lower(written), pa.array(MISSING_WORDS))
    cells = pc.if_else(pc.or_(is_missing, _reports_failure(written, place)), "nan", written)
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    cells = _without_thousands_separators(cells)

    has_comma = pc.match_substring(cells, ",")
    if pc.any(has_comma).as_py() and not pc.any(pc.match_substring(cells, ".")).as_py():
        if not decimal_comma and _commas_may_mark_thousands(cells, has_comma):
            index = pc.index(has_comma, True).as_py()
            cell = quoted(written[index].as_py())
            raise DperfError(messages.AMBIGUOUS_COMMA(place=place(index), cell=cell))
        cells = pc.replace_substring(cells, ",", ".")

    numbers = _cast(cells)
    if numbers is not None:
        return numbers
    index = _first_non_number(cells)
    cell = written[index].as_py()
    if re.fullmatch(r"[-+]?[\d.]+,[\d.,]+", cell):
        raise DperfError(messages.MIXED_DECIMAL_MARKS(place=place(index), cell=quoted(cell)))
    raise DperfError(messages.NOT_A_NUMBER(place=place(index), cell=quoted(cell)))


def _reports_failure(cells: ArrowArray, place: Callable[[int], Note]) -> ArrowArray:
    """Which cells are words such as "FTA". "FTE" is refused, as NaN would count it as a miss."""
    words = pc.unique(cells.filter(pc.utf8_is_alpha(pc.utf8_slice_codeunits(cells, 0, 1))))
    failures = {word: failure_in_place_of_score(word) for word in words[:_MAX_WORDS].to_pylist()}
    for word, failure in failures.items():
        if failure == "fte":
            index = pc.index(cells, word).as_py()
            raise DperfError(messages.FTE_AMONG_SCORES(place=place(index), cell=quoted(word)))
    return pc.is_in(cells, pa.array([word for word in failures if failures[word]], cells.type))


def _without_thousands_separators(cells: ArrowArray) -> ArrowArray:
    for number_pattern, separator in _THOUSANDS_SEPARATORS.items():
        matches = pc.match_substring_regex(cells, number_pattern)
        if pc.any(matches).as_py():
            cells = pc.if_else(matches, pc.replace_substring_regex(cells, separator, ""), cells)
    return cells


def _commas_may_mark_thousands(cells: ArrowArray, has_comma: ArrowArray) -> bool:
    """Whether the cells are like 987 and 1,234: only some have a comma, before three digits."""
    is_ambiguous = pc.match_substring_regex(cells.filter(has_comma), _AMBIGUOUS_COMMA)
    return bool(pc.all(is_ambiguous).as_py()) and not pc.all(has_comma).as_py()


def _first_non_number(cells: ArrowArray) -> int:
    """Find it by bisection, as Arrow does not say which cell it refused."""
    low = 0
    high = len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        if _cast(cells[low:middle]) is None:
            high = middle
        else:
            low = middle
    return low


def _cast(cells: ArrowArray) -> FloatArray | None:
    """The cells as float64, or None unless every one is a plain number."""
    try:
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
