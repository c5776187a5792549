"""The one step that gives the columns of a table of pairs their roles, whatever it came from.

Names settle the score and the ids, in `main_roles`, before any row is read. The other roles may
rest on a column's words too, and a word such as "spoof" may first occur in the last row. So
`with_roles` settles those once the whole table has been read. `dperf.scores.roles` describes what
it makes.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.messages import scores as score_messages
from dperf.messages.tables import listed, quoted
from dperf.scores import ids, placeholders
from dperf.scores.attributes import attribute_names
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.ids import ID_COLUMNS, Coded
from dperf.scores.roles import OUTCOMES, SetAside
from dperf.tables import telling_words, vocabulary
from dperf.tables.reading import Reading
from dperf.tables.roles import assign_roles, columns_named_for
from dperf.tables.vocabulary import CLASS_WORDS, Outcome, find_name, meaning

MAIN_ROLES = (*ID_COLUMNS, "mated", "score")
OTHER_ROLES = (
    *("probe_instance", "reference_instance", "instance", "class", "species", "source"),
    "bona_fide",
    *("outcome", "fta", "fte", "failed", "transaction", "attempt", "session", "time"),
)
# What a row says of its class. The first two are the values of `mated`.
CLASS_CODES = {"impostor": 0, "genuine": 1, "attack": 2, None: 3}
_ATTACK = CLASS_CODES["attack"]
_UNSTATED = CLASS_CODES[None]
# Beside the subjects, any other name for `mated`, such as "label", may mean something else.
_SURELY_MATED = ("mated", "is_mated", "genuine", "is_genuine")
_MAX_SPECIES = 200
_MIN_PLACEHOLDERS = 3
_MAX_INSTANCES = 20  # A column called "finger" with more values holds a matcher's whole scores.


def main_roles(names: Iterable[str], chosen: Mapping[str, str], path: Path | str) -> dict[str, str]:
    """The column that has each of `MAIN_ROLES`, by the user's choice or else by its name.

    Args:
        names: The table's names for its columns.
        chosen: The user's choice of a column for some roles. "" says that none has the role.
        path: What to call the table in a message.
    """
    names = list(names)
    named = {role: name for role, name in chosen.items() if name}
    wanted = [role for role in MAIN_ROLES if chosen.get(role) != ""]
    assign_roles(names, [*MAIN_ROLES, *OTHER_ROLES], named, path)  # refuses a wrong choice
    unknown = set(chosen).difference(MAIN_ROLES, OTHER_ROLES)
    if unknown:
        assign_roles(names, [*MAIN_ROLES, *OTHER_ROLES], dict.fromkeys(unknown, ""), path)
    assigned = assign_roles(names, [*wanted, *named], named, path)
    roles = {role: name for role, name in assigned.items() if role in MAIN_ROLES}

    has_subjects = "probe_subject" in roles and "reference_subject" in roles
    if (
        has_subjects
        and "mated" not in named
        and not find_name(roles.get("mated", ""), _SURELY_MATED)
    ):
        roles.pop("mated", None)
    truth = find_name("ground_truth", names) or find_name("truth", names)
    may_be_decisions = find_name(roles.get("mated", ""), vocabulary.MATED_OR_DECISION_NAMES)
    if truth and may_be_decisions and "mated" not in named and truth not in assigned.values():
        roles["mated"] = truth
    # "model" may name matchers, whose scores must not be fused as one person's references.
    is_model = "reference" not in named and roles.get("reference", "").lower() == "model"
    if is_model and (has_subjects or "probe" not in roles):
        del roles["reference"]
    if not {"probe", "reference"} & {*roles, *chosen}:
        roles |= vocabulary.numbered_samples(set(names) - set(assigned.values()))
    return roles


def with_roles(
    score: NumpyOrDask,
    columns: Mapping[str, Coded],
    stated: NumpyOrDask | None,
    chosen: Mapping[str, str],
) -> xr.Dataset:
    """A Dataset in the `pairs` layout, still unchecked, whose `Reading` names the other roles.

    Args:
        score: The score of each row.
        columns: The ids by their roles, and every other text column by its name.
        stated: What the column `mated` says, if there is one: booleans, or `CLASS_CODES`.
        chosen: As for `main_roles`.
    """
    table = _TextColumns(columns, chosen)
    failure_kind = _failure_kinds(table, score)
    stated, species = _classes_and_species(table, stated)
    made = _instances(table)
    for role in ("transaction", "attempt", "session", "time"):
        names = table.named_for(role)
        if names:
            made[role] = table.take(role, names[0])
    if species is not None:
        made["attack_species"] = species

    has_subjects = "probe_subject" in columns and "reference_subject" in columns
    if not has_subjects and stated is None:
        raise DperfError(score_messages.MATES_UNKNOWN())
    rows = _RowMeanings(
        stated=stated,
        same_person=_same_label(columns, "subject") if has_subjects else None,
        same_instance=_same_instance(made),
        failure_kind=failure_kind,
    )
    fields = {"score": score, **rows.fields(species)}
    if failure_kind is not None:
        fields["score"] = np.where(failure_kind == 0, score, np.nan)
        fields["failure_kind"] = failure_kind
    _require_ids(columns, fields)

    coords: dict[str, Any] = {}
    for name, column in {**columns, **made}.items():
        coords |= ids.coded_variables(name, column)
    variables = {name: ("pair", values) for name, values in fields.items()}
    roles = {role: " and ".join(names) for role, names in table.taken.items()}
    return Reading("pairs", roles, table.untaken()).attach(
        xr.Dataset(variables, coords, {"layout": "pairs"})
    )


@dataclass
class _TextColumns:
    """A table's text columns, and a record of the roles that they have been given."""

    columns: Mapping[str, Coded]
    chosen: Mapping[str, str]
    taken: dict[str, list[str]] = field(default_factory=dict)

    def named_for(self, role: str) -> list[str]:
        """The columns that may have the role. One that the user chose has no other."""
        names = [name for name in self.columns if name not in ID_COLUMNS]
        if role in self.chosen:
            name = find_name(self.chosen[role], names)
            return [name] if name else []
        free = [name for name in names if not find_name(name, self.chosen.values())]
        return columns_named_for(role, free)

    def without_role(self, *roles: str) -> dict[str, AnyArray]:
        """The labels of the columns whose cells may give them one of `roles`, if none is chosen."""
        if not self.chosen.keys().isdisjoint(roles):
            return {}
        free = [name for name in self.untaken() if not find_name(name, self.chosen.values())]
        return {name: self.columns[name].labels for name in free}

    def is_doubtful(self, role: str, name: str) -> bool:
        """Whether the column has the role only if its words bear that out."""
        return role not in self.chosen and vocabulary.is_vague(name)

    def take(self, role: str, name: str) -> Coded:
        self.taken.setdefault(role, []).append(name)
        return self.columns[name]

    def untaken(self) -> list[str]:
        taken = {name for names in self.taken.values() for name in names}
        return [name for name in self.columns if name not in taken and name not in ID_COLUMNS]


