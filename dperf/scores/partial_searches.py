"""Whether a table with only some of the pairs is a sample of them, or each search's best few.

The two look alike and mean very different things. Choosing the best leaves these marks:

    order   each search's impostors run from best to worst
    edge    the scores crowd together at their worst, where the lists were cut
    mates   the lists are equally long or cut at one score, and most have their mate, but not all
    hubs    the references that score best recur most

Choosing pairs without regard to their scores leaves these:

    no edge             the scores thin out towards their worst
    all mates           mates are spread to the end of the lists, and yet none is missing
    mates by chance     a mate is there no more often than anybody else
    same references     many searches met the very same people
    uneven lengths      the lists differ in length as random draws do, and no threshold cut them
    alike searches      one search's scores are like another's, while each list has its own end
    no hubs             some references score better than others, and yet recur no more often

Order and mates together mean lists. Otherwise any mark of a sample means a sample. With none of
those, order or mates alone mean lists. So does an edge: with hubs, in long lists, or at one score.

That leaves tables that could be either: a sample of skewed scores looks just like shuffled lists
that lack no mate. They are marked, and form no searches until the user says which they are.
They give no FMR until then either, if they bear any mark of lists or merely lean that way.

A table with nine tenths of all pairs is whole, unless the worst of each search seem to be missing.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import fdtr, fdtrc

from dperf._typing import BoolArray, FloatArray, IntArray
from dperf.messages import Note
from dperf.messages import candidates as messages

_ROWS_TO_EXAMINE = 2**16
MIN_SEARCHES_TO_EXAMINE = 40
NEARLY_ALL = 0.9
_ORDERED_STEPS = 30  # so many steps go one way by chance less than once in a billion
_CERTAIN = 5.0  # standard errors, for a mark that leads to a refusal
_CLEAR = 3.0
_FEW_IMPOSTORS = 8  # too few in a search to show well that its scores thin out
_MANY_IMPOSTORS = 19  # with the mate, a list of 20
_DECISIVE_LOG_ODDS = 5.0
_MIN_SEARCHES = 20  # that can lean either way
_LEANING = 1.0  # standard errors of skewness.
_MISSING_MATES_EXPECTED = 8  # none is missing by chance less than once in a thousand
_MOSTLY_MATED = 0.6  # a protocol has no more mated pairs than others
_NATURAL_ENDS = np.array([0.0, 1.0, -1.0])  # of a scale, where scores may crowd without any cut


class _Gaps(NamedTuple):
    """Between neighbouring impostor scores, in each search that has three or more."""

    impostors: IntArray
    best: FloatArray
    middle: FloatArray
    worst: FloatArray


class _VarianceRatio(NamedTuple):
    """The F statistic of an analysis of variance: about 1 if the groups are all alike."""

    between_freedom: int
    within_freedom: int
    ratio: float

    @classmethod
    def of(cls, values: FloatArray, groups: IntArray) -> "_VarianceRatio":
        group, _ = pd.factorize(groups)
        sizes = np.bincount(group)
        between_freedom = len(sizes) - 1
        within_freedom = len(values) - len(sizes)
        if between_freedom < 1 or within_freedom < 1:
            return cls(between_freedom, within_freedom, np.nan)
        means = (np.bincount(group, values) / sizes)[group]
        between = ((means - values.mean()) ** 2).sum() / between_freedom
        within = ((values - means) ** 2).sum() / within_freedom
        return cls(between_freedom, within_freedom, between / within if within else np.nan)

    def chance_of_less(self, expected: float) -> float:
        return float(fdtr(self.between_freedom, self.within_freedom, self.ratio / expected))

    def chance_of_more(self, expected: float) -> float:
        return float(fdtrc(self.between_freedom, self.within_freedom, self.ratio / expected))


@dataclass(frozen=True)
class PartialSearches:
    """The rows of some searches, in the order of the file.

    Attributes:
        search: The number of each row's search.
        reference: A code of its reference.
        score: Its score. Larger is better.
        mated: Whether it is the mate's.
        expects_mate: For each search, whether its person is in the gallery.
        references: How many references the gallery is known to have.
        knows_people: Whether it is known who is in the gallery, so that a missing mate shows.
        own_references: For each search, how many references are of its person, if that is known.
        has_nearly_every_pair: Whether the whole table is known to have.
        max_chance: That lists show alike searches or no hubs, and so pass for a sample.
    """

    search: IntArray
    reference: IntArray
    score: FloatArray
    mated: BoolArray
    expects_mate: BoolArray
    references: int
    knows_people: bool = True
    own_references: IntArray | None = None
    has_nearly_every_pair: bool = False
    max_chance: float = 1e-4

    @staticmethod
    def rows_to_examine(search: IntArray) -> IntArray:
        """All the rows of enough searches, which are numbered from 0."""
        searches = int(search.max()) + 1
        enough = max(MIN_SEARCHES_TO_EXAMINE, searches * _ROWS_TO_EXAMINE // len(search))
        return np.flatnonzero(search < enough)

    def of_rows(self, rows: BoolArray) -> Self:
        return replace(
            self,
            search=self.search[rows],
            reference=self.reference[rows],
            score=self.score[rows],
            mated=self.mated[rows],
        )

    def evidence_of_lists(self) -> list[Note]:
        """Why these are candidate lists, or nothing if they are not."""
        if self._is_nearly_whole:
            return self._evidence_of_long_lists()
        if self.evidence_of_a_sample is not None:
            return []
        marks = {
            messages.EVIDENCE_OF_ORDER: self._is_ordered,
            messages.EVIDENCE_OF_EDGE: self._has_edge or self._is_cut_at_one_score,
            messages.EVIDENCE_OF_MATES: self._has_displaced_mates,
            messages.EVIDENCE_OF_HUBS: self._has_hubs,
        }.items()
        evidence = [message() for message, is_found in marks if is_found]
        has_sure_edge = self._is_cut_at_one_score or self._has_own_edges
        has_sure_mark = self._is_ordered or self._has_displaced_mates or has_sure_edge
        is_enough = has_sure_mark or len(evidence) >= 2
        return evidence if is_enough else []

    def _evidence_of_long_lists(self) -> list[Note]:
        """Why a table with nearly every pair lacks just the worst of each search."""
        if self.mated.all():
            return []
        if not self._lacks_equally_many:
            is_cut = self._is_ordered and self._ends_at_a_cliff
            return [messages.EVIDENCE_OF_ORDER(), messages.EVIDENCE_OF_EDGE()] if is_cut else []
        if self._is_ordered:
            return [messages.EVIDENCE_OF_LENGTHS(), messages.EVIDENCE_OF_ORDER()]
        if _sign_test(self._gaps.best, self._gaps.worst) > _CLEAR:
            return [messages.EVIDENCE_OF_LENGTHS(), messages.EVIDENCE_OF_EDGE()]
        return []

    def may_be_lists(self) -> bool:
        """Whether rows with no mark of a sample are enough like lists to give no FMR."""
        impostors = self._gaps.impostors
        are_most = 2 * impostors.sum() > len(self._impostors.search)
        is_skewed = are_most and len(impostors) >= _MIN_SEARCHES and self._skewness > _LEANING
        has_searches = np.count_nonzero(self._impostors._lengths > 1) >= _MIN_SEARCHES
        leans_like_lists = is_skewed or (has_searches and self._varies_like_lists)
        has_edge = self._edge_log_odds > _DECISIVE_LOG_ODDS
        has_cliff = not self._has_equal_lengths and self._ends_at_a_cliff
        return bool(leans_like_lists or has_edge or has_cliff or self._has_hubs)

    @cached_property
    def evidence_of_a_sample(self) -> Note | None:
        """Why these are not candidate lists, though they were given as such."""
        if self._is_nearly_whole or (self._has_displaced_mates and self._is_ordered):
            return None
        return self._mark_of_a_sample()

    def is_a_sample(self) -> bool:
        """Whether the rows show that they are no candidate lists."""
        return self._is_nearly_whole or self.evidence_of_a_sample is not None

    def _mark_of_a_sample(self) -> Note | None:
        """The first that is found. Those that need no sorting come first."""
        if self._has_mates_by_chance:
            return messages.MATES_BY_CHANCE()
        if self._has_random_lengths and self._all_scores_thin_out:
            return messages.UNEVEN_LENGTHS()
        if self._thins_out and not self._ends_at_a_cliff:
            return messages.NO_EDGE()
        if self._has_same_references:
            return messages.SAME_REFERENCES()
        if self._has_alike_searches:
            return messages.ALIKE_SEARCHES()
        if self._lacks_hubs:
            return messages.NO_HUBS()
        return self._all_mates_note()

    # The lists

    @cached_property
    def _lengths(self) -> IntArray:
        return np.bincount(self.search, minlength=len(self.expects_mate))

    @cached_property
    def _share_of_gallery(self) -> float:
        searches = max(1, int(np.count_nonzero(self._lengths)))
        return len(self.search) / searches / self.references

    @property
    def _is_nearly_whole(self) -> bool:
        is_wide = self.has_nearly_every_pair or self._share_of_gallery >= NEARLY_ALL
        return is_wide or bool(self.mated.all())

    @property
    def _has_equal_lengths(self) -> bool:
        lengths = self._lengths[self._lengths > 0]
        return bool(lengths.min() == lengths.max())

    @property
    def _lacks_equally_many(self) -> bool:
        """Whether the lists are equally long, and most lack a rival whom other searches met."""
        if not self._has_equal_lengths:
            return False
        impostors = self._impostors._lengths
        mates_and_itself = self._lengths - impostors + 1
        own = mates_and_itself if self.own_references is None else self.own_references
        lacking = len(pd.unique(self.reference)) - own - impostors
        return bool(np.median(lacking[self._lengths > 0]) >= 1)

    @property
    def _has_random_lengths(self) -> bool:
        """Whether the lengths vary at least half as much as binomial counts do."""
        lengths = self._lengths[self._lengths > 0]
        impostors = self._impostors._lengths[self._lengths > 0]
        binomial_variance = impostors.mean() * (1 - self._share_of_gallery)
        return bool(min(lengths.var(), impostors.var()) > binomial_variance / 2)

    @cached_property
    def _impostors(self) -> Self:
        return self.of_rows(~self.mated)

    @cached_property
    def _places(self) -> IntArray:
        """Each row's place in its search, from 0 for the best. Ties share it out by reference."""
        tie_breaker = pd.util.hash_array(self.reference.astype(np.int64) * 1_000_003 + self.search)
        order = np.lexsort((tie_breaker, -self.score, self.search))
        starts = np.cumsum(self._lengths) - self._lengths
        places = np.empty(len(order), np.int64)
        places[order] = np.arange(len(order)) - starts[self.search[order]]
        return places

    # Order

    @cached_property
    def _is_ordered(self) -> bool:
        """A file that is sorted as a whole shows nothing: anybody may sort a table by its score."""
        impostors = self._impostors
        steps_in_file = np.diff(impostors.score)
        if (steps_in_file <= 0).all() or (steps_in_file >= 0).all():
            return False
        order = np.argsort(impostors.search, kind="stable")
        steps = np.diff(impostors.score[order])[np.diff(impostors.search[order]) == 0]
        fewer, more = sorted([np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)])
        return bool(fewer == 0 and more >= _ORDERED_STEPS)

    # The shape of the scores

    @cached_property
    def _gaps(self) -> _Gaps:
        impostors = self._impostors
        best_first = impostors.score[np.lexsort((-impostors.score, impostors.search))]
        is_long = impostors._lengths >= 3
        counts = impostors._lengths[is_long]
        first = (np.cumsum(impostors._lengths) - impostors._lengths)[is_long]
        gap_below = -np.diff(best_first)
        middle = first + 2 * (counts - 2) // 3  # where skewed scores are densest
        return _Gaps(counts, gap_below[first], gap_below[middle], gap_below[first + counts - 2])

    @cached_property
    def _edge_log_odds(self) -> float:
        """For a tail that was cut, against a symmetric sample.

        Among the k best of an exponential tail, the first gap is the wider of the first and the
        last with a chance of (k - 1) / k. Real tails are shorter, and get most of that excess.
        """
        gaps = self._gaps
        chance = 0.5 + 0.7 * (0.5 - 1 / gaps.impostors)
        for_lists = np.log(2 * chance[gaps.best > gaps.worst]).sum()
        against = np.log(2 * (1 - chance[gaps.best < gaps.worst])).sum()
        return float(for_lists + against)

    @property
    def _skewness(self) -> float:
        """The mean skewness of each search's impostor scores, in standard errors."""
        impostors = self._impostors
        each = pd.Series(impostors.score).groupby(impostors.search).skew()
        standard_error = each.std() / np.sqrt(max(1, each.count()))
        return float(each.mean() / standard_error) if standard_error > 0 else np.inf

    @property
    def _has_edge(self) -> bool:
        is_skewed = _sign_test(self._gaps.best, self._gaps.worst) > _CERTAIN
        return is_skewed and self._edge_log_odds > 0

    @property
    def _has_own_edges(self) -> bool:
        """Whether long lists each end abruptly, at a score of their own.

        Skewed samples have an edge too, but it is the end of the scale, which all searches share.
        """
        gaps = self._gaps
        if not self._has_edge or gaps.impostors.min() < _MANY_IMPOSTORS:
            return False
        impostors = self._impostors
        ends = pd.Series(impostors.score).groupby(impostors.search).min()
        spread_of_ends = ends.quantile(0.75) - ends.quantile(0.25)
        return bool(0 < _CERTAIN * np.median(gaps.worst) < spread_of_ends)

    @property
    def _thins_out(self) -> bool:
        gaps = self._gaps
        thinning = _sign_test(gaps.worst, gaps.middle)
        if thinning > _CLEAR:
            return True
        # Evenly spread scores are symmetric too, in a list as in a sample.
        are_short = len(gaps.impostors) > 0 and np.median(gaps.impostors) < _FEW_IMPOSTORS
        return bool((are_short or thinning > 0) and self._edge_log_odds < -_DECISIVE_LOG_ODDS)

    @property
    def _all_scores_thin_out(self) -> bool:
        """Whether all impostor scores together are far sparser at their worst than just above."""
        scores = self._impostors.score
        worst, fifth = np.quantile(scores, [0, 0.2], method="lower")
        step = (fifth - worst) / 3
        at_worst = np.count_nonzero(scores < worst + step)
        above = np.count_nonzero((scores > fifth - step) & (scores <= fifth))
        is_clear = above - at_worst > _CLEAR * np.sqrt(above + at_worst)
        return bool(is_clear and above > 2 * at_worst)

    @property
    def _ends_at_a_cliff(self) -> bool:
        """Whether all impostor scores together are still dense at their worst.

        A threshold below the commonest scores leaves that, though each search thins out towards it.
        """
        scores = self._impostors.score
        worst, near_worst, low, high = np.quantile(scores, [0, 0.02, 0.49, 0.51])
        is_natural_end = np.abs(worst - _NATURAL_ENDS).min() <= near_worst - worst
        is_dense = len(scores) >= 1000 and 0 < near_worst - worst < 3 * (high - low)
        return bool(is_dense and not is_natural_end)

    @cached_property
    def _is_cut_at_one_score(self) -> bool:
        """Whether all impostor scores together are densest at their worst, as past a threshold."""
        scores = self._impostors.score
        worst, tenth, low, high = np.quantile(scores, [0, 0.1, 0.45, 0.55])
        is_natural_end = np.abs(worst - _NATURAL_ENDS).min() <= tenth - worst
        is_dense = len(scores) >= 100 and 0 < tenth - worst < high - low
        return bool(is_dense and not is_natural_end and self.score.min() >= 2 * worst - tenth)

    @cached_property
    def _variation_of_searches(self) -> _VarianceRatio:
        ranks = pd.Series(self._impostors.score).rank().to_numpy()
        return _VarianceRatio.of(ranks, self._impostors.search)

    @property
    def _least_variation_of_lists(self) -> float:
        """The kth best of many scores varies by itself, and takes the rest of its list along.

        So the mean tail probability of a list varies 1 + 3 * (1 - share) times as much as that of k
        draws, whatever the scale. Half of that excess is counted on, as ranks and ties show less.
        """
        return 1 + 1.5 * (1 - self._share_of_gallery)

    @property
    def _varies_like_lists(self) -> bool:
        is_as_much = self._variation_of_searches.ratio >= self._least_variation_of_lists
        return self._has_equal_lengths and bool(is_as_much)

    @property
    def _has_alike_searches(self) -> bool:
        """Whether equally long searches could all be draws from one pool of scores."""
        if not self._has_equal_lengths or self._has_displaced_mates:
            return False
        chance_for_lists = self._variation_of_searches.chance_of_less(
            self._least_variation_of_lists
        )
        # Lists are more alike than draws if each was normalised by its own scores.
        chance_for_draws = self._variation_of_searches.chance_of_less(1)
        return chance_for_lists < self.max_chance < chance_for_draws

    # The mates

    @cached_property
    def _mate_is_listed(self) -> BoolArray:
        """For each search that has rows, and whose person is in the gallery."""
        mates = np.bincount(self.search[self.mated], minlength=len(self._lengths))
        return np.asarray(mates[self.expects_mate & (self._lengths > 0)] > 0)

    @property
    def _mates_above_chance(self) -> float:
        """In standard errors."""
        by_chance = self._share_of_gallery * len(self._mate_is_listed)
        variance = by_chance * (1 - self._share_of_gallery) + 1
        return float((self._mate_is_listed.sum() - by_chance) / np.sqrt(variance))

    @property
    def _has_mates_by_chance(self) -> bool:
        many_are_missing = np.count_nonzero(~self._mate_is_listed) >= _MISSING_MATES_EXPECTED
        return bool(many_are_missing) and self._mates_above_chance < _CLEAR

    @property
    def _has_displaced_mates(self) -> bool:
        lengths = self._lengths[self._lengths > 0]
        # A single row is a search's best candidate only if it is most often the mate.
        may_be_best = self.mated.mean() > _MOSTLY_MATED and len(lengths) <= 2 * self.references
        are_equal = lengths.min() == lengths.max() and (lengths.max() > 1 or may_be_best)
        if self._mate_is_listed.all() or not (are_equal or self._is_cut_at_one_score):
            return False
        return self._mates_above_chance > _CERTAIN

    def _all_mates_note(self) -> Note | None:
        """In ordered rows, a mate in the last place tells nothing: it may have been added there."""
        may_lack_mates = not self.knows_people and not self.expects_mate.all()
        if may_lack_mates or not self._mate_is_listed.all():
            return None
        best_place = pd.Series(self._places[self.mated]).groupby(self.search[self.mated]).min()
        places = best_place.to_numpy()
        lengths = self._lengths[best_place.index]
        may_be_added = self._is_ordered & (places == lengths - 1)
        in_worse_half = np.count_nonzero((2 * places >= lengths) & ~may_be_added)
        if in_worse_half * (1 - self._share_of_gallery) < _MISSING_MATES_EXPECTED:
            return None
        return messages.MATES_ALWAYS_THERE(count=in_worse_half)

    # The references

    @property
    def _heights(self) -> FloatArray:
        """How high each row stands in its search, from -0.5 to 0.5."""
        return np.asarray(0.5 - (self._places + 0.5) / self._lengths[self.search])

    @property
    def _lacks_hubs(self) -> bool:
        """Whether references differ in height, while their counts vary as those of draws do.

        In lists, a reference that scores better is listed far more often, and hardly any higher.
        """
        impostors = self._impostors
        references = _VarianceRatio.of(impostors._heights, impostors.reference)
        if not references.chance_of_more(1) < self.max_chance:
            return False
        counts = np.bincount(pd.factorize(impostors.reference)[0], minlength=self.references)
        binomial_variance = counts.mean() * (1 - self._share_of_gallery)
        most_by_chance = binomial_variance * (1 + _CLEAR * np.sqrt(2 / len(counts)))
        return bool(counts.var() < most_by_chance) and not self._has_hubs

    @property
    def _has_hubs(self) -> bool:
        """Whether a reference's count goes with how high it stands in the searches that have it."""
        impostors = self._impostors
        reference, _ = pd.factorize(impostors.reference)
        counts = np.bincount(reference)
        # Each reference's heights add up to nothing on average, if the pairs were a sample.
        weights = np.log(counts) - np.log(counts)[reference].mean()
        terms = weights * np.bincount(reference, impostors._heights)
        return bool(terms.sum() > _CERTAIN * np.sqrt((terms**2).sum()) + 1e-9)

    @property
    def _has_same_references(self) -> bool:
        """As where each sex met its own, or everybody met one cohort beside the mate."""
        for rows in (self, self._impostors):
            hashes = pd.Series(pd.util.hash_array(rows.reference) >> np.uint64(32))
            sets = hashes.groupby(rows.search).sum()[rows._lengths[rows._lengths > 0] >= 3]
            if sets.duplicated().sum() > max(2, len(sets) / 2):
                return True
        return False


def _sign_test(first: FloatArray, second: FloatArray) -> float:
    """By how many standard errors the first is the larger more often than the second."""
    larger = np.count_nonzero(first > second)
    smaller = np.count_nonzero(first < second)
    return float((larger - smaller) / np.sqrt(max(1, int(larger + smaller))))
