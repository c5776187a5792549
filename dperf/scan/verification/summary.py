"""What the two passes keep, and how the results of two tasks are joined. Larger is better."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dperf._typing import AnyArray, FloatArray, IntArray
from dperf.scan.verification import kernels
from dperf.scan.verification.genuine import Genuine


@dataclass(frozen=True)
class Frequencies:
    """A frequency table: distinct values in rising order, and how often each occurs."""

    values: AnyArray
    counts: IntArray

    @classmethod
    def of(cls, values: AnyArray) -> "Frequencies":
        """The table of `values`, which may be in any order."""
        return cls(*np.unique(values, return_counts=True))

    @classmethod
    def joined(cls, parts: Sequence["Frequencies"]) -> "Frequencies":
        """The sum of several tables. Each value may have a row of counts in place of one."""
        first, *others = [part for part in parts if len(part.values)] or parts[:1]
        if all(np.array_equal(part.values, first.values) for part in others):
            return cls(first.values, sum((part.counts for part in others), first.counts))

        values = np.sort(np.concatenate([part.values for part in (first, *others)]))
        is_new = np.append(True, values[1:] != values[:-1])
        values = values.compress(is_new)
        counts = np.zeros((len(values), *first.counts.shape[1:]), np.int64)
        for part in (first, *others):
            rows = part.counts.reshape(len(part.values), -1)
            kernels.add_rows(part.values, rows, values, counts.reshape(len(values), -1))
        return cls(values, counts)

    @cached_property
    def _cumulative(self) -> IntArray:
        return np.concatenate([[0], np.cumsum(self.counts)])

    @property
    def total(self) -> int:
        """How many there are, repeats included."""
        return int(self._cumulative[-1])

    def below(self, values: AnyArray) -> IntArray:
        """How many are strictly below each of `values`."""
        return np.asarray(self._cumulative[np.searchsorted(self.values, values)])

    def at_ranks(self, ranks: AnyArray) -> AnyArray:
        """The value at each place, from 0, when all are laid out in rising order."""
        return np.asarray(self.values[np.searchsorted(self._cumulative, ranks, side="right") - 1])


def pair_keys(first: IntArray, second: IntArray) -> IntArray:
    """One number for each two codes, whichever of them comes first."""
    larger = np.maximum(first, second).astype(np.int64)
    keys: IntArray = (larger << 32) | np.minimum(first, second)
    return keys


@dataclass(frozen=True)
class FirstPass:
    """Every genuine score, and a histogram of a sample of the impostor scores.

    Attributes:
        mated: The genuine scores. Once the pass is over, they rise, and no pair is there twice.
        impostor_bins: How many of the sample lie in each bin: see `kernels.add_to_bins`.
        stride: The sample holds one in so many of the impostor scores.
        design_effect: The variance of a count in the sample, over that of a Poisson count.
        impostor_attempts: All the impostor comparisons, the failed ones included.
        not_compared: The pairs that the scores mask as never compared.
        person_pairs: The comparisons between each two people, if they were counted.
        impostor_probes: Its values are the people who are the probe in those comparisons.
        impostor_references: The same for the reference.
    """

    mated: Genuine
    impostor_bins: Frequencies
    stride: int
    design_effect: int
    impostor_attempts: int
    not_compared: int
    person_pairs: Frequencies
    impostor_probes: Frequencies
    impostor_references: Frequencies

    @classmethod
    def joined(cls, parts: Sequence["FirstPass"]) -> "FirstPass":
        """The result for all the blocks of `parts`."""
        return cls(
            mated=Genuine.joined([part.mated for part in parts]),
            impostor_bins=Frequencies.joined([part.impostor_bins for part in parts]),
            stride=parts[0].stride,
            design_effect=parts[0].design_effect,
            impostor_attempts=sum(part.impostor_attempts for part in parts),
            not_compared=sum(part.not_compared for part in parts),
            person_pairs=Frequencies.joined([part.person_pairs for part in parts]),
            impostor_probes=Frequencies.joined([part.impostor_probes for part in parts]),
            impostor_references=Frequencies.joined([part.impostor_references for part in parts]),
        )

    @property
    def genuine(self) -> FloatArray:
        """The scores of `mated`."""
        return self.mated.scores

    @property
    def people(self) -> int | None:
        """How many have a mated pair, if there are subject ids."""
        if self.mated.person is None:
            return None
        return int(np.count_nonzero(np.bincount(self.mated.person)))

    def totals(self, impostors: int) -> dict[str, int]:
        """The counts of comparisons that results report, given how many impostors have a score."""
        return {
            "genuine_pairs": len(self.genuine),
            "impostor_pairs": impostors,
            "failed_genuine": int((self.genuine == -np.inf).sum()),
            "failed_impostor": self.impostor_attempts - impostors,
            "not_compared": self.not_compared,
        }


@dataclass(frozen=True)
class BucketCounts:
    """A count for each bucket, in few bytes: buckets can be millions, and each task has its own.

    Attributes:
        low: Unsigned counts, which wrap round to 0 when they outgrow their type.
        rest: By bucket, all that is not in `low`.
    """

    low: AnyArray
    rest: Frequencies

    @classmethod
    def of(
        cls, low: AnyArray, wrapped: Sequence[IntArray], others: Sequence[Frequencies]
    ) -> "BucketCounts":
        """From `low`, a bucket for each time that its count `wrapped`, and further counts."""
        wraps = Frequencies.of(np.concatenate([np.empty(0, np.int64), *wrapped]))
        lost = Frequencies(wraps.values, wraps.counts << 8 * low.itemsize)
        return cls(low, Frequencies.joined([lost, *others]))

    @classmethod
    def joined(cls, parts: Sequence["BucketCounts"]) -> "BucketCounts":
        """The sum of several."""
        if len(parts) == 1:
            return parts[0]
        low = parts[0].low.copy()
        wrapped = []
        for part in parts[1:]:
            low += part.low
            wrapped.append(np.flatnonzero(low < part.low))
        return cls.of(low, wrapped, [part.rest for part in parts])

    @cached_property
    def total(self) -> int:
        """The sum over all buckets."""
        return int(self.low.sum(dtype=np.int64)) + self.rest.total

    def as_array(self, dtype: type[np.integer] = np.int64) -> IntArray:
        """Each bucket's count."""
        counts = self.low.astype(dtype)
        counts[self.rest.values] += self.rest.counts
        return counts

    def running_sums(self) -> IntArray:
        """The count of each bucket and all before it."""
        counts = self.as_array(np.int32 if self.total < 2**31 else np.int64)
        return np.cumsum(counts, dtype=counts.dtype, out=counts)


