import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches


def test_keeping_every_impostor_predicts_the_other_half():
    scores = dperf.synthetic(60, gallery_size=80, separation=3).compute()
    result = dperf.study(scores, keep=79, iterations=9, predictors=["resample:genuine"])
    matrix = scores.score.values
    overall = (matrix.argmax(axis=1) == np.arange(60)).mean()
    np.testing.assert_allclose((result.predicted[0] + result.true) / 2, overall)
    error = (result.predicted[0] - result.true).values
    assert error.std() > 0
    assert result.bias.item() == pytest.approx(error.mean())
    assert result.rmse.item() == pytest.approx(np.sqrt(np.mean(error**2)))


def test_tnorm_undoes_linear_dependence_only():
    def bias(dependence):
        scores = dperf.synthetic(1500, dependence=dependence, separation=4)
        result = dperf.study(scores, keep=150, iterations=20, predictors=["binomial", "tnorm"])
        return result.bias.values

    assert np.abs(bias("independent")).max() < 0.02
    binomial, tnorm = bias("linear")
    assert binomial < -0.08
    assert abs(tnorm) < 0.02
    assert bias("nonlinear")[1] < -0.025


def test_draws_are_even_and_without_replacement():
    compared = np.arange(9) < np.array([[9], [5]])
    plan = searches(dperf.from_trials([10, 10], np.tile(np.arange(9), (2, 1)), compared=compared))
    keys = np.random.default_rng(0).integers(2**63, size=6000).astype(np.uint64)
    (block,) = scan.drawn_impostors(plan, np.ones((6000, 2), bool), keys, np.arange(2), keep=4)
    drawn = np.array(block.compute()).astype(int)
    assert (np.diff(np.sort(drawn, axis=2), axis=2) > 0).all()
    for row, count in enumerate([9, 5]):
        shares = np.bincount(drawn[:, row].ravel()) / 6000
        assert shares == pytest.approx([4 / count] * count, abs=0.025)


def test_rounds_do_not_change_the_result(monkeypatch):
    scores = dperf.synthetic(50, gallery_size=70, separation=3)
    whole = dperf.study(scores, keep=10, iterations=7)
    monkeypatch.setattr("dperf.prediction.study.SCORES_PER_ROUND", 600)
    xr.testing.assert_identical(dperf.study(scores, keep=10, iterations=7), whole)


def test_keep_cannot_pass_the_impostors_at_hand():
    with pytest.raises(dperf.DperfError, match="keep is 20, but some trials have only 19"):
        dperf.study(dperf.synthetic(20), keep=20)


def test_the_order_of_rows_and_columns_does_not_change_a_study():
    rng = np.random.default_rng(0)
    matrix = np.round(10 * (rng.normal(size=(60, 80)) + 2.5 * np.eye(60, 80)))
    rows = rng.permutation(60)
    columns = rng.permutation(80)
    options = {"keep": 20, "iterations": 3, "predictors": ["binomial", "resample:mean"]}
    given = dperf.study(dperf.from_matrix(matrix), **options)
    shuffled = dperf.study(dperf.from_matrix(matrix[rows][:, columns], rows, columns), **options)
    np.testing.assert_allclose(shuffled.predicted, given.predicted)
    np.testing.assert_allclose(shuffled.true, given.true)
