import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.prediction import tasks as halves
from dperf.prediction.method import Question
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches

RESAMPLING = "resample:order-2"


@pytest.fixture(scope="module")
def scores():
    return dperf.synthetic(150, gallery_size=200, separation=4).compute()


def test_past_its_reach_a_predictor_gives_nan(scores):
    result = dperf.predict(scores, gallery_sizes=[1e6, 29_851, 29_852], predictors=RESAMPLING)
    assert result.max_gallery_size.item() == 150 * 199 + 1
    for field in ("rate", "low", "high"):
        assert np.isnan(result[field].values.ravel()).tolist() == [True, False, True]
    with pytest.raises(dperf.DperfError, match="reach 29,851 people with these 150 trials"):
        dperf.predict(scores, gallery_sizes=[1e6], predictors=RESAMPLING)


def test_half_samples_centre_on_the_estimate():
    pilot = dperf.synthetic(1000, separation=4).score.values
    pilot = dperf.from_trials(pilot.diagonal()[30:], pilot[30:, :30])
    trials = scan.trial_blocks(searches(pilot), top_k=30)[0].compute()
    predictor, question = dperf.Predictor(RESAMPLING), Question(np.r_[600], np.r_[1], (0,))
    replicates = [
        halves.half_rates(trials, predictors=[predictor], question=question, split=split)
        for split in range(50)
    ]
    assert np.mean(replicates) == pytest.approx(predictor.rates(trials, question).item(), abs=0.008)


def test_intervals_match_the_spread_between_pilots():
    results = [
        dperf.predict(
            dperf.synthetic(100, separation=4, seed=seed), gallery_sizes=800, predictors=RESAMPLING
        )
        for seed in range(50)
    ]
    spread = np.std([result.rate.item() for result in results])
    half_width = np.mean([(result.high - result.low).item() / 2 for result in results])
    assert half_width == pytest.approx(1.96 * spread, rel=0.25)


def test_no_errors_is_not_certainty():
    scores = dperf.synthetic(40, separation=50)
    result = dperf.predict(scores, gallery_sizes=[500], predictors=RESAMPLING).squeeze()
    assert result.rate == result.high == 1
    assert result.low < 0.93


def test_a_failed_mate_is_a_miss_at_every_rank():
    scores = dperf.from_trials([np.nan, 5, 5, 5], np.arange(12).reshape(4, 3) / 10)
    names = ["binomial", "tnorm", "binomial:genuine", "resample:random", "resample:genuine"]
    result = dperf.predict(scores, gallery_sizes=[5], ranks=[1, 9], predictors=names)
    np.testing.assert_allclose(result.rate, 0.75)


def test_parts_add_up_to_the_whole(scores, monkeypatch):
    options = {"gallery_sizes": [900], "predictors": [RESAMPLING, "resample:mean-std"]}
    whole = dperf.predict(scores, **options)
    monkeypatch.setattr("dperf.prediction.tasks.TRIALS_PER_PART", 40)
    xr.testing.assert_allclose(dperf.predict(scores, **options), whole, rtol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gallery_sizes": [1]}, "gallery_size must be at least 2"),
        ({"gallery_sizes": [10.5]}, "whole number"),
        ({"gallery_sizes": []}, "at least one"),
        ({"ranks": [0]}, "rank must be at least 1"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"predictors": ["tnrom"]}, "Did you mean tnorm"),
        ({"predictors": ["tnorm", "TNORM"]}, "given twice"),
        ({"predictors": ["resample"]}, "Name a statistic"),
        ({"predictors": ["resample:order-500"]}, "at most 199"),
    ],
)
def test_bad_options_are_named(scores, options, message):
    with pytest.raises(dperf.DperfError, match=message):
        dperf.predict(scores, **{"gallery_sizes": [500], **options})
