"""A real scheduler, two real workers and an S3 server, all started here on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import psutil
import pytest
import xarray as xr
from distributed import Client

import dperf
from dperf.sweep.store import open_tree

SLOW_SWEEP = """
[scores.toy]
generator = "scores"
people = 2500
[analyses.study]
iterations = 16
sweep.keep = [20, 30, 40, 50, 60, 70, 80, 90]
"""


@contextmanager
def process(*arguments, **options):
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, start_new_session=True, **options) as started:
        try:
            yield started
        finally:
            if started.poll() is None:
                os.killpg(started.pid, signal.SIGKILL)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="module")
def bucket():
    import s3fs
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "testing")
        s3fs.S3FileSystem().mkdir("scores")
        yield "s3://scores"
    server.stop()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, bucket):
    """The scheduler's address, and the worker processes."""
    folder = tmp_path_factory.mktemp("cluster")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", folder / "scheduler.json"]
    with ExitStack() as running:
        running.enter_context(process("dask", "scheduler", "--port", 0, *common))
        worker = ["dask", "worker", "--nthreads", 1, "--no-nanny", *common]
        workers = [running.enter_context(process(*worker, cwd=folder)) for _ in range(2)]
        with Client(scheduler_file=folder / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, workers


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "slow.toml").write_text(SLOW_SWEEP)
    dperf.run(folder / "slow.toml", out=folder)
    return folder / "slow.toml", open_tree(folder / "results.zarr")


def test_one_seed_gives_one_result_anywhere(cluster, tmp_path):
    scores = dperf.synthetic(300, gallery_size=400, separation=4).compute()
    scores["score"] = scores.score.round(1)
    dperf.save(scores, tmp_path / "s.zarr")

    def results(scores):
        predictors = ["resample:order-2", "resample:mean-std", "tnorm"]
        return [
            dperf.evaluate(scores),
            dperf.study(scores, keep=20, iterations=6, seed=5),
            dperf.predict(scores, gallery_sizes=[5000], predictors=predictors, seed=5),
            dperf.predict(scores, gallery_sizes=[5000], seed=5),
        ]

    expected, others = results(scores), [results(scores.chunk(probe=37, reference=150))]
    with Client(cluster[0]):
        others.append(results(dperf.load(tmp_path / "s.zarr").chunk(probe=101)))
    for found in others:
        for first, second in zip(expected, found, strict=True):
            xr.testing.assert_identical(first, second)


def test_workers_write_and_read_a_store_on_s3(cluster, bucket):
    url, first, second = f"{bucket}/s.zarr", dperf.synthetic(50), dperf.synthetic(60, seed=1)
    broken = dperf.from_matrix(first.score.data + np.inf, polarity="similarity", same_samples=False)
    with Client(cluster[0]):
        dperf.save(first, url)
        with pytest.raises(dperf.DperfError, match="exists"):
            dperf.save(second, url)
        with pytest.raises(dperf.DperfError, match="A score is inf"):
            dperf.save(broken, url, overwrite=True)
        xr.testing.assert_identical(dperf.evaluate(dperf.load(url)), dperf.evaluate(first))
        for scores in (second, first):
            dperf.save(scores, url, overwrite=True)
            xr.testing.assert_identical(dperf.load(url), scores)
    with pytest.raises(dperf.DperfError, match=r"absent\.zarr does not exist"):
        dperf.load(f"{bucket}/absent.zarr")


def test_a_path_that_workers_cannot_see_is_named(cluster, tmp_path):
    dperf.save(dperf.synthetic(20), tmp_path / "s.zarr")
    scores = dperf.load(tmp_path / "s.zarr")
    (tmp_path / "s.zarr").rename(tmp_path / "elsewhere")
    with Client(cluster[0]), pytest.raises(dperf.DperfError, match="every worker must see"):
        dperf.identification(scores)


def test_an_unreachable_scheduler_is_named(cli, monkeypatch):
    import socket

    monkeypatch.setattr("dperf.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as own:  # bound, so nobody else is there, but not listening
        own.bind(("127.0.0.1", 0))
        status, _, errors = cli("demo", "--scheduler", f"tcp://127.0.0.1:{own.getsockname()[1]}")
    assert (status, "Cannot reach a Dask scheduler" in errors) == (2, True)


def test_a_killed_client_resumes_to_the_same_results(cluster, undisturbed, tmp_path, cli):
    config, expected = undisturbed
    arguments = ["run", config, "--out", tmp_path, "--scheduler", cluster[0]]
    with process("dperf", *arguments) as client:
        wait_until(lambda: list(tmp_path.glob("cells/*.npz")))
        client.send_signal(signal.SIGSTOP)
        with pytest.raises(dperf.DperfError, match="Another run is writing"):
            dperf.run(config, out=tmp_path)
    status, out, errors = cli(*arguments, "--json")
    assert (status, len(json.loads(out)["results"])) == (0, 64)
    assert 0 < int(errors.split("Note: ")[-1].split()[0]) < 8
    xr.testing.assert_identical(open_tree(tmp_path / "results.zarr"), expected)


def test_local_workers_listen_on_loopback_and_ctrl_c_leaves_none(tmp_path):
    (tmp_path / "endless.toml").write_text(SLOW_SWEEP.replace("16", "50_000"))
    command = ["dperf", "run", tmp_path / "endless.toml", "--out", tmp_path, "--workers", 2]
    with process(*command, stderr=subprocess.PIPE, text=True) as run:
        wait_until((tmp_path / "cells").exists)
        time.sleep(2)
        family = [parent := psutil.Process(run.pid), *parent.children(recursive=True)]
        sockets = [each for member in family for each in member.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        os.killpg(run.pid, signal.SIGINT)
        errors = run.communicate(timeout=60)[1]
    assert (run.returncode, "Traceback" in errors) == (130, False), errors
    wait_until(lambda: not [p for p in family if p.is_running() and p.status() != "zombie"], 10)


def test_a_killed_worker_changes_nothing(cluster, undisturbed, tmp_path):
    """Last, as it leaves the cluster one worker short."""
    config, expected = undisturbed
    with process("dperf", "run", config, "--out", tmp_path, "--scheduler", cluster[0]) as client:
        wait_until(lambda: list(tmp_path.glob("cells/*.npz")))
        cluster[1][0].kill()
        assert len(list(tmp_path.glob("cells/*.npz"))) < 8
        assert client.wait(timeout=120) == 0
    xr.testing.assert_identical(open_tree(tmp_path / "results.zarr"), expected)


def test_a_url_that_workers_cannot_see_is_named(on_workers):
    dperf.save(dperf.synthetic(30), url := "memory://only-here.zarr", overwrite=True)
    scores = dperf.load(url)
    with on_workers(), pytest.raises(dperf.DperfError, match="the client's settings"):
        dperf.identification(scores)
