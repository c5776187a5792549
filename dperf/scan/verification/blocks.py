"""Scores of any layout as blocks of genuine and impostor comparisons, for verification."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray
from dperf.cluster import constant
from dperf.scan.embeddings import products
from dperf.scan.embeddings.products import Products
from dperf.scan.engine import BlockRecipe, ScanPlan
from dperf.scan.verification.summary import pair_keys
from dperf.scores import embeddings, ids
from dperf.scores.checks import checked_scores, is_distance
from dperf.scores.chunks import BLOCKS_A_TASK, most_together, row_blocks, tiles
from dperf.scores.ids import PairIds


@dataclass(frozen=True)
class ComparisonBlock:
    """What it gives is oriented: larger is better. Positions are flat, and people are codes."""

    scores: FloatArray | Products  # 2-D, in the user's units
    negate: bool
    mates: IntArray  # the positions of mated pairs, rising
    dropped: BoolArray | None  # never compared, or counted the other way round
    not_compared: int
    genuine: FloatArray  # -inf where the comparison failed
    genuine_person: IntArray | None
    genuine_pair: IntArray | None  # in one set against itself, equal for both directions of a pair
    probe_person: IntArray | None  # a row or a column that broadcasts to `scores`
    reference_person: IntArray | None
    corner: tuple[int, int]  # where it starts among all the scores

    @property
    def size(self) -> int:
        return int(self.scores.shape[0] * self.scores.shape[1])

    @cached_property
    def attempted(self) -> int:
        """Impostor comparisons, the failed ones included."""
        if self.dropped is None:
            return self.size - len(self.mates)
        kept_mates = len(self.mates) - np.count_nonzero(self.dropped.take(self.mates))
        return int(self.size - np.count_nonzero(self.dropped) - kept_mates)

    @cached_property
    def impostors(self) -> FloatArray:
        """Every position's score, or NaN where there is no impostor score."""
        scores = oriented(np.asarray(self.scores).ravel(), self.negate)
        scores[self.mates] = np.nan
        if self.dropped is not None:
            np.putmask(scores, self.dropped, np.nan)
        return scores

    def sample(self, stride: int) -> FloatArray:
        """Of the `impostors`, a random one in each `stride`."""
        if stride == 1:
            return self.impostors
        places = np.arange(0, self.size, stride)
        places += np.random.default_rng(self.corner).integers(stride, size=len(places), dtype="u2")
        runs = self.mates // stride
        places[runs[places[runs] == self.mates]] = self.size  # drops the mates that were drawn
        places = places[places < self.size]
        if self.dropped is not None:
            places = places[~self.dropped.take(places)]
        return oriented(self.scores.take(places), self.negate)

    def people_at(self, positions: IntArray) -> list[IntArray]:
        """The probes' people and, where they are known, the references'."""
        row, column = np.divmod(positions, self.scores.shape[1])
        sides = [side for side in (self.probe_person, self.reference_person) if side is not None]
        one_a_row = self.scores.shape[0], 1
        return [side.take(row if side.shape == one_a_row else column) for side in sides]


def oriented(scores: FloatArray, negate: bool) -> FloatArray:
    """A copy in which larger is better, and zero has no sign."""
    return np.asarray(0 - scores if negate else 0 + scores)


def as_genuine(scores: FloatArray, negate: bool) -> FloatArray:
    """Oriented, and -inf where the comparison failed."""
    return np.asarray(np.fmax(oriented(scores, negate), -np.inf))


@dataclass(frozen=True)
class Comparisons(ScanPlan):
    size: int  # scores, mated or not
    people: int  # codes in use; 0 without subject ids
    crossed: bool  # whether references' people are known, so that a score counts for two
    # The sum of squares of the comparisons made between each two people, over the plain sum.
    # It is None where only a scan can tell, or where the references are anonymous.
    repeats: float | None = None
    tolerance: float = 0.0  # above 0, the blocks are cosines that may be tallied roughly


def comparisons(scores: xr.Dataset) -> Comparisons:
    scores = embeddings.refreshed(checked_scores(scores))
    plan = {"matrix": _of_matrix, "trials": _of_trials, "pairs": _of_pairs}
    return plan[scores.attrs["layout"]](scores)


