"""Verification where its windows are narrow: whichever way the scans go, the result is the same."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import dperf
from dperf.measure.bounds import FalseMatches, Tally
from dperf.measure.operating_points import operating_points, target_thresholds
from dperf.scan.verification.layouts import comparisons
from dperf.scan.verification.second_pass import second_pass

TARGETS = [0.3, 0.01, 1e-4]
SCALES = {
    "plain": lambda scores: scores.astype("f4"),
    "whole numbers": lambda scores: (3 * scores).round().astype("f4"),
    "hundredths": lambda scores: scores.round(2),
    "far from zero": lambda scores: 1e9 + scores,
    "past float32": lambda scores: 1e60 * scores,
    "skewed": lambda scores: np.exp(8 * scores).astype("f4"),
    "half of them zero": lambda scores: -(-scores).clip(max=0).astype("f4"),
}


def experiment(seed, scale):
    """Probes' and references' people, and their scores with a few failures."""
    rng = np.random.default_rng(seed)
    probes, references = rng.integers(60, size=40), rng.integers(60, size=2500)
    matrix = rng.normal(size=(40, 2500)) + rng.choice([1, 4, 12]) * (probes[:, None] == references)
    matrix[rng.random(matrix.shape) < 0.01] = np.nan
    return SCALES[scale](matrix.clip(max=10)), probes, references


@pytest.fixture
def scans(monkeypatch):
    """Gains the result of each second pass."""
    made = []

    def counted(*args, **kwargs):
        made.append(second_pass(*args, **kwargs))
        return made[-1]

    monkeypatch.setattr("dperf.measure.operating_points.second_pass", counted)
    return made


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from(list(SCALES)))
def test_thresholds_and_intervals_are_those_of_a_full_sort(seed, scale):
    matrix, probes, references = experiment(seed, scale)
    scores = dperf.from_matrix(matrix, probes, references).chunk(probe=1 + seed % 40)
    result = dperf.verification(scores, fmr=TARGETS)
    row, column = np.nonzero((probes[:, None] != references) & ~np.isnan(matrix))
    impostors, sides = matrix[row, column], (probes[row], references[column])
    ranked, attempts = np.sort(impostors), sum(np.bincount(side, minlength=60) for side in sides)
    meetings = np.outer(np.bincount(probes, minlength=60), np.bincount(references, minlength=60))
    meetings = np.triu(meetings + meetings.T, 1)
    for target in TARGETS:
        found = result.sel(fmr_target=target)
        past = ranked[-1 - round(target * 10**4) * len(ranked) // 10**4]
        assert found.threshold == np.nextafter(past, past.dtype.type(np.inf))
        wrong = impostors > past
        by_pair = np.zeros((60, 60))
        np.add.at(by_pair, (np.minimum(*sides), np.maximum(*sides)), wrong)
        errors = by_pair.sum(axis=0) + by_pair.sum(axis=1)
        bounds = FalseMatches(
            Tally.of(errors, attempts),
            roles=2,
            people=min(len(set(probes)), len(set(references))),
            repeats=(meetings**2).sum() / meetings.sum(),
            errors_by_pair=by_pair,
        ).bounds(0.025, "typical")
        assert (found.fmr_low, found.fmr_high) == pytest.approx(bounds)
    reaching = len(ranked) - np.searchsorted(ranked, result.curve_threshold.values)
    np.testing.assert_array_equal(result.curve_fmr, reaching / len(ranked))
    genuine = np.sort(np.nan_to_num(matrix[probes[:, None] == references], nan=-np.inf))
    every = np.r_[ranked, genuine[genuine > -np.inf], np.inf, result.eer_threshold]
    fmr, fnmr = 1 - ranked.searchsorted(every) / len(ranked), genuine.searchsorted(every)
    gaps = np.abs(fmr - fnmr / len(genuine))
    assert gaps[-1] == pytest.approx(gaps.min(), abs=1e-12)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("windows.sampling_margin", lambda counts, stride: 0 * counts),
        ("operating_points.MAX_RECORDED", 0),
    ],
)
def test_a_further_scan_mends_what_the_first_missed(monkeypatch, scans, name, value):
    monkeypatch.setattr("dperf.measure.operating_points.MAX_ERRORS_BY_PAIR", 100)
    scores = dperf.from_matrix(*experiment(3, "plain"))
    expected = dperf.verification(scores, fmr=TARGETS)
    assert len(scans) == 1
    monkeypatch.setattr(f"dperf.measure.{name}", value)
    xr.testing.assert_identical(dperf.verification(scores, fmr=TARGETS), expected)
    assert len(scans) == 3


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("windows_miss", [False, True])
def test_thresholds_alone_are_those_of_a_verification(monkeypatch, scale, windows_miss):
    scores = dperf.from_matrix(*experiment(3, scale))
    expected = dperf.verification(scores, fmr=TARGETS, confidence=None).threshold
    if windows_miss:
        monkeypatch.setattr("dperf.measure.windows.sampling_margin", lambda counts, _: 0 * counts)
    np.testing.assert_array_equal(target_thresholds(comparisons(scores), TARGETS), expected)


def test_a_few_impostors_among_many_failures_are_found():
    matrix = np.where(np.eye(300), 2.0, np.nan)
    with pytest.raises(dperf.DperfError, match="no scores of non-mated pairs"):
        dperf.verification(dperf.from_matrix(matrix))
    matrix[7, 9], matrix[200, 3] = 1, 3
    result = dperf.verification(dperf.from_matrix(matrix, polarity="similarity"), fmr=0.5)
    assert (result.impostor_pairs, result.threshold) == (2, np.nextafter(1, 2))


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["cosine", "euclidean"]))
def test_float32_products_change_no_count(seed, one_set, metric):
    rng = np.random.default_rng(seed)
    people = rng.integers(100, size=300)
    # Near copies, so that many impostors are within float32's rounding of a genuine score.
    vectors = rng.normal(size=(40, 16))[rng.integers(40, size=300)] + rng.normal(size=(100, 16))[
        people
    ] * rng.choice([1e-8, 1e-6, 1])
    vectors[rng.integers(300)] = 0
    sides = (vectors, None, people) if one_set else (vectors[:90], vectors, people[:90], people)
    scores = dperf.from_embeddings(*sides, metric=metric, same_samples=one_set)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dperf.scan.embeddings.products.MIN_ROUGH", 0)
        patch.setattr("dperf.scores.chunks.BLOCK_SCORES", 1500)
        found = dperf.verification(scores, fmr=TARGETS, thresholds=[1.0])
    expected = dperf.verification(scores.compute(), fmr=TARGETS, thresholds=[1.0])
    xr.testing.assert_identical(found.drop_vars("d_prime"), expected.drop_vars("d_prime"))
    assert float(found.d_prime) == pytest.approx(float(expected.d_prime), abs=1e-6)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_float32_products_change_no_search(seed):
    rng = np.random.default_rng(seed)
    references = rng.normal(size=(400, 16))
    references[300:340] = references[:40] + rng.choice([0, 1e-7]) * rng.normal(size=(40, 16))
    references[rng.integers(400)] = np.nan
    probes = references[:90] + 0.7 * rng.normal(size=(90, 16))
    scores = dperf.from_embeddings(probes, references, np.r_[:80, 900:910], np.arange(400))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dperf.scan.embeddings.products.MIN_ROUGH", 0)
        patch.setattr("dperf.scores.chunks.BLOCK_SCORES", 600)
        found = dperf.evaluate(scores, decision="margin")["identification"]
    expected = dperf.evaluate(scores.compute(), decision="margin")["identification"]
    xr.testing.assert_identical(found, expected)


@pytest.mark.parametrize("polarity", ["similarity", "distance"])
def test_a_tie_of_nearly_all_impostors_is_not_recorded_one_by_one(monkeypatch, scans, polarity):
    monkeypatch.setattr("dperf.measure.operating_points.MAX_RECORDED", 20_000)
    monkeypatch.setattr("dperf.measure.operating_points.MAX_ERRORS_BY_PAIR", 5000)
    monkeypatch.setattr("dperf.scan.verification.second_pass._MAX_UNSORTED", 0)
    above = (np.random.default_rng(0).normal(size=(400, 400)) + 5 * np.eye(400) - 3).clip(min=0)
    matrix, floor = (above, 0) if polarity == "similarity" else (1 - above, 1)
    plan = comparisons(dperf.from_matrix(matrix, polarity=polarity))
    points = operating_points(plan, [0.01], [floor], intervals=True)
    assert len(scans[0].all_records(2).scores) <= 20_000
    assert points.person_errors[1].errors_by_pair.sum() == np.count_nonzero(
        above[~np.eye(400, dtype=bool)]
    )


@pytest.mark.parametrize("genuine", [0.3, 0.9])
def test_scores_without_spread_have_no_d_prime(genuine):
    matrix = np.where(np.eye(333), genuine, 0.3)
    scores = dperf.from_matrix(matrix, same_samples=False)
    assert np.isnan(dperf.verification(scores).d_prime)


@pytest.mark.filterwarnings("error")
def test_impostors_at_the_largest_float():
    matrix = np.random.default_rng(0).random((50, 50), "f4") + np.eye(50, dtype="f4")
    matrix[0, 1] = np.finfo("f4").max
    result = dperf.verification(dperf.from_matrix(matrix, failed_value=np.nan), fmr=1e-4)
    assert (result.threshold, result.fmr, result.fnmr) == (np.inf, 0, 1)


def test_crowded_cosines_keep_the_digits_of_d_prime(monkeypatch):
    monkeypatch.setattr("dperf.scan.embeddings.products.MIN_ROUGH", 0)
    references, noise = np.random.default_rng(0).normal(size=(2, 200, 64))
    scores = dperf.from_embeddings(300 + references + noise, 300 + references, same_samples=False)
    xr.testing.assert_identical(dperf.verification(scores), dperf.verification(scores.compute()))


@pytest.mark.parametrize("column", [0, 1])
def test_an_infinite_score_made_after_loading_is_refused(column):
    scores = dperf.from_matrix(np.random.default_rng(0).random((50, 50)) + np.eye(50))
    scores["score"][0, column] = np.inf
    with pytest.raises(dperf.DperfError, match="A score is infinite"):
        dperf.verification(scores)
