"""Many genuine scores: the room that they take, and the refusal of too many."""

import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import dask
import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.cli.app import main
from dperf.messages import scan as messages
from dperf.scan.verification import memory
from dperf.scan.verification.layouts import comparisons


def one_set(samples, people=4):
    """A matrix of one set against itself, which is not quite symmetric, and its subjects."""
    rng = np.random.default_rng(5)
    person = rng.integers(people, size=samples)
    matrix = rng.normal(size=(samples, samples)) + (person[:, None] == person)
    return matrix, person


def layouts():
    matrix, person = one_set(90)
    whole = dperf.from_matrix(matrix, person, person, same_samples=True)
    row, column = np.indices(matrix.shape).reshape(2, -1)
    table = {"probe_subject": person[row], "reference_subject": person[column]}
    two_sets = dperf.from_matrix(matrix[:50], person[:50], person, same_samples=False)
    mask = np.random.default_rng(6).random((50, 90)) < 0.7
    return {
        "one set": whole.chunk(probe=20),
        "part of one set": whole.isel(probe=slice(10, 60), reference=slice(30, None)),
        "two sets": two_sets,
        "masked": two_sets.assign(compared=(("probe", "reference"), mask)).chunk(probe=20),
        "ties": dperf.from_matrix(matrix.round(1), person, person, same_samples=True),
        "trials": dperf.from_trials(2 + matrix[:, 0], matrix[:, 1:]),
        "table": dperf.from_pairs({**table, "score": matrix.ravel()}).chunk(pair=3000),
    }


LAYOUTS = ["one set", "part of one set", "two sets", "masked", "ties", "trials", "table"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_saving_room_changes_no_result(monkeypatch, layout):
    scores = layouts()[layout]
    expected = dperf.verification(scores, prior=0.1)
    for name, value in {
        "pieces.PIECE": 70,
        "genuine._MIN_PAIRS_TO_GROUP": 0,
        "second_pass._MAX_TALLIED": 0,
        "second_pass._count_type": lambda buckets, impostors: np.uint8,
    }.items():
        monkeypatch.setattr(f"dperf.scan.verification.{name}", value)
    xr.testing.assert_identical(dperf.verification(scores, prior=0.1), expected)


def test_counts_that_outgrow_a_byte_are_exact(monkeypatch):
    monkeypatch.setattr("dperf.scan.verification.second_pass._count_type", lambda *_: np.uint8)
    rng = np.random.default_rng(7)
    # Every impostor is so near a genuine score that it is counted on its own.
    genuine = rng.choice([0.3, 0.7], 300)
    impostors = rng.choice([0.3, 0.7], (300, 40)) + rng.choice([-1e-9, 0, 1e-9], (300, 40))
    scores = dperf.from_trials(genuine, impostors, polarity="similarity", failed_value=np.nan)
    scores = scores.chunk(probe=45)
    result = dperf.verification(scores)
    expected = [(impostors >= threshold).mean() for threshold in result.curve_threshold.values]
    assert result.curve_fmr.values.tolist() == expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_mated_pairs_are_counted_without_a_scan(monkeypatch, layout):
    monkeypatch.setattr("dperf.scan.verification.layouts.ALWAYS_FIT", 0)
    scores = layouts()[layout]
    assert comparisons(scores).count_genuine() == dperf.verification(scores).genuine_pairs


def test_a_genuine_pair_takes_the_stated_bytes(monkeypatch):
    monkeypatch.setattr("dperf.scores.chunks.BLOCK_SCORES", 2**16)
    monkeypatch.setattr("dperf.scan.verification.pieces.PIECE", 2**12)
    matrix, person = one_set(1600, people=2)
    scores = dperf.from_matrix(matrix, person, person, same_samples=True)
    dperf.verification(scores.isel(probe=slice(200), reference=slice(200)))  # loads the kernels
    tracemalloc.start()
    with dask.config.set(num_workers=1):
        result = dperf.verification(scores, prior=0.1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < memory.BYTES_IN_THE_CALLER * result.genuine_pairs


@pytest.fixture
def crowd(monkeypatch):
    """4,000 samples of two people, which are 3,998,000 mated pairs. Scanning them is a failure."""
    rng = np.random.default_rng(8)
    person = np.arange(4000) % 2
    scores = dperf.from_embeddings(rng.normal(size=(4000, 8)) + person[:, None], None, person)
    monkeypatch.setattr("dperf.scan.verification.first_pass.compute", None)
    return scores


def test_pairs_that_cannot_fit_are_refused_before_any_scan(monkeypatch, crowd):
    monkeypatch.setattr(memory, "free_memory", lambda: 500_000_000)
    with pytest.raises(dperf.DperfError, match=r"3,998,000 mated .* process has 0.5 GB") as error:
        dperf.evaluate(crowd)
    assert messages.TOO_MANY_GENUINE_PAIRS.matches(error.value.note)


def test_the_limit_of_a_worker_counts_too(monkeypatch, crowd):
    workers = {"a": {"memory_limit": 0, "nthreads": 1}, "b": {"memory_limit": 4e8, "nthreads": 1}}
    client = SimpleNamespace(scheduler_info=lambda: {"workers": workers})
    monkeypatch.setattr(memory, "active_client", lambda: client)
    with pytest.raises(dperf.DperfError, match=r"a worker has 0\.4 GB"):
        dperf.verification(crowd)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_cap_on_address_space_lessens_free_memory():
    program = (
        "import resource, psutil, distributed\n"
        "from dperf.scan.verification.memory import free_memory\n"
        "cap = psutil.Process().memory_info().vms + 10**8\n"
        "resource.setrlimit(resource.RLIMIT_AS, (cap, cap))\n"
        "print(free_memory())"
    )
    free = int(subprocess.check_output([sys.executable, "-c", program]))
    assert 9e7 < free <= 1e8


def test_running_out_of_memory_ends_in_a_plain_error(monkeypatch, capsys, tmp_path):
    def run_out(*arguments, **options):
        raise MemoryError

    dperf.save(dperf.synthetic(30), tmp_path / "scores.zarr")
    monkeypatch.setattr("dperf.measure.verification.operating_points", run_out)
    with pytest.raises(SystemExit) as stop:
        main(["evaluate", str(tmp_path / "scores.zarr")])
    assert stop.value.code == 2
    assert "Error: Memory ran out" in capsys.readouterr().err
