"""Scores of any layout as blocks of searches: one probe sample against a gallery of people."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NoReturn

import numpy as np
import pandas as pd
import xarray as xr

from dperf._jit import read_only
from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.cluster import constant
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import searches as messages
from dperf.messages.candidates import LISTS_OR_SAMPLE, NEEDS_ALL_IMPOSTORS
from dperf.scan.engine import BlockRecipe, ListedBlocks, RowBlocks, ScanPlan
from dperf.scan.identification import kernels
from dperf.scan.identification.lists import CandidateLists
from dperf.scan.orientation import as_genuine
from dperf.scores import chunks, ids, roles
from dperf.scores.candidates import is_candidate_lists
from dperf.scores.checks import checked_scores, is_distance
from dperf.scores.list_evidence import UNSETTLED
from dperf.scores.vectors import embeddings_of

_BLOCKS_WORTH_A_TASK = 400  # a block of searches takes a sixth as long as one of comparisons


class NoSearchesError(DperfError):
    """The scores serve verification only."""


@dataclass(frozen=True)
class SearchBlock:
    """Consecutive searches. Where it can, it holds the scores just as they were read.

    Attributes:
        rows: Which searches these are.
        genuine: As in `Trials`.
        scores: Row i starts with its rivals[i] impostors, and perhaps its mate among them.
        negate: Whether `scores` holds distances.
        mate: The column of each row to pass over. If there is none, the number of rivals.
        rivals: As in `Trials`.
        person: As in `Trials`.
    """

    rows: slice
    genuine: FloatArray
    scores: FloatArray
    negate: bool
    mate: IntArray
    rivals: IntArray
    person: IntArray

    @classmethod
    def of_impostors(
        cls,
        rows: slice,
        genuine: FloatArray,
        impostors: FloatArray,
        rivals: IntArray,
        person: IntArray,
    ) -> "SearchBlock":
        """From impostor scores of which the larger are better, with no mate among them."""
        scores = read_only(impostors)
        return cls(rows, genuine, scores, negate=False, mate=rivals, rivals=rivals, person=person)

    @property
    def kernel_arguments(self) -> tuple[FloatArray, bool, IntArray, IntArray]:
        """What a kernel needs to read the impostors in place."""
        return self.scores, self.negate, self.mate, self.rivals

    def best_first(self) -> "SearchBlock":
        """The same searches, each with its impostors in order of their scores."""
        negated = self._copy_of_impostors()
        np.negative(negated, out=negated).sort(axis=1)
        return replace(self, scores=read_only(negated), negate=True, mate=self.rivals)

    @cached_property
    def impostors(self) -> FloatArray:
        """A copy, in which row i holds its rivals[i] scores in no order, and then -inf."""
        return self._copy_of_impostors()

    def _copy_of_impostors(self) -> FloatArray:
        impostors = np.full_like(self.scores, -np.inf)
        kernels.drop_mates(*self.kernel_arguments, impostors)
        return impostors


@dataclass(frozen=True)
class Searches(ScanPlan):
    """How to read scores as `SearchBlock`s.

    Attributes:
        count: How many searches there are.
        width: No search has more rivals than this.
        enrolled: How many people the references are of.
        member_rows: Positions along `probe` or `pair`, which may repeat.
        member_searches: The search that each of those belongs to.
        lists: For candidate lists, which have no blocks: their scores, and what those decide.
    """

    count: int
    width: int
    enrolled: int
    member_rows: IntArray
    member_searches: IntArray
    lists: CandidateLists | None = None

    def of_each_search(self, values: IntArray) -> IntArray:
        """A value of each probe or pair, such as its group, as a value of each search."""
        by_member = values[self.member_rows]
        by_search = np.empty(self.count, values.dtype)
        by_search[self.member_searches] = by_member
        if (by_search[self.member_searches] != by_member).any():
            raise DperfError(messages.VARIES_WITHIN_SEARCH())
        return by_search


def searches(scores: xr.Dataset, *, or_lists: bool = False) -> Searches:
    """The searches in `scores`, or `NoSearchesError` with what they lack.

    Candidate lists are refused unless `or_lists`. The caller must then ask `Searches.lists` whether
    they decide its question.
    """
    scores = checked_scores(scores)
    if is_candidate_lists(scores):
        if not or_lists:
            _refuse_lists()
        return _of_lists(scores)
    plan = {"matrix": _of_matrix, "trials": _of_trials, "pairs": _of_pairs}
    counted = roles.counted(scores, by_transaction=False)
    found = plan[scores.attrs["layout"]](counted.scores)
    if counted.rows is None:
        return found
    return replace(found, scores=scores, member_rows=counted.rows[found.member_rows])


def searches_if_any(scores: xr.Dataset) -> tuple[Searches | None, list[Note]]:
    """The searches, or else the reason why the scores form none."""
    try:
        return searches(scores), []
    except NoSearchesError as error:
        return None, [error.note]


def own_columns(scores: xr.Dataset) -> IntArray:
    """The column of each probe's own sample, or -1."""
    if not scores.attrs["same_samples"]:
        return np.full(scores.sizes["probe"], -1)
    return ids.positions(scores["probe"].values, among=scores["reference"].values)


