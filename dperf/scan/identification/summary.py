"""What a scan keeps of each search: all that an estimator of identification rates may know."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from dperf._typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Trials:
    """One row a search. Larger scores are better: distances arrive negated.

    A failed comparison is -inf. Several references of one person are already fused.
    """

    genuine: FloatArray  # NaN for a search without a mate
    top: FloatArray  # (searches, top_k): the best impostors, best first, padded with -inf
    rivals: IntArray  # people compared, the mate aside; more than the top_k in a wide gallery
    beaten_by: IntArray  # impostors at or above the genuine score, among all rivals
    tied_with: IntArray  # impostors equal to it
    failed: IntArray  # failed impostor comparisons
    mean: FloatArray  # of all the impostors that did not fail; NaN unless the scan was asked
    std: FloatArray
    person: IntArray  # equal for the searches of one subject
    # The share of all searches' impostors at or above the genuine score, as they are and after
    # T-norm. A second scan fills these in where `top` is too shallow to tell; otherwise NaN.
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
        """With no moments or shares yet. `counts` is (beaten_by, tied_with, failed)."""
        (beaten_by, tied_with, failed), nan = counts, np.full(len(genuine), np.nan)
        return cls(genuine, top, rivals, beaten_by, tied_with, failed, nan, nan, person, nan, nan)

    def __len__(self) -> int:
        return len(self.genuine)

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> "Trials":
        return Trials(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Trials"]) -> "Trials":
        """The searches of all parts, which have one top_k."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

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
        return len(np.unique(self.person))

    @property
    def failures(self) -> dict[str, int]:
        """The counts of failed comparisons, as results name them."""
        return {
            "failed_genuine": int((self.genuine == -np.inf).sum()),
            "failed_impostor": int(self.failed.sum()),
        }

    @property
    def whole(self) -> bool:
        """Whether `top` holds every impostor."""
        return bool(self.rivals.max() <= self.top.shape[1])

    def outline(self) -> "Trials":
        """All but the impostor scores: small enough to send anywhere."""
        return replace(self, top=self.top[:, :0].copy())


def t_normalised(scores: FloatArray, mean: FloatArray, std: FloatArray) -> FloatArray:
    """Each row less its impostors' mean, over their standard deviation. Order is kept in a row."""
    spread = np.where(std > 0, std, 1.0)  # impostors that are all equal cannot be scaled
    shifted: FloatArray = scores - np.nan_to_num(mean).astype(scores.dtype)[:, None]
    shifted /= spread.astype(scores.dtype)[:, None]
    return shifted


def count_at_or_above(pool: FloatArray, thresholds: FloatArray) -> IntArray:
    """How many of the pool's scores reach each threshold."""
    order, counts = np.argsort(thresholds), np.empty(len(thresholds), np.int64)
    counts[order] = pool.size - np.searchsorted(np.sort(pool, axis=None), thresholds[order])
    return counts
