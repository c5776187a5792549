"""Ids of subjects and samples, and the integer codes that stand for them in a scan."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from dperf._typing import AnyArray, IntArray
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
