"""One array of a store, as a path that each task opens for itself. A graph holds no scores."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.scores.location import file_system, is_url, reaching


@dataclass(frozen=True)
class StoredArray:
    location: str
    name: str
    store_id: str
    shape: tuple[int, ...] = ()
    dtype: np.dtype[Any] | None = None
    raw_height: int = 0  # the rows of a chunk, if chunks are local files of whole, plain rows

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_raw(self) -> bool:
        return self.raw_height > 0

    def open(self, mode: Any = "r") -> "zarr.Array[Any]":
        with suppress(FileNotFoundError):  # not chained: a worker could not send Zarr's error back
            array = zarr.open_array(self.location, path=self.name, mode=mode, zarr_format=3)
            self._require_same_store(array.attrs)
            return array
        advice = "use a shared file system, or a URL such as s3://bucket/scores.zarr"
        if is_url(self.location):
            advice = "give them the client's settings for it, such as the AWS_ variables"
        raise DperfError(
            f"Cannot find {self.name} in {self.location}. On a cluster, every worker must see "
            f"that path: {advice}."
        )

    def described(self, array: "zarr.Array[Any]") -> "StoredArray":
        """With the shape and type of `array`, which is the opened self."""
        layout = array.metadata.to_dict()
        raw = all(layout.get(key) == value for key, value in _RAW.items())
        raw = raw and array.chunks[1:] == array.shape[1:] and not is_url(self.location)
        return replace(self, shape=array.shape, dtype=array.dtype, raw_height=raw * array.chunks[0])

    def _require_same_store(self, attributes: Any) -> None:
        if attributes.get("store_id") != self.store_id:
            raise DperfError(f"{self.location} was replaced after it was opened. Load it again.")

    def __getitem__(self, part: Any) -> AnyArray:
        if self.is_raw and all(isinstance(each, slice) and not each.step for each in part):
            start, stop, _ = part[0].indices(self.shape[0])
            if start < stop and start // self.raw_height == (stop - 1) // self.raw_height:
                return np.ascontiguousarray(self.rows(start, stop)[:, *part[1:]])
        with reaching(self.location):
            array = self.open()
            try:
                values = np.asarray(array[part])
            except (ValueError, RuntimeError) as error:  # the second is the decompressor's
                raise self._damaged() from error
            self._require_chunks(array, part[0])
            return values

    def _require_chunks(self, array: "zarr.Array[Any]", rows: slice | int) -> None:
        """Zarr reads a chunk that was lost since the store was opened as a block of zeros."""
        (system, root), height = file_system(self.location), array.chunks[0]
        span = rows.indices(array.shape[0]) if isinstance(rows, slice) else (rows, rows + 1)
        for index in range(span[0] // height, -(-span[1] // height)):
            key = array.metadata.encode_chunk_key((index, *[0] * (array.ndim - 1)))
            if not system.exists(f"{root}/{self.name}/{key}"):
                raise self._damaged()

    def rows(self, start: int, stop: int) -> AnyArray:
        """Rows of one chunk, without the two copies that Zarr would make of them."""
        folder, (index, first) = Path(self.location, self.name), divmod(start, self.raw_height)
        path = folder.joinpath("c", str(index), *"0" * (self.ndim - 1))
        dtype, width = np.dtype(self.dtype).newbyteorder("<"), math.prod(self.shape[1:])
        skipped, count = first * width * dtype.itemsize, (stop - start) * width
        with reaching(self.location):
            try:
                values = np.fromfile(path, dtype, count, offset=skipped)
                whole = path.stat().st_size == self.raw_height * width * dtype.itemsize
                # After the chunk, so that it cannot belong to a store that took this one's place.
                self._require_same_store(
                    json.loads((folder / "zarr.json").read_bytes())["attributes"]
                )
            except FileNotFoundError as error:
                self.open()  # names a missing or replaced store
                raise self._damaged() from error
        if not whole:
            raise self._damaged()
        return values.reshape(stop - start, *self.shape[1:])

    def _damaged(self) -> DperfError:
        return DperfError(f"{self.location} has a damaged chunk of {self.name}.")

    def write(self, values: AnyArray, *, rows: slice) -> None:
        with reaching(self.location):
            self.open("r+").with_config({"write_empty_chunks": True})[rows] = values


_RAW = {
    "codecs": ({"name": "bytes", "configuration": {"endian": "little"}},),
    "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
}
