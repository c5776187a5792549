"""Long arrays that grow a batch at a time, in memory or in a scratch file."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

import dask.array as da
import numpy as np
import pyarrow as pa

from dperf._typing import AnyArray
from dperf.scores.chunks import row_chunks
from dperf.scores.ids import Coded


@dataclass(frozen=True)
class FileArray:
    """Raw values in a file, which each task maps for itself."""

    path: Path
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int = 0
    order: Literal["C", "F"] = "C"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, part: Any) -> AnyArray:
        mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)
        return np.array(mapped[part], order="C")

    def lazy(self) -> Any:
        meta = np.empty((0,) * self.ndim, self.dtype)
        name = f"read-{uuid4().hex}"
        return da.from_array(self, row_chunks(self.shape), name, fancy=False, meta=meta)


class Spool:
    def __init__(self, scratch: Path | None) -> None:
        self._scratch = scratch
        self._parts: list[Any] = []

    def add(self, values: AnyArray) -> None:
        if self._scratch is None:
            self._parts.append(values)
            return
        if self._parts and self._parts[-1].dtype == values.dtype:
            last = self._parts.pop()
            path, rows = last.path, last.shape[0] + len(values)
        else:
            path, rows = self._scratch / uuid4().hex, len(values)
        with path.open("ab") as file:
            file.write(np.ascontiguousarray(values).data)
        self._parts.append(FileArray(path, values.dtype, (rows, *values.shape[1:])))

    def finish(self) -> Any:
        """All that was added: a NumPy array, or a Dask array over the scratch file."""
        parts, self._parts = self._parts, []
        return stacked(parts if self._scratch is None else [part.lazy() for part in parts])


def stacked(parts: list[Any]) -> Any:
    """One array, which is lazy if any part is."""
    if len(parts) == 1:
        return parts[0]
    lazy = any(isinstance(part, da.Array) for part in parts)
    return da.concatenate(parts) if lazy else np.concatenate(parts)


class TextSpool:
    """A text column, coded in the order in which its values first appear."""

    def __init__(self, scratch: Path | None) -> None:
        self._codes = Spool(scratch)
        self._known: dict[str, int] = defaultdict(count().__next__)

    def __len__(self) -> int:
        return len(self._known)

    def add(self, column: Any) -> None:
        """Add an Arrow dictionary array."""
        labels = column.dictionary.to_numpy(zero_copy_only=False)
        table = np.fromiter(map(self._known.__getitem__, labels), np.int32, len(labels))
        self._codes.add(pa.array(table).take(column.indices).to_numpy())

    def finish(self) -> Coded:
        return Coded(self._codes.finish(), np.array(list(self._known), dtype=object))
