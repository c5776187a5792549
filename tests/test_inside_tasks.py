"""dperf in a user's own Dask tasks, and what `use_cluster` leaves behind."""

import os
import subprocess
import sys

import pytest
import xarray as xr
from distributed import Client, LocalCluster, get_task_stream

import dperf


@pytest.fixture(scope="module")
def one_thread():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as cluster:
        yield cluster


def test_a_scripted_sweep_runs_on_a_worker_with_one_thread(one_thread):
    def analyse(seed):
        scores = dperf.synthetic(200, seed=seed)
        return dperf.verification(scores), dperf.predict(scores, gallery_sizes=1e4)

    with Client(one_thread) as client:
        found = [future.result(timeout=90) for future in client.map(analyse, range(3))]
    for seed, results in enumerate(found):
        for got, expected in zip(results, analyse(seed), strict=True):
            xr.testing.assert_identical(got, expected)


def test_a_task_can_use_scores_persisted_on_the_cluster(one_thread):
    def analyse():
        from distributed import get_client

        return dperf.identification(get_client().persist(dperf.synthetic(200)))

    with Client(one_thread) as client:
        found = client.submit(analyse).result(timeout=90)
    xr.testing.assert_identical(found, dperf.identification(dperf.synthetic(200)))


def test_a_task_can_run_a_config(one_thread, tmp_path):
    config = tmp_path / "sweep.toml"
    config.write_text(
        '[scores.a]\ngenerator = "scores"\nsweep.people = [50, 60]\n[analyses.identification]\n'
    )

    def run():
        return dperf.run(config, out=tmp_path / "out").encoding["cells"]

    with Client(one_thread) as client:
        assert client.submit(run).result(timeout=90) == 2


def test_use_cluster_leaves_the_environment_as_it_was(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    for name in ("MALLOC_TRIM_THRESHOLD_", "MKL_NUM_THREADS", "PYTHONHASHSEED"):
        monkeypatch.delenv(name, raising=False)
    before = dict(os.environ)
    with dperf.cluster.use_cluster(workers=1):
        assert dict(os.environ) == before
        dperf.cluster.active_client().restart()
    assert dict(os.environ) == before


def test_cluster_is_there_after_importing_dperf():
    subprocess.run([sys.executable, "-c", "import dperf; dperf.cluster.use_cluster"], check=True)


def test_small_cells_of_a_sweep_are_one_task_each(one_thread, tmp_path):
    config = tmp_path / "sweep.toml"
    config.write_text(
        '[scores.a]\ngenerator = "scores"\nsweep.people = [50, 60, 70]\n[analyses.evaluate]\n'
        "[analyses.study]\nkeep = 55\niterations = 2\n"
    )

    def run(out):
        with pytest.raises(dperf.DperfError, match="1 of 6 cells failed") as error:
            dperf.run(config, out=tmp_path / out)
        return error.value.results

    with Client(one_thread), get_task_stream() as stream:
        found = run("on a cluster")
    assert [task["key"].split("-")[0] for task in stream.data] == ["analyse"] * 6
    xr.testing.assert_identical(found, run("on threads"))
