"""A hook for MkDocs. It adds the reference, which it makes from the source, and the READMEs."""

import inspect
import re
from pathlib import Path

import griffe
import typer
from mkdocs.structure.files import File

import dperf
from dperf.cli.app import app
from dperf.fields import COORDINATES, FIELDS

ROOT = Path(__file__).parents[1]
# Pages that live outside docs/, by their path in the repository.
OUTSIDE = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "training/README.md": "training.md",
    "deployment/README.md": "deployment.md",
}


def on_files(files, config):
    pages = {page: (ROOT / path).read_text(encoding="utf-8") for path, page in OUTSIDE.items()}
    pages["reference/commands.md"] = commands_page()
    pages["reference/python.md"] = python_page()
    pages["reference/fields.md"] = fields_page()
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown, **_):
    """Links are written to work in the repository. On the site, all pages are in one folder."""
    for path, page in OUTSIDE.items():
        markdown = re.sub(rf"\]\((\.\./)?{re.escape(path)}", f"]({page}", markdown)
    markdown = re.sub(r"\]\((\.\./)?docs/", "](", markdown)
    # Source files and notebooks are not on the site, so their paths are given in place of links.
    in_repository = r"\[([^\]]+)\]\((?:\.\./)?((?:dperf|notebooks|configs|benchmarks)/[^)]*)\)"
    return re.sub(in_repository, r"\1 (`\2`)", markdown)


class DoctestExamples(griffe.Extension):
    """Griffe shows a doctest as code only under the heading "Examples"."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(in_one_cell, line))} |" for line in lines)


def in_one_cell(text):
    return " ".join(text.split()).replace("|", "&#124;")


def python_page():
    parts = ["# Python interface"]
    for module in (dperf, dperf.sequential, dperf.plot):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value) or inspect.isclass(value):
                parts.append(f"::: {module.__name__}.{name}")
    return "\n\n".join([*parts, "::: dperf.cluster.use_cluster"])


def commands(group, prefix):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def flag_row(parameter, context):
    spelling, _ = parameter.get_help_record(context) or (parameter.name.upper(), "")
    has_default = parameter.default not in (None, False, (), [])
    default = str(parameter.default) if has_default else ""
    if isinstance(parameter.show_default, str):
        default = parameter.show_default
    return f"<code>{spelling.replace('<', '&lt;')}</code>", parameter.help or "", default


def commands_page():
    """A group of flags that several commands share is listed once, after them."""
    root = typer.main.get_command(app)
    panels = {}
    for name, command in commands(root, "dperf"):
        context = root.context_class(command)
        for parameter in command.params:
            if not getattr(parameter, "hidden", False):
                panel = getattr(parameter, "rich_help_panel", None) or ""
                panels.setdefault(name, {}).setdefault(panel, []).append(
                    flag_row(parameter, context)
                )

    users = {}
    for name, own in panels.items():
        for panel, rows in own.items():
            users.setdefault((panel, tuple(rows)), []).append(name)
    shared = {}
    for (panel, rows), names in users.items():
        if panel and len(names) > 2:
            shared.setdefault(panel, list(rows))

    headings = ["Option", "Meaning", "Default"]
    parts = ["# Commands"]
    for name, command in commands(root, "dperf"):
        own = panels.get(name, {})
        common = [panel for panel, rows in own.items() if shared.get(panel) == rows]
        rows = [row for panel in own if panel not in common for row in own[panel]]
        parts += [f"## {name}", inspect.cleandoc(command.help or "").replace("\b\n", "")]
        parts += [command.epilog or "", table(headings, rows)]
        if common:
            links = [f"[{panel}](#{panel.lower().replace(' ', '-')})" for panel in common]
            parts.append(f"It also takes the options under {' and '.join(links)}.")
    for panel, rows in shared.items():
        parts += [f"## {panel}", table(headings, rows)]
    return "\n\n".join(parts)


def fields_page():
    parts = [
        "# Result fields",
        "Each result is an xarray Dataset, whose `attrs['analysis']` is one of the names below. "
        "`--json` and a sweep's tables use the same names for the fields.",
        "## Dimensions",
        table(["Name", "Meaning"], [(f"`{each.name}`", each.meaning) for each in COORDINATES]),
    ]
    for analysis, fields in FIELDS.items():
        bounds = {name for field in fields.values() for name in field.interval or ()}
        rows = [
            (
                f"`{field.name}`",
                field.meaning,
                ", ".join(field.dims),
                ", ".join(f"`{name}`" for name in field.interval or ()),
            )
            for field in fields.values()
            if field.name not in bounds
        ]
        if rows:
            parts += [f"## {analysis}", table(["Field", "Meaning", "Dimensions", "Interval"], rows)]
    return "\n\n".join(parts)