@dataclass(frozen=True)
class _Side:
    """The probes or the references of a matrix."""

    person: IntArray
    # Only for one set against itself:
    sample: IntArray | None = None
    precedence: IntArray | None = None  # the subject's place in label order
    on_both_sides: BoolArray | None = None

    def __getitem__(self, rows: slice) -> "_Side":
        parts: list[Any] = [None if part is None else part[rows] for part in vars(self).values()]
        return _Side(*parts)


def _of_matrix(scores: xr.Dataset) -> Comparisons:
    probe_person, reference_person, labels = ids.both_sides(scores)
    probes, references = _Side(probe_person), _Side(reference_person)
    compared = scores["compared"].data if "compared" in scores else None
    reverse_compared = None
    if scores.attrs["same_samples"]:
        probe_sample, reference_sample, _ = ids.both_sides(scores, "")
        column = ids.positions(probe_sample, among=reference_sample)
        row = ids.positions(reference_sample, among=probe_sample)
        place = np.argsort(np.argsort(labels))
        probes = _Side(probe_person, probe_sample, place[probe_person], column >= 0)
        references = _Side(reference_person, reference_sample, place[reference_person], row >= 0)
        reverse_compared = None if compared is None else compared[row][:, column].T

    @cache
    def strip(start: int, stop: int) -> Delayed:
        side = references[start:stop]
        return constant((side, ids.Gallery.of(side.person)))

    values, negate = scores["score"].data, is_distance(scores)
    on_vectors = compared is None and embeddings.rests_on_vectors(scores)

    @cache
    def blocks() -> list[BlockRecipe]:
        split = partial(_split_products, scores.attrs["metric"]) if on_vectors else _split_matrix
        parts = products.tiles(scores) if on_vectors else tiles(values, compared, reverse_compared)
        return [
            BlockRecipe(
                rows,
                partial(split, negate, probes[rows], (rows.start, columns.start)),
                [*arrays, strip(columns.start, columns.stop)],
            )
            for rows, columns, arrays in parts
        ]

    # People i and j meet a_i b_j + a_j b_i times.
    a, b = (np.bincount(side.person, minlength=len(labels)) * 1.0 for side in (probes, references))
    squares = (a @ a) * (b @ b) + (a @ b) ** 2 - 2 * (a * b) @ (a * b)
    repeats = squares / max(a.sum() * b.sum() - a @ b, 1) / (1 + scores.attrs["same_samples"])
    return Comparisons(
        scores,
        blocks,
        BLOCKS_A_TASK if on_vectors else most_together(values, compared),
        values.size,
        len(labels),
        crossed=True,
        repeats=max(1.0, float(repeats)),
        tolerance=products.tolerance(scores) if on_vectors else 0.0,
    )


def _split_products(
    metric: str,
    negate: bool,
    probes: _Side,
    corner: tuple[int, int],
    left: embeddings.FixedPoint,
    right: embeddings.FixedPoint,
    shared: tuple[_Side, ids.Gallery],
) -> ComparisonBlock:
    scores = products.Products(left, right, metric)
    return _split_matrix(negate, probes, corner, scores, None, None, shared)


def _split_matrix(
    negate: bool,
    probes: _Side,
    corner: tuple[int, int],
    values: FloatArray | products.Products,
    compared: BoolArray | None,
    reverse_compared: BoolArray | None,
    shared: tuple[_Side, ids.Gallery],
) -> ComparisonBlock:
    references, gallery = shared
    values = values if isinstance(values, products.Products) else _floats(values)
    row, column = gallery.mates(probes.person)
    mates = row * values.shape[1] + column

    counted = np.ones(len(row), bool) if compared is None else compared[row, column]
    dropped = None if compared is None else ~compared
    not_compared, pair = 0 if dropped is None else np.count_nonzero(dropped), None
    if probes.sample is not None and references.sample is not None:
        counted &= probes.sample[row] != references.sample[column]
        pair = pair_keys(probes.sample[row], references.sample[column])[counted]
        second = _second_direction(probes, references, reverse_compared)
        dropped = second if dropped is None else second | dropped
    return ComparisonBlock(
        values,
        negate,
        mates,
        None if dropped is None else np.ascontiguousarray(dropped),
        int(not_compared),
        as_genuine(values.take(mates[counted]), negate),
        probes.person[row[counted]],
        pair,
        probes.person[:, None],
        references.person[None, :],
        corner,
    )


def _floats(values: AnyArray, *others: AnyArray) -> FloatArray:
    return np.ascontiguousarray(values, np.result_type(values, "f4", *others))


