import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import genpareto

import dperf
from dperf.prediction.tail_model.pooled_tail import ParetoTail


def predicted(scores, name, size):
    return dperf.predict(scores, gallery_sizes=size, predictors=name, confidence=None).rate.item()


def with_chances(chances, rivals):
    """Searches whose rivals each beat the mate with these chances."""
    impostors = np.random.default_rng(0).random((len(chances), rivals))
    return dperf.from_trials(1 - chances, impostors, polarity="similarity")


EVEN = (np.arange(6000) + 0.5) / 6000


@pytest.mark.parametrize(
    ("name", "chances"),
    [
        ("log-linear", np.exp(-25 * EVEN)),
        ("power-law", np.minimum((0.005 / EVEN) ** 2, 0.999)),
        ("classex", ndtr(-np.random.default_rng(1).normal(3.5, 1, 6000))),
        ("pareto", EVEN / 1000),
    ],
)
def test_each_method_finds_the_curve_that_it_assumes(name, chances):
    scores, true = with_chances(chances, 200), ((1 - chances) ** 999).mean()
    assert dperf.identification(scores).rate.item() - true > 0.05
    assert predicted(scores, name, 1000) == pytest.approx(true, abs=0.03)


@pytest.mark.parametrize("name", ["log-linear", "power-law", "classex"])
def test_curves_are_exact_within_the_tested_gallery(name):
    scores = dperf.synthetic(80, separation=3)
    measured = dperf.identification(scores, gallery_sizes=30).rate.item()
    assert predicted(scores, name, 30) == pytest.approx(measured)


@pytest.mark.parametrize("shape", [-0.2, 0.01, 0.3])
def test_the_pareto_fit_agrees_with_maximum_likelihood(shape):
    excess = genpareto.rvs(shape, scale=3, size=5000, random_state=0)
    expected, fitted = genpareto.fit(excess, floc=0), ParetoTail.fit(excess)
    assert fitted.shape == pytest.approx(expected[0], abs=0.03)
    points = np.quantile(excess, [0.5, 0.9, 0.99])
    np.testing.assert_allclose(
        fitted.cumulative_hazard(points), -genpareto.logsf(points, *expected), rtol=0.04
    )