class ImpostorRecords(NamedTuple):
    """Impostor scores, one by one, with their people."""

    people: IntArray  # over (roles, scores): the probes' and, where known, the references'
    scores: FloatArray


@dataclass(frozen=True)
class SecondPass:
    """Exact counts of the impostor scores.

    Attributes:
        bucket_counts: Bucket i holds the scores that reach exactly i of the thresholds.
        window_scores: The scores inside the windows.
        by_person: For each person, a row of how many of their scores, as probe or as reference,
            reach each of the person thresholds. Those who reach not even the first are left out.
        records: The scores inside the recorded ranges, in pieces.
        centre: A value among the scores. Squares about it lose no digits to a common offset.
        moments: The sum of the scores' deviations from `centre`, and the sum of their squares.
    """

    bucket_counts: BucketCounts
    window_scores: Frequencies
    by_person: Frequencies
    records: list[ImpostorRecords]
    centre: float
    moments: FloatArray

    @classmethod
    def joined(cls, parts: Sequence["SecondPass"]) -> "SecondPass":
        """The result for all the blocks of `parts`."""
        return cls(
            bucket_counts=BucketCounts.joined([part.bucket_counts for part in parts]),
            window_scores=Frequencies.joined([part.window_scores for part in parts]),
            by_person=Frequencies.joined([part.by_person for part in parts]),
            records=[piece for part in parts for piece in part.records],
            centre=parts[0].centre,
            moments=np.sum([part.moments for part in parts], axis=0),
        )

    @property
    def mean_and_variance(self) -> tuple[float, float]:
        """Of all the impostor scores."""
        mean_deviation, mean_square = (self.moments / self.bucket_counts.total).tolist()
        variance = mean_square - mean_deviation * mean_deviation
        # Equal scores leave a trace of rounding, which would depend on the blocks.
        if variance < 1e-11 * mean_square:
            variance = 0.0
        return self.centre + mean_deviation, variance

    def all_records(self, roles: int) -> ImpostorRecords:
        """The records in one piece, which has `roles` rows of people even if it is empty."""
        empty = ImpostorRecords(np.empty((roles, 0), np.int32), np.empty(0, np.float32))
        pieces = [empty, *self.records]
        return ImpostorRecords(
            people=np.concatenate([piece.people for piece in pieces], axis=1),
            scores=np.concatenate([piece.scores for piece in pieces]),
        )
