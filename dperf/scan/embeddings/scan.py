"""Summaries of searches straight from embeddings, at nearly the speed of a float32 product.

Each block of probes is a chain of tasks. The first scores the mates. Each later one takes a block
of references, and adds it to the searches' counts and to their heaps of best impostors. The last
sorts the heaps. The scores that are kept are exact, so the summaries are the ordinary scan's.
"""

import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from dask.delayed import Delayed

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.cluster import constant, task
from dperf.scan.embeddings.products import Products, float32_vectors, rounding_error
from dperf.scan.identification.blocks import Searches, own_columns, rival_counts
from dperf.scan.identification.summary import Trials
from dperf.scan.orientation import as_genuine
from dperf.scores import embedding_kernels as kernels
from dperf.scores import ids
from dperf.scores.chunks import NumpyOrDask, Part, cut, row_blocks, row_taker, rows_per_block
from dperf.scores.vectors import METRICS, Embeddings, FixedPoint, embeddings_of, fixed_point

_TILE = 2048  # references in one product, about
_CHAINS = 8  # at least, where there are probes enough
_MIN_PROBES_PER_BLOCK = 128
_MAX_PROBES_PER_BLOCK = 1024
_MAX_REFERENCES_PER_PERSON = 256  # a block of probes holds all those of its mates
_MAX_FLOAT32_LENGTH = 1e15  # the products of longer vectors may overflow
_UNDERFLOW_ERROR = 1e-30


class _ReferenceBlock(NamedTuple):
    """The references of some consecutive people."""

    vectors: Part
    bounds: Delayed  # its person p has the vectors from bounds[p] up to bounds[p + 1]
    first_person: int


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
    reference_blocks = _reference_blocks(embeddings.references, gallery)
    take_references = row_taker(embeddings.references)

    chains = []
    height = _probe_block_height(embeddings.probes, reference_person)
    for rows, (probes,) in row_blocks(embeddings.probes, most=height):
        row, column = gallery.mates(probe_person[rows])
        is_other_sample = column != own_column[rows][row]
        mate_columns, mate = np.unique(column[is_other_sample], return_inverse=True)
        trials = task(
            _score_mates,
            probes,
            take_references(mate_columns) if len(mate_columns) else None,
            constant(_MatedPairs(row[is_other_sample], mate)),
            constant(probe_person[rows]),
            enrolled=searches.enrolled,
            top_k=top_k,
            metric=embeddings.metric,
        )
        for block in reference_blocks:
            trials = task(
                _search_block,
                trials,
                probes,
                block.vectors,
                block.bounds,
                first_person=block.first_person,
                metric=embeddings.metric,
            )
        chains.append(task(_sort_heaps, trials, top_k=top_k))
    return chains


def _probe_block_height(probes: NumpyOrDask, reference_person: IntArray) -> int:
    count, dimensions = probes.shape
    most_references = int(np.bincount(reference_person).max())
    room_for_mates = 4 * rows_per_block(dimensions * most_references)
    height = min(math.ceil(count / _CHAINS), _MAX_PROBES_PER_BLOCK, room_for_mates)
    return max(_MIN_PROBES_PER_BLOCK, height)


def _reference_blocks(references: NumpyOrDask, gallery: ids.Gallery) -> list[_ReferenceBlock]:
    """The references in the order of their people, cut only between two people."""
    if (np.diff(gallery.columns) < 0).any():
        references = references[gallery.columns]
    bounds = np.append(0, np.cumsum(np.bincount(gallery.people)))
    ranges = _person_ranges(bounds, rows_per_block(references.shape[1]))
    parts = cut(references, [int(bounds[stop] - bounds[start]) for start, stop in ranges])
    return [
        _ReferenceBlock(vectors, constant(bounds[start : stop + 1] - bounds[start]), start)
        for (start, stop), vectors in zip(ranges, parts, strict=True)
    ]


def _person_ranges(bounds: IntArray, references: int) -> list[tuple[int, int]]:
    """Starts and stops of runs of people, each with about so many references."""
    people = len(bounds) - 1
    starts = np.searchsorted(bounds, np.arange(0, bounds[-1], references))
    return list(pairwise(np.union1d(starts, people).tolist()))


def _score_mates(
    probes: AnyArray,
    mates: AnyArray | None,
    pairs: _MatedPairs,
    person: IntArray,
    *,
    enrolled: int,
    top_k: int,
    metric: str,
) -> Trials:
    """The searches before they have met any rival. Until `_sort_heaps`, `top` holds min-heaps."""
    genuine = np.full(len(probes), np.nan)
    if mates is not None:
        products = Products(fixed_point(probes), fixed_point(mates), metric)
        scores = products.take(pairs.probe * len(mates) + pairs.mate)
        np.fmax.at(genuine, pairs.probe, as_genuine(scores, METRICS[metric] == "distance"))
    heaps = np.full((len(probes), max(1, top_k)), -np.inf)
    counts = np.zeros((3, len(probes)), np.int64)
    return Trials.of(genuine, heaps, rival_counts(person, enrolled), counts, person)


def _search_block(
    so_far: Trials,
    probes: AnyArray,
    references: AnyArray,
    bounds: IntArray,
    *,
    first_person: int,
    metric: str,
) -> Trials:
    """The searches after they have met one more block of references, a tile at a time."""
    heaps = so_far.top.copy()  # a task may run twice, so it leaves its inputs as they are
    counts = np.array([so_far.beaten_by, so_far.tied_with, so_far.failed])
    exact_probes = fixed_point(probes)
    left = float32_vectors(exact_probes, metric, is_probe=True)
    buffer = np.empty(len(probes) * (_TILE + _MAX_REFERENCES_PER_PERSON), np.float32)

    for start, stop in _person_ranges(bounds, _TILE):
        exact_references = fixed_point(references[bounds[start] : bounds[stop]])
        right = float32_vectors(exact_references, metric, is_probe=False)
        approximate = buffer[: len(left) * len(right)].reshape(len(left), len(right))
        with np.errstate(all="ignore"):
            np.matmul(left, right.T, out=approximate)
            probe_lengths = _lengths(exact_probes, metric)
            longest = np.fmax.reduce(_lengths(exact_references, metric), initial=0.0)
            if metric == "euclidean":
                largest_sum = (probe_lengths + longest) ** 2
            else:
                largest_sum = probe_lengths * longest
            tolerance = rounding_error(left.shape[1]) * largest_sum + _UNDERFLOW_ERROR
        if (np.fmax(probe_lengths, longest) > _MAX_FLOAT32_LENGTH).any():
            approximate[:] = np.nan  # so that every score is computed exactly

        tile = Products(exact_probes, exact_references, metric)
        tile_bounds = bounds[start : stop + 1] - bounds[start]
        mate = so_far.person - (first_person + start)
        kernels.search_tile(
            approximate,
            tolerance,
            *tile.kernel_arguments,
            tile_bounds,
            so_far.genuine,
            mate,
            heaps,
            counts,
        )
    return Trials.of(so_far.genuine, heaps, so_far.rivals, counts, so_far.person)


def _lengths(side: FixedPoint, metric: str) -> FloatArray:
    """The lengths that bound the float32 products. Cosines are products of unit vectors."""
    return np.ones(len(side.squares)) if metric == "cosine" else np.sqrt(side.squares)


def _sort_heaps(trials: Trials, *, top_k: int) -> Trials:
    best_first = np.sort(trials.top, axis=1)[:, ::-1]
    return replace(trials, top=best_first[:, :top_k].copy())
