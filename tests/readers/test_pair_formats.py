"""Pair tables, bob, Kaldi, pyeer and lists."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dperf import DperfError
from dperf.readers.load import load


@pytest.fixture
def pairs(sample):
    """Every pair of the sample: both subjects, both sample ids and the score."""
    probes, references, values = sample
    return [
        (probe, reference, f"{probe}-p{row}", f"{reference}-r{at}", str(values[row, at]))
        for row, probe in enumerate(probes)
        for at, reference in enumerate(references)
    ]


@pytest.fixture
def check(pairs, texts):
    def holds_the_pairs(scores, *columns):
        assert scores["score"].values.tolist() == [float(pair[4]) for pair in pairs]
        assert scores["mated"].values.tolist() == [pair[0] == pair[1] for pair in pairs]
        for name in columns:
            at = ["probe_subject", "reference_subject", "probe", "reference"].index(name)
            assert texts(scores, name) == [pair[at] for pair in pairs]

    return holds_the_pairs


@pytest.fixture
def kaldi(pairs):
    scores = [[r, p, score] for _, _, p, r, score in pairs]
    trials = [[r, p, "non" * (a != b) + "target"] for a, b, p, r, _ in pairs]
    return scores[::-1], trials


@pytest.mark.usefixtures("small_blocks")
def test_a_table_in_every_style(write, style, pairs, check):
    header = ["Probe_Subject", "ReferenceSubject", "probe-id", "REFERENCE", "Score"]
    scores = load(write(style([header, *map(list, pairs)])))
    check(scores, "probe_subject", "reference_subject", "probe", "reference")


@pytest.mark.parametrize("name", ["pairs.csv", "pairs.parquet"])
def test_own_names_several_matchers_and_attributes(tmp_path, pairs, check, texts, name):
    frame = pd.DataFrame(pairs, columns=["user", "claim", "probe", "reference", "face"])
    frame = frame.astype({"face": float}).assign(iris=0.5, Site=list("xyz") * 21)
    getattr(frame, f"to_{name.partition('.')[2]}")(tmp_path / name)
    columns = {"probe_subject": "User", "reference_subject": "claim"}
    with pytest.raises(DperfError, match=r"score_column.*face, iris"):
        load(tmp_path / name, columns=columns)
    with pytest.raises(DperfError, match='"probe_subject": NAME'):
        load(tmp_path / name, score_column="face")
    scores = load(tmp_path / name, columns=columns, score_column="FACE")
    check(scores, "probe_subject", "reference_subject")
    assert texts(scores, "site") == list("xyz") * 21
    assert "iris_code" not in scores


def test_pairs_in_npz(tmp_path, pairs, check):
    probes, references, _, _, values = np.array(pairs).T
    arrays = {"probe_subject": probes, "claim": references, "face": values.astype(float)}
    np.savez(tmp_path / "p.npz", **arrays)
    scores = load(tmp_path / "p.npz", score_column="face", columns={"reference_subject": "claim"})
    check(scores, "probe_subject", "reference_subject")


def test_bob_csv_in_shards(write, pairs, check):
    header = ["probe_subject_id", "bio_ref_subject_id", "probe_key", "bio_ref_template_id", "score"]
    first = write([header, *pairs[:20]], "1.csv")
    second = write([row[::-1] for row in [header, *pairs[20:]]], "2.csv")
    check(load([first, second]), "probe_subject", "reference_subject", "probe", "reference")


@pytest.mark.parametrize("order", [(1, 0, 2, 4), (1, 3, 0, 2, 4)])
def test_bob_columns_in_every_style(write, style, pairs, check, order):
    rows = [[pair[at] for at in order] for pair in pairs]
    check(load(write(style(rows))), "probe_subject", "reference_subject", "probe")


def test_columns_of_numbers_need_a_format(write):
    path = write([[str(n % 2), str(n % 3), str(n), str(1.5 - n % 6 // 2)] for n in range(12)])
    with pytest.raises(DperfError, match="pass format"):
        load(path)
    assert load(path, format="bob")["mated"].sum() == 4


def test_one_probe_label_throughout_is_no_id(write):
    assert "probe_code" not in load(write("a a x 0.9\na b x 0.1\nb b x 0.8\n"))


@pytest.mark.usefixtures("small_blocks")
def test_kaldi_in_every_style(write, style, kaldi, check):
    scores, trials = write(style(kaldi[0])), write(style(kaldi[1]), "trials")
    check(load(scores, key=trials, subject_pattern="(.*)-"), "probe_subject", "reference", "probe")


def test_sample_ids_are_not_people(write, kaldi, check):
    scores = load(write(kaldi[0]), key=write(kaldi[1], "trials"))
    check(scores, "probe", "reference")
    assert "probe_subject_code" not in scores


def test_other_speaker_layouts(write, kaldi, check):
    scores, trials = kaldi
    labels_first = write([[str(int(label == "target")), *ids] for *ids, label in trials], "trials")
    check(load(write([[score, *ids] for *ids, score in scores]), key=labels_first), "probe")
    check(load(write(scores[::-1]), subject_pattern=r"^\d+"), "probe_subject")
    joined = [[*row, trial[2].upper()] for row, trial in zip(scores[::-1], trials, strict=True)]
    check(load(write(joined)), "reference")
    check(load(write([row[2:] for row in joined])))


def test_repeated_trials_take_their_scores_in_turn(write):
    key = write("a b target\na c nontarget\na b target\na c nontarget\n", "trials")
    assert load(write("a c 1\na b 8\na b 9\n"), key=key)["score"].values.tolist() == [8, 1, 9, 1]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda s, t: (s[:-2], t), r"trials, line 1: .*007-r0.*7-p0 has no score.*1 more"),
        (lambda s, t: (s, t[:-1]), r"scores.csv, line 1: .*no trial"),
        (lambda s, t: (s, [*t, [*t[0][:2], "target"]]), r"trials, line 64: .*two labels"),
        (lambda s, t: (s, [*t[:5], [*t[5][:2], "maybe"], *t[6:]]), r'trials, line 6: "maybe"'),
        (lambda s, t: ([[*r, r[2]] for r in s], t), r"line 1: .*Columns 3 and 4 are the same"),
        (lambda s, t: ([[*s[0][:2], "oops"], *s[1:]], t), r'line 1, column 3: "oops"'),
        (lambda s, t: ([s[0][:2], *s[1:]], t), r"line 1: .*2 cells"),
        (lambda s, t: (t, s), "The scores come first"),
    ],
)
def test_a_bad_kaldi_pair_is_explained(write, kaldi, damage, message):
    scores, trials = damage(*kaldi)
    with pytest.raises(DperfError, match=message):
        load(write(scores), key=write(trials, "trials"))


@pytest.mark.parametrize(
    ("pattern", "message"), [("(", "not valid"), ("z", "finds nothing"), ("-.(.)", "marked mated")]
)
def test_a_bad_subject_pattern_is_explained(write, kaldi, pattern, message):
    with pytest.raises(DperfError, match=message):
        load(write(kaldi[0]), key=write(kaldi[1], "trials"), subject_pattern=pattern)


def test_true_pairs_make_subjects(write, pairs, check, texts):
    true = [pair[2:4] for pair in pairs if pair[0] == pair[1]]
    path = write([pair[2:] for pair in pairs])
    scores = load(path, key=write(true, "true"))
    check(scores, "probe", "reference")
    for at, name in enumerate(["probe_subject", "reference_subject"]):
        found, right = texts(scores, name), [pair[at] for pair in pairs]
        assert len(set(found)) == len(set(right)) == len(set(zip(found, right, strict=True)))
    with pytest.raises(DperfError, match=r"true, line 8: .*has no score"):
        load(path, key=write([*true, ("p", "r")], "true"))


def test_true_pairs_within_one_set(write, texts):
    path, key = write("a b 9\na c 1\nb c 2\nc d 8\nb a 9\n"), write("a b\nc d\n", "true")
    scores = load(path, key=key, same_samples=True)
    assert scores["mated"].values.tolist() == [True, False, False, True, True]
    assert len(set(texts(scores, "probe_subject"))) == 2


@pytest.mark.parametrize("header", [[], [["Score"]]])
def test_lists_in_every_style(write, style, header):
    genuine, impostors = [9.5, 8.25, 7.5, 8.75, 9.5], [0.5, 1.25, -2.5, 0.75, 1.5, 0.5]
    first, second = ([*header, *([str(value)] for value in side)] for side in (genuine, impostors))
    scores = load(write(style(first)), impostors=write(style(second), "impostors"))
    assert scores["score"].values.tolist() == genuine + impostors
    assert scores["mated"].values.tolist() == [True] * 5 + [False] * 6


def test_lists_and_trials_in_numpy_files(tmp_path):
    genuine, impostors = np.array([9.0, 8.0]), np.arange(6.0).reshape(2, 3)
    np.save(tmp_path / "genuine.npy", genuine)
    np.save(tmp_path / "impostors.npy", impostors.ravel())
    scores = load(tmp_path / "genuine.npy", impostors=tmp_path / "impostors.npy", scratch=tmp_path)
    assert scores["mated"].values.tolist() == [True] * 2 + [False] * 6
    np.savez(tmp_path / "trials.npz", genuine=genuine, impostors=impostors)
    np.testing.assert_array_equal(load(tmp_path / "trials.npz")["impostor"], impostors)
    with pytest.raises(DperfError, match="with impostors"):
        load(tmp_path / "genuine.npy")


def test_lists_as_pandas_writes_them(tmp_path, write):
    genuine, impostors = pd.Series(np.arange(20) + 5.5), write("0.1\n0.2\n", "impostors")
    genuine.to_csv(tmp_path / "genuine.csv")
    assert load(tmp_path / "genuine.csv", impostors=impostors)["mated"].sum() == 20
    genuine.to_csv(tmp_path / "genuine.csv", index=False)
    with pytest.raises(DperfError, match="line 1: 0 may be a score, or the header"):
        load(tmp_path / "genuine.csv", impostors=impostors)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "probe_subject,reference_subject,score\na,a,9\n,b,1\n",
            "line 3: probe_subject is missing",
        ),
        (
            "probe_subject,reference_subject,score,score\na,a,9,9\n",
            'line 1: .*"score" occurs twice',
        ),
        ("probe,reference,score\na,a,9\na,b,1\n", "subject_pattern"),
        ("a b 9\na c 1\nb c 2\n", "with key"),
        ("probe_subject,reference_subject,score\na,b,9\n", "no mated pairs"),
    ],
)
def test_a_bad_table_is_explained(write, content, message):
    with pytest.raises(DperfError, match=message):
        load(write(content))


def test_attributes_join_by_probe(write, kaldi, pairs, texts):
    groups = write("probe,room\n7-p0,quiet\n007-p1,loud\n", "groups.csv")
    scores = load(write(kaldi[0]), key=write(kaldi[1], "trials"), attributes=groups)
    rooms = {"7-p0": "quiet", "007-p1": "loud"}
    assert texts(scores, "room") == [rooms.get(pair[2], "") for pair in pairs]


WORDS = ["a", "b", "1", "0", "0.5", "2,5", "", "target", "score", "probe", "subject", '"', "# "]
TEXTS = st.builds(
    lambda rows, separator: "\n".join(separator.join(row) for row in rows),
    st.integers(1, 6).flatmap(
        lambda width: st.lists(
            st.lists(st.sampled_from(WORDS), min_size=width - 1, max_size=width), max_size=7
        )
    ),
    st.sampled_from(", ;\t"),
)
FORMATS = [None, None, "matrix", "labelled-matrix", "bob", "pairs", "embeddings"]


@settings(max_examples=400)
@given(TEXTS, TEXTS, st.sampled_from([*FORMATS, "key", "impostors", "attributes"]))
def test_any_files_give_scores_or_an_explanation(tmp_path_factory, first, second, how):
    folder = tmp_path_factory.getbasetemp()
    (folder / "first").write_text(",a,b\na,9,1\n" if how == "attributes" else first)
    (folder / "second").write_text(second)
    options = {"format": how} if how in FORMATS else {how: folder / "second"}
    with contextlib.suppress(DperfError):
        assert load(folder / "first", **options)["score"].size
