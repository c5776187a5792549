"""Files that are not what they would be read as."""

import re

import numpy as np
import pandas as pd
import pytest

from dperf import DperfError, load, synthetic


def saved(tmp_path, values, name="w.npy"):
    np.save(tmp_path / name, values)
    return tmp_path / name


def vectors(seed=0, shape=(300, 512)):
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape) + rng.normal(size=shape[1])  # each feature has its own mean


@pytest.mark.parametrize("shape", [(300, 512), (128, 128), (40, 64)])
@pytest.mark.parametrize("seed", range(4))
def test_embeddings_do_not_pass_for_a_matrix(tmp_path, seed, shape):
    with pytest.raises(DperfError, match=r"no differently.*metric=.*polarity=.similarity"):
        load(saved(tmp_path, vectors(seed, shape)))


@pytest.mark.parametrize("index", [True, False])
def test_nor_do_those_that_pandas_numbered(tmp_path, index):
    pd.DataFrame(vectors(shape=(50, 64))).to_csv(tmp_path / "w.csv", index=index)
    with pytest.raises(DperfError, match=r"no differently.*metric="):
        load(tmp_path / "w.csv")


def test_nor_do_those_that_are_streamed_or_zipped(tmp_path):
    np.savez(tmp_path / "w.npz", vectors())
    for file in (saved(tmp_path, vectors()), tmp_path / "w.npz"):
        with pytest.raises(DperfError, match="no differently"):
            load(file, scratch=tmp_path)


@pytest.mark.parametrize("polarity", ["similarity", "distance"])
def test_a_matrix_at_chance_loads_when_insisted_on(tmp_path, polarity):
    assert load(saved(tmp_path, vectors()), polarity=polarity).score.shape == (300, 512)


@pytest.mark.parametrize(
    ("people", "separation"), [(3, 1), (10, 1), (40, 1), (300, 0.4), (2000, 0.15)]
)
def test_tiny_matrices_and_weak_matchers_load(tmp_path, people, separation):
    values = np.random.default_rng(1).normal(size=(people, people)) + separation * np.eye(people)
    np.testing.assert_array_equal(load(saved(tmp_path, values)).score, values)


def test_failures_do_not_make_a_matcher_look_like_chance(tmp_path):
    values = np.random.default_rng(0).normal(size=(100, 100)) + 5 * np.eye(100)
    values[np.arange(0, 100, 2), np.arange(0, 100, 2)] = -99
    assert load(saved(tmp_path, values), failed_value=-99).score.isnull().sum() == 50


@pytest.mark.parametrize("file", ["w.npy", "xy.npz", "numbered.csv", "named.csv", "people.csv"])
def test_the_remedy_for_embeddings_works(cli, tmp_path, monkeypatch, file):
    monkeypatch.chdir(tmp_path)
    values, people = vectors(shape=(60, 12)), [f"p{n // 3}" for n in range(60)]
    np.save("w.npy", values)
    np.save("people.npy", people)
    np.savez("xy.npz", X=values, y=people)
    index = pd.MultiIndex.from_arrays([[f"{n}.jpg" for n in range(60)], people])
    table = pd.DataFrame(values, index.set_names(["file", "person"]))
    table.to_csv("numbered.csv")
    table.add_prefix("e").to_csv("named.csv")
    table.add_prefix("e").droplevel("file").to_csv("people.csv")
    status, _, errors = cli("info", file)
    remedy = errors[errors.index("are embeddings") :].split(". ")[0]
    flags = " ".join(re.findall(r"--[\w-]+ [\w=]+", remedy)).replace("FILE", "people.npy")
    assert (status, cli("evaluate", file, *flags.split())[0]) == (2, 0)


@pytest.mark.parametrize(
    "log", ["Date;Subject;Errors;Attempts\n2026-03-02;89;0;3\n", "subject,error\nann,0\nann,1\n"]
)
def test_a_log_of_attempts_is_sent_to_its_verb(write, log):
    with pytest.raises(DperfError, match=r"dperf\.sequential\.decide") as refusal:
        load(write(log))
    assert "dperf sequential decide --report" in refusal.value.note.for_shell


def test_several_matchers_are_pooled_only_if_insisted_on(tmp_path):
    people, files = [f"p{n}" for n in range(30)], [tmp_path / "a.csv", tmp_path / "b.csv"]
    for seed, file in enumerate(files):
        pd.DataFrame(synthetic(30, seed=seed).score.values, people, people).to_csv(file)
    with pytest.raises(DperfError, match=r"compare the same people.*shards=True"):
        load(files)
    assert load(files, shards=True).score.shape == (60, 30)


def test_a_row_of_totals_is_not_another_persons_embedding(write):
    file = write("subject,e0,e1\nann,0.9,0.1\nann,0.8,0.2\nbob,0.1,0.7\nTotal,1.8,1.0\n")
    with pytest.raises(DperfError, match=r'line 5: "Total".*format="embeddings"'):
        load(file, metric="cosine")
    assert load(file, format="embeddings").sizes["probe"] == 4
