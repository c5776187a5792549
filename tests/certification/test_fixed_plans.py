"""`certify` at a fixed size: rates, groups, species, the crew, the command and the report."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf.measure.bounds import fmr_bounds, rate_bounds

FRR = {"error": "fnmr", "limit": 0.05}
FAR = {"error": "fmr", "limit": 0.01}
PAD = {"error": "iapar", "limit": 0.15, "method": "observed"}


def ids(numbers):
    return [f"volunteer{number}" for number in np.ravel(numbers)]


def genuine(people=120, errors=0, **columns):
    counts = {"errors": errors, "attempts": 10}
    return pd.DataFrame({"subject": ids(range(people)), **counts, **columns})


def impostors(matches):
    probe, reference = np.nonzero(~np.eye(len(matches), dtype=bool))
    sides = {"probe_subject": ids(probe), "reference_subject": ids(reference)}
    return pd.DataFrame(sides | {"result": np.where(matches[probe, reference], "accept", "reject")})


def no_matches(people=120):
    return np.zeros((people, people), bool)


def attacks(**accepts):
    tables = [
        pd.DataFrame({"subject": ids(np.arange(150) % 15), "species": species}).assign(
            result=np.where(np.arange(150) < count, "accept", "reject")
        )
        for species, count in accepts.items()
    ]
    return pd.concat(tables, ignore_index=True)


def judged(logs, plan=None, crew=None, **requirements):
    """The verdict, and the rows by name."""
    result = dperf.certify(logs, plan={**(plan or {}), "requirements": requirements}, crew=crew)
    return result.attrs["verdict"], result.drop_dims(["crew_group", "counted"]).to_pandas()


def test_the_robust_bounds_are_those_of_measure_and_stand_beside_any_other():
    rng = np.random.default_rng(0)
    errors = rng.binomial(10, 0.02, 120)
    matches = rng.random((120, 120)) < 0.002
    logs = [genuine(errors=errors), impostors(matches)]
    verdict, rows = judged(logs, {"sides": 2}, frr=FRR | {"method": "normal"}, far=FAR)
    pairs = np.nonzero(~np.eye(120, dtype=bool))
    frr = rate_bounds(errors, np.full(120, 10), confidence=0.8).high
    far = fmr_bounds(*pairs, matches[pairs], np.ones(120 * 119), confidence=0.8).high
    assert rows["robust_bound"].tolist() == pytest.approx([frr, far])
    assert rows["rate"].tolist() == pytest.approx([errors.mean() / 10, matches[pairs].mean()])
    assert rows.loc["frr", "bound"] < frr
    assert verdict == ("pass" if far <= 0.01 else "fail")


def test_a_requirement_without_data_never_passes_and_a_fail_outranks_it():
    verdict, rows = judged(genuine(), frr=FRR, far=FAR, pad=PAD)
    assert (verdict, rows["verdict"].tolist()) == ("continue", ["pass", "continue", "continue"])
    assert judged(genuine(errors=1), frr=FRR, far=FAR)[0] == "fail"


def test_transactions_and_failures_to_acquire_and_to_enrol():
    rows = [
        *(("ann", "index", 1, result) for result in ("FTA", "reject", "accept")),
        *(("ann", "thumb", 1, result) for result in ("FTA", "FTA")),
        ("bob", "index", 1, "accept"),
        ("bob", "thumb", 1, "FTE"),
    ]
    log = pd.DataFrame(rows, columns=["subject", "finger", "transaction", "result"])
    limits = {name: {"error": name, "limit": 0.3} for name in ("fnmr", "fta", "fte")}
    _, rows = judged(log, {"method": "observed"}, **limits)
    assert rows[["errors", "attempts"]].values.tolist() == [[1, 3], [3, 6], [1, 4]]
    assert rows["verdict"].tolist() == ["fail", "fail", "pass"]


def test_one_bad_group_fails_a_device_that_passes_overall():
    is_old = np.arange(300) % 5 == 0
    log = genuine(300, errors=is_old * 1, age=np.where(is_old, "Old", "young"))
    verdict, rows = judged(log, frr=FRR | {"by": "age"})
    assert (verdict, rows.loc["frr", "group"], rows.loc["frr", "rate"]) == ("fail", "Old", 0.1)
    assert rows.loc["frr: everyone", "verdict"] == "pass"


def test_a_group_that_is_named_or_left_blank_or_only_in_another_log_keeps_the_plan_open():
    sex = np.tile(["female", "male"], 60).astype(object)
    by_sex = {"by": "sex", "method": "observed"}
    assert judged(genuine(sex=sex), frr=FRR | by_sex)[0] == "pass"
    assert judged(genuine(sex=sex), frr=FRR | by_sex | {"groups": ["other"]})[0] == "continue"
    assert judged(genuine(sex=[None, *sex[1:]]), frr=FRR | by_sex)[0] == "continue"
    logs = [genuine(sex=np.sort(sex)), impostors(no_matches(60))]
    _, rows = judged(logs, far=FAR | by_sex)
    assert rows.loc[["far: sex female", "far: sex male"], "verdict"].tolist() == [
        "pass",
        "continue",
    ]


def test_a_groups_fmr_is_within_it_unless_the_plan_says_otherwise():
    is_female = np.arange(40) < 20
    crew = pd.DataFrame({"Subject ID": ids(range(40)), "Sex": np.where(is_female, "f", "m")})
    matches = no_matches(40)
    matches[0, 1:6] = True
    far = FAR | {"by": "sex", "method": "observed"}
    _, rows = judged(impostors(matches), crew=crew, within=far, probe=far | {"pairs": "probe"})
    assert rows.loc["within: sex f", "rate"] == 5 / (20 * 19)
    assert rows.loc["probe: sex f", "rate"] == 5 / (20 * 39)
    assert rows.loc[["within", "probe"], "verdict"].tolist() == ["fail", "pass"]


def test_attacks_are_judged_on_the_worst_species_and_every_species_needs_data():
    verdict, rows = judged(attacks(wax=3, latex=30), pad=PAD)
    assert (verdict, rows.loc["pad", "species"], rows.loc["pad", "rate"]) == ("fail", "latex", 0.2)
    log = attacks(wax=3, latex=9)
    assert judged(log, pad=PAD | {"min_species": 2, "min_attempts": 150})[0] == "pass"
    for keys in ({"species": ["print"]}, {"min_species": 3}, {"min_attempts": 151}):
        assert judged(log, pad=PAD | keys)[0] == "continue"
    log.loc[log["species"] == "wax", "result"] = "FTA"
    assert judged(log, pad=PAD)[0] == "continue"


def test_quotas_take_numbers_in_bands_and_say_how_many_people_would_meet_them():
    age = np.where(np.arange(100) < 80, 25, 60)
    crew = {"quotas": {"age": {"18-40": [0.4, 0.6], "41+": [0.4, 0.6]}}}
    verdict, rows = judged(genuine(100, age=age), {"crew": crew}, frr=FRR)
    assert (verdict, rows.loc["crew", "more_people"]) == ("continue", 34)  # 80 / 134 < 0.6
    age = np.where(np.arange(100) < 60, 25, 60)
    assert judged(genuine(100, age=age), {"crew": crew}, frr=FRR)[0] == "pass"


def test_an_unfinished_crew_neither_passes_nor_fails_unless_the_device_is_plainly_bad():
    plan = {"crew": {"min_people": 245}}
    for people in (10, 200):
        verdict, rows = judged(genuine(people), plan, frr=FRR)
        assert (verdict, rows.loc["frr", "more_people"]) == ("continue", 245 - people)
    assert judged(genuine(50, errors=4), plan, frr=FRR)[0] == "fail"
    logs = [genuine(245), impostors(no_matches(20))]
    assert judged(logs, plan, frr=FRR, far=FAR | {"method": "observed"})[0] == "continue"


def test_fingers_count_as_subjects_only_where_the_plan_says_so():
    probe, probe_finger, reference, finger = np.indices((20, 2, 20, 2)).reshape(4, -1)
    columns = {"VerifyUser": probe, "VerifyFinger": probe_finger}
    columns |= {"EnrollUser": reference, "EnrollFinger": finger}
    is_mated = (probe == reference) & (probe_finger == finger)
    log = pd.DataFrame(columns | {"Decision": np.where(is_mated, "ACCEPT", "REJECT")})
    plan = {"method": "bootstrap", "crew": {"min_instances": 40}}
    _, rows = judged(log, plan, people=FAR, fingers=FAR | {"unit": "instance"})
    assert rows["bound"].tolist()[:2] == pytest.approx([3 / 190, 3 / (40 * 39 / 2 - 20)])
    assert rows.loc["crew", "verdict"] == "pass"
    plan["crew"]["max_instances_each"] = 1
    assert judged(log, plan, far=FAR)[1].loc["crew", "more_people"] == 20


@pytest.mark.parametrize("method", ["robust", "normal", "bootstrap"])
def test_the_order_of_rows_changes_no_bound(method):
    rng = np.random.default_rng(3)
    logs = [genuine(40, rng.binomial(10, 0.2, 40)), impostors(rng.random((40, 40)) < 0.05)]
    shuffled = [log.sample(frac=1, random_state=1) for log in logs]
    bounds = [judged(each, {"method": method}, frr=FRR, far=FAR)[1] for each in (logs, shuffled)]
    assert bounds[0]["bound"].tolist() == pytest.approx(bounds[1]["bound"].tolist(), rel=1e-12)


def test_the_counts_of_pairs_leave_out_failures_and_genuine_rows():
    rng = np.random.default_rng(0)
    probe, reference = rng.integers(30, size=(2, 3000))
    result = rng.choice(["accept", "reject", "FTA"], 3000, p=[0.05, 0.65, 0.3])
    log = pd.DataFrame({"probe_subject": probe, "reference_subject": reference, "result": result})
    counted = (probe != reference) & (result != "FTA")
    errors = result[counted] == "accept"
    once = np.ones(len(errors))
    expected = fmr_bounds(probe[counted], reference[counted], errors, once, confidence=0.8, sides=1)
    found = judged(log, far=FAR)[1].loc["far"]
    assert (found["errors"], found["attempts"]) == (errors.sum(), len(errors))
    assert found["bound"] == pytest.approx(expected.high)


def test_unnamed_targets_may_all_be_one_person_as_evaluate_takes_them():
    log = genuine(200, type="impostor").assign(attempts=199)
    verdict, rows = judged(log, far=FAR | {"limit": 1e-4})
    measured = dperf.evaluate(log, confidence=0.8, sides=1)["decisions"]
    assert rows.loc["far", "bound"] == pytest.approx(float(measured.fmr_high))
    assert rows.loc["far", "bound"] == pytest.approx(1 - 0.2 ** (1 / 200), rel=0.05)
    assert verdict == "fail"


def test_a_finger_that_never_enrolled_counts_beside_a_log_that_names_both_fingers():
    subject, finger = np.indices((10, 2)).reshape(2, -1)
    mated = pd.DataFrame({"subject": ids(subject), "finger": finger, "result": "accept"})
    mated.loc[3, "result"] = "FTE"
    others = impostors(no_matches(10)).assign(probe_finger=0, reference_finger=0)
    plan = {"requirements": {"fte": {"error": "fte", "limit": 0.01, "method": "observed"}}}
    result = dperf.certify([mated, others], plan=plan)
    assert (result.attrs["verdict"], result["rate"].item()) == ("fail", 1 / 20)
    assert result["mated_count"].sel(counted="templates") == 19


def test_a_group_in_the_crews_table_needs_data_too():
    crew = pd.DataFrame({"subject": ids(range(150)), "sex": ["male"] * 120 + ["female"] * 30})
    verdict, rows = judged(genuine(), crew=crew, frr=FRR | {"by": "sex"})
    assert (verdict, rows.loc["frr: sex female", "people"]) == ("continue", 0)


def test_references_of_no_known_group_are_not_taken_to_be_within_it():
    probe, reference = np.indices((20, 20)).reshape(2, -1)
    sides = {"probe_subject": probe, "reference_subject": reference + 20}
    log = pd.DataFrame(sides | {"sex": np.where(probe % 2, "f", "m"), "result": "reject"})
    far = FAR | {"by": "sex", "method": "observed"}
    _, rows = judged(log, within=far, probe=far | {"pairs": "probe"})
    assert rows.loc[["within", "probe"], "verdict"].tolist() == ["continue", "pass"]


def test_attacks_of_no_stated_species_are_not_one_more_species():
    log = attacks(**{"latex": 0, "": 0}).assign(type="attack")
    assert judged(log, pad=PAD | {"min_species": 2})[0] == "continue"


def test_impostors_whose_targets_are_not_named_are_counted_by_person():
    log = genuine(errors=np.arange(120) % 40 == 0, type="impostor")
    _, rows = judged(log, far=FAR, normal=FAR | {"method": "normal"})
    assert rows["rate"].tolist() == [3 / 1200] * 2
    assert (rows["bound"] > rows["rate"]).all()


@pytest.mark.parametrize(
    ("keys", "crew", "code"),
    [
        ({"by": "sex"}, None, "plan-column-missing"),
        ({"by": "name"}, None, "groups-are-people"),
        ({}, pd.DataFrame({"sex": ["f"]}), "crew-without-ids"),
        ({}, pd.DataFrame({"subject": ["x"], "sex": ["f"]}), "crew-of-others"),
        ({}, pd.DataFrame({"subject": ids([1, 1]), "sex": ["f", "m"]}), "crew-conflict"),
    ],
)
def test_groups_that_cannot_be_used_are_refused(keys, crew, code):
    with pytest.raises(dperf.DperfError) as error:
        judged(genuine(name=[f"Name {number}" for number in range(120)]), crew=crew, frr=FRR | keys)
    assert error.value.code == code


PLAN = """
[requirements.frr]
error = "fnmr"
limit = 0.05
[requirements.far]
error = "fmr"
limit = 0.01
[requirements.pad]
error = "iapar"
limit = 0.15
method = "observed"
[report]
product = "Reader <2>"
period = 2026-03-01
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plan.toml").write_text(PLAN)
    return tmp_path


