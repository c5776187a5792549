import dask
import numpy as np
import pytest
import xarray as xr

from dperf import DperfError
from dperf.cluster import compute
from dperf.sequential import BetaBinomial, decide, plan, simulate
from dperf.sequential.populations import IndependentUnits

DESIGN = {"limit": 0.1, "acceptable": 0.05}
MODEL = BetaBinomial(rate=0.07, correlation=0.1, attempts=4)


@pytest.mark.parametrize("test", ["robust", "beta-binomial", "lan-demets"])
def test_simulate_stops_where_decide_does(counts, test):
    log = counts([1] * 900, 25)  # every order of it is the same log
    expected = decide(log, **DESIGN, test=test)
    for replace in (True, False):
        result = simulate(log, **DESIGN, test=test, runs=3, replace=replace)
        assert result.stop.values.tolist() == [expected.subjects] * 3
        assert result.verdict.values.tolist() == ["pass"] * 3


def test_simulated_people_stop_where_decide_does(crossed):
    log = crossed(np.zeros((160, 160), int))
    expected, result = decide(log, **DESIGN), simulate(log, **DESIGN, runs=2, replace=False)
    assert (result.stop == expected.comparison_pairs).all()
    assert (result.subjects == expected.subjects).all()
    assert simulate(log, **DESIGN, runs=2, draw="pairs").stop_50 < expected.comparison_pairs


def test_results_do_not_depend_on_the_workers(on_workers, crossed):
    pairs = crossed(np.random.default_rng(0).random((40, 40)) < 0.07)
    for population, runs in ((MODEL, 15_000), (pairs, 60)):
        with dask.config.set(scheduler="synchronous"):
            expected = simulate(population, **DESIGN, runs=runs, seed=3)
        with on_workers():
            xr.testing.assert_identical(simulate(population, **DESIGN, runs=runs, seed=3), expected)
        assert not simulate(population, **DESIGN, runs=runs, seed=4).stop.equals(expected.stop)


def test_runs_on_people_fill_a_cluster_and_keep_their_draws(crossed, monkeypatch):
    pairs = crossed(np.random.default_rng(0).random((40, 40)) < 0.2)
    few = simulate(pairs, **DESIGN, runs=7, seed=3)
    task_counts = []

    def counting_compute(tasks, title):
        task_counts.append(len(tasks))
        return compute(tasks, title)

    monkeypatch.setattr("dperf.scan.engine.available_threads", lambda: 200)
    monkeypatch.setattr("dperf.sequential.simulation.compute", counting_compute)
    many = simulate(pairs, **DESIGN, runs=200, seed=3)
    assert task_counts == [200]
    assert many.stop[:7].values.tolist() == few.stop.values.tolist()
    assert len(set(few.stop.values)) > 1


def test_without_replacement_everyone_comes_once(counts):
    # Three errors, and only all three, fail this device, wherever they come.
    log = counts([1, 1, 1] + [0] * 57, 1)
    result = simulate(log, limit=1e-4, acceptable=4e-5, replace=False, runs=4000)
    assert result.fail_rate == 1
    assert float(result.stop.mean()) == pytest.approx(61 * 3 / 4, rel=0.02)
    short = simulate(log[1:], limit=1e-4, acceptable=4e-5, replace=False, runs=5)
    assert short.undecided_rate == 1
    assert (short.stop == 59).all()
    assert np.isnan(short.stop_50)


def test_a_maximum_size_ends_every_run():
    result = simulate(MODEL, **DESIGN, max_subjects=50)
    assert result.stop.max() == 50
    assert result.undecided_rate == 0
    assert result.pass_rate < simulate(MODEL, **DESIGN).pass_rate


@pytest.mark.parametrize("correlation", [0, 0.3, 1])
def test_the_model_has_its_rate_and_correlation(correlation):
    chances = IndependentUnits.from_model(BetaBinomial(0.2, correlation, 7)).weights
    errors = np.arange(8)
    assert chances @ errors == pytest.approx(1.4)
    assert chances @ (errors - 1.4) ** 2 == pytest.approx(7 * 0.16 * (1 + 6 * correlation))


def test_plan_gives_sizes_in_people():
    result = plan(limit=0.05, acceptable=0.025, attempts=10, correlation=0.0222)
    assert int(result.fixed_size) == result.fixed_subjects == 60
    clean = IndependentUnits.from_model(BetaBinomial(0.05, 0.0222, 10)).weights[0]
    assert clean ** int(result.zero_error_size) <= 0.05 < clean ** int(result.zero_error_size - 1)
    published = result.sel(test="beta-binomial", true_rate=0.05)
    assert float(published.subjects_50) == pytest.approx(23, rel=0.1)
    assert (result.pass_rate.sel(true_rate=0.05) < 0.06).all()
    assert (result.pass_rate.sel(true_rate=0.025) > 0.89).all()


def test_plan_compares_acceptable_rates_for_everyone_against_everyone():
    result = plan(limit=0.01, acceptable=[0.005, 0.001], attempts=5, error="fmr", runs=50)
    assert result.fixed_size.sel(acceptable=0.005) == 517
    assert result.fixed_subjects.sel(acceptable=0.005) == 24  # 23 x 22 is 506
    people = result.subjects_50.sel(true_rate=0.001)
    assert (people.sel(test="robust") > people.sel(test="beta-binomial")).all()


def test_scaled_plans_agree_with_direct_simulation():
    planned = plan(limit=0.002, acceptable=0.001).sel(test="robust", true_rate=0.001)
    direct = simulate(BetaBinomial(0.001), limit=0.002, acceptable=0.001)
    assert float(planned.subjects_50) == pytest.approx(float(direct.subjects_50), rel=0.15)
    assert plan(limit=1e-6, acceptable=5e-7, runs=20).zero_error_size == 2_995_731
    assert plan(limit=0.05, acceptable=0.0499).pass_rate.isnull().all()


def test_no_field_shadows_a_dataset_attribute():
    for result in (plan(**DESIGN, runs=5), simulate(MODEL, **DESIGN, runs=5)):
        assert not set(result.variables) & {*dir(xr.Dataset), "method", "tolerance", "drop"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BetaBinomial(1.5), "rate must be from 0 to 1"),
        (lambda: plan(**DESIGN, correlation=-0.1), "correlation must be"),
        (lambda: plan(**DESIGN, attempts=2.5), "attempts must be a whole"),
        (lambda: plan(limit=0.1, acceptable=[0.05, 0.2]), "must be below limit"),
        (lambda: simulate(MODEL, **DESIGN, runs=0), "runs must be at least"),
        (lambda: simulate(MODEL, limit=1e-8, acceptable=5e-9), "Use dperf.sequential.plan"),
        (lambda: simulate([1, 2], **DESIGN), "Expected a log"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(DperfError, match=message):
        call()
