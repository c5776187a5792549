import numpy as np
import pytest

from dperf.prediction.tail_model.auto import AUTO
from dperf.prediction.tail_model.open_set import new_alarm_hazard
from dperf.prediction.tail_model.pooled_tail import PooledTail
from training.enumerated import _Population, enumerated_pilots
from training.identities import Random
from training.integrated import integrated_pilots


@pytest.mark.parametrize("draw", ["random", "standard_normal", "standard_cauchy"])
def test_an_exponential_score_leads_back_to_its_score(draw):
    pool = PooledTail.fit(getattr(np.random.default_rng(0), draw)(5000))
    exponential = np.linspace(0.01, 40, 200)
    np.testing.assert_allclose(
        pool.to_exponential(pool.from_exponential(exponential)), exponential, rtol=1e-6
    )


def test_alarms_that_are_inverse_gaussian_over_searches():
    means, new = np.random.default_rng(0).wald(0.02, 0.012, 10**6), np.array([0.1, 10, 100])
    none_tested = np.exp(-means)
    simulated = -np.log(np.average(np.exp(-means[:, None] * new), axis=0, weights=none_tested))
    half = 1.5  # the skew at which the power is a half
    found = new_alarm_hazard(np.log(np.array([0.02])), new, np.log(np.array([0.3])), half)
    np.testing.assert_allclose(found, simulated, rtol=0.01)


def test_an_enumerated_truth_is_what_the_scores_show():
    scores = np.random.default_rng(0).normal(size=(200, 500)) + 3 * np.eye(200, 500)
    best = np.where(np.eye(200, 500), -9, scores).max(axis=1)
    pilot = _Population(scores.copy()).square_pilot(Random(np.random.PCG64(0)), 51)
    first = (scores.diagonal() > best).astype(float)
    assert pilot.population_rate[-1] == pytest.approx(first.mean(), abs=0.005)
    unbeaten = pilot.beaten_by == 0
    assert pilot.stays_first[unbeaten, -1] == pytest.approx(first[pilot.kind][unbeaten], abs=0.01)
    assert pilot.fpir[:, -1] == pytest.approx((best[:, None] >= pilot.thresholds).mean(0), abs=0.01)


def test_an_integrated_truth_is_what_its_pilots_show():
    seen = expected = 0
    for seed in range(5000, 5012):
        for pilot in integrated_pilots(seed):
            chance = pilot.match_chance[pilot.kind]
            alarm = 1 - (1 - chance) ** pilot.rivals
            moderate = alarm.mean(axis=0) < 0.2
            seen += (pilot.top[:, :1] >= pilot.thresholds)[:, moderate].sum()
            expected += alarm[:, moderate].sum()
    assert seen == pytest.approx(expected, rel=0.06)


def test_the_weights_fit_matchers_that_they_have_not_seen():
    errors = []
    for seed in range(3003, 3009):
        enumerated = enumerated_pilots(seed, searches=800, references=6001)
        for pilot in (*enumerated, *integrated_pilots(seed)):
            forecast = AUTO.forecast(pilot.trials(), np.random.default_rng(0))
            rate = forecast.chances(pilot.larger_rivals[1] + 1, np.array([1])).mean()
            errors.append(rate - np.mean(pilot.stays_first[:, 1] * (pilot.beaten_by == 0)))
    assert np.abs(errors).mean() < 0.025
