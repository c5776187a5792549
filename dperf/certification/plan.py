"""A test plan, from TOML or a dict, checked whole before any log is opened.

docs/certification.md lists the keys.
"""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from pydantic import Field

from dperf._toml import StrictTable, TomlTable, errors_at, errors_in, require_known, validated
from dperf._validation import choice, one_or_many, probability, whole_number
from dperf.certification import presets
from dperf.errors import DperfError
from dperf.messages import certification as messages
from dperf.results import plain
from dperf.sequential.design import MIN_RATE, FmrAssumption

RequiredRate = Literal["fnmr", "fmr", "iapar", "fta", "fte"]
BoundMethod = Literal["robust", "bootstrap", "normal", "observed"]
Stop = Literal["fixed", "early"]
# A file with other fingers or eyes of earlier people is a later day's, or part of their visit.
FileSplit = Literal["days", "instances"]
# What the schemes' own methods take to be independent: people, or each finger or eye.
IndependentUnit = Literal["person", "instance"]
# Which comparisons make a group's FMR: those within it, or all with a probe from it.
GroupPairs = Literal["within", "probe"]

MIN_REPLICATES = 1000
MAX_REPLICATES = 100_000
CREW = "crew"  # the name of the crew's own row among the requirements

# What a plan's `[report]` may say, with the words that head it in the report.
REPORT_ITEMS = {
    "laboratory": "Laboratory",
    "product": "Product",
    "configuration": "Configuration",
    "modality": "Modality",
    "threshold": "Threshold",
    "tools": "Tools",
    "period": "Period",
    "place": "Place",
    "transaction": "What a transaction is",
    "environment": "Environment",
    "habituation": "Habituation",
    "recruitment": "Recruitment",
    "exclusions": "Exclusions by the laboratory",
    "rationale": "Rationale for the method",
}


@dataclass(frozen=True)
class Requirement:
    """One `[requirements.NAME]` table, with the plan's defaults filled in.

    Attributes:
        name: The table's name.
        error: The rate that it limits.
        limit: The bound on the rate must be at most this.
        acceptable: For stopping early, the rate at which a device should pass.
        method: How the bound is worked out.
        confidence: The bound's level.
        sides: 2 if the bound is the top of a two-sided interval.
        assumption: For FMR, how false matches are taken to fall on people.
        unit: What `method` takes to be independent.
        by: The attributes whose every group must meet the limit.
        groups: Groups that must be among them, if `by` names one attribute.
        pairs: For FMR, which comparisons belong to a group.
        species: For IAPAR, the species that must have been tried.
        min_species: For IAPAR, how many species must have been tried.
        min_people: The fewest people in each group or species.
        min_attempts: The fewest attempts or transactions in each group or species.
    """

    name: str
    error: RequiredRate
    limit: float
    acceptable: float
    method: BoundMethod
    confidence: float
    sides: int
    assumption: FmrAssumption
    unit: IndependentUnit = "person"
    by: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    pairs: GroupPairs = "within"
    species: tuple[str, ...] = ()
    min_species: int = 0
    min_people: int = 0
    min_attempts: int = 0

    @property
    def alpha(self) -> float:
        """The chance allowed that the true rate lies above the bound."""
        return (1 - self.confidence) / self.sides


@dataclass(frozen=True)
class Quota:
    """The share of the crew that one group must make up."""

    attribute: str
    group: str
    least: float
    most: float


@dataclass(frozen=True)
class CrewRules:
    """The `[crew]` table.

    Attributes:
        min_people: The fewest people.
        min_instances: The fewest fingers or eyes. A person without any counts as one.
        max_instances_each: The most fingers or eyes of one person that count towards that.
        quotas: The shares of groups.
    """

    min_people: int = 0
    min_instances: int = 0
    max_instances_each: int | None = None
    quotas: tuple[Quota, ...] = ()


@dataclass(frozen=True)
class CertificationPlan:
    """A checked plan.

    Attributes:
        requirements: In the order of the file.
        stop: Whether the test has a fixed size, or ends as soon as the verdict is known.
        beta: For stopping early, the chance allowed that an acceptable device fails the plan.
        files: For stopping early, how the logs are split into files; None if it is not said.
        replicates: Of the bootstrap.
        seed: Of the bootstrap.
        crew: The crew's least size and quotas.
        name: What the plan calls itself.
        source: Where its figures come from.
        report: The entries of `[report]`, as text, by the keys of `REPORT_ITEMS`.
        table: The plan as it was given.
    """

    requirements: tuple[Requirement, ...]
    stop: Stop
    beta: float
    files: FileSplit | None
    replicates: int
    seed: int
    crew: CrewRules
    name: str | None
    source: str | None
    report: Mapping[str, str]
    table: TomlTable


