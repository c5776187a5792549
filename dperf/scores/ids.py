"""Ids of subjects and samples, and the integer codes that stand for them in a scan.

A matrix or a set of trials keeps a column of ids as a coordinate. The `pairs` layout may be too
long for that, and keeps the column NAME as two variables: NAME_code, with an integer for each pair,
and NAME_label, with the distinct ids. `column` reads either kind.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from dperf._codes import renumbered
from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError
from dperf.messages import scores as messages
from dperf.scores.chunks import NumpyOrDask

ID_COLUMNS = ("probe_subject", "reference_subject", "probe", "reference")
MAX_PAIRS = 500_000_000  # whose ids are held in memory


class Coded(NamedTuple):
    """A column of ids: row i holds `labels[codes[i]]`."""

    codes: NumpyOrDask
    labels: AnyArray


# From the user's values to codes


def as_ids(values: Any, name: str, *, count: int) -> AnyArray:
    """One id for each of `count` rows: integers if they all are, otherwise text."""
    ids = np.asarray(values)
    if ids.shape != (count,):
        raise DperfError(messages.WRONG_ID_COUNT(name=name, count=count, shape=ids.shape))
    if ids.dtype.kind in "iu":
        return ids
    codes, labels = encode(pd.Series(values), name)
    return np.asarray(labels[codes])


def encode(column: "pd.Series[Any]", name: str, *, required: bool = True) -> Coded:
    """Codes and text labels. A missing value is an error if `required`, and otherwise ""."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(column):
        return _encoded_integers(column.to_numpy())
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        distinct = column.cat.categories
    else:
        try:
            codes, distinct = pd.factorize(column)
        except TypeError as error:
            raise DperfError(messages.NOT_IDS(name=name, reason=str(error))) from error
    labels = as_text(np.asarray(distinct))
    if (codes < 0).any():
        labels = np.append(labels, "")  # a missing value has the code -1, which reads this label
    coded = relabelled(Coded(codes, labels), labels)  # 7 and "7" become one id
    is_blank = coded.labels == ""
    if required and is_blank.any():
        missing = is_blank[coded.codes]
        if missing.any():
            raise DperfError(messages.MISSING_ID(name=name, row=int(missing.argmax()) + 1))
    return coded


def _encoded_integers(values: IntArray) -> Coded:
    """None can be missing, and no two have the same text, so nothing needs a second look."""
    codes = renumbered(values) if values.min() >= 0 else pd.factorize(values)[0]
    distinct = np.empty(codes.max() + 1, values.dtype)
    distinct[codes] = values
    return Coded(codes.astype(np.int32), as_text(distinct))


def as_text(labels: AnyArray) -> AnyArray:
    """Labels as Python strings. 7.0 is "7", as pandas turns integers into floats beside a gap."""
    if pd.api.types.infer_dtype(labels) == "string":
        return labels.astype(object)
    if labels.dtype.kind in "iu" and labels.dtype.isnative:
        return np.asarray(pa.array(labels).cast(pa.large_string()))  # twice as fast as `str`
    return np.array(list(map(_label_text, labels.tolist())), dtype=object)


def _label_text(label: object) -> str:
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return label.decode() if isinstance(label, bytes) else str(label)


def relabelled(column: Coded, labels: AnyArray) -> Coded:
    """The column with a new label, which may repeat, in the place of each old one."""
    new_code, distinct = pd.factorize(labels)
    recode = new_code.astype(np.int32).take
    if isinstance(column.codes, da.Array):
        codes = column.codes.map_blocks(recode, meta=np.empty(0, np.int32))
    else:
        codes = recode(column.codes)
    return Coded(codes, np.asarray(distinct, dtype=object))


def group_numbers(columns: Mapping[str, AnyArray]) -> IntArray:
    """A number for each row, from 0 in order of appearance, that is equal where all columns are."""
    return np.asarray(pd.DataFrame(columns).groupby(list(columns), sort=False).ngroup())


# Columns of a Dataset


def coded_variables(name: str, column: Coded) -> dict[str, Any]:
    """The two variables that hold a text column in the `pairs` layout."""
    # The fast path spares a copy of every label, which xarray would make to look for dates.
    labels = xr.Variable(f"{name}_labels", column.labels, fastpath=True)
    return {f"{name}_code": ("pair", column.codes), f"{name}_label": labels}


def coded_column_names(scores: xr.Dataset) -> list[str]:
    """The text columns of the `pairs` layout."""
    names = map(str, scores.coords)
    return [name.removesuffix("_code") for name in names if name.endswith("_code")]


