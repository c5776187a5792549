"""Scores of any layout as blocks of searches: one probe sample against a gallery of people."""

from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
import xarray as xr

from dperf._jit import read_only
from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.cluster import constant
from dperf.errors import DperfError
from dperf.scan.engine import BlockRecipe, ScanPlan
from dperf.scan.identification import kernels as search_kernels
from dperf.scan.verification.blocks import as_genuine
from dperf.scores import embeddings, ids
from dperf.scores.checks import checked_scores, is_distance
from dperf.scores.chunks import BLOCKS_A_TASK, most_together, row_blocks, row_chunks
from dperf.scores.ids import PairIds


class NoSearchesError(DperfError):
    """The scores serve verification only."""


@dataclass(frozen=True)
class SearchBlock:
    """Consecutive searches, with the conventions of `Trials`. The scores are not copied."""

    rows: slice
    genuine: FloatArray
    scores: FloatArray  # row i starts with its rivals[i] impostors, and perhaps its mate among them
    negate: bool
    mate: IntArray  # the column to pass over, or else the number of rivals
    rivals: IntArray
    person: IntArray

    @classmethod
    def packed(
        cls,
        rows: slice,
        genuine: FloatArray,
        impostors: FloatArray,
        rivals: IntArray,
        person: IntArray,
    ) -> "SearchBlock":
        """From oriented impostors, with no mate among them."""
        return cls(rows, genuine, read_only(impostors), False, rivals, rivals, person)

    @cached_property
    def impostors(self) -> FloatArray:
        """Row i holds its rivals[i] scores in no order, and then -inf."""
        impostors = np.full_like(self.scores, -np.inf)
        search_kernels.drop_mates(self.scores, self.negate, self.mate, self.rivals, impostors)
        return impostors


@dataclass(frozen=True)
class Searches(ScanPlan):
    count: int
    width: int  # no search has more rivals
    enrolled: int  # people among the references
    members: tuple[IntArray, IntArray]  # positions along `probe` or `pair`, and their searches

    def of_each_search(self, values: IntArray) -> IntArray:
        """A value of each probe or pair, such as its group, as a value of each search."""
        rows, search = self.members
        found = np.empty(self.count, values.dtype)
        found[search] = values[rows]
        if (found[search] != values[rows]).any():
            raise DperfError("It differs between the pairs of one probe.")
        return found


def searches(scores: xr.Dataset) -> Searches:
    """The searches in `scores`, or `NoSearchesError` with what they lack."""
    scores = embeddings.refreshed(checked_scores(scores))
    plan = {"matrix": _of_matrix, "trials": _of_trials, "pairs": _of_pairs}
    return plan[scores.attrs["layout"]](scores)


def searches_if_any(scores: xr.Dataset) -> tuple[Searches | None, list[str]]:
    """The searches, or else the reason why the scores form none."""
    try:
        return searches(scores), []
    except NoSearchesError as error:
        return None, [str(error)]


def _of_matrix(scores: xr.Dataset) -> Searches:
    probe_person, reference_person, _ = ids.both_sides(scores)
    return _of_rows(scores, "score", probe_person, reference_person, own_columns(scores))


def own_columns(scores: xr.Dataset) -> IntArray:
    """The column of each probe's own sample, or -1."""
    if not scores.attrs["same_samples"]:
        return np.full(scores.sizes["probe"], -1)
    return ids.positions(scores["probe"].values, among=scores["reference"].values)


def _of_trials(scores: xr.Dataset) -> Searches:
    rivals = scores.sizes["rival"]
    # The anonymous rivals are people 0 to k - 1, and nobody's mate.
    probe_person = ids.column(scores, "probe_subject").codes + rivals
    return _of_rows(
        scores, "impostor", probe_person, np.arange(rivals), np.full(len(probe_person), -1)
    )


def _of_rows(
    scores: xr.Dataset, field: str, probe: IntArray, reference: IntArray, own: IntArray
) -> Searches:
    people, shared = int(reference.max()) + 1, constant(reference)
    extras = [scores[name].data if name in scores else None for name in ("compared", "genuine")]
    build = partial(_split_rows, people=people, negate=is_distance(scores))

    @cache
    def blocks() -> list[BlockRecipe]:
        tiled = embeddings.rests_on_vectors(scores) and scores[field].data.numblocks[1] > 1
        values = (embeddings.with_scores(scores, whole_rows=True) if tiled else scores)[field].data
        return [
            BlockRecipe(
                rows,
                partial(build, rows=rows, person=probe[rows], own=own[rows]),
                [*arrays, shared],
            )
            for rows, arrays in row_blocks(values, *extras, direct=True)
        ]

    together = most_together(scores[field].data, *extras)
    members = (np.arange(len(probe)),) * 2
    return Searches(scores, blocks, together, len(probe), people, people, members)


