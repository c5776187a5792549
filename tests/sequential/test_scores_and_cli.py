import json

import dask.array as da
import numpy as np
import pandas as pd
import pytest

from dperf import DperfError, verification
from dperf.readers.load import load
from dperf.scan.verification.decision_log import (
    decision_log,
    nearest_threshold,
    ordered_comparisons,
)
from dperf.scores.model import from_matrix, from_pairs, from_trials
from dperf.sequential import correlations, decide, simulate

DESIGN = {"limit": 0.1, "acceptable": 0.05}
FLAGS = ["--limit", 0.1, "--acceptable", 0.05]


@pytest.fixture
def matrix():
    return (np.random.default_rng(0).normal(size=(90, 90)) + 4 * np.eye(90)).round(1)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_matrix_is_read_as_people_arrive(matrix, crossed, counts, sign):
    polarity = "similarity" if sign == 1 else "distance"
    scores = from_matrix(da.from_array(sign * matrix, chunks=(25, 40)), polarity=polarity)
    logs = {"fmr": crossed(matrix >= 1.9), "fnmr": counts(matrix.diagonal() < 1.9, 1)}
    for error, log in logs.items():
        found = decision_log(ordered_comparisons(scores, error), sign * 1.9)
        assert found.to_numpy().tolist() == log.to_numpy(int).tolist()
        result = decide(scores, **DESIGN, error=error, threshold=sign * 1.9, guard=0.05)
        assert result.verdict == "pass"
        assert result.trace.equals(decide(log, **DESIGN, guard=0.05).trace)


def test_a_failed_comparison_is_a_miss_and_never_a_false_match(matrix):
    matrix[:, 0] = np.nan
    scores = from_matrix(matrix, compared=~np.eye(90, k=1, dtype=bool))
    assert decision_log(ordered_comparisons(scores, "fnmr"), -9).errors.tolist() == [1] + [0] * 89
    assert len(decision_log(ordered_comparisons(scores, "fmr"), -9)) == 90 * 89 - 89 - 89


def test_one_set_of_samples_counts_each_pair_once():
    people = np.arange(12) % 4
    matrix = np.equal.outer(people, people) + np.eye(12)
    probe, reference = np.indices((12, 12)).reshape(2, -1)
    table = {"probe": probe, "reference": reference, "score": matrix.ravel()}
    table |= {"probe_subject": people[probe], "reference_subject": people[reference]}
    for scores in (
        from_matrix(matrix, people, same_samples=True),
        from_pairs(table, same_samples=True),
    ):
        assert correlations(scores, error="fnmr", threshold=0.5).attempts == 4 * 3
        assert correlations(scores, error="fmr", threshold=0.5).attempts == 6 * 9


@pytest.mark.parametrize("error", ["fnmr", "fmr"])
@pytest.mark.parametrize("sign", [1, -1])
def test_no_threshold_is_nearer_the_wanted_rate(matrix, error, sign):
    people = np.minimum(np.arange(90), 70)  # the last person has many samples
    polarity = "similarity" if sign == 1 else "distance"
    scores = from_matrix(sign * matrix, people, people, polarity=polarity)
    compared = ordered_comparisons(scores, error)

    def rate(threshold):
        return decision_log(compared, threshold).eval("errors / attempts").mean()

    best = rate(nearest_threshold(compared, 0.13))
    assert abs(best - 0.13) == min(abs(rate(t) - 0.13) for t in np.unique(compared.score))
    assert simulate(
        scores, **DESIGN, error=error, true_rate=0.13, runs=2
    ).true_rate == pytest.approx(best)


def test_scores_without_what_a_test_needs_are_refused(matrix):
    trials = from_trials(matrix.diagonal(), matrix[:, :5] - 4)
    assert decide(trials, **DESIGN, error="fnmr", threshold=0).verdict == "pass"
    unnamed = from_pairs({"score": [1.0, 0.0], "mated": [True, False]})
    for scores, options, message in (
        (trials, {"error": "fmr", "threshold": 0}, "who the impostors are"),
        (trials, {"error": "fnmr"}, "threshold"),
        (trials, {"threshold": 0}, "which rate"),
        (trials, {"error": "fnmr", "threshold": np.nan}, "must be a number"),
        (unnamed, {"error": "fnmr", "threshold": 0}, "counts people"),
    ):
        with pytest.raises(DperfError, match=message):
            decide(scores, **DESIGN, **options)


def test_real_scores(data):
    scores = load(data / "xm2vts/scores.csv", score_column="matcher_2")
    table = pd.read_csv(data / "xm2vts/scores.csv").query("probe_subject != reference_subject")
    log = table.assign(error=table.matcher_2 >= 1.0)
    result = decide(scores, **DESIGN, error="fmr", threshold=1.0)
    assert result.trace.equals(decide(log, **DESIGN, guard=0.05).trace)
    found = correlations(scores, error="fmr", threshold=1.0)
    assert (found.subjects, found.attempts, found.errors) == (225, 40_000, log.error.sum())
    assert np.isnan(found.omega_3)  # its impostors are never enrolled
    assert 25 < found.effective_size < 10_000


