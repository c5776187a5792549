"""NumPy's .npy files. Nothing in them is unpickled."""

from pathlib import Path
from typing import Any

import numpy as np

from dperf.errors import DperfError
from dperf.readers.request import LoadRequest
from dperf.readers.spool import FileArray
from dperf.tables.table import starts_with

MAX_BYTES_AT_ONCE = 2**28


def is_npy(path: Path) -> bool:
    return starts_with(path, np.lib.format.MAGIC_PREFIX)


def read_npy(path: Path, request: LoadRequest | None = None) -> Any:
    """The array. One of numbers stays in its file if it is large, or if it is being imported."""
    return whole_or_lazy(open_npy(path), request)


def open_npy(path: Path) -> FileArray:
    try:
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, SyntaxError, OverflowError) as error:
        raise unreadable(path, error) from error
    order: Any = "F" if np.isfortran(mapped) else "C"
    return FileArray(path.resolve(), mapped.dtype, mapped.shape, mapped.offset, order)


def whole_or_lazy(array: FileArray, request: LoadRequest | None) -> Any:
    size = np.prod(array.shape) * array.dtype.itemsize
    large = request is not None and size > (0 if request.scratch else MAX_BYTES_AT_ONCE)
    return array.lazy() if large and array.ndim and array.dtype.kind in "biuf" else array[...]


def unreadable(path: Path, error: Exception) -> DperfError:
    if "object" in str(error).lower():
        return DperfError(
            f"{path} holds pickled Python objects, which could run code, so dperf does not read "
            "them. Save numbers as floats and ids with .astype(str)."
        )
    return DperfError(f"{path} is damaged or cut short ({error}). Save or copy it again.")
