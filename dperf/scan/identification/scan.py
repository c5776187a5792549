"""Passes over searches: summaries of each, pooled counts, and random draws of impostors."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from dask.delayed import Delayed

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.cluster import compute, constant
from dperf.errors import DperfError
from dperf.messages import searches as messages
from dperf.scan.cache import shared
from dperf.scan.embeddings import scan as embedding_scan
from dperf.scan.engine import combined
from dperf.scan.identification import kernels
from dperf.scan.identification.blocks import NoSearchesError, SearchBlock, Searches
from dperf.scan.identification.summary import Trials, count_at_or_above, t_normalised

MAX_KEPT_SCORES = 2**29
_LANE_STEP = 128  # lanes come in multiples of this, which keeps vector instructions busy


# Summaries


def all_trials(searches: Searches, *, top_k: int) -> Trials:
    """The summaries of all searches, with the `top_k` best impostors of each."""
    return Trials.join(compute(trial_blocks(searches, top_k=top_k), "Scanning scores"))


def trial_blocks(searches: Searches, *, top_k: int, moments: bool = False) -> list[Delayed]:
    """Tasks that each give the `Trials` of some searches, with their mean and std if `moments`."""
    top_k = min(top_k, searches.width)
    if searches.lists is not None:
        return [constant(searches.lists.trials(top_k))]
    if top_k * searches.count > MAX_KEPT_SCORES:
        raise DperfError(
            messages.TOO_MANY_KEPT_SCORES(
                top_k=top_k, searches=searches.count, limit=MAX_KEPT_SCORES
            )
        )

    def tasks() -> list[Delayed]:
        embeddings = None if moments else embedding_scan.usable_embeddings(searches, top_k)
        if embeddings is not None:
            return embedding_scan.trial_blocks(searches, embeddings, top_k=top_k)
        return searches.map(_summarise_blocks, top_k=top_k, moments=moments)

    return shared(searches.scores, ("trials", top_k, moments), tasks)


def join_mated(*blocks: Trials, **fields: Any) -> Trials:
    """The mated searches of all blocks, with `fields` filled in."""
    return replace(Trials.join([block.mated for block in blocks]), **fields)


def _summarise_blocks(blocks: Iterable[SearchBlock], *, top_k: int, moments: bool) -> Trials:
    return Trials.join([summarise(block, top_k=top_k, moments=moments) for block in blocks])


def summarise(block: SearchBlock, *, top_k: int, moments: bool) -> Trials:
    """Summarise a block without sorting, or even copying, its rows.

    The impostors of a row are dealt out in turn to a number of lanes. The pass that counts them
    also finds the best of each lane. The k best impostors must lie in the k lanes whose best are
    highest, so only those lanes are read again.
    """
    height, width = block.scores.shape
    dtype = block.scores.dtype
    lanes = _lane_count(width, top_k)
    lane_best = np.empty((height, lanes), dtype)
    counts = kernels.scan_rows(*block.kernel_arguments, block.genuine, lane_best)

    if top_k == 0:
        top = np.empty((height, 0), dtype)
    elif lanes == width:
        top = _best_first(lane_best, top_k)
    else:
        best_lanes = np.ascontiguousarray(lane_best.argpartition(-top_k, axis=1)[:, -top_k:])
        candidates = np.empty((height, math.ceil(width / lanes), top_k), dtype)
        kernels.gather_lanes(*block.kernel_arguments, best_lanes, lanes, candidates)
        top = _best_first(candidates.reshape(height, -1), top_k)

    trials = Trials.of(block.genuine, top, block.rivals, counts, block.person)
    if not moments:
        return trials
    mean, std = kernels.moments(block.impostors)
    return replace(trials, mean=mean, std=std)


def _lane_count(width: int, top_k: int) -> int:
    """The lanes for rows of that width, or one for each score where fewer would save little."""
    # The work after the pass is about lanes + 2 top_k width / lanes, which is least here.
    ideal = math.isqrt(2 * width * top_k)
    fewest = 2 * _LANE_STEP if top_k else 8 * _LANE_STEP
    lanes = max(fewest, ideal - ideal % _LANE_STEP)
    return width if width < 2 * lanes or lanes < 4 * top_k else lanes


def _best_first(candidates: FloatArray, top_k: int) -> FloatArray:
    """The `top_k` best of each row, padded with -inf. It reorders `candidates`."""
    if candidates.shape[1] > 2 * top_k:
        candidates.partition(-top_k, axis=1)
        candidates = candidates[:, -top_k:]
    candidates.sort(axis=1)
    best = candidates[:, ::-1][:, :top_k]
    top = np.empty((len(best), top_k), best.dtype)
    top[:, : best.shape[1]] = best
    top[:, best.shape[1] :] = -np.inf
    return top


# Pooled counts


def pooled_shares(searches: Searches, mated: Trials, *, tnorm: bool) -> FloatArray:
    """For each mated search, the share of all their impostors that reach its genuine score."""
    genuine = mated.genuine
    if tnorm:
        genuine = t_normalised(genuine[:, None], mated.mean, mated.std)[:, 0]
    counts = searches.map(_count_pooled, constant(genuine), tnorm=tnorm)
    total = sum(compute(combined(counts, sum), "Pooling impostors"))
    return np.where(mated.genuine > -np.inf, total / mated.rivals.sum(), 1.0)


def _count_pooled(blocks: Iterable[SearchBlock], genuine: FloatArray, *, tnorm: bool) -> IntArray:
    counts = np.zeros(len(genuine), np.int64)
    for block in blocks:
        pool = block.impostors[~np.isnan(block.genuine)]
        if tnorm:
            pool = t_normalised(pool, *kernels.moments(pool))
        counts += count_at_or_above(pool, genuine)
    return counts


# Random draws


def drawn_impostors(
    searches: Searches, wanted: BoolArray, seeds: AnyArray, numbers: IntArray, *, keep: int
) -> list[Delayed]:
    """Tasks that each give a list over draws: `keep` random impostors of each wanted search.

    `wanted` is (draws, searches), and `seeds` holds a 64-bit seed for each draw. A search's draws
    depend on its number in `numbers` and on its scores, but not on the order of the references.
    """

    def of_rows(rows: slice) -> dict[str, AnyArray]:
        return {"wanted": wanted[:, rows].copy(), "numbers": numbers[rows].copy()}

    return searches.map(_draw, by_rows=of_rows, seeds=seeds, keep=keep)


def _draw(
    blocks: Iterable[SearchBlock],
    *,
    wanted: BoolArray,
    numbers: IntArray,
    seeds: AnyArray,
    keep: int,
) -> list[FloatArray]:
    draws_by_block = []
    start = 0
    for block in blocks:
        stop = start + len(block.rivals)
        wanted_here = np.ascontiguousarray(wanted[:, start:stop])
        drawn = np.empty((wanted_here.sum(), keep), block.scores.dtype)
        arguments = block.best_first().kernel_arguments
        kernels.draw_impostors(*arguments, numbers[start:stop], wanted_here, seeds, drawn)
        draw_ends = np.cumsum(wanted_here.sum(axis=1))
        draws_by_block.append(np.split(drawn, draw_ends[:-1]))
        start = stop
    return [np.concatenate(draw) for draw in zip(*draws_by_block, strict=True)]


def with_impostors(trials: Trials, impostors: FloatArray) -> Trials:
    """`trials` as if these had been their only impostors."""
    keep = impostors.shape[1]
    rivals = np.full(len(trials), keep)
    block = SearchBlock.of_impostors(slice(None), trials.genuine, impostors, rivals, trials.person)
    return summarise(block, top_k=keep, moments=True)


# What the searches can measure


def require_searches(mated: Trials) -> None:
    """Refuse searches from which no identification rate can be measured."""
    if not len(mated):
        raise DperfError(messages.NO_MATED_SEARCHES())
    without_rivals = int((mated.rivals == 0).sum())
    if without_rivals:
        raise NoSearchesError(
            messages.SEARCHES_WITHOUT_RIVALS(count=without_rivals, searches=len(mated))
        )


def measurable_size(mated: Trials, wanted: int | None = None) -> int:
    """The gallery size wanted, or else the largest that every search reaches."""
    tested = int(mated.rivals.min()) + 1
    if wanted is not None and wanted > tested:
        raise DperfError(messages.GALLERY_TOO_LARGE_TO_MEASURE(wanted=wanted, tested=tested))
    return wanted or tested
