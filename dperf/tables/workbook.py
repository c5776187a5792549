"""One sheet of a workbook, as the tab-separated text that it would be saved as.

The text is then read like any other, so titles, headers and empty margins are found in the same
way, and a line's number is its row's. `FILE#SHEET` names a sheet. Formulas give the values that
were saved with them.
"""

import datetime
import re
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from dperf._files import split_sheet
from dperf.errors import DperfError
from dperf.messages import containers as messages
from dperf.messages.tables import listed, quoted
from dperf.tables.cells import is_number
from dperf.tables.vocabulary import find_name

MAX_UNPACKED_BYTES = 2**30
_MAX_EXACT_INTEGER = 2**53
_SHEET_LIST = "xl/workbook.xml"
_FORMULA_CELL = re.compile(
    rb"<c (?P<attributes>[^>]*)>\s*<f\b[^>]*?(?:/>|>[^<]*</f>)\s*(?:<v>(?P<value>[^<]*))?"
)

_Cell: TypeAlias = Any  # a number, a word, a date, a time or an error


class Sheet(NamedTuple):
    """A sheet's name, and its cells as text."""

    name: str
    text: bytes


def read_sheet(path: Path) -> Sheet:
    """The sheet that the path names, or else the workbook's only sheet of data."""
    file, sheet = split_sheet(path)
    status = file.stat()
    return _cached_sheet(file, sheet, version=(status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=4)  # A table is opened several times while its format is worked out.
def _cached_sheet(file: Path, name: str | None, *, version: tuple[int, ...]) -> Sheet:
    try:
        _require_room(file)
        with file.open("rb") as opened, CalamineWorkbook.from_filelike(opened) as workbook:
            name = _sheet_named(workbook, name, file) if name else _only_sheet(workbook, file)
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=_is_xlsx(file))
        _refuse_uncomputed_formulas(file, name)
    except (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError) as error:
        raise DperfError(messages.UNREADABLE_WORKBOOK(path=file, reason=str(error))) from error
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    if _is_xlsx(file):
        _fill_merged_rows(rows, sheet)
    text = "".join("\t".join(map(_cell_text, row)) + "\n" for row in rows)
    return Sheet(name, text.encode())


def _require_room(file: Path) -> None:
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        gibibytes = MAX_UNPACKED_BYTES // 2**30
        raise DperfError(messages.WORKBOOK_TOO_LARGE(path=file, gibibytes=gibibytes))


def _sheet_named(workbook: CalamineWorkbook, name: str, file: Path) -> str:
    names = workbook.sheet_names
    spelling = name if name in names else find_name(name, names)
    if spelling is None:
        raise DperfError(
            messages.NO_SUCH_SHEET(path=file, sheet=quoted(name), sheets=listed(names))
        )
    return spelling


def _only_sheet(workbook: CalamineWorkbook, file: Path) -> str:
    """The one sheet of data. Charts, hidden or empty sheets and pages of notes do not count."""
    if len(workbook.sheet_names) == 1:
        return workbook.sheet_names[0]
    visible = [
        workbook.get_sheet_by_name(each.name, load_merged_cells=False)
        for each in workbook.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in visible if sheet.height]
    candidates = [sheet for sheet in filled if not _is_notes(sheet)] or filled
    if len(candidates) > 1:
        names = [sheet.name for sheet in candidates]
        raise DperfError(messages.SEVERAL_SHEETS(path=file, sheets=listed(names), first=names[0]))
    return candidates[0].name if candidates else workbook.sheet_names[0]


def _is_notes(sheet: CalamineSheet) -> bool:
    """Whether a sheet is one column of text."""
    if sheet.width > 1:
        return False
    return not any(is_number(_cell_text(cell)) for (cell,) in sheet.to_python())


def _is_xlsx(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return _SHEET_LIST in archive.namelist()


def _refuse_uncomputed_formulas(file: Path, sheet: str) -> None:
    """Programs that write formulas save no value, or 0. Calamine would give that as the cell's."""
    if not _is_xlsx(file):
        return
    with zipfile.ZipFile(file) as archive:
        is_never_calculated = b'fullCalcOnLoad="1"' in archive.read(_SHEET_LIST)
        xml = archive.read(_sheet_member(archive, sheet))
    formulas = list(_FORMULA_CELL.finditer(xml)) if b"<f" in xml else []
    # A formula whose value is text may well give none.
    uncomputed = [
        cell for cell in formulas if not cell["value"] and b't="str"' not in cell["attributes"]
    ]
    if is_never_calculated and all(cell["value"] in (None, b"", b"0") for cell in formulas):
        uncomputed = formulas
    if uncomputed:
        address = re.search(r'\br="(\w+)"', uncomputed[0]["attributes"].decode())
        cell = address[1] if address else "a cell"
        raise DperfError(messages.UNCOMPUTED_FORMULA(path=file, sheet=quoted(sheet), cell=cell))


def _sheet_member(archive: zipfile.ZipFile, sheet: str) -> str:
    """Where in an .xlsx archive a sheet's cells are."""
    sheets = ElementTree.fromstring(archive.read(_SHEET_LIST)).iterfind(".//{*}sheet")
    entry = next(each for each in sheets if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _fill_merged_rows(rows: list[list[_Cell]], sheet: CalamineSheet) -> None:
    """Give each row the value of a cell that is merged down a column, such as a subject's id."""
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _cell_text(cell: _Cell) -> str:
    if isinstance(cell, float):
        # Every number is stored as a float, but the id 7 is not "7.0".
        is_whole = cell.is_integer() and abs(cell) < _MAX_EXACT_INTEGER
        return str(int(cell)) if is_whole else repr(cell)
    if isinstance(cell, CellError):
        return cell.value
    if type(cell) is datetime.date:  # as midnight comes in a column of times
        return f"{cell} 00:00:00"
    text = re.sub(r"[\t\r\n]+", " ", str(cell))
    # Unquoted, the heading "#" would start a comment.
    if '"' in text or text == "#":
        return '"' + text.replace('"', '""') + '"'
    return text
