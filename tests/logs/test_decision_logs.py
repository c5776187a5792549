"""Logs as labs keep them, each against its answer in plain NumPy or pandas."""

import json
import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf import DperfError, read_log
from dperf.logs import is_log, order, read_logs
from dperf.measure.bounds import rate_bounds
from dperf.sequential import decide, simulate

DESIGN = {"limit": 0.05, "acceptable": 0.025}


def words(accepted):
    return np.where(accepted, "accept", "reject")


def refusal(function, *arguments, **options):
    with pytest.raises(DperfError) as caught:
        function(*arguments, **options)
    return caught.value.code


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def retries(rng):
    """Two fingers, four transactions, and up to three attempts."""
    subject, finger, transaction, attempt = np.indices((40, 2, 4, 3)).reshape(4, -1)
    accepted = rng.random((320, 3)) > 0.4
    was_made = (accepted.cumsum(axis=1) - accepted == 0).ravel()
    log = {"subject": subject, "finger": finger, "transaction": transaction, "attempt": attempt}
    table = pd.DataFrame({**log, "result": words(accepted.ravel()), "sex": subject % 2})
    return table[was_made], (~accepted.any(axis=1)).reshape(40, 8).sum(axis=1)


@pytest.fixture
def thumbs(rng):
    """Index fingers that nearly always work, and thumbs that do not."""
    erred = rng.random((245, 10)) < np.repeat([0.005, 0.2], 5)
    log = {"subject": np.arange(245).repeat(10), "finger": np.tile(np.arange(10) // 5, 245)}
    return pd.DataFrame({**log, "error": erred.ravel()})


@pytest.mark.parametrize("dropped", [[], ["attempt"], ["transaction"]])
def test_a_transaction_succeeds_if_any_attempt_does(retries, dropped):
    table, rejects = retries
    counts = read_log(table.drop(columns=dropped)).counts("fnmr")
    assert counts.of == "transactions"
    assert counts.errors.tolist() == rejects.tolist()
    assert set(counts.trials) == {8}


def test_transaction_numbers_may_start_afresh(retries):
    table, rejects = retries
    assert read_log(table.drop(columns="finger")).counts("fnmr").errors.tolist() == list(rejects)
    assert refusal(read_log, table.drop(columns=["finger", "attempt"])) == "log-transaction-reused"


def test_a_sequential_test_counts_transactions(retries):
    table, rejects = retries
    result = decide(table, limit=0.07, acceptable=0.06, complete=True)
    assert (result.tested, result.errors, result.attempts) == ("transactions", rejects.sum(), 320)


def test_other_fingers_of_one_person_are_neither_class(rng, tmp_path):
    cells = np.indices((5, 2, 5, 2, 3)).reshape(5, -1)
    names = ["EnrollUser", "EnrollFinger", "VerifyUser", "VerifyFinger", "VerifySample"]
    accepted = rng.random(cells.shape[1]) < 0.3
    table = pd.DataFrame(dict(zip(names, cells, strict=True))).assign(Decision=words(accepted))
    table.to_csv(tmp_path / "log.csv", index=False)
    log = read_log(tmp_path / "log.csv")
    genuine = (cells[0] == cells[2]) & (cells[1] == cells[3])
    assert log.counts("fnmr").rate == (~accepted[genuine]).mean()
    pairs = log.counts("fmr")
    assert (len(pairs), pairs.rate) == (20, accepted[cells[0] != cells[2]].mean())


def test_failures_and_attacks_have_their_own_rates():
    rows = [
        ("a", "index", "genuine", "", "accept"),
        ("a", "index", "genuine", "", "FTA"),
        ("a", "thumb", "genuine", "", "FTE"),
        ("b", "index", "genuine", "", "FTE"),
        ("b", "index", "genuine", "", "accept"),
        ("b", "index", "impostor", "", "FTA"),
        ("b", "index", "impostor", "", "accept"),
        ("b", "index", "attack", "glue", "accept"),
        ("b", "index", "attack", "wax", "reject"),
    ]
    table = pd.DataFrame(rows, columns=["subject", "finger", "type", "species", "result"])
    result = dperf.evaluate(table)
    rates = result["decisions"]
    assert (rates.fnmr, rates.fmr, rates.iapar.values.tolist()) == (1 / 3, 1, [1, 0])
    assert (result["failures"].fta, result["failures"].fte) == (1 / 3, 1 / 3)


def test_scores_give_their_failures(rng):
    probe, reference = np.indices((10, 10)).reshape(2, -1)
    table = {"probe_subject": probe, "reference_subject": reference}
    outcome = np.where(np.arange(100) == 0, "FTA", "ok")
    score = rng.normal(size=100) + 3 * (probe == reference)
    scores = dperf.from_pairs({**table, "score": score, "outcome": outcome})
    assert dperf.evaluate(scores)["failures"].fta == 0.1
    misses = 1 + (score[probe == reference][1:] < 2.5).sum()
    assert read_log(scores, threshold=2.5).counts("fnmr").errors.sum() == misses


def test_evaluate_and_report_take_logs_by_group(retries, cli, tmp_path):
    table, rejects = retries
    table.rename(columns={"subject": "Who"}).to_csv(path := tmp_path / "log.csv", index=False)
    flags = ["--column", "subject=who", "--by", "sex", "--sides", 1, "--confidence", 0.8]
    status, out, message = cli("evaluate", path, *flags, "--json")
    assert status == 0, message
    overall, _, odd = json.loads(out)["results"]
    bounds = rate_bounds(rejects, [8] * 40, confidence=0.8, sides=1)
    assert (overall["fnmr_high"], odd["fnmr"]) == (bounds.high, rejects[1::2].sum() / 160)
    assert "subject from Who" in message
    assert cli("report", path, *flags, "--where", "finger=0", "-o", tmp_path / "a.html")[0] == 0
    assert "Of 160 genuine transactions" in (tmp_path / "a.html").read_text()
    assert refusal(dperf.evaluate, table, fmr=0.01) == "log-takes-no-such-option"


def test_joined_logs_share_people_and_their_groups(retries):
    pairs = pd.DataFrame({"probe_subject": [3, 4, 99], "reference_subject": 0, "error": [1, 0, 0]})
    log = read_logs([retries[0], pairs])
    rates = {name: counts.rate for name, counts in log.counts_by("fmr", "sex").items()}
    assert (len(log.people), rates) == (41, {"(missing)": 0, "0": 0, "1": 1})
    assert refusal(read_logs, [retries[0], pairs.assign(probe_subject="03")]) == "log-respelt-ids"


@pytest.mark.parametrize("layout", ["short visits", "finger by finger", "two stations"])
def test_a_test_keeps_to_all_attempts(thumbs, layout):
    log = {
        "short visits": thumbs[(thumbs.subject % 40 != 0) | (thumbs.finger == 0)],
        "finger by finger": thumbs.sort_values("finger", kind="stable"),
        "two stations": thumbs.iloc[np.arange(2440).reshape(-1, 2, 10).swapaxes(1, 2).ravel()],
    }[layout]
    result = decide(log, **DESIGN, complete=layout == "finger by finger")
    assert (result.verdict, result.tested) == ("fail", "all attempts")
    shares = log.groupby("subject").error.mean()
    assert result.rate == pytest.approx(shares[: result.subjects].mean())
    assert simulate(log, **DESIGN, runs=2).true_rate == pytest.approx(shares.mean())


def test_a_few_short_visits_do_not_stall_a_good_device(rng):
    attempts = np.where(rng.random(245) < 0.05, 5, 10)
    log = {"subject": np.arange(245).repeat(attempts), "error": rng.random(attempts.sum()) < 0.01}
    assert decide(pd.DataFrame(log), **DESIGN).verdict == "pass"


def test_a_cross_comparison_in_probe_order_loses_nothing(rng):
    probe, sample, reference = np.indices((12, 3, 12)).reshape(3, -1)
    erred = (sample > 0) & (rng.random(len(probe)) < 0.05)
    log = pd.DataFrame({"probe_subject": probe, "reference_subject": reference, "error": erred})
    assert refusal(decide, log, **DESIGN) == "log-of-both-rates"
    result = decide(log, **DESIGN, error="fmr", complete=True)
    assert (result.attempts, result.errors) == (396, erred[probe != reference].sum())
    assert decide(log[:-18], **DESIGN, error="fmr").attempts == 11 * 11 * 3


def test_an_order_that_depends_on_outcomes_is_refused_or_undone(rng, thumbs):
    counts = pd.DataFrame({"subject": range(300), "errors": rng.binomial(10, 0.08, 300)})
    counts["attempts"] = 10
    gathered = counts.iloc[np.argsort(counts.errors > 0, kind="stable")]
    probe, reference = np.nonzero(~np.eye(100, dtype=bool))
    pairs = pd.DataFrame({"probe_subject": probe, "reference_subject": reference})
    pairs["error"] = rng.random(len(pairs)) < 0.003
    for log, code in [
        (counts.sort_values("errors"), "log-sorted-by-errors"),
        (gathered, "log-errors-gathered"),
        (thumbs.sort_values("error", kind="stable"), "log-run-of-errors"),
        (pairs.sort_values("error", kind="stable"), "log-run-of-errors"),
        (counts.assign(attempts=counts.attempts.cumsum()), "log-running-totals"),
    ]:
        assert refusal(decide, log, **DESIGN) == code
    timed = counts.assign(time=pd.date_range("2026-03-02", periods=300, freq="h"))
    assert decide(timed.sort_values("errors"), **DESIGN) == decide(counts, **DESIGN)
    daily = timed.assign(time=timed.time.dt.date).sort_values("errors")
    assert refusal(decide, daily, **DESIGN) == "log-sorted-by-errors"


def test_a_duration_is_not_a_time(rng):
    log = pd.DataFrame({"subject": range(50), "error": 0, "time": rng.random(50)})
    assert read_log(log).row.tolist() == list(range(50))


def test_the_chance_of_an_unlikely_cut_keeps_its_bound():
    """Every order of 4 marks among 22."""
    orders = [np.isin(np.arange(22), marks) for marks in combinations(range(22), 4)]
    flagged = sum(order._unlikely_cut(marks, allowed=0.2) is not None for marks in orders)
    assert 0 < flagged <= 0.2 * math.comb(22, 4)


def test_a_code_that_marks_every_reject_is_no_failure():
    accepted = np.arange(50) == 7
    people = {"probe_subject": range(50), "reference_subject": 99}
    log = pd.DataFrame({**people, "result": words(accepted), "return_code": 1 - accepted})
    assert refusal(read_log, log) == "log-every-reject-failed"
    assert read_log(log, columns={"outcome": ""}).counts("fmr").rate == 1 / 50


def test_a_group_enrols_only_its_own_people():
    genuine = pd.DataFrame({"subject": [1, 2], "sex": ["f", "m"], "result": ["accept", "FTE"]})
    pairs = pd.DataFrame({"probe_subject": [1], "reference_subject": [3], "result": "reject"})
    result = dperf.evaluate(read_logs([genuine, pairs]), by="sex")["failures_by_group"]
    assert (result.enrolments.values.tolist(), result.fte.values.tolist()) == ([1, 1], [0, 1])


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"result": "Accept", "latency": 0.31}, True),
        ({"match": 1, "time": 0.31}, True),
        ({"errors": 0, "attempts": 3}, True),
        ({"match": 1, "cosine": 0.31}, False),
        ({"status": "ok", "matcher_1": 0.31}, False),
        ({"result": "accept", "score": 7}, False),
    ],
)
def test_a_table_of_scores_is_not_taken_for_a_log(columns, expected, tmp_path):
    table = pd.DataFrame({"probe_subject": [1, 2], "reference_subject": [1, 3], **columns})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert is_log(table) == is_log(tmp_path / "a.csv") == expected


