import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from scipy.stats import hypergeom

import dperf
from dperf.prediction.tail_model.censoring import winsorise_stray_scores
from dperf.report.answers.prediction import caveats, prediction


@pytest.mark.parametrize("enrolled", [150, 100])
@pytest.mark.parametrize("polarity", ["similarity", "distance"])
def test_the_tested_gallery_is_as_measured(enrolled, polarity):
    matrix = dperf.synthetic(150, separation=4).score.values.round(1)[:, :enrolled]
    sign = 1 if polarity == "similarity" else -1
    subjects = np.arange(150)
    scores = dperf.from_matrix(sign * matrix, subjects, subjects[:enrolled], polarity=polarity)
    options = {"fpir": [0.3, 0.1], "thresholds": [sign * 2.5, sign * 3.1]}
    predicted = dperf.predict(scores, gallery_sizes=enrolled, **options).squeeze()
    measured = dperf.identification(scores, **options)
    assert predicted.fpir_from == measured.fpir_from
    np.testing.assert_array_equal(predicted.threshold, measured.threshold)
    for field in ("fpir", "fnir", "fpir_low", "fpir_high", "given_fpir", "given_fnir"):
        np.testing.assert_allclose(predicted[field], measured[field], atol=1e-12)


def test_a_smaller_gallery_is_exact():
    rng = np.random.default_rng(0)
    impostors = rng.integers(30, size=(80, 50)).astype(float)
    scores = dperf.from_trials(np.full(80, 40.0), impostors)
    found = dperf.predict(scores, gallery_sizes=11, thresholds=27).given_fpir.item()
    assert found == pytest.approx(hypergeom.sf(0, 50, (impostors >= 27).sum(axis=1), 10).mean())


def test_uneven_searches_give_fewer_false_alarms_than_independence_says():
    rng = np.random.default_rng(0)
    level = rng.normal(0, 1, 3000)
    impostors = level[:, None] + rng.standard_normal((3000, 100))
    scores = dperf.from_trials(level + 5, impostors)
    result = dperf.predict(scores, gallery_sizes=5001, fpir=[0.5, 0.1]).squeeze()
    reached = ndtr(level[:, None] - result.threshold.values)
    true = (1 - (1 - reached) ** 5000).mean(axis=0)
    assert 1 - (1 - reached[:, 0].mean()) ** 5000 > 0.9
    np.testing.assert_allclose(true, [0.5, 0.1], rtol=0.25)
    assert (result.fpir_low < true).all()
    assert (true < result.fpir_high).all()
    found = (level[:, None] + 5 >= result.threshold.values).mean(axis=0) * ndtr(5.0) ** 5000
    np.testing.assert_allclose(result.fnir, 1 - found, atol=0.04)


def test_a_threshold_may_lie_past_every_impostor():
    impostors = np.random.default_rng(0).exponential(size=(2000, 100))
    scores = dperf.from_trials(np.full(2000, 30.0), impostors)
    threshold = dperf.predict(scores, gallery_sizes=1e5, fpir=0.01).threshold.item()
    assert threshold > impostors.max()
    assert threshold == pytest.approx(np.log(1e7), abs=2.5)


def test_thresholds_between_two_integer_scores_are_alike():
    impostors = np.random.default_rng(0).poisson(4, (500, 80)).astype(float)
    scores = dperf.from_trials(np.full(500, 30.0), impostors)
    result = dperf.predict(scores, gallery_sizes=500, thresholds=[11, 11.1, 11.9, 12]).squeeze()
    assert result.given_fpir[0] > result.given_fpir[1]
    np.testing.assert_allclose(result.given_fpir[1:], result.given_fpir[1].item(), rtol=0.02)


def test_impostors_that_were_not_kept_are_not_ignored(monkeypatch):
    monkeypatch.setattr("dperf.prediction.tasks.KEPT_SCORES", 0)
    with pytest.raises(dperf.DperfError, match="256 best impostors"):
        dperf.predict(dperf.synthetic(20, gallery_size=3000), gallery_sizes=3, fpir=0.5)


