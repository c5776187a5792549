"""The files of a folder that holds one Parquet table, as Spark, Dask and pandas write it."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from dperf.errors import DperfError
from dperf.messages import containers as messages
from dperf.tables.containers import container_of

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# What differs between the names of one table's parts: a UUID, a hash or a number.
_PART_NUMBER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,}|\d+")


class ParquetPart(NamedTuple):
    """A file, and the columns that its folders NAME=VALUE give to all its rows."""

    file: Path
    partitions: dict[str, str | None]


def parquet_files(folder: Path) -> list[Path]:
    """The Parquet files in and below a folder, with part 2 before part 10."""
    files = [
        file
        for file in folder.rglob("*")
        if not any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)
        if file.is_file() and (file.suffix == ".parquet" or container_of(file) == "parquet")
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda run: run[0].zfill(20), str(file)))


def parts_of(path: Path) -> list[ParquetPart]:
    """The parts of the table in a folder, or in a single file."""
    if not path.is_dir():
        return [ParquetPart(path, {})]
    files = parquet_files(path)
    if not files:
        raise DperfError(messages.NO_PARQUET_FILES(path=path))
    # Such files as face.parquet and iris.parquet are two tables, though their columns agree.
    patterns = [_name_pattern(file.relative_to(path)) for file in files]
    for file, pattern in zip(files, patterns, strict=True):
        if pattern != patterns[0]:
            raise DperfError(messages.UNLIKE_PARTS(first=files[0], other=file))
    return [ParquetPart(file, _partitions(file.relative_to(path))) for file in files]


def _name_pattern(relative: Path) -> list[str]:
    folders = [name.partition("=")[0] for name in relative.parent.parts]
    return [*folders, _PART_NUMBER.sub("0", relative.name.partition(".")[0])]


def _partitions(relative: Path) -> dict[str, str | None]:
    """The values stay text, so that the subject 007 is not 7."""
    pairs = (name.split("=", 1) for name in relative.parent.parts if "=" in name)
    return {
        unquote(name): None if value == _NULL_PARTITION else unquote(value) for name, value in pairs
    }