@pytest.mark.parametrize("rows", [1225 + 100, 1225 + 1000, 2450])
def test_a_log_that_goes_round_by_round_decides_only_when_complete(thumbs, rows):
    log = thumbs.sort_values("finger", kind="stable")
    assert decide(log[:1225], **DESIGN).verdict == "pass"
    assert refusal(decide, log[:rows], **DESIGN) == "earlier-verdict"

    too_strict = {"limit": 0.008, "acceptable": 0.004}
    assert decide(log[:1225], **too_strict).verdict == "continue"
    result = decide(log[:rows], **too_strict)
    assert result.verdict == "continue"
    assert "rows-may-follow" in [note.code for note in result.notes]


def test_a_verdict_from_shared_stations_stands(thumbs):
    log = thumbs.iloc[np.arange(2440).reshape(-1, 4, 10).swapaxes(1, 2).ravel()]
    final = decide(log, **DESIGN, complete=True)
    results = [decide(log[:rows], **DESIGN, confidence=None) for rows in range(50, 2440, 53)]
    ended = {(each.verdict, each.subjects) for each in results if each.verdict != "continue"}
    assert ended == {("fail", final.subjects)}


def test_a_verdict_takes_where_and_columns_and_counts_transactions(retries):
    table, failures = retries
    table = pd.concat([table.assign(device="a"), table.assign(device="b", result="accept")])
    table = table.rename(columns={"subject": "volunteer"})
    options = {"limit": 0.9, "acceptable": 0.899, "columns": {"subject": "volunteer"}}
    assert refusal(decide, table, **options) == "log-of-several-matchers"
    result = decide(table, **options, where={"device": "a"}, complete=True)
    seen = result.subjects
    assert f"{failures[:seen].sum()} errors in {8 * seen} transactions" in str(result)


