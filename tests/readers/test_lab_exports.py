"""Exports with a title, or with a vendor's own names for their columns."""

import json

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf.readers.formats.candidates import _gallery_batches

IDS = [f"C{number:03}" for number in range(30)]


@pytest.mark.parametrize("end", ["", ";"])
@pytest.mark.parametrize(
    "top",
    [
        [],
        ["Citizen No"],
        ["Subject ID"],
        ["Gallery export", "", "Citizen No"],
        ["Gallery export", "", "subject"],
        ["Gallery", "", "subject"],
        ["Export", "", "Citizen No"],
        ["Gallery export, pilot 2026", ""],
    ],
)
def test_headings_above_one_column_are_no_ids(tmp_path, top, end):
    path = tmp_path / "gallery.csv"
    path.write_text("".join(f"{line}{end}\n" for line in [*top, *IDS]))
    assert [each for ids, _ in _gallery_batches(path) for each in ids] == IDS


def test_a_title_above_one_column_of_scores(tmp_path):
    for name, scores in {"genuine": [0.9, 0.8, 0.7, 0.6], "impostor": [0.1, 0.2, 0.3, 0.4]}.items():
        (tmp_path / name).write_text(
            "\n".join(["Gallery export", "", "Match Score", *map(str, scores)])
        )
    scores = dperf.load(tmp_path / "genuine", impostors=tmp_path / "impostor")
    assert scores["score"].size == 8


def pairs(probe, reference):
    table = pd.MultiIndex.from_product([IDS, IDS], names=[probe, reference]).to_frame(index=False)
    noise = np.random.default_rng(0).normal(size=len(table))
    return table.assign(MatchScore=noise + 3 * (table[probe] == table[reference]))


def test_scores_know_the_names_that_logs_know(tmp_path):
    pairs("VerifyUser", "EnrollUser").to_csv(tmp_path / "finger.csv", index=False)
    assert dperf.verification(dperf.load(tmp_path / "finger.csv")).attrs["genuine_pairs"] == 30


def test_a_column_applies_to_the_matchers_that_have_it(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs("Who", "Whom").to_csv("own.csv", index=False)
    pairs("probe_subject", "reference_subject").to_csv("usual.csv", index=False)
    dperf.save(dperf.load("usual.csv"), "store.zarr")
    command = ["evaluate", "own.csv", "usual.csv", "store.zarr", "--compare", "--json"]
    command += ["--column", "probe_subject=Who", "--column"]
    status, output, _ = cli(*command, "reference_subject=Whom")
    assert status == 0
    assert {"own", "usual", "store"} <= {row["scores"] for row in json.loads(output)["results"]}
    status, _, errors = cli(*command, "reference_subject=Nobody")
    assert status == 2
    assert "Nobody" in errors