@pytest.mark.parametrize("sign", [1, -1])
def test_the_command_takes_scores_beside_a_log(sign, lab, cli):
    scores = np.random.default_rng(0).normal(size=(60, 60)) + 5 * np.eye(60)
    pd.DataFrame(sign * scores, ids(range(60)), ids(range(60))).to_csv("scores.csv")
    attacks(wax=3).to_csv("attacks.csv", index=False)
    flags = [f"--threshold={3 * sign}", *(["--distance"] if sign < 0 else [])]
    _, out, _ = cli("certify", "scores.csv", "attacks.csv", "--plan", "plan.toml", "--json", *flags)
    document = json.loads(out)
    rows = {row["requirement"]: row for row in document["results"] if "requirement" in row}
    is_mated = np.eye(60, dtype=bool)
    assert rows["frr"]["errors"] == (scores[is_mated] < 3).sum()
    assert rows["far"]["errors"] == (scores[~is_mated] >= 3).sum()
    assert rows["pad"]["rate"] == 0.02
    assert document["settings"]["threshold"] == 3 * sign


def test_a_later_export_of_a_log_is_refused(lab):
    for people in (0, 60, 120):
        genuine()[:people].to_csv(f"{people}.csv", index=False)
    assert judged(["0.csv", "120.csv"], frr=FRR)[0] == "pass"
    with pytest.raises(dperf.DperfError, match=r"Leave out 60\.csv"):
        judged(["120.csv", "60.csv"], frr=FRR)


