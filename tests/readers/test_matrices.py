import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dperf import DperfError
from dperf.readers.load import load


def cells(values):
    return [[str(value) for value in row] for row in values.tolist()]


def labelled(probes, references, values, corner=""):
    rows = [[probe, *row] for probe, row in zip(probes, cells(values), strict=True)]
    return [[corner, *references], *rows]


def assert_holds(scores, probes, references, values):
    assert scores["probe_subject"].values.tolist() == list(probes)
    assert scores["reference_subject"].values.tolist() == list(references)
    np.testing.assert_array_equal(scores["score"], values)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("prefix", ["", "s"])
@pytest.mark.parametrize("corner", ["", "probe"])
def test_a_labelled_matrix_in_every_style(write, style, sample, prefix, corner):
    matrix = prefix + sample[0], prefix + sample[1], sample[2]
    assert_holds(load(write(style(labelled(*matrix, corner)))), *matrix)


@pytest.mark.parametrize("whole", [False, True])
def test_an_unlabelled_matrix_in_every_style(styles, write, style, whole):
    values = np.random.default_rng(1).integers(0, 30, (6, 9)) + 50 * np.eye(6, 9, dtype=int)
    values = values if whole else values / 7
    if style in (styles["empty rows"], styles["empty columns"]):  # they could be failures
        with pytest.raises(DperfError, match=r"is empty\. Write nan"):
            load(write(style(cells(values))))
        values = values[:, :6]
    assert_holds(load(write(style(cells(values)))), range(6), range(values.shape[1]), values)


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(4, 12), st.booleans(), st.sampled_from(["", "0", None]))
def test_labels_are_found_or_the_format_is_asked_for(tmp_path_factory, seed, size, whole, corner):
    random = np.random.default_rng(seed)
    references = (random.permutation(size) + random.choice([0, 1, 100])).astype(str)
    probes = references if corner is None else random.permutation(references)
    values = random.integers(0, 12, (size, size)) + 20 * (probes[:, None] == references)
    values = values if whole else values / 7
    rows = cells(values) if corner is None else labelled(probes, references, values, corner)
    path = tmp_path_factory.getbasetemp() / "matrix.csv"
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    options = {"same_samples": False}
    try:
        load(path, **options)
    except DperfError as error:
        assert whole and corner != "" and "--format" in error.note.for_shell  # noqa: PT017, PT018
        options["format"] = "un" * (corner is None) + "labelled-matrix"
    np.testing.assert_array_equal(load(path, **options)["score"], values)


@pytest.mark.parametrize("options", [{}, {"index": False}, {"header": False}, {"sep": " "}])
@pytest.mark.parametrize("names", [None, list("abcdef")])
def test_as_pandas_writes_it(tmp_path, options, names):
    values = np.random.default_rng(2).random((6, 6)) + np.eye(6)
    pd.DataFrame(values, names, names).to_csv(tmp_path / "m.csv", **options)
    scores = load(tmp_path / "m.csv")
    np.testing.assert_array_equal(scores["score"], values)
    np.testing.assert_array_equal(scores["probe_subject"], scores["reference_subject"])


def test_parquet_keeps_float32(tmp_path, sample):
    probes, references, values = sample[0], sample[1][:5], sample[2][:, :5].astype("f4")
    pd.DataFrame(values, probes, references).to_parquet(tmp_path / "m.parquet")
    scores = load(tmp_path / "m.parquet")
    assert_holds(scores, probes, references, values)
    assert scores["score"].dtype == "f4"


def test_text_columns_are_labels_and_attributes_wherever_they_stand(write):
    scores = load(write("Site,S1,id,S2\nNorth,9,s1,1\nnorth,2,s2,8\nSouth,3,s2,7\n"))
    assert_holds(scores, ["s1", "s2", "s2"], ["s1", "s2"], [[9, 1], [2, 8], [3, 7]])
    assert scores["site"].values.tolist() == ["North", "north", "South"]


def test_failures(write):
    scores = load(write(",a,b,c\na,9,NA,-1\nb,,8,nan\n"), failed_value=-1)
    np.testing.assert_array_equal(scores["score"], [[9, np.nan, np.nan], [np.nan, 8, np.nan]])


