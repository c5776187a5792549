"""One array of a store, as a path that each task opens for itself. A graph holds no scores.

Every read makes sure that the store is still the one that was opened, and that the chunk is there
and whole. Zarr itself would read a lost chunk as a block of zeros.
"""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import zarr

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import scores as messages
from dperf.scores.location import file_system, is_url, reaching

# The metadata of an array whose chunk files hold nothing but its values.
_RAW_METADATA = {
    "codecs": ({"name": "bytes", "configuration": {"endian": "little"}},),
    "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
}


@dataclass(frozen=True)
class StoredArray:
    """Where an array is. Once `described`, it can be sliced, and so given to `da.from_array`."""

    location: str
    name: str
    store_id: str
    shape: tuple[int, ...] = ()
    dtype: np.dtype[Any] | None = None
    chunk_height: int = 0
    is_raw: bool = False  # whether the chunks are local files of whole, uncompressed rows

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def open(self, mode: Literal["r", "r+"] = "r") -> "zarr.Array[Any]":
        """The Zarr array, if it still belongs to the same store."""
        with suppress(FileNotFoundError):  # not chained: a worker could not send Zarr's error back
            array = zarr.open_array(self.location, path=self.name, mode=mode, zarr_format=3)
            self._require_same_store(array.attrs)
            return array
        message = (
            messages.ARRAY_NOT_AT_URL if is_url(self.location) else messages.ARRAY_NOT_IN_FOLDER
        )
        raise DperfError(message(name=self.name, location=self.location))

    def described(self, opened: "zarr.Array[Any]") -> "StoredArray":
        """This array with its shape, type and chunks filled in."""
        metadata = opened.metadata.to_dict()
        uncompressed = all(metadata.get(key) == value for key, value in _RAW_METADATA.items())
        whole_rows = opened.chunks[1:] == opened.shape[1:]
        return replace(
            self,
            shape=opened.shape,
            dtype=opened.dtype,
            chunk_height=opened.chunks[0],
            is_raw=uncompressed and whole_rows and not is_url(self.location),
        )

    def __getitem__(self, index: tuple[Any, ...]) -> AnyArray:
        rows, *columns = index
        if self.is_raw and all(isinstance(each, slice) and not each.step for each in index):
            start, stop, _ = rows.indices(self.shape[0])
            if start < stop and len(self._chunks_of(rows)) == 1:
                return np.ascontiguousarray(self.read_raw_rows(start, stop)[:, *columns])
        with reaching(self.location):
            array = self.open()
            try:
                values = np.asarray(array[index])
            except (ValueError, RuntimeError) as error:  # the second is the decompressor's
                raise self._damaged() from error
            self._require_chunks(array, rows)
            return values

    def read_raw_rows(self, start: int, stop: int) -> AnyArray:
        """Rows of one raw chunk, without the two copies that Zarr would make of them."""
        chunk, rows_before = divmod(start, self.chunk_height)
        folder = Path(self.location, self.name)
        path = folder.joinpath("c", *map(str, self._chunk_position(chunk)))
        dtype = np.dtype(self.dtype).newbyteorder("<")
        row_size = math.prod(self.shape[1:])
        row_bytes = row_size * dtype.itemsize
        with reaching(self.location):
            try:
                count = (stop - start) * row_size
                values = np.fromfile(path, dtype, count, offset=rows_before * row_bytes)
                is_whole = path.stat().st_size == self.chunk_height * row_bytes
                # After the chunk, so that it cannot belong to a store that took this one's place.
                metadata = json.loads((folder / "zarr.json").read_bytes())
                self._require_same_store(metadata["attributes"])
            except FileNotFoundError as error:
                self.open()  # names a missing or replaced store
                raise self._damaged() from error
        if not is_whole:
            raise self._damaged()
        return values.reshape(stop - start, *self.shape[1:])

    def write(self, values: AnyArray, *, rows: slice) -> None:
        """Write one chunk, even if it is all zeros: a chunk that is missing counts as lost."""
        with reaching(self.location):
            self.open("r+").with_config({"write_empty_chunks": True})[rows] = values

    def _chunks_of(self, rows: slice | int) -> range:
        """The numbers of the chunks that hold these rows."""
        if not isinstance(rows, slice):
            rows = slice(rows, rows + 1)
        start, stop, _ = rows.indices(self.shape[0])
        return range(start // self.chunk_height, math.ceil(stop / self.chunk_height))

    def _chunk_position(self, chunk: int) -> tuple[int, ...]:
        return (chunk,) + (0,) * (self.ndim - 1)

    def _require_chunks(self, opened: "zarr.Array[Any]", rows: slice | int) -> None:
        system, root = file_system(self.location)
        for chunk in self._chunks_of(rows):
            key = opened.metadata.encode_chunk_key(self._chunk_position(chunk))
            if not system.exists(f"{root}/{self.name}/{key}"):
                raise self._damaged()

    def _require_same_store(self, attributes: Mapping[str, Any]) -> None:
        if attributes.get("store_id") != self.store_id:
            raise DperfError(messages.REPLACED_STORE(location=self.location))

    def _damaged(self) -> DperfError:
        return DperfError(messages.DAMAGED_CHUNK(location=self.location, name=self.name))
