"""One look at every score, block by block: for infinite ones, and for codes of failure.

Scores in memory are looked at now. Lazy ones are looked at as each block is computed, which reads
nothing twice. Most blocks are cleared by their least and greatest scores alone.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from dperf._typing import AnyArray, BoolArray, FloatArray, IntArray, XarrayVariable
from dperf.errors import DperfError
from dperf.messages import scores as messages
from dperf.messages.checks import HUGE_SCORE
from dperf.scores import ids
from dperf.scores.chunks import BLOCK_SCORES, NumpyOrDask, equal_lengths, row_chunks, slices
from dperf.scores.failure_codes import (
    MAX_CHANCE,
    MIN_REPEATS,
    CheckedBlock,
    refuse_failure_code,
)
from dperf.scores.same_sample import self_comparisons

MAX_SCORE = 1e300  # in size. Past it, the differences of scores and the axes of plots overflow.
# The largest floats stand for "no score" in OpenBR and other programs written in C.
_LARGEST_FLOATS = (float(np.finfo(np.float32).max), float(np.finfo(np.float64).max))
_PRINTED_PRECISION = 1e-5  # of 3.40282e+38
_CACHED_SCORES = 2**17  # few enough to stay in the processor's cache for a second pass
_SAMPLED_PAIRS = 20_000


class _ScoreRange(NamedTuple):
    least: float
    greatest: float


class _Aligned(NamedTuple):
    """An array that is cut into the same blocks as the scores. Its axes are "i", "j" or "ij"."""

    array: NumpyOrDask
    axes: str


@dataclass(frozen=True)
class _Inspector:
    """Checks a block of any layout. Each `of_` method returns the block's scores, ready to use."""

    distance: bool
    look_for_codes: bool
    only_mated: bool = False
    max_chance: float = MAX_CHANCE
    best_elsewhere: float = -math.inf  # A block whose best is lower is not suspect.

    def of_matrix(
        self,
        values: FloatArray,
        *,
        rows: IntArray,
        columns: IntArray,
        probe_person: IntArray,
        reference_person: IntArray,
        compared: BoolArray | None = None,
        own_column: IntArray | None = None,
    ) -> FloatArray:
        values, extremes = self._cleaned(values)
        if not self.look_for_codes:
            return values
        counted = values if compared is None else np.where(compared, values, np.nan)
        if own_column is not None and values.size:
            counted = counted.copy()
            has_own = np.flatnonzero((own_column >= columns[0]) & (own_column <= columns[-1]))
            counted[has_own, own_column[has_own] - columns[0]] = np.nan
        if self._is_suspect(counted, extremes if counted is values else _range_of(counted)):
            block = self._block(counted, probe_person[:, None] == reference_person)
            refuse_failure_code(replace(block, first_row=rows[0] + 1, first_column=columns[0] + 1))
        return values

    def of_trials(
        self,
        values: FloatArray,
        *,
        rows: IntArray,
        genuine: FloatArray,
        compared: BoolArray | None = None,
    ) -> FloatArray:
        values, extremes = self._cleaned(values)
        if not self.look_for_codes:
            return values
        counted = values if compared is None else np.where(compared, values, np.nan)
        is_suspect = self._is_suspect(
            counted, extremes if counted is values else _range_of(counted)
        ) or self._is_suspect(genuine, _range_of(genuine))
        if is_suspect:
            together = np.column_stack([counted, genuine])
            mated = np.zeros(together.shape, bool)
            mated[:, -1] = True
            refuse_failure_code(replace(self._block(together, mated), first_row=rows[0] + 1))
        return values

    def of_pairs(
        self, values: FloatArray, *, mated: BoolArray, compared: BoolArray | None = None
    ) -> FloatArray:
        values, extremes = self._cleaned(values)
        if not self.look_for_codes:
            return values
        counted = values if compared is None else np.where(compared, values, np.nan)
        if self._is_suspect(counted, extremes if counted is values else _range_of(counted)):
            refuse_failure_code(self._block(counted, mated))
        return values

    def of_genuine(self, values: FloatArray) -> FloatArray:
        return self._cleaned(values)[0]

    def best_of(self, extremes: _ScoreRange) -> float:
        """The better end, with distances negated."""
        return -extremes.least if self.distance else extremes.greatest

    def _cleaned(self, values: FloatArray) -> tuple[FloatArray, _ScoreRange]:
        """The scores with NaN for the largest floats, and their range. Infinity is refused."""
        extremes = _range_of(values)
        codes = [extreme for extreme in extremes if _is_largest_float(extreme)]
        if codes and self.look_for_codes:
            return self._cleaned(np.where(np.isin(values, codes), np.nan, values))
        for extreme in extremes:
            if math.isinf(extreme):
                raise DperfError(messages.INFINITE_SCORE(value=extreme))
            if abs(extreme) > MAX_SCORE:
                raise DperfError(HUGE_SCORE(value=extreme, limit=MAX_SCORE))
        return values, extremes

    def _is_suspect(self, values: FloatArray, extremes: _ScoreRange) -> bool:
        """A quick look, which clears almost every block."""
        best = self.best_of(extremes)
        if not best >= self.best_elsewhere:  # or NaN, where the block has no scores
            return False
        if self.distance and best >= 1 and best.is_integer():
            return True
        written = -best if self.distance else best
        if values.ndim == 2 and not best.is_integer():
            # It is suspect only if it fills a line, and a line crosses the block's edges.
            edges = (values[:2], values[-1], values[:, :2], values[:, -1])
            if not any((edge == written).any() for edge in edges):
                return False
        return bool(np.count_nonzero(values == written) >= MIN_REPEATS)

    def _block(self, values: FloatArray, mated: BoolArray) -> CheckedBlock:
        scores = -values if self.distance else values
        return CheckedBlock(scores, mated, self.distance, self.only_mated, self.max_chance)


