"""Ids of subjects and samples, and the integer codes that stand for them in a scan."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, BoolArray, IntArray
from dperf.errors import DperfError


class Coded(NamedTuple):
    """A column of ids: row i holds `labels[codes[i]]`. The codes may be a Dask array."""

    codes: Any
    labels: AnyArray


def as_ids(values: Any, name: str, *, count: int) -> AnyArray:
    """One id for each of `count` rows: integers if they all are, otherwise text."""
    ids = np.asarray(values)
    if ids.shape != (count,):
        raise DperfError(f"{name} must hold {count:,} ids in one dimension, not {ids.shape}.")
    if ids.dtype.kind in "iu":
        return ids
    codes, labels = encode(pd.Series(values), name)
    return np.asarray(labels[codes])


def encode(column: "pd.Series[Any]", name: str, *, required: bool = True) -> Coded:
    """Codes and text labels. A missing value is an error if `required`, and otherwise ""."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, distinct = column.cat.codes.to_numpy(), column.cat.categories
    else:
        try:
            codes, distinct = pd.factorize(column)
        except TypeError as error:
            raise DperfError(f"{name} must hold single ids or names: {error}.") from error
    labels = as_text(np.asarray(distinct))
    if (codes < 0).any():
        labels = np.append(labels, "")  # code -1 reads the last label
    merged, labels = pd.factorize(labels)  # 7 and "7" are one id
    codes = merged.astype(np.int32)[codes]
    if required and (labels == "").any() and (empty := (labels == "")[codes]).any():
        raise DperfError(f"{name} is missing in row {empty.argmax() + 1:,}.")
    return Coded(codes, np.asarray(labels, dtype=object))


def as_text(labels: AnyArray) -> AnyArray:
    """Labels as Python strings. 7.0 is "7", as pandas turns integers into floats beside a gap."""
    if pd.api.types.infer_dtype(labels) == "string":
        return labels.astype(object)
    text = str if labels.dtype.kind in "iu" else _text
    return np.array(list(map(text, labels.tolist())), dtype=object)


def _text(label: object) -> str:
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return label.decode() if isinstance(label, bytes) else str(label)


def coded_variables(name: str, column: Coded) -> dict[str, Any]:
    """The two variables that hold a text column in the `pairs` layout."""
    return {
        f"{name}_code": ("pair", column.codes),
        f"{name}_label": (f"{name}_labels", column.labels),
    }


def has_column(scores: xr.Dataset, name: str) -> bool:
    return name in scores.variables or f"{name}_code" in scores.variables


def column(scores: xr.Dataset, name: str) -> Coded:
    """An id or attribute of any layout, such as "probe_subject", as codes and labels."""
    if name not in (variables := scores.variables):
        return Coded(variables[f"{name}_code"].data, variables[f"{name}_label"].values)
    codes, labels = pd.factorize(variables[name].values, use_na_sentinel=False)
    return Coded(codes, np.asarray(labels))


def common_codes(reference: Coded, probe: Coded) -> tuple[IntArray, IntArray, AnyArray]:
    """Tables that turn each side's codes into common ones, and the common labels.

    The reference side keeps its order and comes first.
    """
    sides = [reference.labels, probe.labels]
    if not all(side.dtype.kind in "iu" for side in sides):
        sides = [as_text(side) for side in sides]
    codes, labels = pd.factorize(np.concatenate(sides))
    return codes[: len(sides[0])], codes[len(sides[0]) :], np.asarray(labels)


def both_sides(scores: xr.Dataset, suffix: str = "_subject") -> tuple[IntArray, IntArray, AnyArray]:
    """In-memory codes of the probes and the references, equal for equal ids, and their labels.

    `suffix` is "_subject" for people and "" for samples.
    """
    probe, reference = column(scores, f"probe{suffix}"), column(scores, f"reference{suffix}")
    reference_table, probe_table, labels = common_codes(reference, probe)
    return (
        probe_table[np.asarray(probe.codes)],
        reference_table[np.asarray(reference.codes)],
        labels,
    )


