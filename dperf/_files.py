"""Inputs that exist, and outputs that appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from dperf.errors import DperfError
from dperf.messages import common as messages


def existing_file(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if not file.exists():
        raise DperfError(messages.MISSING_FILE(path=path))
    if not file.is_file():  # a pipe could not be read again after a look at its first lines
        raise DperfError(f"{path} is a folder or a pipe. Name a file.")
    return file


def require_folder(target: Path) -> None:
    """Refuse, before any work, a file that could not be written."""
    if target.is_dir():
        raise DperfError(f"{target} is a folder. Name a file.")
    if not target.parent.is_dir():
        raise DperfError(f"Cannot write {target}: there is no folder {target.parent}.")
    if not os.access(target.parent, os.W_OK):
        raise DperfError(f"Cannot write {target}: its folder is read-only.")


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A file or folder to build beside `target`, which takes its place if all goes well."""
    tag = uuid4().hex[:8]
    beside, old = (target.with_name(f"{target.name}.{n}-{tag}") for n in ("partial", "replaced"))
    try:
        yield beside
        if beside.is_dir() and target.exists():  # a folder cannot be renamed over another
            target.rename(old)
        beside.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        if beside.is_file():
            beside.unlink()
        for leftover in (beside, old):
            shutil.rmtree(leftover, ignore_errors=True)
