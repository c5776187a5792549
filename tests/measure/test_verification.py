import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import dperf

SEEDS = st.integers(0, 10**6)
TARGETS = [0.29, 0.1, 0.001]


@settings(max_examples=150)
@given(SEEDS)
def test_every_figure_is_that_of_a_full_sort(experiment, seed):
    case = experiment(seed)
    genuine, impostors = case.genuine_and_impostors()
    given_threshold = float(np.median(impostors.astype(float))) + 1e-40
    result = dperf.verification(case.scores("matrix"), fmr=TARGETS, thresholds=[given_threshold])
    assert (result.genuine_pairs, result.impostor_pairs) == (len(genuine), len(impostors))

    def errors(threshold):
        threshold = np.float64(threshold)
        return (impostors >= threshold).sum(), (genuine < threshold).sum()

    def rates(threshold):
        return np.divide(errors(threshold), [len(impostors), len(genuine)])

    for target in TARGETS:
        row = result.sel(fmr_target=target)
        allowed = round(target * 1000) * len(impostors) // 1000
        past = np.sort(impostors)[::-1][allowed]
        assert row.threshold == np.nextafter(past, past.dtype.type(np.inf))
        assert (row.false_matches, row.false_non_matches) == errors(row.threshold)
        assert row.resolved == (allowed > 0)
        assert row.fnmr_low <= row.fnmr <= row.fnmr_high > 0
        assert row.fmr_low <= row.fmr <= row.fmr_high > 0
    assert (result.given_false_matches, result.given_false_non_matches) == errors(given_threshold)
    candidates = np.array([rates(t) for t in [*impostors, *genuine[genuine > -np.inf], np.inf]])
    gaps = np.abs(candidates[:, 0] - candidates[:, 1])
    assert np.isclose(candidates[np.isclose(gaps, gaps.min())].mean(axis=1), result.eer).any()
    assert rates(result.eer_threshold).mean() == pytest.approx(result.eer)
    wins = (genuine[:, None] > impostors).mean() + (genuine[:, None] == impostors).mean() / 2
    assert result.auc == pytest.approx(wins)
    scored, impostors64 = genuine[genuine > -np.inf].astype(float), impostors.astype(float)
    spread = np.sqrt((scored.var() + impostors64.var()) / 2)
    assert result.d_prime == pytest.approx((scored.mean() - impostors64.mean()) / spread)
    curve = [rates(threshold) for threshold in result.curve_threshold.values]
    np.testing.assert_allclose(np.c_[result.curve_fmr, result.curve_fnmr], curve)


@given(SEEDS, st.sampled_from(["chunked", "shuffled", "shuffled distance chunked"]))
def test_order_chunks_and_polarity_change_nothing(experiment, seed, form):
    case = experiment(seed)
    expected, found = (dperf.verification(case.scores(f), fmr=TARGETS) for f in ("matrix", form))
    for name in ("threshold", "eer_threshold", "curve_threshold") * ("distance" in form):
        found[name] = -found[name]
    xr.testing.assert_equal(found, expected)


@given(SEEDS, st.sampled_from(["pairs", "pairs chunked"]))
def test_a_pair_table_agrees_with_its_matrix(experiment, seed, form):
    case = experiment(seed)
    expected, found = (dperf.verification(case.scores(f), fmr=TARGETS) for f in ("matrix", form))
    crossed = ["fmr_low", "fmr_high", "eer_low", "eer_high", "design_effect"]
    crossed += ["fnmr_low", "fnmr_high"]  # the doubt about the threshold rests on the design effect
    xr.testing.assert_equal(found.drop_vars(crossed), expected.drop_vars(crossed))
    if case.compared.all() and not np.isnan(case.matrix).any():
        xr.testing.assert_allclose(found[crossed], expected[crossed])


def test_many_scores_in_many_blocks():
    scores = dperf.synthetic(900, gallery_size=1100).compute()
    matrix, mated = scores.score.values, np.eye(900, 1100, dtype=bool)
    impostors = np.sort(matrix[~mated])
    result = dperf.verification(scores.chunk(probe=11))
    allowed = len(impostors) // np.array([100, 1000, 10000])
    np.testing.assert_array_equal(result.threshold, np.nextafter(impostors[::-1][allowed], 99))
    wins = np.searchsorted(impostors, matrix[mated]).mean() / len(impostors)
    assert result.auc == pytest.approx(wins, abs=1e-8)
    xr.testing.assert_identical(result, dperf.verification(scores))


def test_constant_scores():
    result = dperf.verification(dperf.from_matrix(np.ones((30, 40))), fmr=[0.1])
    assert (result.eer, result.auc, result.fmr, result.fnmr) == (0.5, 0.5, 0, 1)


def test_an_asymmetric_self_comparison_does_not_depend_on_row_order():
    rng = np.random.default_rng(0)
    people, order = np.repeat(np.arange(10), 3), rng.permutation(30)
    matrix = rng.normal(size=(30, 30)) + 2 * (people[:, None] == people)
    first, second = (
        dperf.verification(dperf.from_matrix(matrix[at][:, at], people[at], same_samples=True))
        for at in (np.arange(30), order)
    )
    assert (first.genuine_pairs, first.impostor_pairs) == (30, 405)
    xr.testing.assert_identical(first, second)


def test_failures_and_gaps_are_counted():
    compared = np.array([[1, 1, 0], [1, 1, 1]], bool)
    scores = dperf.from_trials([5, -1], [[1, -1, 9], [1, 2, 3]], failed_value=-1, compared=compared)
    result = dperf.verification(scores, fmr=[0.25])
    assert (result.failed_genuine, result.failed_impostor, result.not_compared) == (1, 1, 1)
    assert (result.impostor_pairs, result.false_matches, result.fnmr) == (4, 1, 0.5)


def test_without_ids_it_says_that_independence_was_assumed():
    scores = dperf.from_pairs({"score": [3, 4, 1, 2], "mated": [1, 1, 0, 0]})
    assert "independent" in dperf.verification(scores).notes[-1]
    assert "fnmr_low" not in dperf.verification(scores, confidence=None)
