"""One question has one answer, whichever command asks it and whatever else is asked with it."""

import json

import numpy as np
import pytest
import xarray as xr

import dperf
from dperf.fields import FIELDS
from dperf.report import page
from dperf.results import plain, summary_tables

PEOPLE = 200
LARGER = 100_000


@pytest.fixture(scope="module")
def scores():
    sites = np.array(["north", "north", "south", "island"] * (PEOPLE // 4))
    return dperf.synthetic(PEOPLE, separation=6).compute().assign_coords(site=("probe", sites))


def assert_agree(first, second, *fields):
    """The two are equal in every field and at every label that both have, `fields` among them."""
    first, second = xr.align(first, second.drop_dims("curve_point", errors="ignore"))
    shared = first.data_vars.keys() & second.data_vars.keys()
    assert shared >= set(fields)
    for name in shared:
        assert first[name].size
        np.testing.assert_allclose(first[name].squeeze(), second[name].squeeze(), err_msg=name)


def numbers_of(records, kind):
    """Each number of some flat records, by its field and its labels."""
    numbers = {}
    for record in plain(records):
        for name in record.keys() & FIELDS[kind].keys():
            labels = tuple(record[dim] for dim in FIELDS[kind][name].dims)
            numbers[name, labels] = record[name]
    return numbers


@pytest.mark.parametrize(
    ("verb", "flags", "kind"),
    [
        ("evaluate", "", "verification"),
        ("evaluate", "", "identification"),
        ("evaluate", "--by site", "verification_by_group"),
        ("evaluate", "--by site", "identification_by_group"),
        ("predict", "--gallery-size 1e5 --by site --max-fnir 0.3 --twin-share 0.001", "predict"),
        ("dedup", "--population 1e5 --duplicate-rate 0.01 --twin-share 0.001", "deduplication"),
    ],
)
def test_a_command_gives_the_numbers_of_the_report(cli, reported, verb, flags, kind):
    store, results = reported
    _, printed, _ = cli(verb, store, "--fpir", "0.05", *flags.split(), "--json")
    records = [row for row in json.loads(printed)["results"] if row.get("analysis", kind) == kind]
    of_command = numbers_of(records, kind)
    rows = [row for table in summary_tables(results[kind]) for row in table]
    of_report = numbers_of(rows, kind)
    shared = of_command.keys() & of_report.keys()
    assert {name for name, _ in shared} & {"fnmr_high", "fnir_high"}
    for key in shared:
        assert of_command[key] == pytest.approx(of_report[key], rel=1e-9), key


@pytest.fixture(scope="module")
def reported(scores, tmp_path_factory):
    """A store, and by their kind the results in a report that asks everything of it at once."""
    folder = tmp_path_factory.mktemp("agreement")
    dperf.save(scores, folder / "pilot.zarr")
    results = {}

    def record(finished, *_):
        results.update({each.kind: each.result for each in finished if not each.only_for_plot})
        return ""

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page, "_render", record)
        dperf.write_report(
            dperf.load(folder / "pilot.zarr"),
            folder / "report.html",
            gallery_sizes=[1e4, LARGER],
            fpir=[0.1, 0.05],
            ranks=[1, 5],
            max_fnir=0.3,
            by="site",
            twin_share=0.001,
            population=LARGER,
            duplicate_rate=0.01,
        )
    return folder / "pilot.zarr", results


@pytest.mark.parametrize("question", [{"fpir": 0.01}, {"thresholds": 6.0}])
def test_deduplication_has_the_predicted_errors_of_the_full_gallery(scores, question):
    predicted = dperf.predict(scores, gallery_sizes=LARGER, **question)
    predicted = predicted.rename({name: name.removeprefix("given_") for name in predicted})
    enrolled = dperf.deduplication(scores, population=LARGER, duplicate_rate=0.01, **question)
    rates = ["fpir", "fpir_low", "fpir_high", "fnir", "fnir_low", "fnir_high"]
    assert_agree(predicted[rates], enrolled[rates], *rates)


def test_a_prediction_of_the_tested_gallery_is_the_measurement(scores):
    measured = dperf.evaluate(scores, ranks=1, fpir=0.1, by="site")
    predicted = dperf.predict(scores, gallery_sizes=PEOPLE, fpir=0.1, by="site")
    assert_agree(predicted, measured["identification"].to_dataset(), "low", "fnir_low", "fpir_low")
    names = {f"group_{name}": name for name in measured["identification_by_group"].data_vars}
    names = {name: names[name] for name in names if name in predicted}
    by_group = measured["identification_by_group"].to_dataset()
    assert_agree(predicted[list(names)].rename(names), by_group, "fnir_high", "fpir_high")


@pytest.mark.parametrize(
    "more",
    [
        {"gallery_sizes": [20, PEOPLE, LARGER, 1e7]},
        {"ranks": [1, 50]},
        {"fpir": [0.5, 0.1], "thresholds": 5.0},
        {"predictors": ["tail", "auto"]},
        {"by": "site"},
        {"backtest": True},
    ],
    ids=lambda more: next(iter(more)),
)
def test_a_prediction_does_not_depend_on_what_else_is_asked(scores, alone, more):
    question, answer = alone
    assert_agree(answer, dperf.predict(scores, **question | more), "fnir_high", "low")


@pytest.fixture(scope="module")
def alone(scores):
    """A question, of which one answer is a gallery far smaller than the tested one."""
    question = {"gallery_sizes": LARGER, "fpir": 0.1, "max_fnir": 0.002}
    answer = dperf.predict(scores, **question)
    assert answer.largest_gallery_at_fnir.item() < PEOPLE / 4
    return question, answer
