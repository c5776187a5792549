"""Reads each file, or each score column, as a matcher with a name of its own."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dperf.cli.inputs import ScoreFiles, file_name
from dperf.errors import DperfError
from dperf.messages import cli as messages

if TYPE_CHECKING:
    import xarray as xr


def each_matcher(source: ScoreFiles) -> Iterator[tuple[str, "xr.Dataset"]]:
    """Each matcher's name and scores, read when its turn comes."""
    for one_file, short_name in zip(_each_file(source), _short_names(source.paths), strict=True):
        if len(source.score_columns) <= 1:
            yield from _matchers_of_one_file(
                short_name, one_file.load(), alone=len(source.paths) == 1
            )
            continue
        for column in dict.fromkeys(source.score_columns):
            name = f"{short_name}, {column}" if len(source.paths) > 1 else column
            yield name, replace(one_file, score_columns=[column]).load()


def _each_file(source: ScoreFiles) -> list[ScoreFiles]:
    """Each file alone, with the --column flags that name its own columns."""
    if "columns" not in source.options:
        return [replace(source, paths=[path]) for path in source.paths]
    from dperf.logs.sources import columns_of_matchers  # slow to import

    of_each = columns_of_matchers(source.paths, source.options["columns"])
    return [
        replace(source, paths=[path], options=source.options | {"columns": own or None})
        for path, own in zip(source.paths, of_each, strict=True)
    ]


def _matchers_of_one_file(
    name: str, scores: "xr.Dataset", *, alone: bool
) -> Iterator[tuple[str, "xr.Dataset"]]:
    """The scores as one matcher, or as several if each pair is repeated for each of them."""
    from dperf.scores import repeats

    parts = repeats.split(scores)
    if not parts:
        yield name, scores
    for value, part in parts.items():
        yield value if alone else f"{name}, {value}", part


def _short_names(paths: list[str]) -> list[str]:
    """The shortest names that tell the files apart."""
    files = [file_name(path) for path in paths]
    stems = [Path(file).stem for file in files]
    folders = [file_name(path.rstrip("/").rpartition("/")[0]) for path in paths]
    full_names = [f"{folder}/{file}" for folder, file in zip(folders, files, strict=True)]
    for names in (stems, files, folders, full_names):
        if all(names) and len(set(names)) == len(paths):
            return names
    repeated = next(name for name in full_names if full_names.count(name) > 1)
    raise DperfError(messages.MATCHER_NAME_REPEATED(name=repeated))