def test_a_copy_of_a_log_is_refused(lab, cli):
    for name in ("a.csv", "copy.csv"):
        genuine().to_csv(name, index=False)
    status, _, errors = cli("certify", "a.csv", "copy.csv", "--plan", "plan.toml")
    assert status == 2
    assert "would count twice" in errors


def test_the_report_has_the_verdict_first_says_what_is_lacking_and_names_nobody(lab, cli):
    names = [f"Private Name {number}" for number in range(120)]
    with pd.ExcelWriter("volunteer1.xlsx") as book:
        genuine(errors=np.arange(120) % 60 == 0).to_excel(book, sheet_name="Genuine", index=False)
        attacks(wax=3).to_excel(book, sheet_name="Attacks", index=False)
        crew = pd.DataFrame({"subject": ids(range(120)), "name": names, "age": 34})
        crew.to_excel(book, sheet_name="Crew", index=False)
    logs = [f"{lab}/volunteer1.xlsx#{sheet}" for sheet in ("Genuine", "Attacks", "Crew")]
    flags = "--plan", "plan.toml", "--report", "report.html"
    status, out, _ = cli("certify", *logs[:2], "--crew", logs[2], *flags)
    assert status == 0
    assert out.startswith("Verdict: continue. Still open: far (no data).")
    assert re.search(r"pad \(wax\) +pass +0.0200", out)

    page = (lab / "report.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*?)</h2>", page)[0] == "Verdict"
    for text in (
        "2 of 1,200",
        "Reader &lt;2&gt;",
        "2026-03-01",
        "age: 30-39",
        "Any data for: far.",
    ):
        assert text in page
    assert "Of the crew: gender; ethnicity." in page
    assert "In the plan: laboratory; configuration;" in page
    for private in ("volunteer", "Private", str(lab), "withheld"):
        assert private not in page


