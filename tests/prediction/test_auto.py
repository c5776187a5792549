import json
from unittest.mock import patch

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

import dperf

MODELS = ["auto", "tail"]
# `predict` refuses constants, decisions and scores that are cut off. The methods must be sound on
# them all the same, as a part of an accepted test may hold nothing else.
accepting_any_scores = patch.multiple(
    "dperf.prediction.tasks",
    require_support=lambda trials, scores: None,
    cut_off_problem=lambda trials: None,
)


def independent(seed, searches=1500, rivals=100, mean=4.5):
    """Normal scores with a level of their own in each search, and the true miss chance a rival."""
    rng = np.random.default_rng(seed)
    level, margin = rng.normal(0, 0.5, searches), rng.normal(mean, 1.2, searches)
    impostors = level[:, None] + rng.standard_normal((searches, rivals))
    return level + margin, impostors, ndtr(-margin)


@pytest.fixture(scope="module")
def scores():
    return dperf.synthetic(200, gallery_size=300, separation=4).compute()


def test_auto_is_the_default_and_is_exact_up_to_the_size_tested(scores):
    options = {"gallery_sizes": [300, 2, 40], "ranks": [1, 5]}
    predicted = dperf.predict(scores, **options).sel(predictor="auto")
    measured = dperf.identification(scores, **options)
    for field in ("rate", "low", "high"):
        np.testing.assert_allclose(predicted[field], measured[field], atol=1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_the_curve_has_no_step_at_the_size_tested(scores, name):
    rate = dperf.predict(scores, gallery_sizes=[300, 301], ranks=[1, 5], predictors=name).rate[0]
    assert np.abs(rate[0] - rate[1]).max() < 5e-4


@pytest.mark.parametrize("name", MODELS)
def test_known_rates_are_found_at_a_hundred_times_the_gallery(name):
    from scipy.stats import binom

    genuine, impostors, chance = independent(0)
    result = dperf.predict(
        dperf.from_trials(genuine, impostors), gallery_sizes=10_001, ranks=[1, 10], predictors=name
    ).squeeze()
    true = np.array([binom.cdf(rank - 1, 10_000, chance).mean() for rank in (1, 10)])
    assert true[0] < (impostors.max(axis=1) < genuine).mean() - 0.15
    np.testing.assert_allclose(result.rate, true, atol=0.045)
    assert (result.low < true).all()
    assert (true < result.high).all()


def test_intervals_cover_without_being_wide():
    true = ((1 - independent(99, 200_000, 1)[2]) ** 9999).mean()
    pilots = (dperf.from_trials(*independent(seed, 300, 200)[:2]) for seed in range(30))
    found = xr.concat([dperf.predict(each, gallery_sizes=10_000) for each in pilots], "pilot")
    assert ((found.low < true) & (true < found.high)).mean() >= 0.9
    assert (found.high - found.low).mean() / 2 < 3.5 * np.sqrt(((found.rate - true) ** 2).mean())


@st.composite
def awkward_scores(draw):
    """Few searches, ties, failures, rows of unequal length and people who search twice."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows, columns = draw(st.integers(1, 60)), draw(st.integers(2, 50))
    matrix, subjects = rng.normal(size=(rows, columns)), rng.integers(columns, size=rows)
    mate = subjects[:, None] == np.arange(columns)
    matrix += draw(st.sampled_from([1, 3, 50])) * mate
    matrix = draw(st.sampled_from([np.asarray, np.round, np.sign, np.exp, np.zeros_like]))(matrix)
    matrix = (matrix * draw(st.sampled_from([1, 1e-12, 1e12]))).astype(draw(st.sampled_from("fd")))
    matrix[rng.random(matrix.shape) < draw(st.sampled_from([0, 0.1, 0.9]))] = np.nan
    scores = dperf.from_matrix(
        matrix, subjects, np.arange(columns), polarity="similarity", same_samples=False
    )
    compared = mate | (rng.random(matrix.shape) >= draw(st.sampled_from([0, 0.5])))
    compared[np.arange(rows), (subjects + 1) % columns] = True
    return scores.assign(compared=(scores.score.dims, compared))


@accepting_any_scores
@given(awkward_scores())
def test_rates_are_ordered_on_any_scores(scores):
    sizes = [2, 9, 30, 51, 52, 400, 1e5, 1e12]
    result = dperf.predict(
        scores, gallery_sizes=sizes, ranks=[1, 2, 10], predictors=MODELS, fpir=[0.2], backtest=True
    )
    for low, rate, high in (("low", "rate", "high"), ("fnir_low", "fnir", "fnir_high")):
        ordered = np.array([0 * result[rate], result[low], result[rate], result[high]])
        assert (np.diff(ordered, axis=0) >= -1e-12).all()
        assert (result[high] <= 1).all()
    assert (result.rate.diff("gallery_size") <= 1e-12).all()
    assert (result.rate.diff("max_rank") >= -1e-12).all()
    assert (result.threshold.diff("gallery_size") >= 0).all()
    assert (result.fpir <= 0.2).all()


@pytest.mark.parametrize("name", ["classex", "power-law", "log-linear", "pareto"])
@accepting_any_scores
@given(awkward_scores())
def test_rival_methods_give_rates_on_any_scores(name, scores):
    options = {"gallery_sizes": [2, 400, 1e9], "ranks": [1, 3], "confidence": None}
    rate = dperf.predict(scores, predictors=name, **options).rate
    assert ((rate >= 0) & (rate <= 1)).all()


@pytest.mark.parametrize("people", [3, 40, 1000])
def test_no_errors_is_not_certainty(people):
    scores = dperf.synthetic(people, separation=50)
    result = dperf.predict(scores, gallery_sizes=[people, 1e6]).squeeze()
    assert result.low[1] <= result.low[0] < 1 - 3 / (people + 3)


def test_units_and_polarity_do_not_matter():
    genuine, impostors, _ = independent(1, 400, 50)
    options = {"gallery_sizes": 5000, "fpir": 0.1}
    plain = dperf.predict(dperf.from_trials(genuine, impostors), **options)
    distances = dperf.from_trials(90 - 7 * genuine, 90 - 7 * impostors, polarity="distance")
    turned = dperf.predict(distances, thresholds=90 - 7 * plain.threshold.item(), **options)
    assert turned.rate.item() == pytest.approx(plain.rate.item(), abs=1e-4)
    assert turned.threshold.item() == pytest.approx(90 - 7 * plain.threshold.item(), abs=1e-3)
    assert turned.given_fpir.item() == pytest.approx(0.1, abs=1e-3)


def test_ties_lose_in_larger_galleries_too():
    rng = np.random.default_rng(0)
    impostors = rng.geometric(0.6, (2000, 60)).astype(float)
    scores = dperf.from_trials(np.full(2000, 9.0), impostors)
    rate = dperf.predict(scores, gallery_sizes=1001, predictors="tail").rate
    losing, winning = ((1 - 0.4**steps) ** 1000 for steps in (8, 9))
    assert abs(rate.item() - losing) < (winning - losing) / 3


def test_only_the_best_impostors_are_needed(monkeypatch):
    scores = dperf.synthetic(100, gallery_size=3000, separation=4)
    options = {"gallery_sizes": 1e5, "fpir": 0.1, "backtest": True}
    whole = dperf.predict(scores, **options)
    monkeypatch.setattr("dperf.prediction.tasks.KEPT_SCORES", 0)
    shallow = dperf.predict(scores, **options)
    for field in ("rate", "low", "threshold", "fnir"):
        xr.testing.assert_equal(shallow[field], whole[field])
    xr.testing.assert_equal(dperf.predict(scores, gallery_sizes=1e5).rate, whole.rate)
    np.testing.assert_allclose(shallow.backtest_predicted, whole.backtest_predicted, atol=0.03)


def test_repeated_searches_do_not_narrow_the_interval():
    matrix = dperf.synthetic(100, separation=4).score.values
    subjects = np.arange(100)
    once = dperf.predict(dperf.from_matrix(matrix), gallery_sizes=1000)
    copies = dperf.from_matrix(np.tile(matrix, (5, 1)), np.tile(subjects, 5), subjects)
    repeated = dperf.predict(copies, gallery_sizes=1000)
    assert (repeated.high - repeated.low) > 0.85 * (once.high - once.low)


@pytest.mark.parametrize("copies", [1, 5])
def test_a_flawless_test_gets_no_tighter_bounds_past_its_own_size(copies):
    person = np.repeat(np.arange(60), copies)
    matrix = np.random.default_rng(0).normal(size=(len(person), 60)) + 8 * np.eye(60)[person]
    scores = dperf.from_matrix(matrix, person, np.arange(60))
    found = dperf.predict(scores, gallery_sizes=[60, 61, 600], thresholds=5, min_rate=0.95)
    assert (found.low.diff("gallery_size") <= 1e-9).all()
    assert (found.given_fpir_high.diff("gallery_size") >= -1e-9).all()
    assert found.largest_gallery_low == 1


def test_far_sizes_are_marked(scores):
    result = dperf.predict(scores, gallery_sizes=[300_001, 600])
    np.testing.assert_allclose(result.extrapolation, [300_001 / 300, 2])
    assert result.validated.values.tolist() == [False, True]
    assert "past 300,000" in result.notes[0]
    assert not dperf.predict(dperf.synthetic(20), gallery_sizes=40).validated.item()


def test_the_largest_gallery_is_where_each_curve_crosses(scores):
    wanted = round(dperf.identification(scores).rate.item() - 0.1, 2)
    found = dperf.predict(scores, min_rate=wanted).squeeze()
    for field, end in (("rate", ""), ("low", "_low"), ("high", "_high")):
        size = found[f"largest_gallery{end}"].item()
        before, after = dperf.predict(scores, gallery_sizes=[size, size + 1])[field].values.ravel()
        assert before >= wanted > after
    assert found.largest_gallery_low < found.largest_gallery < found.largest_gallery_high


def test_a_rate_out_of_reach_leaves_a_gallery_of_one():
    scores = dperf.from_trials([np.nan, 5, 5, 5], np.arange(12).reshape(4, 3) / 10)
    assert dperf.predict(scores, min_rate=0.9).largest_gallery.item() == 1


def test_the_backtest_tells_a_good_method_from_a_bad_one():
    scores = dperf.from_trials(*independent(2, 600, 400)[:2])
    names = ["auto", "resample:order-1", "resample:order-90"]
    result = dperf.predict(
        scores, gallery_sizes=500, predictors=names, backtest=True, confidence=None
    ).squeeze()
    assert result.backtest_gallery_size == 41
    assert result.backtest_measured == pytest.approx(dperf.identification(scores).rate.item())
    assert result.backtest_rmse[0] < 0.02 < 0.04 < result.backtest_rmse[1]
    assert np.isnan(result.backtest_rmse[2])


def test_workers_give_the_same_result(scores, on_workers):
    options = {"gallery_sizes": [5000], "fpir": 0.1, "min_rate": 0.5, "backtest": True}
    here = dperf.predict(scores.round(1), **options)
    with on_workers():
        there = dperf.predict(scores.round(1).chunk(probe=37), **options)
    xr.testing.assert_identical(here, there)


def test_the_command_prints_every_answer(scores, cli, tmp_path):
    dperf.save(scores, tmp_path / "scores.zarr")
    asked = "predict", tmp_path / "scores.zarr", "--gallery-size", "1e4", "--fpir", "0.1"
    status, text, _ = cli(*asked, "--min-rate", "0.5", "--threshold", "4")
    assert status == 0
    for title in (
        "identification by rank",
        "FPIR target",
        "given thresh",
        "largest gallery",
        "Backtest",
    ):
        assert title in text
    records = json.loads(cli(*asked, "--json")[1])["results"]
    expected = dperf.predict(scores, gallery_sizes=1e4, fpir=0.1)
    assert records[0]["rate"] == expected.rate.item()
    assert records[1]["threshold"] == expected.threshold.item()
    assert "--gallery-size" in cli("predict", tmp_path / "scores.zarr")[2]


@pytest.mark.parametrize("name", ["face-C", "face-G", "finger-left", "finger-right"])
def test_real_matchers_are_predicted_from_a_thirtieth(data, name):
    scores = dperf.load(data / "bssr1-set1" / f"{name}.csv")
    study = dperf.study(scores, keep=17, iterations=120, predictors="auto")
    # One iteration errs by about 0.03 by chance, so 120 leave a standard error of 0.003.
    assert abs(study.bias.item()) < 0.02


def test_too_many_searches_are_refused_before_the_scan():
    count = 4_000_001
    scores = dperf.from_trials(np.ones(count, "f4"), np.zeros((count, 1), "f4"))
    with pytest.raises(dperf.DperfError, match="limit of 4,000,000"):
        dperf.predict(scores, gallery_sizes=10)
