"""The populations from which a simulated test draws its units."""

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from dperf._typing import FloatArray, IntArray
from dperf._validation import whole_number
from dperf.errors import DperfError
from dperf.messages import sequential as messages
from dperf.sequential.methods.beta_binomial import log_likelihoods
from dperf.sequential.units import ORDER_UNKNOWN, Outcomes, Pairs, Units

MAX_MODEL_ATTEMPTS = 10_000


@dataclass(frozen=True)
class BetaBinomial:
    """A model population for `simulate`: independent people or pairs with beta-distributed rates.

    Args:
        rate: The mean error rate, from 0 to 1.
        correlation: The correlation between two attempts of one person or pair. At 0 they all
            have the same rate, and at 1 each errs always or never.
        attempts: The attempts that each makes.

    Raises:
        DperfError: If a value is out of range.

    Example:
        >>> import dperf
        >>> hopeless = dperf.sequential.BetaBinomial(rate=0.5, correlation=0.02, attempts=10)
        >>> runs = dperf.sequential.simulate(hopeless, limit=0.05, acceptable=0.025, runs=100)
        >>> float(runs.fail_rate)
        1.0
    """

    rate: float
    correlation: float = 0.0
    attempts: int = 1

    def __post_init__(self) -> None:
        _require_zero_to_one(self.rate, "rate")
        _require_zero_to_one(self.correlation, "correlation")
        attempts = whole_number(self.attempts, "attempts", least=1, most=MAX_MODEL_ATTEMPTS)
        object.__setattr__(self, "attempts", attempts)


def _require_zero_to_one(value: object, name: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise DperfError(messages.NOT_FROM_ZERO_TO_ONE(name=name, value=value))


class IndependentUnits(NamedTuple):
    """Units that are drawn independently of one another."""

    outcomes: Outcomes  # the distinct ones
    weights: FloatArray  # of each outcome; without replacement, how many units have it
    replace: bool
    people_per_unit: int

    @classmethod
    def from_model(cls, model: BetaBinomial, people_per_unit: int = 1) -> "IndependentUnits":
        """Every number of errors, weighted by its beta-binomial probability."""
        errors = np.arange(model.attempts + 1)
        attempts = np.full_like(errors, model.attempts)
        if model.rate in (0, 1) or model.correlation == 1:
            chances = np.zeros(len(errors))
            chances[0] = 1.0 - model.rate
            chances[-1] = model.rate
        else:
            odds = np.array([model.correlation / (1 - model.correlation)])
            log_choose = -special.betaln(errors + 1, attempts - errors + 1) - np.log(attempts + 1)
            chances = np.exp(log_choose + log_likelihoods(errors, attempts, model.rate, odds)[:, 0])
        outcomes = Outcomes(errors, attempts, np.full_like(errors, ORDER_UNKNOWN))
        return cls(outcomes, chances, replace=True, people_per_unit=people_per_unit)

    def draw_more(self, drawn: IntArray, more: int, rng: np.random.Generator) -> IntArray:
        """The outcome indices that each run has `drawn`, followed by `more` new ones."""
        runs = len(drawn)
        if self.replace:
            cumulative = np.cumsum(self.weights)
            edges = cumulative[:-1] / cumulative[-1]
            return np.hstack([drawn, np.searchsorted(edges, rng.random((runs, more)), "right")])

        indices = np.arange(len(self.weights))
        new = np.empty((runs, more), np.int64)
        for run, earlier in enumerate(drawn):
            left = self.weights.astype(np.int64) - np.bincount(earlier, minlength=len(indices))
            new[run] = indices.repeat(rng.multivariate_hypergeometric(left, more))
        return np.hstack([drawn, rng.permuted(new, axis=1)])


class ComparedPeople(NamedTuple):
    """People who are drawn one by one, each bringing their pairs with those drawn before."""

    outcomes: Outcomes  # the distinct ones
    table: (
        "sparse.csr_array"  # (probe, reference): 1 + the pair's outcome index, if it was compared
    )
    replace: bool

    @classmethod
    def from_pairs(
        cls, outcomes: Outcomes, outcome_index: IntArray, pairs: Pairs, *, replace: bool
    ) -> "ComparedPeople":
        entries = (outcome_index + 1).astype(np.int32)
        shape = (pairs.people, pairs.people)
        table = sparse.csr_array((entries, (pairs.probe, pairs.reference)), shape)
        return cls(outcomes, table, replace)

    def units(self, drawn: IntArray) -> Units:
        """The pairs among these people, in the order in which a lab would complete them.

        Two draws of one person count as two people who are never compared.
        """
        among_drawn = self.table[drawn][:, drawn].tocoo()
        probe = among_drawn.row.astype(np.int64)
        reference = among_drawn.col.astype(np.int64)
        # One key sorts by the later arrival, then by the earlier, and then by direction.
        later = np.maximum(probe, reference)
        earlier = np.minimum(probe, reference)
        order = np.argsort((later << 32) + 2 * earlier + (probe < reference))
        pairs = Pairs(probe, reference).take(order)
        outcome_index = among_drawn.data[order].astype(np.int64) - 1
        return Units(self.outcomes, outcome_index[None], pairs.people_so_far(), pairs)


DrawnPopulation = IndependentUnits | ComparedPeople