def with_checked_values(scores: xr.Dataset, *, look_for_codes: bool) -> xr.Dataset:
    """The scores with the largest floats as failures. Their polarity must be settled.

    Raises:
        DperfError: If a score is huge or infinite, or the best one seems to be a failure code. For
            long lazy arrays, the error comes when they are computed.
    """
    inspector = _Inspector(scores.attrs["polarity"] == "distance", look_for_codes)
    scores = scores.copy()
    if "impostor" in scores:
        _check_trials(scores, inspector)
    elif scores["score"].ndim == 2:
        _check_matrix(scores, inspector)
    else:
        _check_pairs(scores, inspector)
    return scores


def _check_matrix(scores: xr.Dataset, inspector: _Inspector) -> None:
    probe_person, reference_person, _ = ids.both_sides(scores)
    aligned = {
        "rows": _Aligned(np.arange(len(probe_person)), "i"),
        "columns": _Aligned(np.arange(len(reference_person)), "j"),
        "probe_person": _Aligned(probe_person, "i"),
        "reference_person": _Aligned(reference_person, "j"),
    }
    if "compared" in scores:
        aligned["compared"] = _Aligned(scores["compared"].data, "ij")
    if scores.attrs["same_samples"]:
        own_column = ids.positions(scores["probe"].values, among=scores["reference"].values)
        aligned["own_column"] = _Aligned(own_column, "i")
    _inspect(scores.variables["score"], _Inspector.of_matrix, inspector, aligned)


def _check_trials(scores: xr.Dataset, inspector: _Inspector) -> None:
    _inspect(scores.variables["genuine"], _Inspector.of_genuine, inspector, {})
    aligned = {
        "rows": _Aligned(np.arange(scores.sizes["probe"]), "i"),
        "genuine": _Aligned(scores["genuine"].data, "i"),
    }
    if "compared" in scores:
        aligned["compared"] = _Aligned(scores["compared"].data, "ij")
    _inspect(scores.variables["impostor"], _Inspector.of_trials, inspector, aligned)