def _choice(role: str, name: str) -> str:
    """How a user says that a column has a role, or with "" that none has."""
    return f'columns={{"{role}": "{name}"}}'


def _by_rows(function: Callable[..., AnyArray], *arrays: NumpyOrDask, dtype: type) -> NumpyOrDask:
    """`function` of arrays along the rows, block by block if any is lazy. Some may be None."""
    if not any(isinstance(array, da.Array) for array in arrays):
        return function(*arrays)
    arrays_and_axes: list[Any] = []
    for array in arrays:
        arrays_and_axes += [None, None] if array is None else [da.asarray(array), "i"]
    return da.blockwise(function, "i", *arrays_and_axes, meta=np.empty(0, dtype))


def _of_each_row(column: Coded, of_each_label: Iterable[int], dtype: type = np.int8) -> NumpyOrDask:
    return _by_rows(np.array(list(of_each_label), dtype).take, column.codes, dtype=dtype)


# Outcomes


def _failure_kinds(table: _TextColumns, score: NumpyOrDask) -> NumpyOrDask | None:
    """Each row's position in `OUTCOMES`. Where columns differ, the later in that list holds."""
    kinds = []
    for name in table.named_for("outcome"):
        outcomes = _outcomes_of_labels(table, name)
        if outcomes is None:
            continue
        kind = _of_each_row(table.take("outcome", name), map(OUTCOMES.index, outcomes))
        share = float((kind == OUTCOMES.index("failed")).mean())
        if share > 0.5 and "outcome" not in table.chosen:
            raise DperfError(messages.MOSTLY_FAILURES(share=share, **_outcome_remedies(name)))
        kinds.append(kind)
    kinds += _failures_under_doubtful_names(table, score)
    # "FTA" may stand in the place of a class, or in a column of any name.
    others = table.without_role("outcome")
    marking = [name for name, labels in others.items() if telling_words.marks_failures(labels)]
    for name in dict.fromkeys([*_class_columns(table), *marking]):
        said = [meaning(label, vocabulary.OUTCOME_WORDS) for label in table.columns[name].labels]
        if any(said):
            positions = [OUTCOMES.index(outcome or "ok") for outcome in said]
            kinds.append(_of_each_row(table.take("outcome", name), positions))
    for role in OUTCOMES[1:]:
        for name in table.named_for(role):
            column = table.take(role, name)
            has_failed = [bool(_yes_or_no(label, name, role)) for label in column.labels]
            kinds.append(_of_each_row(column, np.where(has_failed, OUTCOMES.index(role), 0)))
    kinds += _failures_by_their_scores(table, score, kinds)
    return reduce(np.maximum, kinds) if kinds else None


