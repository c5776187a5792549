"""Scans over searches: summaries of each, pooled counts, and random draws."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from dask.delayed import Delayed

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.cluster import compute, constant
from dperf.errors import DperfError
from dperf.scan.cache import shared
from dperf.scan.embeddings import scan as vector_scan
from dperf.scan.engine import combined
from dperf.scan.identification import kernels as search_kernels
from dperf.scan.identification.blocks import NoSearchesError, SearchBlock, Searches
from dperf.scan.identification.summary import Trials, count_at_or_above, t_normalised

MAX_KEPT_SCORES = 2**29
_MIN_LANES = 128  # fewer leave vector instructions too little to do


def trial_blocks(searches: Searches, *, top_k: int, moments: bool = False) -> list[Delayed]:
    """One `Trials` a task, with each search's `top_k` best impostors."""
    top_k = min(top_k, searches.width)
    if top_k * searches.count > MAX_KEPT_SCORES:
        raise DperfError(
            f"Keeping {top_k:,} impostors for each of {searches.count:,} searches is past the "
            f"limit of {MAX_KEPT_SCORES:,} scores. Select fewer probes with .isel(probe=...)."
        )

    def blocks() -> list[Delayed]:
        if not moments and vector_scan.applies(searches, top_k):
            return vector_scan.trial_blocks(searches, top_k=top_k)
        return searches.map(_summaries, top_k=top_k, moments=moments)

    return shared(searches.scores, ("trials", top_k, moments), blocks)


def all_trials(searches: Searches, *, top_k: int) -> Trials:
    return Trials.join(compute(trial_blocks(searches, top_k=top_k), "Scanning scores"))


def _summaries(blocks: Iterable[SearchBlock], *, top_k: int, moments: bool) -> Trials:
    return Trials.join([summarise(block, top_k=top_k, moments=moments) for block in blocks])


def summarise(block: SearchBlock, *, top_k: int, moments: bool) -> Trials:
    """One read of a wide row finds the best of each lane; the best scores lie in the best lanes."""
    (height, width), dtype = block.scores.shape, block.scores.dtype
    lanes = _MIN_LANES * max(2 if top_k else 8, math.isqrt(2 * width * top_k) // _MIN_LANES)
    best = np.empty((height, width if width < 2 * lanes or lanes < 4 * top_k else lanes), dtype)
    rows = block.scores, block.negate, block.mate, block.rivals
    counts = search_kernels.sweep_rows(*rows, block.genuine, best)
    if top_k and best.shape[1] < width:
        chosen = np.ascontiguousarray(best.argpartition(-top_k, axis=1)[:, -top_k:])
        best = np.empty((height, -(-width // lanes), top_k), dtype)
        search_kernels.gather_lanes(*rows, chosen, lanes, best)
    top = _best(best.reshape(height, -1), top_k) if top_k else np.empty((height, 0), dtype)
    trials = Trials.of(block.genuine, top, block.rivals, counts, block.person)
    if not moments:
        return trials
    mean, std = search_kernels.moments(block.impostors)
    return replace(trials, mean=mean, std=std)


def _best(impostors: FloatArray, top_k: int) -> FloatArray:
    """It reorders `impostors`."""
    if impostors.shape[1] > 2 * top_k:
        impostors.partition(-top_k, axis=1)
        impostors = impostors[:, -top_k:]
    impostors.sort(axis=1)
    top = np.empty((len(impostors), top_k), impostors.dtype)
    top[:, : impostors.shape[1]] = impostors[:, : -top_k - 1 : -1]
    top[:, impostors.shape[1] :] = -np.inf
    return top


def pooled_shares(searches: Searches, mated: Trials, *, tnorm: bool) -> FloatArray:
    """For each mated search, the share of all their impostors that reach its genuine score."""
    genuine = mated.genuine[:, None]
    genuine = t_normalised(genuine, mated.mean, mated.std) if tnorm else genuine
    counts = searches.map(_count_pooled, constant(genuine[:, 0]), tnorm=tnorm)
    total = sum(compute(combined(counts, sum), "Pooling impostors"))
    return np.where(mated.genuine > -np.inf, total / mated.rivals.sum(), 1.0)


def _count_pooled(blocks: Iterable[SearchBlock], genuine: FloatArray, *, tnorm: bool) -> IntArray:
    counts = np.zeros(len(genuine), np.int64)
    for block in blocks:
        pool = block.impostors[~np.isnan(block.genuine)]
        if tnorm:
            pool = t_normalised(pool, *search_kernels.moments(pool))
        counts += count_at_or_above(pool, genuine)
    return counts


def drawn_impostors(
    searches: Searches, wanted: BoolArray, keys: AnyArray, *, keep: int
) -> list[Delayed]:
    """For each task, a list over draws of `keep` random impostors from each wanted search.

    `wanted` is (draws, searches), and `keys` holds a 64-bit seed for each draw.
    """
    return searches.map(
        _draw, by_rows=lambda rows: {"wanted": wanted[:, rows].copy()}, keys=keys, keep=keep
    )


def _draw(
    blocks: Iterable[SearchBlock], *, wanted: BoolArray, keys: AnyArray, keep: int
) -> list[FloatArray]:
    pieces = []
    for block in blocks:
        own, wanted = (
            np.ascontiguousarray(part) for part in np.hsplit(wanted, [len(block.rivals)])
        )
        drawn = np.empty((own.sum(), keep), block.scores.dtype)
        rows = block.scores, block.negate, block.mate, block.rivals
        search_kernels.draw_impostors(*rows, block.rows.start, own, keys, drawn)
        pieces.append(np.split(drawn, np.cumsum(own.sum(axis=1))[:-1]))
    return [np.concatenate(draw) for draw in zip(*pieces, strict=True)]


def thinned(trials: Trials, impostors: FloatArray) -> Trials:
    """`trials` as if these had been their only impostors."""
    keep = impostors.shape[1]
    rivals = np.full(len(trials), keep)
    block = SearchBlock.packed(slice(None), trials.genuine, impostors, rivals, trials.person)
    return summarise(block, top_k=keep, moments=True)


def join_mated(*blocks: Trials, **fields: Any) -> Trials:
    """The mated searches of all blocks, with `fields` filled in."""
    return replace(Trials.join([block.mated for block in blocks]), **fields)


def require_searches(mated: Trials) -> None:
    """Refuse searches from which no identification rate can be measured."""
    if not len(mated):
        raise DperfError("There are no mated pairs, so no search can succeed. Check the subjects.")
    if lonely := int((mated.rivals == 0).sum()):
        raise NoSearchesError(
            f"{lonely:,} of {len(mated):,} probes with a mate were compared with nobody else, so "
            "there is no gallery size that all searches reach. Leave them out to use the others."
        )


def measurable_size(mated: Trials, wanted: int | None = None) -> int:
    """The gallery size wanted, or else the largest that every search reaches."""
    tested = int(mated.rivals.min()) + 1
    if wanted is not None and wanted > tested:
        raise DperfError(
            f"A measured rate in a gallery of {wanted:,} needs that many people in every search, "
            f"and some have only {tested:,}. Use dperf predict for larger galleries."
        )
    return wanted or tested
