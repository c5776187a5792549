"""A plan is checked whole before any log is opened."""

import tomllib

import pytest

import dperf
from dperf.certification import preset_text
from dperf.certification.plan import REPORT_ITEMS, read_plan
from dperf.certification.presets import NAMES

FRR = {"error": "fnmr", "limit": 0.05}


def with_frr(**keys):
    return {"requirements": {"frr": FRR | keys}}


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (with_frr() | {"confidance": 0.8}, "Did you mean confidence?"),
        (with_frr(limt=0.1), "requirements.frr.limt: unknown key"),
        (with_frr(limit=5), "limit must lie between 0 and 1"),
        (with_frr(limit=0), "limit must lie between 0 and 1"),
        (with_frr(limit=float("nan")), "limit"),
        (with_frr(limit="5%"), "requirements.frr.limit"),
        (with_frr(acceptable=0.05), "must be below limit"),
        (with_frr(error="eer"), "fnmr, fmr, iapar"),
        (with_frr(method="wilson"), "robust, bootstrap, normal, observed"),
        (with_frr(sides=3), "sides must be at most 2"),
        (with_frr(confidence=0.2), "at least 0.5"),
        (with_frr(species=["wax"]), 'only for error = "iapar"'),
        (with_frr(groups=["old"]), "needs by"),
        (with_frr(unit="instance"), "robust bound counts people"),
        ({"requirements": {"frr": {"error": "fnmr"}}}, "requirements.frr.limit is required"),
        ({"requirements": {}}, "requirements"),
        ({"requirements": {"crew": FRR}}, "that name is taken"),
        (with_frr() | {"replicates": 10}, "at least 1,000"),
        (with_frr() | {"crew": {"people": 3}}, "Did you mean min_people?"),
        (with_frr() | {"crew": {"quotas": {"sex": {"f": [40, 60]}}}}, "such as [0.25, 0.4]"),
        (with_frr() | {"crew": {"quotas": {"sex": {"f": [0.6, 1], "m": [0.6, 1]}}}}, "120%"),
        (with_frr() | {"report": {"prodcut": "x"}}, "Did you mean product?"),
        ("no-such.toml", "common-criteria"),
    ],
)
def test_a_bad_plan_is_refused_before_the_logs_are_opened(plan, words):
    with pytest.raises(dperf.DperfError) as error:
        dperf.certify("missing.csv", plan=plan)
    assert words in error.value.note.for_shell


def test_a_requirement_takes_the_plans_settings_unless_it_has_its_own():
    requirements = {"a": FRR, "b": FRR | {"confidence": 0.95, "sides": 1, "method": "observed"}}
    plan = {"confidence": 0.9, "sides": 2, "method": "normal", "requirements": requirements}
    first, second = read_plan(plan).requirements
    assert (first.alpha, first.method, first.acceptable) == (pytest.approx(0.05), "normal", 0.025)
    assert (second.alpha, second.method) == (pytest.approx(0.05), "observed")


@pytest.mark.parametrize("name", NAMES)
def test_a_printed_preset_is_the_preset_and_says_where_it_came_from(name, cli, tmp_path):
    status, text, _ = cli("certify", "--print-plan", name)
    (tmp_path / "plan.toml").write_text(text)
    plan = read_plan(tmp_path / "plan.toml")
    assert status == 0
    assert plan == read_plan(name)
    assert plan.source
    assert not plan.report
    assert list(tomllib.loads(preset_text(name))["report"]) == list(REPORT_ITEMS)
