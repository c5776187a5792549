"""NIST's Biometric Scores Set 1 as it is shipped: two XML lists, and a text file for each probe."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow.compute as pc
import xarray as xr

from dperf._files import existing_file
from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.readers.request import LoadRequest
from dperf.readers.spool import Spool
from dperf.scores.model import from_matrix
from dperf.tables import text
from dperf.tables.names import find, listed

FAILURE = -1.0


def read(request: LoadRequest) -> xr.Dataset:
    folder = _matcher_folder(request.only_path.resolve(), request.score_column)
    sets = folder.parents[3] / "sets" / "dos"
    if (sets / folder.parent.name).is_dir():  # each finger has its own lists
        sets /= folder.parent.name
    files, probes = _signatures(sets / "users.xml")
    _, references = _signatures(sets / "enrollees.xml")
    rows = Spool(request.scratch)
    for name in files:
        if ".." in Path(name).parts or Path(name).is_absolute():
            raise DperfError(f"{sets / 'users.xml'} names {name}, which is outside {folder}.")
        rows.add(_scores(existing_file(folder / name), len(references))[None])
    if request.failed_value is None:
        request = replace(request, failed_value=FAILURE)
    return from_matrix(rows.finish(), probes, references, **request.declared)


def _matcher_folder(path: Path, chosen: str | None) -> Path:
    """SUBSET/sims/dos/MODALITY/MATCHER, from that folder or from SUBSET."""
    if path.parts[-4:-2] == ("sims", "dos") and chosen is None:
        return path
    root = path / "sims" / "dos"
    matchers = sorted(each.relative_to(root).as_posix() for each in root.glob("*/*/"))
    if not matchers:
        raise DperfError(
            f"{path} is a folder, but not a store or a subset of BSSR1. Name the score files."
        )
    only = matchers[0] if len(matchers) == 1 else None
    if (name := only if chosen is None else find(chosen, matchers)) is None:
        raise DperfError(f"Choose a matcher of {path} with --score-column: {listed(matchers)}.")
    return root / name


def _signatures(path: Path) -> tuple[list[str], list[str]]:
    """The file names and the subjects in a list."""
    try:
        elements = ElementTree.parse(existing_file(path)).findall(".//{*}signature")
    except ElementTree.ParseError as error:
        raise DperfError(f"{path} is damaged or cut short: {error}.") from error
    names, people = ([each.get(key, "") for each in elements] for key in ("name", "subject_id"))
    if not elements or not all(names + people):
        raise DperfError(f"{path} must list signature elements with a name and a subject_id.")
    return names, people


def _scores(path: Path, count: int) -> FloatArray:
    """A header line, the count, a score a line and a footer line."""
    whole = text.Block(path, 1, 0, b"".join(block.data for block in text.blocks(path)))
    header, _, rest = whole.data.partition(b"\n")
    lines, rows = text.split(whole._replace(first_line=2, data=rest), "\x1f")
    cells = pc.utf8_trim_whitespace(rows.flatten())
    if len(cells) != count + 2 or cells[0].as_py() != str(count):
        raise text.problem(
            path,
            lines[-1] if len(lines) else 1,
            f"expected a header, the count {count}, that many scores and a footer, not "
            f"{len(cells) + bool(header):,} lines. The file may be cut short.",
        )
    scores = text.to_numbers(
        cells[1:-1], decimal_comma=False, where=lambda at: f"{path}, line {lines[at + 1]:,}"
    )
    return np.asarray(scores)
