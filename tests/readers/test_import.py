import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

from dperf import DperfError
from dperf.readers.load import load
from dperf.scores.vectors import embeddings_of

MATRIX = ",a,b,c\na,9,1,-1\nb,2,8,3\n"
PAIRS = "probe,reference,score,site\n" + "a_1,a_2,9,x\na_1,b_1,1,x\nb_2,a_2,2,y\n" * 20


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("content", "pattern"), [(MATRIX, "."), (PAIRS, "(.)_")])
def test_a_store_holds_what_the_file_does(cli, write, tmp_path, content, pattern):
    source, store = write(content), tmp_path / "new" / "s.zarr"
    assert cli("import", source, "-o", store, "--subject-pattern", pattern)[0] == 0
    xr.testing.assert_identical(load(store).compute(), load(source, subject_pattern=pattern))
    assert {path.name for path in [*tmp_path.glob("*"), *tmp_path.glob("new/*")]} == {
        "scores.csv",
        "new",
        "s.zarr",
    }


def test_workers_read_the_scratch_files(cli, write, tmp_path, on_workers):
    flags = ["--column", "probe_subject=probe", "--column", "reference-subject=reference"]
    with on_workers():
        source = write("probe,reference,score\na,a,9\na,b,1\n")
        assert cli("import", source, "-o", tmp_path / "s.zarr", *flags)[0] == 0
    assert load(tmp_path / "s.zarr")["mated"].values.tolist() == [True, False]


def test_the_target_is_checked_before_anything_is_read(cli, write, tmp_path):
    status, _, errors = cli("import", tmp_path / "absent.csv", "-o", write(MATRIX))
    assert (status, "--overwrite" in errors) == (2, True)


@pytest.mark.parametrize("content", [MATRIX + "c,1\n", MATRIX + "c,1,inf,9\n", ",a,b\na,1,9\n"])
def test_a_failed_import_leaves_the_old_store_and_nothing_else(cli, write, tmp_path, content):
    store = tmp_path / "s.zarr"
    cli("import", write(MATRIX), "-o", store)
    assert cli("import", write(content), "-o", store, "--overwrite")[0] == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["s.zarr", "scores.csv"]
    assert load(store)["score"].values.tolist() == [[9, 1, -1], [2, 8, 3]]


def test_declarations_apply_to_a_store(cli, write, tmp_path):
    cli("import", write(MATRIX), "-o", tmp_path / "s.zarr")
    scores = load(tmp_path / "s.zarr", failed_value=-1, polarity="distance")
    assert scores.attrs["polarity"] == "distance"
    assert np.isnan(scores["score"].values).sum() == 1
    with pytest.raises(DperfError, match="does not apply to a store"):
        load(tmp_path / "s.zarr", score_column="face")


def test_a_store_of_embeddings_keeps_resting_on_its_vectors(cli, tmp_path):
    np.savez(tmp_path / "e.npz", probes=np.eye(2, 4), references=np.eye(3, 4))
    cli("import", tmp_path / "e.npz", "-o", tmp_path / "s.zarr")
    assert embeddings_of(load(tmp_path / "s.zarr", polarity="similarity", same_samples=False))
    with pytest.raises(DperfError, match="gives a similarity"):
        load(tmp_path / "s.zarr", polarity="distance")


@pytest.mark.parametrize("name", ["matrix.csv", "matrix.npy", "pairs.csv"])
def test_reading_for_an_import_does_not_hold_the_scores(tmp_path, monkeypatch, name):
    monkeypatch.setattr("dperf.tables.lines.BLOCK_BYTES", 2**15)
    monkeypatch.setattr("dperf.tables.text.MAX_THREADS", 2)
    if name != "pairs.csv":  # one block is read, to tell a matrix from embeddings
        monkeypatch.setattr("dperf.scores.chunks.BLOCK_SCORES", 2**15)
    values = np.random.default_rng(0).integers(0, 9, (4000, 200)) + 0.5 + 5 * np.eye(4000, 200)
    rows, columns = np.indices(values.shape).reshape(2, -1)
    if name == "matrix.npy":
        np.save(tmp_path / name, values.T)
    elif name == "matrix.csv":
        pd.DataFrame(values).to_csv(tmp_path / name)
    else:
        table = {"probe_subject": rows, "reference_subject": columns, "score": values.ravel()}
        pd.DataFrame(table).to_csv(tmp_path / name, index=False)
    load(tmp_path / name, scratch=tmp_path)  # imports are not the file's cost
    tracemalloc.start()
    arrow = pa.total_allocated_bytes()
    scores = load(tmp_path / name, scratch=tmp_path)
    peak = tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes() - arrow
    tracemalloc.stop()
    assert peak < values.nbytes / 2
    assert scores["score"].sum() == values.sum()


def test_a_small_file_needs_neither_numba_nor_a_cluster(write):
    code = f"import sys, dperf; dperf.load({str(write(MATRIX))!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "distributed"} & set(modules)