def _failures_by_their_scores(
    table: _TextColumns, score: NumpyOrDask, known_kinds: list[NumpyOrDask]
) -> list[NumpyOrDask]:
    """What a column of any name reports, if some of its values go with one constant score.

    Codes beside a 0 or an "ok" are failures. Any other values may as well be decisions or groups.
    """
    columns = table.without_role("outcome")
    other_roles = [role for role in (*OTHER_ROLES, "mated") if role != "outcome"]
    explained = {name for role in other_roles for name in columns_named_for(role, columns)}
    names = [
        name
        for name, labels in columns.items()
        if name not in explained and 1 < len(labels) <= placeholders.MAX_LABELS
    ]
    if not names:
        return []
    rows = placeholders.rows_to_examine(len(score))
    some_scores = np.array(score[rows], float)
    for kind in known_kinds:
        some_scores[np.asarray(kind[rows]) != 0] = np.nan
    if "probe" in table.columns and "reference" in table.columns:
        sides = (table.columns["probe"], table.columns["reference"])
        probe, reference = (side.labels[np.asarray(side.codes[rows])] for side in sides)
        some_scores[probe == reference] = np.nan  # a sample against itself has a constant score too
    for name in names:
        codes, labels = table.columns[name]
        some_codes = np.asarray(codes[rows])
        found = placeholders.find_placeholder(some_scores, some_codes, len(labels))
        if found is None:
            continue
        outcomes = [vocabulary.outcome_of(label) for label in labels]
        is_failure = np.array([outcome != "ok" for outcome in outcomes])
        is_seen = np.bincount(some_codes[~np.isnan(some_scores)], minlength=len(labels)) > 0
        are_flags = all(meaning(label, vocabulary.YES_NO_WORDS) is not None for label in labels)
        if are_flags or (is_failure != found.is_marked)[is_seen].any():
            raise DperfError(
                messages.CONSTANT_SCORE_FOR_VALUES(
                    name=name,
                    values=listed(labels[found.is_marked]),
                    score=found.score,
                    as_nothing=_choice("outcome", ""),
                )
            )
        positions = [OUTCOMES.index(outcome or "failed") for outcome in outcomes]
        return [_of_each_row(table.take("outcome", name), positions)]
    return []


