"""Stores lose nothing of the user's, hide no damage, and can be edited with xarray."""

import os
import subprocess
import sys

import fsspec
import numpy as np
import pytest
import xarray as xr
import zarr

import dperf

MATRIX = np.random.default_rng(1).normal(size=(12, 15)).round(2) + 2 * np.eye(12, 15)
PLAIN = {"consolidated": False}


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("dperf.scores.chunks.BLOCK_SCORES", 60)
    scores = dperf.from_matrix(
        MATRIX, compared=np.ones(MATRIX.shape), attributes={"site": [0] * 12}
    )
    dperf.save(scores, tmp_path / "s.zarr")
    return tmp_path / "s.zarr"


def assert_measures_as(path, matrix, compared=None):
    expected = dperf.verification(dperf.from_matrix(matrix, compared=compared))
    found = dperf.verification(dperf.load(path))
    xr.testing.assert_allclose(found, expected)
    assert found.attrs == expected.attrs


@pytest.mark.parametrize("name", ["run[1]", "run?", "run*"])
def test_a_name_is_never_a_pattern(tmp_path, name):
    folder = f"memory://{tmp_path.name}"
    dperf.save(dperf.from_matrix(MATRIX), f"{folder}/run1.zarr")
    infinite = dperf.synthetic(20).score.data + np.inf
    broken = dperf.from_matrix(infinite, polarity="similarity", same_samples=False)
    for _ in range(2):
        with pytest.raises(dperf.DperfError, match="inf"):
            dperf.save(broken, f"{folder}/{name}.zarr", overwrite=True)
        dperf.save(dperf.from_matrix(MATRIX + 1), f"{folder}/{name}.zarr", overwrite=True)
    np.testing.assert_array_equal(dperf.load(f"{folder}/run1.zarr").score, MATRIX)
    np.testing.assert_array_equal(dperf.load(f"{folder}/{name}.zarr").score, MATRIX + 1)
    left = fsspec.filesystem("memory").find(f"/{tmp_path.name}/{name}.zarr")
    assert sum(file.endswith("score/zarr.json") for file in left) == 1


@pytest.mark.parametrize(
    "inside", ["input.csv", "score/input.csv", "notes/1", "score/2024.01", "score/c/0/x.csv"]
)
def test_a_users_file_inside_a_store_is_never_deleted(store, cli, inside):
    (store / inside).parent.mkdir(exist_ok=True)
    np.savetxt(store / inside, MATRIX, delimiter=",")
    status, _, errors = cli("import", store / inside, "-o", store, "--overwrite")
    assert (status, f"holds {inside}" in errors) == (2, True)
    np.testing.assert_array_equal(np.loadtxt(store / inside, delimiter=","), MATRIX)


def test_a_store_inside_a_store_is_never_deleted(store):
    dperf.save(dperf.from_matrix(MATRIX), store / "inner.zarr")
    with pytest.raises(dperf.DperfError, match=r"holds inner\.zarr"):
        dperf.save(dperf.from_matrix(MATRIX), store, overwrite=True)


@pytest.mark.parametrize("name", ["results.csv", "results.json", "results.zarr/mine.txt"])
def test_a_sweep_replaces_only_its_own_files(tmp_path, name):
    config = tmp_path / "sweep.toml"
    config.write_text('[scores.a]\ngenerator = "scores"\npeople = 20\n[analyses.evaluate]\n')
    for _ in range(2):
        dperf.run(config, out=tmp_path)
    (tmp_path / name).write_text('{"settings": {}}')
    with pytest.raises(dperf.DperfError, match=r"not from a dperf sweep|no part of the store"):
        dperf.run(config, out=tmp_path)
    assert (tmp_path / name).read_text() == '{"settings": {}}'


