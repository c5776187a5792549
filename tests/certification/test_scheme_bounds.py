"""The schemes' own bounds, against their published examples and slow versions."""

import numpy as np
import pytest
from scipy import stats

from dperf.certification import scheme_bounds
from dperf.sequential.units import Pairs


def test_the_common_criteria_example():
    errors = np.arange(174) < 5
    bound = scheme_bounds.normal_bound(errors.astype(int), np.ones(174, int), None, alpha=0.1)
    assert round(bound, 4) == 0.045


def test_normal_follows_the_formula_for_equal_attempts():
    errors = np.random.default_rng(0).binomial(5, 0.05, 78)
    rate = errors.mean() / 5
    variance = ((errors**2).sum() / (25 * 78) - rate**2) / 77
    bound = scheme_bounds.normal_bound(errors, np.full(78, 5), None, alpha=0.2)
    assert bound == pytest.approx(rate + stats.norm.ppf(0.8) * variance**0.5)


def uneven_pairs(people, seed=0):
    rng = np.random.default_rng(seed)
    pairs = Pairs(*np.nonzero(~np.eye(people, dtype=bool)))
    ease = rng.uniform(0, 1, people) ** 2
    attempts = rng.integers(2, 6, len(pairs.probe))
    return rng.binomial(attempts, ease[pairs.probe] * ease[pairs.reference]), attempts, pairs


def test_normal_for_pairs_sums_over_the_comparisons_that_share_a_person():
    errors, attempts, pairs = uneven_pairs(14)
    rate = errors.sum() / attempts.sum()
    residuals = errors - rate * attempts
    people = [set(pair) for pair in zip(*pairs, strict=True)]
    shares_a_person = np.array([[bool(one & other) for other in people] for one in people])
    error = (residuals @ shares_a_person @ residuals) ** 0.5 / attempts.sum()
    bound = scheme_bounds.normal_bound(errors, attempts, pairs, alpha=0.2)
    assert bound == pytest.approx(rate + stats.norm.ppf(0.8) * error)


@pytest.mark.parametrize(("alpha", "top"), [(0.2, 3), (0.05, 3), (0.01, np.log(100))])
def test_without_errors_each_gives_its_own_rule_of_three(alpha, top):
    options = {"replicates": 1000, "seed": 0}
    people = np.zeros(50, int), np.full(50, 4), None
    assert scheme_bounds.normal_bound(*people, alpha) == pytest.approx(top / 200)
    assert scheme_bounds.bootstrap_bound(*people, alpha, **options) == pytest.approx(top / 50)
    pairs = np.zeros(90, int), np.full(90, 2), Pairs(*np.nonzero(~np.eye(10, dtype=bool)))
    assert scheme_bounds.normal_bound(*pairs, alpha) == pytest.approx(top / 180)
    assert scheme_bounds.bootstrap_bound(*pairs, alpha, **options) == pytest.approx(top / 45)


def test_resampled_people_follow_a_plain_bootstrap():
    rng = np.random.default_rng(1)
    attempts = rng.integers(1, 12, 30)
    errors = rng.binomial(attempts, rng.beta(0.6, 3, 30))
    drawn = rng.integers(30, size=(4000, 30))
    plain = rng.binomial(attempts[drawn], (errors / attempts)[drawn]).sum(1)
    fast = scheme_bounds.resampled_subject_rates(errors, attempts, 4000, rng)
    assert stats.ks_2samp(fast, plain / attempts[drawn].sum(1)).pvalue > 0.01


@pytest.mark.parametrize("dense_share", [0, 2])
def test_resampled_pairs_follow_a_plain_bootstrap(dense_share, monkeypatch):
    monkeypatch.setattr(scheme_bounds, "DENSE_SHARE", dense_share)
    monkeypatch.setattr(scheme_bounds, "BATCH_VALUES", 20_000)
    errors, attempts, pairs = uneven_pairs(12)
    attempts_of = np.zeros((12, 12), int)
    attempts_of[pairs] = attempts
    share_of = np.zeros((12, 12))
    share_of[pairs] = errors / attempts
    rng = np.random.default_rng(2)
    plain = []
    for crew in rng.integers(12, size=(3000, 12)):
        drawn = np.ix_(crew, crew)
        false_matches = rng.binomial(attempts_of[drawn], share_of[drawn]).sum()
        plain.append(false_matches / attempts_of[drawn].sum())
    fast = scheme_bounds.resampled_pair_rates(errors, attempts, pairs, 3000, rng)
    assert len(fast) == 3000
    assert stats.ks_2samp(fast, plain).pvalue > 0.01
