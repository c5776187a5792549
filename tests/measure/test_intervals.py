"""The bounds against their definitions, and how often they hold the truth."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dperf
from benchmarks import interval_coverage as benchmark
from dperf.measure.assumptions import FMR_ASSUMPTIONS
from dperf.measure.bounds import fmr_bounds, rate_bounds
from dperf.measure.intervals import rate_interval

SEEDS = st.integers(0, 10**6)
LEVELS = st.sampled_from([0.6, 0.8, 0.975, 0.995])


def everyone_against_everyone(people):
    return np.nonzero(~np.eye(people, dtype=bool))


def flawless_bound(people, confidence, **options):
    probe, reference = everyone_against_everyone(people)
    once = np.ones(len(probe))
    bounds = fmr_bounds(probe, reference, 0 * once, once, confidence=confidence, sides=1, **options)
    return bounds.high


@pytest.mark.parametrize("errors", [0, 5, 174])
def test_one_attempt_each_gives_clopper_and_pearsons_interval(errors):
    expected = stats.binomtest(errors, 174).proportion_ci(0.8)
    found = rate_bounds(np.arange(174) < errors, np.ones(174), confidence=0.8)
    assert found == pytest.approx(tuple(expected))


@pytest.mark.parametrize("confidence", [0.8, 0.975])
def test_the_upper_bound_is_a_quantile_of_the_randomly_weighted_rate(confidence):
    rng = np.random.default_rng(0)
    attempts = rng.integers(1, 12, 30)
    errors = rng.binomial(attempts, rng.beta(0.3, 3, 30))
    cluster = (attempts**2).sum() / attempts.sum()
    weights = rng.exponential(size=(100_000, 31))
    rates = weights @ np.append(errors, cluster) / (weights @ np.append(attempts, cluster))
    found = rate_bounds(errors, attempts, confidence=confidence, sides=1)
    assert found.high == pytest.approx(np.quantile(rates, confidence), rel=0.01)


@given(SEEDS, LEVELS)
def test_one_more_error_never_lowers_the_bound_on_a_rate(seed, confidence):
    rng = np.random.default_rng(seed)
    attempts = rng.integers(2, 30, rng.choice([2, 5, 100]))
    errors = rng.binomial(attempts - 1, rng.beta(0.2, 1, len(attempts)))
    before = rate_bounds(errors, attempts, confidence=confidence, sides=1)
    errors[errors.argmin()] += 1
    assert rate_bounds(errors, attempts, confidence=confidence, sides=1).high >= before.high


@given(SEEDS, LEVELS, st.sampled_from(FMR_ASSUMPTIONS))
def test_one_more_error_never_lowers_the_bound_on_fmr(seed, confidence, assumption):
    rng = np.random.default_rng(seed)
    probe, reference = everyone_against_everyone(rng.choice([3, 10, 30, 90]))
    attempts = np.full(len(probe), rng.choice([1, 5]))
    errors = rng.binomial(attempts, (probe == 0) * rng.random())
    bounds = partial(fmr_bounds, confidence=confidence, sides=1, assumption=assumption)
    before = bounds(probe, reference, errors, attempts)
    errors[-1] += 1
    assert bounds(probe, reference, errors, attempts).high >= before.high


def test_a_flawless_crew_of_245_shows_an_fmr_under_one_in_ten_thousand():
    assert 5e-5 < flawless_bound(245, 0.8) < 1e-4
    assert flawless_bound(245, 0.8, assumption="uneven") > 1e-4
    disjoint_pairs = 245 / 2
    expected = 1 - 0.2 ** (1 / disjoint_pairs)
    assert flawless_bound(245, 0.8, assumption="none") == pytest.approx(expected)


@pytest.mark.parametrize(("confidence", "needed"), [(0.8, 81), (0.975, 185)])
def test_no_fmr_bound_is_low_before_a_rare_group_would_have_appeared(confidence, needed):
    assert flawless_bound(needed - 1, confidence) > benchmark.wolves_fmr()
    assert flawless_bound(needed, confidence) < benchmark.wolves_fmr() / 5


def test_many_references_do_not_make_up_for_few_probes():
    scores = dperf.from_matrix(np.eye(50, 2000), same_samples=False)
    result = dperf.verification(scores, thresholds=0.5)
    assert result.given_fmr_high.item() > benchmark.wolves_fmr()
    assert any("a test of 50 can miss" in note for note in result.attrs["notes"])


def test_no_attempts_say_nothing():
    assert rate_bounds([], [], confidence=0.8) == (0, 1)
    assert fmr_bounds([0], [1], [0], [0], confidence=0.8) == (0, 1)


@pytest.mark.parametrize("chances", [[[0.05]], [[1.0]] * 3 + [[0.02]] * 97])
def test_bounds_on_fnmr_hold_the_truth_without_being_wide(chances):
    row = benchmark.fnmr_coverage(np.random.default_rng(0), np.array(chances), 200, runs=200)
    assert 0.78 <= row["upper 0.8"] <= 0.97
    assert row["upper 0.975"] >= 0.96
    assert row["width"] < 1.8


def test_bounds_on_fmr_hold_the_truth_where_a_few_people_match_many():
    rng = np.random.default_rng(0)
    row = benchmark.fmr_coverage(rng, benchmark.wolves, benchmark.wolves_fmr(), 100, runs=150)
    assert row["upper 0.8"] >= 0.78
    assert row["upper 0.975"] >= 0.96


@pytest.mark.parametrize("correlation", [0.001, 0.1, 0.5])
def test_rank_intervals_hold_the_truth_without_being_wide(correlation):
    rng = np.random.default_rng(0)
    weight = (1 - correlation) / correlation
    person = np.repeat(np.arange(200), 10)
    chances = rng.beta(0.05 * weight, 0.95 * weight, (400, 200))
    misses = rng.random((400, len(person))) < chances[:, person]
    low, high = np.transpose([rate_interval(missed, person, 0.95) for missed in misses])
    assert 0.92 <= np.mean((low <= 0.05) & (high >= 0.05)) <= 0.99


@pytest.mark.parametrize("assumption", FMR_ASSUMPTIONS)
def test_verification_gives_the_bounds_on_fmr_that_are_simulated(assumption):
    rng = np.random.default_rng(0)
    matches = (rng.random((90, 90)) < rng.beta(0.5, 10, (90, 1))) | np.eye(90, dtype=bool)
    options = {"confidence": 0.8, "sides": 1, "assumption": assumption}
    result = dperf.verification(dperf.from_matrix(matches), thresholds=[0.5], **options)
    expected = pytest.approx(benchmark.crossed_counts(matches).bounds(0.2, assumption))
    assert (result.given_fmr_low.item(), result.given_fmr_high.item()) == expected
    assert {name: result.attrs[name] for name in options} == options

    pairs = everyone_against_everyone(90)
    assert fmr_bounds(*pairs, matches[pairs], np.ones(90 * 89), **options) == expected


def test_the_public_functions_give_the_bounds_on_misses_that_are_simulated():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 5)
    errors = rng.random(300) < rng.beta(0.5, 5, 60)[person]
    scores = dperf.from_trials(np.where(errors, -1, 1), np.zeros((300, 1)), probe_subjects=person)
    result = dperf.verification(scores, thresholds=[0.5])
    expected = rate_bounds(np.bincount(person, errors), np.full(60, 5), confidence=0.95)
    assert (result.given_fnmr_low.item(), result.given_fnmr_high.item()) == pytest.approx(expected)

    ranked = dperf.identification(scores)
    expected = rate_interval(errors, person, 0.95)
    assert (1 - ranked.high.item(), 1 - ranked.low.item()) == pytest.approx(expected)


def test_one_sided_bounds_are_the_ends_of_an_interval_with_twice_the_risk():
    scores = dperf.synthetic(120)
    one_sided = dperf.evaluate(scores, confidence=0.8, sides=1)
    two_sided = dperf.evaluate(scores, confidence=0.6)
    for name, node in one_sided.children.items():
        for field, values in node.data_vars.items():
            np.testing.assert_allclose(values, two_sided[name][field])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"sides": 3}, "sides"),
        ({"sides": 1, "confidence": 0.4}, "above 0.5"),
        ({"assumption": "usual"}, "typical, uneven, none"),
        ({"prior": 1}, "prior"),
        ({"prior": 0.1, "miss_cost": 0}, "miss_cost"),
        ({"false_match_cost": 10}, "prior=0.01"),
        ({"ranks": 0}, "ranks"),
        ({"gallery_sizes": 1}, "gallery_sizes"),
    ],
)
def test_a_bad_option_is_named(options, named):
    with pytest.raises(dperf.DperfError, match=named):
        dperf.evaluate(dperf.synthetic(10), **options)
