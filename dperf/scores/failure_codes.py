"""Telling a failure code that would pass for the best of matches, such as -1 among distances.

A code at the worst end changes no match, and is left alone. Each rule looks at the best score in a
block of comparisons, and works out how likely real scores are to look like that. It speaks only
if that chance is below `MAX_CHANCE`, shared among the blocks. docs/input-checks.md has the
argument for each.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dperf._typing import BoolArray, FloatArray
from dperf.errors import DperfError
from dperf.messages import Note
from dperf.messages import checks as messages

MAX_CHANCE = 1e-7  # for each rule
MIN_REPEATS = 5  # of the best score, unless it is a negative distance

_MIN_LEVELS = 10  # With fewer different scores, long runs of the best one are ordinary.
_MAX_NEGATIVE_CODES = 5
_MIN_SCORES_FOR_A_RANGE = 20
# Real data has a few duplicates under different names, which tie for the best score.
_MIN_IMPOSTORS = 8
_MIN_SHARE_OF_MATES = 0.01
_MIN_ODDS_RATIO = 10
_NEXT_BEST = 200  # the scores with which the best one is compared
_MAX_SCORES_FOR_LEVELS = 2**16
_FINE_STEP = 0.002
_LEVELS_FOR_A_STEP = 6
_MAX_FRACTION = 10_000  # Any finer step is a power of ten.
_DENOMINATORS = np.concatenate([np.arange(1, _MAX_FRACTION + 1), 10 ** np.arange(5, 11)])


@dataclass(frozen=True)
class CheckedBlock:
    """Some comparisons, as rows and columns or as a list.

    Attributes:
        scores: Larger is better, so distances are negated. NaN where there is no score.
        mated: Whether each pair is mated.
        distance: Whether the scores were distances.
        only_mated: Whether the whole set, and not just this block, has no non-mated pair.
        max_chance: This block's share of `MAX_CHANCE`.
        first_row: The number of the block's first row, from 1.
        first_column: The same for its first column.
    """

    scores: FloatArray
    mated: BoolArray
    distance: bool
    only_mated: bool
    max_chance: float
    first_row: int = 1
    first_column: int = 1

    @cached_property
    def best(self) -> float:
        return float(np.fmax.reduce(self.scores, axis=None))

    @cached_property
    def is_best(self) -> BoolArray:
        return np.asarray(self.scores == self.best)

    @cached_property
    def genuine(self) -> FloatArray:
        genuine = self.scores[self.mated]
        return genuine[~np.isnan(genuine)]

    @cached_property
    def impostors_at_best(self) -> int:
        return int(np.count_nonzero(self.is_best) - np.count_nonzero(self.genuine == self.best))

    @cached_property
    def others(self) -> FloatArray:
        """All scores but the best."""
        return self.scores[self.scores < self.best]

    @property
    def is_usual_for_mates(self) -> bool:
        """Whether most mates have the best score, as they do where a matcher's scale ends."""
        return bool(2 * np.count_nonzero(self.genuine == self.best) > len(self.genuine))

    def in_own_units(self, score: float) -> float:
        return (-score if self.distance else score) + 0.0  # never -0.0

    @property
    def best_as_written(self) -> str:
        return repr(self.in_own_units(self.best)).removesuffix(".0")


def refuse_failure_code(block: CheckedBlock) -> None:
    """Raise an error that names the evidence, if the block's best score seems to be a code."""
    for rule in (_negative_distance, _filled_line, _best_of_impostors, _isolated_best):
        evidence = rule(block)
        if evidence is not None:
            raise DperfError(messages.FAILURE_CODE(evidence=evidence, value=block.best_as_written))


