"""Finished cells on disk, so that a sweep can be resumed or extended.

Each cell is one .npz file, named by a hash of everything that decides its result. A change of its
options, its data or the code gives another name, so a file is never out of date.
"""

import hashlib
import json
import zipfile
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dperf._files import staged
from dperf._typing import AnyArray
from dperf.sweep.analyses import ResultParts
from dperf.sweep.config import Cell
from dperf.sweep.sources import json_digest
from dperf.version import __version__

CACHE_FOLDER = "cells"  # within the sweep's output folder


@cache
def versions() -> dict[str, str]:
    """What computes the results. The hash of the source tells commits of one release apart."""
    package = Path(__file__).parents[1]
    source_hash = hashlib.sha256()
    for file in sorted(package.rglob("*")):
        if file.suffix in (".py", ".json"):  # the trained weights decide results too
            source_hash.update(file.read_bytes())
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba")}
    return {"dperf": __version__, "dperf_source": source_hash.hexdigest()[:16], **libraries}


def cell_file(out: Path, cell: Cell, source_fingerprint: str) -> Path:
    """Where the cell's result is kept. Cells that would compute the same thing share a file."""
    digest = json_digest([cell.kind, cell.options, source_fingerprint, versions()])
    return out / CACHE_FOLDER / f"{digest[:32]}.npz"


def write_cell(parts: ResultParts, file: Path) -> None:
    """Keep a result: its arrays, and all else as JSON. The file appears whole or not at all."""
    outlines = {path: part.to_dict(data=False) for path, part in parts.items()}
    arrays: dict[str, Any] = {
        f"{path}:{name}": fixed_width_text(variable.values)
        for path, part in parts.items()
        for name, variable in part.variables.items()
    }
    with staged(file) as unfinished, unfinished.open("wb") as opened:
        np.savez(opened, outline=json.dumps(outlines), **arrays)


def read_cell(file: Path) -> ResultParts | None:
    """The result that `write_cell` kept, or None if the file is missing or damaged."""
    try:
        with file.open("rb") as opened, np.load(opened) as arrays:
            outlines = json.loads(arrays["outline"].item())
            for path, outline in outlines.items():
                for name, variable in (outline["coords"] | outline["data_vars"]).items():
                    variable["data"] = arrays[f"{path}:{name}"]
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        return None
    return {path: xr.Dataset.from_dict(outline) for path, outline in outlines.items()}


def is_variable_width_text(values: AnyArray) -> bool:
    """Whether the array holds Python strings or NumPy's `StringDType`."""
    return values.dtype.kind in "OT"


def fixed_width_text(values: AnyArray) -> AnyArray:
    """The array, with any text in the fixed-width type that NumPy saves without pickling."""
    return np.array(values.tolist()) if is_variable_width_text(values) else values
