"""A plan that stops early."""

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf.certification import early_risks
from dperf.certification.plan import read_plan
from dperf.messages import early as messages
from dperf.sequential import decide

FRR = {"error": "fnmr", "limit": 0.05}
FAR = {"error": "fmr", "limit": 0.01}
SETTLED_FIELDS = ["verdict", "stopped_at", "bound", "errors", "attempts"]


def plan(**requirements):
    return {"confidence": 0.8, "stop": "early", "requirements": requirements}


def genuine(rate, people, seed=0):
    subject = np.repeat(people, 10)
    error = np.random.default_rng(seed).random(len(subject)) < rate
    return pd.DataFrame({"subject": subject, "error": error})


def impostors(rate, people, seed=0):
    """Each of `people` meets all who have a lower number."""
    newcomer, earlier = np.tril_indices(people.stop, -1)
    log = pd.DataFrame({"probe_subject": newcomer, "reference_subject": earlier})
    log["error"] = np.random.default_rng(seed).random(len(log)) < rate
    return log[newcomer >= people.start]


def row(result, name):
    return {
        field: values.item()
        for field, values in result.sel(requirement=name).items()
        if not values.ndim
    }


def test_each_requirement_has_all_of_alpha_and_a_share_of_beta():
    logs = genuine(0.08, range(120)), impostors(0.002, range(120))
    result = dperf.certify(logs, plan=plan(frr=FRR, far=FAR))
    for name, log, limit in (("frr", logs[0], 0.05), ("far", logs[1], 0.01)):
        alone = decide(log, limit=limit, acceptable=limit / 2, alpha=0.2, beta=0.05)
        found = row(result, name)
        assert (found["verdict"], found["stopped_at"]) == (alone.verdict, alone.subjects)
        assert found["bound"] == pytest.approx(alone.bound)
        assert found["later_people"] == 120 - alone.subjects
        assert found["later_errors"] == log.error.sum() - alone.errors
        assert found["later_attempts"] == len(log) - alone.attempts
    assert result.attrs["verdict"] == "fail"


def test_it_says_what_is_open_and_how_many_more_people_that_needs():
    both = plan(frr=FRR, far=FAR)
    first_day = [genuine(0, range(50)), impostors(0, range(50))]
    result = dperf.certify(first_day, plan=both)
    assert result.attrs["verdict"] == "continue"
    assert row(result, "frr")["verdict"] == "pass"
    more = int(row(result, "far")["more_people"])
    assert 50 + more == pytest.approx(81, abs=4)

    # The settled requirement needs no more data.
    result = dperf.certify([*first_day, impostors(0, range(50, 50 + more + 4))], plan=both)
    assert result.attrs["verdict"] == "pass"
    assert any("unless it is under 2% of people" in note for note in result.attrs["notes"])


@pytest.mark.parametrize("later_people", [range(90, 130), range(90)], ids=["new", "returning"])
@pytest.mark.parametrize(("rate", "later_rate"), [(0, 0.5), (0.3, 0)])
def test_later_data_never_changes_a_settled_requirement(later_people, rate, later_rate):
    both = plan(frr=FRR, far=FAR)
    first_day = [genuine(rate, range(90)), impostors(rate, range(90))]
    second_day = [genuine(later_rate, later_people, 1), impostors(later_rate, later_people, 1)]
    before = dperf.certify(first_day, plan=both)
    after = dperf.certify(first_day + second_day, plan=both)
    assert before.attrs["verdict"] == ("fail" if rate else "pass")
    assert after[SETTLED_FIELDS].equals(before[SETTLED_FIELDS])
    added = (after.later_attempts - before.later_attempts).values.tolist()
    assert added == [len(log) for log in second_day]


def test_files_with_dates_may_come_in_any_order():
    first = genuine(0, range(40)).assign(date="2026-03-01")
    second = genuine(0.5, range(40, 80)).assign(date="2026-03-02")
    results = [dperf.certify(logs, plan=plan(frr=FRR)) for logs in ([first], [second, first])]
    assert results[1][SETTLED_FIELDS].equals(results[0][SETTLED_FIELDS])
    assert results[1].attrs["verdict"] == "pass"


def test_a_file_for_each_finger_is_one_visit():
    index = genuine(0, range(60)).assign(finger="index")
    thumb = genuine(0.3, range(60)).assign(finger="thumb")
    said = dperf.certify([index, thumb], plan=plan(frr=FRR) | {"files": "instances"})
    one_day = [index.assign(time="2026-03-01 09:00"), thumb.assign(time="2026-03-01 14:00")]
    dated = dperf.certify(one_day, plan=plan(frr=FRR))
    assert said.attrs["verdict"] == dated.attrs["verdict"] == "fail"

    # Nothing need be said where both readings agree.
    good_thumb = genuine(0, range(60)).assign(finger="thumb")
    found = row(dperf.certify([index, good_thumb], plan=plan(frr=FRR)), "frr")
    assert (found["verdict"], found["attempts"]) == ("pass", 20 * found["stopped_at"])


