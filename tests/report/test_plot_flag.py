import json
import subprocess
import sys
from pathlib import Path

import pytest

DESIGN = "--limit 0.2 --acceptable 0.1"
VERBS = {
    "evaluate matrix.csv": "Detection error trade-off",
    "predict matrix.csv --gallery-size 1e4": "Accuracy against gallery size",
    "predict matrix.csv --min-rate 0.5": "Accuracy against gallery size",
    "study matrix.csv --keep 10 --iterations 3": "Prediction methods against the truth",
    f"sequential plan {DESIGN} --runs 10": "The chance of a pass",
    f"sequential decide log.csv {DESIGN}": "The evidence at each look",
    f"sequential simulate log.csv {DESIGN} --runs 10": "Stopping times",
    "info matrix.csv": "Score distributions",
    "run sweep.toml": "Stopping times (simulate)",
}
QUICK = f"sequential decide log.csv {DESIGN}".split()


@pytest.fixture(autouse=True)
def inputs(sweep, log, monkeypatch):
    monkeypatch.chdir(sweep.parent)
    log.to_csv("log.csv", index=False)


@pytest.mark.parametrize(("verb", "title"), VERBS.items())
def test_each_verb_draws_and_prints_the_same(cli, verb, title):
    status, output, _ = cli(*verb.split(), "--json", "--plot", "out.svg")
    assert status == 0
    assert f">{title}</text>" in Path("out.svg").read_text(encoding="utf-8")
    assert json.loads(output) == json.loads(cli(*verb.split(), "--json")[1])


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize(
    ("name", "words"), [("out.gif", "must end in one of"), ("no/out.png", "no folder")]
)
def test_a_bad_name_is_refused_before_any_work(cli, verb, name, words):
    status, output, errors = cli(*verb.split(), "--plot", name)
    assert (status, output, words in errors) == (2, "", True)
    assert not Path("sweep-results").exists()


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")]
)
def test_only_an_earlier_plot_is_replaced(cli, name, start):
    assert cli(*QUICK, "--plot", name)[0] == 0
    first = Path(name).read_bytes()
    assert first.startswith(start)
    assert cli(*QUICK, "--plot", name)[0] == 0
    assert Path(name).read_bytes() == first
    Path(name).write_bytes(start + b" of my own")
    status, _, errors = cli(*QUICK, "--plot", name)
    assert (status, "did not draw it" in errors) == (2, True)
    assert Path(name).read_bytes() == start + b" of my own"


def test_a_sweep_prints_its_cells_notes(cli):
    config = '[scores.own]\npath = "matrix.csv"\n[analyses.predict]\ngallery_sizes = [1e9]'
    Path("own.toml").write_text(config)
    _, output, errors = cli("run", "own.toml")
    assert "outside the validated range" in errors
    assert "max_gallery_size" not in output


def test_names_that_the_font_lacks_get_one_note(cli):
    config = '[scores."東京"]\npath = "matrix.csv"\n[analyses.verification]'
    Path("own.toml").write_text(config, encoding="utf-8")
    status, _, errors = cli("run", "own.toml", "--plot", "out.png")
    assert (status, errors.count("font lacks")) == (0, 1)
    assert "font lacks" not in cli("run", "own.toml", "--plot", "out.svg")[2]
    assert ">東京</text>" in Path("out.svg").read_text(encoding="utf-8")


def test_help_imports_nothing_heavy():
    program = """
import sys
from dperf.cli.app import main
try:
    main(["report", "--help"])
except SystemExit:
    assert not {"numpy", "matplotlib", "jinja2", "xarray"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