def has_labels_along_pairs(scores: xr.Dataset) -> bool:
    """Whether labels were spread over the pairs, as xarray does to join pairs with other ids."""
    labels = (scores.variables.get(f"{name}_label") for name in coded_column_names(scores))
    return any(each is not None and "pair" in each.dims for each in labels)


def has_column(scores: xr.Dataset, name: str) -> bool:
    """Whether `column` can read that id or attribute."""
    return name in scores.variables or f"{name}_code" in scores.variables


def has_sample_ids(scores: xr.Dataset) -> bool:
    """Whether the samples of both sides are known."""
    return has_column(scores, "probe") and has_column(scores, "reference")


def has_subject_ids(scores: xr.Dataset) -> bool:
    """Whether the people of both sides are known."""
    return has_column(scores, "probe_subject") and has_column(scores, "reference_subject")


def column(scores: xr.Dataset, name: str) -> Coded:
    """An id or attribute of any layout, such as "probe_subject", as codes and labels."""
    variables = scores.variables
    if name not in variables:
        return Coded(variables[f"{name}_code"].data, variables[f"{name}_label"].values)
    values = variables[name].values
    if _are_rising_integers(values):
        return Coded(np.arange(len(values)), values)
    codes, labels = pd.factorize(values, use_na_sentinel=False)
    return Coded(codes, np.asarray(labels))


def _are_rising_integers(ids: AnyArray) -> bool:
    """Such ids, as the default ones are, need no hashing."""
    return ids.dtype.kind in "iu" and len(ids) > 0 and bool((ids[1:] > ids[:-1]).all())


def with_column(scores: xr.Dataset, name: str, *, by: str, labels: AnyArray) -> xr.Dataset:
    """Add an attribute that has one of `labels` for each label of the column `by`."""
    attribute = relabelled(column(scores, by), labels)
    if scores.attrs["layout"] != "pairs":
        return scores.assign_coords({name: ("probe", attribute.labels[attribute.codes])})
    variables = coded_variables(name, attribute)
    return scores.drop_vars(list(variables), errors="ignore").assign_coords(variables)


# Probes and references together


def common_codes(reference: Coded, probe: Coded) -> tuple[IntArray, IntArray, AnyArray]:
    """Tables that turn the references' codes and the probes' into common ones, and their labels.

    The reference side keeps its order and comes first.
    """
    sides = [reference.labels, probe.labels]
    if not all(side.dtype.kind in "iu" for side in sides):
        sides = [as_text(side) for side in sides]
    elif _are_rising_integers(reference.labels) and probe.labels.dtype == reference.labels.dtype:
        places = np.searchsorted(reference.labels, probe.labels)
        if (reference.labels.take(places, mode="clip") == probe.labels).all():
            return np.arange(len(reference.labels)), places, reference.labels
    codes, labels = pd.factorize(np.concatenate(sides))
    reference_table, probe_table = np.split(codes, [len(reference.labels)])
    return reference_table, probe_table, np.asarray(labels)


def codes_among(probe: Coded, reference: Coded) -> IntArray:
    """For each of the probes' labels, its code among the references' labels, or -1."""
    reference_table, probe_table, labels = common_codes(reference, probe)
    reference_code = np.full(len(labels), -1)
    reference_code[reference_table] = np.arange(len(reference_table))
    return np.asarray(reference_code[probe_table])


def both_sides(scores: xr.Dataset, suffix: str = "_subject") -> tuple[IntArray, IntArray, AnyArray]:
    """In-memory codes of the probes and the references, equal for equal ids, and their labels.

    `suffix` is "_subject" for people and "" for samples. The references' ids are numbered first.
    """
    probe = column(scores, f"probe{suffix}")
    reference = column(scores, f"reference{suffix}")
    reference_table, probe_table, labels = common_codes(reference, probe)
    probe_codes = probe_table[np.asarray(probe.codes)]
    reference_codes = reference_table[np.asarray(reference.codes)]
    return probe_codes, reference_codes, labels


def positions(samples: AnyArray, *, among: AnyArray) -> IntArray:
    """Where each sample id stands among others, or -1."""
    index = pd.Index(among)
    if not index.is_unique:
        raise DperfError(messages.SAMPLE_SELECTED_TWICE())
    return index.get_indexer(pd.Index(samples))


