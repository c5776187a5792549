"""A config's `[scores.NAME]` tables: where scores come from, and how to tell if they changed."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dperf._validation import choice, one_or_many, whole_number
from dperf.errors import DperfError
from dperf.readers.load import CHOICES, load
from dperf.scan.identification.permutation import permute_impostors
from dperf.scores import location, store
from dperf.scores.synthetic import synthetic, synthetic_embeddings
from dperf.sequential.populations import BetaBinomial
from dperf.sweep.schema import STRICT, options_model, unknown, validated

GENERATORS: dict[str, Callable[..., Any]] = {
    "scores": synthetic,
    "embeddings": synthetic_embeddings,
    "beta-binomial": BetaBinomial,
}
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


class _Selection(BaseModel):
    model_config = STRICT
    first_probes: int | float | None = None
    first_references: int | float | None = None
    permute: bool = False


class _Log(BaseModel):
    model_config = STRICT
    log: str


@dataclass(frozen=True)
class SweepSource:
    label: str
    generator: str | None
    options: dict[str, Any]  # files are absolute
    selection: dict[str, Any]
    swept: dict[str, Any]
    seed: int

    @classmethod
    def checked(
        cls, name: str, table: dict[str, Any], swept: dict[str, Any], folder: Path, seed: int
    ) -> "SweepSource":
        place, given = f"scores.{name}", {**table, **swept}
        generator = given.pop("generator", None)
        own = {key: given.pop(key) for key in _Selection.model_fields if key in given}
        if generator is None:
            model = _Log if "log" in given else options_model(load, "scratch")
        elif str(generator) in GENERATORS:
            model = options_model(GENERATORS[generator])
            given = {"seed": seed, **given} if "seed" in model.model_fields else given
        else:
            raise DperfError(f"{place}.generator: {unknown('name', str(generator), GENERATORS)}")
        options = validated(
            model, given, place, "generator", "log", "sweep", *_Selection.model_fields
        )

        def absolute(file: str) -> str:
            return location.locate(
                file if location.is_url(file) else folder / Path(file).expanduser()
            )

        for key in options.keys() & FILE_OPTIONS:
            files = [absolute(file) for file in one_or_many(options[key])]
            options[key] = files if isinstance(options[key], list) else files[0]
        label = " ".join([name, *(f"{key}={value}" for key, value in swept.items())])
        source = cls(label, generator, options, validated(_Selection, own, place), swept, seed)
        try:
            source._check_values()
        except DperfError as error:
            raise DperfError(f"{place}: {error}") from error
        return source

    def _check_values(self) -> None:
        if self.generator:
            GENERATORS[self.generator](**self.options)  # lazy
        for key in self.options.keys() & CHOICES:
            choice(self.options[key], key, CHOICES[key])
        if self.selection and not self.has_scores:
            raise DperfError(f"{next(iter(self.selection))} applies to scores only.")
        for key in self.selection.keys() - {"permute"}:
            whole_number(self.selection[key], key, least=1)

    @property
    def has_scores(self) -> bool:
        """Otherwise it is a log or a model, for sequential simulation only."""
        return self.generator != "beta-binomial" and "log" not in self.options

    @property
    def files(self) -> list[str]:
        return [
            file
            for key in FILE_OPTIONS
            if key in self.options
            for file in one_or_many(self.options[key])
        ]

    def open(self) -> Any:
        if "log" in self.options:
            return self.options["log"]
        scores = GENERATORS.get(self.generator or "", load)(**self.options)
        for dim in ("probe", "reference"):
            if count := self.selection.get(f"first_{dim}s"):
                if dim not in scores.dims:
                    raise DperfError(f"first_{dim}s needs a matrix of scores.")
                scores = scores.isel({dim: slice(int(count))})
        return (
            permute_impostors(scores, seed=self.seed) if self.selection.get("permute") else scores
        )

    def stamps(self) -> list[Any]:
        """The sizes and times of its files: a quick way to see that they were touched."""
        times = ("size", "mtime", "ETag", "LastModified", "updated")
        found = [location.listing(file) for file in self.files]
        if not all(found):
            raise DperfError(f"{self.files[[*map(bool, found)].index(False)]} does not exist.")
        return [[(name, *map(facts.get, times)) for name, facts in each.items()] for each in found]

    def fingerprint(self) -> str:
        """Changes whenever the scores might. Moving the config with its files does not change it.

        Files are hashed. A store is too large for that: its id and its files' stamps stand in.
        """
        contents = [
            [location.root_attributes(file), stamps]
            if store.is_store(file)
            else _hashes(Path(file))
            for file, stamps in zip(self.files, self.stamps(), strict=True)
        ]
        named = {  # a file's name can choose its format
            key: [Path(file).name for file in one_or_many(value)] if key in FILE_OPTIONS else value
            for key, value in self.options.items()
        }
        seed = self.seed if self.selection.get("permute") else None
        return digest([self.generator, named, self.selection, seed, contents])


def _hashes(path: Path) -> dict[str, str]:
    found = {}
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as opened:
                found[str(file.relative_to(path))] = hashlib.file_digest(
                    opened, "sha256"
                ).hexdigest()
    return found


def digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()
