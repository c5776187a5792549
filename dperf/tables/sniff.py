"""Working out a text table's layout from its first lines.

`sniff` takes three steps:

1. The separator is the one that gives most lines the same number of cells.
2. The header is a row that holds known column names, or else the nearest row above the data that
   is wide enough. Any lines above it are titles, and are skipped.
3. The empty columns that a spreadsheet saves on either side are left out.

A doubtful row counts as data, so that a damaged one is reported and not skipped as a title.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from dperf.errors import DperfError
from dperf.messages import tables as messages
from dperf.tables.cells import counts_up, is_fraction, is_number, is_numeric, is_word
from dperf.tables.containers import container_of
from dperf.tables.interface import SAMPLE_COLUMNS, SAMPLE_LINES, Row
from dperf.tables.lines import WHITESPACE, read_blocks
from dperf.tables.vocabulary import normalised

# A wide table is judged by fewer lines: as many as fill this size, but no fewer than the minimum.
_SAMPLE_CHARACTERS = 100_000
_MIN_SAMPLE_LINES = 12
_SAMPLE_BLOCK_BYTES = 2**13

_SEPARATORS = ["\t", ";", ",", "|", WHITESPACE]  # in order of preference
_CONVINCING_SHARE = 0.9  # of lines with the same width, past which a separator is taken at once
_NARROW_WIDTH = 8  # up to this many columns, a title may have as many words as a header
_SERIES_HEADER = ",0"  # as pandas saves a Series without a name

_COMMENT = re.compile(r"#(\s|$)")
_CONTENT = re.compile(r'[^\s;,|"]')
_EXCEL_SEPARATOR_HINT = re.compile(r'"?sep=."?\W*')
_ID_WITH_A_DIGIT = re.compile(r"[^\s\d]*\d\S*")
_STARTS_LIKE_A_NUMBER = re.compile(r"[-+.]?\d\S*$")


@dataclass(frozen=True)
class TextLayout:
    """How a text file holds its table."""

    separator: str
    margin: int  # the number of empty columns on the left
    width: int
    header: Row | None
    sample: list[Row]  # the first rows of data


def sniff(path: Path, names: Collection[str], *, ids_only: bool) -> TextLayout:
    """The layout of a text file. The arguments are those of `open_table`."""
    lines = _first_lines(path)
    comments = {number for number, line in lines.items() if _COMMENT.match(line)}
    uncommented = [line for number, line in lines.items() if number not in comments]
    if not uncommented:
        raise DperfError(messages.EMPTY_FILE(path=path))
    is_sheet = container_of(path) == "workbook"
    separator = "\t" if is_sheet else _choose_separator(uncommented, ids_only=ids_only)
    all_rows = [Row(number, _split(line, separator)) for number, line in lines.items()]
    if lines[all_rows[0].line] == _SERIES_HEADER:
        return _trimmed_layout(separator, all_rows[0], all_rows[1:])

    known_names = {normalised(name) for name in names}
    rows = [row for row in all_rows if row.line not in comments]
    if separator == WHITESPACE and _has_known_names(rows[0].cells, known_names):
        rows = [_with_empty_cells(row, lines[row.line], len(rows[0].cells)) for row in rows]
    header, body = _HeaderSearch(_below_title_of_ids(rows), known_names).header_and_body()
    if header is None:
        # numpy.savetxt writes the header as a comment.
        line_above = max((number for number in lines if number < body[0].line), default=0)
        if line_above in comments:
            cells = _split(lines[line_above].removeprefix("#").strip(), separator)
            if len(cells) == len(body[0].cells) and _has_known_names(cells, known_names):
                header = Row(line_above, cells)
    return _trimmed_layout(separator, header, body)


def _first_lines(path: Path) -> dict[int, str]:
    """The first lines that hold something, by number. Of a run of comments, the last is kept."""
    lines: dict[int, str] = {}
    characters = 0
    with closing(read_blocks(path, _SAMPLE_BLOCK_BYTES)) as blocks:
        for block in blocks:
            for number, line in enumerate(block.data.decode().split("\n"), block.first_line):
                previous = next(reversed(lines.values()), "")
                if _COMMENT.match(line) and _COMMENT.match(previous):
                    lines.popitem()
                if _CONTENT.search(line) and not _EXCEL_SEPARATOR_HINT.fullmatch(line):
                    lines[number] = line
                    characters += len(line)
                is_large = characters > _SAMPLE_CHARACTERS and len(lines) >= _MIN_SAMPLE_LINES
                if is_large or len(lines) == SAMPLE_LINES:
                    return lines
    return lines


def _split(line: str, separator: str) -> list[str]:
    return list(map(str.strip, _untrimmed_cells(line, separator)))


def _untrimmed_cells(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        line = line.replace("\t", " ").strip()
        cells = line.split()
    else:
        cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # Reading the row will report it.
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return cells


def _with_empty_cells(row: Row, line: str, width: int) -> Row:
    """Two spaces enclose an empty cell, where only that gives a row the header's width."""
    cells = line.strip().split(" ")
    return Row(row.line, cells) if len(row.cells) < width == len(cells) else row


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest width in the lower half, below any titles, and the share that has it."""
    lower_half = rows[(len(rows) - 1) // 2 :] if len(rows) > 2 else rows[-1:]
    width, count = Counter(map(len, lower_half)).most_common(1)[0]
    return width, count / len(lower_half)


def _count_filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


# Step 1: the separator


def _choose_separator(lines: list[str], *, ids_only: bool) -> str:
    shares = {}
    for separator in _SEPARATORS:
        if separator != WHITESPACE and not any(separator in line for line in lines):
            continue
        if separator == "," and not ids_only and _commas_are_decimal(lines):
            continue
        width, share = _usual_width([_untrimmed_cells(line, separator) for line in lines])
        if width > 1:
            if share > _CONVINCING_SHARE:
                return separator
            shares[separator] = share
    if len(shares) > 1:
        shares.pop(WHITESPACE, None)  # Spaces also occur inside cells.
    return max(shares, key=shares.__getitem__, default=WHITESPACE)


def _commas_are_decimal(lines: list[str]) -> bool:
    """Whether "a b 0,5" or "0,5" holds one number, unlike "0,5" under "errors,attempts"."""
    middle = len(lines) // 2
    if lines[0] == _SERIES_HEADER:
        return False
    if "," not in lines[-1] and "," not in lines[middle]:
        return False
    for index, line in reversed(list(enumerate(lines))):
        if not all(is_number(word) for word in line.split() if "," in word):
            # Only a title may have other commas. A header would have as many as the data.
            return index < middle and line.count(",") != lines[-1].count(",")
    return True


# Step 2: the header


def _has_known_names(cells: list[str], known_names: Collection[str]) -> bool:
    """Whether a row names columns. Among many cells, or beside a number, one name is too few."""
    filled = [cell for cell in cells[:SAMPLE_COLUMNS] if cell]
    needed = 2 if len(filled) > 2 or any(map(is_number, filled)) else 1
    return sum(normalised(cell) in known_names for cell in filled) >= needed


def _below_title_of_ids(rows: list[Row]) -> list[Row]:
    """The rows, less any headings over a single column of ids such as C001.

    There a title is as wide as the data, and may be the name of a column, as "Gallery" is. It
    shows by having several words, or by having no digit and a blank line under it.
    """

    def is_such_an_id(row: Row) -> bool:
        filled = [cell for cell in row.cells if cell]
        return len(filled) == 1 and _ID_WITH_A_DIGIT.fullmatch(filled[0]) is not None

    lower_half = rows[len(rows) // 2 :]
    if not all(map(is_such_an_id, lower_half)) or is_numeric([r.cells[0] for r in lower_half]):
        return rows
    first_id = next(index for index, row in enumerate(rows) if is_such_an_id(row))
    start = 0
    for index, row in enumerate(rows[:first_id]):
        if _count_filled(row.cells) > 1 and len(row.cells) == len(rows[-1].cells):
            break  # the header of a table whose other columns are empty
        has_several_words = len(" ".join(row.cells).split()) > 1
        if has_several_words or rows[index + 1].line > row.line + 1:
            start = index + 1
    return rows[start:]


class _HeaderSearch:
    """Tells titles, the header and data apart, by comparing each row with the usual ones."""

    def __init__(self, rows: list[Row], known_names: Collection[str]) -> None:
        self._rows = rows
        self._known_names = known_names
        self._width, _ = _usual_width([row.cells for row in rows])
        self._usual_rows = [row.cells for row in rows if len(row.cells) == self._width]
        self._max_filled = max(map(_count_filled, self._usual_rows))
        lower_half = self._usual_rows[len(self._usual_rows) // 2 :]
        columns = zip(*(cells[:SAMPLE_COLUMNS] for cells in lower_half), strict=True)
        self._numeric_positions = [
            position for position, column in enumerate(columns) if is_numeric(column)
        ]

    def header_and_body(self) -> tuple[Row | None, list[Row]]:
        """The header, if there is one, and the rows of data."""
        header = self._header_with_known_names()
        if header is None:
            first_data = self._index_of_first_data()
            header = self._header_above(first_data)
            if header is None:
                return None, self._rows[first_data:]
        return header, [row for row in self._rows if row.line > header.line]

    def _header_with_known_names(self) -> Row | None:
        upper_half = self._rows[: len(self._rows) // 2 + 2]
        candidates = [row for row in upper_half if self._names_the_columns(row.cells)]
        exact_fits = [row for row in candidates if len(row.cells) == self._width]
        return next(iter(exact_fits or candidates), None)

    def _names_the_columns(self, cells: list[str]) -> bool:
        if not self._spans_table(cells) or len(cells) > self._width + 1:
            return False
        if self._width == 1 < len(cells):  # the words of one heading, such as "Gallery export"
            return False
        if not _has_known_names(cells, self._known_names):
            return False
        # Ids may happen to be names of columns, such as "test" and "target".
        return not (any(map(is_number, cells)) and self._shares_an_id(cells))

    def _index_of_first_data(self) -> int:
        for index, row in enumerate(self._rows):
            if self._is_data(row.cells):
                return index
        return len(self._rows) - 1

    def _header_above(self, first_data: int) -> Row | None:
        """The nearest row that is wide enough. One with the data's first label is preferred."""
        label = self._rows[first_data].cells[0]
        above = sorted(self._rows[:first_data], key=lambda row: (label not in row.cells, -row.line))
        for row in above:
            width = len(row.cells)
            fits = width == self._width
            nearly_fits_wide_table = self._width > _NARROW_WIDTH and width >= self._width - 2
            labels_a_matrix = abs(width - self._width) == 1 and label in row.cells
            if self._spans_table(row.cells) and (fits or nearly_fits_wide_table or labels_a_matrix):
                return row
        return None

    def _is_data(self, cells: list[str]) -> bool:
        if self._shares_an_id(cells):
            return True
        if len(cells) != self._width:
            return 2 * sum(map(is_number, cells)) > len(cells)
        in_numeric_columns = [cells[position] for position in self._numeric_positions]
        if any(map(is_number, in_numeric_columns)):
            return not self._numbers_the_columns(cells)
        words = [cell for cell in in_numeric_columns if is_word(cell)]
        if not words:
            return self._spans_table(cells)
        # In a plain list, "0.5x" is a damaged score and not a header.
        return self._max_filled == 1 and _STARTS_LIKE_A_NUMBER.match(words[0]) is not None

    def _numbers_the_columns(self, cells: list[str]) -> bool:
        """Whether a row is like ",0,1,2" over labelled rows, as pandas saves a matrix."""
        if cells[0] or not counts_up(cells[1:]):
            return False
        return all(other[0] for other in self._usual_rows[1:])

    def _spans_table(self, cells: list[str]) -> bool:
        """Whether a row fills about as many cells as the data does, which a title does not."""
        filled = _count_filled(cells)
        return filled == self._max_filled or (filled > 1 and 2 * filled >= self._max_filled)

    def _shares_an_id(self, cells: list[str]) -> bool:
        """Whether another row has the same first cell, or the same word in an early column."""
        early_cells = cells[: min(self._width, _NARROW_WIDTH)]
        return any(
            cell and cell == other[position] and (position == 0 or is_word(cell))
            for other in self._usual_rows
            if other != cells and self._spans_table(other)
            for position, cell in enumerate(early_cells)
        )


