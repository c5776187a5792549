"""The slides' test and sizes, and Lan and DeMets' boundaries, against their sources."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from dperf.sequential import BetaBinomial, decide, simulate
from dperf.sequential.design import fixed_size
from dperf.sequential.methods.lan_demets import critical_values, risk_spent
from dperf.sequential.options import checked_design

# attempts, limit, true rate, rho, the slides' n*; then quantiles and passes of a plain simulation.
SCENARIOS = [
    (5, 0.10, 0.0984, 0, 48, [21, 35, 87], 0.03),
    (5, 0.05, 0.0510, 0, 100, [37, 63, 150], 0.02),
    (5, 0.01, 0.0098, 0, 517, [198, 346, 832], 0.05),
    (5, 0.20, 0.0984, 0, 22, [19, 25, 47], 0.95),
    (5, 0.10, 0.0510, 0, 48, [38, 51, 99], 0.93),
    (5, 0.02, 0.0098, 0, 257, [169, 224, 445], 0.93),
    (10, 0.10, 0.1020, 0.0514, 35, [12, 21, 52], 0.03),
    (10, 0.05, 0.0500, 0.0222, 60, [23, 39, 96], 0.03),
    (10, 0.01, 0.0100, 0, 259, [93, 167, 401], 0.03),
    (10, 0.20, 0.1020, 0.0514, 16, [15, 20, 40], 0.93),
    (10, 0.10, 0.0500, 0.0222, 29, [25, 33, 63], 0.93),
    (10, 0.02, 0.0100, 0, 129, [91, 126, 237], 0.93),
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_slides_scenarios(scenario):
    attempts, limit, rate, rho, size, quantiles, passed = scenario
    design = {"limit": limit, "acceptable": limit / 2}
    assert fixed_size(checked_design(**design, alpha=0.05, beta=0.1), attempts, rho) == size
    model = BetaBinomial(rate, rho, attempts)
    result = simulate(model, **design, test="beta-binomial", runs=8000)
    assert result.fixed_size == size
    assert np.quantile(result.stop, [0.5, 0.75, 0.975]) == pytest.approx(quantiles, rel=0.1)
    assert float(result.pass_rate) == pytest.approx(passed, abs=0.015)


def best_log_likelihood(errors, attempts, rate):
    def at(log_size):
        size = np.exp(log_size)
        return stats.betabinom.logpmf(errors, attempts, rate * size, (1 - rate) * size).sum(axis=-1)

    grid = np.linspace(-16, 13, 59)
    start = grid[at(grid[:, None]).argmax()]
    fit = optimize.minimize_scalar(lambda x: -at(x), bounds=(start - 0.5, start + 0.5))
    return max(-fit.fun, stats.binom.logpmf(errors, attempts, rate).sum())


@given(
    seed=st.integers(0, 10**6),
    most=st.sampled_from([1, 2, 10, 300]),
    limit=st.sampled_from([0.002, 0.05, 0.6]),
    size=st.sampled_from([0.2, 5, 1000]),
    people=st.sampled_from([6, 10**6]),
)
def test_evidence_is_the_profile_likelihood_ratio(seed, most, limit, size, people):
    rng = np.random.default_rng(seed)
    attempts = rng.integers(1, most + 1, 40)
    errors = rng.binomial(attempts, rng.beta(0.7 * limit * size, (1 - 0.7 * limit) * size, 40))
    subject = np.cumsum(rng.integers(1, 5, 40)) % people  # with six people, they return
    log = pd.DataFrame({"subject": subject, "errors": errors, "attempts": attempts})
    result = decide(log, limit=limit, acceptable=limit / 2, test="beta-binomial")
    seen = log[: result.row].groupby("subject").sum()
    good, bad = (
        best_log_likelihood(seen.errors.values, seen.attempts.values, r) for r in (limit / 2, limit)
    )
    *earlier, last = result.trace.evidence
    assert last == pytest.approx(good - bad, abs=1e-4)
    low, high = np.log(0.1 / 0.95), np.log(0.9 / 0.05)
    assert all(low < evidence < high for evidence in earlier)
    assert result.verdict == ("pass" if last >= high else "fail" if last <= low else "continue")


@pytest.mark.parametrize(
    ("spending", "expected"),
    [
        ("obrien-fleming", [4.8769, 3.3569, 2.6803, 2.2898, 2.0310]),
        ("pocock", [2.4380, 2.4268, 2.4101, 2.3966, 2.3859]),
    ],
)
def test_five_looks_have_the_published_boundaries(spending, expected):
    assert critical_values((0.2, 0.4, 0.6, 0.8, 1.0), 0.025, spending) == pytest.approx(
        expected, abs=3e-4
    )


@pytest.mark.parametrize("spending", ["obrien-fleming", "pocock"])
def test_unequal_looks_spend_what_they_should(spending):
    shares = np.array([0.15, 0.7, 1.0])
    correlation = np.sqrt(np.minimum.outer(shares, shares) / np.maximum.outer(shares, shares))
    found = critical_values(tuple(shares), 0.1, spending)
    for looks in (2, 3):
        inside = stats.multivariate_normal(cov=correlation[:looks, :looks], seed=0).cdf(
            found[:looks]
        )
        assert 1 - inside == pytest.approx(risk_spent(shares, 0.1, spending)[looks - 1], abs=1e-4)
