"""Candidate lists as `Trials`, and the questions that the lists do not decide.

An unlisted rival scores below the last of its list, and an unlisted mate is a miss. A list that is
shorter than the longest was cut at a threshold, so whoever it lacks is below every listed score.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import candidates as messages
from dperf.scan.identification.summary import LISTED_IMPOSTORS, Trials
from dperf.scan.orientation import as_genuine
from dperf.scores import ids
from dperf.scores.checks import is_distance


@dataclass(frozen=True)
class CandidateLists:
    """The searches of the layout `candidates`, but for those without a mate that failed.

    Larger scores are better, and -inf stands for a score that is not listed.

    Attributes:
        probes: The position of each search along `probe`.
        cutoff: The worst score in any list.
        failed_without_mate: How many searches are left out.
    """

    probes: IntArray
    genuine: FloatArray
    impostors: FloatArray
    has_mate: BoolArray
    failed: BoolArray
    cut_short: BoolArray
    rivals: IntArray
    person: IntArray
    cutoff: float
    failed_without_mate: int

    @classmethod
    def of(cls, scores: xr.Dataset) -> Self:
        """Read the lists into memory."""
        probes = np.flatnonzero(scores["has_mate"].values | ~scores["failed"].values)
        kept = scores.isel(probe=probes) if len(probes) < scores.sizes["probe"] else scores
        negate = is_distance(scores)
        return cls(
            probes=probes,
            genuine=as_genuine(kept["genuine"].values, negate),
            impostors=as_genuine(kept["impostor"].values, negate),
            has_mate=kept["has_mate"].values,
            failed=kept["failed"].values,
            cut_short=kept["cut_short"].values,
            rivals=kept["rivals"].values,
            person=ids.column(kept, "probe_subject").codes,
            cutoff=-scores.attrs["cutoff"] if negate else scores.attrs["cutoff"],
            failed_without_mate=scores.sizes["probe"] - len(probes),
        )

    @cached_property
    def listed_rivals(self) -> IntArray:
        return np.asarray((self.impostors > -np.inf).sum(axis=1))

    @cached_property
    def listed_people(self) -> IntArray:
        return np.asarray(self.listed_rivals + (self.genuine > -np.inf))

    @cached_property
    def lacks_mate(self) -> BoolArray:
        """Whether each search has a mate, and returned a list without it."""
        return np.asarray(self.has_mate & ~self.failed & (self.genuine == -np.inf))

    def trials(self, top_k: int) -> Trials:
        """The summaries. An unlisted mate is just below its list, and is beaten by every rival."""
        rows = np.arange(len(self.genuine))
        last = self.impostors[rows, (self.listed_rivals - 1).clip(min=0)]
        lowest_float = np.finfo(last.dtype).min
        below_list = np.nextafter(last, -np.inf).clip(min=lowest_float)
        genuine = np.where(self.lacks_mate, below_list, self.genuine)
        genuine[~self.has_mate] = np.nan

        is_missed = self.has_mate & (self.genuine == -np.inf)
        beaten_by = np.where(
            is_missed, self.rivals, (self.impostors >= genuine[:, None]).sum(axis=1)
        )
        tied_with = np.where(is_missed, 0, (self.impostors == genuine[:, None]).sum(axis=1))
        counts = np.array([beaten_by, tied_with, np.zeros_like(beaten_by)])
        top = self.impostors[:, :top_k].copy()
        return Trials.of(genuine, top, self.rivals, counts, self.person)

    def notes(self) -> list[Note]:
        """How many mates were not listed, how many lists were short, and how many failed."""
        notes = [
            messages.UNLISTED_MATES(
                length=int(self.listed_people.max()),
                count=int(self.lacks_mate.sum()),
                searches=int(self.has_mate.sum()),
            )
        ]
        if self.cut_short.any():
            empty = int((self.cut_short & (self.listed_people == 0)).sum())
            notes.append(messages.SHORT_LISTS(short=int(self.cut_short.sum()), empty=empty))
        if self.failed.any() or self.failed_without_mate:
            mated = int(self.failed.sum())
            notes.append(messages.FAILED_SEARCHES(mated=mated, unmated=self.failed_without_mate))
        return notes

    # What the lists decide

    @property
    def last_rank(self) -> float:
        """The worst rank that the lists decide. If no mate is unlisted, they decide all."""
        if not self.lacks_mate.any():
            return np.inf
        in_full_lists = self.listed_rivals[self.lacks_mate & ~self.cut_short]
        return max(1, int(in_full_lists.min(initial=self.listed_people.max())))

    @property
    def decide_smaller_galleries(self) -> bool:
        """Whether every mate's rank is known, from which its rank in a smaller gallery follows."""
        return not self.lacks_mate.any()

    @cached_property
    def _shows_fpir(self) -> BoolArray:
        """The searches that FPIR is from: those without a mate, or else all."""
        return np.asarray(~self.failed if self.has_mate.all() else ~self.has_mate)

    @cached_property
    def lowest_threshold(self) -> float:
        """The most lenient threshold at which it is known who each search would return."""
        hides_best_rival = self._shows_fpir & (self.listed_rivals == 0)
        hides_best_person = self.lacks_mate & (self.listed_rivals == 0)
        ends_with_mate = ~self.cut_short & (self.genuine > -np.inf)
        floors = np.where(ends_with_mate, self.genuine, self.cutoff)
        return float(floors[hides_best_rival | hides_best_person].max(initial=-np.inf))

    @property
    def best_rivals_for_fpir(self) -> FloatArray:
        """The best listed impostor score of each search that FPIR is from."""
        return self.impostors[self.has_mate.all() | ~self.has_mate, 0]

    def require_ranks(self, ranks: Iterable[int]) -> None:
        """Refuse a rank that the lists do not decide."""
        worst = max(ranks)
        if worst > self.last_rank:
            raise DperfError(messages.RANK_PAST_LISTS(last=self.last_rank, rank=worst))

    def require_whole_gallery(self, sizes: Iterable[int]) -> None:
        """Refuse a gallery smaller than the one that was searched."""
        tested = int(self.rivals[self.has_mate].min()) + 1
        if min(sizes) < tested:
            raise DperfError(messages.SMALLER_GALLERY(tested=tested, size=min(sizes)))

    def require_margins(self) -> None:
        """Refuse lists that do not show by how much each search's best candidate leads."""
        too_few_people = ~self.failed & (self.listed_people < 2)
        too_few_rivals = self._shows_fpir & (self.listed_rivals < 2)
        if (too_few_people | too_few_rivals).any():
            raise DperfError(messages.MARGIN_PAST_LISTS())

    def require_tails(self) -> None:
        """Refuse lists with fewer impostors than the tail model takes from a whole matrix."""
        is_short = ~self.failed & (self.listed_rivals < self.rivals.clip(max=LISTED_IMPOSTORS))
        if is_short.any():
            raise DperfError(
                messages.TOO_SHORT_TO_PREDICT(
                    needed=LISTED_IMPOSTORS + 1, count=int(is_short.sum()), searches=len(is_short)
                )
            )
