"""A TOML config, checked whole and unfolded into cells before any work starts."""

import math
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from dperf._validation import one_or_many, whole_number
from dperf.errors import DperfError
from dperf.sweep.analyses import KINDS, check_values
from dperf.sweep.schema import STRICT, options_model, unknown, validated
from dperf.sweep.sources import SweepSource

MAX_CELLS = 10_000
# These label a result's own dimensions, so one cell takes the whole list.
_LISTS = {"fmr", "fpir", "thresholds", "ranks", "gallery_sizes", "predictors", "min_rate"}


class _File(BaseModel):
    model_config = STRICT
    seed: int = 0
    out: str | None = None
    scores: dict[str, dict[str, Any]] = Field(min_length=1)
    analyses: dict[str, dict[str, Any]] = Field(min_length=1)


class _Analysis(BaseModel):
    model_config = STRICT
    kind: str | None = None
    scores: str | list[str] | None = Field(None, min_length=1)
    cases: list[dict[str, Any]] = Field([], min_length=1)


class _Case(BaseModel):
    model_config = STRICT
    label: str | None = None
    scores: str | None = None
    published: dict[str, float] = {}


@dataclass(frozen=True)
class Cell:
    """One analysis of one source, with one value of everything that is swept."""

    analysis: str
    kind: str
    source: SweepSource
    options: dict[str, Any]
    labels: dict[str, Any]  # its place along the sweep's dimensions
    published: dict[str, float]

    def __str__(self) -> str:
        return " ".join([self.analysis, *(f"{key}={value}" for key, value in self.labels.items())])


@dataclass(frozen=True)
class Config:
    text: str
    seed: int
    out: Path
    cells: list[Cell]


def read_config(path: str | os.PathLike[str]) -> Config:
    file = Path(path).expanduser().absolute()
    try:
        text = file.read_text(encoding="utf-8-sig")
        top = validated(_File, tomllib.loads(text), "")
        seed = whole_number(top.get("seed", 0), "seed", least=0)
        sources = {
            name: [
                SweepSource.checked(name, table, swept, file.parent, seed)
                for swept in _unfolded(table, f"scores.{name}")
            ]
            for name, table in top["scores"].items()
        }
        labels = Counter(source.label for each in sources.values() for source in each)
        if twice := [label for label, count in labels.items() if count > 1]:
            raise DperfError(f"scores: two sources are labelled {twice[0]!r}. Rename one.")
        cells: list[Cell] = []
        for name, table in top["analyses"].items():
            for cell in _cells(name, table, sources, seed):
                cells.append(cell)
                _require_few(len(cells))
    except (DperfError, OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise DperfError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    out = file.parent / Path(top["out"]).expanduser() if "out" in top else None
    return Config(text, seed, out or Path(f"{file.stem}-results"), cells)


def _unfolded(table: dict[str, Any], place: str) -> list[dict[str, Any]]:
    """Take `sweep` out of the table, and return every combination of its values."""
    sweep = table.pop("sweep", {})
    if not isinstance(sweep, dict):
        raise DperfError(f"{place}.sweep must be a table of lists, such as {{keep = [10, 30]}}.")
    for key, values in sweep.items():
        where = f"{place}.sweep.{key}"
        if key in table:
            raise DperfError(f"{where} is also set outside the sweep. Keep one.")
        if key in _LISTS:
            raise DperfError(f"{where}: one cell takes the whole list. Move it to [{place}].")
        if not (values and isinstance(values, list)) or any(
            isinstance(value, list | dict) for value in values
        ):
            raise DperfError(f"{where} must be a list of single values, not {values!r}.")
        if len(set(values)) < len(values):
            raise DperfError(f"{where} repeats a value.")
    _require_few(math.prod(map(len, sweep.values())))
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def _require_few(cells: int) -> None:
    if cells > MAX_CELLS:
        raise DperfError(f"The sweep is past the limit of {MAX_CELLS:,} cells. Split the config.")


def _split(model: type[BaseModel], table: dict[str, Any], place: str) -> tuple[Any, dict[str, Any]]:
    """The model's own keys, checked, and the rest."""
    own = {key: value for key, value in table.items() if key in model.model_fields}
    return model(**validated(model, own, place)), {k: v for k, v in table.items() if k not in own}


def _cells(
    name: str, table: dict[str, Any], sources: dict[str, list[SweepSource]], seed: int
) -> Iterator[Cell]:
    place = f"analyses.{name}"
    if not re.fullmatch(r"[^\W_][\w-]*", name):
        raise DperfError(f"{place}: name it with letters, digits, - and _ only.")
    combinations = _unfolded(table, place)
    analysis, common = _split(_Analysis, table, place)
    kind = analysis.kind or name
    if kind not in KINDS:
        raise DperfError(f"{place}.kind: {unknown('kind', kind, KINDS)}")
    model = options_model(KINDS[kind], "scores", "population")
    seeded = {"seed": seed} if "seed" in model.model_fields else {}

    def named(names: Any, where: str) -> list[SweepSource]:
        for each in one_or_many(names):
            if each not in sources:
                raise DperfError(f"{where}.scores: {unknown('scores', each, sources)}")
        return [source for each in dict.fromkeys(one_or_many(names)) for source in sources[each]]

    labels_seen, paired = set(), any("scores" in case for case in analysis.cases)
    for number, case_table in enumerate(analysis.cases or [{}], start=1):
        where = f"{place}.cases[{number}]" if analysis.cases else place
        case, own = _split(_Case, case_table, where)
        chosen = named(case.scores or analysis.scores or list(sources), where)
        if paired and len(chosen) != 1:
            raise DperfError(f"{where}.scores must name one source, as the other cases do.")
        if kind != "simulate" and (models := [s.label for s in chosen if not s.has_scores]):
            raise DperfError(
                f"{where}: {models[0]} has no scores to {kind}. List the sources that it is for, "
                'as in scores = ["first", "second"].'
            )
        if twice := own.keys() & combinations[0].keys():
            raise DperfError(f"{where}.{twice.pop()} is also swept. Keep one.")
        words = [*([chosen[0].label] if paired else []), *(f"{k}={v}" for k, v in own.items())]
        label = case.label or " ".join(words) or "default"
        if label in labels_seen:
            raise DperfError(f"{where} is labelled {label!r}, like an earlier case.")
        labels_seen.add(label)
        for swept in combinations:
            others = "sweep", *_Analysis.model_fields, *_Case.model_fields
            options = validated(model, {**seeded, **common, **own, **swept}, where, *others)
            try:
                check_values(kind, options, for_scores=any(s.has_scores for s in chosen))
            except DperfError as error:
                raise DperfError(f"{where}: {error}") from error
            for source in chosen:
                labels = {} if paired else {"scores": source.label}
                labels |= {"case": label} if analysis.cases else {}
                # `rank` would shadow a method of Dataset.
                labels |= {"max_rank" if key == "rank" else key: v for key, v in swept.items()}
                yield Cell(name, kind, source, options, labels, case.published)
