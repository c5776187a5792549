"""A lab's own files, under the lab's own names for its columns."""

import pandas as pd
import pytest

import dperf
from dperf.certification.wording import verdict_summary
from dperf.cli.values import rate_of
from dperf.errors import DperfError
from dperf.logs import read_logs
from dperf.messages import certification as messages
from dperf.messages import logs as log_messages
from dperf.report.certification import _findings_table
from dperf.results import notes_of, tables

PEOPLE = [f"V{number}" for number in range(30)]


def attempts(verdict, **columns):
    return pd.DataFrame({"Volunteer": PEOPLE, "Verdict": verdict, **columns})


@pytest.mark.parametrize(
    ("name", "cells", "rates"),
    [
        ("Material", ["Gelatin", "silicone", "Wood glue"], ("iapar",)),
        ("Material", ["Paper", "Recipe 7", "Paper"], ("iapar",)),
        ("Made of", ["Gelatin", "Play-Doh", "Wood glue"], ("iapar",)),
        ("Material", ["Skin", "Latex", "Latex"], ("fnmr", "iapar")),
        ("Gloves", ["latex", "nitrile", "none"], ("fnmr",)),
    ],
)
def test_materials_mark_attacks(name, cells, rates):
    assert dperf.read_log(attempts("Reject", **{name: cells * 10})).rates == rates


def test_unknown_materials_are_refused_if_mostly_rejected():
    with pytest.raises(DperfError) as refusal:
        dperf.read_log(attempts("Reject", Material="M1"))
    assert log_messages.MAY_NAME_SPECIES.matches(refusal.value.note)
    assert dperf.read_log(attempts("Accept", Material="glass")).rates == ("fnmr",)
    assert dperf.read_log(attempts("Reject", Material="M1"), columns={"species": ""}).rates == (
        "fnmr",
    )


def test_each_column_applies_to_the_files_that_have_it(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"Badge": PEOPLE, "Verdict": "Accept"}).to_csv("genuine.csv", index=False)
    cross = {"Presenter": PEOPLE, "Enrollee": PEOPLE[::-1], "Verdict": "Reject"}
    pd.DataFrame(cross).to_csv("cross.csv", index=False)
    pd.DataFrame({"Badge": PEOPLE, "sex": ["f", "m"] * 15}).to_csv("crew.csv", index=False)
    command = ["certify", "genuine.csv", "cross.csv", "--plan", "common-criteria"]
    command += ["--crew", "crew.csv", "--column", "subject=Badge"]
    command += ["--column", "probe_subject=Presenter", "--column", "reference_subject=Enrollee"]
    status, out, errors = cli(*command)
    assert status == 0
    assert "Still open: iapar (no data)." in out
    assert "genuine.csv: Read as" in errors
    assert "probe_subject from Presenter" in errors

    status, _, errors = cli(*command, "--column", "session=Sitting")
    assert status != 0
    assert all(name in errors for name in ("Sitting", "genuine.csv", "cross.csv", "crew.csv"))


def test_a_column_may_be_the_crews_alone():
    crew = pd.DataFrame({"Badge": PEOPLE, "sex": ["f", "m"] * 15})
    plan = {"requirements": {"frr": {"error": "fnmr", "limit": 0.5, "by": "sex"}}}
    options = {"plan": plan, "crew": crew, "columns": {"subject": "Badge"}}
    assert dperf.certify(attempts("Accept"), **options).attrs["verdict"] == "pass"
    with pytest.raises(DperfError) as refusal:
        read_logs([attempts("Accept"), attempts("Reject")], columns={"subject": "Badge"})
    assert log_messages.COLUMN_IN_NO_TABLE.matches(refusal.value.note)


@pytest.mark.parametrize(("limit", "is_over"), [(0.01, True), (0.5, False)])
def test_a_pass_says_when_its_robust_bound_is_over_the_limit(limit, is_over):
    plan = {"requirements": {"frr": {"error": "fnmr", "limit": limit, "method": "observed"}}}
    result = dperf.certify(attempts("Accept"), plan=plan)
    assert result.attrs["verdict"] == "pass"
    warning = messages.ROBUST_BOUND_OVER_LIMIT(bound=result.robust_bound.item(), limit=limit)
    assert any(str(warning) in str(note) for note in notes_of(result.attrs)) == is_over
    table = repr(_findings_table(tables(result)[0]))
    assert "Robust bound" in table
    assert "on the true rate" not in table


def test_decisions_under_an_unknown_name_are_asked_for(tmp_path, cli):
    attempts("Accept").to_csv(tmp_path / "known.csv", index=False)
    assert cli("evaluate", tmp_path / "known.csv")[0] == 0
    pd.DataFrame({"Badge": PEOPLE, "Call": "Accept"}).to_csv(tmp_path / "own.csv", index=False)
    status, _, errors = cli("evaluate", tmp_path / "own.csv", "--column", "subject=Badge")
    assert status != 0
    assert "decision=Call" in errors


def test_rates_may_be_percentages(tmp_path, cli):
    assert [rate_of(text) for text in ("1%", "0.07 %", "1e-3")] == [0.01, 0.0007, 0.001]
    attempts("Accept").to_csv(tmp_path / "log.csv", index=False)
    command = ["evaluate", tmp_path / "log.csv", "--json", "--confidence"]
    assert cli(*command, "80%") == cli(*command, "0.8")
    status, _, errors = cli("predict", tmp_path / "log.csv", "--fpir", "one%")
    assert status != 0
    assert "0.01 or 1%" in errors


def test_notes_count_the_rows_of_all_the_logs():
    days = [attempts(["FTA"] * count + ["Accept"] * (30 - count)) for count in (2, 2, 3)]
    assert read_logs(days).notes == (log_messages.FAILURES_ARE_MISSES(rows=7),)


def early_result(log, **requirement):
    plan = {"stop": "early", "crew": {"min_people": 60}, "requirements": {"rate": requirement}}
    return dperf.certify(log, plan=plan)


def test_the_summary_names_every_group_that_fails():
    log = attempts("Reject", sex=["female", "male"] * 15)
    result = early_result(log, error="fnmr", limit=0.05, by="sex")
    assert verdict_summary(result).startswith("Not met: rate (everyone, sex female, sex male).")


def test_the_summary_says_which_species_needs_the_people():
    log = pd.DataFrame({"subject": range(5), "species": "gelatine", "errors": 0, "attempts": 10})
    latex = log.assign(species="latex", errors=[2, 1, 2, 1, 1])
    result = early_result([log, latex], error="iapar", limit=0.2)
    need = int(result["more_people"].sel(requirement="rate: latex"))
    assert f"(gelatine, latex, about {need} more people for latex)" in verdict_summary(result)


def test_an_unfinished_person_gives_no_second_count_of_people():
    log = pd.DataFrame({"subject": range(40), "errors": 0, "attempts": [10] * 39 + [4]})
    result = early_result(log, error="fnmr", limit=0.05)
    said = " ".join(result.attrs["notes"])
    assert "have 40" in said
    assert "39" not in said
    assert "not counted yet" in said


def test_an_early_report_says_what_its_figures_are(tmp_path):
    pairs = [(probe, reference) for probe in range(130) for reference in range(probe)]
    log = pd.DataFrame(pairs, columns=["probe_subject", "reference_subject"]).assign(error=0)
    result = early_result(log, error="fmr", limit=0.01)
    assert result.attrs["verdict"] == "pass"
    page = dperf.write_report(result, tmp_path / "report.html").read_text()
    assert "Mean rate" in page
    assert page.count("% of people") == 1
    assert "real matchers" in page