class Gallery(NamedTuple):
    """The columns of a matrix in the order of their people, and the person of each."""

    columns: IntArray
    people: IntArray

    @classmethod
    def of(cls, reference_person: IntArray) -> "Gallery":
        """From the person of each column."""
        columns = np.argsort(reference_person, kind="stable")
        return cls(columns, reference_person[columns])

    def mates(self, probe_person: IntArray) -> tuple[IntArray, IntArray]:
        """The rows and columns of the mated pairs, row by row."""
        first = np.searchsorted(self.people, probe_person, side="left")
        counts = np.searchsorted(self.people, probe_person, side="right") - first
        row = np.repeat(np.arange(len(counts)), counts)
        pairs_before = np.cumsum(counts) - counts
        within_row = np.arange(len(row)) - pairs_before[row]
        return row, self.columns[first[row] + within_row]


@dataclass(frozen=True)
class PairIds:
    """Codes for the people and the samples of some pairs. Without subject ids, all are person 0."""

    rows: IntArray  # positions along `pair`
    probe_person: IntArray
    reference_person: IntArray
    probe_sample: IntArray
    reference_sample: IntArray
    people: AnyArray  # the subject id of each person

    @classmethod
    def of(cls, scores: xr.Dataset) -> "PairIds":
        """Those of all the pairs, in their order."""
        count = scores.sizes["pair"]
        if count > MAX_PAIRS:
            raise DperfError(messages.TOO_MANY_PAIRS(count=count, limit=MAX_PAIRS))
        if has_subject_ids(scores):
            probe_person, reference_person, people = both_sides(scores)
        else:
            probe_person = reference_person = np.zeros(count, np.int64)
            people = np.array([""])
        if scores.attrs["same_samples"]:
            probe_code, reference_code, _ = samples_of_one_set(scores)
        else:
            probe_code = _sample_codes(scores, "probe")
            reference_code = _sample_codes(scores, "reference")

        # A sample id such as "1" may be unique only within its subject.
        probe_sample = probe_code.astype(np.int64) * len(people) + probe_person
        reference_sample = reference_code.astype(np.int64) * len(people) + reference_person
        if scores.attrs["same_samples"] and (probe_sample == reference_sample).all():
            raise DperfError(messages.ONLY_SELF_COMPARISONS())
        rows = np.arange(count)
        return cls(rows, probe_person, reference_person, probe_sample, reference_sample, people)

    def has_reverse(self) -> BoolArray:
        """Whether each row's two samples are also compared the other way round."""
        codes, samples = pd.factorize(np.concatenate([self.probe_sample, self.reference_sample]))
        probe, reference = np.split(codes, 2)
        forward = probe * len(samples) + reference
        reverse = reference * len(samples) + probe
        return pd.Series(reverse).isin(forward).to_numpy()

    def both_ways(self) -> "PairIds":
        """Whole rows of one set against itself: no self-comparison, and each pair both ways."""
        kept = self.probe_sample != self.reference_sample
        mirrored = ~self.has_reverse()

        def with_mirrored(side: IntArray, other_side: IntArray) -> IntArray:
            return np.concatenate([side[kept], other_side[mirrored]])

        return PairIds(
            rows=with_mirrored(self.rows, self.rows),
            probe_person=with_mirrored(self.probe_person, self.reference_person),
            reference_person=with_mirrored(self.reference_person, self.probe_person),
            probe_sample=with_mirrored(self.probe_sample, self.reference_sample),
            reference_sample=with_mirrored(self.reference_sample, self.probe_sample),
            people=self.people,
        )


def samples_of_one_set(scores: xr.Dataset) -> tuple[IntArray, IntArray, AnyArray]:
    """`both_sides` for the samples of pairs, whose ids may be unique only within an instance."""
    probe, reference, labels = both_sides(scores, "")
    if not has_column(scores, "probe_instance") or not has_column(scores, "reference_instance"):
        return probe, reference, labels
    probe_instance, reference_instance, instances = both_sides(scores, "_instance")
    with_instance = [
        probe * len(instances) + probe_instance,
        reference * len(instances) + reference_instance,
    ]
    codes, distinct = pd.factorize(np.concatenate(with_instance))
    sample, instance = np.divmod(distinct, len(instances))
    probe, reference = np.split(codes, 2)
    return probe, reference, as_text(labels)[sample] + "/" + instances[instance]


def _sample_codes(scores: xr.Dataset, side: str) -> IntArray:
    """Without sample ids, each instance of a person has one sample."""
    codes = np.asarray(column(scores, side).codes if has_column(scores, side) else 0)
    if not has_column(scores, f"{side}_instance"):
        return codes
    instance = column(scores, f"{side}_instance")
    return np.asarray(codes.astype(np.int64) * len(instance.labels) + np.asarray(instance.codes))
