"""Logs as labs keep them."""

import numpy as np
import pandas as pd
import pytest

from dperf import DperfError
from dperf.sequential import decide

DESIGN = {"limit": 0.1, "acceptable": 0.05}
ERRED = np.random.default_rng(1).random(600) < 0.04
PEOPLE = {
    "fnmr": {"subject": [f"{row // 3:03}" for row in range(600)]},
    "fmr": {"probe_subject": range(600), "reference_subject": range(600, 1200)},
}


@pytest.mark.parametrize(
    ("error", "column", "wrong", "right"),
    [
        ("fnmr", "Error", "TRUE", "FALSE"),
        ("fnmr", "error", "Yes", "no"),
        ("fnmr", "error", "1E+00", "0.00"),
        ("fnmr", "Result", "FAIL", "Pass"),
        ("fnmr", "outcome", "No match", "match"),
        ("fnmr", "Success", "N", "Y"),
        ("fnmr", "match", 0, 1),
        ("fmr", "match", True, False),
        ("fmr", "Decision", "accept", "reject"),
    ],
)
def test_outcomes_in_words_give_what_numbers_give(tmp_path, error, column, wrong, right):
    expected = decide(pd.DataFrame({**PEOPLE[error], "error": ERRED}), **DESIGN)
    assert expected.errors > 0
    people = {f"{name.title().replace('_', ' ')} ID": ids for name, ids in PEOPLE[error].items()}
    log = pd.DataFrame({"Date": "03/02/2026", **people, column: np.where(ERRED, wrong, right)})
    log.to_csv(tmp_path / "log.csv", index=False)
    log.to_parquet(tmp_path / "log.parquet")
    for form in (log, tmp_path / "log.csv", tmp_path / "log.parquet"):
        assert decide(form, **DESIGN) == expected


@pytest.mark.parametrize(
    ("error", "columns", "message"),
    [
        ("fmr", {"result": "pass"}, "Row 1 .* result is pass, which does not say"),
        ("fmr", {"success": "yes"}, "success is yes"),
        ("fnmr", {"result": 1}, "result is 1"),
        ("fnmr", {"match": -1}, "match is -1"),
        ("fnmr", {"result": ["pass"] * 599 + [None]}, "Row 600 .* result is missing"),
        ("fnmr", {"result": "pass", "attempts": 3}, "no column named errors"),
        ("fnmr", {"error": "yes", "attempts": 3}, "error is yes"),
        ("fnmr", {"result": "pass", "match": "no"}, "no column named errors"),
        ("fmr", {"match": 0, "score": 0.9}, "no column named errors"),
    ],
)
def test_outcomes_that_could_mean_either_are_refused(error, columns, message):
    with pytest.raises(DperfError, match=message):
        decide(pd.DataFrame(PEOPLE[error] | columns), **DESIGN)


def test_a_row_of_totals_is_not_a_person(tmp_path):
    (path := tmp_path / "log.csv").write_text("subject,errors,attempts\n1,0,5\n2,1,5\nTotal,1,10\n")
    with pytest.raises(DperfError, match="line 4 is a row of totals"):
        decide(path, **DESIGN)


def test_empty_rows_of_a_dataframe_are_skipped(counts):
    log = counts([0, 1, 0], 3)
    assert decide(log.reindex([0, 9, 1, 2, 9]), **DESIGN) == decide(log, **DESIGN)
    with pytest.raises(DperfError, match=r"Row 3 .* more errors"):
        decide(counts([0, 4], 3).reindex([0, 9, 1]), **DESIGN)


def test_one_person_written_two_ways_is_one_person(counts):
    log = counts([0, 0], 3)
    assert decide(log.assign(subject=["a", "a "]), **DESIGN).subjects == 1
    with pytest.raises(DperfError, match=r"Row 2 .* subject is missing"):
        decide(log.assign(subject=["a", " "]), **DESIGN)
    with pytest.raises(DperfError, match="is mated"):
        decide(log.assign(probe_subject=7.0, reference_subject=["7", "8"]), **DESIGN)


@pytest.mark.parametrize(
    "written", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%Y%m%d", None]
)
def test_a_log_that_runs_newest_first_is_put_in_order_or_refused(tmp_path, written):
    times = pd.Series(pd.date_range("2026-01-28 09:00", periods=600, freq="40min"))
    log = pd.DataFrame({**PEOPLE["fnmr"], "error": ERRED})
    dated = log.assign(**{"Test date": times.dt.strftime(written) if written else times})
    assert decide(dated, **DESIGN) == decide(log, **DESIGN)
    dated[::-1].to_csv(tmp_path / "log.csv", index=False)
    each_day_on_top = dated.iloc[np.argsort(-times.dt.day_of_year.to_numpy(), kind="stable")]
    for backwards in (tmp_path / "log.csv", each_day_on_top):
        if written is None or "%H" in written:
            assert decide(backwards, **DESIGN) == decide(log, **DESIGN)
            continue
        with pytest.raises(DperfError, match="newest first"):  # dates alone leave the order open
            decide(backwards, **DESIGN)


@pytest.mark.parametrize(
    "dates",
    [{"date": ["02/01/2026", "01/02/2026"]}, {"date": ["b", ""]}, {"birth date": ["1999", "1950"]}],
)
def test_dates_that_need_not_run_backwards_are_left_alone(counts, dates):
    assert decide(counts([0, 0], 3).assign(**dates), **DESIGN).subjects == 2


def test_errors_may_turn_into_words_late_in_a_file(tmp_path):
    log = pd.DataFrame({**PEOPLE["fnmr"], "error": ERRED})
    cells = [*(f"{erred:.2f}" for erred in ERRED[:100]), *np.where(ERRED[100:], "yes", "no")]
    log.assign(error=cells).to_csv(tmp_path / "log.csv", index=False)
    assert decide(tmp_path / "log.csv", **DESIGN) == decide(log, **DESIGN)


@pytest.mark.parametrize("label", ["Total", "Day 1 total", "SUBTOTAL", "Gesamt"])
@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_totals_are_found_in_the_middle_of_a_log(counts, label, dtype):
    log = counts([1] * 30 + [30] + [0] * 5, 10).astype({"subject": str})
    log.loc[30, ["subject", "attempts"]] = label, 300
    with pytest.raises(DperfError, match=r"Row 31 .* totals"):
        decide(log.astype({"subject": dtype}), **DESIGN)


def test_a_name_that_holds_such_a_word_is_a_person(counts):
    log = counts([0, 0, 0], 3).assign(subject=["total-07", "Sum", "Totaline"])
    assert decide(log, **DESIGN).subjects == 3


@pytest.mark.parametrize(("attempts", "message"), [([1, 2, 3], "numbers"), ([3] * 3, "total")])
def test_attempt_numbers_and_totals_are_not_counts(attempts, message):
    log = pd.DataFrame({"subject": np.arange(60) // 3, "attempts": attempts * 20, "error": 0})
    with pytest.raises(DperfError, match=message):
        decide(log.drop(55), **DESIGN)
