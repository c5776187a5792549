"""The guard against rare groups, the mixture that passes sooner, and each test's own bound."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dperf import DperfError
from dperf.messages import sequential as messages
from dperf.sequential import BetaBinomial, decide, plan, runs, simulate
from dperf.sequential.crews import simulate_crews
from dperf.sequential.methods import likelihood_ratio, rare_groups
from dperf.sequential.options import checked_design
from dperf.sequential.stopping import FAIL, PASS
from dperf.sequential.units import Pairs

LENIENT = {"limit": 0.01, "acceptable": 0.005}
STRICT = {"limit": 1e-4, "acceptable": 5e-5, "alpha": 0.2}


def flawless(people):
    return np.zeros((people, people), int)


def has(notes, message):
    return any(message.matches(note) for note in notes)


@pytest.mark.parametrize(
    ("options", "people"), [({}, 150), ({"alpha": 0.2}, 81), ({"guard": 0.025}, 120)]
)
def test_no_pass_before_a_rare_group_would_have_appeared(crossed, options, people):
    result = decide(crossed(flawless(160)), **LENIENT, **options)
    assert (result.verdict, result.subjects) == ("pass", people)
    assert result.guarded_share == pytest.approx(options.get("guard", 0.02), rel=0.01)
    assert "would have appeared" in str(result)


def test_a_device_that_only_waits_for_the_guard_is_told_so(crossed):
    log = crossed(flawless(100))
    result = decide(log, **LENIENT)
    assert (result.verdict, result.more_subjects, result.bound) == ("continue", 50, 1)
    assert has(result.notes, messages.WAITS_FOR_GUARD)
    assert np.isinf(result.trace.pass_boundary).all()
    assert decide(log, **LENIENT, guard=0).verdict == "pass"


def test_a_few_impostors_against_many_references_do_not_meet_the_guard():
    probe, reference = np.arange(20).repeat(1000), np.tile(np.arange(20, 1020), 20)
    log = pd.DataFrame({"probe_subject": probe, "reference_subject": reference, "error": 0})
    assert decide(log, limit=0.1, acceptable=0.05, guard=0).verdict == "pass"
    result = decide(log, limit=0.1, acceptable=0.05)
    assert result.verdict == "continue"
    assert result.guarded_share == pytest.approx(math.log(20) / 20)


def test_people_examined_follows_its_formula():
    rng = np.random.default_rng(0)
    pairs = Pairs(rng.integers(30, size=90), rng.integers(10, 45, size=90))
    expected = [
        min((1 - 0.75 ** np.bincount(side[:count])).sum() for side in pairs)
        for count in range(1, 91)
    ]
    assert rare_groups.people_examined(pairs) == pytest.approx(expected)


def test_a_rare_group_no_longer_lets_a_device_at_the_limit_pass(crossed):
    rng = np.random.default_rng(0)
    matches = (np.arange(500)[:, None] < 10) & (rng.random((500, 500)) < 0.25)
    log = crossed(matches | matches.T)
    rate = log.errors.mean()
    options = {"limit": rate, "acceptable": rate / 2, "runs": 300, "max_subjects": 200}
    assert simulate(log, **options, guard=0).pass_rate > 0.15
    assert simulate(log, **options).pass_rate < 0.08


@pytest.mark.parametrize("maximum", [1, 60])
def test_a_maximum_below_the_guard_is_explained(crossed, maximum):
    result = decide(crossed(flawless(70)), **LENIENT, max_subjects=maximum)
    assert (result.verdict, result.truncated) == ("fail", True)
    assert [note.code for note in result.notes] == ["failed-at-maximum", "maximum-below-guard"]


def test_a_flawless_device_passes_a_strict_limit_with_fewer_than_245(crossed):
    result = decide(crossed(flawless(244)), **STRICT)
    assert result.verdict == "pass"
    planned = plan(**STRICT, error="fmr", runs=1).subjects_50.sel(test="robust", true_rate=0)
    assert result.subjects == planned < 245
    halfway = decide(crossed(flawless(120)), **STRICT)
    assert 120 + halfway.more_subjects == pytest.approx(result.subjects, rel=0.03)


@pytest.mark.parametrize("weight", [0, 0.3, 0.9])
def test_the_mixture_has_a_mean_of_one_at_the_limit(weight):
    design = checked_design(limit=0.1, acceptable=0.05, alpha=0.05, beta=0.1)
    errors = np.arange(41)
    evidence = likelihood_ratio.for_passing(np.array(40.0), errors / 40, design, weight)
    assert stats.binom.pmf(errors, 40, 0.1) @ np.exp(evidence) == pytest.approx(1)


@pytest.mark.parametrize("limit", [1e-2, 1e-4])
def test_model_crews_keep_both_risks(limit):
    design = checked_design(limit=limit, acceptable=limit / 2, alpha=0.2, beta=0.1)
    assert 0.05 < np.mean(simulate_crews(design, limit, 2000, (0,)).verdict == PASS) < 0.2
    assert 0.02 < np.mean(simulate_crews(design, limit / 2, 2000, (0,)).verdict == FAIL) < 0.11


@pytest.mark.parametrize(
    ("test", "error", "assumption"),
    [
        *product(["robust", "beta-binomial", "lan-demets"], ["fnmr", "fmr"], ["typical"]),
        ("robust", "fmr", "none"),
    ],
)
def test_the_bound_is_within_the_limit_just_when_a_test_passes(
    counts, crossed, test, error, assumption
):
    rng = np.random.default_rng(0)
    verdicts = set()
    for rate, people in product([0, 0.04, 0.08, 0.25], [4, 30, 90, 140]):
        if error == "fnmr":
            log = counts(rng.binomial(3, rate, people), 3)
        else:
            log = crossed(rng.random((people, people)) < rate)
        result = decide(
            log, limit=0.1, acceptable=0.05, alpha=0.2, test=test, assumption=assumption
        )
        verdicts.add(result.verdict)
        assert (result.bound <= 0.1) == (result.verdict == "pass")
        assert result.high is None or (result.high <= 0.1) == (result.verdict == "pass")
    assert verdicts == {"pass", "fail", "continue"}


def test_the_bound_of_single_attempts_is_where_walds_wealth_meets_its_goal(counts):
    # Without an error, n bets at a stake of one half give (1 + p / (2 (1 - p)))^n.
    odds = 2 * (20 ** (1 / 50) - 1)
    result = decide(counts([0] * 50, 1), limit=0.01, acceptable=0.005)
    assert result.bound == pytest.approx(odds / (1 + odds), rel=1e-5)


def test_the_fmr_bound_is_the_lowest_limit_that_passes(crossed):
    log = crossed(np.random.default_rng(0).random((170, 170)) < 0.006)
    undecided = decide(log, limit=0.008, acceptable=0.004, beta=1e-6)
    assert undecided.verdict == "continue"
    for factor, verdict in ((0.9, "continue"), (1.01, "pass")):
        limit = factor * undecided.bound
        assert decide(log, limit=limit, acceptable=limit / 2, beta=1e-6).verdict == verdict


def test_a_plan_whose_runs_are_cut_off_has_missing_sizes(monkeypatch):
    monkeypatch.setattr(runs, "MAX_UNITS", 40)
    for error in ("fnmr", "fmr"):
        result = plan(limit=0.1, acceptable=0.05, error=error, runs=20)
        assert result.subjects_97_5.sel(test="beta-binomial", true_rate=0.075).isnull()
        assert "planned-runs-cut-off" in str(result.attrs)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plan(**LENIENT, guard=2), messages.BAD_GUARD),
        (lambda: plan(limit=0.5, acceptable=0.49, runs=10**5), messages.TOO_MUCH_TO_SIMULATE),
        (lambda: simulate(BetaBinomial(0), **LENIENT, runs=10**7), messages.TOO_MUCH_TO_SIMULATE),
        (
            lambda: simulate(BetaBinomial(0), limit=1e-8, acceptable=5e-9, max_subjects=10**9),
            messages.RUNS_TOO_LONG,
        ),
    ],
)
def test_work_past_the_limits_is_refused(call, message):
    with pytest.raises(DperfError) as caught:
        call()
    assert caught.value.code == message.code