def _second_direction(probes: Any, references: Any, reverse_compared: Any) -> BoolArray:
    """The impostor pairs that are counted the other way round. Labels decide, not row order."""
    later = np.where(probes.on_both_sides, probes.precedence, -1)
    earlier = np.where(references.on_both_sides, references.precedence, later.max())
    second: BoolArray = later[:, None] > earlier
    return second if reverse_compared is None else second & reverse_compared


def _of_trials(scores: xr.Dataset) -> Comparisons:
    person, labels = ids.column(scores, "probe_subject")
    compared = scores["compared"].data if "compared" in scores else None
    arrays = scores["impostor"].data, compared, scores["genuine"].data
    blocks = [
        BlockRecipe(
            rows, partial(_split_trials, person[rows], is_distance(scores), rows.start), parts
        )
        for rows, parts in row_blocks(*arrays, direct=True)
    ]
    together, size = most_together(*arrays), scores["impostor"].size
    return Comparisons(scores, lambda: blocks, together, size, len(labels), crossed=False)


def _split_trials(
    person: IntArray,
    negate: bool,
    start: int,
    values: FloatArray,
    compared: BoolArray | None,
    genuine: FloatArray,
) -> ComparisonBlock:
    values = _floats(values, genuine)
    dropped = None if compared is None else np.ascontiguousarray(~compared)
    return ComparisonBlock(
        values,
        negate,
        np.empty(0, np.int64),
        dropped,
        0 if dropped is None else int(np.count_nonzero(dropped)),
        as_genuine(genuine.astype(values.dtype), negate),
        person,
        None,
        person[:, None],
        None,
        (start, 0),
    )


def _of_pairs(scores: xr.Dataset) -> Comparisons:
    used, pair = _each_pair_once(scores) if scores.attrs["same_samples"] else (scores, None)
    names = [name for name in ("probe_subject", "reference_subject") if ids.has_column(used, name)]
    sides = [ids.column(used, name) for name in names if "probe_subject" in names]
    tables: list[IntArray] = [np.arange(len(side.labels)) for side in sides]
    if len(sides) == 2:
        tables[1], tables[0], _ = ids.common_codes(sides[1], sides[0])
    codes = [*(side.codes for side in sides), None, None][:2]
    build, shared = partial(_split_pairs, is_distance(scores)), constant(tables)
    arrays = used["score"].data, used["mated"].data, pair, *codes
    blocks = [
        BlockRecipe(rows, partial(build, rows.start), [*parts, shared])
        for rows, parts in row_blocks(*arrays, direct=True)
    ]
    people = max((int(table.max()) + 1 for table in tables), default=0)
    together, size = most_together(*arrays), used.sizes["pair"]
    return Comparisons(scores, lambda: blocks, together, size, people, crossed=len(sides) == 2)


def _each_pair_once(scores: xr.Dataset) -> tuple[xr.Dataset, IntArray]:
    """Without self-comparisons and second directions; and keys for the mated pairs that remain."""
    pairs = PairIds.of(scores)
    sample_labels = ids.both_sides(scores, "")[2]
    sample_place, person_place = (np.argsort(np.argsort(x)) for x in (sample_labels, pairs.people))
    probe, reference = (
        person_place[sample % len(pairs.people)] * len(sample_labels)
        + sample_place[sample // len(pairs.people)]
        for sample in (pairs.probe_sample, pairs.reference_sample)
    )
    second = (probe > reference) & pairs.has_reverse() & ~scores["mated"].values
    kept = np.flatnonzero((probe != reference) & ~second)
    codes = pd.factorize(np.concatenate([probe[kept], reference[kept]]))[0]
    return scores.isel(pair=kept), pair_keys(*np.split(codes, 2))


def _split_pairs(
    negate: bool,
    start: int,
    values: FloatArray,
    mated: BoolArray,
    pair: IntArray | None,
    probe_code: IntArray | None,
    reference_code: IntArray | None,
    tables: list[IntArray],
) -> ComparisonBlock:
    values, mates = _floats(values), np.flatnonzero(mated)
    probe = None if probe_code is None else tables[0].take(probe_code)
    return ComparisonBlock(
        values[None, :],
        negate,
        mates,
        None,
        0,
        as_genuine(values[mates], negate),
        None if probe is None else probe[mates],
        None if pair is None else pair[mates],
        None if probe is None else probe[None, :],
        None if reference_code is None else tables[1].take(reference_code)[None, :],
        (0, start),
    )
