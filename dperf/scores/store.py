"""Saving scores as a Zarr store, and opening one. docs/store-format.md describes the format.

A store opens whole or not at all. In a folder, it is built beside its target and then renamed.
At a URL, nothing can be renamed, so one last write of the root's attributes makes it current.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
import xarray as xr
import zarr
from dask.delayed import Delayed
from zarr.codecs import Crc32cCodec, ZstdCodec

from dperf._files import staged
from dperf._typing import XarrayVariable
from dperf.cluster import compute, task
from dperf.errors import DperfError
from dperf.messages import scores as messages
from dperf.results import plain
from dperf.scores import ids
from dperf.scores.checks import checked_scores, declare
from dperf.scores.chunks import row_blocks, row_chunks
from dperf.scores.location import (
    Place,
    chunk_counts,
    delete_files,
    file_system,
    is_url,
    listing,
    locate,
    reaching,
    refuse_other_files,
    root_attributes,
)
from dperf.scores.provenance import with_source
from dperf.scores.vectors import VECTOR_FIELDS, embeddings_of, with_own_vectors, with_scores
from dperf.scores.zarr_chunks import StoredArray, open_array

FORMAT_VERSION = 2
# The attributes that describe the store, and not the scores.
_STORE_ATTRIBUTES = (
    "dperf_format",
    "complete",
    "store_id",
    "coordinates",
    "variables",
    "fields",
    "group",
)
_SUBGROUP = re.compile(r"[0-9a-f]{32}/")  # holds the arrays of a store replaced at a URL
_SCORE_ARRAYS = ("score", "genuine", "impostor", *VECTOR_FIELDS)


def save(scores: xr.Dataset, path: Place, *, overwrite: bool = False) -> None:
    """Write scores as a Zarr store, which `dperf.load` opens at once and reads lazily.

    Scores of embeddings, and selections from them, are kept as their vectors. If the scores were
    changed in any other way, the whole matrix is written.

    Args:
        scores: From `dperf.load` or one of the `from_` functions.
        path: A folder, or an fsspec URL such as s3://bucket/scores.zarr.
        overwrite: Whether to replace a dperf store that is there. Nothing else is ever replaced,
            and neither is a store that holds other files.

    Raises:
        DperfError: If `path` exists and may not be replaced, or cannot be written.

    Example:
        >>> import dperf, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     dperf.save(dperf.synthetic(20), f"{folder}/scores.zarr")
        ...     dperf.load(f"{folder}/scores.zarr")["score"].shape
        (20, 20)
    """
    check_target(path, overwrite=overwrite)  # before any work
    scores = with_own_vectors(checked_scores(scores))
    if embeddings_of(scores) is not None:
        scores = scores.drop_vars("score")
    target = check_target(path, overwrite=overwrite)  # something may have appeared meanwhile
    with reaching(target):
        if is_url(target):
            _save_without_renaming(scores, target)
        else:
            with staged(Path(target)) as beside:
                _write_group(scores, str(beside))
                check_target(path, overwrite=overwrite)


def check_target(path: Place, *, overwrite: bool) -> str:
    """The location of a store to be written, if writing it can destroy nothing unasked."""
    target = locate(path)
    with reaching(target):
        system, path_in_system = file_system(target)
        exists = system.exists(path_in_system)
    if exists and not overwrite:
        raise DperfError(messages.STORE_EXISTS(path=path))
    if exists and "dperf_format" not in root_attributes(target):
        raise DperfError(messages.TARGET_IS_NOT_A_STORE(path=path))
    if exists:
        files = listing(target)
        subgroups = {name.partition("/")[0] for name in files if _SUBGROUP.match(name)}
        refuse_other_files(target, files, subgroups)
    return target


def _save_without_renaming(scores: xr.Dataset, url: str) -> None:
    """A replacement is written as a subgroup, to which the root is then pointed."""
    old_files = list(listing(url))
    subgroup = uuid4().hex if old_files else ""
    try:
        attrs = _write_group(scores, f"{url}/{subgroup}".rstrip("/"))
    except BaseException:
        with suppress(Exception):
            delete_files(url, [name for name in listing(url) if name.startswith(subgroup)])
        raise
    if not old_files:
        return
    zarr.open_group(url, mode="r+", use_consolidated=False).attrs.put(attrs | {"group": subgroup})
    delete_files(url, [name for name in old_files if name != "zarr.json"])


def _write_group(scores: xr.Dataset, location: str) -> dict[str, Any]:
    """Write a Zarr group, mark it complete last, and return its attributes."""
    scores = scores.drop_vars([name for name, coord in scores.coords.items() if coord.ndim == 0])
    variables = {str(name): variable for name, variable in scores.variables.items()}
    for name in variables:
        if "/" in name or "\\" in name or name.startswith("__") or not name.strip("."):
            raise DperfError(messages.UNSTORABLE_NAME(name=name))
    store_id = uuid4().hex
    attrs = plain(scores.attrs) | {
        "dperf_format": FORMAT_VERSION,
        "complete": False,
        "store_id": store_id,
        "variables": list(variables),
        "fields": [str(name) for name in scores.data_vars],
    }
    attrs["coordinates"] = _coordinates_attribute(attrs)
    group = zarr.create_group(location, zarr_format=3, attributes=attrs)
    writes = []
    for name, variable in variables.items():
        writes += _create_array(group, StoredArray(location, name, store_id), variable)
    compute(writes, "Writing the store")
    group.attrs["complete"] = True
    return dict(group.attrs)


def _coordinates_attribute(attrs: dict[str, Any]) -> str:
    """The arrays that are coordinates, for xarray, which splits this at spaces."""
    names = [name for name in attrs["variables"] if name not in attrs["fields"]]
    return " ".join(name for name in names if " " not in name)


def _words(text: str) -> set[str]:
    return set(text.split())


def _create_array(
    group: zarr.Group, stored: StoredArray, variable: XarrayVariable
) -> list[Delayed]:
    """Create an empty array, and return the tasks that fill it. One task owns each chunk."""
    is_text = variable.dtype.kind in "OSUT"
    chunks = row_chunks(variable.shape)
    group.create_array(
        stored.name,
        shape=variable.shape,
        dtype=str if is_text else variable.dtype,
        chunks=chunks,
        # Scores hardly compress, and raw chunks are read three times as fast.
        compressors=[Crc32cCodec()] if variable.dtype.kind == "f" else [ZstdCodec(), Crc32cCodec()],
        dimension_names=[str(dim) for dim in variable.dims],
        attributes={"store_id": stored.store_id},
    )
    values = ids.as_text(np.asarray(variable.data)) if is_text else variable.data
    blocks = row_blocks(values, chunks[0])
    return [task(stored.write, block, rows=rows) for rows, block in blocks]


def is_store(path: Place) -> bool:
    """Whether `path` is meant as a store, finished or not."""
    location = locate(path)
    folder = Path(location)
    return is_url(location) or (folder / "zarr.json").exists() or folder.suffix.lower() == ".zarr"


def open_store(path: Place) -> xr.Dataset:
    """The scores in a store. Ids and labels are read now, and scores when a task needs them.

    A store that was edited or copied with xarray is read as xarray would read it.
    """
    location = locate(path)
    attrs = _finished_store_attributes(path, location)
    if attrs.get("group"):
        location = f"{location}/{attrs['group']}"

    chunks_found = chunk_counts(listing(location))
    listed = [name for name in attrs["variables"] if name in chunks_found]
    added = [
        name for name in chunks_found if name not in listed and not _SUBGROUP.match(f"{name}/")
    ]
    arrays = {name: open_array(location, name) for name in listed + added}
    # dperf gives an array one attribute. xarray adds others to those that it writes again.
    rewritten = any("store_id" in each.attrs and len(each.attrs) > 1 for each in arrays.values())
    # In a copy that xarray made, it has moved the list of coordinates from the group to the arrays.
    is_copy = rewritten and _words(attrs.get("coordinates", "")) != _words(
        _coordinates_attribute(attrs)
    )
    lost = [name for name in attrs["variables"] if name not in arrays]
    if lost and not is_copy:
        raise DperfError(messages.MISSING_ARRAY(location=location, name=lost[0]))

    variables = {}
    for name, array in arrays.items():
        # dperf writes every chunk. xarray leaves out those that hold only the fill value, but
        # a missing chunk is never taken for a block of valid scores.
        by_dperf = "store_id" in array.attrs and not is_copy
        fills_with_scores = name in _SCORE_ARRAYS and not np.isnan(array.fill_value)
        stored = StoredArray.of(location, array, needs_every_chunk=by_dperf or fills_with_scores)
        variables[name] = _open_variable(stored, array, chunks_found[name])

    score_attrs = {name: value for name, value in attrs.items() if name not in _STORE_ATTRIBUTES}
    scores = xr.Dataset(variables, attrs=score_attrs)
    scores = scores.set_coords([name for name in listed if name not in attrs["fields"]])
    if rewritten or added:
        scores = _decoded(scores, location)
    if "probe_embedding" in scores and "score" not in scores:
        return with_scores(scores)
    return declare(scores) if rewritten or added else scores


def _finished_store_attributes(path: Place, location: str) -> dict[str, Any]:
    attrs = root_attributes(location)
    if "dperf_format" not in attrs:
        files = listing(location)
        if not files:
            raise DperfError(messages.NO_STORE(path=path))
        if "zarr.json" in files and not attrs:
            raise DperfError(messages.UNREADABLE_ROOT(path=path))
        raise DperfError(messages.NOT_A_STORE(path=path))
    if attrs["dperf_format"] > FORMAT_VERSION:
        raise DperfError(
            messages.NEWER_FORMAT(path=path, found=attrs["dperf_format"], known=FORMAT_VERSION)
        )
    if not attrs.get("complete"):
        raise DperfError(messages.UNFINISHED_STORE(path=path))
    return attrs


def _open_variable(
    stored: StoredArray, array: "zarr.Array[Any]", chunks_found: int
) -> XarrayVariable:
    missing = stored.chunk_count - chunks_found
    if missing > 0 and stored.needs_every_chunk:
        raise DperfError(
            messages.MISSING_CHUNKS(location=stored.location, count=missing, name=stored.name)
        )
    dims = array.metadata.dimension_names or ()  # type: ignore[union-attr]
    is_small = array.ndim < 2 and dims != ("pair",)
    if is_small:
        values = stored[(slice(None),) * array.ndim]
        return xr.Variable(dims, values.astype(object) if values.dtype.kind == "T" else values)
    name = f"read-{stored.name}-{uuid4().hex}"
    meta = np.empty((0,) * array.ndim, array.dtype)
    lazy = da.from_array(stored, stored.chunk_shape, name, fancy=False, meta=meta)
    if stored.chunk_shape[1:] == stored.shape[1:]:
        lazy = with_source(lazy, stored.row_source())
    return xr.Variable(dims, lazy)


def _decoded(scores: xr.Dataset, location: str) -> xr.Dataset:
    """Apply what xarray wrote beside the values, such as `scale_factor` and `_FillValue`."""
    with reaching(location):
        encoded = xr.open_zarr(location, consolidated=False, decode_cf=False, chunks=None)
    for name, variable in scores.variables.items():
        variable.attrs = encoded.variables[name].attrs
        variable.attrs.pop("store_id", None)
    return xr.decode_cf(scores, decode_times=False, decode_timedelta=False)
