"""NumPy's .npy files, which several formats use. Nothing in them is unpickled."""

from pathlib import Path

import numpy as np

from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.messages.containers import PICKLED_OBJECTS
from dperf.readers.request import LoadRequest
from dperf.readers.spool import FileArray, NumpyOrDask
from dperf.tables.containers import container_of

MAX_BYTES_IN_MEMORY = 2**28


def is_npy(path: Path) -> bool:
    return container_of(path) == "npy"


def open_npy(path: Path) -> FileArray:
    """The file's array, of which only the header has been read."""
    try:
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, SyntaxError, OverflowError) as error:
        raise unreadable_error(path, error) from error
    return FileArray(
        path.resolve(),
        mapped.dtype,
        mapped.shape,
        offset=mapped.offset,
        order="F" if np.isfortran(mapped) else "C",
    )


def read_npy(path: Path, request: LoadRequest) -> NumpyOrDask:
    return in_memory_or_lazy(open_npy(path), request)


def in_memory_or_lazy(array: FileArray, request: LoadRequest) -> NumpyOrDask:
    """Numbers stay in their file if there are many, or if `scratch` asks to spare memory."""
    size = np.prod(array.shape) * array.dtype.itemsize
    max_size = 0 if request.scratch else MAX_BYTES_IN_MEMORY
    holds_numbers = array.ndim > 0 and array.dtype.kind in "biuf"
    if holds_numbers and size > max_size:
        return array.lazy()
    return array[...]


def unreadable_error(path: Path, error: Exception) -> DperfError:
    """The error for a .npy file that NumPy refused."""
    # NumPy raises a plain ValueError for pickled objects too, so only its words tell them apart.
    if "object" in str(error).lower():
        return DperfError(PICKLED_OBJECTS(path=path))
    return DperfError(messages.DAMAGED_NUMPY_FILE(path=path, reason=str(error)))