def test_a_first_row_of_failures_is_not_a_header(write):
    values = np.random.default_rng(3).random((6, 6)) + np.eye(6)
    values[0], values[:, 0] = -1, -1
    text = [[f"{value:.17g}" for value in row] for row in values]
    np.testing.assert_array_equal(load(write(text))["score"], values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",a,b\n", "rows of scores"),
        (",a,b\na,9,1\nb,2\nb,1,8\n", "line 3.*2 cells"),
        (",a,b\na,9\nb,2,7\nb,1,8\n", "line 2.*2 cells"),
        (",a,b\na,9,1,4\nb,2,7\nb,1,8\n", "line 2.*4 cells"),
        ("id,a,b\na,9,1,4\nb,2,7,3\nb,1,8,3\n", "line 2.*4 cells"),
        (",a,b\na,9,oops\nb,2,7\n", 'line 2, column b: "oops" is not a number'),
        (",a,b\na,9,1\n,2,7\n", "line 3: the row's label is missing"),
        (",a,,b\na,9,1,1\nb,2,1,7\n", "line 1: column 3 has no label"),
        ("9.5,1.5\n0.5,8.5,0.1\n1.5,0.5,7.5\n", "line 1.*2 cells"),
        ("9.5,x,0.2\n0.5,8.5,0.1\n1.5,0.5,7.5\n", 'line 1, column 2: "x"'),
        ("x,0.3,0.2\n0.5,8.5,0.1\n1.5,0.5,7.5\n", 'line 1, column 1: "x"'),
        (",a,b,b\na,9,1,1\nb,2,7,7\nb,1,8,8\n", 'line 1: "b" occurs twice.*columns 3 and 4'),
        ("9.5,.1,.1,.3\n.5,8.5,8.5,.1\n.2,.7,.7,7.5\n", "occurs twice.*columns 2 and 3"),
        (",a,b\na,9,1\nb,2,7\nTotal,11,8\n", 'line 4: "Total" does not look like a subject'),
        (",a,b,mean\na,9,1,5\nb,2,8,5\n", 'line 1: "mean" does not look like a subject'),
        (",a,b\n,cm,cm\na,9,1\nb,2,7\n", 'line 2, column a: "cm" is not a number'),
        (",a,b\nc,9,1\nd,2,7\n", "no mated pairs"),
        ("9.5,0.1\n0.2,8.5\n0.3,0.4\n", "3 probes, 2 references"),
        ("0,1,2,3\n1,90,5,6\n2,7,80,4\n3,6,5,70\n", 'format="labelled-matrix"'),
        (",a,b\na,9,inf\nb,2,7\n", "failed_value=inf"),
        (",a,b\na,1,9\nb,8,2\n", 'polarity="distance"'),
    ],
)
def test_a_bad_matrix_is_explained(write, content, message):
    with pytest.raises(DperfError, match=r"scores\.csv.*" + message):
        load(write(content))


def test_shards_may_order_their_columns_differently(write):
    first, second = write(",a,b\na,9,1\n", "1.csv"), write(",b,a\nb,8,2\n", "2.csv")
    assert_holds(load([first, second]), "ab", "ab", [[9, 1], [2, 8]])
    with pytest.raises(DperfError, match="different columns"):
        load([first, write(",b,c\nb,8,2\n", "3.csv")])
    with pytest.raises(DperfError, match="named twice"):
        load([first, first])


def test_labels_may_be_samples_of_one_set_in_any_order(write):
    path = write(",b_1,a_2,a_1\na_1,1,7,9\na_2,2,9,7\nb_1,9,2,1\n")
    scores = load(path, subject_pattern="(.*)_", same_samples=True)
    assert_holds(scores, "aab", "aab", [[9, 7, 1], [7, 9, 2], [1, 2, 9]])
    assert scores["probe"].values.tolist() == ["a_1", "a_2", "b_1"]


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i2"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("lazy", [False, True])
def test_npy_with_files_of_subjects(tmp_path, write, sample, dtype, order, lazy):
    probes, references, values = sample
    np.save(tmp_path / "m.npy", values.astype(dtype, order))
    np.save(tmp_path / "references.npy", references.astype(str))
    scores = load(
        tmp_path / "m.npy",
        probe_subjects=write("\n".join(probes), "probes.txt"),
        reference_subjects=tmp_path / "references.npy",
        scratch=tmp_path if lazy else None,
    )
    assert_holds(scores, probes, references, values.astype(dtype))
    assert bool(scores.chunks) == lazy


def test_npz_with_subjects_a_mask_and_an_attribute(tmp_path, sample):
    probes, references, values = sample
    arrays = {
        "rows": probes.astype(str),
        "columns": references.astype(str),
        "Site": list("xxxyyyy"),
    }
    np.savez(tmp_path / "m.npz", face=values, iris=-values, compared=values != 0.13125, **arrays)
    with pytest.raises(DperfError, match="score_column: face, iris"):
        load(tmp_path / "m.npz")
    with pytest.raises(DperfError, match='"probe_subject": NAME'):
        load(tmp_path / "m.npz", score_column="face")
    columns = {"probe_subject": "rows", "reference_subject": "columns"}
    scores = load(tmp_path / "m.npz", score_column="face", columns=columns)
    assert_holds(scores, *sample)
    np.testing.assert_array_equal(scores["compared"], values != 0.13125)
    assert scores["site"].values.tolist() == list("xxxyyyy")


@pytest.mark.parametrize(("name", "save"), [("m.npy", np.save), ("m.npz", np.savez)])
def test_pickles_and_cut_arrays_are_refused(tmp_path, name, save):
    save(tmp_path / name, np.eye(3).astype(object))
    with pytest.raises(DperfError, match="pickled"):
        load(tmp_path / name)
    save(tmp_path / name, np.eye(3))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    with pytest.raises(DperfError, match="cut short"):
        load(tmp_path / name)


def test_an_option_that_would_do_nothing_is_refused(write):
    with pytest.raises(DperfError, match=r"impostors.*format matrix"):
        load(write(",a,b\na,9,1\n"), format="matrix", impostors=write("1\n", "other.txt"))


def test_attributes_join_by_subject(write, sample):
    groups = write("Subject;Age group;Sex\n007;old;f\n7;young;m\n21;old;f\n5;old;f\n", "groups.csv")
    scores = load(write(labelled(*sample)), attributes=groups)
    assert scores["age group"].values.tolist() == ["young", "old", "old", "young", "", "", ""]
    with pytest.raises(DperfError, match='line 3: "7" occurs again'):
        load(write(labelled(*sample)), attributes=write("subject,sex\n7,f\n7,m\n", "groups.csv"))
