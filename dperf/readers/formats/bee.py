"""OpenBR's BEE format: a binary matrix of scores, and a mask that says which pairs are mated."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dperf.errors import DperfError
from dperf.readers import metadata as subjects
from dperf.readers.formats.npy import whole_or_lazy
from dperf.readers.request import LoadRequest
from dperf.readers.spool import FileArray
from dperf.scores.chunks import row_chunks
from dperf.scores.model import from_matrix

GENUINE, IMPOSTOR, IGNORED = 0xFF, 0x7F, 0x00
_HEADER = re.compile(rb"([SD])2\r?\n.*\n.*\nM([FB]) ([1-9]\d*) ([1-9]\d*) (xV4\x12|\x124Vx)\n")


def is_bee(path: Path) -> bool:
    return _header(path) is not None


def read(request: LoadRequest) -> xr.Dataset:
    if request.key is None:
        raise DperfError("A BEE matrix needs its mask. Name it with --key (key in Python).")
    scores, distance = _open(request.only_path, "F")
    mask, _ = _open(request.key, "B")
    if mask.shape != scores.shape:
        raise DperfError(f"{request.key} has the shape {mask.shape}, not {scores.shape}.")
    height = row_chunks(mask.shape)[0]
    starts = range(0, mask.shape[0], height)
    mates = np.concatenate([_mates(mask, start, height) for start in starts])
    square = mask.shape[0] == mask.shape[1]
    diagonal = (np.arange(mask.shape[0]),) * 2
    if square and request.same_samples is None and not mask[diagonal].any():
        raise DperfError(
            f"{request.key} ignores the diagonal, as when one set of samples is compared with "
            "itself. Pass --same-samples or --no-same-samples."
        )
    one_set = square and bool(request.same_samples)
    probes, references = subjects.by_mates(mates[:, 0], mates[:, 1], mask.shape, one_set=one_set)
    ignores = False
    for start in starts:
        marks = mask[start : start + height]
        ignores |= not marks.all()
        wrong = (marks == IMPOSTOR) & (probes[start : start + height, None] == references)
        _refuse(mask, wrong, start, "is an impostor pair, but genuine pairs make it one person's")
    if distance and request.polarity is None:
        request = replace(request, polarity="distance")
    compared = whole_or_lazy(mask, request) != IGNORED if ignores else None
    values = whole_or_lazy(scores, request)
    return from_matrix(values, probes, references, compared=compared, **request.declared)


def _header(path: Path) -> re.Match[bytes] | None:
    with path.open("rb") as file:
        return _HEADER.match(file.read(2**14))


def _open(path: Path, kind: str) -> tuple[FileArray, bool]:
    """The matrix of floats ("F") or bytes ("B") in a file, and whether it holds distances."""
    header = _header(path)
    if header is None or header[2].decode() != kind:
        raise DperfError(
            f"{path} is not a BEE {'matrix' if kind == 'F' else 'mask'}: line 4 must start with "
            f"M{kind}. The scores come first, and --key names the mask."
        )
    order = "<" if header[5].startswith(b"x") else ">"
    dtype, shape = np.dtype(f"{order}f4" if kind == "F" else "u1"), (int(header[3]), int(header[4]))
    found, expected = path.stat().st_size - header.end(), shape[0] * shape[1] * dtype.itemsize
    if found != expected:
        raise DperfError(
            f"{path} has {found:,} bytes of values, and line 4 promises {expected:,}. It is "
            "damaged or cut short: copy it again."
        )
    return FileArray(path.resolve(), dtype, shape, header.end()), header[1] == b"D"


def _mates(mask: FileArray, start: int, height: int) -> Any:
    marks = mask[start : start + height]
    unknown = (marks != GENUINE) & (marks != IMPOSTOR) & (marks != IGNORED)
    _refuse(mask, unknown, start, "is not ff (genuine), 7f (impostor) or 00 (ignored)")
    return np.argwhere(marks == GENUINE) + np.array([start, 0])


def _refuse(mask: FileArray, wrong: Any, start: int, what: str) -> None:
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), mask.shape[1])
        raise DperfError(f"{mask.path}: row {start + row + 1:,}, column {column + 1:,} {what}.")
