"""What the networks learn from: a small test, beside the truth of its population."""

from dataclasses import dataclass

import numpy as np

from dperf.scan.identification.summary import Trials
from training.identities import Array, Random

THRESHOLDS = 24
# The galleries to predict, as shares of the way from the pilot to the farthest, on a log scale.
_SHARES_OF_THE_WAY = np.array([0.35, 0.6, 0.8, 1])


@dataclass(frozen=True)
class KnownPilot:
    """A pilot whose right answers are known.

    Attributes:
        genuine: Each search's genuine score.
        top: Its best impostor scores, best first.
        rivals: How many rivals every search met.
        beaten_by: How many of them reach each genuine score.
        larger_rivals: The rivals in each of the galleries to predict.
        stays_first: Over (searches, galleries), the chance that no new rival beats the mate.
        population_rate: The rank-1 rate of the whole population in each gallery.
        thresholds: In descending order.
        fpir: The population's, over (thresholds, galleries). NaN where it is unknown.
        fmr: The population's, at each threshold. NaN where it is unknown.
        match_chance: Over (kinds of search, thresholds), the chance that a new rival matches.
        kind: Each search's row of `match_chance`.
    """

    genuine: Array
    top: Array
    rivals: int
    beaten_by: Array
    larger_rivals: Array
    stays_first: Array
    population_rate: Array
    thresholds: Array
    fpir: Array
    fmr: Array
    match_chance: Array
    kind: Array

    def trials(self) -> Trials:
        searches = len(self.genuine)
        counts = np.zeros((3, searches), int)
        counts[0] = self.beaten_by
        rivals = np.full(searches, self.rivals)
        return Trials.of(self.genuine, self.top, rivals, counts, np.arange(searches))


def larger_galleries(rivals: int, farthest: float) -> Array:
    """The rivals in four galleries, of which the largest has `farthest` times the pilot's."""
    return (rivals * farthest**_SHARES_OF_THE_WAY).astype(int)


def random_design(rng: Random, searches: tuple[int, int], rivals: tuple[int, int]) -> list[int]:
    """A number of searches and a number of rivals, each from its range."""
    return [rng.log_integer(*searches), rng.log_integer(*rivals)]
