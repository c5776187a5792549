"""What kind of file a path names, by its first bytes. The suffix only decides for a damaged one."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

from dperf._files import split_sheet
from dperf.errors import DperfError
from dperf.messages import containers as messages

Container: TypeAlias = Literal[
    "text", "parquet", "workbook", "npy", "npz", "matlab", "hdf5", "safetensors", "pickle"
]
# The containers of several arrays, each with a name.
ARCHIVES = ("npz", "matlab", "hdf5", "safetensors")

_HEAD_BYTES = 1024
_ZIP_SIGNATURE = b"PK\x03\x04"
_PARQUET_SIGNATURE = b"PAR1"
_TEXT_SUFFIXES = (".csv", ".txt", ".tsv")
_SIGNATURES: dict[bytes, Container] = {
    b"\x93NUMPY": "npy",
    b"\x89HDF\r\n\x1a\n": "hdf5",
    b"MATLAB 5.0 MAT-file": "matlab",
    b"MATLAB 7.3 MAT-file": "matlab",
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": "workbook",  # Excel's older format
    **{bytes([0x80, protocol]): "pickle" for protocol in range(2, 6)},
}
_SUFFIXES: dict[str, Container] = {
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".h5", ".hdf5", ".hdf"], "hdf5"),
    ".npy": "npy",
    ".npz": "npz",
    ".mat": "matlab",
    ".safetensors": "safetensors",
}


def container_of(path: Path) -> Container:
    """The container of an existing file. A folder can only be one of Parquet files."""
    if path.is_dir():
        return "parquet"
    file = split_sheet(path).file
    suffix = file.suffix.lower()
    with file.open("rb") as opened:
        head = opened.read(_HEAD_BYTES)
    for signature, container in _SIGNATURES.items():
        if head.startswith(signature):
            return container
    if head.startswith(_ZIP_SIGNATURE):
        return _zip_container(file)
    if head.startswith(_PARQUET_SIGNATURE) and suffix not in _TEXT_SUFFIXES:
        return "parquet"
    # It starts with the length of its JSON header, in eight bytes.
    if head[4:9] == b"\0\0\0\0{":
        return "safetensors"
    # Text under another name is still text, such as MATLAB's `save -ascii`.
    is_binary = b"\0" in head or suffix == ".npz"
    return _SUFFIXES.get(suffix, "text") if is_binary else "text"


def _zip_container(path: Path) -> Container:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if any(name.endswith(".npy") for name in names):
            return "npz"
        if any(name.endswith(".pkl") for name in names):  # as PyTorch saves
            return "pickle"
    return "npz" if path.suffix.lower() == ".npz" else "workbook"


def not_a_table_error(path: Path, container: Container) -> DperfError:
    """The error for a file of arrays, or a pickle, where a table is needed."""
    if container == "pickle":
        return DperfError(messages.PICKLE(path=path))
    return DperfError(messages.NOT_A_TABLE(path=path, container=messages.NAMES[container]))
