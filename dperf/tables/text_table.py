"""A table in text, parsed by Arrow a block at a time."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dperf._typing import IntArray
from dperf.tables import text
from dperf.tables.cells import is_number
from dperf.tables.sniff import SAMPLE_COLUMNS, Shape, sniff
from dperf.tables.table import Batch
from dperf.tables.text import Block, problem, quoted

MAX_THREADS = 8
WIDE = 64  # past this many columns, one long array of cells is quicker than an array a column
ENOUGH_TO_COMPARE = 20


@dataclass(frozen=True)
class TextTable(Shape):
    path: Path

    @classmethod
    def open(cls, path: Path, names: Collection[str], *, ids_only: bool) -> "TextTable":
        return cls(**vars(sniff(path, names, ids_only=ids_only)), path=path)

    def headed(self) -> "TextTable":
        return self if self.header else replace(self, header=self.rows[0], rows=self.rows[1:])

    def batches(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        if not self.rows:
            return
        batches = (batch for batch in self._parsed(texts, numbers) if len(batch.lines))
        if (first := next(batches, None)) is None:
            raise problem(self.path, self.rows[0].line, "only the header is repeated here.")
        yield first
        yield from batches

    def _parsed(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        """Every block in order, with a few of them being parsed at a time."""
        threads = min(MAX_THREADS, pa.cpu_count())
        waiting: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for whole in text.blocks(self.path):
                block = whole.from_line(self.rows[0].line)
                waiting.append(pool.submit(self._batch, block, texts, numbers))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            yield from (job.result() for job in waiting)

    @cached_property
    def _decimal_comma(self) -> bool:
        return any(
            "," in cell and is_number(cell) and not re.match(text.THOUSANDS, cell)
            for row in self.rows
            for cell in row.cells[:SAMPLE_COLUMNS]
        )

    def _batch(self, block: Block, texts: Sequence[int], numbers: Sequence[int]) -> Batch:
        batch = self._tidy_batch(block, texts, numbers) or self._any_batch(block, texts, numbers)
        if not block.data.endswith(b"\n") and self.width - 1 in numbers:
            self._refuse_cut_number(block, numbers)
        return batch._replace(texts=[_trimmed(column) for column in batch.texts])

    def _tidy_batch(
        self, block: Block, texts: Sequence[int], numbers: Sequence[int]
    ) -> Batch | None:
        """The quick way, for a block in which every line is a full row."""
        data = block.data
        if self.width > WIDE or self.margin or not numbers or (b"#" in data and b"\n#" in data):
            return None
        types = {str(at): pa.dictionary(pa.int32(), pa.string()) for at in texts}
        types |= {str(at): pa.float64() for at in numbers}
        try:
            table = csv.read_csv(
                pa.py_buffer(data),
                csv.ReadOptions(
                    use_threads=False,
                    block_size=len(data) + 1,
                    column_names=[str(at) for at in range(self.width)],
                ),
                csv.ParseOptions(delimiter=self.separator, quote_char=b'"' in data and '"'),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=types,
                    include_columns=list(types),
                    null_values=[],
                    decimal_point="," if self._decimal_comma else ".",
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != block.line_count or data.startswith(b"#"):
            return None
        columns = [
            part.chunk(0) if part.num_chunks == 1 else part.combine_chunks() for part in table
        ]
        values = [column.to_numpy() for column in columns[len(texts) :]]
        return Batch(
            range(block.first_line, block.first_line + len(table)),
            columns[: len(texts)],
            values[0][:, None] if len(values) == 1 else np.column_stack(values),
        )

    def _any_batch(self, block: Block, texts: Sequence[int], numbers: Sequence[int]) -> Batch:
        lines, rows = text.split(block, self.separator)
        cells = self._rectangle(block, lines, rows)
        if (
            self.header and (repeats := self._repeats_header(cells)).any()
        ):  # files joined end to end
            lines, cells = lines[~repeats], cells.filter(np.repeat(~repeats, self.width))

        def where(at: int) -> str:
            row, column = at // len(numbers), numbers[at % len(numbers)]
            name = self.header.cells[column] if self.header else ""
            return f"{self.path}, line {lines[row]:,}, column {name or column + 1}"

        chosen = self._columns(cells, numbers)
        values = text.to_numbers(chosen, decimal_comma=self._decimal_comma, where=where)
        columns = [self._column(cells, at).dictionary_encode() for at in texts]
        return Batch(lines, columns, values.reshape(len(lines), len(numbers)))

    def _columns(self, cells: Any, positions: Sequence[int]) -> Any:
        wanted = np.zeros(self.width, bool)
        wanted[positions] = True
        return cells if wanted.all() else cells.filter(np.tile(wanted, len(cells) // self.width))

    def _column(self, cells: Any, at: int) -> Any:
        return cells.take(np.arange(at, len(cells), self.width))

    def _repeats_header(self, cells: Any) -> Any:
        assert self.header
        same = np.ones(len(cells) // self.width, bool)
        for at, name in enumerate(self.header.cells):
            same &= np.asarray(pc.equal(pc.utf8_trim_whitespace(self._column(cells, at)), name))
            if not same.any():
                break
        return same

    def _rectangle(self, block: Block, lines: IntArray, rows: Any) -> Any:
        """All cells in one array, `width` to a row. Cells outside the table must be empty."""
        counts, cells = rows.value_lengths().to_numpy(), rows.flatten()
        end = self.margin + self.width
        if not self.margin and (counts == end).all():
            return cells
        row_of = np.repeat(np.arange(len(counts)), counts)
        position = np.arange(len(cells)) - rows.offsets.to_numpy()[row_of]
        inside = (position >= self.margin) & (position < end)
        stray = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(cells.filter(~inside)), ""))
        wrong = counts < end
        wrong[row_of[~inside][stray]] = True
        if not wrong.any():
            return cells.filter(inside)
        at = wrong.argmax()
        last = lines[at] == block.first_line + block.line_count - 1 and counts[at] < end
        raise problem(
            self.path,
            lines[at],
            f"{quoted(self.separator.join(rows[at].as_py()))} has {counts[at]:,} cells where the "
            f"table has {end:,}. "
            + ("The file may be cut short." if last else "Mend or remove the line."),
        )

    def _refuse_cut_number(self, block: Block, numbers: Sequence[int]) -> None:
        """An unfinished last line whose number is shorter than all before it has lost its end."""
        lines, rows = text.split(block, self.separator)
        if len(lines) < 2 or lines[-1] != block.first_line + block.line_count - 1:
            return
        cells = pc.utf8_trim_whitespace(self._columns(self._rectangle(block, lines, rows), numbers))
        last = cells[-1].as_py()
        decimals = np.asarray(pc.utf8_length(pc.replace_substring_regex(cells, r"^[-+]?\d+", "")))
        shortest = len(cells) > ENOUGH_TO_COMPARE and decimals[-1] < decimals[:-1].min()
        if (shortest and is_number(last)) or pc.index(cells, "").as_py() == len(cells) - 1:
            raise problem(
                self.path,
                lines[-1],
                f"the file seems cut short, in the number {quoted(last)}. If it is whole, end its "
                "last line with a line break.",
            )


def _trimmed(column: Any) -> Any:
    labels = pc.utf8_trim_whitespace(column.dictionary)
    return pa.DictionaryArray.from_arrays(column.indices, labels, safe=False)
