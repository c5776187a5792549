"""The quick passes over a large log's rows, each against the obvious way."""

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf._codes import distinct_combinations, looked_up, starts_of_runs, sums_of_runs
from dperf.logs.cells import LogColumn

ROWS = 150_000  # more than two blocks


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def in_runs(rng, labels, longest_run):
    codes = rng.integers(-1, labels, ROWS, dtype=np.int8)
    return codes.repeat(rng.integers(1, longest_run + 1, ROWS))[:ROWS]


def test_a_look_up_is_indexing(rng):
    table = rng.random(100)
    codes = in_runs(rng, 100, 1)
    assert np.array_equal(looked_up(table, codes), table[codes])


@pytest.mark.parametrize("labels", [9, 126])
def test_distinct_combinations_are_those_of_the_wanted_rows(rng, labels):
    columns = [in_runs(rng, labels, 900), in_runs(rng, labels, 300)]
    is_wanted = rng.random(ROWS) < 0.002
    expected = np.unique(np.array(columns)[:, is_wanted], axis=1)
    assert np.array_equal(distinct_combinations(columns, is_wanted), expected)


def test_sums_of_runs_do_not_overflow():
    counts = np.full(6000, 1_000_000, np.int32)
    starts = starts_of_runs(np.zeros(6000, int), np.arange(6000) < 5000)
    assert sums_of_runs(counts, starts).tolist() == [5 * 10**9, 10**9]


def test_a_label_that_one_row_has_is_kept_and_an_unused_one_is_not():
    codes = np.zeros(1000, np.int8)
    codes[[7, 8]] = [2, -1]
    column = LogColumn.of("name", codes, ["usual", "unused", "rare", ""])
    assert column.labels == ["usual", "rare", ""]
    assert column.codes[6:9].tolist() == [0, 1, 2]


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_cross_comparison_has_the_counts_of_pandas_in_any_order(rng, tmp_path, shuffled):
    names = ["EnrollUser", "EnrollFinger", "VerifyUser", "VerifyFinger", "VerifySample"]
    table = pd.DataFrame(np.indices((9, 2, 9, 2, 30)).reshape(5, -1).T, columns=names)
    table["Decision"] = rng.choice(["REJECT", "ACCEPT", "FTA"], len(table), p=[0.96, 0.03, 0.01])
    table = table.sample(frac=1, random_state=0) if shuffled else table
    table.to_csv(tmp_path / "log.csv", index=False)
    plan = {"requirements": {"far": {"error": "fmr", "limit": 0.1}}}
    result = dperf.certify(tmp_path / "log.csv", plan=plan)

    decided = table.query("EnrollUser != VerifyUser and Decision != 'FTA'")
    assert result["attempts"].item() == len(decided)
    assert result["errors"].item() == (decided.Decision == "ACCEPT").sum()
    counted = result["non_mated_count"].to_series()
    assert counted[["people", "templates", "samples"]].tolist() == [9, 18, 540]
