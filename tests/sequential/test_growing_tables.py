"""A table that grows day by day: no verdict that a lab could have seen is ever revised."""

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf.sequential import correlations, decide

LIMITS = {"fnmr": 0.05, "fmr": 0.02}


def comparisons(probe, reference, error_rate):
    rng = np.random.default_rng([len(probe), int(100 * error_rate)])
    matches = (probe == reference) != (rng.random(len(probe)) < error_rate)
    score = 0.6 * matches + 0.39 * rng.random(len(probe))
    return pd.DataFrame({"probe_subject": probe, "reference_subject": reference, "score": score})


def visits(people, error_rate, attempts=10, stations=1):
    person = np.reshape(people, (-1, 1, stations)).repeat(attempts, axis=1).ravel()
    return comparisons(person, person, error_rate)


def everyone(people, error_rate):
    return comparisons(*np.tril_indices(people), error_rate)


# Each passes on its first day. Then people come back, and do badly.
DAYS = {
    "a few come back": ("fnmr", visits(range(80), 0), visits([*range(8), *range(80, 99)], 0.8)),
    "all come back": ("fnmr", visits(range(80), 0), visits(range(80), 0.3)),
    "one attempt a day": ("fnmr", visits(range(150), 0, 1), visits(range(150), 0.3, 1)),
    "shared stations": ("fnmr", visits(range(80), 0, stations=4), visits(range(2), 1)),
    "pairs again": ("fmr", everyone(100, 0), everyone(100, 0.2)),
}
SEEM_LIKE_ROUNDS = ("one attempt a day", "shared stations", "pairs again")


def as_given(table, form):
    if form == "scores":
        return dperf.from_pairs(table), {"threshold": 0.5}
    return table.assign(accepted=table.score >= 0.5).drop(columns="score"), {}


def by_decide(table, form, error):
    data, threshold = as_given(table, form)
    limit = LIMITS[error]
    result = decide(data, limit=limit, acceptable=limit / 2, alpha=0.2, error=error, **threshold)
    return result.verdict, result.subjects, result.errors, result.attempts


def by_certify(table, form, error, **keys):
    data, threshold = as_given(table, form)
    requirements = {"rate": {"error": error, "limit": LIMITS[error]}}
    plan = {"stop": "early", "requirements": requirements, **keys}
    result = dperf.certify(data, plan=plan, **threshold)
    return result.attrs["verdict"], *(result[n].item() for n in ("people", "errors", "attempts"))


@pytest.mark.parametrize("judge", [by_decide, by_certify])
@pytest.mark.parametrize("form", ["scores", "decisions"])
@pytest.mark.parametrize("has_dates", [True, False])
@pytest.mark.parametrize("pattern", DAYS)
def test_a_later_day_never_revises_a_verdict(pattern, has_dates, form, judge):
    error, first_day, second_day = DAYS[pattern]
    if has_dates:
        first_day = first_day.assign(date="2026-03-01")
        second_day = second_day.assign(date="2026-03-02")
    both_days = pd.concat([first_day, second_day], ignore_index=True)
    earlier = judge(first_day, form, error)
    assert earlier[0] == "pass"
    if has_dates or pattern not in SEEM_LIKE_ROUNDS:
        assert judge(both_days, form, error) == earlier
        return
    with pytest.raises(dperf.DperfError) as refusal:
        judge(both_days, form, error)
    assert refusal.value.code in ("earlier-verdict", "early-fingers-or-days")
    assert by_certify(both_days, form, error, files="days") == by_certify(first_day, form, error)


@pytest.mark.parametrize("form", ["scores", "decisions"])
def test_another_finger_on_a_later_day_needs_the_lab_to_say_whether_it_looked(form):
    days = [
        visits(range(80), 0).assign(date="2026-03-01", finger="index"),
        visits(range(80), 0.3).assign(date="2026-03-02", finger="thumb"),
    ]
    table = pd.concat(days, ignore_index=True)
    for judge in (by_decide, by_certify):
        with pytest.raises(dperf.DperfError, match="801"):
            judge(table, form, "fnmr")
    assert by_certify(table, form, "fnmr", files="days")[0] == "pass"
    assert by_certify(table, form, "fnmr", files="instances")[0] == "fail"


def test_a_shuffled_table_is_not_taken_for_rounds():
    table = visits(range(100), 0.03)
    for seed in range(10):
        shuffled = table.sample(frac=1, random_state=seed)
        as_one_visit = by_certify(shuffled, "decisions", "fnmr", files="instances")
        assert by_certify(shuffled, "decisions", "fnmr") == as_one_visit


def test_later_days_are_left_out_of_a_verdict_but_not_of_correlations():
    days = [visits(range(80), 0.02, stations=4).assign(date=f"2026-03-0{day}") for day in (1, 2)]
    log, _ = as_given(pd.concat(days, ignore_index=True), "decisions")
    notes = decide(log, limit=0.05, acceptable=0.025).notes
    assert [note.fields["rows"] for note in notes if note.code == "later-days-left-out"] == [800]
    assert correlations(log).attempts == 1600
