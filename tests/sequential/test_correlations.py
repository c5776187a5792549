import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dperf.sequential import correlations
from dperf.sequential.correlation import fit_beta_binomial


@pytest.mark.parametrize("rho", [0.02, 0.6])
def test_rho_maximises_the_likelihood(rho):
    rng, size = np.random.default_rng(0), 1 / rho - 1
    attempts = rng.integers(1, 20, 3000)
    errors = rng.binomial(attempts, rng.beta(0.1 * size, 0.9 * size, 3000))

    def likelihood(rate, rho):
        size = 1 / rho - 1
        return stats.betabinom.logpmf(errors, attempts, rate * size, (1 - rate) * size).sum()

    best = np.array(fit_beta_binomial(errors, attempts))
    assert best == pytest.approx([0.1, rho], rel=0.1, abs=0.01)
    for step in 1e-3 * np.r_[np.eye(2), -np.eye(2)]:
        assert likelihood(*best) > likelihood(*best * (1 + step))


def test_rho_at_its_ends(counts):
    even = correlations(counts([1] * 20, 10))
    assert (even.rho, even.effective_size) == (0, 200)
    all_or_none = correlations(counts([10, 0, 0, 0] * 5, 10))
    assert [all_or_none.rho, all_or_none.effective_size] == pytest.approx([1, 20], rel=1e-4)
    assert np.isnan(correlations(counts([0, 0], 5)).rho)
    assert correlations(counts([0, 1], 1)).effective_size == 2


@given(seed=st.integers(0, 10**6), people=st.integers(2, 6))
def test_the_six_correlations_against_every_couple_of_decisions(seed, people):
    rng = np.random.default_rng(seed)
    probe = rng.integers(people, size=50)
    reference = (probe + rng.integers(1, people, size=50)) % people
    error = np.r_[0, 1, rng.random(48) < 0.15 * (1 + probe[2:])]
    log = pd.DataFrame({"probe_subject": probe, "reference_subject": reference, "error": error})
    number = log.groupby(["probe_subject", "reference_subject"]).cumcount().to_numpy()
    same = np.equal.outer
    probes, references, at_once = (
        same(probe, probe),
        same(reference, reference),
        same(number, number),
    )
    forth, back = same(probe, reference), same(reference, probe)
    kinds = {
        "eta": probes & references & ~at_once,
        "omega_1": probes & ~references,
        "omega_2": references & ~probes,
        "omega_3": forth ^ back,
        "xi_1": forth & back & at_once,
        "xi_2": forth & back & ~at_once,
    }
    residual = (error - error.mean()) / error.std()
    products, result = np.outer(residual, residual), correlations(log)
    for name, couples in kinds.items():
        expected = products[couples].mean() if couples.any() else np.nan
        assert float(result[name]) == pytest.approx(expected, abs=1e-9, nan_ok=True)
    variance = 50 + sum(max(products[couples].sum(), 0) for couples in kinds.values())
    assert float(result.effective_size) == pytest.approx(50**2 / variance)
    totals = log.groupby(["probe_subject", "reference_subject"]).error.agg(
        errors="sum", attempts="size"
    )
    from_counts = correlations(totals.reset_index())
    for name in ("eta", "omega_1", "omega_2", "omega_3"):
        assert float(from_counts[name]) == pytest.approx(float(result[name]), abs=1e-9, nan_ok=True)
