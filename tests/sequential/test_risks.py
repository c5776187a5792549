"""The proved guarantees by enumeration, and the simulated ones in brief."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from dperf.measure.assumptions import assumed_heterogeneity
from dperf.sequential import decide, simulate
from dperf.sequential.methods.effective_size import (
    effective_trials,
    pair_moments,
    people_for_trials,
    trials_for_passing,
)
from dperf.sequential.options import checked_design
from dperf.sequential.stopping import FAIL, PASS, run_test
from dperf.sequential.units import ORDER_UNKNOWN, Outcomes, Pairs, Units


def design(limit, acceptable, **options):
    return checked_design(
        limit=limit, acceptable=acceptable, **{"alpha": 0.05, "beta": 0.1} | options
    )


@pytest.mark.parametrize("chances", [[0.6, 0, 0.4], [0.25, 0.7, 0.05], [0.4, 0.4, 0.2]])
def test_bets_keep_both_risks_exactly(chances):
    """Every log of 11 people with two attempts each, at a rate of 0.4."""
    index = np.array(list(product(range(3), repeat=11)))
    units = Units(
        Outcomes(np.arange(3), np.full(3, 2), np.full(3, ORDER_UNKNOWN)), index, np.arange(1, 12)
    )
    chance = np.take(chances, index).prod(axis=1)
    for tested, wrong, risk in ((design(0.4, 0.1), PASS, 0.05), (design(0.7, 0.4), FAIL, 0.1)):
        assert 0 < chance[run_test(units, tested)[0].verdict == wrong].sum() <= risk


RULES = {
    "fixed": lambda errors, made, rate: made < 6,
    "retry until success": lambda errors, made, rate: (errors == made) & (made < 3),
    "until three successes": lambda errors, made, rate: made - errors < 3,
    "stop at an error": lambda errors, made, rate: (errors == 0) & (made < 6),
    "many more after an error": lambda errors, made, rate: (errors > 0) | (made < 2),
    "worse people make fewer": lambda errors, made, rate: made < np.where(rate > 0.1, 2, 9),
}


@pytest.mark.parametrize("test", ["robust", "lan-demets"])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_risks_hold_however_the_attempts_were_chosen(rule, ordered, test):
    rng = np.random.default_rng(0)
    rate = rng.choice([0.04, 0.04, 0.04, 0.12, 0.26], (800, 400, 1))  # the mean is 0.1
    erred = rng.random((800, 400, 15), np.float32) < rate
    errors = erred.cumsum(axis=2, dtype=np.int8)
    going = np.broadcast_to(RULES[rule](errors, np.arange(1, 16), rate), erred.shape)
    last = np.where(going.all(axis=2), 14, going.argmin(axis=2))
    counts = np.take_along_axis(errors, last[..., None], 2)[..., 0], last + 1
    first = erred[..., 0] if ordered else np.where(last == 0, erred[..., 0], ORDER_UNKNOWN)
    outcomes = Outcomes(*(column.ravel().astype(np.int64) for column in (*counts, first)))
    units = Units(outcomes, np.arange(last.size).reshape(last.shape), np.arange(1, 401))
    assert np.mean(run_test(units, design(0.1, 0.05, test=test))[0].verdict == PASS) < 0.065
    good = run_test(units, design(0.2, 0.1, test=test))[0].verdict
    assert np.mean(good == FAIL) < 0.12
    if rule in ("fixed", "retry until success"):
        assert np.mean(good == PASS) > 0.85
    elif ordered:  # these need the lab to ask for first attempts
        asked = design(0.2, 0.1, test=test, protocol="first-attempts")
        one_each = Outcomes(np.arange(2), np.ones(2, np.int64), np.arange(2))
        firsts = Units(one_each, erred[..., 0].astype(np.int64), np.arange(1, 401))
        assert np.mean(run_test(firsts, asked)[0].verdict == PASS) > 0.85


def test_the_interval_covers_after_stopping(counts):
    rng, held, widths = np.random.default_rng(0), [], []
    for _ in range(300):
        errors = rng.binomial(10, rng.choice([1] * 3 + [0.02] * 97, 600))
        result = decide(counts(errors, 10), limit=0.08, acceptable=0.04, confidence=0.8)
        held.append(result.low <= 0.0494 <= result.high)
        widths.append(result.high - result.low)
    assert np.mean(held) >= 0.8
    assert np.median(widths) < 0.12
    spotless = decide(counts([0] * 50, 10), limit=0.01, acceptable=0.005)
    assert spotless.low == 0
    assert 1 - 0.05 ** (1 / 50) < spotless.high < 0.12


@pytest.mark.parametrize("rate", [0.03, 0.075, 0.1, 0.105, 0.4])
def test_the_interval_agrees_with_the_verdict_and_keeps_its_level(counts, rate):
    """People who always or never fail are the worst case of the bets."""
    rng = np.random.default_rng(0)
    logs = (counts(3 * (rng.random(rng.integers(5, 600)) < rate), 3) for _ in range(150))
    results = [decide(log, limit=0.1, acceptable=0.05, alpha=0.2, confidence=0.8) for log in logs]
    assert all((each.high <= 0.1) == (each.verdict == "pass") for each in results)
    assert np.mean([each.low <= rate < each.high for each in results]) >= 0.75


def test_effective_trials_follow_the_variance_formula():
    rng, tested = np.random.default_rng(0), design(0.01, 0.009999)
    keys = rng.permutation(30 * 30)[:400]
    probe, reference = (side[keys // 30 != keys % 30] for side in (keys // 30, keys % 30))
    people = np.eye(30)[probe] + np.eye(30)[reference]
    common = people @ people.T
    variance = (common == 2).sum() + (common == 1).sum() * assumed_heterogeneity(
        "typical", 0.01
    ) / 99
    trials = effective_trials(Pairs(probe, reference), np.zeros(len(probe)), tested)
    assert trials.for_passing[-1] == pytest.approx(len(probe) ** 2 / variance)


def test_a_lucky_log_does_not_lower_the_heterogeneity_that_it_shows():
    probe, reference = np.tril_indices(200, -1)
    errors = ((probe == 150) & (reference < 6)).astype(float)
    tested = design(1e-3, 5e-4)
    moments = pair_moments(Pairs(probe, reference), errors, tested)
    assert moments.rate < tested.limit
    at_limit = moments._replace(rate=tested.limit)
    assert trials_for_passing(moments, tested) < 1.3 * trials_for_passing(at_limit, tested)


def test_a_pass_never_rests_on_less_heterogeneity_than_is_assumed():
    pairs = Pairs(*np.tril_indices(300, -1))
    evenly_spread = (pairs.probe == pairs.reference + 1).astype(float)
    tested = design(0.01, 0.005)
    even = effective_trials(pairs, evenly_spread, tested)
    as_assumed = effective_trials(pairs, 0 * evenly_spread, tested)
    assert even.for_passing[-1] == pytest.approx(as_assumed.for_passing[-1])
    assert even.for_failing[-1] > as_assumed.for_failing[-1]


def test_clustered_errors_leave_an_undecided_test_a_usable_bound(crossed):
    matches = np.zeros((300, 300), int)
    matches[::10, 5] = matches[7, ::12] = 1
    result = decide(crossed(matches), limit=1e-3, acceptable=5e-4, alpha=0.2, beta=1e-6)
    assert result.verdict == "continue"
    assert 1e-3 < result.bound < 0.05


def test_planned_people_are_worth_the_planned_trials(crossed):
    log, tested = crossed(np.zeros((80, 80), int)), design(0.01, 0.005)
    pairs = Pairs(log.probe_subject.to_numpy(copy=True), log.reference_subject.to_numpy(copy=True))
    worth = effective_trials(pairs, np.zeros(len(log)), tested).for_passing[-1]
    assert people_for_trials(worth * np.array([0.999, 1.001]), tested).tolist() == [80, 81]


def test_uneven_errors_lower_the_worth_of_a_log(crossed):
    spread, one_person = np.eye(100, k=1, dtype=int), np.zeros((100, 100), int)
    one_person[0] = 1
    options = {"limit": 0.03, "acceptable": 0.015, "alpha": 1e-9, "beta": 1e-9}
    even, uneven = (
        decide(crossed(m), **options).trace.evidence.iloc[-1] for m in (spread, one_person)
    )
    assert even > 3 * uneven > 0


def test_real_false_matches_break_the_published_test_and_not_the_default(data, crossed):
    scores = pd.read_csv(data / "bssr1-set1/face-C.csv", index_col=0).to_numpy()
    log = crossed(scores >= np.quantile(scores[~np.eye(517, dtype=bool)], 0.98))
    rate = log.errors.mean()
    options = {"limit": rate, "acceptable": rate / 2, "runs": 400}
    assert simulate(log, **options, test="beta-binomial").pass_rate > 0.15
    assert simulate(log, **options).pass_rate < 0.065
    assert simulate(log, limit=2 * rate, acceptable=rate, runs=400).pass_rate > 0.88


@pytest.mark.parametrize("leave", ["at random", "before an error"])
def test_a_few_who_leave_early_neither_stall_the_test_nor_sway_it(leave):
    rng = np.random.default_rng(0)
    erred = rng.random((600, 1000, 2)) < 0.05
    left = rng.random((600, 1000)) < 0.03 if leave == "at random" else erred[..., 1]
    errors, attempts = (erred[..., 0] * 1 + (erred[..., 1] & ~left)).ravel(), 2 - left.ravel()
    outcomes = Outcomes(errors, attempts, np.where(attempts == 1, errors, ORDER_UNKNOWN))
    units = Units(outcomes, np.arange(left.size).reshape(left.shape), np.arange(1, 1001))
    if leave == "at random":
        assert np.mean(run_test(units, design(0.1, 0.05))[0].verdict == PASS) > 0.88
    assert np.mean(run_test(units, design(0.05, 0.025))[0].verdict == PASS) < 0.065
