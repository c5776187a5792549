"""Summaries of searches straight from embeddings, at nearly the speed of a float32 product.

The product only sifts. The scores that matter are the exact ones, so the summaries are those of the
ordinary scan.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from dask.delayed import Delayed

from dperf.arrays import AnyArray, FloatArray, IntArray
from dperf.cluster import constant, task
from dperf.scores import embedding_kernels as kernels
from dperf.scores import embeddings, ids
from dperf.scores.chunks import Part, row_blocks
from dperf.scores.products import Products, rough_vectors, rounding_error
from dperf.scores.searches import Searches
from dperf.summaries import Trials

_TILE = 2048  # references in one product
_CHAINS = 8


def applies(searches: Searches, depth: int) -> bool:
    """Whether each person has one reference, and few of the scores are to be kept."""
    scores = searches.scores
    return (
        embeddings.rests_on_vectors(scores)
        and "compared" not in scores
        and not scores.attrs["same_samples"]
        and 8 * depth < searches.width == scores.sizes["reference"]
    )


def trial_blocks(searches: Searches, *, depth: int) -> list[Delayed]:
    """Each block of probes is a chain of tasks, with one link for each block of references."""
    references, metric = searches.scores["reference_embedding"].data, _metric(searches)
    links, blocks = row_blocks(references), []
    for start, vectors in starts(searches, depth=depth):
        state = start
        for columns, (others,) in links:
            state = task(_sift_block, state, vectors, others, first=columns.start, metric=metric)
        blocks.append(task(finished, state, depth=depth))
    return blocks


def starts(searches: Searches, *, depth: int) -> list[tuple[Delayed, Part]]:
    """For each block of probes: its searches before they have met any rival, and its vectors."""
    probes, references = (searches.scores[name].data for name in embeddings.VECTOR_FIELDS)
    person = ids.both_sides(searches.scores)[0]
    height = int(np.clip(-(-len(probes) // _CHAINS), 128, 1024))
    mates = references[np.minimum(person, searches.width - 1)]
    start = partial(task, _start, people=searches.width, depth=depth, metric=_metric(searches))
    return [
        (start(vectors, mate, constant(person[rows])), vectors)
        for rows, (vectors, mate) in row_blocks(probes, mates, most=height)
    ]


def _metric(searches: Searches) -> int:
    return list(embeddings.METRICS).index(searches.scores.attrs["metric"])


def _start(
    probes: AnyArray, mates: AnyArray, person: IntArray, *, people: int, depth: int, metric: int
) -> Trials:
    probe, mate = embeddings.fixed_point(probes), embeddings.fixed_point(mates)
    genuine = np.einsum("ij,ij->i", probe.vectors, mate.vectors)
    kernels.dots_to_scores(genuine[:, None], probe.squares, mate.squares[:, None], metric)
    genuine = np.fmax(-genuine if metric == kernels.EUCLIDEAN else genuine, -np.inf)
    return Trials.of(
        np.where(person < people, genuine, np.nan),
        np.full((len(person), max(1, depth)), -np.inf),  # a heap, until the end
        people - (person < people).astype(np.int64),
        np.zeros((3, len(person)), np.int64),
        person,
    )


def _sift_block(
    so_far: Trials, probes: AnyArray, references: AnyArray, *, first: int, metric: int
) -> Trials:
    probe = embeddings.fixed_point(probes)
    left, lengths = rough_vectors(probe, metric, is_probe=True)
    space = np.empty(len(probes) * _TILE, np.float32)
    for start in range(0, len(references), _TILE):
        reference = embeddings.fixed_point(references[start : start + _TILE])
        right, others = rough_vectors(reference, metric, is_probe=False)
        with np.errstate(all="ignore"):
            rough = space[: len(left) * len(right)].reshape(len(left), -1)
            np.matmul(left, right.T, out=rough)
            longest = np.fmax.reduce(others, initial=0.0)
            scale = (lengths + longest) ** 2 if metric == kernels.EUCLIDEAN else lengths * longest
            tolerance = rounding_error(left.shape[1]) * scale + 1e-30
        if (np.fmax(lengths, longest) > 1e15).any():  # float32 may overflow: trust none of it
            rough[:] = np.nan
        so_far = _sifted(so_far, rough, tolerance, (probe, reference), metric, first + start)
    return so_far


def with_cosines(so_far: Trials, tile: Products, *, first: int) -> Trials:
    """The searches after a tile whose product verification needs too."""
    tolerance = np.full(len(so_far), rounding_error(tile.probes.vectors.shape[1]))
    sides = tile.probes, tile.references
    return _sifted(so_far, tile.rough_cosines, tolerance, sides, kernels.COSINE, first)


def _sifted(
    so_far: Trials,
    rough: FloatArray,
    tolerance: FloatArray,
    sides: tuple[embeddings.FixedPoint, embeddings.FixedPoint],
    metric: int,
    first: int,
) -> Trials:
    heaps, mate = so_far.top.copy(), so_far.person - first  # a copy, as a task may run twice
    counts = np.array([so_far.beaten_by, so_far.tied_with, so_far.failed])
    vectors = (*sides[0],), (*sides[1],)
    kernels.sift(rough, tolerance, *vectors, metric, so_far.genuine, mate, heaps, counts)
    return Trials.of(so_far.genuine, heaps, so_far.rivals, counts, so_far.person)


def merged(first: Trials, second: Trials) -> Trials:
    """The same searches, which have met different references."""
    best = np.sort(np.hstack([first.top, second.top]), axis=1)[:, first.top.shape[1] :]
    counts = [np.array([each.beaten_by, each.tied_with, each.failed]) for each in (first, second)]
    return Trials.of(first.genuine, best, first.rivals, counts[0] + counts[1], first.person)


def finished(trials: Trials, depth: int) -> Trials:
    """With the heaps in order, best first."""
    return replace(trials, top=np.sort(trials.top, axis=1)[:, ::-1][:, :depth].copy())
