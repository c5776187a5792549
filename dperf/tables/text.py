"""A text file as blocks of whole lines, and a block as cells and numbers."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dperf._typing import FloatArray, IntArray
from dperf.errors import DperfError

BLOCK_BYTES = 2**23
LONGEST_LINE = 2**28
BLANKS = " "  # as a separator: any run of spaces and tabs
MISSING = ["", "na", "nan", "n/a", "#n/a", "null", "none"]
THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"
# Numbers whose thousands marks cannot be mistaken, and those marks.
_GROUPED = {
    r"^-?\d{1,3}(,\d{3})+\.\d+$": ",",
    r"^-?\d{1,3}(\.\d{3})+,\d+$": r"\.",
    r"^-?\d{1,3}([\x{a0}\x{202f}']\d{3})+([.,]\d+)?$": r"[\x{a0}\x{202f}']",
}
COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path, _: io.BufferedReader(pa.input_stream(path, compression="zstd")),
}


class Block(NamedTuple):
    """Whole lines in UTF-8. Only the file's last line may lack its line feed."""

    path: Path
    first_line: int
    line_count: int
    data: bytes

    def from_line(self, line: int) -> "Block":
        if (skipped := line - self.first_line) <= 0:
            return self
        rest = self.data.split(b"\n", skipped)[-1] if skipped < self.line_count else b""
        return Block(self.path, line, max(0, self.line_count - skipped), rest)


def problem(path: Path, line: int, what: str) -> DperfError:
    return DperfError(f"{path}, line {line:,}: {what}")


def quoted(cell: str) -> str:
    return f'"{cell}"' if len(cell) <= 60 else f'"{cell[:60]}..."'


def blocks(path: Path, size: int | None = None) -> Iterator[Block]:
    line = 1
    with COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb") as file:
        while True:
            try:
                data, rest = file.read(size or BLOCK_BYTES), file.readline(LONGEST_LINE)
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                raise DperfError(
                    f"{path} is damaged or cut short, at line {line:,} or later ({error}). "
                    "Copy it again."
                ) from error
            if not data:
                return
            if len(rest) == LONGEST_LINE:
                raise DperfError(f"{path} has a line past the limit of {LONGEST_LINE >> 20} MiB.")
            data = _plain(data + rest, path)
            count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            yield Block(path, line, count + (not data.endswith(b"\n")), data)
            line += count


def _plain(data: bytes, path: Path) -> bytes:
    if b"\0" in data:
        raise DperfError(f"{path} is binary or UTF-16, not UTF-8 text. Save it as UTF-8.")
    if not data.isascii():
        # Escapes keep ids in another encoding apart.
        data = unicodedata.normalize("NFC", data.decode("utf-8-sig", "backslashreplace")).encode()
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def split(block: Block, separator: str) -> tuple[IntArray, Any]:
    """The line numbers and the cells, as an Arrow list array, of the rows that hold something."""
    if b'"' in block.data:
        lines, rows = _split_quoted(block, separator)
        return np.array(lines, np.int64), pa.array(rows, pa.list_(pa.string()))
    ends = np.flatnonzero(np.frombuffer(block.data, np.uint8) == ord("\n")) + 1
    offsets = pa.py_buffer(np.concatenate([[0], ends, [len(block.data)]], dtype=np.int32))
    texts = pa.StringArray.from_buffers(len(ends) + 1, offsets, pa.py_buffer(block.data))
    texts = pc.ascii_rtrim(texts[: len(texts) - block.data.endswith(b"\n")], "\n")
    empty = rf"^(?:[\s{re.escape(separator)}]*$|#\s|#$)"
    filled = pc.invert(pc.match_substring_regex(texts, empty))
    texts = texts.filter(filled) if filled.false_count else texts
    numbers = block.first_line + np.flatnonzero(filled.to_numpy(zero_copy_only=False))
    if separator == BLANKS:
        return numbers, pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts))
    return numbers, pc.split_pattern(texts, separator)


def _split_quoted(block: Block, separator: str) -> tuple[list[int], list[list[str]]]:
    texts = [re.sub(r"^#(\s.*)?$", "", text) for text in block.data.decode().split("\n")]
    if separator == BLANKS:
        texts = [text.replace("\t", " ").strip() for text in texts]
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    lines, rows, line = [], [], block.first_line
    try:
        for row in reader:
            if "".join(row).strip():
                lines.append(line)
                rows.append(row)
            line = block.first_line + reader.line_num
    except csv.Error as error:
        raise problem(block.path, line, f"a quotation mark is out of place ({error}).") from error
    return lines, rows


def to_numbers(cells: Any, *, decimal_comma: bool, where: Callable[[int], str]) -> FloatArray:
    """Cells as float64, NaN where one is empty. `where` names the place of a cell for an error."""
    if not decimal_comma and (numbers := _cast(cells)) is not None:
        return numbers
    written = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(pc.utf8_lower(written), pa.array(MISSING)), "nan", written)
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    for grouped, marks in _GROUPED.items():
        if pc.any(found := pc.match_substring_regex(cells, grouped)).as_py():
            cells = pc.if_else(found, pc.replace_substring_regex(cells, marks, ""), cells)
    commas = pc.match_substring(cells, ",")
    if pc.any(commas).as_py() and not pc.any(pc.match_substring(cells, ".")).as_py():
        thousands = pc.all(pc.match_substring_regex(cells.filter(commas), THOUSANDS)).as_py()
        if thousands and not decimal_comma and not pc.all(commas).as_py():
            at = pc.index(commas, True).as_py()
            raise DperfError(
                f"{where(at)}: the comma in {quoted(written[at].as_py())} may mark thousands or "
                "decimals. Save the numbers with decimal points and no thousands separators."
            )
        cells = pc.replace_substring(cells, ",", ".")
    if (numbers := _cast(cells)) is not None:
        return numbers
    low, high = 0, len(cells)
    while high - low > 1:  # Arrow does not say which cell it refused
        middle = (low + high) // 2
        low, high = (low, middle) if _cast(cells[low:middle]) is None else (middle, high)
    value = written[low].as_py()
    mixed = " like the others: the file mixes commas and points" * bool(
        re.fullmatch(r"[-+]?[\d.]+,[\d.,]+", value)
    )
    raise DperfError(f"{where(low)}: {quoted(value)} is not a number{mixed}.")


def _cast(cells: Any) -> FloatArray | None:
    try:
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def first_line_like(path: Path, pattern: bytes, start: int) -> int | None:
    """The first line from `start` on that the pattern matches whole."""
    for block in (each.from_line(start) for each in blocks(path)):
        if found := re.search(b"^(?:%s)$" % pattern, block.data, re.MULTILINE):
            return block.first_line + block.data.count(b"\n", 0, found.start())
    return None
