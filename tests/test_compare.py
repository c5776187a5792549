"""Several matchers on one command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf.formatting import attributed

PEOPLE = [f"p{number}" for number in range(60)]


def matrix(seed):
    values = dperf.synthetic(60, separation=3, seed=seed).score.values.astype(float)
    return pd.DataFrame(values, PEOPLE, PEOPLE)


def pairs(seed):
    return matrix(seed).rename_axis(index="probe_subject", columns="reference_subject").stack()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matrix(0).to_csv("a.csv")
    matrix(1)[::-1].to_csv("b.csv")


def results(cli, *arguments):
    status, out, errors = cli(*arguments, "--json")
    assert status == 0, errors
    return json.loads(out)


@pytest.mark.parametrize(
    "verb", ["evaluate", "predict --gallery-size 1e3", "study --keep 9 --gallery-size 5e1"]
)
def test_each_matcher_gets_the_results_that_it_gets_alone(cli, verb):
    both = results(cli, *verb.split(), "a.csv", "b.csv", "--compare")
    for name in "ab":
        alone = results(cli, *verb.split(), f"{name}.csv")
        own = [row for row in both["results"] if row["scores"] == name]
        assert own == [{"scores": name, **row} for row in alone["results"]]
        assert alone["settings"].pop("reading")[0] in both["settings"]["reading"]
        assert both["settings"]["scores"][name] == alone["settings"]


def test_they_share_tables_and_plots(cli):
    _, out, errors = cli("evaluate", "a.csv", "b.csv", "--compare", "--plot", "both.svg")
    heading, first, second = out.partition("Equal error rate\n")[2].splitlines()[:3]
    assert [line.split()[0] for line in (heading, first, second)] == ["Matcher", "a", "b"]
    assert f"{dperf.verification(dperf.load('b.csv')).eer.item():.4f}" == second.split()[1]
    assert (out.count("Verification:"), errors.count("FPIR is from")) == (1, 1)
    assert Path("both.svg").read_text(encoding="utf-8").count(">b</text>") == 4


def test_columns_of_one_table_are_compared_and_never_dropped(cli):
    pd.DataFrame({"face": pairs(0), "finger": pairs(1)}).to_csv("table.csv")
    asked = "evaluate", "table.csv", "--score-column", "face", "--score-column", "finger"
    rows = results(cli, *asked, "--compare")["results"]
    expected = [dperf.verification(dperf.load(file)).eer.item() for file in ("a.csv", "b.csv")]
    assert [(row["scores"], row["eer"]) for row in rows if "eer" in row] == [
        *zip(["face", "finger"], expected, strict=True)
    ]
    status, _, errors = cli(*asked)
    assert (status, "--compare" in errors) == (2, True)


@pytest.mark.parametrize("verb", ["evaluate", "report", "import -o s.zarr"])
@pytest.mark.parametrize("layout", ["matrix", "pairs"])
def test_files_of_the_same_people_are_not_pooled_unasked(cli, verb, layout):
    if layout == "pairs":
        pairs(0).rename("score").to_csv("a.csv")
        pairs(1).rename("score").sample(frac=1, random_state=0).to_csv("b.csv")
    status, out, errors = cli(*verb.split(), "a.csv", "b.csv")
    assert (status, out, "--compare" in errors, "--shards" in errors) == (2, "", True, True)
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "b.csv"]
    (facts,) = results(cli, "info", "a.csv", "b.csv", "--shards")["results"]
    assert facts["genuine_pairs"] == 120


@pytest.mark.parametrize("split", ["rows", "unlabelled rows", "references"])
def test_true_shards_need_no_flag(cli, split):
    for half, file in enumerate(("1.csv", "2.csv")):
        if split == "references":
            pairs(0).rename("score")[np.arange(3600) % 2 == half].to_csv(file)
        else:
            rows = matrix(0)[30 * half : 30 * (half + 1)]
            rows.to_csv(file, index=split == "rows", header=split == "rows")
    pooled, whole = results(cli, "evaluate", "1.csv", "2.csv"), results(cli, "evaluate", "a.csv")
    assert pooled["results"][0]["eer"] == whole["results"][0]["eer"]
    assert "pooled as shards" in cli("evaluate", "1.csv", "2.csv")[2]


def test_files_of_one_name_are_told_apart_by_their_folders(cli):
    for folder, file in (("old", "a.csv"), ("new", "b.csv")):
        Path(folder).mkdir()
        Path(file).rename(f"{folder}/scores.csv")
    found = results(cli, "evaluate", "old/scores.csv", "new/scores.csv", "--compare")
    assert list(found["settings"]["scores"]) == ["old", "new"]
    assert cli("evaluate", "old/scores.csv", "old/scores.csv", "--compare")[0] == 2


def test_an_error_names_its_matcher(cli):
    matrix(1).iloc[:20, :20].to_csv("b.csv")
    status, out, errors = cli("study", "a.csv", "b.csv", "--compare", "--keep", 30)
    assert (status, out, errors.splitlines()[-1].startswith("Error: b: ")) == (2, "", True)


def test_a_text_is_said_once_with_those_it_holds_for():
    texts = {"a": ["all", "some"], "b": ["all", "some"], "c": ["all", "one"]}
    assert attributed(texts) == ["all", "a; b: some", "c: one"]