def test_a_log_of_several_devices_can_be_measured_by_device(thumbs):
    table = pd.concat([thumbs.assign(device="a"), thumbs.assign(device="b", error=False)])
    rates = dperf.evaluate(table, by="device")["decisions_by_group"].fnmr
    assert rates.values.ravel().tolist() == pytest.approx([thumbs.error.mean(), 0])


@pytest.mark.parametrize(
    ("name", "genuine", "other", "rate"),
    [
        ("scenario", "genuine", "impostor", "fmr"),
        ("Expected Result", "Match", "No Match", "fmr"),
        ("liveness", "live", "spoof", "iapar"),
        ("is_live", 1, 0, "iapar"),
    ],
)
def test_other_ways_to_mark_impostors_and_attacks(name, genuine, other, rate):
    table = {"subject": np.arange(30) // 3, name: [genuine, genuine, other] * 10}
    log = read_log(pd.DataFrame({**table, "result": "accept"}))
    assert (log.counts("fnmr").trials.sum(), log.counts(rate).errors.sum()) == (20, 10)


def test_error_messages_twin_fingers_and_times_under_any_name():
    table = pd.DataFrame(
        [
            ("cy", "index", "thumb", "reject", "", "2026-03-02 11:00"),
            ("bob", "index", "index", "", "sensor timeout", "2026-03-02 10:00"),
            ("ann", "index", "index", "accept", "", "2026-03-02 09:00"),
        ],
        columns=["subject", "finger1", "finger2", "result", "error", "recorded"],
    )
    log = read_log(table)
    counts = log.counts("fnmr")
    assert (log.people[counts.probe].tolist(), counts.errors.tolist()) == (["ann", "bob"], [0, 1])
