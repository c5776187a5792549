"""What a person reads in the terminal: help, tables that fit, and thresholds to hand back."""

import inspect
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import dperf
from dperf.cli.app import app
from dperf.cli.help import EXAMPLE_HEADING
from dperf.cli.layouts import LAYOUTS
from dperf.cli.text import TitledTable, table_text
from dperf.fields import FIELDS

WIDTH = 100
SWEEP = '[scores.toy]\npath = "scores.csv"\n[analyses.verification]\nfmr = [0.01]\n'


def commands(command, words=()):
    yield words, command
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, (*words, name))


COMMANDS = dict(commands(typer.main.get_command(app)))


@pytest.fixture
def terminal(cli, tmp_path, monkeypatch):
    """`cli` at 100 columns, in a folder with the files that the examples in the help name."""
    monkeypatch.setenv("COLUMNS", str(WIDTH))
    monkeypatch.chdir(tmp_path)
    people = [f"p{number}" for number in range(120)]
    for seed, name in enumerate(["scores.csv", "other.csv"]):
        scores = dperf.synthetic(120, seed=seed).score.values * 10
        pd.DataFrame(scores, people, people).to_csv(name)
    pd.DataFrame({"subject": people, "site": ["north", "south"] * 60}).to_csv(
        "sites.csv", index=False
    )
    errors = np.random.default_rng(0).binomial(10, 0.01, 200)
    log = pd.DataFrame({"subject": range(200), "errors": errors, "attempts": 10})
    log.to_csv("log.csv", index=False)
    Path("sweep.toml").write_text(SWEEP)
    return cli


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_help_names_no_python_type(terminal, words):
    status, out, _ = terminal(*words, "--help")
    assert status == 0
    assert not re.search(r"<\w|list\[| VALUE\b|None|True", out)
    assert max(map(len, out.splitlines())) <= WIDTH
    assert f"{EXAMPLE_HEADING}\n  dperf {' '.join(words)}" in out


@pytest.mark.parametrize("words", [each for each in COMMANDS if each not in [(), ("demo",)]])
def test_the_example_in_the_help_runs_and_fits(terminal, words):
    example = inspect.cleandoc(COMMANDS[words].help).partition(EXAMPLE_HEADING)[2]
    for line in example.strip().splitlines():
        command, _, saved_as = line.partition(" > ")
        status, out, errors = terminal(*shlex.split(command)[1:])
        assert status == 0, errors
        assert max(map(len, (out + errors).splitlines())) <= WIDTH
        if saved_as:
            Path(saved_as).write_text(out)


def test_layouts_name_fields_that_their_results_have():
    for analysis, layouts in LAYOUTS.items():
        for layout in layouts:
            assert set(layout.fields.split()) <= set(FIELDS[analysis]), layout.title


@pytest.mark.parametrize(
    ("flags", "first_line"),
    [
        ([], "Verification at each FMR target"),
        (["--fpir", 0.1], "Identification at each FPIR target"),
        (["--rank", 2], "Identification by rank, with no threshold"),
        (["--threshold", 30], "Verification at the given thresholds"),
    ],
)
def test_what_was_asked_comes_first(terminal, flags, first_line):
    out = terminal("evaluate", "scores.csv", *flags)[1]
    assert out.splitlines()[0] == first_line
    assert out.index("mated pairs from") > out.rindex("\n\n")
    assert out.count("--json") == 1


def test_matchers_and_groups_split_no_table(terminal):
    groups = ["--attributes", "sites.csv", "--by", "site"]
    out = terminal("evaluate", "scores.csv", "other.csv", "--compare", *groups, "--threshold", 30)[
        1
    ]
    assert max(map(len, out.splitlines())) <= WIDTH
    assert [block for block in out.split("\n\n") if block.startswith(" ")] == []  # with no title


def test_a_comparison_starts_with_its_differences(terminal):
    asked = ["predict", "scores.csv", "other.csv", "--compare", "--fuse", "--gallery-size", "5k"]
    out = terminal(*asked)[1]
    assert out.startswith("Difference in FNIR")
    assert max(map(len, out.splitlines())) <= WIDTH
    assert [block for block in out.split("\n\n") if block.startswith(" ")] == []


def test_a_wide_table_loses_only_what_is_expendable(monkeypatch):
    row = {"name": "a" * 20, "fmr": 0.1, "fmr_low": 0.05, "fmr_high": 0.2, "false_matches": 7}
    table = TitledTable("Title", [row], expendable=["fmr_low"])
    monkeypatch.setenv("COLUMNS", "60")
    assert table_text(table).splitlines()[-2].split()[1:] == [
        "0.1000",
        "(0.0500",
        "to",
        "0.2000)",
        "7",
    ]
    monkeypatch.setenv("COLUMNS", "40")
    assert table_text(table).splitlines()[-2].split()[1:] == ["0.1000", "7"]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("polarity", ["--similarity", "--distance"])
def test_a_printed_threshold_gives_the_same_counts(terminal, precision, polarity):
    sign = -1 if polarity == "--distance" else 1
    scores = np.round(sign * dperf.synthetic(80).score.values.astype(float), 1).astype(precision)
    np.save("tied.npy", scores)
    targets = [0.2, 0.1, 0.05, 0.02, 0.01, 0.002]
    asked = ["evaluate", "tied.npy", polarity]
    out = terminal(*asked, *(f"--fmr={target}" for target in targets))[1]
    printed = re.findall(r"((?:above|below) (-?\d+(?:\.\d)?))  ", out.partition("\n\n")[0])
    assert len(printed) == len(targets)

    impostors = sign * scores[~np.eye(80, dtype=bool)]
    for target, (words, number) in zip(targets, printed, strict=True):
        again = terminal(*asked, "--fmr", target, "--threshold", words, "--json")[1]
        counts = {}
        for record in json.loads(again)["results"]:
            counts |= record
        expected = np.sum(impostors > sign * scores.dtype.type(number))
        assert counts["given_false_matches"] == counts["false_matches"] == expected
        assert counts["given_false_non_matches"] == counts["false_non_matches"]


@pytest.mark.parametrize(
    "verb",
    [["sequential", "correlations", "--error", "fnmr"], ["certify", "--plan", "common-criteria"]],
)
def test_a_verdict_takes_a_threshold_in_words(terminal, verb):
    scores = np.round(dperf.synthetic(80).score.values, 1)
    threshold = np.sort(np.diag(scores))[10]
    np.save("tied.npy", scores)
    out = terminal(*verb, "tied.npy", "--threshold", f"above {threshold:.1f}", "--json")[1]
    assert json.loads(out)["results"][0]["errors"] == np.sum(np.diag(scores) <= threshold)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--threshold", "below 3"], 'takes "above" or "at least"'),
        (["--threshold", "over 3"], '"above 24"'),
        (["--gallery-size", "2.5"], "30M"),
    ],
)
def test_a_value_that_cannot_be_read_is_refused_with_advice(terminal, flags, advice):
    status, out, errors = terminal("evaluate", "scores.csv", *flags)
    assert (status, out) == (2, "")
    assert advice in errors


def test_every_spelling_of_a_size_gives_one_result(terminal):
    asked = ["predict", "scores.csv", "--predictor", "binomial", "--json", "--gallery-size"]
    outputs = {terminal(*asked, size)[1] for size in ("2000", "2k", "2e3", "2,000", "0.002M")}
    (out,) = outputs
    assert json.loads(out)["results"][0]["gallery_size"] == 2000