# Step 3: the columns


def _trimmed_layout(separator: str, header: Row | None, body: list[Row]) -> TextLayout:
    """Leave out the empty columns on either side, and any repeats of the header."""
    rows = [header, *body] if header else body
    width, _ = _usual_width([row.cells for row in body or rows])
    top, *below = rows
    is_one_short = 0 < len(top.cells) == width - 1
    if is_one_short and _lacks_corner(top.cells, below, is_header=header is not None):
        header = Row(top.line, ["", *top.cells])
        body = below
        rows = [header, *body]
    if header:
        width = len(header.cells)

    # A lone value does not make the margin a column. It is reported when its row is read.
    min_filled = 2 if header is None and len(rows) > 2 else 1

    def is_used(position: int) -> bool:
        cells = [row.cells[position] for row in rows if position < len(row.cells)]
        return _count_filled(cells) >= min_filled

    start = next(filter(is_used, range(width)), 0)
    stop = next(filter(is_used, reversed(range(width))), 0) + 1

    padding = [""] * width
    body = [Row(row.line, (row.cells + padding)[start:stop]) for row in body]
    if header:
        header = Row(header.line, header.cells[start:stop])
        body = [row for row in body if row.cells != header.cells]
    return TextLayout(separator, margin=start, width=stop - start, header=header, sample=body)


def _lacks_corner(top: list[str], body: list[Row], *, is_header: bool) -> bool:
    """Whether a first row that is one cell short labels all columns but the first, as in R."""
    has_last_column = any(row.cells[-1] for row in body)
    if not top[0] or not has_last_column or any(map(is_fraction, top)):
        return False
    row_labels = [row.cells[0] for row in body]
    shared_labels = set(top) & set(row_labels)
    if is_header:
        if top[0] in row_labels or counts_up(row_labels):
            return True
        first_is_like_last = re.sub(r"\d", "", top[0]) == re.sub(r"\d", "", top[-1])
        return bool(shared_labels) and first_is_like_last
    if not shared_labels or any(map(is_word, body[0].cells[1:SAMPLE_COLUMNS])):
        return False
    if any(is_fraction(row.cells[-1]) for row in body):
        return True
    return set(row_labels) == shared_labels and len(set(top)) == len(top)
