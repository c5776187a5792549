"""What a few cells of a table look like."""

import re
from collections.abc import Collection

from dperf.tables import text

_NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf|infinity)", re.I | re.ASCII
)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a mark for a missing one."""
    return not is_number(cell) and cell.lower() not in text.MISSING


def is_fraction(cell: str) -> bool:
    return is_number(cell) and float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")) % 1 != 0


def is_numeric(cells: Collection[str]) -> bool:
    """Whether a column is of numbers, though a few may be damaged."""
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def bare(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower()) or name


def without_zero_decimals(cell: str) -> str:
    """1.00, and the 1.000e+00 of numpy.savetxt, as 1."""
    return re.sub(r"(?<=\d)([.,]0*)?([eE]\+?0+)?$", "", cell)


def is_total(label: str) -> bool:
    """Whether a row or column holds a spreadsheet's sums or means."""
    return bare(label) in ("total", "totals", "grandtotal", "sum", "mean", "average", "median")


def counts_up(cells: list[str]) -> bool:
    """Whether the cells are row or column numbers, from 0 or from 1."""
    return any(cells == [str(start + at) for at in range(len(cells))] for start in (0, 1))
