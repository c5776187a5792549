"""Files of named arrays: NumPy's .npz, MATLAB, HDF5 and safetensors. Nothing is unpickled.

Each is read whole. An array in a group or a struct is named GROUP/NAME, and FILE#GROUP reads one
group. Text comes as arrays of str, and MATLAB's arrays have the shape that MATLAB shows.
"""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from dperf._files import split_sheet
from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import containers as messages
from dperf.messages.tables import listed
from dperf.tables.containers import container_of

MAX_BYTES = 2**33  # unpacked

Arrays: TypeAlias = dict[str, AnyArray]
_Hdf5Node: TypeAlias = Any  # h5py has no type annotations

# Stands for what is neither numbers nor text, such as a MATLAB table or a sparse matrix.
_UNREADABLE = np.empty((), object)
# What the libraries raise for a damaged file, besides errors of their own.
_READ_ERRORS = (ValueError, TypeError, LookupError, EOFError, OSError, RuntimeError, zlib.error)
_SAFETENSORS_TYPES = {
    "BOOL": "?",
    "BF16": "<u2",
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"<i{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)},
}


def read_arrays(path: Path) -> Arrays:
    """Every array of an archive, by its name. Ask `is_readable` before using one."""
    file, group = split_sheet(path)
    container = container_of(file)
    readers: dict[str, Callable[[Path], Arrays]] = {
        "npz": _read_npz,
        "matlab": _read_matlab,
        "hdf5": _read_hdf5,
        "safetensors": _read_safetensors,
    }
    try:
        arrays = {name: _decoded(array) for name, array in readers[container](file).items()}
    except DperfError:
        raise
    except (*_READ_ERRORS, zipfile.BadZipFile) as error:
        raise _unreadable_error(file, error) from error
    if not arrays:
        raise DperfError(messages.NO_ARRAYS(path=file))
    if not group:
        return arrays
    prefix = f"{group}/"
    inside = {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
    if not inside:
        raise DperfError(messages.NO_SUCH_GROUP(path=file, group=group, names=listed(arrays)))
    return inside


def is_readable(array: AnyArray) -> bool:
    """Whether an array holds real numbers or text."""
    return array.dtype.kind in "biufU"


def flattened(array: AnyArray) -> AnyArray:
    """A single row or column in one dimension, as MATLAB has no such arrays."""
    return array.ravel() if array.ndim == 2 and 1 in array.shape else array


def _unreadable_error(path: Path, error: Exception) -> DperfError:
    container = container_of(path)
    # NumPy raises a plain ValueError for pickled objects too, so only its words tell them apart.
    if container == "npz" and "object" in str(error).lower():
        return DperfError(messages.PICKLED_OBJECTS(path=path))
    name = messages.NAMES[container]
    return DperfError(messages.UNREADABLE_ARCHIVE(path=path, container=name, reason=str(error)))


def _require_room(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise DperfError(
            messages.ARCHIVE_TOO_LARGE(path=path, gibibytes=size / 2**30, limit=MAX_BYTES // 2**30)
        )


def _decoded(array: AnyArray) -> AnyArray:
    return np.char.decode(array, "utf-8", "backslashreplace") if array.dtype.kind == "S" else array


def _fields(name: str, array: AnyArray) -> Arrays:
    """The array, or each field of an array of records."""
    if array.dtype.names is None:
        return {name: array}
    return {f"{name}/{field}": array[field] for field in array.dtype.names}


def _read_npz(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as packed:
        _require_room(path, sum(member.file_size for member in packed.infolist()))
    arrays: Arrays = {}
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        for name, array in archive.items():
            arrays |= _fields(name, array if isinstance(array, np.ndarray) else _UNREADABLE)
    return arrays


def _read_safetensors(path: Path) -> Arrays:
    from safetensors import SafetensorError, deserialize

    _require_room(path, path.stat().st_size)
    try:
        tensors = deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
    except SafetensorError as error:
        raise _unreadable_error(path, error) from error
    arrays = {}
    for name, tensor in sorted(tensors, key=lambda named: named[0]):
        if tensor["dtype"] not in _SAFETENSORS_TYPES:
            arrays[name] = _UNREADABLE
            continue
        values = np.frombuffer(tensor["data"], _SAFETENSORS_TYPES[tensor["dtype"]])
        if tensor["dtype"] == "BF16":  # NumPy lacks this type, which is the top half of a float32.
            values = (values.astype(np.uint32) << 16).view(np.float32)
        arrays[name] = values.reshape(tensor["shape"])
    return arrays


# MATLAB up to version 7


def _read_matlab(path: Path) -> Arrays:
    import h5py
    from scipy.io.matlab import MatReadError, loadmat

    if h5py.is_hdf5(path):  # version 7.3
        return _read_hdf5(path)
    _require_room(path, path.stat().st_size)
    try:
        variables = loadmat(path)
    except MatReadError as error:
        raise _unreadable_error(path, error) from error
    arrays: Arrays = {}
    for name, value in variables.items():
        if not name.startswith("__"):
            arrays.update(_matlab_arrays(name, value))
    return arrays


def _matlab_arrays(name: str, value: object) -> Iterator[tuple[str, AnyArray]]:
    """The arrays in a variable, which may be a struct or a cell array."""
    from scipy.io.matlab import MatlabOpaque

    if isinstance(value, MatlabOpaque) and name == "None":  # as SciPy names a string or a table
        yield value[0][0].decode(), _UNREADABLE
    elif type(value) is not np.ndarray:
        yield name, _UNREADABLE
    elif value.dtype.names:
        for field in value.dtype.names:
            cells = value[field]
            yield from _matlab_arrays(f"{name}/{field}", cells.item() if cells.size == 1 else cells)
    elif value.dtype == object:
        yield name, _from_cells(list(value.flat), value.shape)
    elif value.dtype.kind == "U":  # The rows of a char matrix are padded with spaces.
        yield name, np.char.rstrip(value)
    else:
        yield name, value


def _from_cells(cells: list[Any], shape: tuple[int, ...]) -> AnyArray:
    """A cell array of words, of numbers or of equally long vectors, as one plain array."""
    if not cells or not all(type(cell) is np.ndarray and is_readable(cell) for cell in cells):
        return _UNREADABLE
    if all(cell.size <= 1 for cell in cells):
        blank = "" if any(cell.dtype.kind == "U" for cell in cells) else np.nan
        return np.array([cell.item() if cell.size else blank for cell in cells]).reshape(shape)
    if len({cell.size for cell in cells}) == 1 and len(cells) in shape:
        return cells[0] if len(cells) == 1 else np.stack([cell.ravel() for cell in cells])
    return _UNREADABLE


# HDF5, and MATLAB 7.3, which is HDF5 with the axes reversed


def _read_hdf5(path: Path) -> Arrays:
    import h5py

    is_matlab = container_of(path) == "matlab"
    datasets: dict[str, _Hdf5Node] = {}

    def collect(name: str, node: _Hdf5Node) -> None:
        if "pandas_type" in node.attrs:
            raise DperfError(messages.PANDAS_HDF5(path=path))
        # MATLAB keeps the contents of cells under "#refs#".
        if isinstance(node, h5py.Dataset) and not name.startswith("#") and node.shape is not None:
            datasets[name] = node

    arrays = {}
    with h5py.File(path, "r") as file:
        file.visititems(collect)  # It follows no link to another file.
        sizes = (math.prod(each.shape) * each.dtype.itemsize for each in datasets.values())
        _require_room(path, sum(sizes))
        for name, dataset in datasets.items():
            if is_matlab or "MATLAB_class" in dataset.attrs:
                arrays[name] = _matlab_dataset(dataset)
            else:
                for field, values in _fields(name, np.asarray(dataset[()])).items():
                    arrays[field] = _plain_values(values)
    return arrays


def _plain_values(values: AnyArray) -> AnyArray:
    """h5py gives text and vectors of varying length as objects."""
    if values.dtype != object:
        return values
    if all(isinstance(each, bytes) for each in values.flat):
        return values.astype(bytes)
    return _from_cells(list(values.flat), values.shape)


def _matlab_dataset(dataset: _Hdf5Node, *, in_cell: bool = False) -> AnyArray:
    import h5py

    if not isinstance(dataset, h5py.Dataset) or "MATLAB_object_decode" in dataset.attrs:
        return _UNREADABLE
    is_text = dataset.attrs.get("MATLAB_class") in (b"char", "char")
    if dataset.attrs.get("MATLAB_empty"):  # Its values are then its shape.
        return np.empty(0, str if is_text else float)
    values = np.asarray(dataset[()]).T
    if h5py.check_ref_dtype(dataset.dtype):
        if in_cell:
            return _UNREADABLE
        cells = [_matlab_dataset(dataset.file[link], in_cell=True) for link in values.flat]
        return _from_cells(cells, values.shape)
    if is_text:
        rows = np.atleast_2d(values).astype("<u2")
        return np.array([row.tobytes().decode("utf-16-le").rstrip(" \0") for row in rows])
    return _plain_values(values)
