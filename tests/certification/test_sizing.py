"""Sizing a plan before there are any logs."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import dperf
from dperf.certification.fixed_size import FixedTest, ModelCrew
from dperf.certification.plan import read_plan
from dperf.cli.app import app
from dperf.messages import early as messages

FRR = {"error": "fnmr", "limit": 0.05}
FAR = {"error": "fmr", "limit": 1e-4}
WHOLE = "whole plan"


def plan(stop="early", **requirements):
    return {"confidence": 0.8, "stop": stop, "requirements": requirements}


def flawless_logs(people):
    newcomer, earlier = np.tril_indices(people, -1)
    return [
        pd.DataFrame({"subject": range(people), "errors": 0, "attempts": 10}),
        pd.DataFrame({"probe_subject": newcomer, "reference_subject": earlier, "error": 0}),
    ]


@pytest.fixture(scope="module")
def sizes():
    both = plan(frr=FRR, far=FAR)
    return dperf.size_test(both, instances=1, true_rates={"frr": 0.1}, runs=400).squeeze()


def test_a_flawless_device_stops_where_certify_does(sizes):
    result = dperf.certify(flawless_logs(244), plan=plan(frr=FRR, far=FAR))
    planned = sizes.subjects_50.sel(device="flawless")
    assert result.attrs["verdict"] == "pass"
    assert (
        result.stopped_at.values.tolist() == planned.sel(requirement=["frr", "far"]).values.tolist()
    )
    assert planned.sel(requirement=WHOLE) == result.stopped_at.max() < 245


def test_the_smallest_fixed_crew_is_the_first_that_certify_passes(sizes):
    people = int(sizes.zero_error_subjects.sel(requirement=WHOLE))
    fixed = plan("fixed", frr=FRR, far=FAR)
    results = [dperf.certify(flawless_logs(size), plan=fixed) for size in (people - 1, people)]
    assert [each.attrs["verdict"] for each in results] == ["fail", "pass"]


def test_the_whole_plan_keeps_its_risks_and_fails_a_bad_device_soon(sizes):
    assert (sizes.pass_rate.sel(device="at the limit") < 0.2).all()
    assert (sizes.fixed_pass_rate.sel(device="at the limit") < 0.2).all()
    whole = sizes.sel(requirement=WHOLE)
    assert whole.pass_rate.sel(device="acceptable") > 0.9
    assert whole.fixed_pass_rate.sel(device="acceptable") > 0.9
    assert whole.subjects_50.sel(device="given") <= 40
    assert sizes.true_rate.sel(device="given").values[:2].tolist() == [0.1, 5e-5]
    assert whole.saving.values == pytest.approx(1 - whole.subjects_50 / whole.fixed_subjects)


def test_a_fixed_test_of_single_attempts_is_the_binomial():
    requirement = read_plan(plan(frr=FRR)).requirements[0]
    test = FixedTest(requirement, ModelCrew(1, 1, 0), people=300)
    most_errors = int(np.flatnonzero(stats.binom.cdf(np.arange(300), 300, 0.05) <= 0.2)[-1])
    assert test.most_errors() == most_errors
    assert test.pass_chance(0.03, most_errors) == stats.binom.cdf(most_errors, 300, 0.03)


@pytest.mark.parametrize("method", ["robust", "normal", "bootstrap", "observed"])
def test_the_chance_of_a_fixed_pass_is_that_of_certify(method):
    fixed = plan("fixed", frr=FRR | {"method": method}) | {"replicates": 1000}
    test = FixedTest(read_plan(fixed).requirements[0], ModelCrew(1, 10, 0.05), people=70)
    rng = np.random.default_rng(0)
    passed = []
    for _ in range(60):
        errors = rng.binomial(10, rng.beta(0.04 * 19, 0.96 * 19, 70))
        log = pd.DataFrame({"subject": range(70), "errors": errors, "attempts": 10})
        passed.append(dperf.certify(log, plan=fixed).attrs["verdict"] == "pass")
    assert np.mean(passed) == pytest.approx(test.pass_chance(0.04, test.most_errors()), abs=0.15)


def test_fingers_count_as_subjects_where_the_plan_says_so():
    result = dperf.size_test("fido-example", runs=2)
    assert result.zero_error_subjects.sel(requirement="far").values.tolist() == [246, 123, 62]
    assert result.zero_error_subjects.sel(requirement=WHOLE).values.tolist() == [246, 123, 123]


def test_groups_multiply_the_crew():
    by_age = FRR | {"by": "age", "groups": ["young", "middle", "old"]}
    result = dperf.certify(plan=plan(frr=FRR, by_age=by_age))
    people = result.subjects_50.sel(device="flawless", instances=1)
    assert people.sel(requirement="by_age") == 3 * people.sel(requirement="frr")


def test_a_test_too_long_to_simulate_has_missing_sizes():
    result = dperf.size_test(plan(frr=FRR | {"acceptable": 0.04999}), instances=1, runs=2)
    assert result.subjects_50.isnull().all()
    assert messages.SIZES_MISSING() in result.attrs["notes"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"true_rates": {"fnr": 0.1}}, "requirements are frr"),
        ({"true_rates": {"frr": 3}}, "from 0 to 1"),
        ({"instances": 0}, "at least 1"),
        ({"correlation": 2}, "from 0 to 1"),
        ({"runs": 10**6}, "at most"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(dperf.DperfError, match=words):
        dperf.size_test(plan(frr=FRR), **options)


def test_the_command_sizes_a_plan_without_logs(tmp_path):
    file = tmp_path / "plan.toml"
    file.write_text('[requirements.frr]\nerror = "fnmr"\nlimit = 0.05\n')
    command = ["certify", "--plan", str(file), "--instances", "2", "--true-rate", "frr=0.03"]
    records = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["results"]
    given = next(each for each in records if each["device"] == "given")
    expected = dperf.size_test(file, instances=2, true_rates={"frr": 0.03})
    assert given["subjects_50"] == expected.subjects_50.sel(device="given", requirement="frr")

    page = tmp_path / "size.html"
    assert "whole plan" in CliRunner().invoke(app, [*command, "--report", str(page)]).stdout
    assert "Stopping early, your device passes" in page.read_text()