@pytest.mark.parametrize("chunk", ["score/c/1/0", "compared/c/2/0", "probe_subject/c/0"])
@pytest.mark.parametrize("damage", ["zeroed", "one bit"])
def test_damage_of_the_same_length_is_noticed(store, chunk, damage):
    content = bytearray((store / chunk).read_bytes())
    content[len(content) // 2] ^= 1
    (store / chunk).write_bytes(bytes(len(content)) if damage == "zeroed" else content)
    with pytest.raises(dperf.DperfError, match="damaged chunk"):
        dperf.verification(dperf.load(store))


@pytest.mark.parametrize("file", ["zarr.json", "score/zarr.json", "probe/zarr.json"])
@pytest.mark.parametrize("content", [None, "", "[]", "{}"])
def test_damaged_metadata_is_named(store, cli, file, content):
    (store / file).write_text((store / file).read_text()[:90] if content is None else content)
    status, _, errors = cli("evaluate", store)
    assert (status, "zarr.json" in errors) == (2, True)


def test_a_lost_array_is_named(store):
    (store / "compared/zarr.json").unlink()
    with pytest.raises(dperf.DperfError, match="lost its array compared"):
        dperf.load(store)


def test_a_mask_added_with_xarray_is_used(tmp_path):
    dperf.save(dperf.from_matrix(MATRIX), tmp_path / "s.zarr")
    mask = np.arange(15) < np.full((12, 1), 12)
    edited = xr.open_zarr(tmp_path / "s.zarr", **PLAIN)
    edited["compared"] = (("probe", "reference"), mask)
    tiles = {"compared": {"chunks": (6, 3)}}  # some hold only False, and are not written
    edited[["compared"]].to_zarr(tmp_path / "s.zarr", mode="a", encoding=tiles, **PLAIN)
    assert_measures_as(tmp_path / "s.zarr", MATRIX, mask)


@pytest.mark.parametrize(
    "encoding",
    [
        {},
        {"dtype": "int16", "scale_factor": 0.01, "add_offset": 1.0, "_FillValue": -9999},
        {"chunks": (2, 5), "shards": (4, 15)},
        {"chunks": (5, 4), "_FillValue": -99.0},
    ],
)
def test_a_copy_made_with_xarray_reads_as_xarray_reads_it(store, tmp_path, encoding):
    edited = xr.open_zarr(store, **PLAIN).drop_vars("compared").load()
    edited["score"][3, 5] = np.nan
    edited.to_zarr(tmp_path / "copy.zarr", encoding={"score": encoding}, **PLAIN)
    as_xarray_reads_it = xr.open_zarr(tmp_path / "copy.zarr", **PLAIN).score.values
    np.testing.assert_allclose(as_xarray_reads_it, edited.score, atol=1e-9)
    assert_measures_as(tmp_path / "copy.zarr", as_xarray_reads_it)
    dperf.save(dperf.load(tmp_path / "copy.zarr"), tmp_path / "copy.zarr", overwrite=True)
    assert_measures_as(tmp_path / "copy.zarr", as_xarray_reads_it)


def test_a_copied_table_with_a_column_of_one_value(tmp_path):
    probe, reference = np.indices(MATRIX.shape).reshape(2, -1)
    table = {"probe_subject": probe, "reference_subject": reference, "score": MATRIX.ravel()}
    scores = dperf.from_pairs(table | {"site": "a"})
    dperf.save(scores, tmp_path / "s.zarr")
    xr.open_zarr(tmp_path / "s.zarr", **PLAIN).to_zarr(tmp_path / "copy.zarr", **PLAIN)
    xr.testing.assert_equal(dperf.load(tmp_path / "copy.zarr"), scores)


def test_a_chunk_lost_from_a_copy_is_not_read_as_scores(store, tmp_path):
    xr.open_zarr(store, **PLAIN).to_zarr(tmp_path / "copy.zarr", **PLAIN)
    (tmp_path / "copy.zarr/score/c/1/0").unlink()
    with pytest.raises(dperf.DperfError, match="lacks 1 of the chunks of score"):
        dperf.load(tmp_path / "copy.zarr")


def test_a_name_that_the_terminal_cannot_encode(tmp_path):
    scores = dperf.from_matrix(MATRIX, attributes={"town": ["Łódź", "東京"] * 6})
    dperf.save(scores, tmp_path / "s.zarr")
    command = [sys.executable, "-m", "dperf", "evaluate", tmp_path / "s.zarr", "--by", "town"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert r"\u6771\u4eac" in done.stdout


@pytest.mark.parametrize("lost", ["compared/c/1/0", "compared/zarr.json"])
def test_an_added_attribute_hides_no_loss(store, lost):
    zarr.open_array(store, path="score", mode="r+").attrs["units"] = "logits"
    assert_measures_as(store, MATRIX)
    (store / lost).unlink()
    with pytest.raises(dperf.DperfError, match=r"lacks 1 of the chunks|lost its array"):
        dperf.load(store)
