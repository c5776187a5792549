import json
import os
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.messages import Message
from dperf.results import note_attrs


@pytest.fixture
def store(tmp_path, cli):
    np.save(tmp_path / "m.npy", dperf.synthetic(60, gallery_size=80, separation=4).score.values)
    assert cli("import", tmp_path / "m.npy", "-o", tmp_path / "s.zarr")[0] == 0
    return tmp_path / "s.zarr"


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_json_has_the_python_results(store, cli):
    sizes = ["--gallery-size", "1e3", "--gallery-size", "1e5"]
    status, out, errors = cli("predict", store, *sizes, "--predictor", "resample:mean", "--json")
    result = dperf.predict(dperf.load(store), gallery_sizes=[1000], predictors="resample:mean")
    near, far = [row for row in strict_json(out)["results"] if "rate" in row][:2]
    assert (status, near["rate"], far["rate"]) == (0, result.rate.item(), None)
    assert "4,741" in errors
    out = cli("study", store, "--keep", 10, "--iterations", 4, "--json")[1]
    study = dperf.study(dperf.load(store), keep=10, iterations=4)
    assert [row["rmse"] for row in strict_json(out)["results"]] == study.rmse.values.tolist()
    (facts,) = strict_json(cli("info", store, "--json")[1])["results"]
    assert (facts["impostor_pairs"], facts["tested_gallery_size"]) == (60 * 79, 80)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "--gallery-size", 1], "at least 2"),
        (["predict", "--gallery-size", 99, "--predictor", "magic"], "Unknown predictor 'magic'"),
        (["study", "--keep", 80], "only 79 impostors"),
        (["evaluate", "--fmr", 5], "between 0 and 1"),
        (["evaluate", "--workers", 2, "--scheduler", "here"], "not both"),
        (["import", "-o", "."], "exists"),
    ],
)
def test_a_mistake_exits_with_2_and_its_cause(store, cli, arguments, message):
    status, out, errors = cli(*arguments, store)
    assert (status, out) == (2, "")
    assert message in errors


@pytest.mark.parametrize(
    "arguments", [["--help"], ["sequential", "plan", "--limit", "0.1", "--acceptable", "0.05"]]
)
def test_light_verbs_load_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "dperf", *arguments]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stderr.splitlines()
    loaded = {line.split("|")[-1].strip() for line in lines}
    assert "typer" in loaded
    assert not loaded & {"xarray", "zarr", "dask", "matplotlib"}


def test_a_plan_starts_with_the_people_to_recruit(cli):
    out = cli("sequential", "plan", "--limit", 0.2, "--acceptable", 0.1, "--runs", 50)[1]
    plan = dperf.sequential.plan(limit=0.2, acceptable=0.1, runs=50)
    most = plan.subjects_97_5.sel(test="robust", true_rate=0.1).item()
    assert f"within {most:.0f} in 97.5% of tests." in out.splitlines()[0]


def test_workers_can_fill_an_empty_kernel_cache_together(tmp_path):
    dperf.save(dperf.synthetic(1000, gallery_size=20_000), tmp_path / "s.zarr")
    command = [sys.executable, "-m", "dperf", "info", tmp_path / "s.zarr", "--json"]
    options = {"env": {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}, "check": True}
    cold, warm = (
        subprocess.run([*command, *where], capture_output=True, **options).stdout
        for where in (["--workers", "3"], [])
    )
    assert cold == warm
    assert list((tmp_path / "kernels").rglob("*.nbc"))


def test_no_field_shadows_a_dataset_attribute_or_a_sel_keyword():
    scores = dperf.from_matrix(dperf.synthetic(60).score.values, attributes={"site": [1, 2] * 30})
    risks = {"limit": 0.2, "acceptable": 0.1, "runs": 5}
    results = [
        *(node.to_dataset() for node in dperf.evaluate(scores, thresholds=1, by="site").subtree),
        dperf.identification(scores, thresholds=[1]),
        dperf.predict(scores, gallery_sizes=[100]),
        dperf.study(scores, keep=10, iterations=2),
        dperf.sequential.plan(**risks),
        dperf.sequential.simulate(dperf.sequential.BetaBinomial(0.1), **risks),
    ]
    names = {name for result in results for name in (*result.variables, *result.dims)}
    assert not names & {
        *dir(xr.Dataset),
        *dir(xr.DataTree),
        "method",
        "tolerance",
        "drop",
        "indexers",
    }


@pytest.mark.parametrize(
    "verb", [["predict", "--gallery-size", 1000], ["study", "--keep", 5, "--iterations", 2]]
)
def test_failed_comparisons_are_printed(verb, cli, store, tmp_path):
    matrix = dperf.synthetic(60, separation=4).score.values.copy()
    matrix[:2] = np.nan
    np.save(tmp_path / "failed.npy", matrix)
    out = cli(verb[0], tmp_path / "failed.npy", *verb[1:])[1]
    assert out.count("Failed comparisons: 2 mated, which are misses, and 118 non-mated") == 1
    assert "Failed" not in cli(verb[0], store, *verb[1:])[1]


def test_choices_take_any_letter_case(store, cli):
    lower, upper = (cli("evaluate", store, "--decision", rule) for rule in ("margin", "MARGIN"))
    assert lower[0] == 0
    assert upper == lower


def test_notes_and_errors_name_flags(store, cli, monkeypatch):
    advice = Message("advice", "Try `gallery_sizes={size}`.")
    result = dperf.study(dperf.load(store), keep=5, iterations=2)
    result.attrs |= note_attrs([advice(size=9)])
    monkeypatch.setattr(dperf, "study", lambda *_, **__: result)
    errors = cli("study", store, "--keep", 5)[2]
    assert errors == "s.zarr: Read as a store.\nNote: Try --gallery-size 9.\n"
    settings = strict_json(cli("study", store, "--keep", 5, "--json")[1])["settings"]
    assert settings["notes"] == ["Try --gallery-size 9."]
    assert "note_details" not in settings

    def refuse(*_, **__):
        raise dperf.DperfError(advice(size=9))

    monkeypatch.setattr(dperf, "study", refuse)
    errors = "s.zarr: Read as a store.\nError: Try --gallery-size 9.\n"
    assert cli("study", store, "--keep", 5) == (2, "", errors)