@pytest.mark.parametrize(("rate", "later_rate"), [(0, 0.3), (0.09, 0)])
@pytest.mark.parametrize("sign", ["plan", "dates", "new people", None])
def test_later_fingers_of_earlier_people_change_no_verdict(sign, rate, later_rate):
    index = genuine(rate, range(60)).assign(finger="index")
    thumb = pd.concat(
        genuine(later_rate, range(150 if sign == "new people" else 60), 1).assign(finger=finger)
        for finger in ("thumb", "middle", "ring")
    )
    frr = plan(frr=FRR) | ({"files": "days"} if sign == "plan" else {})
    if sign == "dates":
        index["date"] = "2026-03-01"
        thumb["date"] = "2026-03-02"
    before = dperf.certify([index], plan=frr)
    assert before.attrs["verdict"] == ("fail" if rate else "pass")
    if sign is None:
        with pytest.raises(dperf.DperfError) as refusal:
            dperf.certify([index, thumb], plan=frr)
        assert messages.FINGERS_OR_DAYS.matches(refusal.value.note)
        return
    after = dperf.certify([index, thumb], plan=frr)
    assert after[SETTLED_FIELDS].equals(before[SETTLED_FIELDS])
    assert (after.later_attempts - before.later_attempts).item() == len(thumb)
    assert any("came after it was settled" in note for note in after.attrs["notes"])


def test_a_shell_may_list_day_10_before_day_2(tmp_path):
    days = [tmp_path / f"day{day}.csv" for day in range(1, 11)]
    for number, path in enumerate(days):
        people = range(10 * number, 10 * number + 10)
        genuine(0.4 * (number == 9), people).to_csv(path, index=False)
    before, after = (dperf.certify(sorted(each), plan=plan(frr=FRR)) for each in (days[:9], days))
    assert before.attrs["verdict"] == "pass"
    assert after[SETTLED_FIELDS].equals(before[SETTLED_FIELDS])


HALF_AND_HALF = {"crew": {"quotas": {"sex": {"f": [0.4, 0.6], "m": [0.4, 0.6]}}}}


@pytest.mark.parametrize(("rate", "verdict"), [(0, "pass"), (0.5, "fail")])
def test_people_who_fill_a_quota_are_tested_too(rate, verdict):
    men = genuine(0, range(60)).assign(sex="m")
    women = genuine(rate, range(60, 120)).assign(sex="f")
    frr = plan(frr=FRR) | HALF_AND_HALF
    waiting = row(dperf.certify(men, plan=frr), "frr")
    assert (waiting["verdict"], waiting["more_people"]) == ("continue", 40)
    result = dperf.certify([men, women], plan=frr)
    assert result.attrs["verdict"] == verdict
    if verdict == "pass":
        assert row(result, "frr")["stopped_at"] == 100
        assert result["crew_people"].values.tolist() == [40, 60]


def test_people_after_the_stop_break_no_quota():
    first_day = genuine(0, range(60))
    first_day["sex"] = np.where(first_day.subject % 2, "f", "m")
    later = genuine(0, range(60, 200)).assign(sex="m")
    result = dperf.certify([first_day, later], plan=plan(frr=FRR) | HALF_AND_HALF)
    assert result.attrs["verdict"] == "pass"
    assert result.attrs["crew_size"] == row(result, "frr")["stopped_at"] < 60


@pytest.mark.parametrize("assumption", ["typical", "none"])
def test_a_pass_rests_on_as_many_people_as_the_plan_asks_for(assumption):
    far = FAR | {"limit": 0.1, "assumption": assumption}
    both = plan(frr=FRR | {"min_attempts": 1100}, far=far) | {"crew": {"min_people": 100}}
    result = dperf.certify([genuine(0, range(120)), impostors(0, range(120))], plan=both)
    assert result.attrs["verdict"] == "pass"
    assert [row(result, name)["stopped_at"] for name in ("frr", "far")] == [110, 100]


def test_no_pass_while_all_errors_over_all_attempts_are_over_the_limit():
    log = pd.DataFrame({"subject": range(200), "transaction": 1, "error": False})
    unlucky = pd.DataFrame({"subject": 200, "transaction": range(50), "error": True})
    result = dperf.certify(pd.concat([log[:3], unlucky, log[3:]]), plan=plan(frr=FRR))
    assert result.attrs["verdict"] == "continue"
    assert any("those who erred made more attempts" in note for note in result.attrs["notes"])


