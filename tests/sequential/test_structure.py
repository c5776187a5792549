"""What the layout of the package promises."""

import pkgutil
import subprocess
import sys
from typing import get_args

import pandas as pd
import pytest

from dperf import DperfError, sequential
from dperf.messages import sequential as messages
from dperf.sequential import registry
from dperf.sequential.methods.interface import RiskAssumption, SequentialTest, Trajectory

DESIGN = {"limit": 0.1, "acceptable": 0.05}


def test_the_type_of_test_names_lists_the_table():
    assert get_args(registry.TestName) == tuple(registry.TESTS)


def test_no_module_shadows_a_public_name():
    modules = {module.name for module in pkgutil.iter_modules(sequential.__path__)}
    assert not modules & set(sequential.__all__)


def test_a_line_in_the_table_adds_a_test_everywhere(monkeypatch, counts):
    def lead_of_seven(units, design):
        return Trajectory((1 - 2 * units.error_rates).cumsum(axis=1), 7.0, -7.0)

    def assumption(design, error):
        return RiskAssumption("none", messages.ASSUMES_RANDOM_ARRIVAL())

    monkeypatch.setitem(registry.TESTS, "lead", SequentialTest(lead_of_seven, assumption))
    log = counts([0] * 20, 1)
    assert sequential.decide(log, **DESIGN, test="lead").subjects == 7
    assert sequential.simulate(log, **DESIGN, test="lead", runs=2).stop_50 == 7
    assert sequential.plan(**DESIGN, runs=2).stop_50.sel(test="lead", true_rate=0) == 7


def test_reading_a_log_loads_no_test():
    code = (
        "import sys, dperf.sequential.logs.sources, dperf.sequential.logs.visits;"
        "sys.exit('dperf.sequential.methods' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_log_shares_the_vocabulary_of_score_files(crossed):
    log = crossed(pd.DataFrame(0, range(9), range(9)).to_numpy())
    renamed = log.rename(columns={"probe_subject": "True ID", "reference_subject": "Claimed ID"})
    assert sequential.decide(renamed, **DESIGN) == sequential.decide(log, **DESIGN)


def test_an_error_keeps_ids_and_paths_out_of_a_report(tmp_path):
    path = tmp_path / "secret.csv"
    path.write_text("probe_subject,reference_subject,error\nann,bob,0\nann,ann,0\n")
    with pytest.raises(DperfError, match="compares ann") as caught:
        sequential.decide(path, **DESIGN)
    shown = caught.value.note.for_report
    assert "line 3" in shown
    assert "ann" not in shown
    assert "secret" not in shown
