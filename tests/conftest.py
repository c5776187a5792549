import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "dperf",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("dperf")


@pytest.fixture(scope="session")
def data():
    """The folder of real scores, which are not part of the project."""
    if not os.environ.get("DPERF_TEST_DATA"):
        pytest.skip("DPERF_TEST_DATA does not name the folder of real scores")
    return Path(os.environ["DPERF_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def two_workers():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


@pytest.fixture
def on_workers(two_workers):
    """`with on_workers():` runs Dask work on two real worker processes."""
    from distributed import Client

    return lambda: Client(two_workers)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process; returns (exit status, standard output, errors)."""
    from dperf.cli.app import main

    monkeypatch.setenv("COLUMNS", "1000")  # so that a sentence can be found on one line

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code or 0, *capsys.readouterr()

    return run
