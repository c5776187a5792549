"""Which finger, eye or the like each side of a comparison is, in tables and in matrices."""

from collections.abc import Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from dperf._typing import AnyArray
from dperf.errors import DperfError
from dperf.messages import roles as messages
from dperf.messages.tables import listed
from dperf.scores import ids
from dperf.scores.attributes import attribute_names
from dperf.scores.chunks import NumpyOrDask
from dperf.scores.ids import Coded
from dperf.scores.pair_roles.columns import (
    RoleColumns,
    choice_of,
    combined,
    of_each_row,
    same_label,
)
from dperf.tables import telling_words, vocabulary
from dperf.tables.roles import columns_named_for

_MAX_INSTANCES = 20  # A column called "finger" with more values holds a matcher's whole scores.


def instances_of_pairs(table: RoleColumns) -> dict[str, Coded]:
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
            instances[role] = reduce(partial(combined, label_of=_joined_words), spelt)
    return instances


def _instance_columns(table: RoleColumns, role: str) -> list[str]:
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
                as_nothing=choice_of("instance", ""),
            )
        )


def same_instance_of(made: Mapping[str, Coded]) -> NumpyOrDask | None:
    """1 where the sides are one instance, 0 where they are two, and -1 where only one is named."""
    if "probe_instance" not in made or "reference_instance" not in made:
        return None
    probe = made["probe_instance"]
    reference = made["reference_instance"]
    _require_common_instance(probe.labels, reference.labels)
    probe_is_blank = of_each_row(probe, probe.labels == "")
    reference_is_blank = of_each_row(reference, reference.labels == "")
    is_same = same_label(made, "instance").astype(np.int8)
    return is_same - (probe_is_blank ^ reference_is_blank)
