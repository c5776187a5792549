"""Cuts each layout of scores (matrix, trials or pairs) into blocks of comparisons.

Each layout has a function that makes the plan, on the client, and one that builds a block from its
parts, inside a task.

Where one set of samples met itself, a sample's comparison with itself is left out, and each pair
counts once. For an impostor pair the ids choose the direction, here. A mated pair keeps both
directions, under one key, until `Genuine.each_pair_once` chooses.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import DTypeLike

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.cluster import compute, task
from dperf.errors import DperfError
from dperf.messages.candidates import NO_VERIFICATION
from dperf.scan.embeddings import products
from dperf.scan.embeddings.products import Products
from dperf.scan.engine import BlockRecipe, BlockSeries, ListedBlocks, RowBlocks, ScanPlan
from dperf.scan.orientation import as_genuine
from dperf.scan.verification.blocks import ComparisonBlock, Comparisons
from dperf.scan.verification.genuine import Genuine
from dperf.scan.verification.memory import ALWAYS_FIT
from dperf.scores import ids, roles
from dperf.scores.candidates import is_candidate_lists
from dperf.scores.checks import checked_scores, is_distance
from dperf.scores.chunks import (
    NumpyOrDask,
    ScatteredRows,
    block_heights,
    cut,
    is_well_tiled,
    own_tiles,
)
from dperf.scores.ids import PairIds
from dperf.scores.list_evidence import refuse_suspected_lists
from dperf.scores.vectors import embeddings_of


def comparisons(scores: xr.Dataset) -> Comparisons:
    """The plan for reading `scores` as genuine and impostor comparisons. No score is read."""
    scores = checked_scores(scores)
    if is_candidate_lists(scores):
        raise DperfError(NO_VERIFICATION())
    refuse_suspected_lists(scores)
    planners = {"matrix": _matrix_plan, "trials": _trials_plan, "pairs": _pairs_plan}
    counted = roles.counted(scores, by_transaction=True)
    return replace(planners[scores.attrs["layout"]](counted.scores), scores=scores)


def _as_floats(values: AnyArray, *others: AnyArray) -> FloatArray:
    """`values`, contiguous, in a float type that also holds `others`."""
    return np.ascontiguousarray(values, np.result_type(values, np.float32, *others))


def _sorted_places(labels: AnyArray) -> IntArray:
    """Each label's place in sorted order, which does not depend on the order of rows."""
    return np.argsort(np.argsort(labels))


def _sample_pair_keys(first: IntArray, second: IntArray) -> IntArray:
    """One number for each two samples, whichever is first. For 2^16 samples, it has 31 bits."""
    larger = np.maximum(first, second).astype(np.int64)
    keys: IntArray = larger * (larger - 1) // 2 + np.minimum(first, second)
    return keys


def _count_true(mask: NumpyOrDask) -> int:
    if isinstance(mask, np.ndarray):
        return int(np.count_nonzero(mask))
    counts = [task(np.count_nonzero, block) for block in cut(mask, block_heights(mask))]
    return int(sum(compute(counts, "Counting mated pairs")))


# A matrix of probes by references


@dataclass(frozen=True)
class _SampleIds:
    """In one set against itself, who the rows or the columns are."""

    sample: IntArray
    subject_place: IntArray  # in the sorted subject ids
    on_both_sides: BoolArray  # whether the sample is both a probe and a reference

    def __getitem__(self, part: slice) -> "_SampleIds":
        return _SampleIds(self.sample[part], self.subject_place[part], self.on_both_sides[part])


@dataclass(frozen=True)
class _MatrixAxis:
    """The probes or the references."""

    person: IntArray
    samples: _SampleIds | None = None  # only in one set against itself

    def __getitem__(self, part: slice) -> "_MatrixAxis":
        return _MatrixAxis(self.person[part], None if self.samples is None else self.samples[part])

    @cached_property
    def gallery(self) -> ids.Gallery:
        return ids.Gallery.of(self.person)

    def __reduce__(self) -> tuple[object, ...]:
        """With one sample a person, the codes count up, and only their ends travel to a worker."""
        if self.samples is None and (np.diff(self.person) == 1).all():
            return _consecutive_people, (self.person[0], self.person[-1] + 1, self.person.dtype)
        return _MatrixAxis, (self.person, self.samples)


