"""Which files a plot may be written to. It imports nothing heavy."""

from pathlib import Path
from typing import Any

from dperf._files import require_folder
from dperf.errors import DperfError

MARK = "dperf --plot"
# Each format's metadata: the mark by which dperf knows its own images, and no date.
FORMATS: dict[str, dict[str, Any]] = {
    ".png": {"Software": MARK},
    ".svg": {"Creator": MARK, "Date": None},
    ".pdf": {"Creator": MARK, "CreationDate": None},
}


def checked_image(path: Path) -> Path:
    """A file of a known format that is new, empty or an earlier plot."""
    path = path.expanduser()
    if path.suffix.lower() not in FORMATS:
        raise DperfError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}.")
    require_folder(path)
    if path.exists() and path.stat().st_size and MARK.encode() not in path.read_bytes():
        raise DperfError(f"{path} exists, and dperf did not draw it. Choose another name.")
    return path
