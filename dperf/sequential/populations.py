"""Where a simulated test draws its people from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from dperf._typing import FloatArray, IntArray
from dperf._validation import whole_number
from dperf.sequential.design import closed_share
from dperf.sequential.methods.beta_binomial import log_likelihoods
from dperf.sequential.units import UNORDERED, Pairs, Tallies, Units, people_seen

MAX_MODEL_ATTEMPTS = 10_000


@dataclass(frozen=True)
class BetaBinomial:
    """Independent people or pairs who make `attempts` each, at a mean error `rate`.

    `correlation` is that of two attempts by the same one.
    """

    rate: float
    correlation: float = 0.0
    attempts: int = 1

    def __post_init__(self) -> None:
        closed_share(self.rate, "rate")
        closed_share(self.correlation, "correlation")
        attempts = whole_number(self.attempts, "attempts", least=1, most=MAX_MODEL_ATTEMPTS)
        object.__setattr__(self, "attempts", attempts)

    def pool(self, people_each: int = 1) -> "Pool":
        errors = np.arange(self.attempts + 1)
        attempts = np.full_like(errors, self.attempts)
        if self.rate in (0, 1) or self.correlation == 1:
            chances = (errors == 0) * (1.0 - self.rate) + (errors == attempts) * self.rate
        else:
            odds = np.array([self.correlation / (1 - self.correlation)])
            orders = -special.betaln(errors + 1, attempts - errors + 1) - np.log(attempts + 1)
            chances = np.exp(orders + log_likelihoods(errors, attempts, self.rate, odds)[:, 0])
        tallies = Tallies(errors, attempts, np.full_like(errors, UNORDERED))
        return Pool(tallies, chances, replace=True, people_each=people_each)


class Pool(NamedTuple):
    """Units that are drawn independently of one another."""

    tallies: Tallies
    weights: FloatArray  # of each tally; without replacement, how many units have it
    replace: bool
    people_each: int

    def extend(self, drawn: IntArray, more: int, rng: np.random.Generator) -> IntArray:
        """Each run's kinds so far, and `more` after them."""
        if self.replace:
            edges = np.cumsum(self.weights)
            new = np.searchsorted(edges[:-1] / edges[-1], rng.random((len(drawn), more)), "right")
            return np.hstack([drawn, new])
        new, kinds = np.empty((len(drawn), more), np.int64), np.arange(len(self.weights))
        for run, earlier in enumerate(drawn):
            left = self.weights.astype(np.int64) - np.bincount(earlier, minlength=len(kinds))
            new[run] = kinds.repeat(rng.multivariate_hypergeometric(left, more))
        return np.hstack([drawn, rng.permuted(new, axis=1)])


class Crowd(NamedTuple):
    """People who are drawn one by one, each bringing their pairs with those drawn before."""

    tallies: Tallies
    table: "sparse.csr_array"  # (probe, reference): 1 + the pair's kind, if it was compared
    replace: bool

    @classmethod
    def of(cls, tallies: Tallies, kind: IntArray, pairs: Pairs, *, replace: bool) -> "Crowd":
        people = max(pairs.probe.max(), pairs.reference.max()) + 1
        table = sparse.csr_array(((kind + 1).astype(np.int32), tuple(pairs)), (people, people))
        return cls(tallies, table, replace)

    def units(self, drawn: IntArray) -> Units:
        """Two draws of one person count as two people who are never compared."""
        among = self.table[drawn][:, drawn].tocoo()
        probe, reference = among.row.astype(np.int64), among.col.astype(np.int64)
        later, earlier = np.maximum(probe, reference), np.minimum(probe, reference)
        order = np.argsort((later << 32) + 2 * earlier + (probe < reference))
        pairs = Pairs(probe[order], reference[order])
        kind = among.data[order].astype(np.int64) - 1
        return Units(self.tallies, kind[None], people_seen(pairs), pairs)
