"""The Zarr store. docs/store-format.md describes it."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
import xarray as xr
import zarr

from dperf._files import staged
from dperf.cluster import compute, task
from dperf.errors import DperfError
from dperf.results import plain
from dperf.scores import embeddings, ids
from dperf.scores.checks import checked_scores
from dperf.scores.chunks import row_blocks, row_chunks
from dperf.scores.location import (
    Place,
    file_system,
    is_url,
    listing,
    locate,
    reaching,
    root_attributes,
)
from dperf.scores.zarr_chunks import StoredArray

FORMAT_VERSION = 1
_BOOKKEEPING = (
    "dperf_format",
    "complete",
    "store_id",
    "coordinates",
    "variables",
    "fields",
    "group",
)


def save(scores: xr.Dataset, path: Place, *, overwrite: bool = False) -> None:
    """Write scores as a Zarr store, in a folder or at an fsspec URL. It opens whole or not at all.

    `overwrite` replaces a dperf store and nothing else. Embeddings are kept as vectors.
    """
    target = check_target(path, overwrite=overwrite)
    scores = checked_scores(scores)
    if embeddings.rests_on_vectors(scores):
        scores = scores.drop_vars("score")
    else:
        scores = scores.drop_vars(embeddings.VECTOR_FIELDS, errors="ignore")
    with reaching(target):
        if is_url(target):
            _save_without_renaming(scores, target)
        else:
            with staged(Path(target)) as beside:
                _write(scores, str(beside))
                check_target(path, overwrite=overwrite)


def check_target(path: Place, *, overwrite: bool) -> str:
    """The location of a store to be written, if writing it can destroy nothing unasked."""
    target = locate(path)
    with reaching(target):
        system, within = file_system(target)
        exists = system.exists(within)
    if exists and not overwrite:
        raise DperfError(f"{path} exists. Pass --overwrite (overwrite=True) to replace it.")
    if exists and "dperf_format" not in root_attributes(target):
        raise DperfError(f"{path} exists and is not a dperf store, so it will not be replaced.")
    return target


def is_store(path: Place) -> bool:
    """Whether `path` is meant as a store, finished or not."""
    folder = Path(location := locate(path))
    return is_url(location) or (folder / "zarr.json").exists() or folder.suffix.lower() == ".zarr"


def open_store(path: Place) -> xr.Dataset:
    """The scores in a store. Ids and labels are read now, and scores when a task needs them."""
    location = locate(path)
    attrs = root_attributes(location)
    if "dperf_format" not in attrs:
        found = "is not a dperf score store" if listing(location) else "does not exist, or is empty"
        raise DperfError(f"{path} {found}. Make a store with dperf import.")
    if attrs["dperf_format"] > FORMAT_VERSION:
        raise DperfError(
            f"{path} has format {attrs['dperf_format']}, and this dperf reads up to "
            f"{FORMAT_VERSION}. Upgrade dperf."
        )
    if not attrs.get("complete"):
        raise DperfError(
            f"{path} is unfinished: writing it was interrupted. Import it again with --overwrite."
        )
    location = f"{location}/{attrs['group']}" if attrs.get("group") else location
    files = (name.split("/") for name in listing(location))
    chunks = Counter(name for name, *key in files if key[:1] == ["c"] and key[-1].isdigit())
    variables = {
        name: _open_variable(StoredArray(location, name, attrs["store_id"]), chunks[name])
        for name in attrs["variables"]
    }
    own = {name: value for name, value in attrs.items() if name not in _BOOKKEEPING}
    scores = xr.Dataset(variables, attrs=own)
    scores = scores.set_coords([name for name in variables if name not in attrs["fields"]])
    return embeddings.with_scores(scores) if "probe_embedding" in scores else scores


def _open_variable(source: StoredArray, chunks_found: int) -> tuple[Any, Any]:
    """Its dimensions and its values."""
    array = source.open()
    # Zarr would read a lost chunk as a block of valid scores.
    if (missing := array.nchunks - chunks_found) > 0:
        raise DperfError(
            f"{source.location} lacks {missing:,} of the chunks of {source.name}. "
            "Copy or import it again."
        )
    dims = array.metadata.dimension_names or ()  # type: ignore[union-attr]
    source = source.described(array)
    if array.ndim < 2 and dims != ("pair",):
        values = source[(slice(None),)]
        return dims, values.astype(object) if values.dtype.kind == "T" else values
    meta = np.empty((0,) * array.ndim, array.dtype)
    key = f"read-{source.name}-{uuid4().hex}"
    return dims, da.from_array(source, array.chunks, key, fancy=False, meta=meta)


def _write(scores: xr.Dataset, location: str) -> dict[str, Any]:
    """Write a group, mark it complete last, and return its attributes."""
    scores = scores.drop_vars([name for name, field in scores.coords.items() if not field.ndim])
    names, store_id = [str(name) for name in scores.variables], uuid4().hex
    if odd := [n for n in names if set(n) & set("/\\") or n.startswith("__") or not n.strip(".")]:
        raise DperfError(f"A store cannot hold a column called {odd[0]!r}. Rename it.")
    attrs = plain(scores.attrs) | {
        "dperf_format": FORMAT_VERSION,
        "complete": False,
        "store_id": store_id,
        "variables": names,
        "fields": [str(name) for name in scores.data_vars],
        # For xarray, which splits this at spaces.
        "coordinates": " ".join(str(name) for name in scores.coords if " " not in str(name)),
    }
    group, writes = zarr.create_group(location, zarr_format=3, attributes=attrs), []
    for name, variable in zip(names, scores.variables.values(), strict=True):
        values, text = variable.data, variable.dtype.kind in "OSUT"
        chunks = row_chunks(variable.shape)
        group.create_array(
            name,
            shape=variable.shape,
            dtype=str if text else variable.dtype,
            chunks=chunks,
            # Scores hardly compress, and raw chunks are read three times as fast.
            compressors=None if variable.dtype.kind == "f" else "auto",
            dimension_names=[str(dim) for dim in variable.dims],
            attributes={"store_id": store_id},
        )
        values = ids.as_text(np.asarray(values)) if text else values
        write = StoredArray(location, name, store_id).write
        # One task owns each chunk.
        blocks = row_blocks(values, most=chunks[0])
        writes += [task(write, block, rows=rows) for rows, (block,) in blocks]
    compute(writes, "Writing the store")
    group.attrs["complete"] = True
    return dict(group.attrs)


def _save_without_renaming(scores: xr.Dataset, url: str) -> None:
    """Object stores cannot rename. A replacement is a subgroup, to which one last write points."""
    system, root = file_system(url)
    old = list(listing(url))
    group = uuid4().hex if old else ""
    location = f"{url}/{group}".rstrip("/")
    try:
        attrs = _write(scores, location)
    except BaseException:
        with suppress(Exception):
            system.rm(f"{root}/{group}".rstrip("/"), recursive=True)
        raise
    if old:
        pointer = attrs | {"group": group}
        zarr.open_group(url, mode="r+", use_consolidated=False).attrs.put(pointer)
        if stale := [f"{root}/{name}" for name in old if name != "zarr.json"]:
            system.rm(stale)