def _consecutive_people(start: int, stop: int, dtype: DTypeLike) -> _MatrixAxis:
    return _MatrixAxis(np.arange(start, stop, dtype=dtype))


def _matrix_plan(scores: xr.Dataset) -> Comparisons:
    probe_person, reference_person, subjects = ids.both_sides(scores)
    probes = _MatrixAxis(probe_person)
    references = _MatrixAxis(reference_person)
    values = scores["score"].data
    compared = scores["compared"].data if "compared" in scores else None
    reverse_compared = None  # whether each pair was compared in its other direction

    if scores.attrs["same_samples"]:
        probe_sample, reference_sample, _ = ids.both_sides(scores, "")
        column_of_probe = ids.positions(probe_sample, among=reference_sample)
        row_of_reference = ids.positions(reference_sample, among=probe_sample)
        place = _sorted_places(subjects)
        probe_ids = _SampleIds(probe_sample, place[probe_person], column_of_probe >= 0)
        reference_ids = _SampleIds(reference_sample, place[reference_person], row_of_reference >= 0)
        probes = _MatrixAxis(probe_person, probe_ids)
        references = _MatrixAxis(reference_person, reference_ids)
        if compared is not None:
            reverse_compared = compared[row_of_reference][:, column_of_probe].T

    negate = is_distance(scores)
    embeddings = embeddings_of(scores) if compared is None else None

    blocks: BlockSeries
    if embeddings:
        build = partial(_matrix_block, negate=negate)
        blocks = products.VectorTiles(embeddings, build, probes, references)
    elif compared is None and is_well_tiled(values):
        blocks = ListedBlocks(partial(_tile_recipes, values, probes, references, negate), 1)
    else:
        blocks = RowBlocks(
            (values, compared, reverse_compared),
            partial(_matrix_rows, negate=negate),
            shared=[references],
            by_row={"probes": probes},
        )

    repeats = _pair_repeats(probe_person, reference_person, len(subjects))
    if scores.attrs["same_samples"]:
        repeats /= 2  # only one direction counts
    return Comparisons(
        scores,
        blocks,
        size=values.size,
        count_genuine=partial(_count_mated, probes, references, compared),
        people=len(subjects),
        crossed=True,
        pair_repeats=max(1.0, repeats),
        people_on_smaller_side=min(_people_among(probe_person), _people_among(reference_person)),
        tolerance=products.cosine_tolerance(embeddings) if embeddings else 0.0,
    )


def _people_among(person: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(person)))


