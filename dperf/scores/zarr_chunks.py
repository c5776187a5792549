"""One array of a store, as a path that each task opens for itself. A graph holds no scores.

Every read of whole rows makes sure that the store is still the one that was opened, and that the
chunk is there and undamaged. Zarr itself would read a lost chunk as a block of zeros. A read of
scattered scores cannot check that, so it serves only scans that go on to read every row.
"""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any, Literal

import google_crc32c
import numpy as np
import zarr

from dperf._typing import AnyArray, IntArray
from dperf.errors import DperfError
from dperf.messages import scores as messages
from dperf.scores.chunks import RowSource
from dperf.scores.location import file_system, is_url, reaching

_PLAIN_VALUES = {"name": "bytes", "configuration": {"endian": "little"}}
_CHECKSUM = {"name": "crc32c"}
_CHECKSUM_BYTES = 4
_MIN_ROW_BYTES_TO_SKIP = 2**15  # in shorter rows, a few scores of each touch most pages
_VALUES_PER_READ = 4096  # reading so many more takes about as long as starting another read
_KEYS_AS_FOLDERS = {"name": "default", "configuration": {"separator": "/"}}


def open_array(location: str, name: str, mode: Literal["r", "r+"] = "r") -> "zarr.Array[Any]":
    """One Zarr array of the group at `location`."""
    # Zarr's errors are not chained: a worker could not send them back.
    with reaching(location), suppress(FileNotFoundError):
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            return zarr.open_array(location, path=name, mode=mode, zarr_format=3)
        system, root = file_system(location)
        if system.exists(f"{root}/{name}/zarr.json"):
            raise DperfError(messages.DAMAGED_METADATA(location=location, name=name))
    message = messages.ARRAY_NOT_AT_URL if is_url(location) else messages.ARRAY_NOT_IN_FOLDER
    raise DperfError(message(name=name, location=location))


