"""Summaries of searches straight from embeddings, at nearly the speed of a float32 product.

The product only sifts. The scores that matter are the exact ones, so the summaries are those of the
ordinary scan.
"""

from dataclasses import replace

import numpy as np
from dask.delayed import Delayed

from dperf.arrays import AnyArray, IntArray
from dperf.cluster import constant, task
from dperf.scores import embedding_kernels as kernels
from dperf.scores import embeddings, ids
from dperf.scores.chunks import row_blocks
from dperf.scores.products import rough_vectors, rounding_error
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
    scores = searches.scores
    probes, references = (scores[name].data for name in embeddings.VECTOR_FIELDS)
    person, metric = ids.both_sides(scores)[0], list(embeddings.METRICS).index(scores.metric)
    height = int(np.clip(-(-len(probes) // _CHAINS), 128, 1024))
    mates = references[np.minimum(person, searches.width - 1)]
    links, blocks = row_blocks(references), []
    for rows, (vectors, mate) in row_blocks(probes, mates, most=height):
        state = task(
            _start, vectors, mate, constant(person[rows]), people=searches.width, depth=depth,
            metric=metric,
        )  # fmt: skip
        for columns, (others,) in links:
            state = task(_sift_block, state, vectors, others, first=columns.start, metric=metric)
        blocks.append(task(_finish, state, depth=depth))
    return blocks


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
    heaps = so_far.top.copy()  # a task may run twice
    counts = np.column_stack([so_far.beaten_by, so_far.tied_with, so_far.failed])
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
        mate = so_far.person - first - start
        kernels.sift(
            rough, tolerance, (*probe,), (*reference,), metric, so_far.genuine, mate, heaps, counts
        )
    beaten_by, tied_with, failed = counts.T.copy()
    return replace(so_far, top=heaps, beaten_by=beaten_by, tied_with=tied_with, failed=failed)


def _finish(trials: Trials, *, depth: int) -> Trials:
    return replace(trials, top=np.sort(trials.top, axis=1)[:, ::-1][:, :depth].copy())
