"""A text file, compressed or not, as blocks of whole lines, and a block as rows of cells."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dperf._typing import IntArray
from dperf.errors import DperfError
from dperf.messages import tables as messages
from dperf.tables.cells import ArrowArray
from dperf.tables.containers import container_of

BLOCK_BYTES = 2**23
MAX_LINE_BYTES = 2**28
WHITESPACE = " "  # as a separator, it stands for any run of spaces and tabs
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, _mode: io.BufferedReader(pa.input_stream(path, compression="zstd")),
}


class TextBlock(NamedTuple):
    """Whole lines in UTF-8. Only the file's last line may lack its line feed."""

    path: Path
    first_line: int
    line_count: int
    data: bytes

    @property
    def last_line(self) -> int:
        return self.first_line + self.line_count - 1

    def from_line(self, line: int) -> "TextBlock":
        """The block without the lines before `line`."""
        skipped = line - self.first_line
        if skipped <= 0:
            return self
        if skipped >= self.line_count:
            return TextBlock(self.path, line, 0, b"")
        rest = self.data.split(b"\n", skipped)[-1]
        return TextBlock(self.path, line, self.line_count - skipped, rest)


def read_blocks(path: Path, block_bytes: int | None = None) -> Generator[TextBlock, None, None]:
    """The file's text. Each block has `block_bytes` and then the rest of its last line."""
    line = 1
    with _open_text(path) as file:
        while True:
            try:
                data = file.read(block_bytes or BLOCK_BYTES)
                rest_of_line = file.readline(MAX_LINE_BYTES)
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                raise DperfError(
                    messages.DAMAGED_TEXT(path=path, line=line, reason=str(error))
                ) from error
            if not data:
                return
            if len(rest_of_line) == MAX_LINE_BYTES:
                mebibytes = MAX_LINE_BYTES // 2**20
                raise DperfError(messages.LINE_TOO_LONG(path=path, mebibytes=mebibytes))
            data = _as_plain_utf8(data + rest_of_line, path)
            line_feeds = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            line_count = line_feeds if data.endswith(b"\n") else line_feeds + 1
            yield TextBlock(path, line, line_count, data)
            line += line_feeds


def _open_text(path: Path) -> Any:
    if container_of(path) == "workbook":
        from dperf.tables.workbook import read_sheet  # loads Calamine

        return io.BytesIO(read_sheet(path).text)
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def _as_plain_utf8(data: bytes, path: Path) -> bytes:
    """With no byte order mark, with accents composed, and with a line feed to end each line."""
    if b"\0" in data:
        raise DperfError(messages.NOT_UTF8(path=path))
    if not data.isascii():
        text = data.decode("utf-8-sig", "backslashreplace")  # keeps ids in other encodings apart
        data = unicodedata.normalize("NFC", text).encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def split_rows(block: TextBlock, separator: str, width: int = 0) -> tuple[IntArray, ArrowArray]:
    """The line numbers of a block's rows, and a list array of their cells.

    Empty rows and comments are left out. Two spaces enclose an empty cell, where only that gives a
    row the `width` of the table's header.
    """
    if b'"' in block.data:
        return _split_quoted_rows(block, separator)
    lines = _as_arrow_lines(block.data)
    empty_or_comment = rf"^(?:[\s{re.escape(separator)}]*$|#\s|#$)"
    is_row = pc.invert(pc.match_substring_regex(lines, empty_or_comment))
    if is_row.false_count:
        lines = lines.filter(is_row)
    line_numbers = block.first_line + np.flatnonzero(is_row.to_numpy(zero_copy_only=False))
    if separator == WHITESPACE:
        lines = pc.ascii_trim_whitespace(lines)
        rows = pc.ascii_split_whitespace(lines)
        is_short = pc.less(rows.value_lengths(), width)
        if is_short.true_count:
            at_each_space = pc.split_pattern(lines, " ")
            fits = pc.equal(at_each_space.value_lengths(), width)
            rows = pc.if_else(pc.and_(is_short, fits), at_each_space, rows)
        return line_numbers, rows
    return line_numbers, pc.split_pattern(lines, separator)


def _as_arrow_lines(data: bytes) -> ArrowArray:
    """A string for each line, made without a loop in Python."""
    line_ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
    offsets = np.concatenate([[0], line_ends, [len(data)]], dtype=np.int32)
    lines = pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
    if data.endswith(b"\n"):
        lines = lines[:-1]
    return pc.ascii_rtrim(lines, "\n")


def _split_quoted_rows(block: TextBlock, separator: str) -> tuple[IntArray, ArrowArray]:
    """The slow way, for cells in quotation marks, which may hold separators and line breaks."""
    lines = [re.sub(r"^#(\s.*)?$", "", line) for line in block.data.decode().split("\n")]
    if separator == WHITESPACE:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line_numbers = []
    rows = []
    line_number = block.first_line
    try:
        for row in reader:
            if "".join(row).strip():
                line_numbers.append(line_number)
                rows.append(row)
            line_number = block.first_line + reader.line_num
    except csv.Error as error:
        raise DperfError(
            messages.STRAY_QUOTE(path=block.path, line=line_number, reason=str(error))
        ) from error
    return np.array(line_numbers, np.int64), pa.array(rows, pa.list_(pa.string()))


def find_line(path: Path, pattern: bytes, *, start: int = 1) -> int | None:
    """The number of the first line, from `start` on, that a regular expression matches whole."""
    for whole_block in read_blocks(path):
        block = whole_block.from_line(start)
        match = re.search(b"^(?:%s)$" % pattern, block.data, re.MULTILINE)
        if match:
            return block.first_line + block.data.count(b"\n", 0, match.start())
    return None
