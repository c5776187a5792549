"""The input files as a report names them."""

import hashlib
from pathlib import Path

from dperf.cli.inputs import ScoreFiles


def provenance(source: ScoreFiles, what: str) -> dict[str, str]:
    """For an auditor: the files, and the flags that they were read with."""
    from dperf.report.tables import heading
    from dperf.sweep.sources import FILE_OPTIONS

    facts = {
        what + f" ({number})" * (len(source.paths) > 1): _with_digest(path)
        for number, path in enumerate(source.paths, start=1)
    }
    for name, value in source.keywords.items():
        facts[heading(name)] = _with_digest(value) if name in FILE_OPTIONS else str(value)
    return facts


def file_name(location: str) -> str:
    """A report leaves the lab: folders, hosts and a URL's secrets stay out of it."""
    if "://" in location:
        return location.partition("?")[0].rstrip("/").rpartition("/")[2].rpartition("@")[2]
    return Path(location).expanduser().absolute().name


def _with_digest(location: str) -> str:
    if not (path := Path(location).expanduser()).is_file():
        return file_name(location)
    with path.open("rb") as file:
        return f"{path.name} (SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()})"