@dataclass(frozen=True)
class StoredArray:
    """Where an array is. One made by `of` can be sliced, and so given to `da.from_array`."""

    location: str
    name: str
    store_id: str | None  # None if another program added the array
    shape: tuple[int, ...] = ()
    dtype: np.dtype[Any] | None = None
    chunk_shape: tuple[int, ...] = ()  # of what one file holds, which may be a shard
    needs_every_chunk: bool = True
    is_raw: bool = False  # whether the chunks are local files of whole, uncompressed rows
    has_checksum: bool = False

    @classmethod
    def of(
        cls, location: str, array: "zarr.Array[Any]", *, needs_every_chunk: bool
    ) -> "StoredArray":
        metadata: dict[str, Any] = array.metadata.to_dict()
        codecs = list(metadata["codecs"])
        is_raw = (
            codecs in ([_PLAIN_VALUES], [_PLAIN_VALUES, _CHECKSUM])
            and metadata["chunk_key_encoding"] == _KEYS_AS_FOLDERS
            and array.ndim > 0
            and array.chunks[1:] == array.shape[1:]
            and needs_every_chunk
            and not is_url(location)
        )
        return cls(
            location,
            array.basename,
            metadata["attributes"].get("store_id"),
            shape=array.shape,
            dtype=array.dtype,
            chunk_shape=array.shards or array.chunks,
            needs_every_chunk=needs_every_chunk,
            is_raw=is_raw,
            has_checksum=_CHECKSUM in codecs,
        )

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def chunk_count(self) -> int:
        return math.prod(map(len, self._chunk_ranges((slice(None),) * self.ndim)))

    def open(self, mode: Literal["r", "r+"] = "r") -> "zarr.Array[Any]":
        """The Zarr array, if it still belongs to the same store."""
        array = open_array(self.location, self.name, mode)
        self._require_same_store(array.attrs)
        return array

    def __getitem__(self, index: tuple[Any, ...]) -> AnyArray:
        if self.is_raw and all(isinstance(each, slice) and not each.step for each in index):
            rows, *columns = index
            start, stop, _ = rows.indices(self.shape[0])
            if start < stop and len(self._chunk_ranges(index)[0]) == 1:
                return np.ascontiguousarray(self._read_raw_rows(start, stop)[:, *columns])
        with reaching(self.location):
            array = self.open()
            try:
                values = np.asarray(array[index])
            except (ValueError, RuntimeError) as error:  # the second is the decompressor's
                raise self._damaged() from error
            if self.needs_every_chunk:
                self._require_chunks(array, index)
            return values

    def row_source(self) -> RowSource:
        """How tasks read an array whose chunks are whole rows."""
        row_shape = self.shape[1:]
        row_bytes = math.prod(row_shape) * np.dtype(self.dtype).itemsize
        can_skip = self.is_raw and row_bytes >= _MIN_ROW_BYTES_TO_SKIP
        return RowSource(self._read_rows, row_shape, self._read_positions if can_skip else None)

    def _read_rows(self, start: int, stop: int) -> AnyArray:
        return self[slice(start, stop), *[slice(None)] * (self.ndim - 1)]

    def _read_positions(self, first_row: int, positions: IntArray) -> AnyArray:
        """Some values of a raw chunk, with one read for each run of consecutive positions."""
        run_starts = np.flatnonzero(np.diff(positions, prepend=-2) != 1)
        if len(run_starts) * _VALUES_PER_READ > math.prod(self.chunk_shape):
            return self._read_raw_rows(first_row, first_row + self.chunk_shape[0]).take(positions)

        values = np.empty(len(positions), np.dtype(self.dtype).newbyteorder("<"))
        offsets = (positions[run_starts] * values.itemsize).tolist()
        runs = pairwise([*run_starts.tolist(), len(values)])
        buffer = values.data
        bytes_read = 0
        path = self._raw_path(first_row // self.chunk_shape[0])
        with suppress(OSError), path.open("rb", buffering=0) as file:
            for offset, (start, stop) in zip(offsets, runs, strict=True):
                file.seek(offset)
                bytes_read += file.readinto(buffer[start:stop])
        if bytes_read < values.nbytes:  # the chunk is missing, or too short
            self.open()  # names a missing or replaced store
            raise self._damaged()
        return values

    def _raw_path(self, chunk: int) -> Path:
        return Path(self.location, self.name, "c", str(chunk), *["0"] * (self.ndim - 1))

    def _read_raw_rows(self, start: int, stop: int) -> AnyArray:
        """Rows of one raw chunk, without the two copies that Zarr would make of them."""
        chunk, rows_before = divmod(start, self.chunk_shape[0])
        folder = Path(self.location, self.name)
        with reaching(self.location):
            try:
                content = np.fromfile(self._raw_path(chunk), np.uint8)
                # After the chunk, so that it cannot belong to a store that took this one's place.
                metadata = json.loads((folder / "zarr.json").read_bytes())
            except (FileNotFoundError, ValueError) as error:
                self.open()  # names a missing or replaced store
                raise self._damaged() from error
        self._require_same_store(metadata.get("attributes", {}))

        dtype = np.dtype(self.dtype).newbyteorder("<")
        size = math.prod(self.chunk_shape) * dtype.itemsize
        values, checksum = content[:size], content[size:]
        expected = b""
        if self.has_checksum:
            expected = google_crc32c.value(values).to_bytes(_CHECKSUM_BYTES, "little")
        if len(values) != size or checksum.tobytes() != expected:
            raise self._damaged()
        return values.view(dtype).reshape(self.chunk_shape)[rows_before:][: stop - start]

    def write(self, values: AnyArray, *, rows: slice) -> None:
        """Write one chunk, even if it is all zeros: a chunk that is missing counts as lost."""
        with reaching(self.location):
            self.open("r+").with_config({"write_empty_chunks": True})[rows] = values

    def _chunk_ranges(self, index: tuple[Any, ...]) -> list[range]:
        """Along each axis, the numbers of the chunks that `index` touches."""
        ranges = []
        for part, length, chunk_length in zip(index, self.shape, self.chunk_shape, strict=True):
            span = part if isinstance(part, slice) else slice(part, part + 1)
            start, stop, _ = span.indices(length)
            ranges.append(range(start // chunk_length, math.ceil(stop / chunk_length)))
        return ranges

    def _require_chunks(self, opened: "zarr.Array[Any]", index: tuple[Any, ...]) -> None:
        system, root = file_system(self.location)
        for position in product(*self._chunk_ranges(index)):
            key = opened.metadata.encode_chunk_key(position)
            if not system.exists(f"{root}/{self.name}/{key}"):
                raise self._damaged()

    def _require_same_store(self, attributes: Mapping[str, Any]) -> None:
        if attributes.get("store_id") != self.store_id:
            raise DperfError(messages.REPLACED_STORE(location=self.location))

    def _damaged(self) -> DperfError:
        return DperfError(messages.DAMAGED_CHUNK(location=self.location, name=self.name))
