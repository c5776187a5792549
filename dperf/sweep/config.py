"""A TOML config, checked whole and expanded into cells before any work starts.

An `[analyses.NAME]` table gives one cell for each of its cases, each combination of its swept
values, and each of its sources. docs/sweeps-and-clusters.md lists the keys.
"""

import math
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import Field

from dperf._toml import StrictTable, TomlTable, errors_at, errors_in, require_known, validated
from dperf._validation import one_or_many, whole_number
from dperf.errors import DperfError
from dperf.messages import sweep as messages
from dperf.sweep.analyses import KINDS, WHOLE_LIST_OPTIONS, check_options
from dperf.sweep.combined import SeveralSources
from dperf.sweep.schema import analysis_model, split_keys
from dperf.sweep.sources import SweepSource, key_value_words

MAX_CELLS = 10_000
# An analysis's name becomes the name of a group in the results store.
_ANALYSIS_NAME = re.compile(r"[^\W_][\w-]*")
# A swept option names a dimension of the results, and `rank` would shadow a method of Dataset.
_DIMENSION_NAMES = {"rank": "max_rank"}

# By the name of a `[scores.NAME]` table: one source for each combination of its swept values.
SourcesByName = dict[str, list[SweepSource]]


class _TopTable(StrictTable):
    seed: int = 0
    out: str | None = None
    scores: dict[str, TomlTable] = Field(min_length=1)
    analyses: dict[str, TomlTable] = Field(min_length=1)


class _AnalysisTable(StrictTable):
    """The keys of `[analyses.NAME]` that are not options of its function."""

    kind: str | None = None
    scores: str | list[str] | None = Field(default=None, min_length=1)
    cases: list[TomlTable] = Field(default=[], min_length=1)


class _CaseTable(StrictTable):
    """The keys of a case that are not options of the analysis's function."""

    label: str | None = None
    scores: str | None = None
    published: dict[str, float] = Field(default={})


@dataclass(frozen=True, eq=False)
class Cell:
    """One analysis of one source, with one value of everything that is swept.

    Attributes:
        analysis: The name of its `[analyses.NAME]` table.
        kind: A key of `analyses.KINDS`.
        source: Its data.
        options: The keywords of the analysis's function.
        labels: Its place along the sweep's dimensions: `scores`, `case` and each swept option.
        published: Values from elsewhere to show beside its result, by the name of a field.
    """

    analysis: str
    kind: str
    source: SweepSource
    options: dict[str, Any]
    labels: dict[str, Any]
    published: dict[str, float]

    @property
    def name(self) -> str:
        """What lists of cells call it, such as "study scores=toy keep=10"."""
        return " ".join([self.analysis, *key_value_words(self.labels)])


@dataclass(frozen=True)
class SweepConfig:
    """A checked config: its text, its seed, its output folder and its cells in order."""

    text: str
    seed: int
    out: Path
    cells: list[Cell]


@dataclass(frozen=True)
class _Case:
    """Options that vary together. An analysis without `cases` has one case, which sets nothing."""

    place: str  # its dotted path in the config
    label: str
    sources: list[SweepSource]
    options: TomlTable
    published: dict[str, float]


def read_config(path: str | os.PathLike[str]) -> SweepConfig:
    """Read and check a config. No input file is opened, and nothing is computed."""
    file = Path(path).expanduser().absolute()
    with errors_in(path):
        return _parse(file)


def _parse(file: Path) -> SweepConfig:
    text = file.read_text(encoding="utf-8-sig")
    top = _TopTable(**validated(_TopTable, tomllib.loads(text), place=""))
    seed = whole_number(top.seed, "seed", least=0)
    sources = _sources(top.scores, folder=file.parent, seed=seed)
    cells: list[Cell] = []
    for name, table in top.analyses.items():
        for cell in _cells(name, table, sources, seed):
            cells.append(cell)
            _check_cell_count(len(cells))
    if top.out is None:
        out = Path(f"{file.stem}-results")
    else:
        out = file.parent / Path(top.out).expanduser()
    return SweepConfig(text, seed, out, cells)


def _sources(tables: dict[str, TomlTable], *, folder: Path, seed: int) -> SourcesByName:
    sources: SourcesByName = {}
    for name, table in tables.items():
        if "fuse" in table:
            sources[name] = [SeveralSources.fused(name, table, sources)]
            continue
        fixed, combinations = _expand_sweep(table, f"scores.{name}")
        sources[name] = [
            SweepSource.from_table(name, fixed, swept, folder=folder, seed=seed)
            for swept in combinations
        ]
    label_counts = Counter(source.label for group in sources.values() for source in group)
    for label, count in label_counts.items():
        if count > 1:
            raise DperfError(messages.SOURCE_LABEL_REPEATED(label=label))
    return sources