def _negative_distance(block: CheckedBlock) -> Note | None:
    """A few negative whole numbers, among distances that are otherwise not negative.

    A scale may run below zero, but its tail thins out. If a score can take `places` values from
    the code up to some distance, each score there is the code with a chance of 1 / places at most.
    That is multiplied by the number of ways to choose the codes, as they were not known beforehand.
    """
    if not block.distance or block.best < 1 or not block.best.is_integer():
        return None
    negative = -block.scores[block.scores > 0].astype(float)
    real = -block.scores[block.scores <= 0].astype(float)
    if not len(real) or (negative % 1).any():
        return None
    if block.is_usual_for_mates and not (block.only_mated or block.impostors_at_best):
        return None
    codes, counts = np.unique(negative, return_counts=True)
    least = float(real.min())
    levels = _levels(real)
    if len(codes) > _MAX_NEGATIVE_CODES or len(levels) < 2:
        return None

    step = _grid_step(np.concatenate([codes, levels[:_LEVELS_FOR_A_STEP]]))
    # On a scale of whole numbers, a few mates may be a hump of their own, far from the others.
    negative_mates = np.count_nonzero(block.genuine > 0)
    is_hump_of_mates = len(negative) == negative_mates > len(block.genuine) / 2
    if is_hump_of_mates and step >= 1 and not block.only_mated:
        return None
    gap = least - float(codes[-1])
    places = gap / step
    code_count = int(counts.sum())
    at_least = int(np.count_nonzero(real == least))
    share_of_places = len(codes) / (places + len(codes) - 1)
    chance_of_gap = share_of_places**code_count
    chance_of_heap = _binomial_tail(
        code_count, code_count + at_least, len(codes) / (places + len(codes))
    )
    # Any whole numbers in the gap could have passed for codes.
    choices_of_codes = math.prod((gap + number) / (number + 1) for number in range(len(codes)))
    is_unlikely = 2 * choices_of_codes * min(chance_of_gap, chance_of_heap) < block.max_chance
    is_off_the_scale = len(levels) >= _MIN_SCORES_FOR_A_RANGE and gap > 2 * (real.max() - least)
    # On a coarse scale, a far mate is whole by chance, and two such mates sometimes tie.
    ties_by_chance = 1 if len(negative) == negative_mates else 0
    is_no_stray = code_count > len(codes) + ties_by_chance or step < _FINE_STEP
    if is_unlikely or (is_off_the_scale and is_no_stray):
        return messages.NEGATIVE_DISTANCE(value=block.best_as_written, least=least + 0.0)
    return None


def _filled_line(block: CheckedBlock) -> Note | None:
    """Rows or columns whose non-mated pairs all have the best score.

    If `at_best` of the `impostors` have the best score, and any could have it, the chance that
    some f of the lines, with `cells` non-mated pairs in all, hold no other is

        C(lines, f) * C(impostors - cells, at_best - cells) / C(impostors, at_best)
    """
    if block.scores.ndim != 2 or block.impostors_at_best < MIN_REPEATS:
        return None
    is_lower = (block.scores < block.best) & ~block.mated
    is_impostor_at_best = block.is_best & ~block.mated
    rows = ~is_lower.any(axis=1) & (is_impostor_at_best.sum(axis=1) >= MIN_REPEATS)
    columns = ~is_lower.any(axis=0) & (is_impostor_at_best.sum(axis=0) >= MIN_REPEATS)
    is_filled = rows[:, None] | columns
    cells = int(np.count_nonzero(is_impostor_at_best & is_filled))
    at_best = block.impostors_at_best
    # Where some people resemble everybody, most of their lines are only partly filled.
    if 2 * cells <= at_best or len(_levels(block.others)) < _MIN_LEVELS:
        return None
    impostors = at_best + int(np.count_nonzero(is_lower))
    log_chance = (
        log_choose(len(rows) + len(columns), int(rows.sum() + columns.sum()))
        + log_choose(impostors - cells, at_best - cells)
        - log_choose(impostors, at_best)
    )
    if log_chance > math.log(block.max_chance) or block.is_usual_for_mates:
        return None
    value = block.best_as_written
    if rows.any():
        return messages.FILLED_LINE(side="row", number=block.first_row + rows.argmax(), value=value)
    number = block.first_column + columns.argmax()
    return messages.FILLED_LINE(side="column", number=number, value=value)


