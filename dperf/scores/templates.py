"""Pooling several embeddings into one vector: those of a template, or all of a person's."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import scores as messages
from dperf.scores import ids
from dperf.scores.chunks import NumpyOrDask, equal_lengths, rows_per_block, slices


class EmbeddedSide(NamedTuple):
    """The probes or the references, with what is known of each."""

    name: str  # "probe" or "reference"
    vectors: NumpyOrDask
    subjects: ArrayLike | None
    instances: ArrayLike | None
    attributes: Mapping[str, ArrayLike]


def pooled(side: EmbeddedSide, templates: ArrayLike, *, metric: str) -> EmbeddedSide:
    """One vector for each template, in the order in which they first occur.

    A template's id need only be unique within one subject and instance. An attribute is kept if
    the embeddings of each template agree in it.
    """
    count = len(side.vectors)
    given = {"templates": templates, "subjects": side.subjects, "instances": side.instances}
    keys = {
        kind: ids.as_ids(values, f"{side.name}_{kind}", count=count)
        for kind, values in given.items()
        if values is not None
    }
    _, first_rows, group = np.unique(
        ids.group_numbers(keys), return_index=True, return_inverse=True
    )
    group = np.argsort(np.argsort(first_rows))[group]
    first_rows = np.sort(first_rows)

    attributes = {}
    for name, values in side.attributes.items():
        labels = ids.as_text(np.asarray(values))
        if len(labels) != count:
            raise DperfError(messages.ATTRIBUTE_LENGTH(name=name, count=len(labels), probes=count))
        if (labels[first_rows][group] == labels).all():
            attributes[name] = labels[first_rows]

    def of_first_rows(kind: str) -> AnyArray | None:
        return keys[kind][first_rows] if kind in keys else None

    means = _group_means(side.vectors, group, unit_length=metric == "cosine")
    return EmbeddedSide(
        side.name, means, of_first_rows("subjects"), of_first_rows("instances"), attributes
    )


def _group_means(vectors: NumpyOrDask, group: IntArray, *, unit_length: bool) -> FloatArray:
    """The mean of each group's vectors, leaving out the failed ones. If all failed, it is NaN."""
    from scipy.sparse import csr_array  # slow to import

    sums = np.zeros((group.max() + 1, vectors.shape[1]))
    counts = np.zeros(len(sums))
    for rows in slices(equal_lengths(len(group), rows_per_block(vectors.shape[1]))):
        block = np.array(vectors[rows], float)
        if unit_length:  # The cosine ignores a vector's length, so that must give it no weight.
            with np.errstate(all="ignore"):
                block /= np.linalg.norm(block, axis=1, keepdims=True)
        usable = np.flatnonzero(np.isfinite(block).all(axis=1))
        present, member_of = np.unique(group[rows][usable], return_inverse=True)
        members = csr_array((np.ones(len(usable)), (member_of, usable)), (len(present), len(block)))
        sums[present] += members @ block
        counts[present] += members.sum(axis=1)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan)[:, None])
