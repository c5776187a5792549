"""What a scan keeps of each search: all that an estimator of identification rates may know."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from dperf._typing import BoolArray, FloatArray, IntArray

# The impostors that a list of 20 candidates is sure to hold. The tail model uses no others.
LISTED_IMPOSTORS = 19


@dataclass(frozen=True)
class Trials:
    """Summaries of searches, one row each.

    Larger scores are better: distances arrive negated. A failed comparison is -inf. Several
    references of one person count as their best. A rival is a person other than the mate, and an
    impostor score is the score against one.

    Attributes:
        genuine: The score against the mate, or NaN for a search without one.
        top: The `top_k` best impostor scores, best first, padded with -inf.
        rivals: How many rivals were compared. In a wide gallery, that is more than `top_k`.
        beaten_by: The impostor scores at or above the genuine score, among all rivals.
        tied_with: The impostor scores equal to it.
        failed: The impostor comparisons that failed.
        mean: Of all the impostor scores that did not fail. NaN unless the scan was asked for it.
        std: Their sample standard deviation, likewise.
        person: A code that is equal for the searches of one subject.
        pooled_share: The share of all searches' impostor scores at or above the genuine score.
            A second scan fills it in where `top` is too short to tell; otherwise it is NaN.
        tnorm_share: The same after T-norm.
    """

    genuine: FloatArray
    top: FloatArray
    rivals: IntArray
    beaten_by: IntArray
    tied_with: IntArray
    failed: IntArray
    mean: FloatArray
    std: FloatArray
    person: IntArray
    pooled_share: FloatArray
    tnorm_share: FloatArray

    @classmethod
    def of(
        cls,
        genuine: FloatArray,
        top: FloatArray,
        rivals: IntArray,
        counts: IntArray,
        person: IntArray,
    ) -> "Trials":
        """With no moments or shares yet. The rows of `counts` are beaten_by, tied_with, failed."""
        beaten_by, tied_with, failed = counts
        unknown = np.full(len(genuine), np.nan)
        return cls(
            genuine=genuine,
            top=top,
            rivals=rivals,
            beaten_by=beaten_by,
            tied_with=tied_with,
            failed=failed,
            mean=unknown,
            std=unknown,
            person=person,
            pooled_share=unknown,
            tnorm_share=unknown,
        )

    @classmethod
    def join(cls, parts: Sequence["Trials"]) -> "Trials":
        """The searches of all parts, which must have one `top_k`."""
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.genuine)

    def __sizeof__(self) -> int:
        """Dask weighs this when it chooses a worker, and when it watches a worker's memory."""
        return sum(getattr(self, field.name).nbytes for field in fields(self))

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> "Trials":
        return Trials(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def mated(self) -> "Trials":
        """The searches that have a mate."""
        has_mate = ~np.isnan(self.genuine)
        return self if has_mate.all() else self[has_mate]

    @property
    def unmated(self) -> "Trials":
        """The searches that have no mate, and met someone."""
        return self[np.isnan(self.genuine) & (self.rivals > 0)]

    @cached_property
    def people(self) -> int:
        """How many different subjects searched."""
        return int(np.count_nonzero(np.bincount(self.person)))

    @property
    def failures(self) -> dict[str, int]:
        """The counts of failed comparisons, as results name them."""
        return {
            "failed_genuine": int((self.genuine == -np.inf).sum()),
            "failed_impostor": int(self.failed.sum()),
        }

    @property
    def has_all_impostors(self) -> bool:
        """Whether `top` holds every impostor score."""
        return bool(self.rivals.max() <= self.top.shape[1])

    def without_top(self) -> "Trials":
        """All but the impostor scores: small enough to send anywhere."""
        return replace(self, top=self.top[:, :0].copy())


def t_normalised(scores: FloatArray, mean: FloatArray, std: FloatArray) -> FloatArray:
    """T-norm: (score - mean) / std, by the moments of each row's impostors."""
    spread = np.where(std > 0, std, 1.0)  # impostors that are all equal cannot be scaled
    normalised: FloatArray = scores - np.nan_to_num(mean).astype(scores.dtype)[:, None]
    normalised /= spread.astype(scores.dtype)[:, None]
    return normalised


def count_at_or_above(pool: FloatArray, thresholds: FloatArray) -> IntArray:
    """How many of the pool's scores reach each threshold."""
    order = np.argsort(thresholds)  # sorted keys are found much faster
    counts = np.empty(len(thresholds), np.int64)
    counts[order] = pool.size - np.searchsorted(np.sort(pool, axis=None), thresholds[order])
    return counts
