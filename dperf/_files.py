"""Inputs that exist, and outputs that appear whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from dperf.errors import DperfError
from dperf.messages import common as messages


class FileAndSheet(NamedTuple):
    """What the path FILE#SHEET names."""

    file: Path
    sheet: str | None


def split_sheet(path: Path) -> FileAndSheet:
    """The file, and the sheet of a workbook that follows its name after "#", if one does."""
    if not path.exists():
        for mark in re.finditer(r"(?<=\w)#", path.name):
            file = path.with_name(path.name[: mark.start()])
            if file.is_file():
                return FileAndSheet(file, path.name[mark.end() :])
    return FileAndSheet(path, None)


def existing_file(path: str | os.PathLike[str]) -> Path:
    """`path`, if it names a file that can be read more than once, or a sheet of one."""
    expanded = Path(path).expanduser()
    file = split_sheet(expanded).file
    if not file.exists():
        raise DperfError(messages.MISSING_FILE(path=path))
    if not file.is_file():  # a pipe could not be read again after a look at its first lines
        raise DperfError(messages.NOT_A_FILE(path=path))
    return expanded


def require_folder(target: Path) -> None:
    """Refuse, before any work, a file that could not be written."""
    if target.is_dir():
        raise DperfError(messages.OUTPUT_IS_A_FOLDER(path=target))
    if not target.parent.is_dir():
        raise DperfError(messages.NO_OUTPUT_FOLDER(path=target, folder=target.parent))
    if not os.access(target.parent, os.W_OK):
        raise DperfError(messages.READ_ONLY_FOLDER(path=target))


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A file or folder to build beside `target`, which takes its place if all goes well."""
    tag = uuid4().hex[:8]
    unfinished = target.with_name(f"{target.name}.partial-{tag}")
    replaced = target.with_name(f"{target.name}.replaced-{tag}")
    try:
        yield unfinished
        if unfinished.is_dir() and target.exists():  # a folder cannot be renamed over another
            target.rename(replaced)
        unfinished.replace(target)
    finally:
        if replaced.exists() and not target.exists():
            replaced.rename(target)
        if unfinished.is_file():
            unfinished.unlink()
        shutil.rmtree(unfinished, ignore_errors=True)
        shutil.rmtree(replaced, ignore_errors=True)
