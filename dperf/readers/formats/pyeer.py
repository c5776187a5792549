"""pyeer's identification files: `probe reference score`, and true pairs, `probe reference`."""

import numpy as np
import xarray as xr

from dperf._typing import AnyArray
from dperf.readers import metadata as subjects
from dperf.readers.formats import keyed, pairs
from dperf.readers.request import LoadRequest
from dperf.scores.ids import as_text, common_codes, relabelled
from dperf.tables.table import wrong_width


def read(request: LoadRequest) -> xr.Dataset:
    key = keyed.open_key(request)
    positions = keyed.header_positions(key, list(keyed.SIDES))
    if positions is None and key.width != 2:
        raise wrong_width(key, "probe reference")
    positions = positions or {"probe": 0, "reference": 1}
    scores, true = keyed.read_both(request, keyed.SIDES, key, positions)
    true.refuse(
        ~np.isin(true.keys, scores.keys),
        f"has no score in {request.paths[0]}",
        "That file may be cut short. For a comparison that failed, write the score nan.",
    )
    mated = np.isin(scores.keys, true.keys)
    columns = {"probe": scores.probe, "reference": scores.reference}
    if request.subject_pattern is None:
        people = _people(true, one_set=bool(request.same_samples))
        for side, labels in zip(keyed.SIDES, people, strict=True):
            columns[f"{side}_subject"] = relabelled(columns[side], labels)
        same = people[0][scores.probe.codes] == people[1][scores.reference.codes]
        if not request.same_samples:
            scores.refuse(
                same & ~mated,
                f"is not in {key.path}, though other true pairs make them one person's",
                "List every mated pair, or pass --same-samples if each is listed one way round.",
            )
        mated = same
    return pairs.build(pairs.PairColumns(scores.values, mated, columns), request)


def _people(true: keyed.Rows, *, one_set: bool) -> tuple[AnyArray, AnyArray]:
    """The subject of each probe and each reference, named after the subject's first sample."""
    probes, references = true.probe, true.reference
    if one_set:
        reference_index, probe_index, names = common_codes(references, probes)
        counts = len(names), len(names)
    else:
        counts = len(probes.labels), len(references.labels)
        probe_index, reference_index = np.arange(counts[0]), np.arange(counts[1])
        names = np.concatenate([references.labels, "probe " + probes.labels])
    of_probes, of_references = subjects.by_mates(
        probe_index[probes.codes], reference_index[references.codes], counts, one_set=one_set
    )
    _, first = np.unique(np.concatenate([of_references, of_probes]), return_index=True)
    names = as_text(names[first])
    return names[of_probes[probe_index]], names[of_references[reference_index]]
