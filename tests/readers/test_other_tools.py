"""The lines that other tools write, `where`, and the line that says how a file was read."""

import json

import numpy as np
import pandas as pd
import pytest

import dperf
from dperf import DperfError
from dperf.cli.inputs import ScoreFiles
from dperf.tables.reading import Reading

GENUINE = 70  # more than the lines from which a format is judged
IMPOSTORS = 90


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def trials():
    label = np.repeat([1, 0], [GENUINE, IMPOSTORS])
    return pd.DataFrame(
        {
            "enrol": [f"e{row}" for row in range(len(label))],
            "test": [f"t{row}" for row in range(len(label))],
            "digit": label,
            "sign": 2 * label - 1,
            "word": np.where(label, "target", "nontarget"),
            "score": np.random.default_rng(0).normal(2 * label).round(4),
            "norm": 20.5,
        }
    )


def write(table, name="a.txt", *, header=False, sep=" "):
    table.to_csv(name, sep=sep, header=header, index=False, na_rep="nan")
    return name


def assert_holds(scores, trials):
    mated = scores["mated"].values
    counts = scores["set_aside"].values == 0 if "set_aside" in scores else True
    values = scores["score"].values
    np.testing.assert_array_equal(values[mated], trials.score[trials.digit == 1])
    np.testing.assert_array_equal(values[~mated & counts], trials.score[trials.digit == 0])


@pytest.mark.parametrize(
    "columns",
    [
        "enrol test digit score",  # SpeechBrain
        "enrol test score word",  # WeSpeaker
        "enrol test score word norm norm norm norm",
        "enrol test score digit",
        "sign score",  # bob.measure
        "score digit",
    ],
)
def test_lines_of_a_score_and_a_label(trials, columns):
    trials.loc[0, "test"] = "e0"
    trials.loc[3, "score"] = np.nan
    assert_holds(dperf.load(write(trials[columns.split()])), trials)


def test_bobs_lines_whose_probes_are_numbered_0_and_1_stay_bobs():
    claimed, real, probe = np.indices((9, 9, 2)).reshape(3, -1)
    table = pd.DataFrame({"claimed": claimed, "real": real}).map("p{}".format)
    table = table.assign(probe=probe, score=np.linspace(0, 1, len(table)) + (claimed == real))
    scores = dperf.load(write(table.sort_values("probe", ascending=False)))
    assert Reading.of(scores.attrs).format == "bob"
    assert scores["mated"].sum() == 18


def test_asvspoof_2019_names_the_species(trials):
    spoofs = pd.DataFrame({"source": ["A07", "A08", "A08"], "word": "spoof", "score": [9, 9, -9]})
    table = pd.concat([trials.assign(source="bonafide")[list(spoofs)], spoofs])
    scores = dperf.load(write(table))
    assert_holds(scores, trials)
    iapar = dperf.verification(scores, fmr=0.1)["iapar"]
    assert iapar.to_series().droplevel(0).to_dict() == {"A07": 1, "A08": 0.5}


def test_asvspoof_5(trials):
    spoof = pd.DataFrame([{"enrol": "e0", "test": "fake", "word": "spoof", "score": 9}])
    table = pd.concat([trials, spoof]).rename(columns={"enrol": "spk", "test": "filename"})
    ids = table[["spk", "filename"]]
    scores = ids.assign(**{"cm-score": "-", "asv-score": "-", "sasv-score": table.score})
    cm_label = np.where(table.word == "spoof", "spoof", "bonafide")
    key = ids.assign(**{"cm-label": cm_label, "asv-label": table.word})
    key_file = write(key, "key.tsv", header=True, sep="\t")
    loaded = dperf.load(write(scores[::-1], header=True, sep="\t"), key=key_file)
    assert_holds(loaded, trials)
    assert dperf.verification(loaded, fmr=0.1)["iapar"].item() == 1


def test_nist_sre_with_two_sides_of_a_call_and_rows_chosen_by_the_key(trials):
    calls = np.arange(len(trials)) % (len(trials) // 2)
    ids = pd.DataFrame({"modelid": calls, "segmentid": calls}).map("id{}".format)
    ids["side"] = np.repeat(["a", "b"], len(trials) // 2)
    key = ids.rename(columns={"segmentid": "segment"})
    key = key.assign(targettype=trials.word, gender=np.where(calls % 2, "male", "female"))
    key_file = write(key, "key.tsv", header=True, sep="\t")
    score_file = write(ids.assign(LLR=trials.score)[::-1], header=True, sep="\t")
    assert_holds(dperf.load(score_file, key=key_file), trials)
    men = dperf.load(score_file, key=key_file, where={"gender": "male"})
    assert_holds(men, trials[calls % 2 == 1])


def test_bare_scores_in_the_order_of_a_key(trials):
    key = write(trials.assign(enrol=range(160), test=range(200, 360))[["enrol", "test", "digit"]])
    np.save("a.npy", trials.score)
    assert_holds(dperf.load("a.npy", key=key), trials)
    assert_holds(dperf.load(write(trials.score, "list.txt"), key=key), trials)
    np.save("a.npy", trials.score[1:])
    with pytest.raises(DperfError, match=r"159 scores.*160 trials"):
        dperf.load("a.npy", key=key)


def test_pyeers_histogram():
    np.savetxt("genuine.txt", [5, 2, 7], fmt="%d")
    np.savetxt("counts.txt", [3, 0, 2, 1], fmt="%d")
    scores = dperf.load("genuine.txt", impostors="counts.txt", format="pyeer-histogram")
    assert scores["score"].values.tolist() == [5, 2, 7, 0, 0, 0, 2, 2, 3]
    np.savetxt("counts.txt", [0.5, 2])
    with pytest.raises(DperfError, match="no histogram"):
        dperf.load("genuine.txt", impostors="counts.txt", format="pyeer-histogram")


@pytest.mark.parametrize(
    ("names", "sep"),
    [
        ("verifTempl enrollTempl returnCode simScore", " "),  # FRTE 1:1
        ("VerificationName EnrollmentName RV Similarity", "\t"),  # MINEX III
    ],
)
def test_nists_match_logs(names, sep):
    probe, reference = np.indices((9, 9)).reshape(2, -1)
    cells = [map("p{}_b".format, probe), map("p{}_a".format, reference), 3 * (probe == 4)]
    cells.append(1 + 9 * (probe == reference))
    table = pd.DataFrame(dict(zip(names.split(), map(list, cells), strict=True)))
    scores = dperf.load(write(table, header=True, sep=sep), subject_pattern="(.*)_")
    assert dperf.identification(scores)["rate"].item() == pytest.approx(8 / 9)


# Choosing rows


@pytest.fixture
def models():
    model, probe, reference = np.indices((3, 5, 5)).reshape(3, -1)
    table = pd.DataFrame({"probe_subject": probe, "reference_subject": reference})
    table["Model Name"] = np.array(["ArcFace", "dlib", "007"])[model]
    table["score"] = np.arange(len(table)) / 100 + (probe == reference)
    write(table.assign(margin=0.1 + model / 4), "a.csv", header=True, sep=",")
    return table.score.to_numpy().reshape(3, -1)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"model_name": " arcface"}, [0]),
        ({"Model Name": 7}, [2]),
        ({"model_name": ["dlib", "7.0"]}, [1, 2]),
    ],
)
def test_where_on_files_and_stores(models, where, kept):
    dperf.save(dperf.load("a.csv"), "a.zarr")
    for path in ("a.csv", "a.zarr"):
        np.testing.assert_allclose(dperf.load(path, where=where)["score"], models[kept].ravel())


