"""Which files a plot may be written to.

The command line checks this before any work, so the module imports nothing slow.
"""

from pathlib import Path

from dperf._files import require_folder
from dperf.errors import DperfError
from dperf.messages import plotting as messages

SIGNATURE = "dperf --plot"  # by which dperf knows its own images
# For each format. Without a date, the same plot gives the same bytes.
METADATA: dict[str, dict[str, str | None]] = {
    ".png": {"Software": SIGNATURE},
    ".svg": {"Creator": SIGNATURE, "Date": None},
    ".pdf": {"Creator": SIGNATURE, "CreationDate": None},
}


def checked_image(path: Path) -> Path:
    """The path, if its format is known and the file is new, empty or an earlier plot."""
    path = path.expanduser()
    if path.suffix.lower() not in METADATA:
        raise DperfError(messages.UNKNOWN_IMAGE_FORMAT(path=path, suffixes=", ".join(METADATA)))
    require_folder(path)
    has_content = path.exists() and path.stat().st_size > 0
    if has_content and SIGNATURE.encode() not in path.read_bytes():
        raise DperfError(messages.NOT_OUR_IMAGE(path=path))
    return path
