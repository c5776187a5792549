"""The subject of each sample, where a score file does not state it.

It can come from a pattern in the sample's id, from a second file, or from which pairs are mated.
"""

import re
from pathlib import Path

import numpy as np

from dperf._typing import AnyArray, IntArray
from dperf.errors import DperfError
from dperf.messages import readers as messages
from dperf.messages.tables import quoted
from dperf.readers.npy import is_npy, open_npy
from dperf.readers.request import LoadRequest
from dperf.scores.ids import as_text
from dperf.tables.interface import as_strings, column_positions
from dperf.tables.roles import assign_roles
from dperf.tables.table import open_table
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, SUBJECT_ROLES


def from_labels(
    probe_labels: AnyArray | None, reference_labels: AnyArray | None, request: LoadRequest
) -> tuple[AnyArray | None, AnyArray | None]:
    """The subjects of probes and of references: their labels, unless the options say otherwise."""
    probes = probe_labels
    references = reference_labels
    if request.probe_subjects is not None:
        probes = _from_file(request.probe_subjects)
    if request.reference_subjects is not None:
        references = _from_file(request.reference_subjects)
    if request.subject_pattern is not None:
        if probes is None:
            raise DperfError(messages.PATTERN_WITHOUT_IDS())
        probes = from_pattern(probes, request.subject_pattern)
        if references is not None:
            references = from_pattern(references, request.subject_pattern)
    return probes, references


def from_pattern(samples: AnyArray, pattern: str) -> AnyArray:
    """The part of each sample id that the pattern's first group, or else all of it, matches."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise DperfError(messages.INVALID_PATTERN(pattern=pattern, reason=str(error))) from error
    group = 1 if compiled.groups else 0
    subjects = []
    for sample in as_text(samples):
        match = compiled.search(sample)
        if match is None or not match[group]:
            raise DperfError(messages.PATTERN_FINDS_NOTHING(pattern=pattern, sample=quoted(sample)))
        subjects.append(match[group])
    return np.array(subjects, dtype=object)


def has_pattern(sample: str, pattern: str) -> bool:
    """Whether `from_pattern` finds a subject in this id."""
    try:
        from_pattern(np.array([sample], object), pattern)
    except DperfError:
        return False
    return True


def _from_file(path: Path) -> AnyArray:
    """Ids from a .npy file, from a list, or from a table's one column of subjects."""
    if is_npy(path):
        return open_npy(path)[...]
    table = open_table(path, ALL_COLUMN_NAMES, ids_only=True)
    position = 0
    if table.width > 1:
        positions = column_positions(table)
        names = list(assign_roles(positions, SUBJECT_ROLES, {}, path).values())
        if len(names) != 1:
            raise DperfError(messages.NOT_A_SUBJECT_LIST(path=path))
        position = positions[names[0]]
    parts = [as_strings(batch.texts[0]) for batch in table.batches([position], [])]
    return np.concatenate(parts) if parts else np.empty(0)


def from_mated_pairs(
    probes: IntArray,
    references: IntArray,
    *,
    probe_count: int,
    reference_count: int,
    same_samples: bool,
) -> tuple[IntArray, IntArray]:
    """Number the subjects, as the connected components of the graph of mated pairs.

    Args:
        probes: The index of the probe in each mated pair.
        references: The index of the reference in each mated pair.
        probe_count: The number of probes. One that is in no pair is a subject of its own.
        reference_count: The same for references.
        same_samples: Whether probe i and reference i are one sample.

    Returns:
        The subject of each probe, and the subject of each reference.
    """
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    # The graph's nodes are the references, and then the probes.
    first_probe_node = 0 if same_samples else reference_count
    node_count = first_probe_node + probe_count
    edges = (probes + first_probe_node, references)
    graph = coo_array((np.ones(len(probes), bool), edges), (node_count, node_count))
    _, subjects = connected_components(graph, directed=False)
    return subjects[first_probe_node:], subjects[:reference_count]