def test_the_paper_s_methods_have_no_open_set_rates():
    scores, options = dperf.synthetic(60), {"gallery_sizes": 100, "fpir": 0.1}
    with pytest.raises(dperf.DperfError, match='use predictors="auto"'):
        dperf.predict(scores, predictors="binomial", **options)
    both = dperf.predict(scores, predictors=["binomial", "auto"], **options)
    assert np.isnan(both.threshold).values.ravel().tolist() == [True, False]


def test_fpir_falls_with_the_threshold_and_rises_with_the_gallery():
    scores = dperf.synthetic(300, separation=4)
    thresholds = np.linspace(0, 12, 80).tolist()
    result = dperf.predict(scores, gallery_sizes=[300, 400, 1e4, 1e7], thresholds=thresholds)
    fpir = result.given_fpir.squeeze()
    assert (fpir.diff("given_threshold") <= 1e-12).all()
    assert (fpir.diff("gallery_size") >= -1e-12).all()
    assert fpir[2, 0] > 0.99 > 1e-5 > fpir[2, -1] > 0


@pytest.mark.parametrize("mates", [1, 1000])
def test_fpir_keeps_falling_far_past_the_best_impostor(mates):
    """A correction that has seen only thresholds near a pilot's own scores levels off."""
    rng, errors = np.random.default_rng(0), []
    subjects = np.where(np.arange(1000) < mates, np.arange(1000), np.arange(1000, 2000))
    for _ in range(7):
        matrix = rng.standard_normal((1000, 1000)) + rng.normal(0, 0.5, (1000, 1))
        np.fill_diagonal(matrix[:mates], rng.normal(5.5, 1.3, mates))
        scores = dperf.from_matrix(matrix, subjects, np.arange(1000), polarity="similarity")
        threshold = -ndtri(1e-9) * 1.25**0.5
        found = dperf.predict(scores, gallery_sizes=1e6, thresholds=threshold)
        errors.append(np.log(found.given_fpir.item() / 1e-3))
    assert abs(np.median(errors)) < (2.5 if mates > 1 else 4)  # levelling off gives about 5


def embedded(metric):
    rng = np.random.default_rng(0)
    references = rng.standard_normal((200, 8))
    probes = references + 0.2 * rng.standard_normal((200, 8))
    return dperf.from_embeddings(probes, references, metric=metric)


@pytest.mark.parametrize(("metric", "past_perfect"), [("cosine", 1.001), ("euclidean", -0.001)])
def test_a_threshold_that_no_score_can_reach_is_not_offered(metric, past_perfect):
    result = dperf.predict(
        embedded(metric), gallery_sizes=[200, 1e12], fpir=1e-9, thresholds=past_perfect
    ).squeeze()
    assert result.usable.values.tolist() == [True, False]
    for field in ("threshold", "fpir", "fpir_high"):
        assert result[field].isnull().values.tolist() == [False, True]
    assert result.fnir[1] == 1
    assert (result.given_fpir_high == 0).all()
    assert any("No threshold is given" in note for note in result.notes)


@pytest.mark.parametrize(("polarity", "sign"), [("similarity", 1), ("distance", -1)])
def test_a_threshold_that_rejects_everyone_is_marked(polarity, sign):
    impostors = np.random.default_rng(0).standard_normal((200, 50))
    scores = dperf.from_trials(sign * np.full(200, 4.5), sign * impostors, polarity=polarity)
    result = dperf.predict(scores, gallery_sizes=[51, 1e9], fpir=0.1)
    assert result.usable.values.ravel().tolist() == [True, False]
    assert sign * result.threshold[0, 1, 0] > 4.5
    said = " ".join([*prediction(result), *caveats(result)])
    assert "no usable threshold" in said
    assert "reject everyone tested" in said
    assert "are missed" not in said