@pytest.fixture
def sequential(cli):
    return lambda *arguments: cli("sequential", *arguments)


def test_decide_reads_a_log_as_a_spreadsheet_saves_it(sequential, counts, tmp_path):
    log = counts(np.random.default_rng(0).binomial(5, 0.04, 200), 5)
    text = log.rename(columns=str.title).to_csv(sep=";", index=False, lineterminator="\r\n")
    (path := tmp_path / "log.csv").write_text(f"Trial of device 7\r\n\r\n{text};;\r\n", newline="")
    status, out, _ = sequential("decide", path, *FLAGS, "--json", "--trace")
    (record,), expected = json.loads(out)["results"], decide(log, **DESIGN)
    assert (status, record["verdict"], record["subjects"]) == (0, "pass", expected.subjects)
    assert [step["evidence"] for step in record["trace"]] == expected.trace.evidence.tolist()
    assert sequential("decide", path, *FLAGS)[1].startswith("PASS")
    path.write_text("subject,errors,attempts\n")
    assert sequential("decide", path, *FLAGS)[1].startswith("CONTINUE")
    path.write_text("subject,errors,attempts\n\na,0,3\nb,4,3\n")
    status, _, message = sequential("decide", path, *FLAGS)
    assert status == 2
    assert "log.csv, line 4: there are more errors" in message


def test_the_other_verbs(sequential, matrix, tmp_path):
    def records(*arguments):
        status, out, message = sequential(*arguments, "--json")
        assert status == 0, message
        assert sequential(*arguments)[1].strip()
        return json.loads(out)["results"]

    assert records("plan", *FLAGS, "--attempts", 5, "--runs", 9)[0]["fixed_size"] == 48
    assert records("simulate", *FLAGS, "--true-rate", 0, "--runs", 9)[0]["pass_rate"] == 1
    np.save(path := tmp_path / "scores.npy", matrix)
    scores = path, "--error", "fmr"
    assert (
        records("simulate", *scores, *FLAGS, "--true-rate", 0.3, "--runs", 9)[0]["fail_rate"] == 1
    )
    decide_at_3 = "decide", *scores, *FLAGS, "--threshold", 3
    assert records(*decide_at_3)[0]["verdict"] == "continue"
    assert records(*decide_at_3, "--guard", 0.05)[0]["verdict"] == "pass"
    assert records("correlations", *scores, "--threshold", 1)[0]["comparison_pairs"] == 90 * 89
    assert sequential("simulate", *FLAGS)[0] == 2


def one_set_forms():
    rng = np.random.default_rng(0)
    people = rng.permutation(np.arange(40) % 10)
    values = rng.normal(size=(40, 40)) + 2 * np.equal.outer(people, people)
    values[rng.random((40, 40)) < 0.05] = np.nan
    whole = from_matrix(-values, people, same_samples=True, polarity="distance")
    probe, reference = np.indices((40, 40)).reshape(2, -1)
    table = pd.DataFrame({"probe": probe, "reference": reference, "score": values.ravel()})
    table = table.assign(probe_subject=people[probe], reference_subject=people[reference])
    return {
        "whole": whole,
        "some rows": whole.isel(probe=slice(15, 40)),
        "some columns": whole.isel(reference=slice(15, 40)).chunk(probe=7, reference=9),
        "shuffled rows": whole.isel(probe=rng.permutation(40)),
        "table": from_pairs(table, same_samples=True),
        "repeated table": from_pairs(pd.concat([table, table]), same_samples=True, shards=True),
    }


@pytest.mark.parametrize("form", one_set_forms())
def test_scores_give_the_counts_of_verification(form):
    scores = one_set_forms()[form]
    measured = verification(scores, fmr=[0.1], confidence=None).isel(fmr_target=0)
    for error, errors in (("fmr", "false_matches"), ("fnmr", "false_non_matches")):
        found = correlations(scores, error=error, threshold=float(measured.threshold))
        assert (found.errors, found.rate) == (measured[errors], measured[error])


@pytest.mark.parametrize("step", [1, -1])
def test_scores_sorted_by_value_get_no_verdict(step):
    values = np.sort(np.random.default_rng(0).normal(size=500))[::step]
    table = {"probe_subject": range(500), "reference_subject": range(500), "score": values}
    scores, options = from_pairs(table, polarity="similarity"), {"error": "fnmr", "threshold": 0}
    with pytest.raises(DperfError, match="sorted by value"):
        decide(scores, **DESIGN, **options)
    assert simulate(scores, **DESIGN, **options, runs=5).fail_rate == 1
