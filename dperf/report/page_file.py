"""Which files a report may be written to. It imports nothing heavy."""

import hashlib
from pathlib import Path

from dperf._files import require_folder
from dperf.errors import DperfError


def sealed(page: bytes) -> bytes:
    """The page with a last line by which dperf knows that it wrote it, and nobody has edited it."""
    return page + f"<!-- dperf report {hashlib.sha256(page).hexdigest()} -->\n".encode()


def own_report(path: Path) -> bytes | None:
    """The file's content, if it is a report just as dperf wrote it."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        content = file.read(15)
        content += file.read() if content == b"<!DOCTYPE html>" else b""
    return content if content == sealed(content[: -len(sealed(b""))]) else None


def checked_page(path: Path, *, overwrite: bool) -> Path:
    """An HTML file that is new, empty or an earlier report, unless `overwrite` allows any."""
    path = path.expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise DperfError(
            f"{path}: a report's name must end in .html. For a PDF, print it from a browser."
        )
    require_folder(path)
    if not overwrite and path.exists() and path.stat().st_size and not own_report(path):
        raise DperfError(
            f"{path} exists, and is not a report as dperf wrote it. Choose another name, or "
            "replace it with --overwrite (overwrite=True)."
        )
    return path