def rival_counts(probe_person: IntArray, enrolled: int) -> IntArray:
    """The rivals of searches that meet everybody. Enrolled people are numbered first."""
    has_mate = probe_person < enrolled
    return enrolled - has_mate.astype(np.int64)


# Candidate lists: they are summaries already


def _of_lists(scores: xr.Dataset) -> Searches:
    lists = CandidateLists.of(scores)
    return Searches(
        scores,
        ListedBlocks(_refuse_lists),
        count=len(lists.probes),
        width=scores.sizes["rival"],
        enrolled=scores.attrs["enrolled"],
        member_rows=lists.probes,
        member_searches=np.arange(len(lists.probes)),
        lists=lists,
    )


def _refuse_lists() -> NoReturn:
    raise DperfError(NEEDS_ALL_IMPOSTORS())


# A matrix or trials: each row is a search


def _of_matrix(scores: xr.Dataset) -> Searches:
    probe_person, reference_person, _ = ids.both_sides(scores)
    return _of_rows(scores, "score", probe_person, reference_person, own_columns(scores))


def _of_trials(scores: xr.Dataset) -> Searches:
    # The k anonymous rivals are people 0 to k - 1, and nobody's mate.
    rivals = scores.sizes["rival"]
    probe_person = ids.column(scores, "probe_subject").codes + rivals
    no_own_column = np.full(len(probe_person), -1)
    return _of_rows(scores, "impostor", probe_person, np.arange(rivals), no_own_column)


def _of_rows(
    scores: xr.Dataset,
    field: str,
    probe_person: IntArray,
    reference_person: IntArray,
    own_column: IntArray,
) -> Searches:
    enrolled = int(reference_person.max()) + 1
    compared = scores["compared"].data if "compared" in scores else None
    genuine = scores["genuine"].data if "genuine" in scores else None

    embeddings = embeddings_of(scores)
    values = scores[field].data
    if embeddings and values.numblocks[1] > 1:
        values = embeddings.lazy_scores(whole_rows=True)
    has_own_columns = own_column.max() >= 0
    blocks = RowBlocks(
        (values, compared, genuine),
        partial(_block_of_rows, enrolled=enrolled, negate=is_distance(scores)),
        # What every worker can work out for itself is not sent.
        shared=[None if enrolled == len(reference_person) else reference_person],
        by_row={"person": probe_person} | ({"own_column": own_column} if has_own_columns else {}),
        worth_a_task=_BLOCKS_WORTH_A_TASK,
    )
    every_row = np.arange(len(probe_person))
    return Searches(
        scores,
        blocks,
        count=len(probe_person),
        width=enrolled,
        enrolled=enrolled,
        member_rows=every_row,
        member_searches=every_row,
    )


