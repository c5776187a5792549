"""The tasks that summarise searches straight from embeddings.

Each block of references is prepared once. Each block of probes then has a chain of tasks. The first
scores the mates. Each later one takes some blocks of references, and adds them to the searches'
counts and to their heaps of best impostors. Where the probes are too few to keep a cluster busy,
the gallery is cut into shards, each with a chain of its own, and a last task merges them.

The scores that are kept are exact, so the summaries are the ordinary scan's.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from dask.delayed import Delayed

from dperf._typing import AnyArray, IntArray
from dperf.cluster import available_threads, constant, task
from dperf.scan.embeddings.prefilter import (
    centres_of,
    person_ranges,
    prepare_references,
    search_references,
)
from dperf.scan.embeddings.products import Products, Strip
from dperf.scan.identification.blocks import Searches, own_columns, rival_counts
from dperf.scan.identification.summary import Trials
from dperf.scan.orientation import as_genuine
from dperf.scores import ids
from dperf.scores.chunks import NumpyOrDask, cut, row_blocks, row_taker, rows_per_block
from dperf.scores.vectors import METRICS, Embeddings, embeddings_of, fixed_point

_MIN_PROBES_PER_BLOCK = 256
_MAX_PROBES_PER_BLOCK = 1024
_MAX_REFERENCES_PER_PERSON = 256  # a block of probes holds all those of its mates
_CHAINS_PER_THREAD = 2
_BLOCKS_PER_TASK = 16  # of references, which are in a worker's memory together
_CENTRE_SAMPLE = 128  # vectors of each side
# Fewer multiplications take less time in float32 than ONNX Runtime needs to start.
_MIN_INT8_MULTIPLICATIONS = 2**31


class _MatedPairs(NamedTuple):
    """The mated pairs of a block of probes."""

    probe: IntArray  # a position in the block
    mate: IntArray  # a position among the references that are somebody's mate


def usable_embeddings(searches: Searches, top_k: int) -> Embeddings | None:
    """The vectors behind the scores, if there are any and this scan suits them."""
    scores = searches.scores
    embeddings = embeddings_of(scores)
    if embeddings is None or "compared" in scores:
        return None
    own_polarity = METRICS[embeddings.metric] == scores.attrs["polarity"]
    few_are_kept = 8 * top_k < searches.width
    most_references = np.bincount(ids.column(scores, "reference_subject").codes).max()
    suits = own_polarity and few_are_kept and most_references <= _MAX_REFERENCES_PER_PERSON
    return embeddings if suits else None


def trial_blocks(searches: Searches, embeddings: Embeddings, *, top_k: int) -> list[Delayed]:
    """Tasks that each give the `Trials` of a block of probes."""
    probe_person, reference_person, _ = ids.both_sides(searches.scores)
    own_column = own_columns(searches.scores)
    gallery = ids.Gallery.of(reference_person)
    metric = embeddings.metric
    samples = [side[:_CENTRE_SAMPLE] for side in (embeddings.probes, embeddings.references)]
    centres = task(centres_of, *(cut(each, [len(each)])[0] for each in samples), metric=metric)
    references = _reference_blocks(embeddings, gallery, centres)
    take_references = row_taker(embeddings.references)

    wanted_chains = _CHAINS_PER_THREAD * available_threads()
    height = _probe_block_height(embeddings.probes, reference_person, wanted_chains)
    probe_blocks = row_blocks(embeddings.probes, height)
    shard_count = min(len(references), math.ceil(wanted_chains / len(probe_blocks)))
    shards = [references[first::shard_count] for first in range(shard_count)]
    try_int8 = embeddings.probes.size * len(reference_person) >= _MIN_INT8_MULTIPLICATIONS
    search = partial(task, search_references, metric=metric, try_int8=try_int8)

    merged = []
    for rows, probes in probe_blocks:
        row, column = gallery.mates(probe_person[rows])
        is_other_sample = column != own_column[rows][row]
        mate_columns, mate = np.unique(column[is_other_sample], return_inverse=True)
        unsearched = task(
            _score_mates,
            probes,
            take_references(mate_columns) if len(mate_columns) else None,
            pairs=_MatedPairs(row[is_other_sample], mate),
            person=probe_person[rows],
            enrolled=searches.enrolled,
            top_k=top_k,
            metric=metric,
        )
        chains = []
        for shard in shards:
            trials = unsearched
            for start in range(0, len(shard), _BLOCKS_PER_TASK):
                trials = search(trials, probes, centres, *shard[start : start + _BLOCKS_PER_TASK])
            chains.append(trials)
        merged.append(task(_merge_shards, *chains, top_k=top_k))
    return merged


def _probe_block_height(probes: NumpyOrDask, reference_person: IntArray, chains: int) -> int:
    """A height that gives a whole multiple of `chains` blocks, as far as the limits allow."""
    count, dimensions = probes.shape
    most_references = int(np.bincount(reference_person).max())
    room_for_mates = 4 * rows_per_block(dimensions * most_references)
    highest = min(_MAX_PROBES_PER_BLOCK, room_for_mates)
    blocks = chains * math.ceil(count / (chains * highest))
    return max(_MIN_PROBES_PER_BLOCK, math.ceil(count / blocks))


def _reference_blocks(
    embeddings: Embeddings, gallery: ids.Gallery, centres: Delayed
) -> list[Delayed]:
    """The prepared references in the order of their people, cut only between two people."""
    references = embeddings.references
    if (np.diff(gallery.columns) < 0).any():
        references = references[gallery.columns]
    bounds = np.append(0, np.cumsum(np.bincount(gallery.people)))
    ranges = person_ranges(bounds, rows_per_block(references.shape[1]))
    parts = cut(references, [int(bounds[stop] - bounds[start]) for start, stop in ranges])
    return [
        task(
            prepare_references,
            vectors,
            constant(bounds[start : stop + 1] - bounds[start]),
            centres,
            first_person=start,
            metric=embeddings.metric,
        )
        for (start, stop), vectors in zip(ranges, parts, strict=True)
    ]


def _score_mates(
    probes: AnyArray,
    mates: AnyArray | None,
    *,
    pairs: _MatedPairs,
    person: IntArray,
    enrolled: int,
    top_k: int,
    metric: str,
) -> Trials:
    """The searches before they have met any rival. Until they are merged, `top` holds min-heaps."""
    genuine = np.full(len(probes), np.nan)
    if mates is not None:
        products = Products(Strip(fixed_point(probes)), Strip(fixed_point(mates)), metric)
        scores = products.take(pairs.probe * len(mates) + pairs.mate)
        np.fmax.at(genuine, pairs.probe, as_genuine(scores, METRICS[metric] == "distance"))
    heaps = np.full((len(probes), max(1, top_k)), -np.inf)
    counts = np.zeros((3, len(probes)), np.int64)
    return Trials.of(genuine, heaps, rival_counts(person, enrolled), counts, person)


def _merge_shards(*shards: Trials, top_k: int) -> Trials:
    """The same searches, which have met different people, with their best impostors in order."""
    best_first = np.sort(np.hstack([shard.top for shard in shards]), axis=1)[:, ::-1]
    return replace(
        shards[0],
        top=best_first[:, :top_k].copy(),
        beaten_by=np.sum([shard.beaten_by for shard in shards], axis=0),
        tied_with=np.sum([shard.tied_with for shard in shards], axis=0),
        failed=np.sum([shard.failed for shard in shards], axis=0),
    )
