"""Caps, coarse scales, strays and short searches, against known or undisturbed answers."""

import numpy as np
import pytest
from scipy.special import ndtr

import dperf
from dperf.prediction.tail_model.censoring import outliers


@pytest.fixture(scope="module")
def trials():
    rng = np.random.default_rng(0)
    return rng.normal(4.5, 1, 1000), rng.standard_normal((1000, 500))


@pytest.mark.parametrize(("step", "lower"), [(2**-20, 0), (1, 0), (0.5, 1)])
def test_the_tail_goes_on_behind_a_cap(trials, step, lower):
    sides = trials[0] - lower, trials[1]
    genuine, impostors = ((side // step * step).clip(max=4) for side in sides)
    scores = dperf.from_trials(genuine, impostors)
    found = dperf.predict(scores, gallery_sizes=20_001, thresholds=[4, 4.01]).squeeze()
    assert found.rate == pytest.approx((ndtr(genuine) ** 20_000).mean(), abs=0.1)
    assert found.given_fpir.values == pytest.approx([1 - ndtr(4) ** 20_000, 0], rel=0.3)


def test_scores_above_a_floor_are_no_outliers(trials):
    floored = dperf.from_trials(trials[0], trials[1].clip(min=4))
    assert outliers(-np.sort(-floored["impostor"].values)[:, :19]) is None
    with pytest.raises(dperf.DperfError) as caught:
        dperf.predict(floored, gallery_sizes=1e4)
    assert caught.value.code == "prediction-from-cut-off-scores"


@pytest.mark.parametrize(("polarity", "sign"), [("similarity", 1), ("distance", -1)])
def test_a_whole_row_of_error_codes_is_named_and_shapes_no_other_search(trials, polarity, sign):
    genuine, impostors = trials[0], trials[1].copy()
    clean = dperf.predict(dperf.from_trials(*trials), gallery_sizes=1e4)
    impostors[0] = 9999
    with pytest.raises(dperf.DperfError, match="failed_value"):
        dperf.from_trials(sign * genuine, sign * impostors, polarity=polarity)
    scores = dperf.from_trials(
        sign * genuine, sign * impostors, polarity=polarity, failed_value=np.nan
    )
    found = dperf.predict(scores, gallery_sizes=1e4)
    assert found.rate.item() == pytest.approx(clean.rate.item(), abs=0.04)
    assert f"1 search has an impostor score far past all others: {sign * 9999}" in found.notes[0]
    assert not clean.notes
    listed = dperf.suspect_pairs(scores)[["probe_subject", "score", "kind"]]
    assert listed.values.tolist() == [[0, sign * 9999, "outlier"]]
    excluded = dperf.predict(scores, gallery_sizes=1e4, exclude_suspects=True)
    assert excluded.rate.item() == found.rate.item()


def _ragged(trials, rows, rivals):
    compared = np.ones(trials[1].shape, bool)
    compared[:rows, rivals:] = False
    return dperf.from_trials(trials[0], np.ma.array(trials[1], mask=~compared))


def test_short_searches_do_not_inflate_false_alarms(trials):
    found = dperf.predict(_ragged(trials, 100, 1), gallery_sizes=10_001, thresholds=4.5)
    assert found.given_fpir.item() == pytest.approx(1 - ndtr(4.5) ** 10_000, rel=0.6)


def test_one_short_search_is_named_wherever_it_sets_the_tested_gallery(trials, tmp_path):
    scores, said = _ragged(trials, 1, 60), "met from 61 to 501 people, and half met at least 501"
    for result in (
        dperf.identification(scores),
        dperf.predict(scores, gallery_sizes=1000),
        dperf.study(scores, keep=20, iterations=1, predictors="binomial"),
    ):
        assert any(said in note for note in result.notes)
    page = dperf.write_report(scores, tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.partition('id="figures"')[0].count(said) == 1


def test_the_lowest_step_of_a_scale_that_is_partly_coarse_is_no_cut():
    """The lesser of a coarse and a fine score ties at the coarse one's steps."""
    rng = np.random.default_rng(0)
    impostors = 1 + rng.exponential(size=(130, 30))
    impostors[:4, 5:] = 0.9
    scores = dperf.from_trials(rng.normal(8, 1, 130), impostors)
    raised = dperf.from_trials(scores.genuine.values, impostors.clip(min=1))
    rate = dperf.predict(scores, gallery_sizes=1000).rate.item()
    assert rate == pytest.approx(dperf.predict(raised, gallery_sizes=1000).rate.item(), abs=0.01)
