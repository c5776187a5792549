import h5py
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from scipy.io import savemat

import dperf
from dperf import DperfError, load
from dperf.tables.archives import read_arrays
from dperf.tables.reading import Reading

RNG = np.random.default_rng(0)
GALLERY = RNG.normal(size=(7, 5))
QUERIES = GALLERY[[4, 2, 6]] + RNG.normal(size=(3, 5))
ARRAYS = {
    "query_f": QUERIES,
    "gallery_f": GALLERY,
    "query_label": np.array([[4, 2, 6]]),
    "gallery_label": np.arange(7)[:, None],
}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


COSINES = unit(QUERIES) @ unit(GALLERY).T


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update({f"run/{name}": array for name, array in arrays.items()})


def save_matlab_73(path, arrays):
    """As MATLAB lays it out: a text header, reversed axes, and cells as references."""

    def store(file, name, value):
        if isinstance(value, str):
            dataset = file.create_dataset(name, data=[[ord(c)] for c in value], dtype="u2")
        elif isinstance(value, list):
            links = [[store(file, f"#refs#/{name}{n}", cell).ref] for n, cell in enumerate(value)]
            dataset = file.create_dataset(name, data=links, dtype=h5py.ref_dtype)
        else:
            dataset = file.create_dataset(name, data=np.atleast_2d(value).T.astype(float))
        kind = {str: "char", list: "cell"}.get(type(value), "double")
        dataset.attrs["MATLAB_class"] = np.bytes_(kind)
        return dataset

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in arrays.items():
            store(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


WRITERS = {
    "a.npz": lambda path, arrays: np.savez(path, **arrays),
    "v5.mat": savemat,
    "struct.mat": lambda path, arrays: savemat(path, {"result": arrays}),
    "v73.mat": save_matlab_73,
    "a.h5": save_hdf5,
    "a.safetensors": lambda path, arrays: save_file(arrays, path),
}


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path):
    def save(arrays, prefix=""):
        path = tmp_path / (prefix + request.param)
        WRITERS[request.param](path, arrays)
        return path

    return save


def test_embeddings_in_any_container(saved):
    scores = load(saved(ARRAYS | {"boxes": np.ones((3, 4))}))
    np.testing.assert_allclose(scores["score"], COSINES, atol=1e-7)
    assert list(map(int, scores["probe_subject"].values)) == [4, 2, 6]
    assert [name[-5:] for name in Reading.of(scores.attrs).unused] == ["boxes"]


def test_arrays_chosen_by_the_user(saved):
    path = saved(dict(zip("abcd", ARRAYS.values(), strict=True)))
    roles = ["probes", "references", "probe_subjects", "reference_subjects"]
    scores = load(path, columns=dict(zip(roles, "abcd", strict=True)))
    np.testing.assert_allclose(scores["score"], COSINES, atol=1e-7)


def test_references_in_a_second_archive(saved):
    probes = saved({"features": QUERIES, "labels": np.array([4, 2, 6])})
    gallery = saved({"features": GALLERY.T.copy(), "labels": np.arange(7)}, "gallery-")
    np.testing.assert_allclose(load(probes, references=gallery)["score"], COSINES, atol=1e-7)


def test_a_matrix_lists_and_pairs_in_any_container(saved):
    matrix = np.eye(3, 7) + COSINES / 9
    np.testing.assert_array_equal(load(saved({"scores": matrix}))["score"], matrix)
    lists = load(saved({"genuine": np.array([3.0, 4]), "impostor": np.array([1.0, 2])}))
    assert lists["score"].values.tolist() == [3, 4, 1, 2]
    pairs = load(saved({"scores": np.array([3.5, 1, 2]), "labels": np.array([1, 0, 0])}))
    assert pairs["mated"].values.tolist() == [True, False, False]


@pytest.mark.parametrize("name", ["compared", "scores", "return_code", "query_feat"])
def test_an_array_with_a_role_is_never_skipped(saved, name):
    with pytest.raises(DperfError, match=name):
        load(saved(ARRAYS | {name: np.ones((3, 7))}))