def _failures_under_doubtful_names(table: _TextColumns, score: NumpyOrDask) -> list[NumpyOrDask]:
    """What columns such as `error` and `success` report, unless they are about decisions.

    Flags are failures if the few rows that they mark all have one score, which is a placeholder.
    """
    kinds = []
    columns = table.without_role("outcome")
    for role in ("error", "succeeded"):
        for name in columns_named_for(role, columns):
            outcomes = [_doubtful_outcome(label, role) for label in columns[name]]
            kind = _of_each_row(table.columns[name], map(OUTCOMES.index, outcomes))
            share = float((kind != 0).mean())
            are_messages = role == "error" and telling_words.are_error_messages(columns[name])
            if are_messages and share > 0.5:
                raise DperfError(messages.MOSTLY_FAILURES(share=share, **_outcome_remedies(name)))
            if are_messages or (0 < share < 0.5 and _is_placeholder(score, kind != 0)):
                table.take("outcome", name)
                kinds.append(kind)
    return kinds


def _doubtful_outcome(label: str, role: str) -> Outcome:
    says_yes = meaning(label, vocabulary.YES_NO_WORDS)
    if role == "succeeded":
        return "failed" if says_yes is False else "ok"
    return "ok" if says_yes is False else vocabulary.outcome_of(label) or "failed"


def _is_placeholder(score: NumpyOrDask, is_marked: NumpyOrDask) -> bool:
    """Whether several marked rows all have one score, which no other row has."""
    marked = np.asarray(score[is_marked])
    values = np.unique(marked[~np.isnan(marked)])
    if len(values) != 1 or len(marked) < _MIN_PLACEHOLDERS:
        return False
    return not ((score == values[0]) & ~is_marked).any()


def _outcomes_of_labels(table: _TextColumns, name: str) -> list[Outcome] | None:
    """What each label of a column says, or None if it turns out to be no column of outcomes."""
    labels = table.columns[name].labels
    outcomes = [vocabulary.outcome_of(label) for label in labels]
    if not table.is_doubtful("outcome", name):
        return [outcome or "failed" for outcome in outcomes]

    # A column called "result" or "status" may as well hold the matcher's decisions.
    decisions = {**vocabulary.DECISION_WORDS, **CLASS_WORDS}
    if name != "status":
        decisions |= vocabulary.SUCCESS_WORDS
    says_ok = find_name("ok", labels) is not None
    has_other_codes = any(meaning(label, decisions) is None for label in labels if label.isdigit())
    settled: list[Outcome] = []
    unknown = []
    for label, outcome in zip(labels, outcomes, strict=True):
        if says_ok and meaning(label, vocabulary.SUCCESS_WORDS) is False:
            settled.append("failed")
        elif name == "status" and label == "1" and not has_other_codes:
            unknown.append(label)
        elif meaning(label, decisions) is not None and not (has_other_codes and label.isdigit()):
            settled.append("ok")
        elif outcome is None:
            unknown.append(label)
        else:
            settled.append(outcome)
    has_failures = any(outcome != "ok" for outcome in settled)
    if unknown and (has_failures or "ok" in outcomes):
        raise DperfError(
            messages.UNKNOWN_OUTCOME(label=quoted(unknown[0]), **_outcome_remedies(name))
        )
    return settled if has_failures else None


def _outcome_remedies(name: str) -> dict[str, str]:
    return {
        "name": name,
        "as_outcome": _choice("outcome", name),
        "as_nothing": _choice("outcome", ""),
    }


def _yes_or_no(label: str, name: str, role: str) -> bool | None:
    says = meaning(label, vocabulary.YES_NO_WORDS)
    if says is None and label.lower() not in vocabulary.MISSING_WORDS:
        raise DperfError(
            messages.NOT_YES_OR_NO(name=name, label=quoted(label), as_nothing=_choice(role, ""))
        )
    return says


