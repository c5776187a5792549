"""BEE, BSSR1 and embeddings."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dperf import DperfError
from dperf.readers.load import load
from dperf.scores.attributes import groups
from dperf.scores.vectors import embeddings_of


def bee(values, kind="S"):
    letter = "B" if values.dtype == "u1" else "F"
    header = f"{kind}2\ngallery\nprobes\nM{letter} {values.shape[0]} {values.shape[1]} xV4\x12\n"
    return header.encode() + values.tobytes()


def load_bee(folder, matrix, mask, **options):
    (folder / "s.mtx").write_bytes(matrix)
    (folder / "s.mask").write_bytes(mask)
    return load(folder / "s.mtx", key=folder / "s.mask", **options)


@pytest.mark.parametrize("lazy", [False, True])
def test_bee(tmp_path, sample, lazy):
    mated, distances = sample[0][:, None] == sample[1], -sample[2].astype("<f4")
    mask = np.where(mated, 0xFF, 0x7F).astype("u1")
    mask[2, 7] = 0
    scores = load_bee(tmp_path, bee(distances, "D"), bee(mask), scratch=tmp_path if lazy else None)
    assert scores.attrs["polarity"] == "distance"
    np.testing.assert_array_equal(scores["score"], distances)
    np.testing.assert_array_equal(scores["compared"], mask != 0)
    np.testing.assert_array_equal(scores["probe_subject"] == scores["reference_subject"], mated)


@pytest.mark.parametrize(
    ("marks", "cut", "message"),
    [
        ([[255, 127], [127, 255]], -1, "cut short"),
        ([[255, 127], [3, 255]], None, "row 2, column 1 is not ff"),
        ([[255, 255], [127, 255]], None, "row 2, column 1 is an impostor pair"),
        ([[0, 255], [255, 0]], None, "same_samples=True"),
        ([[255, 127]], None, "shape"),
    ],
)
def test_a_bad_bee_pair_is_explained(tmp_path, marks, cut, message):
    with pytest.raises(DperfError, match=message):
        load_bee(tmp_path, bee(np.eye(2, dtype="<f4"))[:cut], bee(np.array(marks, "u1")))


@settings(max_examples=100)
@given(st.integers(0, 1), st.integers(0, 60), st.binary(max_size=2))
def test_damaged_bee_gives_scores_or_an_explanation(tmp_path_factory, which, at, noise):
    files = [bee(np.eye(2, 3, dtype="<f4")), bee((127 + 128 * np.eye(2, 3)).astype("u1"))]
    files[which] = files[which][:at] + noise + files[which][at + 1 :]
    with contextlib.suppress(DperfError):
        assert load_bee(tmp_path_factory.getbasetemp(), *files)["score"].shape == (2, 3)


def write_bssr1(root, probes, references, matchers, lists=""):
    sets = root / "sets" / "dos" / lists
    sets.mkdir(parents=True, exist_ok=True)
    for name, people in (("users", probes), ("enrollees", references)):
        items = (f'<signature name="{n}.sim" subject_id="{who}"/>' for n, who in enumerate(people))
        (sets / f"{name}.xml").write_text(f'<set xmlns="urn:x">{"".join(items)}</set>')
    for matcher, values in matchers.items():
        (root / "sims" / "dos" / matcher).mkdir(parents=True, exist_ok=True)
        for n, row in enumerate(values):
            lines = ["FRVT2002", len(row), *row, "FRVT2002", ""]
            (root / "sims/dos" / matcher / f"{n}.sim").write_text("\r\n".join(map(str, lines)))


@pytest.mark.parametrize("lists", ["", "li"])
def test_bssr1(tmp_path, sample, lists):
    probes, references, values = sample
    values[3, 4] = -1
    write_bssr1(tmp_path, probes, references, {"li/V": values, "ri/V": values + 1}, lists)
    for scores in (load(tmp_path, score_column="li/V"), load(tmp_path / "sims/dos/li/V")):
        np.testing.assert_array_equal(scores["score"], np.where(values == -1, np.nan, values))
        assert scores["probe_subject"].values.tolist() == probes.tolist()
        assert scores["reference_subject"].values.tolist() == references.tolist()
    with pytest.raises(DperfError, match="score_column: li/V, ri/V"):
        load(tmp_path)


@given(st.integers(0, 30), st.sampled_from([b"", b"\n\n", b"x", b'"', b"\xff", None]))
def test_a_damaged_bssr1_file_is_named(tmp_path_factory, at, noise):
    root = tmp_path_factory.getbasetemp() / "bssr1"
    write_bssr1(root, "ab", "abc", {"face/C": [[9.5, 1.5, 2.5], [1.5, 8.5, 0.5]]})
    path = root / "sims/dos/face/C/1.sim"
    data = path.read_bytes()
    path.write_bytes(data[:at] if noise is None else data[:at] + noise + data[at:])
    try:
        outcome = load(root)["score"].values[1].tolist()
    except DperfError as error:
        outcome = str(error)
    assert outcome == [1.5, 8.5, 0.5] or "1.sim, line" in outcome


@pytest.fixture
def vectors():
    return np.random.default_rng(0).normal(size=(9, 4)).round(3)


def cosines(probes, references):
    units = [side / np.linalg.norm(side, axis=1, keepdims=True) for side in (probes, references)]
    return units[0] @ units[1].T


def test_embeddings_in_npz(tmp_path, vectors):
    arrays = {"probe_subjects": list("ab"), "reference_subjects": list("bacdefg")}
    np.savez(tmp_path / "e.npz", probes=vectors[:2], references=vectors[2:], **arrays)
    scores = load(tmp_path / "e.npz")
    np.testing.assert_allclose(scores["score"], cosines(vectors[:2], vectors[2:]), atol=1e-7)
    assert scores["reference_subject"].values.tolist() == list("bacdefg")
    assert load(tmp_path / "e.npz", metric="euclidean").attrs["polarity"] == "distance"


@pytest.mark.parametrize("name", ["named.csv", "plain.txt", "lists.parquet", "e.npz", "e.npy"])
def test_one_set_of_embeddings(tmp_path, write, vectors, name):
    people, path, options = ["007", "7", "8"] * 3, tmp_path / name, {"metric": "cosine"}
    frame = pd.DataFrame(vectors).add_prefix("e")
    frame.insert(0, "Subject", people)
    if name == "named.csv":
        frame.assign(age=range(20, 29)).to_csv(path)
    elif name == "plain.txt":
        frame.to_csv(path, sep=" ", header=False, index=False)
    elif name == "lists.parquet":
        pd.DataFrame({"subject": people, "vector": list(vectors), "age": 20}).to_parquet(path)
    elif name == "e.npz":
        np.savez(path, embeddings=vectors, labels=people)
    else:
        np.save(path, vectors)
        options["probe_subjects"] = write("subject\n" + "\n".join(people))
    scores = load(path, **options)
    np.testing.assert_allclose(scores["score"], cosines(vectors, vectors), atol=1e-7)
    assert scores["probe_subject"].values.tolist() == people
    assert scores.attrs["same_samples"]
    assert ("age" in scores.coords) == (name in ("named.csv", "lists.parquet"))


def test_an_unnamed_array_is_embeddings_if_the_format_says_so(tmp_path, vectors):
    np.savez(tmp_path / "e.npz", vectors, subjects=list("abc") * 3)
    assert load(tmp_path / "e.npz", format="embeddings")["score"].shape == (9, 9)


def test_embeddings_in_two_files(tmp_path, vectors):
    np.save(tmp_path / "probes.npy", vectors[:3] + 0.5)
    np.save(tmp_path / "gallery.npy", vectors)
    scores = load(tmp_path / "probes.npy", references=tmp_path / "gallery.npy", metric="dot")
    np.testing.assert_allclose(scores["score"], (vectors[:3] + 0.5) @ vectors.T, atol=1e-6)
    assert embeddings_of(scores)


def test_one_group_written_several_ways_is_one_group(tmp_path, write):
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "South")
    sites, people = ["South", "SOUTH", "south.", wide, "South 2"], list("abcde")
    np.savez(
        tmp_path / "s.npz",
        scores=np.eye(5, 6),
        site=sites,
        probe_subjects=people,
        reference_subjects=[*people, "f"],
    )
    table = write([["subject", "region"], *zip(people, sites, strict=True)])
    scores = load(tmp_path / "s.npz", attributes=table)
    for name in ("site", "region"):
        group, names = groups(scores, name)
        assert (group.tolist(), names) == ([0, 0, 0, 0, 1], ["SOUTH", "South 2"])


def test_formats_that_are_held_in_memory_are_refused_past_their_limits(
    tmp_path, write, monkeypatch
):
    monkeypatch.setattr("dperf.tables.archives.MAX_BYTES", 10_000)
    np.savez_compressed(tmp_path / "s.npz", scores=np.eye(40, 50))
    with pytest.raises(DperfError, match=r"past the limit of .* for \.npz"):
        load(tmp_path / "s.npz")
    monkeypatch.setattr("dperf.readers.formats.keyed.MAX_ROWS", 2)
    shards = [write("a x 0.9\nb x 0.1\n", "one"), write("c x 0.2\n", "two")]
    with pytest.raises(DperfError, match="two goes past the limit of 2 rows"):
        load(shards, key=write("a x target\nb x nontarget\n", "trials"))
