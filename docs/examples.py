"""Runs the manual's examples. `make examples` rewrites the outputs that the pages show.

Each page runs in an empty folder: first its Python, and then each `$ dperf` command. A command may
read what that Python wrote, a TOML block under the file name given just before it, or BSSR1's
scores from the folder DPERF_TEST_DATA. A page shows standard output, with "..." in place of the
paragraphs that it leaves out.
"""

import io
import os
import re
import shlex
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from dperf.cli.app import main

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
REAL_SCORES = re.compile(r"\b(?:face-[CG]|finger-(?:left|right))\.csv")
PYTHON = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
NAMED_TOML = re.compile(r"`([\w-]+\.toml)`[^`]*^```toml\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ dperf ((?:\\\n|[^\n])*)\n(.*?)(?=^```|^\$ )", re.MULTILINE | re.DOTALL)
LEFT_OUT = "..."


def with_real_outputs(page: str, data: Path | None) -> str:
    """Run a page in the current folder. Without `data`, commands on real scores stay as shown."""
    names = {}
    for example in PYTHON.findall(page):
        exec(example, names)
    files = dict(NAMED_TOML.findall(page))
    if "plan.toml" in files:  # the page on certification describes this one in words
        files.setdefault("early.toml", 'stop = "early"\n' + files["plan.toml"])
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")

    def rerun(example: re.Match) -> str:
        command, shown = example.groups()
        for name in REAL_SCORES.findall(command):
            if data is None:
                return example[0]
            shutil.copyfile(data / "bssr1-set1" / name, name)
        return f"$ dperf {command}\n{cut_like(shown, output_of(command))}"

    return COMMAND.sub(rerun, page)


def output_of(command: str) -> str:
    output = io.StringIO()
    errors = io.StringIO()
    with patch.dict(os.environ, COLUMNS="100"), redirect_stdout(output), redirect_stderr(errors):
        try:
            main(shlex.split(command.replace("\\\n", " ")))
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"dperf {command}\n{errors.getvalue()}") from stop
    return output.getvalue()


def cut_like(shown: str, real: str) -> str:
    """Of the real output, the paragraphs whose words are most like those that are shown."""
    if LEFT_OUT not in shown.splitlines():
        return real.rstrip() + "\n"

    def closest(paragraph: str) -> str:
        words = re.findall("[A-Za-z]+", paragraph)
        return max(
            paragraphs(real),
            key=lambda each: SequenceMatcher(None, words, re.findall("[A-Za-z]+", each)).ratio(),
        )

    kept = {closest(paragraph) for paragraph in paragraphs(shown)}
    runs = groupby(paragraphs(real), key=lambda paragraph: paragraph in kept)
    return "\n".join("\n\n".join(run) if is_kept else LEFT_OUT for is_kept, run in runs) + "\n"


def paragraphs(output: str) -> list[str]:
    parts = re.split(rf"^(?:{re.escape(LEFT_OUT)})?$", output, flags=re.MULTILINE)
    return [part.strip("\n") for part in parts if part.strip()]


def rewrite(path: Path, data: Path) -> None:
    """Rewrite a page's outputs, and any picture of the manual that its Python draws."""
    shown = path.read_text(encoding="utf-8")
    with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(io.StringIO()):
        real = with_real_outputs(shown, data)
        for picture in Path().glob("*.png"):
            if (DOCS / picture).exists():
                shutil.copyfile(picture, DOCS / picture)
    if real != shown:
        path.write_text(real, encoding="utf-8")
        print(f"Rewrote {path.name}: check that its sentences still fit its outputs.")


if __name__ == "__main__":
    if not os.environ.get("DPERF_TEST_DATA"):
        sys.exit("Set DPERF_TEST_DATA to the folder that holds bssr1-set1.")
    for path in PAGES:
        rewrite(path, Path(os.environ["DPERF_TEST_DATA"]).resolve())