# A preset's name, a TOML file, or the same keys as a dict.
PlanSource: TypeAlias = str | os.PathLike[str] | Mapping[str, object]


class _SharedKeys(StrictTable):
    """The keys that the plan sets for all requirements, and that each may set for itself."""

    confidence: float = 0.8
    sides: int = 1
    method: str = "robust"
    assumption: str = "typical"


class _PlanKeys(_SharedKeys):
    name: str | None = None
    source: str | None = None
    stop: str = "fixed"
    beta: float = 0.1
    files: str | None = None
    replicates: float = 5000
    seed: int = 0
    requirements: dict[str, TomlTable] = Field(min_length=1)
    crew: TomlTable = Field(default={})
    report: TomlTable = Field(default={})


class _RequirementKeys(_SharedKeys):
    error: str
    limit: float
    acceptable: float | None = None
    unit: str = "person"
    by: str | list[str] = Field(default=[])
    groups: list[str] = Field(default=[])
    pairs: str = "within"
    species: list[str] = Field(default=[])
    min_species: float = 0
    min_people: float = 0
    min_attempts: float = 0


class _CrewKeys(StrictTable):
    min_people: float = 0
    min_instances: float = 0
    max_instances_each: float | None = None
    quotas: dict[str, TomlTable] = Field(default={})


def read_plan(source: PlanSource) -> CertificationPlan:
    """The plan of a preset, a file or a dict. A file of a preset's name is read in its place."""
    if isinstance(source, Mapping):
        with errors_in("The plan"):
            return _checked_plan(plain(source))
    if not isinstance(source, str | os.PathLike):
        raise DperfError(messages.NOT_A_PLAN(type=type(source).__name__))
    file = Path(source).expanduser()
    if not file.is_file() and str(source) not in presets.NAMES:
        raise DperfError(messages.NO_SUCH_PLAN(path=source, presets=", ".join(presets.NAMES)))
    with errors_in(source):
        if file.is_file():
            text = file.read_text(encoding="utf-8-sig")
        else:
            text = presets.preset_text(str(source))
        return _checked_plan(tomllib.loads(text))


def _checked_plan(table: TomlTable) -> CertificationPlan:
    keys = _PlanKeys(**validated(_PlanKeys, table, place=""))
    shared = keys.model_dump(include=set(_SharedKeys.model_fields))
    _check_shared_keys(keys)
    stop = choice(keys.stop, "stop", get_args(Stop))
    beta = probability(keys.beta, "beta")
    crew = _crew_rules(keys.crew)
    if CREW in keys.requirements:
        raise DperfError(messages.RESERVED_NAME(name=CREW))

    requirements = []
    for name, own in keys.requirements.items():
        place = f"requirements.{name}"
        own_keys = _RequirementKeys(**shared | validated(_RequirementKeys, own, place))
        with errors_at(place):
            requirement = _requirement(name, own_keys)
            _check_keys_apply(requirement, given=own)
            if stop == "early" and requirement.alpha + beta >= 1:
                raise DperfError(messages.BETA_TOO_LARGE(most=1 - requirement.alpha))
        requirements.append(requirement)

    report = _report_items(keys.report)
    return CertificationPlan(
        requirements=tuple(requirements),
        stop=stop,
        beta=beta,
        files=None if keys.files is None else choice(keys.files, "files", get_args(FileSplit)),
        replicates=whole_number(
            keys.replicates, "replicates", least=MIN_REPLICATES, most=MAX_REPLICATES
        ),
        seed=whole_number(keys.seed, "seed", least=0),
        crew=crew,
        name=keys.name,
        source=keys.source,
        report=report,
        table=table | {"report": report},
    )


