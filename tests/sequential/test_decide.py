import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dperf import DperfError
from dperf.sequential import decide, simulate

TESTS = ["robust", "beta-binomial", "lan-demets"]
DESIGN = {"limit": 0.1, "acceptable": 0.05}


def outcome(result):
    return result.verdict, result.subjects, result.comparison_pairs, result.errors


@given(
    seed=st.integers(0, 10**6),
    test=st.sampled_from(TESTS),
    fmr=st.booleans(),
    most=st.sampled_from([1, 3]),
    repeat=st.sampled_from([0, 0.05, 0.6]),
    max_subjects=st.sampled_from([None, 12]),
)
def test_a_longer_log_never_changes_a_verdict(seed, test, fmr, most, repeat, max_subjects):
    rng = np.random.default_rng(seed)
    unit = rng.integers(60 * 59 if fmr else 60, size=50)[np.cumsum(rng.random(50) >= repeat) - 1]
    ids = {"probe_subject": unit % 60, "reference_subject": (unit % 60 + 1 + unit // 60) % 60}
    attempts = rng.integers(1, most + 1, 50)
    errors = rng.binomial(attempts, rng.choice([0.03, 0.5]))
    log = pd.DataFrame(
        {**(ids if fmr else {"subject": unit}), "errors": errors, "attempts": attempts}
    )
    options = {"limit": 0.5, "acceptable": 0.04, "test": test, "max_subjects": max_subjects}
    results = [decide(log[:rows], **options, confidence=None) for rows in range(51)]
    decided = [result for result in results if result.verdict != "continue"]
    assert results[len(results) - len(decided) :] == decided[:1] * len(decided)


def test_a_look_stands_when_the_person_turns_out_to_go_on():
    log = pd.DataFrame({"subject": [1, 2, 3, 3, 3, 4], "errors": [0, 1, 1, 0, 0, 0], "attempts": 1})
    options = {"limit": 0.2, "acceptable": 0.04}
    assert decide(log[:3], **options).verdict == "fail"
    assert decide(log, **options) == decide(log[:3], **options)


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("columns", [["error"], ["errors"], ["errors", "attempts"]])
def test_rows_of_attempts_give_what_counts_give(counts, test, columns):
    erred = np.random.default_rng(1).random((400, 4)) < 0.05
    values = {"error": erred.ravel(), "errors": erred.ravel() * 1, "attempts": 1}
    rows = pd.DataFrame({"subject": np.arange(400).repeat(4), **{c: values[c] for c in columns}})
    expected = decide(counts(erred.sum(axis=1), 4), **DESIGN, test=test)
    assert expected.verdict == "pass"
    assert outcome(decide(rows, **DESIGN, test=test)) == outcome(expected)
    enough = 4 * expected.subjects
    waiting = decide(rows[:enough], **DESIGN, test=test)
    assert (waiting.verdict, waiting.subjects) == ("continue", expected.subjects - 1)
    assert "complete" in waiting.notes[-1]
    assert decide(rows[:enough], **DESIGN, test=test, complete=True).verdict == "pass"
    assert decide(rows[: enough + 1], **DESIGN, test=test).row == enough


@pytest.mark.parametrize("test", TESTS)
def test_a_verdict_far_into_a_log_is_the_first_crossing(counts, test):
    log = counts(np.random.default_rng(0).binomial(2, 2e-4, 100_000), 2)
    options = {"limit": 5e-4, "acceptable": 2.5e-4, "test": test}
    result = decide(log, **options)
    assert result.verdict == "pass"
    assert result.row > 4096
    assert decide(log[: result.row], **options) == result
    assert decide(log[: result.row - 1], **options).verdict == "continue"
    inside = result.trace.eval("fail_boundary < evidence < pass_boundary")
    assert inside.tolist() == [True] * (len(inside) - 1) + [False]


def test_the_same_few_people_cannot_pass_a_device():
    log = pd.DataFrame({"subject": np.arange(5000) % 7, "errors": 0, "attempts": 10})
    result = decide(log, **DESIGN)
    assert (result.verdict, result.subjects) == ("continue", 7)
    assert "4,993 later visits" in result.notes[0]
    assert "4,993 later visits, with 0 errors in 49,930 attempts" in result.tested


def test_repeats_of_a_pair_are_not_fresh_evidence(crossed):
    once = crossed(np.zeros((12, 12), int))
    expected = decide(once, limit=0.01, acceptable=0.005).trace.evidence
    for repeated in (
        pd.concat([once] * 50),
        once.assign(attempts=50),
        once.loc[once.index.repeat(5)],
    ):
        result = decide(repeated, limit=0.01, acceptable=0.005, complete=True)
        assert result.verdict == "continue"
        assert result.trace.evidence.tolist() == expected.tolist()


def test_one_impostor_cannot_pass_a_device():
    log = pd.DataFrame({"probe_subject": "x", "reference_subject": range(50_000), "error": 0})
    assert decide(log, limit=0.01, acceptable=0.0001).verdict == "continue"


def test_without_an_assumption_only_disjoint_pairs_count(crossed, counts):
    result = decide(crossed(np.zeros((200, 200), int)), **DESIGN, assumption="none")
    assert result.verdict == "pass"
    assert result.subjects == 2 * decide(counts([0] * 200, 1), **DESIGN).subjects
    assert result.assumption.startswith("none")


def test_retries_are_tested_on_first_attempts_or_on_transactions(counts):
    log = counts([0, 0, 0, 1] * 100, [1, 1, 1, 2] * 100)
    for protocol, expected in {
        "unknown": ("fail", "first attempts"),
        "first-attempts": ("fail", "first attempts"),
        "transactions": ("pass", "transactions"),
        "planned": ("pass", "all attempts"),
    }.items():
        result = decide(log, limit=0.22, acceptable=0.16, protocol=protocol)
        assert (result.verdict, result.tested) == expected
    with pytest.raises(DperfError, match=r"Row 2 .* went on after a success"):
        decide(counts([0, 1], [1, 5]), **DESIGN, protocol="transactions")


def test_a_device_not_passed_by_the_maximum_fails(counts, crossed):
    log = counts([0] * 100, 1)
    needed = decide(log, **DESIGN).subjects
    assert decide(log, **DESIGN, max_subjects=needed).verdict == "pass"
    result = decide(log, **DESIGN, max_subjects=needed - 1)
    assert (result.verdict, result.truncated, result.subjects) == ("fail", True, needed - 1)
    assert decide(log[:5], **DESIGN, max_subjects=9).more_subjects == 4
    pairs = crossed(np.zeros((9, 9), int))
    assert decide(pairs[:19], **DESIGN, max_subjects=5).verdict == "continue"
    assert outcome(decide(pairs[:20], **DESIGN, max_subjects=5)) == ("fail", 5, 20, 0)
    assert outcome(decide(pairs[::2], **DESIGN, max_subjects=5)) == ("fail", 5, 10, 0)


def test_the_last_look_does_not_fail_a_device_on_doubtful_counts(counts):
    log = counts([0] * 9 + [1] + [0, 0, 0, 0, 1] * 400, [10] * 9 + [2] + [10, 10, 10, 10, 2] * 400)
    result = decide(log, **DESIGN, test="lan-demets")
    assert (result.verdict, result.truncated, result.more_subjects) == ("continue", True, 0)
    assert len(result.trace) == 5


@pytest.mark.parametrize("test", ["robust", "beta-binomial"])
def test_more_subjects_is_near_what_it_then_takes(counts, crossed, test):
    people = counts([0] * 39 + [1] + ([0] * 39 + [1]) * 30, 1)
    pairs = crossed(np.arange(300 * 300).reshape(300, 300) % 211 == 0)
    for log, limit in ((people, 0.05), (pairs, 0.01)):
        options = {"limit": limit, "acceptable": limit / 2, "test": test}
        whole = decide(log, **options)
        half = decide(log[: whole.row // 2], **options)
        assert whole.more_subjects == 0
        assert 0.5 < half.more_subjects / (whole.subjects - half.subjects) < 2


@pytest.mark.parametrize("test", TESTS)
def test_an_empty_log_is_continue(counts, test):
    pairs = pd.DataFrame(columns=["probe_subject", "reference_subject", "errors", "attempts"])
    for log in (pd.DataFrame(), counts([], []), pairs, pd.DataFrame(columns=["subject", "error"])):
        result = decide(log, **DESIGN, test=test)
        assert (result.verdict, result.subjects, len(result.trace)) == ("continue", 0, 0)
        assert result.more_subjects > 10


def test_ids_may_be_of_any_type(crossed):
    log = crossed(np.random.default_rng(0).random((60, 60)) < 0.03)
    for probe, reference in ((str, int), ("category", "category"), (float, "Int64"), (object, str)):
        typed = log.astype({"probe_subject": probe, "reference_subject": reference})
        assert decide(typed.rename(columns=str.upper), **DESIGN) == decide(log, **DESIGN)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"errors": [0, 4]}, r"Row 2 .* more errors \(4\) than attempts \(3\)"),
        ({"errors": [-1, 0]}, "Row 1 .* errors is -1"),
        ({"errors": [0, 0.5]}, "errors is 0.5, but must be a whole number"),
        ({"errors": [0, None]}, "errors is missing"),
        ({"attempts": [3, 0]}, "attempts is 0"),
        ({"attempts": [3, np.inf]}, "attempts is inf"),
        ({"attempts": ["3", "x"]}, "attempts is x"),
        ({"subject": ["a", None]}, "Row 2 .* subject is missing"),
        ({"subject": None}, "no column named subject"),
        ({"attempts": None}, "no column named attempts"),
        ({"errors": None}, "no column named errors"),
        ({"probe_subject": [1, 2]}, "no column named reference_subject"),
        ({"probe_subject": [1, 2], "reference_subject": ["2", "2"]}, "Row 2 .* is mated"),
    ],
)
def test_a_bad_log_is_refused(columns, message):
    columns = {"subject": [1, 2], "errors": [0, 1], "attempts": [3, 3]} | columns
    with pytest.raises(DperfError, match=message):
        decide(pd.DataFrame({k: v for k, v in columns.items() if v}), **DESIGN)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"acceptable": 0.1}, "must be below limit"),
        ({"limit": 5}, "between 0 and 1"),
        ({"alpha": 0}, "alpha must lie"),
        ({"beta": np.nan}, "beta must lie"),
        ({"alpha": 0.95, "beta": 0.9}, r"alpha \+ beta"),
        ({"test": "sprt"}, "test must be one of"),
        ({"looks": [0.5, 0.4, 1]}, "looks must be"),
        ({"max_subjects": 0}, "at least 1"),
        ({"threshold": 0.5}, "takes no threshold"),
        ({"test": "lan-demets", "assumption": "none"}, "Only the robust test"),
    ],
)
def test_bad_options_are_refused(counts, options, message):
    with pytest.raises(DperfError, match=message):
        decide(counts([0], [1]), **DESIGN | options)


