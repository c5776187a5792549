"""The rules of docs/architecture.md that a test can hold."""

import ast
import builtins
import graphlib
import importlib
import inspect
import pickle
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from string import Formatter

import grimp
import pytest
import typer

import dperf
from dperf.cli.app import app
from dperf.fields import FIELDS
from dperf.messages import Message, Note
from dperf.messages.flags import shell_spelling
from dperf.results import note_attrs, notes_of

PACKAGE = Path(dperf.__file__).parent
SOURCES = {path: path.read_text() for path in sorted(PACKAGE.rglob("*.py"))}
TREES = {path: ast.parse(text) for path, text in SOURCES.items()}
MESSAGES = {
    (path.stem, name): value
    for path in (PACKAGE / "messages").glob("[!_]*.py")
    for name, value in vars(importlib.import_module(f"dperf.messages.{path.stem}")).items()
    if isinstance(value, Message)
}
PUBLIC = {
    f"{module.__name__}.{name}": value
    for module, names in [
        *((module, module.__all__) for module in (dperf, dperf.plot, dperf.sequential)),
        (dperf.cluster, ["use_cluster"]),
    ]
    for name in names
    if inspect.isfunction(value := getattr(module, name))
}


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("dperf", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()  # raises with the circle


def test_errors_are_worded_in_the_messages_package():
    worded_in_place = [
        f"{path.name}:{node.lineno}"
        for path, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "").endswith("Error")
        and node.func.id not in dir(builtins)
        and any(isinstance(each, ast.Constant | ast.JoinedStr) for each in node.args)
    ]
    assert worded_in_place == []


def test_each_message_has_its_own_code_and_is_used():
    codes = Counter(code for code, _ in {(each.code, each.text) for each in MESSAGES.values()})
    assert [code for code, count in codes.items() if count > 1] == []
    words = Counter(re.findall(r"\b[A-Z][A-Z_0-9]+\b", "\n".join(SOURCES.values())))
    assert [name for _, name in MESSAGES if words[name] < 2] == []


def test_messages_name_only_fields_that_they_have():
    for key, message in MESSAGES.items():
        templates = message.text + (message.shell or "")
        used = {name for _, name, _, _ in Formatter().parse(templates) if name}
        assert set(message.public) <= used, key
        assert not re.search(r"(?<![\w-])--[a-z]", message.text), key


def test_every_flag_that_a_message_names_exists():
    def flags_of(command):
        yield from (flag for each in command.params for flag in (*each.opts, *each.secondary_opts))
        for each in getattr(command, "commands", {}).values():
            yield from flags_of(each)

    flags = set(flags_of(typer.main.get_command(app)))
    unknown = [
        (key, flag)
        for key, message in MESSAGES.items()
        for option in (message.shell or message.text).split("`")[1::2]
        if not option.startswith("{")
        for flag in re.findall(r"(?<!\S)--[\w-]+", shell_spelling(option))
        if flag not in flags
    ]
    assert unknown == []


def test_a_note_keeps_its_wordings_in_a_result_and_between_processes():
    inner = Message("inner", "{who} needs `failed_value={value}`.", public=["value"])
    outer = Message("outer", "Left out: {reasons:; }")
    note = outer(reasons=[inner(who="`ann` {x}", value=-1), Note.of("bob is unknown")])
    error = pickle.loads(pickle.dumps(dperf.DperfError(note)))
    for copy in (error.note, *notes_of(note_attrs([note]))):
        assert copy == "Left out: `ann` {x} needs failed_value=-1.; bob is unknown"
        assert copy.for_shell == "Left out: `ann` {x} needs --failed-value=-1.; bob is unknown"
        assert copy.for_report == "Left out: [withheld] needs failed_value.; [withheld]"
        assert outer.matches(copy)


def test_a_field_is_printed_alike_in_every_result():
    styles = {(field.name, field.style) for each in FIELDS.values() for field in each.values()}
    assert len(styles) == len(dict(styles))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_function_explains_its_arguments_with_an_example(name):
    signature, doc = inspect.signature(PUBLIC[name]), inspect.getdoc(PUBLIC[name])
    explained = re.findall(r"\w+", " ".join(re.findall(r"^    ([*\w, ]+):", doc, re.MULTILINE)))
    assert [each for each in signature.parameters if each not in explained] == []
    assert ">>>" in doc
    annotations = [each.annotation for each in signature.parameters.values()]
    assert not {"Any", "typing.Any"} & {str(each) for each in annotations}


def test_mypy_rejects_a_misspelt_choice(tmp_path):
    program = 'import dperf\ndperf.load("a.csv", polarity="distance")\n'
    program += 'dperf.load("a.csv", polarity="distnace")\n'
    (tmp_path / "program.py").write_text(program)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    done = subprocess.run(command, cwd=PACKAGE.parent, capture_output=True, text=True)
    assert re.findall(r"program.py:(\d+): error", done.stdout) == ["3"]
