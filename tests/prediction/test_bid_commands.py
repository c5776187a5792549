"""The answers for a bid on the command line, in sweeps, on a cluster and in the report."""

import json

import numpy as np
import pytest
import xarray as xr

import dperf

DEDUP = {"population": 1e5, "duplicate_rate": 0.01, "fpir": 0.01}
PILOT = {"gallery_size": 1e5, "probes": 400, "fnir_width": 0.2}
GROUPS = {"gallery_sizes": 1e4, "by": "site", "group_shares": {"north": 0.2, "south": 0.8}}


@pytest.fixture(scope="module")
def scores():
    sites = np.array(["north", "north", "south"] * 40)
    return dperf.synthetic(120, separation=8).compute().assign_coords(site=("probe", sites))


@pytest.fixture(scope="module")
def store(scores, tmp_path_factory):
    path = tmp_path_factory.mktemp("bid") / "pilot.zarr"
    dperf.save(scores, path)
    return path


def test_predict_leads_with_fnir_for_a_reader_and_adds_nothing_for_a_program(cli, store):
    _, table, _ = cli("predict", store, "--gallery-size", "1e4", "--no-backtest")
    assert table.index("FNIR") < table.index("identification by rank")
    _, text, _ = cli("predict", store, "--gallery-size", "1e4", "--no-backtest", "--json")
    assert ["rate" in record for record in json.loads(text)["results"]] == [True]


def test_the_commands_print_what_python_returns(cli, store, scores):
    def column(name, *arguments):
        records = json.loads(cli(*arguments, store, "--json")[1])["results"]
        return [record[name] for record in records if name in record]

    shares = ["--group-share", "north=0.2", "--group-share", "south=0.8"]
    by_group = column("group_fpir", "predict", "--gallery-size", "1e4", "--by", "site", *shares)
    assert by_group == dperf.predict(scores, **GROUPS).group_fpir.values.ravel().tolist()
    flags = ["--population", "1e5", "--duplicate-rate", "0.01", "--fpir", "0.01"]
    false_hits = dperf.deduplication(scores, **DEDUP).false_hits.item()
    assert column("false_hits", "dedup", *flags) == [false_hits]
    flags = ["--gallery-size", "1e5", "--probes", "400", "--fnir-width", "0.2"]
    enrolled = dperf.plan_pilot(scores, **PILOT).enrolled.values.tolist()
    assert column("enrolled", "pilot", *flags) == enrolled


def test_a_share_without_a_name_is_refused(cli, store):
    status, _, error = cli("predict", store, "--gallery-size", "1e4", "--group-share", "0.5")
    assert status == 2
    assert "north=0.6" in error


def test_workers_give_the_same_answers(scores, on_workers):
    questions = {dperf.predict: GROUPS, dperf.deduplication: DEDUP, dperf.plan_pilot: PILOT}
    here = [function(scores, **options) for function, options in questions.items()]
    with on_workers():
        there = [function(scores, **options) for function, options in questions.items()]
    for expected, result in zip(here, there, strict=True):
        xr.testing.assert_identical(result, expected)


def test_a_sweep_runs_each_kind_and_its_report_tells_of_them(store, scores, tmp_path):
    config = tmp_path / "bid.toml"
    config.write_text(
        f"""
        [scores.pilot]
        path = {json.dumps(str(store))}

        [analyses.groups]
        kind = "predict"
        gallery_sizes = [1e4]
        by = "site"
        group_shares = {{north = 0.2, south = 0.8}}

        [analyses.enrolment]
        kind = "deduplication"
        duplicate_rate = 0.01
        fpir = [0.01]
        sweep = {{population = [1e4, 1e5]}}

        [analyses.next]
        kind = "pilot"
        gallery_size = 1e5
        fnir_width = 0.2
        """
    )
    tree = dperf.run(config, out=tmp_path / "results")
    swept = tree["enrolment"].false_hits.sel(population=1e5).max()
    assert swept == dperf.deduplication(scores, **DEDUP).false_hits.item()
    page = dperf.write_report(tree, tmp_path / "bid.html").read_text(encoding="utf-8")
    for words in (
        "As predicted for a gallery",
        "100,000 people are enrolled one by one",
        "cheapest pilot",
    ):
        assert words in page


def test_evaluate_leads_with_a_given_threshold_for_every_group(cli, store):
    _, printed, _ = cli("evaluate", store, "--by", "site", "--threshold", "4")
    titles = [table.splitlines()[0] for table in printed.split("\n\n")]
    assert titles[:4] == [
        "Verification at the given thresholds",
        "Verification by site, at the given thresholds",
        "Identification at the given thresholds",
        "Identification by site, at the given thresholds",
    ]