def _block_of_rows(
    values: FloatArray,
    compared: BoolArray | None,
    given_genuine: FloatArray | None,
    reference_person: IntArray | None,
    *,
    rows: slice,
    person: IntArray,
    enrolled: int,
    negate: bool,
    own_column: IntArray | None = None,
) -> SearchBlock:
    """`reference_person` is None if each column is a person, and `own_column` if no row has one."""
    dtype = np.result_type(values, "f4", "f4" if given_genuine is None else given_genuine)
    values = read_only(values.astype(dtype, copy=False))
    genuine = np.full(len(values), np.nan, dtype)
    if given_genuine is not None:
        genuine[:] = as_genuine(given_genuine, negate)
    rivals = rival_counts(person, enrolled)

    if (
        reference_person is None and compared is None and own_column is None
    ):  # nothing needs copying
        mate = np.minimum(person, enrolled).astype(np.int64)
        mated = np.flatnonzero(person < enrolled)
        genuine[mated] = as_genuine(values[mated, mate[mated]], negate)
        return SearchBlock(rows, genuine, values, negate, mate, rivals, person)

    if reference_person is None:
        reference_person = np.arange(enrolled)
    if own_column is None:
        own_column = np.full(len(values), -1)
    mask = np.empty((0, 0), bool) if compared is None else np.ascontiguousarray(compared)
    impostors = np.empty((len(values), enrolled), dtype)
    kernels.fuse_rows(
        values, negate, mask, own_column, person, reference_person, genuine, impostors, rivals
    )
    return SearchBlock.of_impostors(rows, genuine, impostors, rivals, person)


# Pairs: those of one probe sample are a search


def _of_pairs(scores: xr.Dataset) -> Searches:
    if not ids.has_subject_ids(scores):
        raise NoSearchesError(messages.NO_SUBJECT_IDS())
    pairs = ids.PairIds.of(scores)
    if scores.attrs["same_samples"]:
        pairs = pairs.both_ways()
    search, probes = pd.factorize(pairs.probe_sample)
    reference, _ = pd.factorize(pairs.reference_sample)
    rival = np.where(pairs.probe_person == pairs.reference_person, -1, pairs.reference_person)
    values = np.asarray(scores["score"].data)[pairs.rows]

    genuine = np.full(len(probes), np.nan, values.dtype)
    impostors, ends, repeated = kernels.group_pairs(
        values, is_distance(scores), search, reference, rival, genuine
    )
    if repeated >= 0:
        raise NoSearchesError(
            messages.REPEATED_PAIR(
                row=int(pairs.rows[repeated]) + 1,
                probe=str(pairs.people[pairs.probe_person[repeated]]),
                reference=str(pairs.people[pairs.reference_person[repeated]]),
            )
        )
    if scores.attrs.get(UNSETTLED):
        raise NoSearchesError(LISTS_OR_SAMPLE())
    rivals = np.diff(ends, prepend=0)
    starts = ends - rivals
    person = np.empty(len(probes), pairs.probe_person.dtype)
    person[search] = pairs.probe_person

    width = max(1, int(rivals.max()))
    blocks = []
    for rows in chunks.slices(chunks.equal_lengths(len(probes), chunks.rows_per_block(width))):
        end_to_end = impostors[starts[rows.start] : ends[rows.stop - 1]]
        parts = [constant(part) for part in (genuine[rows], end_to_end, rivals[rows], person[rows])]
        blocks.append(BlockRecipe(rows, partial(_block_of_pairs, rows=rows), parts))
    return Searches(
        scores,
        ListedBlocks(lambda: blocks),
        count=len(probes),
        width=width,
        enrolled=int(np.count_nonzero(np.bincount(pairs.reference_person))),
        member_rows=pairs.rows,
        member_searches=search,
    )


def _block_of_pairs(
    genuine: FloatArray, end_to_end: FloatArray, rivals: IntArray, person: IntArray, *, rows: slice
) -> SearchBlock:
    width = max(1, int(rivals.max()))
    impostors = np.full((len(rivals), width), -np.inf, end_to_end.dtype)
    impostors[np.arange(width) < rivals[:, None]] = end_to_end
    return SearchBlock.of_impostors(rows, genuine, impostors, rivals, person)