# Classes and attacks


def stated_classes(labels: Iterable[str], codes: IntArray) -> tuple[AnyArray, BoolArray]:
    """What each row of a column such as `mated` says, and whether that is no known word.

    The classes are booleans, unless there are attacks: then they are `CLASS_CODES`.
    """
    class_codes = np.array([CLASS_CODES[meaning(label, CLASS_WORDS)] for label in labels], np.int8)
    classes = class_codes.take(codes)
    return classes if _ATTACK in class_codes else classes == 1, classes == _UNSTATED


def says_class(labels: Iterable[str]) -> bool:
    """Whether some label is a word that can only name a class, as "target" and "spoof" are."""
    words = [label for label in labels if meaning(label, vocabulary.YES_NO_WORDS) is None]
    telling = [word for word in words if not find_name(word, vocabulary.EVERYDAY_CLASS_WORDS)]
    return any(
        meaning(word, CLASS_WORDS) or find_name(word, ["bona fide", "live"]) for word in telling
    )


def _classes_and_species(
    table: _TextColumns, stated: NumpyOrDask | None
) -> tuple[NumpyOrDask | None, Coded | None]:
    """Each row's stated class and, if there may be attacks, its species."""
    for name in _class_columns(table):
        column = table.take("class", name)
        classes = _of_each_row(column, (_class_code(label, name) for label in column.labels))
        stated = _by_rows(_joined_classes, stated, classes, dtype=np.int8)
    for name in table.named_for("bona_fide"):
        column = table.take("bona_fide", name)
        is_attack = [_yes_or_no(label, name, "bona_fide") is False for label in column.labels]
        classes = _of_each_row(column, np.where(is_attack, _ATTACK, _UNSTATED))
        stated = _by_rows(_joined_classes, stated, classes, dtype=np.int8)

    species = None
    for name in table.named_for("species") or _species_by_their_cells(table, stated):
        column = table.take("species", name)
        named = np.array([vocabulary.species_of(label) for label in column.labels], object)
        species = _first_named(species, ids.relabelled(column, named))
    if species is not None:
        codes = [_ATTACK if label else _UNSTATED for label in species.labels]
        stated = _by_rows(_joined_classes, stated, _of_each_row(species, codes), dtype=np.int8)
    if stated is None or stated.dtype == bool or not (stated == _ATTACK).any():
        return stated, None

    for name in table.named_for("source"):
        if species is None and len(table.columns[name].labels) <= _MAX_SPECIES:
            species = table.take("species", name)
    return stated, _species_of_attacks(stated == _ATTACK, species)


def _species_by_their_cells(table: _TextColumns, stated: NumpyOrDask | None) -> list[str]:
    """The columns that mark attacks under some other name, if no column has marked any yet."""
    if stated is not None and stated.dtype != bool and (stated == _ATTACK).any():
        return []
    columns = table.without_role("class", "species")
    return [name for name, labels in columns.items() if telling_words.marks_attacks(name, labels)]


def _class_columns(table: _TextColumns) -> list[str]:
    names = table.named_for("class")
    if "class" in table.chosen:
        return names
    if "mated" not in table.chosen:
        names += table.named_for("mated")  # such as "label", beside the subjects
    return [name for name in names if says_class(table.columns[name].labels)]


def _class_code(label: str, name: str) -> int:
    row_class = meaning(label, CLASS_WORDS)
    is_outcome = meaning(label, vocabulary.OUTCOME_WORDS) is not None
    if row_class is None and vocabulary.species_of(label) and not is_outcome:
        raise DperfError(
            messages.UNKNOWN_CLASS(
                name=name,
                label=quoted(label),
                as_species=_choice("species", name),
                as_nothing=_choice("class", ""),
            )
        )
    return CLASS_CODES[row_class]