def test_one_stray_score_does_not_shape_every_search():
    rng = np.random.default_rng(0)
    genuine, impostors = rng.normal(4.5, 1, 1000), rng.standard_normal((1000, 100))
    options = {"gallery_sizes": 1e4, "fpir": 0.1}
    clean = dperf.predict(dperf.from_trials(genuine, impostors), **options)
    impostors[0, 0] = 999_999
    stray = dperf.predict(dperf.from_trials(genuine, impostors), thresholds=1000, **options)
    assert stray.rate.item() == pytest.approx(clean.rate.item(), abs=0.02)
    assert stray.threshold.item() == pytest.approx(clean.threshold.item(), abs=0.2)
    assert stray.given_fpir.item() == pytest.approx(1 / 1000)


@pytest.mark.parametrize("unit", [1e-120, 1e200])
def test_units_that_the_model_cannot_hold_are_refused(unit):
    impostors = np.random.default_rng(0).standard_normal((50, 20))
    scores = dperf.from_trials(np.full(50, 4 * unit), impostors * unit)
    with pytest.raises(dperf.DperfError, match="take their logarithm"):
        dperf.predict(scores, gallery_sizes=1000)


def test_a_large_constant_score_has_a_threshold(monkeypatch):
    scores = dperf.from_trials(np.full(50, 2e20), np.full((50, 20), 1e20))
    with pytest.raises(dperf.DperfError, match="like decisions"):
        dperf.predict(scores, gallery_sizes=1000, fpir=0.1)

    # The model behind that refusal must still be sound.
    monkeypatch.setattr("dperf.prediction.tasks.require_support", lambda trials, scores: None)
    monkeypatch.setattr("dperf.prediction.tasks.cut_off_problem", lambda trials: None)
    result = dperf.predict(scores, gallery_sizes=1000, fpir=0.1)
    assert 1e20 < result.threshold.item() < 2e20
    assert result.fpir.item() <= 0.1


def test_a_heavy_tail_is_not_taken_for_stray_scores():
    top = np.exp(20 * np.random.default_rng(0).standard_normal((1000, 20)))
    np.testing.assert_array_equal(winsorise_stray_scores(top), top)


def test_a_target_that_the_tested_gallery_cannot_show_is_unresolved():
    scores = dperf.synthetic(100)
    for target, unresolved in [(0.1, False), (1e-4, True)]:
        notes = dperf.predict(scores, gallery_sizes=100, fpir=target).notes
        assert any("unresolved" in note for note in notes) == unresolved


def _with_unmated(count):
    matrix, subjects = dperf.synthetic(460, separation=4).score.values, np.arange(400 + count)
    return dperf.from_matrix(matrix[subjects, :400], subjects, subjects[:400])


@pytest.mark.parametrize("count", [1, 7, 49])
def test_a_stray_few_searches_without_a_mate_do_not_decide_a_larger_gallery(count):
    options = {"gallery_sizes": [400, 20_000], "fpir": 0.1}
    without = dperf.predict(_with_unmated(0), **options).squeeze()
    found = dperf.predict(scores := _with_unmated(count), **options).squeeze()

    assert found.threshold[0] == dperf.identification(scores, fpir=0.1).threshold.item()
    assert found.threshold[1].item() == pytest.approx(without.threshold[1].item(), rel=0.03)
    assert found.fpir_high[1] < 0.5
    assert "without a mate and mated searches" in found.fpir_from
    assert found.notes[0].startswith(f"{count} pe")


@pytest.mark.parametrize(("count", "shift"), [(50, -5), (30, 5)])
def test_enough_or_louder_searches_without_a_mate_serve_alone(count, shift):
    scores, subjects = _with_unmated(count), np.arange(400 + count)
    shifted = scores.score.values + shift * (subjects >= 400)[:, None]
    other = dperf.from_matrix(shifted, subjects, subjects[:400])
    usual, found = (dperf.predict(each, gallery_sizes=4000, fpir=0.3) for each in (scores, other))
    assert found.fpir_from == "searches without a mate"
    assert (found.threshold - usual.threshold).item() == pytest.approx(shift, abs=1)
