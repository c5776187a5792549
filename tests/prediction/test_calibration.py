import numpy as np
import pytest

from dperf.prediction.tail_model.auto import AUTO
from dperf.prediction.tail_model.open_set import new_alarm_hazard
from dperf.prediction.tail_model.pooled_tail import PooledTail
from training.pilots import FIRST_VARIANT_SEED, Population, random_pilots


@pytest.mark.parametrize("draw", ["random", "standard_normal", "standard_cauchy"])
def test_an_exponential_score_leads_back_to_its_score(draw):
    pool = PooledTail.fit(getattr(np.random.default_rng(0), draw)(5000))
    exponential = np.linspace(0.01, 40, 200)
    np.testing.assert_allclose(
        pool.to_exponential(pool.from_exponential(exponential)), exponential, rtol=1e-6
    )


def test_alarms_that_are_inverse_gaussian_over_searches():
    means, new = np.random.default_rng(0).wald(0.02, 0.012, 10**6), np.array([0.1, 10, 100])
    simulated = -np.log(np.exp(-means[:, None] * new).mean(axis=0))
    half = 1.5  # the skew at which the power is a half
    found = new_alarm_hazard(np.log(np.array([0.02])), new, np.log(np.array([0.3])), half)
    np.testing.assert_allclose(found, simulated, rtol=0.01)


def test_a_population_s_truth_is_what_its_scores_show():
    scores = np.random.default_rng(0).normal(size=(200, 500)) + 3 * np.eye(200, 500)
    population = Population(scores)
    truth, best = population.truth, np.where(np.eye(200, 500), -9, scores).max(axis=1)
    assert truth.rates(500)[0] == pytest.approx(np.mean(scores.diagonal() > best))
    np.testing.assert_allclose(truth.fpir(500), (best[:, None] >= truth.thresholds).mean(axis=0))
    further = population.extended_truth()
    assert (np.diff(further.thresholds) <= 0).all()
    assert (np.diff(further.fpir(500)[:20]) > 0).all()


def test_the_weights_fit_matchers_that_they_have_not_seen():
    errors = []
    for seed in (*range(3003, 3006), *range(FIRST_VARIANT_SEED + 3003, FIRST_VARIANT_SEED + 3006)):
        for pilot in random_pilots(seed):
            forecast = AUTO.forecast(pilot.trials(), np.random.default_rng(0))
            size = 20 * pilot.rivals
            rate = forecast.chances(size, np.array([1])).mean()
            errors.append(rate - pilot.truth.rates(size, pilot.rows)[0])
    assert np.abs(errors).mean() < 0.025
