"""The beta-binomial likelihood, without the binomial coefficient."""

import numpy as np
from scipy import special

from dperf._typing import FloatArray, IntArray


def log_likelihoods(
    errors: IntArray, attempts: IntArray, rate: float, odds: FloatArray
) -> FloatArray:
    """A row for each tally and a column for each `odds`, rho / (1 - rho). Zero is the binomial."""
    return (
        _log_product(errors, rate, odds)
        + _log_product(attempts - errors, 1 - rate, odds)
        - _log_product(attempts, 1.0, odds)
    )


def _log_product(counts: IntArray, base: float, odds: FloatArray) -> FloatArray:
    """The sum of log(base + j odds) over j below each count."""
    distinct, rows = np.unique(counts, return_inverse=True)
    count, step = np.maximum(distinct, 1)[:, None], np.where(odds > 0, odds, 1)
    # betaln stays accurate at tiny odds, where a difference of gammaln would not.
    rising = special.gammaln(count) - special.betaln(base / step, count) + count * np.log(step)
    products = np.where(odds > 0, rising, count * np.log(base))
    return np.where(distinct[:, None] > 0, products, 0.0)[rows]
