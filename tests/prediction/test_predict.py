from typing import get_args

import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.messages import prediction as messages
from dperf.prediction.method import Question
from dperf.prediction.registry import METHODS, PredictorName
from dperf.prediction.tasks import half_sample_rates
from dperf.results import notes_of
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
        half_sample_rates(trials, predictors=[predictor], question=question, split=split)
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
        ({"gallery_sizes": [1]}, "gallery_sizes must be at least 2"),
        ({"gallery_sizes": [10.5]}, "whole number"),
        ({"gallery_sizes": []}, "at least one"),
        ({"ranks": [0]}, "ranks must be at least 1"),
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


def test_editors_are_offered_every_predictor():
    assert set(get_args(PredictorName)) == {*METHODS, RESAMPLING}


def test_every_field_follows_the_gallery_sizes_as_given(scores):
    options = {"ranks": [1, 2, 3], "fpir": 0.1, "thresholds": 4, "min_rate": [0.9, 0.8, 0.7]}
    ascending = dperf.predict(scores, gallery_sizes=[300, 900, 5000], **options)
    mixed = dperf.predict(scores, gallery_sizes=[900, 5000, 300], **options)
    assert mixed.gallery_size.values.tolist() == [900, 5000, 300]
    xr.testing.assert_identical(mixed.sortby("gallery_size"), ascending)


def test_advice_names_keywords_in_python_and_flags_in_the_shell(scores):
    with pytest.raises(dperf.DperfError, match="gallery_sizes=1e6") as raised:
        dperf.predict(scores)
    assert "--gallery-size 1e6" in raised.value.note.for_shell


def test_a_report_may_show_the_notes_of_predictors_in_full(scores):
    result = dperf.predict(scores, gallery_sizes=1e6, predictors=["binomial", "resample:order-1"])
    notes = notes_of(result.attrs)
    assert [note.code for note in notes] == [
        messages.PREDICTOR_NOTE.code,
        messages.PREDICTOR_NOTE.code,
        messages.LIMITED_REACH.code,
        messages.SAMPLING_ERROR_ONLY.code,
        messages.NOT_VALIDATED.code,
    ]
    assert [note.for_report for note in notes] == result.notes
