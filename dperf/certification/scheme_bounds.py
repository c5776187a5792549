"""The upper bounds that certification schemes prescribe: `normal` and `bootstrap`.

They are the schemes' own rules, and guarantee no confidence.
Each takes the errors and attempts of every
subject, or of every ordered pair of subjects. `alpha` is one less the bound's one-sided level.
"""

import math

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from dperf._typing import FloatArray, IntArray
from dperf.sequential.units import Pairs

BATCH_VALUES = 2**22  # in the largest array of one batch of replicates
DENSE_SHARE = 0.05  # of all pairs; from here on a dense product is quicker than a sparse one


def rule_of_three(trials: float, alpha: float) -> float:
    """The bound after no error: 3 / N up to a level of 95%, and -ln(alpha) / N above."""
    return min(1.0, max(3.0, -math.log(alpha)) / trials)


def normal_bound(errors: IntArray, attempts: IntArray, pairs: Pairs | None, alpha: float) -> float:
    """p + z sqrt(V), and at least the rule of 3 on all attempts.

    For n subjects with a_i errors in m_i attempts, M attempts in all and a pooled rate p,

        V = n / (n - 1) sum((a_i - p m_i)^2) / M^2

    With equal attempts, that reproduces the first example of the Common Criteria biometric
    PP-Module's Supporting Document. For pairs, V is the variance over shared people: equation 5 of
    Schuckers, Sheldon and Hartson. One subject shows no variance, so its bound is 1.
    """
    subjects = len(errors)
    total = float(attempts.sum())
    rate = errors.sum() / total
    if subjects == 1:
        return 1.0
    if rate in (0, 1):
        variance = 0.0
    elif pairs is None:
        residuals = errors - rate * attempts
        variance = subjects / (subjects - 1) * np.square(residuals).sum() / total**2
    else:
        from dperf.sequential.correlation import pair_correlations  # slow to import

        variance = rate * (1 - rate) / pair_correlations(pairs, errors, attempts).effective_size
    bound = rate + ndtri(1 - alpha) * math.sqrt(variance)
    return float(np.clip(bound, rule_of_three(total, alpha), 1))


def bootstrap_bound(
    errors: IntArray,
    attempts: IntArray,
    pairs: Pairs | None,
    alpha: float,
    *,
    replicates: int,
    seed: int,
) -> float:
    """The 1 - alpha quantile of the resampled rate, and at least the rule of 3.

    Subjects are drawn with replacement, and then the attempts of each subject or pair drawn. The
    rule of 3 counts subjects, or unordered pairs of them.
    """
    rng = np.random.default_rng(seed)
    if pairs is None:
        rates = resampled_subject_rates(errors, attempts, replicates, rng)
        trials = len(errors)
    else:
        rates = resampled_pair_rates(errors, attempts, pairs, replicates, rng)
        trials = len(np.unique(np.minimum(*pairs) * pairs.people + np.maximum(*pairs)))
    return max(float(np.quantile(rates, 1 - alpha)), rule_of_three(trials, alpha))


def resampled_subject_rates(
    errors: IntArray, attempts: IntArray, replicates: int, rng: np.random.Generator
) -> FloatArray:
    """The rate in each replicate.

    Subjects with the same counts are interchangeable, so only their number is drawn. Drawing again
    the attempts of w subjects with a errors in m attempts gives Binomial(w m, a / m) errors.
    """
    counts, subjects_alike = np.unique(np.c_[errors, attempts], axis=0, return_counts=True)
    errors, attempts = counts.T
    subjects = subjects_alike.sum()
    rates = []
    for size in _batch_sizes(replicates, len(counts)):
        drawn_attempts = attempts * rng.multinomial(subjects, subjects_alike / subjects, size)
        drawn_errors = rng.binomial(drawn_attempts, errors / attempts)
        rates.append(drawn_errors.sum(axis=1) / drawn_attempts.sum(axis=1))
    return np.concatenate(rates)


def resampled_pair_rates(
    errors: IntArray, attempts: IntArray, pairs: Pairs, replicates: int, rng: np.random.Generator
) -> FloatArray:
    """The rate in each replicate that holds a pair. Subjects are numbered from 0 without gaps.

    A subject drawn w_i times is there w_i times on both sides, so the pair (i, j) is there
    w_i w_j times, and a replicate has w' M w attempts. Pairs with the same share of errors have
    their attempts drawn again together, as one binomial.
    """
    subjects = pairs.people
    attempts_matrix = sparse.csr_array((attempts.astype(float), pairs), (subjects, subjects))
    if len(attempts) >= DENSE_SHARE * subjects**2:
        attempts_matrix = attempts_matrix.toarray()

    erring = np.flatnonzero(errors)
    shares, share_of_pair = np.unique(errors[erring] / attempts[erring], return_inverse=True)
    attempts_by_share = sparse.csr_array(
        (attempts[erring], (share_of_pair, np.arange(len(erring)))), (len(shares), len(erring))
    )
    probe, reference = pairs.take(erring)

    rates = []
    for size in _batch_sizes(replicates, max(subjects, len(erring))):
        copies = rng.multinomial(subjects, np.full(subjects, 1 / subjects), size).T.copy()
        drawn_attempts = (copies * (attempts_matrix @ copies.astype(float))).sum(axis=0)
        at_risk = attempts_by_share @ (copies[probe] * copies[reference])
        drawn_errors = rng.binomial(at_risk, shares[:, None]).sum(axis=0)
        has_pairs = drawn_attempts > 0
        rates.append(drawn_errors[has_pairs] / drawn_attempts[has_pairs])
    return np.concatenate(rates)


def _batch_sizes(replicates: int, values_each: int) -> list[int]:
    size = max(1, BATCH_VALUES // values_each)
    return [min(size, replicates - start) for start in range(0, replicates, size)]
