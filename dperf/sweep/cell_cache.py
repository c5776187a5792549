"""Finished cells on disk: one file each, named after all that decides its result."""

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
from dperf.sweep.config import Cell
from dperf.sweep.sources import digest
from dperf.version import __version__

Parts = dict[str, xr.Dataset]


@cache
def versions() -> dict[str, str]:
    """What computes the results. The hash of the source tells commits of one release apart."""
    source = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*")):
        if file.suffix in (".py", ".json"):  # the fitted constants decide results too
            source.update(file.read_bytes())
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba")}
    return {"dperf": __version__, "dperf_source": source.hexdigest()[:16], **libraries}


def cell_file(out: Path, cell: Cell, fingerprint: str) -> Path:
    return out / "cells" / f"{digest([cell.kind, cell.options, fingerprint, versions()])[:32]}.npz"


def keep(parts: Parts, file: Path) -> None:
    """The file appears whole or not at all."""
    arrays: dict[str, Any] = {}
    outline = {path: part.to_dict(data=False) for path, part in parts.items()}
    for path, part in parts.items():
        for name, variable in part.variables.items():
            text = variable.dtype.kind in "OT"
            arrays[f"{path}:{name}"] = (
                np.array(variable.values.tolist()) if text else variable.values
            )
    with staged(file) as unfinished, unfinished.open("wb") as opened:
        np.savez(opened, outline=json.dumps(outline), **arrays)


def recall(file: Path) -> Parts | None:
    """The kept result, or None if there is none that can be read."""
    try:
        with file.open("rb") as opened, np.load(opened) as arrays:
            outline = json.loads(arrays["outline"].item())
            for path, part in outline.items():
                for name, variable in (part["coords"] | part["data_vars"]).items():
                    variable["data"] = arrays[f"{path}:{name}"]
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        return None
    return {path: xr.Dataset.from_dict(part) for path, part in outline.items()}
