"""NIST's Biometric Scores Set 1 (BSSR1), in the folders in which it is shipped.

SUBSET/sets/dos/[MODALITY/]users.xml        the probes: a file name and a subject for each
SUBSET/sets/dos/[MODALITY/]enrollees.xml    the references
SUBSET/sims/dos/MODALITY/MATCHER/...        a text file for each probe, with its row of scores
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pyarrow.compute as pc
import xarray as xr

from dperf._files import existing_file
from dperf._typing import FloatArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import readers as messages
from dperf.messages import tables as table_messages
from dperf.messages.tables import listed
from dperf.readers.request import LoadRequest
from dperf.readers.spool import Spool
from dperf.scores.model import from_matrix
from dperf.tables.cells import to_numbers
from dperf.tables.lines import TextBlock, read_blocks, split_rows
from dperf.tables.vocabulary import find_name

_FAILED_VALUE = -1.0
_NO_SEPARATOR = "\x1f"  # It is in no file, so each line is one cell.


class _Signatures(NamedTuple):
    """The samples that an XML file lists."""

    file_names: list[str]
    subjects: list[str]


def read(request: LoadRequest) -> xr.Dataset:
    """Read the format "bssr1"."""
    matcher_folder = _matcher_folder(request.only_path().resolve(), request.score_column)
    subset_folder = matcher_folder.parents[3]
    modality = matcher_folder.parent.name
    list_folder = subset_folder / "sets" / "dos"
    if (list_folder / modality).is_dir():  # Each finger has its own lists.
        list_folder /= modality
    probe_list = list_folder / "users.xml"
    probes = _read_signatures(probe_list)
    references = _read_signatures(list_folder / "enrollees.xml")

    rows = Spool(request.scratch)
    for name in probes.file_names:
        if ".." in Path(name).parts or Path(name).is_absolute():
            raise DperfError(
                messages.BSSR1_FILE_OUTSIDE(path=probe_list, name=name, folder=matcher_folder)
            )
        row = _read_scores(existing_file(matcher_folder / name), len(references.subjects))
        rows.add(row[None, :])
    if request.failed_value is None:
        request = replace(request, failed_value=_FAILED_VALUE)
    return from_matrix(rows.finish(), probes.subjects, references.subjects, **request.declared)


def _matcher_folder(path: Path, chosen: str | None) -> Path:
    """SUBSET/sims/dos/MODALITY/MATCHER, from that folder itself or from SUBSET."""
    if path.parts[-4:-2] == ("sims", "dos") and chosen is None:
        return path
    root = path / "sims" / "dos"
    matchers = sorted(folder.relative_to(root).as_posix() for folder in root.glob("*/*/"))
    if not matchers:
        raise DperfError(messages.UNKNOWN_FOLDER(path=path))
    if chosen is None and len(matchers) == 1:
        return root / matchers[0]
    matcher = None if chosen is None else find_name(chosen, matchers)
    if matcher is None:
        raise DperfError(messages.CHOOSE_BSSR1_MATCHER(path=path, matchers=listed(matchers)))
    return root / matcher


def _read_signatures(path: Path) -> _Signatures:
    try:
        elements = ElementTree.parse(existing_file(path)).findall(".//{*}signature")
    except ElementTree.ParseError as error:
        raise DperfError(messages.DAMAGED_XML(path=path, reason=str(error))) from error
    file_names = [element.get("name", "") for element in elements]
    subjects = [element.get("subject_id", "") for element in elements]
    if not elements or not all(file_names) or not all(subjects):
        raise DperfError(messages.NO_SIGNATURES(path=path))
    return _Signatures(file_names, subjects)


def _read_scores(path: Path, count: int) -> FloatArray:
    """One probe's file: a header line, the count, a score on each line, and a footer line."""
    text = b"".join(block.data for block in read_blocks(path))
    header, _, body = text.partition(b"\n")
    block = TextBlock(path, first_line=2, line_count=body.count(b"\n"), data=body)
    lines, rows = split_rows(block, _NO_SEPARATOR)
    cells = pc.utf8_trim_whitespace(rows.flatten())
    if len(cells) != count + 2 or cells[0].as_py() != str(count):
        last_line = lines[-1] if len(lines) else 1
        found = len(cells) + 1 if header else len(cells)
        raise DperfError(
            messages.BSSR1_LINE_COUNT(path=path, line=last_line, count=count, found=found)
        )

    def place(score_index: int) -> Note:
        return table_messages.LINE(path=path, line=lines[score_index + 1])

    return to_numbers(cells[1:-1], decimal_comma=False, place=place)