def _best_of_impostors(block: CheckedBlock) -> Note | None:
    """The best score is that of non-mated pairs, far more often than the next best scores are.

    A better score is never weaker evidence of a mate. The chance is that of Fisher's exact test.
    """
    impostors_at_best = block.impostors_at_best
    if impostors_at_best < max(_MIN_IMPOSTORS, _MIN_SHARE_OF_MATES * len(block.genuine)):
        return None
    lower_genuine = np.sort(block.genuine[block.genuine < block.best])[::-1]
    if not len(lower_genuine) or block.is_usual_for_mates:
        return None
    cutoff = lower_genuine[min(_NEXT_BEST, len(lower_genuine) // 2)]
    mates_at_best = len(block.genuine) - len(lower_genuine)
    mates_next = int(np.count_nonzero(lower_genuine >= cutoff))
    impostors_next = int(np.count_nonzero(block.others >= cutoff)) - mates_next
    if mates_next * impostors_at_best < _MIN_ODDS_RATIO * mates_at_best * impostors_next:
        return None

    from scipy.stats import fisher_exact  # slow to import

    table = [[mates_at_best, impostors_at_best], [mates_next, impostors_next]]
    if fisher_exact(table, alternative="less").pvalue > block.max_chance:
        return None
    return messages.BEST_OF_IMPOSTORS(value=block.best_as_written)


def _isolated_best(block: CheckedBlock) -> Note | None:
    """A whole number that occurs k times, with a wide gap between it and the next best scores.

    In an exponential tail, the space after the ith best score is exponential with a mean
    proportional to 1 / i. The chance of a gap r times as wide as the span of the next m spaces is

        product of 1 / (1 + r * k / i), for i from k + 1 to k + m
    """
    count = int(np.count_nonzero(block.is_best))
    if count < MIN_REPEATS or not block.best.is_integer() or block.is_usual_for_mates:
        return None
    is_zero_distance = block.distance and block.best == 0
    is_common = count >= _MIN_SHARE_OF_MATES * len(block.genuine)
    any_gap_counts = is_common and (block.only_mated or is_zero_distance)
    if not (any_gap_counts or block.impostors_at_best):
        return None
    others = block.others
    levels = _levels(others)
    if len(levels) < _MIN_LEVELS:
        return None
    next_best = float(others.max())
    gap = block.best - next_best
    is_off_the_scale = gap > next_best - float(others.min())
    if not (any_gap_counts or is_off_the_scale):
        return None

    # Mates and others together have two humps, so the gap is judged by the mates if possible.
    lower_genuine = block.genuine[block.genuine < block.best]
    if not is_off_the_scale:
        count -= block.impostors_at_best
        others = lower_genuine
    if count < MIN_REPEATS or len(others) < _MIN_LEVELS:
        return None
    neighbours = min(_NEXT_BEST, len(others) // 2)
    last_neighbour = float(np.partition(others, -neighbours - 1)[-neighbours - 1])
    step = float(np.diff(levels).min())  # Rounding may widen the gap and narrow the span by this.
    ratio = max(gap - step, 0) / (next_best - last_neighbour + step)
    ranks = np.arange(count + 1, count + neighbours + 1)
    log_chance = -np.log1p(ratio * (count / ranks)).sum()
    if log_chance > math.log(block.max_chance):
        return None
    return messages.ISOLATED_BEST(value=block.best_as_written, next=block.in_own_units(next_best))


def log_choose(total: int, chosen: int) -> float:
    """The logarithm of the binomial coefficient."""
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def _binomial_tail(successes: int, trials: int, chance: float) -> float:
    """The chance of that many successes or more."""
    from scipy.special import bdtrc  # slow to import

    return float(bdtrc(successes - 1, trials, chance))


def _levels(scores: FloatArray) -> FloatArray:
    """The different values among some of the scores, in rising order."""
    return np.unique(scores[:: len(scores) // _MAX_SCORES_FOR_LEVELS + 1]).astype(float)


def _grid_step(values: FloatArray) -> float:
    """The coarsest step of which all values are multiples, such as 5, 0.01 or 1 / 256."""
    if not (values % 1).any() and np.abs(values).max() < 2**53:
        return float(np.gcd.reduce(values.astype(np.int64)))
    multiples = _DENOMINATORS[:, None] * np.clip(values, -1e8, 1e8)
    is_single = np.array_equal(multiples[0], multiples[0].astype(np.float32))
    is_exact = (_DENOMINATORS > _MAX_FRACTION) & (not is_single)
    precision = np.where(is_exact, 4 * np.finfo(np.float64).eps, np.finfo(np.float32).eps)
    rounding = precision[:, None] * np.abs(multiples)
    fits = (np.abs(multiples - multiples.round()) <= rounding).all(axis=1)
    first = int(fits.argmax()) if fits.any() else -1
    return float(np.gcd.reduce(multiples[first].round().astype(np.int64)) / _DENOMINATORS[first])