def test_the_counts_for_the_report():
    log = pd.concat([impostors(np.eye(5, k=1, dtype=bool))] * 2, ignore_index=True)
    log["probe_sample"] = np.repeat(["a", "b"], 20)
    log.loc[1, "result"] = "FTA"
    result = dperf.certify(log, plan={"requirements": {"far": FAR}})
    counts = result["non_mated_count"].to_pandas()
    assert counts[["people", "templates", "samples", "attempts"]].tolist() == [5, 5, 10, 39]
    assert counts[["errors", "left out: failures to acquire or compare"]].tolist() == [8, 1]
    assert result["mated_count"].isnull().all()


def test_the_plot_has_each_bound_as_a_multiple_of_its_limit():
    plan = {"requirements": {"frr": FRR, "far": FAR}}
    result = dperf.certify(genuine(), plan=plan)
    ax = dperf.plot.requirements(result)
    (bar,) = ax.collections[0].get_segments()
    assert bar[:, 0].tolist() == [0, result["bound"].values[0] / 0.05]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["frr (5%)", "far (1%)"]
    assert [text.get_text() for text in ax.texts] == ["no data"]


def test_the_report_says_that_rows_were_filtered(tmp_path):
    log = genuine(device=np.tile(["a", "b"], 60))
    result = dperf.certify(log, plan={"requirements": {"frr": FRR}}, where={"device": "a"})
    page = dperf.write_report(result, tmp_path / "report.html").read_text(encoding="utf-8")
    assert result["people"].item() == 60
    assert "a filter kept only some rows" in page
