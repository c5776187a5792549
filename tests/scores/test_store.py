import json
import resource
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import xarray as xr

import dperf

RNG = np.random.default_rng(0)
MATRIX = RNG.random((9, 12)) + np.eye(9, 12)
PEOPLE = ["007", "7", "=1+1", "é", *"abcdefgh"]
EXAMPLES = {
    "matrix": lambda: dperf.from_matrix(
        MATRIX, PEOPLE[:9], PEOPLE, compared=MATRIX > 0.1, attributes={"age group": range(9)}
    ),
    "zeros": lambda: dperf.from_matrix(np.zeros((9, 12), "i2")),
    "trials": lambda: dperf.from_trials(-MATRIX.max(1), -MATRIX.astype("f4"), polarity="distance"),
    "pairs": lambda: dperf.from_pairs(
        {
            "probe_subject": ["007", 7, 7],
            "reference_subject": ["007", 7, 8],
            "score": [3, 2, np.nan],
        }
    ),
    "embeddings": lambda: dperf.from_embeddings(MATRIX.astype("f2"), None, np.arange(9) // 3).isel(
        probe=[5, 1]
    ),
}


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("dperf.scores.chunks.BLOCK_SCORES", 24)
    dperf.save(dperf.from_matrix(MATRIX), tmp_path / "s.zarr")
    return tmp_path / "s.zarr"


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_store_gives_back_what_was_saved(kind, store):
    scores = EXAMPLES[kind]()
    dperf.save(scores.chunk(5), store, overwrite=True)
    xr.testing.assert_identical(dperf.load(store), scores)
    assert [path.name for path in store.parent.iterdir()] == ["s.zarr"]
    plain = xr.open_zarr(store, consolidated=False)
    assert ("score" in plain) == (kind in ("matrix", "zeros", "pairs"))
    for name in plain.variables:
        np.testing.assert_array_equal(plain[name].values.tolist(), scores[name].values.tolist())


def test_nothing_is_overwritten_unasked(store, tmp_path):
    with pytest.raises(dperf.DperfError, match=r"exists\. Pass overwrite=True"):
        dperf.save(EXAMPLES["zeros"](), store)
    with pytest.raises(dperf.DperfError, match="not a dperf store"):
        dperf.save(EXAMPLES["zeros"](), tmp_path, overwrite=True)
    np.testing.assert_array_equal(dperf.load(store).score, MATRIX)


def test_a_store_can_replace_itself_and_old_handles_notice(store):
    old = dperf.load(store)
    dperf.save(old.isel(probe=slice(4)), store, overwrite=True)
    np.testing.assert_array_equal(dperf.load(store).score, MATRIX[:4])
    with pytest.raises(dperf.DperfError, match="replaced after it was opened"):
        dperf.identification(old)


@pytest.mark.parametrize(
    ("attribute", "message"),
    [({"complete": False}, "unfinished"), ({"dperf_format": 99}, "Upgrade")],
)
def test_unfinished_and_future_stores_do_not_open(store, attribute, message):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"] |= attribute
    (store / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(dperf.DperfError, match=message):
        dperf.load(store)


def test_a_bad_copy_never_reads_as_scores(store):
    (store / "score/c/1/0").write_bytes(b"cut short")
    with pytest.raises(dperf.DperfError, match="damaged chunk"):
        dperf.identification(dperf.load(store))
    shutil.rmtree(store / "score/c/1")
    with pytest.raises(dperf.DperfError, match="lacks 1 of the chunks"):
        dperf.load(store)


@pytest.mark.parametrize("accident", ["killed", "disk full"])
def test_a_broken_import_leaves_the_old_store_whole(store, tmp_path, accident):
    np.lib.format.open_memmap(tmp_path / "big.npy", "w+", "f4", (12_000, 20_000)).flush()
    command = [sys.executable, "-m", "dperf", "import", tmp_path / "big.npy", "-o", store]
    with subprocess.Popen([*command, "--overwrite"], stderr=subprocess.PIPE, text=True) as process:
        if accident == "disk full":
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2**22, 2**22))
            errors = process.communicate()[1]
            assert (process.returncode, "File too large" in errors) == (2, True)
            assert sorted(path.name for path in tmp_path.iterdir()) == ["big.npy", "s.zarr"]
        else:
            while not (written := list(tmp_path.glob("*.partial-*/score/c"))):
                assert process.poll() is None
                time.sleep(0.005)
            process.kill()
            with pytest.raises(dperf.DperfError, match="unfinished"):
                dperf.load(written[0].parents[1])
    np.testing.assert_array_equal(dperf.load(store).score, MATRIX)


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("x")])
def test_a_compressed_chunk_damaged_after_opening(store, damage):
    dperf.save(EXAMPLES["matrix"](), store, overwrite=True)
    scores = dperf.load(store)
    damage(store / "compared/c/4/0")
    with pytest.raises(dperf.DperfError, match="damaged chunk of compared"):
        dperf.verification(scores)
