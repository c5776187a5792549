"""A config's `[scores.NAME]` tables: where the data come from, and how to tell if they changed.

A source is one of three things: files that `load` reads, a log of decisions, or a generator.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dperf._files import split_sheet
from dperf._toml import StrictTable, TomlTable, errors_at, require_known, validated
from dperf._validation import choice, one_or_many, whole_number
from dperf.errors import DperfError
from dperf.messages import common
from dperf.messages import sweep as messages
from dperf.readers.load import CHOICES, load
from dperf.scan.identification.permutation import permute_impostors
from dperf.scores import location, store
from dperf.scores.synthetic import synthetic, synthetic_embeddings
from dperf.sequential import BetaBinomial
from dperf.sweep.schema import options_model, split_keys

# Each must be lazy, as it is called once just to check its options.
GENERATORS: dict[str, Callable[..., Any]] = {
    "scores": synthetic,
    "embeddings": synthetic_embeddings,
    "beta-binomial": BetaBinomial,
}
# The options whose values are files.
FILE_OPTIONS = [
    "path",
    "log",
    "impostors",
    "key",
    "references",
    "probe_subjects",
    "reference_subjects",
    "attributes",
]
# The options that keep only the start of a matrix, and the dimension that each one cuts.
_CUT_DIMENSIONS = {"first_probes": "probe", "first_references": "reference"}
# What local disks and object stores call a file's size, version and time of change.
_STAMP_KEYS = ("size", "mtime", "ETag", "LastModified", "updated")


class _SelectionTable(StrictTable):
    """The keys that change scores after they have been loaded or generated."""

    first_probes: int | float | None = None
    first_references: int | float | None = None
    permute: bool = False


class _LogTable(StrictTable):
    log: str


@dataclass(frozen=True)
class SweepSource:
    """One source, with one value of each option that its table sweeps.

    Attributes:
        label: The table's name, followed by the swept values.
        generator: A key of `GENERATORS`, or None for files.
        options: The keywords of the generator or of `load`, or else `log`. Paths are absolute.
        selection: The keys of `_SelectionTable` that the config sets.
        swept: The value of each swept option.
        seed: The config's seed, which `permute` uses.
    """

    label: str
    generator: str | None
    options: dict[str, Any]
    selection: dict[str, Any]
    swept: dict[str, Any]
    seed: int

    @classmethod
    def from_table(
        cls, name: str, table: TomlTable, swept: TomlTable, *, folder: Path, seed: int
    ) -> Self:
        """The source that `[scores.NAME]` describes, checked without opening any of its files.

        Args:
            name: The table's name.
            table: Its keys, without `sweep`.
            swept: One value of each option under `sweep`.
            folder: The config's folder, which paths are relative to.
            seed: The config's seed, for a generator that has none of its own.
        """
        place = f"scores.{name}"
        selection, options = split_keys(_SelectionTable, table | swept)
        generator = options.pop("generator", None)
        if generator is not None:
            require_known("name", str(generator), GENERATORS, f"{place}.generator")
            model = options_model(GENERATORS[generator])
        elif "log" in options:
            model = _LogTable
        else:
            model = options_model(load, without="scratch")
        if "seed" in model.model_fields:
            options = {"seed": seed} | options
        other_keys = ["generator", "log", "sweep", *_SelectionTable.model_fields]
        options = validated(model, options, place, other_keys=other_keys)
        for key in file_options(options):
            options[key] = _absolute(options[key], folder)
        source = cls(
            label=" ".join([name, *key_value_words(swept)]),
            generator=generator,
            options=options,
            selection=validated(_SelectionTable, selection, place),
            swept=swept,
            seed=seed,
        )
        with errors_at(place):
            source._check_values()
        return source

    def _check_values(self) -> None:
        if self.generator:
            GENERATORS[self.generator](**self.options)
        for key in self.options.keys() & CHOICES:
            choice(self.options[key], key, CHOICES[key])
        for key, value in self.selection.items():
            if not self.has_scores:
                raise DperfError(messages.SELECTION_NEEDS_SCORES(option=key))
            if key in _CUT_DIMENSIONS:
                whole_number(value, key, least=1)

    @property
    def has_scores(self) -> bool:
        """False for a log or a model, which only a sequential simulation can use."""
        return self.generator != "beta-binomial" and "log" not in self.options

    @property
    def files(self) -> list[str]:
        """Every file, folder and store that it reads."""
        keys = file_options(self.options)
        return [file for key in keys for file in one_or_many(self.options[key])]

    def open(self) -> Any:
        """What an analysis takes as its data: scores, a model, or the path of a log."""
        if "log" in self.options:
            return self.options["log"]
        make = GENERATORS[self.generator] if self.generator else load
        data = make(**self.options)
        for key, dim in _CUT_DIMENSIONS.items():
            if key not in self.selection:
                continue
            if dim not in data.dims:
                raise DperfError(messages.SELECTION_NEEDS_MATRIX(option=key))
            data = data.isel({dim: slice(int(self.selection[key]))})
        if self.selection.get("permute"):
            data = permute_impostors(data, seed=self.seed)
        return data

    def file_stamps(self) -> list[object]:
        """The sizes and times of its files: a quick way to see that they were touched."""
        return [_stamps(file) for file in self.files]

    def fingerprint(self) -> str:
        """A hash that changes whenever the data might, but not when the files are only moved."""
        options = dict(self.options)
        for key in file_options(options):
            # The folder does not matter, but a file's name can choose its format.
            options[key] = [Path(file).name for file in one_or_many(options[key])]
        seed = self.seed if self.selection.get("permute") else None
        contents = [_content_identity(file) for file in self.files]
        return json_digest([self.generator, options, self.selection, seed, contents])


def file_options(options: dict[str, Any]) -> list[str]:
    """Those of the options whose values are files. `enrolled` may be a size or ids instead."""
    keys = [key for key in FILE_OPTIONS if key in options]
    return [*keys, "enrolled"] if isinstance(options.get("enrolled"), str) else keys


def key_value_words(values: TomlTable) -> list[str]:
    """Options as they stand in the label of a source, a case or a cell, such as "keep=10"."""
    return [f"{key}={value}" for key, value in values.items()]


def json_digest(facts: object) -> str:
    """The SHA-256 of anything that JSON can hold, whatever the order of its keys."""
    text = json.dumps(facts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def _absolute(files: str | list[str], folder: Path) -> str | list[str]:
    """A path or a list of paths, no longer relative to `folder`. A URL stays as it is."""
    if isinstance(files, list):
        return [str(_absolute(file, folder)) for file in files]
    if location.is_url(files):
        return location.locate(files)
    return location.locate(folder / Path(files).expanduser())


def _stamps(file: str) -> list[list[object]]:
    """The name, size and time of a file, or of each file in a folder or a store."""
    sheet_of = split_sheet(Path(file))
    listing = location.listing(str(sheet_of.file) if sheet_of.sheet else file)
    if not listing:
        raise DperfError(common.MISSING_FILE(path=file))
    return [[name, *(facts.get(key) for key in _STAMP_KEYS)] for name, facts in listing.items()]


def _content_identity(file: str) -> object:
    """The hashes of a file or a folder. A store is too large: its id and stamps stand in."""
    if store.is_store(file):
        return [location.root_attributes(file), _stamps(file)]
    path, sheet = split_sheet(Path(file))
    if sheet:
        return {sheet: file_sha256(path)}
    members = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {str(each.relative_to(path)): file_sha256(each) for each in members if each.is_file()}


def file_sha256(path: Path) -> str:
    """The hash of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