def _count_mated(probes: _MatrixAxis, references: _MatrixAxis, compared: NumpyOrDask | None) -> int:
    """The mated pairs that count. In one set with a mask, each is taken to be there both ways."""
    people = int(max(probes.person.max(), references.person.max())) + 1
    pairs = int(np.bincount(references.person, minlength=people)[probes.person].sum())
    if compared is not None and pairs > ALWAYS_FIT:
        rows = RowBlocks((compared,), _mates_compared, [references], {"probes": probes})
        counts = ScanPlan(xr.Dataset(), rows).map(sum)
        pairs = int(sum(compute(counts, "Counting mated pairs")))
        return pairs if probes.samples is None else pairs // 2
    if probes.samples is None:
        return pairs
    # Among n samples on both sides, n^2 comparisons are only n (n - 1) / 2 pairs.
    on_both_sides = np.bincount(probes.person[probes.samples.on_both_sides])
    return pairs - int(np.sum(on_both_sides * (on_both_sides + 1) // 2))


def _mates_compared(
    compared: BoolArray, references: _MatrixAxis, *, rows: slice, probes: _MatrixAxis
) -> int:
    return int(np.count_nonzero(compared[references.gallery.mates(probes.person)]))


def _pair_repeats(probe_person: IntArray, reference_person: IntArray, people: int) -> float:
    """sum(n^2) / sum(n) over pairs of people, where n is how often a whole matrix compares them.

    If person i has p_i probes and r_i references, then n_ij = p_i r_j + p_j r_i. Over i < j:

        sum(n)   = sum(p) sum(r) - p.r
        sum(n^2) = (p.p) (r.r) + (p.r)^2 - 2 sum((p_i r_i)^2)
    """
    probes = np.bincount(probe_person, minlength=people).astype(float)
    references = np.bincount(reference_person, minlength=people).astype(float)
    mated = probes * references
    mated_total = mated.sum()
    impostor_total = probes.sum() * references.sum() - mated_total
    squares = np.sum(probes**2) * np.sum(references**2) + mated_total**2 - 2 * np.sum(mated**2)
    return float(squares / max(impostor_total, 1))


def _tile_recipes(
    values: da.Array, probes: _MatrixAxis, references: _MatrixAxis, negate: bool
) -> list[BlockRecipe]:
    return [
        BlockRecipe(
            rows,
            partial(
                _matrix_block,
                probes=probes[rows],
                references=references[columns],
                corner=(rows.start, columns.start),
                negate=negate,
            ),
            [tile],
        )
        for rows, columns, tile in own_tiles(values)
    ]


def _matrix_rows(
    values: FloatArray | ScatteredRows,
    compared: BoolArray | None,
    reverse_compared: BoolArray | None,
    references: _MatrixAxis,
    *,
    rows: slice,
    probes: _MatrixAxis,
    negate: bool,
) -> ComparisonBlock:
    corner = (rows.start, 0)
    return _matrix_block(
        values, probes, references, corner, compared, reverse_compared, negate=negate
    )


def _matrix_block(
    values: FloatArray | Products | ScatteredRows,
    probes: _MatrixAxis,
    references: _MatrixAxis,
    corner: tuple[int, int],
    compared: BoolArray | None = None,
    reverse_compared: BoolArray | None = None,
    *,
    negate: bool,
) -> ComparisonBlock:
    scores = _as_floats(values) if isinstance(values, np.ndarray) else values
    mate_row, mate_column = references.gallery.mates(probes.person)
    mates = mate_row * scores.shape[1] + mate_column

    dropped = None
    not_compared = 0
    if compared is not None:
        dropped = ~compared
        not_compared = int(np.count_nonzero(dropped))
    if probes.samples is not None and references.samples is not None:
        duplicate = _counted_in_reverse(probes.samples, references.samples, reverse_compared)
        dropped = duplicate if dropped is None else duplicate | dropped

    def read_genuine() -> Genuine:
        is_genuine = (
            np.ones(len(mates), bool) if compared is None else compared[mate_row, mate_column]
        )
        pair = None
        if probes.samples is not None and references.samples is not None:
            probe_sample = probes.samples.sample[mate_row]
            reference_sample = references.samples.sample[mate_column]
            is_genuine &= probe_sample != reference_sample
            pair = _sample_pair_keys(probe_sample, reference_sample)[is_genuine]
        genuine = as_genuine(scores.take(mates[is_genuine]), negate)
        return Genuine(genuine, probes.person[mate_row[is_genuine]], pair)

    return ComparisonBlock(
        scores=scores,
        negate=negate,
        corner=corner,
        mates=mates,
        dropped=None if dropped is None else np.ascontiguousarray(dropped),
        not_compared=not_compared,
        read_genuine=read_genuine,
        probe_person=probes.person[:, None],
        reference_person=references.person[None, :],
    )


def _counted_in_reverse(
    probes: _SampleIds, references: _SampleIds, reverse_compared: BoolArray | None
) -> BoolArray:
    """The impostor pairs whose reverse exists, and whose probe has the later subject id."""
    # A sample on one side only has no reverse. It gets a place for which the test below fails.
    probe_place = np.where(probes.on_both_sides, probes.subject_place, -1)
    last_place = probe_place.max()
    reference_place = np.where(references.on_both_sides, references.subject_place, last_place)
    probe_is_later: BoolArray = probe_place[:, None] > reference_place
    return probe_is_later if reverse_compared is None else probe_is_later & reverse_compared


# Trials: for each probe, a genuine score and a row of anonymous impostors


def _trials_plan(scores: xr.Dataset) -> Comparisons:
    person, subjects = ids.column(scores, "probe_subject")
    compared = scores["compared"].data if "compared" in scores else None
    arrays = (scores["impostor"].data, compared, scores["genuine"].data)
    build = partial(_trials_block, negate=is_distance(scores))
    return Comparisons(
        scores,
        RowBlocks(arrays, build, by_row={"person": person}),
        size=scores["impostor"].size,
        count_genuine=lambda: len(person),
        people=len(subjects),
        crossed=False,
    )


def _trials_block(
    impostor: FloatArray | ScatteredRows,
    compared: BoolArray | None,
    genuine: FloatArray,
    *,
    negate: bool,
    person: IntArray,
    rows: slice,
) -> ComparisonBlock:
    scores = _as_floats(np.asarray(impostor), genuine)
    dropped = None if compared is None else np.ascontiguousarray(~compared)
    return ComparisonBlock(
        scores=scores,
        negate=negate,
        corner=(rows.start, 0),
        mates=np.empty(0, np.int64),
        dropped=dropped,
        not_compared=0 if dropped is None else int(np.count_nonzero(dropped)),
        read_genuine=lambda: Genuine(as_genuine(genuine.astype(scores.dtype), negate), person),
        probe_person=person[:, None],
    )


# A table with one row for each pair


def _pairs_plan(scores: xr.Dataset) -> Comparisons:
    table = scores
    pair = None
    if scores.attrs["same_samples"]:
        table, pair = _each_pair_once(scores)

    # Each side has its own codes for subjects. `to_person` has, for each side that has subjects,
    # the lookup table from its codes to those that the sides share.
    probe_codes = reference_codes = None
    to_person: list[IntArray] = []
    if ids.has_column(table, "probe_subject"):
        probe = ids.column(table, "probe_subject")
        probe_codes = probe.codes
        to_person = [np.arange(len(probe.labels))]
        if ids.has_column(table, "reference_subject"):
            reference = ids.column(table, "reference_subject")
            reference_codes = reference.codes
            reference_to_person, probe_to_person, _ = ids.common_codes(reference, probe)
            to_person = [probe_to_person, reference_to_person]

    def count_genuine() -> int:
        rows = _count_true(table["mated"].data)
        return rows if pair is None else rows // 2  # each may be there in both directions

    arrays = (table["score"].data, table["mated"].data, pair, probe_codes, reference_codes)
    build = partial(_pairs_block, negate=is_distance(scores))
    return Comparisons(
        scores,
        RowBlocks(arrays, build, shared=[to_person]),
        size=table.sizes["pair"],
        count_genuine=count_genuine,
        people=max((int(lookup.max()) + 1 for lookup in to_person), default=0),
        crossed=reference_codes is not None,
    )


def _each_pair_once(scores: xr.Dataset) -> tuple[xr.Dataset, IntArray]:
    """The rows that count in one set against itself, and for each the key of its two samples."""
    pairs = PairIds.of(scores)
    _, _, sample_labels = ids.samples_of_one_set(scores)
    sample_place = _sorted_places(sample_labels)
    subject_place = _sorted_places(pairs.people)

    def place_by_ids(sample: IntArray) -> IntArray:
        """A number that sorts samples by their subject's id, and then by their own."""
        label, person = np.divmod(sample, len(pairs.people))
        return np.asarray(subject_place[person] * len(sample_labels) + sample_place[label])

    probe = place_by_ids(pairs.probe_sample)
    reference = place_by_ids(pairs.reference_sample)
    counted_in_reverse = (probe > reference) & pairs.has_reverse() & ~scores["mated"].values
    kept = np.flatnonzero((probe != reference) & ~counted_in_reverse)
    small_codes, _ = pd.factorize(np.concatenate([probe[kept], reference[kept]]))
    return scores.isel(pair=kept), _sample_pair_keys(*np.split(small_codes, 2))


def _pairs_block(
    values: FloatArray,
    mated: BoolArray,
    pair: IntArray | None,
    probe_codes: IntArray | None,
    reference_codes: IntArray | None,
    to_person: list[IntArray],
    *,
    negate: bool,
    rows: slice,
) -> ComparisonBlock:
    scores = _as_floats(values)
    mates = np.flatnonzero(mated)
    probe = None if probe_codes is None else to_person[0].take(probe_codes)
    reference = None if reference_codes is None else to_person[1].take(reference_codes)

    def read_genuine() -> Genuine:
        return Genuine(
            as_genuine(scores[mates], negate),
            person=None if probe is None else probe[mates],
            pair=None if pair is None else pair[mates],
        )

    return ComparisonBlock(
        scores=scores[None, :],
        negate=negate,
        corner=(0, rows.start),
        mates=mates,
        read_genuine=read_genuine,
        probe_person=None if probe is None else probe[None, :],
        reference_person=None if reference is None else reference[None, :],
    )