class Gallery(NamedTuple):
    """The columns of a matrix in the order of their people, and those people."""

    columns: IntArray
    people: IntArray

    @classmethod
    def of(cls, reference_person: IntArray) -> "Gallery":
        columns = np.argsort(reference_person, kind="stable")
        return cls(columns, reference_person[columns])

    def mates(self, probe_person: IntArray) -> tuple[IntArray, IntArray]:
        """The rows and columns of the mated pairs, row by row."""
        ends = np.searchsorted(self.people, probe_person, side="right")
        counts = ends - np.searchsorted(self.people, probe_person)
        row = np.repeat(np.arange(len(counts)), counts)
        return row, self.columns[np.arange(len(row)) + (ends - np.cumsum(counts))[row]]


def positions(samples: AnyArray, *, among: AnyArray) -> IntArray:
    """Where each sample id stands among others, or -1."""
    index = pd.Index(among)
    if not index.is_unique:
        raise DperfError("A sample was selected twice from one set against itself.")
    return index.get_indexer(pd.Index(samples))


def relabelled(column: Coded, labels: AnyArray) -> Coded:
    """The column with a new label, which may repeat, in the place of each old one."""
    table, distinct = pd.factorize(labels)
    take, codes = table.astype(np.int32).take, column.codes
    lazy = isinstance(codes, da.Array)
    new = codes.map_blocks(take, meta=np.empty(0, np.int32)) if lazy else take(codes)
    return Coded(new, np.asarray(distinct, dtype=object))


def with_column(scores: xr.Dataset, name: str, *, by: str, labels: AnyArray) -> xr.Dataset:
    """Add an attribute that has one of `labels` for each label of the column `by`."""
    new = relabelled(column(scores, by), labels)
    if scores.attrs["layout"] != "pairs":
        return scores.assign_coords({name: ("probe", new.labels[new.codes])})
    variables = coded_variables(name, new)
    return scores.drop_vars(list(variables), errors="ignore").assign_coords(variables)


MAX_PAIRS = 500_000_000  # their ids are held in memory


@dataclass(frozen=True)
class PairIds:
    """Codes for the people and the samples of some rows. Without subject ids, all are person 0."""

    rows: IntArray
    probe_person: IntArray
    reference_person: IntArray
    probe_sample: IntArray
    reference_sample: IntArray
    people: AnyArray  # the subject id of each person

    @classmethod
    def of(cls, scores: xr.Dataset) -> "PairIds":
        count = scores.sizes["pair"]
        if count > MAX_PAIRS:
            raise DperfError(
                f"{count:,} pairs are past the limit of {MAX_PAIRS:,} for this. Use a matrix."
            )
        people: list[IntArray] = [np.zeros(count, np.int64)] * 2
        labels = np.array([""])
        if has_column(scores, "probe_subject") and has_column(scores, "reference_subject"):
            *people, labels = both_sides(scores)
        if scores.attrs["same_samples"]:
            samples = list(both_sides(scores, "")[:2])
        else:
            samples = [
                np.asarray(column(scores, side).codes if has_column(scores, side) else 0)
                for side in ("probe", "reference")
            ]
        # A sample id such as "1" may be unique only within its subject.
        probe, reference = (
            sample.astype(np.int64) * len(labels) + person
            for sample, person in zip(samples, people, strict=True)
        )
        if scores.attrs["same_samples"] and (probe == reference).all():
            raise DperfError("Every pair compares a sample with itself, so none is left.")
        return cls(np.arange(count), people[0], people[1], probe, reference, labels)

    def has_reverse(self) -> BoolArray:
        """Whether each row's two samples are also compared the other way round."""
        codes, distinct = pd.factorize(np.concatenate([self.probe_sample, self.reference_sample]))
        probe, reference = np.split(codes, 2)
        forward, reverse = probe * len(distinct) + reference, reference * len(distinct) + probe
        return pd.Series(reverse).isin(forward).to_numpy()

    def both_ways(self) -> "PairIds":
        """Whole rows of one set against itself: no self-comparison, and each pair both ways."""
        kept, mirrored = self.probe_sample != self.reference_sample, ~self.has_reverse()

        def joined(side: IntArray, other: IntArray) -> IntArray:
            return np.concatenate([side[kept], other[mirrored]])

        return PairIds(
            joined(self.rows, self.rows),
            joined(self.probe_person, self.reference_person),
            joined(self.reference_person, self.probe_person),
            joined(self.probe_sample, self.reference_sample),
            joined(self.reference_sample, self.probe_sample),
            self.people,
        )
