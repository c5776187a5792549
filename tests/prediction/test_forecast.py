import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import poisson

from dperf.prediction.tail_model.closed_set import Forecast, RarityPosterior
from dperf.prediction.tail_model.pooled_tail import PooledTail
from dperf.scan.identification.summary import Trials


@given(st.integers(0, 2**32), st.sampled_from([150, 10**4, 10**12]), st.sampled_from([1, 2, 30]))
def test_an_unbeaten_search_holds_its_rank_as_a_mixture_of_poisson_counts_does(seed, size, rank):
    rng = np.random.default_rng(seed)
    rivals, counts = rng.integers(50, 300, 20), np.zeros((3, 20), np.int64)
    trials = Trials.of(np.ones(20), np.zeros((20, 1)), rivals, counts, np.arange(20))
    log_rarities = rng.uniform(-10, 60, (20, 7))
    weights = rng.dirichlet(np.ones(7), 20)

    forecast = Forecast(trials, RarityPosterior(log_rarities, weights), error_coefficients={})
    found = forecast.chances(size, np.array([rank]))[:, 0]

    means = ((size - 1) / rivals - 1).clip(min=0)[:, None] * np.exp(-log_rarities)
    assert found == pytest.approx((poisson.cdf(rank - 1, means) * weights).sum(axis=1), abs=1e-4)


def test_the_exponential_score_is_the_same_for_a_table_of_scores_as_for_each_alone():
    rng = np.random.default_rng(0)
    pool, scores = PooledTail.fit(rng.normal(size=2000)), rng.normal(0, 2, (7, 5)).T
    alone = [[pool.to_exponential(np.array([score]))[0] for score in row] for row in scores]
    assert pool.to_exponential(scores).tolist() == alone