def _joined_classes(first: IntArray | None, second: IntArray) -> IntArray:
    """An attack if either says so, and otherwise what the first to say anything says."""
    if first is None:
        return second
    return np.where((second == _ATTACK) | (first == _UNSTATED), second, first).astype(np.int8)


def _first_named(first: Coded | None, second: Coded) -> Coded:
    """The species that says most, of two columns such as `is_attack` and `attack_type`."""
    if first is None:
        return second

    def more_telling(one: str, other: str) -> str:
        return one if one not in ("", vocabulary.UNNAMED_SPECIES) else other or one

    return _combined(first, second, more_telling)


def _combined(first: Coded, second: Coded, label_of: Callable[[str, str], str]) -> Coded:
    """One column from two that have few labels."""
    labels = np.array([label_of(a, b) for a in first.labels for b in second.labels], object)
    codes = first.codes.astype(np.int32) * len(second.labels) + second.codes
    return ids.relabelled(Coded(codes, labels), labels)


def _species_of_attacks(is_attack: NumpyOrDask, species: Coded | None) -> Coded:
    """A species for every attack, in one spelling, and "" for every other row."""
    unnamed = vocabulary.UNNAMED_SPECIES
    attack = Coded(is_attack.astype(np.int32), np.array(["", unnamed], object))
    if species is None:
        return attack
    spelling: dict[str, str] = {}
    for label in sorted(species.labels):
        spelling.setdefault(label.casefold(), label)
    return _combined(
        attack, species, lambda kind, label: kind and (spelling[label.casefold()] or unnamed)
    )


# Instances


def _instances(table: _TextColumns) -> dict[str, Coded]:
    """The instance of each side that has one. Columns such as `hand` and `finger` make up one."""
    parts: dict[str, list[Coded]] = {"probe_instance": [], "reference_instance": []}
    if table.chosen.get("instance") == "":
        return {}
    for role, columns in parts.items():
        columns += [table.take(role, name) for name in _instance_columns(table, role)]
    plain = [table.take("instance", name) for name in _instance_columns(table, "instance")]
    # Beside one side's own column, a plain one is the other side's.
    bare_sides = [role for role, columns in parts.items() if not columns]
    for role in bare_sides or parts:
        parts[role] += plain

    instances = {}
    for role, columns in parts.items():
        spelt = [ids.relabelled(column, instance_names(column.labels)) for column in columns]
        if spelt:
            instances[role] = reduce(partial(_combined, label_of=_joined_words), spelt)
    return instances


def _instance_columns(table: _TextColumns, role: str) -> list[str]:
    """The columns that have one of the roles of instances, by their names or else their cells."""
    names = table.named_for(role)
    if role not in table.chosen:
        twins = vocabulary.twin_columns(role, table.columns)
        may_be_scores = names if role == "instance" else twins
        too_varied = [n for n in may_be_scores if len(table.columns[n].labels) > _MAX_INSTANCES]
        names = [name for name in names if name not in too_varied]
    if not names:
        labels = table.without_role(role)
        names = telling_words.finger_columns(role, labels)
    return sorted(names, key=_part)


def _part(name: str) -> str:
    """A column's name without its side, so that both sides' columns sort alike."""
    side_words = [word for words in vocabulary.SIDE_WORDS.values() for word in words]
    part = vocabulary.normalised(name)
    for word in sorted(map(vocabulary.normalised, side_words), key=len, reverse=True):
        part = part.removeprefix(word).removesuffix(word)
    return part


def _joined_words(first: str, second: str) -> str:
    return f"{first} {second}".strip()


def instance_names(labels: AnyArray) -> AnyArray:
    """Labels of instances, each in its usual spelling."""
    return np.array([vocabulary.instance_of(label) for label in ids.as_text(labels)], object)


