"""A store's place, which is a folder or an fsspec URL such as s3://bucket/x.zarr, and its files."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fsspec
import zarr

from dperf.errors import DperfError
from dperf.messages import scores as messages

Place = str | os.PathLike[str]
_CHUNK_KEY = re.compile(r"c([/.]\d+)*")
_FOLDER_VIEWERS_FILES = (".DS_Store", "Thumbs.db")
_CONCURRENT_DELETES = 16


def locate(place: Place) -> str:
    """An absolute path or a URL, which means the same in every worker."""
    text = os.fspath(place).removeprefix("file://")
    return text.rstrip("/") if is_url(text) else str(Path(text).expanduser().resolve())


def is_url(location: str) -> bool:
    """Whether a location is anything but a local path."""
    return "://" in location


def file_system(location: str) -> tuple[Any, str]:
    """fsspec's file system, and the path within it."""
    if "::" in location and not is_url(location):  # fsspec would read a chain of file systems
        raise DperfError(messages.DOUBLE_COLON(path=location))
    try:
        # Listings are not cached: workers write behind this process's back.
        found: tuple[Any, str] = fsspec.core.url_to_fs(location, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise DperfError(
            messages.CANNOT_USE_LOCATION(location=location, reason=str(error))
        ) from error
    return found


@contextmanager
def reaching(location: str) -> Iterator[None]:
    """Name the location in whatever error its storage library raises."""
    try:
        yield
    except DperfError:
        raise
    except Exception as error:
        if not is_url(location) and not isinstance(error, OSError):
            raise
        raise DperfError(
            messages.CANNOT_USE_LOCATION(location=location, reason=str(error))
        ) from error


def root_attributes(location: str) -> dict[str, Any]:
    """The attributes of the Zarr group at `location`, which are empty if there is no group."""
    with reaching(location):
        system, path = file_system(location)
        if not system.isfile(f"{path}/zarr.json"):
            return {}
        try:
            return dict(zarr.open_group(location, mode="r", use_consolidated=False).attrs)
        except (ValueError, TypeError, KeyError, AttributeError):  # zarr.json is damaged
            return {}


def listing(location: str) -> dict[str, dict[str, Any]]:
    """Every file below `location`, by its relative path, with its size and time."""
    with reaching(location):
        system, path = file_system(location)
        files = system.find(path, detail=True)
    return {name.removeprefix(f"{path}/"): facts for name, facts in sorted(files.items())}


def chunk_counts(files: Collection[str]) -> dict[str, int]:
    """For each array of a Zarr group with these files, how many chunk files it has."""
    split = [name.partition("/") for name in files]
    counts = {array: 0 for array, _, key in split if key == "zarr.json"}
    for array, _, key in split:
        if array in counts and _CHUNK_KEY.fullmatch(key):
            counts[array] += 1
    return counts


def refuse_other_files(location: str, files: Collection[str], subgroups: Iterable[str]) -> None:
    """Refuse to replace a Zarr store in which somebody has put files of their own."""
    prefixes = ["", *(f"{group}/" for group in subgroups)]

    def belongs_to_group(name: str, prefix: str) -> bool:
        if not name.startswith(prefix):
            return False
        array, _, key = name.removeprefix(prefix).partition("/")
        if not key:
            return array == "zarr.json"
        is_array_file = key == "zarr.json" or _CHUNK_KEY.fullmatch(key) is not None
        # A subgroup may hold chunks that tasks wrote after a failed replacement was cleared away.
        return is_array_file and (prefix != "" or f"{array}/zarr.json" in files)

    for name in files:
        is_own = any(belongs_to_group(name, prefix) for prefix in prefixes)
        if not is_own and Path(name).name not in _FOLDER_VIEWERS_FILES:
            raise DperfError(messages.STORE_HOLDS_OTHER_FILES(location=location, name=name))


def delete_files(location: str, names: Iterable[str]) -> None:
    """Delete exactly these files. fsspec's `rm` would take `[`, `*` and `?` for a pattern."""
    system, root = file_system(location)
    with ThreadPoolExecutor(_CONCURRENT_DELETES) as pool:
        list(pool.map(system.rm_file, [f"{root}/{name}" for name in names]))