def test_where_on_fractions_and_across_shards(models):
    np.testing.assert_allclose(dperf.load("a.csv", where={"margin": ".350"})["score"], models[1])
    table = pd.read_csv("a.csv")
    parts = [
        write(table[:25], "1.csv", header=True, sep=","),
        write(table[25:], "2.csv", header=True, sep=","),
    ]
    np.testing.assert_allclose(dperf.load(parts, where={"model name": "dlib"})["score"], models[1])


@pytest.mark.parametrize(
    ("where", "complaint"),
    [
        ({"colour": "red"}, "column colour, but there are only"),
        ({"model_name": "sface"}, 'which has: "ArcFace", "dlib", "007"'),
        ({"model_name": "dlib", "margin": 0.1}, "No row has"),
        ("model=a", "as a dict"),
    ],
)
@pytest.mark.usefixtures("models")
def test_where_that_cannot_be_met_is_refused(where, complaint):
    with pytest.raises(DperfError, match=complaint):
        dperf.load("a.csv", where=where)


def test_where_chooses_the_probes_of_a_matrix_by_a_file_of_attributes():
    people = list("abcd")
    pd.DataFrame(np.eye(4) + np.arange(16).reshape(4, 4) / 99, people, people).to_csv("a.csv")
    write(pd.DataFrame({"subject": people, "sex": list("fmmf")}), "sex.csv", header=True, sep=",")
    scores = dperf.load("a.csv", attributes="sex.csv", where={"sex": "F"}, same_samples=False)
    assert scores["probe_subject"].values.tolist() == ["a", "d"]


@pytest.mark.usefixtures("models")
def test_commands_choose_compare_and_say_how_they_read(cli):
    assert cli("evaluate", "a.csv")[0] == 2
    _, out, errors = cli("evaluate", "a.csv", "--where", "model name=dlib", "--json")
    line = (
        "a.csv: Read as pairs: probe_subject, reference_subject, score. Only rows with "
        "model name=dlib. Kept to group by: model name. Not used: margin."
    )
    assert errors.splitlines()[0] == line
    assert json.loads(out)["settings"]["reading"] == [line]
    compared = json.loads(cli("evaluate", "a.csv", "--compare", "--json")[1])
    assert list(compared["settings"]["scores"]) == ["ArcFace", "dlib", "007"]


@pytest.mark.usefixtures("models")
def test_where_in_a_sweep(cli, tmp_path):
    source = ["[scores.one]", 'path = "a.csv"', "where = { margin = 0.35 }"]
    (tmp_path / "sweep.toml").write_text(
        "\n".join([*source, "[analyses.verification]", "fmr = 0.1"])
    )
    status, out, errors = cli("run", "sweep.toml", "--json")
    assert status == 0, errors
    records = json.loads(out)["results"]
    assert {record["false_matches"] for record in records if "false_matches" in record} == {2}


@pytest.mark.usefixtures("models")
def test_a_report_says_which_rows_were_chosen_but_names_nobody():
    flags = ["model name=dlib", "probe_subject=3"]
    facts = ScoreFiles.from_flags(["a.csv"], where=flags).provenance("Scores")
    assert facts["Where"] == "model name=dlib and probe_subject=[withheld]"


def test_options_that_a_format_cannot_honour_are_refused(tmp_path):
    np.save("genuine.npy", [3.0, 4.0])
    np.save("impostors.npy", np.eye(2))
    with pytest.raises(DperfError, match="same_samples cannot apply"):
        dperf.load("genuine.npy", impostors="impostors.npy", same_samples=True)
    (tmp_path / "folder").mkdir()
    with pytest.raises(DperfError, match="format=pairs cannot apply"):
        dperf.load("folder", format="pairs")
    dperf.save(dperf.synthetic(9), "a.zarr")
    with pytest.raises(DperfError, match="format does not apply to a store"):
        dperf.load("a.zarr", format="pairs")
