"""The model of each search, against matchers whose chances are known."""

import numpy as np
import pytest
from scipy.special import expit, ndtr, ndtri

import dperf
from dperf.prediction.tail_model import features, hazard_features
from dperf.prediction.tail_model.auto import AUTO
from dperf.prediction.tail_model.searches import SearchModel
from dperf.scan.identification.summary import Trials

SEARCHES = 2000
RIVALS = 1000
IS_HIGH = np.arange(SEARCHES) < 400
LEVEL = 0.6 * IS_HIGH


def normal_trials(seed=0, level=LEVEL, mate=(6, 1)):
    rng = np.random.default_rng(seed)
    sums = rng.exponential(size=(SEARCHES, 30)).cumsum(axis=1)
    top = level[:, None] - ndtri(sums / (sums[:, -1:] + rng.gamma(RIVALS - 29, size=(SEARCHES, 1))))
    genuine = rng.normal(*mate, SEARCHES)
    counts = np.zeros((3, SEARCHES), int)
    counts[0] = (top >= genuine[:, None]).sum(axis=1)
    return Trials.of(genuine, top, np.full(SEARCHES, RIVALS), counts, np.arange(SEARCHES))


def fit(trials):
    return SearchModel.fit(trials, AUTO.forecast, np.random.default_rng(0))


@pytest.fixture(scope="module")
def model():
    return fit(normal_trials())


@pytest.mark.parametrize("group", [IS_HIGH, ~IS_HIGH])
def test_each_group_has_its_own_false_alarms(model, group):
    alarms = model.alarms(20_001)
    expected = 20_000 * ndtr(LEVEL[group][0] - 4.8)
    assert abs(np.log(alarms.rivals_past(4.8)[group].mean() / expected)) < 0.6
    low, high = alarms.interval(4.8, 0.95, weights=group)
    assert low < -np.expm1(-expected) < high
    assert alarms.fpir(4.8, weights=group) == pytest.approx(alarms.chances(4.8)[group].mean())


def test_every_size_from_one_up_is_in_order(model):
    sizes = [1, 2, 500, 1001, 1002, 10**4, 10**9]
    chances = np.array([model.alarms(size).chances(4.2) for size in sizes])
    rivals = np.array([model.alarms(size).rivals_past(4.2) for size in sizes])
    hits = np.array([model.hits(size, 2).chances(4.2) for size in sizes])
    assert not rivals[0].any()
    assert (np.diff(chances, axis=0) >= -1e-12).all()
    assert (rivals >= chances - 1e-9).all()
    assert rivals[3].tolist() == (model.trials.top >= 4.2).sum(axis=1).tolist()
    assert hits[0].tolist() == (model.trials.genuine >= 4.2).tolist()
    assert (np.diff(hits, axis=0) <= 1e-12).all()


def test_standard_errors_move_every_search_one_way(model):
    alarms = np.array([model.alarms(10**5).chances(5, errors) for errors in (-2, 0, 2)])
    hits = np.array([model.hits(10**5).chances(5, errors) for errors in (-2, 0, 2)])
    for steps in (np.diff(alarms, axis=0), -np.diff(hits, axis=0)):
        assert (steps >= 0).all()
        assert (steps.mean(axis=1) > 1e-4).all()


def test_thresholds_hold_on_a_thin_tail():
    flat = np.zeros(SEARCHES)
    models = [fit(normal_trials(seed, flat, mate=(12, 2))) for seed in range(8)]
    thresholds = np.array([each.alarms(10**6).threshold(0.01) for each in models])
    errors = np.log(10**6 * ndtr(-thresholds) / 0.01)
    assert abs(errors.mean()) < 0.6
    assert np.abs(errors).mean() < 0.8


def test_searches_that_are_all_alike():
    trials = normal_trials(level=np.zeros(SEARCHES), mate=(4.2, 0.05))
    hits = fit(trials).hits(100_001)
    true = 1 - np.mean(ndtr(trials.genuine) ** 100_000)
    assert hits.fnir() == pytest.approx(true, abs=0.1)
    low, high = hits.interval(-np.inf, 0.95)
    assert low < true < high


def test_the_hazard_is_fitted_to_the_sample_alone(monkeypatch):
    sizes = []
    fit_hazard = hazard_features.fit_hazard

    def recording_fit(trials, pool, rng):
        sizes.append(len(trials))
        return fit_hazard(trials, pool, rng)

    monkeypatch.setattr(hazard_features, "fit_hazard", recording_fit)
    monkeypatch.setattr(features, "SAMPLE_SIZE", 300)
    fit(normal_trials()).hits(10**5)
    assert sizes == [300]


def test_searches_outside_the_sample_are_predicted_too(monkeypatch):
    monkeypatch.setattr(features, "SAMPLE_SIZE", 500)
    trials = normal_trials()
    true = ndtr(trials.genuine - LEVEL) ** 100_000
    chances = fit(trials).hits(100_001).chances()
    assert true.mean() < np.mean(trials.beaten_by == 0) - 0.05
    assert chances.mean() == pytest.approx(true.mean(), abs=0.02)
    assert np.corrcoef(chances, true)[0, 1] > 0.95


@pytest.mark.parametrize("sample_size", [4000, 300])
def test_the_order_of_rows_and_the_scores_past_a_list_change_nothing(monkeypatch, sample_size):
    monkeypatch.setattr(features, "SAMPLE_SIZE", sample_size)
    trials = normal_trials(mate=(4.5, 1.5))
    order = np.random.default_rng(0).permutation(SEARCHES)
    counts = np.zeros((3, SEARCHES), int)
    counts[0] = trials.beaten_by.clip(max=19)
    genuine = np.where(trials.beaten_by >= 19, -9, trials.genuine)
    whole = fit(trials)
    listed = fit(
        Trials.of(genuine, trials.top[:, :19], trials.rivals, counts, trials.person)[order]
    )
    for values in (
        lambda each: each.hits(10**5).chances(),
        lambda each: each.alarms(10**5).chances(5),
    ):
        np.testing.assert_allclose(values(listed), values(whole)[order], atol=1e-5)


@pytest.mark.parametrize(
    "squeeze",
    [
        lambda scores: expit(4 * (scores - 3)),
        lambda scores: expit(2 * (scores - 5)),
        lambda scores: np.exp(5 * scores),
        lambda scores: -np.exp(-3 * scores),
    ],
)
def test_a_squeezed_scale_gives_the_same_answer(squeeze):
    rng = np.random.default_rng(0)
    level = rng.normal(0, 0.3, 600)
    genuine = level + rng.normal(5.5, 1.2, 600)
    impostors = level[:, None] + rng.standard_normal((600, 500))
    raw, squeezed = (
        dperf.predict(
            dperf.from_trials(scale(genuine), scale(impostors)), gallery_sizes=1e5, fpir=0.1
        )
        for scale in (np.asarray, squeeze)
    )
    assert squeezed.rate.item() == pytest.approx(raw.rate.item(), abs=0.02)
    assert squeezed.fnir.item() == pytest.approx(raw.fnir.item(), abs=0.05)