def _check_shared_keys(keys: _SharedKeys) -> None:
    if probability(keys.confidence, "confidence") < 0.5:
        raise DperfError(messages.CONFIDENCE_TOO_LOW(value=keys.confidence))
    whole_number(keys.sides, "sides", least=1, most=2)
    choice(keys.method, "method", get_args(BoundMethod))
    choice(keys.assumption, "assumption", get_args(FmrAssumption))


def _requirement(name: str, keys: _RequirementKeys) -> Requirement:
    _check_shared_keys(keys)
    limit = probability(keys.limit, "limit")
    if limit < MIN_RATE:
        raise DperfError(messages.LIMIT_TOO_SMALL(least=MIN_RATE, value=limit))
    acceptable = limit / 2
    if keys.acceptable is not None:
        acceptable = probability(keys.acceptable, "acceptable")
    if acceptable >= limit:
        raise DperfError(messages.ACCEPTABLE_AT_LIMIT(acceptable=acceptable, limit=limit))
    return Requirement(
        name=name,
        error=choice(keys.error, "error", get_args(RequiredRate)),
        limit=limit,
        acceptable=acceptable,
        method=choice(keys.method, "method", get_args(BoundMethod)),
        confidence=keys.confidence,
        sides=keys.sides,
        assumption=choice(keys.assumption, "assumption", get_args(FmrAssumption)),
        unit=choice(keys.unit, "unit", get_args(IndependentUnit)),
        by=tuple(dict.fromkeys(one_or_many(keys.by))),
        groups=tuple(keys.groups),
        pairs=choice(keys.pairs, "pairs", get_args(GroupPairs)),
        species=tuple(keys.species),
        min_species=whole_number(keys.min_species, "min_species", least=0),
        min_people=whole_number(keys.min_people, "min_people", least=0),
        min_attempts=whole_number(keys.min_attempts, "min_attempts", least=0),
    )


def _check_keys_apply(requirement: Requirement, *, given: TomlTable) -> None:
    """Refuse a key that would be ignored, as its author expects something of it."""
    only_for = {"species": "iapar", "min_species": "iapar", "pairs": "fmr", "assumption": "fmr"}
    for key, error in only_for.items():
        if key in given and requirement.error != error:
            raise DperfError(messages.KEY_OF_ANOTHER_ERROR(key=key, error=error))
    if "pairs" in given and not requirement.by:
        raise DperfError(messages.KEY_NEEDS_BY(key="pairs"))
    if requirement.groups and len(requirement.by) != 1:
        raise DperfError(messages.KEY_NEEDS_BY(key="groups"))
    if requirement.unit == "instance" and requirement.method == "robust":
        raise DperfError(messages.ROBUST_COUNTS_PEOPLE())


def _crew_rules(table: TomlTable) -> CrewRules:
    keys = _CrewKeys(**validated(_CrewKeys, table, CREW))
    quotas = []
    for attribute, shares in keys.quotas.items():
        with errors_at(f"crew.quotas.{attribute}"):
            quotas += _quotas(attribute, shares)
    with errors_at(CREW):
        most_each = None
        if keys.max_instances_each is not None:
            most_each = whole_number(keys.max_instances_each, "max_instances_each", least=1)
        return CrewRules(
            min_people=whole_number(keys.min_people, "min_people", least=0),
            min_instances=whole_number(keys.min_instances, "min_instances", least=0),
            max_instances_each=most_each,
            quotas=tuple(quotas),
        )


def _quotas(attribute: str, shares: TomlTable) -> list[Quota]:
    quotas = []
    for group, span in shares.items():
        match span:
            case [int() | float() as least, int() | float() as most] if (
                0 <= least <= most <= 1 and most > 0
            ):
                quotas.append(Quota(attribute, group, float(least), float(most)))
            case _:
                raise DperfError(messages.BAD_QUOTA(group=group, value=span))
    total = sum(quota.least for quota in quotas)
    if round(total, 9) > 1:
        raise DperfError(messages.QUOTAS_EXCEED_CREW(total=total))
    return quotas


def _report_items(table: TomlTable) -> dict[str, str]:
    """The entries that say something. An empty one, as in a preset, was not supplied."""
    items = {}
    for key, value in table.items():
        require_known("key", key, REPORT_ITEMS, f"report.{key}")
        if not isinstance(value, str | int | float | date):
            raise DperfError(messages.REPORT_ITEM_NOT_TEXT(key=key))
        if str(value).strip():
            items[key] = str(value).strip()
    return items
