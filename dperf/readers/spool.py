"""Long arrays that grow a batch at a time, in memory or in a scratch file."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypeAlias
from uuid import uuid4

import dask.array as da
import numpy as np
import pyarrow as pa

from dperf._typing import AnyArray
from dperf.scores.chunks import row_chunks
from dperf.scores.ids import Coded
from dperf.tables.cells import ArrowArray

NumpyOrDask: TypeAlias = Any  # an array that is in memory, or lazy


@dataclass(frozen=True)
class FileArray:
    """An array of raw values in a file. Each task maps the file itself, so no data is sent."""

    path: Path
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int = 0
    order: Literal["C", "F"] = "C"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> AnyArray:
        mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)
        return np.array(mapped[index], order="C")

    def lazy(self) -> NumpyOrDask:
        """The array as a Dask array, in blocks of rows."""
        meta = np.empty((0,) * self.ndim, self.dtype)
        name = f"read-{uuid4().hex}"
        return da.from_array(self, row_chunks(self.shape), name, fancy=False, meta=meta)


class Spool:
    """Collects rows of numbers: in files of a scratch folder if there is one, or else in memory."""

    def __init__(self, scratch: Path | None) -> None:
        self._scratch = scratch
        self._in_memory: list[AnyArray] = []
        self._in_files: list[FileArray] = []  # a new file starts when the dtype changes

    def add(self, values: AnyArray) -> None:
        if self._scratch is None:
            self._in_memory.append(values)
            return
        if self._in_files and self._in_files[-1].dtype == values.dtype:
            so_far = self._in_files.pop()
            path = so_far.path
            rows = so_far.shape[0] + len(values)
        else:
            path = self._scratch / uuid4().hex
            rows = len(values)
        with path.open("ab") as file:
            file.write(np.ascontiguousarray(values).data)
        self._in_files.append(FileArray(path, values.dtype, (rows, *values.shape[1:])))

    def finish(self) -> NumpyOrDask:
        """All that was added, as one array. The spool is empty again afterwards."""
        parts = [*self._in_memory, *(array.lazy() for array in self._in_files)]
        self._in_memory = []
        self._in_files = []
        return concatenate(parts)


class TextSpool:
    """Collects a text column as integer codes, numbered in the order in which labels appear."""

    def __init__(self, scratch: Path | None) -> None:
        self._codes = Spool(scratch)
        self._code_of_label: dict[str, int] = defaultdict(count().__next__)

    @property
    def label_count(self) -> int:
        return len(self._code_of_label)

    def add(self, column: ArrowArray) -> None:
        """Add a dictionary array, whose codes hold only within its own batch."""
        labels = column.dictionary.to_numpy(zero_copy_only=False)
        new_codes = np.fromiter(map(self._code_of_label.__getitem__, labels), np.int32, len(labels))
        self._codes.add(pa.array(new_codes).take(column.indices).to_numpy())

    def finish(self) -> Coded:
        """The codes added since the last call, and all labels so far."""
        return Coded(self._codes.finish(), np.array(list(self._code_of_label), dtype=object))


def concatenate(parts: list[NumpyOrDask]) -> NumpyOrDask:
    """The parts end to end. The result is lazy if any part is, and a lone part is not copied."""
    if len(parts) == 1:
        return parts[0]
    if any(isinstance(part, da.Array) for part in parts):
        return da.concatenate(parts)
    return np.concatenate(parts)
