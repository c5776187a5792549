"""The examples of each page run, and print what the page shows."""

import os
import re
from pathlib import Path

import pytest

from docs.examples import COMMAND, PAGES, REAL_SCORES, cut_like, with_real_outputs

NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    folder = os.environ.get("DPERF_TEST_DATA")
    data = Path(folder).resolve() if folder else None
    monkeypatch.chdir(tmp_path)
    shown = page.read_text(encoding="utf-8")
    real = with_real_outputs(shown, data)
    advice = "If the new output is right, run `make examples`."
    assert NUMBER.sub("#", real) == NUMBER.sub("#", shown), advice
    # The sixth digit of a count may differ between processors.
    assert numbers_in(real) == pytest.approx(numbers_in(shown), rel=2e-5), advice
    if data is None and any(REAL_SCORES.search(line) for line, _ in COMMAND.findall(shown)):
        pytest.skip("DPERF_TEST_DATA does not name the folder of real scores")


def numbers_in(text):
    return [float(number.replace(",", "")) for number in NUMBER.findall(text)]


def test_a_rewritten_output_leaves_out_what_the_page_did():
    real = "Rates\n  0.5\n\nGroups\n  north 0.25\n  south 0.75\n\nRatios\n  3\n\nNotes\n"
    shown = "...\nGroups\n  north 0.2\n\nRatios\n  4\n...\n"
    assert cut_like(shown, real) == "...\nGroups\n  north 0.25\n  south 0.75\n\nRatios\n  3\n...\n"
    assert cut_like("Rates\n  0.5\n", real) == real


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_use_real_verbs_and_flags(page):
    import typer

    from dperf.cli.app import app

    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(
        r"^(?:\$ |    )?dperf ((?:[a-z]+ ?)+.*)$", "\n".join(blocks(text)), re.M
    ):
        command, words = typer.main.get_command(app), line.split("#")[0].split()
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert {word.split("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= flags, line


def blocks(text):
    return re.findall(r"^```(?:console|sh|bash)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
