"""A sweep's labels without paths.

A config may sweep over files, and the label of a source then holds the path as it was typed:
"face path=/data/ward-7/a.csv". A report says "face path=a.csv".
"""

import re
from collections import Counter
from dataclasses import replace

import xarray as xr

from dperf.plotting.inputs import NamedResult
from dperf.sweep.sources import FILE_OPTIONS

# The value of an option that names a file. It runs up to the next option.
_FILE_VALUE = re.compile(rf"\b({'|'.join([*FILE_OPTIONS, 'enrolled'])})=(.+?)(?= \w+=|$)")
_PLAIN_FILE_NAME = re.compile(r"(?:[^?@]*[/\\])?([\w .-]+)")


class PublicLabels:
    """Rewrites the labels of one sweep. A file whose name is not its own gets a number."""

    def __init__(self, sweep: xr.DataTree) -> None:
        labels = [*sweep.attrs.get("fingerprints", {}), *sweep.attrs.get("failures", {})]
        paths = dict.fromkeys(path for label in labels for _, path in _FILE_VALUE.findall(label))
        names = {path: _file_name(path) for path in paths}
        uses = Counter(names.values())
        self._public = {
            path: name if name and uses[name] == 1 else f"file {number}"
            for number, (path, name) in enumerate(names.items(), start=1)
        }

    def of_text(self, label: str) -> str:
        """The label of a source, a case or a cell."""

        def public(option: re.Match[str]) -> str:
            return f"{option[1]}={self._public.get(option[2]) or _file_name(option[2])}"

        return _FILE_VALUE.sub(public, label)

    def of_result(self, named: NamedResult) -> NamedResult:
        """The result with all its labels rewritten."""
        labels = {
            key: self.of_text(value) if isinstance(value, str) else value
            for key, value in named.labels.items()
        }
        return replace(named, labels=labels)


def _file_name(path: str) -> str:
    """The last part of a path. Nothing for a list of files, or a URL that may hold a secret."""
    match = _PLAIN_FILE_NAME.fullmatch(path)
    return match[1] if match else ""
