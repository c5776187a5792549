"""Tables and sentences as lines of text that fit the terminal."""

import shutil
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dperf.fields import interval_names
from dperf.formatting import folded, heading, is_missing, text_columns

DEFAULT_WIDTH = 100  # where there is no terminal to ask
_GAP = "  "  # before each column
_HEADINGS = {"scores": "Matcher"}

Records = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class TitledTable:
    """A table for people.

    Attributes:
        title: The line or lines above it.
        rows: Its fields by name. An interval's bounds join the cell of their rate.
        headings: For each field whose heading is not its name in words.
        expendable: The fields to leave out, one after another, while the table is too wide. A
            lower bound stands for its whole interval.
        usual: A field is left out if every row has the value that it has here.
    """

    title: str
    rows: Records
    headings: Mapping[str, str] = field(default_factory=dict)
    expendable: Sequence[str] = ()
    usual: Mapping[str, object] = field(default_factory=dict)


def terminal_width() -> int:
    """How many characters a line may have."""
    return shutil.get_terminal_size(fallback=(DEFAULT_WIDTH, 0)).columns


def wrapped(text: str, indent: str = "") -> str:
    """The text in lines that fit. Flags and paths stay whole, and a line goes on after `indent`."""
    wrapper = textwrap.TextWrapper(
        terminal_width(), subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(line) for line in text.splitlines())


def labelled_lines(texts: Mapping[str, str]) -> str:
    """Each text beside its label, and wrapped below itself."""
    width = max(len(label) for label in texts)
    indent = _GAP + " " * width + _GAP
    lines = (f"{_GAP}{label:{width}}{_GAP}{text}" for label, text in texts.items())
    return "\n".join(wrapped(line, indent) for line in lines)


def table_text(table: TitledTable) -> str:
    """The title and the aligned columns, with a blank line after them.

    A table that is too wide first has its headings in two lines, and then loses its expendable
    fields. No cell is ever cut: as a last resort the table goes on below, with its keys repeated.
    """
    width = terminal_width()
    columns = _aligned(table, left_out=(), narrow=False)
    for count in range(len(table.expendable) + 1):
        if sum(len(_GAP + column[0]) for column in columns) <= width:
            break
        columns = _aligned(table, left_out=table.expendable[:count], narrow=True)

    lines = [wrapped(table.title)] if table.title else []
    for columns_that_fit in folded(columns, width):
        rows = ((_GAP + _GAP.join(row)).rstrip() for row in zip(*columns_that_fit, strict=True))
        lines += [*filter(None, rows), ""]
    return "".join(f"{line}\n" for line in lines)


def _aligned(table: TitledTable, *, left_out: Sequence[str], narrow: bool) -> list[list[str]]:
    """Each column's two lines of heading and its cells, padded to one width."""
    usual = [
        name
        for name, value in table.usual.items()
        if all(_is_same(row.get(name), value) for row in table.rows)
    ]
    hidden = {*usual, *left_out}
    bare_rates = [
        name for row in table.rows[:1] for name in row if hidden.intersection(interval_names(name))
    ]
    hidden.update(bound for name in bare_rates for bound in interval_names(name))
    rows = [{name: row[name] for name in row if name not in hidden} for row in table.rows]

    columns = []
    for name, cells in text_columns(rows).items():
        title = table.headings.get(name) or _HEADINGS.get(name) or heading(name)
        if name in bare_rates:
            title = title.partition(" (")[0]  # without the level of the interval
        is_wider = len(title) > max(len(text) for text in cells)
        column = [*(_in_two_lines(title) if narrow and is_wider else ("", title)), *cells]
        width = max(len(text) for text in column)
        has_interval = any(text.endswith(")") for text in cells)
        align = str.ljust if isinstance(rows[0][name], str) or has_interval else str.rjust
        columns.append([align(text, width) for text in column])
    return columns


def _is_same(first: object, second: object) -> bool:
    return first == second or (is_missing(first) and is_missing(second))


def _in_two_lines(title: str) -> tuple[str, str]:
    """The words in two lines that are as short as can be."""
    words = title.split()
    splits = [(" ".join(words[:count]), " ".join(words[count:])) for count in range(len(words))]
    return min(splits, key=lambda lines: max(map(len, lines)))