def test_a_last_person_with_fewer_trials_does_not_hold_up_the_rest():
    fingers = pd.concat(genuine(0, range(60)).assign(finger=name) for name in ("index", "thumb"))
    assert dperf.certify(fingers[:-1], plan=plan(frr=FRR)).attrs["verdict"] == "pass"
    in_rounds = plan(frr=FRR) | {"files": "instances"}
    assert dperf.certify(fingers[:800], plan=in_rounds).attrs["verdict"] == "continue"


def test_a_person_who_has_not_finished_does_not_decide():
    log = genuine(0, range(60))
    people = int(row(dperf.certify(log, plan=plan(frr=FRR)), "frr")["stopped_at"])
    verdicts = [
        dperf.certify(log[:rows], plan=plan(frr=FRR)).attrs["verdict"]
        for rows in (10 * people - 3, 10 * people)
    ]
    assert verdicts == ["continue", "pass"]


def test_a_requirement_without_data_stays_open_and_gives_its_least_size():
    result = dperf.certify(genuine(0, range(60)), plan=plan(frr=FRR, far=FAR | {"limit": 1e-4}))
    assert result.attrs["verdict"] == "continue"
    assert row(result, "far")["more_people"] == 240


def test_a_group_that_comes_later_changes_no_other_group():
    by_age = plan(frr=FRR | {"by": "age"})
    young = genuine(0.06, range(150)).assign(age="young")
    later = genuine(0, range(150, 160)).assign(age="adult")
    before, after = (dperf.certify(logs, plan=by_age) for logs in ([young], [young, later]))
    assert row(before, "frr: age young")["verdict"] == "fail"
    assert row(after, "frr: age young")["stopped_at"] == row(before, "frr: age young")["stopped_at"]
    assert row(after, "frr: age adult")["verdict"] == "continue"


def test_the_shares_of_beta_add_up_to_at_most_one():
    checked = read_plan(plan(pad={"error": "iapar", "limit": 0.1, "by": ["age", "sex"]}))
    shares = [
        early_risks.share_of_test(
            checked,
            checked.requirements[0],
            earlier_species=species,
            attribute=attribute,
            earlier_groups=group,
        )
        for species in range(60)
        for attribute, groups in (("", 1), ("age", 60), ("sex", 60))
        for group in range(groups)
    ]
    assert 0.95 < sum(shares) < 1


def test_one_species_fails_the_plan():
    attacks = [
        genuine(rate, range(15)).assign(species=name) for name, rate in (("a", 0), ("b", 0.5))
    ]
    log = pd.concat(attacks).rename(columns={"error": "accepted"})
    result = dperf.certify(log, plan=plan(pad={"error": "iapar", "limit": 0.15}))
    assert [row(result, f"pad: {name}")["verdict"] for name in "ab"] == ["pass", "fail"]
    assert result.attrs["verdict"] == "fail"


@pytest.mark.parametrize(("error", "word"), [("fta", "FTA"), ("fte", "FTE")])
def test_failures_to_acquire_and_to_enrol_are_tested_too(error, word):
    failed = np.random.default_rng(0).random(80) < 0.3
    log = pd.DataFrame({"subject": range(80), "result": np.where(failed, word, "accept")})
    found = row(dperf.certify(log, plan=plan(own={"error": error, "limit": 0.05})), "own")
    counts = pd.DataFrame({"subject": range(80), "errors": failed * 1, "attempts": 1})
    alone = decide(counts, limit=0.05, acceptable=0.025, alpha=0.2)
    assert (found["verdict"], found["stopped_at"]) == ("fail", alone.subjects)
    assert found["errors"] == failed[: alone.subjects].sum()


def test_retries_count_as_one_transaction():
    subject, transaction, attempt = np.indices((60, 5, 2)).reshape(3, -1)
    log = pd.DataFrame({"subject": subject, "transaction": transaction, "accepted": attempt == 1})
    found = row(dperf.certify(log, plan=plan(frr=FRR)), "frr")
    assert (found["verdict"], found["errors"]) == ("pass", 0)
    assert found["attempts"] == 5 * found["stopped_at"]


def test_a_log_sorted_by_its_errors_is_refused():
    log = genuine(0.08, np.random.default_rng(0).permutation(200))
    by_errors = log.groupby("subject").error.transform("sum").argsort(kind="stable")
    with pytest.raises(dperf.DperfError, match="sorted"):
        dperf.certify(log.iloc[by_errors], plan=plan(frr=FRR))
