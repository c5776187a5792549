"""OpenBR's BEE format: a binary matrix of scores, and a mask that says which pairs are mated.

Both files have four lines of header and then raw values, row after row. Line 1 is S2 for
similarities or D2 for distances. Line 4 is MF for floats or MB for bytes, then the numbers of rows
and columns, and then 0x12345678 in the file's byte order.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Message
from dperf.messages import readers as messages
from dperf.readers import subjects
from dperf.readers.npy import in_memory_or_lazy
from dperf.readers.request import LoadRequest
from dperf.readers.spool import FileArray
from dperf.scores.chunks import row_chunks
from dperf.scores.model import from_matrix

# The values of a mask.
_GENUINE = 0xFF
_IMPOSTOR = 0x7F
_IGNORED = 0x00

_HEADER = re.compile(
    rb"(?P<polarity>[SD])2\r?\n.*\n.*\n"
    rb"M(?P<type>[FB]) (?P<rows>[1-9]\d*) (?P<columns>[1-9]\d*) "
    rb"(?:(?P<little_endian>\x78\x56\x34\x12)|\x12\x34\x56\x78)\n"
)
_MAX_HEADER_BYTES = 2**14


class _BeeFile(NamedTuple):
    values: FileArray
    holds_distances: bool


def is_bee(path: Path) -> bool:
    return _read_header(path) is not None


def read(request: LoadRequest) -> xr.Dataset:
    """Read the format "bee". The subjects are the groups of samples that genuine pairs connect."""
    if request.key is None:
        raise DperfError(messages.NO_BEE_MASK())
    scores, holds_distances = _open(request.only_path(), "matrix")
    mask = _open(request.key, "mask").values
    if mask.shape != scores.shape:
        raise DperfError(
            messages.BEE_MASK_SHAPE(path=request.key, found=mask.shape, expected=scores.shape)
        )
    mated_pairs = _mated_pairs(mask)
    rows, columns = mask.shape
    if rows == columns and request.same_samples is None:
        diagonal = mask[np.diag_indices(rows)]
        if (diagonal == _IGNORED).all():
            raise DperfError(messages.BEE_IGNORED_DIAGONAL(path=request.key))
    probe_subjects, reference_subjects = subjects.from_mated_pairs(
        mated_pairs[:, 0],
        mated_pairs[:, 1],
        probe_count=rows,
        reference_count=columns,
        same_samples=rows == columns and bool(request.same_samples),
    )

    ignores_some = False
    for first_row, block in _row_blocks(mask):
        ignores_some |= not block.all()
        is_one_person = (
            probe_subjects[first_row : first_row + len(block), None] == reference_subjects
        )
        _refuse((block == _IMPOSTOR) & is_one_person, messages.BEE_CONTRADICTION, mask, first_row)
    compared = in_memory_or_lazy(mask, request) != _IGNORED if ignores_some else None

    if holds_distances and request.polarity is None:
        request = replace(request, polarity="distance")
    values = in_memory_or_lazy(scores, request)
    return from_matrix(
        values, probe_subjects, reference_subjects, compared=compared, **request.declared
    )


def _read_header(path: Path) -> re.Match[bytes] | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return _HEADER.match(file.read(_MAX_HEADER_BYTES))


def _open(path: Path, kind: Literal["matrix", "mask"]) -> _BeeFile:
    type_letter = "F" if kind == "matrix" else "B"
    header = _read_header(path)
    if header is None or header["type"].decode() != type_letter:
        raise DperfError(messages.NOT_BEE(path=path, kind=kind, letter=type_letter))
    byte_order = "<" if header["little_endian"] else ">"
    dtype = np.dtype(f"{byte_order}f4" if kind == "matrix" else "u1")
    rows = int(header["rows"])
    columns = int(header["columns"])
    found_bytes = path.stat().st_size - header.end()
    expected_bytes = rows * columns * dtype.itemsize
    if found_bytes != expected_bytes:
        raise DperfError(messages.BEE_SIZE(path=path, found=found_bytes, expected=expected_bytes))
    values = FileArray(path.resolve(), dtype, (rows, columns), offset=header.end())
    return _BeeFile(values, holds_distances=header["polarity"] == b"D")


def _row_blocks(mask: FileArray) -> Iterator[tuple[int, AnyArray]]:
    """Each block of rows with the index of its first, so that a mask need not fit in memory."""
    height = row_chunks(mask.shape)[0]
    for first_row in range(0, mask.shape[0], height):
        yield first_row, mask[first_row : first_row + height]


def _mated_pairs(mask: FileArray) -> IntArray:
    """The row and the column of each genuine pair, as (pairs, 2)."""
    parts = []
    for first_row, block in _row_blocks(mask):
        is_unknown = (block != _GENUINE) & (block != _IMPOSTOR) & (block != _IGNORED)
        _refuse(is_unknown, messages.BEE_UNKNOWN_VALUE, mask, first_row)
        parts.append(np.argwhere(block == _GENUINE) + np.array([first_row, 0]))
    return np.concatenate(parts)


def _refuse(is_wrong: BoolArray, message: Message, mask: FileArray, first_row: int) -> None:
    """Raise `message` for the first wrong value in a block of the mask, if there is one."""
    if is_wrong.any():
        row, column = divmod(int(is_wrong.argmax()), mask.shape[1])
        raise DperfError(message(path=mask.path, row=first_row + row + 1, column=column + 1))