def _check_pairs(scores: xr.Dataset, inspector: _Inspector) -> None:
    values = scores["score"].data
    mated = np.asarray(scores["mated"].data)
    inspector = replace(inspector, only_mated=bool(mated.all()))
    aligned = {"mated": _Aligned(scores["mated"].data, "i")}
    compared = scores["set_aside"].values == 0 if "set_aside" in scores else None
    if scores.attrs["same_samples"]:
        compared = np.ones(len(mated), bool) if compared is None else compared
        compared[self_comparisons(scores, mated)] = False
    if compared is not None:
        aligned["compared"] = _Aligned(compared, "i")

    if _is_long_and_lazy(values) and inspector.look_for_codes:
        # A table may be sorted by class or by score, so that no block is like the whole.
        rows = np.arange(0, len(mated), len(mated) // _SAMPLED_PAIRS + 1)
        mated_rows = np.flatnonzero(mated)
        rows = np.union1d(rows, mated_rows[:: len(mated_rows) // _SAMPLED_PAIRS + 1])
        rows = rows if compared is None else rows[compared[rows]]
        sample = inspector.of_pairs(np.asarray(values[rows]), mated=mated[rows])
        inspector = replace(inspector, best_elsewhere=inspector.best_of(_range_of(sample)))
    _inspect(scores.variables["score"], _Inspector.of_pairs, inspector, aligned)


def _is_long_and_lazy(values: NumpyOrDask) -> bool:
    return isinstance(values, da.Array) and values.size > BLOCK_SCORES


def _inspect(
    variable: XarrayVariable,
    method: Callable[..., FloatArray],
    inspector: _Inspector,
    aligned: dict[str, _Aligned],
) -> None:
    """Put each block of the variable through a method of the inspector."""
    values = variable.data
    if _is_long_and_lazy(values):
        inspector = replace(inspector, max_chance=MAX_CHANCE / values.npartitions)
        variable.data = _lazily_inspected(values, partial(method, inspector), aligned)
        return

    # A short lazy array is looked at whole, as its chunks may be too small to show anything.
    whole, *arrays = da.compute(values, *(each.array for each in aligned.values()))
    height = row_chunks(whole.shape)[0] if whole.ndim == 2 else len(whole)
    row_slices = slices(equal_lengths(len(whole), height))
    inspector = replace(inspector, max_chance=MAX_CHANCE / len(row_slices))
    blocks = [whole[rows] for rows in row_slices]
    checked = []
    for rows, block in zip(row_slices, blocks, strict=True):
        parts = {
            name: array if aligned[name].axes == "j" else array[rows]
            for name, array in zip(aligned, arrays, strict=True)
        }
        checked.append(method(inspector, block, **parts))
    if any(after is not before for before, after in zip(blocks, checked, strict=True)):
        variable.data = np.concatenate(checked)


def _lazily_inspected(
    values: da.Array, inspect: Callable[..., FloatArray], aligned: dict[str, _Aligned]
) -> da.Array:
    axes = "ij"[: values.ndim]
    chunks = dict(zip(axes, values.chunks, strict=True))
    arguments: list[object] = [values, axes]
    for array, own_axes in aligned.values():
        own_chunks = tuple(chunks[axis] for axis in own_axes)
        if not isinstance(array, da.Array):
            array = da.from_array(array, own_chunks, name=False)
        arguments += [array.rechunk(own_chunks), own_axes]
    by_name = partial(_call_by_name, inspect, list(aligned))
    inspected: da.Array = da.blockwise(by_name, axes, *arguments, meta=values, token="check-scores")
    return inspected


def _call_by_name(
    inspect: Callable[..., FloatArray], names: list[str], values: FloatArray, *parts: AnyArray
) -> FloatArray:
    return inspect(values, **dict(zip(names, parts, strict=True)))


def _range_of(values: FloatArray) -> _ScoreRange:
    """The least and the greatest score, or NaN if there is none, in one pass over memory."""
    least = greatest = np.float64(np.nan)
    rows = max(1, _CACHED_SCORES // max(1, math.prod(values.shape[1:])))
    for start in range(0, len(values) if values.size else 0, rows):
        piece = values[start : start + rows]
        least = np.fmin(least, np.fmin.reduce(piece, axis=None))
        greatest = np.fmax(greatest, np.fmax.reduce(piece, axis=None))
    return _ScoreRange(float(least), float(greatest))


def _is_largest_float(score: float) -> bool:
    return any(
        math.isclose(abs(score), largest, rel_tol=_PRINTED_PRECISION) for largest in _LARGEST_FLOATS
    )
