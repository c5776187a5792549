"""A table in a text file, parsed by Arrow a block of lines at a time.

A block in which every line is a full row goes to Arrow's CSV reader. Any other block is split into
cells first, which is slower, but copes with comments, empty rows and odd numbers, and can say
which cell is wrong.
"""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dperf._typing import BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import tables as messages
from dperf.messages.tables import quoted
from dperf.tables.cells import ArrowArray, has_decimal_comma, is_number, to_numbers
from dperf.tables.interface import SAMPLE_COLUMNS, Batch, Row
from dperf.tables.lines import TextBlock, read_blocks, split_rows
from dperf.tables.sniff import TextLayout, sniff

MAX_THREADS = 8
# Past this many columns, one long array of cells is quicker than an array for each column.
_MAX_CSV_READER_WIDTH = 64
# Among this many numbers or fewer, the last may be the shortest by chance.
_FEW_NUMBERS = 20
_LONG_RUN = 10  # equal cells in a row


@dataclass(frozen=True)
class TextTable(TextLayout):
    """A text file as an `interface.Table`."""

    path: Path

    @classmethod
    def open(cls, path: Path, names: Collection[str], *, ids_only: bool) -> "TextTable":
        layout = sniff(path, names, ids_only=ids_only)
        return cls(**vars(layout), path=path)

    def with_header(self) -> "TextTable":
        if self.header:
            return self
        return replace(self, header=self.sample[0], sample=self.sample[1:])

    def batches(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        if not self.sample:
            return
        has_rows = False
        for batch in self._parse_in_threads(texts, numbers):
            if len(batch.lines):
                has_rows = True
                yield batch
        if not has_rows:
            raise DperfError(messages.ONLY_HEADERS(path=self.path, line=self.sample[0].line))

    def _parse_in_threads(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Batch]:
        """A batch for each block, in order. Only a few blocks are in memory at a time."""
        threads = min(MAX_THREADS, pa.cpu_count())
        pending: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for whole_block in read_blocks(self.path):
                block = whole_block.from_line(self.sample[0].line)
                pending.append(pool.submit(self._parse, block, texts, numbers))
                if len(pending) > threads:
                    yield pending.popleft().result()
            for future in pending:
                yield future.result()

    @cached_property
    def _decimal_comma(self) -> bool:
        cells = (cell for row in self.sample for cell in row.cells[:SAMPLE_COLUMNS])
        return any(map(has_decimal_comma, cells))

    @cached_property
    def _columns_in_runs(self) -> set[int]:
        """The columns whose first cells mostly repeat the one above."""
        columns = zip(*(row.cells for row in self.sample), strict=False)
        runs = [len(list(groupby(cells))) for cells in columns]
        return {at for at, count in enumerate(runs) if count * _LONG_RUN <= len(self.sample)}

    def _parse(self, block: TextBlock, texts: Sequence[int], numbers: Sequence[int]) -> Batch:
        batch = self._parse_with_csv_reader(block, texts, numbers)
        if batch is None:
            batch = self._parse_cell_by_cell(block, texts, numbers)
        ends_in_a_number = self.width - 1 in numbers
        if ends_in_a_number and not block.data.endswith(b"\n"):
            self._refuse_cut_number(block, numbers)
        return batch._replace(texts=[_with_trimmed_labels(column) for column in batch.texts])

    def _parse_with_csv_reader(
        self, block: TextBlock, texts: Sequence[int], numbers: Sequence[int]
    ) -> Batch | None:
        """The quick way. It gives None unless every line is a full row with plain numbers."""
        data = block.data
        if self.width > _MAX_CSV_READER_WIDTH or self.margin:
            return None
        # To search for one byte is much quicker than to search for two.
        may_have_comments = b"#" in data and (data.startswith(b"#") or b"\n#" in data)
        if may_have_comments:
            return None
        types = {str(position): pa.dictionary(pa.int32(), pa.string()) for position in texts}
        in_runs = [position for position in texts if position in self._columns_in_runs]
        types |= {str(position): pa.string() for position in in_runs}
        types |= {str(position): pa.float64() for position in numbers}
        read_options = csv.ReadOptions(
            use_threads=False,
            block_size=len(data) + 1,
            column_names=[str(position) for position in range(self.width)],
        )
        parse_options = csv.ParseOptions(
            delimiter=self.separator, quote_char='"' if b'"' in data else False
        )
        convert_options = csv.ConvertOptions(
            check_utf8=False,
            column_types=types,
            include_columns=list(types),
            null_values=[],
            decimal_point="," if self._decimal_comma else ".",
        )
        try:
            table = csv.read_csv(pa.py_buffer(data), read_options, parse_options, convert_options)
        except pa.ArrowInvalid:
            return None
        if len(table) != block.line_count:  # The rows' line numbers would be unknown.
            return None
        columns = [_as_one_array(column) for column in table]
        columns = [_coded_by_runs(each) if each.type == pa.string() else each for each in columns]
        if not numbers:
            return self._batch_of_texts(block, texts, columns)
        values = [column.to_numpy() for column in columns[len(texts) :]]
        return Batch(
            lines=range(block.first_line, block.last_line + 1),
            texts=columns[: len(texts)],
            numbers=values[0][:, None] if len(values) == 1 else np.column_stack(values),
        )

    def _batch_of_texts(
        self, block: TextBlock, texts: Sequence[int], columns: list[ArrowArray]
    ) -> Batch | None:
        """None if the block may hold an empty row or a header, which Arrow takes for data."""
        may_be_empty = may_be_header = True
        for position, column in zip(texts, columns, strict=True):
            labels = pc.utf8_trim_whitespace(column.dictionary)
            name = self.header.cells[position] if self.header else ""
            may_be_empty &= pc.index(labels, "").as_py() >= 0
            may_be_header &= pc.index(labels, name).as_py() >= 0
        if may_be_empty or may_be_header:
            return None
        lines = range(block.first_line, block.last_line + 1)
        return Batch(lines=lines, texts=columns, numbers=np.empty((len(lines), 0)))

    def _parse_cell_by_cell(
        self, block: TextBlock, texts: Sequence[int], numbers: Sequence[int]
    ) -> Batch:
        lines, rows = split_rows(block, self.separator, self.width if self.header else 0)
        cells = self._flat_cells(block, lines, rows)
        if self.header:
            # Files that were joined end to end each bring their header.
            is_header = self._repeats_header(cells, self.header)
            if is_header.any():
                lines = lines[~is_header]
                cells = cells.filter(np.repeat(~is_header, self.width))

        def place(index: int) -> Note:
            row, nth_number = divmod(index, len(numbers))
            position = numbers[nth_number]
            name = self.header.cells[position] if self.header else ""
            column = name or position + 1
            return messages.LINE_AND_COLUMN(path=self.path, line=lines[row], column=column)

        number_cells = self._columns(cells, numbers)
        values = to_numbers(number_cells, decimal_comma=self._decimal_comma, place=place)
        return Batch(
            lines=lines,
            texts=[self._column(cells, position).dictionary_encode() for position in texts],
            numbers=values.reshape(len(lines), len(numbers)),
        )

    def _flat_cells(self, block: TextBlock, lines: IntArray, rows: ArrowArray) -> ArrowArray:
        """All cells in one array, `width` to a row. Cells outside the table must be empty."""
        cell_counts = rows.value_lengths().to_numpy()
        cells = rows.flatten()
        end = self.margin + self.width
        if not self.margin and (cell_counts == end).all():
            return cells

        row_of_cell = np.repeat(np.arange(len(cell_counts)), cell_counts)
        position_of_cell = np.arange(len(cells)) - rows.offsets.to_numpy()[row_of_cell]
        is_inside = (position_of_cell >= self.margin) & (position_of_cell < end)
        outside_cells = pc.utf8_trim_whitespace(cells.filter(~is_inside))
        is_stray = np.asarray(pc.not_equal(outside_cells, ""))
        is_ragged = cell_counts < end
        is_ragged[row_of_cell[~is_inside][is_stray]] = True
        if not is_ragged.any():
            return cells.filter(is_inside)

        row = is_ragged.argmax()
        is_cut_short = lines[row] == block.last_line and cell_counts[row] < end
        message = messages.SHORT_LAST_ROW if is_cut_short else messages.RAGGED_ROW
        text = quoted(self.separator.join(rows[row].as_py()))
        raise DperfError(
            message(path=self.path, line=lines[row], row=text, cells=cell_counts[row], width=end)
        )

    def _column(self, flat_cells: ArrowArray, position: int) -> ArrowArray:
        return flat_cells.take(np.arange(position, len(flat_cells), self.width))

    def _columns(self, flat_cells: ArrowArray, positions: Sequence[int]) -> ArrowArray:
        """The cells of several columns, still in one array, row after row."""
        is_wanted = np.zeros(self.width, bool)
        is_wanted[positions] = True
        if is_wanted.all():
            return flat_cells
        return flat_cells.filter(np.tile(is_wanted, len(flat_cells) // self.width))

    def _repeats_header(self, flat_cells: ArrowArray, header: Row) -> BoolArray:
        is_same = np.ones(len(flat_cells) // self.width, bool)
        for position, name in enumerate(header.cells):
            column = pc.utf8_trim_whitespace(self._column(flat_cells, position))
            is_same &= np.asarray(pc.equal(column, name))
            if not is_same.any():
                break
        return is_same

    def _refuse_cut_number(self, block: TextBlock, numbers: Sequence[int]) -> None:
        """Refuse an unfinished last line whose number has fewer decimals than all before it."""
        lines, rows = split_rows(block, self.separator, self.width if self.header else 0)
        if len(lines) < 2 or lines[-1] != block.last_line:
            return
        flat_cells = self._flat_cells(block, lines, rows)
        cells = pc.utf8_trim_whitespace(self._columns(flat_cells, numbers))
        last_cell = cells[-1].as_py()
        decimal_parts = pc.replace_substring_regex(cells, r"^[-+]?\d+", "")
        lengths = np.asarray(pc.utf8_length(decimal_parts))
        is_shortest = len(cells) > _FEW_NUMBERS and lengths[-1] < lengths[:-1].min()
        is_only_empty_cell = pc.index(cells, "").as_py() == len(cells) - 1
        if (is_shortest and is_number(last_cell)) or is_only_empty_cell:
            raise DperfError(
                messages.CUT_NUMBER(path=self.path, line=lines[-1], cell=quoted(last_cell))
            )


def _as_one_array(chunked: ArrowArray) -> ArrowArray:
    """`combine_chunks` would copy even a single chunk."""
    return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()


def _coded_by_runs(cells: ArrowArray) -> ArrowArray:
    """As `dictionary_encode`, but it looks up only one cell of each run of equal ones."""
    runs = pc.run_end_encode(cells)
    coded = runs.values.dictionary_encode()
    codes = np.repeat(coded.indices.to_numpy(), np.diff(runs.run_ends.to_numpy(), prepend=0))
    return pa.DictionaryArray.from_arrays(codes, coded.dictionary, safe=False)


def _with_trimmed_labels(column: ArrowArray) -> ArrowArray:
    labels = pc.utf8_trim_whitespace(column.dictionary)
    return pa.DictionaryArray.from_arrays(column.indices, labels, safe=False)
