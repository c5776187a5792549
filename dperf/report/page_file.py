"""Which files a report may be written to.

The command line checks this before any work, so the module imports nothing slow.
"""

import hashlib
from pathlib import Path

from dperf._files import require_folder
from dperf.errors import DperfError
from dperf.messages import report as messages

DOCTYPE = b"<!DOCTYPE html>"


def with_checksum(page: bytes) -> bytes:
    """The page with a last line by which dperf knows that it wrote it, and nobody has edited it."""
    return page + _checksum_line(page)


def _checksum_line(page: bytes) -> bytes:
    return f"<!-- dperf report {hashlib.sha256(page).hexdigest()} -->\n".encode()


def own_report(path: Path) -> bytes | None:
    """The file's content, if it is a report just as dperf wrote it."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if file.read(len(DOCTYPE)) != DOCTYPE:  # spares reading a large file of another kind
            return None
        content = DOCTYPE + file.read()
    page = content[: -len(_checksum_line(b""))]
    return content if content == with_checksum(page) else None


def checked_page(path: Path, *, overwrite: bool) -> Path:
    """The path, if it names an HTML file that is new, empty or an earlier report.

    With `overwrite`, any HTML file will do.
    """
    path = path.expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise DperfError(messages.NOT_HTML(path=path))
    require_folder(path)
    has_content = path.exists() and path.stat().st_size > 0
    if has_content and not overwrite and not own_report(path):
        raise DperfError(messages.NOT_OUR_REPORT(path=path))
    return path