def _split_rows(
    values: FloatArray,
    compared: BoolArray | None,
    given_genuine: FloatArray | None,
    reference_person: IntArray,
    *,
    rows: slice,
    person: IntArray,
    own: IntArray,  # the column of each probe's own sample, or -1
    people: int,
    negate: bool,
) -> SearchBlock:
    dtype = np.result_type(values, "f4", "f4" if given_genuine is None else given_genuine)
    values = read_only(values.astype(dtype, copy=False))
    genuine, mated = np.full(len(values), np.nan, dtype), np.flatnonzero(person < people)
    rivals = people - (person < people).astype(np.int64)
    if compared is None and people == len(reference_person) and own.max() < 0:
        mate = np.minimum(person, people).astype(np.int64)
        genuine[mated] = as_genuine(values[mated, mate[mated]], negate)
        block = SearchBlock(rows, genuine, values, negate, mate, rivals, person)
    else:
        mask = np.empty((0, 0), bool) if compared is None else np.ascontiguousarray(compared)
        impostors = np.empty((len(values), people), dtype)
        search_kernels.fuse_rows(
            values, negate, mask, own, person, reference_person, genuine, impostors, rivals
        )
        block = SearchBlock.packed(rows, genuine, impostors, rivals, person)
    if given_genuine is not None:
        genuine[:] = as_genuine(given_genuine, negate)
    return block


def _of_pairs(scores: xr.Dataset) -> Searches:
    if not (
        ids.has_column(scores, "probe_subject") and ids.has_column(scores, "reference_subject")
    ):
        raise NoSearchesError(
            "These scores have no subject ids, so they cannot form searches of a gallery of "
            "people. They serve verification only."
        )
    pairs = PairIds.of(scores)
    pairs = pairs.both_ways() if scores.attrs["same_samples"] else pairs
    search, distinct = pd.factorize(pairs.probe_sample)
    values = np.asarray(scores["score"].data)[pairs.rows]
    genuine = np.full(len(distinct), np.nan, values.dtype)
    rival = np.where(pairs.probe_person == pairs.reference_person, -1, pairs.reference_person)
    impostors, ends, repeat = search_kernels.group_pairs(
        values, is_distance(scores), search, pd.factorize(pairs.reference_sample)[0], rival, genuine
    )
    if repeat >= 0:
        probe, reference = pairs.people[
            [pairs.probe_person[repeat], pairs.reference_person[repeat]]
        ]
        raise NoSearchesError(
            f"Pair {pairs.rows[repeat] + 1:,} repeats a comparison of {probe} with {reference}, so "
            "the rows are attempts and cannot form searches. They serve verification only. If "
            "they are different samples, give the probes and references ids of their own. If a row "
            "was copied by mistake, remove it."
        )
    rivals, member = np.diff(ends, prepend=0), np.empty(len(genuine), np.int64)
    member[search] = np.arange(len(search))
    width = max(1, int(rivals.max()))
    height = row_chunks((len(genuine), width))[0]
    blocks: list[BlockRecipe] = []
    for start in range(0, len(genuine), height):
        rows = slice(start, min(start + height, len(genuine)))
        packed = impostors[ends[start] - rivals[start] : ends[rows.stop - 1]]
        parts = genuine[rows], packed, rivals[rows], pairs.probe_person[member[rows]]
        blocks.append(BlockRecipe(rows, partial(_pad_searches, rows=rows), [*map(constant, parts)]))
    enrolled = int(np.count_nonzero(np.bincount(pairs.reference_person)))
    members = pairs.rows, search
    return Searches(scores, lambda: blocks, BLOCKS_A_TASK, len(genuine), width, enrolled, members)


def _pad_searches(
    genuine: FloatArray, packed: FloatArray, rivals: IntArray, person: IntArray, *, rows: slice
) -> SearchBlock:
    impostors = np.full((len(rivals), max(1, int(rivals.max()))), -np.inf, packed.dtype)
    impostors[np.arange(impostors.shape[1]) < rivals[:, None]] = packed
    return SearchBlock.packed(rows, genuine, impostors, rivals, person)
