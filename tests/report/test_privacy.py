"""A report leaves the lab: no note or error brings a subject id or a folder into it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf.fields import FIELDS
from dperf.messages import Message
from dperf.report.kinds import KINDS
from dperf.results import NOTE_DETAILS, note_attrs
from dperf.sweep.store import open_tree, results_store

LEFT_OUT = "Some notes or errors are left out."
SECRET = Message("test-secret", "{count} rows of {subject} are odd.", public=["count"])
CONFIG = """
    [scores.good]
    generator = "scores"
    people = 30
    [scores.missing]
    path = "Ward-7/missing.csv"
    [scores.unreadable]
    path = "Ward-7/unreadable.csv"
    [scores.repeated]
    path = "Ward-7/repeated.csv"
    [scores.unmatched]
    path = "Ward-7/samples.csv"
    subject_pattern = "^x(.)"
    [analyses.identification]
    confidence = 0.9
"""


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def failed_sweep(tmp_path):
    """The tree of a sweep in which four cells failed, each for another reason."""
    folder = tmp_path / "Ward-7"
    folder.mkdir()
    people = np.array(["Patient-A", "Patient-B", "Patient-C"])
    probe, reference = np.random.default_rng(0).integers(3, size=(2, 60))
    table = pd.DataFrame({"probe_subject": people[probe], "reference_subject": people[reference]})
    table["score"] = np.arange(60) + 40.0 * (probe == reference)
    table.to_csv(folder / "repeated.csv", index=False)
    table.set_axis(["probe", "reference", "score"], axis=1).to_csv(
        folder / "samples.csv", index=False
    )
    table["score"] = [*table["score"][:-1], "Patient-D"]
    table.to_csv(folder / "unreadable.csv", index=False)
    (tmp_path / "sweep.toml").write_text(CONFIG)
    with pytest.raises(dperf.DperfError, match="4 of 5 cells failed"):
        dperf.run(tmp_path / "sweep.toml", out=tmp_path / "out")
    return open_tree(results_store(tmp_path / "out"))


def test_a_sweeps_errors_are_shown_without_ids_or_paths(failed_sweep, page, section, tmp_path):
    errors = list(failed_sweep.attrs["failures"].values())
    assert sum("Patient-" in error for error in errors) >= 3
    assert sum("Ward-7" in error for error in errors) >= 2
    dperf.write_report(failed_sweep, page)
    for secret in ("Patient-", "Ward-7", tmp_path.name):
        assert secret not in page.read_text()
    answer = section(page, "answer")
    assert answer.count("This part of the sweep failed.") == 4
    assert "scores=missing . This part of the sweep failed. [withheld] does not exist." in answer


def test_a_sweep_over_files_names_no_folder(page, section, tmp_path):
    files = ["Ward 7/a.npy", "Ward 7/b.npy", "Ward 8/b.npy"]
    for seed, file in enumerate(files):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        np.save(tmp_path / file, dperf.synthetic(20, seed=seed)["score"].values)
    paths = json.dumps([str(tmp_path / file) for file in files])
    config = f"[scores.face]\nsweep.path = {paths}\n[analyses.identification]\n"
    (tmp_path / "sweep.toml").write_text(config)
    dperf.write_report(dperf.run(tmp_path / "sweep.toml", out=tmp_path / "out"), page)
    assert "Ward" not in page.read_text()
    for name in ("a.npy", "file 2", "file 3"):
        assert f"face path={name} 20 measured" in section(page, "answer")


def test_errors_without_codes_are_left_out_and_that_is_said_once(failed_sweep, page, section):
    del failed_sweep.attrs[NOTE_DETAILS]  # as in results that an earlier version stored
    dperf.write_report(failed_sweep, page)
    answer = section(page, "answer")
    assert answer.count("This part of the sweep failed.") == 4
    assert answer.count(LEFT_OUT) == 1
    for secret in ("Patient-", "Ward-7", "[withheld]"):
        assert secret not in page.read_text()


@pytest.fixture(scope="module")
def results_of_every_kind(scores):
    design = {"limit": 0.2, "acceptable": 0.1, "runs": 5}
    evaluation = dperf.evaluate(scores, by="site", confidence=None)
    return [
        *(node.to_dataset() for node in evaluation.subtree),
        dperf.predict(scores, gallery_sizes=1e3, confidence=None),
        dperf.study(scores, keep=10, iterations=2, predictors="binomial"),
        dperf.sequential.plan(**design),
        dperf.sequential.simulate(dperf.sequential.BetaBinomial(0.1), **design),
    ]


@pytest.mark.parametrize("coded", [True, False])
def test_every_kind_of_result_shows_only_the_public_part_of_a_note(
    results_of_every_kind, log, page, monkeypatch, coded
):
    monkeypatch.setattr("dperf.plotting.figures.MAX_PANELS", 0)  # figures hold no notes
    decision = dperf.sequential.decide(log, limit=0.05, acceptable=0.025)
    notes = [
        SECRET(count=count, subject="Patient-A") for count in range(len(results_of_every_kind) + 1)
    ]
    *result_notes, decision_note = notes if coded else map(str, notes)
    results = [
        result.assign_attrs(note_attrs([note]))
        for result, note in zip(results_of_every_kind, result_notes, strict=True)
    ]
    assert "Patient-A" in json.dumps(results[0].attrs)
    dperf.write_report([*results, replace(decision, notes=(decision_note,))], page)
    text = page.read_text()
    assert "Patient-A" not in text
    assert [note.for_report in text for note in notes] == [coded] * len(notes)
    assert text.count(LEFT_OUT) == (0 if coded else 1)


def test_a_report_gives_no_advice_on_options():
    message = Message("test-advice", "`keep=9` is too many. Keep fewer. Or pass `seed=1`.")
    assert message().for_report == "keep is too many. Keep fewer."


def test_a_setting_that_is_a_note_shows_only_its_public_part(scores, page, section):
    result = dperf.verification(scores).assign_attrs(remark=SECRET(count=3, subject="Patient-A"))
    dperf.write_report(result, page)
    assert "Remark 3 rows of [withheld] are odd." in section(page, "audit")


def test_the_answer_chooses_notes_by_their_codes(scores, page, section):
    lookalike = Message("test-lookalike", "FPIR is a rate.")
    result = dperf.identification(scores, fpir=1e-4)
    notes = [*dperf.results.notes_of(result.attrs), lookalike()]
    dperf.write_report(result.assign_attrs(note_attrs(notes)), page)
    assert "FPIR is a rate." in section(page, "answer")
    for words in ("FPIR is from", "is unresolved"):
        assert words in section(page, "audit")
        assert words not in section(page, "answer")


def test_the_report_knows_every_kind_of_result():
    # A certification has pages of its own, and correlations have no report.
    assert set(FIELDS) - set(KINDS) == {"certify", "sequential-correlations"}
