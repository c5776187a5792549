"""Summaries of searches straight from embeddings, at nearly the speed of a float32 product.

The product only sifts. The scores that matter are the exact ones, so the summaries are those of the
ordinary scan.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from dask.delayed import Delayed

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.cluster import constant, task
from dperf.scan.embeddings.products import Products, rough_vectors, rounding_error
from dperf.scan.identification.blocks import Searches, own_columns
from dperf.scan.identification.summary import Trials
from dperf.scan.verification.blocks import as_genuine
from dperf.scores import embedding_kernels as kernels
from dperf.scores import embeddings, ids
from dperf.scores.chunks import Part, cut, row_blocks, row_chunks, row_taker

_TILE = 2048  # references in one product, about
_CHAINS = 8
_MAX_A_PERSON = 256  # references: a block of probes holds all those of its mates


def applies(searches: Searches, top_k: int) -> bool:
    """Whether the scores are those of vectors, and few of them are to be kept."""
    scores = searches.scores
    return bool(
        embeddings.rests_on_vectors(scores)
        and embeddings.METRICS[scores.metric] == scores.polarity
        and "compared" not in scores
        and 8 * top_k < searches.width
        and np.bincount(ids.column(scores, "reference_subject").codes).max() <= _MAX_A_PERSON
    )


def trial_blocks(searches: Searches, *, top_k: int) -> list[Delayed]:
    """Each block of probes is a chain of tasks, with one link for each block of references."""
    references, metric = searches.scores["reference_embedding"].data, searches.scores.metric
    owner = ids.both_sides(searches.scores)[1]
    if (np.diff(owner) < 0).any():
        references = references[np.argsort(owner, kind="stable")]
    bounds = np.append(0, np.cumsum(np.bincount(owner)))
    groups = _groups(bounds, row_chunks(references.shape)[0])
    parts = cut(references, [int(bounds[last] - bounds[first]) for first, last in groups])
    links = [
        (others, constant(bounds[first : last + 1] - bounds[first]), first)
        for (first, last), others in zip(groups, parts, strict=True)
    ]
    blocks = []
    for start, vectors in starts(searches, top_k=top_k):
        state = start
        for others, own, first in links:
            state = task(_sift_block, state, vectors, others, own, first=first, metric=metric)
        blocks.append(task(finished, state, top_k=top_k))
    return blocks


def _groups(bounds: IntArray, size: int) -> list[tuple[int, int]]:
    """Ranges of people with about `size` references each. Person i's end at bounds[i + 1]."""
    firsts = np.searchsorted(bounds, np.arange(0, bounds[-1], size))
    return list(pairwise(np.union1d(firsts, len(bounds) - 1).tolist()))


def starts(searches: Searches, *, top_k: int) -> list[tuple[Delayed, Part]]:
    """For each block of probes: its searches before they have met any rival, and its vectors."""
    scores = searches.scores
    probes, references = (scores[name].data for name in embeddings.VECTOR_FIELDS)
    (person, owner, _), own = ids.both_sides(scores), own_columns(scores)
    gallery, take, blocks = ids.Gallery.of(owner), row_taker(references), []
    room = 4 * row_chunks((2**62, probes.shape[1], int(np.bincount(owner).max())))[0]
    height = max(128, min(-(-len(probes) // _CHAINS), 1024, room))
    for rows, (vectors,) in row_blocks(probes, most=height):
        row, column = gallery.mates(person[rows])
        row, column = row[others := column != own[rows][row]], column[others]
        needed, column = np.unique(column, return_inverse=True)
        mates = take(needed) if len(needed) else None
        pairs = constant((person[rows], row, column))
        settings = {"people": searches.width, "top_k": top_k, "metric": scores.metric}
        blocks.append((task(_start, vectors, mates, pairs, **settings), vectors))
    return blocks


def _start(
    probes: AnyArray,
    mates: AnyArray | None,
    pairs: tuple[IntArray, IntArray, IntArray],
    *,
    people: int,
    top_k: int,
    metric: str,
) -> Trials:
    (person, row, column), genuine = pairs, np.full(len(probes), np.nan)
    if mates is not None:
        products = Products(embeddings.fixed_point(probes), embeddings.fixed_point(mates), metric)
        scores = products.take(row * len(mates) + column)
        np.fmax.at(genuine, row, as_genuine(scores, embeddings.METRICS[metric] == "distance"))
    heaps = np.full((len(person), max(1, top_k)), -np.inf)
    rivals = people - (person < people).astype(np.int64)
    return Trials.of(genuine, heaps, rivals, np.zeros((3, len(person)), np.int64), person)


def _sift_block(
    so_far: Trials,
    probes: AnyArray,
    references: AnyArray,
    bounds: IntArray,
    *,
    first: int,
    metric: str,
) -> Trials:
    probe, index = embeddings.fixed_point(probes), list(embeddings.METRICS).index(metric)
    left, lengths = rough_vectors(probe, index, is_probe=True)
    space = np.empty(len(probes) * (_TILE + _MAX_A_PERSON), np.float32)
    for start, stop in _groups(bounds, _TILE):
        reference = embeddings.fixed_point(references[bounds[start] : bounds[stop]])
        right, others = rough_vectors(reference, index, is_probe=False)
        with np.errstate(all="ignore"):
            rough = space[: len(left) * len(right)].reshape(len(left), -1)
            np.matmul(left, right.T, out=rough)
            longest = np.fmax.reduce(others, initial=0.0)
            scale = (lengths + longest) ** 2 if index == kernels.EUCLIDEAN else lengths * longest
            tolerance = rounding_error(left.shape[1]) * scale + 1e-30
        if (np.fmax(lengths, longest) > 1e15).any():  # float32 may overflow: trust none of it
            rough[:] = np.nan
        tile, own = Products(probe, reference, metric), bounds[start : stop + 1] - bounds[start]
        so_far = _sifted(so_far, tile, rough, tolerance, own, first + start)
    return so_far


def with_cosines(so_far: Trials, tile: Products, *, first: int) -> Trials:
    """The searches after a tile whose product verification needs too. Each column is a person."""
    tolerance = np.full(len(so_far), rounding_error(tile.probes.vectors.shape[1]))
    return _sifted(so_far, tile, tile.rough_cosines, tolerance, np.arange(tile.shape[1] + 1), first)


def _sifted(
    so_far: Trials,
    tile: Products,
    rough: FloatArray,
    tolerance: FloatArray,
    bounds: IntArray,
    first: int,
) -> Trials:
    heaps, mate = so_far.top.copy(), so_far.person - first  # a copy, as a task may run twice
    counts = np.array([so_far.beaten_by, so_far.tied_with, so_far.failed])
    kernels.sift(rough, tolerance, *tile.arguments, bounds, so_far.genuine, mate, heaps, counts)
    return Trials.of(so_far.genuine, heaps, so_far.rivals, counts, so_far.person)


def merged(first: Trials, second: Trials) -> Trials:
    """The same searches, which have met different people."""
    best = np.sort(np.hstack([first.top, second.top]), axis=1)[:, first.top.shape[1] :]
    counts = [np.array([each.beaten_by, each.tied_with, each.failed]) for each in (first, second)]
    return Trials.of(first.genuine, best, first.rivals, counts[0] + counts[1], first.person)


def finished(trials: Trials, top_k: int) -> Trials:
    """With the heaps in order, best first."""
    return replace(trials, top=np.sort(trials.top, axis=1)[:, ::-1][:, :top_k].copy())
