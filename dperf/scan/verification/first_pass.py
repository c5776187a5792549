"""The first scan of verification: every genuine score, and where the impostor scores lie."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from dask.delayed import Delayed

from dperf._typing import FloatArray, IntArray
from dperf.cluster import compute
from dperf.scan.cache import shared
from dperf.scan.engine import combined
from dperf.scan.verification import kernels
from dperf.scan.verification.blocks import ComparisonBlock, Comparisons
from dperf.scan.verification.summary import FirstPass, Frequencies, pair_keys

_WIDEST_STRIDE = 256


def survey(plan: Comparisons, *, by_person: bool, sampled: bool = True) -> FirstPass:
    """A sample depends on the chunks, so it may steer the work but never decide a result."""
    # A wider stride saves work now, and leaves more scores in doubt for the second scan.
    stride = min(_WIDEST_STRIDE, int(plan.size ** (1 / 3) / 2) or 1) if sampled else 1
    count_pairs = by_person and plan.repeats is None

    def tasks() -> list[Delayed]:
        return combined(
            plan.map(survey_run, stride=stride, count_pairs=count_pairs), FirstPass.joined
        )

    parts = compute(shared(plan.scores, ("survey", stride, count_pairs), tasks), "Scanning scores")
    return FirstPass.joined(parts).with_each_pair_once()


def survey_run(blocks: Iterable[ComparisonBlock], *, stride: int, count_pairs: bool) -> FirstPass:
    parts: list[FirstPass] = []

    def samples() -> Iterable[FloatArray]:
        for block in blocks:
            parts.append(_without_bins(block, stride, count_pairs))
            yield block.sample(stride)

    bins = bins_of(samples())
    return replace(FirstPass.joined(parts), bins=bins)


def _without_bins(block: ComparisonBlock, stride: int, count_pairs: bool) -> FirstPass:
    pairs: IntArray = np.empty(0, np.int64)
    if count_pairs and block.reference_person is not None:
        pairs = pair_keys(*block.people_at(np.flatnonzero(~np.isnan(block.impostors))))
    return FirstPass(
        genuine=[block.genuine],
        genuine_person=[] if block.genuine_person is None else [block.genuine_person],
        genuine_pair=[] if block.genuine_pair is None else [block.genuine_pair],
        bins=Frequencies.of(pairs[:0]),
        stride=stride,
        attempted=block.attempted,
        not_compared=block.not_compared,
        person_pairs=Frequencies.of(pairs),
    )


def bins_of(pieces: Iterable[FloatArray]) -> Frequencies:
    """How many of the scores lie in each bin. NaN is in none."""
    counts = np.zeros(kernels.BINS, np.uint32)
    used = np.zeros(kernels.BINS // kernels.BINS_A_DOUBLING, bool)
    for scores in pieces:
        kernels.add_to_bins(scores, counts, used)
    doubling, within = np.divmod(
        np.flatnonzero(counts.reshape(len(used), -1)[used] != 0), kernels.BINS_A_DOUBLING
    )
    bins = np.flatnonzero(used)[doubling] * kernels.BINS_A_DOUBLING + within
    return Frequencies(bins, counts[bins].astype(np.int64))


def bin_bounds(bins: IntArray) -> tuple[FloatArray, FloatArray]:
    """For each bin, a score just under all of it and one just over all of it."""
    first = bins.astype(np.int64) << kernels.BIN_SHIFT
    # Two steps out, as -0.0 and 0.0 are one number; and no further than the infinities.
    ordered = np.clip([first - 2, first + 2**kernels.BIN_SHIFT + 1], 0x007FFFFF, 0xFF800000)
    bits = np.where(ordered >= 2**31, ordered - 2**31, 2**32 - 1 - ordered)
    under, over = bits.astype(np.uint32).view(np.float32)
    return under, over
