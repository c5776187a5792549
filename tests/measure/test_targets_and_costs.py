"""The doubt about a threshold that was set for a target, and minDCF, against full sorts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dperf
from dperf.measure.assumptions import assumed_heterogeneity
from dperf.messages import measure as messages
from dperf.results import notes_of

PEOPLE = 300
IS_IMPOSTOR = ~np.eye(PEOPLE, dtype=bool)
IN_GROUP = np.arange(PEOPLE) % 3 == 0
MATRIX = np.random.default_rng(0).normal(size=(PEOPLE, PEOPLE)) + 3.5 * ~IS_IMPOSTOR


def with_sites(matrix, **options):
    scores = dperf.from_matrix(matrix, same_samples=False, **options)
    return scores.assign_coords(site=("probe", np.where(IN_GROUP, "a", "b")))


def plausible_scores(impostors, target, design_effect):
    """The impostor scores just under the most lenient and the strictest plausible threshold."""
    mean = target * len(impostors)
    count = stats.poisson(mean)
    if design_effect > 1:
        count = stats.nbinom(mean / (design_effect - 1), 1 / design_effect)
    fewest, most = count.ppf([0.025, 0.975]).astype(int)
    return np.sort(impostors)[::-1][[most, fewest - 1]]


def assert_widened(at_target, at_fixed_threshold, name, rates_at_ends):
    rate = at_target[name].item()
    below = np.hypot(rate - at_fixed_threshold[f"given_{name}_low"], rate - min(rates_at_ends))
    above = np.hypot(at_fixed_threshold[f"given_{name}_high"] - rate, max(rates_at_ends) - rate)
    assert at_target[f"{name}_low"].item() == pytest.approx(max(0, rate - below.item()))
    assert at_target[f"{name}_high"].item() == pytest.approx(rate + above.item())


@pytest.mark.parametrize(("sign", "polarity"), [(1, "similarity"), (-1, "distance")])
def test_rates_at_a_target_fmr_cover_the_doubt_about_the_threshold(sign, polarity):
    scores = with_sites(sign * MATRIX, polarity=polarity)
    threshold = dperf.verification(scores, fmr=1e-3).threshold.item()
    result = dperf.evaluate(scores, fmr=1e-3, thresholds=threshold, by="site")
    overall = result["verification"]
    ends = plausible_scores(MATRIX[IS_IMPOSTOR], 1e-3, overall["design_effect"].item())
    missed = MATRIX.diagonal()[:, None] <= ends
    assert_widened(overall, overall, "fnmr", missed.mean(axis=0))

    group = result["verification_by_group"].sel(group="a")
    matched = MATRIX[IS_IMPOSTOR & IN_GROUP[:, None]][:, None] > ends
    assert_widened(group, group, "fnmr", missed[IN_GROUP].mean(axis=0))
    assert_widened(group, group, "fmr", matched.mean(axis=0))


def test_fnir_at_a_target_fpir_covers_the_doubt_about_the_threshold():
    scores = with_sites(MATRIX)
    result = dperf.evaluate(scores, fpir=0.05, by="site")
    overall = result["identification"]
    fixed = dperf.identification(scores, thresholds=overall["threshold"].item())
    best_rival = np.where(IS_IMPOSTOR, MATRIX, -np.inf).max(axis=1)
    hazard = -np.log(0.95)
    relative_variance = 3 * assumed_heterogeneity("typical", hazard / 299) / 299
    from_gallery = PEOPLE * (0.95 * hazard) ** 2 * relative_variance / 0.05
    ends = plausible_scores(best_rival, 0.05, design_effect=1 + from_gallery)
    missed = MATRIX.diagonal()[:, None] <= np.maximum(ends, best_rival[:, None])
    assert_widened(overall, fixed, "fnir", missed.mean(axis=0))

    group = result["identification_by_group"].sel(group="a")
    fixed = dperf.identification(scores.isel(probe=IN_GROUP), thresholds=overall["threshold"])
    assert_widened(group, fixed, "fnir", missed[IN_GROUP].mean(axis=0))
    assert_widened(group, fixed, "fpir", (best_rival[IN_GROUP, None] > ends).mean(axis=0))


def test_a_prediction_at_the_tested_size_has_the_same_doubt():
    scores = with_sites(MATRIX)
    measured = dperf.identification(scores, fpir=0.05)
    predicted = dperf.predict(scores, gallery_sizes=PEOPLE, fpir=0.05)
    for bound in ("fnir_low", "fnir_high"):
        assert predicted[bound].item() == pytest.approx(measured[bound].item(), abs=0.005)


def test_a_threshold_that_may_lie_past_every_impostor_leaves_the_miss_rate_unbounded():
    result = dperf.identification(with_sites(MATRIX), fpir=[0.05, 0.005])
    assert (result.fnir_high == 1).values.tolist() == [False, True]
    assert any(map(messages.THRESHOLD_UNBOUNDED.matches, notes_of(result.attrs)))


def test_groups_are_measured_at_an_infinite_threshold():
    matrix = MATRIX.astype("f4")
    matrix[0, 1] = np.finfo("f4").max
    result = dperf.evaluate(with_sites(matrix, failed_value=np.nan), fmr=1e-6, by="site")
    assert result["verification"]["threshold"].item() == np.inf
    assert result["verification_by_group"]["fnmr"].values.tolist() == [[1], [1]]


@given(st.integers(0, 10**6), st.sampled_from(["matrix", "pairs distance"]))
def test_min_dcf_is_the_least_cost_at_any_threshold(experiment, seed, form):
    case = experiment(seed)
    genuine, impostors = case.genuine_and_impostors()
    priors = [0.001, 0.3]
    result = dperf.verification(case.scores(form), prior=priors, miss_cost=10, confidence=None)

    def cost(prior, threshold):
        weights = np.array([10 * prior, 1 - prior])
        rates = [np.mean(genuine < threshold), np.mean(impostors >= threshold)]
        return weights @ rates / weights.min()

    every_threshold = np.r_[genuine[genuine > -np.inf], impostors, np.inf]
    sign = -1 if "distance" in form else 1
    for prior in priors:
        found = result.sel(prior=prior)
        least = pytest.approx(min(cost(prior, threshold) for threshold in every_threshold))
        assert found.min_dcf.item() == least
        assert cost(prior, sign * found.min_dcf_threshold.item()) == least
