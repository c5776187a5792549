"""What the first lines say about a text table: its separator, its start and its header."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from dperf.errors import DperfError
from dperf.tables import text
from dperf.tables.cells import bare, counts_up, is_fraction, is_number, is_numeric, is_word

SAMPLE_LINES = 60
SAMPLE_BYTES = 100_000  # wide tables are judged by fewer lines
FEWEST_LINES = 12
SAMPLE_COLUMNS = 100
NARROW = 8  # up to this many columns, a title may have as many words as a header
SEPARATORS = ["\t", ";", ",", "|", text.BLANKS]
SERIES_HEADER = ",0"  # as pandas saves a Series without a name
_COMMENT = re.compile(r"#(\s|$)")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Shape:
    separator: str
    margin: int  # empty columns on the left
    width: int
    header: Row | None
    rows: list[Row]  # the first rows of data


def sniff(path: Path, names: Collection[str], *, ids_only: bool) -> Shape:
    """`names` are column names that mark a row as the header."""
    lines = _first_lines(path)
    comments = {number for number, line in lines if _COMMENT.match(line)}
    if len(comments) == len(lines):
        raise DperfError(f"{path} is empty.")
    texts = [line for number, line in lines if number not in comments]
    separator = _separator(texts, ids_only=ids_only)
    rows = [Row(number, _cells(line, separator)) for number, line in lines]
    if lines[0][1] == SERIES_HEADER:
        return _trimmed(separator, rows[0], rows[1:])
    known = {bare(name) for name in names}
    start, has_header = _start([row for row in rows if row.line not in comments], known)
    above = [row for row in rows if row.line < start]
    body = [row for row in rows if row.line >= start and row.line not in comments]
    header = body.pop(0) if has_header else None
    if header is None and above and above[-1].line in comments:  # as numpy.savetxt writes it
        cells = _cells(dict(lines)[above[-1].line][1:].strip(), separator)
        if len(cells) == len(body[0].cells) and _names_columns(cells, known):
            header = Row(above[-1].line, cells)
    return _trimmed(separator, header, body)


def _first_lines(path: Path) -> list[tuple[int, str]]:
    lines: list[tuple[int, str]] = []
    size = 0
    with closing(text.blocks(path, 2**13)) as blocks:  # type: ignore[type-var]
        for block in blocks:
            for number, line in enumerate(block.data.decode().split("\n"), block.first_line):
                if _COMMENT.match(line) and lines and _COMMENT.match(lines[-1][1]):
                    lines.pop()
                if re.search(r'[^\s;,|"]', line) and not re.fullmatch(r'"?sep=."?\W*', line):
                    lines.append((number, line))
                    size += len(line)
                wide = size > SAMPLE_BYTES and len(lines) >= FEWEST_LINES
                if wide or len(lines) == SAMPLE_LINES:
                    return lines
    return lines


def _cells(line: str, separator: str) -> list[str]:
    if separator == text.BLANKS:
        line = line.replace("\t", " ").strip()
    cells = line.split() if separator == text.BLANKS else line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # reading the row will report it
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return list(map(str.strip, cells))


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest width below any titles, and the share of those rows that have it."""
    later = rows[(len(rows) - 1) // 2 if len(rows) > 2 else -1 :]
    width, count = Counter(map(len, later)).most_common(1)[0]
    return width, count / len(later)


def _separator(lines: list[str], *, ids_only: bool) -> str:
    fits = {}
    for separator in SEPARATORS:
        if separator == "," and not ids_only and _commas_are_decimal(lines):
            continue
        width, share = _usual_width([_cells(line, separator) for line in lines])
        if width > 1:
            fits[separator] = share
            if share > 0.9:
                return separator
    if len(fits) > 1 and fits.get(text.BLANKS, 0) < 1:
        fits.pop(text.BLANKS, None)
    return max(fits, key=fits.__getitem__, default=text.BLANKS)


def _commas_are_decimal(lines: list[str]) -> bool:
    """Whether "a b 0,5" or "0,5" is meant, and not "errors,attempts" over "0,5"."""
    if lines[0] == SERIES_HEADER:
        return False
    if "," not in lines[-1] and "," not in lines[len(lines) // 2]:
        return False
    for at in reversed(range(len(lines))):
        if not all(is_number(word) for word in lines[at].split() if "," in word):
            return at < len(lines) // 2 and lines[at].count(",") != lines[-1].count(",")
    return True


def _names_columns(cells: list[str], known: Collection[str]) -> bool:
    filled = [cell for cell in cells[:SAMPLE_COLUMNS] if cell]
    needed = 2 if len(filled) > 2 or any(map(is_number, filled)) else 1
    return sum(bare(cell) in known for cell in filled) >= needed


def _start(rows: list[Row], known: Collection[str]) -> tuple[int, bool]:
    """The table's first line, and whether that is a header. Lines above it are titles."""
    width, _ = _usual_width([row.cells for row in rows])
    full = [row.cells for row in rows if len(row.cells) == width]
    filled = max(sum(map(bool, cells)) for cells in full)
    columns = zip(*(cells[:SAMPLE_COLUMNS] for cells in full[len(full) // 2 :]), strict=True)
    numeric = [at for at, column in enumerate(columns) if is_numeric(column)]

    def spans(cells: list[str]) -> bool:
        count = sum(map(bool, cells))
        return count == filled or (count > 1 and 2 * count >= filled)

    def shares_an_id(cells: list[str]) -> bool:
        return any(
            cell and cell == other[at] and (is_word(cell) or not at)
            for other in full
            if other != cells and spans(other)
            for at, cell in enumerate(cells[: min(width, NARROW)])
        )

    def is_data(cells: list[str]) -> bool:
        """Damaged rows count too, so that they are reported and not skipped as titles."""
        if shares_an_id(cells):
            return True
        if len(cells) != width:
            return 2 * sum(map(is_number, cells)) > len(cells)
        if any(is_number(cells[at]) for at in numeric):
            return bool(cells[0]) or not counts_up(cells[1:]) or not all(c[0] for c in full[1:])
        words = [cells[at] for at in numeric if is_word(cells[at])]
        return filled == 1 and bool(re.match(r"[-+.]?\d\S*$", words[0])) if words else spans(cells)

    named = [
        row
        for row in rows[: len(rows) // 2 + 2]
        if spans(row.cells) and len(row.cells) <= width + 1 and _names_columns(row.cells, known)
        if sum(map(is_number, row.cells)) == 0 or not shares_an_id(row.cells)
    ]
    if named:
        return max(named, key=lambda row: (len(row.cells) == width, -row.line)).line, True
    first = next((at for at, row in enumerate(rows) if is_data(row.cells)), len(rows) - 1)
    # The nearest row above the data is the header, unless another has the first row's label.
    label = rows[first].cells[0]
    for line, cells in sorted(rows[:first], key=lambda row: (label not in row.cells, -row.line)):
        ragged = width > NARROW and len(cells) >= width - 2
        labels = abs(len(cells) - width) == 1 and label in cells
        if spans(cells) and (len(cells) == width or ragged or labels):
            return line, True
    return rows[first].line, False


def _lacks_corner(top: list[str], body: list[Row], *, is_header: bool) -> bool:
    """Whether a first row that is one cell short labels all columns but the first, as in R."""
    side = [row.cells[0] for row in body]
    if not top[0] or not any(row.cells[-1] for row in body) or any(map(is_fraction, top)):
        return False
    shared = set(top) & set(side)
    if is_header:
        alike = re.sub(r"\d", "", top[0]) == re.sub(r"\d", "", top[-1])
        return top[0] in side or counts_up(side) or bool(shared and alike)
    if any(map(is_word, body[0].cells[1:SAMPLE_COLUMNS])):
        return False
    fractions = any(is_fraction(row.cells[-1]) for row in body)
    return bool(shared) and (fractions or (set(side) == shared and len(set(top)) == len(top)))


def _trimmed(separator: str, header: Row | None, body: list[Row]) -> Shape:
    """Leave out the empty columns that a spreadsheet saves on either side."""
    rows = [header, *body] if header else list(body)
    width, _ = _usual_width([row.cells for row in body or rows])
    top = rows[0].cells
    if 0 < len(top) == width - 1 and _lacks_corner(top, rows[1:], is_header=bool(header)):
        rows[0] = header = Row(rows[0].line, ["", *top])
        body = rows[1:]
    if header:
        width = len(header.cells)
    columns = zip_longest(*(row.cells[:width] for row in rows))
    stray = not header and len(rows) > 2  # a lone value in the margin is reported when it is read
    used = [at for at, cells in enumerate(columns) if sum(map(bool, cells)) > stray] or [0]
    part = slice(used[0], used[-1] + 1)
    if header:
        header = Row(header.line, header.cells[part])
    body = [Row(row.line, (row.cells + [""] * width)[part]) for row in body]
    body = [row for row in body if not header or row.cells != header.cells]
    return Shape(separator, part.start, part.stop - part.start, header, body)
