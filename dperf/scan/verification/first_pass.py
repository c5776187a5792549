"""The first pass: every genuine score, and a histogram that says where the impostor scores lie."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from dask.delayed import Delayed

from dperf._typing import FloatArray, IntArray
from dperf.cluster import compute
from dperf.scan.cache import shared
from dperf.scan.engine import RowBlocks, combined
from dperf.scan.verification import kernels
from dperf.scan.verification.blocks import ComparisonBlock, Comparisons
from dperf.scan.verification.memory import release_freed_memory, require_room
from dperf.scan.verification.summary import FirstPass, Frequencies, pair_keys
from dperf.scores.chunks import ScatteredRows

_MAX_STRIDE = 256
_MIN_STRIDE_TO_SKIP = 32
# Scores that are next to each other may be alike, as where a gallery is sorted by group. A sample
# of runs is taken to have at most so many times the variance of a sample of single scores.
_DESIGN_EFFECT_OF_RUNS = 4
# The sort keys of the float32 infinities: see `kernels.add_to_bins`.
_KEY_OF_MINUS_INFINITY = 0x007FFFFF
_KEY_OF_INFINITY = 0xFF800000


def first_pass(plan: Comparisons, *, by_person: bool, sampled: bool = True) -> FirstPass:
    """Run the first pass.

    Args:
        plan: How to read the scores.
        by_person: Whether intervals are wanted, which need to know how often each two people met.
        sampled: Whether the histogram holds a sample of the impostors, or all of them. A sample
            depends on the chunks, so it may steer the work but must never decide a result.

    Raises:
        DperfError: If the genuine scores would not fit in memory.
    """
    require_room(plan.size, plan.count_genuine)
    stride = _sampling_stride(plan.size) if sampled else 1
    count_pairs = by_person and plan.pair_repeats is None

    def make_tasks() -> list[Delayed]:
        tasks = _sparing_reads(plan, stride).map(
            _summarise_run, stride=stride, count_pairs=count_pairs
        )
        return combined(tasks, FirstPass.joined)

    tasks = shared(plan.scores, ("first pass", stride, count_pairs), make_tasks)
    first = FirstPass.joined(compute(tasks, "Scanning scores"))
    release_freed_memory(len(first.genuine))
    first = replace(first, mated=first.mated.each_pair_once())
    first = replace(first, mated=first.mated.in_rising_order())
    release_freed_memory(len(first.genuine))
    return first


def _sparing_reads(plan: Comparisons, stride: int) -> Comparisons:
    """The plan that reads from a store only the genuine scores and the sample.

    The second pass reads every chunk whole, and so notices any damage.
    """
    if stride >= _MIN_STRIDE_TO_SKIP and isinstance(plan.blocks, RowBlocks):
        return replace(plan, blocks=replace(plan.blocks, scattered=True))
    return plan


def _sampling_stride(size: int) -> int:
    """A wider stride saves work now, but widens the windows that the second pass must keep."""
    return min(_MAX_STRIDE, max(1, int(size ** (1 / 3) / 2)))


def _summarise_run(
    blocks: Iterable[ComparisonBlock], *, stride: int, count_pairs: bool
) -> FirstPass:
    """One task's share. Its blocks fill one histogram, which is too large to make for each."""
    parts: list[FirstPass] = []

    def samples() -> Iterator[FloatArray]:
        for block in blocks:
            parts.append(_all_but_the_histogram(block, stride, count_pairs))
            yield block.sample_impostors(stride)

    impostor_bins = count_in_bins(samples())
    return replace(FirstPass.joined(parts), impostor_bins=impostor_bins)


def _all_but_the_histogram(block: ComparisonBlock, stride: int, count_pairs: bool) -> FirstPass:
    nothing = Frequencies.of(np.empty(0, np.int64))
    person_pairs = impostor_probes = impostor_references = nothing
    if count_pairs and block.reference_person is not None:
        probe, reference = block.people_at(np.flatnonzero(~np.isnan(block.impostors)))
        person_pairs = Frequencies.of(pair_keys(probe, reference))
        impostor_probes = Frequencies.of(np.flatnonzero(np.bincount(probe)))
        impostor_references = Frequencies.of(np.flatnonzero(np.bincount(reference)))
    return FirstPass(
        mated=block.read_genuine().compact(),
        impostor_bins=nothing,
        stride=stride,
        design_effect=_DESIGN_EFFECT_OF_RUNS if isinstance(block.scores, ScatteredRows) else 1,
        impostor_attempts=block.impostor_attempts,
        not_compared=block.not_compared,
        person_pairs=person_pairs,
        impostor_probes=impostor_probes,
        impostor_references=impostor_references,
    )


def count_in_bins(pieces: Iterable[FloatArray]) -> Frequencies:
    """How many of the scores lie in each bin, for the bins that hold any. NaN is in none."""
    counts = np.zeros(kernels.BINS, np.uint32)
    octave_is_used = np.zeros(kernels.BINS // kernels.BINS_PER_OCTAVE, bool)
    for scores in pieces:
        kernels.add_to_bins(scores, counts, octave_is_used)

    # Scores span few octaves, and only those are searched for occupied bins.
    used_octaves = np.flatnonzero(octave_is_used)
    by_octave = counts.reshape(-1, kernels.BINS_PER_OCTAVE)[used_octaves]
    row, bin_in_octave = np.divmod(np.flatnonzero(by_octave != 0), kernels.BINS_PER_OCTAVE)
    bins = used_octaves[row] * kernels.BINS_PER_OCTAVE + bin_in_octave
    return Frequencies(bins, counts[bins].astype(np.int64))


def bin_bounds(bins: IntArray) -> tuple[FloatArray, FloatArray]:
    """For each bin, a score just below all of it, and one just above all of it."""
    first_key = bins.astype(np.int64) << kernels.BIN_SHIFT
    last_key = first_key + 2**kernels.BIN_SHIFT - 1
    # Two keys out and not one, because -0.0 and 0.0 have two keys but are one number.
    return _score_of_key(first_key - 2), _score_of_key(last_key + 2)


def _score_of_key(keys: IntArray) -> FloatArray:
    """The float32 that has each sort key, or the nearest infinity."""
    keys = np.clip(keys, _KEY_OF_MINUS_INFINITY, _KEY_OF_INFINITY)
    is_positive = keys >= 2**31
    bits = np.where(is_positive, keys - 2**31, 2**32 - 1 - keys)
    return bits.astype(np.uint32).view(np.float32)
