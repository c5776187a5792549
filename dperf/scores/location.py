"""Where a store is: a folder, or an fsspec URL such as s3://bucket/scores.zarr."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fsspec
import zarr

from dperf.errors import DperfError
from dperf.messages import scores as messages

Place = str | os.PathLike[str]


def locate(place: Place) -> str:
    """An absolute path or a URL, which means the same in every worker."""
    text = os.fspath(place).removeprefix("file://")
    return text.rstrip("/") if is_url(text) else str(Path(text).expanduser().resolve())


def is_url(location: str) -> bool:
    """Whether a location is anything but a local path."""
    return "://" in location


def file_system(location: str) -> tuple[Any, str]:
    """fsspec's file system, and the path within it."""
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
        except ValueError:
            return {}


def listing(location: str) -> dict[str, dict[str, Any]]:
    """Every file below `location`, by its relative path, with its size and time."""
    with reaching(location):
        system, path = file_system(location)
        files = system.find(path, detail=True)
    return {name.removeprefix(f"{path}/"): facts for name, facts in sorted(files.items())}