def test_a_cut_archive_is_called_what_it_is(saved):
    path = saved(ARRAYS)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(DperfError, match=r"cannot be read as an? (NumPy|MATLAB|HDF5|safet)"):
        load(path)


def test_ids_as_text(tmp_path):
    names = ["ann", "b", "zo\xeb"]
    vectors = {"probes": QUERIES, "references": GALLERY[[4, 2, 6]]}
    cells = np.array(names, object)
    savemat(tmp_path / "cells.mat", vectors | {"subjects": cells})
    savemat(tmp_path / "chars.mat", vectors | {"subjects": names})
    save_matlab_73(tmp_path / "new.mat", vectors | {"subjects": names})
    save_hdf5(tmp_path / "a.h5", vectors | {"subjects": cells.astype(h5py.string_dtype())})
    for path in tmp_path.iterdir():
        assert load(path)["reference_subject"].values.tolist() == names


def test_one_of_several_groups(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"face/scores": np.eye(2, 3), "iris/scores": 2 * np.eye(2, 3)})
    with pytest.raises(DperfError, match="FILE#GROUP"):
        load(tmp_path / "a.h5")
    assert load(f"{tmp_path}/a.h5#iris")["score"].max() == 2


def test_bfloat16(tmp_path):
    header = b'{"x":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}}'
    (tmp_path / "a.bin").write_bytes(len(header).to_bytes(8, "little") + header + b"\xc0?\0\xc0")
    assert read_arrays(tmp_path / "a.bin")["x"].tolist() == [1.5, -2]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_two_columns_are_two_lists(tmp_path, suffix):
    table = pd.DataFrame({"Genuine": pd.Series([5.5, None, 6.5]), "Impostor": pd.Series(range(5))})
    path = tmp_path / f"a.{suffix}"
    getattr(table, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    scores = load(path)
    np.testing.assert_array_equal(scores["score"], [5.5, np.nan, 6.5, 0, 1, 2, 3, 4])
    assert scores["mated"].sum() == 3


def test_templates_are_pooled_in_files_and_in_python(tmp_path):
    vectors = RNG.normal(size=(12, 4)) * RNG.uniform(1, 9, (12, 1))
    vectors[0] = np.nan
    subjects = np.tile(["b", "a"], 6)
    templates = np.tile([7, 7, 3, 3], 3)
    means = np.nanmean(unit(vectors).reshape(3, 4, 4), axis=0)
    np.savez(tmp_path / "a.npz", embeddings=vectors, subjects=subjects, template_id=templates)
    table = pd.DataFrame(vectors).add_prefix("e").assign(subject=subjects, template_id=templates)
    table.to_csv(tmp_path / "a.csv", index=False)
    for scores in (
        dperf.from_embeddings(vectors, probe_subjects=subjects, probe_templates=templates),
        load(tmp_path / "a.npz"),
        load(tmp_path / "a.csv", metric="cosine"),
    ):
        np.testing.assert_allclose(scores["score"], unit(means) @ unit(means).T, atol=1e-7)
        assert scores["probe_subject"].values.tolist() == list("baba")


def test_a_persons_references_can_be_pooled(tmp_path):
    arrays = {"probes": QUERIES, "probe_subjects": [0, 1, 2], "references": GALLERY[:6]}
    np.savez(tmp_path / "a.npz", **arrays, reference_subjects=[2, 0, 1] * 2)
    scores = load(tmp_path / "a.npz", metric="dot", pool_references=True)
    means = (GALLERY[:3] + GALLERY[3:6]) / 2
    np.testing.assert_allclose(scores["score"], QUERIES @ means.T, atol=1e-6)
    assert scores["reference_subject"].values.tolist() == [2, 0, 1]
    with pytest.raises(DperfError, match="own mate"):
        dperf.from_embeddings(GALLERY, probe_subjects=[0] * 7, pool_references=True)