def with_instances(
    matrix: xr.Dataset,
    probe_instances: ArrayLike | None,
    reference_instances: ArrayLike | None,
    *,
    one_set: bool,
) -> xr.Dataset:
    """Scores in the `matrix` layout, with the instance of each probe and of each reference.

    In one set against itself, the probes' serve for both sides, and may be among the attributes.
    """
    if one_set:
        if probe_instances is None:
            probe_instances = instances_among(
                {name: matrix[name].values for name in attribute_names(matrix)}
            )
        if reference_instances is None:
            reference_instances = probe_instances
    if probe_instances is None and reference_instances is None:
        return matrix
    if probe_instances is None or reference_instances is None:
        raise DperfError(messages.INSTANCES_OF_ONE_SIDE())
    coords = {}
    for side, values in (("probe", probe_instances), ("reference", reference_instances)):
        given = ids.as_ids(values, f"{side}_instances", count=matrix.sizes[side])
        codes, labels = pd.factorize(given)
        coords[f"{side}_instance"] = (side, instance_names(labels)[codes])
    _require_common_instance(*(pd.unique(names) for _, names in coords.values()))
    return matrix.assign_coords(coords)


def instances_of_both_sides(
    probe_columns: Mapping[str, AnyArray], reference_columns: Mapping[str, AnyArray]
) -> dict[str, Any]:
    """The keywords that give a matrix its instances, if the columns of both sides name them."""
    probes = instances_among(probe_columns)
    references = instances_among(reference_columns, "reference")
    if probes is None or references is None:
        return {}
    return {"probe_instances": probes, "reference_instances": references}


def instances_among(columns: Mapping[str, AnyArray], side: str = "probe") -> AnyArray | None:
    """The instance of each of one side's samples, if some of its columns are named for that."""
    names = [
        *columns_named_for(f"{side}_instance", columns),
        *columns_named_for("instance", columns),
    ]
    parts = [instance_names(np.asarray(columns[name])) for name in sorted(names, key=_part)]
    return (
        np.array([" ".join(words) for words in zip(*parts, strict=True)], object) if parts else None
    )


def _require_common_instance(probe_labels: AnyArray, reference_labels: AnyArray) -> None:
    """Refuse sides of which each has an instance that the other lacks, as two spellings would."""
    probes = set(probe_labels) - {""}
    references = set(reference_labels) - {""}
    if probes - references and references - probes:
        raise DperfError(
            messages.NO_INSTANCE_IN_COMMON(
                probes=listed(sorted(probes - references)),
                references=listed(sorted(references - probes)),
                as_nothing=_choice("instance", ""),
            )
        )


def _same_label(columns: Mapping[str, Coded], role: str) -> NumpyOrDask:
    """Whether the two sides of each row have the same "subject" or "instance"."""
    probe = columns[f"probe_{role}"]
    reference = columns[f"reference_{role}"]
    reference_table, probe_table, _ = ids.common_codes(reference, probe)
    probe_codes = _of_each_row(probe, probe_table, np.int32)
    return probe_codes == _of_each_row(reference, reference_table, np.int32)


def _same_instance(made: Mapping[str, Coded]) -> NumpyOrDask | None:
    """1 where the sides are one instance, 0 where they are two, and -1 where only one is named."""
    if "probe_instance" not in made or "reference_instance" not in made:
        return None
    probe = made["probe_instance"]
    reference = made["reference_instance"]
    _require_common_instance(probe.labels, reference.labels)
    probe_is_blank = _of_each_row(probe, probe.labels == "")
    reference_is_blank = _of_each_row(reference, reference.labels == "")
    is_same = _same_label(made, "instance").astype(np.int8)
    return is_same - (probe_is_blank ^ reference_is_blank)


# What each row is


