"""Columns of yes and no, and the refusal of a cell that cannot be read."""

import numpy as np

from dperf._typing import BoolArray
from dperf.errors import DperfError
from dperf.logs.cells import LogCells, LogColumn
from dperf.messages import logs as messages
from dperf.tables.vocabulary import YES_NO_WORDS, meaning

UNREADABLE = -2  # in place of the code of a cell's meaning


def refuse_unreadable(
    cells: LogCells, column: LogColumn, is_unreadable: BoolArray, words: str
) -> None:
    if is_unreadable.any():
        row = int(is_unreadable.argmax())
        raise DperfError(
            messages.UNKNOWN_WORD(
                where=cells.locate(row), column=column.name, cell=column.shown(row), words=words
            )
        )


def flags_of(cells: LogCells, column: LogColumn) -> BoolArray:
    """A column of yes and no, in which an empty cell is no."""
    flags = column.mapped(lambda cell: coded(meaning(cell or "no", YES_NO_WORDS)), np.int8)
    refuse_unreadable(cells, column, flags == UNREADABLE, "yes or no")
    return np.asarray(flags == 1)


def coded(answer: bool | None) -> int:
    return UNREADABLE if answer is None else int(answer)
