"""Scans are planned by the task and not by the block, and read no more than they need."""

import dask
import numpy as np
import pytest
import xarray as xr
from distributed import Client, get_worker

import dperf
from dperf import cluster
from dperf.scan import engine
from dperf.scan.identification.blocks import searches
from dperf.scan.verification.layouts import comparisons
from dperf.scores.chunks import RowSource
from dperf.scores.provenance import source_of
from dperf.scores.zarr_chunks import StoredArray


@pytest.mark.parametrize(("plan", "tasks"), [(searches, 800), (comparisons, 3200)])
def test_a_trillion_scores_are_a_few_tasks_a_worker(monkeypatch, plan, tasks):
    monkeypatch.setattr(engine, "available_threads", lambda: 200)
    monkeypatch.setattr(engine, "active_client", lambda: "a client")
    runs = plan(dperf.synthetic(1_000_000)).blocks.runs()
    assert len(runs) == tasks
    assert [run.rows.start for run in runs[1:]] == [run.rows.stop for run in runs[:-1]]
    assert (runs[0].rows.start, runs[-1].rows.stop) == (0, 1_000_000)
    assert max(len(run.inputs) for run in runs) == 1


@pytest.mark.parametrize("threads", [1, 3, 40])
def test_the_number_of_threads_changes_no_result(monkeypatch, threads):
    matrix = dperf.synthetic(90, gallery_size=130, separation=3)
    vectors = dperf.synthetic_embeddings(90, gallery_size=130, dimensions=8)

    def analyse():
        results = [dperf.evaluate(each) for each in (matrix, matrix.compute(), vectors)]
        return [*results, dperf.study(matrix, keep=9, iterations=5, predictors="tnorm")]

    expected = analyse()
    monkeypatch.setattr("dperf.scores.chunks.BLOCK_SCORES", 400)
    with dask.config.set(num_workers=threads):
        for found, right in zip(analyse(), expected, strict=True):
            xr.testing.assert_identical(found, right)


@pytest.fixture
def wide_store(tmp_path):
    """Distances, with failures, in a gallery that is sorted by groups whose members are alike."""
    rng = np.random.default_rng(0)
    people = np.arange(9000)
    probes = np.sort(rng.choice(people, 600))
    same_group = probes[:, None] // 1500 == people // 1500
    matrix = rng.normal(size=same_group.shape) - same_group - 3 * (probes[:, None] == people)
    matrix[rng.random(matrix.shape) < 0.001] = np.nan
    scores = dperf.from_matrix(matrix.astype("f4"), probes, people, polarity="distance")
    dperf.save(scores, tmp_path / "s.zarr")
    return tmp_path / "s.zarr", scores


@pytest.mark.parametrize("analysis", [dperf.verification, dperf.evaluate])
def test_a_wide_store_is_read_whole_only_once(wide_store, monkeypatch, analysis):
    path, scores = wide_store
    stored, rows_read, read = dperf.load(path), [], StoredArray._read_raw_rows

    def counted(self, start, stop):
        rows_read.append(stop - start)
        return read(self, start, stop)

    monkeypatch.setattr(StoredArray, "_read_raw_rows", counted)
    xr.testing.assert_identical(analysis(stored), analysis(scores))
    assert sum(rows_read) == 600


@pytest.mark.parametrize("kind", ["matrix", "one set", "masked", "trials"])
def test_searches_that_share_a_read_are_those_of_their_own_scan(monkeypatch, kind):
    monkeypatch.setattr("dperf.scores.chunks.BLOCK_SCORES", 300)
    rng = np.random.default_rng(1)
    people = rng.integers(12, size=60)
    matrix = rng.integers(30, size=(60, 60)) + 12.0 * (people[:, None] == people)
    matrix[rng.random(matrix.shape) < 0.02] = np.nan
    scores = dperf.from_matrix(matrix[:50], people[:50], people, same_samples=False)
    if kind == "one set":
        scores = dperf.from_matrix(matrix, people, people, same_samples=True)
    if kind == "masked":
        scores["compared"] = ("probe", "reference"), rng.random((50, 60)) < 0.95
    if kind == "trials":
        scores = dperf.from_trials(matrix[:, 0] + 20, matrix[:, 1:])
    options = {"ranks": [1, 3], "fpir": 0.2, "gallery_sizes": 5}
    alone = dperf.identification(scores, **options)

    monkeypatch.delattr("dperf.scan.identification.scan.all_trials")  # so no scan of their own
    shared = dperf.evaluate(scores.chunk(probe=7), **options)["identification"].to_dataset()
    xr.testing.assert_identical(shared, alone)


@pytest.mark.parametrize("damage", [lambda data: bytes(len(data)), lambda data: data[:5000]])
def test_damage_to_a_wide_store_is_still_noticed(wide_store, damage):
    chunk = wide_store[0] / "score/c/1/0"
    chunk.write_bytes(damage(chunk.read_bytes()))
    with pytest.raises(dperf.DperfError, match="damaged chunk"):
        dperf.verification(dperf.load(wide_store[0]))


@pytest.mark.parametrize("count", [0, 1, 50, 20_000])
def test_scattered_reads_give_the_values_at_their_positions(wide_store, count):
    path, scores = wide_store
    source = source_of(dperf.load(path).score.data, RowSource)
    first_row = dperf.load(path).chunks["probe"][0]
    expected = scores.score.values[first_row:].ravel()
    starts = np.random.default_rng(count).integers(len(expected) - 3, size=count)
    positions = np.ravel(starts[:, None] + np.arange(3))
    np.testing.assert_array_equal(source.read_positions(first_row, positions), expected[positions])


def test_a_scan_reaches_every_worker_without_work_stealing():
    """Its tasks share an input, which only one worker holds at first."""
    options = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        Client(n_workers=3, threads_per_worker=1, **options),
    ):
        tasks = searches(dperf.synthetic(4000)).map(lambda blocks: get_worker().name)
        assert len(tasks) < 6  # too few for the scheduler to spread them of its own accord
        assert len(set(cluster.compute(tasks, "Scanning"))) == 3