@dataclass(frozen=True)
class _RowMeanings:
    """What the columns say of each row. Each is None if no column says."""

    stated: NumpyOrDask | None
    same_person: NumpyOrDask | None
    same_instance: NumpyOrDask | None
    failure_kind: NumpyOrDask | None

    def fields(self, species: Coded | None) -> dict[str, NumpyOrDask]:
        """`mated` and, if any row may be neither mated nor non-mated, `set_aside`."""
        if species is None and self.same_instance is None and self.failure_kind is None:
            return {"mated": _by_rows(_mated, self.stated, self.same_person, None, dtype=bool)}
        arrays = (self.stated, self.same_person, self.same_instance, self.failure_kind)
        set_aside = _by_rows(_set_aside, *arrays, dtype=np.int8)
        mated = _by_rows(_mated, self.stated, self.same_person, set_aside, dtype=bool)
        if species is not None and self.same_person is not None:
            is_untargeted = self._is_untargeted(set_aside == SetAside.ATTACK, species)
            set_aside = np.where(is_untargeted, np.int8(SetAside.UNTARGETED_ATTACK), set_aside)
        return {"mated": mated, "set_aside": set_aside}

    def _is_untargeted(self, is_attack: NumpyOrDask, species: Coded) -> NumpyOrDask:
        """The attacks on other references than the one imitated, which would dilute IAPAR.

        If no attack of a species has its reference's subject, then its probe's subject is the
        attacker and not the person imitated, and all count.
        """
        on_target: NumpyOrDask = self.same_person
        if self.same_instance is not None:
            on_target = on_target & (self.same_instance != 0)
        names_its_target = np.zeros(len(species.labels), bool)
        names_its_target[np.asarray(species.codes[is_attack & on_target])] = True
        return is_attack & np.logical_not(on_target) & _of_each_row(species, names_its_target, bool)


def _set_aside(
    stated: IntArray | None,
    same_person: BoolArray | None,
    same_instance: IntArray | None,
    failure_kind: IntArray | None,
) -> IntArray:
    one_person = np.asarray(stated == 1 if same_person is None else same_person)
    reasons = np.zeros(len(one_person), np.int8)
    if same_instance is not None:
        reasons[one_person & (same_instance != 1)] = SetAside.OTHER_INSTANCE
    if stated is not None:
        reasons[stated == _ATTACK] = SetAside.ATTACK
    if failure_kind is not None:
        reasons[failure_kind == OUTCOMES.index("fte")] = SetAside.FAILURE_TO_ENROL
    if same_instance is not None and (same_instance[reasons == SetAside.OTHER_INSTANCE] < 0).any():
        raise DperfError(messages.INSTANCE_MISSING())
    return reasons


def _mated(
    stated: IntArray | None, same_person: BoolArray | None, set_aside: IntArray | None
) -> BoolArray:
    """Whether each pair is mated. What the table states must agree with its subjects."""
    counts = True if set_aside is None else set_aside == 0
    if same_person is None:
        if np.any((stated == _UNSTATED) & counts):
            raise DperfError(score_messages.MATES_UNKNOWN())
        return np.asarray((stated == 1) & counts)
    if stated is not None:
        contradictions = np.count_nonzero((stated != same_person) & (stated != _UNSTATED) & counts)
        if contradictions:
            raise DperfError(score_messages.MATED_CONTRADICTS_SUBJECTS(count=contradictions))
    return same_person if set_aside is None else same_person & counts


def _require_ids(columns: Mapping[str, Coded], fields: Mapping[str, NumpyOrDask]) -> None:
    """Refuse a missing id, unless the row is set aside or it is that of a sample that failed."""
    for name in ID_COLUMNS:
        if name not in columns or "" not in columns[name].labels:
            continue
        is_missing = _of_each_row(columns[name], columns[name].labels == "", bool)
        if "set_aside" in fields:
            is_missing = is_missing & (fields["set_aside"] == 0)
        if "failure_kind" in fields and name not in vocabulary.SUBJECT_ROLES:
            is_missing = is_missing & (fields["failure_kind"] == 0)
        if is_missing.any():
            row = int(is_missing.argmax()) + 1
            raise DperfError(score_messages.MISSING_ID(name=name, row=row))