def _expand_sweep(table: TomlTable, place: str) -> tuple[TomlTable, list[TomlTable]]:
    """The table without its `sweep`, and every combination of the values under `sweep`."""
    fixed = dict(table)
    sweep = fixed.pop("sweep", {})
    if not isinstance(sweep, dict):
        raise DperfError(messages.SWEEP_NOT_A_TABLE(place=place))
    for option, values in sweep.items():
        if option in fixed:
            raise DperfError(messages.SWEPT_AND_FIXED(place=place, option=option))
        if option in WHOLE_LIST_OPTIONS:
            raise DperfError(messages.SWEPT_LIST_OPTION(place=place, option=option))
        if not _is_list_of_scalars(values):
            raise DperfError(
                messages.SWEPT_VALUES_NOT_A_LIST(place=place, option=option, values=repr(values))
            )
        if len(set(values)) < len(values):
            raise DperfError(messages.SWEPT_VALUE_REPEATED(place=place, option=option))
    _check_cell_count(math.prod(len(values) for values in sweep.values()))
    combinations = [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]
    return fixed, combinations


def _is_list_of_scalars(values: object) -> bool:
    if not isinstance(values, list) or not values:
        return False
    return not any(isinstance(value, list | dict) for value in values)


def _check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise DperfError(messages.TOO_MANY_CELLS(limit=MAX_CELLS))


def _cells(name: str, table: TomlTable, sources: SourcesByName, seed: int) -> Iterator[Cell]:
    """The cells of one `[analyses.NAME]` table."""
    place = f"analyses.{name}"
    if not _ANALYSIS_NAME.fullmatch(name):
        raise DperfError(messages.BAD_ANALYSIS_NAME(place=place))
    fixed, combinations = _expand_sweep(table, place)
    own_keys, common_options = split_keys(_AnalysisTable, fixed)
    analysis = _AnalysisTable(**validated(_AnalysisTable, own_keys, place))
    kind = analysis.kind or name
    require_known("kind", kind, KINDS, f"{place}.kind")

    for case in _cases(analysis, sources, place):
        _check_case_sources(case, kind)
        if KINDS[kind].takes_several:
            case = replace(case, sources=[SeveralSources.of(case.sources, case.place)])
        for swept in combinations:
            options = _checked_options(kind, case, common_options, swept, seed)
            for source in case.sources:
                labels = _cell_labels(analysis, case, source, swept)
                yield Cell(name, kind, source, options, labels, case.published)


def _cases_name_sources(analysis: _AnalysisTable) -> bool:
    """Whether each case goes with a source of its own, so that `scores` is not a dimension."""
    return any("scores" in case for case in analysis.cases)


def _cases(analysis: _AnalysisTable, sources: SourcesByName, place: str) -> Iterator[_Case]:
    has_own_source = _cases_name_sources(analysis)
    earlier_labels = set()
    for number, table in enumerate(analysis.cases or [{}], start=1):
        case_place = f"{place}.cases[{number}]" if analysis.cases else place
        own_keys, options = split_keys(_CaseTable, table)
        case = _CaseTable(**validated(_CaseTable, own_keys, case_place))
        names = one_or_many(case.scores or analysis.scores or list(sources))
        chosen = _named_sources(names, sources, case_place)

        label_words = key_value_words(options)
        if has_own_source:
            if len(chosen) != 1:
                raise DperfError(messages.CASE_NEEDS_ONE_SOURCE(place=case_place))
            label_words.insert(0, chosen[0].label)
        label = case.label or " ".join(label_words) or "default"
        if label in earlier_labels:
            raise DperfError(messages.CASE_LABEL_REPEATED(place=case_place, label=label))
        earlier_labels.add(label)
        yield _Case(case_place, label, chosen, options, case.published)


def _named_sources(names: list[str], sources: SourcesByName, place: str) -> list[SweepSource]:
    for name in names:
        require_known("scores", name, sources, f"{place}.scores")
    return [source for name in dict.fromkeys(names) for source in sources[name]]


def _check_case_sources(case: _Case, kind: str) -> None:
    for source in case.sources:
        if KINDS[kind].needs_scores and not source.has_scores:
            raise DperfError(
                messages.SOURCE_HAS_NO_SCORES(place=case.place, source=source.label, kind=kind)
            )


def _checked_options(
    kind: str, case: _Case, common_options: TomlTable, swept: TomlTable, seed: int
) -> TomlTable:
    """A cell's keywords: the config's seed, then the analysis's, the case's and the swept ones."""
    for option in swept:
        if option in case.options:
            raise DperfError(messages.CASE_OPTION_SWEPT(place=case.place, option=option))
    model = analysis_model(KINDS[kind].function)
    options = common_options | case.options | swept
    if "seed" in model.model_fields:
        options = {"seed": seed} | options
    other_keys = ["sweep", *_AnalysisTable.model_fields, *_CaseTable.model_fields]
    options = validated(model, options, case.place, other_keys=other_keys)
    with errors_at(case.place):
        check_options(kind, options, for_scores=any(source.has_scores for source in case.sources))
    return options


def _cell_labels(
    analysis: _AnalysisTable, case: _Case, source: SweepSource, swept: TomlTable
) -> dict[str, Any]:
    labels = {}
    if not _cases_name_sources(analysis):
        labels["scores"] = source.label
    if analysis.cases:
        labels["case"] = case.label
    for option, value in swept.items():
        labels[_DIMENSION_NAMES.get(option, option)] = value
    return labels