def test_a_verdict_on_unexplained_counts_states_what_it_assumes(counts):
    log = counts([0, 1, 0] * 50, [10, 10, 4] * 50)
    assert "at most one more attempt" in decide(log, **DESIGN).assumption
    assert decide(log, **DESIGN, protocol="planned").assumption.startswith("none")


def test_one_person_is_not_people(counts):
    assert "1 person; 1 error in 1 attempt," in str(decide(counts([1], [1]), **DESIGN))


@pytest.mark.parametrize("test", TESTS)
def test_adjacent_rows_of_counts_are_one_visit(counts, test):
    errors = np.random.default_rng(0).binomial(5, [0, 0.4], (300, 2))
    fingers = counts(errors.ravel(), 5).assign(subject=np.arange(600) // 2)
    found, summed = (
        decide(log, **DESIGN, test=test) for log in (fingers, counts(errors.sum(axis=1), 10))
    )
    assert found.verdict == "fail"
    assert (found.subjects, found.errors) == (summed.subjects, summed.errors)
    assert decide(fingers[: found.row], **DESIGN, test=test).verdict == "continue"
    assert decide(fingers[: found.row], **DESIGN, test=test, complete=True) == found


def test_a_retry_after_other_rows_is_not_a_failed_transaction():
    log = pd.DataFrame({"subject": [0, 1, 0, 2, 3], "error": [1, 0, 0, 0, 0]})
    for analysis in (decide, simulate):
        with pytest.raises(DperfError, match=r"Row 3 .* move it beside"):
            analysis(log, **DESIGN, protocol="transactions")
    rounds = log.assign(subject=[0, 1, 0, 1, 3])
    assert "2 later visits" in decide(rounds, **DESIGN, protocol="transactions").tested
    assert "2 later visits" in simulate(rounds, **DESIGN, runs=2).notes[-1]
